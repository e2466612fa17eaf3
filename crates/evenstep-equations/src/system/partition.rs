//! A system cut into subsystems that can be stepped apart, since none reads another's states.
//!
//! An event cuts short the step of its own subsystem alone. So of many independent bouncing balls,
//! each bounce costs the work of one ball.

use std::borrow::Cow;
use std::collections::BTreeSet;

use evenstep_core::internal::{Layout, Real};
use evenstep_tape::{FunctionCode, Signature};

use super::System;
use super::event_logic::EventLogic;
use super::groups::{Members, independent_groups};
use super::methods::MethodError;
use crate::graph::{Graph, JacobianEntry, Node, Op, Origin, Plan, Smoothed, Symbol, reads};

/// Compiling takes some 300 bytes for each entry of a Jacobian, even where they are all alike.
const MAX_JACOBIAN_ENTRIES: usize = 1 << 23;

pub struct Partition<'s> {
    system: &'s System,
    /// The system's, or a copy that has the nodes of Jacobians and timed jumps too.
    graph: Cow<'s, Graph>,
    /// For each place in the system's layout, the place in its subsystem's.
    local_places: Vec<usize>,
    pub subsystems: Vec<Subsystem>,
}

pub struct Subsystem {
    /// Where each of its states is in the system's layout.
    pub places: Vec<usize>,
    pub layout: Layout,
    /// The part of each rate that is fixed for a run.
    pub factors: Formulas,
    /// The varying part of each rate but the positions'.
    pub forces: Formulas,
    /// Where the forces have timed jumps: values that change at each, and are constant in between.
    pub branches: Option<Formulas>,
    /// For a method that solves for its stages.
    pub jacobian: Option<Jacobian>,
    pub events: Option<SubsystemEvents>,
}

pub struct Jacobian {
    /// The rates, bounds on their rounding, the entries, and then what the rates divide by.
    pub formulas: Formulas,
    /// The row and the column of each entry that can be nonzero.
    pub pattern: Vec<(usize, usize)>,
    pub divisors: usize,
}

pub struct SubsystemEvents {
    pub logic: EventLogic,
    /// Three for each zero crossing, as in [`Crossings`](super::crossings::Crossings). After them come
    /// the branches of the jumps inside the comparisons.
    pub readings: Formulas,
    pub contacts: Formulas,
    /// The right sides of all the events' assignments.
    pub assignments: Formulas,
}

/// Some values, which [`Partition::evaluate`] computes together.
pub struct Formulas(Plan);

impl Formulas {
    /// Roughly how many operations they take.
    pub fn operations(&self) -> usize {
        self.0.size()
    }
}

/// Where a subsystem's formulas are evaluated.
#[derive(Clone, Copy)]
pub struct Arguments<'a, R> {
    /// As [`Start`](super::Start) holds them.
    pub slots: &'a [R],
    /// In the subsystem's layout.
    pub state: &'a [R],
    /// All of the system's.
    pub inputs: &'a [R],
    pub t: R,
    /// The time at which the forces' timed jumps are evaluated.
    pub inner_time: R,
}

impl<'s> Partition<'s> {
    pub fn new(system: &'s System, with_jacobians: bool) -> Result<Partition<'s>, MethodError> {
        Partition::of_groups(system, independent_groups(system), with_jacobians)
    }

    /// With one subsystem, for equations that something outside them joins together.
    pub fn whole(system: &'s System) -> Result<Partition<'s>, MethodError> {
        Partition::of_groups(system, vec![Members::all_of(system)], false)
    }

    /// How many signals the system reads from outside.
    pub fn inputs(&self) -> usize {
        self.system.inputs().len()
    }

    fn of_groups(
        system: &'s System,
        groups: Vec<Members>,
        with_jacobians: bool,
    ) -> Result<Partition<'s>, MethodError> {
        let mut local_places = vec![0; system.layout().states];
        for members in &groups {
            members
                .places
                .iter()
                .enumerate()
                .for_each(|(local, &place)| local_places[place] = local);
        }
        let graph = Cow::Borrowed(&system.graph);
        let mut partition = Partition { system, graph, local_places, subsystems: Vec::new() };
        for members in groups {
            let forces = partition.smooth_forces(&members.places)?;
            let jacobian = with_jacobians
                .then(|| partition.jacobian(&members.places, &forces.roots))
                .transpose()?;
            let subsystem = partition.subsystem(members, forces, jacobian);
            if partition.graph.exhausted() {
                return Err(MethodError::TooLargeToCut);
            }
            partition.subsystems.push(subsystem);
        }
        Ok(partition)
    }

    /// Over doubles it computes them, and over wires it records them.
    pub fn evaluate<R: Real>(&self, formulas: &Formulas, at: Arguments<R>) -> Vec<R> {
        let system = self.system;
        self.graph.evaluate(&formulas.0, at.t, |symbol| match symbol {
            Symbol::Parameter(index) => at.slots[index as usize],
            Symbol::Initial(state) => at.slots[system.initial_slot(state)],
            Symbol::State(state) => at.state[self.local_places[system.place(state as usize)]],
            Symbol::Input(index) => at.inputs[index as usize],
            Symbol::Time => at.t,
            Symbol::InnerTime => at.inner_time,
            Symbol::Rest(_) => unreachable!("only definitions read these"),
            Symbol::Highest(_) | Symbol::Deferred(_) => {
                unreachable!("the equations are solved for these")
            }
        })
    }

    /// Some of a subsystem's formulas, as a function of its state and then the system's inputs. The
    /// settings are the time and the inner time, and a run has so many `slots`.
    pub fn function(
        &self,
        subsystem: &Subsystem,
        formulas: &Formulas,
        slots: usize,
    ) -> FunctionCode {
        let system = self.system;
        let states = subsystem.layout.states;
        let signature = Signature { slots, settings: 2, arguments: states + self.inputs() };
        self.graph.function(&formulas.0, signature, &|symbol| match symbol {
            Symbol::Parameter(index) => Origin::Slot(index as usize),
            Symbol::Initial(state) => Origin::Slot(system.initial_slot(state)),
            Symbol::State(state) => {
                Origin::Argument(self.local_places[system.place(state as usize)])
            }
            Symbol::Input(index) => Origin::Argument(states + index as usize),
            Symbol::Time => Origin::Setting(0),
            Symbol::InnerTime => Origin::Setting(1),
            Symbol::Rest(_) | Symbol::Highest(_) | Symbol::Deferred(_) => {
                unreachable!("no formula of a step reads {symbol:?}")
            }
        })
    }

    /// The varying parts of the rates at these `places`, made smooth between their timed jumps.
    fn smooth_forces(&mut self, places: &[usize]) -> Result<Smoothed, MethodError> {
        let system = self.system;
        let roots: Vec<Node> =
            places.iter().map(|&place| system.arrangement.varying[place]).collect();
        let moves = |state| system.is_continuous(state);
        if self.graph.timed_jumps(&roots, moves).is_empty() {
            return Ok(Smoothed { roots, branches: Vec::new() });
        }
        let smoothed = self.graph.to_mut().smooth(&roots, moves);
        if self.graph.exhausted() { Err(MethodError::TooLargeToCut) } else { Ok(smoothed) }
    }

    /// Makes the derivatives of indicators see one side of each timed jump, as the rates in them do. They are at
    /// `place` in each triple of the `roots`.
    fn smooth_derivatives(&mut self, roots: &mut [Node], place: usize) {
        let system = self.system;
        let moves = |state| system.is_continuous(state);
        let derivatives: Vec<Node> = roots.iter().skip(place).step_by(3).copied().collect();
        if !self.graph.timed_jumps(&derivatives, moves).is_empty() {
            let smoothed = self.graph.to_mut().smooth(&derivatives, moves).roots;
            roots
                .iter_mut()
                .skip(place)
                .step_by(3)
                .zip(smoothed)
                .for_each(|(root, new)| *root = new);
        }
    }

    fn subsystem(
        &mut self,
        members: Members,
        forces: Smoothed,
        jacobian: Option<Jacobian>,
    ) -> Subsystem {
        let Members { places, events } = members;
        let arrangement = &self.system.arrangement;
        let events = (!events.is_empty()).then(|| self.events(&events));
        // A position's velocity is in its subsystem, so the places keep the form of a layout.
        let positions = places.partition_point(|&place| place < arrangement.layout.positions);
        Subsystem {
            layout: Layout { states: places.len(), positions, ..arrangement.layout },
            factors: self
                .formulas(places.iter().map(|&place| arrangement.factors[place]).collect()),
            forces: self.formulas(forces.roots[positions..].to_vec()),
            branches: (!forces.branches.is_empty()).then(|| self.formulas(forces.branches)),
            jacobian,
            events,
            places,
        }
    }

    fn events(&mut self, numbers: &[usize]) -> SubsystemEvents {
        let all = &self.system.events;
        let logic = EventLogic::of_subsystem(all, numbers, &self.local_places);
        let of_crossings = |plan: &Plan| {
            let triples = logic
                .crossings
                .iter()
                .flat_map(|crossing| &plan.roots()[3 * crossing.number..][..3]);
            triples.copied().collect::<Vec<Node>>()
        };
        let branches: BTreeSet<Node> =
            numbers.iter().flat_map(|&number| &all.all[number].branches).copied().collect();
        let mut readings = of_crossings(&all.crossings.readings);
        let mut contacts = of_crossings(&all.crossings.contacts);
        self.smooth_derivatives(&mut readings, 2);
        self.smooth_derivatives(&mut contacts, 0);
        readings.extend(branches);
        let right_sides = numbers.iter().flat_map(|&number| all.right_sides(number));
        SubsystemEvents {
            readings: self.formulas(readings),
            contacts: self.formulas(contacts),
            assignments: self.formulas(right_sides.copied().collect()),
            logic,
        }
    }

    /// `varying` is that part of the rate at each of the `places`.
    fn jacobian(&mut self, places: &[usize], varying: &[Node]) -> Result<Jacobian, MethodError> {
        let system = self.system;
        let graph = self.graph.to_mut();
        let rate =
            |(&place, &part): (&usize, &Node)| graph.mul(system.arrangement.factors[place], part);
        let rates: Vec<Node> = places.iter().zip(varying).map(rate).collect();
        let gradients = graph.gradients(&rates, reads::STATE, |_, op| matches!(op, Op::Symbol(_)));
        let divisors = graph.divisors(&rates, reads::STATE);
        let rounding = graph.rounding_bounds(&rates, reads::STATE);
        let in_subsystem = |JacobianEntry { row, state, derivative }| {
            ((row, self.local_places[system.place(state)]), derivative)
        };
        let (pattern, entries): (Vec<_>, Vec<_>) =
            graph.jacobian_entries(gradients).map(in_subsystem).unzip();
        if graph.exhausted() || pattern.len() > MAX_JACOBIAN_ENTRIES {
            return Err(MethodError::TooLargeForNewton);
        }
        let formulas = self.formulas([&rates[..], &rounding, &entries, &divisors].concat());
        Ok(Jacobian { formulas, pattern, divisors: divisors.len() })
    }

    fn formulas(&self, roots: Vec<Node>) -> Formulas {
        Formulas(self.graph.plan(roots))
    }
}
