//! Whether a resumed sweep may replace a table that is already there.
//!
//! A sweep writes its tables whole, when it ends. So after Ctrl-C a table holds this sweep's first
//! members, and after a kill it still holds whatever the sweep set out to replace. A resumed sweep
//! may replace either, and nothing else.

use std::fs::File;
use std::io;
use std::path::Path;

use evenstep_data::write::{Layout, holds_data, read_back};
use evenstep_diagnostics::{Error, Result};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3Default;

use super::journal;
use super::plan::Plan;
use crate::simulation::hexadecimal;

/// The key of a checkpoint's head that lists the hashes of what the sweep set out to replace.
const REPLACES: &str = "replaces";

/// Adds what `tables` hold now to the head of a new checkpoint.
pub fn record_replaced<'a>(head: &mut Value, tables: impl Iterator<Item = &'a Path>) {
    head[REPLACES] = tables.filter(|table| holds_data(table)).filter_map(hash_of).collect();
}

/// Refuses a `table` that holds other data than the sweep of `checkpoint` would have left there.
pub fn check_replaceable(table: &Path, checkpoint: &Path, plan: &Plan) -> Result<()> {
    if !holds_data(table) {
        return Ok(());
    }
    let mut reader = journal::JournalReader::open(checkpoint, &plan.identity)?;
    if holds_own_rows(table, &mut reader, plan) || was_to_be_replaced(table, &reader.head) {
        return Ok(());
    }
    Err(Error::input(
        format!("{} exists, and does not hold this sweep's rows", table.display()),
        "write the sweep to another file, or remove this one",
    ))
}

fn was_to_be_replaced(table: &Path, head: &Value) -> bool {
    let hashes = head[REPLACES].as_array();
    hashes.is_some_and(|hashes| hash_of(table).is_some_and(|hash| hashes.contains(&hash.into())))
}

/// Whether the rows are this sweep's first members, with the results that the checkpoint has. The
/// table may go on past those, as when the sweep was finished under another checkpoint's name.
fn holds_own_rows(table: &Path, reader: &mut journal::JournalReader, plan: &Plan) -> bool {
    // Labels are no part of a sweep's identity, so the table may have been written without them.
    let unlabelled = Layout { labels: Vec::new(), ..plan.layout.clone() };
    let rows = read_back(table, &plan.layout).or_else(|| read_back(table, &unlabelled));
    let Some(rows) = rows else { return false };
    let width = plan.task.width();
    let mut members_read = 0;
    let parts = std::iter::from_fn(|| {
        let part = reader.next_part(|part| plan.fits(part, members_read))?;
        members_read += part.statuses.len() as u64;
        Some(part)
    });
    let mut saved_results = parts.fuse().flat_map(|part| {
        (0..part.statuses.len()).map(move |place| part.values[place * width..][..width].to_vec())
    });
    (0..).zip(rows).all(|(member, row)| {
        let Some(row) = row.filter(|_| member < plan.members.count) else { return false };
        let Some((parameters, results)) = row.split_at_checked(plan.task.varied.len()) else {
            return false;
        };
        // Parameters alone do not tell this sweep from one of another model, so one result must be
        // known.
        let has_own_results =
            saved_results.next().map_or(member > 0, |saved| are_same(results, &saved));
        has_own_results && are_same(parameters, &Vec::from_iter(plan.members.row(member)))
    })
}

/// Text keeps no difference between the values that are not finite.
fn are_same(written: &[f64], expected: &[f64]) -> bool {
    let is_same = |(a, b): (&f64, &f64)| a == b || (!a.is_finite() && !b.is_finite());
    written.len() == expected.len() && written.iter().zip(expected).all(is_same)
}

fn hash_of(path: &Path) -> Option<String> {
    let mut hasher = Xxh3Default::new();
    io::copy(&mut File::open(path).ok()?, &mut hasher).ok()?;
    Some(hexadecimal(hasher.digest()))
}
