//! What a Parquet file's columns are called, and what their stored numbers mean.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescriptor;

use super::arrow;
use super::pandas::{PandasMetadata, RangeIndex, UNNAMED_INDEX};
use crate::log::is_heading_of_time;
use crate::table::Heading;

pub const MICRO: i128 = 1_000;
pub const MILLI: i128 = 1_000_000;
pub const SECOND: i128 = 1_000_000_000;

pub struct Schema {
    /// It stands before the columns.
    pub range_index: Option<RangeIndex>,
    pub columns: Vec<Column>,
    /// The names of the columns that have several values in a row, which are left out.
    pub lists: Vec<String>,
}

pub struct Column {
    /// Its index among the file's columns.
    pub leaf: usize,
    pub heading: String,
    pub kind: ValueKind,
    /// The definition level of a cell that is not null.
    pub defined_level: i16,
}

/// Each kind of time has the nanoseconds in its unit.
#[derive(Clone, Copy)]
pub enum ValueKind {
    Plain,
    /// Under a heading of time, where the single-precision 0.1 must fall on the tick at 0.1.
    Stamp,
    Unsigned,
    HalfPrecision,
    /// An integer over ten to the power of `scale`.
    Decimal {
        scale: i32,
    },
    /// Days since 1970.
    Date,
    TimeOfDay {
        unit: i128,
    },
    /// Since 1970.
    Moment {
        unit: i128,
    },
    Duration {
        unit: i128,
    },
    /// A count of months or the like, which is no stamp.
    CalendarPeriod,
}

impl Schema {
    pub fn new(metadata: &FileMetaData) -> Result<Schema, String> {
        let entry = |key: &str| {
            let entries = metadata.key_value_metadata()?;
            entries.iter().find(|entry| entry.key == key)?.value.as_deref()
        };
        let pandas = entry("pandas").map(PandasMetadata::parse).unwrap_or_default();
        let durations =
            entry("ARROW:schema").map(arrow::duration_units).transpose()?.unwrap_or_default();
        let mut schema = Schema {
            range_index: pandas.range_index(metadata.num_rows()),
            columns: Vec::new(),
            lists: Vec::new(),
        };
        for (leaf, descriptor) in metadata.schema_descr().columns().iter().enumerate() {
            if descriptor.max_rep_level() > 0 {
                schema.lists.push(descriptor.path().parts()[0].clone());
                continue;
            }
            let heading = descriptor.path().string();
            let kind = match durations.get(&heading) {
                Some(&unit) => ValueKind::Duration { unit },
                None => pandas.kind(&heading, kind_of(descriptor, &heading)),
            };
            schema.columns.push(Column {
                leaf,
                heading,
                kind,
                defined_level: descriptor.max_def_level(),
            });
        }
        schema.lists.dedup();
        schema.put_index_first(&pandas);
        Ok(schema)
    }

    /// pandas stores a frame's index last. It goes first, as in the frame's CSV, since it often
    /// holds the stamps. An index with no name is stored under a made-up one.
    fn put_index_first(&mut self, pandas: &PandasMetadata) {
        self.columns
            .sort_by_key(|column| pandas.index_level(&column.heading).unwrap_or(usize::MAX));
        for column in &mut self.columns {
            if column.heading.starts_with(UNNAMED_INDEX) {
                column.heading.clear();
            }
        }
    }
}

fn kind_of(descriptor: &ColumnDescriptor, heading: &str) -> ValueKind {
    let nanos = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => MILLI,
        TimeUnit::MICROS => MICRO,
        TimeUnit::NANOS => 1,
    };
    // Older writers give only the converted type.
    match (descriptor.logical_type_ref(), descriptor.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => ValueKind::Moment { unit: nanos(&stamp.unit) },
        (Some(LogicalType::Time(time)), _) => ValueKind::TimeOfDay { unit: nanos(&time.unit) },
        (Some(LogicalType::Float16), _) => ValueKind::HalfPrecision,
        (_, ConvertedType::TIMESTAMP_MILLIS) => ValueKind::Moment { unit: MILLI },
        (_, ConvertedType::TIMESTAMP_MICROS) => ValueKind::Moment { unit: MICRO },
        (_, ConvertedType::TIME_MILLIS) => ValueKind::TimeOfDay { unit: MILLI },
        (_, ConvertedType::TIME_MICROS) => ValueKind::TimeOfDay { unit: MICRO },
        (_, ConvertedType::DATE) => ValueKind::Date,
        (_, ConvertedType::DECIMAL) => ValueKind::Decimal { scale: descriptor.type_scale() },
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => ValueKind::Unsigned,
        _ if heading.starts_with(UNNAMED_INDEX) => ValueKind::Stamp,
        _ if is_heading_of_time(&Heading::new(heading)) => ValueKind::Stamp,
        _ => ValueKind::Plain,
    }
}
