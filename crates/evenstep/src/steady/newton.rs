//! Solves the conditions of a steady state from one guess, by a damped Gauss–Newton method.
//!
//! There may be more conditions than unknowns, or fewer, so each step is a least-squares solution.
//! It is halved until it passes Deuflhard's natural monotonicity test: the next correction, found
//! with the old Jacobian, must be shorter. That test does not depend on the conditions' units.

use evenstep_core::internal::all_finite;
use evenstep_tape::{Branches, Evaluation};

use crate::linear_algebra::{Qr, norm};
use crate::model_function::{Assignment, ModelFunction};

/// A condition is met if a change of its unknowns by this part of their sizes could account for its residual.
pub const TOLERANCE: f64 = 1e-9;
/// A double root halves its error at each step, so it needs many.
const MAX_STEPS: usize = 200;
const MAX_HALVINGS: usize = 40;
/// No step changes an unknown by more than so many times its size, or than that number. A longer one
/// could leap to a solution that is far from the guess.
const LONGEST_STEP: f64 = 2.0;
/// For the rank of the scaled Jacobian.
const DEPENDENT: f64 = 1e-11;
/// An unknown has at least this part of the size of its guess, or of 1 where that is 0.
const LEAST_SIZE: f64 = 1e-3;
const SCALING_PASSES: usize = 6;
/// The most conditions that a message names.
const MOST_FAILURES: usize = 3;

/// That one of the function's results equals something.
#[derive(Clone)]
pub struct Condition {
    pub result: usize,
    target: Target,
    /// What is wrong if it is not met, as a clause.
    failure: String,
}

#[derive(Clone, Copy)]
enum Target {
    Constant(f64),
    Variable(usize),
    Result(usize),
}

impl Condition {
    pub fn zero(result: usize, failure: String) -> Condition {
        Condition::constant(result, 0.0, failure)
    }

    pub fn constant(result: usize, value: f64, failure: String) -> Condition {
        Condition { result, target: Target::Constant(value), failure }
    }

    pub fn equal(result: usize, other: usize, failure: String) -> Condition {
        Condition { result, target: Target::Result(other), failure }
    }

    /// That an assignment changes nothing.
    pub fn kept(Assignment { variable, result }: Assignment, failure: String) -> Condition {
        Condition { result, target: Target::Variable(variable), failure }
    }

    fn residual(&self, point: &[f64], evaluation: &Evaluation) -> f64 {
        let target = match self.target {
            Target::Constant(value) => value,
            Target::Variable(variable) => point[variable],
            Target::Result(result) => evaluation.value(result),
        };
        evaluation.value(self.result) - target
    }
}

pub struct Problem<'a> {
    pub function: &'a ModelFunction,
    pub conditions: Vec<Condition>,
    /// As variables. The first `named` are states and free values, and the others are inside blocks.
    pub unknowns: Vec<usize>,
    pub named: usize,
}

/// What was still wrong when the search ended, as a clause.
pub struct Unsolved(pub String);

/// The conditions to first order, about one point.
struct Linear {
    residuals: Vec<f64>,
    /// By unknown, and then by condition.
    columns: Vec<Vec<f64>>,
    /// By condition, the sum of the sizes of its terms.
    magnitudes: Vec<f64>,
}

/// A Jacobian, scaled so that its rank does not depend on any units, and factorised.
struct Factors {
    qr: Qr,
    row_scales: Vec<f64>,
    column_scales: Vec<f64>,
}

impl Factors {
    /// The scales come from Ruiz's iteration, which brings the largest entry of each row and column to 1.
    fn new(Linear { residuals, columns, .. }: &Linear) -> Factors {
        let mut columns = columns.clone();
        let mut row_scales = vec![1.0; residuals.len()];
        let mut column_scales = vec![1.0; columns.len()];
        let correction = |entries: &mut dyn Iterator<Item = f64>| {
            let largest = entries.fold(0.0, |most: f64, entry| entry.abs().max(most));
            if largest.is_normal() { largest.sqrt().recip() } else { 1.0 }
        };
        for _ in 0..SCALING_PASSES {
            let of_row = |row| correction(&mut columns.iter().map(|column: &Vec<f64>| column[row]));
            let of_rows = Vec::from_iter((0..residuals.len()).map(of_row));
            for (column, scale) in columns.iter_mut().zip(&mut column_scales) {
                let own = correction(&mut column.iter().copied());
                column.iter_mut().zip(&of_rows).for_each(|(entry, of_row)| *entry *= own * of_row);
                *scale *= own;
            }
            row_scales.iter_mut().zip(of_rows).for_each(|(scale, factor)| *scale *= factor);
        }
        Factors { qr: Qr::new(columns, DEPENDENT), row_scales, column_scales }
    }

    /// The step that cancels these residuals, in scaled units.
    fn correction(&self, residuals: &[f64]) -> Vec<f64> {
        let scaled =
            residuals.iter().zip(&self.row_scales).map(|(residual, scale)| -residual * scale);
        self.qr.solve(&Vec::from_iter(scaled))
    }

    fn unscaled(&self, step: &[f64]) -> Vec<f64> {
        step.iter().zip(&self.column_scales).map(|(part, scale)| part * scale).collect()
    }
}

impl Problem<'_> {
    /// All the variables at a solution.
    pub fn solve(&self, guess: &[f64], branches: Branches) -> Result<Vec<f64>, Unsolved> {
        let mut point = guess.to_vec();
        for _ in 0..MAX_STEPS {
            let Some(next) = self.step(&point, branches) else { break };
            point = next;
        }
        self.judge(&point, branches)?;

        // Rounding leaves crumbs where the answer is 0.
        let mut clean = point.clone();
        for &unknown in &self.unknowns {
            if point[unknown].abs() < TOLERANCE * self.size(&point, unknown) {
                clean[unknown] = 0.0;
            }
        }
        let is_no_worse = |(condition, (new, old)): (usize, (&f64, &f64)), magnitudes: &[f64]| {
            new.abs() <= old.abs() + f64::EPSILON * magnitudes[condition]
        };
        let before = self.linear(&point, branches);
        let after = self.residuals(&clean, branches);
        let mut pairs = after.iter().zip(&before.residuals).enumerate();
        Ok(if pairs.all(|pair| is_no_worse(pair, &before.magnitudes)) { clean } else { point })
    }

    /// About how large an unknown is.
    pub fn size(&self, point: &[f64], unknown: usize) -> f64 {
        let first = self.function.point[unknown].abs();
        point[unknown].abs().max(LEAST_SIZE * if first > 0.0 { first } else { 1.0 })
    }

    /// The directions in which the unknowns can move without changing any residual, to first order.
    pub fn free_directions(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let linear = self.linear(point, Branches::AsTheyAre);
        if !linear.columns.iter().all(|column| all_finite(column)) {
            return Vec::new();
        }
        let factors = Factors::new(&linear);
        let without_crumbs = |mut vector: Vec<f64>| {
            vector.iter_mut().filter(|part| part.abs() < TOLERANCE).for_each(|part| *part = 0.0);
            factors.unscaled(&vector)
        };
        factors.qr.null_vectors().map(without_crumbs).collect()
    }

    /// The point after `length` times a `step` of the unknowns.
    pub fn moved(&self, point: &[f64], length: f64, step: &[f64]) -> Vec<f64> {
        let mut moved = point.to_vec();
        self.unknowns.iter().zip(step).for_each(|(&unknown, part)| moved[unknown] += length * part);
        moved
    }

    /// `None` where no step makes progress.
    fn step(&self, point: &[f64], branches: Branches) -> Option<Vec<f64>> {
        let linear = self.linear(point, branches);
        if !linear.columns.iter().chain([&linear.residuals]).all(|numbers| all_finite(numbers)) {
            return None;
        }
        let factors = Factors::new(&linear);
        let correction = factors.correction(&linear.residuals);
        let step = factors.unscaled(&correction);
        let named = self.unknowns[..self.named].iter().zip(&step);
        let allowed = named.map(|(&it, part)| LONGEST_STEP * point[it].abs().max(1.0) / part.abs());
        let mut length = allowed.fold(1.0, f64::min);
        for _ in 0..MAX_HALVINGS {
            let trial = self.moved(point, length, &step);
            if trial == point {
                break;
            }
            let next = factors.correction(&self.residuals(&trial, branches));
            if norm(&next) < (1.0 - length / 4.0) * norm(&correction)
                && self.has_slopes(&trial, branches)
            {
                return Some(trial);
            }
            length /= 2.0;
        }
        None
    }

    /// Whether Newton's method can go on from a point, or need not.
    fn has_slopes(&self, point: &[f64], branches: Branches) -> bool {
        let linear = self.linear(point, branches);
        linear.residuals.iter().all(|&residual| residual == 0.0)
            || linear.columns.iter().all(|column| all_finite(column))
    }

    /// Fails with the first few conditions that are not met. Least squares spreads the fault of one
    /// over its neighbours, so the very first may be innocent.
    fn judge(&self, point: &[f64], branches: Branches) -> Result<(), Unsolved> {
        let linear = self.linear(point, branches);
        let mut failures = Vec::new();
        for (row, condition) in self.conditions.iter().enumerate() {
            let columns = linear.columns.iter().zip(&self.unknowns);
            let terms = columns.map(|(column, &it)| column[row].abs() * self.size(point, it));
            let terms = terms.map(|term| TOLERANCE * term);
            let rounding = 4.0 * f64::EPSILON * linear.magnitudes[row];
            let allowed: f64 = terms.chain([rounding]).filter(|term| term.is_finite()).sum();
            let is_met = linear.residuals[row].abs() <= allowed;
            if !is_met && failures.len() < MOST_FAILURES && !failures.contains(&condition.failure) {
                failures.push(condition.failure.clone());
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Unsolved(failures.join(", or "))) }
    }

    fn residuals(&self, point: &[f64], branches: Branches) -> Vec<f64> {
        let evaluation = self.function.differentiable.evaluate(point, branches);
        self.conditions.iter().map(|condition| condition.residual(point, &evaluation)).collect()
    }

    fn linear(&self, point: &[f64], branches: Branches) -> Linear {
        let evaluation = self.function.differentiable.evaluate(point, branches);
        let mut column_of = vec![None; point.len()];
        self.unknowns.iter().enumerate().for_each(|(column, &it)| column_of[it] = Some(column));
        let mut linear = Linear {
            residuals: Vec::new(),
            columns: vec![vec![0.0; self.conditions.len()]; self.unknowns.len()],
            magnitudes: Vec::new(),
        };
        for (row, condition) in self.conditions.iter().enumerate() {
            let own = evaluation.expansion(condition.result);
            let of_target = match condition.target {
                Target::Constant(_) => Vec::new(),
                Target::Variable(variable) => vec![(variable, 1.0)],
                Target::Result(result) => evaluation.expansion(result).gradient,
            };
            let negated = of_target.into_iter().map(|(variable, slope)| (variable, -slope));
            for (variable, slope) in own.gradient.into_iter().chain(negated) {
                column_of[variable].iter().for_each(|&column| linear.columns[column][row] += slope);
            }
            linear.residuals.push(condition.residual(point, &evaluation));
            linear.magnitudes.push(own.magnitude);
        }
        linear
    }
}
