//! The fields that an input takes from a topic: one in a bag or a PX4 log, or a live one.

use std::sync::Arc;

use evenstep_data::rows::{MAX_HELD_BYTES, RowTest};
use evenstep_data::{Column, Log, StampUnit};
use evenstep_diagnostics::Result;
use evenstep_ros::log::{Clock, RobotLog, RowFilter, TopicLog, TopicSelection};
use evenstep_ros::message::{Content, FieldPath, MessageType, full_name};

use super::columns::{ColumnKey, signal_name, stamp_columns, stamp_units, value_columns};
use super::keep::Cell;
use crate::file::diagram::InputTable;
use crate::file::{Cursor, first_given};
use crate::topics::{absolute_topic, link_type, msg_files};

/// With no `columns`, an array counts only if it has at most so many elements: a pose's covariance has.
const LONGEST_DEFAULT_ARRAY: usize = 36;
/// Of a longer array, a model must name each element that it wants.
const LONGEST_VECTOR: usize = 10_000;
/// A live run's log is known by these topics, and the first is its default.
const OWN_TOPICS: [&str; 2] = ["/signals", "/hashes"];

/// What is read of a logged topic.
#[derive(Debug)]
pub struct TopicColumns {
    pub topic: TopicLog,
    time: Clock,
    pub arrival: Option<Clock>,
    /// The field of each signal.
    pub values: Vec<FieldPath>,
}

impl TopicColumns {
    /// Also returns the names of the input's signals.
    pub fn read(
        at: &Cursor,
        log: &Arc<RobotLog>,
        table: &InputTable,
    ) -> Result<(TopicColumns, Vec<String>)> {
        let of_tables = [
            ("encoding", table.encoding.is_some()),
            ("sheet", table.sheet.is_some()),
            ("date_order", table.date_order.is_some()),
        ];
        if let Some(key) = first_given(&of_tables) {
            return Err(at.key(key).error(
                format!("`{key}` is for a table, and {} holds messages", log.name),
                "remove this",
            ));
        }
        let of_own_log =
            OWN_TOPICS.iter().all(|own| log.topics.iter().any(|topic| topic.name == *own));
        let topic = log
            .find_topic(
                table.topic.as_deref().or(of_own_log.then_some(OWN_TOPICS[0])),
                table.instance.unwrap_or(0),
            )
            .map_err(|error| at.key("topic").place(error))?;
        if let Some(stated) =
            table.message_type.as_ref().filter(|it| full_name(it) != full_name(&topic.type_name))
        {
            let message = format!(
                "`{}` of {} has the type {}, not {stated}",
                topic.name, log.name, topic.type_name
            );
            return Err(at.key("type").error(message, "correct this, or remove it"));
        }
        let topic = TopicLog::new(log, topic, &msg_files(at, &table.definitions)?)
            .map_err(|error| at.key("topic").place(error))?;

        let [time_unit, arrival_unit] = stamp_units(at, table)?;
        let time_unit = unit_of_field(&at.key("time_unit"), time_unit)?;
        let arrival_unit = unit_of_field(&at.key("arrival_unit"), arrival_unit)?;
        if time_unit.is_some() && table.time.is_none() {
            return Err(at.key("time_unit").error(
                "a message's own stamp has its unit",
                "name a field under `time`, or remove this",
            ));
        }
        let clock = |key: &str, given, unit| match &stamp_columns(&at.key(key), given)?[..] {
            [] => Ok(None),
            [one] => {
                topic.clock(field_name(one)?, unit).map(Some).map_err(|error| one.0.place(error))
            }
            _ => Err(at.key(key).error("a message's time is one field", "keep one")),
        };
        let time =
            clock("time", &table.time, time_unit)?.map_or_else(|| topic.default_clock(), Ok)?;
        let arrival = clock("arrival", &table.arrival, arrival_unit.or(time_unit))?;

        let defaults = || {
            let mut all = default_fields(&topic.message);
            all.retain(|path| path.name != time.name() && !topic.is_time_field(&path.name));
            topic.with_values(all).map_err(|error| at.key("file").place(error))
        };
        let (parts, values) = choose_fields(at, table, &topic.message, defaults)?;
        Ok((TopicColumns { topic, time, arrival, values }, parts))
    }

    /// `keep` is a test, and what it is given.
    pub fn scan(&self, keep: Option<(&[Cell], Arc<RowTest>)>, in_memory: bool) -> Result<Log> {
        let field = |cell: &Cell| match cell {
            Cell::Stamp => Ok(None),
            Cell::Signal(signal) => Ok(Some(self.values[*signal].clone())),
            Cell::Named(name) => self.topic.message.find_number(name).map(Some),
        };
        let keep = keep.map(|(cells, test)| {
            cells.iter().map(field).collect::<Result<_>>().map(|fields| RowFilter { fields, test })
        });
        let selection = TopicSelection {
            time: self.time.clone(),
            arrival: self.arrival.clone(),
            values: self.values.clone(),
            keep: keep.transpose()?,
        };
        self.topic.scan(selection, if in_memory { usize::MAX } else { MAX_HELD_BYTES })
    }
}

/// A live topic that feeds an input.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "ros"), allow(dead_code))]
pub struct Subscription {
    pub topic: String,
    pub message: Arc<MessageType>,
    /// With none, a message is stamped with the tick that takes it in.
    pub stamp: Option<FieldPath>,
    /// The field of each signal.
    pub values: Vec<FieldPath>,
}

impl Subscription {
    /// Also returns the names of the input's signals.
    pub fn read(
        at: &Cursor,
        topic: &str,
        table: &InputTable,
    ) -> Result<(Subscription, Vec<String>)> {
        let Some(type_name) = &table.message_type else {
            let help =
                r#"add a line such as type = "std_msgs/msg/Float64"; or name a bag as its `file`"#;
            return Err(at.key("topic").error("a live topic needs its type", help));
        };
        let message = link_type(at, type_name, &table.definitions)?;
        let is_log_time = |key: &ColumnKey| field_name(key).is_ok_and(|name| name == "log_time");
        // Its messages arrive when they really do, so a model of a bag needs only to lose its `file`.
        if let Some((at, _)) =
            stamp_columns(&at.key("arrival"), &table.arrival)?.iter().find(|it| !is_log_time(it))
        {
            return Err(at.error("a live message arrives when it comes", "remove this"));
        }
        let stamp = match &stamp_columns(&at.key("time"), &table.time)?[..] {
            [] => message.header_stamp(),
            [one] if is_log_time(one) => None,
            [one, ..] => {
                match message.find_number(field_name(one)?).map_err(|error| one.0.place(error))? {
                    path if path.content == Content::Time => Some(path),
                    _ => {
                        return Err(one.0.error(
                            "a live message's stamp must be a field of the type Time",
                            r#"name one, or "log_time""#,
                        ));
                    }
                }
            }
        };
        let (parts, values) = choose_fields(at, table, &message, || Ok(default_fields(&message)))?;
        Ok((
            Subscription {
                topic: absolute_topic(&at.key("topic"), topic)?,
                message,
                stamp,
                values,
            },
            parts,
        ))
    }
}

fn field_name<'k>((at, column): &'k ColumnKey) -> Result<&'k str> {
    match column {
        Column::Name(name) => Ok(name),
        Column::Number(_) => Err(at.error(
            "a message's fields have names, and no numbers",
            "`evenstep inspect` lists them",
        )),
    }
}

/// The numbers that each message of a type has, apart from its times.
fn default_fields(message: &MessageType) -> Vec<FieldPath> {
    let names = message.list(LONGEST_DEFAULT_ARRAY).into_iter().flat_map(|field| field.numbers);
    names
        .filter_map(|name| message.find(&name).ok())
        .filter(|path| path.content != Content::Time)
        .collect()
}

/// The names of the input's signals, and their fields. A single default takes the input's own name.
fn choose_fields(
    at: &Cursor,
    table: &InputTable,
    message: &MessageType,
    defaults: impl FnOnce() -> Result<Vec<FieldPath>>,
) -> Result<(Vec<String>, Vec<FieldPath>)> {
    if table.column.is_some() || table.columns.is_some() {
        let mut chosen = Vec::new();
        for (part, key) in value_columns(at, table)? {
            let name = field_name(&key)?;
            // An array of a fixed length is a vector.
            let indices = match message.find(name).map(|path| path.content) {
                Ok(Content::Array(Some(count @ ..=LONGEST_VECTOR))) => {
                    (0..count).map(|index| format!("[{index}]")).collect()
                }
                _ => vec![String::new()],
            };
            for index in indices {
                let path = message
                    .find_number(&format!("{name}{index}"))
                    .map_err(|error| key.0.place(error))?;
                chosen.push((format!("{part}{index}"), path));
            }
        }
        return Ok(chosen.into_iter().unzip());
    }
    let values = defaults()?;
    let mut parts = Vec::<String>::new();
    for path in &values {
        let name = signal_name(&path.name).filter(|name| !parts.contains(name));
        parts.push(name.unwrap_or_else(|| format!("field{}", parts.len() + 1)));
    }
    match &mut parts[..] {
        [] => {
            let help = match message.list(0).iter().find_map(|field| field.first_number()) {
                Some(path) => format!(r#"name its fields, as in columns = {{ first = "{path}" }}"#),
                None => "choose another topic, since it has no numbers".to_owned(),
            };
            return Err(at
                .key("topic")
                .error(format!("no number of {} is taken by default", message.name), help));
        }
        [only] => at.name().clone_into(only),
        _ => {}
    }
    Ok((parts, values))
}

/// The attoseconds in the unit that a model gives for a field of time.
fn unit_of_field(at: &Cursor, given: Option<StampUnit>) -> Result<Option<i128>> {
    match given {
        None => Ok(None),
        Some(StampUnit::Attos(unit)) => Ok(Some(unit)),
        Some(StampUnit::Clock(_)) => Err(at.error(
            "a message's time is a number, and this unit is for stamps such as 17:30",
            r#"give the unit of the number, such as "us""#,
        )),
    }
}
