//! The `key=value` pairs in the comment of an extended XYZ frame.

/// The first value of a key, in any letter case.
pub fn value_of<'a>(comment: &'a str, key: &str) -> Option<&'a str> {
    key_value_pairs(comment).find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

/// Each `key=value`, passing over words that have no value.
fn key_value_pairs(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        loop {
            if rest.trim_start().is_empty() {
                return None;
            }
            let (key, after) = split_token(rest.trim_start(), |c| c == '=' || c.is_whitespace());
            rest = after;
            if let Some(after) = after.trim_start().strip_prefix('=') {
                let (value, after) = split_token(after.trim_start(), char::is_whitespace);
                rest = after;
                return Some((key, value));
            }
        }
    })
}

/// Splits off what is in quotes or brackets, or else a bare word.
fn split_token(text: &str, ends_word: impl Fn(char) -> bool) -> (&str, &str) {
    let (open, close) = match text.bytes().next() {
        Some(quote @ (b'"' | b'\'')) => (quote, quote),
        Some(b'[') => (b'[', b']'),
        Some(b'{') => (b'{', b'}'),
        _ => return text.split_at(text.find(ends_word).unwrap_or(text.len())),
    };
    let mut depth = 1usize;
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        if byte == b'\\' {
            bytes.next();
        } else if byte == close && depth == 1 {
            return (&text[1..index], &text[index + 1..]);
        } else if byte == close {
            depth -= 1;
        } else if byte == open {
            depth += 1;
        }
    }
    (&text[1..], "")
}

/// The items of a value that is an array, however they are bracketed.
pub fn items(array: &str) -> impl Iterator<Item = &str> {
    array.split([' ', '\t', ',', '[', ']']).filter(|item| !item.is_empty())
}
