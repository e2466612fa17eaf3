//! Many runs of one model, stepped together with one run in each vector lane.
//!
//! A [`Batch`] is lowered and stepped just as a `Simulation` is, but its instance has several
//! members. They share one program, and so one step and one schedule. Sweeps are built on it.

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::Start;
use evenstep_runtime::{Instance, Observe, PathCounts, Saved};

use crate::lowering::{Launch, Launched};
use crate::model::Model;
use crate::model::failures::explain;
use crate::settings::Settings;
use crate::simulation::{canonical, hexadecimal, state_hash};
use crate::steady::{SearchScope, Trimmer};

/// Runs that differ only in their parameters, stepped together on one thread.
///
/// Each member has the same bits as a [`Simulation`](crate::Simulation) with its parameters. A
/// member that diverges, or whose solve or events fail, has values that are not finite, and
/// disturbs no other.
///
/// ```
/// # use evenstep::{Model, Settings};
/// let model = Model::parse("run.dt = 0.5\nparameters.g = 1\nsystem.equations = \"h'' = -g\"")?;
/// let mut batch = model.start_batch(&Settings::new(), &[("g", &[2.0, 4.0, 10.0])])?;
/// batch.step(2)?;
/// assert_eq!(batch.get("h")?, [-1.0, -2.0, -5.0]);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[derive(Debug)]
pub struct Batch {
    model: Model,
    pub(crate) instance: Instance,
    /// By member.
    pub(crate) starts: Vec<Start>,
    row_failure: Option<usize>,
}

impl Batch {
    pub(crate) fn new(
        model: &Model,
        settings: &Settings,
        varied: &[(&str, &[f64])],
    ) -> Result<Batch> {
        let model = &model.sized_for(settings)?;
        let contents = &model.contents;

        // Refuse what cannot be a batch.
        if contents.scene().is_some() {
            return Err(Error::input(
                "a batch cannot step particles",
                "start a simulation for each set of parameters",
            ));
        }
        let members = varied.first().map_or(0, |(_, column)| column.len());
        if members == 0 || varied.iter().any(|(_, column)| column.len() != members) {
            let help = "give one or more parameters, each with one value for every member";
            return Err(Error::input("the varied values are empty or differ in length", help));
        }

        // Evaluate each member's parameters.
        let timing = contents.lengths.overridden_by(settings.lengths)?;
        let mut parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        let indices: Vec<usize> =
            varied.iter().map(|(name, _)| parameters.find(name)).collect::<Result<_>>()?;
        parameters.check_can_vary(&indices)?;
        contents.refuse_trimmed(&indices)?;
        let dt = settings.own_step(timing.dt)?;
        let trimmer = Trimmer::of(contents, settings, &timing);
        let mut runs = Vec::with_capacity(members);
        let mut points = Vec::new();
        for member in 0..members {
            for (&index, (_, column)) in indices.iter().zip(varied) {
                parameters.set(index, column[member]);
            }
            let values = match trimmer {
                Some(trimmer) => trimmer.find(&parameters, SearchScope::Near).map(|point| {
                    points.push(point.start);
                    point.snapshot.parameters
                }),
                None => parameters.of_run(&contents.source, dt),
            };
            runs.push(values.map_err(|error| error.within(&format!("member {member}")))?);
        }

        // Start them all as one instance.
        let launch =
            Launch { model: contents, settings, timing: &timing, runs: &runs, is_batch: true };
        let Launched { instance, starts, row_failure, .. } = launch.start(&points)?;
        Ok(Batch { model: model.clone(), instance, starts, row_failure })
    }

    /// Takes `count` steps of every member. It allocates no more than a simulation's steps do.
    pub fn step(&mut self, count: u64) -> Result<()> {
        self.instance
            .step(count, Observe::Nothing)
            .map_err(|failure| explain(&self.model, &self.instance, failure))
    }

    /// The number of steps since the start.
    pub fn tick(&self) -> u64 {
        self.instance.tick()
    }

    /// The start plus the tick times the step, correctly rounded.
    pub fn time(&self) -> f64 {
        self.instance.program().clock.time_at(self.tick())
    }

    /// The value of a signal in each member.
    pub fn get(&self, signal: &str) -> Result<Vec<f64>> {
        let contents = &self.model.contents;
        let signal = contents.signal(signal)?;
        let first_held = self.instance.program().layout.held.start;
        let mut given = Vec::new();
        let value = |(member, start): (usize, &Start)| match contents.held_place(signal) {
            Some(held) => self.instance.cell(member, first_held + held),
            None => {
                self.read_states_and_inputs(member, &mut given);
                contents.system().signal(signal, start.slots(), &given, self.time())
            }
        };
        Ok(self.starts.iter().enumerate().map(value).map(canonical).collect())
    }

    /// Each member's metrics, as [`Simulation::metrics`](crate::Simulation::metrics) gives them.
    pub fn metrics(&self) -> Vec<Vec<f64>> {
        (0..self.starts.len())
            .map(|member| self.instance.metrics(member).map(canonical).collect())
            .collect()
    }

    /// Each member's hash, as [`Simulation::hash`](crate::Simulation::hash) gives it.
    pub fn hashes(&self) -> Vec<String> {
        let hash = |member: usize| {
            let mut state = Vec::new();
            let mut saved = Saved::default();
            self.instance.write_state(member, &mut state);
            self.instance.save(member, &mut saved);
            hexadecimal(state_hash(self.tick(), state.into_iter().chain(saved.state.all)))
        };
        (0..self.starts.len()).map(hash).collect()
    }

    /// For tests: how its steps were taken. It may change in any release.
    #[doc(hidden)]
    pub fn paths(&self) -> PathCounts {
        self.instance.paths()
    }

    /// Whether a member has had a row that is not finite. Only a batch that watches its rows knows.
    pub(crate) fn has_failed_row(&self, member: usize) -> bool {
        self.row_failure.is_some_and(|cell| self.instance.cell(member, cell).is_nan())
    }

    /// Calls `read` with each member's signals, its metrics, and its warnings.
    pub(crate) fn read_each(&self, mut read: impl FnMut(&[f64], &[f64], Vec<String>)) {
        let system = self.model.contents.system();
        let layout = &self.instance.program().layout;
        let t = self.time();
        let mut given = Vec::new();
        let mut values = Vec::new();
        let mut metrics = Vec::new();
        for (member, start) in self.starts.iter().enumerate() {
            values.clear();
            values.extend(layout.states.iter().map(|&cell| self.instance.cell(member, cell)));
            if system.signals().len() > layout.states.len() {
                self.read_states_and_inputs(member, &mut given);
                values.extend(system.all_definitions(start.slots(), &given, t));
            }
            values.extend(layout.held.clone().map(|cell| self.instance.cell(member, cell)));
            metrics.clear();
            metrics.extend(self.instance.metrics(member).map(canonical));
            read(&values, &metrics, self.instance.notes(member));
        }
    }

    /// Fills `given` with what a member's definitions are computed from: its states in layout
    /// order, any of the events' memory, and then the equations' inputs.
    fn read_states_and_inputs(&self, member: usize, given: &mut Vec<f64>) {
        let program = self.instance.program();
        let cells = (0..program.layout.states.len())
            .chain(program.layout.held.end..program.layout.observed)
            .chain(program.plant_inputs.iter().map(|input| input.cell));
        given.clear();
        given.extend(cells.map(|cell| self.instance.cell(member, cell)));
    }
}

impl Model {
    /// Starts one run for each row of `varied`, a list of parameters with a column of values each.
    pub fn start_batch(&self, settings: &Settings, varied: &[(&str, &[f64])]) -> Result<Batch> {
        Batch::new(self, settings, varied)
    }
}
