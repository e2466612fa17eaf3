//! `linearise`: a model's linear approximation about one point, with the margins of a loop.
//!
//! | Module | Its job |
//! |---|---|
//! | `ports` | Finds the inputs and outputs that the user named |
//! | `point` | Runs the model to the point |
//! | `slopes` | Differentiates it there, and refuses a jump or a limit |
//! | `hybrid` | Puts the slopes together as flows between instants, and updates at them |
//! | `delays`, `filter` | Add delays and Kalman filters to that |
//! | `lifting` | Turns it into one state-space model, over the period that all its rates share |
//! | `reachability` | Tells `slopes` and `lifting` which variables join the inputs to the outputs |
//! | `state_space`, `frequencies`, `margins` | Poles, responses and margins |
//! | `results`, `words`, `charts` | What is returned, told and drawn |

mod charts;
mod delays;
mod filter;
mod frequencies;
mod hybrid;
mod lifting;
mod margins;
mod point;
mod ports;
mod reachability;
mod results;
mod slopes;
mod state_space;
mod words;

use std::ops::ControlFlow;
use std::path::PathBuf;

use evenstep_core::Time;
use evenstep_diagnostics::{Error, Result, printable};
use hybrid::Hybrid;
use margins::Loop;
pub use margins::Margins;
use ports::{Ports, Request};
pub use results::Linearisation;
use slopes::Slopes;

use crate::lowering::Launch;
use crate::model::Model;
use crate::model_function::ModelFunction;
use crate::output::ResultFiles;
use crate::report::title_of;
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback};

/// Eigenvalues and responses take a time that grows with the cube of this.
const MAX_STATES: usize = 500;

/// Linearises a model about its start, which for a [trimmed](Model::trimmed) model is a steady state.
///
/// ```
/// # use evenstep::{Linearise, Model, Settings};
/// let model = Model::parse(r#"
///     run.dt = 0.01
///     parameters.torque = 0
///     system.equations = "θ'' = torque - 4*sin(θ)"
/// "#)?;
/// let linear = Linearise::new(&model, &Settings::new()).input("torque").output("θ").finish()?;
/// assert_eq!(linear.a, [[0.0, 1.0], [-4.0, 0.0]]);
/// assert_eq!(linear.b, [[0.0], [1.0]]);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing is computed until `finish`"]
pub struct Linearise<'a> {
    model: Model,
    settings: Settings,
    request: Request,
    at: Option<Time>,
    files: Vec<PathBuf>,
    on_progress: ProgressCallback<'a>,
}

impl<'a> Linearise<'a> {
    /// With no inputs, and with the states as outputs.
    pub fn new(model: &Model, settings: &Settings) -> Linearise<'a> {
        Linearise {
            model: model.clone(),
            settings: settings.clone(),
            request: Request::default(),
            at: None,
            files: Vec::new(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// Adds an input: a parameter, an input, or a block's output or a definition, which is then cut out.
    pub fn input(mut self, name: &str) -> Self {
        self.request.inputs.push(name.to_owned());
        self
    }

    /// Adds an output, which is any signal.
    pub fn output(mut self, name: &str) -> Self {
        self.request.outputs.push(name.to_owned());
        self
    }

    /// Breaks a feedback loop at this signal, and gives its margins.
    pub fn open(mut self, signal: &str) -> Self {
        self.request.open = Some(signal.to_owned());
        self
    }

    /// Runs the model to this time first.
    pub fn at(self, time: Time) -> Self {
        Linearise { at: Some(time), ..self }
    }

    /// Writes a page (`.html`), a figure (`.svg`), or the matrices (`.json`).
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Calls `callback` as the run to [`Linearise::at`] goes on. If it breaks, this ends with an error.
    pub fn on_progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Linearise { on_progress: Box::new(callback), ..self }
    }

    /// Linearises. A point on a jump, a corner or a block's limit is an error.
    pub fn finish(mut self) -> Result<Linearisation> {
        let model = self.model.sized_for(&self.settings)?;
        let contents = &model.contents;
        contents.require_equations("be linearised")?;
        refuse_size(contents.system().layout().states)?;
        let ports = Ports::find(contents, &self.request)?;
        let files = ResultFiles::claim(&self.files, &["html", "svg", "json"], [&model])?;

        // Differentiate the model at the point.
        let timing = contents.lengths.overridden_by(self.settings.lengths)?;
        let snapshot =
            point::find(&model, &self.settings, &timing, self.at, &mut self.on_progress)?;
        let launch = Launch {
            model: contents,
            settings: &self.settings,
            timing: &timing,
            runs: std::slice::from_ref(&snapshot.parameters),
            is_batch: false,
        };
        let mut parameters =
            contents.parameters.with(&contents.source, &self.settings.parameters)?;
        // One that the trim has solved for no longer follows its formula.
        for &free in contents.trimming.iter().flat_map(|trimming| &trimming.parameters) {
            parameters.set(free, snapshot.parameters[free]);
        }
        let function = ModelFunction::record(&launch, &parameters, &snapshot, &ports.selection)?;
        let slopes = Slopes::new(contents, &function, &ports)?;

        // Put the slopes together, and analyse the result.
        let hybrid = Hybrid::new(&slopes, &timing)?;
        let lifted = lifting::lift(&hybrid, timing.dt)?;
        let mut linear = Linearisation::new(title_of(&model), snapshot.t, &lifted, &ports);
        // At a trim, only positions that nothing reads may be moving.
        let is_trim = contents.trimming.is_some() && self.at.is_none();
        linear.unsteady_state = slopes.unsteady_state().filter(|_| !is_trim).map(printable);
        linear.notes.extend(slopes.notes.iter().chain(&hybrid.notes).map(|note| printable(note)));
        if ports.is_open {
            lifted.check_loop(&ports.input_names[0], function.parts.cuts[0].cell.is_some())?;
            let broken = Loop::new(lifted.system)?;
            linear.margins = Some(broken.margins(&hybrid.approximants, &mut linear.notes)?);
            linear.broken_loop = Some(broken);
        }
        files.write(&linear)?;
        Ok(linear)
    }
}

fn refuse_size(states: usize) -> Result<()> {
    if states > MAX_STATES {
        let message =
            format!("a linear model has at most {MAX_STATES} states, and this has {states}");
        return Err(Error::input(message, "use fewer; each sample in a delay counts as one"));
    }
    Ok(())
}

impl Model {
    /// The linear model from these inputs to these outputs, about the start. [`Linearise`] has more options.
    pub fn linearise(
        &self,
        inputs: &[&str],
        outputs: &[&str],
        settings: &Settings,
    ) -> Result<Linearisation> {
        let linearise =
            inputs.iter().fold(Linearise::new(self, settings), |all, name| all.input(name));
        outputs.iter().fold(linearise, |all, name| all.output(name)).finish()
    }
}
