//! An input's `keep`: the condition that says which rows of its log are used.

use std::sync::Arc;

use evenstep_data::rows::RowTest;
use evenstep_diagnostics::Result;
use evenstep_equations::{Externals, Leaf, ParameterScope, SignalExpression};

use crate::file::Cursor;

#[derive(Debug)]
pub struct Keep {
    condition: SignalExpression,
    /// What its test is given: the stamp, and then a cell for each name that the condition reads.
    pub cells: Vec<Cell>,
    /// What the condition calls `row`, if it reads that. In a model's part, the name has a prefix.
    row_name: Option<String>,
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

    fn cell(&self, name: &str) -> Option<Cell> {
        // In a model's part every name has that part's prefix, which no heading has.
        let heading = self.parameters.local_name(name);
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
        // `row` has no cell of its own.
        let cells =
            condition.inputs().iter().map(|input| names.cell(&input.name).unwrap_or(Cell::Stamp));
        let cells = [Cell::Stamp].into_iter().chain(cells).collect();
        let row = condition.inputs().iter().find(|input| names.is_row(&input.name));
        let row_name = row.map(|input| input.name.clone());
        Ok(Keep { condition, cells, row_name })
    }

    pub fn parameters_read(&self) -> impl Iterator<Item = usize> {
        let leaves = self.condition.leaves(0..1).into_iter();
        leaves.filter_map(|leaf| if let Leaf::Parameter(index) = leaf { Some(index) } else { None })
    }

    /// A row whose condition is NaN, as when a cell is missing, is not kept.
    pub fn test(&self, parameters: &[f64]) -> Arc<RowTest> {
        let expression = self.condition.clone();
        let parameters = parameters.to_vec();
        let row_name = self.row_name.clone();
        Arc::new(move |row: u64, cells: &[f64]| {
            let leaf = |leaf: Leaf| match leaf {
                Leaf::Parameter(index) => parameters[index],
                Leaf::Signal(name) if Some(name) == row_name.as_deref() => row as f64,
                Leaf::Signal(name) => {
                    cells[1 + expression
                        .inputs()
                        .iter()
                        .take_while(|input| input.name != name)
                        .count()]
                }
                _ => cells[0],
            };
            expression.values(0..1, 0.0, leaf)[0].abs() > 0.0
        })
    }
}
