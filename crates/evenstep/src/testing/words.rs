//! A test's results for people: as sentences and a table, in the terminal or on a page.

use std::fmt;

use evenstep_diagnostics::{counted, rounded};
use evenstep_report::{Report, Table, Tone};

use super::results::{Finding, Outcome, TestCase, TestResults};
use crate::output::Writable;
use crate::report::note_sentence;
use crate::requirement::Requirement;

const SHORTEN_THE_STEP: &str = "The step's own error could change what is doubtful. \
                                `evenstep check` suggests a shorter step, where one would help.";

impl Finding {
    pub(super) fn value_text(&self) -> String {
        let value = self.requirement.value;
        if value.is_nan() { "none".to_owned() } else { rounded(value, 6) }
    }

    pub(super) fn error_text(&self) -> String {
        self.error.map_or("unknown".to_owned(), |error| rounded(error, 2))
    }
}

impl TestCase {
    fn rows(&self) -> Vec<Vec<String>> {
        let row = |finding: &Finding| {
            let Requirement { metric, limits, .. } = &finding.requirement;
            let outcome = finding.outcome.to_string();
            let value = finding.value_text();
            vec![
                self.name(),
                metric.clone(),
                outcome,
                value,
                limits.to_string(),
                finding.error_text(),
            ]
        };
        self.findings.iter().map(row).collect()
    }

    /// Sentences on why its run failed, or why a finding has no error.
    fn remarks(&self) -> Vec<String> {
        let name = self.name();
        let failure = self.failure.iter().map(|why| format!("{name}: the run failed: {why}."));
        let reasons = self.findings.iter().filter_map(|finding| {
            let metric = &finding.requirement.metric;
            finding.reason.as_ref().map(|why| format!("{name}, `{metric}`: {why}."))
        });
        failure.chain(reasons).collect()
    }
}

impl TestResults {
    fn count(&self, outcome: Outcome) -> usize {
        let findings = self.cases.iter().flat_map(|case| &case.findings);
        findings.filter(|finding| finding.outcome == outcome).count()
    }

    /// As in "Of 6 requirements: 5 held, 1 failed."
    fn tally(&self) -> String {
        let kinds =
            [(Outcome::Holds, "held"), (Outcome::Doubtful, "in doubt"), (Outcome::Fails, "failed")];
        let counts = kinds.map(|(outcome, word)| (self.count(outcome), word));
        let total = counts.iter().map(|(count, _)| count).sum();
        let parts = counts.iter().filter(|(count, _)| *count > 0);
        let parts = Vec::from_iter(parts.map(|(count, word)| format!("{count} {word}")));
        let judged = format!("Of {}: {}.", counted(total, "requirement"), parts.join(", "));
        let failed_runs = self.cases.iter().filter(|case| case.failure.is_some()).count();
        let failed = format!("{} failed.", counted(failed_runs, "run"));
        let sentences = [(total > 0).then_some(judged), (failed_runs > 0).then_some(failed)];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    fn remarks(&self) -> Vec<String> {
        let advice = (self.count(Outcome::Doubtful) > 0).then(|| SHORTEN_THE_STEP.to_owned());
        self.cases.iter().flat_map(TestCase::remarks).chain(advice).collect()
    }

    fn table(&self) -> Table {
        let columns = ["case", "metric", "outcome", "value", "must be", "step's error"];
        Table {
            title: "Requirements".to_owned(),
            columns: columns.map(str::to_owned).into(),
            rows: self.cases.iter().flat_map(TestCase::rows).collect(),
        }
    }
}

impl Writable for TestResults {
    fn json(&self) -> String {
        self.to_json()
    }

    fn report(&self) -> Report {
        // A shared page should not give away the models' folders.
        let mut shown = self.clone();
        for case in &mut shown.cases {
            let name = std::path::Path::new(&case.model).file_name().unwrap_or_default();
            case.model = name.to_string_lossy().into_owned();
        }
        let tone = match self.outcome() {
            Outcome::Holds => Tone::Good,
            Outcome::Doubtful => Tone::Doubtful,
            Outcome::Fails => Tone::Bad,
        };
        let notes = shown.notes().into_iter().map(note_sentence);
        Report {
            title: "Test".to_owned(),
            subtitle: format!("Requirements in {}", counted(self.cases.len(), "case")),
            verdict: Some((tone, self.outcome().to_string())),
            answer: Some(self.tally()),
            sentences: shown.remarks().into_iter().chain(notes).collect(),
            tables: vec![shown.table()],
            ..Report::default()
        }
    }
}

impl fmt::Display for TestResults {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let table = self.table();
        if !table.rows.is_empty() {
            writeln!(f, "{table}")?;
        }
        self.remarks().iter().try_for_each(|remark| writeln!(f, "{remark}"))?;
        f.write_str(&self.tally())
    }
}
