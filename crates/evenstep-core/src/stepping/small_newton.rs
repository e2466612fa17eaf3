//! Newton's method for the stages of a small system, with no branch on any value.
//!
//! It is written over [`Real`], so it can be recorded and run in vector lanes. It does only what
//! nearly every step needs: it starts from the current state, takes the whole step, and factorises
//! with no pivoting. The matrix only steers the search, and the residual decides when it ends. If
//! anything looks doubtful it reports failure, and [`Implicit`](super::Implicit) searches with
//! care.
//!
//! The result is that of the first iteration that converges. So it does not depend on how many more
//! are made, and a recording with a few iterations has the same bits as a loop with many.

use super::tables::ImplicitTable;
use super::{Differentiable, Layout, Linearisation, SOLVED, STALLED, Span, stage_equations};
use crate::method::Method;
use crate::real::{Comparison, Real};

/// The most unknowns, which are the stages times the states. A factorisation costs their cube.
const MAX_UNKNOWNS: usize = 12;

#[derive(Clone, Debug)]
pub struct SmallNewton<R> {
    table: &'static ImplicitTable,
    /// States before this one are not solved for: the positions, in an implicit kick.
    first: usize,
    /// The row and the column of each entry of the Jacobian.
    pattern: Vec<(usize, usize)>,
    factors: Factors<R>,
    stages: Vec<Vec<R>>,
    linearised: Vec<Linearisation<R>>,
    /// What the rates divided by at the old state.
    old_divisors: Vec<R>,
    /// These three go by unknown: by state, and then by stage.
    residual: Vec<R>,
    correction: Vec<R>,
    /// The correction that the previous iteration's matrix would give.
    simplified: Vec<R>,
    result: Vec<R>,
}

/// How small a residual is, as two masks.
struct Convergence<R> {
    /// It is within its own rounding error.
    is_solved: R,
    /// It is so near to that, that rounding would confuse any other test.
    is_near: R,
}

impl<R: Real> SmallNewton<R> {
    /// `None` if the system is too large. `blank` fills the scratch.
    pub fn new(
        method: Method,
        layout: Layout,
        pattern: &[(usize, usize)],
        divisors: usize,
        blank: R,
    ) -> Option<Self> {
        let (table, first) = stage_equations(method, layout);
        let stages = table.nodes.len();
        let unknowns = stages * (layout.states - first);
        if unknowns > MAX_UNKNOWNS {
            return None;
        }
        let mut is_nonzero = vec![false; unknowns * unknowns];
        for &(row, column) in pattern.iter().filter(|&&(row, column)| row.min(column) >= first) {
            for (row_stage, column_stage) in stage_pairs(stages) {
                let row = (row - first) * stages + row_stage;
                is_nonzero[row * unknowns + (column - first) * stages + column_stage] = true;
            }
        }
        Some(SmallNewton {
            table,
            first,
            pattern: pattern.to_vec(),
            factors: Factors::new(unknowns, is_nonzero, blank),
            stages: vec![vec![blank; layout.states]; stages],
            linearised: vec![
                Linearisation::filled(blank, layout.states, pattern.len(), divisors);
                stages
            ],
            old_divisors: vec![blank; divisors],
            residual: vec![blank; unknowns],
            correction: vec![blank; unknowns],
            simplified: vec![blank; unknowns],
            result: vec![blank; layout.states],
        })
    }

    /// Roughly how many operations an iteration takes, where a linearisation takes `linearising`.
    pub fn operations(&self, linearising: usize) -> usize {
        let unknowns = self.residual.len();
        let entries = self.factors.is_nonzero.iter().filter(|&&is_nonzero| is_nonzero).count();
        self.stages.len() * linearising + entries * (3 + unknowns / 3) + 16 * unknowns
    }

    /// By rows, whether each entry of the factors can be nonzero.
    pub(super) fn pattern_of_factors(&self) -> &[bool] {
        &self.factors.is_nonzero
    }

    /// The new state, if the last [`SmallNewton::solve`] succeeded.
    pub fn result(&self) -> &[R] {
        &self.result
    }

    /// Evaluates the rates at most so many times, and at least twice. Returns the mask of success.
    /// `can_stop` is shown the mask of whether the outcome is known, and over wires is never true.
    #[inline(always)]
    pub fn solve(
        &mut self,
        system: &mut impl Differentiable<R>,
        state: &[R],
        span: Span<R>,
        evaluations: usize,
        can_stop: impl Fn(R) -> bool,
    ) -> R {
        let never = span.dt.constant(0.0);
        let mut is_solved = never;
        let mut has_failed = never;
        self.stages.iter_mut().for_each(|stage| stage.copy_from_slice(state));
        self.result.copy_from_slice(state);
        for iteration in 0..evaluations {
            // Evaluate the stage equations.
            for (index, into) in self.linearised.iter_mut().enumerate() {
                system.linearise(&self.stages[index], span.at(self.table.nodes[index]), into);
            }
            if iteration == 0 {
                self.old_divisors.copy_from_slice(&self.linearised[0].divisors);
            }
            has_failed = self.crossed_poles().fold(has_failed, R::bit_or);
            let convergence = self.measure_residual(state, span.dt);

            // If they hold, the result is these stages, with one last correction by the old matrix.
            if iteration > 0 {
                self.simplified.copy_from_slice(&self.residual);
                self.factors.solve(&mut self.simplified);
                self.update_result(state, is_solved);
                is_solved = is_solved.bit_or(has_failed.select(never, convergence.is_solved));
                if can_stop(is_solved.bit_or(has_failed)) {
                    break;
                }
            }

            // Otherwise take Newton's step. The determinant is 1 for a step of zero, and is
            // negative only past a fold, where the root may belong to another branch.
            let last_size = largest(never, self.correction.iter().copied());
            has_failed = has_failed.bit_or(self.factorise(span.dt).less(never));
            self.correction.copy_from_slice(&self.residual);
            self.factors.solve(&mut self.correction);
            if iteration > 0 {
                let is_fine = convergence.is_near.bit_or(self.is_contracting(last_size, state));
                has_failed = is_fine.select(has_failed, never.compare(Comparison::Equal, never));
            }
            self.apply_correction();
        }
        system.drift(self.first, &mut self.result, span.dt);
        is_solved
    }

    /// For each divisor at each stage, the mask of whether it has changed sign since the old state.
    #[inline(always)]
    fn crossed_poles(&self) -> impl Iterator<Item = R> {
        let pairs =
            self.linearised.iter().flat_map(|at| at.divisors.iter().zip(&self.old_divisors));
        pairs.map(|(&new, &old)| (new * old).less(old.constant(0.0)))
    }

    /// Fills `residual` with y − Yᵢ + h·Σⱼ aᵢⱼ·f(Yⱼ), and compares it with its own rounding error.
    #[inline(always)]
    fn measure_residual(&mut self, state: &[R], h: R) -> Convergence<R> {
        let always = h.constant(0.0).compare(Comparison::Equal, h.constant(0.0));
        let mut convergence = Convergence { is_solved: always, is_near: always };
        let count = self.stages.len();
        for (unknown, residual) in self.residual.iter_mut().enumerate() {
            let index = self.first + unknown / count;
            let stage = unknown % count;
            let value = self.stages[stage][index];
            let mut rounding = state[index].abs() + value.abs();
            *residual = state[index] - value;
            for (&weight, at) in self.table.matrix[stage].iter().zip(&self.linearised) {
                let weight = h * h.constant(weight);
                let bound = at.rounding[index].abs();
                let error =
                    bound.less(h.constant(f64::INFINITY)).select(bound, at.rates[index].abs());
                *residual = weight.mul_add(at.rates[index], *residual);
                rounding = weight.abs().mul_add(error, rounding);
            }
            // Below the normal range, rounding stops shrinking with the value.
            let is_within = |multiple: f64| {
                let least = h.constant(multiple * f64::MIN_POSITIVE);
                residual.abs().less(h.constant(multiple * f64::EPSILON).mul_add(rounding, least))
            };
            convergence.is_solved = convergence.is_solved.bit_and(is_within(SOLVED));
            convergence.is_near = convergence.is_near.bit_and(is_within(STALLED));
        }
        convergence
    }

    /// Factorises the residual's derivative, I − h·A⊗J. Returns a number with the determinant's
    /// sign.
    #[inline(always)]
    fn factorise(&mut self, h: R) -> R {
        let count = self.stages.len();
        self.factors.set_identity(h);
        for (entry, &(row, column)) in self.pattern.iter().enumerate() {
            for (row_stage, column_stage) in
                stage_pairs(count).filter(|_| row.min(column) >= self.first)
            {
                let weight = -(h * h.constant(self.table.matrix[row_stage][column_stage]));
                let slope = self.linearised[column_stage].jacobian[entry];
                let row = (row - self.first) * count + row_stage;
                let column = (column - self.first) * count + column_stage;
                let diagonal = if row == column { 1.0 } else { 0.0 };
                self.factors.entries[row * self.factors.size + column] =
                    weight.mul_add(slope, h.constant(diagonal));
            }
        }
        self.factors.factorise(h)
    }

    /// Near a root, corrections shrink fast and the Jacobian changes little. Then that root is the
    /// only one near (Deuflhard's monotonicity test, "Newton Methods for Nonlinear Problems",
    /// 2004).
    #[inline(always)]
    fn is_contracting(&self, last_size: R, state: &[R]) -> R {
        let zero = last_size.constant(0.0);
        let size = largest(zero, self.correction.iter().copied());
        let surprise =
            largest(zero, self.correction.iter().zip(&self.simplified).map(|(&a, &b)| a - b));
        // Rounding in a large state can outweigh a real correction to a small one.
        let noise = zero.constant(STALLED * f64::EPSILON) * largest(zero, state.iter().copied());
        let at_most = |a: R, b: R| a.compare(Comparison::LessOrEqual, b);
        let shrinks = at_most(size, last_size * zero.constant(0.25));
        at_most(size, noise).bit_or(shrinks.bit_and(at_most(surprise, size * zero.constant(0.5))))
    }

    #[inline(always)]
    fn apply_correction(&mut self) {
        let count = self.stages.len();
        for (unknown, &correction) in self.correction.iter().enumerate() {
            let value = &mut self.stages[unknown % count][self.first + unknown / count];
            *value = *value + correction;
        }
    }

    /// Makes the result that of the present stages, unless an earlier iteration `was_solved`.
    #[inline(always)]
    fn update_result(&mut self, state: &[R], was_solved: R) {
        let corrections = self.simplified.chunks(self.stages.len());
        for (index, corrections) in (self.first..).zip(corrections) {
            let new =
                self.table.new_state(state[index], |stage| self.stages[stage][index], corrections);
            self.result[index] = was_solved.select(self.result[index], new);
        }
    }
}

#[inline(always)]
fn stage_pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |row| (0..count).map(move |column| (row, column)))
}

/// In size. It is `zero` for no values.
#[inline(always)]
fn largest<R: Real>(zero: R, values: impl Iterator<Item = R>) -> R {
    values
        .map(R::abs)
        .reduce(|largest, size| size.less(largest).select(largest, size))
        .unwrap_or(zero)
}

/// A sparse LU factorisation with no pivoting, in a dense array.
#[derive(Clone, Debug)]
struct Factors<R> {
    size: usize,
    /// By rows, with the fill-in.
    is_nonzero: Vec<bool>,
    /// The matrix, and then L below the diagonal, U above it, and the pivots' reciprocals on it.
    entries: Vec<R>,
}

impl<R: Real> Factors<R> {
    fn new(size: usize, mut is_nonzero: Vec<bool>, blank: R) -> Factors<R> {
        for pivot in 0..size {
            for row in pivot + 1..size {
                for column in pivot + 1..size {
                    is_nonzero[row * size + column] |=
                        is_nonzero[row * size + pivot] && is_nonzero[pivot * size + column];
                }
            }
        }
        Factors { size, is_nonzero, entries: vec![blank; size * size] }
    }

    #[inline(always)]
    fn set_identity(&mut self, any: R) {
        self.entries.fill(any.constant(0.0));
        self.entries
            .iter_mut()
            .step_by(self.size + 1)
            .for_each(|diagonal| *diagonal = any.constant(1.0));
    }

    /// Returns 1 with the sign of the determinant.
    #[inline(always)]
    fn factorise(&mut self, any: R) -> R {
        let size = self.size;
        let mut sign = any.constant(1.0);
        for pivot in 0..size {
            let diagonal = self.entries[pivot * size + pivot];
            let reciprocal = any.constant(1.0) / diagonal;
            sign = sign.bit_xor(diagonal.bit_and(any.constant(-0.0)));
            self.entries[pivot * size + pivot] = reciprocal;
            for row in (pivot + 1..size).filter(|&row| self.is_nonzero[row * size + pivot]) {
                let multiplier = self.entries[row * size + pivot] * reciprocal;
                self.entries[row * size + pivot] = multiplier;
                for column in
                    (pivot + 1..size).filter(|&column| self.is_nonzero[pivot * size + column])
                {
                    let above = self.entries[pivot * size + column];
                    self.entries[row * size + column] =
                        (-multiplier).mul_add(above, self.entries[row * size + column]);
                }
            }
        }
        sign
    }

    /// Forward and back substitution, in place.
    #[inline(always)]
    fn solve(&self, values: &mut [R]) {
        let size = self.size;
        let eliminate = |values: &mut [R], row: usize, column: usize| {
            if self.is_nonzero[row * size + column] {
                values[row] =
                    (-self.entries[row * size + column]).mul_add(values[column], values[row]);
            }
        };
        for row in 0..size {
            (0..row).for_each(|column| eliminate(values, row, column));
        }
        for row in (0..size).rev() {
            (row + 1..size).rev().for_each(|column| eliminate(values, row, column));
            values[row] = values[row] * self.entries[row * size + row];
        }
    }
}
