//! Minimises a sum of squared residuals within bounds, by the Levenberg–Marquardt method.
//!
//! Each round runs a trial point together with the neighbours from which its Jacobian is differenced,
//! since the further lanes cost less. The damping follows Nielsen (1999), and the scaling Moré (1978).
//! An unknown that is pressed against a bound is left out of the step.

use super::problem::Unknown;
use super::trials::{Score, Search};
use crate::linear_algebra::{Qr, dot, norm};

const MAX_ROUNDS: usize = 500;
const FIRST_DAMPING: f64 = 1e-3;
/// The least factor on the damping in one round. Nielsen has 1/3, but each round here costs many runs.
const FASTEST_EASING: f64 = 0.1;
/// The slopes on two sides disagree if their difference is over this part of their summed lengths.
const ROUGH: f64 = 0.25;
/// With this much damping a step is nothing, so the search has stalled.
const STALLED: f64 = 1e10;
/// The steps of first-order and of second-order differences, as parts of an unknown's size. They balance
/// the error of the formula against a run's rounding, which is about 1e-14.
const DIFFERENCES: [f64; 2] = [1e-7, 2e-5];
/// An unknown's size is at least this part of its typical one.
const LEAST_SIZE: f64 = 1e-4;
/// No step changes an unknown by more than so many times its size, or its first guess. A longer one
/// could land where the model no longer feels it.
const LONGEST_STEP: f64 = 2.0;
/// Columns count as dependent if they are so near to it, once each has a length of 1.
const DEPENDENT: f64 = 1e-6;
/// The *offset* is the part of the residuals that a Gauss–Newton step would remove (Bates and Watts, 1981).
/// Under the first of these, differences are of second order, and under the second the search ends.
const NEAR_OFFSET: f64 = 3e-5;
const FINAL_OFFSET: f64 = 1e-7;
/// With no residuals left there is no offset, so it also ends at a step of this part of each size.
const FINAL_STEP: f64 = 1e-9;
/// Its differences are of second order from a step of this part.
const NEAR_STEP: f64 = 1e-5;
/// A stalled search has still converged if it is within this part of a standard deviation, or its
/// step within this part of each size.
const STALLED_DEVIATIONS: f64 = 0.1;
const STALLED_STEP: f64 = 1e-6;
/// A change of the residuals under this part of their length is rounding.
const ROUNDING: f64 = 1e-13;

/// The residuals to first order, about one point.
pub struct Linear {
    pub point: Vec<f64>,
    pub value: f64,
    pub residuals: Vec<f64>,
    /// The Jacobian, by unknown. A column is 0 where there is no smooth slope.
    pub columns: Vec<Vec<f64>>,
    /// By unknown, whether the slopes on its two sides disagree, as at a jump.
    pub is_rough: Vec<bool>,
    is_second_order: bool,
}

/// A point that has been asked for, and by unknown the changes that make its neighbours.
struct Stencil {
    point: Vec<f64>,
    changes: Vec<Vec<f64>>,
    /// By how much its step should lower the sum of squares. `None` if it took no step.
    predicted_reduction: Option<f64>,
}

pub struct LeastSquares<'a> {
    unknowns: &'a [Unknown],
    /// At the best point so far.
    pub current: Option<Linear>,
    pub has_converged: bool,
    /// It is `None` once the search has ended.
    next: Option<Stencil>,
    /// By unknown, the longest that its column has been.
    scales: Vec<f64>,
    damping: f64,
    /// What the damping is multiplied by at the next failure.
    growth: f64,
    rounds: usize,
}

impl Linear {
    /// The unknowns that have a slope, and are not pressed against a bound.
    pub fn movable(&self, unknowns: &[Unknown]) -> Vec<usize> {
        let can_move = |&place: &usize| {
            let rise = dot(&self.columns[place], &self.residuals);
            let is_pressed = (self.point[place] <= unknowns[place].least && rise > 0.0)
                || (self.point[place] >= unknowns[place].greatest && rise < 0.0);
            !is_pressed && norm(&self.columns[place]) > 0.0
        };
        (0..unknowns.len()).filter(can_move).collect()
    }

    /// Of the columns of some unknowns, each divided by its length.
    pub fn factorise(&self, chosen: &[usize]) -> Qr {
        let unit = |&place: &usize| {
            let length = norm(&self.columns[place]);
            self.columns[place].iter().map(|entry| entry / length).collect()
        };
        Qr::new(chosen.iter().map(unit).collect(), DEPENDENT)
    }

    /// The change of the `chosen` unknowns that best cancels some `residuals`. The others get 0.
    pub fn gauss_newton(&self, chosen: &[usize], residuals: &[f64]) -> Vec<f64> {
        let mut step = vec![0.0; self.point.len()];
        for (&place, part) in chosen.iter().zip(self.factorise(chosen).solve(residuals)) {
            step[place] = -part / norm(&self.columns[place]);
        }
        step
    }

    /// What a step does to the residuals.
    fn effect(&self, step: &[f64]) -> Vec<f64> {
        let of_row =
            |row| self.columns.iter().zip(step).map(|(column, part)| column[row] * part).sum();
        (0..self.residuals.len()).map(of_row).collect()
    }
}

impl<'a> LeastSquares<'a> {
    pub fn new(unknowns: &'a [Unknown], start: &[f64]) -> LeastSquares<'a> {
        let mut search = LeastSquares {
            unknowns,
            current: None,
            has_converged: false,
            next: None,
            scales: vec![0.0; unknowns.len()],
            damping: FIRST_DAMPING,
            growth: 2.0,
            rounds: 0,
        };
        search.next = Some(search.stencil(start.to_vec(), false, None));
        search
    }

    /// That of an unknown near 0 is the change that the residuals would feel, up to its typical size.
    fn size(&self, place: usize, value: f64) -> f64 {
        let typical = self.unknowns[place].typical();
        let felt = self
            .current
            .as_ref()
            .map_or(typical, |at| norm(&at.residuals) / norm(&at.columns[place]));
        value.abs().max(felt.min(typical)).max(LEAST_SIZE * typical)
    }

    /// Neighbours stay within the bounds, so beside one they are all on the other side.
    fn stencil(
        &self,
        point: Vec<f64>,
        is_second_order: bool,
        predicted_reduction: Option<f64>,
    ) -> Stencil {
        let changes = |(place, &value): (usize, &f64)| {
            let Unknown { least, greatest, .. } = self.unknowns[place];
            let step = DIFFERENCES[usize::from(is_second_order)] * self.size(place, value);
            let step = step.min((greatest - least) / 4.0);
            let step = if value + 2.0 * step > greatest { -step } else { step };
            let second =
                if (least..=greatest).contains(&(value - step)) { -step } else { 2.0 * step };
            // These are the changes that rounding leaves.
            let all = [step, second].map(|change| value + change - value);
            all[..=usize::from(is_second_order)].to_vec()
        };
        Stencil {
            changes: point.iter().enumerate().map(changes).collect(),
            point,
            predicted_reduction,
        }
    }

    /// Decides what to run next, if anything.
    fn plan(&mut self) -> Option<Stencil> {
        let at = self.current.as_ref()?;
        let movable = at.movable(self.unknowns);
        let full_step = at.gauss_newton(&movable, &at.residuals);
        let offset = norm(&at.effect(&full_step)) / norm(&at.residuals).max(f64::MIN_POSITIVE);
        let parts =
            full_step.iter().enumerate().map(|(it, part)| part.abs() / self.size(it, at.point[it]));
        let longest = parts.fold(0.0, f64::max);

        let is_stalled = self.damping > STALLED;
        if offset <= FINAL_OFFSET
            || longest <= FINAL_STEP
            || is_stalled
            || self.rounds >= MAX_ROUNDS
        {
            if !at.is_second_order {
                self.damping = self.damping.min(FIRST_DAMPING);
                return Some(self.stencil(at.point.clone(), true, None));
            }
            let deviations = offset * (at.residuals.len() as f64).sqrt();
            let is_still = deviations <= STALLED_DEVIATIONS || longest <= STALLED_STEP;
            self.has_converged = is_still && self.rounds < MAX_ROUNDS;
            return None;
        }

        // Damp the step until it is short enough, and still predicts a gain once the bounds have cut it.
        while self.damping <= STALLED {
            let point = self.damped_point(at, &movable);
            let step = Vec::from_iter(point.iter().zip(&at.point).map(|(new, old)| new - old));
            let is_short = |(place, part): (usize, &f64)| {
                let size = at.point[place].abs().max(self.unknowns[place].first_guess.abs());
                size == 0.0 || part.abs() <= LONGEST_STEP * size
            };
            let effect = at.effect(&step);
            let predicted_reduction = -dot(&effect, &effect) - 2.0 * dot(&effect, &at.residuals);
            // A gain that is lost in the rounding of the sum could not be told from a loss.
            let is_visible = predicted_reduction > f64::EPSILON * dot(&at.residuals, &at.residuals);
            if is_visible && step.iter().enumerate().all(is_short) {
                let is_near = offset < NEAR_OFFSET || longest < NEAR_STEP;
                return Some(self.stencil(
                    point,
                    is_near || at.is_second_order,
                    Some(predicted_reduction),
                ));
            }
            self.damping *= 2.0;
        }
        // It has now stalled, so this call goes no further than the test above.
        self.plan()
    }

    /// Solves the least-squares problem with a further row for each unknown, which pulls its step to 0.
    fn damped_point(&self, at: &Linear, movable: &[usize]) -> Vec<f64> {
        let column = |&place: &usize| {
            let own = at.columns[place].iter().map(|entry| entry / self.scales[place]);
            own.chain(movable.iter().map(|&other| f64::from(other == place) * self.damping.sqrt()))
                .collect()
        };
        let target = [at.residuals.clone(), vec![0.0; movable.len()]].concat();
        let solution = Qr::new(movable.iter().map(column).collect(), 0.0).solve(&target);
        let mut point = at.point.clone();
        for (&place, part) in movable.iter().zip(solution) {
            point[place] = self.unknowns[place].clamp(point[place] - part / self.scales[place]);
        }
        point
    }
}

impl Search for LeastSquares<'_> {
    fn ask(&mut self) -> Vec<Vec<f64>> {
        let Some(Stencil { point, changes, .. }) = &self.next else { return Vec::new() };
        let mut points = vec![point.clone()];
        for (place, changes) in changes.iter().enumerate() {
            for change in changes {
                let mut neighbour = point.clone();
                neighbour[place] += change;
                points.push(neighbour);
            }
        }
        points
    }

    fn tell(&mut self, scores: Vec<Option<Score>>) {
        let Some(stencil) = self.next.take() else { return };
        self.rounds += 1;
        let predicted_reduction = stencil.predicted_reduction;
        let found = difference(stencil, scores);
        let squares = |at: &Linear| dot(&at.residuals, &at.residuals);
        // How much of the predicted reduction came true.
        let gain_ratio = match (&self.current, &found, predicted_reduction) {
            (_, None, None) => return,
            (Some(old), Some(new), Some(predicted_reduction))
                if new.residuals.len() == old.residuals.len() =>
            {
                (squares(old) - squares(new)) / predicted_reduction
            }
            // No step was taken. This ratio accepts the point, and leaves the damping as it is.
            (_, Some(_), None) => 0.5,
            _ => 0.0,
        };
        match found.filter(|_| gain_ratio > 0.0) {
            Some(found) => {
                let miss = 2.0 * gain_ratio - 1.0;
                self.damping = (self.damping * (1.0 - miss * miss * miss).max(FASTEST_EASING))
                    .max(f64::EPSILON);
                self.growth = 2.0;
                let lengths = found.columns.iter().map(|column| norm(column));
                self.scales
                    .iter_mut()
                    .zip(lengths)
                    .for_each(|(scale, length)| *scale = scale.max(length));
                self.current = Some(found);
            }
            None => {
                self.damping = self.damping.max(1e-3 * FIRST_DAMPING) * self.growth;
                self.growth *= 2.0;
            }
        }
        self.next = self.plan();
    }
}

/// `None` if the point itself failed. A neighbour that failed makes its unknown rough.
fn difference(stencil: Stencil, scores: Vec<Option<Score>>) -> Option<Linear> {
    let mut scores = scores.into_iter();
    let centre = scores.next()??;
    let residuals = centre.residuals();
    let mut linear = Linear {
        value: centre.value,
        columns: Vec::new(),
        is_rough: Vec::new(),
        is_second_order: stencil.changes[0].len() == 2,
        point: stencil.point,
        residuals,
    };
    for changes in &stencil.changes {
        let slope = |&change: &f64| {
            let moved = scores.next()??.residuals();
            let rise =
                Vec::from_iter(moved.iter().zip(&linear.residuals).map(|(new, old)| new - old));
            let factor = f64::from(norm(&rise) > ROUNDING * norm(&linear.residuals)) / change;
            (moved.len() == linear.residuals.len())
                .then(|| rise.iter().map(|it| factor * it).collect())
        };
        let slopes: Vec<Option<Vec<f64>>> = changes.iter().map(slope).collect();
        let column = match (&slopes[..], &changes[..]) {
            ([Some(only)], _) => Some(only.clone()),
            // The slope at the point itself, of the parabola through all three.
            ([Some(first), Some(second)], &[a, b]) => {
                let pairs = || first.iter().zip(second);
                let gap = norm(&Vec::from_iter(pairs().map(|(first, second)| first - second)));
                let is_smooth = gap <= ROUGH * (norm(first) + norm(second));
                is_smooth.then(|| {
                    pairs().map(|(first, second)| (first * b - second * a) / (b - a)).collect()
                })
            }
            _ => None,
        };
        linear.is_rough.push(column.is_none());
        linear.columns.push(column.unwrap_or_else(|| vec![0.0; linear.residuals.len()]));
    }
    Some(linear)
}
