//! A linear model for people: as sentences and tables, in the terminal or on a page.

use std::fmt;

use evenstep_diagnostics::{counted, printable, rounded};
use evenstep_report::{Report, Table, Tone};

use super::charts;
use super::margins::Margins;
use super::results::Linearisation;
use super::state_space::Pole;
use crate::linear_algebra::{Complex, modulus};
use crate::output::Writable;
use crate::report::note_sentence;

/// The most rows and columns of a matrix that is printed, and that is on the page.
const LARGEST_PRINTED: usize = 8;
const LARGEST_ON_PAGE: usize = 30;

impl Linearisation {
    fn description(&self) -> Vec<String> {
        let kind = self
            .dt
            .map_or("continuous".to_owned(), |dt| format!("sampled every {} s", rounded(dt, 6)));
        let states = counted(self.states.len(), "state");
        let mut sentences = vec![format!("About t = {}: {states}, {kind}.", rounded(self.time, 9))];
        sentences.extend(self.unsteady_state.iter().map(|state| {
            format!("This is no steady state, since `{state}` is changing. `--trim` finds one.")
        }));
        sentences
    }

    fn margin_sentences(&self) -> Vec<String> {
        let Some(margins) = &self.margins else { return Vec::new() };
        let mut sentences = vec![match margins.gain {
            None => "The closed loop is unstable.".to_owned(),
            Some(bounds) => {
                let [least, greatest] = bounds.map(|bound| bound.map(factor_text));
                let range = match (least, greatest) {
                    (Some(least), Some(greatest)) => {
                        format!("any factor from {least} to {greatest}")
                    }
                    (Some(least), None) => format!("any factor over {least}"),
                    (None, Some(greatest)) => format!("any factor up to {greatest}"),
                    (None, None) => "any positive factor".to_owned(),
                };
                format!("The closed loop is stable, also with its gain multiplied by {range}.")
            }
        }];
        sentences.push(match margins.phase_degrees.zip(margins.crossover) {
            Some((phase, at)) => {
                format!("The phase margin is {}° at {} rad/s.", rounded(phase, 4), rounded(at, 4))
            }
            None => "The loop's gain never crosses 1, so it has no phase margin.".to_owned(),
        });
        sentences.extend(
            margins.delay.map(|delay| format!("The delay margin is {} s.", rounded(delay, 4))),
        );
        sentences
    }

    /// The least stable poles, with one row for each pair. For a broken loop they are the closed loop's.
    fn pole_table(&self, most_rows: usize) -> Table {
        let system = self.broken_loop.as_ref().map_or(&self.system, |broken| &broken.closed);
        let poles = system.poles_with_errors();
        let row = |&Pole { value, error }: &Pole| {
            let [re, im] =
                [value.re, value.im].map(|part| if part.abs() <= error { 0.0 } else { part });
            let rate = self.system.rate_of(Complex::new(re, im));
            let pair = if im == 0.0 { String::new() } else { format!(" ± {}i", rounded(im, 6)) };
            let shown =
                |value: f64| if value.is_finite() { rounded(value, 4) } else { String::new() };
            vec![rounded(re, 6) + &pair, shown(modulus(rate)), shown(-rate.re / modulus(rate))]
        };
        let heading = if self.margins.is_some() { "closed-loop pole" } else { "pole" };
        let upper = poles.iter().filter(|pole| pole.value.im >= -pole.error);
        let mut rows = Vec::from_iter(upper.map(row));
        if rows.len() > most_rows {
            let left_out = rows.drain(most_rows..).count();
            rows.push(vec![format!("and {left_out} more")]);
        }
        Table {
            title: "Poles".to_owned(),
            columns: [heading, "rad/s", "damping"].map(str::to_owned).into(),
            rows,
        }
    }

    /// None if any would be larger than this.
    fn matrix_tables(&self, largest: usize) -> Vec<Table> {
        let Linearisation { states, inputs, outputs, .. } = self;
        if [states, inputs, outputs].iter().any(|names| names.len() > largest) {
            return Vec::new();
        }
        let table = |name: &str, rows: &[String], columns: &[String], entries: &[Vec<f64>]| {
            let row = |(name, entries): (&String, &Vec<f64>)| {
                [printable(name)]
                    .into_iter()
                    .chain(entries.iter().map(|&it| rounded(it, 6)))
                    .collect()
            };
            let table = Table {
                title: name.to_owned(),
                columns: [name.to_owned()]
                    .into_iter()
                    .chain(columns.iter().map(|it| printable(it)))
                    .collect(),
                rows: rows.iter().zip(entries).map(row).collect(),
            };
            (!rows.is_empty() && !columns.is_empty()).then_some(table)
        };
        let tables = [
            table("A", states, states, &self.a),
            table("B", states, inputs, &self.b),
            table("C", outputs, states, &self.c).filter(|_| outputs != states),
            table("D", outputs, inputs, &self.d).filter(|_| self.system.d.largest() > 0.0),
        ];
        tables.into_iter().flatten().collect()
    }
}

fn factor_text(factor: f64) -> String {
    format!("{} ({} dB)", rounded(factor, 4), rounded(charts::decibels(factor), 3))
}

impl Writable for Linearisation {
    fn json(&self) -> String {
        self.to_json()
    }

    fn report(&self) -> Report {
        let verdict = |margins: &Margins| match margins.stable {
            true => (Tone::Good, "stable".to_owned()),
            false => (Tone::Bad, "unstable".to_owned()),
        };
        let notes = self.notes.iter().map(note_sentence);
        Report {
            title: self.title.clone(),
            subtitle: if self.margins.is_some() { "Loop margins" } else { "Linear model" }
                .to_owned(),
            verdict: self.margins.as_ref().map(verdict),
            answer: self.margins.as_ref().map(|_| self.margin_sentences().join(" ")),
            sentences: self.description().into_iter().chain(notes).collect(),
            tables: [vec![self.pole_table(LARGEST_ON_PAGE)], self.matrix_tables(LARGEST_ON_PAGE)]
                .concat(),
            charts: charts::of(self),
            ..Report::default()
        }
    }
}

impl fmt::Display for Linearisation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&[self.description(), self.margin_sentences()].concat().join("\n"))?;
        let matrices = self.matrix_tables(if self.margins.is_some() { 0 } else { LARGEST_PRINTED });
        let tables = matrices.into_iter().chain([self.pole_table(LARGEST_PRINTED)]);
        let mut tables = tables.filter(|table| !table.rows.is_empty());
        tables.try_for_each(|table| write!(f, "\n\n{}", table.to_string().trim_end()))
    }
}
