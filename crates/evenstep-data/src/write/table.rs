//! A table that replaces its file only when it is finished.

use std::io::{self, Write};
use std::path::Path;

use evenstep_diagnostics::Result;

#[cfg(feature = "parquet")]
use super::parquet::ParquetEncoder;
use super::{Format, Replacement, is_parquet, write_error};

const BUFFER_BYTES: usize = 1 << 16;

/// What a table holds. Its columns are of doubles, but for `word` and `whole`.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Those of all the columns but the labels.
    pub names: Vec<String>,
    /// The names of some last columns, which hold the user's own text.
    pub labels: Vec<String>,
    /// The place of a column of text.
    pub word: Option<usize>,
    /// The place of a column of integers.
    pub whole: Option<usize>,
    /// The text that Parquet keeps as `evenstep.model`.
    pub model: String,
    /// The text that Parquet keeps as `evenstep.settings`.
    pub settings: String,
}

impl Layout {
    /// Those of all the columns.
    pub fn headings(&self) -> Vec<String> {
        [&self.names[..], &self.labels].concat()
    }
}

/// Writes a table as CSV, JSON or Parquet, a row at a time.
pub struct TableWriter<'a> {
    name: String,
    encoder: Encoder<'a>,
}

enum Encoder<'a> {
    Text(TextEncoder<'a>),
    #[cfg(feature = "parquet")]
    Parquet(Box<ParquetEncoder>),
}

struct TextEncoder<'a> {
    output: Output<'a>,
    format: Format,
    word: Option<usize>,
    pending: Vec<u8>,
    is_first: bool,
}

enum Output<'a> {
    File(Replacement),
    Stream(Box<dyn Write + 'a>),
}

impl<'a> TableWriter<'a> {
    /// Whether the extension is that of a table.
    pub fn can_write(path: &Path) -> bool {
        is_parquet(path) || matches!(Format::of(path), Some(Format::Csv | Format::Json))
    }

    /// The extension picks the format.
    pub fn to_file(path: &Path, layout: &Layout) -> Result<TableWriter<'a>> {
        let name = path.display().to_string();
        let format = Format::of(path).unwrap_or(Format::Csv);
        let encoder = match Replacement::new(path) {
            #[cfg(feature = "parquet")]
            Ok(file) if is_parquet(path) => {
                ParquetEncoder::new(file, layout).map(Box::new).map(Encoder::Parquet)
            }
            file => {
                file.map(|file| Encoder::Text(TextEncoder::new(Output::File(file), format, layout)))
            }
        };
        Ok(TableWriter { encoder: encoder.map_err(|error| write_error(&name, &error))?, name })
    }

    /// Writes CSV.
    pub fn to_stream(stream: Box<dyn Write + 'a>, layout: &Layout) -> TableWriter<'a> {
        let text = TextEncoder::new(Output::Stream(stream), Format::Csv, layout);
        TableWriter { name: "the output".to_owned(), encoder: Encoder::Text(text) }
    }

    /// `word` needs no quotes in CSV, and `numbers` are the other cells. In text, one that is not
    /// finite is left empty, or null.
    pub fn write(&mut self, word: &'static str, numbers: &[f64]) -> Result<()> {
        self.write_labelled(word, numbers, &[])
    }

    /// Likewise, with a cell for each of the layout's labels.
    pub fn write_labelled(
        &mut self,
        word: &'static str,
        numbers: &[f64],
        labels: &[&str],
    ) -> Result<()> {
        let written = match &mut self.encoder {
            Encoder::Text(text) => text.write(word, numbers, labels),
            #[cfg(feature = "parquet")]
            Encoder::Parquet(parquet) => parquet.write(word, numbers, labels),
        };
        written.map_err(|error| write_error(&self.name, &error))
    }

    /// Writes the rest, and puts a file in its place.
    pub fn finish(self) -> Result<()> {
        let finished = match self.encoder {
            Encoder::Text(text) => text.finish(),
            #[cfg(feature = "parquet")]
            Encoder::Parquet(parquet) => parquet.finish(),
        };
        finished.map_err(|error| write_error(&self.name, &error))
    }
}

impl<'a> TextEncoder<'a> {
    fn new(output: Output<'a>, format: Format, layout: &Layout) -> TextEncoder<'a> {
        let header = format.header(&layout.headings(), &[]);
        TextEncoder {
            output,
            format,
            word: layout.word,
            pending: header.into_bytes(),
            is_first: true,
        }
    }

    fn write(&mut self, word: &str, numbers: &[f64], labels: &[&str]) -> io::Result<()> {
        let is_json = self.format == Format::Json;
        let quote = if is_json { "\"" } else { "" };
        let nothing = if is_json { "null" } else { "" };
        let text = &mut self.pending;
        let mut digits = zmij::Buffer::new();
        text.extend(self.format.row_start(std::mem::take(&mut self.is_first)));
        for place in 0..=numbers.len() {
            if self.word == Some(place) {
                text.extend([quote, word, quote, ","].into_iter().flat_map(str::bytes));
            }
            if let Some(&number) = numbers.get(place) {
                let cell = if number.is_finite() { digits.format(number) } else { nothing };
                text.extend_from_slice(cell.as_bytes());
                text.push(b',');
            }
        }
        for label in labels {
            text.extend(self.format.text_cell(label).bytes().chain([b',']));
        }
        text.pop();
        text.push(self.format.row_end());
        if text.len() > BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn finish(mut self) -> io::Result<()> {
        self.pending.extend(self.format.footer());
        self.flush()?;
        if let Output::File(file) = self.output { file.finish() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        let stream: &mut dyn Write = match &mut self.output {
            Output::File(file) => file,
            Output::Stream(stream) => stream,
        };
        let written = stream.write_all(&self.pending).and_then(|()| stream.flush());
        self.pending.clear();
        written
    }
}
