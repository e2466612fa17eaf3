//! The block that a Rust program supplies.

use std::fmt;
use std::sync::Arc;

use evenstep_core::internal::Clock;
use evenstep_equations::Law;

use super::{Kind, Placed};
use crate::error::Result;
use crate::file::Cursor;
use crate::file::loops::CustomTable;
use crate::loops::plan::{Host, Lane, Planner};
use crate::loops::reader::{Reader, read_by};
use crate::loops::saved::Saved;

/// Your own type as a block of `kind = "custom"`. [`Settings::block`](crate::Settings::block)
/// supplies it, and each run starts from a clone.
pub trait Block: Send + Sync {
    /// Called at the block's rate, with the values of its `inputs`. The `outputs` come as it last
    /// left them, at first 0.
    fn update(&mut self, t: f64, inputs: &[f64], outputs: &mut [f64]);

    /// All that it remembers between calls, for hashes and checkpoints.
    fn save(&self) -> Vec<f64>;

    /// Goes back to what [`Block::save`] gave. Says whether it could.
    fn restore(&mut self, saved: &[f64]) -> bool;
}

/// A block's name, and what makes one for each run.
#[derive(Clone)]
pub struct Supplied {
    pub name: String,
    make: Arc<dyn Fn() -> Box<dyn Block> + Send + Sync>,
}

impl Supplied {
    pub fn new(name: &str, block: impl Block + Clone + 'static) -> Supplied {
        Supplied { name: name.to_owned(), make: Arc::new(move || Box::new(block.clone())) }
    }
}

impl fmt::Debug for Supplied {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Debug)]
pub struct Custom {
    inputs: Vec<Law>,
}

impl Custom {
    pub fn read(at: &Cursor, table: &CustomTable, reader: &Reader) -> Result<Custom> {
        let inputs = table
            .inputs
            .iter()
            .enumerate()
            .map(|(index, input)| reader.law(&at.key("inputs").item(index), input));
        Ok(Custom { inputs: inputs.collect::<Result<_>>()? })
    }
}

impl Kind for Custom {
    fn plan<'m>(&'m self, block: &Placed<'m>, planner: &mut Planner<'m>) -> Result<()> {
        let name = block.at.name();
        let supplied = planner.settings.blocks.iter().rfind(|supplied| supplied.name == name).ok_or_else(|| {
            let help = format!(r#"a Rust program gives it with `Settings::block("{name}", …)`; from a file, use kind = "equations""#);
            block.at.key("kind").error(format!("nothing supplies the custom block `{name}`"), help)
        })?;
        let (inputs, outputs, clock) =
            (planner.scratch(self.inputs.len()), block.cells.clone(), planner.timeline.clock);
        let first = inputs.start;
        let host = planner.host(move |_| {
            let [inputs, outputs] =
                [&inputs, &outputs].map(|cells| (cells.start, vec![0.0; cells.len()]));
            Ok(Box::new(Running { block: (supplied.make)(), clock, inputs, outputs }))
        });
        let stage = block.stage(read_by(&self.inputs)).hosted(host, 0).recorded(move |sheet| {
            (first..)
                .zip(&self.inputs)
                .for_each(|(cell, input)| sheet.cells[cell] = sheet.value(input));
        });
        planner.stages.push(stage);
        Ok(())
    }
}

struct Running {
    block: Box<dyn Block>,
    clock: Clock,
    /// The first cell of each, and their values.
    inputs: (usize, Vec<f64>),
    outputs: (usize, Vec<f64>),
}

impl fmt::Debug for Running {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}

impl Host for Running {
    fn call(&mut self, _: usize, tick: u64, lane: &mut Lane) -> Result<()> {
        [&mut self.inputs, &mut self.outputs]
            .into_iter()
            .for_each(|(first, values)| lane.read(*first, values));
        self.block.update(self.clock.time_at(tick), &self.inputs.1, &mut self.outputs.1);
        lane.write(self.outputs.0, &self.outputs.1);
        Ok(())
    }

    fn save(&self, saved: &mut Saved) {
        let memory = self.block.save();
        saved.state.put_count(memory.len());
        saved.state.put(memory);
    }

    fn restore(&mut self, saved: &mut Saved) -> Option<()> {
        let count = saved.state.take_count()?;
        self.block.restore(saved.state.take(count)?).then_some(())
    }
}
