//! What a run may change about its model: the step, the length, the method and the parameters.
//!
//! A [`Settings`] only collects the values. They are checked against the model when a run starts,
//! so one model can be run under many settings.

use evenstep_core::{Method, Time};
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::standard_name;
use evenstep_runtime::Block;
use evenstep_runtime::metrics::Keeping;
use evenstep_tape::Backend;

use crate::block::Supplied;
use crate::file::format::Scalar;
use crate::timing::Lengths;

/// Replacements for a model's own `[run]` keys and parameters. What is not set stays as it is.
///
/// `dt` alone keeps the model's duration; `duration` or `steps` alone keeps its step.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) lengths: Lengths,
    /// The inner `None` is `auto`.
    pub(crate) method: Option<Option<Method>>,
    pub(crate) every: Option<u64>,
    pub(crate) parameters: Vec<(String, Scalar)>,
    pub(crate) backend: Option<Backend>,
    pub(crate) threads: Option<usize>,
    pub(crate) blocks: Vec<Supplied>,
    pub(crate) probe: Option<Probe>,
    /// Whether logs stay in memory, however long they are.
    pub(crate) holds_logs: bool,
    /// If it is lowered to be printed as C, how much of it.
    pub(crate) exported: Option<Exporting>,
    /// Whether a replay may run the FMUs in its log.
    pub(crate) runs_logged_fmus: bool,
    /// Whether a batch notes the members whose own runs would fail at a row.
    pub(crate) watches_rows: bool,
    /// What the metrics at a log's stamps keep of each.
    pub(crate) keeping: Keeping,
    pub(crate) path: Path,
}

#[derive(Clone, Debug)]
pub(crate) enum Exporting {
    Whole,
    /// Only the blocks with these names, with no plant.
    Blocks(Vec<String>),
}

/// How much of a tick may be compiled. Every path has the same bits, and tests force each in turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Path {
    /// Whole ticks are kernels, wherever they can be.
    #[default]
    Fused,
    /// The plant's step and each entry of the schedule are kernels of their own.
    Unfused,
    /// The plant's step and the filters' arithmetic are loops in Rust.
    Scalar,
}

/// Marks a run that `check` or `compare` makes to judge another, often with a finer step.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// How many of its steps make one step of the run that is judged. Blocks and delays keep to
    /// that run's ticks, so that only the plant is refined.
    pub refinement: u64,
    /// The signals that its rows hold, in place of those that the model records. Only the states
    /// must be finite.
    pub signals: Vec<usize>,
    pub rounding: Rounding,
    /// Whether the metrics that use only ticks count its own, and not just those of the judged run.
    pub scores_each_step: bool,
}

impl Probe {
    /// For a run of which only the metrics are read.
    pub fn of_metrics(refinement: u64) -> Probe {
        Probe {
            refinement,
            signals: Vec::new(),
            rounding: Rounding::default(),
            scores_each_step: false,
        }
    }
}

/// How sensors round to their `resolution`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Rounding {
    #[default]
    AsWritten,
    Off,
    /// With each boundary moved by this part of its own size and the resolution.
    Shifted(f64),
}

impl Settings {
    /// Changes nothing.
    pub fn new() -> Settings {
        Settings::default()
    }

    /// The step.
    pub fn dt(mut self, dt: Time) -> Settings {
        self.lengths.dt = Some(dt);
        self
    }

    /// The length of the run.
    pub fn duration(mut self, duration: Time) -> Settings {
        self.lengths.duration = Some(duration);
        self
    }

    /// The number of steps.
    pub fn steps(mut self, steps: u64) -> Settings {
        self.lengths.steps = Some(steps);
        self
    }

    /// The method.
    pub fn method(mut self, method: Method) -> Settings {
        self.method = Some(Some(method));
        self
    }

    /// The method, by the name that a model file would give, `auto` included.
    pub fn method_named(mut self, name: &str) -> Result<Settings> {
        self.method = Some(find_method(name)?);
        Ok(self)
    }

    /// Record each `every`th tick, and always the first and the last.
    pub fn every(mut self, every: u64) -> Settings {
        self.every = Some(every);
        self
    }

    /// A parameter's value. Parameters computed from it follow.
    pub fn set(mut self, name: &str, value: f64) -> Settings {
        self.parameters.push((standard_name(name), Scalar::Number(value)));
        self
    }

    /// A parameter's value, as an expression of other parameters. A vector is written `[1, 2, 3]`.
    pub fn set_expression(mut self, name: &str, expression: &str) -> Settings {
        self.parameters.push((standard_name(name), Scalar::Text(expression.to_owned())));
        self
    }

    /// The back end, in place of the fastest available.
    pub fn backend(mut self, backend: Backend) -> Settings {
        self.backend = Some(backend);
        self
    }

    /// The most threads to use, in place of one for each core. It changes no bit.
    pub fn threads(mut self, threads: usize) -> Settings {
        self.threads = Some(threads);
        self
    }

    /// What runs as the model's block of `kind = "custom"` that has this name.
    pub fn block(mut self, name: &str, block: impl Block + Clone + 'static) -> Settings {
        self.blocks.push(Supplied::new(name, block));
        self
    }

    /// Lets a replay run the FMUs that its log holds. They are native code, so allow it only for a log
    /// that you trust as you would a program.
    pub fn run_logged_fmus(mut self) -> Settings {
        self.runs_logged_fmus = true;
        self
    }

    /// For tests. It may change in any release.
    #[doc(hidden)]
    pub fn path(mut self, path: Path) -> Settings {
        self.path = path;
        self
    }

    /// For a run of `steps` steps of `dt`, with each divided as the `probe` says.
    pub(crate) fn refined(mut self, dt: Time, steps: u64, probe: Probe) -> Result<Settings> {
        let steps = Some(steps.saturating_mul(probe.refinement));
        self.lengths =
            Lengths { dt: Some(dt.divided_by(probe.refinement)?), duration: None, steps };
        Ok(Settings { probe: Some(probe), ..self })
    }

    pub(crate) fn refinement(&self) -> u64 {
        self.probe.as_ref().map_or(1, |probe| probe.refinement)
    }

    /// What expressions read as `dt` in a run with this step. A refined run keeps that of the run
    /// which it judges, and so keeps its noise.
    pub(crate) fn own_step(&self, dt: Time) -> Result<f64> {
        Ok(dt.times(self.refinement())?.to_f64())
    }

    pub(crate) fn chosen_backend(&self) -> Result<Backend> {
        match self.backend {
            Some(backend) if !backend.is_available() => Err(Error::input(
                format!("the {backend} back end cannot run on this machine"),
                format!("use {}, which gives the same bits", Backend::best()),
            )),
            chosen => Ok(chosen.unwrap_or_else(Backend::best)),
        }
    }
}

/// Our method for the name of one in SciPy, MATLAB or REBOUND.
fn nearest_to_foreign(name: &str) -> Option<Method> {
    match name.to_lowercase().as_str() {
        "rk45" | "ode45" | "dopri5" => Some(Method::Rk5),
        "dop853" | "ode89" => Some(Method::Rk8),
        "whfast" => Some(Method::WisdomHolman),
        _ => None,
    }
}

/// `None` for `auto`.
pub(crate) fn find_method(name: &str) -> Result<Option<Method>> {
    let method = Method::from_name(name);
    if method.is_none() && name != "auto" {
        let known = Method::ALL.iter().map(|method| method.name()).chain(["auto"]);
        let error = Error::unknown("method", name, known);
        return Err(match nearest_to_foreign(name) {
            Some(nearest) => {
                error.with_help(&format!("the nearest with a fixed step is {nearest}"))
            }
            None => error,
        });
    }
    Ok(method)
}
