//! The keys with which an input names the columns of a table, or the fields of a message.

use evenstep_data::{Column, StampUnit};
use evenstep_diagnostics::Result;
use evenstep_equations::check_name;

use crate::file::Cursor;
use crate::file::diagram::InputTable;
use crate::file::format::Scalar;
use crate::file::several::Several;

/// A column as the model names it, with the key that names it.
pub type ColumnKey<'a> = (Cursor<'a>, Column);

fn column<'a>(at: Cursor<'a>, value: &Scalar) -> Result<ColumnKey<'a>> {
    match value {
        Scalar::Text(name) => Ok((at, Column::Name(name.clone()))),
        &Scalar::Number(number) if number >= 1.0 && number.fract() == 0.0 => {
            Ok((at, Column::Number(number as usize)))
        }
        Scalar::Number(number) => Err(at.error(
            format!("there is no column {number}"),
            "give a column's name, or its number counted from 1",
        )),
    }
}

pub fn stamp_columns<'a>(at: &Cursor<'a>, value: &Option<Several>) -> Result<Vec<ColumnKey<'a>>> {
    match value {
        None => Ok(Vec::new()),
        Some(Several::One(one)) => Ok(vec![column(at.clone(), one)?]),
        Some(Several::List(two)) if matches!(two.len(), 1 | 2) => {
            two.iter().enumerate().map(|(index, one)| column(at.item(index), one)).collect()
        }
        Some(_) => Err(at.error(
            "a stamp is one column, or two",
            r#"write one like "t", or a date and a time like ["date", "time"]"#,
        )),
    }
}

/// Each with the name of its signal.
pub fn value_columns<'a>(
    at: &Cursor<'a>,
    table: &InputTable,
) -> Result<Vec<(String, ColumnKey<'a>)>> {
    let all = at.key("columns");
    let misshapen = || {
        all.error(
            "each of the `columns` needs a name",
            r#"write them like { lat = "Latitude", lon = 3 }, or one as column = 2"#,
        )
    };
    match (&table.column, &table.columns) {
        (Some(one), _) => Ok(vec![(at.name().to_owned(), column(at.key("column"), one)?)]),
        (_, Some(Several::Named(named))) => named
            .entries
            .iter()
            .map(|(name, value)| Ok((name.clone(), column(all.key(name), value)?)))
            .collect(),
        (_, Some(Several::List(names))) => (names.iter().enumerate())
            .map(|(index, value)| match value {
                Scalar::Text(name) => {
                    Ok((signal_name(name).ok_or_else(misshapen)?, column(all.item(index), value)?))
                }
                Scalar::Number(_) => Err(misshapen()),
            })
            .collect(),
        (_, Some(Several::One(_))) => Err(misshapen()),
        (None, None) => Ok(Vec::new()),
    }
}

/// `Heater 1` as `Heater_1`, and `x'` as `x_prime`.
pub fn signal_name(heading: &str) -> Option<String> {
    let heading = heading.replace('\'', " prime");
    let words =
        heading.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("_")).filter(|name| check_name(name).is_ok())
}

/// `time_unit` and `arrival_unit`, where they are given.
pub fn stamp_units(at: &Cursor, table: &InputTable) -> Result<[Option<StampUnit>; 2]> {
    let unit = |key: &str, name: &Option<String>| {
        let unknown = |name| {
            at.key(key).error(
                format!("unknown unit `{name}`"),
                r#"the units are s, ms, us, ns, min, h and days, multiples such as "10 ms", "hh:mm" and "mm:ss""#,
            )
        };
        name.as_ref().map(|name| StampUnit::named(name).ok_or_else(|| unknown(name))).transpose()
    };
    Ok([unit("time_unit", &table.time_unit)?, unit("arrival_unit", &table.arrival_unit)?])
}
