//! Reads and checks a model's look-up tables, from its own text or from files.

use evenstep_data::{ATTOS, Numbers, read_numbers, time_unit};
use evenstep_diagnostics::{Error, Result, counted};
use evenstep_equations::{
    Extrapolation, Interpolation, LookupTable, MAX_AXES, ParameterScope, check_function_name,
};
use xxhash_rust::xxh3::Xxh3Default;

use crate::file::several::Named;
use crate::file::tables::{InterpolationName, LookupTableKeys, Nested, OutsideName};
use crate::file::{Cursor, FileKeys, Source, add_numbers};

/// The most numbers in a table's file. Each kernel that reads a table has a copy of its values.
const MAX_NUMBERS: usize = 1 << 24;

/// What the rest of the model needs to know of its tables.
#[derive(Debug, Default)]
pub struct Tables {
    /// A hash of them all, unless there are none.
    pub fingerprint: Option<u128>,
    /// The names of those that may not be read outside their axes.
    pub strict: Vec<String>,
    pub notes: Vec<String>,
}

/// Points and values, of which the last axis changes fastest.
struct Grid {
    axes: Vec<Vec<f64>>,
    values: Vec<f64>,
}

impl Tables {
    /// Adds each table to the `scope`.
    pub fn read(
        source: &Source,
        keys: &Named<LookupTableKeys>,
        scope: &mut ParameterScope,
    ) -> Result<Tables> {
        let mut tables = Tables::default();
        let mut hasher = Xxh3Default::new();
        for (name, table) in &keys.entries {
            let at = Cursor::new(source).key("tables").key(name);
            check_function_name(source.local_name(name))
                .map_err(|help| at.error(format!("a table cannot be called `{name}`"), help))?;
            let Grid { axes, values } = read_grid(&at, table, &mut tables.notes)?;
            let interpolation = match table.interpolation {
                InterpolationName::Linear => Interpolation::Linear,
                InterpolationName::MonotoneCubic => Interpolation::MonotoneCubic,
            };
            let outside = match table.outside {
                OutsideName::Hold => Extrapolation::Hold,
                OutsideName::Linear => Extrapolation::Linear,
                OutsideName::Error => Extrapolation::Error,
            };
            tables.strict.extend((outside == Extrapolation::Error).then(|| name.clone()));
            hasher.update(format!("{name} {} {} ", interpolation as u8, outside as u8).as_bytes());
            for numbers in axes.iter().chain([&values]) {
                add_numbers(&mut hasher, numbers.iter().copied());
            }
            tables.fingerprint = Some(hasher.digest128());
            scope.add_table(name, LookupTable::new(axes, values, interpolation, outside));
        }
        Ok(tables)
    }
}

fn read_grid(at: &Cursor, table: &LookupTableKeys, notes: &mut Vec<String>) -> Result<Grid> {
    let keys = FileKeys {
        file: table.file.as_deref(),
        encoding: table.encoding.as_deref(),
        sheet: table.sheet.as_ref(),
    };
    match (keys.find(at)?, &table.axes, &table.values) {
        (None, ..) if table.argument_unit.is_some() => Err(no_time_axis(at)),
        (None, Some(axes), Some(values)) => inline(at, axes, values),
        (Some(file), None, None) => {
            let in_file = |error| at.key("file").place(error);
            let numbers = read_numbers(&file, MAX_NUMBERS).map_err(in_file)?;
            notes.extend_from_slice(&numbers.notes);
            let grid = if numbers.has_corner { from_grid(&numbers) } else { from_points(&numbers) };
            let mut grid = grid.map_err(in_file)?;
            convert_times(at, table, &numbers, &mut grid)?;
            Ok(grid)
        }
        _ => Err(at.error(
            "a table needs either `axes` and `values`, or a `file`",
            "write it like axes = [[0, 1, 2]] and values = [0, 10, 15]",
        )),
    }
}

/// Puts each axis of time in the unit of the calls. A call is most often `speed(t)`, in seconds, but
/// nothing shows that, so an axis in any other unit needs `argument_unit`.
fn convert_times(
    at: &Cursor,
    table: &LookupTableKeys,
    numbers: &Numbers,
    grid: &mut Grid,
) -> Result<()> {
    let units = grid.axes.iter_mut().zip(&numbers.time_units);
    let mut times = units.filter_map(|(axis, &unit)| Some((axis, unit?))).peekable();
    let Some(name) = &table.argument_unit else {
        if times.all(|(_, unit)| unit == ATTOS) {
            return Ok(());
        }
        return Err(at.key("file").error(
            format!("{} has an axis of time that is not in seconds", numbers.name),
            r#"add `argument_unit = "s"` if calls give it in seconds, or name the unit that they use"#,
        ));
    };
    let wanted = time_unit(name).ok_or_else(|| {
        let help = "the units are s, ms, us, ns, min, h and days";
        at.key("argument_unit").error(format!("unknown unit `{name}`"), help)
    })?;
    if times.peek().is_none() {
        return Err(no_time_axis(at));
    }
    for (axis, unit) in times {
        // A whole factor is exact, so that 300 ms is the same number as 0.3 s.
        let factor = unit.max(wanted) as f64 / unit.min(wanted) as f64;
        for point in axis.iter_mut() {
            *point = if unit > wanted { *point * factor } else { *point / factor };
        }
        check_axis(axis).map_err(|(_, error)| at.key("argument_unit").place(error))?;
    }
    Ok(())
}

fn no_time_axis(at: &Cursor) -> Error {
    at.key("argument_unit").error(
        "this table has no axis with a unit of time",
        "remove the key; it is for a file with a heading such as `time (ms)`",
    )
}

/// Refuses an axis that is too short or does not increase. An error comes with the point at fault.
fn check_axis(points: &[f64]) -> std::result::Result<(), (usize, Error)> {
    if points.len() < 2 {
        return Err((0, Error::input("this axis has fewer than two points", "add one")));
    }
    let is_bad = |pair: &[f64]| pair[0] >= pair[1] || !(pair[1] - pair[0]).recip().is_normal();
    match points.windows(2).position(is_bad) {
        Some(before) => {
            let message = format!(
                "this axis does not increase: {:?} follows {:?}",
                points[before + 1],
                points[before]
            );
            Err((before + 1, Error::input(message, "sort its points, and list each once")))
        }
        None => Ok(()),
    }
}

fn inline(at: &Cursor, axes: &Nested, values: &Nested) -> Result<Grid> {
    // One axis may be written without its outer brackets.
    let at_axes = at.key("axes");
    let listed: Vec<(Cursor, &Nested)> = match axes {
        Nested::List(items) if matches!(items[..], [Nested::List(_), ..]) => {
            items.iter().enumerate().map(|(axis, item)| (at_axes.item(axis), item)).collect()
        }
        _ => vec![(at_axes.clone(), axes)],
    };
    if listed.len() > MAX_AXES {
        let message = format!("this table has {} axes", listed.len());
        return Err(at_axes.error(message, format!("a table has at most {MAX_AXES}")));
    }
    let mut grid = Grid { axes: Vec::new(), values: Vec::new() };
    for (at, axis) in listed {
        let length = if let Nested::List(points) = axis { points.len() } else { 2 };
        let mut points = Vec::new();
        collect(&at, axis, &[length], &mut points)?;
        check_axis(&points).map_err(|(point, error)| at.item(point).place(error))?;
        grid.axes.push(points);
    }
    let lengths: Vec<usize> = grid.axes.iter().map(Vec::len).collect();
    collect(&at.key("values"), values, &lengths, &mut grid.values)?;
    Ok(grid)
}

/// Appends the numbers of lists that must have these `lengths`, from the outermost in.
fn collect(at: &Cursor, nested: &Nested, lengths: &[usize], numbers: &mut Vec<f64>) -> Result<()> {
    const FORM: &str =
        "`values` has one level of lists for each axis, with the first axis outermost";
    match (nested, lengths.split_first()) {
        (Nested::Number(number), None) if number.is_finite() => numbers.push(*number),
        (Nested::Number(number), None) => {
            return Err(at.error(format!("a table cannot hold {number}"), "use finite numbers"));
        }
        (Nested::List(items), Some((&length, inner))) if items.len() == length => {
            for (index, item) in items.iter().enumerate() {
                collect(&at.item(index), item, inner, numbers)?;
            }
        }
        (Nested::List(items), Some((&length, _))) => {
            let items = counted(items.len(), "item");
            return Err(
                at.error(format!("this list has {items}, but its axis has {length} points"), FORM)
            );
        }
        (Nested::List(_), None) => return Err(at.error("a number must stand here", FORM)),
        (Nested::Number(_), Some(_)) => return Err(at.error("a list must stand here", FORM)),
    }
    Ok(())
}

/// With the first axis down the first column, and the second along the first row.
fn from_grid(numbers: &Numbers) -> Result<Grid> {
    let (top, rows) = numbers.rows.split_first().expect("a table has a row");
    let down: Vec<f64> = rows.iter().map(|row| row.cells[0]).collect();
    let across = top.cells[1..].to_vec();
    let at_row = |row: usize, error: Error| numbers.error(row, error.message(), error.help());
    check_axis(&across).map_err(|(_, error)| at_row(0, error))?;
    check_axis(&down).map_err(|(point, error)| at_row((point + 1).min(rows.len()), error))?;
    let values = rows.iter().flat_map(|row| &row.cells[1..]).copied().collect();
    Ok(Grid { axes: vec![down, across], values })
}

/// With a point's coordinates and then its value in each row. Rows of several axes may be in any order.
fn from_points(numbers: &Numbers) -> Result<Grid> {
    const FORMS: &str = "give a row for each point of the grid, with its coordinates and then its \
                         value; or a grid with its axes in the first row and column, and an empty corner";
    let rows = &numbers.rows;
    let rank = rows[0].cells.len() - 1;
    if !(1..=MAX_AXES).contains(&rank) {
        return Err(numbers.error(
            0,
            format!("the row has {}", counted(rank + 1, "number")),
            FORMS,
        ));
    }

    // Find the axes.
    let mut axes = Vec::new();
    for axis in 0..rank {
        let mut points: Vec<f64> = rows.iter().map(|row| row.cells[axis] + 0.0).collect();
        if rank > 1 {
            points.sort_by(f64::total_cmp);
            points.dedup();
        }
        check_axis(&points)
            .map_err(|(row, error)| numbers.error(row, error.message(), error.help()))?;
        axes.push(points);
    }
    let size = axes.iter().fold(1_usize, |size, axis| size.saturating_mul(axis.len()));
    if size > rows.len() {
        let lengths: Vec<String> = axes.iter().map(|axis| axis.len().to_string()).collect();
        let message = format!(
            "{}: its {} rows do not fill a grid of {} points",
            numbers.name,
            rows.len(),
            lengths.join(" × ")
        );
        return Err(Error::input(message, FORMS));
    }

    // Put each value in its place.
    let mut values = vec![None; size];
    for (number, row) in rows.iter().enumerate() {
        let place = axes.iter().zip(&row.cells).fold(0, |place, (axis, coordinate)| {
            place * axis.len() + axis.partition_point(|point| point < coordinate)
        });
        if values[place].replace(row.cells[rank]).is_some() {
            return Err(numbers.error(number, "an earlier row has the same point", "keep one"));
        }
    }
    Ok(Grid { axes, values: values.into_iter().flatten().collect() })
}
