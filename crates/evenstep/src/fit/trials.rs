//! Runs a fit's model at many points at once, with a point in each vector lane.

use std::ops::ControlFlow;

use evenstep_diagnostics::{Error, ErrorKind, Result, counted, printable, rounded};
use evenstep_runtime::Instance;
use evenstep_runtime::metrics::{Keeping, Scored};

use super::problem::{Case, Problem};
use crate::linear_algebra::dot;
use crate::settings::{Probe, Settings};
use crate::simulation::{Pace, Progress};

/// The most runs in one batch.
const MAX_LANES: usize = 64;
/// Into how many parts the runs that judge the step divide it.
const REFINEMENT: u64 = 8;

/// What one point gave, in all the cases.
#[derive(Clone, Debug)]
pub struct Score {
    /// For least squares, the root mean square of all residuals. Otherwise the mean over the cases.
    pub value: f64,
    /// For least squares: by case, and then by metric.
    pub parts: Vec<Scored>,
}

/// A score, or why there is none.
pub type Trial = std::result::Result<Score, Error>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Search,
    /// With all that a report shows.
    Report,
    /// At a finer step, while the blocks keep their rates.
    StepCheck,
}

pub struct Best {
    pub point: Vec<f64>,
    pub value: f64,
}

/// Something that asks for points, and is told what they gave.
pub trait Search {
    /// It is empty once the search has ended.
    fn ask(&mut self) -> Vec<Vec<f64>>;
    fn tell(&mut self, scores: Vec<Option<Score>>);
}

pub struct Trials<'a> {
    pub problem: &'a Problem,
    on_progress: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    pub best: Option<Best>,
    /// How many points there had been when each new best was found, and its value.
    pub history: Vec<[f64; 2]>,
    pub runs: u64,
    points: usize,
    /// How many points of the search gave no score, and the first of them in words.
    failures: usize,
    first_failure: Option<String>,
    /// What the runs of a report had to say.
    run_notes: Vec<String>,
}

impl Score {
    pub fn residuals(&self) -> Vec<f64> {
        self.parts.iter().flat_map(|part| &part.values).copied().collect()
    }
}

impl<'a> Trials<'a> {
    pub fn new(
        problem: &'a Problem,
        on_progress: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Self {
        Trials {
            problem,
            on_progress,
            best: None,
            history: Vec::new(),
            runs: 0,
            points: 0,
            failures: 0,
            first_failure: None,
            run_notes: Vec::new(),
        }
    }

    /// Takes some searches to their ends. They go in step, so that their points share batches.
    pub fn drive(&mut self, searches: &mut [impl Search]) -> Result<()> {
        loop {
            let asked = Vec::from_iter(searches.iter_mut().map(Search::ask));
            let points = asked.concat();
            if points.is_empty() {
                return Ok(());
            }
            let mut trials = self.run(&points, Purpose::Search)?.into_iter();
            for (search, asked) in
                searches.iter_mut().zip(asked).filter(|(_, asked)| !asked.is_empty())
            {
                search.tell(trials.by_ref().take(asked.len()).map(Trial::ok).collect());
            }
        }
    }

    pub fn run_one(&mut self, point: &[f64], purpose: Purpose) -> Result<Trial> {
        Ok(self.run(&[point.to_vec()], purpose)?.remove(0))
    }

    /// It fails only if it is interrupted, or a file cannot be read.
    pub fn run(&mut self, points: &[Vec<f64>], purpose: Purpose) -> Result<Vec<Trial>> {
        let problem = self.problem;
        let mut by_point = vec![Vec::new(); points.len()];
        for case in &problem.cases {
            let mut settings = Settings { holds_logs: true, ..problem.settings.clone() };
            settings.keeping = match purpose {
                _ if !problem.is_least_squares => Keeping::Nothing,
                Purpose::Report => Keeping::Everything,
                _ => Keeping::Values,
            };
            if purpose == Purpose::StepCheck {
                settings = settings.refined(case.dt, case.steps, Probe::of_metrics(REFINEMENT))?;
            }
            let lanes = if case.runs_alone { 1 } else { MAX_LANES };
            for (points, all) in points.chunks(lanes).zip(by_point.chunks_mut(lanes)) {
                let trials = self.run_case(case, &settings, points, purpose)?;
                all.iter_mut().zip(trials).for_each(|(all, trial)| all.push(trial));
            }
        }
        let trials = Vec::from_iter(by_point.into_iter().map(|of_cases| self.joined(of_cases)));
        if purpose != Purpose::StepCheck {
            points.iter().zip(&trials).for_each(|(point, trial)| self.take_note(point, trial));
        }
        Ok(trials)
    }

    /// A batch fails as a whole if one point is refused, or if they differ in a block's timing. Each then
    /// runs alone.
    fn run_case(
        &mut self,
        case: &Case,
        settings: &Settings,
        points: &[Vec<f64>],
        purpose: Purpose,
    ) -> Result<Vec<Trial>> {
        let ends_fit =
            |error: &Error| error.kind() == ErrorKind::Interrupted || error.is_of_system();
        self.runs += points.len() as u64;
        if points.len() > 1 {
            match self.run_batch(case, settings, points) {
                Err(error) if !ends_fit(&error) => {}
                outcome => return outcome,
            }
        }
        let alone = |point: &Vec<f64>| match self.run_alone(case, settings, point, purpose) {
            Err(error) if ends_fit(&error) => Err(error),
            trial => Ok(trial.map_err(|error| case.model.in_own_scenario(error))),
        };
        points.iter().map(alone).collect()
    }

    fn run_batch(
        &mut self,
        case: &Case,
        settings: &Settings,
        points: &[Vec<f64>],
    ) -> Result<Vec<Trial>> {
        let unknowns = &self.problem.unknowns;
        let column = |unknown: usize| Vec::from_iter(points.iter().map(|point| point[unknown]));
        let columns = Vec::from_iter((0..unknowns.len()).map(column));
        let varied =
            unknowns.iter().zip(&columns).map(|(it, column)| (it.name.as_str(), &column[..]));
        let mut batch = case.model.start_batch(settings, &Vec::from_iter(varied))?;
        let steps = case.steps * settings.refinement();
        Pace::take_steps(steps, |count| batch.step(count), self.on_progress)?;
        let trial = |run| {
            read_score(case, &mut batch.instance, run).map_err(|it| case.model.in_own_scenario(it))
        };
        Ok((0..points.len()).map(trial).collect())
    }

    fn run_alone(
        &mut self,
        case: &Case,
        settings: &Settings,
        point: &[f64],
        purpose: Purpose,
    ) -> Trial {
        let values = self.problem.unknowns.iter().zip(point);
        let settings = values.fold(settings.clone(), |settings, (unknown, &value)| {
            settings.set(&unknown.name, value)
        });
        let mut simulation = case.model.start(&settings)?;
        let steps = case.steps * settings.refinement();
        Pace::take_steps(steps, |count| simulation.step(count), self.on_progress)?;
        if purpose == Purpose::Report {
            for note in simulation.notes().iter().cloned().chain(simulation.warnings()) {
                if !self.run_notes.contains(&note) {
                    self.run_notes.push(note);
                }
            }
        }
        read_score(case, &mut simulation.instance, 0)
    }

    fn joined(&self, of_cases: Vec<Trial>) -> Trial {
        let scores = of_cases.into_iter().collect::<Result<Vec<Score>>>()?;
        let mean = scores.iter().map(|score| score.value).sum::<f64>() / scores.len() as f64;
        let mut score =
            Score { value: mean, parts: scores.into_iter().flat_map(|it| it.parts).collect() };
        if self.problem.is_least_squares && score.parts.len() > 1 {
            let residuals = score.residuals();
            score.value = (dot(&residuals, &residuals) / residuals.len() as f64).sqrt();
        }
        Ok(score)
    }

    fn take_note(&mut self, point: &[f64], trial: &Trial) {
        self.points += 1;
        match trial {
            Ok(score) if self.best.as_ref().is_none_or(|best| score.value < best.value) => {
                self.best = Some(Best { point: point.to_vec(), value: score.value });
                self.history.push([self.points as f64, score.value]);
            }
            Ok(_) => {}
            Err(error) => {
                self.failures += 1;
                self.first_failure.get_or_insert_with(|| {
                    let values = self.problem.unknowns.iter().zip(point);
                    let values =
                        values.map(|(it, &value)| format!("{} = {}", it.name, rounded(value, 4)));
                    format!("{}: {}", Vec::from_iter(values).join(", "), error.message())
                });
            }
        }
    }

    /// A sentence on the trials that failed, if any did.
    pub fn failures(&self) -> Option<String> {
        let first = printable(self.first_failure.as_ref()?);
        Some(format!(
            "The search stepped back from {} that failed, the first at {first}.",
            counted(self.failures, "trial")
        ))
    }

    pub fn notes(&self) -> Vec<String> {
        [&self.problem.notes[..], &self.run_notes].concat()
    }
}

/// Of one run of a case that has reached its end.
fn read_score(case: &Case, instance: &mut Instance, run: usize) -> Trial {
    let help = "start from values for which it has one";
    let failure = |message: String| Err(Error::new(ErrorKind::NotFinite, message, help));
    if !instance.program().layout.states.iter().all(|&cell| instance.cell(run, cell).is_finite()) {
        return failure("the run diverged".to_owned());
    }
    let values = Vec::from_iter(instance.metrics(run));
    if let Some(&metric) = case.metrics.iter().find(|&&metric| !values[metric].is_finite()) {
        return failure(format!("the metric `{}` has no value", case.model.metrics()[metric]));
    }
    let parts = case.metrics.iter().filter_map(|&metric| instance.take_scored(run, metric));
    Ok(Score { value: values[case.metrics[0]], parts: parts.collect() })
}
