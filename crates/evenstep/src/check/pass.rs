//! One pass: a run and its refinements, stepped side by side a block at a time.
//!
//! Each block is folded into running maxima and then overwritten, so memory does not grow with the
//! run.

use std::rc::Rc;

use evenstep_core::internal::all_finite;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::Columns;

use super::case::{Case, REFINEMENTS};
use super::details::Details;
use super::difference::Difference;
use super::extent::{Extent, NO_SPAN};
use super::outputs::output_scales;
use super::pairwise::{blank_differences, compare, finish_differences};
use super::refined_run::{RefinedRun, cost_so_far};
use super::scale::scales;
use super::study::Study;
use super::unresolved::{ResolutionLimits, ResolutionMonitor};

/// About how many times the finer runs of particles compute their energy.
const ENERGY_SAMPLES: u64 = 4096;

/// A change by this part of the largest state is more than rounding could make.
const BEYOND_NOISE: f64 = 1e-7;

/// The errors of the run and of the reference in one signal of `[exact]`, and that solution's
/// extent.
pub struct ExactErrors {
    pub run: Difference,
    pub reference: Difference,
    pub extent: Extent,
}

/// How one run ended early.
pub struct Failure {
    pub time: f64,
    pub error: Error,
}

/// Which runs of a pass failed. `middle` is the refinement before the reference.
#[derive(Default)]
pub struct Failures {
    pub run: Option<Failure>,
    pub middle: Option<Failure>,
    pub reference: Option<Failure>,
}

/// The error of gravity from a tree, measured against the exact sum on a sample of particles.
#[derive(Clone, Copy)]
pub struct TreeError {
    pub relative: f64,
    /// The typical acceleration.
    pub acceleration: f64,
}

impl TreeError {
    fn of(refined: &RefinedRun) -> Option<TreeError> {
        let [relative, acceleration] = refined.simulation.particles()?.tree_error()?;
        Some(TreeError { relative, acceleration })
    }
}

/// What a pass has measured.
pub struct Pass {
    /// By what each of the three refinements divides the step. The last is the reference.
    pub refinements: [u64; 3],
    /// By state, in the reference.
    pub extents: Vec<Extent>,
    /// By state and then by output, what its errors are measured against.
    pub scales: Vec<f64>,
    /// Three lists in that order: between the run and the reference, between the first two refinements,
    /// and between the last two.
    pub differences: [Vec<Difference>; 3],
    /// Of the definitions that are compared, in the reference.
    definition_extents: Vec<Extent>,
    /// By state, its last values in the run and in the reference.
    pub run_end: Vec<Vec<f64>>,
    pub reference_end: Vec<Vec<f64>>,
    /// One for each signal of `[exact]`.
    pub known: Vec<ExactErrors>,
    pub failures: Failures,
    /// Those of the run itself.
    pub warnings: Vec<String>,
    pub resolution_limits: ResolutionLimits,
    /// Present where gravity comes from a tree.
    pub tree: Option<TreeError>,
    /// Present in a thorough pass.
    pub details: Option<Details>,
}

impl Pass {
    /// How many steps of the reference make one step of the run.
    pub fn reference_refinement(&self) -> u64 {
        self.refinements[2]
    }

    /// What a `difference` in a state or an output is measured against. A state of equations that the
    /// reference never moved, such as a latch, has no scale but that difference, unless it is noise.
    pub fn scale_for(&self, study: &Study, index: usize, difference: f64) -> f64 {
        let scale = self.scales[index];
        let is_unmoved =
            scale.is_infinite() && index < study.columns.states && study.prospects.is_none();
        let largest = || self.extents.iter().map(Extent::magnitude).fold(0.0, f64::max);
        let is_revealed = scale == 0.0 || (is_unmoved && difference > BEYOND_NOISE * largest());
        if is_revealed && difference.is_finite() { difference } else { scale }
    }

    /// By state, between the run and the reference.
    pub fn run_differences(&self) -> &[Difference] {
        &self.differences[0]
    }

    /// In arithmetic operations. If the first refinement is 1, it is the run itself, and is stepped
    /// only once.
    pub fn cost(study: &Study, case: &Case, first: u64) -> f64 {
        study.cost(case)
            * (first as f64 * REFINEMENTS.iter().sum::<u64>() as f64 + f64::from(first > 1))
    }

    /// Steps `case` beside refinements of `first` times `REFINEMENTS`. A thorough pass also
    /// measures the `Details`, and gives the study the modes along the run.
    pub fn take(study: &mut Study, case: &Case, first: u64, is_thorough: bool) -> Result<Pass> {
        let pass = Pass::take_within(study, case, first, is_thorough, f64::INFINITY)?;
        Ok(pass.expect("no pass costs more than an infinite budget"))
    }

    /// Likewise, but gives up once the study's work would pass `budget`.
    pub fn take_within(
        study: &mut Study,
        case: &Case,
        first: u64,
        is_thorough: bool,
        budget: f64,
    ) -> Result<Option<Pass>> {
        let columns = Rc::clone(&study.columns);
        let refinements = REFINEMENTS.map(|factor| factor * first);

        // Start the runs. Each computes the signals after its states only if something will read
        // them.
        let factors = [1].into_iter().chain(refinements).skip(usize::from(first == 1));
        let has_definitions = columns.definitions() > 0;
        let is_whole = |refinement: u64| match refinement {
            _ if has_definitions => true,
            _ if refinement == refinements[2] && columns.particles == 0 => true,
            _ if refinement == refinements[2] || refinement == 1 => {
                is_thorough || !columns.exact.is_empty()
            }
            _ => refinement == refinements[1] && is_thorough,
        };
        let runs = factors.map(|refinement| {
            RefinedRun::new(study, &columns, case, refinement, is_whole(refinement))
        });
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        // The finer runs' energy only shows whether the model conserves it, which a sample does
        // too.
        for refined in runs[1..].iter_mut().filter(|_| columns.exact.is_empty() && !has_definitions)
        {
            refined.observed_every = (case.steps / ENERGY_SAMPLES).max(1);
        }

        // Set up the measurements, and take in tick 0.
        let last = runs.len() - 1;
        let difference =
            |column| Difference::new(columns.width(column), study.has_impacts(), case.steps);
        let mut pass = Pass {
            refinements,
            extents: Vec::new(),
            scales: Vec::new(),
            differences: [0; 3].map(|_| blank_differences(study, case)),
            definition_extents: vec![Extent::new(1); columns.compared.len() - columns.states],
            run_end: Vec::new(),
            reference_end: Vec::new(),
            known: columns
                .exact
                .clone()
                .map(|column| ExactErrors {
                    run: difference(column),
                    reference: difference(column),
                    extent: Extent::new(1),
                })
                .collect(),
            failures: Default::default(),
            warnings: Vec::new(),
            resolution_limits: ResolutionLimits::default(),
            tree: TreeError::of(&runs[0]),
            details: is_thorough.then(|| Details::new(study, case, &runs, refinements[2])),
        };
        let mut exact = study.model.contents.exact.compile(
            &study.model.contents,
            &study.parameters,
            runs[0].simulation.backend(),
        );
        runs[last].monitor = Some(ResolutionMonitor::new(
            study,
            &runs[last].simulation,
            Pass::cost(study, case, first),
        ));
        runs[last].keep_extents()?;
        pass.add(study, &runs, exact.as_mut(), 0);

        // Step a block at a time, until the end or until every run has failed.
        let mut tick = 0;
        while tick < case.steps && runs.iter().any(|refined| refined.failure.is_none()) {
            // One block ends halfway, where `Details` notes the states' magnitudes.
            let goal = if tick < case.steps / 2 { case.steps / 2 } else { case.steps };
            tick = goal.min(columns.block_end(tick));
            for refined in runs.iter_mut() {
                refined.advance(tick);
            }
            pass.add(study, &runs, exact.as_mut(), 1);
            study.report_progress(tick, case.steps)?;
            let cost = cost_so_far(study, &runs);
            if study.spent + cost > budget && tick < case.steps {
                study.spent += cost;
                return Ok(None);
            }
        }
        pass.finish(study, case, &mut runs);
        Ok(Some(pass))
    }

    /// Takes in each run's block, from the row `from` on. A run that has failed has fewer rows.
    fn add(
        &mut self,
        study: &Study,
        runs: &[RefinedRun],
        exact: Option<&mut Columns>,
        from: usize,
    ) {
        let last = runs.len() - 1;

        // Compare the runs with each other, and with `[exact]`.
        let run = &runs[0];
        let reference = &runs[last];
        let definitions = &study.columns.compared[study.columns.states..];
        for (extent, &column) in self.definition_extents.iter_mut().zip(definitions) {
            extent.add(reference.column(column, from..reference.rows));
        }
        for (index, (differences, pair)) in
            self.differences.iter_mut().zip(pairs_among(runs)).enumerate()
        {
            compare(
                study,
                differences,
                pair.map(|index| &runs[index]),
                from,
                index == 0 && self.details.is_some(),
            );
        }

        if let Some(exact) = exact {
            self.compare_with_exact(study, [run, reference], exact, from);
        }
        if let Some(details) = &mut self.details {
            details.add(study, [run, &runs[last - 1], reference], from);
        }
    }

    /// Evaluates `[exact]` at the times of a block, and compares the run and the reference with it.
    fn compare_with_exact(
        &mut self,
        study: &Study,
        [run, reference]: [&RefinedRun; 2],
        exact: &mut Columns,
        from: usize,
    ) {
        let columns = &study.columns;
        let timed = if run.rows > reference.rows { run } else { reference };
        exact.column_mut(0)[..timed.rows]
            .copy_from_slice(timed.column(columns.time, 0..timed.rows));
        exact.evaluate(timed.rows);
        // The exact solution jumps where the reference does, or a tick away.
        let fired = |row: usize| {
            u8::from(
                run.fired[row]
                    || reference.fired[row.saturating_sub(1)..timed.rows.min(row + 2)]
                        .contains(&true),
            )
        };
        let fired: Vec<u8> =
            (from..timed.rows).take_while(|_| study.has_impacts()).map(fired).collect();
        for ((index, column), known) in columns.exact.clone().enumerate().zip(&mut self.known) {
            known.extent.add(&exact.result(index)[from..timed.rows]);
            for (difference, refined) in [(&mut known.run, run), (&mut known.reference, reference)]
            {
                let pair = [
                    refined.column(column, from..refined.rows),
                    &exact.result(index)[from..refined.rows],
                ];
                difference.add(pair, &[], &fired);
                if pair.iter().any(|values| !all_finite(values)) {
                    difference.worst = f64::INFINITY;
                }
            }
        }
    }

    /// Closes the measurements, and charges the study for the work.
    fn finish(&mut self, study: &mut Study, case: &Case, runs: &mut [RefinedRun]) {
        let last = runs.len() - 1;
        let duration = case.dt.to_f64() * case.steps as f64;
        study.spent += cost_so_far(study, runs);
        let end_of = |run: &RefinedRun| {
            (0..study.columns.states)
                .map(|state| run.column(state, run.rows - 1..run.rows).to_vec())
                .collect()
        };
        self.run_end = end_of(&runs[0]);
        self.reference_end = end_of(&runs[last]);

        // A difference from a run that failed is infinite.
        let failure = |index: usize| {
            let refined = &runs[index];
            Some(Failure { time: refined.failed_at()?, error: refined.failure.clone()? })
        };
        self.failures =
            Failures { run: failure(0), middle: failure(last - 1), reference: failure(last) };
        let run_failed = self.failures.run.is_some();
        let reference_failed = self.failures.reference.is_some();
        for (differences, pair) in self.differences.iter_mut().zip(pairs_among(runs)) {
            finish_differences(study, differences, pair.map(|index| &runs[index]));
        }
        for known in &mut self.known {
            known.run.finish(run_failed);
            known.reference.finish(reference_failed);
        }

        // Find each state's scale.
        self.warnings = runs[0].simulation.warnings();
        self.extents = std::mem::take(&mut runs[last].extents);
        self.scales = scales(study, &self.extents, duration);
        for state in 0..self.scales.len() {
            let largest = self.differences.iter().map(|list| list[state].worst).fold(0.0, f64::max);
            self.scales[state] = self.scale_for(study, state, largest);
        }
        // If each increment of a state rounds away in the reference, the run's longer steps may
        // still show its motion.
        for ((scale, extent), difference) in
            self.scales.iter_mut().zip(&self.extents).zip(&self.differences[0])
        {
            if extent.span() == 0.0 && difference.worst > NO_SPAN * *scale {
                *scale = difference.worst.min(*scale);
            }
        }

        let of_outputs = [1, 2].map(|list| &self.differences[list][study.columns.states..]);
        self.scales.extend(output_scales(
            study,
            &runs[last].simulation,
            &self.definition_extents,
            of_outputs,
        ));

        // Collect what was not resolved, and the tree's error at the end.
        if let Some(monitor) = runs[last].monitor.take() {
            self.resolution_limits = monitor.resolution_limits(
                study,
                case,
                [&runs[0].simulation, &runs[last].simulation],
            );
        }
        let at_end = if run_failed { None } else { TreeError::of(&runs[0]) };
        self.tree =
            self.tree.into_iter().chain(at_end).max_by(|a, b| a.relative.total_cmp(&b.relative));

        // Linearise the model where the reference was stiffest.
        if let Some(stiffest) = self.details.as_ref().and_then(|details| details.stiffest.as_ref())
        {
            study.linearise(&mut runs[last].simulation, &stiffest.moments);
        }
    }
}

/// Which of a pass's runs each of its lists of differences is between.
fn pairs_among(runs: &[RefinedRun]) -> [[usize; 2]; 3] {
    let last = runs.len() - 1;
    [[0, last], [last - 2, last - 1], [last - 1, last]]
}
