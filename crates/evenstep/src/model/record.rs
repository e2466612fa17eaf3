//! Finds the signals that `record`, the pictures and `[publish]` name. Some of the particles' signals
//! join the model only by being named there.

use std::collections::{BTreeSet, HashSet};

use evenstep_diagnostics::Result;
use evenstep_equations::{find_elements, is_internal, standard_name};
use toml::Spanned;

use super::Contents;
use crate::scene::{is_of_one_particle, is_on_request};

impl Contents {
    /// The numbers of the signals that `record` lists. A particle's coordinate, such as
    /// `bodies[3].x`, becomes a signal of the model by being listed, and so does one that is
    /// computed on request.
    pub(super) fn read_record(&mut self, names: &[Spanned<String>]) -> Result<Vec<usize>> {
        for listed in names {
            let name = listed.get_ref();
            let is_of_particles = is_of_one_particle(name) || is_on_request(name);
            if !is_of_particles || self.scene().is_none() || self.find_signal(name).is_some() {
                continue;
            }
            let is_parameter = self.parameters.names.contains(name);
            if is_parameter || self.diagram.metric_names().any(|metric| metric == name) {
                let what = if is_parameter { "parameter" } else { "metric" };
                let message =
                    format!("the {what} `{name}` hides the particles' signal of that name");
                return Err(self.source.error(
                    listed.span(),
                    message,
                    format!("rename the {what}"),
                ));
            }
            self.add_signal(name);
        }

        // The time is always the first column, so `t` is skipped.
        let mut seen = HashSet::new();
        let mut record = Vec::new();
        for listed in names.iter().filter(|name| name.get_ref() != "t") {
            let name = standard_name(listed.get_ref());
            let signals = self
                .find_signal(&name)
                .map_or_else(|| self.signals_under(&name), |signal| vec![signal]);
            if signals.is_empty() {
                self.signal(&name).map_err(|error| self.source.place(error, listed.span()))?;
            }
            if let Some(&twice) = signals.iter().find(|&&signal| !seen.insert(signal)) {
                let message = format!("`{}` is listed twice", self.signals[twice]);
                return Err(self.source.error(listed.span(), message, "keep one"));
            }
            record.extend(signals);
        }
        Ok(record)
    }

    /// The numbers of some signals that have been checked, in order. Those of particles may be new.
    pub(super) fn number_signals<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
    ) -> Vec<usize> {
        let number = |name: &str| self.find_signal(name).unwrap_or_else(|| self.add_signal(name));
        BTreeSet::from_iter(names.map(number)).into_iter().collect()
    }

    /// The elements of the array with this name, or else the signals of such a part, block or input.
    fn signals_under(&self, name: &str) -> Vec<usize> {
        let elements = find_elements(&self.signals, name);
        if !elements.is_empty() {
            return elements;
        }
        let prefix = format!("{name}.");
        let is_under = |signal: &str| signal.starts_with(&prefix) && !is_internal(signal);
        (0..self.signals.len()).filter(|&signal| is_under(&self.signals[signal])).collect()
    }

    /// Returns the number of the new signal.
    fn add_signal(&mut self, name: &str) -> usize {
        let number = self.signals.len();
        self.signal_numbers.insert(name.to_owned(), number);
        self.signals.push(name.to_owned());
        number
    }
}
