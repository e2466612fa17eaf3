//! Records a [`ModelFunction`] from a model's equations and the stages of its tick.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use evenstep_core::internal::Real;
use evenstep_diagnostics::Result;
use evenstep_equations::{
    DelayNames, DelaySegment, EventStatus, SEGMENTS_PER_STEP, System, is_internal,
};
use evenstep_tape::{Differentiable, Wire};

use super::{
    Assignment, BlockStage, Cut, Delay, Filter, ModelFunction, Parts, Quaternion, Saturation,
    Selection, SensorLine, Snapshot,
};
use crate::diagram::plan::{
    FilterFormulas, MeasurementFormulas, Planner, SignalTable, Stage, StageBuilder,
};
use crate::model::Contents;
use crate::parameters::{Parameters, whole_name};

/// Numbers the variables: the cells first, and then the others.
struct Variables {
    names: Vec<String>,
    values: Vec<f64>,
    parameters: Vec<usize>,
    cuts: Vec<usize>,
    delays: Vec<usize>,
    estimates: Vec<Range<usize>>,
}

pub fn record(
    model: &Contents,
    parameters: &Parameters,
    planner: &Planner,
    stages: &[Stage],
    snapshot: &Snapshot,
    selection: &Selection,
) -> Result<ModelFunction> {
    // A definition is written into all that reads it, so to cut one the equations are read again.
    let definitions = selection.cuts.iter().filter(|&&signal| model.held_place(signal).is_none());
    let definitions = Vec::from_iter(definitions.map(|&signal| model.signals[signal].clone()));
    let text = model.equations.all().filter(|_| !definitions.is_empty());
    let scope = &model.parameters.names;
    let cut_system = text.map(|text| System::parse_cut(text, scope, &model.held(), &definitions));
    let cut_system = cut_system.transpose().map_err(|problem| model.in_equations(problem))?;
    let system = cut_system.as_ref().unwrap_or(model.system());

    let variables = Variables::number(model, planner, snapshot, selection);
    let table = signal_table(model, system, selection, &variables);
    let (differentiable, parts) = Differentiable::record(variables.names.len(), |wires, zero| {
        let mut recorder = Recorder {
            model,
            planner,
            table: &table,
            selection,
            variables: &variables,
            wires,
            t: zero.constant(snapshot.t),
            slots: Vec::new(),
            seen: Vec::new(),
        };
        recorder.slots = recorder.slots(parameters, snapshot);
        recorder.seen = recorder.cells();
        let mut results = Results(Vec::new());
        let parts = recorder.parts(stages, &mut results);
        (results.0, parts)
    });
    Ok(ModelFunction { differentiable, names: variables.names, point: variables.values, parts })
}

impl Variables {
    fn number(
        model: &Contents,
        planner: &Planner,
        snapshot: &Snapshot,
        selection: &Selection,
    ) -> Variables {
        let signals = model.signals[..planner.states].iter().chain(model.held());
        let mut names = Vec::from_iter(signals.cloned());
        let of_memory = |cell| planner.memory_names.get(&cell).cloned().unwrap_or_default();
        names.extend((names.len()..planner.cells).map(of_memory));
        let mut values = snapshot.cells.clone();
        let mut add = |name: String, value: f64| {
            names.push(name);
            values.push(value);
            values.len() - 1
        };

        let parameters = selection.parameters.iter().map(|&parameter| {
            add(model.parameters.names.all()[parameter].clone(), snapshot.parameters[parameter])
        });
        let parameters = parameters.collect();
        let cuts = selection
            .cuts
            .iter()
            .map(|&signal| add(model.signals[signal].clone(), value_of(model, snapshot, signal)));
        let cuts = cuts.collect();
        let delays = (0..model.diagram.delays.len()).map(|delay| add(format!("delay{delay}"), 0.0));
        let delays = delays.collect();
        let estimates = planner.planned_filters.iter().map(|filter| {
            let cells = filter.outputs.clone().take(filter.states);
            let added = Vec::from_iter(cells.map(|cell| {
                add(model.held()[cell - planner.states].clone(), snapshot.cells[cell])
            }));
            added[0]..added[0] + filter.states
        });
        let estimates = estimates.collect();
        Variables { names, values, parameters, cuts, delays, estimates }
    }
}

/// Of a definition or a held signal.
fn value_of(model: &Contents, snapshot: &Snapshot, signal: usize) -> f64 {
    let system = model.system();
    let (states, held) = snapshot.cells.split_at(system.layout().states);
    if let Some(place) = model.held_place(signal) {
        return held[place];
    }
    let slots = [snapshot.parameters.clone(), in_layout(system, &snapshot.initial_states)].concat();
    let mut arguments = in_layout(system, states);
    arguments.extend(model.held_read_by(system).into_iter().map(|place| held[place]));
    system.signal(signal, &slots, &arguments, snapshot.t)
}

/// Puts states that are in the order of their signals in the order that the equations take them in.
fn in_layout<T: Copy>(system: &System, states: &[T]) -> Vec<T> {
    let mut placed = states.to_vec();
    states.iter().enumerate().for_each(|(signal, &state)| placed[system.place(signal)] = state);
    placed
}

/// Its cells are the numbers of variables.
fn signal_table<'a>(
    model: &'a Contents,
    system: &'a System,
    selection: &Selection,
    variables: &Variables,
) -> SignalTable<'a> {
    let held = model.held().iter().map(String::as_str);
    let mut cells: HashMap<&str, usize> = held.zip(system.layout().states..).collect();
    for (&signal, &variable) in selection.cuts.iter().zip(&variables.cuts) {
        cells.entry(&model.signals[signal]).or_insert(variable);
    }
    SignalTable {
        input_cells: system.inputs().iter().map(|input| cells[input.name.as_str()]).collect(),
        cells,
        of_equations: system.signals().iter().map(String::as_str).zip(0..).collect(),
        system,
        hold_slot: model.parameters.names.hold_place(),
    }
}

struct Results<'c>(Vec<Wire<'c>>);

impl<'c> Results<'c> {
    /// Adds one, and returns its number.
    fn add(&mut self, wire: Wire<'c>) -> usize {
        self.0.push(wire);
        self.0.len() - 1
    }

    fn add_all(&mut self, wires: impl IntoIterator<Item = Wire<'c>>) -> Vec<usize> {
        wires.into_iter().map(|wire| self.add(wire)).collect()
    }

    fn assign(&mut self, writes: impl IntoIterator<Item = (usize, Wire<'c>)>) -> Vec<Assignment> {
        let assignment = |(variable, wire)| Assignment { variable, result: self.add(wire) };
        writes.into_iter().map(assignment).collect()
    }
}

struct Recorder<'a, 'm, 'c> {
    model: &'a Contents,
    planner: &'a Planner<'m>,
    table: &'a SignalTable<'a>,
    selection: &'a Selection<'a>,
    variables: &'a Variables,
    /// By variable.
    wires: &'a [Wire<'c>],
    t: Wire<'c>,
    slots: Vec<Wire<'c>>,
    /// What the plant and the stages read in place of each variable.
    seen: Vec<Wire<'c>>,
}

impl<'c> Recorder<'_, '_, 'c> {
    fn constants(&self, values: &[f64]) -> Vec<Wire<'c>> {
        values.iter().map(|&value| self.t.constant(value)).collect()
    }

    fn slots(&self, parameters: &Parameters, snapshot: &Snapshot) -> Vec<Wire<'c>> {
        let mut slots = self.constants(&snapshot.parameters);
        for (&parameter, &variable) in
            self.selection.parameters.iter().zip(&self.variables.parameters)
        {
            slots[parameter] = self.wires[variable];
        }
        parameters.update_followers(&self.selection.parameters, &mut slots);
        let initial_states = match self.selection.is_start {
            true => self.wires[..self.planner.states].to_vec(),
            false => self.constants(&snapshot.initial_states),
        };
        slots.extend(in_layout(self.table.system, &initial_states));
        slots.push(self.t.constant(self.planner.clock.dt().to_f64()));
        slots
    }

    fn cells(&self) -> Vec<Wire<'c>> {
        let states = self.planner.states;
        let constant = |cell: usize| self.t.constant(self.variables.values[cell]);
        let mut cells = self.wires.to_vec();
        cells[..states].copy_from_slice(&in_layout(self.table.system, &self.wires[..states]));
        for input in 0..self.model.diagram.input_signals() {
            if !self.selection.inputs.contains(&input) {
                cells[states + input] = constant(states + input);
            }
        }
        for (&signal, &variable) in self.selection.cuts.iter().zip(&self.variables.cuts) {
            if let Some(held) = self.model.held_place(signal) {
                cells[states + held] = self.wires[variable];
            }
        }

        // A delayed value is a cubic, clamped to the range of its past. The variable shifts it freely.
        for (delay, &variable) in self.variables.delays.iter().enumerate() {
            let own = self.cells_of_delay(delay);
            own.clone().for_each(|cell| cells[cell] = constant(cell));
            constant_terms(&own)
                .for_each(|cell| cells[cell] = constant(cell) + self.wires[variable]);
            let [least, greatest] = limits(&own);
            cells[least] = self.t.constant(f64::NEG_INFINITY);
            cells[greatest] = self.t.constant(f64::INFINITY);
        }
        cells
    }

    fn cells_of_delay(&self, delay: usize) -> Range<usize> {
        let first = self.planner.histories[delay].segments;
        first..first + DelayNames(delay).segments().len()
    }

    fn parts(&self, stages: &[Stage], results: &mut Results<'c>) -> Parts {
        let Recorder { model, planner, selection, variables, wires, .. } = *self;
        let system = self.table.system;
        let builder = StageBuilder::new(self.table, &self.slots, &self.seen, self.t);
        let arguments = builder.plant_arguments();

        // The signals as they are computed, and then as the cuts leave them.
        let mut signals = wires[..planner.states].to_vec();
        signals.extend(system.all_definitions(&self.slots, &arguments, self.t));
        let held = planner.held_cells(&(0..model.held().len()));
        signals.extend(&self.seen[held.clone()]);
        let mut cuts = Vec::new();
        for (&signal, &variable) in selection.cuts.iter().zip(&variables.cuts) {
            let cell = model.held_place(signal).map(|place| held.start + place);
            let own = results.add(cell.map_or(signals[signal], |cell| wires[cell]));
            cuts.push(Cut { variable, own, cell });
            signals[signal] = wires[variable];
        }
        let signals = results.add_all(signals);

        let result_of =
            |name: String| signals[model.find_signal(&name).expect("each delay has it")];
        let delay = |(delay, &variable): (usize, &usize)| Delay {
            variable,
            constant_terms: constant_terms(&self.cells_of_delay(delay)).collect(),
            limits: limits(&self.cells_of_delay(delay)),
            signal: result_of(DelayNames(delay).signal()),
            time: result_of(DelayNames(delay).time()),
        };
        let delays = variables.delays.iter().enumerate().map(delay).collect();

        let mut parts = Parts {
            rates: results.add_all(system.rate_values(&self.slots, &arguments, self.t)),
            expressions: results.add_all(selection.expressions.iter().map(|it| builder.value(it))),
            parameters: variables.parameters.clone(),
            stages: stages.iter().filter_map(|stage| self.stage(stage, results)).collect(),
            filters: (0..planner.planned_filters.len())
                .map(|filter| self.filter(filter, &builder, results))
                .collect(),
            memory: planner.memory.clone(),
            signals,
            cuts,
            delays,
            ..Parts::default()
        };
        for line in &planner.delays {
            // The first cell of a sample only says whether it was lost.
            let samples = line.arrived.clone().zip(wires[line.taken..].iter().copied()).skip(1);
            let samples = results.assign(samples);
            parts.lines.push(SensorLine { period: line.period, delay: line.delay, samples });
        }
        for saturation in &planner.saturations {
            let limits =
                saturation.limits.each_ref().map(|limit| results.add(builder.value(limit)));
            parts.saturations.push(Saturation { cell: saturation.cell, limits });
        }
        for event in system.resetting_events(&self.slots, &arguments, self.t) {
            let condition = results.add(event.condition);
            let fires_at_start = results.add(event.fires_at_start);
            parts.events.push(EventStatus { span: event.span, condition, fires_at_start });
        }
        parts.quaternions = self.quaternions(results);
        parts
    }

    fn quaternions(&self, results: &mut Results<'c>) -> Vec<Quaternion> {
        let mut by_name = BTreeMap::<String, Vec<usize>>::new();
        for (state, name) in self.model.signals[..self.planner.states].iter().enumerate() {
            by_name.entry(whole_name(name)).or_default().push(state);
        }
        let quaternion = |(name, states): (String, Vec<usize>)| {
            let squares = states.iter().map(|&state| self.wires[state] * self.wires[state]);
            let squared_length = results.add(squares.fold(self.t.constant(0.0), |a, b| a + b));
            Quaternion { name, states, squared_length }
        };
        by_name.into_iter().filter(|(_, states)| states.len() == 4).map(quaternion).collect()
    }

    /// `None` unless it belongs to one of the user's blocks.
    fn stage(&self, stage: &Stage, results: &mut Results<'c>) -> Option<BlockStage> {
        let block = stage.at.name();
        let is_own = |&held: &usize| {
            self.model.diagram.block_of(held) == Some(block)
                && !is_internal(&self.model.held()[held])
        };
        let outputs = (0..self.model.held().len()).filter(is_own);
        let outputs = Vec::from_iter(outputs.map(|held| self.planner.states + held));
        if outputs.is_empty() || !stage.at.path().starts_with("blocks.") {
            return None;
        }

        // A cut is outside the block, which still remembers its own outputs.
        let mut cells = self.seen.clone();
        outputs.iter().for_each(|&cell| cells[cell] = self.wires[cell]);
        let mut builder = StageBuilder::new(self.table, &self.slots, &cells, self.t);
        stage.record_on(&mut builder);
        Some(BlockStage {
            block: block.to_owned(),
            cadence: stage.cadence,
            assignments: results.assign(builder.into_pass()),
            task: stage.task,
            outputs,
        })
    }

    fn filter(
        &self,
        number: usize,
        builder: &StageBuilder<'_, 'c>,
        results: &mut Results<'c>,
    ) -> Filter {
        let planned = &self.planner.planned_filters[number];
        let estimate = self.variables.estimates[number].clone();
        let wires = (planned.recording)(builder, &self.wires[estimate.clone()]);
        let shown = self.wires[estimate.clone()].iter().chain(&wires.shown).copied();
        let shown = results.assign(planned.outputs.clone().zip(shown));
        let measurement = |measurement: &MeasurementFormulas<Wire<'c>>| MeasurementFormulas {
            source: measurement.source,
            residual: results.add(measurement.residual),
            noise: results.add(measurement.noise),
        };
        let formulas = FilterFormulas {
            measurements: wires.measurements.iter().map(measurement).collect(),
            rates: results.add_all(wires.rates),
            process_noise: results.add_all(wires.process_noise),
            initial_deviation: results.add_all(wires.initial_deviation),
            shown: results.add_all(wires.shown),
        };
        Filter {
            name: planned.name.clone(),
            estimate,
            outputs: planned.outputs.clone(),
            sources: planned.sources.clone(),
            formulas,
            shown,
        }
    }
}

/// Among the `cells` of a delay, its least and its greatest value, which follow the cubics.
fn limits(cells: &Range<usize>) -> [usize; 2] {
    [cells.end - 2, cells.end - 1]
}

/// Among the `cells` of a delay, the constant term of each cubic.
fn constant_terms(cells: &Range<usize>) -> impl Iterator<Item = usize> + use<> {
    let firsts = cells.clone().step_by(DelaySegment::<usize>::LENGTH).take(SEGMENTS_PER_STEP);
    firsts.map(|first| {
        DelaySegment::from_signals(std::array::from_fn(|part| first + part)).coefficients[0]
    })
}
