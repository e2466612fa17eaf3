//! The PLL block. Its input does the tracking as samples arrive, and this shows the result.

use evenstep_core::Time;

use super::{Kind, Placed};
use crate::error::{Error, Result};
use crate::file::Cursor;
use crate::file::loops::PllTable;
use crate::loops::inputs::{InputFile, Tracking};
use crate::loops::plan::Planner;
use crate::loops::reader::length;

const DEFAULT_MEMORY: i64 = 60;

#[derive(Debug)]
pub struct Pll {
    input: usize,
}

impl Pll {
    pub fn read(at: &Cursor, table: &PllTable, inputs: &mut [InputFile]) -> Result<Pll> {
        let (name, source) = (&table.source, at.key("source"));
        let input = inputs.iter().position(|input| input.name == *name);
        let input = input.ok_or_else(|| {
            source.place(Error::unknown(
                "input",
                name,
                inputs.iter().map(|input| input.name.as_str()),
            ))
        })?;
        if !inputs[input].has_arrivals() {
            let help =
                "give that input an `arrival` column: the time of each sample on the model's clock";
            return Err(
                source.error(format!("nothing says when the samples of `{name}` arrive"), help)
            );
        }
        let memory =
            length(at, "memory", &table.memory)?.unwrap_or(Time::from_fraction(DEFAULT_MEMORY, 1)?);
        if !memory.is_positive() {
            return Err(at
                .key("memory")
                .error("`memory` is 0", "give it the time of many samples"));
        }
        match inputs[input].tracking.replace(Tracking { memory, corrects: table.correct }) {
            Some(_) => Err(source.error(
                format!("another pll tracks `{name}` already"),
                "keep one, or read the file as a second input",
            )),
            None => Ok(Pll { input }),
        }
    }
}

impl Kind for Pll {
    fn plan<'m>(&'m self, block: &Placed<'m>, planner: &mut Planner<'m>) -> Result<()> {
        let (latest, first) = (planner.scratch(block.cells.len()), block.cells.start);
        planner.tracked[self.input] = Some(latest.start);
        planner.stages.push(
            block
                .stage(Vec::new())
                .recorded(move |sheet| sheet.cells.copy_within(latest.clone(), first)),
        );
        Ok(())
    }
}
