//! The log of an input, which is a table or a topic.
//!
//! Its columns are chosen once, when the model is read. The rows may depend on the parameters,
//! through the `keep` condition. So the file is scanned when a run needs it, and the last scan is
//! cached.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use evenstep_data::{Column, Log};
use evenstep_diagnostics::Result;
use evenstep_equations::ParameterScope;

use super::keep::{Keep, RowNames};
use super::table::TableColumns;
use super::topic::TopicColumns;
use crate::file::diagram::InputTable;
use crate::file::{Cursor, FileKeys};
use crate::topics::open_robot_log;

#[derive(Debug)]
pub struct Logged {
    /// What the user should be told of the columns that were chosen by default.
    pub notes: Vec<String>,
    pub columns: Columns,
    keep: Option<Keep>,
    scanned: Mutex<Option<CachedScan>>,
}

#[derive(Debug)]
pub enum Columns {
    Table(TableColumns),
    Topic(TopicColumns),
}

/// The result of the last scan of the file.
#[derive(Debug)]
struct CachedScan {
    /// The bits of the parameters that the condition read.
    key: Vec<u64>,
    log: Arc<Log>,
}

impl Columns {
    /// Also returns the names of the input's signals.
    fn read(
        at: &Cursor,
        name: &Path,
        table: &InputTable,
        notes: &mut Vec<String>,
    ) -> Result<(Columns, Vec<String>)> {
        if let Some(log) = open_robot_log(&at.key("file"), name)? {
            return TopicColumns::read(at, &log, table)
                .map(|(columns, parts)| (Columns::Topic(columns), parts));
        }
        let file = FileKeys::of_input(table).find(at)?.expect("the input has a file");
        if let Some(key) = table.key_of_topics() {
            // A file that cannot be read at all has its own error.
            evenstep_data::LogFile::open(file.clone(), &[])
                .map_err(|error| at.key("file").place(error))?;
            let message =
                format!("`{key}` is for a ROS 2 bag or a PX4 log, and {} is neither", file.name());
            return Err(at.key(key).error(message, "remove this, or check the file"));
        }
        TableColumns::read(at, file, table, notes)
            .map(|(columns, parts)| (Columns::Table(columns), parts))
    }

    fn has(&self, name: &str) -> bool {
        match self {
            Columns::Table(table) => table.file.find(&Column::Name(name.to_owned())).is_ok(),
            Columns::Topic(topic) => topic.topic.message.find_number(name).is_ok(),
        }
    }

    fn names(&self) -> Vec<String> {
        match self {
            Columns::Table(table) => {
                table.file.numeric_columns(&[]).into_iter().filter_map(|it| it.1).collect()
            }
            Columns::Topic(topic) => {
                topic.topic.message.list(1).into_iter().flat_map(|it| it.numbers).collect()
            }
        }
    }
}

impl Logged {
    /// Opens the file of that `name`, and chooses its columns. Also returns the names of the input's signals.
    pub fn read(
        at: &Cursor,
        name: &Path,
        table: &InputTable,
        parameters: &ParameterScope,
    ) -> Result<(Logged, Vec<String>)> {
        let mut notes = Vec::new();
        let (columns, parts) = Columns::read(at, name, table, &mut notes)?;
        let parse = |text: &str| {
            let is_in_file = &|name: &str| columns.has(name);
            let names = RowNames {
                owner: at.name(),
                parts: &parts,
                is_in_file,
                in_file: columns.names(),
                parameters,
            };
            Keep::parse(&at.key("keep"), text, &names)
        };
        let keep = table.keep.as_deref().map(parse).transpose()?;
        let logged = Logged { notes, columns, keep, scanned: Mutex::new(None) };

        // If no parameter chooses the rows, scan now, so that a bad file is refused with the model.
        if logged.parameters_read().next().is_none() {
            logged.log(at, &[], false)?;
        }
        Ok((logged, parts))
    }

    pub fn path(&self) -> &Path {
        match &self.columns {
            Columns::Table(table) => table.file.path(),
            Columns::Topic(topic) => Path::new(&topic.topic.log.name),
        }
    }

    pub fn is_topic(&self) -> bool {
        matches!(self.columns, Columns::Topic(_))
    }

    pub fn has_arrivals(&self) -> bool {
        match &self.columns {
            Columns::Table(table) => !table.arrival.is_empty(),
            Columns::Topic(topic) => topic.arrival.is_some(),
        }
    }

    /// The unit that a table's header gives for one of the input's signals.
    pub fn unit(&self, signal: usize) -> Option<&str> {
        match &self.columns {
            Columns::Table(table) => table.file.unit(table.values[signal]),
            Columns::Topic(_) => None,
        }
    }

    /// The heading of a signal's column, without its unit; or its field.
    pub fn column_name(&self, signal: usize) -> Option<&str> {
        match &self.columns {
            Columns::Table(table) => table.file.column_name(table.values[signal]),
            Columns::Topic(topic) => Some(&topic.values[signal].name),
        }
    }

    pub fn parameters_read(&self) -> impl Iterator<Item = usize> {
        self.keep.iter().flat_map(Keep::parameters_read)
    }

    /// The rows that count at these values of the parameters.
    pub fn log(&self, at: &Cursor, parameters: &[f64], in_memory: bool) -> Result<Arc<Log>> {
        let key: Vec<u64> =
            self.parameters_read().map(|index| parameters[index].to_bits()).collect();
        let mut scanned = self.scanned.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = scanned.as_ref()
            && cached.key == key
            && (!in_memory || cached.log.is_in_memory())
        {
            return Ok(Arc::clone(&cached.log));
        }
        let keep = self.keep.as_ref().map(|keep| (&keep.cells[..], keep.test(parameters)));
        let log = match &self.columns {
            Columns::Table(table) => table.scan(keep, in_memory),
            Columns::Topic(topic) => topic.scan(keep, in_memory),
        };
        let log = Arc::new(log.map_err(|error| at.key("file").place(error))?);
        *scanned = Some(CachedScan { key, log: Arc::clone(&log) });
        Ok(log)
    }
}
