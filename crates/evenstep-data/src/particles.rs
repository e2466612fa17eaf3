//! Tables of particles, with a row for each. A table with a time and an id is a trajectory, from
//! which one frame is read.

use std::borrow::Cow;
use std::collections::HashSet;

use evenstep_diagnostics::{Result, counted};

use super::number::Bound;
use super::table::{ColumnSpec, Form, Row, Table};
use super::text::quote;
use super::{ParticleData, StatedUnits, frames, orbits};

const EXAMPLE: &str = "mass,x,y,z,vx,vy,vz";

const COLUMNS: [ColumnSpec; 14] = [
    ColumnSpec { name: "x", aliases: "posx positionx xpos xposition rx x0" },
    ColumnSpec { name: "y", aliases: "posy positiony ypos yposition ry y0" },
    ColumnSpec { name: "z", aliases: "posz positionz zpos zposition rz z0" },
    ColumnSpec { name: "vx", aliases: "velx velocityx xvel xvelocity x' xdot vx0" },
    ColumnSpec { name: "vy", aliases: "vely velocityy yvel yvelocity y' ydot vy0" },
    ColumnSpec { name: "vz", aliases: "velz velocityz zvel zvelocity z' zdot vz0" },
    ColumnSpec { name: "mass", aliases: "masses m" },
    ColumnSpec { name: "radius", aliases: "radii r" },
    ColumnSpec { name: "name", aliases: "names body planet species element symbol label" },
    ColumnSpec { name: "wx", aliases: "omegax" },
    ColumnSpec { name: "wy", aliases: "omegay" },
    ColumnSpec { name: "wz", aliases: "omegaz" },
    ColumnSpec { name: "t", aliases: "time" },
    ColumnSpec { name: "id", aliases: "" },
];

/// The rows of one moment in a trajectory.
struct Frame {
    time_column: usize,
    id_column: usize,
    time: f64,
    /// `None` when the rows do not divide evenly among the frames.
    usual_size: Option<usize>,
}

pub fn parse(name: &str, text: &str, form: Form, frame: Option<i64>) -> Result<ParticleData> {
    let table = Table::new(name, text, form, &COLUMNS)?;
    if table.find(&COLUMNS).is_ok_and(|[x, ..]| x.is_some()) || !orbits::is_elements(&table) {
        return parse_coordinates(name, &table, frame);
    }
    // The hints decide where the header is, and which of its words are units.
    let mut data = orbits::parse(name, &Table::new(name, text, form, &orbits::COLUMNS)?)?;
    frames::choose(name, 1, frame, &mut data.notes)?;
    Ok(data)
}

fn parse_coordinates(name: &str, table: &Table, frame: Option<i64>) -> Result<ParticleData> {
    let found = find_columns(table)?;
    let [x, y, z, vx, vy, vz, mass, radius, label, wx, wy, wz, time, id] = found;
    let units = StatedUnits::of(
        name,
        table.headings_of([x, y, z, radius]),
        table.headings_of([vx, vy, vz]),
    )?;
    let mut data = ParticleData { units, ..ParticleData::default() };
    let [quantities @ .., _time, _id] = &COLUMNS;
    data.notes.extend(table.unused_note(quantities, &found));
    data.notes.extend(table.unknown_units_note([x, y, z, radius]));

    // Read the rows of the chosen frame.
    let frame = find_frame(name, table, time.zip(id), frame, &mut data.notes)?;
    data.is_frame = frame.is_some();
    let mut ids = Ids::default();
    let mut is_renumbered = false;
    let notes = table.for_each_row(|row| {
        if let Some(Frame { time_column, id_column, time, .. }) = frame {
            if row.number(time_column, Bound::Any)? != time {
                return Ok(());
            }
            if !ids.insert(row.text(id_column)) {
                let message = format!("{} appears twice at this time", quote(&row.text(id_column)));
                return Err(row.error(id_column, message, "keep one row per particle per frame"));
            }
        }
        is_renumbered |= id.is_some_and(|id| {
            row.text(id).parse().is_ok_and(|id: f64| id != data.positions.len() as f64)
        });
        data.positions.push(vector(row, [x, y, z])?);
        if vx.or(vy).or(vz).is_some() {
            data.velocities.get_or_insert_default().push(vector(row, [vx, vy, vz])?);
        }
        if wx.or(wy).or(wz).is_some() {
            data.spins.get_or_insert_default().push(vector(row, [wx, wy, wz])?);
        }
        data.push_properties(row, [mass, radius, label])
    })?;
    data.notes.extend(notes);
    if is_renumbered {
        data.notes.push(format!(
            "{name}: the column `id` is not used; pins and springs count the rows, from 0"
        ));
    }
    if frame.is_some_and(|frame| frame.usual_size != Some(data.positions.len())) {
        let size = counted(data.positions.len(), "particle");
        data.notes.push(format!("{name}: its frames differ in size, and the one read has {size}"));
    }
    Ok(data)
}

impl ParticleData {
    /// Reads a row's mass, radius and name, from those columns that the table has.
    pub(crate) fn push_properties(
        &mut self,
        row: &Row,
        [mass, radius, label]: [Option<usize>; 3],
    ) -> Result<()> {
        if let Some(mass) = mass {
            self.masses.get_or_insert_default().push(row.number(mass, Bound::NotNegative)?);
        }
        if let Some(radius) = radius {
            self.radii.get_or_insert_default().push(row.number(radius, Bound::NotNegative)?);
        }
        if let Some(label) = label {
            self.names.get_or_insert_default().push(row.text(label).into_owned());
        }
        Ok(())
    }
}

/// The index of each of [`COLUMNS`] that the table has. It must have x, and y too unless it is
/// plainly one-dimensional.
fn find_columns(table: &Table) -> Result<[Option<usize>; COLUMNS.len()]> {
    let mut found = table.find(&COLUMNS)?;
    let [x, y, z, _, vy, vz, _, radius, ..] = &mut found;
    let column_of = |name: &str| {
        table.headings().iter().position(|heading| heading.text.eq_ignore_ascii_case(name))
    };
    // Beside `g` and `b`, `r` is red.
    radius.take_if(|&mut r| {
        column_of("r") == Some(r) && column_of("g").and(column_of("b")).is_some()
    });
    let has_x = x.is_some();
    let has_y = y.is_some();
    let has_depth = z.or(*vy).or(*vz).is_some();
    let could_be_y = |name: &str| name.chars().count() <= 2 || name.contains(['y', 'Y']);
    if !has_x {
        Err(table.missing(&COLUMNS[0], &found, EXAMPLE))
    } else if !has_y && (has_depth || table.unused(&found).any(|other| could_be_y(&other.name))) {
        Err(table.missing(&COLUMNS[1], &found, EXAMPLE))
    } else {
        Ok(found)
    }
}

/// The frame to read, or `None` when all the rows are one frame.
fn find_frame(
    name: &str,
    table: &Table,
    time_and_id: Option<(usize, usize)>,
    wanted: Option<i64>,
    notes: &mut Vec<String>,
) -> Result<Option<Frame>> {
    if let Some((time_column, id_column)) = time_and_id {
        let mut times = Vec::new();
        let mut rows = 0;
        let mut ids = Ids::default();
        let mut has_repeats = false;
        table.for_each_row(|row| {
            let time = row.number(time_column, Bound::Any)?;
            if times.last() != Some(&time) {
                times.push(time);
            }
            has_repeats = has_repeats || !ids.insert(row.text(id_column));
            rows += 1;
            Ok(())
        })?;
        // Otherwise `t` is something else that each particle has, such as a temperature.
        if has_repeats {
            times.sort_unstable_by(f64::total_cmp);
            times.dedup();
            let time = times[frames::choose(name, times.len(), wanted, notes)?];
            let usual_size = (rows % times.len() == 0).then_some(rows / times.len());
            return Ok(Some(Frame { time_column, id_column, time, usual_size }));
        }
    }
    frames::choose(name, 1, wanted, notes).map(|_| None)
}

/// A set that takes no memory for the usual ids, which are 0, 1, 2 and so on.
#[derive(Default)]
struct Ids<'a> {
    all_below: u64,
    others: HashSet<Cow<'a, str>>,
}

impl<'a> Ids<'a> {
    /// False when it was already there.
    fn insert(&mut self, id: Cow<'a, str>) -> bool {
        match id.parse::<u64>() {
            Ok(number) if number < self.all_below => false,
            Ok(number) if number == self.all_below && self.others.is_empty() => {
                self.all_below += 1;
                true
            }
            _ => self.others.insert(id),
        }
    }
}

fn vector(row: &Row, [x, y, z]: [Option<usize>; 3]) -> Result<[f64; 3]> {
    let read = |column: Option<usize>| column.map_or(Ok(0.0), |at| row.number(at, Bound::Any));
    Ok([read(x)?, read(y)?, read(z)?])
}
