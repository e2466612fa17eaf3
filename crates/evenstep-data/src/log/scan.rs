//! The pass over a table that checks every row, and what the user is told of it.

use evenstep_diagnostics::{Error, Result, counted};

use super::clean::{CleanRows, LogFacts, clean};
use super::numeric_stamps::{TOO_MANY_SECONDS, UnitGuess, read_as_seconds};
use super::plan::ReadPlan;
use super::reader::RowReader;
use super::{Log, LogFile, Selection, StampKind, in_seconds};
use crate::table::column_label;

pub fn scan(file: &LogFile, selection: Selection) -> Result<Log> {
    let mut plan = ReadPlan::new(file, selection)?;

    // Most logs have unambiguous dates, so assume that. The scan starts again if it proves false.
    loop {
        let mut reader = RowReader::new(&plan, None)?;
        match clean(&mut reader, || RowReader::new(&plan, None), file.limits.row_bytes) {
            Ok(rows) => return finish(plan, &reader, rows),
            Err(_) if reader.parser.lacks_date_order() && plan.settle_date_order()? => {}
            Err(error) => return Err(error),
        }
    }
}

/// The `fresh` plan has seen no row, and the `reader` has seen them all.
fn finish(fresh: ReadPlan, reader: &RowReader, rows: CleanRows) -> Result<Log> {
    let parser = &reader.parser;
    let plan = &parser.plan;
    let file = &plan.file;

    // Refuse a log or a column with no values.
    if rows.is_empty() && parser.anomalies.gaps.rows == 0 {
        return Err(no_rows(parser.rows, parser.rejected).within(&file.name));
    }
    if let Some(empty) = rows.empty_channel() {
        let column = column_label(&file.preview.headings, plan.values[empty]);
        let rows = if parser.rejected > 0 { "row that `keep` accepts" } else { "row" };
        let message = format!("{}: column {column} has no value in any {rows}", file.name);
        return Err(Error::input(message, "choose another column, or fill this one in"));
    }

    let mut notes = [&file.source.notes[..], &file.preview.notes, &plan.notes].concat();
    if plan.unit_guess == Some(UnitGuess::Seconds)
        && plan.notes.is_empty()
        && in_seconds(rows.last_stamp()) > TOO_MANY_SECONDS
    {
        let note = read_as_seconds(&file.label(plan.time.columns[0]), "time_unit");
        notes.push(format!("{}: {note}", file.name));
    }
    let facts = LogFacts {
        name: file.name.clone(),
        notes,
        anomalies: parser.anomalies,
        stamp_kind: plan.time.kind.unwrap_or(StampKind::Number),
        is_calendar: plan
            .stamp_readers()
            .any(|reader| reader.kind.is_some_and(StampKind::is_calendar)),
        stamp_unit: plan.stamp_unit,
        unit_guess: plan.unit_guess,
    };
    let scanned = reader.records.chunks.fingerprint();
    Ok(rows.into_log(facts, move || Ok(Box::new(RowReader::new(&fresh, Some(&scanned))?))))
}

fn no_rows(rows: u64, rejected: u64) -> Error {
    if rows == 0 {
        Error::input("there are no rows under the header", "add a row")
    } else if rejected > 0 {
        let message =
            format!("no row is left, as `keep` rejects {}", counted(rejected as usize, "row"));
        Error::input(message, "loosen `keep`, or remove it")
    } else {
        Error::input("no row is whole and has a stamp", "check that `time` names the right column")
    }
}

/// For a clock that starts again at `line`. Reading the file once more may fail too.
pub fn restart_error(plan: &ReadPlan, line: usize) -> Result<Error> {
    // The `row` of `keep` counts every row, whether or not it has a sample.
    let mut records = plan.records(None)?;
    let mut rows_before = 0;
    while records.visit_chunk(|record, _| {
        rows_before += usize::from(record.line < line);
        Ok(())
    })? {}
    let message = format!(
        "the clock starts again at line {line}, so sorting the rows would mix up two stretches of \
         time"
    );
    let choice = match plan.keep {
        Some(_) => {
            format!("by adding `and row < {rows_before}` or `and row >= {rows_before}` to `keep`")
        }
        None => {
            format!("with `keep = \"row < {rows_before}\"` or `keep = \"row >= {rows_before}\"`")
        }
    };
    let help = format!(
        "choose one stretch, {choice}. If local time went back an hour, write the stamps in UTC or \
         with their offsets. If the rows belong together, sort the file by its stamps"
    );
    Ok(Error::input(message, help).within(&plan.file.place(line, plan.time.columns[0])))
}
