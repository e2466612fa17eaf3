//! Metrics: numbers that sum up a run, such as a maximum, a root mean square or a settling time.
//!
//! Each keeps a running tally in cells, so no rows need be stored. It follows the motion through
//! each step where it can. Otherwise it is updated at every tick or, with `at`, at each stamp of an
//! input's log. The arithmetic is in the runtime's `Tally`.

use std::ops::Range;

use evenstep_core::Time;
use evenstep_core::internal::Real;
use evenstep_diagnostics::Result;
use evenstep_equations::{Output, SignalExpression, System};
use evenstep_runtime::metrics::{FollowedMetric, Kind, MetricSpec, Observation, Tally};
use evenstep_runtime::{Cadence, Task};
use evenstep_tape::Wire;

use super::inputs::{CheckedInputTable, find_input};
use super::keys::{KeyReader, constant, read_by};
use super::plan::{NOT_NEGATIVE, Phase, PlannedScorer, Planner, Stage, StageBuilder};
use super::time_key::TimeKey;
use crate::file::Cursor;
use crate::file::diagram::MetricTable;
use crate::file::format::Scalar;
use crate::requirement::Limits;

/// The band of a settling time, unless `within` gives another.
const DEFAULT_WITHIN: f64 = 0.02;

#[derive(Debug)]
pub struct Metric {
    pub name: String,
    pub kind: Kind,
    pub value: SignalExpression,
    pub within: SignalExpression,
    /// The input at whose stamps it is evaluated.
    pub at: Option<usize>,
    from: Option<TimeKey>,
    to: Option<TimeKey>,
    above: Option<SignalExpression>,
    below: Option<SignalExpression>,
}

/// The times that a metric counts, with both ends included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub from: Option<f64>,
    pub to: Option<f64>,
}

impl Metric {
    pub fn read(
        at: &Cursor,
        table: &MetricTable,
        reader: &KeyReader,
        inputs: &[CheckedInputTable],
    ) -> Result<Metric> {
        // Exactly one key says what kind of metric this is.
        let keys = [
            ("max", &table.max, Kind::Max),
            ("min", &table.min, Kind::Min),
            ("mean", &table.mean, Kind::Mean),
            ("rms", &table.rms, Kind::Rms),
            ("integral", &table.integral, Kind::Integral),
            ("settling_time", &table.settling_time, Kind::SettlingTime),
        ];
        let mut given =
            keys.iter().filter_map(|&(key, value, kind)| Some((key, value.as_ref()?, kind)));
        let (Some((key, value, kind)), None) = (given.next(), given.next()) else {
            let help = format!("give it one of {}", keys.map(|(key, ..)| key).join(", "));
            return Err(at.error("a metric is one number", help));
        };
        if table.within.is_some() && kind != Kind::SettlingTime {
            return Err(at.key("within").error("only a `settling_time` has `within`", "remove it"));
        }
        let limit = |key: &str, value: &Option<Scalar>| {
            value.as_ref().map(|value| constant(&at.key(key), value, reader.parameters)).transpose()
        };
        Ok(Metric {
            name: at.name().to_owned(),
            kind,
            value: reader.expression(&at.key(key), value)?,
            within: reader
                .optional(at, "within", &table.within)?
                .unwrap_or(SignalExpression::number(DEFAULT_WITHIN)),
            at: table.at.as_ref().map(|name| find_log(&at.key("at"), name, inputs)).transpose()?,
            from: TimeKey::read(at, "from", &table.from, reader.parameters)?,
            to: TimeKey::read(at, "to", &table.to, reader.parameters)?,
            above: limit("above", &table.above)?,
            below: limit("below", &table.below)?,
        })
    }

    /// `runs` are the parameters of each run.
    pub fn window(&self, root: &Cursor, runs: &[Vec<f64>]) -> Result<Window> {
        let at = root.key("metrics").key(&self.name);
        let time = |key: &Option<TimeKey>| -> Result<Option<f64>> {
            Ok(key.as_ref().map(|key| key.time(&at, runs)).transpose()?.map(Time::to_f64))
        };
        let window = Window { from: time(&self.from)?, to: time(&self.to)? };
        match window.from.zip(window.to) {
            Some((from, to)) if to <= from => {
                Err(at.key("to").error("`to` is not after `from`", "give a later time"))
            }
            _ => Ok(window),
        }
    }

    pub fn is_required(&self) -> bool {
        self.above.is_some() || self.below.is_some()
    }

    /// Whether its limits read any parameter.
    pub fn has_varying_limits(&self) -> bool {
        self.above.iter().chain(&self.below).any(|limit| !limit.leaves(0..1).is_empty())
    }

    pub fn limits(&self, parameters: &[f64]) -> Limits {
        let value = |limit: &SignalExpression| limit.fixed(parameters).unwrap_or(f64::NAN);
        Limits { above: self.above.as_ref().map(value), below: self.below.as_ref().map(value) }
    }

    /// Whether it reads the motion between ticks, and nothing but what these equations know.
    pub fn follows(&self, system: &System) -> bool {
        let is_known = |name: &String| {
            system.signals().contains(name)
                || system.inputs().iter().any(|input| input.name == *name)
        };
        self.at.is_none() && read_by([&self.value]).iter().all(is_known)
    }

    pub fn plan<'m>(
        &'m self,
        planner: &mut Planner<'m>,
        can_follow: Option<&dyn Fn(&str) -> bool>,
    ) -> Result<()> {
        let at = planner.root.key("metrics").key(&self.name);
        planner.require(&at.key("within"), [&self.within], NOT_NEGATIVE)?;
        let window = self.window(&planner.root, planner.runs)?;
        let Window { from, to } = window;
        let mut limits = planner.runs.iter().map(|parameters| self.limits(parameters));
        if let Some(limits) = limits.find(|limits| !limits.can_be_met()) {
            let help = "give finite limits, with `above` less than `below`";
            return Err(at.error(format!("no value is {limits}"), help));
        }

        // Give the tally its cells.
        let tally = planner.scratch(Tally::<f64>::LENGTH);
        let shared = tally.start..tally.start + Tally::<f64>::SHARED;
        if self.kind == Kind::SettlingTime {
            planner.visits.extend(shared.end..tally.start + Tally::<f64>::REACHED_AT);
        }
        planner.tallies.extend(shared);
        planner.metrics.push(MetricSpec {
            name: self.name.clone(),
            kind: self.kind,
            tally: tally.start,
            end: to.unwrap_or(f64::INFINITY),
        });

        // If all that it reads is known between ticks, the plant's step updates the tally.
        let needs = read_by([&self.value, &self.within]);
        if self.at.is_none()
            && can_follow.is_some_and(|can_follow| needs.iter().all(|name| can_follow(name)))
        {
            let metric = FollowedMetric {
                kind: self.kind,
                tally: tally.start,
                has_window: from.or(to).is_some(),
            };
            planner
                .followed
                .push((metric, Output { value: &self.value, bound: &self.within, from, to }));
            // An integral is 0 before the first step.
            if self.kind == Kind::Integral && from.is_none() {
                planner
                    .members
                    .iter_mut()
                    .for_each(|member| member.first_cells.push((tally.start, 1.0)));
            }
            // An extreme also counts the ticks, since no step follows the blocks of the last.
            if !matches!(self.kind, Kind::Max | Kind::Min) {
                return Ok(());
            }
        }

        // Otherwise, without `at`, it is updated at every tick. In a check's finer runs those are still the
        // ticks of the run that is judged, so that they count the same samples.
        let scores_each_step = planner.settings.probe.iter().any(|probe| probe.scores_each_step);
        let period =
            if self.at.is_some() || scores_each_step { 1 } else { planner.settings.refinement() };
        let stage = Stage { needs, ..Stage::new(&at, Phase::Last, Cadence::every(period)) };
        let Some(input) = self.at else {
            let dt = planner.clock.dt().to_f64() * period as f64;
            planner.stages.push(stage.recorded(move |builder| {
                self.record(builder, tally.clone(), builder.number(dt), window);
            }));
            return Ok(());
        };

        // With `at`, the runtime updates it at each of the log's stamps.
        planner.stages.push(stage.with_task(Task::Score(planner.scorers.len())));
        planner.scorers.push(PlannedScorer {
            input,
            tally: tally.clone(),
            counting: Box::new(move |builder, elapsed| {
                self.record(builder, tally.clone(), elapsed, window);
                builder.value(&self.value)
            }),
        });
        Ok(())
    }

    /// Records one update of the tally in `cells`, at the builder's time. `elapsed` is the time
    /// since the last update.
    fn record<'c>(
        &self,
        builder: &mut StageBuilder<'_, 'c>,
        cells: Range<usize>,
        elapsed: Wire<'c>,
        window: Window,
    ) {
        let tally = Tally::from_cells(|index| builder.cells[cells.start + index]);
        let sample = Observation {
            value: builder.value(&self.value),
            band: builder.value(&self.within),
            t: builder.t,
            gap: elapsed,
        };
        let has_begun = window.from.map(|from| builder.number(from).less_or_equal(builder.t));
        let has_not_ended = window.to.map(|to| builder.t.less_or_equal(builder.number(to)));
        let counts = has_begun.into_iter().chain(has_not_ended).reduce(Real::bit_and);
        let counted = tally.with_sample(self.kind, sample);
        let after = counts.map_or(counted, |counts| tally.updated_where(counts, counted));
        builder.cells[cells].copy_from_slice(&after.to_cells());
    }
}

/// The number of the input that `at` names. Its stamps must be known before the run.
fn find_log(at: &Cursor, name: &str, inputs: &[CheckedInputTable]) -> Result<usize> {
    if at.source.is_connected_input(name) {
        let message = format!("`{name}` is connected to a signal, so it has no stamps");
        return Err(at.error(message, "leave `at` out, or leave that input unconnected"));
    }
    let input = find_input(inputs, name).map_err(|error| at.place(error))?;
    if inputs[input].path().is_none() || inputs[input].is_corrected() {
        let message =
            format!("the stamps of `{name}` are known only once its samples have arrived");
        return Err(at.error(
            message,
            "name an input that has a file, and that no pll corrects; or leave `at` out",
        ));
    }
    Ok(input)
}
