//! Tables of orbital elements, with a row for each body. The first row is the body that they orbit.

use std::f64::consts::TAU;

use evenstep_diagnostics::Result;

use super::kepler::Elements;
use super::number::Bound;
use super::table::{ColumnSpec, Heading, Row, Table};
use super::text::quote;
use super::{ParticleData, StatedUnits};

const EXAMPLE: &str = "name,mass,a,e,i,node,periapsis,anomaly";

pub const COLUMNS: [ColumnSpec; 11] = [
    ColumnSpec { name: "a", aliases: "semimajoraxis sma" },
    ColumnSpec { name: "e", aliases: "eccentricity ecc ec" },
    ColumnSpec { name: "i", aliases: "inclination inc incl in" },
    ColumnSpec { name: "node", aliases: "longnode ascendingnode raan om" },
    ColumnSpec { name: "periapsis", aliases: "argperi argp argumentofperiapsis w" },
    ColumnSpec { name: "anomaly", aliases: "meananomaly ma" },
    ColumnSpec { name: "longperi", aliases: "longitudeofperiapsis pomega varpi ϖ" },
    ColumnSpec { name: "longitude", aliases: "meanlongitude l" },
    ColumnSpec { name: "mass", aliases: "masses" },
    ColumnSpec { name: "radius", aliases: "radii" },
    ColumnSpec { name: "name", aliases: "names body planet label" },
];

/// Symbols that differ only in their case, each with the column that it means.
const SYMBOLS: [(&str, &str); 6] = [
    ("Omega", "node"),
    ("Ω", "node"),
    ("omega", "periapsis"),
    ("ω", "periapsis"),
    ("M", "anomaly"),
    ("m", "mass"),
];

/// Whether it has a semi-major axis and an eccentricity.
pub fn is_elements(table: &Table) -> bool {
    table.find(&COLUMNS).is_ok_and(|[a, e, ..]| a.is_some() && e.is_some())
}

pub fn parse(name: &str, table: &Table) -> Result<ParticleData> {
    let found = find_columns(table)?;
    let [a, e, angles @ .., mass, radius, label] = found;
    // The search for the header knew the names of the elements this time, and may have chosen another line.
    let a = a.ok_or_else(|| table.missing(&COLUMNS[0], &found, EXAMPLE))?;
    let e = e.ok_or_else(|| table.missing(&COLUMNS[1], &found, EXAMPLE))?;
    let units = StatedUnits::of(name, table.headings_of([Some(a), radius]), [].into_iter())?;
    let mut data = ParticleData { units, ..ParticleData::default() };
    data.notes.extend(table.unused_note(&COLUMNS, &found));
    let mut turns = [0.0; 6];
    for (turn, column) in turns.iter_mut().zip(angles) {
        *turn = column.map_or(Ok(TAU), |column| whole_turn(table, &table.headings()[column]))?;
    }

    let mut angle_headings = table.headings_of(angles);
    if turns.iter().zip(angles).any(|(&turn, column)| column.is_some() && turn == TAU)
        && let Some(bare) = angle_headings.find(|heading| heading.unit.is_none())
    {
        let message = format!("{} has no unit, and another angle is in radians", quote(&bare.text));
        return Err(
            table.header_error(message, "end the heading of each angle in `[rad]` or `[deg]`")
        );
    }

    let mut largest_angle: f64 = 0.0;
    let notes = table.for_each_row(|row| {
        let mut radians = [None; 6];
        for ((radians, column), turn) in radians.iter_mut().zip(angles).zip(turns) {
            let given = column.map(|column| row.number(column, Bound::Any)).transpose()?;
            let size = given.map_or(0.0, f64::abs);
            largest_angle = if size > largest_angle { size } else { largest_angle };
            *radians = given.map(|angle| angle / turn * TAU);
        }
        let is_central = data.positions.is_empty();
        let [position, velocity] = match shape(row, [a, e], is_central)? {
            Some(shape) => elements_of(shape, radians).motion(),
            None => [[0.0; 3]; 2],
        };
        if !position.iter().chain(&velocity).all(|value| value.is_finite()) {
            return Err(row.error(a, "this orbit's position is too large", "check its elements"));
        }
        data.positions.push(position);
        data.orbit_velocities.get_or_insert_default().push(velocity);
        data.push_properties(row, [mass, radius, label])
    })?;
    data.notes.extend(notes);
    let has_no_unit = table.headings_of(angles).all(|heading| heading.unit.is_none());
    if has_no_unit && largest_angle > 0.0 && largest_angle <= TAU {
        data.notes.push(format!(
            "{name}: its angles are read as degrees; for radians, end each heading as in `i[rad]`"
        ));
    }
    Ok(data)
}

fn find_columns(table: &Table) -> Result<[Option<usize>; COLUMNS.len()]> {
    let mut found = table.find(&COLUMNS)?;
    for (wanted, found) in COLUMNS.iter().zip(&mut found) {
        let means_it = |heading: &Heading| SYMBOLS.contains(&(&heading.name, wanted.name));
        *found = found.or(table.headings().iter().position(means_it));
    }
    let [_, _, i, node, periapsis, anomaly, of_periapsis, longitude, mass, ..] = found;
    if mass.is_none() && table.headings_of([anomaly]).any(|heading| heading.name == "M") {
        let message = "`M` may be the mass or the mean anomaly";
        return Err(table.header_error(message, "rename it `mass` or `anomaly`"));
    }

    let [_, _, named_i, named_node, named_periapsis, named_anomaly, ..] = &COLUMNS;
    for (wanted, columns) in [
        (named_i, [i, None]),
        (named_node, [node, None]),
        (named_periapsis, [periapsis, of_periapsis]),
        (named_anomaly, [anomaly, longitude]),
    ] {
        match columns {
            [Some(_), Some(_)] => {
                let message = format!("`{}` is given twice, once as a longitude", wanted.name);
                return Err(table.header_error(message, "rename or delete one of the two columns"));
            }
            [None, None] => refuse_unknown_column(table, &found, wanted.name)?,
            _ => {}
        }
    }
    Ok(found)
}

/// An angle that is left out is 0. But beside a column that is not known, it may have another name.
fn refuse_unknown_column(table: &Table, found: &[Option<usize>], angle: &str) -> Result<()> {
    let Some(unknown) = table.unused(found).next() else { return Ok(()) };
    let message = format!("there is no column `{angle}`, and {} is unknown", quote(&unknown.text));
    let help = format!(
        "delete it, or add `{angle}`; a header is like `{EXAMPLE}`, with the mean anomaly and not \
         the true one"
    );
    Err(table.header_error(message, help))
}

/// In the unit of a column of angles.
fn whole_turn(table: &Table, heading: &Heading) -> Result<f64> {
    match heading.unit.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("deg" | "degree" | "degrees" | "°") => Ok(360.0),
        Some("rad" | "radian" | "radians") => Ok(TAU),
        Some(_) => {
            let message = format!("{} is not in a unit of angle", quote(&heading.with_unit()));
            Err(table.header_error(message, "give it in deg or rad"))
        }
    }
}

/// The semi-major axis and the eccentricity. The central body has none.
fn shape(row: &Row, [a, e]: [usize; 2], is_central: bool) -> Result<Option<[f64; 2]>> {
    let axis = row.number(a, Bound::Any)?;
    if is_central {
        let help = "add a first row with its mass, and 0 for each element";
        let error = || row.error(a, "the first row must be the body that the others orbit", help);
        return if axis == 0.0 { Ok(None) } else { Err(error()) };
    }
    let eccentricity = row.number(e, Bound::NotNegative)?;
    if axis * (1.0 - eccentricity) <= 0.0 {
        let message = format!("no orbit has a = {axis:?} and e = {eccentricity:?}");
        let help = "an ellipse has a > 0 and e < 1, and a hyperbola has a < 0 and e > 1";
        return Err(row.error(a, message, help));
    }
    Ok(Some([axis, eccentricity]))
}

/// The angles are in the order of [`COLUMNS`].
fn elements_of([axis, eccentricity]: [f64; 2], angles: [Option<f64>; 6]) -> Elements {
    let [inclination, node, periapsis, anomaly, of_periapsis, longitude] = angles;
    let inclination = inclination.unwrap_or(0.0);
    let node = node.unwrap_or(0.0);
    // A longitude is a sum of angles from the reference direction.
    let periapsis = periapsis.or(of_periapsis.map(|sum| sum - node)).unwrap_or(0.0);
    let mean_anomaly = anomaly.or(longitude.map(|sum| sum - node - periapsis)).unwrap_or(0.0);
    Elements { axis, eccentricity, inclination, node, periapsis, mean_anomaly }
}
