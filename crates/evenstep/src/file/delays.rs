//! Moves each `delay(…)` of a block, a metric or a field to the plant's equations, which keep the past.
//!
//! The call becomes a definition under [`PART_EQUATIONS`], and that definition's name takes its place.
//! Both are padded with spaces, so that an error in either still points at what the user wrote.

use std::collections::HashSet;

use evenstep_equations::{
    DelayCall, DelayNames, MAX_DELAYS, defined_names, delay_calls, function_names,
};
use evenstep_particles::internal::COLUMNS;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::parts::PART_EQUATIONS;
use super::tree::{entries, section_or_new, text_of};

/// What the names in some expressions mean, where that is not what they mean to the plant.
#[derive(Default)]
struct Locals<'a> {
    /// The outputs of the block, which the plant knows by the block's name.
    block: &'a str,
    outputs: HashSet<&'a str>,
    /// Those that have no one past. A call that reads one stays, and is refused later.
    private: HashSet<&'a str>,
}

pub fn move_to_plant(model: &mut DeTable) {
    let mut moved = Vec::new();
    for (name, block) in entries(model.get_mut("blocks")) {
        let is_filter = text_of(block.get_ref(), "kind") == "kalman";
        let equations = text_of(block.get_ref(), "equations").to_owned();
        let own = defined_names(&equations, is_filter).into_iter().collect();
        let locals = match is_filter {
            true => Locals { private: own, ..Locals::default() },
            false => {
                let private = function_names(&equations).into_iter().chain(["period", "previous"]);
                Locals { block: name, outputs: own, private: private.collect() }
            }
        };
        move_calls(block, &locals, &mut moved);
    }
    if let Some(metrics) = model.get_mut("metrics") {
        move_calls(metrics, &Locals::default(), &mut moved);
    }
    if let Some(forces) = model.get_mut("forces") {
        move_calls(forces, &Locals { private: COLUMNS.into(), ..Locals::default() }, &mut moved);
    }
    for (number, call) in moved.into_iter().enumerate() {
        let name = Spanned::new(call.span(), DelayNames::moved(number).into());
        section_or_new(model, PART_EQUATIONS).and_then(|all| all.insert(name, call));
    }
}

fn move_calls<'s>(
    value: &mut Spanned<DeValue<'s>>,
    locals: &Locals,
    moved: &mut Vec<Spanned<DeValue<'s>>>,
) {
    let place = value.span();
    match value.get_mut() {
        DeValue::Array(items) => items.iter_mut().for_each(|item| move_calls(item, locals, moved)),
        DeValue::Table(table) => {
            table.iter_mut().for_each(|(_, item)| move_calls(item, locals, moved))
        }
        DeValue::String(text) if text.contains("delay") => {
            let mut rewritten = text.to_string();
            for call in delay_calls(text) {
                let is_private =
                    call.free_names.iter().any(|found| locals.private.contains(found.name));
                if is_private || moved.len() == MAX_DELAYS {
                    continue;
                }
                let name = format!("{:1$}", DelayNames::moved(moved.len()), call.span.len());
                rewritten.replace_range(call.span.clone(), &name);
                let definition = DeValue::String(as_plant_reads(text, &call, locals).into());
                moved.push(Spanned::new(place.clone(), definition));
            }
            *text = rewritten.into();
        }
        _ => {}
    }
}

/// The text of a call, at its own offset, with the block's outputs under their full names.
fn as_plant_reads(text: &str, call: &DelayCall, locals: &Locals) -> String {
    let mut definition = " ".repeat(call.span.start);
    let mut copied = call.span.start;
    for found in call.free_names.iter().filter(|found| locals.outputs.contains(found.name)) {
        definition += &text[copied..found.start];
        // An output that is called as its block is has that name alone.
        let is_namesake = locals.block.rsplit('.').next() == Some(found.name);
        definition += locals.block;
        definition += if is_namesake { "" } else { "." };
        copied = found.start + if is_namesake { found.name.len() } else { 0 };
    }
    definition + &text[copied..call.span.end]
}
