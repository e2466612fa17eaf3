//! Tables of parameters, with a row for each member of a sweep.

use evenstep_diagnostics::{Error, Result, nearest};

use super::DataFile;
use super::decoding::require_decoded;
use super::number::{self, Bound};
use super::source::Source;
use super::table::{Heading, LayoutHints, Table};

/// The columns of a table of members, each after its name.
pub struct MemberTable {
    pub parameters: Vec<(String, Vec<f64>)>,
    /// Those that name the members, as text on one line.
    pub labels: Vec<(String, Vec<String>)>,
    /// What the user should be told.
    pub notes: Vec<String>,
}

/// Reads a value of some `parameters` for each member. Columns that name `results`, as in the table
/// that a sweep writes, are left out.
pub fn read_members(
    file: &DataFile,
    parameters: &[String],
    results: &[&str],
) -> Result<MemberTable> {
    let source = Source::identify(file)?;
    let name = source.name.clone();
    let text = source.load()?;
    let is_known = |heading: &Heading| parameter_of(heading, parameters).is_some();
    let hints = LayoutHints::of_numbers(&is_known);
    let table = Table::with_hints(&name, &text, source.form, &hints)?;

    // Match the headings to the parameters.
    let mut columns = Vec::new();
    let mut others = Vec::new();
    for (index, heading) in table.headings().iter().enumerate() {
        match parameter_of(heading, parameters) {
            Some(parameter) => columns.push(ParameterColumn {
                index,
                parameter: parameter.clone(),
                values: Vec::new(),
            }),
            None if [&heading.name, &heading.text]
                .iter()
                .any(|name| results.contains(&name.as_str())) => {}
            None => others.push(OtherColumn {
                index,
                heading,
                last: None,
                is_counting: true,
                has_text: false,
                cells: Vec::new(),
            }),
        }
    }
    let unknown = |other: &OtherColumn| {
        let known = parameters.iter().map(String::as_str);
        let garbled = require_decoded(&other.heading.name, "the column's name").err();
        garbled
            .unwrap_or_else(|| Error::unknown("parameter", &other.heading.name, known))
            .within(&name)
    };
    if columns.is_empty() {
        let help = "put a line with the parameters' names above the rows";
        let unnamed = || Error::input(format!("{name} names no parameter"), help);
        return Err(others
            .iter()
            .find(|other| !other.heading.is_numbering())
            .map_or_else(unnamed, unknown));
    }

    // Read the rows.
    let mut notes = table.for_each_row(|row| {
        others.iter_mut().for_each(|other| other.observe(&row.text(other.index)));
        columns.iter_mut().try_for_each(|ParameterColumn { index, values, .. }| {
            row.number(*index, Bound::Any).map(|value| values.push(value))
        })
    })?;

    // Accept the other columns only as labels or row numbers.
    for other in &others {
        // Any other may be a misspelt parameter, whose values would be ignored.
        let is_near = !other.heading.is_numbering()
            && nearest(&other.heading.name, parameters.iter().map(String::as_str)).is_some();
        if !other.has_text && (is_near || !other.is_counting) {
            return Err(unknown(other));
        }
        if !other.heading.is_numbering() && other.heading.name != "status" {
            notes.push(format!(
                "{name}: `{}` is no parameter, and is taken for a label",
                other.heading.name
            ));
        }
    }
    let with_units = columns
        .iter()
        .map(|column| &table.headings()[column.index])
        .find(|heading| heading.unit.is_some() && !parameters.contains(&heading.text));
    notes.extend(
        with_units
            .map(|heading| format!("{name}: units, as in `{}`, are not converted", heading.text)),
    );
    notes.extend(source.notes);

    // The status of an earlier sweep is no label, and nor are row numbers with no heading.
    let mut labels: Vec<(String, Vec<String>)> = Vec::new();
    for OtherColumn { heading, cells, .. } in others {
        let name = heading.text.replace(['\n', '\r'], " ");
        let is_taken = labels.iter().any(|(known, _)| *known == name);
        if !["", "Unnamed: 0", "status", "model.status"].contains(&&*name) && !is_taken {
            labels.push((name, cells));
        }
    }
    let parameters = columns.into_iter().map(|column| (column.parameter, column.values)).collect();
    Ok(MemberTable { parameters, labels, notes })
}

/// A column that gives a parameter's value for each member.
struct ParameterColumn {
    index: usize,
    parameter: String,
    values: Vec<f64>,
}

/// A column that names no parameter. It may be a label, a row number, or a misspelt parameter.
struct OtherColumn<'a> {
    index: usize,
    heading: &'a Heading,
    last: Option<u64>,
    /// Whether it goes up in ones from 0 or 1; or under a heading such as `id`, holds any whole
    /// numbers.
    is_counting: bool,
    has_text: bool,
    cells: Vec<String>,
}

impl OtherColumn<'_> {
    fn observe(&mut self, cell: &str) {
        self.cells.push(cell.replace(['\n', '\r'], " "));
        if cell.is_empty() {
            return;
        }
        let whole = cell.parse::<u64>().ok();
        let is_next =
            |whole: u64| self.last.map_or(whole <= 1, |last| whole.wrapping_sub(last) == 1);
        self.is_counting &=
            whole.is_some_and(|whole| self.heading.is_numbering() || is_next(whole));
        self.has_text |= number::parse(&cell.replace(',', ".")).is_none();
        self.last = whole;
    }
}

/// The parameter that a heading names. `R` and `r` may both be parameters, so case is ignored only
/// where that leaves one.
fn parameter_of<'a>(heading: &Heading, parameters: &'a [String]) -> Option<&'a String> {
    let exact = parameters.iter().find(|name| [&heading.text, &heading.name].contains(name));
    let mut alike = parameters.iter().filter(|name| name.eq_ignore_ascii_case(&heading.name));
    exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))
}
