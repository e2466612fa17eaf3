//! The flags and the parsers of values that several commands share.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser};
use evenstep::{Backend, Method, Model, Settings, Time, Trim};

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Overrides<F: Freeing = FreeValues> {
    /// The step, such as 0.01, 1/60, 2ms or 500Hz; alone, it keeps the model's duration
    #[arg(long, value_name = "TIME", value_parser = evenstep::internal::parse_time, allow_hyphen_values = true)]
    dt: Option<Time>,
    /// The length of the run, such as 10, 1day or 2*pi; alone, it keeps the model's step
    #[arg(long, value_name = "TIME", value_parser = evenstep::internal::parse_time, allow_hyphen_values = true)]
    duration: Option<Time>,
    /// The number of steps; alone, it keeps the model's step
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    steps: Option<u64>,
    /// The method: auto, or one that `evenstep methods` lists
    #[arg(long, value_name = "NAME", hide_possible_values = true, value_parser = method_names())]
    method: Option<String>,
    /// Record each Nth tick, and always the first and the last; 0 leaves only the rows of `when …: record`
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    every: Option<u64>,
    /// Give a parameter a number, or an expression of the others; may repeat
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Use the keys of one of the model's scenarios
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// Start from a steady state, with the controllers already holding it
    #[arg(long)]
    trim: bool,
    /// At that steady state, a state or another signal has this value; may repeat
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    hold: Vec<(String, String)>,
    #[command(flatten)]
    free: F,
    /// The most threads that particles and sweeps use; all counts give the same bits [default: one a core; in `live`, one]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// What runs the arithmetic; all give the same bits
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = backend_names())]
    backend: String,
}

/// The flag that names a trim's free values. `fit` has a `--free` of its own, and so another.
pub trait Freeing: Args {
    fn names(&self) -> &[String];
}

#[derive(Args)]
pub struct FreeValues {
    /// A parameter or an input that is solved for, to hold those values; may repeat
    #[arg(long, value_name = "NAME")]
    free: Vec<String>,
}

impl Freeing for FreeValues {
    fn names(&self) -> &[String] {
        &self.free
    }
}

/// Splits lists such as `x,K[0,1]` at the commas that are outside brackets.
pub fn split_names(lists: &[String]) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character: char| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        character == ',' && depth == 0
    };
    lists.iter().flat_map(move |list| list.split(is_separator)).map(str::trim)
}

impl<F: Freeing> Overrides<F> {
    /// The model in a file, in any scenario and with any trim that was asked for.
    pub fn model(&self, path: &Path) -> evenstep::Result<Model> {
        let mut model = Model::load(path)?;
        if let Some(name) = &self.scenario {
            model = model.scenario(name)?;
        }
        if !self.trims() {
            return Ok(model);
        }
        let mut trim = split_names(self.free.names()).fold(Trim::new(), Trim::free);
        for (name, value) in &self.hold {
            trim = match value.parse() {
                Ok(number) => trim.hold(name, number),
                Err(_) => trim.hold_expression(name, value),
            };
        }
        model.trimmed(&trim)
    }

    fn trims(&self) -> bool {
        self.trim || !self.hold.is_empty() || !self.free.names().is_empty()
    }

    /// Whether any flag changes the model itself, and not just its settings.
    pub fn changes_model(&self) -> bool {
        self.scenario.is_some() || self.trims()
    }

    pub fn settings(&self) -> evenstep::Result<Settings> {
        let backend = Backend::ALL.iter().copied().find(|backend| backend.name() == self.backend);
        let mut settings = Settings::new();
        if let Some(dt) = self.dt {
            settings = settings.dt(dt);
        }
        if let Some(duration) = self.duration {
            settings = settings.duration(duration);
        }
        if let Some(steps) = self.steps {
            settings = settings.steps(steps);
        }
        if let Some(every) = self.every {
            settings = settings.every(every);
        }
        if let Some(threads) = self.threads.map(usize::from) {
            settings = settings.threads(threads);
        }
        if let Some(backend) = backend {
            settings = settings.backend(backend);
        }
        for (name, value) in &self.set {
            settings = match value.parse() {
                Ok(number) => settings.set(name, number),
                Err(_) => settings.set_expression(name, value),
            };
        }
        self.method.iter().try_fold(settings, |settings, name| settings.method_named(name))
    }
}

pub fn count(text: &str) -> Result<u64, &'static str> {
    match text.replace('_', "").parse::<f64>() {
        Ok(count) if count >= 0.0 && count.fract() == 0.0 => Ok(count as u64),
        _ => Err("write a whole number, such as 100 or 1e6"),
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like k=9")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn backend_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["auto"].into_iter().chain(Backend::ALL.iter().map(|b| b.name())))
}

pub fn method_names() -> SuggestedWords {
    SuggestedWords(["auto"].into_iter().chain(Method::ALL.iter().map(|m| m.name())).collect())
}

/// Offers these words to shell completion, and leaves it to the command to judge the value.
#[derive(Clone)]
pub struct SuggestedWords(pub Vec<&'static str>);

impl TypedValueParser for SuggestedWords {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}
