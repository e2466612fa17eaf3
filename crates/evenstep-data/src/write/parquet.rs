//! A table as Parquet, a group of rows at a time.

use std::fs::File;
use std::io;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::record::{Field, Row};
use parquet::schema::types::{ColumnPath, Type};

use super::Replacement;
use super::read_back::NumberRows;
use super::table::Layout;

const FORMAT: &str = "1";
/// What a group of rows holds, and so what is in memory: 16 MB.
const CELLS_IN_GROUP: usize = 1 << 21;
/// The footer describes each column of each group, and stays in memory until the end.
const MIN_ROWS_IN_GROUP: usize = 1024;

pub struct ParquetEncoder {
    writer: SerializedFileWriter<Replacement>,
    layout: Layout,
    words: Vec<&'static str>,
    numbers: Vec<Vec<f64>>,
    labels: Vec<Vec<ByteArray>>,
}

impl ParquetEncoder {
    pub fn new(file: Replacement, layout: &Layout) -> io::Result<ParquetEncoder> {
        // Make the schema.
        let is_text = |place: usize| Some(place) == layout.word || place >= layout.names.len();
        let column = |(place, name): (usize, &String)| {
            let (physical, logical) = match Some(place) {
                _ if is_text(place) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
                place if place == layout.whole => (Physical::INT64, None),
                _ => (Physical::DOUBLE, None),
            };
            let column = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            column.with_repetition(Repetition::REQUIRED).build().map(Arc::new)
        };
        let headings = layout.headings();
        let columns = headings.iter().enumerate().map(column).collect::<Result<_, _>>();
        let schema =
            columns.and_then(|all| Type::group_type_builder("schema").with_fields(all).build());
        let metadata =
            [("format", FORMAT), ("model", &layout.model), ("settings", &layout.settings)]
                .map(|(key, value)| KeyValue::new(format!("evenstep.{key}"), value.to_owned()));
        // Computed doubles seldom repeat, so a dictionary does not repay its time. A grid's parameters
        // and held signals do repeat, and Snappy is quick and known to every reader.
        let mut properties = WriterProperties::builder()
            .set_compression(parquet::basic::Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_key_value_metadata(Some(metadata.into()));
        for place in (0..headings.len()).filter(|&place| is_text(place)) {
            let path = ColumnPath::new(vec![headings[place].clone()]);
            properties = properties.set_column_dictionary_enabled(path, true);
        }
        let writer = schema.and_then(|schema| {
            SerializedFileWriter::new(file, schema.into(), properties.build().into())
        });
        let numbers = vec![Vec::new(); layout.names.len() - layout.word.iter().count()];
        Ok(ParquetEncoder {
            writer: writer.map_err(to_io_error)?,
            layout: layout.clone(),
            words: Vec::new(),
            numbers,
            labels: vec![Vec::new(); layout.labels.len()],
        })
    }

    pub fn write(
        &mut self,
        word: &'static str,
        numbers: &[f64],
        labels: &[&str],
    ) -> io::Result<()> {
        self.words.push(word);
        self.labels.iter_mut().zip(labels).for_each(|(column, &label)| column.push(label.into()));
        self.numbers.iter_mut().zip(numbers).for_each(|(column, &number)| column.push(number));
        if self.words.len() >= MIN_ROWS_IN_GROUP
            && self.words.len() * numbers.len() >= CELLS_IN_GROUP
        {
            self.write_group().map_err(to_io_error)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.words.is_empty() {
            self.write_group().map_err(to_io_error)?;
        }
        self.writer.into_inner().map_err(to_io_error)?.finish()
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.writer.next_row_group()?;
        let mut numbers = self.numbers.iter_mut();
        let mut labels = self.labels.iter_mut().map(std::mem::take);
        let words = std::mem::take(&mut self.words);
        let mut place = 0;
        while let Some(mut column) = group.next_column()? {
            if Some(place) == self.layout.word {
                let words: Vec<ByteArray> = words.iter().map(|&word| word.into()).collect();
                column.typed::<ByteArrayType>().write_batch(&words, None, None)?;
            } else if let Some(values) = numbers.next() {
                if Some(place) == self.layout.whole {
                    let wholes: Vec<i64> = values.iter().map(|&value| value as i64).collect();
                    column.typed::<Int64Type>().write_batch(&wholes, None, None)?;
                } else {
                    column.typed::<DoubleType>().write_batch(values, None, None)?;
                }
                values.clear();
            } else if let Some(texts) = labels.next() {
                column.typed::<ByteArrayType>().write_batch(&texts, None, None)?;
            }
            column.close()?;
            place += 1;
        }
        group.close().map(drop)
    }
}

/// The rows of a file that [`ParquetEncoder`] wrote with these columns.
pub fn read_back(file: File, layout: &Layout) -> Option<NumberRows> {
    let reader = SerializedFileReader::new(file).ok()?;
    let metadata = reader.metadata().file_metadata();
    let is_ours = metadata.key_value_metadata()?.iter().any(|entry| entry.key == "evenstep.format");
    let names = metadata.schema().get_fields().iter().map(|column| column.name());
    if !is_ours || !names.eq(&layout.headings()) {
        return None;
    }
    let numbers_of = |row: Row| {
        let numbers = row.get_column_iter().filter_map(|(_, cell)| match *cell {
            Field::Double(number) => Some(number),
            Field::Long(number) => Some(number as f64),
            _ => None,
        });
        numbers.collect()
    };
    Some(Box::new(reader.into_iter().map(move |row| row.ok().map(numbers_of))))
}

/// The system's own error where there is one, so that a full disk gets its remedy.
fn to_io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |own| *own),
        other => io::Error::other(other),
    }
}
