//! A recorded function with its exact derivatives, by reverse-mode automatic differentiation.
//!
//! An evaluation keeps every intermediate value and its partial derivatives. A result's gradient is
//! then one sweep backwards, which never enters a branch that was not taken.

use std::collections::BTreeSet;

use evenstep_core::internal::{Fma, Real, Slope, table_entry};
use rustc_hash::FxHashMap;

use super::{Circuit, Wire, varies};
use crate::backend::Backend;
use crate::loops::Loops;
use crate::tape::{Op, Place, Tape, Value};

/// The mask that `abs` applies.
const ALL_BUT_SIGN: u64 = u64::MAX >> 1;

#[derive(Debug)]
pub struct Differentiable {
    tape: Tape,
    is_differentiated: Vec<bool>,
    slopes: FxHashMap<Value, Vec<Slope<Value>>>,
    results: Vec<Value>,
}

/// How comparisons, `floor`, `abs`, `min` and `max` choose their smooth piece.
#[derive(Clone, Copy, Debug)]
pub enum Branches<'a> {
    AsTheyAre,
    /// As they would if each variable were changed by so much. Everything is still computed at the
    /// point itself, so the results change only if the point lies on a jump or a corner.
    Nudged(&'a [f64]),
    /// A `min` or `max` with a constant gives its other argument, as if there were no limit.
    Unclamped,
}

/// One result, to first order.
#[derive(Clone, Debug, Default)]
pub struct Expansion {
    pub value: f64,
    /// The derivatives that are not zero, each after the number of its variable, in order.
    pub gradient: Vec<(usize, f64)>,
    /// The sum of the sizes of its terms. Times the machine epsilon, it bounds the rounding error.
    pub magnitude: f64,
    /// Whether a `min` or `max` in it shuts out something that was [nudged](Branches::Nudged).
    pub is_clamped: bool,
}

/// An instruction's derivative by one of its arguments.
#[derive(Clone, Copy)]
struct Partial {
    by: Value,
    derivative: f64,
}

/// A [`Differentiable`] at one point.
pub struct Evaluation<'f> {
    function: &'f Differentiable,
    /// These three go by instruction. A nudge is the first-order change that those of the variables make.
    values: Vec<f64>,
    nudges: Vec<f64>,
    is_clamped: Vec<bool>,
    partials: Vec<Partial>,
    /// Where each instruction's partials begin, and then their count.
    first_partials: Vec<usize>,
}

impl Differentiable {
    /// Records a function of so many `variables`. `body` is also given a constant, from which it can
    /// make others, and returns the results and anything else that its caller needs.
    pub fn record<T>(
        variables: usize,
        body: impl for<'c> FnOnce(&[Wire<'c>], Wire<'c>) -> (Vec<Wire<'c>>, T),
    ) -> (Differentiable, T) {
        let circuit = Circuit::default();
        let wires = circuit.load_all(Place::Input, variables, varies::WITH_VARIABLES);
        let zero = circuit.load(Place::Cell(0), varies::NEVER).constant(0.0);
        let (results, besides) = body(&wires, zero);
        let results = results.iter().map(|wire| wire.value).collect();
        let record = circuit.record.into_inner();
        let is_differentiated = record.varies.iter().map(|bits| bits & varies::WITH_VARIABLES != 0);
        let function = Differentiable {
            is_differentiated: is_differentiated.collect(),
            tape: record.tape,
            slopes: record.slopes,
            results,
        };
        (function, besides)
    }

    /// The variables that a result is computed from, if only through a comparison.
    pub fn reads(&self, result: usize) -> Vec<usize> {
        let mut visited = BTreeSet::new();
        let mut pending = vec![self.results[result]];
        let mut variables = Vec::new();
        while let Some(value) = pending.pop() {
            let instruction = &self.tape.instructions[value as usize];
            match instruction.op {
                _ if !visited.insert(value) => {}
                Op::Load(Place::Input(variable)) => variables.push(variable as usize),
                _ => pending.extend(instruction.arguments()),
            }
        }
        variables
    }

    pub fn evaluate(&self, point: &[f64], branches: Branches) -> Evaluation<'_> {
        let count = self.tape.instructions.len();
        let mut evaluation = Evaluation {
            function: self,
            values: Vec::with_capacity(count),
            nudges: Vec::with_capacity(count),
            is_clamped: vec![false; count],
            partials: Vec::new(),
            first_partials: vec![0],
        };
        let mut loops = Loops::new(&self.tape.loops, 1, Backend::Portable);
        let mut loop_cells = vec![0.0; loops.cell_count()];
        for instruction in &self.tape.instructions {
            let argument =
                |place: usize| evaluation.values[instruction.arguments()[place] as usize];
            let value = match instruction.op {
                Op::Load(Place::Input(variable)) => point[variable as usize],
                Op::Gather(table) => table_entry(&self.tape.tables[table as usize], argument(0)),
                Op::Send { call, cell } => {
                    loop_cells[loops.place(call, cell)] = argument(1);
                    0.0
                }
                Op::Loop(call) => {
                    loops.run(call, &mut loop_cells);
                    0.0
                }
                Op::Receive { call, cell } => loop_cells[loops.place(call, cell)],
                _ => evaluation.compute_next(branches),
            };
            let nudge = match (instruction.op, branches) {
                (Op::Load(Place::Input(variable)), Branches::Nudged(by)) => by[variable as usize],
                _ => evaluation.next_nudge(),
            };
            evaluation.values.push(value);
            evaluation.nudges.push(nudge);
            evaluation.first_partials.push(evaluation.partials.len());
        }
        evaluation
    }
}

impl Evaluation<'_> {
    pub fn value(&self, result: usize) -> f64 {
        self.values[self.function.results[result] as usize]
    }

    pub fn expansion(&self, result: usize) -> Expansion {
        let last = self.function.results[result] as usize;
        let mut expansion = Expansion { value: self.values[last], ..Expansion::default() };
        // An adjoint is the result's derivative by an intermediate value.
        let mut adjoints = vec![0.0; last + 1];
        adjoints[last] = 1.0;
        for place in (0..=last).rev() {
            let adjoint = adjoints[place];
            if adjoint == 0.0 {
                continue;
            }
            expansion.magnitude += (adjoint * self.values[place]).abs();
            expansion.is_clamped |= self.is_clamped[place];
            if let Op::Load(Place::Input(variable)) = self.function.tape.instructions[place].op {
                expansion.gradient.push((variable as usize, adjoint));
            }
            for partial in
                &self.partials[self.first_partials[place]..self.first_partials[place + 1]]
            {
                adjoints[partial.by as usize] += adjoint * partial.derivative;
            }
        }
        expansion.gradient.reverse();
        expansion
    }

    /// The value of the next instruction, which is plain arithmetic. Its partials are added.
    fn compute_next(&mut self, branches: Branches) -> f64 {
        let place = self.values.len();
        let Differentiable { tape, is_differentiated, slopes, .. } = self.function;
        let instruction = &tape.instructions[place];
        let arguments = instruction.arguments();
        let read = |all: &[f64]| -> [f64; 3] {
            std::array::from_fn(|at| arguments.get(at).map_or(0.0, |&value| all[value as usize]))
        };
        let values = read(&self.values);
        let nudges = read(&self.nudges);
        let nudged: [f64; 3] = std::array::from_fn(|at| values[at] + nudges[at]);
        let mut value = instruction.op.define(Fma::detect(), values);
        if !is_differentiated[place] {
            return value;
        }
        if let Some(slopes) = slopes.get(&(place as Value)) {
            for slope in slopes {
                let derivative = self.values[slope.derivative as usize];
                self.partials.push(Partial { by: slope.by, derivative });
            }
            return value;
        }

        let [a, b, _] = values;
        let sign = |is_negative: bool| if is_negative { -1.0 } else { 1.0 };
        // An argument that a branch leaves out has no derivative, which differs from one of 0 where the
        // sweep brings an infinity.
        let only = |at: usize, derivative: f64| {
            std::array::from_fn(|other| (other == at).then_some(derivative))
        };
        let derivatives: [Option<f64>; 3] = match instruction.op {
            Op::Add => [Some(1.0), Some(1.0), None],
            Op::Sub => [Some(1.0), Some(-1.0), None],
            Op::Mul => [Some(b), Some(a), None],
            Op::Div => [Some(1.0 / b), Some(-value / b), None],
            Op::Sqrt => only(0, 0.5 / value),
            Op::MulAdd { negate_product, negate_addend } => {
                [sign(negate_product) * b, sign(negate_product) * a, sign(negate_addend)].map(Some)
            }
            Op::Predict => only(0, 1.0),
            Op::Select => only(if a.is_sign_negative() { 1 } else { 2 }, 1.0),
            Op::Floor | Op::Compare(_) => {
                value = instruction.op.define(Fma::detect(), nudged);
                [None; 3]
            }
            Op::Lesser | Op::Greater => {
                let is_constant = |at: usize| !is_differentiated[arguments[at] as usize];
                let chosen = match branches {
                    Branches::Unclamped if is_constant(0) => 1,
                    Branches::Unclamped if is_constant(1) => 0,
                    _ if instruction.op == Op::Lesser => usize::from(!nudged[0].lt(&nudged[1])),
                    _ => usize::from(!nudged[0].gt(&nudged[1])),
                };
                self.is_clamped[place] = nudges[chosen] == 0.0 && nudges[1 - chosen] != 0.0;
                value = values[chosen];
                only(chosen, 1.0)
            }
            // Outside the functions that give their own slopes, bits serve only for `abs`, for negation,
            // and for masks, which may be or-ed in to make a NaN.
            Op::And if b.to_bits() == ALL_BUT_SIGN => only(0, sign(nudged[0] < 0.0)),
            Op::Xor if b.to_bits() == !ALL_BUT_SIGN => only(0, -1.0),
            Op::Or if b.to_bits() == 0 || arguments[0] == arguments[1] => only(0, 1.0),
            _ => [None; 3],
        };
        for (&by, derivative) in arguments.iter().zip(derivatives) {
            let derivative = derivative.filter(|_| is_differentiated[by as usize]);
            self.partials.extend(derivative.map(|derivative| Partial { by, derivative }));
        }
        value
    }

    /// Of the instruction whose partials have just been added.
    fn next_nudge(&self) -> f64 {
        let own = &self.partials[self.first_partials[self.values.len()]..];
        let changes =
            own.iter().map(|partial| partial.derivative * self.nudges[partial.by as usize]);
        // An infinite slope would make NaN of every comparison that follows.
        changes.filter(|change| change.is_finite()).sum()
    }
}
