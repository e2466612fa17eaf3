//! Merges two sets of a model's keys, of which one wins: a file over one that it includes, or a
//! scenario over its model.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Adds to `table` the keys that only the `other` has.
pub fn lay_under<'s>(table: &mut DeTable<'s>, mut other: DeTable<'s>) {
    drop_surplus_timing(table, &mut other);
    add_missing(table, other, None);
}

/// Any two of `dt`, `duration` and `steps` define the third, so the merged `[run]` must not have all
/// three. This drops those of the `other` file that would clash with the ones that `table` has.
fn drop_surplus_timing(table: &DeTable, other: &mut DeTable) {
    let has = |key| table.get("run").is_some_and(|run| run.get_ref().get(key).is_some());
    let Some(DeValue::Table(run)) = other.get_mut("run").map(Spanned::get_mut) else { return };
    if has("duration") || has("steps") {
        run.remove("duration");
        run.remove("steps");
    }
    if has("duration") && has("steps") {
        run.remove("dt");
    }
    if has("dt") && run.get("duration").is_some() {
        run.remove("steps");
    }
}

/// Tables are merged key by key. A parameter is one value even where it is a table, and so are a block
/// whose `kind` differs and a look-up table with points of its own. `within` is the key of the two tables.
fn add_missing<'s>(table: &mut DeTable<'s>, other: DeTable<'s>, within: Option<&str>) {
    for (key, value) in other {
        let Some(own) = table.get_mut(key.get_ref().as_ref()) else {
            table.insert(key, value);
            continue;
        };
        if let (DeValue::Table(own), DeValue::Table(value)) = (own.get_mut(), value.into_inner()) {
            let kinds = [&*own, &value]
                .map(|table| table.get("kind").and_then(|kind| kind.get_ref().as_str()));
            let is_other_kind = matches!(kinds, [Some(a), Some(b)] if a != b);
            let has_own_data = within == Some("tables")
                && ["file", "axes"].iter().any(|&key| own.contains_key(key));
            if within != Some("parameters") && !is_other_kind && !has_own_data {
                add_missing(own, value, Some(key.get_ref()));
            }
        }
    }
}
