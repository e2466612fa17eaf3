//! Walks and edits the tree of TOML values, before it is read into the model file's types.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Whether any string in a value passes the `test`. Those under the `skipped` keys do not count.
pub fn any_string(value: &DeValue, skipped: &[&str], test: &dyn Fn(&str) -> bool) -> bool {
    let passes = |item: &Spanned<DeValue>| any_string(item.get_ref(), skipped, test);
    match value {
        DeValue::String(text) => test(text),
        DeValue::Array(items) => items.iter().any(passes),
        DeValue::Table(table) => table
            .iter()
            .any(|(key, item)| !skipped.contains(&key.get_ref().as_ref()) && passes(item)),
        _ => false,
    }
}

/// The table under a key, if it is one.
pub fn section<'t, 's>(table: &'t DeTable<'s>, key: &str) -> Option<&'t DeTable<'s>> {
    table.get(key)?.get_ref().as_table()
}

/// The entries of the table under a key, if it is one.
pub fn entries<'t, 's>(
    value: Option<&'t mut Spanned<DeValue<'s>>>,
) -> impl Iterator<Item = (&'t str, &'t mut Spanned<DeValue<'s>>)> {
    let table = value.and_then(|value| match value.get_mut() {
        DeValue::Table(table) => Some(table),
        _ => None,
    });
    table
        .into_iter()
        .flat_map(DeTable::iter_mut)
        .map(|(key, value)| (key.get_ref().as_ref(), value))
}

/// The string under a key, or an empty one.
pub fn text_of<'t>(table: &'t DeValue, key: &str) -> &'t str {
    table.get(key).and_then(|value| value.get_ref().as_str()).unwrap_or_default()
}

/// The table under `key`, which is added if there is none. `None` if that key holds something else,
/// which is refused later.
pub fn section_or_new<'t, 's>(
    table: &'t mut DeTable<'s>,
    key: &'static str,
) -> Option<&'t mut DeTable<'s>> {
    let empty = || Spanned::new(0..0, DeValue::Table(DeTable::new()));
    match table.entry(Spanned::new(0..0, key.into())).or_insert_with(empty).get_mut() {
        DeValue::Table(entries) => Some(entries),
        _ => None,
    }
}

/// Moves the places of all the keys and values of a table on by `offset`.
pub fn shift_places(table: &mut DeTable, offset: usize) {
    if offset == 0 {
        return;
    }
    for (key, mut value) in std::mem::take(table) {
        shift_value(&mut value, offset);
        let span = key.span();
        table.insert(Spanned::new(span.start + offset..span.end + offset, key.into_inner()), value);
    }
}

fn shift_value(value: &mut Spanned<DeValue>, offset: usize) {
    match value.get_mut() {
        DeValue::Table(table) => shift_places(table, offset),
        DeValue::Array(items) => items.iter_mut().for_each(|item| shift_value(item, offset)),
        _ => {}
    }
    let span = value.span();
    let inner = std::mem::replace(value.get_mut(), DeValue::Boolean(false));
    *value = Spanned::new(span.start + offset..span.end + offset, inner);
}
