//! Notes on what is allowed in a model, but is probably not what its author meant.

use super::Contents;
use crate::file::retain_unread_by_scenarios;

impl Contents {
    /// What is odd about the model as it is written. The particles' keys are read when a run starts,
    /// so this is right only after one has.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = [&self.tables.notes[..], &self.parameters.notes].concat();
        notes.extend(self.note_on_unread_parameters());
        notes.extend(self.notes_on_unconnected_inputs());
        if self.system.layout().states == 0 && self.scene.is_none() && self.diagram.is_empty() {
            notes.push(
                "the equations have no state, so nothing is integrated; a time derivative is \
                 written with a prime, as in `x' = -k*x`"
                    .to_owned(),
            );
        }
        notes
    }

    fn note_on_unread_parameters(&self) -> Option<String> {
        let mut unread: Vec<&str> = self.parameters.unread().collect();
        retain_unread_by_scenarios(&self.source, &mut unread);
        let (first, others) = unread.split_first()?;
        let more = match others {
            [] => String::new(),
            [second] => format!(" or `{second}`"),
            _ => format!(", or {} others", others.len()),
        };
        // `x0 = 1` is meant as an initial value if there is a state `x`.
        let started = unread.iter().find_map(|name| {
            let state = name.strip_suffix('0')?.trim_end_matches('_');
            let is_state = self.find_signal(state)? < self.system.layout().states;
            is_state.then(|| format!("; to start from it, write `{state}(0) = {name}`"))
        });
        Some(format!("nothing reads the parameter `{first}`{more}{}", started.unwrap_or_default()))
    }

    /// One for each input of a part that has no file, no topic and no connection.
    fn notes_on_unconnected_inputs(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let has_topic =
            |number| self.diagram.subscriptions().any(|(input, _)| input.number == number);
        for input in self.diagram.live_inputs().filter(|input| !has_topic(input.number)) {
            let name = &self.held()[input.signals.start];
            if self.source.local_name(name) != name {
                notes.push(format!(
                    "the input `{name}` is not connected, so it keeps its default unless a program \
                     sets it; connect it with `inputs` in its part's table"
                ));
            }
        }
        notes
    }
}
