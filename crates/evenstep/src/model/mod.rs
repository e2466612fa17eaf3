//! A model: the contents of a model file, checked as far as is possible before a run.
//!
//! `file` parses the text into tables. `read` checks those, with the help of `parameters`,
//! `timing`, `scene` and `diagram`, and builds the [`Contents`]. Only ranges and indices depend on
//! the parameters' values, so one model serves any number of runs that agree on those. `lowering`
//! turns it into a program for each.
//!
//! Every signal has a number, which is its index in [`Contents::signals`]. The plant's signals come
//! first. The outputs of inputs and blocks follow, and are called *held* signals.

mod bundle;
mod exact;
pub mod failures;
mod notes;
mod plant_text;
mod read;
mod record;
mod trimming;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use bundle::{Bundle, Files, Origin, model_holding};
use evenstep_core::{Method, Time};
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{MethodError, System, fingerprint};
use exact::Exact;
use plant_text::PlantText;
pub use trimming::Trimming;

use xxhash_rust::xxh3::Xxh3Default;

use crate::diagram::Diagram;
use crate::file::format::ModelFile;
use crate::file::{Source, add_keys};
use crate::parameters::Parameters;
use crate::pictures::Pictures;
use crate::scene::SceneTables;
use crate::settings::Settings;
use crate::tables::Tables;
use crate::timing::Lengths;
use crate::topics::Publications;

/// A checked model. It never changes, and is cheap to clone and to share between threads.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) contents: Arc<Contents>,
}

/// What a [`Model`] holds, shared between its clones.
#[derive(Debug)]
pub(crate) struct Contents {
    pub source: Source,
    pub parameters: Parameters,
    pub tables: Tables,
    pub lengths: Lengths,
    /// The time of tick 0.
    pub start: Time,
    /// Record one tick in so many, if the file says.
    pub every: Option<u64>,
    /// The numbers of the signals to write.
    pub record: Vec<usize>,
    /// Whether `record` was given, or is every signal by default.
    pub names_record: bool,
    /// Whether tables get every particle, in place of those signals.
    pub records_frames: bool,
    pub equations: PlantText,
    /// The equations, parsed. There may be none, and they may stand beside particles.
    system: System,
    scene: Option<SceneTables>,
    /// Its inputs, blocks and metrics.
    pub diagram: Diagram,
    pub exact: Exact,
    pub pictures: Pictures,
    #[cfg_attr(not(feature = "live"), allow(dead_code))]
    pub publications: Publications,
    /// The steady state that its runs start from, if any.
    pub trimming: Option<Trimming>,
    scenarios: Vec<String>,
    /// The number of the first signal that the diagram gives.
    first_held: usize,
    /// `None` if the file names no method, or `auto`.
    method: Option<NamedMethod>,
    /// By number, with those that only serve `delay` and `noise()`.
    pub signals: Vec<String>,
    /// `signals` without those internal ones. `None` if there are none to leave out.
    shown_signals: Option<Vec<String>>,
    signal_numbers: HashMap<String, usize>,
}

/// The method that a model file names, and where it does so.
#[derive(Debug)]
struct NamedMethod {
    method: Method,
    span: Range<usize>,
}

impl Model {
    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        Model::from_source(Source::load(path.as_ref())?)
    }

    /// Reads the text of a model file.
    pub fn parse(text: &str) -> Result<Model> {
        Model::from_source(Source::from_text(text)?)
    }

    /// The JSON Schema of model files, for editors.
    pub fn json_schema() -> String {
        format!("{:#}\n", schemars::schema_for!(ModelFile).as_value())
    }

    /// The states in the order of their equations, then the definitions as they are written. With
    /// particles, then their totals. Then those of inputs and blocks, and any other of the
    /// particles' signals that `record` or a plot names.
    pub fn signals(&self) -> &[String] {
        self.contents.shown_signals.as_ref().unwrap_or(&self.contents.signals)
    }

    /// The parameters' names, sorted. A vector or a matrix has one for each element, such as `K[0]`.
    pub fn parameters(&self) -> &[String] {
        self.contents.parameters.names.all()
    }

    /// The scenarios' names, as they are written.
    pub fn scenarios(&self) -> &[String] {
        &self.contents.scenarios
    }

    /// The metrics' names, as they are written.
    pub fn metrics(&self) -> Vec<&str> {
        self.contents.diagram.metric_names().collect()
    }
}

/// Refuses an `every` that would leave no row at all.
pub(crate) fn check_every(every: u64, system: &System) -> Result<()> {
    if every == 0 && !system.has_event_rows() {
        return Err(Error::input(
            "`every` is 0",
            "use 1 to record every tick, or more to record fewer; 0 is for a model whose rows come \
             from `when …: record`",
        ));
    }
    Ok(())
}

impl Contents {
    pub fn system(&self) -> &System {
        &self.system
    }

    pub fn scene(&self) -> Option<&SceneTables> {
        self.scene.as_ref()
    }

    pub fn signal_count(&self) -> usize {
        self.signals.len()
    }

    pub fn recorded_names(&self) -> Vec<String> {
        self.record.iter().map(|&signal| self.signals[signal].clone()).collect()
    }

    /// Those that must be finite in every row of a run: the recorded signals, and `energy`.
    pub fn watched_signals(&self) -> impl Iterator<Item = usize> {
        self.record.iter().copied().chain(self.find_signal("energy"))
    }

    pub fn find_signal(&self, name: &str) -> Option<usize> {
        let standard = || self.signal_numbers.get(&evenstep_equations::standard_name(name));
        self.signal_numbers.get(name).or_else(standard).copied()
    }

    /// The names of the held signals: the outputs of inputs and blocks.
    pub fn held(&self) -> &[String] {
        &self.diagram.held
    }

    /// The index in [`Contents::held`] of a signal, or `None` if it is not held.
    pub fn held_place(&self, signal: usize) -> Option<usize> {
        signal.checked_sub(self.first_held).filter(|&place| place < self.held().len())
    }

    /// The index in [`Contents::held`] of the signal with this name.
    pub fn find_held(&self, name: &str) -> Option<usize> {
        self.held_place(self.find_signal(name)?)
    }

    /// The index in [`Contents::held`] of each outside signal that `system` reads. It is for a
    /// model without particles, in which all of those are held signals.
    pub fn held_read_by(&self, system: &System) -> Vec<usize> {
        system.inputs().iter().filter_map(|input| self.find_held(&input.name)).collect()
    }

    /// Refuses a block that the settings supply, and the model has no place for.
    pub fn check_blocks(&self, settings: &Settings) -> Result<()> {
        let customs = || self.diagram.custom_blocks();
        match settings.blocks.iter().find(|supplied| !customs().any(|name| name == supplied.name)) {
            Some(stray) => Err(Error::unknown("custom block", &stray.name, customs())),
            None => Ok(()),
        }
    }

    /// The number of a signal, or an error that suggests a similar name.
    pub fn signal(&self, name: &str) -> Result<usize> {
        let known = self.shown_signals.as_ref().unwrap_or(&self.signals).iter().map(String::as_str);
        self.find_signal(name).ok_or_else(|| Error::unknown("signal", name, known))
    }

    /// A hash that identifies the model, whatever its comments and spacing. `logs` is the hash of
    /// its inputs' data. Checkpoints store it, so it must not change between releases.
    pub fn fingerprint(&self, logs: u128) -> String {
        let mut words = self.equations.own().map(fingerprint).unwrap_or_default();
        words.extend(self.scene().map(|scene| format!("{:032x}", scene.fingerprint(&self.source))));
        if !self.diagram.is_empty() || self.equations.has_added() {
            words += &format!(" {:032x} {logs:032x}", self.diagram.fingerprint(&self.source));
        }
        words.extend(self.tables.fingerprint.map(|hash| format!(" tables {hash:032x}")));
        words.extend(self.parameters.seed_definition().map(|seed| format!(" seed {seed}")));
        if self.trimming.is_some() {
            let mut hasher = Xxh3Default::new();
            add_keys(&mut hasher, &self.source, &["trim"], &[]);
            words += &format!(" trim {:032x}", hasher.digest128());
        }
        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(words.as_bytes()))
    }

    /// Turns a problem in the text of the equations into an error that points into the file.
    pub fn in_equations(&self, problem: evenstep_equations::Problem) -> Error {
        self.equations.error(&self.source, problem)
    }

    /// An error that points at the `delay` with this number.
    pub fn at_delay(&self, delay: usize, message: &str, help: &str) -> Error {
        self.at_span(self.diagram.delays[delay].clone(), message, help)
    }

    /// An error that points at a place in the text of the equations.
    pub fn at_span(&self, span: Range<usize>, message: &str, help: &str) -> Error {
        self.in_equations(evenstep_equations::Problem {
            span,
            message: message.to_owned(),
            help: help.to_owned(),
            earlier: None,
        })
    }

    /// The method of the settings, else that of the file, else the one that `auto` picks.
    pub fn chosen_method(&self, settings: &Settings) -> Method {
        let is_mechanical = self.scene().is_some() || self.system().is_mechanical();
        let automatic = if is_mechanical { Method::Verlet } else { Method::Rk4 };
        let in_file = self.method.as_ref().map(|named| named.method);
        settings.method.unwrap_or(in_file).unwrap_or(automatic)
    }

    /// Points at the file's method, unless the settings replace it.
    pub fn place_at_method(&self, error: Error, settings: &Settings) -> Error {
        match (&self.method, settings.method) {
            (Some(named), None) => self.source.place(error, named.span.clone()),
            _ => error,
        }
    }

    /// Says why the chosen method cannot step the equations.
    pub fn refuse_method(&self, settings: &Settings, why: MethodError) -> Error {
        let method = self.chosen_method(settings);
        let error = match why {
            MethodError::NoPositions => Error::input(
                format!(
                    "{method} needs a position and its velocity, and these equations have none"
                ),
                "use rk4; or gauss4 for a Hamiltonian, or radau3 for a stiff model",
            ),
            MethodError::NoOrbits => Error::input(
                format!("{method} is for particles under gravity, and this model has equations"),
                "use blanes-moan6 or blanes-casas8; or write the bodies as [[particles]]",
            ),
            MethodError::VelocityDependence => Error::input(
                format!(
                    "{method} would lose its order here, because a force depends on `{}`, which is \
                     not a position",
                    self.system().read_by_forces().unwrap_or_default()
                ),
                "use verlet (order 2), or rk4 or gauss4 (order 4)",
            ),
            MethodError::TooLargeToCut => Error::input(
                "with their jumps in time written out, these equations are too large",
                "use fewer or simpler equations, or read the signals that jump from an input",
            ),
            MethodError::TooLargeForNewton => Error::input(
                format!("these equations are too many and too closely coupled for {method}"),
                "use an explicit method, such as rk4",
            ),
        };
        self.place_at_method(error, settings)
    }
}
