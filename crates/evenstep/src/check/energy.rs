//! A run's energy: its range, its drift, and its modified energy.
//!
//! A symplectic method does not conserve the energy itself. It nearly conserves a modified energy
//! (a shadow Hamiltonian), which differs by terms in powers of the step.

use evenstep_core::internal::extremes;
use evenstep_equations::Survey;
use evenstep_particles::World;

use super::assessment::{EnergyAssessment, EnergyVariation};
use super::case::Case;
use super::refined_run::RefinedRun;
use super::study::Study;

/// A change of less than this part of the energy is rounding.
const ROUNDING: f64 = 1e-11;

/// A signal over one quarter of a run.
#[derive(Clone, Copy, Debug)]
struct Quarter {
    /// The sum of its changes from its first value.
    sum: f64,
    count: f64,
    low: f64,
    high: f64,
}

/// Sums up a signal in each quarter of a run, which is enough to tell drift from oscillation.
#[derive(Clone, Debug)]
pub struct EnergyStatistics {
    initial: Option<f64>,
    quarters: [Quarter; 4],
    ticks_per_quarter: u64,
}

impl EnergyStatistics {
    pub fn new(steps: u64) -> EnergyStatistics {
        let empty = Quarter { sum: 0.0, count: 0.0, low: f64::INFINITY, high: f64::NEG_INFINITY };
        EnergyStatistics {
            initial: None,
            quarters: [empty; 4],
            ticks_per_quarter: (steps + 1).div_ceil(4),
        }
    }

    /// Takes in the values from `tick` on.
    pub fn add(&mut self, mut tick: u64, mut values: &[f64]) {
        while let Some(&first) = values.first() {
            let initial = *self.initial.get_or_insert(first);
            let room = self.ticks_per_quarter - tick % self.ticks_per_quarter;
            let (own, rest) = values.split_at(values.len().min(room as usize));
            let quarter = &mut self.quarters[(tick / self.ticks_per_quarter) as usize];
            let (fours, odd) = own.as_chunks::<4>();
            quarter.sum +=
                fours.iter().map(|[a, b, c, d]| (a + b) + (c + d) - 4.0 * initial).sum::<f64>();
            quarter.sum += odd.iter().map(|value| value - initial).sum::<f64>();
            quarter.count += own.len() as f64;
            let found = extremes(own);
            quarter.low = quarter.low.min(found.least);
            quarter.high = quarter.high.max(found.greatest);
            tick += room;
            values = rest;
        }
    }

    /// `None` if it has had no values.
    pub fn variation(&self) -> Option<EnergyVariation> {
        let initial = self.initial?;
        let quarters = self.quarters.iter().filter(|quarter| quarter.count > 0.0);
        let (min, max) = quarters.clone().fold((initial, initial), |(min, max), quarter| {
            (min.min(quarter.low), max.max(quarter.high))
        });
        let first = quarters.clone().next()?;
        let last = quarters.clone().next_back()?;
        let count = quarters.clone().count() as f64;

        // The means of the first and last quarters are `count - 1` quarters apart. Extend their
        // difference to the whole run.
        let drift =
            (last.sum / last.count - first.sum / first.count) * count / (count - 1.0).max(1.0);
        let ranges: f64 = quarters.map(|quarter| quarter.high - quarter.low).sum();
        // The zero of an energy is arbitrary. If the first value is nearly 0, any change would look
        // large beside it.
        let scaled = |value: f64| {
            (initial != 0.0)
                .then(|| value / initial.abs())
                .filter(|_| initial.abs() > 1e-6 * (max - min))
        };
        let oscillation = ((ranges - drift.abs()) / count).max(0.0);
        let is_drifting = !drift.is_finite()
            || drift.abs() > oscillation.max(ROUNDING * max.abs().max(min.abs()));
        Some(EnergyVariation {
            initial,
            min,
            max,
            drift,
            scaled_drift: scaled(drift),
            oscillation,
            is_drifting,
        })
    }
}

/// Computes the modified energy.
pub enum ModifiedEnergy {
    /// A kernel that evaluates it on a block of rows.
    Equations(Box<Survey>),
    /// The weights of the terms in `correction`.
    Particles([f64; 4]),
}

impl ModifiedEnergy {
    /// `None` if the method has no modified energy for this model.
    pub fn new(study: &Study, case: &Case, refined: &RefinedRun) -> Option<ModifiedEnergy> {
        let simulation = &refined.simulation;
        let dt = case.dt.to_f64();
        let (Some(world), Some(prospects)) = (simulation.particles(), study.prospects) else {
            let system = study.model.contents.system();
            let energy = study.model.contents.find_signal("energy")?;
            let slots = simulation.slots();
            let survey = Survey::of_modified_energy(
                system,
                energy,
                (case.method, dt),
                slots,
                study.columns.stride,
                simulation.backend(),
            );
            return survey.map(Box::new).map(ModifiedEnergy::Equations);
        };
        let is_plain =
            prospects.is_separable && !prospects.is_restrained && world.system().is_none();
        case.method.modified_energy(dt).filter(|_| is_plain).map(ModifiedEnergy::Particles)
    }

    /// For equations, its value in each row of the block. For particles, in the last row alone.
    pub fn values(&mut self, study: &Study, refined: &RefinedRun) -> Vec<f64> {
        match (self, refined.simulation.particles().zip(study.columns.energy)) {
            (ModifiedEnergy::Equations(survey), _) => {
                survey.evaluate(&refined.values, refined.rows).to_vec()
            }
            (ModifiedEnergy::Particles(weights), Some((world, energy))) => {
                vec![
                    refined.column(energy, refined.rows - 1..refined.rows)[0]
                        + correction(world, weights),
                ]
            }
            _ => Vec::new(),
        }
    }
}

/// The modified energy minus the energy, for particles.
///
/// In coordinates that give each particle a unit mass, with velocities v, accelerations a and the
/// potential's Hessian V″, the four weighted terms are −a·v, v·V″v, a·a and 2·a·V″a.
fn correction(world: &World, weights: &[f64; 4]) -> f64 {
    let mut tangent = world.tangent();
    let flow = tangent.flow();
    let mut curvature = |part: usize| {
        let motion: Vec<f64> =
            flow.iter().map(|each| each[part]).chain(flow.iter().map(|_| 0.0)).collect();
        let mut changes = vec![0.0; flow.len()];
        tangent.apply(&motion, &mut changes);
        -changes.iter().zip(&motion).map(|(change, motion)| change * motion).sum::<f64>()
    };
    let first_order: f64 = flow.iter().map(|[v, a]| weights[2] * a * a - weights[0] * a * v).sum();
    if weights[1] == 0.0 {
        first_order
    } else {
        first_order + weights[1] * curvature(0) + 2.0 * weights[3] * curvature(1)
    }
}

/// The energy of a run and of two finer ones, which tells the method's errors from the model's own
/// losses.
pub struct EnergyBalance {
    /// For the run, the middle refinement and the reference.
    by_run: [EnergyStatistics; 3],
    modified: Option<(ModifiedEnergy, EnergyStatistics)>,
    /// The tick at which particles' modified energy is next found. It costs several evaluations of
    /// the forces.
    next_sample: u64,
    steps: u64,
}

impl EnergyBalance {
    /// `None` if the model has no signal called `energy`.
    pub fn new(study: &Study, case: &Case, run: &RefinedRun) -> Option<EnergyBalance> {
        study.columns.energy?;
        let statistics = EnergyStatistics::new(case.steps);
        let modified =
            ModifiedEnergy::new(study, case, run).map(|modified| (modified, statistics.clone()));
        Some(EnergyBalance {
            by_run: [0; 3].map(|_| statistics.clone()),
            modified,
            next_sample: 0,
            steps: case.steps,
        })
    }

    /// Takes in a block of each of the three runs, from the row `from` on.
    pub fn add(&mut self, study: &Study, runs: [&RefinedRun; 3], from: usize) {
        let first_tick = |refined: &RefinedRun| refined.first_tick() + from as u64;
        if let Some(energy) = study.columns.energy {
            for (statistics, refined) in self.by_run.iter_mut().zip(runs) {
                statistics.add(first_tick(refined), refined.column(energy, from..refined.rows));
            }
        }
        let run = runs[0];
        match &mut self.modified {
            Some((modified @ ModifiedEnergy::Equations(_), statistics)) => {
                statistics.add(first_tick(run), &modified.values(study, run)[from..])
            }
            Some((modified, statistics))
                if run.tick >= self.next_sample.min(self.steps) && run.rows > from =>
            {
                statistics.add(run.tick, &modified.values(study, run));
                self.next_sample = run.tick + (self.steps / 64).max(16);
            }
            _ => {}
        }
    }

    /// The model counts as conserving its energy if a finer step changes that less.
    pub fn assess(&self, has_reference: bool) -> Option<EnergyAssessment> {
        let [run, finer, finest] = self.by_run.each_ref().map(EnergyStatistics::variation);
        let run = run?;
        let range = |variation: EnergyVariation| variation.max - variation.min;
        let is_conserved = finer.zip(finest).filter(|_| has_reference).map(|(finer, finest)| {
            range(finest) <= 0.6 * range(finer) + ROUNDING * finest.initial.abs()
        });
        let modified = self
            .modified
            .as_ref()
            .filter(|_| is_conserved != Some(false))
            .and_then(|(_, statistics)| statistics.variation());
        Some(EnergyAssessment { run, is_conserved, modified })
    }
}
