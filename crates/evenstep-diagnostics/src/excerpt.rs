//! The line of a file that an error shows, with carets under the fault.

use std::fmt;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::printable;

/// The most characters in each of an excerpt's three pieces.
const CONTEXT: usize = 70;

#[derive(Clone)]
pub struct Excerpt {
    file: String,
    /// These two count from 1, the column in characters.
    pub line: usize,
    pub column: usize,
    before: String,
    fault: String,
    after: String,
}

impl Excerpt {
    /// `span` is in bytes, of the text of `file`.
    pub fn new(file: &str, text: &str, span: Range<usize>) -> Excerpt {
        // Clip the span to whole characters, and to its first line.
        let boundary =
            |index: usize| (0..=index.min(text.len())).rfind(|&i| text.is_char_boundary(i));
        let start = boundary(span.start).unwrap_or(0);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find('\n').map_or(text.len(), |newline| start + newline);
        let end = boundary(span.end).unwrap_or(0).clamp(start, line_end);
        let column = text[line_start..start].chars().count() + 1;

        // Keep the faulty text, and a limited length on each side of it.
        let shown = |piece: &str, skip: usize| {
            let mut kept: String = piece.chars().skip(skip).take(CONTEXT).collect();
            if kept.len() < piece.len() {
                kept.insert(if skip > 0 { 0 } else { kept.len() }, '…');
            }
            printable(&kept)
        };
        Excerpt {
            file: printable(file),
            line: line_number(text, start),
            column,
            before: shown(&text[line_start..start], (column - 1).saturating_sub(CONTEXT)),
            fault: shown(&text[start..end], 0),
            after: shown(&text[end..line_end], 0),
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Excerpt { file, line, column, before, fault, after } = self;
        let margin = " ".repeat(line.to_string().len());
        let indent = " ".repeat(before.width());
        let carets = "^".repeat(fault.width().max(1));
        write!(f, "{margin}--> {file}:{line}:{column}\n{margin} |")?;
        write!(f, "\n{line} | {before}{fault}{after}\n{margin} | {indent}{carets}")
    }
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_number(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
