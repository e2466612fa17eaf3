//! What a fit is asked: its unknowns with their bounds, and the metrics of its cases.

use evenstep_core::internal::Random;
use evenstep_core::{Time, maths};
use evenstep_diagnostics::{Error, Result, rounded};
use evenstep_equations::standard_name;
use evenstep_runtime::metrics::Kind;

use super::Fit;
use crate::model::Model;
use crate::parameters::Parameters;
use crate::settings::Settings;

const MAX_UNKNOWNS: usize = 100;
/// A bound that the value may not equal is moved in by this part of the way to the first guess.
const INSET: f64 = 1e-9;
/// With no bound on a side, further starts are drawn up to this factor from the first.
const SCATTER: f64 = 10.0;

/// As the user gave it.
pub struct Free {
    pub name: String,
    pub least: f64,
    pub greatest: f64,
}

/// One element of a free parameter.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub name: String,
    pub first_guess: f64,
    pub least: f64,
    pub greatest: f64,
}

/// The model in one scenario.
pub struct Case {
    pub model: Model,
    pub dt: Time,
    pub steps: u64,
    /// The numbers of those that are minimised.
    pub metrics: Vec<usize>,
    /// Whether no two of its runs can share a batch.
    pub runs_alone: bool,
}

pub struct Problem {
    /// As it was given, before any scenario was chosen for it.
    pub model: Model,
    pub settings: Settings,
    pub cases: Vec<Case>,
    pub unknowns: Vec<Unknown>,
    pub metric_names: Vec<String>,
    /// Whether each metric is an `rms` at a log's stamps.
    pub is_least_squares: bool,
    pub notes: Vec<String>,
}

impl Unknown {
    /// About how large it is, before anything is known.
    pub fn typical(&self) -> f64 {
        let sizes = [self.first_guess.abs(), 0.1 * (self.greatest - self.least)];
        sizes.into_iter().find(|size| size.is_normal()).unwrap_or(1.0)
    }

    pub fn clamp(&self, value: f64) -> f64 {
        value.clamp(self.least, self.greatest)
    }

    /// Evenly in its logarithm if its range has one sign, and otherwise evenly.
    fn draw(&self, uniform: f64) -> f64 {
        let guess = self.first_guess;
        let mut around = match guess == 0.0 {
            true => [-SCATTER, SCATTER],
            false => [guess / SCATTER, guess * SCATTER],
        };
        around.sort_by(f64::total_cmp);
        let low = if self.least.is_finite() { self.least } else { around[0] };
        let high = if self.greatest.is_finite() { self.greatest } else { around[1] };
        self.clamp(match low * high > 0.0 {
            true => low * maths::pow(high / low, uniform),
            false => low + (high - low) * uniform,
        })
    }
}

impl Problem {
    pub fn new(fit: &Fit) -> Result<Problem> {
        refuse_repeats(&fit.scenarios)?;
        refuse_repeats(&fit.metrics)?;
        let variants = match &fit.scenarios[..] {
            [] => fit.model.variants()?,
            names => names.iter().map(|name| fit.model.scenario(name)).collect::<Result<_>>()?,
        };
        let variants = variants.iter().map(|variant| variant.sized_for(&fit.settings));
        let variants = variants.collect::<Result<Vec<_>>>()?;
        let mut problem = Problem {
            model: fit.model.clone(),
            settings: fit.settings.clone(),
            cases: Vec::new(),
            unknowns: Vec::new(),
            metric_names: chosen_metrics(&variants[0], &fit.metrics)?,
            is_least_squares: true,
            notes: Vec::new(),
        };
        if fit.free.is_empty() {
            return Err(Error::input(
                "nothing is free",
                "name a parameter to fit, as in `--free k`",
            ));
        }
        fit.free.iter().try_for_each(|free| problem.add_unknowns(&variants[0], free))?;
        for variant in &variants {
            problem
                .add_case(variant, &variants[0])
                .map_err(|error| variant.in_own_scenario(error))?;
        }
        if problem.metric_names.len() > 1 && !problem.is_least_squares {
            let message =
                "several metrics can be fitted together only if each is an `rms` at a log's stamps";
            return Err(Error::input(message, "write one metric that weighs them"));
        }
        Ok(problem)
    }

    fn parameters_of(&self, model: &Model) -> Result<Parameters> {
        model.contents.parameters.with(&model.contents.source, &self.settings.parameters)
    }

    fn add_unknowns(&mut self, model: &Model, free: &Free) -> Result<()> {
        let source = &model.contents.source;
        let parameters = self.parameters_of(model)?;
        let values = parameters.evaluate(source)?;
        let name = standard_name(&free.name);
        let state = name.strip_suffix("(0)").unwrap_or(&name);
        if model
            .contents
            .find_signal(state)
            .is_some_and(|it| it < model.contents.system().layout().states)
        {
            let start =
                format!("{}0", state.replace('\'', "_rate").replace(['[', ']', ',', '.'], "_"));
            let help = format!(
                "to fit its initial value, write `{state}(0) = {start}`, and free that parameter"
            );
            return Err(Error::input(format!("`{name}` is no parameter"), help));
        }
        for index in parameters.find_all(&name)? {
            let name = parameters.names.all()[index].clone();
            if self.unknowns.iter().any(|known| known.name == name) {
                return Err(Error::input(format!("`{name}` is freed twice"), "keep one"));
            }
            if self.unknowns.len() == MAX_UNKNOWNS {
                let message = format!("a fit has at most {MAX_UNKNOWNS} unknowns");
                return Err(Error::input(message, "free fewer, such as single elements"));
            }
            let guess = values[index];
            let allowed = |bound: f64| {
                let mut tried = parameters.clone();
                tried.set(index, bound);
                if tried.evaluate(source).is_ok() { bound } else { bound + INSET * (guess - bound) }
            };
            let [least, greatest] =
                parameters.range(index, &values).map(|bound| bound.map(allowed));
            let least = least.into_iter().fold(free.least, f64::max);
            let greatest = greatest.into_iter().fold(free.greatest, f64::min);
            if free.least.is_nan() || free.greatest.is_nan() || least >= greatest {
                let message = format!("`{name}` has no room between {least:?} and {greatest:?}");
                return Err(Error::input(
                    message,
                    "give the least value first, within the model's own bounds",
                ));
            }
            let first_guess = guess.clamp(least, greatest);
            if first_guess != guess {
                let [from, to] = [guess, first_guess].map(|value| rounded(value, 6));
                self.notes.push(format!(
                    "`{name}` is {from}, outside its bounds, so the fit starts from {to}"
                ));
            }
            self.unknowns.push(Unknown { name, first_guess, least, greatest });
        }
        Ok(())
    }

    /// `first` is the model of the first case.
    fn add_case(&mut self, model: &Model, first: &Model) -> Result<()> {
        let contents = &model.contents;
        let parameters = self.parameters_of(model)?;
        let free = self.unknowns.iter().map(|unknown| parameters.find(&unknown.name));
        let free = free.collect::<Result<Vec<_>>>()?;
        parameters.check_can_vary(&free)?;
        contents.refuse_trimmed(&free)?;

        // One value for all would silently undo what a scenario is there for.
        let own = parameters.definitions();
        let of_first = self.parameters_of(first)?.definitions();
        if let Some(&index) = free.iter().find(|&&index| !of_first.contains(&own[index])) {
            let name = &parameters.names.all()[index];
            let help = format!(
                "fit one scenario at a time; or give each a parameter of its own, as in {name} = \"{name}_a\", and free those"
            );
            return Err(Error::input(
                format!("`{name}` is free, but differs between the scenarios"),
                help,
            ));
        }

        let names = model.metrics();
        let find = |name: &String| {
            let found = names.iter().position(|known| known == name);
            found.ok_or_else(|| Error::unknown("metric", name, names.iter().copied()))
        };
        let metrics = self.metric_names.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut chosen = metrics.iter().map(|&metric| &contents.diagram.metrics[metric]);
        self.is_least_squares &=
            chosen.all(|metric| metric.kind == Kind::Rms && metric.at.is_some());
        let timing = contents.lengths.overridden_by(self.settings.lengths)?;
        let follows = parameters.following(&free);
        let chooses_rows = contents.diagram.row_filter_parameters().any(|index| follows[index]);
        self.cases.push(Case {
            model: model.clone(),
            dt: timing.dt,
            steps: timing.steps.ok_or_else(Error::endless)?,
            metrics,
            runs_alone: contents.scene().is_some() || chooses_rows,
        });
        Ok(())
    }

    /// The first guess, and then seeded random points.
    pub fn starts(&self, count: usize) -> Vec<Vec<f64>> {
        let start = |number: usize| {
            let mut random = Random::new(0, 0, number as u64);
            let value = |unknown: &Unknown| match number {
                0 => unknown.first_guess,
                _ => unknown.draw(random.uniform()),
            };
            self.unknowns.iter().map(value).collect()
        };
        (0..count).map(start).collect()
    }
}

fn chosen_metrics(model: &Model, given: &[String]) -> Result<Vec<String>> {
    match (given, &model.metrics()[..]) {
        ([], [only]) => Ok(vec![(*only).to_owned()]),
        ([], []) => Err(Error::input(
            "the model has no metric to minimise",
            r#"add one under [metrics], such as error = { rms = "T - log.T", at = "log" }"#,
        )),
        ([], all) => Err(Error::input(
            "the model has several metrics",
            format!("choose one with `--metric`: {}", all.join(", ")),
        )),
        _ => Ok(given.to_vec()),
    }
}

/// A log that counted twice would shrink the deviations.
fn refuse_repeats(names: &[String]) -> Result<()> {
    match (1..names.len()).find(|&place| names[..place].contains(&names[place])) {
        Some(twice) => Err(Error::input(format!("`{}` is listed twice", names[twice]), "keep one")),
        None => Ok(()),
    }
}
