//! The Bode, Nyquist, step and pole plots of a linear model.

use std::f64::consts::{PI, TAU};

use evenstep_core::maths;
use evenstep_report::{Axis, Chart, DownsampledSeries, Mark, Pin, Series, Style};

use super::frequencies::{Sample, sample_response};
use super::margins::{Loop, Margins};
use super::results::Linearisation;
use super::state_space::StepPoint;
use crate::linear_algebra::{argument, modulus, on_unit_circle};

/// The most pairs of an input and an output that are drawn.
const MOST_PAIRS: usize = 6;
/// How far past the modes the frequencies go.
const DECADES: f64 = 1.0;
/// How many degrees past the edge of stability a loop's phase is shown.
const MOST_LAG: f64 = 270.0;
const MOST_POINTS: usize = 4000;
const CIRCLE_POINTS: u32 = 120;

/// A frequency response, and a step response as points.
struct Responses {
    name: String,
    samples: Vec<Sample>,
    step: Vec<[f64; 2]>,
}

pub fn decibels(gain: f64) -> f64 {
    20.0 * maths::log10(gain)
}

pub fn of(linear: &Linearisation) -> Vec<Chart> {
    let mut charts = match linear.broken_loop.as_ref().zip(linear.margins.as_ref()) {
        Some((broken, margins)) => of_loop(broken, margins),
        None if linear.inputs.is_empty() || linear.outputs.is_empty() => Vec::new(),
        None => response_charts(&of_pairs(linear)).into(),
    };
    let is_alone = charts.is_empty();
    charts.push(Chart { is_in_figure: is_alone, ..pole_chart(linear) });
    charts
}

fn of_pairs(linear: &Linearisation) -> Vec<Responses> {
    let system = &linear.system;
    let modes = system.modes();
    let pairs = (0..linear.inputs.len())
        .flat_map(|input| (0..linear.outputs.len()).map(move |it| (input, it)));
    let responses = |(input, output): (usize, usize)| {
        let unit = Vec::from_iter((0..linear.inputs.len()).map(|other| f64::from(other == input)));
        let nyquist = system.period.map(|period| PI / period);
        Responses {
            name: format!("{} → {}", linear.inputs[input], linear.outputs[output]),
            samples: sample_response(&modes, DECADES, nyquist, |at| {
                system.respond_to(input, at)[output]
            }),
            step: system
                .step_response(&unit)
                .iter()
                .map(|point| [point.time, point.outputs[output]])
                .collect(),
        }
    };
    pairs.take(MOST_PAIRS).map(responses).collect()
}

fn of_loop(broken: &Loop, margins: &Margins) -> Vec<Chart> {
    let responses = Responses {
        name: "loop gain".to_owned(),
        samples: broken.response(DECADES),
        step: closed_loop_step(broken),
    };
    let [mut gain, mut phase, mut nyquist, mut step] = response_charts(&[responses]);
    let level = |label: &str, at| Mark { label: label.to_owned(), is_vertical: false, at };
    gain.marks.push(level("0 dB", 0.0));
    let mut edge = -180.0;
    if let Some(at) = margins.crossover {
        let crossover = Mark { label: "crossover".to_owned(), is_vertical: true, at };
        gain.marks.push(crossover.clone());
        phase.marks.push(crossover);
        // Of the odd multiples of 180°, that nearest to the phase there.
        let there = phase.series[0].points.iter().find(|point| point[0] >= at);
        edge += there.map_or(0.0, |point| 360.0 * ((point[1] + 180.0) / 360.0).round());
    }
    phase.marks.push(level(&format!("{edge}°").replace('-', "−"), edge));
    // A dead time adds lag without end, which would flatten the part that matters.
    let degrees = || phase.series[0].points.iter().map(|point| point[1]);
    if degrees().any(|degrees| degrees < edge - MOST_LAG) {
        phase.y.range = Some([edge - MOST_LAG, degrees().fold(edge, f64::max) + 15.0]);
    }
    nyquist.series.push(unit_circle());
    nyquist.pins.push(Pin { label: "−1".to_owned(), at: [-1.0, 0.0] });
    nyquist.x.range = Some([-3.0, 1.5]);
    nyquist.y.range = Some([-2.0, 1.5]);
    nyquist.is_in_figure = true;
    step.title = "Step response of the closed loop".to_owned();
    step.note = "What comes back to the break, after a unit step is subtracted there.".to_owned();
    step.series[0].name = "closed loop".to_owned();
    vec![gain, phase, nyquist, step]
}

/// What comes back is what was added, less what leaves the break: L/(1 + L).
fn closed_loop_step(broken: &Loop) -> Vec<[f64; 2]> {
    let count = broken.samples();
    let spacing = broken.closed.period.unwrap_or(0.0) / count as f64;
    let mut thinned = DownsampledSeries::new(MOST_POINTS);
    for StepPoint { time: start, outputs: leaving } in
        broken.closed.step_response(&vec![1.0; count])
    {
        let times = Vec::from_iter((0..count).map(|sample| start + sample as f64 * spacing));
        thinned.extend(&times, &Vec::from_iter(leaving.iter().map(|leaving| 1.0 - leaving)));
    }
    thinned.points()
}

/// Bode's two, Nyquist's, and that of the step.
fn response_charts(all: &[Responses]) -> [Chart; 4] {
    let chart = |title: &str, x: Axis, y: &str, points: fn(&Responses) -> Vec<[f64; 2]>| Chart {
        title: title.to_owned(),
        x,
        y: Axis::linear(y),
        series: all
            .iter()
            .map(|responses| Series::line(&responses.name, points(responses)))
            .collect(),
        is_in_figure: true,
        ..Chart::default()
    };
    let frequency = || Axis::log("frequency (rad/s)");
    let gains = |all: &Responses| {
        all.samples.iter().map(|it| [it.frequency, decibels(modulus(it.response))]).collect()
    };
    let plane =
        |all: &Responses| all.samples.iter().map(|it| [it.response.re, it.response.im]).collect();
    let nyquist = chart("Nyquist plot", Axis::linear("real part"), "imaginary part", plane);
    [
        chart("Bode plot: gain", frequency(), "dB", gains),
        chart("Bode plot: phase", frequency(), "degrees", phases),
        Chart { is_in_figure: false, note: "For positive frequencies.".to_owned(), ..nyquist },
        chart("Step response", Axis::linear("t"), "", |responses| responses.step.clone()),
    ]
}

/// Without jumps of a whole turn. They start between −315° and 45°, since most systems lag.
fn phases(responses: &Responses) -> Vec<[f64; 2]> {
    let mut last = -0.75 * PI;
    let unwrapped = |sample: &Sample| {
        let phase = argument(sample.response);
        if !phase.is_finite() || modulus(sample.response) == 0.0 {
            return [sample.frequency, f64::NAN];
        }
        last = phase + TAU * ((last - phase) / TAU).round();
        [sample.frequency, last.to_degrees()]
    };
    responses.samples.iter().map(unwrapped).collect()
}

fn unit_circle() -> Series {
    let around = (0..=CIRCLE_POINTS)
        .map(|it| on_unit_circle(TAU * f64::from(it) / f64::from(CIRCLE_POINTS)));
    let points = around.map(|point| [point.re, point.im]).collect();
    Series { style: Style::Reference, ..Series::line("unit circle", points) }
}

fn pole_chart(linear: &Linearisation) -> Chart {
    let specks = |name: &str, poles: &[[f64; 2]]| {
        // A gap after each keeps a line from joining them.
        let points = poles.iter().flat_map(|&pole| [pole, [f64::NAN; 2]]).collect();
        Series { style: Style::Dots, ..Series::line(name, points) }
    };
    let mut series = match &linear.margins {
        Some(margins) => {
            vec![
                specks("loop gain", &linear.poles),
                specks("closed loop", &margins.closed_loop_poles),
            ]
        }
        None => vec![specks("poles", &linear.poles)],
    };
    series.extend(linear.dt.map(|_| unit_circle()));
    let edge = Mark { label: "edge of stability".to_owned(), is_vertical: true, at: 0.0 };
    Chart {
        title: "Poles".to_owned(),
        x: Axis::linear("real part"),
        y: Axis::linear("imaginary part"),
        series,
        marks: linear.dt.is_none().then_some(edge).into_iter().collect(),
        ..Chart::default()
    }
}
