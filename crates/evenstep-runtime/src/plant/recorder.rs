//! Lowers a system of equations: it lays out the plant's cells, and records its step on a circuit.

use std::ops::Range;

use evenstep_core::Method;
use evenstep_core::internal::{Explicit, Real, SmallNewton, Span};
use evenstep_equations::{
    Arguments, Formulas, MethodError, Output, Partition, Subsystem, System, step_operations,
};
use evenstep_tape::{FunctionCode, Signature, Wire};

use super::breakpoints::{Interior, just_after};
use super::followed::{FollowedRecorder, RecordedMotion, RecordedStep};
use super::guard::{GuardCells, StretchCells};
use super::spec::{
    EquationsSpec, EventRoutines, FollowedSpec, JacobianShape, PlantInput, ScalarRoutines,
    StepKernels, SubsystemSpec,
};
use super::wired::{LIGHT_EVALUATIONS, StepForm, Wired, always};
use crate::metrics::FollowedMetric;

/// The most operations in a step that is recorded. More would not fit the instruction cache.
const MAX_RECORDED_OPERATIONS: usize = 4096;
/// The most that metrics may add. They can repeat the step several times, and would in Rust too.
const MAX_METRIC_OPERATIONS: usize = 4 * MAX_RECORDED_OPERATIONS;
/// The cells in the widest vector.
const VECTOR_CELLS: usize = 8;

/// How a plant is joined to the rest of a program.
pub struct PlantWiring<'m> {
    pub inputs: Vec<PlantInput>,
    /// The metrics that follow its motion, each with what it reads.
    pub metrics: Vec<(FollowedMetric, Output<'m>)>,
    /// By history, the signal of the system that it keeps.
    pub kept_signals: Vec<usize>,
    /// The first cell of what its events remember.
    pub event_memory: usize,
}

pub struct PlantRecorder<'s> {
    partition: Partition<'s>,
    method: Method,
    inputs: Vec<PlantInput>,
    is_recorded: bool,
    has_event_rows: bool,
    /// By subsystem.
    own_cells: Vec<SubsystemCells>,
    stretch: Option<StretchCells>,
    followed: Option<FollowedRecorder<'s>>,
}

struct SubsystemCells {
    /// The forces that one step leaves for the next.
    carried_forces: Range<usize>,
    guard: Option<GuardCells>,
    is_followed: bool,
}

impl<'s> PlantRecorder<'s> {
    /// The system's states are in the first cells, and `allocate` gives more. Unless it `may_record`,
    /// every step is a scalar one.
    pub fn new(
        system: &'s System,
        method: Method,
        wiring: PlantWiring,
        may_record: bool,
        mut allocate: impl FnMut(usize) -> Range<usize>,
    ) -> Result<PlantRecorder<'s>, MethodError> {
        system.check_method(method)?;
        let explicit = Explicit::new(method, system.layout(), 0.0);
        let partition = Partition::new(system, explicit.is_none())?;
        let mut followed =
            FollowedRecorder::new(system, method, &wiring, |count| allocate(count).start)?;

        // A step is recorded unless it is too large.
        let operations = match explicit {
            Some(_) => Some(step_operations(system, method)),
            None => partition
                .subsystems
                .iter()
                .map(|subsystem| newton_operations(subsystem, method))
                .sum(),
        };
        let fits = |count: usize| {
            let of_metrics = followed.as_ref().map_or(0, |followed| followed.operations(count));
            count <= MAX_RECORDED_OPERATIONS && of_metrics <= MAX_METRIC_OPERATIONS
        };
        let is_recorded = may_record && operations.is_some_and(fits);
        let carries_forces = is_recorded && explicit.is_some_and(|method| method.carries_forces());

        // Allocate the cells. The emitter packs like operations best where their cells start a vector, as the states' do.
        let next_cell = allocate(0).start;
        allocate(if carries_forces {
            next_cell.next_multiple_of(VECTOR_CELLS) - next_cell
        } else {
            0
        });
        let is_read = followed.as_ref().map(|followed| followed.outputs.states_read());
        let own_cells = partition.subsystems.iter().map(|subsystem| {
            let logic = subsystem.events.as_ref().map(|events| &events.logic);
            let may_be_hard =
                logic.is_some() || subsystem.jacobian.is_some() || subsystem.branches.is_some();
            let needs_guard = is_recorded && may_be_hard;
            let layout = subsystem.layout;
            SubsystemCells {
                carried_forces: allocate(if carries_forces {
                    layout.states - layout.positions
                } else {
                    0
                }),
                guard: needs_guard.then(|| GuardCells::new(logic, layout.states, &mut allocate)),
                is_followed: is_read
                    .as_ref()
                    .is_some_and(|is_read| subsystem.places.iter().any(|&place| is_read[place])),
            }
        });
        let own_cells: Vec<SubsystemCells> = own_cells.collect();
        let has_jumps = followed.as_ref().is_some_and(|followed| followed.outputs.has_jumps());
        let is_guarded =
            (is_recorded && has_jumps) || own_cells.iter().any(|cells| cells.guard.is_some());
        if let Some(followed) = followed.as_mut().filter(|_| is_guarded) {
            followed.spec.was_plain = Some(allocate(1).start);
        }
        Ok(PlantRecorder {
            stretch: is_guarded.then(|| StretchCells {
                is_plain: allocate(1).start,
                plain_steps: allocate(1).start,
            }),
            partition,
            method,
            inputs: wiring.inputs,
            is_recorded,
            has_event_rows: system.has_event_rows(),
            own_cells,
            followed,
        })
    }

    pub fn is_recorded(&self) -> bool {
        self.is_recorded
    }

    /// How many of the first cells are positions.
    pub fn positions(&self) -> usize {
        self.partition.subsystems.iter().map(|subsystem| subsystem.layout.positions).sum()
    }

    /// Whether a step can turn out not to be plain.
    pub fn is_guarded(&self) -> bool {
        self.stretch.is_some()
    }

    pub fn carries_forces(&self) -> bool {
        self.own_cells.iter().any(|cells| !cells.carried_forces.is_empty())
    }

    /// Whether [`StepForm::Full`] can take steps that [`StepForm::Light`] cannot.
    pub fn has_full_form(&self) -> bool {
        let can_rest =
            |cells: &SubsystemCells| cells.guard.as_ref().is_some_and(|guard| guard.rest.is_some());
        self.own_cells.iter().any(can_rest)
            || self.partition.subsystems.iter().any(|subsystem| subsystem.jacobian.is_some())
    }

    /// Records what one step does to the `cells`, apart from the forces that it leaves for the next.
    pub fn record_step<'c>(
        &self,
        slots: &[Wire<'c>],
        cells: &mut [Wire<'c>],
        span: Span<Wire<'c>>,
        form: StepForm,
    ) {
        let before = cells.to_vec();
        let mut followed_steps = Vec::new();
        for (subsystem, own) in self.partition.subsystems.iter().zip(&self.own_cells) {
            let rest = own.guard.as_ref().and_then(|guard| guard.rest.as_ref());
            let is_held =
                rest.filter(|_| form != StepForm::Light).map(|rest| &before[rest.is_held.clone()]);
            let mut wired = self.wired(subsystem, slots, &before, is_held, Interior::of(span));

            // Take the step.
            let old: Vec<Wire> = subsystem.places.iter().map(|&place| before[place]).collect();
            let mut new = old.clone();
            let carried = &before[own.carried_forces.clone()];
            let mut checks = Vec::from_iter(wired.step(self.method, &mut new, carried, span, form));
            subsystem.places.iter().zip(&new).for_each(|(&place, &value)| cells[place] = value);

            // Say whether it was plain.
            let has_diverged = own.guard.as_ref().map(|guard| before[guard.has_diverged]);
            if let Some(guard) = &own.guard {
                checks.extend(wired.check_breakpoints(&old));
                checks.extend(wired.check_events(guard, [&old, &new], span));
                let is_plain = all_of(checks, span.dt).bit_or(before[guard.has_diverged]);
                self.report(cells, form, guard.was_plain, is_plain);
            }
            if own.is_followed {
                followed_steps.push(RecordedStep { wired, start: old, end: new, has_diverged });
            }
        }

        // Count the step in the metrics.
        if let Some(followed) = &self.followed {
            let motion = RecordedMotion {
                steps: followed_steps,
                inputs: &self.inputs,
                slots,
                cells: &before,
                span,
                form,
            };
            let checks = followed.record(motion, cells);
            if let Some(was_plain) = followed.spec.was_plain {
                self.report(cells, form, was_plain, all_of(checks, span.dt));
            }
        }
        if let Some(stretch) = self.stretch.filter(|_| form != StepForm::Alone) {
            let increment = cells[stretch.is_plain].bit_and(span.dt.constant(1.0));
            cells[stretch.plain_steps] = cells[stretch.plain_steps] + increment;
        }
    }

    /// Says whether a part of a step was plain: in its own cell for a step alone, or else to the stretch.
    fn report<'c>(
        &self,
        cells: &mut [Wire<'c>],
        form: StepForm,
        own_cell: usize,
        is_plain: Wire<'c>,
    ) {
        match self.stretch.filter(|_| form != StepForm::Alone) {
            Some(stretch) => cells[stretch.is_plain] = cells[stretch.is_plain].bit_and(is_plain),
            None => cells[own_cell] = is_plain,
        }
    }

    /// Records the forces with which the step from time `t` will begin. After a step, where no block
    /// has changed what they read, these are the wires of its last forces, and cost nothing more.
    pub fn record_first_forces<'c>(&self, slots: &[Wire<'c>], cells: &mut [Wire<'c>], t: Wire<'c>) {
        let interior = Interior { first: just_after(t), last: just_after(t) };
        for (subsystem, own) in self.partition.subsystems.iter().zip(&self.own_cells) {
            if !own.carried_forces.is_empty() {
                let state: Vec<Wire> = subsystem.places.iter().map(|&place| cells[place]).collect();
                let forces = self.wired(subsystem, slots, cells, None, interior).evaluate(
                    &subsystem.forces,
                    &state,
                    t,
                );
                cells[own.carried_forces.clone()].copy_from_slice(&forces);
            }
        }
    }

    /// One step of the whole plant as a function, for exported C. Its settings are the step's two ends, and its
    /// arguments are so many `cells`. It gives the new states, and the mask of whether the step has no timed jump.
    ///
    /// `None` for a plant that is large, or whose steps need more than that.
    pub fn plain_step(&self, system: &System, slots: usize, cells: usize) -> Option<FunctionCode> {
        let subsystems = &self.partition.subsystems;
        let is_simple = subsystems.iter().all(|it| it.events.is_none() && it.jacobian.is_none())
            && self.inputs.iter().all(|input| input.linear.is_none())
            && self.followed.as_ref().is_none_or(|followed| followed.spec.kept_signals == 0);
        if !is_simple || step_operations(system, self.method) > MAX_RECORDED_OPERATIONS {
            return None;
        }
        Some(FunctionCode::record(Signature { slots, settings: 2, arguments: cells }, |given| {
            let span = Span {
                start: given.settings[0],
                end: given.settings[1],
                dt: given.slots[slots - 1],
            };
            let mut states = given.arguments[..system.layout().states].to_vec();
            let mut checks = Vec::new();
            for subsystem in subsystems {
                let mut wired =
                    self.wired(subsystem, &given.slots, &given.arguments, None, Interior::of(span));
                let mut state = Vec::from_iter(subsystem.places.iter().map(|&place| states[place]));
                checks.extend(wired.check_breakpoints(&state));
                wired.step(self.method, &mut state, &[], span, StepForm::Alone);
                subsystem
                    .places
                    .iter()
                    .zip(state)
                    .for_each(|(&place, value)| states[place] = value);
            }
            states.push(all_of(checks, span.dt));
            states
        }))
    }

    /// `slots` is how many a run has.
    pub fn finish(self, slots: usize, kernels: Option<StepKernels>) -> EquationsSpec {
        let has_corners = self.inputs.iter().any(|input| input.linear.is_some());
        let is_always_recorded = self.is_recorded && !has_corners;
        let has_delays =
            self.followed.as_ref().is_some_and(|followed| followed.spec.kept_signals > 0);
        let may_recount = !is_always_recorded || self.is_guarded() || has_delays;
        let shares_rows = self.has_event_rows && self.partition.subsystems.len() > 1;
        let spec_of = |(subsystem, own): (&Subsystem, &SubsystemCells)| SubsystemSpec {
            places: subsystem.places.clone(),
            layout: subsystem.layout,
            guard: own.guard.clone(),
            is_followed: own.is_followed,
            keeps_trail: own.is_followed || shares_rows,
            scalar: (!is_always_recorded
                || shares_rows
                || own.guard.is_some()
                || has_delays
                || (own.is_followed && may_recount))
                .then(|| self.scalar_routines(subsystem, slots)),
        };
        EquationsSpec {
            method: self.method,
            subsystems: self
                .partition
                .subsystems
                .iter()
                .zip(&self.own_cells)
                .map(spec_of)
                .collect(),
            kernels,
            stretch: self.stretch,
            followed: self.followed.map(|followed| FollowedSpec {
                routines: may_recount.then(|| followed.routines(slots, self.inputs.len())),
                ..followed.spec
            }),
        }
    }

    fn scalar_routines(&self, subsystem: &Subsystem, slots: usize) -> ScalarRoutines {
        let routine = |formulas: &Formulas| self.partition.function(subsystem, formulas, slots);
        let jacobian = subsystem.jacobian.as_ref();
        ScalarRoutines {
            factors: routine(&subsystem.factors),
            rates: routine(jacobian.map_or(&subsystem.forces, |jacobian| &jacobian.formulas)),
            branches: subsystem.branches.as_ref().map(routine),
            jacobian: jacobian.map(|jacobian| JacobianShape {
                pattern: jacobian.pattern.clone(),
                divisors: jacobian.divisors,
            }),
            events: record_events(&self.partition, subsystem, slots),
        }
    }

    fn wired<'a, 'c>(
        &'a self,
        subsystem: &'a Subsystem,
        slots: &'a [Wire<'c>],
        cells: &'a [Wire<'c>],
        is_held: Option<&'a [Wire<'c>]>,
        interior: Interior<Wire<'c>>,
    ) -> Wired<'a, 'c> {
        let t = interior.first;
        let fixed = Arguments { slots, state: &[], inputs: &[], t, inner_time: t };
        let factors = self.partition.evaluate(&subsystem.factors, fixed);
        Wired {
            partition: &self.partition,
            subsystem,
            inputs: &self.inputs,
            slots,
            cells,
            factors,
            is_held,
            interior,
        }
    }
}

pub(super) fn record_events(
    partition: &Partition,
    subsystem: &Subsystem,
    slots: usize,
) -> Option<EventRoutines> {
    let routine = |formulas| partition.function(subsystem, formulas, slots);
    subsystem.events.as_ref().map(|events| EventRoutines {
        logic: events.logic.clone(),
        readings: routine(&events.readings),
        contacts: routine(&events.contacts),
        assignments: routine(&events.assignments),
    })
}

/// The mask of whether all the `masks` are set. `any` is any wire of the circuit.
fn all_of<'c>(masks: Vec<Wire<'c>>, any: Wire<'c>) -> Wire<'c> {
    masks.into_iter().reduce(Real::bit_and).unwrap_or_else(|| always(any))
}

/// Those of a light step. `None` if the subsystem is too large for its solve to be recorded.
fn newton_operations(subsystem: &Subsystem, method: Method) -> Option<usize> {
    let jacobian = subsystem.jacobian.as_ref()?;
    let newton =
        SmallNewton::new(method, subsystem.layout, &jacobian.pattern, jacobian.divisors, 0.0)?;
    Some(LIGHT_EVALUATIONS * newton.operations(jacobian.formulas.operations()))
}
