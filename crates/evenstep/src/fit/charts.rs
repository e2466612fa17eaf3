//! The charts of a fit: the model beside its data, the residuals, and the course of a search.

use evenstep_report::{Axis, Chart, DownsampledSeries, Mark, Series, Style};
use evenstep_runtime::metrics::Scored;

use super::problem::Problem;
use super::trials::Trials;

const MOST_POINTS: usize = 4000;
/// The most logs that are drawn, on the page and in the figure.
const MOST_LOGS: usize = 12;
const MOST_IN_FIGURE: usize = 2;

/// `parts` go by case, and then by metric.
pub fn of_residuals(problem: &Problem, parts: &[Scored]) -> Vec<Chart> {
    let names = problem.cases.iter().flat_map(|case| {
        problem.metric_names.iter().map(|metric| match &case.model.contents.source.scenario {
            Some(scenario) => format!("{metric}, {scenario}"),
            None => metric.clone(),
        })
    });
    let mut charts = Vec::new();
    for (number, (name, part)) in names.zip(parts).take(MOST_LOGS).enumerate() {
        let series = |name: &str, values: &[f64], style| {
            let mut thinned = DownsampledSeries::new(MOST_POINTS);
            thinned.extend(&part.times, values);
            Series { name: name.to_owned(), points: thinned.points(), style }
        };
        let chart = |title: String, series| Chart {
            title,
            x: Axis::linear("t"),
            series,
            is_over_time: problem.cases.len() == 1,
            is_in_figure: number < MOST_IN_FIGURE,
            ..Chart::default()
        };
        if !part.logged.is_empty() {
            let both =
                [("log", &part.logged, Style::Points), ("model", &part.predicted, Style::Line)];
            charts.push(chart(
                format!("Fit: {name}"),
                both.map(|(it, values, style)| series(it, values, style)).into(),
            ));
        }
        let mut residuals = chart(
            format!("Residuals: {name}"),
            vec![series("residual", &part.values, Style::Line)],
        );
        residuals.marks.push(Mark { label: String::new(), is_vertical: false, at: 0.0 });
        residuals.note = "A pattern here is something that the model lacks.".to_owned();
        charts.push(residuals);
    }
    charts
}

pub fn of_search(trials: &Trials) -> Chart {
    Chart {
        title: "The best so far".to_owned(),
        x: Axis::log("trials"),
        series: vec![Series {
            name: trials.problem.metric_names[0].clone(),
            points: trials.history.clone(),
            style: Style::Dots,
        }],
        is_in_figure: true,
        ..Chart::default()
    }
}
