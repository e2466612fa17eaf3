//! `[[plots]]` and `[[drawing]]`: what a model asks its reports and its viewer to show.
//!
//! Each number in them is a formula of the time, the parameters and the signals. The formulas are
//! evaluated on rows that a run has already computed, so they change no bit of it. `plots` and
//! `drawing` read the tables, and `evaluator` computes the numbers.

mod drawing;
mod evaluator;
mod plots;

pub use drawing::Drawing;
pub use evaluator::Evaluator;
use evenstep_diagnostics::Result;
use evenstep_equations::{Array, Leaf, SignalExpression};
pub use plots::{Curve, Plots};

use crate::diagram::KeyReader;
use crate::file::Cursor;
use crate::file::format::Scalar;
use crate::file::pictures::{PlotTable, ShapeTable};

#[derive(Debug, Default)]
pub struct Pictures {
    pub plots: Plots,
    pub drawing: Option<Drawing>,
    /// The numbers of the signals that their formulas read, and those of any published messages, in order.
    pub signals: Vec<usize>,
}

impl Pictures {
    /// It leaves `signals` for the model to fill, from [`Pictures::signal_names`].
    pub fn read(
        root: &Cursor,
        plots: &[PlotTable],
        shapes: &[ShapeTable],
        reader: &KeyReader,
    ) -> Result<Pictures> {
        let read_drawing = || Drawing::read(&root.key("drawing"), shapes, reader);
        Ok(Pictures {
            plots: Plots::read(&root.key("plots"), plots, reader)?,
            drawing: (!shapes.is_empty()).then(read_drawing).transpose()?,
            signals: Vec::new(),
        })
    }

    /// The signals that the formulas read, perhaps several times each.
    pub fn signal_names(&self) -> impl Iterator<Item = &str> {
        let of_drawing = self.drawing.iter().flat_map(|drawing| &drawing.formulas);
        let inputs =
            self.plots.formulas.iter().chain(of_drawing).flat_map(SignalExpression::inputs);
        inputs.map(|input| input.name.as_str())
    }
}

/// A formula for each element of a value. They may read only what one row holds.
pub fn read_formulas(
    at: &Cursor,
    value: &Scalar,
    reader: &KeyReader,
) -> Result<Array<SignalExpression>> {
    let text = match value {
        Scalar::Number(number) => return Ok(Array::number(SignalExpression::number(*number))),
        Scalar::Text(text) => text,
    };
    let Array { shape, elements } = SignalExpression::parse_array(text, reader.parameters, reader)
        .map_err(|problem| at.problem(problem))?;
    let is_in_row = |leaf: &Leaf| matches!(leaf, Leaf::Parameter(_) | Leaf::Time | Leaf::Signal(_));
    let checked = |formula: SignalExpression| match formula.leaves(0..1).iter().all(is_in_row) {
        true => reader.checked(at, formula),
        false => Err(at.error(
            "a picture or a message cannot read a signal's earlier values",
            "define that under [system], and name it here",
        )),
    };
    Ok(Array { shape, elements: elements.into_iter().map(checked).collect::<Result<_>>()? })
}
