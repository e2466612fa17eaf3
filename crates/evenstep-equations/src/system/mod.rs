//! A system of ordinary differential equations, checked and solved for its rates.
//!
//! `build` leads the way from text to a [`System`]:
//!
//! 1. `declarations`, `orders` and `targets` find the states, the definitions and the initial values.
//! 2. `solve` isolates each highest derivative.
//! 3. `pairs` finds the positions and their velocities, and orders the states for stepping.
//! 4. `events` takes the `when` statements apart, and `start` plans the initial values.
//! 5. `impulses` notes the primes on piecewise expressions, which each run tests as it starts.
//!
//! A state has two indices. Its *signal* number follows the order of the equations, and its *place*
//! is its index in the layout that the stepping loops use.

mod build;
mod crossings;
mod declarations;
mod domain;
mod event_logic;
mod events;
mod groups;
mod holds;
mod impulses;
mod jump_search;
mod methods;
mod orders;
mod outputs;
mod pairs;
mod partition;
mod pieces;
mod solve;
mod start;
mod targets;
mod triggers;

use std::ops::Range;

use evenstep_core::internal::{Function, Layout, Real};

use crate::graph::{Binary, Graph, Node, Op, Plan, Symbol, reads};
use crate::inputs::{Input, Inputs};
pub use domain::{DomainTests, is_not_finite};
pub use event_logic::{EventLogic, EventRule};
pub use events::{Events, Gate};
pub use holds::{Barrier, EVENT_MEMORY, Hold, rest_code, rest_place};
use impulses::PiecewisePrimes;
pub use methods::{MethodError, step_operations};
pub use outputs::{Output, Outputs};
use pairs::Arrangement;
pub use partition::{Arguments, Formulas, Partition, Subsystem};
pub use start::Start;
use start::StartPlan;

/// Something that changes as a system is stepped.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    State { signal: usize, is_position: bool },
    Input(usize),
}

/// Equations as formulas of the state, the parameters, the inputs and time. It holds no values, so
/// it serves any number of runs.
#[derive(Clone, Debug)]
pub struct System {
    pub(crate) graph: Graph,
    /// The states' names, then the definitions'.
    signals: Vec<String>,
    parameters: usize,
    pub(crate) arrangement: Arrangement,
    /// The factor of each rate that is fixed for a run, such as 1/m.
    pub(crate) factors: Plan,
    /// The varying parts of all rates but the positions'.
    pub(crate) forces: Plan,
    pub(crate) definitions: Plan,
    pub(crate) events: Events,
    /// Whether a definition reads a derivative that a resting event can hold at 0.
    reads_rests: bool,
    start: StartPlan,
    piecewise_primes: PiecewisePrimes,
    inputs: Inputs,
}

/// An event at one state. Each number is 1 or 0.
pub struct EventStatus<R> {
    /// Where it is in the equations.
    pub span: Range<usize>,
    pub condition: R,
    /// Whether it would change something at once, in a run that started there.
    pub fires_at_start: R,
}

impl System {
    /// The states in the order of their equations, then the definitions as they are written.
    pub fn signals(&self) -> &[String] {
        &self.signals
    }

    pub fn inputs(&self) -> &[Input] {
        self.inputs.all()
    }

    /// The states and inputs that a signal is computed from. With `None`, those that the forces and
    /// the events read.
    pub fn sources(&self, signal: Option<usize>) -> Vec<Source> {
        let Events { crossings, values, .. } = &self.events;
        let of_step;
        let roots = match signal.map(|signal| (signal, signal.checked_sub(self.layout().states))) {
            None => {
                of_step = [&self.forces, &crossings.readings, values].map(Plan::roots).concat();
                &of_step
            }
            Some((_, Some(definition))) => &self.definitions.roots()[definition..=definition],
            Some((state, None)) => return vec![self.state_source(state)],
        };
        self.sources_under(roots)
    }

    /// The states and inputs that the forces alone read.
    pub fn force_sources(&self) -> Vec<Source> {
        self.sources_under(self.forces.roots())
    }

    fn sources_under(&self, roots: &[Node]) -> Vec<Source> {
        let source = |node| match self.graph.op(node) {
            Op::Symbol(Symbol::State(state)) => Some(self.state_source(state as usize)),
            Op::Symbol(Symbol::Input(input)) => Some(Source::Input(input as usize)),
            _ => None,
        };
        self.graph.reachable(roots, reads::STATE).into_iter().filter_map(source).collect()
    }

    fn state_source(&self, signal: usize) -> Source {
        Source::State { signal, is_position: self.place(signal) < self.layout().positions }
    }

    /// How many numbers of what the events remember its definitions are given: all, or none.
    pub fn memory_read(&self) -> usize {
        if self.reads_rests { EVENT_MEMORY * self.event_count() } else { 0 }
    }

    /// Whether a definition has a jump in it, as of an `if` or a `sign`. `signal` is its number.
    pub fn can_jump(&self, signal: usize) -> bool {
        let root = self.definition(signal);
        self.graph.reachable(&[root], reads::STATE | reads::TIME).into_iter().any(|node| {
            self.graph.is_jump(node)
                || matches!(
                    self.graph.op(node),
                    Op::Binary(Binary::Elementary(Function::Atan2), ..)
                )
        })
    }

    /// By place, whether an event can make that state jump or kink.
    pub fn reset_by_events(&self) -> Vec<bool> {
        let Layout { states, positions, .. } = self.layout();
        let mut is_reset = vec![false; states];
        for &place in self.events.all.iter().flat_map(|event| &event.targets) {
            is_reset[place] = true;
            if (positions..2 * positions).contains(&place) {
                is_reset[place - positions] = true;
            }
        }
        is_reset
    }

    pub fn layout(&self) -> Layout {
        self.arrangement.layout
    }

    /// Whether only events change the state at a place in the layout.
    pub fn is_discrete(&self, place: usize) -> bool {
        place >= self.layout().states - self.arrangement.discrete
    }

    /// Whether all that moves is positions and their velocities, under forces that ignore velocity.
    pub fn is_mechanical(&self) -> bool {
        let Layout { states, positions, separable } = self.layout();
        separable && positions > 0 && states == 2 * positions + self.arrangement.discrete
    }

    /// Where a signal stands in a row, which holds the states in layout order and then the
    /// definitions.
    pub fn place(&self, signal: usize) -> usize {
        self.arrangement.places.get(signal).copied().unwrap_or(signal)
    }

    /// Whether the state with this signal number changes between events.
    fn is_continuous(&self, state: usize) -> bool {
        !self.is_discrete(self.place(state))
    }

    /// Which of a run's slots holds the initial value of the state with this signal number.
    pub(crate) fn initial_slot(&self, state: u32) -> usize {
        self.parameters + self.place(state as usize)
    }

    /// The node of a signal that is a definition.
    fn definition(&self, signal: usize) -> Node {
        self.definitions.roots()[signal - self.layout().states]
    }

    /// The node of any signal, in a copy of this system's graph.
    pub(crate) fn node_of_signal(&self, graph: &mut Graph, signal: usize) -> Node {
        if signal < self.layout().states {
            graph.symbol(Symbol::State(signal as u32))
        } else {
            self.definition(signal)
        }
    }

    /// The name of a velocity or first-order state that some force reads.
    pub fn read_by_forces(&self) -> Option<&str> {
        self.arrangement.read_by_forces.map(|state| self.signals[state].as_str())
    }

    /// Each state's rate, in layout order, in a copy of the graph.
    pub(crate) fn rates(&self) -> (Graph, Vec<Node>) {
        let mut graph = self.graph.clone();
        let Arrangement { factors, varying, .. } = &self.arrangement;
        let rates =
            factors.iter().zip(varying).map(|(&factor, &part)| graph.mul(factor, part)).collect();
        (graph, rates)
    }

    /// The value of one signal, where `state` is as `System::evaluate` takes it. It
    /// compiles nothing, and on doubles is slow.
    pub fn signal<R: Real>(&self, signal: usize, slots: &[R], state: &[R], t: R) -> R {
        match signal.checked_sub(self.layout().states) {
            Some(index) => {
                let plan = self.graph.plan(vec![self.definitions.roots()[index]]);
                self.evaluate(&self.graph, &plan, slots, state, t)[0]
            }
            None => state[self.place(signal)],
        }
    }

    /// The states' rates in the order of their signals, with arguments as for [`System::signal`]. One
    /// that a resting event holds is 0.
    pub fn rate_values<R: Real>(&self, slots: &[R], state: &[R], t: R) -> Vec<R> {
        let (mut graph, mut rates) = self.rates();
        let held = holds::held_conditions(&mut graph, &self.events.all, rates.len());
        for (rate, is_held) in rates.iter_mut().zip(held) {
            *rate = is_held.and_then(|it| graph.choice(it, None, Some(*rate))).unwrap_or(*rate);
        }
        let rates = self.arrangement.places.iter().map(|&place| rates[place]).collect();
        self.evaluate(&graph, &graph.plan(rates), slots, state, t)
    }

    /// Likewise, how each event that assigns anything stands.
    pub fn resetting_events<R: Real>(&self, slots: &[R], state: &[R], t: R) -> Vec<EventStatus<R>> {
        let conditions = self.graph.plan(self.events.all.iter().map(|it| it.condition).collect());
        let conditions = self.evaluate(&self.graph, &conditions, slots, state, t);
        let new_values = self.evaluate(&self.graph, &self.events.values, slots, state, t);
        let status = |(event, condition): (&events::Event, R)| {
            let no = t.constant(0.0);
            let mut fires_at_start =
                if event.triggers.thresholds.is_empty() { no } else { condition };
            for &mode in &event.triggers.modes {
                let is_set = new_values[event.first_value + mode].equal(state[event.targets[mode]]);
                fires_at_start = is_set.select(fires_at_start, condition);
            }
            EventStatus { span: event.span.clone(), condition, fires_at_start }
        };
        let events = self.events.all.iter().zip(conditions);
        events.filter(|(event, _)| !event.targets.is_empty()).map(status).collect()
    }

    /// Whether the rate of some state reads the time.
    pub fn rates_read_time(&self) -> bool {
        self.arrangement.varying.iter().any(|&part| self.graph.reads(part, reads::TIME))
    }

    /// The value of a definition that stays the same through a run with these `slots`.
    pub fn fixed_signal(&self, signal: usize, slots: &[f64]) -> Option<f64> {
        let root = self.definition(signal);
        self.graph.is_fixed(root).then(|| self.signal(signal, slots, &[], 0.0))
    }

    /// Whether a definition can change within a step, even if the inputs do not.
    pub fn moves_by_itself(&self, signal: usize) -> bool {
        let root = self.definition(signal);
        let is_state = |source: &Source| matches!(source, Source::State { .. });
        self.graph.reads(root, reads::TIME) || self.sources_under(&[root]).iter().any(is_state)
    }

    /// The values of all the definitions, computed as [`System::signal`] does.
    pub fn all_definitions<R: Real>(&self, slots: &[R], state: &[R], t: R) -> Vec<R> {
        self.evaluate(&self.graph, &self.definitions, slots, state, t)
    }

    /// The values of a plan's roots. `slots` are as [`Start`] holds them. `state` is in layout order,
    /// and ends with the inputs. Between those may be what the events remember; if not, none rests.
    pub(crate) fn evaluate<R: Real>(
        &self,
        graph: &Graph,
        plan: &Plan,
        slots: &[R],
        state: &[R],
        t: R,
    ) -> Vec<R> {
        let (state, inputs) = state.split_at(state.len().saturating_sub(self.inputs().len()));
        self.evaluate_at(graph, plan, Arguments { slots, state, inputs, t, inner_time: t })
    }

    /// Likewise, with the inputs apart from the state.
    fn evaluate_at<R: Real>(&self, graph: &Graph, plan: &Plan, at: Arguments<R>) -> Vec<R> {
        graph.evaluate(plan, at.t, |symbol| match symbol {
            Symbol::Parameter(index) => at.slots[index as usize],
            Symbol::Initial(index) => at.slots[self.initial_slot(index)],
            Symbol::State(index) => at.state[self.place(index as usize)],
            Symbol::Input(index) => at.inputs[index as usize],
            Symbol::Time => at.t,
            Symbol::InnerTime => at.inner_time,
            Symbol::Rest(event) => {
                let code = at.state.get(self.layout().states + rest_place(event as usize));
                code.copied().unwrap_or_else(|| at.t.constant(0.0))
            }
            Symbol::Highest(_) | Symbol::Deferred(_) => {
                unreachable!("the equations are solved for these")
            }
        })
    }
}
