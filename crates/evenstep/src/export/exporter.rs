//! Lowers a model for the printer of C, and finds which of its parameters a C program can change.

use evenstep_diagnostics::{Error, Result, listed, printable};
use evenstep_export::fmu::Access;
use evenstep_export::{Precision, Subject};
use evenstep_tape::Circuit;

use crate::lowering::Launch;
use crate::model::{Contents, Model};
use crate::parameters::{Parameters, whole_name};
use crate::report::title_of;
use crate::settings::{Exporting, Path, Settings};
use crate::steady::{SearchScope, Trimmer};
use crate::timing::Timing;

/// A step keeps some copies of the state on the stack.
const MAX_STATES: usize = 2000;
/// How many other values of a parameter must give the same code.
const TRIALS: usize = 3;

/// Another value for a parameter: `factor` times its own, plus `term`.
#[derive(Clone, Copy)]
struct Trial {
    factor: f64,
    term: f64,
}

/// The first changes a time that is rounded to whole steps of `dt`. The last fit a narrow range.
fn trials(dt: f64) -> [Trial; 6] {
    let scaled = |factor| Trial { factor, term: 0.0 };
    let moved = |term| Trial { factor: 1.0, term };
    [moved(dt), scaled(2.0), scaled(0.5), moved(1.0), moved(0.0625), scaled(0.9375)]
}

pub struct Exporter<'a> {
    pub model: &'a Model,
    pub stem: &'a str,
    pub precision: Precision,
    /// The blocks that are exported alone. It is empty for the whole model.
    pub blocks: Vec<String>,
    pub timing: Timing,
    /// By parameter.
    pub values: Vec<f64>,
    /// The parameters that a C program gives.
    pub given: Vec<usize>,
    pub description: Vec<String>,
    /// By signal, its value at tick 0 of the model's own run.
    pub first_values: Vec<f64>,
    /// As in [`Subject`]. They are 0 until a run has been made.
    pub history_peaks: Vec<usize>,
    settings: Settings,
    parameters: Parameters,
}

impl<'a> Exporter<'a> {
    /// `wanted` names blocks, or parts that have some. With none, the whole model is exported.
    pub fn new(
        model: &'a Model,
        settings: &Settings,
        stem: &'a str,
        wanted: &[String],
        precision: Precision,
    ) -> Result<Exporter<'a>> {
        let contents = &model.contents;
        contents.require_equations("be exported")?;
        let blocks = find_blocks(contents, wanted)?;
        refuse_unprintable(contents, &blocks, precision)?;
        let timing = contents.lengths.overridden_by(settings.lengths)?;
        let parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        let values = parameters.evaluate(&contents.source)?;
        let is_solved_for =
            |index: &usize| contents.trimming.iter().any(|it| it.parameters.contains(index));
        let given = parameters.independent().filter(|index| !is_solved_for(index)).collect();

        let title = title_of(model);
        let (exported, description) = if blocks.is_empty() {
            let method = contents.chosen_method(settings);
            let heading = format!("{title}, stepped by {method} with dt = {}.", timing.dt);
            let equations = contents.equations.all().unwrap_or_default().trim().lines();
            let lines = equations.map(|line| format!("    {line}"));
            (Exporting::Whole, [heading, String::new()].into_iter().chain(lines).collect())
        } else {
            (
                Exporting::Blocks(blocks.clone()),
                vec![format!("From {title}: {}.", listed(blocks.clone()))],
            )
        };
        Ok(Exporter {
            model,
            stem,
            precision,
            blocks,
            timing,
            values,
            given,
            description,
            first_values: Vec::new(),
            history_peaks: vec![0; contents.diagram.delays.len()],
            settings: Settings { path: Path::Scalar, exported: Some(exported), ..settings.clone() },
            parameters,
        })
    }

    /// Stops offering the parameters that the lowering uses for more than arithmetic, such as a sensor's
    /// delay. Those are the ones with which the printed code changes. Returns their names.
    pub fn fix_built_in_parameters(&mut self) -> Result<Vec<String>> {
        let source = &self.model.contents.source;
        if !self.blocks.is_empty() {
            self.drop_unread_parameters()?;
        }
        let code = self.print(|subject| subject.code())?;
        let names = self.parameters.names.all();
        let mut fixed = Vec::new();
        let mut given = Vec::new();
        for elements in self.given.chunk_by(|&a, &b| whole_name(&names[a]) == whole_name(&names[b]))
        {
            let changed = |Trial { factor, term }| {
                let mut changed = self.parameters.clone();
                elements.iter().for_each(|&it| changed.set(it, factor * self.values[it] + term));
                changed
                    .evaluate(source)
                    .is_ok_and(|values| values != self.values)
                    .then_some(changed)
            };
            // A value that the model refuses, such as a lower limit above the upper, says nothing.
            let tried = trials(self.timing.dt.to_f64()).into_iter().filter_map(changed);
            let mut printed = tried
                .filter_map(|it| self.print_with(&it, |subject| subject.code()).ok())
                .take(TRIALS)
                .peekable();
            let sets_size = self.parameters.check_can_vary(elements).is_err();
            if !sets_size && printed.peek().is_some() && printed.all(|other| other == code) {
                given.extend(elements);
            } else {
                fixed.push(printable(&whole_name(&names[elements[0]])));
            }
        }
        self.given = given;
        Ok(fixed)
    }

    /// Stops offering those that only the rest of the model reads.
    fn drop_unread_parameters(&mut self) -> Result<()> {
        let read = self.print(|subject| Ok(subject.slots_read()))?;
        let is_needed = |&parameter: &usize| {
            let mut followers = self.parameters.following(&[parameter]).into_iter().enumerate();
            read.contains(&parameter)
                || followers.any(|(slot, follows)| follows && read.contains(&slot))
        };
        self.given = self.given.iter().copied().filter(is_needed).collect();
        Ok(())
    }

    /// By parameter, what the host of an FMU can do with it.
    pub fn accesses(&self) -> Vec<Access> {
        let follows = self.parameters.following(&self.given);
        let access = |parameter: usize| match (self.given.contains(&parameter), follows[parameter])
        {
            (true, _) => Access::Given,
            (false, true) => Access::Calculated,
            (false, false) => Access::BuiltIn,
        };
        (0..self.model.parameters().len()).map(access).collect()
    }

    pub fn print<T>(&self, print: impl FnOnce(&Subject) -> Result<T>) -> Result<T> {
        self.print_with(&self.parameters, print)
    }

    /// The defaults in the C are those of the exporter's own parameters, whatever these are.
    fn print_with<T>(
        &self,
        parameters: &Parameters,
        print: impl FnOnce(&Subject) -> Result<T>,
    ) -> Result<T> {
        let Exporter { settings, timing, .. } = self;
        let contents = &self.model.contents;
        let mut parameters = parameters.clone();
        // The steady state is the whole model's, whichever blocks are exported.
        let of_whole = Settings { exported: Some(Exporting::Whole), ..settings.clone() };
        let steady = Trimmer::of(contents, &of_whole, timing)
            .map(|it| it.find(&parameters, SearchScope::Near))
            .transpose()?;
        steady.iter().for_each(|point| point.set_free(&mut parameters));
        let runs = [parameters.of_run(&contents.source, settings.own_step(timing.dt)?)?];
        let launch = Launch { model: contents, settings, timing, runs: &runs, is_batch: false };
        let start = steady.map(|point| point.start);
        Circuit::keeping_calls(|| {
            launch
                .lower_for(start.as_slice(), |lowered| print(&self.subject(&parameters, &lowered)))
        })
    }
}

fn find_blocks(contents: &Contents, wanted: &[String]) -> Result<Vec<String>> {
    let all = || contents.diagram.block_names();
    let is_under = |block: &str, name: &str| {
        block.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    match wanted.iter().find(|name| !all().any(|block| is_under(block, name))) {
        None => Ok(all()
            .filter(|block| wanted.iter().any(|name| is_under(block, name)))
            .map(str::to_owned)
            .collect()),
        Some(name) if contents.find_signal(name).is_some() => Err(Error::input(
            format!("`{name}` is no sampled block"),
            "name blocks of the model; a linear block is part of the plant unless it has a `rate`",
        )),
        Some(name) => Err(Error::unknown("block", name, all())),
    }
}

fn refuse_unprintable(contents: &Contents, blocks: &[String], precision: Precision) -> Result<()> {
    let diagram = &contents.diagram;
    let is_exported = |name: &&str| blocks.is_empty() || blocks.iter().any(|block| block == name);
    if let Some(name) = diagram.custom_blocks().find(is_exported) {
        let message = format!("the custom block `{name}` cannot be exported");
        return Err(Error::input(message, "write it as a block of equations"));
    }
    if let Some(name) = diagram.fmus().map(|(name, _)| name).find(is_exported) {
        let message = format!("the block `{name}` is an FMU, and cannot be exported");
        return Err(Error::input(message, "export the other blocks alone, with `--blocks`"));
    }
    let states = contents.system().layout().states;
    if states > MAX_STATES {
        let message =
            format!("an exported model has at most {MAX_STATES} states, and this has {states}");
        return Err(Error::input(message, "use fewer"));
    }
    if blocks.is_empty() && precision == Precision::Single && !diagram.delays.is_empty() {
        let help =
            "export it in doubles, or give the `delay` to a sensor, where it counts whole steps";
        return Err(contents.at_delay(0, "a float is too coarse for the times of a `delay`", help));
    }
    Ok(())
}
