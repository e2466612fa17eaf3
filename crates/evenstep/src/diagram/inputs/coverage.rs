//! Checks that an input's log fits the run.
//!
//! A log that misses the run altogether nearly always has the wrong origin or unit, so it is
//! refused. A late start, a gap or an early end can be intended, so each gets only a note.

use evenstep_data::{Channel, HOUR, Log, NANOSECOND, SPREADSHEET_DATES, UnitGuess, in_seconds};
use evenstep_diagnostics::{Error, Result, counted, rounded};
use evenstep_runtime::inputs::InputSettings;
use evenstep_runtime::timeline::{Stamp, TICK, Timeline};

use evenstep_ros::log::EARLIEST_DATE;

use super::{CheckedInputTable, Logged, Origin};

/// One input's log, on a run's clock.
pub struct Coverage<'a> {
    pub input: &'a CheckedInputTable,
    /// The names of its signals.
    pub signals: &'a [String],
    pub settings: &'a InputSettings,
    pub log: &'a Log,
    pub timeline: &'a Timeline,
}

/// Whether so many days are a whole number of seconds, though the number itself does not end within
/// six decimals.
fn is_round_only_in_days(length: f64) -> bool {
    let is_whole =
        |count: f64, tolerance: f64| count >= 0.5 && (count - count.round()).abs() < tolerance;
    is_whole(length * 86_400.0, 1e-3) && !is_whole(length * 1e6, 1e-3)
}

impl Coverage<'_> {
    /// Refuses a log that cannot be meant for a run that goes as far as `reach`.
    pub fn check(&self, reach: Option<Stamp>, origin: Origin) -> Result<()> {
        self.refuse_days(reach)?;
        self.refuse_drawn_out_stamps(reach)?;
        let stamps = self.input.extent(self.log);
        for (what, both) in [("stamps", stamps), ("times of arrival", self.log.arrivals)] {
            let [first, last] = both.map(|stamp| self.timeline.of_logged(stamp));
            if last >= 0 && reach.is_none_or(|reach| first <= reach) {
                continue;
            }
            let [from, to] = both.map(|stamp| self.time(stamp));
            let until =
                reach.map(|end| format!(" to {:?}", self.timeline.time(end))).unwrap_or_default();
            let message = format!(
                "{} has no sample inside the run: its {what} go from t = {from:?} to {to:?}, and \
                 the run from {:?}{until}",
                self.log.name,
                self.timeline.time(0)
            );
            let is_years_off = (both[0] - self.timeline.origin()).abs() > EARLIEST_DATE;
            let help = match (origin, self.timeline.origin()) {
                _ if is_years_off && self.input.logged.as_ref().is_some_and(Logged::is_topic) => {
                    r#"a simulator stamps messages by its own clock, and a recorder logs them by the date; `time = "log_time"` on each input gives them one clock"#
                }
                _ if both != stamps => {
                    "stamps and arrivals need one clock, unless a pll block corrects the stamps"
                }
                (Origin::Unspecified, 0) => {
                    r#"add origin = "first-sample" under [run]; check `time_unit` too"#
                }
                _ => {
                    "check `origin` and the duration, and that all files have one clock and the \
                     right `time_unit`"
                }
            };
            return Err(Error::input(message, help));
        }
        Ok(())
    }

    /// A spreadsheet counts in days, and saves a cell that has lost its format as that count: a
    /// date as 45872.5, and a minute as 0.000694444. Seconds can be the same numbers, but then the
    /// log is not over in an instant of the run.
    fn refuse_days(&self, reach: Option<Stamp>) -> Result<()> {
        let log = self.log;
        let [first, last] = log.stamps.map(in_seconds);
        let span = self.timeline.of_attos(log.stamps[1] - log.stamps[0]);
        let run = self.run_after_first_stamp(reach);
        let lasts_under = |share_of_run: Stamp| span < TICK || run / share_of_run >= span;
        let are_dates = SPREADSHEET_DATES.contains(&first) && SPREADSHEET_DATES.contains(&last);
        // A log at 60 Hz has such intervals too, so these need stronger evidence from the run.
        let are_parts_of_day =
            [self.usual_interval(), last - first].into_iter().any(is_round_only_in_days);
        let are_days = (are_dates && lasts_under(100)) || (are_parts_of_day && lasts_under(1000));
        if log.unit_guess != Some(UnitGuess::Seconds) || span == 0 || !are_days {
            return Ok(());
        }
        let message = format!(
            "the stamps of {} go from {first} to {last}, as a spreadsheet's count of days does; as \
             seconds, they would be over in an instant of the run",
            log.name
        );
        Err(Error::input(
            message,
            r#"add `time_unit = "days"`, or `time_unit = "s"` if they are seconds"#,
        ))
    }

    /// A stopwatch's `02:00` is also a time of day, and nanoseconds since a boot can be a recent date
    /// in milliseconds. The usual reading is refused if the run would see only the first moments of
    /// the log, while the other reading would fit it.
    fn refuse_drawn_out_stamps(&self, reach: Option<Stamp>) -> Result<()> {
        /// Hardly any log has over 10,000 samples a second.
        const SHORTEST_INTERVAL: f64 = 1e-4;
        /// A log fits a run that is at most this many times as long.
        const LONGEST_RUN: i128 = 5;

        let log = self.log;
        let [first, last] = log.stamps.map(|stamp| stamp / HOUR);
        let (shrinkage, readings, help) = match log.unit_guess {
            // A stopwatch starts at 0, and a log that lasts until midnight is a day's.
            Some(UnitGuess::HoursAndMinutes) if first == 0 && last < 23 => (
                60,
                "hours and minutes, or a stopwatch's minutes and seconds",
                r#"add `time_unit = "hh:mm"` or `time_unit = "mm:ss"`"#,
            ),
            Some(UnitGuess::UnixTime) if log.stamp_unit > NANOSECOND => (
                log.stamp_unit / NANOSECOND,
                "a time since 1970, or nanoseconds since a boot",
                r#"give their unit, as in `time_unit = "ms"`, `"us"` or `"ns"`"#,
            ),
            _ => return Ok(()),
        };
        let shorter_span = self.timeline.of_attos((log.stamps[1] - log.stamps[0]) / shrinkage);
        let fits_run = shorter_span >= self.run_after_first_stamp(reach) / LONGEST_RUN;
        if fits_run && self.usual_interval() / shrinkage as f64 >= SHORTEST_INTERVAL {
            let message = format!("the stamps of {} could be {readings}", log.name);
            return Err(Error::input(message, help));
        }
        Ok(())
    }

    /// A run with no end shows nothing about a log's unit, and so counts as 0.
    fn run_after_first_stamp(&self, reach: Option<Stamp>) -> Stamp {
        reach.map_or(0, |reach| reach - self.timeline.of_logged(self.log.stamps[0]).max(0))
    }

    /// In seconds.
    fn usual_interval(&self) -> f64 {
        self.log.channels.first().and_then(Channel::usual_interval).map_or(0.0, in_seconds)
    }

    /// What the user should know of this log, in a run that stops at `end`.
    pub fn notes(&self, end: Option<Stamp>) -> impl Iterator<Item = String> {
        let single = [self.late_start(), self.gap(), self.early_end(end), self.early_arrivals()];
        single.into_iter().flatten().chain(self.wrapped_angles())
    }

    /// A note on the signal that starts last, among those with no `default`.
    fn late_start(&self) -> Option<String> {
        let start = |signal: usize| match self.input.is_corrected() {
            true => self.log.arrivals[0],
            false => self.log.channels[signal].first_stamp,
        };
        let without_default =
            (0..self.signals.len()).filter(|&signal| self.input.defaults[signal].is_none());
        let signal = without_default.max_by_key(|&signal| start(signal))?;
        (self.timeline.of_logged(start(signal)) > 0).then(|| {
            format!(
                "`{}` has the value of its first sample from the start, though {} has none until t \
                 = {:?}; `default` can give another",
                self.subject(signal, start),
                self.log.name,
                self.time(start(signal))
            )
        })
    }

    /// A note on the longest gap between samples. There is none with a `timeout`, which says what
    /// is to happen in a gap and has its own note.
    fn gap(&self) -> Option<String> {
        let gap_of = |signal: usize| self.log.channels[signal].gap();
        let length = |signal: usize| gap_of(signal).map_or(0, |gap| gap.to - gap.from);
        let signal = (0..self.signals.len()).max_by_key(|&signal| length(signal))?;
        let gap = gap_of(signal).filter(|_| self.input.timeout.is_none())?;
        let [from, to] = match self.input.is_corrected() {
            true => [gap.from, gap.to].map(|stamp| format!("the stamp {:?}", in_seconds(stamp))),
            false => [gap.from, gap.to].map(|stamp| format!("t = {:?}", self.time(stamp))),
        };
        Some(format!(
            "{} has a gap from {from} to {to}, where samples are otherwise {} apart; `{}` {} \
             across it, unless `timeout` gives it a safe value",
            self.log.name,
            rounded(in_seconds(gap.usual_interval), 3),
            self.subject(signal, length),
            if self.input.is_linear() { "follows a straight line" } else { "holds" }
        ))
    }

    fn early_end(&self, end: Option<Stamp>) -> Option<String> {
        let last = self.input.extent(self.log)[1];
        (self.timeline.of_logged(last) < end?).then(|| {
            format!(
                "`{}` holds its last sample from t = {:?}, where {} ends",
                self.input.name,
                self.time(last),
                self.log.name
            )
        })
    }

    fn early_arrivals(&self) -> Option<String> {
        (self.log.early > 0 && !self.input.is_corrected()).then(|| {
            let samples = counted(self.log.early as usize, "sample");
            format!(
                "{}: {samples} arrived before being stamped; a pll block can correct another \
                 clock's stamps",
                self.log.name
            )
        })
    }

    /// A note for each signal that is taken for an angle, though the model does not list it as one.
    fn wrapped_angles(&self) -> impl Iterator<Item = String> {
        let angles = self.input.linear.iter().flat_map(|linear| &linear.angles);
        let signals = self.signals.iter().zip(angles).zip(self.settings.turns.iter().flatten());
        signals.filter_map(|((signal, angle), turn)| {
            let turn = if turn.filter(|_| !angle.is_listed())? == 360.0 { "360°" } else { "2π" };
            Some(format!(
                "`{signal}` is taken for an angle that wraps at {turn}, so it turns the short way between samples; \
                 `angles = []` keeps the straight line"
            ))
        })
    }

    /// The name of `signal`, or of the input if all of its signals have the same `property`.
    fn subject(&self, signal: usize, property: impl Fn(usize) -> i128) -> &str {
        let is_shared = (0..self.signals.len()).all(|other| property(other) == property(signal));
        if is_shared { &self.input.name } else { &self.signals[signal] }
    }

    /// The model's time at a stamp.
    fn time(&self, stamp: i128) -> f64 {
        in_seconds(stamp.saturating_sub(self.timeline.origin()))
    }
}
