//! The equations block: the user's own discrete-time equations.
//!
//! It has up to two stages. One computes the outputs. The other runs at the end of the tick, and
//! saves the values that `previous(…)` will read at the next call.

use std::ops::Range;

use evenstep_diagnostics::Result;
use evenstep_equations::{DiscreteEquations, Externals, Leaf, ParameterScope, WithNoise};

use super::{BlockKind, ScheduledBlock};
use crate::diagram::keys::{KeyReader, signals_of};
use crate::diagram::plan::{Phase, Planner, Stage, StageBuilder};
use crate::file::Cursor;
use crate::file::diagram::EquationsTable;

/// The name by which the equations read their block's period.
const PERIOD: &str = "period";

#[derive(Debug)]
pub struct Equations {
    definitions: DiscreteEquations,
}

fn parse(
    at: &Cursor,
    table: &EquationsTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Result<DiscreteEquations> {
    let externals = (&[PERIOD.to_owned()][..], signals);
    let externals = WithNoise { signals: &externals, place: &at.path() };
    DiscreteEquations::definitions(&table.equations, parameters, &externals)
        .map_err(|problem| at.key("equations").problem(problem))
}

pub fn outputs(
    at: &Cursor,
    table: &EquationsTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Result<Vec<String>> {
    signals_of(at, &at.key("equations"), parse(at, table, parameters, signals)?.names(), true)
}

impl Equations {
    pub fn read(at: &Cursor, table: &EquationsTable, reader: &KeyReader) -> Result<Equations> {
        reader
            .checked(&at.key("equations"), parse(at, table, reader.parameters, reader)?)
            .map(|definitions| Equations { definitions })
    }

    /// The stage that computes the definitions numbered `values`, into the cells from `first` on.
    /// The cell `memory` says whether the block has run, and the remembered values follow it.
    fn stage<'m>(
        &'m self,
        block: &ScheduledBlock<'m>,
        values: Range<usize>,
        first: usize,
        memory: usize,
    ) -> Stage<'m> {
        let mut stage = block.stage(Vec::new());
        let period = block.period;
        for leaf in self.definitions.leaves(values.clone()) {
            match leaf {
                Leaf::Signal(name) if name != PERIOD => stage.needs.push(name.to_owned()),
                Leaf::Starting(name) if name != PERIOD => {
                    stage.optional_needs.push(name.to_owned())
                }
                _ => {}
            }
        }
        stage.recorded(move |builder: &mut StageBuilder| {
            let computed = self.definitions.values(values.clone(), builder.t, |leaf| match leaf {
                Leaf::Signal(PERIOD) | Leaf::Starting(PERIOD) => builder.number(period),
                Leaf::Starting(name) if !builder.is_granted(name) => builder.number(0.0),
                Leaf::HasRun => builder.cells[memory],
                Leaf::Memory(slot) => builder.cells[memory + 1 + slot],
                other => builder.leaf(other),
            });
            builder.cells[first..][..computed.len()].copy_from_slice(&computed);
        })
    }
}

impl BlockKind for Equations {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        let count = block.names.len();
        let remembered = self.definitions.remembered().len();
        let memory = planner.memory(1).start;
        let name = |signal: &String| format!("{}.previous({signal})", block.at.name());
        planner.named_memory(self.definitions.remembered().iter().map(name).collect());

        // Compute the outputs in one stage.
        let whole = self.stage(block, 0..count, block.cells.start, memory);
        let placed = block.clone();
        // In a loop, each definition waits only for what it reads itself.
        let part = move |index: usize| Stage {
            name: placed.names[index].clone(),
            gives: vec![placed.names[index].clone()],
            ..self.stage(&placed, index..index + 1, placed.cells.start + index, memory)
        };
        planner
            .stages
            .push(Stage { parts: Some(Box::new(move || (0..count).map(part).collect())), ..whole });

        // Once every signal has its value, save those that `previous` reads.
        if remembered > 0 {
            let after = Stage::new(&block.at, Phase::Last, block.cadence);
            let kept = self.definitions.remembered();
            let needs = kept
                .iter()
                .filter(|name| !self.definitions.names().contains(name) && *name != PERIOD)
                .cloned()
                .collect();
            let outputs = block.cells.start;
            let period = block.period;
            planner.stages.push(Stage { needs, ..after }.recorded(move |builder| {
                builder.cells[memory] = builder.number(1.0);
                for (slot, name) in kept.iter().enumerate() {
                    builder.cells[memory + 1 + slot] =
                        match self.definitions.names().iter().position(|own| own == name) {
                            Some(own) => builder.cells[outputs + own],
                            None if name == PERIOD => builder.number(period),
                            None => builder.leaf(Leaf::Signal(name)),
                        };
                }
            }));
        }
        Ok(())
    }
}
