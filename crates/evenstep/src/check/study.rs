//! What all the runs of one check or comparison share: the model and its settings, the budget of
//! work, and the modes found so far.
//!
//! Work is counted in estimated arithmetic operations, and never in wall time, so a verdict is the
//! same on every machine.

use std::ops::ControlFlow;
use std::rc::Rc;

use evenstep_core::internal::{Explicit, Layout};
use evenstep_core::{Method, Time};
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{Evaluator, InputSignals, step_operations};
use evenstep_particles::internal::Prospects;

use super::case::Case;
use super::columns::Columns;
use super::stability::{
    JacobianEntry, MAX_DENSE, ModeSample, PRODUCTS, SparseJacobian, Stability, Subsystem,
};
use crate::file::Cursor;
use crate::model::Model;
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback, Simulation};

/// What one stage of an implicit method costs, with its Jacobians and its solves, in evaluations of
/// the forces.
const NEWTON_EVALUATIONS: f64 = 32.0;
/// Its five, and four drifts along Kepler orbits, which for a few planets cost about two each.
const WISDOM_HOLMAN_EVALUATIONS: f64 = 13.0;
/// What a tick costs besides its evaluations of the forces, in arithmetic operations.
const TICK_OVERHEAD: f64 = 20.0;
/// The same, for a step with Newton's method or with events.
const SLOW_OVERHEAD: f64 = 400.0;
/// The same, for each evaluation of the forces that a loop in Rust asks for.
const SCALAR_OVERHEAD: f64 = 100.0;
/// The same, for keeping and recalling the past of one signal.
const DELAY_OVERHEAD: f64 = 2000.0;

/// As a part of each state's span.
pub const DEFAULT_TOLERANCE: f64 = 1e-3;

/// A point of a run at which to linearise the model.
#[derive(Clone, Debug)]
pub struct Moment {
    /// In the steps of the run that it was taken from.
    pub tick: u64,
    pub time: f64,
    /// The states and then the inputs.
    pub given: Vec<f64>,
    /// What it was ranked by.
    pub stiffness: f64,
}

/// The end of the most accurate run so far, which any step that is suggested must also reach.
pub struct FinestEnd {
    pub time: f64,
    /// By state column.
    pub states: Vec<FinalState>,
}

pub struct FinalState {
    pub values: Vec<f64>,
    /// How far from them a trusted run may end.
    pub allowed: f64,
}

/// The compiled Jacobian of a model's equations.
struct JacobianKernel {
    evaluator: Evaluator,
    /// The number of each input that it reads.
    read: Vec<usize>,
}

pub struct Study<'a> {
    pub model: Model,
    pub settings: Settings,
    pub parameters: Vec<f64>,
    pub columns: Rc<Columns>,
    /// The run that was asked for.
    pub case: Case,
    pub duration: Time,
    pub tolerance: f64,
    /// Whether a better step or method is wanted.
    pub advises: bool,
    /// Whether the errors of the metrics will be weighed against their limits.
    pub is_for_test: bool,
    /// Whether a report is wanted.
    pub is_plotted: bool,
    /// What the particles say of their forces and costs. `None` for a model of equations.
    pub prospects: Option<Prospects>,
    /// Whether their gravity comes from a tree.
    pub has_tree: bool,
    pub stability: Stability,
    /// Present for equations, once `linearise_start` has run.
    jacobian: Option<JacobianKernel>,
    /// The equations' Jacobian at the start.
    pub initial_jacobian: Vec<JacobianEntry>,
    /// Where the finest run of the case that was asked for ended.
    pub finest_end: Option<FinestEnd>,
    /// The work done so far, in arithmetic operations.
    pub spent: f64,
    /// No new pass starts that would take `spent` past this.
    pub budget: f64,
    pub on_progress: ProgressCallback<'a>,
}

impl<'a> Study<'a> {
    /// A study of the run that `simulation` would make. It knows no modes until `linearise_start`
    /// is called.
    pub fn new(simulation: &Simulation) -> Result<Study<'a>> {
        let help = "give a duration or a number of steps, under [run] or as a setting";
        let ends = simulation.steps.zip(simulation.duration);
        let (steps, duration) = ends.ok_or_else(|| Error::input("the run has no end", help))?;
        let prospects = simulation.particles().map(|world| world.prospects());
        Ok(Study {
            model: simulation.model.clone(),
            settings: simulation.settings.clone(),
            parameters: simulation.parameters.clone(),
            columns: Rc::new(Columns::new(simulation)),
            case: Case { method: simulation.method(), dt: simulation.dt(), steps },
            duration,
            tolerance: DEFAULT_TOLERANCE,
            advises: true,
            is_for_test: false,
            is_plotted: false,
            prospects,
            has_tree: simulation.particles().is_some_and(|world| world.tree_error().is_some()),
            stability: Stability {
                samples: Vec::new(),
                fluid_limit: prospects.and_then(|prospects| prospects.step_limit),
            },
            jacobian: None,
            initial_jacobian: Vec::new(),
            finest_end: None,
            spent: 0.0,
            budget: f64::INFINITY,
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        })
    }

    pub fn case_of(&self, method: Method, dt: Time) -> Result<Case> {
        Ok(Case { method, dt, steps: self.duration.in_steps_of(dt)?.0 })
    }

    /// The time at which every case starts.
    pub fn start(&self) -> f64 {
        self.model.contents.start.to_f64()
    }

    /// The time at which a case ends.
    pub fn end(&self, case: &Case) -> f64 {
        self.start() + case.dt.to_f64() * case.steps as f64
    }

    /// The longest step that fits every block that has a rate.
    pub fn common_period(&self) -> Option<Time> {
        let at = Cursor::new(&self.model.contents.source);
        let runs = std::slice::from_ref(&self.parameters);
        self.model
            .contents
            .diagram
            .periods(&at, runs)
            .reduce(|a, b| a.common_measure(b).unwrap_or(a))
    }

    /// The name of the first block that has no rate, and so runs once a step.
    pub fn unrated_block(&self) -> Option<&str> {
        self.model.contents.diagram.blocks_without_period().next()
    }

    pub fn has_impacts(&self) -> bool {
        self.model.contents.system().has_events()
            || self.prospects.is_some_and(|prospects| prospects.has_contacts)
    }

    /// `None` where a step of this model needs Newton's method.
    fn explicit(&self, method: Method) -> Option<Explicit<f64>> {
        let separable = self.prospects.map_or_else(
            || self.model.contents.system().layout().separable,
            |prospects| prospects.is_separable,
        );
        Explicit::new(method, Layout { states: 0, positions: 0, separable }, 0.0)
    }

    /// What a step costs, in evaluations of the forces.
    pub fn evaluations(&self, method: Method) -> f64 {
        match self.explicit(method) {
            Some(_) if method.needs_orbits() => WISDOM_HOLMAN_EVALUATIONS,
            Some(explicit) => (explicit.stages() - usize::from(explicit.carries_forces())) as f64,
            None => NEWTON_EVALUATIONS * method.implicit_stages() as f64,
        }
    }

    /// Whether a step of this model needs Newton's method.
    pub fn needs_solve(&self, method: Method) -> bool {
        self.explicit(method).is_none()
    }

    /// The arithmetic operations in one evaluation of the forces.
    fn operations(&self) -> f64 {
        self.prospects.map_or_else(
            || step_operations(self.model.contents.system(), Method::Euler),
            |prospects| prospects.operations,
        ) as f64
    }

    /// The arithmetic operations in one run of a case.
    pub fn cost(&self, case: &Case) -> f64 {
        let evaluations = self.evaluations(case.method);
        // Newton's method and the search for events are loops in Rust.
        let is_slow =
            self.needs_solve(case.method) || (self.prospects.is_none() && self.has_impacts());
        let of_delays = self.model.contents.diagram.delays.len() as f64 * DELAY_OVERHEAD;
        case.steps as f64
            * (evaluations * self.operations()
                + of_delays
                + if is_slow { SLOW_OVERHEAD } else { TICK_OVERHEAD })
    }

    /// Those that a run has taken so far. Events and hard solves can make them many more than were foreseen.
    pub fn cost_so_far(&self, run: &Simulation) -> f64 {
        let foreseen = self.cost(&Case { method: run.method(), dt: run.dt(), steps: run.tick() });
        let each = match run.method().implicit_stages() {
            0 => self.operations() + SCALAR_OVERHEAD,
            _ => 4.0 * (self.operations() + SCALAR_OVERHEAD),
        };
        foreseen.max(run.instance.scalar_evaluations() as f64 * each)
    }

    /// Whether the model can be stepped by a method.
    pub fn accepts(&self, method: Method) -> bool {
        match self.prospects {
            Some(prospects) if method.needs_orbits() => prospects.has_orbits,
            Some(prospects) => prospects.is_separable || method.accepts_velocity_dependence(),
            None => self.model.contents.system().check_method(method).is_ok(),
        }
    }

    pub fn affords(&self, cost: f64) -> bool {
        self.spent + cost <= self.budget
    }

    /// The arithmetic operations in finding the modes at one time.
    pub fn cost_of_sample(&self) -> f64 {
        let states = self.columns.wide().start + 6 * self.columns.particles;
        let dense = states <= MAX_DENSE;
        let each = if self.prospects.is_some() { 2.0 } else { 1.0 } * self.operations();
        let states = states as f64;
        if dense {
            states * (each + 10.0 * states * states)
        } else {
            PRODUCTS as f64 * (each + 10.0 * states)
        }
    }

    /// Fails if the user's callback asks to stop.
    pub fn report_progress(&mut self, tick: u64, steps: u64) -> Result<()> {
        match (self.on_progress)(Progress { tick, steps }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::interrupted()),
        }
    }

    /// Takes the modes at a simulation's tick to be those of the whole run.
    pub fn linearise_start(&mut self, simulation: &Simulation) -> Result<()> {
        let dt = self.case.dt.to_f64();
        let time = simulation.time();
        let mut given = Vec::new();
        let parts = match simulation.particles() {
            Some(world) => Subsystem::of_particles(world, dt),
            None => {
                let system = self.model.contents.system();

                // Compile the Jacobian, and keep it for later samples.
                let linearised = system
                    .linearised_rates()
                    .map_err(|problem| self.model.contents.in_equations(problem))?;
                let number =
                    |name: &String| system.inputs().iter().position(|input| input.name == *name);
                let mut evaluator = linearised.compile(&self.parameters, simulation.backend());
                let first = &simulation.slots()[self.parameters.len()..];
                evaluator.set_initial(
                    &(0..first.len()).map(|state| first[system.place(state)]).collect::<Vec<_>>(),
                );
                let read = linearised.signals().iter().filter_map(number).collect();
                let JacobianKernel { evaluator, read } =
                    self.jacobian.insert(JacobianKernel { evaluator, read });

                // Evaluate it at this tick.
                let values = simulation.values_by_number();
                let named = self.columns.names[..self.columns.time]
                    .iter()
                    .map(|name| Ok(values[self.model.contents.signal(name)?]));
                given = named.collect::<Result<_>>()?;
                let jacobian = SparseJacobian::new(system, evaluator, read, &given, time);
                self.initial_jacobian.clone_from(&jacobian.entries);
                Subsystem::of_equations(system, jacobian, dt)
            }
        };
        self.stability.samples.clear();
        self.add_sample(ModeSample { time, share: 1.0, parts }, simulation, &given);
        Ok(())
    }

    /// `given` are the states and the inputs at its time.
    fn add_sample(&mut self, mut sample: ModeSample, simulation: &Simulation, given: &[f64]) {
        if self.prospects.is_none() {
            let system = self.model.contents.system();
            let time = sample.time;
            sample.excuse_if_cut(&self.case, |window| {
                system.longest_smooth_piece(simulation.slots(), given, time, window)
            });
        }
        self.stability.samples.push(sample);
    }

    /// Keeps the modes at the start, and replaces any others by those at `moments`. It overwrites
    /// the state of `simulation`.
    pub fn linearise(&mut self, simulation: &mut Simulation, moments: &[Moment]) {
        let dt = self.case.dt.to_f64();
        self.stability.samples.truncate(1);
        for first in &mut self.stability.samples {
            first.share = f64::from(moments.is_empty());
        }
        for Moment { tick, time, given, .. } in moments {
            let parts = match (simulation.instance.world_mut(), &mut self.jacobian) {
                (Some(world), _) => {
                    let held = given.len() - self.model.contents.held().len();
                    world.set_state(*tick, given.iter().copied());
                    world.set_input_signals(&InputSignals::held(given[held..].to_vec()));
                    Subsystem::of_particles(world, dt)
                }
                (None, Some(JacobianKernel { evaluator, read })) => {
                    let system = self.model.contents.system();
                    Subsystem::of_equations(
                        system,
                        SparseJacobian::new(system, evaluator, read, given, *time),
                        dt,
                    )
                }
                (None, None) => Vec::new(),
            };
            let share = (moments.len() as f64).recip();
            self.add_sample(ModeSample { time: *time, share, parts }, simulation, given);
        }
    }
}
