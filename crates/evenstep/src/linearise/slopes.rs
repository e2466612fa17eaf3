//! The derivatives of a model at the point, and the checks that they mean something there.
//!
//! A variable is *active* if a change of the states or the inputs can reach it, and *needed* if it
//! can reach a rate or an output. Only what is both belongs to the linear model. So a counter has no
//! part in it, and a block that has been cut out may be at its limit.

use evenstep_core::internal::Random;
use evenstep_diagnostics::{Error, Result, rounded};
use evenstep_tape::{Branches, Evaluation, Expansion};

use super::hybrid::Terms;
use super::ports::{Ports, moving_states};
use super::reachability::reached;
use crate::model::Contents;
use crate::model_function::ModelFunction;

/// A point this near a jump or a corner, as a part of each variable's size, is on it.
const NEARNESS: f64 = 1e-9;
/// The size of a variable that is 0, for that purpose.
const LEAST_SIZE: f64 = 1e-5;
/// Slopes on the two sides of a point are the same if they differ by less than this part.
const SAME_SLOPE: f64 = 1e-6;
/// A rate counts as 0 if it is under this part of the sizes of its terms.
const STEADY: f64 = 1e-6;

const CHOOSE_ANOTHER_POINT: &str =
    "choose another point, with `--at`, `--trim` or the initial values";

/// A result that a variable follows.
struct Dependence {
    variable: usize,
    result: usize,
    /// The block that computes it, or `None` for the plant.
    block: Option<String>,
}

pub struct Slopes<'a> {
    pub model: &'a Contents,
    pub function: &'a ModelFunction,
    pub ports: &'a Ports,
    pub evaluation: Evaluation<'a>,
    /// As variables: the inputs, and the plant's states without those that only events change.
    pub inputs: Vec<usize>,
    pub states: Vec<usize>,
    /// By variable.
    is_active: Vec<bool>,
    is_needed: Vec<bool>,
    pub notes: Vec<String>,
}

/// The model as it would branch a little way off the point, on both sides.
struct Sides<'a> {
    nudges: Vec<f64>,
    evaluations: [Evaluation<'a>; 2],
}

impl<'a> Slopes<'a> {
    pub fn new(model: &'a Contents, function: &'a ModelFunction, ports: &'a Ports) -> Result<Self> {
        let parts = &function.parts;
        let evaluation = function.differentiable.evaluate(&function.point, Branches::AsTheyAre);
        let states = moving_states(model);
        let inputs = ports.variables(function);
        let outputs: Vec<usize> = match ports.is_open {
            true => vec![parts.cuts[0].own],
            false => ports.outputs.iter().map(|&signal| parts.signals[signal]).collect(),
        };

        // Follow the nonzero derivatives forwards and backwards.
        let dependences = dependences(function, &states);
        let sources = |result| evaluation.expansion(result).gradient.into_iter().map(|it| it.0);
        let edges =
            dependences.iter().flat_map(|it| sources(it.result).map(|from| [from, it.variable]));
        let edges = Vec::from_iter(edges.chain(edges_inside_blocks(function)));
        let count = function.point.len();
        let is_active =
            reached(count, states.iter().chain(&inputs).copied(), edges.iter().copied());
        let ends = outputs.iter().flat_map(|&result| sources(result));
        let ends = ends.chain(states.iter().copied().filter(|_| !ports.is_open));
        let is_needed = reached(count, ends, edges.iter().map(|&[from, to]| [to, from]));

        let mut slopes = Slopes {
            model,
            function,
            ports,
            evaluation,
            inputs,
            states,
            is_active,
            is_needed,
            notes: Vec::new(),
        };
        slopes.refuse_saturation()?;
        slopes.refuse_opaque_blocks()?;
        let sides = slopes.sides();
        slopes.refuse_thresholds(&sides)?;
        for Dependence { variable, result, block } in &dependences {
            let subject = match block {
                _ if !slopes.is_needed[*variable] => continue,
                Some(block) => format!("the block `{block}`"),
                None if *variable < parts.rates.len() => {
                    format!("the rate of `{}`", function.names[*variable])
                }
                None => "a delayed signal".to_owned(),
            };
            slopes.check(*result, &subject, block.is_some(), &sides)?;
        }
        let names = if ports.is_open { &ports.input_names } else { &ports.output_names };
        for (&result, name) in outputs.iter().zip(names) {
            slopes.check(result, &format!("`{name}`"), false, &sides)?;
        }
        Ok(slopes)
    }

    /// A result's derivatives by the active variables.
    pub fn terms(&self, result: usize) -> Terms {
        self.active(self.evaluation.expansion(result)).gradient
    }

    fn active(&self, mut expansion: Expansion) -> Expansion {
        expansion.gradient.retain(|&(variable, _)| self.is_active[variable]);
        expansion
    }

    pub fn is_relevant(&self, variable: usize) -> bool {
        self.is_active[variable] && self.is_needed[variable]
    }

    /// The name of a state that is changing at the point, if any is.
    pub fn unsteady_state(&self) -> Option<&str> {
        let is_changing = |&&state: &&usize| {
            let rate = self.evaluation.expansion(self.function.parts.rates[state]);
            let slopes: f64 = rate.gradient.iter().map(|term| term.1.abs()).sum();
            rate.value.abs() > STEADY * rate.magnitude + NEARNESS * LEAST_SIZE * slopes
        };
        self.states.iter().find(is_changing).map(|&state| self.function.names[state].as_str())
    }

    /// The direction is random, so that it crosses any boundary that the point lies on.
    fn sides(&self) -> Sides<'a> {
        let ModelFunction { differentiable, point, .. } = self.function;
        let mut random = Random::new(0, 0, 0);
        let nudge = |(value, &is_active): (&f64, &bool)| {
            let size = NEARNESS * value.abs().max(LEAST_SIZE) * (1.0 + random.uniform());
            if is_active { size } else { 0.0 }
        };
        let nudges = Vec::from_iter(point.iter().zip(&self.is_active).map(nudge));
        let opposite = Vec::from_iter(nudges.iter().map(|nudge| -nudge));
        let evaluations =
            [&nudges, &opposite].map(|by| differentiable.evaluate(point, Branches::Nudged(by)));
        Sides { nudges, evaluations }
    }

    /// Refuses a result that has no one slope at the point, or that is a block's and is saturated.
    fn check(
        &mut self,
        result: usize,
        subject: &str,
        is_of_block: bool,
        sides: &Sides,
    ) -> Result<()> {
        let refuse = |fault: &str| {
            Err(Error::input(format!("{subject} {fault} at this point"), CHOOSE_ANOTHER_POINT))
        };
        let own = self.active(self.evaluation.expansion(result));
        let others = sides.evaluations.each_ref().map(|side| self.active(side.expansion(result)));
        if !own.value.is_finite() {
            return refuse("is not finite");
        }
        if !own.gradient.iter().all(|term| term.1.is_finite()) {
            return refuse("has no finite slope");
        }
        let terms = || others.iter().flat_map(|side| &side.gradient);
        let smooth: f64 = terms().map(|&(it, slope)| (slope * sides.nudges[it]).abs()).sum();
        let allowed = 10.0 * smooth + NEARNESS * own.magnitude;
        if !others.iter().all(|side| (side.value - own.value).abs() <= allowed) {
            return refuse("jumps");
        }
        let slope_by = |side: &Expansion, variable| {
            let place = side.gradient.binary_search_by_key(&variable, |term| term.0);
            place.map_or(0.0, |place| side.gradient[place].1)
        };
        let steepest = terms().fold(1.0, |most: f64, term| term.1.abs().max(most));
        let is_same = |&(variable, slope): &(usize, f64)| {
            let allowed = SAME_SLOPE * slope.abs() + NEARNESS * LEAST_SIZE * steepest;
            others.iter().all(|side| (slope_by(side, variable) - slope).abs() <= allowed)
        };
        if !terms().chain(&own.gradient).all(is_same) {
            return refuse("has a corner, with another slope on each side,");
        }

        // In a plant, a limit may well be meant to act, as where a contact is open.
        let is_clamped = others.iter().all(|side| side.is_clamped);
        if is_clamped && is_of_block {
            return refuse("is at the limit of a `clamp`, `min` or `max`");
        }
        if is_clamped && self.notes.is_empty() {
            self.notes.push(format!(
                "a `clamp`, `min` or `max` in {subject} is at its limit, so the linear model lacks what it shuts out"
            ));
        }
        Ok(())
    }

    fn refuse_saturation(&self) -> Result<()> {
        let ModelFunction { names, point, parts, .. } = self.function;
        for saturation in parts.saturations.iter().filter(|it| self.is_needed[it.cell]) {
            let [low, high] = saturation.limits.map(|limit| self.evaluation.value(limit));
            let output = point[saturation.cell];
            if (output - low).min(high - output) <= NEARNESS * output.abs() {
                let name = &names[saturation.cell];
                let message =
                    format!("`{name}` is at its limit of {} at this point", rounded(output, 6));
                return Err(Error::input(message, CHOOSE_ANOTHER_POINT));
            }
        }
        Ok(())
    }

    fn refuse_opaque_blocks(&self) -> Result<()> {
        let mut opaque = self.function.parts.opaque_stages();
        match opaque.find(|stage| {
            stage.is_fmu() || stage.outputs.iter().any(|&cell| self.is_relevant(cell))
        }) {
            Some(stage) => Err(Error::input(
                format!("the block `{}` cannot be linearised", stage.block),
                "make its outputs the inputs, which cuts it out",
            )),
            None => Ok(()),
        }
    }

    fn refuse_thresholds(&self, sides: &Sides) -> Result<()> {
        let [above, below] = &sides.evaluations;
        let mut events = self.function.parts.events.iter();
        match events.find(|event| above.value(event.condition) != below.value(event.condition)) {
            Some(event) => Err(self.model.at_span(
                event.span.clone(),
                "the point is on this event's threshold",
                CHOOSE_ANOTHER_POINT,
            )),
            None => Ok(()),
        }
    }
}

fn dependences(function: &ModelFunction, states: &[usize]) -> Vec<Dependence> {
    let parts = &function.parts;
    let of_plant = |variable, result| Dependence { variable, result, block: None };
    let mut all = Vec::from_iter(states.iter().map(|&state| of_plant(state, parts.rates[state])));
    all.extend(parts.delays.iter().map(|delay| of_plant(delay.variable, delay.signal)));
    let mut add = |block: &str, variable, result| {
        all.push(Dependence { variable, result, block: Some(block.to_owned()) })
    };
    for stage in &parts.stages {
        stage.assignments.iter().for_each(|it| add(&stage.block, it.variable, it.result));
    }
    for line in &parts.lines {
        line.samples.iter().for_each(|it| add("sensor", it.variable, it.result));
    }
    for filter in &parts.filters {
        for result in filter.rates_and_residuals().chain(filter.formulas.shown.iter().copied()) {
            add(&filter.name, filter.estimate.start, result);
        }
    }
    all
}

/// From variable to variable, in the blocks whose work is not on a tape. Each output of one is taken to
/// follow all that it reads.
fn edges_inside_blocks(function: &ModelFunction) -> Vec<[usize; 2]> {
    let mut edges = Vec::new();
    for filter in &function.parts.filters {
        let reached = filter.estimate.clone().chain(filter.outputs.clone());
        edges.extend(reached.map(|to| [filter.estimate.start, to]));
    }
    for stage in function.parts.opaque_stages() {
        for input in &stage.assignments {
            edges.extend(stage.outputs.iter().map(|&output| [input.variable, output]));
        }
    }
    edges
}
