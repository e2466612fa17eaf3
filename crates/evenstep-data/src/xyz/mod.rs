//! XYZ files, plain and extended. A frame is a count, a comment, and a line for each particle.

mod header;
mod keys;
mod lattice;
mod particle_line;

use evenstep_diagnostics::{Error, Result, counted};
use header::Header;
use particle_line::ParticleLine;

use super::text::{quote, trim};
use super::{ParticleData, frames, number};

/// Lines without their padding, each with its number.
#[derive(Clone)]
struct Lines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Iterator for Lines<'a> {
    type Item = (usize, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.rest.split_inclusive('\n').next()?;
        self.rest = &self.rest[line.len()..];
        self.number += 1;
        Some((self.number, trim(line)))
    }
}

impl<'a> Lines<'a> {
    fn filled(&mut self) -> impl Iterator<Item = (usize, &'a str)> {
        self.filter(|(_, line)| !line.is_empty() && !line.starts_with("# "))
    }
}

/// A frame whose lines are known to be there.
struct Frame<'a> {
    count: usize,
    /// From the comment on.
    lines: Lines<'a>,
}

pub fn parse(name: &str, text: &str, frame: Option<i64>) -> Result<ParticleData> {
    let mut data = ParticleData::default();
    let mut frames = find_frames(name, text, &mut data.notes)?;
    let index = frames::choose(name, frames.len(), frame, &mut data.notes)?;
    let Frame { count, mut lines } = frames.swap_remove(index);
    if count == 0 {
        let message = format!("{name}, line {}: the frame has no particles", lines.number);
        return Err(Error::input(message, "pick another `frame`, or another file"));
    }

    // Read the frame's comment, which may name the columns and give a box.
    let comment = lines.next().map_or("", |(_, comment)| comment);
    let place = format!("{name}, line {}", lines.number);
    let mut header = Header::parse(comment).map_err(|error| error.within(&place))?;
    data.notes.extend(header.notes.iter().map(|note| format!("{place}: {note}")));
    data.periodic = header.periodic;
    data.box_fault = header.box_fault.clone().map(|fault| fault.within(&place));
    data.box_note = comment
        .to_ascii_lowercase()
        .starts_with("cell")
        .then(|| format!("{place}: a comment sets no box; for one, give `periodic` under [space]"));
    let particles = FrameLines { name, count, lines };

    // ASE keeps the motion in `momenta`, and passes `velo` through as it was. So where they differ,
    // it is `velo` that is stale. Where they agree, `velo` has the exact bits.
    if let Some(line) = particles.first_disagreement(&header)? {
        header.velocity = None;
        data.notes.push(format!(
            "{name}, line {line}: `velo` and `momenta` disagree, and `momenta` was read, as ASE \
             does; remove it if it is the stale one"
        ));
    }

    // Read the particles.
    let mut first_long_line = None;
    particles.for_each(&header, |particle| {
        if particle.words.len() > header.width {
            first_long_line.get_or_insert(particle.line);
        }
        particle.add_to(&mut data)
    })?;
    data.notes.extend(first_long_line.map(|line| {
        format!(
            "{name}, line {line}: ignored the columns after z; `Properties` in the comment can \
             name them"
        )
    }));
    Ok(data)
}

/// The lines of one frame, after its comment.
struct FrameLines<'a> {
    name: &'a str,
    count: usize,
    lines: Lines<'a>,
}

impl FrameLines<'_> {
    fn for_each(
        &self,
        header: &Header,
        mut visit: impl FnMut(ParticleLine) -> Result<()>,
    ) -> Result<()> {
        let mut words = Vec::new();
        for (line, text) in self.lines.clone().filled().take(self.count) {
            words.clear();
            words.extend(text.split_ascii_whitespace().take(header.width.saturating_add(1)));
            let particle = ParticleLine { name: self.name, line, words: &words, header };
            particle.check_width()?;
            visit(particle)?;
        }
        Ok(())
    }

    /// The first line whose momentum is not its mass times its velocity, if the frame has both.
    fn first_disagreement(&self, header: &Header) -> Result<Option<usize>> {
        let (Some(velocity), Some(momentum)) = (header.velocity, header.momentum) else {
            return Ok(None);
        };
        let mut first = None;
        self.for_each(header, |particle| {
            if first.is_none() && particle.disagrees(velocity, momentum)? {
                first = Some(particle.line);
            }
            Ok(())
        })?;
        Ok(first)
    }
}

/// Finds where each frame starts, without parsing its particles.
fn find_frames<'a>(name: &str, text: &'a str, notes: &mut Vec<String>) -> Result<Vec<Frame<'a>>> {
    let mut lines = Lines { rest: text, number: 0 };
    let mut frames = Vec::<Frame>::new();
    loop {
        let Some((line, text)) = lines.filled().next() else { break };
        let count = parse_count(text).ok_or_else(|| {
            let help = match frames.last() {
                Some(Frame { count, lines }) => {
                    format!(
                        "line {} promises {}; correct it",
                        lines.number,
                        counted(*count, "particle")
                    )
                }
                None => "an XYZ file starts with that number and a line of comment; \
                         a table needs another extension, such as .txt"
                    .to_owned(),
            };
            let message = format!("expected the number of particles, not {}", quote(text));
            Error::input(format!("{name}, line {line}: {message}"), help)
        })?;
        let frame = Frame { count, lines: lines.clone() };
        lines.next();
        let found = lines.filled().take(count).count();
        if found < count {
            let fault = format!(
                "{name}, line {line}: the file ends after {found} of these {count} particles"
            );
            if frames.is_empty() {
                let help = "correct the count, and check that a line of comment follows it";
                return Err(Error::input(fault, help));
            }
            // A run that was interrupted, or is still going.
            notes.push(format!("{fault}, so that frame was left out"));
            break;
        }
        frames.push(frame);
    }
    if frames.is_empty() {
        return Err(Error::input(format!("{name} is empty"), "check that this is the right file"));
    }
    Ok(frames)
}

/// A word may follow, as in `12 atoms`.
fn parse_count(line: &str) -> Option<usize> {
    let mut words = line.split_whitespace();
    let count = words.next()?.parse().ok()?;
    words.all(|word| number::parse(word).is_none()).then_some(count)
}
