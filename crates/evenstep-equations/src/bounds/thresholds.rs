//! Finds where a run's path comes near a threshold in a way that finer runs may all get wrong.

use evenstep_tape::Backend;

use super::conditions;
use crate::evaluators::Survey;
use crate::graph::{Binary, Graph, JacobianEntry, Node, Op, Plan, Unary, reads};
use crate::system::System;

/// The most jumps in the rates that are watched. Each costs a copy of the rates.
const MOST_JUMPS: usize = 64;

/// A motion that only just reaches a threshold, or only just fails to. That is an event's, or one at which
/// the rates jump.
#[derive(Clone, Debug)]
pub struct Graze {
    pub time: f64,
    /// How far the indicator surely is from zero where it turns.
    pub clearance: f64,
    /// The magnitude of its second derivative there.
    pub curvature: f64,
    /// By place, the magnitude of the indicator's derivative by that state.
    pub sensitivities: Vec<f64>,
    /// By place, how far the rate jumps at the threshold. `None` for an event.
    pub jumps: Option<Vec<f64>>,
}

/// Keeps the closest graze of each threshold along a path.
pub struct Grazes {
    slots: Vec<f64>,
    graph: Graph,
    watches: Vec<Watch>,
}

struct Watch {
    indicator: Survey,
    /// The indicator's derivatives by the `places`, and then the threshold's effects.
    details: Plan,
    places: Vec<usize>,
    is_event: bool,
    closest: Option<Graze>,
}

struct Threshold {
    indicator: Node,
    /// What crossing it changes: each event's condition, or each rate.
    effects: Vec<Node>,
    is_event: bool,
}

fn differences(graph: &mut Graph, [first, second]: [Vec<Node>; 2]) -> Vec<Node> {
    first.into_iter().zip(second).map(|(a, b)| graph.binary(Binary::Sub, a, b)).collect()
}

fn thresholds_of_events(system: &System, graph: &mut Graph) -> Vec<Threshold> {
    let crossings = &system.events.crossings;
    let comparisons = crossings.comparisons();
    let mut thresholds = Vec::new();
    for crossing in (0..crossings.count()).filter(|&crossing| !crossings.reads[crossing].is_empty())
    {
        let [holding, failing] = [1.0, 0.0].map(|truth| {
            let mut forced = comparisons.clone();
            forced[crossing] = graph.number(truth);
            conditions(system, graph, &forced)
        });
        let differing = holding.into_iter().zip(failing).filter(|(a, b)| a != b);
        let effects = differing.map(|(a, b)| graph.binary(Binary::Sub, a, b)).collect();
        let indicator = crossings.indicator(crossing);
        thresholds.push(Threshold { indicator, effects, is_event: true });
    }
    thresholds
}

fn thresholds_of_rates(graph: &mut Graph, rates: &[Node]) -> Vec<Threshold> {
    let mut thresholds = Vec::new();
    for node in graph.reachable(rates, reads::STATE) {
        let jump = graph.op(node);
        let (indicator, sides) = match jump {
            _ if thresholds.len() == MOST_JUMPS => break,
            Op::Unary(Unary::Sign, a) => (a, [1.0, -1.0]),
            Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) => {
                (graph.binary(Binary::Sub, a, b), [1.0, 0.0])
            }
            _ => continue,
        };
        let on_sides = sides.map(|side| {
            let side = graph.number(side);
            graph.replace(rates, |op| (op == jump).then_some(side)).unwrap_or_default()
        });
        thresholds.push(Threshold {
            indicator,
            effects: differences(graph, on_sides),
            is_event: false,
        });
    }
    thresholds
}

impl Grazes {
    /// Paths have the columns of a [`Survey`], this far apart.
    pub fn new(system: &System, slots: &[f64], stride: usize, backend: Backend) -> Grazes {
        let (mut graph, rates) = system.rates();
        let of_events = thresholds_of_events(system, &mut graph);
        let of_rates = thresholds_of_rates(&mut graph, &rates);
        let mut watches = Vec::new();
        for Threshold { indicator, effects, is_event } in of_events.into_iter().chain(of_rates) {
            let gradient = graph.jacobian(&[indicator]);
            let derivatives = gradient.iter().map(|entry| entry.derivative);
            if graph.exhausted() {
                break;
            }
            watches.push(Watch {
                indicator: Survey::new(system, &graph, indicator, slots, stride, backend),
                details: graph.plan(derivatives.chain(effects).collect()),
                places: gradient.iter().map(|entry| system.place(entry.state)).collect(),
                is_event,
                closest: None,
            });
        }
        Grazes { slots: slots.to_vec(), graph, watches }
    }

    pub fn is_empty(&self) -> bool {
        self.watches.is_empty()
    }

    /// Looks along consecutive ticks. `is_broken` says by row whether an event fired in the step to it.
    pub fn scan(&mut self, system: &System, columns: &[f64], stride: usize, is_broken: &[bool]) {
        let time_column = system.layout().states + system.inputs().len();
        for watch in &mut self.watches {
            let indicators = watch.indicator.evaluate(columns, is_broken.len());
            for (first, values) in indicators.windows(4).enumerate() {
                let row = first + 3;
                let Some(clearance) = clearance(std::array::from_fn(|index| values[index])) else {
                    continue;
                };
                if is_broken[first + 1..=row].contains(&true)
                    || watch.closest.as_ref().is_some_and(|closest| closest.clearance <= clearance)
                {
                    continue;
                }
                let given: Vec<f64> =
                    (0..time_column).map(|column| columns[column * stride + row]).collect();
                let time = columns[time_column * stride + row];
                let details =
                    system.evaluate(&self.graph, &watch.details, &self.slots, &given, time);
                let (slopes, effects) = details.split_at(watch.places.len());
                if effects.iter().any(|&effect| effect != 0.0) {
                    let mut sensitivities = vec![0.0; system.layout().states];
                    watch
                        .places
                        .iter()
                        .zip(slopes)
                        .for_each(|(&place, slope)| sensitivities[place] = slope.abs());
                    let dt = time - columns[time_column * stride + row - 1];
                    let curvature = (values[1] - 2.0 * values[2] + values[3]).abs() / (dt * dt);
                    let jumps =
                        (!watch.is_event).then(|| effects.iter().map(|jump| jump.abs()).collect());
                    watch.closest =
                        Some(Graze { time, clearance, curvature, sensitivities, jumps });
                }
            }
        }
    }

    pub fn closest(self) -> Vec<Graze> {
        self.watches.into_iter().filter_map(|watch| watch.closest).collect()
    }
}

/// Of an indicator at four ticks, if it turns back from zero within a step of the last. A turn after
/// that tick counts too, since an event may fire before it.
fn clearance([a, b, c, d]: [f64; 4]) -> Option<f64> {
    let bend = b - 2.0 * c + d;
    let third = bend - (a - 2.0 * b + c);
    // The slope at the last tick, and the turn of the cubic through all four, to first order.
    let slope = (d - c) + bend / 2.0 + third / 3.0;
    let curvature = bend + third;
    let ahead = -slope / curvature;
    let turn = d + slope * ahead / 2.0 + third * ahead * ahead * ahead / 6.0;
    // One that stands still, as at rest, leaves when the forces say so, and not by a turn.
    let is_moving = a != b && b != c;
    (is_moving && a * curvature > 0.0 && ahead.abs() <= 1.0)
        .then(|| turn.abs() - third.abs() * (third / curvature).abs().min(1.0))
}

/// A formula that is not 0 where the state is within a few steps of `dt` of a jump in the rates that
/// steers the motion towards or away from itself. One that stays so is in a *sliding mode*. `None` if
/// the rates have no such jump.
pub fn sliding_survey(
    system: &System,
    slots: &[f64],
    dt: f64,
    stride: usize,
    backend: Backend,
) -> Option<Survey> {
    const STEPS: f64 = 3.0;
    let (mut graph, rates) = system.rates();
    let mut count = None;
    for jump in graph.reachable(&rates, reads::STATE) {
        let indicator = match graph.op(jump) {
            Op::Unary(Unary::Sign, a) => a,
            Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) => graph.binary(Binary::Sub, a, b),
            _ => continue,
        };

        let mut slope = None;
        for JacobianEntry { state, derivative, .. } in graph.jacobian(&[indicator]) {
            let term = graph.mul(derivative, rates[system.place(state)]);
            slope = graph.sum(slope, Some(term));
        }
        let below = graph.reachable(slope.as_slice(), reads::STATE);
        graph.spend(below.len());
        let Some(slope) = slope.filter(|_| below.contains(&jump) && !graph.exhausted()) else {
            continue;
        };
        let time = graph.number(STEPS * dt);
        let reach = graph.mul(time, slope);
        let [distance, reach] = [indicator, reach].map(|node| graph.unary(Unary::Abs, node));
        let is_near = graph.binary(Binary::Less, distance, reach);
        count = graph.sum(count, Some(is_near));
    }
    count
        .filter(|_| !graph.exhausted())
        .map(|count| Survey::new(system, &graph, count, slots, stride, backend))
}
