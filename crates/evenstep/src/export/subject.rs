//! Describes a lowered model to the printer of C: its names, what a program gives, and what that reads.

use evenstep_core::internal::Real;
use evenstep_equations::is_internal;
use evenstep_export::{Parameter, Port, Subject};
use evenstep_runtime::{Program, Task};
use evenstep_tape::{Circuit, FunctionCode, Place, Signature, Tape, stores_of, varies};

use super::exporter::Exporter;
use crate::lowering::Lowered;
use crate::parameters::Parameters;

impl Exporter<'_> {
    pub(super) fn subject<'s>(
        &'s self,
        parameters: &Parameters,
        lowered: &'s Lowered,
    ) -> Subject<'s> {
        let contents = &self.model.contents;
        let program = &lowered.program;
        let mut cell_names = vec![String::new(); program.layout.states.len()];
        for (name, &cell) in contents.signals.iter().zip(&program.layout.states) {
            cell_names[cell].clone_from(name);
        }
        cell_names.extend_from_slice(contents.held());
        let names = self.model.parameters();
        let given = self
            .given
            .iter()
            .map(|&it| Parameter { name: names[it].clone(), default: self.values[it] });
        let ports = self.ports(lowered);
        Subject {
            stem: self.stem,
            description: &self.description,
            precision: self.precision,
            program,
            member: &lowered.members[0],
            has_plant: self.blocks.is_empty(),
            cell_names,
            slot_names: names,
            parameters: given.collect(),
            outputs: self
                .outputs()
                .iter()
                .map(|&signal| contents.signals[signal].clone())
                .collect(),
            slots: self.record_slots(parameters, &lowered.slots[0], &ports),
            inputs: ports.into_iter().map(|(_, port)| port).collect(),
            observe: self.record_outputs(program, lowered.slots[0].len()),
            plain_step: lowered.plain_step.as_ref(),
            history_peaks: &self.history_peaks,
        }
    }

    /// The numbers of the signals that a program reads: those that are recorded, or all of the blocks'.
    pub(super) fn outputs(&self) -> Vec<usize> {
        let contents = &self.model.contents;
        let is_of_blocks = |&signal: &usize| {
            let owner =
                contents.held_place(signal).and_then(|held| contents.diagram.block_of(held));
            owner.is_some_and(|owner| self.blocks.iter().any(|it| it == owner))
                && !is_internal(&contents.signals[signal])
        };
        match self.blocks.is_empty() {
            true => contents.record.clone(),
            false => (0..contents.signal_count()).filter(is_of_blocks).collect(),
        }
    }

    /// What a program gives, each with the number of its signal: the inputs with no file, and then the cuts.
    fn ports(&self, lowered: &Lowered) -> Vec<(usize, Port)> {
        let contents = &self.model.contents;
        let program = &lowered.program;
        let port = |signal: usize, default, cell| {
            (signal, Port { name: contents.signals[signal].clone(), default, cell })
        };
        let mut ports = Vec::new();
        for input in contents.diagram.live_inputs() {
            if program.schedule.iter().any(|entry| entry.task == Task::Input(input.number)) {
                let defaults = &lowered.members[0].inputs[input.number].before;
                for (held, &default) in input.signals.zip(defaults) {
                    let signal = contents.find_signal(&contents.held()[held]).expect("it is held");
                    ports.push(port(signal, default, program.layout.held.start + held));
                }
            }
        }
        ports.extend(
            lowered
                .cuts
                .iter()
                .map(|cut| port(cut.signal, self.first_values[cut.signal], cut.cell)),
        );
        ports
    }

    /// What [`Subject::slots`] describes. `own` are those of the exporter's run.
    fn record_slots(&self, parameters: &Parameters, own: &[f64], ports: &[(usize, Port)]) -> Tape {
        let contents = &self.model.contents;
        let system = contents.system();
        let circuit = Circuit::default();
        // A constant is made from a wire of its circuit, and a model may be given nothing. So load a spare.
        let count = self.given.len() + ports.len();
        let wires = circuit.load_all(Place::Input, count + 1, varies::WITH_STATE);
        let (given, inputs) = wires[..count].split_at(self.given.len());
        let spare = wires[count];
        let constant = |value: f64| spare.constant(value);

        // A trim has found its initial state already, and blocks alone need none.
        let has_own_start = contents.trimming.is_none() && self.blocks.is_empty();

        // The slots are the parameters, then the initial states, and last the step.
        let step = own.len() - 1;
        let first_state = step - system.layout().states;
        let follows = parameters.following(&self.given);
        // A slot that is computed below starts as the spare. Its own value would add a constant to the
        // tape, and then the code would differ with the parameters, as if they were built in.
        let first_wire = |slot: usize| match (first_state..step).contains(&slot) {
            true if has_own_start => spare,
            true if !self.blocks.is_empty() => constant(0.0),
            false if slot < first_state && follows.get(slot) == Some(&true) => spare,
            _ => constant(own[slot]),
        };
        let mut slots = Vec::from_iter((0..own.len()).map(first_wire));
        self.given.iter().zip(given).for_each(|(&index, &wire)| slots[index] = wire);
        parameters.update_followers(&self.given, &mut slots);
        if has_own_start {
            let read = system.inputs().iter().filter_map(|input| contents.find_signal(&input.name));
            let read = Vec::from_iter(read.map(|signal| {
                let port = ports.iter().position(|(given, _)| *given == signal);
                port.map_or_else(|| constant(self.first_values[signal]), |port| inputs[port])
            }));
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
                self.outputs().iter().map(output).collect()
            },
        )
    }
}
