//! A linear model that is partly continuous and partly sampled.
//!
//! Some of its variables *flow*: their rates are linear in all the variables. The others hold their
//! values, except when an *update* assigns to them. Blocks, delay lines and filters are all updates.

use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::{Cadence, Task};

use super::delays::Approximant;
use super::filter::SteadyFilter;
use super::slopes::Slopes;
use super::{delays, refuse_size};
use crate::timing::Timing;

/// A linear combination of variables: the number of each, and its coefficient.
pub type Terms = Vec<(usize, f64)>;

/// A variable, and the terms that give its rate in a flow, or its new value in an update.
pub struct Equation {
    pub variable: usize,
    pub terms: Terms,
}

pub struct Update {
    pub cadence: Cadence,
    /// How long after its tick it happens, as a part of a step. Only a `delay` is not at a tick.
    pub offset: f64,
    /// They all read the values from before it.
    pub assignments: Vec<Equation>,
    /// Whether it is where a loop is broken. The variable of its one assignment then takes an input,
    /// and the terms become an output.
    pub is_break: bool,
}

#[derive(Default)]
pub struct Hybrid {
    /// By variable.
    pub names: Vec<String>,
    pub flows: Vec<Equation>,
    /// Those at one moment happen in this order.
    pub updates: Vec<Update>,
    /// The variables that are states of the result even if they matter to no input or output.
    pub kept: Vec<usize>,
    /// Where a sampled loop is broken, there are none of these two.
    pub inputs: Vec<usize>,
    pub outputs: Vec<Terms>,
    pub approximants: Vec<Approximant>,
    pub notes: Vec<String>,
}

impl Update {
    pub fn at_ticks(cadence: Cadence, assignments: Vec<Equation>) -> Update {
        Update { cadence, offset: 0.0, assignments, is_break: false }
    }
}

/// The assignments that move a shift register on by one, with `newest` going into its first variable.
pub fn shifted(register: &[usize], newest: Terms) -> Vec<Equation> {
    let older = register.iter().map(|&variable| vec![(variable, 1.0)]);
    let values = [newest].into_iter().chain(older);
    register.iter().zip(values).map(|(&variable, terms)| Equation { variable, terms }).collect()
}

impl Hybrid {
    pub fn new(slopes: &Slopes, timing: &Timing) -> Result<Hybrid> {
        let parts = &slopes.function.parts;
        let states = slopes.states.iter().filter(|&&state| slopes.is_relevant(state));
        let outputs =
            slopes.ports.outputs.iter().map(|&signal| slopes.terms(parts.signals[signal]));
        let mut hybrid = Hybrid {
            names: slopes.function.names.clone(),
            flows: states
                .map(|&state| Equation { variable: state, terms: slopes.terms(parts.rates[state]) })
                .collect(),
            kept: if slopes.ports.is_open { Vec::new() } else { slopes.states.clone() },
            inputs: slopes.inputs.clone(),
            outputs: outputs.collect(),
            ..Hybrid::default()
        };
        hybrid.add_blocks(slopes, timing)?;
        delays::add_sensor_lines(&mut hybrid, slopes)?;
        if slopes.ports.is_open {
            hybrid.break_loop(slopes)?;
        }
        delays::add_delays(&mut hybrid, slopes, timing.dt.to_f64())?;
        Ok(hybrid)
    }

    /// Adds the variables of a shift register, with the newest first.
    pub fn add_register(&mut self, name: &str, length: u64) -> Result<Vec<usize>> {
        refuse_size(usize::try_from(length).unwrap_or(usize::MAX))?;
        let first = self.names.len();
        self.names.extend((0..length).map(|age| format!("{name}[{age}]")));
        Ok((first..self.names.len()).collect())
    }

    fn add_blocks(&mut self, slopes: &Slopes, timing: &Timing) -> Result<()> {
        let parts = &slopes.function.parts;
        let mut filters = Vec::new();
        for (number, filter) in parts.filters.iter().enumerate() {
            let mut stages = parts.stages.iter();
            let update = stages.find(|stage| stage.task == Some(Task::FilterUpdate(number)));
            let update = update.filter(|_| slopes.is_relevant(filter.estimate.start));
            let steady =
                update.map(|it| SteadyFilter::new(self, slopes, filter, it.cadence.period, timing));
            filters.push(steady.transpose()?);
        }
        for stage in &parts.stages {
            let filter = |number: usize| filters[number].iter();
            match stage.task {
                Some(Task::FilterCollect { filter: number, source }) => {
                    self.updates.extend(filter(number).map(|filter| filter.collection(source)))
                }
                Some(Task::FilterUpdate(number)) => {
                    self.updates.extend(filter(number).flat_map(SteadyFilter::calls))
                }
                Some(Task::FilterLatch(number)) => {
                    self.updates.extend(filter(number).map(SteadyFilter::latch))
                }
                _ => {
                    let relevant =
                        stage.assignments.iter().filter(|it| slopes.is_relevant(it.variable));
                    let assignments = relevant.map(|it| Equation {
                        variable: it.variable,
                        terms: slopes.terms(it.result),
                    });
                    self.updates.push(Update::at_ticks(stage.cadence, assignments.collect()));
                }
            }
        }
        self.updates.retain(|update| !update.assignments.is_empty());
        Ok(())
    }

    /// The output is minus what comes back, as is usual for the loop gain of negative feedback.
    fn break_loop(&mut self, slopes: &Slopes) -> Result<()> {
        let cut = &slopes.function.parts.cuts[0];
        let returned =
            Vec::from_iter(slopes.terms(cut.own).into_iter().map(|(it, slope)| (it, -slope)));
        let Some(cell) = cut.cell else {
            self.outputs.push(returned);
            return Ok(());
        };

        // The injected signal changes whenever the block's own output does.
        self.inputs.clear();
        let mut updates = Vec::new();
        for update in std::mem::take(&mut self.updates) {
            let is_writer = update.assignments.iter().any(|assignment| assignment.variable == cell);
            let assignments = vec![Equation { variable: cut.variable, terms: returned.clone() }];
            let injection =
                Update { is_break: true, ..Update::at_ticks(update.cadence, assignments) };
            updates.push(update);
            updates.extend(is_writer.then_some(injection));
        }
        self.updates = updates;
        if !self.updates.iter().any(|update| update.is_break) {
            return Err(no_loop(&slopes.ports.input_names[0]));
        }
        Ok(())
    }

    /// Puts `terms` in the place of a variable, wherever that is read.
    pub fn substitute(&mut self, variable: usize, terms: &Terms) {
        let assigned = self.updates.iter_mut().flat_map(|update| &mut update.assignments);
        let equations = self.flows.iter_mut().chain(assigned);
        let all = equations.map(|equation| &mut equation.terms).chain(&mut self.outputs);
        all.for_each(|own| substitute(own, variable, terms));
    }
}

pub fn substitute(own: &mut Terms, variable: usize, terms: &Terms) {
    let factors = own.extract_if(.., |term| term.0 == variable).map(|term| term.1);
    if let Some(factor) = factors.reduce(|a, b| a + b) {
        own.extend(terms.iter().map(|&(other, coefficient)| (other, factor * coefficient)));
    }
}

pub fn no_loop(signal: &str) -> Error {
    Error::input(
        format!("no feedback loop passes through `{signal}` at this point"),
        "name a signal of the loop; a relay, a dead zone or a gain of 0 also breaks it",
    )
}
