//! Writes a model file again, with other values for some of its parameters.

use std::path::Path;

use evenstep_diagnostics::Result;
use toml_edit::Value;

use crate::file::Edit;
use crate::file::format::Scalar;
use crate::model::Model;
use crate::parameters::whole_name;
use crate::settings::Settings;

/// The text for a file at `path`, with every parameter that the `settings` replace. The `cases` are
/// one model in some of its scenarios, and each of them gets those values.
pub fn with_parameters(cases: &[Model], settings: &Settings, path: &Path) -> Result<String> {
    let mut edit = Edit::of(&cases[0].contents.source)?;
    for case in cases {
        set_parameters(&mut edit, case, settings)?;
    }
    Ok(edit.text_at(path))
}

fn set_parameters(edit: &mut Edit, model: &Model, settings: &Settings) -> Result<()> {
    let contents = &model.contents;
    let parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
    let values = parameters.evaluate(&contents.source)?;
    for (given, replacement) in &settings.parameters {
        let name = whole_name(given);
        let of_part = name.split_once('.');
        let value = match replacement {
            Scalar::Text(formula) if name == *given && of_part.is_none() => Value::from(formula),
            _ => {
                let text = parameters.written(&name, &values).expect("it has just been set");
                text.parse().expect("numbers and lists are TOML")
            }
        };

        // It goes where the model had it: in the scenario if that sets it, and beside any bounds.
        let mut keys = match of_part {
            Some((part, own)) => vec!["parts", part, "parameters", own],
            None => vec!["parameters", &name],
        };
        let in_scenario =
            contents.source.scenario.iter().map(|it| [&["scenarios", it], &keys[..]].concat());
        if let Some(own) = Vec::from_iter(in_scenario).pop().filter(|keys| edit.get(keys).is_some())
        {
            keys = own;
        }
        if let Some(table) = edit.item(&keys).as_table_like_mut() {
            ["file", "encoding", "sheet"].iter().for_each(|key| drop(table.remove(key)));
            keys.push("value");
        }
        edit.set(&keys, value);
    }
    Ok(())
}
