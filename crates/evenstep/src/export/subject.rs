//! Lowers a model for the printer of C, and finds which of its parameters a C program can change.

use evenstep_core::internal::Real;
use evenstep_diagnostics::{Error, Result, printable};
use evenstep_export::{Setting, Subject};
use evenstep_runtime::{Member, Program};
use evenstep_tape::{Circuit, FunctionCode, Place, Signature, Tape, stores_of, varies};

use crate::lowering::{Launch, Lowered};
use crate::model::Model;
use crate::parameters::{Parameters, whole_name};
use crate::report::title_of;
use crate::settings::{Path, Settings};
use crate::steady::{SearchScope, Trimmer};
use crate::timing::Timing;

/// A step keeps some copies of the state on the stack.
const MAX_STATES: usize = 2000;
/// Other values for a parameter, each as a factor and a term. One that is rounded to whole steps must
/// change too, so they are far apart, and a narrow range must still hold one.
const TRIALS: [[f64; 2]; 5] = [[2.0, 0.0], [0.5, 0.0], [1.0, 1.0], [1.0, 0.0625], [0.9375, 0.0]];

pub struct Exporter<'a> {
    model: &'a Model,
    settings: Settings,
    timing: Timing,
    stem: &'a str,
    parameters: Parameters,
    /// By parameter.
    values: Vec<f64>,
    /// The parameters that a C program gives.
    given: Vec<usize>,
    description: Vec<String>,
}

impl<'a> Exporter<'a> {
    pub fn new(model: &'a Model, settings: &Settings, stem: &'a str) -> Result<Exporter<'a>> {
        let contents = &model.contents;
        contents.require_equations("be exported")?;
        let states = contents.system().layout().states;
        if states > MAX_STATES {
            let message =
                format!("an exported model has at most {MAX_STATES} states, and this has {states}");
            return Err(Error::input(message, "use fewer"));
        }
        if !contents.diagram.delays.is_empty() {
            let help = "give the `delay` to a sensor, where it counts whole steps";
            return Err(Error::input(
                "a model with `delay(…)` in its equations cannot be exported",
                help,
            ));
        }
        let timing = contents.lengths.overridden_by(settings.lengths)?;
        let parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        let values = parameters.evaluate(&contents.source)?;
        let is_solved_for =
            |index: &usize| contents.trimming.iter().any(|it| it.parameters.contains(index));
        let given = parameters.independent().filter(|index| !is_solved_for(index)).collect();

        let method = contents.chosen_method(settings);
        let heading = format!("{}, stepped by {method} with dt = {}.", title_of(model), timing.dt);
        let equations = contents.equations.all().unwrap_or_default().trim().lines();
        let description =
            [heading, String::new()].into_iter().chain(equations.map(|line| format!("    {line}")));
        let settings = Settings { path: Path::Scalar, is_exported: true, ..settings.clone() };
        Ok(Exporter {
            model,
            settings,
            timing,
            stem,
            parameters,
            values,
            given,
            description: description.collect(),
        })
    }

    /// Stops offering the parameters that the lowering uses for more than arithmetic, such as a sensor's
    /// delay. Those are the ones with which the printed code changes. Returns their names.
    pub fn fix_built_in_parameters(&mut self) -> Result<Vec<String>> {
        let source = &self.model.contents.source;
        let code = self.print(|subject| subject.code())?;
        let names = self.parameters.names.all();
        let mut fixed = Vec::new();
        let mut given = Vec::new();
        for elements in self.given.chunk_by(|&a, &b| whole_name(&names[a]) == whole_name(&names[b]))
        {
            let changed = |[factor, term]: [f64; 2]| {
                let mut changed = self.parameters.clone();
                elements.iter().for_each(|&it| changed.set(it, factor * self.values[it] + term));
                changed
                    .evaluate(source)
                    .is_ok_and(|values| values != self.values)
                    .then_some(changed)
            };
            // A value that the model refuses, such as a lower limit above the upper, says nothing.
            let tried = TRIALS.into_iter().filter_map(changed);
            let mut printed = tried
                .filter_map(|it| self.print_with(&it, |subject| subject.code()).ok())
                .take(2)
                .peekable();
            let sets_size = self.parameters.check_can_vary(elements).is_err();
            if !sets_size && printed.peek().is_some() && printed.all(|other| other == code) {
                given.extend(elements);
            } else {
                fixed.push(printable(&whole_name(&names[elements[0]])));
            }
        }
        self.given = given;
        Ok(fixed)
    }

    pub fn print<T>(&self, print: impl FnOnce(&Subject) -> Result<T>) -> Result<T> {
        self.print_with(&self.parameters, print)
    }

    /// The defaults in the C are those of the exporter's own parameters, whatever these are.
    fn print_with<T>(
        &self,
        parameters: &Parameters,
        print: impl FnOnce(&Subject) -> Result<T>,
    ) -> Result<T> {
        let Exporter { settings, timing, .. } = self;
        let contents = &self.model.contents;
        let mut parameters = parameters.clone();
        let steady = Trimmer::of(contents, settings, timing)
            .map(|it| it.find(&parameters, SearchScope::Near))
            .transpose()?;
        steady.iter().for_each(|point| point.set_free(&mut parameters));
        let runs = [parameters.of_run(&contents.source, settings.own_step(timing.dt)?)?];
        let launch = Launch { model: contents, settings, timing, runs: &runs, is_batch: false };
        let start = steady.map(|point| point.start);
        launch.lower_for(start.as_slice(), |lowered| print(&self.subject(&parameters, &lowered)?))
    }

    fn subject<'s>(&'s self, parameters: &Parameters, lowered: &'s Lowered) -> Result<Subject<'s>> {
        let contents = &self.model.contents;
        let program = &lowered.program;
        let member = &lowered.members[0];
        self.refuse_unprintable(program, member)?;

        let mut cell_names = vec![String::new(); program.layout.states.len()];
        for (name, &cell) in contents.signals.iter().zip(&program.layout.states) {
            cell_names[cell].clone_from(name);
        }
        cell_names.extend_from_slice(contents.held());
        let setting = |(name, &default): (&String, &f64)| Setting { name: name.clone(), default };
        let given =
            self.given.iter().map(|&index| (&parameters.names.all()[index], &self.values[index]));
        let defaults = member.inputs.iter().flat_map(|input| &input.before);
        Ok(Subject {
            stem: self.stem,
            description: &self.description,
            program,
            member,
            cell_names,
            parameters: given.map(setting).collect(),
            inputs: contents.held().iter().zip(defaults).map(setting).collect(),
            outputs: contents
                .record
                .iter()
                .map(|&signal| contents.signals[signal].clone())
                .collect(),
            slots: self.record_slots(parameters, &lowered.slots[0]),
            observe: self.record_outputs(program, lowered.slots[0].len()),
        })
    }

    fn refuse_unprintable(&self, program: &Program, member: &Member) -> Result<()> {
        let contents = &self.model.contents;
        if let Some(block) = program.externals.first() {
            let name = contents.diagram.block_of(block.outputs.start - program.layout.held.start);
            let message =
                format!("the custom block `{}` cannot be exported", name.unwrap_or_default());
            return Err(Error::input(message, "write it as a block of equations"));
        }
        for (spec, settings) in program.inputs.iter().zip(&member.inputs) {
            let keys = [
                (settings.log.is_some(), "a file"),
                (settings.turns.is_some(), "linear interpolation"),
                (settings.delay != 0, "a `delay`"),
                (settings.timeout.is_some(), "a `timeout`"),
                (settings.pll.is_some(), "a clock of its own"),
            ];
            if let Some((_, key)) = keys.into_iter().find(|&(is_given, _)| is_given) {
                let message =
                    format!("the input `{}` has {key}, and cannot be exported", spec.name);
                return Err(Error::input(
                    message,
                    "remove that, and let the C program set it at each step",
                ));
            }
        }
        Ok(())
    }

    /// What [`Subject::slots`] describes. `own` are those of the exporter's run.
    fn record_slots(&self, parameters: &Parameters, own: &[f64]) -> Tape {
        let contents = &self.model.contents;
        let system = contents.system();
        let circuit = Circuit::default();
        // One more, so that there is a wire to make constants from.
        let count = self.given.len() + contents.diagram.input_signals();
        let wires = circuit.load_all(Place::Input, count + 1, varies::WITH_STATE);
        let (given, inputs) = wires[..count].split_at(self.given.len());
        let constant = |value: f64| wires[count].constant(value);

        // What is computed gets no constant first, since that could change how the tape is numbered.
        let first_state = own.len() - 1 - system.layout().states;
        let mut is_computed = parameters.following(&self.given);
        is_computed.resize(first_state, false);
        is_computed.resize(own.len() - 1, contents.trimming.is_none());
        is_computed.push(false);
        let first_wire =
            |(&value, is_computed)| if is_computed { wires[count] } else { constant(value) };
        let mut slots = Vec::from_iter(own.iter().zip(is_computed).map(first_wire));
        self.given.iter().zip(given).for_each(|(&index, &wire)| slots[index] = wire);
        parameters.update_followers(&self.given, &mut slots);
        // A trim has found its initial state already.
        if contents.trimming.is_none() {
            let read = contents.held_read_by(system).into_iter();
            let read = Vec::from_iter(
                read.map(|held| inputs.get(held).copied().unwrap_or(constant(f64::NAN))),
            );
            let initial = system.initial_values(
                &slots[..first_state],
                &read,
                constant(contents.start.to_f64()),
            );
            for (signal, value) in initial.into_iter().enumerate() {
                slots[first_state + system.place(signal)] = value;
            }
        }
        circuit.tape(&stores_of(Place::Output, &slots))
    }

    /// What [`Subject::observe`] describes.
    fn record_outputs(&self, program: &Program, slots: usize) -> FunctionCode {
        let contents = &self.model.contents;
        let system = contents.system();
        let layout = &program.layout;
        let states = layout.states.len();
        FunctionCode::record(
            Signature { slots, settings: 1, arguments: program.tapes.cells },
            |given| {
                let cells = &given.arguments;
                let memory = layout.event_memory.clone().take(system.memory_read());
                let inputs =
                    contents.held_read_by(system).into_iter().map(|held| layout.held.start + held);
                let read =
                    Vec::from_iter((0..states).chain(memory).chain(inputs).map(|cell| cells[cell]));
                let definitions = system.all_definitions(&given.slots, &read, given.settings[0]);
                let output = |&signal: &usize| match contents.held_place(signal) {
                    Some(held) => cells[layout.held.start + held],
                    None if signal < states => cells[layout.states[signal]],
                    None => definitions[signal - states],
                };
                contents.record.iter().map(output).collect()
            },
        )
    }
}
