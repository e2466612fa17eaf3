//! How a resumed run recognises its own output file, and finds the place from which to continue it.
//!
//! A checkpoint stores a [`Mark`] for each output: the length and the hash of the text so far. A
//! file is continued only if it begins with exactly that text.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use evenstep_diagnostics::{Error, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::Format;
use super::destination::InPlace;

const CHUNK_BYTES: usize = 1 << 18;
/// How much of the first rows a mark's `head` covers.
const HEAD_BYTES: u64 = 256;

/// The length and hash of an output's text at a checkpoint, which stores it as JSON.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Mark {
    tick: u64,
    bytes: u64,
    hash: String,
    head: Option<Prefix>,
    /// The file's name, without its folders. A stream has none, and a stored checkpoint may lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

/// The length and hash of the header and first rows, not counting carriage returns. They still
/// identify a file that has been cut short, or whose line ends have been changed.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct Prefix {
    bytes: u64,
    hash: String,
}

/// The checkpoint from which a run goes on.
pub struct Resumption<'a> {
    /// The marks of its outputs, and of the outputs of earlier checkpoints.
    pub marks: &'a [Mark],
    /// Its tick.
    pub tick: u64,
    /// The time of that tick.
    pub time: f64,
}

/// The length and the running hash of an output's text, without its footer.
#[derive(Default)]
pub struct Written {
    pub bytes: u64,
    pub hasher: Xxh3Default,
}

impl Mark {
    pub(super) fn new(
        tick: u64,
        written: &Written,
        output: Option<&InPlace>,
        header_bytes: u64,
    ) -> Mark {
        Mark {
            tick,
            bytes: written.bytes,
            hash: hexadecimal(written.hasher.digest()),
            head: output.and_then(|output| Prefix::read(&output.file, header_bytes + HEAD_BYTES)),
            file: output.and_then(|output| file_name(output.claim.path())),
        }
    }

    fn names(&self, path: &Path) -> bool {
        self.file.is_some() && self.file == file_name(path)
    }

    /// The marked text, if `file` begins with it.
    fn find_in(&self, mut file: &File) -> Option<Written> {
        file.metadata().ok().filter(|metadata| metadata.len() >= self.bytes)?;
        file.rewind().ok()?;
        let mut hasher = Xxh3Default::new();
        let mut chunk = vec![0; CHUNK_BYTES];
        let mut marked = file.take(self.bytes);
        while let length @ 1.. = marked.read(&mut chunk).ok()? {
            hasher.update(&chunk[..length]);
        }
        (hexadecimal(hasher.digest()) == self.hash).then_some(Written { bytes: self.bytes, hasher })
    }
}

impl Prefix {
    /// `None` if the file is shorter than `length`.
    fn read(file: &File, length: u64) -> Option<Prefix> {
        let mut start = read_start(file, length.saturating_mul(2))?;
        start.retain(|&byte| byte != b'\r');
        let head = start.get(..usize::try_from(length).ok()?)?;
        Some(Prefix { bytes: length, hash: hexadecimal(xxh3_64(head)) })
    }
}

impl Resumption<'_> {
    /// The text that the run continues, or `None` if the file has no rows to keep. A file that
    /// holds anything but this run's rows is refused.
    pub(super) fn find_rows(
        &self,
        output: &InPlace,
        format: Format,
        header: &str,
    ) -> Result<Option<Written>> {
        let file = &output.file;
        let path = output.claim.path();
        let refusal = |what: &str| {
            let help = "write the rest of the run to another file, or remove this one";
            Err(Error::input(format!("{} {what}", path.display()), help))
        };

        // A file with no rows has nothing to lose.
        let without_rows = [header.as_bytes(), format.footer()].concat();
        let start = read_start(file, without_rows.len() as u64 + 1);
        if start.as_ref().is_some_and(|start| start.is_empty() || *start == without_rows) {
            return Ok(None);
        }

        // It must begin with the rows up to this very tick, in the same columns.
        let Some((mark, written)) = self.longest_match(file, path) else {
            let mut heads = self.marks.iter().filter_map(|mark| mark.head.as_ref());
            return refusal(
                match heads.any(|head| Prefix::read(file, head.bytes).as_ref() == Some(head)) {
                    true => "begins with this run's rows, but has changed since the checkpoint",
                    false => "exists, and does not hold this run's rows up to the checkpoint",
                },
            );
        };
        if mark.tick != self.tick {
            return refusal(&format!(
                "holds this run's rows only up to tick {}, and the run is at tick {}",
                mark.tick, self.tick
            ));
        }
        if !start.is_some_and(|start| start.starts_with(header.as_bytes())) {
            return refusal("holds this run's earlier rows, in other columns");
        }

        // Later rows will be dropped. A killed run leaves some, but so does another run that begins
        // alike and differs later, so only the name tells them apart. Where that is not known, the
        // rows must do; a header alone is common to many runs.
        let is_own_file = match mark.file {
            Some(_) => mark.names(path),
            None => mark.bytes > header.len() as u64,
        };
        if !is_own_file && !self.has_no_later_rows(file, mark, format) {
            let own_name = mark.file.as_deref().unwrap_or("another file");
            return Err(Error::input(
                format!(
                    "{} has rows past the checkpoint, which may be another run's: this run wrote \
                     to {own_name}",
                    path.display()
                ),
                "if it is that file, give it that name again; if not, write the rest of the run to \
                 another file",
            ));
        }
        Ok(Some(written))
    }

    /// One mark's text may begin another's, so the longest is tried first.
    fn longest_match(&self, file: &File, path: &Path) -> Option<(&Mark, Written)> {
        // Every file begins with the empty text of an XYZ file that had no frame yet.
        let telling = self.marks.iter().filter(|mark| mark.bytes > 0 || mark.names(path));
        let mut marks: Vec<&Mark> = telling.collect();
        marks.sort_by_key(|mark| Reverse((mark.bytes, mark.tick, mark.names(path))));
        marks.into_iter().find_map(|mark| Some((mark, mark.find_in(file)?)))
    }

    /// Whether all the rows after the mark are at the checkpoint's time. A run that stops between
    /// two recorded ticks adds such a row.
    fn has_no_later_rows(&self, mut file: &File, mark: &Mark, format: Format) -> bool {
        let mut digits = zmij::Buffer::new();
        let time = digits.format(self.time);
        file.seek(SeekFrom::Start(mark.bytes)).is_ok()
            && BufReader::new(file)
                .lines()
                .all(|line| line.is_ok_and(|line| format.time_in(&line).is_none_or(|t| t == time)))
    }
}

/// The first `length` bytes, or as many as there are.
fn read_start(mut file: &File, length: u64) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    file.rewind().and_then(|()| file.take(length).read_to_end(&mut start)).ok()?;
    Some(start)
}

fn file_name(path: &Path) -> Option<String> {
    path.file_name().map(|name| name.to_string_lossy().into_owned())
}

fn hexadecimal(hash: u64) -> String {
    format!("{hash:016x}")
}
