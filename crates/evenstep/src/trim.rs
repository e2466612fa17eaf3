//! `trim`: what a user asks of a steady state, and what is told of it. `steady` finds it.

use std::fmt;
use std::path::{Path, PathBuf};

use evenstep_diagnostics::{Error, Result, printable, rounded};
use evenstep_equations::is_internal;
use evenstep_report::{Report, Table};
use serde_json::{Map, json};
use toml_edit::{Array, Value};

use crate::file::Edit;
use crate::model::Model;
use crate::output::{ResultFiles, Writable, model_text};
use crate::report::{note_sentence, title_of};
use crate::settings::Settings;
use crate::steady::{SearchScope, Trimmer};

/// The most values that are printed.
const MOST_LINES: usize = 40;

/// Which steady state is wanted: the signals that are held, and what is solved for to hold them.
///
/// ```
/// # use evenstep::{Model, Settings, Trim};
/// let model = Model::parse(r#"
///     run.dt = 0.1
///     parameters.inflow = 1
///     system.equations = "h' = inflow - 3*sqrt(h)"
/// "#)?;
/// let trim = Trim::new().hold("h", 4.0).free("inflow");
/// assert_eq!(model.trim(&trim, &Settings::new())?.get("inflow")?, 6.0);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Trim {
    holds: Vec<(String, Value)>,
    free: Vec<String>,
}

/// What [`Model::trim`] found. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SteadyState {
    /// The free parameters and inputs, and then every other signal, each with its value.
    pub point: Vec<(String, f64)>,
    /// The states that nothing reads and that keep moving, as a shaft's angle does, each with its rate.
    pub moving: Vec<(String, f64)>,
    /// What the user should be told, such as that there is another steady state.
    pub notes: Vec<String>,
    /// By entry of the point: "free", "held", "state" or "signal".
    roles: Vec<&'static str>,
    model: Model,
    settings: Settings,
}

impl Trim {
    /// With nothing held or free.
    pub fn new() -> Trim {
        Trim::default()
    }

    /// A state, or any other signal, must have this value.
    pub fn hold(mut self, signal: &str, value: f64) -> Trim {
        self.holds.push((signal.to_owned(), value.into()));
        self
    }

    /// Likewise, with an expression of the parameters. A vector is written `[1, 2, 3]`.
    pub fn hold_expression(mut self, signal: &str, expression: &str) -> Trim {
        self.holds.push((signal.to_owned(), expression.into()));
        self
    }

    /// A parameter, or an input with no file, is solved for.
    pub fn free(mut self, name: &str) -> Trim {
        self.free.push(name.to_owned());
        self
    }
}

impl Model {
    /// The model with a `[trim]` table, so that each of its runs starts from a steady state.
    ///
    /// The holds join any that it has, and any free values replace its own.
    pub fn trimmed(&self, trim: &Trim) -> Result<Model> {
        let source = &self.contents.source;
        if self.contents.trimming.is_some() && trim.holds.is_empty() && trim.free.is_empty() {
            return Ok(self.clone());
        }

        // It goes into the text, which logs and pickles keep.
        let mut edit = Edit::of(source)?;
        let table = match &source.scenario {
            Some(scenario) => vec!["scenarios", scenario, "trim"],
            None => vec!["trim"],
        };
        let path = |keys: &[&'static str]| [&table, keys].concat();
        if !trim.free.is_empty() || self.contents.trimming.is_none() {
            edit.set(&path(&["free"]), Array::from_iter(&trim.free).into());
        }
        for (name, value) in &trim.holds {
            edit.set(&[&path(&["hold"])[..], &[name]].concat(), value.clone());
        }
        // The user's file does not have the lines that an error would show.
        Model::from_source(source.with_text(edit.text())).map_err(Error::without_excerpt)
    }

    /// Finds a steady state. It is an error if there is none, or a whole family of them.
    pub fn trim(&self, trim: &Trim, settings: &Settings) -> Result<SteadyState> {
        let model = self.trimmed(trim)?.sized_for(settings)?;
        let contents = &model.contents;
        let timing = contents.lengths.overridden_by(settings.lengths)?;
        let parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        let trimmer = Trimmer::of(contents, settings, &timing).expect("it has been trimmed");
        let found = trimmer.find(&parameters, SearchScope::Wide)?;

        let names = parameters.names.all();
        let free =
            found.parameters.iter().map(|&(free, value)| ("free", names[free].clone(), value));
        let mut entries = Vec::from_iter(free);
        for (signal, name) in contents.signals.iter().enumerate().filter(|it| !is_internal(it.1)) {
            let role = match contents.held_place(signal) {
                Some(held) if trimmer.trimming.inputs.contains(&held) => "free",
                _ if trimmer.trimming.holds.iter().any(|hold| hold.signal == signal) => "held",
                _ if signal < found.start.states.len() => "state",
                _ => "signal",
            };
            entries.push((role, name.clone(), found.signals[signal] + 0.0));
        }
        entries.sort_by_key(|&(role, ..)| role != "free");
        let (roles, point) =
            entries.into_iter().map(|(role, name, value)| (role, (name, value))).unzip();
        let other = found.other.map(|place| {
            format!("there is another steady state, with {place}; to get that one, start near it")
        });
        let frozen = contents.system().rates_read_time().then(|| {
            format!(
                "the equations change with `t`, and this point is steady only at t = {}",
                contents.start
            )
        });
        let notes = other.into_iter().chain(frozen).chain(contents.notes());
        let moving =
            found.moving.iter().map(|&(state, rate)| (contents.signals[state].clone(), rate));
        Ok(SteadyState {
            point,
            moving: moving.collect(),
            notes: notes.map(|note| printable(&note)).collect(),
            roles,
            model: model.clone(),
            settings: settings.clone(),
        })
    }
}

impl SteadyState {
    /// The value there of a signal, or of a free parameter.
    pub fn get(&self, name: &str) -> Result<f64> {
        let found = self.point.iter().find(|(known, _)| known == name).map(|&(_, value)| value);
        found.ok_or_else(|| Error::unknown("name", name, self.point.iter().map(|it| it.0.as_str())))
    }

    /// One JSON object, in which a number that is not finite is null.
    pub fn to_json(&self) -> String {
        let object = |entries: &[(String, f64)]| {
            Map::from_iter(entries.iter().map(|(name, value)| (name.clone(), json!(value))))
        };
        json!({ "point": object(&self.point), "moving": object(&self.moving) }).to_string()
    }

    /// Writes pages (`.html`), the point (`.json`), or the model with its `[trim]` table (`.toml`).
    pub fn write_files(&self, paths: &[PathBuf]) -> Result<()> {
        ResultFiles::claim(paths, &["html", "json", "toml"], [&self.model])?.write(self)
    }

    fn table(&self, most_rows: usize) -> Table {
        let row = |((name, value), role): (&(String, f64), &&str)| {
            vec![printable(name), rounded(*value, 9), (*role).to_owned()]
        };
        Table {
            title: "Steady state".to_owned(),
            columns: ["name", "value", "kind"].map(str::to_owned).into(),
            rows: self.point.iter().zip(&self.roles).take(most_rows).map(row).collect(),
        }
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        self.moving.iter().map(|(name, rate)| {
            format!(
                "Nothing depends on `{name}`, which keeps changing at a rate of {}.",
                rounded(*rate, 6)
            )
        })
    }
}

impl Writable for SteadyState {
    fn json(&self) -> String {
        self.to_json()
    }

    fn report(&self) -> Report {
        let notes = self.notes.iter().map(note_sentence);
        Report {
            title: title_of(&self.model),
            subtitle: "Trim".to_owned(),
            sentences: self.remarks().chain(notes).collect(),
            tables: vec![self.table(usize::MAX)],
            ..Report::default()
        }
    }

    fn model_text(&self, path: &Path) -> Result<String> {
        model_text::with_parameters(std::slice::from_ref(&self.model), &self.settings, path)
    }
}

impl fmt::Display for SteadyState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let left_out = self.point.len().saturating_sub(MOST_LINES);
        let more = (left_out > 0).then(|| format!("The JSON and the page have {left_out} more."));
        f.write_str(self.table(MOST_LINES).to_string().trim_end())?;
        more.into_iter().chain(self.remarks()).try_for_each(|line| write!(f, "\n{line}"))
    }
}
