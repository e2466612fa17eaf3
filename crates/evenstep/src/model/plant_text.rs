//! The equations of the whole plant, as one text: those of `[system]`, of the parts, and of the
//! continuous linear blocks. A fault in it is traced back to the key that it came from.

use std::ops::Range;

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{Formula, ParameterScope, Problem};

use crate::diagram::{ContinuousBlock, bracketed};
use crate::file::diagram::BlockTable;
use crate::file::format::{Listed, Scalar};
use crate::file::several::Named;
use crate::file::{Cursor, PART_EQUATIONS, Source};

#[derive(Debug, Default)]
pub struct PlantText {
    text: String,
    /// How many of its bytes are those of `[system]`, if there is one.
    own_length: Option<usize>,
    added: Vec<Added>,
}

/// Equations that come from one entry of a table.
#[derive(Debug)]
struct Added {
    table: &'static str,
    name: String,
    /// Where they are in the text.
    equations: Range<usize>,
    /// Where the entry's own text stands in them. That of a block is its `input`.
    quotes: Vec<Range<usize>>,
}

impl PlantText {
    /// Takes the continuous linear blocks out of `blocks`, and adds all functions to the `scope`.
    pub fn new(
        source: &Source,
        own: Option<String>,
        of_parts: Named<Listed>,
        blocks: &mut Named<BlockTable>,
        scope: &mut ParameterScope,
    ) -> Result<PlantText> {
        let root = Cursor::new(source);
        let own_length = own.as_ref().map(String::len);
        let mut plant = PlantText { text: own.unwrap_or_default(), own_length, added: Vec::new() };
        scope.add_functions(&plant.text).map_err(|problem| plant.error(source, problem))?;

        for (name, Listed(value)) in of_parts.entries {
            let at = root.key(PART_EQUATIONS).key(&name);
            match &value {
                Scalar::Text(equations) if name.ends_with('.') => {
                    scope.add_functions(equations).map_err(|problem| at.problem(problem))?;
                    plant.add(PART_EQUATIONS, name, equations, std::iter::once(0..equations.len()));
                }
                Scalar::Number(_) if name.ends_with('.') => {
                    return Err(at.error("these are no equations", "write them as a string"));
                }
                _ => {
                    check_syntax(&at, &value)?;
                    let value = bracketed(&value);
                    let definition = format!("{name} = {value}");
                    plant.add(PART_EQUATIONS, name, &definition, insides(&definition, &value));
                }
            }
        }

        for (name, block) in std::mem::take(&mut blocks.entries) {
            let at = root.key("blocks").key(&name);
            match &block {
                BlockTable::Linear(table) if table.rate.is_none() && table.period.is_none() => {
                    check_syntax(&at.key("input"), &table.input.0)?;
                    let ContinuousBlock { equations, input } =
                        ContinuousBlock::read(&at, table, scope)?;
                    plant.add("blocks", name, &equations, insides(&equations, &input));
                }
                _ => blocks.entries.push((name, block)),
            }
        }
        Ok(plant)
    }

    /// `quotes` are places in the `equations`.
    fn add(
        &mut self,
        table: &'static str,
        name: String,
        equations: &str,
        quotes: impl Iterator<Item = Range<usize>>,
    ) {
        self.text.push('\n');
        let start = self.text.len();
        self.text += equations;
        let quotes = quotes.map(|quote| start + quote.start..start + quote.end).collect();
        self.added.push(Added { table, name, equations: start..self.text.len(), quotes });
    }

    /// `None` if the model has no equations of any kind.
    pub fn all(&self) -> Option<&str> {
        (self.own_length.is_some() || self.has_added()).then_some(&self.text)
    }

    /// The equations of `[system]`.
    pub fn own(&self) -> Option<&str> {
        self.own_length.map(|length| &self.text[..length])
    }

    /// Whether a part, a continuous block or a moved `delay` has added any equations.
    pub fn has_added(&self) -> bool {
        !self.added.is_empty()
    }

    /// Turns a problem in the text into an error that points into the model file.
    pub fn error(&self, source: &Source, mut problem: Problem) -> Error {
        let root = Cursor::new(source);
        let Range { start, end } = problem.span;
        let Some(added) = self.added.iter().find(|added| added.equations.contains(&start)) else {
            problem.earlier = problem.earlier.filter(|&place| Some(place) < self.own_length);
            return root.key("system").key("equations").problem(problem);
        };
        let at = root.key(added.table).key(&added.name);
        let Some(quote) =
            added.quotes.iter().find(|quote| quote.contains(&start) && end <= quote.end)
        else {
            return at.error(problem.message, problem.help);
        };
        let at = if added.table == PART_EQUATIONS { at } else { at.key("input") };
        let earlier = problem.earlier.filter(|place| quote.contains(place));
        at.problem(Problem {
            span: start - quote.start..end - quote.start,
            earlier: earlier.map(|place| place - quote.start),
            ..problem
        })
    }
}

/// A value must be whole by itself, before it is put among other text.
fn check_syntax(at: &Cursor, value: &Scalar) -> Result<()> {
    if let Scalar::Text(text) = value {
        Formula::names_in(text).map_err(|problem| at.problem(problem))?;
    }
    Ok(())
}

/// Where each copy of some text in brackets is, without those.
fn insides<'a>(equations: &'a str, bracketed: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    equations.match_indices(bracketed).map(|(place, found)| place + 1..place + found.len() - 1)
}
