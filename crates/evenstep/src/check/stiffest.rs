//! Chooses the moments at which a run is linearised: the stiffest one in each of several equal
//! stretches.
//!
//! Finding modes is costly, so a cheap measure of stiffness ranks the ticks.

use evenstep_core::internal::extremes;
use evenstep_equations::Survey;

use super::case::Case;
use super::refined_run::RefinedRun;
use super::study::{Moment, Study};

pub struct StiffestMoments {
    /// For equations, a kernel that measures stiffness. Particles are ranked by the second
    /// differences of their velocities.
    survey: Option<Survey>,
    /// The particles' velocities at the tick before the block's first.
    earlier: Vec<f64>,
    ticks_per_stretch: u64,
    refinement: u64,
    /// One for each stretch so far.
    pub moments: Vec<Moment>,
}

impl StiffestMoments {
    /// `None` if the Jacobian is constant, so that the modes at the start are enough.
    pub fn new(
        study: &Study,
        case: &Case,
        refined: &RefinedRun,
        refinement: u64,
    ) -> Option<StiffestMoments> {
        let simulation = &refined.simulation;
        let is_equations = study.prospects.is_none();
        let of_equations = || {
            Survey::of_stiffness(
                study.model.contents.system(),
                simulation.slots(),
                study.columns.stride,
                simulation.backend(),
            )
        };
        let survey = if is_equations { Some(of_equations()?) } else { None };
        // Take as many samples as cost about two runs, or too little to matter.
        let stretches = (2.0 * study.cost(case)).max(2e7) / study.cost_of_sample();
        let stretches = (stretches as u64).clamp(2, if is_equations { 16 } else { 8 });
        Some(StiffestMoments {
            survey,
            earlier: Vec::new(),
            ticks_per_stretch: case.steps.div_ceil(stretches).max(1),
            refinement,
            moments: Vec::new(),
        })
    }

    pub fn add(&mut self, study: &Study, refined: &RefinedRun) {
        let first = refined.first_tick();
        let columns = &study.columns;
        let second_differences = self.second_differences(study, refined);
        let stiffness = self.survey.as_mut().map_or(&second_differences[..], |survey| {
            survey.evaluate(&refined.values, refined.rows)
        });

        // In each stretch that the block overlaps, keep the stiffest row if it beats the one held.
        let mut row = 1;
        while row < refined.rows {
            let stretch = (first + row as u64 - 1) / self.ticks_per_stretch;
            let end =
                refined.rows.min(((stretch + 1) * self.ticks_per_stretch + 1 - first) as usize);
            let most = extremes(&stiffness[row..end]).greatest;
            if self.moments.get(stretch as usize).is_none_or(|moment| most > moment.stiffness) {
                let row = (row..end).find(|&row| stiffness[row] == most).unwrap_or(end - 1);
                let mut given = self
                    .moments
                    .drain(stretch as usize..)
                    .next()
                    .map_or(Vec::new(), |old| old.given);
                given.clear();
                for column in 0..columns.time {
                    given.extend_from_slice(refined.column(column, row..row + 1));
                }
                let tick = (first + row as u64) * self.refinement;
                let time = refined.column(columns.time, row..row + 1)[0];
                self.moments.push(Moment { tick, time, given, stiffness: most });
            }
            row = end;
        }
    }

    /// By row, the largest second difference of a velocity that ends there.
    fn second_differences(&mut self, study: &Study, refined: &RefinedRun) -> Vec<f64> {
        if self.survey.is_some() || refined.rows < 2 {
            return Vec::new();
        }
        let at = |row: usize| refined.column(study.columns.states - 1, row..row + 1);
        let second_difference = |row: usize| {
            let before = if row > 1 { at(row - 2) } else { &self.earlier };
            let second_differences = before
                .iter()
                .zip(at(row - 1))
                .zip(at(row))
                .map(|((a, b), c)| (a - 2.0 * b + c).abs());
            // Numbers that are not negative sort as their bits do, and a maximum of integers
            // vectorises.
            f64::from_bits(second_differences.map(f64::to_bits).max().unwrap_or(0))
        };
        let second_differences =
            [0.0].into_iter().chain((1..refined.rows).map(second_difference)).collect();
        at(refined.rows - 2).clone_into(&mut self.earlier);
        second_differences
    }
}
