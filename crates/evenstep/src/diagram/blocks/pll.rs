//! The PLL (phase-locked loop) block, which tracks the clock of an input's stamps.
//!
//! The tracking itself is done by the input, as each sample arrives. The block asks the input for
//! it, and copies the latest results to its own outputs at its own rate.

use evenstep_diagnostics::Result;
use evenstep_equations::ParameterScope;

use super::{BlockKind, ScheduledBlock};
use crate::diagram::inputs::{CheckedInputTable, Tracking, find_input};
use crate::diagram::plan::Planner;
use crate::diagram::time_key::TimeKey;
use crate::file::Cursor;
use crate::file::diagram::PllTable;

#[derive(Debug)]
pub struct Pll {
    input: usize,
}

impl Pll {
    pub fn read(
        at: &Cursor,
        table: &PllTable,
        parameters: &ParameterScope,
        inputs: &mut [CheckedInputTable],
    ) -> Result<Pll> {
        let name = &table.source;
        let source = at.key("source");
        let input = find_input(inputs, name).map_err(|error| source.place(error))?;
        if !inputs[input].has_arrivals() {
            let help =
                "give that input an `arrival` column: the time of each sample on the model's clock";
            return Err(
                source.error(format!("nothing says when the samples of `{name}` arrive"), help)
            );
        }
        let memory = TimeKey::read(at, "memory", &table.memory, parameters)?;
        match inputs[input].tracking.replace(Tracking {
            block: at.name().to_owned(),
            memory,
            corrects: table.correct,
        }) {
            Some(_) => Err(source.error(
                format!("another pll tracks `{name}` already"),
                "keep one, or read the file as a second input",
            )),
            None => Ok(Pll { input }),
        }
    }
}

impl BlockKind for Pll {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        let latest = planner.scratch(block.cells.len());
        let first = block.cells.start;
        planner.inputs[self.input].pll = Some(latest.start);
        planner.stages.push(
            block
                .stage(Vec::new())
                .recorded(move |builder| builder.cells.copy_within(latest.clone(), first)),
        );
        Ok(())
    }
}
