//! A model's block diagram: its inputs, blocks and metrics.
//!
//! Reading checks all that does not depend on the parameters' values. It has two passes, because
//! the plant and the diagram read each other's signals: [`DeclaredDiagram::read`] names the
//! outputs, and [`DeclaredDiagram::complete`] parses the expressions once the plant's signals are
//! known.
//!
//! When a run starts, [`Diagram::plan`] lays out its *cells* (the numbers that it stores) and its
//! *stages* (the pieces of work in a tick). `lowering` turns those into a program.
//!
//! The output of an input or a block is a *held* signal: it keeps its value between updates (a
//! zero-order hold), unless its input is interpolated. Its cell comes after the plant's states.

mod blocks;
mod inputs;
mod keys;
mod live_inputs;
mod metrics;
pub mod plan;
mod shapes;
mod time_key;

use std::collections::HashSet;
use std::ops::Range;

pub use blocks::read_period;
use blocks::{CheckedBlockTable, DeclaredBlock};
pub use blocks::{ContinuousBlock, bracketed, signal_part};
use evenstep_core::Time;
use evenstep_core::internal::Clock;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{
    Arrays, DelayNames, Input, ParameterScope, Problem, check_name, delays_in, is_internal,
};
use inputs::{CheckedInputTable, Origin};
pub use inputs::{Columns, Logged, PlacedInputs, Subscription, TableColumns};
pub use keys::{KeyReader, PlantSignals, constants};
pub use live_inputs::{LiveInput, LiveSignal};
pub use metrics::Metric;
use plan::Planner;
use shapes::AnySignal;
pub use time_key::TimeKey;
use toml::Spanned;
use xxhash_rust::xxh3::Xxh3Default;

use crate::file::diagram::{DiagramTables, MetricTable, OpenedFmu};
use crate::file::format::Scalar;
use crate::file::{Cursor, PART_EQUATIONS, Source, add_keys, has_noise};

/// The checked inputs, blocks and metrics of a model. A model may have none.
#[derive(Debug)]
pub struct Diagram {
    /// The names of the inputs' signals and then of the blocks', in the order in which they are
    /// written.
    pub held: Vec<String>,
    inputs: Vec<CheckedInputTable>,
    origin: Origin,
    blocks: Vec<CheckedBlockTable>,
    pub metrics: Vec<Metric>,
    /// The place of each `delay` in the plant's equations. Their signals are the last that are held.
    pub delays: Vec<Range<usize>>,
}

/// A diagram after the first pass: its inputs are read and its signals are named, but the
/// expressions of its blocks and metrics are not yet parsed.
pub struct DeclaredDiagram {
    diagram: Diagram,
    blocks: Vec<DeclaredBlock>,
    metrics: Vec<(String, MetricTable)>,
}

impl DeclaredDiagram {
    /// `plant` is the text of `[system]`, from which the blocks may take their shapes.
    pub fn read(
        source: &Source,
        tables: DiagramTables,
        origin: &Option<Spanned<Scalar>>,
        parameters: &ParameterScope,
        plant: Option<&str>,
    ) -> Result<DeclaredDiagram> {
        let DiagramTables { inputs, mut blocks, metrics } = tables;
        let root = Cursor::new(source);
        let origin = Origin::read(source, origin, &inputs)?;

        // Check that each name is valid, and is used only once.
        let names = (inputs.entries.iter().map(|(name, _)| ("inputs", name)))
            .chain(blocks.entries.iter().map(|(name, _)| ("blocks", name)))
            .chain(metrics.entries.iter().map(|(name, _)| ("metrics", name)));
        let mut taken = HashSet::new();
        for (table, name) in names {
            let at = root.key(table).key(name);
            check_name(source.local_name(name))
                .map_err(|help| at.error(format!("`{name}` cannot be a name"), help))?;
            if parameters.contains(name) || !taken.insert(name) {
                let other =
                    if parameters.contains(name) { "a parameter" } else { "an input or a block" };
                return Err(
                    at.error(format!("`{name}` is defined twice: it is {other} too"), "rename one")
                );
            }
        }

        // Read the inputs, which depend on no other signal.
        let mut diagram = Diagram {
            held: Vec::new(),
            inputs: Vec::new(),
            origin,
            blocks: Vec::new(),
            metrics: Vec::new(),
            delays: Vec::new(),
        };
        for (name, table) in inputs.entries {
            let at = root.key("inputs").key(&name);
            let input = CheckedInputTable::read(&at, table, parameters, &mut diagram.held)?;
            diagram.inputs.push(input);
        }

        // Name the blocks' outputs.
        if has_noise(source) {
            blocks.entries.push(blocks::noise_counter());
        }
        let signals = AnySignal::settle(&root, parameters, plant, &diagram.held, &blocks.entries);
        let mut declared = Vec::new();
        for (name, table) in blocks.entries {
            let first = diagram.held.len();
            let at = root.key("blocks").key(&name);
            diagram.held.extend(blocks::outputs(&at, &table, parameters, &signals)?);
            declared.push(DeclaredBlock { name, table, outputs: first..diagram.held.len() });
        }
        Ok(DeclaredDiagram { diagram, blocks: declared, metrics: metrics.entries })
    }

    pub fn is_empty(&self) -> bool {
        self.diagram.inputs.is_empty() && self.blocks.is_empty() && self.metrics.is_empty()
    }

    /// Names the signals of the delays in the plant's equations.
    pub fn add_delays(&mut self, plant: &str, parameters: &ParameterScope) {
        let Diagram { held, delays, .. } = &mut self.diagram;
        *delays = delays_in(plant, parameters, &&held[..]);
        held.extend((0..delays.len()).flat_map(|delay| DelayNames(delay).segments()));
    }

    pub fn held(&self) -> &[String] {
        &self.diagram.held
    }

    /// The second pass: parses the blocks and the metrics, which may read the signals of `plant`.
    /// `in_equations` places a fault of its equations.
    pub fn complete(
        self,
        source: &Source,
        parameters: &ParameterScope,
        plant: PlantSignals,
        in_equations: impl Fn(Problem) -> Error,
    ) -> Result<Diagram> {
        let DeclaredDiagram { mut diagram, blocks, metrics } = self;
        let root = Cursor::new(source);

        // Refuse a name that the plant also defines.
        let inputs = diagram.inputs.iter().map(|input| ("inputs", &input.name));
        let others = blocks
            .iter()
            .map(|block| ("blocks", &block.name))
            .chain(metrics.iter().map(|(name, _)| ("metrics", name)));
        let arrays = Arrays::of(plant.names);
        if let Some((table, name)) = inputs
            .chain(others)
            .find(|(_, name)| plant.names.contains(name) || arrays.find(name).is_some())
        {
            let message = format!(
                "`{name}` is defined twice: the {} give it too",
                if plant.has_particles { "particles or equations" } else { "equations" }
            );
            return Err(root.key(table).key(name).error(message, "rename one"));
        }

        // Refuse an initial value that reads a block's output.
        let of_blocks = &diagram.held[diagram.input_signals()..];
        if let Some(Input { name, span }) =
            plant.system.read_at_start().into_iter().find(|input| of_blocks.contains(&input.name))
        {
            let message = match DelayNames::includes(&name) {
                true => "an initial value cannot read a delayed value".to_owned(),
                false => format!(
                    "an initial value cannot read `{name}`, because blocks run after it is set"
                ),
            };
            let problem = Problem {
                span,
                message,
                help: "give it in parameters and inputs".to_owned(),
                earlier: None,
            };
            return Err(in_equations(problem));
        }

        // Read the blocks.
        let reader = KeyReader::new(parameters, &plant, &diagram.held);
        let sources = blocks::sources(&diagram.inputs, &blocks);
        for DeclaredBlock { name, table, outputs } in blocks {
            let at = root.key("blocks").key(&name);
            diagram.blocks.push(CheckedBlockTable::read(
                &at,
                &table,
                outputs,
                &reader,
                &sources,
                &mut diagram.inputs,
            )?);
        }

        // Check the inputs' interpolation, and read the metrics.
        for input in &diagram.inputs {
            input.check_lag(&root.key("inputs").key(&input.name))?;
        }
        for (name, table) in metrics {
            diagram.metrics.push(Metric::read(
                &root.key("metrics").key(&name),
                &table,
                &reader,
                &diagram.inputs,
            )?);
        }
        Ok(diagram)
    }
}

impl Diagram {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
            && self.inputs.is_empty()
            && self.blocks.is_empty()
            && self.metrics.is_empty()
    }

    /// Lays out the inputs, the blocks and the metrics. `can_follow` says whether a signal is known
    /// between ticks, and is `None` if none is.
    pub fn plan<'m>(
        &'m self,
        planner: &mut Planner<'m>,
        can_follow: Option<&dyn Fn(&str) -> bool>,
    ) -> Result<()> {
        for (number, input) in self.inputs.iter().enumerate() {
            input.plan(self.metrics.iter().any(|metric| metric.at == Some(number)), planner);
        }

        // The blocks' outputs last from tick to tick, so they are part of the state.
        let outputs = planner.held_cells(&(self.input_signals()..self.held.len()));
        planner.memory.extend(outputs);

        // Sensors are laid out first, because a filter must know the cells of their samples.
        let periods = Vec::from_iter(self.periods(&planner.root, planner.runs));
        let (sensors, others): (Vec<_>, Vec<_>) =
            self.blocks.iter().partition(|block| block.is_sensor);
        sensors.into_iter().chain(others).try_for_each(|block| block.plan(&periods, planner))?;
        self.metrics.iter().try_for_each(|metric| metric.plan(planner, can_follow))
    }

    /// The periods of the blocks that give a valid `rate` or `period`.
    pub fn periods(&self, at: &Cursor, runs: &[Vec<f64>]) -> impl Iterator<Item = Time> {
        self.blocks.iter().filter_map(|block| block.period.as_ref()?.positive(at, runs).ok())
    }

    /// The logs of the run that has these parameters, placed on its clock.
    pub fn place_inputs(
        &self,
        source: &Source,
        clock: Clock,
        parameters: &[f64],
        holds_logs: bool,
    ) -> Result<PlacedInputs<'_>> {
        PlacedInputs::new(&self.inputs, self.origin, source, clock, parameters, holds_logs)
    }

    /// The parameters that the inputs' `keep` conditions read, and that so decide which rows of a
    /// log are used.
    pub fn row_filter_parameters(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().flat_map(|input| input.row_filter_parameters())
    }

    /// The blocks that give no `rate` or `period`, and so run once a step.
    pub fn blocks_without_period(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(|block| block.period.is_none()).map(|block| block.name.as_str())
    }

    /// The name of the block that gives a held signal, unless an input or a `delay` does.
    pub fn block_of(&self, signal: usize) -> Option<&str> {
        let block = self.blocks.iter().find(|block| block.outputs.contains(&signal))?;
        Some(&block.name)
    }

    /// Of the blocks that the model file has.
    pub fn block_names(&self) -> impl Iterator<Item = &str> {
        let written =
            self.blocks.iter().filter(|block| !is_internal(&self.held[block.outputs.start]));
        written.map(|block| block.name.as_str())
    }

    /// The number of the input that a block tracks, if that is a PLL.
    pub fn input_tracked_by(&self, block: &str) -> Option<usize> {
        self.inputs
            .iter()
            .position(|input| input.tracking.as_ref().is_some_and(|it| it.block == block))
    }

    pub fn custom_blocks(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(|block| block.is_custom).map(|block| block.name.as_str())
    }

    /// The blocks that run FMUs, by name.
    pub fn fmus(&self) -> impl Iterator<Item = (&str, &OpenedFmu)> {
        self.blocks.iter().filter_map(|block| Some((block.name.as_str(), block.fmu.as_ref()?)))
    }

    /// What a verdict on the step leaves out.
    pub fn unrefined_notes(&self) -> impl Iterator<Item = String> {
        self.fmus().map(|(name, _)| {
            format!(
                "the FMU of `{name}` was not refined, so the verdict leaves out the errors of its \
                 own solver and of its rate"
            )
        })
    }

    /// Whether an FMU forbids two runs at once in a process.
    pub fn allows_one_run(&self) -> bool {
        let mut interfaces = self.fmus().filter_map(|(_, opened)| opened.fmu.co_simulation().ok());
        interfaces.any(|interface| interface.allows_one_instance)
    }

    /// The names of the sensors that have a `resolution`.
    pub fn rounding_sensors(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(|block| block.rounds).map(|block| block.name.as_str())
    }

    pub fn metric_names(&self) -> impl Iterator<Item = &str> {
        self.metrics.iter().map(|metric| metric.name.as_str())
    }

    /// Whether a held signal is interpolated linearly, and so changes within a step.
    pub fn is_linear(&self, signal: usize) -> bool {
        self.inputs.iter().any(|input| input.is_linear() && input.signals.contains(&signal))
    }

    /// How many of the held signals are inputs'.
    pub fn input_signals(&self) -> usize {
        self.inputs.last().map_or(0, |input| input.signals.end)
    }

    /// A hash that identifies the diagram, apart from its logs' data.
    pub fn fingerprint(&self, source: &Source) -> u128 {
        let mut hasher = Xxh3Default::new();
        add_keys(&mut hasher, source, &["inputs"], &["file"]);
        add_keys(&mut hasher, source, &["blocks"], &["file"]);
        add_keys(&mut hasher, source, &["metrics", PART_EQUATIONS], &[]);
        self.fmus().for_each(|(_, opened)| hasher.update(&opened.hash.to_le_bytes()));
        // The keys are taken in sorted order, but the state is laid out in written order.
        for name in self.held.iter().map(String::as_str).chain(self.metric_names()) {
            hasher.update(format!("{name} ").as_bytes());
        }
        hasher.digest128()
    }
}
