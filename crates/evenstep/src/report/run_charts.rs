//! Builds the charts and the animation of one run, in bounded memory, as its rows go by.

use evenstep_diagnostics::rounded;
use evenstep_report::{Axis, Chart, DownsampledPath, DownsampledSeries, Report, Series, Style};

use super::downsampling::{MAX_POINTS_OF_ONE, POINTS, gaps_note, thinning_note};
use super::film::Film;
use super::plot_charts::PlotCharts;
use super::{Animation, title_of};
use crate::model::Contents;
use crate::simulation::{Rows, Simulation};

const MAX_SIGNALS: usize = 12;
const MAX_PANELS: usize = 4;
/// The most signals that have no chart, but that a reader can add to one; and all their points.
const MAX_SPARE_SIGNALS: usize = 48;
const SPARE_POINTS: usize = 40_000;
/// A signal that grows by this factor gets a log axis, which shows when the growth began.
const LOG_AXIS_GROWTH: f64 = 1e9;

#[derive(Default)]
pub struct RunCharts {
    title: String,
    /// What the charts leave out.
    sentences: Vec<String>,
    /// The signals that have a chart each.
    signals: Vec<Signal>,
    /// The signals that a reader can add to a chart.
    spare_signals: Vec<Signal>,
    portrait: Option<Portrait>,
    /// They take the place of the signals' charts and of the portrait.
    plots: Option<PlotCharts>,
    /// Points, where the rows are only those of events.
    style: Style,
    animation: Option<Animation>,
    /// Those of the animation's latest frame.
    parameters: Vec<f64>,
    film: Option<Film>,
}

struct Signal {
    name: String,
    /// Its place among the recorded signals. `None` is the energy, which rows carry even when it is
    /// not recorded.
    column: Option<usize>,
    downsampled: DownsampledSeries,
}

struct Portrait {
    names: [String; 2],
    columns: [usize; 2],
    path: DownsampledPath,
}

impl RunCharts {
    pub fn new(simulation: &Simulation) -> RunCharts {
        let model = &simulation.model;
        let mut sentences = Vec::new();
        let names: Vec<&str> = model
            .contents
            .record
            .iter()
            .map(|&signal| model.contents.signals[signal].as_str())
            .collect();

        // Choose the signals, and always the energy. Unless they were asked for, the momentum's
        // parts would crowd out the rest.
        let is_charted =
            |name: &str| !(model.contents.records_frames && name.starts_with("momentum."));
        let columns = names.iter().copied().zip((0..).map(Some));
        let mut chosen: Vec<_> = columns.filter(|(name, _)| is_charted(name)).collect();
        let total = chosen.len();
        let energy = chosen.iter().position(|(name, _)| *name == "energy");
        if model.contents.find_signal("energy").is_some()
            && energy.is_none_or(|place| place >= MAX_SIGNALS)
        {
            chosen.retain(|(name, _)| *name != "energy");
            chosen.insert(chosen.len().min(MAX_SIGNALS - 1), ("energy", None));
        }
        let plots = PlotCharts::new(simulation);
        let mut spare =
            chosen.split_off(if plots.is_some() { 0 } else { chosen.len().min(MAX_SIGNALS) });
        spare.truncate(MAX_SPARE_SIGNALS);

        // Say what is left out.
        if total > MAX_SIGNALS && plots.is_none() {
            sentences.push(format!(
                "The charts show {MAX_SIGNALS} of {total} signals. To choose them, list them in \
                 `record` or under [[plots]]."
            ));
        }
        if simulation.tick() > 0 {
            sentences.push(format!(
                "The run was resumed at tick {} (t = {}), and only what came after is shown.",
                simulation.tick(),
                rounded(simulation.time(), 15)
            ));
        }

        let portrait =
            portrait_columns(&model.contents, &names).filter(|_| plots.is_none()).map(|columns| {
                Portrait {
                    names: columns.map(|column| names[column].to_owned()),
                    columns,
                    path: DownsampledPath::new(MAX_POINTS_OF_ONE),
                }
            });
        RunCharts {
            title: title_of(model),
            sentences,
            signals: Signal::sharing(&chosen, POINTS),
            spare_signals: Signal::sharing(&spare, SPARE_POINTS),
            portrait,
            plots,
            style: if simulation.records_ticks() { Style::Line } else { Style::Points },
            animation: None,
            parameters: Vec::new(),
            film: Film::new(simulation),
        }
    }

    /// For a log's own rows, which come with no model.
    #[cfg(feature = "live")]
    pub fn of_signals(title: &str, names: &[String]) -> RunCharts {
        let count = names.len().min(MAX_SIGNALS);
        let chosen =
            Vec::from_iter((0..count).map(|column| (names[column].as_str(), Some(column))));
        let omission = format!("The charts show {count} of {} signals.", names.len());
        RunCharts {
            title: title.to_owned(),
            sentences: Vec::from_iter((count < names.len()).then_some(omission)),
            signals: Signal::sharing(&chosen, POINTS),
            ..RunCharts::default()
        }
    }

    pub fn add(&mut self, rows: &Rows) {
        let column = |start: usize| &rows.values[start..][..rows.times.len()];
        for signal in self.signals.iter_mut().chain(&mut self.spare_signals) {
            if let Some(start) = signal.column.map(|column| rows.starts[column]).or(rows.energy) {
                signal.downsampled.extend(rows.times, column(start));
            }
        }
        if let Some(Portrait { columns, path, .. }) = &mut self.portrait {
            path.extend(column(rows.starts[columns[0]]), column(rows.starts[columns[1]]));
        }
        self.plots.iter_mut().for_each(|plots| plots.add(rows));
        self.film.iter_mut().for_each(|film| film.add(rows));
        if let Some((world, labels)) = rows.frame {
            let animation = self.animation.get_or_insert_with(|| Animation::new(world, labels));
            if self.parameters != rows.parameters {
                animation.change_scenery(world, labels);
                rows.parameters.clone_into(&mut self.parameters);
            }
            animation.add(world);
        }
    }

    /// A report with a title, the charts, any animation, and sentences on what they leave out.
    pub fn into_report(self) -> Report {
        let mut charts: Vec<Chart> = self.signals.iter().map(Signal::chart).collect();
        let mut by_interest: Vec<&mut Chart> = charts.iter_mut().collect();
        by_interest.sort_by_key(|chart| chart.title != "energy");
        for chart in by_interest.into_iter().take(MAX_PANELS) {
            chart.is_in_figure = true;
        }
        charts.extend(self.portrait.map(Portrait::into_chart));
        charts.extend(
            self.spare_signals.iter().map(|signal| Chart { is_spare: true, ..signal.chart() }),
        );
        for series in charts.iter_mut().flat_map(|chart| &mut chart.series) {
            series.style = self.style;
        }
        charts.splice(0..0, self.plots.iter().flat_map(|plots| plots.charts(self.style)));
        let RunCharts { title, sentences, animation, film, .. } = self;
        let animation = animation.as_ref().map(Animation::to_json).or_else(|| film?.to_json());
        Report { title, sentences, charts, animation, has_overlays: true, ..Report::default() }
    }
}

impl Signal {
    /// Signals with these names and columns, which share so many `points`.
    fn sharing(chosen: &[(&str, Option<usize>)], points: usize) -> Vec<Signal> {
        let signal = |&(name, column): &(&str, _)| Signal {
            name: name.to_owned(),
            column,
            downsampled: DownsampledSeries::new((points / chosen.len()).min(MAX_POINTS_OF_ONE)),
        };
        chosen.iter().map(signal).collect()
    }

    fn chart(&self) -> Chart {
        let points = self.downsampled.points();
        let has_blown_up = points.iter().all(|point| point[1] > 0.0)
            && points.last().is_some_and(|last| last[1] > LOG_AXIS_GROWTH * points[0][1]);
        Chart {
            title: self.name.clone(),
            note: thinning_note(&self.downsampled),
            x: Axis::linear("t"),
            y: if has_blown_up { Axis::log(&self.name) } else { Axis::linear(&self.name) },
            series: vec![Series::line(&self.name, points)],
            is_over_time: true,
            ..Chart::default()
        }
    }
}

impl Portrait {
    fn into_chart(self) -> Chart {
        let [x, y] = self.names;
        Chart {
            title: "Phase portrait".to_owned(),
            note: gaps_note(&self.path),
            series: vec![Series::line(&x, self.path.points())],
            x: Axis::linear(x),
            y: Axis::linear(y),
            ..Chart::default()
        }
    }
}

/// The two recorded columns of a phase portrait: a position and its velocity, or else the first two
/// states.
fn portrait_columns(model: &Contents, names: &[&str]) -> Option<[usize; 2]> {
    if model.scene().is_some() {
        return names.iter().take(MAX_SIGNALS).enumerate().find_map(|(position, name)| {
            let velocity = match name.rsplit_once("].") {
                Some((particle, axis)) => format!("{particle}].v{axis}"),
                None => format!("{name}'"),
            };
            Some([position, names.iter().position(|name| *name == velocity)?])
        });
    }
    let system = model.system();
    let layout = system.layout();
    let mut column_at = vec![None; layout.states];
    let states = model.record.iter().enumerate().filter(|(_, signal)| **signal < layout.states);
    for (column, &signal) in states.clone() {
        column_at[system.place(signal)] = Some(column);
    }
    let pair = |place: usize| Some([column_at[place]?, column_at[layout.positions + place]?]);
    let mut columns = states.map(|(column, _)| column);
    (0..layout.positions)
        .filter_map(pair)
        .min()
        .or_else(|| Some([columns.next()?, columns.next()?]))
}
