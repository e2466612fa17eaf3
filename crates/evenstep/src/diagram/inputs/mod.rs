//! Inputs: signals that come from outside the model, from a log file or from a running program.
//!
//! This module checks an `[inputs.NAME]` table, and lays out the input's cells. `logged` opens its
//! file, as a `table` or as a `topic`. When a run starts, `placement` evaluates its keys and puts its log on the run's clock, and
//! `coverage` checks that the log fits the run. The runtime then feeds the samples in, tick by
//! tick.

mod angles;
mod columns;
mod coverage;
mod keep;
mod logged;
mod midnight;
mod placement;
mod table;
mod topic;

use std::ops::Range;
use std::path::Path;

use angles::Angle;
use evenstep_data::Log;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{ParameterScope, Segment, SignalExpression};
use evenstep_runtime::Cadence;
use evenstep_runtime::inputs::InputSpec;
pub use logged::{Columns, Logged};
pub use placement::{Origin, PlacedInputs};
pub use table::TableColumns;
pub use topic::Subscription;

use super::keys::{constants, per_signal, signals_of};
use super::plan::{Phase, Planner, Stage};
use super::time_key::TimeKey;
use crate::file::diagram::{InputTable, Interpolation};
use crate::file::format::Scalar;
use crate::file::several::Several;
use crate::file::{Cursor, FileKeys, first_given};

/// An `[inputs.NAME]` table of the model file, with its keys checked and any file opened.
#[derive(Debug)]
pub struct CheckedInputTable {
    pub name: String,
    /// Its places among the held signals.
    pub signals: Range<usize>,
    /// `None` for a live input, which has no file.
    logged: Option<Logged>,
    /// For a live input, any ROS 2 topic that feeds it.
    pub subscription: Option<Subscription>,
    /// By signal, its value before the first sample.
    defaults: Vec<Option<SignalExpression>>,
    /// By signal, its value after a timeout.
    safe: Vec<Option<SignalExpression>>,
    timeout: Option<TimeKey>,
    delay: Option<TimeKey>,
    linear: Option<Linear>,
    pub tracking: Option<Tracking>,
    /// Whether a filter takes its samples.
    pub is_filtered: bool,
}

/// The keys of an input that is interpolated linearly.
#[derive(Debug)]
struct Linear {
    lag: Option<TimeKey>,
    /// By signal.
    angles: Vec<Angle>,
}

/// What a PLL block asks of its source.
#[derive(Debug)]
pub struct Tracking {
    pub block: String,
    pub memory: Option<TimeKey>,
    pub corrects: bool,
}

/// The number of the input with this name.
pub fn find_input(inputs: &[CheckedInputTable], name: &str) -> Result<usize> {
    let names = inputs.iter().map(|input| input.name.as_str());
    names
        .clone()
        .position(|known| known == name)
        .ok_or_else(|| Error::unknown("input", name, names))
}

impl CheckedInputTable {
    /// Checks an input's table, and adds the names of its signals to `held`.
    pub fn read(
        at: &Cursor,
        table: InputTable,
        parameters: &ParameterScope,
        held: &mut Vec<String>,
    ) -> Result<CheckedInputTable> {
        // Refuse keys that contradict each other, or that need another.
        if table.column.is_some() && table.columns.is_some() {
            return Err(at
                .key("columns")
                .error("this input has both `column` and `columns`", "keep one"));
        }
        if table.delay.is_some() && table.arrival.is_some() {
            return Err(at
                .key("delay")
                .error("this input has both `delay` and `arrival`", "keep one"));
        }
        if table.arrival_unit.is_some() && table.arrival.is_none() {
            return Err(at
                .key("arrival_unit")
                .error("this input has no `arrival` column", "name one, or remove this"));
        }
        if table.safe.is_some() && table.timeout.is_none() {
            return Err(at
                .key("safe")
                .error("this input has no `timeout`", r#"add a line such as timeout = "100 ms""#));
        }

        // Open any file, and name the signals.
        let mut logged = None;
        let mut subscription = None;
        let parts = match (&table.file, &table.topic) {
            (Some(name), _) => {
                let (opened, parts) = Logged::read(at, name, &table, parameters)?;
                logged = Some(opened);
                parts
            }
            (None, Some(topic)) => {
                refuse_keys_of_files(at, &table)?;
                let (checked, parts) = Subscription::read(at, topic, &table)?;
                subscription = Some(checked);
                parts
            }
            (None, None) => live_parts(at, &table)?,
        };
        let first = held.len();
        held.extend(signals_of(at, &at.key("columns"), &parts, table.columns.is_none())?);

        // Read the other keys.
        let values = |key: &str, given: &Option<Several>| {
            per_signal(&at.key(key), given.as_ref(), &parts, |at, value| {
                constants(at, value, parameters)
            })
        };
        Ok(CheckedInputTable {
            name: at.name().to_owned(),
            signals: first..held.len(),
            defaults: values("default", &table.default)?,
            safe: values("safe", &table.safe)?,
            timeout: TimeKey::read(at, "timeout", &table.timeout, parameters)?,
            delay: TimeKey::read(at, "delay", &table.delay, parameters)?
                .filter(|delay| !delay.is_zero()),
            linear: Linear::read(at, &table, &parts, logged.as_ref(), parameters)?,
            logged,
            subscription,
            tracking: None,
            is_filtered: false,
        })
    }

    /// Lays out the input's cells. `is_scored` says whether a metric is evaluated at its stamps.
    pub fn plan(&self, is_scored: bool, planner: &mut Planner) {
        let cells = planner.held_cells(&self.signals);
        let segments =
            self.is_linear().then(|| planner.scratch(Segment::<f64>::LENGTH * cells.len()).start);
        if let Some(first) = segments {
            // Between samples, the signals move along their segments with no work in Rust.
            let at = planner.root.key("inputs").key(&self.name);
            let cells = cells.clone();
            planner.stages.push(Stage::new(&at, Phase::First, Cadence::every(1)).recorded(
                move |builder| {
                    for (cell, segment) in
                        cells.clone().zip((first..).step_by(Segment::<f64>::LENGTH))
                    {
                        builder.cells[cell] =
                            Segment::from_cells(&builder.cells[segment..]).at(builder.t);
                    }
                },
            ));
        }
        planner.inputs.push(InputSpec {
            name: self.name.clone(),
            signal_names: planner.held[self.signals.clone()].to_vec(),
            cells,
            segments,
            pll: None,
            is_read_whole: self.is_filtered || is_scored,
        });
    }

    /// The parameters that its `keep` condition reads.
    pub fn row_filter_parameters(&self) -> impl Iterator<Item = usize> {
        self.logged.iter().flat_map(Logged::parameters_read)
    }

    pub fn path(&self) -> Option<&Path> {
        self.logged.as_ref().map(|logged| logged.path())
    }

    /// Whether its samples come with times of arrival of their own.
    pub fn has_arrivals(&self) -> bool {
        self.logged.as_ref().is_none_or(Logged::has_arrivals)
    }

    /// Whether a PLL block maps its stamps onto the model's clock.
    pub fn is_corrected(&self) -> bool {
        self.tracking.as_ref().is_some_and(|tracking| tracking.corrects)
    }

    pub fn is_linear(&self) -> bool {
        self.linear.is_some()
    }

    /// The first and the last of its log's times that are on the model's clock.
    fn extent(&self, log: &Log) -> [i128; 2] {
        if self.is_corrected() { log.arrivals } else { log.stamps }
    }

    /// Whether each sample can be had before its stamp.
    fn reads_ahead(&self) -> bool {
        !self.has_arrivals() && self.delay.is_none()
    }

    /// Refuses linear interpolation with no `lag` where the next sample cannot be known in time.
    pub fn check_lag(&self, at: &Cursor) -> Result<()> {
        if self.linear.as_ref().is_some_and(|linear| linear.lag.is_none()) && !self.reads_ahead() {
            let message = "linear interpolation needs the next sample, which has not arrived yet";
            let help =
                r#"add a line such as lag = "200 ms": the delay plus the time between samples"#;
            return Err(at.key("interpolation").error(message, help));
        }
        Ok(())
    }
}

impl Linear {
    fn read(
        at: &Cursor,
        table: &InputTable,
        parts: &[String],
        logged: Option<&Logged>,
        parameters: &ParameterScope,
    ) -> Result<Option<Linear>> {
        let angles = Angle::read(at, table, parts, logged)?;
        match (table.interpolation, TimeKey::read(at, "lag", &table.lag, parameters)?) {
            (Interpolation::Linear, lag) => Ok(Some(Linear { lag, angles })),
            (Interpolation::Hold, None) => Ok(None),
            (Interpolation::Hold, Some(_)) => Err(at.key("lag").error(
                "a held input has no `lag`",
                r#"add interpolation = "linear", or use `delay`"#,
            )),
        }
    }
}

fn needs_file(at: &Cursor, key: &str) -> Error {
    at.key(key).error(
        format!("`{key}` needs a file, and this input has none"),
        r#"add a line such as file = "log.csv""#,
    )
}

/// Refuses the keys that no live input has, with a topic or without.
fn refuse_keys_of_files(at: &Cursor, table: &InputTable) -> Result<()> {
    FileKeys::of_input(table).find(at)?;
    let of_files = [
        ("time_unit", table.time_unit.is_some()),
        ("date_order", table.date_order.is_some()),
        ("keep", table.keep.is_some()),
        ("instance", table.instance.is_some()),
    ];
    first_given(&of_files).map_or(Ok(()), |key| Err(needs_file(at, key)))
}

/// The names of the signals of an input with neither a file nor a topic.
fn live_parts(at: &Cursor, table: &InputTable) -> Result<Vec<String>> {
    refuse_keys_of_files(at, table)?;
    if let Some(key) = table.key_of_topics() {
        let help = r#"add a line such as topic = "/imu/data""#;
        return Err(at
            .key(key)
            .error(format!("`{key}` needs a topic, and this input has none"), help));
    }
    let needs_file = |key: &str| needs_file(at, key);
    let of_logs = [
        ("time", table.time.is_some()),
        ("column", table.column.is_some()),
        ("arrival", table.arrival.is_some()),
    ];
    if let Some(key) = first_given(&of_logs) {
        return Err(needs_file(key));
    }
    let name =
        |value: &Scalar| if let Scalar::Text(name) = value { Some(name.clone()) } else { None };
    match &table.columns {
        None => Ok(vec![at.name().to_owned()]),
        Some(Several::List(names)) => {
            names.iter().map(name).collect::<Option<_>>().ok_or_else(|| needs_file("columns"))
        }
        Some(_) => Err(needs_file("columns")),
    }
}
