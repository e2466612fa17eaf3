//! The charts of `check` and `compare`: runs beside their reference, energies, and errors against
//! steps and costs.

use evenstep_report::{Axis, Chart, Mark, Series, Style};

use super::assessment::Trial;
use super::difference::Difference;
use super::extent::Extent;
use super::plots::{Plots, PortraitPlot, StatePlot};
use super::study::Study;

/// A chart's first view reaches this many spans past the reference's range.
const MARGIN: f64 = 1.1;

/// Among several runs, one is cut off once it is this many spans from the middle of the reference's
/// range.
const LOST: f64 = 1.7;

/// One run in the charts.
pub struct PlottedRun<'a> {
    pub name: String,
    pub plots: &'a Plots,
    /// By state, from the reference.
    pub differences: &'a [Difference],
    pub scales: &'a [f64],
    /// The time at which the run ended or failed.
    pub end: f64,
}

/// The range to show of a state, if some run leaves it. Otherwise the chart fits its own.
fn view(extent: &Extent, series: &[Series], axis: usize) -> Option<[f64; 2]> {
    let low = extent.low[0] - MARGIN * extent.span();
    let high = extent.high[0] + MARGIN * extent.span();
    let mut values = series.iter().flat_map(|series| &series.points).map(|point| point[axis]);
    (low < high && values.any(|value| value < low || value > high)).then_some([low, high])
}

/// Each state over time, and the phase portrait. `truth` holds the reference that is drawn, and
/// `name` labels it.
pub fn of_states(
    study: &Study,
    runs: &[PlottedRun],
    (name, truth): (&str, &Plots),
    extents: &[Extent],
) -> Vec<Chart> {
    let names = &study.columns.names;
    let series = |of: &dyn Fn(&Plots, usize) -> Vec<[f64; 2]>| -> Vec<Series> {
        let reference = Series { style: Style::Reference, ..Series::line(name, of(truth, 1)) };
        runs.iter()
            .map(|run| Series::line(&run.name, of(run.plots, 0)))
            .chain([reference])
            .collect()
    };
    let axis = |state: usize, series: &[Series], axis| Axis {
        range: view(&extents[state], series, axis),
        ..Axis::linear(&names[state])
    };
    // Among several runs, one that has blown up would scribble over the rest.
    let cut = |mut series: Vec<Series>, state: usize, axis: usize| {
        let extent = &extents[state];
        let is_crowded = runs.len() > 1;
        let is_lost = |point: &[f64; 2]| {
            (point[axis] - extent.low[0].midpoint(extent.high[0])).abs() > LOST * extent.span()
        };
        for series in series.iter_mut().filter(|_| is_crowded && extent.span() > 0.0) {
            series.points.truncate(
                series.points.iter().position(is_lost).map_or(usize::MAX, |lost| lost + 1),
            );
        }
        series
    };

    // One chart for each state.
    let mut charts: Vec<Chart> = Vec::new();
    for (index, &StatePlot { state, .. }) in truth.states.iter().enumerate() {
        let series =
            cut(series(&|plots, which| plots.states[index].curves[which].points()), state, 1);
        let title = names[state].clone();
        let y = axis(state, &series, 1);
        charts.push(Chart { title, y, series, is_in_figure: index == 0, ..over_time() });
    }

    // The phase portrait.
    if let Some(PortraitPlot { states: [across, up], .. }) = truth.portrait {
        let series = series(&|plots, which| {
            plots.portrait.as_ref().map_or(Vec::new(), |portrait| portrait.curves[which].points())
        });
        let series = cut(cut(series, across, 0), up, 1);
        let x = axis(across, &series, 0);
        let y = axis(up, &series, 1);
        charts.push(Chart { title: "Phase portrait".to_owned(), x, y, series, ..Chart::default() });
    }
    charts
}

fn over_time() -> Chart {
    Chart { x: Axis::linear("t"), is_over_time: true, ..Chart::default() }
}

/// Two charts: the energy, on a log scale if the runs differ by much; and its absolute change,
/// beside that of the modified energy.
pub fn of_energy(study: &Study, runs: &[PlottedRun]) -> Vec<Chart> {
    if study.columns.energy.is_none() {
        return Vec::new();
    }
    let series: Vec<Series> =
        runs.iter().map(|run| Series::line(&run.name, run.plots.energy.points())).collect();
    let values = || series.iter().flat_map(|series| &series.points).map(|point| point[1]);
    let least = values().fold(f64::INFINITY, f64::min);
    let most = values().fold(0.0, f64::max);
    let y = if least > 0.0 && (runs.len() > 1 || most > 100.0 * least) {
        Axis::log("energy")
    } else {
        Axis::linear("energy")
    };
    let mut changes: Vec<Series> = runs
        .iter()
        .map(|run| Series::line(&run.name, run.plots.energy_changes[0].points()))
        .collect();
    if let [run] = runs {
        changes.extend(
            Some(Series::line("modified energy", run.plots.energy_changes[1].points()))
                .filter(|series| !series.points.is_empty()),
        );
    }
    vec![
        Chart { title: "Energy".to_owned(), y, series, is_in_figure: true, ..over_time() },
        Chart {
            title: "Change in energy".to_owned(),
            y: Axis::log("|energy − its first value|"),
            series: changes,
            ..over_time()
        },
    ]
}

/// The running maximum of the error over all states.
pub fn of_error_so_far(runs: &[PlottedRun], marks: Vec<Mark>) -> Chart {
    let series = |run: &PlottedRun| {
        let parts = run.differences.iter().zip(run.scales).flat_map(|(difference, scale)| {
            difference.records.iter().map(move |record| [record.time, record.size / scale])
        });
        let mut records = parts.collect::<Vec<_>>();
        let mut most = 0.0;
        records.sort_by(|a, b| a[0].total_cmp(&b[0]));
        records.retain(|record| {
            let is_new_maximum = record[1] > most;
            if is_new_maximum {
                most = record[1];
            }
            is_new_maximum
        });
        records.push([run.end, most]);
        Series::line(&run.name, records)
    };
    let title = "Largest error so far".to_owned();
    let y = Axis::log("error, as a part of the span");
    Chart { title, y, series: runs.iter().map(series).collect(), marks, ..over_time() }
}

/// Error against step, and error against cost (a work-precision diagram). `limit` is the stability
/// limit.
pub fn of_trials(trials: &[Trial], tolerance: Option<f64>, limit: Option<f64>) -> [Chart; 2] {
    let mut methods: Vec<_> = Vec::new();
    for trial in trials {
        if !methods.contains(&trial.method) {
            methods.push(trial.method);
        }
    }
    let chart = |title: &str, label: &str, of: fn(&Trial) -> f64| {
        let series = methods.iter().map(|&method| {
            let mut points: Vec<_> = trials
                .iter()
                .filter(|trial| trial.method == method)
                .map(|trial| [of(trial), trial.error])
                .collect();
            points.sort_by(|a, b| a[0].total_cmp(&b[0]));
            Series { style: Style::Dots, ..Series::line(method.name(), points) }
        });
        let title = title.to_owned();
        let y = Axis::log("error, as a part of the span");
        Chart {
            title,
            x: Axis::log(label),
            y,
            series: series.collect(),
            marks: tolerance.map(tolerance_mark).into_iter().collect(),
            ..Chart::default()
        }
    };
    let mut by_step = Chart {
        is_in_figure: true,
        ..chart("Error against step", "dt", |trial| trial.dt.to_f64())
    };
    by_step.marks.extend(limit.filter(|&limit| limit > 0.0).map(|at| Mark {
        label: "stability limit".to_owned(),
        is_vertical: true,
        at,
    }));
    [by_step, chart("Error against cost", "evaluations of the forces", |trial| trial.evaluations)]
}

pub fn tolerance_mark(at: f64) -> Mark {
    Mark { label: "tolerance".to_owned(), is_vertical: false, at }
}
