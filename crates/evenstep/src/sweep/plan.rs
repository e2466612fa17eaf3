//! All that is known of a sweep before it starts. Making the plan refuses all that can be refused
//! then, so that a long sweep does not fail late.

use std::sync::Arc;

use evenstep_core::{Method, Time};
use evenstep_data::write::Layout;
use evenstep_diagnostics::{Error, ErrorKind, Result};
use evenstep_tape::Backend;
use serde_json::{Value, json};

use super::journal;
use super::members::{Members, Request};
use super::part::Part;
use super::task::Task;
use crate::check;
use crate::checkpoint::NUMERICS;
use crate::model::Model;
use crate::output::layout_of;
use crate::settings::Settings;
use crate::simulation::{Progress, Simulation};
use crate::timing::fraction;

const MAX_THREADS: usize = 256;
/// The most members with extreme parameters that are started as a test.
const MAX_CORNERS: usize = 16;
/// In a model with blocks, each value of an axis this short is tested too.
const SHORT_AXIS: u64 = 16;

pub struct Plan {
    pub members: Members,
    pub task: Arc<Task>,
    pub threads: usize,
    pub method: Method,
    pub dt: Time,
    pub backend: Backend,
    /// The table's columns: the varied parameters, `status`, the recorded signals, the metrics, and any labels.
    pub layout: Layout,
    /// What a checkpoint must agree with.
    pub identity: Value,
    pub notes: Vec<String>,
}

impl Plan {
    /// `should_continue` is called now and then, and can interrupt a long check of bounds.
    pub fn new(
        model: &Model,
        settings: &Settings,
        request: Request,
        should_continue: &mut dyn FnMut() -> bool,
    ) -> Result<Plan> {
        let seed = request.seed;
        let members = Members::new(request)?;

        // Give each member a thread. Any threads left over go to the members' own particles.
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let available = settings.threads.unwrap_or_else(cores).clamp(1, MAX_THREADS);
        let is_serial = model.contents.diagram.allows_one_run();
        let threads = if is_serial { 1 } else { available.min(members.count as usize) };
        let task =
            Task::new(model, &settings.clone().threads(available / threads), members.names())?;

        // Look for members that would be refused.
        check_bounds(&task, &members, should_continue)?;
        let (first, notes) = try_starting(&task, &members)?;

        // Describe the sweep, for its tables' metadata and for its checkpoint.
        let mut about = first.described();
        if let Some(parameters) = about["parameters"].as_object_mut() {
            parameters.retain(|name, _| !task.varied.contains(name));
        }
        about["varied"] = json!(task.varied);
        about["seed"] = json!(seed);
        let names = column_names(&task);
        let mut identity = json!({
            "format": journal::VERSION,
            "numerics": NUMERICS,
            "release": env!("CARGO_PKG_VERSION"),
            "model": first.fingerprint(),
            "members": format!("{:032x}", members.fingerprint),
            "start": fraction(model.contents.start),
            "columns": names,
            "parameters": task.parameters.definitions(),
        });
        for key in ["method", "dt", "steps"].iter() {
            identity[key] = about[key].clone();
        }
        Ok(Plan {
            layout: Layout {
                word: Some(task.varied.len()),
                labels: members.labels.iter().map(|(name, _)| name.clone()).collect(),
                ..layout_of(names, model, about)
            },
            task: Arc::new(task),
            method: first.method(),
            dt: first.dt(),
            backend: first.backend(),
            members,
            threads,
            identity,
            notes,
        })
    }

    /// The progress when `members` are done, and the others have taken `more_steps` in all.
    pub fn progress(&self, members: u64, more_steps: u64) -> Progress {
        let steps_of = |members: u64| members.saturating_mul(self.task.steps.max(1));
        let steps = steps_of(self.members.count);
        Progress { tick: steps_of(members).saturating_add(more_steps).min(steps), steps }
    }

    /// Whether `part` holds results of this sweep, from the member `first` on.
    pub fn fits(&self, part: &Part, first: u64) -> bool {
        part.first == first
            && part.values.len() == part.statuses.len() * self.task.width()
            && part.statuses.len() as u64 <= self.members.count - first
    }

    /// The names of the recorded signals and the metrics.
    pub fn result_names(&self) -> &[String] {
        &self.layout.names[self.members.columns.len() + 1..]
    }
}

fn of_member(members: &Members, member: u64, error: Error) -> Error {
    error.within(&format!("with {}", members.describe(member)))
}

/// Evaluates every member's parameters against their bounds, if any could fail.
fn check_bounds(
    task: &Task,
    members: &Members,
    should_continue: &mut dyn FnMut() -> bool,
) -> Result<()> {
    if !task.parameters.can_be_refused() {
        return Ok(());
    }
    let contents = &task.model.contents;
    let mut parameters = task.parameters.clone();
    for member in 0..members.count {
        let row = task.indices.iter().zip(members.row(member));
        for (&index, value) in row {
            parameters.set(index, value);
        }
        parameters
            .of_run(&contents.source, 1.0)
            .map_err(|error| of_member(members, member, error))?;
        if member % 65_536 == 0 && !should_continue() {
            return Err(Error::interrupted());
        }
    }
    Ok(())
}

/// Starts a few members, since what refuses one usually refuses many. Returns the first that
/// starts, and the notes for the user.
fn try_starting(task: &Task, members: &Members) -> Result<(Simulation, Vec<String>)> {
    let is_quick = task.model.contents.scene().is_none() && task.model.signals().len() < 256;
    let corners = members.corners(if is_quick { MAX_CORNERS } else { 2 });
    let short = members.columns.iter().filter(|column| {
        is_quick
            && !task.model.contents.diagram.is_empty()
            && column.length <= SHORT_AXIS
            && !column.is_drawn
    });
    let along = short.flat_map(|column| (1..column.length).map(|place| place * column.stride));
    let mut tried: Vec<u64> = corners.iter().copied().chain(along).collect();
    tried.sort_unstable();
    tried.dedup();
    if task.model.contents.diagram.allows_one_run() {
        tried.truncate(1);
    }
    let mut first = None;
    let mut warning = None;
    let mut failure = Error::interrupted();
    for member in tried {
        match task.model.start(&task.settings_of(members.row(member))) {
            Ok(simulation) => {
                if warning.is_none() && corners.contains(&member) {
                    let of_this = |note| format!("with {}, {note}", members.describe(member));
                    warning = check::warning(&simulation).map(of_this);
                }
                first = first.or(Some(simulation));
            }
            Err(error) if error.kind() == ErrorKind::BadInput => {
                // If the model is refused with its own parameters too, this member is not to blame.
                let own = task.model.start(&task.settings).err();
                let is_general = own.is_some_and(|own| own.message() == error.message());
                return Err(if is_general { error } else { of_member(members, member, error) });
            }
            Err(error) => failure = of_member(members, member, error),
        }
    }
    let first = first.ok_or(failure)?;
    let notes = first.notes().iter().cloned().chain(warning).collect();
    Ok((first, notes))
}

/// The table's headings. A name of the model's that is `status` becomes `model.status`.
fn column_names(task: &Task) -> Vec<String> {
    let metrics = task.model.metrics().into_iter().map(str::to_owned);
    let all =
        task.varied.iter().cloned().chain(task.model.contents.recorded_names()).chain(metrics);
    let apart = |name: String| if name == "status" { "model.status".to_owned() } else { name };
    let mut names: Vec<String> = all.map(apart).collect();
    names.insert(task.varied.len(), "status".to_owned());
    names
}
