//! Finds the steady state that `[trim]` asks for, and the point from which a run then starts.
//!
//! At a steady state every rate is 0, and every block would write again what its cells hold.
//! `conditions` lists those equations, `newton` solves them from one guess, and `search` tries other
//! guesses and makes sure that the solution is the only one around.

mod conditions;
mod newton;
mod search;

use conditions::{Conditions, Scope};
use evenstep_diagnostics::{Error, Result, rounded};
use evenstep_equations::{DelayNames, EventStatus};
use evenstep_tape::{Backend, Branches, Evaluation};
pub use search::SearchScope;

use crate::lowering::{Launch, StartingPoint};
use crate::model::{Contents, Trimming};
use crate::model_function::{ModelFunction, Selection, Snapshot};
use crate::parameters::Parameters;
use crate::settings::Settings;
use crate::timing::Timing;

/// Each of Newton's steps takes a time that grows with the cube of this.
const MAX_UNKNOWNS: usize = 1000;

#[derive(Clone, Debug)]
pub struct SteadyPoint {
    pub start: StartingPoint,
    /// The free parameters, each with its value.
    pub parameters: Vec<(usize, f64)>,
    pub snapshot: Snapshot,
    /// By signal.
    pub signals: Vec<f64>,
    /// The states that nothing reads and that keep moving, as a shaft's angle does, each with its rate.
    pub moving: Vec<(usize, f64)>,
    /// Where another steady state is, in words, if one was looked for and found.
    pub other: Option<String>,
}

impl SteadyPoint {
    /// Gives the free ones among the `parameters` their values here.
    pub fn set_free(&self, parameters: &mut Parameters) {
        self.parameters.iter().for_each(|&(free, value)| parameters.set(free, value));
    }
}

/// A model's trim, for runs with some settings.
#[derive(Clone, Copy)]
pub struct Trimmer<'a> {
    pub model: &'a Contents,
    pub trimming: &'a Trimming,
    pub settings: &'a Settings,
    pub timing: &'a Timing,
}

impl<'a> Trimmer<'a> {
    /// `None` if the model's runs start from its initial values.
    pub fn of(model: &'a Contents, settings: &'a Settings, timing: &'a Timing) -> Option<Self> {
        model.trimming.as_ref().map(|trimming| Trimmer { model, trimming, settings, timing })
    }

    /// The free ones among the `parameters` are its first guesses.
    pub fn find(&self, parameters: &Parameters, search: SearchScope) -> Result<SteadyPoint> {
        let Trimmer { model, trimming, .. } = *self;
        refuse_size(model.system().layout().states)?;
        let (mut snapshot, function) = self.record(parameters)?;

        // Solve for what drives the plant. Then add the other blocks, and the states that nothing
        // reads, if they can be steady too.
        let conditions = Conditions::list(model, trimming, &function)?;
        let mut problem = conditions.problem(Scope::Core);
        refuse_size(problem.unknowns.len())?;
        let mut point = search::solve(&problem, &conditions.guess, trimming)?;
        let mut scope = Scope::Core;
        for wider in [Scope::AllBlocks, Scope::Everything] {
            let widened = conditions.problem(wider);
            refuse_size(widened.unknowns.len())?;
            if let Ok(solution) = widened.solve(&point, Branches::AsTheyAre) {
                problem = widened;
                point = solution;
                scope = wider;
            }
        }
        search::refuse_continuum(&problem, &point)?;
        let other =
            (search == SearchScope::Wide).then(|| search::another(&problem, &point)).flatten();

        let evaluation = function.differentiable.evaluate(&point, Branches::AsTheyAre);
        self.refuse_past_limits(&function, &point, &evaluation)?;
        let free = function.parts.parameters.iter().map(|&variable| point[variable]);
        let free = Vec::from_iter(trimming.parameters.iter().copied().zip(free));
        let mut solved = parameters.clone();
        free.iter().for_each(|&(parameter, value)| solved.set(parameter, value));
        let values = solved.of_run(&model.source, self.settings.own_step(self.timing.dt)?);
        snapshot.parameters = values.map_err(|error| error.within("at the steady state"))?;

        let start = conditions.starting_point(scope, &point);
        let cells = snapshot.cells.len();
        snapshot.cells.copy_from_slice(&point[..cells]);
        for delay in &function.parts.delays {
            for &cell in delay.constant_terms.iter().chain(&delay.limits) {
                snapshot.cells[cell] = point[delay.variable];
            }
        }
        snapshot.initial_states.clone_from(&start.states);
        let rate = |state: usize| (state, evaluation.value(function.parts.rates[state]));
        Ok(SteadyPoint {
            start,
            parameters: free,
            snapshot,
            signals: function
                .parts
                .signals
                .iter()
                .map(|&result| evaluation.value(result))
                .collect(),
            moving: conditions.states_outside(scope).map(rate).filter(|it| it.1 != 0.0).collect(),
            other,
        })
    }

    /// The model at its own initial values, and as a function about those.
    fn record(&self, parameters: &Parameters) -> Result<(Snapshot, ModelFunction)> {
        let Trimmer { model, trimming, timing, .. } = *self;
        // One tick is not worth compiling.
        let settings = &self.settings.clone().backend(Backend::Portable);
        let runs = &[parameters.of_run(&model.source, settings.own_step(timing.dt)?)?];
        let launch = Launch { model, settings, timing, runs, is_batch: false };
        let launched = launch.start(&[])?;
        let mut snapshot = Snapshot::of(&launched.instance, launched.starts[0].slots());

        // A steady signal has no past, so each delayed value is all in its variable.
        let states = model.system().layout().states;
        for (name, cell) in model.held().iter().zip(&mut snapshot.cells[states..]) {
            if DelayNames::includes(name) {
                *cell = 0.0;
            }
        }
        let selection = Selection {
            parameters: trimming.parameters.clone(),
            inputs: trimming.inputs.clone(),
            expressions: trimming.holds.iter().map(|hold| &hold.value).collect(),
            is_start: true,
            ..Selection::default()
        };
        let function = ModelFunction::record(&launch, parameters, &snapshot, &selection)?;
        Ok((snapshot, function))
    }

    /// Refuses a point that needs more than a PID can give, or that lies beyond an event's threshold.
    fn refuse_past_limits(
        &self,
        function: &ModelFunction,
        point: &[f64],
        evaluation: &Evaluation,
    ) -> Result<()> {
        for saturation in &function.parts.saturations {
            let [low, high] = saturation.limits.map(|limit| evaluation.value(limit));
            let output = point[saturation.cell];
            let excess = (low - output).max(output - high);
            if excess > newton::TOLERANCE * output.abs() {
                let [output, low, high] = [output, low, high].map(|value| rounded(value, 6));
                let name = &function.names[saturation.cell];
                let message = format!(
                    "the steady state needs `{name}` = {output}, outside its limits of {low} and {high}"
                );
                return Err(Error::input(
                    message,
                    "widen them, or ask for a point within its reach",
                ));
            }
        }
        let at_start = function.differentiable.evaluate(&function.point, Branches::AsTheyAre);
        let is_true = |at: &Evaluation, condition| at.value(condition) != 0.0;
        let is_beyond = |event: &&EventStatus<usize>| {
            is_true(evaluation, event.fires_at_start)
                || (is_true(evaluation, event.condition) && !is_true(&at_start, event.condition))
        };
        match function.parts.events.iter().find(is_beyond) {
            Some(event) => Err(self.model.at_span(
                event.span.clone(),
                "the steady state lies beyond this event's threshold",
                "ask for a point short of it, or start the model as the event would leave it",
            )),
            None => Ok(()),
        }
    }
}

fn refuse_size(unknowns: usize) -> Result<()> {
    if unknowns > MAX_UNKNOWNS {
        let message =
            format!("a trim has at most {MAX_UNKNOWNS} unknowns, and this has {unknowns}");
        return Err(Error::input(message, "use fewer states, or run the model until it settles"));
    }
    Ok(())
}
