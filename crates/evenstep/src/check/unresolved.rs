//! Finds what a run and all its refinements may have stepped over, such as a pulse shorter than
//! their steps. Runs that all miss the same thing agree with each other, so their agreement proves
//! nothing.
//!
//! A `ResolutionMonitor` follows the reference run. Its findings are added to the errors, or ask
//! for a finer pass.

use evenstep_core::Method;
use evenstep_equations::{Graze, Target};
use evenstep_particles::World;
use evenstep_particles::internal::Lookout;

use super::case::{Case, REFINEMENTS};
use super::extent::Extent;
use super::metric_misses::MetricMisses;
use super::path_watch::{Kick, PathFindings, PathWatch, UNNOTICED};
use super::reason::InconclusiveReason;
use super::study::Study;
use crate::diagram::Metric;
use crate::simulation::Simulation;

/// What it costs to bound one node of the graph, in arithmetic operations.
const BOUNDING_A_NODE: f64 = 300.0;
/// Bounding the rates may cost as much as the pass, or this many operations if that is more.
const LEAST_SEARCH: f64 = 6e8;

/// A pulse is resolved if it lasts at least this many steps of the reference.
const RESOLVED: f64 = 2.0;

/// Something that every run of a pass may have stepped over.
#[derive(Clone, Debug)]
pub struct Unresolved {
    pub reason: InconclusiveReason,
    /// The refinement that would resolve it, or 0 where that is not known.
    pub refinement: f64,
}

/// A bound on how far something unresolved can have moved one state or output of the reference.
pub struct ErrorBound {
    pub signal: usize,
    /// In its own units.
    pub size: f64,
    pub cause: Unresolved,
}

/// Follows a reference run, and collects what it cannot resolve.
pub enum ResolutionMonitor {
    Equations(Box<PathWatch>),
    Particles(ParticleWatch),
}

pub struct ParticleWatch {
    lookout: Box<Lookout>,
    /// What may go unnoticed in a rate, for each unit of its state's scale.
    allowed: f64,
}

/// What the reference run could not resolve.
#[derive(Default)]
pub struct ResolutionLimits {
    /// What it missed of the rates of equations.
    pub kicks: Vec<Kick>,
    /// What may put a metric, or one state of particles, off by a known amount.
    pub bounds: Vec<ErrorBound>,
    /// What may put any state off by any amount.
    pub unresolved: Vec<Unresolved>,
    pub grazes: Vec<Graze>,
    /// The time at which it began to slide along a jump in the rates.
    pub sliding_from: Option<f64>,
}

impl ParticleWatch {
    /// How often it must look in one step of the case. A method of high order takes steps over which
    /// an orbit bends too much to be interpolated.
    pub fn looks_in_step(&self, method: Method) -> u64 {
        if self.lookout.watches_encounters() && method.order() > 2 { REFINEMENTS[2] } else { 1 }
    }

    /// The change of velocity that it may have missed under gravity.
    pub fn missed_in_encounters(&self) -> f64 {
        self.lookout.missed_under_gravity().map(|missed| missed.total).sum()
    }

    /// Takes in the world's current tick. `extents` are those of the state columns.
    pub fn look(&mut self, world: &World, extents: &[Extent]) {
        let allowed = |target| {
            state_of(world, target, extents.len())
                .map_or(0.0, |state| self.allowed * extents[state].scale())
        };
        self.lookout.look(world, allowed);
    }
}

/// Which of so many state columns a rate beside particles moves. `None` for an event.
fn state_of(world: &World, target: Target, states: usize) -> Option<usize> {
    match (target, world.system()) {
        (Target::Acceleration, _) => Some(states - 1),
        (Target::Rate(place), Some(system)) => {
            (0..system.layout().states).find(|&state| system.place(state) == place)
        }
        _ => None,
    }
}

impl ResolutionMonitor {
    /// `cost` is that of the whole pass. A trial of another method keeps within the budget.
    pub fn new(study: &Study, reference: &Simulation, cost: f64) -> ResolutionMonitor {
        let most_work = LEAST_SEARCH.max(cost);
        let left = if reference.method() == study.case.method {
            most_work
        } else {
            study.budget - study.spent - cost
        };
        let most_work = (most_work.min(left) / BOUNDING_A_NODE) as u64;
        let Some(world) = reference.particles() else {
            return ResolutionMonitor::Equations(Box::new(PathWatch::new(
                study, reference, most_work,
            )));
        };
        let rule = reference.method().quadrature();
        let lookout = Lookout::new(world, rule, reference.steps.unwrap_or(1), most_work);
        ResolutionMonitor::Particles(ParticleWatch {
            lookout: Box::new(lookout),
            allowed: UNNOTICED * study.tolerance / study.duration.to_f64(),
        })
    }

    /// For the finer run of a second opinion. It finds only grazes and close encounters.
    pub fn of_other_method(study: &Study, run: &Simulation) -> ResolutionMonitor {
        let Some(world) = run.particles() else {
            return ResolutionMonitor::Equations(Box::new(PathWatch::of_grazes(study, run)));
        };
        let lookout = Box::new(Lookout::of_gravity(world, run.steps.unwrap_or(1)));
        ResolutionMonitor::Particles(ParticleWatch { lookout, allowed: 0.0 })
    }

    /// Sums up the findings once the runs have ended, and charges the study for them.
    pub fn resolution_limits(
        self,
        study: &mut Study,
        case: &Case,
        [run, reference]: [&Simulation; 2],
    ) -> ResolutionLimits {
        let dt = case.dt.to_f64();
        let fine = reference.dt().to_f64();
        let mut limits = match self {
            ResolutionMonitor::Equations(watch) => {
                let PathFindings {
                    kicks,
                    missed_pulse,
                    metrics,
                    gave_up_at,
                    sliding_from,
                    grazes,
                    work,
                } = watch.finish();
                study.spent += BOUNDING_A_NODE * work as f64;
                let missed_pulse =
                    missed_pulse.map(|missed| pulse(missed.time, missed.duration, dt));
                let unresolved =
                    missed_pulse.into_iter().chain(gave_up_at.map(undecided)).collect();
                let bounds = of_metrics(study, &metrics, reference, dt);
                ResolutionLimits { kicks, bounds, unresolved, grazes, sliding_from }
            }
            ResolutionMonitor::Particles(watch) => {
                of_particles(study, watch.lookout, reference, dt)
            }
        };

        // An input's samples wait for the next tick. If refining does not shorten that wait, all
        // the runs mistime them.
        let [of_run, of_reference] = [run, reference].map(|each| each.instance.slips());
        for ((name, coarse), (_, finer)) in of_run.zip(of_reference) {
            // The mean time for which a sample waits for a tick, in the run's steps.
            let [before, after] = [(coarse, 1.0), (finer, fine / dt)]
                .map(|(slip, step)| step * slip.waited / slip.changes.max(1) as f64);
            if finer.crowded > 0 || after > (0.5 * before).max(3.0 * study.tolerance) {
                limits.unresolved.push(Unresolved {
                    reason: InconclusiveReason::Input(name.to_owned()),
                    refinement: 0.0,
                });
            }
        }
        limits
    }
}

fn of_metrics(
    study: &Study,
    misses: &[MetricMisses],
    reference: &Simulation,
    dt: f64,
) -> Vec<ErrorBound> {
    let metrics = study.model.contents.diagram.metrics.iter().zip(reference.metrics()).zip(misses);
    let bound = |(((metric, value), misses), signal): (((&Metric, f64), &MetricMisses), usize)| {
        ErrorBound {
            signal,
            size: misses.effect(metric.kind, value, reference.time()),
            cause: pulse(misses.tallest.time, misses.tallest.duration, dt),
        }
    };
    metrics.zip(study.columns.compared.len()..).map(bound).collect()
}

/// Particles are not run again with the impulses that they missed, so an unstable motion is allowed to magnify
/// those by this factor. A finer pass settles any that could then matter.
const AMPLIFICATION: f64 = 20.0;

fn of_particles(
    study: &Study,
    lookout: Box<Lookout>,
    reference: &Simulation,
    dt: f64,
) -> ResolutionLimits {
    let mut limits = ResolutionLimits::default();
    let states = study.columns.states;
    limits.unresolved.extend(lookout.gave_up_at.map(undecided));

    // A missed impulse bounds the error of its state. One in the velocities moves the positions for the
    // rest of the run.
    for (target, missed) in lookout.missed() {
        let cause = pulse(missed.time, missed.duration, dt);
        let Some(state) = reference.particles().and_then(|world| state_of(world, target, states))
        else {
            limits.unresolved.push(cause);
            continue;
        };
        let impulse = AMPLIFICATION * missed.total;
        if target == Target::Acceleration {
            let size = impulse * study.duration.to_f64();
            limits.bounds.push(ErrorBound { signal: state - 1, size, cause: cause.clone() });
        }
        limits.bounds.push(ErrorBound { signal: state, size: impulse, cause });
    }

    // Fast particles may pass through each other's cutoff within a step.
    let needed = RESOLVED * lookout.passing_rate * dt;
    if needed * reference.dt().to_f64() > dt {
        limits
            .unresolved
            .push(Unresolved { reason: InconclusiveReason::Tunnelling, refinement: needed });
    }
    limits
}

/// `dt` is the step that is judged.
fn pulse(time: f64, duration: f64, dt: f64) -> Unresolved {
    Unresolved {
        reason: InconclusiveReason::Pulse { time, duration },
        refinement: 1.01 * RESOLVED * dt / duration,
    }
}

fn undecided(time: f64) -> Unresolved {
    Unresolved { reason: InconclusiveReason::Undecided { time }, refinement: 0.0 }
}
