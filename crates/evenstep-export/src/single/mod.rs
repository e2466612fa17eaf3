//! Rewrites C for floats: its type, its limits and its literals. Comments and strings stay as they are.

#[cfg(test)]
mod tests;

const WORDS: [(&str, &str); 4] = [
    ("double", "float"),
    ("DBL_EPSILON", "FLT_EPSILON"),
    ("DBL_MIN", "FLT_MIN"),
    ("DBL_MAX", "FLT_MAX"),
];

pub fn converted(mut text: &str) -> String {
    let mut converted = String::with_capacity(text.len());
    while !text.is_empty() {
        let (token, rest) = text.split_at(token_length(text));
        let word = WORDS.iter().find(|(old, _)| *old == token);
        let is_decimal =
            token.starts_with(|first: char| first.is_ascii_digit()) && token.contains(['.', 'e']);
        match (word, token.parse()) {
            (Some((_, new)), _) => converted += new,
            (None, Ok(value)) if is_decimal => converted += &literal(value),
            _ => converted += token,
        }
        text = rest;
    }
    converted
}

/// A number beyond a float's range stands for a huge or a tiny one, so it becomes the nearest normal float.
fn literal(value: f64) -> String {
    let nearest =
        if value == 0.0 { 0.0 } else { (value as f32).clamp(f32::MIN_POSITIVE, f32::MAX) };
    format!("{nearest:?}f")
}

/// Of the comment, string, word, number or other character that starts the text.
fn token_length(text: &str) -> usize {
    let through = |from: usize, end: &str| {
        text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
    };
    let bytes = text.as_bytes();
    if text.starts_with("/*") {
        return through(2, "*/");
    }
    if text.starts_with('"') {
        return through(1, "\"");
    }
    let is_number = bytes[0].is_ascii_digit() && !text.starts_with("0x");
    let continues = |&at: &usize| match bytes[at] {
        b'.' => is_number,
        b'-' | b'+' => is_number && bytes[at - 1] == b'e',
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    let first = text.chars().next().map_or(0, char::len_utf8);
    (0..text.len()).take_while(continues).count().max(first)
}
