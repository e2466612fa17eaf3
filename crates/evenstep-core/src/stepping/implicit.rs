//! The implicit Runge-Kutta loop: Newton's method on the stages, solved to rounding.
//!
//! A small system first tries [`SmallNewton`]. What is here serves large systems and hard steps: it
//! pivots, and follows the root from a shorter step when it must, around any folds (`continuation`).

use super::band::{BandMatrix, TooLarge, cuthill_mckee};
use super::continuation::{Continuation, Path};
use super::tables::ImplicitTable;
use super::{
    Differentiable, Layout, Linearisation, SOLVED, STALLED, SmallNewton, Span, stage_equations,
};
use crate::fma::Fma;
use crate::method::Method;

/// The ways of looking for a step's root, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// The stage equations can have several roots. The right one is that which grows from the old
    /// state as the step grows from zero, and a long search may end at another. So this gives up
    /// early, and its caller comes closer by way of shorter steps.
    Cautious,
    /// Where that path ends, as at a pole, any root of the whole step is the method's answer.
    Patient,
    /// A state that falls to zero under a square root makes Newton's method jump across zero and
    /// back. This shrinks the state instead, until it is lost in the rounding of its old value.
    Shrinking,
    /// In a long chain that starts from rest, the states differ by more than 10³⁰. Elimination then
    /// leaves the smallest with errors of about ε² times the largest, so this accepts those.
    Graded,
}

const CAUTIOUS_ITERATIONS: usize = 12;
const MAX_STRIDES: usize = 200;
const MAX_ITERATIONS: usize = 200;

/// Newton's method found no solution. The state is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoConvergence {
    /// The state whose equation was furthest from holding.
    pub worst_state: usize,
}

#[derive(Clone, Debug)]
pub struct Implicit {
    small: Option<SmallNewton<f64>>,
    pub(super) fma: Fma,
    table: &'static ImplicitTable,
    /// States before this one are not solved for: the positions, in an implicit kick.
    pub(super) first: usize,
    pattern: Vec<(usize, usize)>,
    /// Where each solved state's stages start among the linear system's unknowns.
    pub(super) places: Vec<usize>,
    pub(super) matrix: BandMatrix,
    pub(super) stages: Vec<Vec<f64>>,
    /// The stages for the longest part of the step that is solved so far.
    pub(super) partial: Vec<Vec<f64>>,
    pub(super) linearised: Vec<Linearisation>,
    pub(super) residual: Vec<f64>,
    pub(super) correction: Vec<f64>,
    /// The correction that the previous iteration's matrix would give.
    simplified: Vec<f64>,
    old_divisors: Vec<f64>,
    path: Path,
    worst_state: usize,
}

/// How a solver has laid its work out, for code that must repeat its arithmetic.
pub struct ImplicitShape {
    pub table: &'static ImplicitTable,
    /// These two are as in [`Implicit`]: the first state that is solved for, and where each one's stages start.
    pub first: usize,
    pub places: Vec<usize>,
    /// How far the band matrix reaches from its diagonal, and how many numbers it holds.
    pub reach: usize,
    pub entries: usize,
    /// By rows, whether the factors of [`SmallNewton`] can be nonzero. It is empty for a large system.
    pub small_factors: Vec<bool>,
}

impl Implicit {
    pub fn shape(&self) -> ImplicitShape {
        ImplicitShape {
            table: self.table,
            first: self.first,
            places: self.places.clone(),
            reach: self.matrix.reach,
            entries: self.matrix.entries.len(),
            small_factors: self
                .small
                .as_ref()
                .map_or(Vec::new(), |it| it.pattern_of_factors().to_vec()),
        }
    }

    /// `pattern` lists the (rate, state) pairs of the Jacobian that can be nonzero.
    pub fn new(
        method: Method,
        layout: Layout,
        pattern: Vec<(usize, usize)>,
        divisors: usize,
    ) -> Result<Implicit, TooLarge> {
        let (table, first) = stage_equations(method, layout);
        let count = table.nodes.len();
        let size = layout.states - first;
        let solved = pattern.iter().filter(|&&(row, column)| row.min(column) >= first);
        let couplings = solved.map(|&(row, column)| (row - first, column - first));
        let mut places = cuthill_mckee(size, couplings.clone());
        places.iter_mut().for_each(|place| *place *= count);
        let reach = couplings.map(|(a, b)| places[a].abs_diff(places[b])).max().unwrap_or(0);
        let state = vec![0.0; layout.states];
        let linearisation = Linearisation::filled(0.0, layout.states, pattern.len(), divisors);
        Ok(Implicit {
            small: SmallNewton::new(method, layout, &pattern, divisors, 0.0),
            fma: Fma::detect(),
            table,
            first,
            pattern,
            places,
            matrix: BandMatrix::new(size * count, reach + count - 1)?,
            stages: vec![state.clone(); count],
            partial: vec![state; count],
            linearised: vec![linearisation; count],
            residual: vec![0.0; size * count],
            correction: vec![0.0; size * count],
            simplified: vec![0.0; size * count],
            path: Path::new(layout.states, size * count),
            old_divisors: vec![0.0; divisors],
            worst_state: first,
        })
    }

    /// The first guess is always the current state, so nothing carries over between steps.
    #[inline(always)]
    pub fn step(
        &mut self,
        system: &mut impl Differentiable,
        state: &mut [f64],
        span: Span<f64>,
    ) -> Result<(), NoConvergence> {
        if let Some(small) = &mut self.small
            && small
                .solve(system, state, span, CAUTIOUS_ITERATIONS, f64::is_sign_negative)
                .is_sign_negative()
        {
            state.copy_from_slice(small.result());
            return Ok(());
        }
        let is_solved = self.solve_in_strides(system, state, span)
            || self.follow_path(system, state, span)
            || [Search::Patient, Search::Shrinking, Search::Graded].into_iter().any(|search| {
                self.start_from(state);
                self.newton(system, state, span, search)
            });
        if !is_solved {
            return Err(NoConvergence { worst_state: self.worst_state });
        }
        self.finish(state);
        system.drift(self.first, state, span.dt);
        Ok(())
    }

    pub(super) fn start_from(&mut self, guess: &[f64]) {
        self.stages.iter_mut().for_each(|stage| stage.copy_from_slice(guess));
        self.old_divisors.clear();
    }

    /// Tries the whole step. Failing that, it solves a shorter one, whose root is the guess for a longer.
    #[inline(always)]
    fn solve_in_strides(
        &mut self,
        system: &mut impl Differentiable,
        state: &[f64],
        span: Span<f64>,
    ) -> bool {
        self.start_from(state);
        self.partial.clone_from(&self.stages);
        let mut reached = 0.0;
        let mut stride = 1.0;
        for _ in 0..MAX_STRIDES {
            let goal = f64::min(reached + stride, 1.0);
            if !self.newton(system, state, span.leading(goal), Search::Cautious) {
                self.stages.clone_from(&self.partial);
                stride = (goal - reached) / 4.0;
            } else if goal < 1.0 {
                self.partial.clone_from(&self.stages);
                reached = goal;
                stride *= 2.0;
            } else {
                return true;
            }
        }
        false
    }

    fn follow_path(
        &mut self,
        system: &mut impl Differentiable,
        state: &[f64],
        span: Span<f64>,
    ) -> bool {
        let mut path = std::mem::take(&mut self.path);
        let is_solved = Continuation { solver: self, path: &mut path, system, state, span }.solve();
        self.path = path;
        is_solved
    }

    /// Roughly how many operations one factorisation takes.
    pub fn operations(&self) -> usize {
        self.matrix.operations()
    }

    /// On success, `stages` plus `correction` solves Yᵢ = y + h·Σⱼ aᵢⱼ·f(Yⱼ).
    #[inline(always)]
    pub(super) fn newton(
        &mut self,
        system: &mut impl Differentiable,
        state: &[f64],
        span: Span<f64>,
        search: Search,
    ) -> bool {
        let is_cautious = search == Search::Cautious;
        let mut previous = f64::INFINITY;
        for iteration in 0..if is_cautious { CAUTIOUS_ITERATIONS } else { MAX_ITERATIONS } {
            self.linearise(system, span);
            if is_cautious && self.has_crossed_pole() {
                return false;
            }
            let excess = self.measure_residual(state, span.dt);
            if excess.is_nan() {
                if iteration == 0 {
                    return false;
                }
                // The last correction left the rates' domain: take half of it back.
                self.correction.iter_mut().for_each(|value| *value *= 0.5);
                self.apply_correction(-1.0);
                continue;
            }
            let done = excess <= SOLVED
                || (excess <= STALLED && excess >= previous)
                || (search == Search::Graded
                    && excess >= previous
                    && self.is_solved_to_floor(state, span.dt));
            if iteration > 0 {
                self.simplified.copy_from_slice(&self.residual);
                self.matrix.solve(&mut self.simplified, self.fma);
                if done {
                    std::mem::swap(&mut self.correction, &mut self.simplified);
                    return true;
                }
            }
            // The determinant is 1 for a step of zero, and changes sign only where the path ends.
            if !self.factorise(span.dt)
                || (is_cautious && !done && self.matrix.has_negative_determinant())
            {
                return false;
            }
            let last_size = largest(self.correction.iter().copied());
            self.correction.copy_from_slice(&self.residual);
            self.matrix.solve(&mut self.correction, self.fma);
            if done || (search == Search::Shrinking && self.keep_signs(state)) {
                return true;
            }
            if is_cautious
                && iteration > 0
                && excess > STALLED
                && !self.is_contracting(last_size, state)
            {
                return false;
            }
            self.apply_correction(1.0);
            previous = excess;
        }
        false
    }

    #[inline(always)]
    pub(super) fn linearise(&mut self, system: &mut impl Differentiable, span: Span<f64>) {
        for (index, into) in self.linearised.iter_mut().enumerate() {
            system.linearise(&self.stages[index], span.at(self.table.nodes[index]), into);
        }
    }

    /// Whether something that the rates divide by has changed sign since the old state. Beyond a
    /// narrow pole, as of c/(K + c), nothing else tells a false root from the true one.
    #[inline(always)]
    pub(super) fn has_crossed_pole(&mut self) -> bool {
        if self.old_divisors.is_empty() {
            self.old_divisors.extend(&self.linearised[0].divisors);
        }
        let mut pairs =
            self.linearised.iter().flat_map(|at| at.divisors.iter().zip(&self.old_divisors));
        pairs.any(|(new, old)| new * old.signum() < 0.0 && *old != 0.0)
    }

    /// Cuts each correction that would take a stage across zero. Says whether all were already
    /// below the rounding of the step.
    #[inline(always)]
    fn keep_signs(&mut self, state: &[f64]) -> bool {
        let mut negligible = true;
        for (stage, values) in self.stages.iter().enumerate() {
            for (index, &place) in (self.first..).zip(&self.places) {
                let value = values[index];
                let correction = &mut self.correction[place + stage];
                let rounding = self.fma.mul_add(
                    f64::EPSILON,
                    state[index].abs() + value.abs(),
                    f64::MIN_POSITIVE,
                );
                negligible &= correction.abs() <= rounding;
                if *correction / value < -0.999 && value != 0.0 {
                    *correction = -0.999 * value;
                }
            }
        }
        negligible
    }

    /// Near a root, corrections shrink fast and the Jacobian changes little; and then that root is
    /// the only one near.
    #[inline(always)]
    fn is_contracting(&self, last_size: f64, state: &[f64]) -> bool {
        let size = largest(self.correction.iter().copied());
        let surprise = largest(self.correction.iter().zip(&self.simplified).map(|(a, b)| a - b));
        // Rounding in a large state can outweigh a real correction to a small one.
        let noise = STALLED * f64::EPSILON * largest(state.iter().copied());
        size <= noise || (size <= last_size / 4.0 && surprise <= size / 2.0)
    }

    /// Whether each equation holds to its own rounding, or to ε² times the largest state.
    fn is_solved_to_floor(&mut self, state: &[f64], h: f64) -> bool {
        let size = largest(self.stages.iter().flatten().copied());
        let floor = f64::MIN_POSITIVE.max(f64::EPSILON * f64::EPSILON * size);
        self.measure_residual_above(state, h, floor) <= STALLED
    }

    /// Fills `residual`, and gives its largest entry as a multiple of that entry's rounding error.
    #[inline(always)]
    pub(super) fn measure_residual(&mut self, state: &[f64], h: f64) -> f64 {
        // Below the normal range rounding stops shrinking with the value.
        self.measure_residual_above(state, h, f64::MIN_POSITIVE)
    }

    /// Likewise, with `floor` added to each rounding error.
    #[inline(always)]
    fn measure_residual_above(&mut self, state: &[f64], h: f64, floor: f64) -> f64 {
        let mut largest = 0.0;
        for (index, &place) in (self.first..).zip(&self.places) {
            for (stage, row) in self.table.matrix.iter().enumerate() {
                let value = self.stages[stage][index];
                let mut residual = state[index] - value;
                let mut rounding = state[index].abs() + value.abs();
                for (&weight, at) in row.iter().zip(&self.linearised) {
                    let rate = at.rates[index];
                    let error = at.rounding[index];
                    residual = self.fma.mul_add(h * weight, rate, residual);
                    rounding += (h * weight * if error.is_finite() { error } else { rate }).abs();
                }
                self.residual[place + stage] = residual;
                if !residual.is_finite() {
                    self.worst_state = index;
                    return f64::NAN;
                }
                let excess = residual.abs() / self.fma.mul_add(f64::EPSILON, rounding, floor);
                if excess > largest {
                    largest = excess;
                    self.worst_state = index;
                }
            }
        }
        largest
    }

    /// Factorises the residual's derivative, I − h·A⊗J.
    #[inline(always)]
    pub(super) fn factorise(&mut self, h: f64) -> bool {
        self.matrix.set_identity();
        for (column_stage, at) in self.linearised.iter().enumerate() {
            for (&(row, column), &entry) in self.pattern.iter().zip(&at.jacobian) {
                // An infinite slope, as of sqrt at 0, is left out: the matrix only steers the
                // search, and the residual decides when it ends.
                if row.min(column) >= self.first && entry.is_finite() {
                    let row = self.places[row - self.first];
                    let column = self.places[column - self.first] + column_stage;
                    for (stage, weights) in self.table.matrix.iter().enumerate() {
                        self.matrix.add(row + stage, column, -h * weights[column_stage] * entry);
                    }
                }
            }
        }
        self.matrix.factorise(self.fma)
    }

    #[inline(always)]
    pub(super) fn apply_correction(&mut self, factor: f64) {
        for (stage, values) in self.stages.iter_mut().enumerate() {
            for (value, &place) in values[self.first..].iter_mut().zip(&self.places) {
                *value += factor * self.correction[place + stage];
            }
        }
    }

    #[inline(always)]
    fn finish(&self, state: &mut [f64]) {
        for (index, &place) in (self.first..).zip(&self.places) {
            let corrections = &self.correction[place..][..self.stages.len()];
            state[index] =
                self.table.new_state(state[index], |stage| self.stages[stage][index], corrections);
        }
    }
}

#[inline(always)]
fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |largest, value| value.abs().max(largest))
}
