//! A fit's results for people: as sentences and tables, in the terminal or on a page.

use std::fmt;
use std::path::Path;

use evenstep_diagnostics::{Result, counted, listed, printable, rounded};
use evenstep_report::{Report, Table, Tone};

use super::results::{Estimate, FitVerdict, Fitted};
use crate::output::{Writable, model_text};
use crate::report::{note_sentence, title_of};

/// The most unknowns whose correlations are on the page.
const MOST_CORRELATIONS: usize = 12;

impl Fitted {
    /// As in "`error` is 0.313, over 571 samples, after 60 runs."
    fn outcome(&self) -> String {
        let names = listed(self.metric_names.iter().map(|name| format!("`{}`", printable(name))));
        let subject =
            if self.metric_names.len() > 1 { format!("the joint RMS of {names}") } else { names };
        let samples = self.samples.map(|count| format!(" over {}", counted(count, "sample")));
        let first = self
            .first_metric
            .filter(|&first| first > self.metric)
            .map(|first| format!(", down from {}", rounded(first, 6)));
        let detail = samples.or(first).unwrap_or_default();
        format!(
            "{subject} is {}{detail}, after {}.",
            rounded(self.metric, 6),
            counted(self.runs as usize, "run")
        )
    }

    fn table(&self) -> Table {
        let columns = ["parameter", "value", "deviation", "if correlated", "step's bias"];
        let shown = if self.samples.is_some() { columns.len() } else { 2 };
        let row = |estimate: &Estimate| {
            let sizes = [estimate.deviation, estimate.deviation_correlated, estimate.step_bias];
            let sizes = sizes.map(|size| size.map_or("-".to_owned(), |size| rounded(size, 2)));
            [printable(&estimate.name), rounded(estimate.value, 7)]
                .into_iter()
                .chain(sizes)
                .take(shown)
                .collect()
        };
        Table {
            title: "Parameters".to_owned(),
            columns: columns[..shown].iter().map(|&column| column.to_owned()).collect(),
            rows: self.parameters.iter().map(row).collect(),
        }
    }

    fn correlation_table(&self) -> Option<Table> {
        let row = |estimate: &Estimate| {
            let cells = estimate
                .correlations
                .iter()
                .map(|it| it.map_or("-".to_owned(), |it| format!("{it:.3}")));
            [estimate.name.clone()].into_iter().chain(cells).collect()
        };
        let names = self.parameters.iter().map(|estimate| estimate.name.clone());
        (self.samples.is_some() && (2..=MOST_CORRELATIONS).contains(&self.parameters.len())).then(
            || Table {
                title: "Correlations".to_owned(),
                columns: [String::new()].into_iter().chain(names).collect(),
                rows: self.parameters.iter().map(row).collect(),
            },
        )
    }
}

impl Writable for Fitted {
    fn json(&self) -> String {
        self.to_json()
    }

    fn report(&self) -> Report {
        let tone = match self.verdict {
            FitVerdict::Fitted => Tone::Good,
            FitVerdict::NoEffect | FitVerdict::NotConverged => Tone::Bad,
            _ => Tone::Doubtful,
        };
        let notes = self.notes.iter().map(note_sentence);
        Report {
            title: title_of(&self.model),
            subtitle: "Fit".to_owned(),
            verdict: Some((tone, self.verdict.to_string())),
            answer: Some(self.outcome()),
            sentences: self.remarks.iter().cloned().chain(notes).collect(),
            tables: [self.table()].into_iter().chain(self.correlation_table()).collect(),
            charts: self.charts.clone(),
            ..Report::default()
        }
    }

    fn model_text(&self, path: &Path) -> Result<String> {
        model_text::with_parameters(&self.cases, &self.settings(), path)
    }
}

impl fmt::Display for Fitted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: {}\n\n{}",
            self.verdict,
            self.outcome(),
            self.table().to_string().trim_end()
        )?;
        if !self.remarks.is_empty() {
            write!(f, "\n\n{}", self.remarks.join("\n"))?;
        }
        Ok(())
    }
}
