//! The parameters as the model file declares them, and their shapes.
//!
//! A parameter may be an array whose shape follows from other parameters, as in
//! `[0 for i in 1..N]`. So each is evaluated once here, after those that it names, and only then are
//! the elements of all of them numbered.

use std::collections::BTreeMap;
use std::ops::Range;

use evenstep_data::read_numbers;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{
    Array, Formula, ParameterScope, Problem, Shape, check_name, dependency_order, describe_cycle,
};
use toml::Spanned;

use crate::file::format::{Listed, Parameter, Scalar};
use crate::file::{Cursor, FileKeys, Source};

const MAX_ELEMENTS: usize = 1_000_000;

pub enum Written {
    Numbers(Array<f64>),
    Text(String),
}

impl From<&Scalar> for Written {
    fn from(scalar: &Scalar) -> Written {
        match scalar {
            Scalar::Number(number) => Written::Numbers(Array::number(*number)),
            Scalar::Text(text) => Written::Text(text.clone()),
        }
    }
}

pub struct Declared<'a> {
    pub name: &'a str,
    pub written: Written,
    /// Where the file gives its value. One from the settings has no place.
    pub span: Option<Range<usize>>,
}

impl Declared<'_> {
    /// Points an error at its value, if that is in the file.
    fn place(&self, source: &Source, error: Error) -> Error {
        match &self.span {
            Some(span) => source.place(error, span.clone()),
            None => error,
        }
    }

    /// A fault in its text.
    pub fn problem(&self, source: &Source, problem: Problem) -> Error {
        match (&self.span, &self.written) {
            (Some(span), _) => source.problem_in(span, problem),
            (None, Written::Text(text)) => Error::input(problem.message, problem.help)
                .within(&format!("in `{}={text}`", self.name)),
            (None, Written::Numbers(_)) => Error::input(problem.message, problem.help),
        }
    }
}

/// Each parameter of the table, in the order of their names, with any `replacements` of whole ones.
pub fn read<'a>(
    source: &Source,
    table: &'a BTreeMap<Spanned<String>, Spanned<Parameter>>,
    replacements: &[(String, Scalar)],
    notes: &mut Vec<String>,
) -> Result<Vec<Declared<'a>>> {
    let mut all = Vec::new();
    for (key, entry) in table {
        let name = key.get_ref();
        check_name(source.local_name(name)).map_err(|help| {
            source.error(key.span(), format!("a parameter cannot be called `{name}`"), help)
        })?;
        if name == "include"
            && matches!(entry.get_ref(), Parameter::Plain(Listed(Scalar::Text(text))) if text.contains(".toml"))
        {
            let help = "move it to the top of the file, above the first table";
            return Err(source.error(key.span(), "`include` is under [parameters] here", help));
        }
        let mut span = Some(entry.span());
        let mut written = match entry.get_ref() {
            Parameter::Plain(value) => Written::from(&value.0),
            Parameter::Bounded(keys) => {
                let at = Cursor::new(source).key("parameters").key(name);
                let file = FileKeys {
                    file: keys.file.as_deref(),
                    encoding: keys.encoding.as_deref(),
                    sheet: keys.sheet.as_ref(),
                };
                match (&keys.value, file.find(&at)?) {
                    (Some(value), None) => {
                        span = Some(value.span());
                        Written::from(&value.get_ref().0)
                    }
                    (None, Some(file)) => Written::Numbers(
                        read_array(&file, notes).map_err(|error| at.key("file").place(error))?,
                    ),
                    (Some(_), Some(_)) => {
                        return Err(
                            at.error("this parameter has a `value` and a `file`", "keep one")
                        );
                    }
                    (None, None) => {
                        let help = "write it like `m = { value = 1, above = 0 }`";
                        return Err(at.error("this parameter has no `value`", help));
                    }
                }
            }
        };
        if let Some((_, replacement)) = replacements.iter().rfind(|(set, _)| set == name) {
            written = Written::from(replacement);
            span = None;
        }
        all.push(Declared { name, written, span });
    }
    Ok(all)
}

/// A matrix, or a vector if the file has one row or one column.
fn read_array(file: &evenstep_data::DataFile, notes: &mut Vec<String>) -> Result<Array<f64>> {
    let mut numbers = read_numbers(file, MAX_ELEMENTS)?;
    if numbers.has_corner {
        // pandas numbers the rows and the columns from 0, around an empty corner.
        let across = numbers.rows[0].cells[1..].iter().copied();
        let down = numbers.rows[1..].iter().map(|row| row.cells[0]);
        let is_counted = |(place, label): (usize, f64)| label == place as f64;
        let is_labelled = across.enumerate().all(is_counted) && down.enumerate().all(is_counted);
        if !is_labelled || numbers.rows.len() < 2 || numbers.rows[0].cells.len() < 2 {
            return Err(numbers.error(0, "the first cell is not a number", "remove the labels"));
        }
        numbers.rows.remove(0);
        numbers.rows.iter_mut().for_each(|row| drop(row.cells.drain(..1)));
    }

    // Say how a first row was read, where it could be either a header or numbers.
    let name = &numbers.name;
    let starts_as_number = |heading: &&String| {
        heading.trim_start_matches(['-', '.']).starts_with(|c: char| c.is_ascii_digit())
    };
    let is_numbering = |place: usize, label: &str| label == place.to_string();
    if let Some(heading) = numbers.headings.iter().find(starts_as_number)
        && !numbers.headings.iter().enumerate().all(|(place, label)| is_numbering(place, label))
    {
        let message = format!("{name}: `{heading}`, in the first row, is not a number");
        return Err(Error::input(message, "correct it; or if that row is a header, remove it"));
    }
    let first = &numbers.rows[0].cells;
    let counts_up = first.iter().enumerate().all(|(place, &cell)| cell == place as f64);
    if let Some(heading) =
        numbers.headings.iter().find(|heading| !heading.is_empty() && !starts_as_number(heading))
    {
        notes.push(format!("{name}: the row that starts with `{heading}` is taken for a header"));
    } else if counts_up && first.len() > 1 && numbers.rows.len() == first.len() + 1 {
        notes.push(format!(
            "{name}: the first row, 0, 1, …, is taken for numbers; remove it if it is a header"
        ));
    }
    notes.extend(numbers.notes);
    let lengths = [numbers.rows.len(), numbers.rows[0].cells.len()];
    let elements: Vec<f64> = numbers.rows.into_iter().flat_map(|row| row.cells).collect();
    if lengths.contains(&1) {
        return Ok(Array::vector(elements));
    }
    Ok(Array { shape: Shape::of_lengths(&lengths), elements })
}

/// The value of each declared parameter. `tables` is a scope with the model's tables alone. The
/// `replacements` that count here are those of single elements.
pub fn evaluate(
    source: &Source,
    all: &[Declared],
    tables: &ParameterScope,
    replacements: &[(String, Scalar)],
) -> Result<Vec<Array<f64>>> {
    let number = |name: &str| all.binary_search_by_key(&name, |declared| declared.name).ok();
    let of_elements = |array: &'_ str| {
        let prefix = format!("{array}[");
        replacements.iter().filter(move |(name, _)| name.starts_with(&prefix))
    };

    // Sort them by what they name.
    let mut needs = Vec::new();
    for declared in all {
        let mut names = match &declared.written {
            Written::Text(text) => {
                Formula::names_in(text).map_err(|problem| declared.problem(source, problem))?
            }
            Written::Numbers(_) => Vec::new(),
        };
        for (_, replacement) in of_elements(declared.name) {
            let Scalar::Text(text) = replacement else { continue };
            names.extend(
                Formula::names_in(text).into_iter().flatten().filter(|&name| name != declared.name),
            );
        }
        needs.push(names.into_iter().filter_map(number).collect());
    }
    let order = dependency_order(&needs).map_err(|cycle| {
        let names = describe_cycle(&cycle, |index| all[index].name);
        let error =
            Error::input(format!("circular definition: {names}"), "give one of them a number");
        all[cycle[0]].place(source, error)
    })?;

    let mut scope = tables.without_usage();
    let mut values = vec![Array::number(0.0); all.len()];
    for index in order {
        let declared = &all[index];
        values[index] = match &declared.written {
            Written::Numbers(numbers) => numbers.clone(),
            Written::Text(text) => match Formula::parse_array(text, &scope) {
                Ok(Array { shape, elements }) => {
                    let elements = elements.iter().map(|formula| formula.evaluate(scope.values()));
                    Array { shape, elements: elements.collect() }
                }
                Err(problem) => {
                    // A misspelt name may be near one that has not been reached yet.
                    for later in all.iter().filter(|later| later.name != declared.name) {
                        if !scope.contains(later.name) {
                            scope.declare(later.name, &Array::number(0.0));
                        }
                    }
                    let problem = Formula::parse_array(text, &scope).err().unwrap_or(problem);
                    return Err(declared.problem(source, problem));
                }
            },
        };
        let first = scope.all().len();
        if first + values[index].elements.len() > MAX_ELEMENTS {
            let error = Error::input("the parameters have over a million elements", "use fewer");
            return Err(declared.place(source, error));
        }
        scope.declare(declared.name, &values[index]);

        // A fault in the replacement of an element is reported when that is applied for the run.
        for (name, replacement) in of_elements(declared.name) {
            let value = match replacement {
                Scalar::Number(number) => Some(*number),
                Scalar::Text(text) => {
                    Formula::parse(text, &scope).ok().map(|it| it.evaluate(scope.values()))
                }
            };
            if let Some((element, value)) = scope.find(name).zip(value) {
                scope.set_value(element, value);
                values[index].elements[element - first] = value;
            }
        }
    }
    Ok(values)
}
