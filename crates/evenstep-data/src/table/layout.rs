//! Finding a table's separator, its header and its first row.
//!
//! Each separator is tried on the start of the text. Any line of words above a line of numbers may
//! be the header, and the one with the names that the caller knows wins.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::heading::{Heading, headings, is_row_of_units};
use super::records::{Record, Records, SPACES, split_comment};
use crate::number;

/// In order of preference: the later ones also occur inside cells.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', SPACES];
const MAX_SEARCHED_BYTES: usize = 1 << 20;
const MAX_SEARCHED_LINES: usize = 10_000;

/// What a file's format tells of its table's layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Nothing, as it is text that anyone may have written.
    Free,
    /// Tabs separate its cells, and none can have slipped into another column. It may still have a
    /// title, units and remarks at its side.
    Sheet,
    /// Tabs separate its cells, and its first line is its header.
    Named,
}

/// What the caller knows of its kind of table, which tells a header from a title or a row.
pub struct LayoutHints<'c> {
    /// Whether a heading is one that the caller expects.
    pub is_known: &'c dyn Fn(&Heading) -> bool,
    /// Whether a cell is data rather than a word.
    pub is_value: fn(&str) -> bool,
    /// Whether the second cell is the rest of the first, which a space has split off.
    pub continues: fn(&str, &str) -> bool,
    pub is_row_of_units: fn(&Record) -> bool,
}

impl<'c> LayoutHints<'c> {
    /// For a table whose values are plain numbers, each in one cell.
    pub fn of_numbers(is_known: &'c dyn Fn(&Heading) -> bool) -> LayoutHints<'c> {
        let is_value = |cell: &str| number::parse(cell).is_some();
        LayoutHints { is_known, is_value, continues: |_, _| false, is_row_of_units }
    }
}

pub struct Layout<'a> {
    /// Empty when there is no header.
    pub headings: Vec<Heading>,
    /// Of the header, or else of the first row.
    pub line: usize,
    /// What follows the header.
    pub body: Records<'a>,
}

/// The evidence for a layout, weightiest first.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
struct Score {
    known_names_up_to_two: usize,
    fits_first_row: bool,
    is_uncommented: bool,
    known_names: usize,
    numbers_less_words: isize,
}

/// A line that may be the header.
struct Candidate<'a> {
    layout: Layout<'a>,
    known_names: usize,
    is_comment: bool,
}

/// The layout with the best score, or `None` if the text holds no table.
pub fn find<'a>(text: &'a str, form: Form, hints: &LayoutHints) -> Option<Layout<'a>> {
    let separators = match form {
        Form::Free => declared_separator(text).map_or(SEPARATORS.to_vec(), |only| vec![only]),
        Form::Sheet => vec![b'\t'],
        Form::Named => return Some(with_header_first(text)),
    };
    let layouts = separators.into_iter().filter_map(|separator| search(text, separator, hints));
    layouts.min_by_key(|(score, _)| Reverse(*score)).map(|(_, layout)| layout)
}

fn with_header_first(text: &str) -> Layout<'_> {
    let mut body = Records::new(text, b'\t');
    let mut header = Record::default();
    body.split_row(&mut header.cells);
    Layout { headings: headings(&header, b'\t'), line: 1, body }
}

/// The separator that a first line such as Excel's `sep=;` declares.
fn declared_separator(text: &str) -> Option<u8> {
    match text.lines().next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator @ (b'\t' | b' '..=b'~'), ..] => {
            Some(*separator)
        }
        _ => None,
    }
}

/// The best layout with this separator. Lines of words are collected as candidates, and each is
/// scored against the next line of numbers.
fn search<'a>(text: &'a str, separator: u8, hints: &LayoutHints) -> Option<(Score, Layout<'a>)> {
    let mut records = Records::new(text, separator);
    let mut record = Record::default();
    let mut layouts = Vec::new();
    let mut candidates = Vec::new();
    let mut has_fallback = false;
    while record.line < MAX_SEARCHED_LINES && text.len() - records.rest.len() < MAX_SEARCHED_BYTES {
        let before = records.clone();
        if !records.read(&mut record) {
            break;
        }
        let candidate = |header: &Record, separator| {
            let headings = headings(header, separator);
            let known = headings.iter().filter(|heading| (hints.is_known)(heading));
            Candidate {
                known_names: known.map(|heading| &heading.text).collect::<BTreeSet<_>>().len(),
                layout: Layout { headings, line: record.line, body: records.clone() },
                is_comment: record.comment.is_some(),
            }
        };

        // A comment is a candidate if it holds known names.
        if let Some(comment) = record.comment {
            // `numpy.savetxt` takes its header as free text, so the separators often differ.
            let splits = [separator].into_iter().chain(SEPARATORS);
            let names = without_label(comment);
            let all = splits.map(|split| candidate(&split_comment(names, split), split));
            candidates.extend(all.filter(|candidate| candidate.known_names > 0));
            continue;
        }

        // So is a line that is mostly words.
        let numbers = record.cells.iter().filter(|cell| (hints.is_value)(cell)).count();
        if numbers < record.filled() {
            let candidate = candidate(&record, separator);
            if numbers == 0 || numbers < candidate.known_names {
                candidates.push(candidate);
                continue;
            }
        }

        // This is a row of data, so score the candidates above it.
        let pairs = record.cells.windows(2).filter(|_| separator == SPACES);
        let split_off = pairs.filter(|pair| (hints.continues)(&pair[0], &pair[1])).count();
        let numbers_less_words = 2 * numbers as isize - (record.filled() + split_off) as isize;
        let fits = |layout: &Layout| (0..=split_off).any(|joined| layout.fits(&record, joined));
        let unnamed = Score { numbers_less_words, ..Score::default() };
        let unrecognised = candidates.pop_if(|last| last.known_names == 0);
        layouts.extend(candidates.drain(..).filter_map(|named| named.score(fits, unnamed)));

        // In case no header has known names, fall back on the line above the first row, or on no
        // header.
        if !has_fallback && numbers_less_words >= 0 {
            has_fallback = true;
            let header = unrecognised.map(|header| header.layout).filter(fits);
            let no_header = Layout { headings: Vec::new(), line: record.line, body: before };
            layouts.push((unnamed, header.unwrap_or(no_header)));
        }
        if layouts.iter().any(|(score, _)| score.known_names > 1 && score.fits_first_row) {
            break;
        }
    }

    // Score the candidates that no row follows.
    let fits = |layout: &Layout| layout.fits(&Record::default(), 0);
    layouts.extend(candidates.into_iter().filter_map(|named| named.score(fits, Score::default())));
    layouts.into_iter().min_by_key(|(score, _)| Reverse(*score))
}

/// A comment without its marker or a leading label, so that `# columns: x y` names two columns.
fn without_label(comment: &str) -> &str {
    let comment = comment.trim_start_matches(['#', '%']);
    match comment.split_once(": ") {
        Some((label, names)) if label.trim().chars().all(char::is_alphabetic) => names,
        _ => comment,
    }
}

impl<'a> Candidate<'a> {
    /// `None` for what is more likely prose that happens to hold a known word.
    fn score(self, fits: impl Fn(&Layout) -> bool, unnamed: Score) -> Option<(Score, Layout<'a>)> {
        let Candidate { layout, known_names, is_comment } = self;
        let fits_first_row = fits(&layout);
        let is_convincing = known_names == layout.named() || (known_names > 1 && !is_comment);
        let score = Score {
            known_names_up_to_two: known_names.min(2),
            fits_first_row,
            is_uncommented: !is_comment,
            known_names,
            ..unnamed
        };
        (known_names > 0 && (fits_first_row || is_convincing)).then_some((score, layout))
    }
}

impl Layout<'_> {
    /// The number of columns up to the last one that has a name.
    pub fn named(&self) -> usize {
        let last = self.headings.iter().rposition(|heading| !heading.text.is_empty());
        last.map_or(0, |last| last + 1)
    }

    /// Whether there is a cell for each name, and none that may have slipped into the next column.
    /// `joined` of the cells share a name with the one before.
    pub fn fits(&self, row: &Record, joined: usize) -> bool {
        let named = self.named() + joined;
        row.cells.len() >= named
            && (row.cells.len() <= self.headings.len() + joined || row.filled() <= named)
    }
}
