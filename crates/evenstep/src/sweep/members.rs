//! Computes each member's parameters from its number, so that no list of members is ever stored.
//!
//! The number is read in mixed radix: the table's row is its slowest digit, then come the grid's
//! axes, and the random sample is the fastest.

use std::collections::BTreeMap;
use std::ops::Range;

use evenstep_diagnostics::{Error, Result, rounded};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::values::Values;

const MAX_MEMBERS: u64 = 100_000_000;

/// What a user asks for.
#[derive(Default)]
pub struct Request {
    pub table: Vec<(String, Vec<f64>)>,
    /// Columns of text that name the table's rows.
    pub labels: Vec<(String, Vec<String>)>,
    pub varied: Vec<(String, Values)>,
    pub samples: Option<u64>,
    pub seed: u64,
}

/// One varied parameter. Member `n` has `source(n / stride % length)`.
pub struct ParameterColumn {
    pub name: String,
    pub is_logarithmic: bool,
    pub is_drawn: bool,
    /// How many consecutive members share a value.
    pub stride: u64,
    /// How many values there are before they repeat.
    pub length: u64,
    source: Box<dyn Fn(u64) -> f64>,
}

/// All the members of a sweep.
pub struct Members {
    pub columns: Vec<ParameterColumn>,
    /// They change no result, so the fingerprint leaves them out.
    pub labels: Vec<(String, Vec<String>)>,
    pub count: u64,
    /// A hash that tells these members from others. Checkpoints store it, so it must not change
    /// between releases.
    pub fingerprint: u128,
}

impl Members {
    pub fn new(Request { table, labels, varied, samples, seed }: Request) -> Result<Members> {
        let in_table = table.len();
        let rows = table_length(&table)?;
        let table = table.into_iter().map(|(name, values)| (name, Values::List(values)));
        let all: Vec<(String, Values)> = table.chain(varied).collect();

        // Check each parameter's values, and count the members.
        for (place, (name, values)) in all.iter().enumerate() {
            values.check().map_err(|error| error.within(&format!("`{name}`")))?;
            if all[..place].iter().any(|(earlier, _)| earlier == name) {
                return Err(Error::input(format!("`{name}` is varied twice"), "keep one"));
            }
        }
        let samples = checked_samples(&all, samples)?;
        let axes = all[in_table..].iter().filter_map(|(_, values)| values.count());
        let count = checked_count([rows, samples].into_iter().chain(axes))?;

        // Give each parameter its stride. The table's columns share one, and so do the random
        // draws.
        let mut hasher = Xxh3::new();
        let mut stride = count / rows;
        let column = |(place, (name, values)): (usize, (String, Values))| {
            let length = values.count();
            stride /= length.filter(|_| place >= in_table).unwrap_or(1);
            let (stride, length) = length.map_or((1, samples), |length| (stride, length));
            hasher.update(format!("{name} {stride} {length} ").as_bytes());
            // The `Debug` text of `Values` is hashed, so renaming a variant would disown every stored
            // checkpoint that used it.
            match &values {
                Values::List(list) => {
                    list.iter().for_each(|value| hasher.update(&value.to_le_bytes()))
                }
                other if other.count().is_some() => hasher.update(format!("{other:?}").as_bytes()),
                drawn => hasher.update(format!("{drawn:?} {seed}").as_bytes()),
            }
            ParameterColumn {
                is_logarithmic: values.is_logarithmic(),
                is_drawn: values.count().is_none(),
                source: values.into_source(seed, xxh3_64(name.as_bytes())),
                name,
                stride,
                length,
            }
        };
        let columns = all.into_iter().enumerate().map(column).collect();
        Ok(Members { columns, labels, count, fingerprint: hasher.digest128() })
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn row(&self, member: u64) -> impl Iterator<Item = f64> {
        self.columns
            .iter()
            .map(move |column| (column.source)(member / column.stride % column.length))
    }

    /// A member's cell in each column of labels.
    pub fn labels_of(&self, member: u64) -> impl Iterator<Item = &str> {
        let row = member / self.columns[0].stride;
        self.labels.iter().map(move |(_, cells)| cells[row as usize].as_str())
    }

    /// The parameters of these members, one member after another.
    pub fn rows(&self, members: Range<u64>) -> Vec<f64> {
        members.flat_map(|member| self.row(member)).collect()
    }

    /// At most so many members in which parameters are at their extremes, starting with all at
    /// their least and all at their greatest. Of a long column, only the start and the end are
    /// searched.
    pub fn corners(&self, most: usize) -> Vec<u64> {
        // Columns with one stride change together, and offer their extremes as alternatives.
        let mut axes: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
        for column in self.columns.iter().filter(|column| column.length > 1) {
            let places = || (0..column.length.min(1 << 14)).chain([column.length - 1]);
            let valued = || places().map(|place| (place, (column.source)(place)));
            let order = |(_, a): &(u64, f64), (_, b): &(u64, f64)| a.total_cmp(b);
            let ends = valued().min_by(order).into_iter().chain(valued().max_by(order));
            axes.entry(column.stride)
                .or_default()
                .extend(ends.map(|(place, _)| place * column.stride));
        }
        let corner = |mut number: usize| -> u64 {
            let choose = |ends: &Vec<u64>| {
                let end = ends[number % ends.len()];
                number /= ends.len();
                end
            };
            axes.values().map(choose).sum()
        };
        let greatest = axes.values().map(|ends| ends[1]).sum();
        [corner(0), greatest].into_iter().chain((1..).map(corner)).take(most).collect()
    }

    /// As in "k = 1, m = 2".
    pub fn describe(&self, member: u64) -> String {
        assignments(self.columns.iter().map(|column| column.name.as_str()).zip(self.row(member)))
    }
}

pub fn assignments<'a>(values: impl Iterator<Item = (&'a str, f64)>) -> String {
    let each = values.map(|(name, value)| format!("{name} = {}", rounded(value, 9)));
    each.collect::<Vec<_>>().join(", ")
}

/// The number of rows, or 1 with no table. A table with no rows is refused later, with its columns.
fn table_length(table: &[(String, Vec<f64>)]) -> Result<u64> {
    let Some((first, values)) = table.first() else { return Ok(1) };
    match table.iter().find(|(_, column)| column.len() != values.len()) {
        Some((other, others)) => Err(Error::input(
            format!(
                "the table's columns differ in length: `{first}` has {}, and `{other}` has {}",
                values.len(),
                others.len()
            ),
            "give each parameter one value for every row",
        )),
        None => Ok(values.len() as u64),
    }
}

fn checked_samples(all: &[(String, Values)], samples: Option<u64>) -> Result<u64> {
    let (message, help) = match (all.iter().find(|(_, values)| values.count().is_none()), samples) {
        _ if all.is_empty() => {
            ("nothing is varied".to_owned(), "vary a parameter, as in k=1:10:100, or give a table")
        }
        (Some((name, _)), None | Some(0)) => (
            format!("`{name}` is drawn at random, but there are no samples"),
            "give the number of samples",
        ),
        (None, Some(_)) => (
            "there are samples, but nothing is drawn".to_owned(),
            "draw a parameter, as in k=normal(4,0.1); to repeat a noisy run, make its seed a \
             parameter and vary that",
        ),
        (_, samples) => return Ok(samples.unwrap_or(1)),
    };
    Err(Error::input(message, help))
}

fn checked_count(lengths: impl Iterator<Item = u64>) -> Result<u64> {
    match lengths.map(|length| length as f64).product::<f64>() {
        count if count > MAX_MEMBERS as f64 => Err(Error::input(
            format!("{} members are too many for one sweep", rounded(count, 9)),
            "the most is 1e8; use fewer values, or random draws in place of a grid",
        )),
        count => Ok(count as u64),
    }
}
