//! The block that runs another tool's FMU.
//!
//! It has two stages. The first steps the FMU and reads its outputs. The second comes at the end of the
//! tick, and latches the inputs for the next step.

use std::collections::HashSet;
use std::sync::Arc;

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{
    Array, Arrays, ElementName, ParameterScope, Shape, SignalExpression, check_name,
};
use evenstep_fmi::{Causality, Fmu, Kind, Selection, StartValues, Variable};
use evenstep_runtime::{FmuCells, FmuSpec, Task};
use xxhash_rust::xxh3::xxh3_128;

use super::{BlockKind, ScheduledBlock};
use crate::diagram::keys::{KeyReader, constants, read_by};
use crate::diagram::plan::{FINITE, Phase, Planner, Stage};
use crate::file::Cursor;
use crate::file::diagram::{FmuTable, FmuValue, OpenedFmu};
use crate::file::format::Scalar;
use crate::file::several::Named;

#[derive(Debug)]
pub struct FmuBlock {
    fmu: Arc<Fmu>,
    parameters: Assignments,
    texts: Vec<(u32, String)>,
    inputs: Assignments,
    outputs: Selection,
    has_feedthrough: bool,
}

/// Some variables, and an expression for each of their numbers.
#[derive(Debug, Default)]
struct Assignments {
    selection: Selection,
    values: Vec<SignalExpression>,
}

/// A variable that the block shows, and its name after the block's.
struct Shown<'f> {
    part: String,
    variable: &'f Variable,
}

pub fn open<'t>(at: &Cursor, table: &'t FmuTable) -> Result<&'t OpenedFmu> {
    let read = || {
        let file = at.source.beside(&table.file);
        let bytes = file.bytes()?;
        let hash = xxh3_128(&bytes);
        let fmu = Fmu::open(bytes).map_err(|error| error.within(&file.name()))?;
        fmu.co_simulation().map_err(|error| error.within(&file.name()))?;
        Ok(OpenedFmu { fmu: Arc::new(fmu), hash })
    };
    table.opened.get_or_init(read).as_ref().map_err(|error| at.key("file").place(error.clone()))
}

/// A variable's name as equations can spell it: `body.r[1]` stays, and `der(h)` becomes `der_h`.
pub fn signal_part(variable: &str) -> String {
    let variable = &variable.replace(", ", ",");
    let element = ElementName::parse(variable).filter(|element| element.after.is_empty());
    let (array, indices) = variable.split_at(element.map_or(variable.len(), |it| it.before.len()));
    let word = |word: &str| {
        let runs = word.split(|letter: char| check_name(&format!("_{letter}")).is_err());
        let joined = Vec::from_iter(runs.filter(|run| !run.is_empty())).join("_");
        if joined.starts_with(char::is_numeric) || joined.is_empty() {
            format!("_{joined}")
        } else {
            joined
        }
    };
    let words = Vec::from_iter(array.replace('\'', "_dot").split('.').map(word));
    words.join(".") + indices
}

/// `what` is the kind of variable that is `wanted`.
fn find<'f>(
    at: &Cursor,
    fmu: &'f Fmu,
    name: &str,
    what: &str,
    wanted: impl Fn(&Variable) -> bool,
) -> Result<&'f Variable> {
    let variables = &fmu.description.variables;
    match variables.iter().find(|variable| variable.name == name) {
        Some(variable) if wanted(variable) => Ok(variable),
        Some(_) => Err(at.error(
            format!("`{name}` is no {what} of this FMU"),
            "`evenstep inspect` lists each variable under its key",
        )),
        None => {
            let known = variables.iter().filter(|variable| wanted(variable));
            let error = Error::unknown(what, name, known.map(|variable| variable.name.as_str()));
            Err(at.place(error))
        }
    }
}

fn shown<'t>(at: &Cursor, table: &'t FmuTable) -> Result<Vec<Shown<'t>>> {
    let fmu = &open(at, table)?.fmu;
    let Some(named) = &table.outputs else {
        let variables = fmu.description.variables.iter();
        let outputs =
            variables.filter(|it| it.causality == Causality::Output && it.kind.is_number());
        return Ok(outputs.map(|it| Shown { part: signal_part(&it.name), variable: it }).collect());
    };
    let of_entry = |(part, name): &(String, String)| {
        let at = at.key("outputs").key(part);
        check_name(part)
            .map_err(|help| at.error(format!("a signal cannot be called `{part}`"), help))?;
        let variable = find(&at, fmu, name, "numeric variable", |it| it.kind.is_number())?;
        Ok(Shown { part: part.clone(), variable })
    };
    named.entries.iter().map(of_entry).collect()
}

pub fn outputs(at: &Cursor, table: &FmuTable) -> Result<Vec<String>> {
    let help = r#"name the variables to read, as in outputs = { speed = "shaft.w" }"#;
    let mut names = Vec::new();
    let mut parts = HashSet::new();
    for Shown { part, variable } in shown(at, table)? {
        names.extend(
            Shape::of_lengths(&variable.lengths).element_names(&format!("{}.{part}", at.name())),
        );
        if !parts.insert(part.clone()) {
            let message = format!("two outputs of this FMU would both be called `{part}`");
            return Err(at.key("file").error(message, help));
        }
    }
    match names.is_empty() {
        true => Err(at.key("file").error("this FMU has no outputs that are numbers", help)),
        false => Ok(names),
    }
}

/// Those of its signals that are arrays, and then all that are single numbers.
pub fn output_shapes(at: &Cursor, table: &FmuTable) -> Vec<(String, Shape)> {
    let names = outputs(at, table).unwrap_or_default();
    let arrays = Arrays::of(&names);
    let of_name = |name: &String| match ElementName::parse(name).map(|element| element.array()) {
        Some(array) => {
            let shape = arrays.find(&array).map(|found| found.shape.clone());
            (array, shape.unwrap_or_default())
        }
        None => (name.clone(), Shape::NUMBER),
    };
    names.iter().map(of_name).collect()
}

impl Assignments {
    /// `variable` finds the variable of a key, and `read` parses its value.
    fn read<'f>(
        at: &Cursor,
        table: &Named<FmuValue>,
        variable: impl Fn(&Cursor, &str) -> Result<&'f Variable>,
        read: impl Fn(&Cursor, &Scalar) -> Result<Array<SignalExpression>>,
    ) -> Result<Assignments> {
        let mut assignments = Assignments::default();
        for (name, value) in &table.entries {
            let at = at.key(name);
            let variable = variable(&at, name)?;
            let values = match value {
                FmuValue::Truth(truth) => {
                    Array::number(SignalExpression::number(f64::from(*truth)))
                }
                FmuValue::Value(value) => read(&at, &value.0)?,
            };
            if !values.shape.is_number() && values.shape.lengths() != variable.lengths {
                let own = Shape::of_lengths(&variable.lengths);
                let message = format!("this is {}, but the FMU's `{name}` is {own}", values.shape);
                return Err(at.error(message, "give it that shape, or one number"));
            }
            assignments.selection.add(variable);
            assignments.values.extend((0..variable.size()).map(|place| values.at(place).clone()));
        }
        Ok(assignments)
    }
}

impl FmuBlock {
    pub fn read(at: &Cursor, table: &FmuTable, reader: &KeyReader) -> Result<FmuBlock> {
        let fmu = &open(at, table)?.fmu;
        let parameter = |at: &Cursor, name: &str| {
            find(at, fmu, name, "numeric parameter", |it| {
                it.takes_start_value && it.kind.is_number()
            })
        };
        let input = |at: &Cursor, name: &str| {
            let is_input = |it: &Variable| it.causality == Causality::Input && it.kind.is_number();
            find(at, fmu, name, "numeric input", is_input)
        };
        let text = |(name, text): &(String, String)| {
            let can_be_set =
                |it: &Variable| it.takes_start_value || it.causality == Causality::Input;
            let is_text = |it: &Variable| it.kind == Kind::String && it.lengths.is_empty();
            let at = at.key("strings").key(name);
            let variable =
                find(&at, fmu, name, "string parameter", |it| can_be_set(it) && is_text(it))?;
            Ok((variable.reference, text.clone()))
        };
        let scope: &ParameterScope = reader.parameters;
        let mut outputs = Selection::default();
        shown(at, table)?.iter().for_each(|shown| outputs.add(shown.variable));
        Ok(FmuBlock {
            fmu: Arc::clone(fmu),
            parameters: Assignments::read(
                &at.key("parameters"),
                &table.parameters,
                parameter,
                |at, value| constants(at, value, scope),
            )?,
            texts: table.strings.entries.iter().map(text).collect::<Result<_>>()?,
            inputs: Assignments::read(&at.key("inputs"), &table.inputs, input, |at, value| {
                reader.array(at, value)
            })?,
            outputs,
            has_feedthrough: table.feedthrough,
        })
    }

    fn start_values(&self, parameters: &[f64]) -> StartValues {
        let values = self.parameters.values.iter();
        StartValues {
            selection: self.parameters.selection.clone(),
            numbers: values.map(|it| it.fixed(parameters).expect("it reads no signal")).collect(),
            texts: self.texts.clone(),
        }
    }
}

impl BlockKind for FmuBlock {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        self.fmu.own_library().map_err(|error| block.at.key("file").place(error))?;
        planner.require(&block.at.key("parameters"), &self.parameters.values, FINITE)?;
        for (member, parameters) in planner.members.iter_mut().zip(planner.runs) {
            member.fmus.push(self.start_values(parameters));
        }
        let inputs = &self.inputs.values;
        let cells = FmuCells {
            last_call: planner.memory(1).start,
            latched: planner.memory(inputs.len()),
            present: planner.scratch(inputs.len()),
            outputs: block.cells.clone(),
        };

        // With no feedthrough, the present inputs serve only its start, and only those that make no loop.
        let step = match self.has_feedthrough {
            true => block.stage(read_by(inputs)),
            false => Stage { optional_needs: read_by(inputs), ..block.stage(Vec::new()) },
        };
        let present = cells.present.clone();
        let step = step.with_task(Task::Fmu(planner.fmus.len())).recorded(move |builder| {
            for (cell, input) in present.clone().zip(inputs) {
                let is_known = self.has_feedthrough
                    || input.inputs().iter().all(|signal| builder.is_granted(&signal.name));
                builder.cells[cell] =
                    if is_known { builder.value(input) } else { builder.number(f64::NAN) };
            }
        });
        let latched = cells.latched.clone();
        let latch = Stage { phase: Phase::Last, gives: Vec::new(), ..block.stage(read_by(inputs)) };
        let latch = latch.recorded(move |builder| {
            for (cell, input) in latched.clone().zip(inputs) {
                builder.cells[cell] = builder.value(input);
            }
        });
        planner.stages.extend([step, latch]);
        planner.fmus.push(FmuSpec {
            name: block.at.name().to_owned(),
            fmu: Arc::clone(&self.fmu),
            inputs: self.inputs.selection.clone(),
            outputs: self.outputs.clone(),
            has_feedthrough: self.has_feedthrough,
            period: block.period,
            cells,
        });
        Ok(())
    }
}
