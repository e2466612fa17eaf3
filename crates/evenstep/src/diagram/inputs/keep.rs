//! An input's `keep`: the condition that says which rows of its log are used.

use std::sync::Arc;

use evenstep_data::rows::RowTest;
use evenstep_diagnostics::Result;
use evenstep_equations::{Externals, Leaf, ParameterScope, SignalExpression};

use crate::file::Cursor;

#[derive(Debug)]
pub struct Keep {
    condition: SignalExpression,
    /// What its test is given: the stamp, and then a cell for each of `names`.
    pub cells: Vec<Cell>,
    /// Those that the condition reads, but for `row`.
    names: Vec<String>,
}

/// One value of a row.
#[derive(Debug)]
pub enum Cell {
    Stamp,
    /// By its place among the input's signals.
    Signal(usize),
    /// By its heading, or by its field's name.
    Named(String),
}

/// What `keep` can read.
pub struct RowNames<'a> {
    pub owner: &'a str,
    /// The names of the input's signals, without its own.
    pub parts: &'a [String],
    pub is_in_file: &'a dyn Fn(&str) -> bool,
    /// The file's own names, to suggest.
    pub in_file: Vec<String>,
    pub parameters: &'a ParameterScope,
}

impl RowNames<'_> {
    fn is_row(&self, name: &str) -> bool {
        self.parameters.local_name(name) == "row"
    }

    /// The file's column that has the name of a parameter, if there is one.
    fn column_called_as(&self, parameter: usize) -> Option<&String> {
        let name = self.parameters.local_name(self.parameters.all().get(parameter)?);
        self.in_file.iter().find(|heading| *heading == name)
    }

    fn cell(&self, name: &str) -> Option<Cell> {
        // In a model's part every name has that part's prefix, which no heading has.
        let heading = self.parameters.local_name(name);
        // `t` is the stamp in seconds, whatever column has that heading.
        if heading == "t" {
            return None;
        }
        let part = name
            .strip_prefix(self.owner)
            .and_then(|rest| rest.strip_prefix('.'))
            .unwrap_or(heading);
        let is_in_file = || (self.is_in_file)(heading) && !self.parameters.contains(name);
        let signal = self.parts.iter().position(|known| known == part);
        signal.map(Cell::Signal).or_else(|| is_in_file().then(|| Cell::Named(heading.to_owned())))
    }
}

impl Externals for RowNames<'_> {
    fn contains(&self, name: &str) -> bool {
        self.is_row(name) || self.cell(name).is_some()
    }

    fn known(&self) -> Vec<String> {
        [&self.in_file[..], self.parts, &["row".to_owned()]].concat()
    }
}

impl Keep {
    pub fn parse(at: &Cursor, text: &str, names: &RowNames) -> Result<Keep> {
        let condition = SignalExpression::parse(text, names.parameters, names)
            .map_err(|problem| at.problem(problem))?;
        let read = condition.inputs().iter().filter(|input| !names.is_row(&input.name));
        let read: Vec<String> = read.map(|input| input.name.clone()).collect();
        let cells = read.iter().map(|name| names.cell(name).expect("only these were parsed"));
        let cells = [Cell::Stamp].into_iter().chain(cells).collect();
        let keep = Keep { condition, cells, names: read };

        let clash = keep.parameters_read().find_map(|index| names.column_called_as(index));
        if let Some(name) = clash {
            return Err(at.error(
                format!("`{name}` is both a parameter and a column of the file"),
                "rename the parameter, or give the column another name under `columns`",
            ));
        }
        Ok(keep)
    }

    pub fn parameters_read(&self) -> impl Iterator<Item = usize> {
        let leaves = self.condition.leaves(0..1).into_iter();
        leaves.filter_map(|leaf| if let Leaf::Parameter(index) = leaf { Some(index) } else { None })
    }

    /// A row whose condition is NaN, as when a cell is missing, is not kept.
    pub fn test(&self, parameters: &[f64]) -> Arc<RowTest> {
        let expression = self.condition.clone();
        let parameters = parameters.to_vec();
        let names = self.names.clone();
        Arc::new(move |row: u64, cells: &[f64]| {
            let leaf = |leaf: Leaf| match leaf {
                Leaf::Parameter(index) => parameters[index],
                Leaf::Signal(name) => match names.iter().position(|known| known == name) {
                    Some(index) => cells[1 + index],
                    // The only other name is `row`.
                    None => row as f64,
                },
                _ => cells[0],
            };
            expression.values(0..1, 0.0, leaf)[0].abs() > 0.0
        })
    }
}
