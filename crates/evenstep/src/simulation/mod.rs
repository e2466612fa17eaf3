//! One run of a model, stepped by its user.
//!
//! A [`Simulation`] wraps an instance of the runtime, which knows only numbers, and adds the
//! model's names. It finds signals by name, and turns each failure into an error for the user.
//! Offline runs, checks and live runs are all loops around it.
//!
//! `equations` and `particles` read the signals of each kind of plant, and `recording` collects
//! them in rows, to which `event_rows` adds those of events. `handover` moves the state to a simulation with other parameters.

mod equations;
mod event_rows;
mod handover;
mod hash;
mod pace;
mod particles;
mod recording;
mod rows;
mod states;

use equations::EquationReadout;
use evenstep_core::internal::Clock;
use evenstep_core::{Method, Time};
use evenstep_diagnostics::{Error, Result, counted, printable};
use evenstep_equations::is_internal;
use evenstep_particles::World;
use evenstep_runtime::{Instance, Observe, PathCounts};
use evenstep_tape::Backend;
use event_rows::NO_TICK;
pub(crate) use handover::{Scratch, Successors};
pub(crate) use hash::{canonical, hexadecimal, state_hash};
pub use pace::{Pace, Progress, ProgressCallback};
use particles::ParticleReadout;
use recording::FiniteRow;
pub(crate) use recording::NewRows;
pub use rows::{Energy, Rows};

use crate::diagram::LiveSignal;
use crate::lowering::{Launch, Launched};
use crate::model::failures::explain;
use crate::model::{Model, check_every};
use crate::settings::Settings;
use crate::steady::{SearchScope, SteadyPoint, Trimmer};
use crate::timing::fraction;

/// About how many frames of particles are recorded, unless `every` says.
const FRAMES: u64 = 100;

/// A model at one tick. Stepping allocates nothing, except as the lists of particles and the
/// histories of inputs and filters grow, and as a long log is read.
///
/// ```
/// # use evenstep::{Model, Settings};
/// let model = Model::parse("run.dt = 0.1\nsystem.equations = \"h'' = -10\"")?;
/// let mut simulation = model.start(&Settings::new())?;
/// simulation.step(3)?;
/// assert_eq!(simulation.time(), 0.3);
/// assert!((simulation.get("h")? + 0.45).abs() < 1e-15);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[derive(Debug)]
pub struct Simulation {
    pub(crate) model: Model,
    pub(crate) instance: Instance,
    readout: Readout,
    pace: Pace,
    finite_row: Option<FiniteRow>,
    logs_fingerprint: u128,
    /// The parameters' values, and then the others that expressions read of the run.
    pub(crate) parameters: Vec<f64>,
    pub(crate) settings: Settings,
    /// As it was asked for, before it was rounded up to the steps.
    pub(crate) duration: Option<Time>,
    pub(crate) steps: Option<u64>,
    pub(crate) every: u64,
    method: Method,
    backend: Backend,
    pub(crate) notes: Vec<String>,
    /// The steady state that it started from, if its model is trimmed.
    steady_point: Option<SteadyPoint>,
}

/// How the signals are read, for each kind of plant.
#[derive(Debug)]
enum Readout {
    Equations(Box<EquationReadout>),
    Particles(Box<ParticleReadout>),
}

/// For an instance that is known to have particles.
fn world_of(instance: &Instance) -> &World {
    instance.world().expect("only particles have this readout")
}

/// Refuses a value that a program gives to an input or a state, unless it is finite.
#[inline]
pub(crate) fn check_finite(name: &str, value: f64) -> Result<()> {
    if !value.is_finite() {
        let message = format!("`{name}` cannot be set to {value}");
        return Err(Error::input(message, "give it a finite value"));
    }
    Ok(())
}

impl Model {
    /// Compiles the model and evaluates its initial values.
    pub fn start(&self, settings: &Settings) -> Result<Simulation> {
        Simulation::new(self, settings, None)
    }
}

impl Simulation {
    /// A trimmed model is trimmed afresh, unless its `steady_point` is given.
    fn new(
        model: &Model,
        settings: &Settings,
        mut steady_point: Option<SteadyPoint>,
    ) -> Result<Simulation> {
        let model = &model.sized_for(settings)?;
        let contents = &model.contents;

        // Merge the settings with the model's own.
        let timing = contents.lengths.overridden_by(settings.lengths)?;
        let mut parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        if let Some(trimmer) = Trimmer::of(contents, settings, &timing) {
            let point =
                steady_point.map_or_else(|| trimmer.find(&parameters, SearchScope::Near), Ok)?;
            point.set_free(&mut parameters);
            steady_point = Some(point);
        }
        let parameters = parameters.of_run(&contents.source, settings.own_step(timing.dt)?)?;
        let backend = settings.chosen_backend()?;
        let frames =
            contents.scene().and(timing.steps).map(|steps| ((steps + FRAMES / 2) / FRAMES).max(1));
        let every = settings.every.or(contents.every).or(frames).unwrap_or(1);
        check_every(every, contents.system())?;
        let every = if every == 0 { NO_TICK } else { every };

        // Compile the model, and prepare to read its signals.
        let launch = Launch {
            model: contents,
            settings,
            timing: &timing,
            runs: std::slice::from_ref(&parameters),
            is_batch: false,
        };
        let Launched { instance, mut starts, labels, logs_fingerprint, notes, .. } =
            launch.start(steady_point.as_ref().map(|point| point.start.clone()).as_slice())?;
        let readout = match labels {
            Some(labels) => Readout::Particles(Box::new(ParticleReadout::new(
                model,
                world_of(&instance),
                labels,
            )?)),
            None => Readout::Equations(Box::new(EquationReadout::new(
                contents,
                settings,
                starts.remove(0),
                backend,
            ))),
        };
        Ok(Simulation {
            model: model.clone(),
            instance,
            readout,
            pace: Pace::default(),
            finite_row: None,
            logs_fingerprint,
            parameters,
            settings: settings.clone(),
            duration: timing.duration,
            steps: timing.steps,
            every,
            method: contents.chosen_method(settings),
            backend,
            notes: timing
                .note
                .iter()
                .chain(&notes)
                .chain(&contents.notes())
                .map(|note| printable(note))
                .collect(),
            steady_point,
        })
    }

    /// Takes `count` steps, which may go past the model's duration.
    ///
    /// When a state stops being finite or a solve fails, the simulation stays at the tick before.
    pub fn step(&mut self, count: u64) -> Result<()> {
        self.advance(count, Observe::Nothing)
    }

    /// The number of steps since the start.
    pub fn tick(&self) -> u64 {
        self.instance.tick()
    }

    /// The start plus the tick times the step, correctly rounded.
    pub fn time(&self) -> f64 {
        self.clock().time_at(self.tick())
    }

    /// The value of one of [`Model::signals`], or of any particle's coordinate: `bodies[3].x`.
    pub fn get(&self, signal: &str) -> Result<f64> {
        match &self.readout {
            Readout::Equations(readout) => {
                Ok(readout.get(&self.instance, self.model.contents.signal(signal)?))
            }
            Readout::Particles(_) => Ok(canonical(world_of(&self.instance).get(signal)?)),
        }
    }

    /// The names of its signals. They are the model's, unless the settings change a range or a shape.
    pub fn signals(&self) -> &[String] {
        self.model.signals()
    }

    /// The value of every signal, in the order of [`Simulation::signals`].
    pub fn values(&self) -> Vec<f64> {
        let named = self.model.contents.signals.iter().zip(self.values_by_number());
        named.filter(|(name, _)| !is_internal(name)).map(|(_, value)| value).collect()
    }

    /// The value of every signal by its number, with those that only serve `delay` and `noise()`.
    pub(crate) fn values_by_number(&self) -> Vec<f64> {
        match &self.readout {
            Readout::Equations(readout) => readout.values(&self.instance),
            Readout::Particles(readout) => readout.values(world_of(&self.instance)),
        }
    }

    /// Sets a signal of an input that has no file, as a sample stamped now.
    ///
    /// Unless the input has a `delay` or a `lag`, the next step of the plant sees it. The blocks of
    /// this tick have run, and see it at their next call.
    pub fn set(&mut self, signal: &str, value: f64) -> Result<()> {
        let LiveSignal { input, place } = self.model.contents.diagram.find_live_signal(signal)?;
        check_finite(signal, value)?;
        self.instance.feed(input, None, |signal| if signal == place { value } else { f64::NAN })
    }

    /// Gives an input that has no file a whole sample, with a value for each of its signals or NaN
    /// for one that is missing. It arrives now, or at its `stamp` plus any `delay` if that is
    /// later.
    pub fn feed(&mut self, input: &str, stamp: Time, values: &[f64]) -> Result<()> {
        let live = self.model.contents.diagram.find_live(input)?;
        let signals = live.signals.len();
        if values.len() != signals || values.iter().any(|value| value.is_infinite()) {
            let help = format!(
                "give a finite value, or NaN, for each of its {}",
                counted(signals, "signal")
            );
            return Err(Error::input(format!("{values:?} is not a sample of `{input}`"), help));
        }
        self.instance.feed(live.number, Some(stamp), |signal| values[signal])
    }

    /// The value so far of each of [`Model::metrics`]. NaN is one that has had nothing to count, or
    /// a settling time that has not come.
    pub fn metrics(&self) -> Vec<f64> {
        self.instance.metrics(0).map(canonical).collect()
    }

    /// What the user should be told of the run so far, such as the samples that inputs and filters
    /// have left out, and the steps in which a solver did not converge.
    pub fn warnings(&self) -> Vec<String> {
        self.instance
            .notes(0)
            .into_iter()
            .chain(self.particles().into_iter().flat_map(World::warnings))
            .map(|note| printable(&note))
            .collect()
    }

    /// The particles, if the model has any.
    pub fn particles(&self) -> Option<&World> {
        self.instance.world()
    }

    /// A hash of the tick and of every bit of the state.
    pub fn hash(&self) -> String {
        hexadecimal(self.digest(&mut Scratch::default()))
    }

    /// The step.
    pub fn dt(&self) -> Time {
        self.clock().dt()
    }

    /// The tick at which the run ends, if the model or the settings say.
    pub fn steps(&self) -> Option<u64> {
        self.steps
    }

    /// The method in use; for `auto`, the one that it chose.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// What the user should be told about how the settings were read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// For tests: how its steps were taken. It may change in any release.
    #[doc(hidden)]
    pub fn paths(&self) -> PathCounts {
        self.instance.paths()
    }

    #[inline]
    fn advance(&mut self, count: u64, observe: Observe) -> Result<()> {
        self.instance
            .step(count, observe)
            .map_err(|failure| explain(&self.model, &self.instance, failure))
    }

    /// The values that a plant of equations keeps fixed: its parameters, and its initial state.
    pub(crate) fn slots(&self) -> &[f64] {
        match &self.readout {
            Readout::Equations(readout) => readout.start.slots(),
            Readout::Particles(_) => &[],
        }
    }

    /// Its settings, as files record them.
    pub(crate) fn described(&self) -> serde_json::Value {
        let values = self.parameters.iter().map(|&value| value.into());
        let names = self.model.parameters().iter().cloned();
        serde_json::json!({
            "method": self.method.name(),
            "dt": fraction(self.dt()),
            "steps": self.steps,
            "parameters": serde_json::Map::from_iter(names.zip(values)),
        })
    }

    /// A hash that identifies its model and its logs.
    pub(crate) fn fingerprint(&self) -> String {
        self.model.contents.fingerprint(self.logs_fingerprint)
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.instance.program().clock
    }
}
