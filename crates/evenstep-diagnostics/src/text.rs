//! Formats numbers, lists and the user's own text for messages and summaries, which a person reads.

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

/// Cuts the user's text short and replaces its control characters, so that it can neither fill a
/// terminal nor send it commands.
pub fn printable(text: &str) -> String {
    const MAX_CHARACTERS: usize = 1000;
    let shown = |c: char| match c {
        '\t' | '\n' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    text.chars().take(MAX_CHARACTERS).map(shown).collect()
}
