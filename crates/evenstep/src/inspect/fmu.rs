//! Describes an FMU, and runs none of its code.

use std::path::Path;

use evenstep_data::DataFile;
use evenstep_diagnostics::{Result, listed, printable};
use evenstep_equations::Shape;
use evenstep_fmi::{Causality, Fmu, Kind, ONE_INSTANCE, Variable};

use super::text::{key, labelled, quoted};
use crate::diagram::signal_part;

/// `name` is that of the block to suggest, and `file_line` names the file in a model.
pub fn describe(path: &Path, name: &str, file_line: &str) -> Result<String> {
    let file = DataFile::on_disk(path);
    let fmu = Fmu::open(file.bytes()?).map_err(|error| error.within(&file.name()))?;
    let description = &fmu.description;
    let platforms = Vec::from_iter(fmu.platforms().into_iter().map(str::to_owned));
    let facts = [
        ("model", description.model_name.clone()),
        ("tool", description.tool.clone()),
        ("version", format!("FMI {}", description.version.number())),
        ("binaries", if platforms.is_empty() { "none".to_owned() } else { listed(platforms) }),
    ];
    let facts = Vec::from_iter(facts.into_iter().filter(|(_, fact)| !fact.is_empty()));
    let mut text = labelled(&facts, &limits(&fmu));

    let mut variables = Vec::from_iter(&description.variables);
    for (heading, belongs) in GROUPS {
        let group = Vec::from_iter(variables.extract_if(.., |variable| belongs(variable)));
        let width = group.iter().map(|it| it.name.chars().count()).max();
        if let Some(width) = width.map(|width| width.min(40)) {
            text += &format!("\n{heading}\n");
            text.extend(group.into_iter().map(|variable| line(variable, name, width)));
        }
    }
    text += &format!("\n[blocks.{}]\nkind = \"fmu\"\n{file_line}\n", key(name));
    let inputs = description.variables.iter().filter(|it| is_input(it));
    let start =
        |variable: &Variable| variable.start.parse().unwrap_or(f64::from(variable.start == "true"));
    let inputs = Vec::from_iter(inputs.map(|it| format!("{} = {}", quoted(&it.name), start(it))));
    if !inputs.is_empty() {
        text += &format!("inputs = {{ {} }}\n", inputs.join(", "));
    }
    let mut numbers = description.variables.iter().filter(|it| it.kind.is_number());
    if !numbers.clone().any(|it| it.causality == Causality::Output) {
        text.extend(numbers.next().map(|it| format!("outputs = {{ y = {} }}\n", quoted(&it.name))));
    }
    Ok(text)
}

fn is_input(variable: &Variable) -> bool {
    variable.causality == Causality::Input && variable.kind.is_number()
}

type Test = fn(&Variable) -> bool;

/// A variable goes under the first heading that it passes the test of.
const GROUPS: [(&str, Test); 5] = [
    ("outputs", |it| it.causality == Causality::Output && it.kind.is_number()),
    ("inputs", is_input),
    ("parameters", |it| it.takes_start_value && it.kind.is_number()),
    ("strings", |it| {
        it.kind == Kind::String && (it.takes_start_value || it.causality == Causality::Input)
    }),
    ("others, which `outputs` can name", |it| it.kind.is_number()),
];

fn line(variable: &Variable, block: &str, width: usize) -> String {
    let Variable { name, kind, lengths, start, unit, remark, .. } = variable;
    let signal = format!("read as {block}.{}", signal_part(name));
    let is_output = variable.causality == Causality::Output;
    let parts = [
        (!lengths.is_empty()).then(|| Shape::of_lengths(lengths).to_string()),
        (![Kind::Float64, Kind::String].contains(kind)).then(|| format!("{kind:?}")),
        (!unit.is_empty()).then(|| format!("in {unit}")),
        (!start.is_empty()).then(|| format!("starts at {start}")),
        (is_output && signal_part(name) != *name).then_some(signal),
        (!remark.is_empty()).then(|| remark.clone()),
    ];
    let details = Vec::from_iter(parts.into_iter().flatten()).join("; ");
    printable(format!("  {name:width$}  {details}").trim_end()) + "\n"
}

/// What it cannot do.
fn limits(fmu: &Fmu) -> Vec<String> {
    let mut refusals = Vec::from_iter(fmu.own_library().err());
    let mut notes = Vec::new();
    if let Ok(interface) = fmu.co_simulation() {
        refusals.extend(fmu.require_saving().err());
        notes.extend(interface.allows_one_instance.then(|| ONE_INSTANCE.to_owned()));
    }
    let refusals =
        refusals.into_iter().map(|error| format!("{}; {}", error.message(), error.help()));
    refusals.chain(notes).collect()
}
