//! A Parquet file as a stream of text. It holds one page of each column at a time.

mod arrow;
mod pandas;
mod schema;
mod shared_file;
mod values;

use std::io::{self, Read};

use evenstep_diagnostics::Result;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::damaged;
use super::panics::catching_panics;
use super::tsv::TsvBuffer;
use crate::file::DataFile;
use crate::text::quote;
use schema::Schema;
use shared_file::SharedFile;
use values::ColumnValues;

const FORMAT: &str = "Parquet";
/// How many cells are decoded and rendered at a time.
const CELLS_IN_BATCH: usize = 1 << 13;

pub struct ParquetText {
    name: String,
    file: SerializedFileReader<SharedFile>,
    schema: Schema,
    /// By column, whether it is decoded.
    is_wanted: Vec<bool>,
    next_group: usize,
    rows_rendered: i64,
    rows_left_in_group: usize,
    /// By column, in the present row group. `None` for one that is not wanted.
    values: Vec<Option<Box<dyn ColumnValues>>>,
    tsv: TsvBuffer,
    /// How much of the rendering has been read.
    position: usize,
}

impl ParquetText {
    /// With `wanted`, the other columns are not decoded, and read as 0.
    pub fn open(file: &DataFile, wanted: Option<&[usize]>) -> Result<ParquetText> {
        catching_panics(&file.name(), FORMAT, || ParquetText::read_footer(file, wanted))
    }

    fn read_footer(file: &DataFile, wanted: Option<&[usize]>) -> Result<ParquetText> {
        let name = file.name();
        let (bytes, length) = file.open()?;
        let shared = SharedFile::new(bytes, length);
        let file =
            SerializedFileReader::new(shared).map_err(|error| damaged(&name, FORMAT, error))?;
        let schema = Schema::new(file.metadata().file_metadata())
            .map_err(|error| damaged(&name, FORMAT, error))?;
        let first_stored = usize::from(schema.range_index.is_some());
        let stored = first_stored..first_stored + schema.columns.len();
        let is_wanted =
            stored.map(|column| wanted.is_none_or(|wanted| wanted.contains(&column))).collect();
        let mut tsv = TsvBuffer::default();
        let index_name = schema.range_index.iter().map(|index| index.name.as_str());
        tsv.header(index_name.chain(schema.columns.iter().map(|column| column.heading.as_str())));
        Ok(ParquetText {
            name,
            file,
            schema,
            is_wanted,
            next_group: 0,
            rows_rendered: 0,
            rows_left_in_group: 0,
            values: Vec::new(),
            tsv,
            position: 0,
        })
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |list: &String| {
            format!("{}: ignored {}, whose cells are lists", self.name, quote(list))
        };
        self.schema.lists.iter().map(note).collect()
    }

    /// Renders the next rows in place of the last. At the end it leaves no text.
    fn render_batch(&mut self) -> parquet::errors::Result<()> {
        self.tsv.text.clear();
        self.position = 0;
        while self.rows_left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() || self.schema.columns.is_empty() {
                return Ok(());
            }
            self.open_group()?;
        }
        let rows = self.rows_left_in_group.min(CELLS_IN_BATCH.div_ceil(self.values.len()));
        self.rows_left_in_group -= rows;
        self.values.iter_mut().flatten().try_for_each(|values| values.decode(rows))?;
        for row in 0..rows {
            if let Some(index) = &self.schema.range_index {
                let offset = i128::from(self.rows_rendered) * i128::from(index.step);
                self.tsv.integer(i128::from(index.start) + offset);
                self.tsv.end_cell();
            }
            self.rows_rendered += 1;
            for (column, values) in self.values.iter_mut().enumerate() {
                if column > 0 {
                    self.tsv.end_cell();
                }
                match values {
                    Some(values) => values.render(row, &mut self.tsv),
                    None => self.tsv.literal("0"),
                }
            }
            self.tsv.end_row();
        }
        Ok(())
    }

    fn open_group(&mut self) -> parquet::errors::Result<()> {
        let group = self.file.get_row_group(self.next_group)?;
        self.next_group += 1;
        self.rows_left_in_group = group.metadata().num_rows().try_into()?;
        self.values.clear();
        for (column, &is_wanted) in self.schema.columns.iter().zip(&self.is_wanted) {
            let reader = is_wanted.then(|| group.get_column_reader(column.leaf)).transpose()?;
            self.values.push(reader.map(|reader| values::of_column(reader, column)));
        }
        Ok(())
    }
}

impl Read for ParquetText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position == self.tsv.text.len() {
            let name = self.name.clone();
            let render = || self.render_batch().map_err(|error| damaged(&name, FORMAT, error));
            catching_panics(&name, FORMAT, render).map_err(io::Error::other)?;
        }
        let count = (&self.tsv.text[self.position..]).read(buffer)?;
        self.position += count;
        Ok(count)
    }
}
