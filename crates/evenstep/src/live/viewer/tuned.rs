//! Writes the parameters that differ from the model file's, so that a user can keep them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::parameters::whole_name;
use crate::simulation::Simulation;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tuned {
    /// For the command line.
    pub flags: String,
    /// For the model file.
    pub toml: String,
}

impl Tuned {
    /// Lists the parameters that the settings replace. One that is computed from those follows by itself.
    pub fn of(simulation: &Simulation) -> Tuned {
        let model = &simulation.model.contents;
        let names = model.parameters.names.all();
        let given = &simulation.settings.parameters;

        // Leave out any that is set to what it would be anyway.
        let changes_anything = |place: usize| {
            let others = [&given[..place], &given[place + 1..]].concat();
            let without = model.parameters.with(&model.source, &others);
            let values = without.and_then(|parameters| parameters.evaluate(&model.source));
            !values
                .is_ok_and(|values| values[..names.len()] == simulation.parameters[..names.len()])
        };
        let mut changed: Vec<String> = (0..given.len())
            .filter(|&place| changes_anything(place))
            .map(|place| whole_name(&given[place].0))
            .collect();
        changed.sort();
        changed.dedup();

        // A file gives a vector whole, and a part's parameters under that part.
        let mut flags = Vec::new();
        let mut tables: BTreeMap<String, String> = BTreeMap::new();
        for name in changed {
            let Some(value) = model.parameters.written(&name, &simulation.parameters) else {
                continue;
            };
            let quote = if value.starts_with('[') { "\"" } else { "" };
            flags.push(format!("--set {quote}{name}={value}{quote}"));
            let (table, key) = match name.split_once('.') {
                Some((part, key)) => (format!("parts.{}.parameters", as_key(part)), key),
                None => ("parameters".to_owned(), &*name),
            };
            *tables.entry(table).or_default() += &format!("{} = {value}\n", as_key(key));
        }

        // In a scenario, the values belong to that.
        let scenario = model.source.scenario.as_deref().filter(|_| !flags.is_empty()).map(as_key);
        flags.extend(scenario.iter().map(|name| format!("--scenario {name}")));
        let within = scenario.map_or(String::new(), |name| format!("scenarios.{name}."));
        let tables = tables.iter().map(|(table, lines)| format!("[{within}{table}]\n{lines}"));
        Tuned { flags: flags.join(" "), toml: Vec::from_iter(tables).join("\n") }
    }
}

fn as_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.to_owned() } else { format!("\"{name}\"") }
}
