//! Formats numbers for messages and summaries, where a person reads them and few digits are wanted.

/// `value` to at most `digits` significant digits, with an exponent only where it is far from 1.
pub fn rounded(value: f64, digits: usize) -> String {
    let near = format!("{value:.*e}", digits.saturating_sub(1)).parse().ok();
    let value = near.filter(|near: &f64| near.is_finite()).unwrap_or(value);
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
        format!("{}", value + 0.0)
    } else {
        format!("{value:e}")
    }
}

/// Wall time, with its unit.
pub fn elapsed(seconds: f64) -> String {
    match seconds {
        ..0.995 => format!("{} ms", rounded(1e3 * seconds, 2)),
        _ => format!("{} s", rounded(seconds, 3)),
    }
}

/// "a", "a and b", or "a, b and c".
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// "1 row" or "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
