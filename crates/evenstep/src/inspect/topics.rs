//! What `inspect` shows of a ROS 2 bag or a PX4 log.

use std::slice;
use std::sync::Arc;

use evenstep_data::{StampKind, in_seconds};
use evenstep_diagnostics::{Result, counted, printable, rounded};
use evenstep_equations::ParameterScope;
use evenstep_report::Table;
use evenstep_ros::log::{EARLIEST_DATE, Format, RobotLog, Topic, TopicLog, TopicSurvey};
use evenstep_ros::message::MsgFile;

use super::text::{FAR_FROM_ZERO, key, labelled, quoted};
use crate::diagram::{Columns, Logged};
use crate::file::Cursor;
use crate::file::diagram::InputTable;
use crate::topics::msg_files;

const LINE_WIDTH: usize = 100;

/// Describes all its topics, or the one that the `table` names. `lines` are that table's keys, as TOML.
pub fn describe(
    at: &Cursor,
    log: &Arc<RobotLog>,
    table: &InputTable,
    lines: &[String],
) -> Result<String> {
    let files = msg_files(at, &table.definitions)?;
    let is_of_one = table.topic.is_some() || log.topics.len() <= 1;
    let topics = match is_of_one {
        true => {
            slice::from_ref(log.find_topic(table.topic.as_deref(), table.instance.unwrap_or(0))?)
        }
        false => &log.topics[..],
    };
    let (surveys, mut notes) = log.survey(topics, &files)?;
    let mut facts = vec![("file", format!("{}: {}", log.name, log.description()))];
    facts.extend(span(&surveys).map(|span| ("logged", span)));
    let reordered = topics.iter().zip(&surveys).filter(|(_, survey)| survey.reordered > 0);
    notes.extend(reordered.map(|(topic, survey)| {
        format!(
            "{} has {} logged after one with a later stamp",
            topic.name,
            counted(survey.reordered as usize, "message")
        )
    }));

    let ending = match is_of_one {
        true => model_table(at, table, lines, &topics[0])
            .unwrap_or_else(|error| format!("{}; {}.\n", error.message(), error.help())),
        false => "Add `--topic NAME` for the lines that read one topic in a model.\n".to_owned(),
    };
    let mut types = Vec::from_iter(topics);
    types.sort_by_key(|topic| &topic.type_name);
    types.dedup_by_key(|topic| &topic.type_name);
    let types = String::from_iter(types.into_iter().map(|topic| fields(log, topic, &files)));
    Ok(format!(
        "{}\n{}\n{types}\n{ending}",
        labelled(&facts, &notes),
        overview(log, topics, &surveys)
    ))
}

fn span(surveys: &[TopicSurvey]) -> Option<String> {
    let spans = surveys.iter().filter_map(|survey| survey.span);
    let first = spans.clone().map(|[first, _]| first).min()?;
    let last = spans.map(|[_, last]| last).max()?;
    let kind = if first >= EARLIEST_DATE { StampKind::Dated } else { StampKind::Number };
    Some(format!(
        "from {} to {}, over {} s",
        kind.spell(first),
        kind.spell(last),
        rounded(in_seconds(last - first), 6)
    ))
}

fn overview(log: &RobotLog, topics: &[Topic], surveys: &[TopicSurvey]) -> Table {
    // A PX4 topic is its own type.
    let is_of_px4 = log.format == Format::ULog;
    let row = |(topic, survey): (&Topic, &TopicSurvey)| {
        let length = survey.span.map_or(0.0, |[first, last]| in_seconds(last - first));
        let rate = (length > 0.0).then(|| rounded((survey.messages - 1) as f64 / length, 4));
        let millis = |attos: Option<i128>| match attos {
            Some(attos) if attos.saturating_abs() > EARLIEST_DATE => "(two clocks)".to_owned(),
            _ => attos.map(|attos| rounded(1e3 * in_seconds(attos), 3)).unwrap_or_default(),
        };
        vec![
            printable(&topic.name),
            if is_of_px4 { topic.instance.to_string() } else { printable(&topic.type_name) },
            survey.messages.to_string(),
            rate.unwrap_or_default(),
            millis(survey.mean_latency()),
            millis(survey.greatest_latency),
        ]
    };
    let columns = [
        "topic",
        if is_of_px4 { "instance" } else { "type" },
        "messages",
        "rate (Hz)",
        "latency (ms)",
        "at most",
    ];
    Table {
        title: String::new(),
        columns: columns.map(String::from).into(),
        rows: topics.iter().zip(surveys).map(row).collect(),
    }
}

/// A paragraph with the fields of a topic's type.
fn fields(log: &Arc<RobotLog>, topic: &Topic, files: &[MsgFile]) -> String {
    let words = match TopicLog::new(log, topic, files) {
        Ok(typed) => {
            Vec::from_iter(typed.message.list(0).into_iter().map(|field| field.to_string()))
        }
        Err(error) => vec![format!("{}; {}", error.message(), error.help())],
    };
    let mut lines = vec![printable(&topic.type_name)];
    for word in words.iter().map(|word| printable(word)) {
        match &mut lines[1..] {
            [.., last] if last.len() + 2 + word.len() <= LINE_WIDTH => {
                *last += &format!(", {word}")
            }
            _ => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// The TOML for this input: the `given` lines, and those that name the topic and its fields.
fn model_table(at: &Cursor, table: &InputTable, given: &[String], topic: &Topic) -> Result<String> {
    let name = table.file.as_deref().expect("the input has a file");
    let (logged, parts) = Logged::read(at, name, table, &ParameterScope::default())?;
    let Columns::Topic(columns) = &logged.columns else { unreachable!("the file holds messages") };
    let log = logged.log(at, &[], false)?;
    let mut lines = vec![format!("[inputs.{}]", key(at.name()))];
    lines.extend(log.notes.iter().map(|note| format!("# {}", printable(note))));
    if !log.is_calendar && log.stamps[0] > log.stamps[1] - log.stamps[0] {
        lines.push(FAR_FROM_ZERO.to_owned());
    }
    lines.extend_from_slice(given);
    lines.extend(table.topic.is_none().then(|| format!("topic = {}", quoted(&topic.name))));
    match &columns.values[..] {
        [only] => lines.push(format!("column = {}", quoted(&only.name))),
        all => lines.extend(
            parts
                .iter()
                .zip(all)
                .map(|(part, path)| format!("columns.{} = {}", key(part), quoted(&path.name))),
        ),
    }
    Ok(lines.join("\n") + "\n")
}
