//! The linear block: a transfer function, or the matrices of a state-space model.
//!
//! With a rate it is an ordinary block, whose matrices `sampling` makes discrete. Without one it is
//! part of the plant, and `continuous` writes it as equations. Its state starts at zero.

mod continuous;
mod form;
mod sampling;

pub use continuous::ContinuousBlock;
use evenstep_core::internal::Real;
use evenstep_diagnostics::Result;
use evenstep_equations::{Array, Externals, ParameterScope, Shape, SignalExpression};
pub use form::bracketed;
use form::{Form, Matrices, StateSpace};
use sampling::Matrix;

use super::{BlockKind, ScheduledBlock};
use crate::diagram::keys::{
    KeyReader, constant, constants, read_by, shape_of_value, shapes_differ,
};
use crate::diagram::plan::{FINITE, Phase, Planner, Requirement, Stage};
use crate::file::Cursor;
use crate::file::diagram::{DiscretiseName, LinearTable};
use crate::file::format::Scalar;

/// The shape of a sampled block's output, as far as the `signals` settle it.
pub fn shape(
    at: &Cursor,
    table: &LinearTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Result<Shape> {
    Ok(Form::read(at, table, parameters)?.output_shape(shape_of_value(
        &table.input.0,
        parameters,
        signals,
    )))
}

/// A linear block with a rate.
#[derive(Debug)]
pub struct Sampled {
    /// Those of the model, or of one model for each element if it is a transfer function.
    inputs: Vec<SignalExpression>,
    matrices: StateSpace<Array<SignalExpression>>,
    /// `None` if they are discrete already.
    method: Option<DiscretiseName>,
    /// A transfer function's highest coefficient in its denominator, which the others are divided by.
    leading: Option<SignalExpression>,
}

impl Sampled {
    pub fn read(at: &Cursor, table: &LinearTable, reader: &KeyReader) -> Result<Sampled> {
        let input = reader.array(&at.key("input"), &table.input.0)?;
        let mut method = Some(table.discretise.unwrap_or(DiscretiseName::Tustin));
        let mut leading = None;
        let matrices = match Form::read(at, table, reader.parameters)? {
            Form::Matrices(matrices) if input.elements.len() != matrices.inputs => {
                let columns = Shape::of_lengths(&[matrices.inputs]);
                return Err(shapes_differ(
                    &at.key("input"),
                    &input.shape,
                    "a row of `B`",
                    &columns,
                ));
            }
            Form::Matrices(matrices) => matrices,
            Form::Transfer(transfer) if transfer.is_discrete && table.discretise.is_some() => {
                let message = "a transfer function in `z` is discrete already";
                return Err(at.key("discretise").error(message, "remove this, or write it in `s`"));
            }
            Form::Transfer(transfer) => {
                method = method.filter(|_| !transfer.is_discrete);
                let highest =
                    Scalar::Text(transfer.denominator[transfer.denominator.len() - 1].clone());
                leading = Some(constant(at, &highest, reader.parameters)?);
                Matrices::of_transfer(&transfer)
            }
        };
        let matrices = matrices
            .texts
            .try_map(|_, text| constants(at, &Scalar::Text(text.clone()), reader.parameters))?;
        Ok(Sampled { inputs: input.elements, matrices, method, leading })
    }

    /// The model as it was given, with the `value` of each entry.
    fn given<R: Real>(&self, value: impl Fn(&SignalExpression) -> R) -> StateSpace<Matrix<R>> {
        self.matrices.map(|Array { shape, elements }| Matrix {
            columns: shape.axes[1].length,
            entries: elements.iter().map(&value).collect(),
        })
    }

    /// Refuses a pole at 2/T in any run, since Tustin's method takes that to infinity.
    fn check_tustin(&self, block: &ScheduledBlock, planner: &Planner) -> Result<()> {
        for parameters in planner.runs.iter() {
            let model = self.given(|entry| entry.fixed(parameters).unwrap_or(0.0));
            if !model.by_tustin(block.period).a.entries.iter().all(|entry| entry.is_finite()) {
                let pole = 2.0 / block.period;
                let message = format!(
                    "this block has a pole at {pole:?}, which Tustin's method cannot sample"
                );
                return Err(block
                    .at
                    .error(message, r#"change the rate, or set discretise = "zoh""#));
            }
        }
        Ok(())
    }
}

impl BlockKind for Sampled {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        let is_usable = |leading: f64| leading != 0.0;
        let in_words = "other than 0 in the highest coefficient of its denominator";
        planner.require(
            &block.at.key("transfer"),
            &self.leading,
            Requirement { holds: &is_usable, in_words },
        )?;
        self.matrices.try_map(|key, matrix| {
            let at = block.at.key(if self.leading.is_some() { "transfer" } else { key });
            planner.require(&at, &matrix.elements, FINITE)
        })?;
        let is_tustin = self.method == Some(DiscretiseName::Tustin);
        if is_tustin {
            self.check_tustin(block, planner)?;
        }

        // Each copy of the model has its own share of the inputs, the states and the outputs.
        let states = self.matrices.b.shape.axes[0].length;
        let inputs = self.matrices.b.shape.axes[1].length;
        let copies = self.inputs.len() / inputs;
        let names = (0..copies * states).map(|state| format!("{}.state[{state}]", block.at.name()));
        let memory = planner.named_memory(names.collect()).start;
        let outputs = block.cells.clone();
        let period = block.period;

        // y = C·x + D·u. With no D the output does not wait for the input, so it can close a loop.
        let is_direct = self.matrices.d.is_some() || is_tustin;
        let needs = if is_direct { read_by(&self.inputs) } else { Vec::new() };
        planner.stages.push(block.stage(needs).recorded(move |builder| {
            // A hold leaves C and D as they are.
            let given = self.given(|entry| builder.value(entry));
            let model = if is_tustin { given.by_tustin(builder.number(period)) } else { given };
            let mut values = Vec::new();
            for (copy, inputs) in self.inputs.chunks(inputs).enumerate() {
                let state = &builder.cells[memory + copy * states..][..states];
                let direct = model.d.as_ref().map(|d| {
                    d.times(&Matrix::column(inputs.iter().map(|input| builder.value(input))))
                });
                let from_state = model.c.times(&Matrix::column(state.iter().copied()));
                values
                    .extend(direct.iter().fold(from_state, |sum, direct| sum.plus(direct)).entries);
            }
            builder.cells[outputs.clone()].copy_from_slice(&values);
        }));

        // x ← A·x + B·u, once every signal has its value.
        let update = Stage {
            needs: read_by(&self.inputs),
            period: Some(period),
            ..Stage::new(&block.at, Phase::Last, block.cadence)
        };
        planner.stages.push(update.recorded(move |builder| {
            let given = self.given(|entry| builder.value(entry));
            let model = match self.method {
                Some(DiscretiseName::Tustin) => given.by_tustin(builder.number(period)),
                Some(DiscretiseName::Zoh) => given.with_zero_order_hold(builder.number(period)),
                None => given,
            };
            for (copy, inputs) in self.inputs.chunks(inputs).enumerate() {
                let input = Matrix::column(inputs.iter().map(|input| builder.value(input)));
                let state = &mut builder.cells[memory + copy * states..][..states];
                let next = model
                    .a
                    .times(&Matrix::column(state.iter().copied()))
                    .plus(&model.b.times(&input));
                state.copy_from_slice(&next.entries);
            }
        }));
        Ok(())
    }
}
