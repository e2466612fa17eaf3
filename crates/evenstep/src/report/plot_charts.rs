//! Builds the charts that a model's `[[plots]]` ask for, in bounded memory, as its rows go by.

use evenstep_report::{Axis, Chart, DownsampledPath, DownsampledSeries, Series, Style};

use super::downsampling::{MAX_POINTS_OF_ONE, POINTS, gaps_note, thinning_note};
use crate::model::Model;
use crate::pictures::{Curve, Evaluator};
use crate::simulation::{Rows, Simulation};

const MAX_PANELS: usize = 6;

pub struct PlotCharts {
    model: Model,
    evaluator: Evaluator,
    /// By formula, its values in the latest rows.
    columns: Vec<Vec<f64>>,
    /// By plot, and then by curve.
    traces: Vec<Vec<Trace>>,
}

/// What is kept of one curve.
enum Trace {
    OverTime(DownsampledSeries),
    /// With the formula that it is plotted against.
    Path(Box<DownsampledPath>, usize),
}

impl PlotCharts {
    /// `None` if the model has no plots.
    pub fn new(simulation: &Simulation) -> Option<PlotCharts> {
        let plots = &simulation.model.contents.pictures.plots;
        let points = POINTS.checked_div(plots.formulas.len())?.min(MAX_POINTS_OF_ONE);
        let trace = |against: &Option<Curve>| match against {
            Some(against) => Trace::Path(Box::new(DownsampledPath::new(points)), against.formula),
            None => Trace::OverTime(DownsampledSeries::new(points)),
        };
        let traces =
            plots.all.iter().map(|plot| plot.curves.iter().map(|_| trace(&plot.against)).collect());
        Some(PlotCharts {
            model: simulation.model.clone(),
            evaluator: Evaluator::new(simulation, &plots.formulas),
            columns: vec![Vec::new(); plots.formulas.len()],
            traces: traces.collect(),
        })
    }

    pub fn add(&mut self, rows: &Rows) {
        self.columns.iter_mut().for_each(Vec::clear);
        for row in 0..rows.times.len() {
            for (column, &value) in self.columns.iter_mut().zip(self.evaluator.evaluate(rows, row))
            {
                column.push(value);
            }
        }
        let curves = self.model.contents.pictures.plots.all.iter().flat_map(|plot| &plot.curves);
        for (curve, trace) in curves.zip(self.traces.iter_mut().flatten()) {
            let values = &self.columns[curve.formula];
            match trace {
                Trace::OverTime(series) => series.extend(rows.times, values),
                Trace::Path(path, against) => path.extend(&self.columns[*against], values),
            }
        }
    }

    pub fn charts(&self, style: Style) -> Vec<Chart> {
        let plots = self.model.contents.pictures.plots.all.iter().zip(&self.traces);
        let charts = plots.enumerate().map(|(number, (plot, traces))| {
            let series = plot.curves.iter().zip(traces).map(|(curve, trace)| Series {
                name: curve.name.clone(),
                points: trace.points(),
                style,
            });
            Chart {
                title: plot.heading(),
                note: traces.iter().map(Trace::note).max().unwrap_or_default(),
                x: Axis::linear(plot.against.as_ref().map_or("t", |against| &against.name)),
                y: Axis::linear(match &plot.title {
                    Some(title) if plot.curves.len() > 1 => title.clone(),
                    _ => plot.subject(),
                }),
                series: series.collect(),
                is_over_time: plot.against.is_none(),
                is_in_figure: number < MAX_PANELS,
                ..Chart::default()
            }
        });
        charts.collect()
    }
}

impl Trace {
    fn points(&self) -> Vec<[f64; 2]> {
        match self {
            Trace::OverTime(series) => series.points(),
            Trace::Path(path, _) => path.points(),
        }
    }

    fn note(&self) -> String {
        match self {
            Trace::OverTime(series) => thinning_note(series),
            Trace::Path(path, _) => gaps_note(path),
        }
    }
}
