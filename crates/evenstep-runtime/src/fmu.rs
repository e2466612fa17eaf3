//! Another tool's FMU as a block.
//!
//! At each call it steps from its last call to this one, with the inputs that it was left then, and
//! shows its outputs. So those wait for no signal of this tick, and it can stand in any loop.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use evenstep_diagnostics::{Error, Result};
use evenstep_fmi::{Fmu, Selection, Slave, StartValues};

use crate::lane::Lane;

#[derive(Clone, Debug)]
pub struct FmuSpec {
    /// The block's.
    pub name: String,
    pub fmu: Arc<Fmu>,
    pub inputs: Selection,
    pub outputs: Selection,
    /// Whether it is shown the present inputs too, before its outputs are read.
    pub has_feedthrough: bool,
    /// The time between its calls.
    pub period: f64,
    pub cells: FmuCells,
}

#[derive(Clone, Debug)]
pub struct FmuCells {
    /// The time of its last call.
    pub last_call: usize,
    /// Its inputs at the end of that tick.
    pub latched: Range<usize>,
    /// Its inputs at this tick. Those that wait for its own outputs are NaN.
    pub present: Range<usize>,
    pub outputs: Range<usize>,
}

impl FmuSpec {
    /// Says which block an error is about.
    pub fn blame(&self, error: Error) -> Error {
        error.within(&format!("the block `{}`", self.name))
    }
}

/// Of one run.
pub struct FmuBlock {
    pub start_values: StartValues,
    /// `None` before its first call. It has a lock since saving it needs a call, and changes nothing.
    slave: Mutex<Option<Slave>>,
    /// Room for its inputs or its outputs.
    values: Vec<f64>,
}

impl fmt::Debug for FmuBlock {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("FmuBlock").finish_non_exhaustive()
    }
}

impl FmuBlock {
    pub fn new(spec: &FmuSpec, start_values: StartValues) -> FmuBlock {
        let values = vec![0.0; spec.inputs.size().max(spec.outputs.size())];
        FmuBlock { start_values, slave: Mutex::new(None), values }
    }

    pub fn update(&mut self, spec: &FmuSpec, t: f64, lane: &mut Lane) -> Result<()> {
        let cells = &spec.cells;
        let last_call = lane.get(cells.last_call);
        let mut set_inputs = |slave: &mut Slave, from: &Range<usize>| {
            lane.read(from.start, &mut self.values[..from.len()]);
            slave.set(&spec.inputs, &self.values)
        };
        let slave = match self.slave.get_mut().unwrap_or_else(PoisonError::into_inner) {
            Some(slave) => {
                set_inputs(slave, &cells.latched)?;
                slave.step(last_call, t, spec.period)?;
                if spec.has_feedthrough {
                    set_inputs(slave, &cells.present)?;
                }
                slave
            }
            none => {
                let slave = none.insert(Slave::new(&spec.fmu, &spec.name, &self.start_values, t)?);
                set_inputs(slave, &cells.present)?;
                slave.start()?;
                slave
            }
        };
        let outputs = &mut self.values[..cells.outputs.len()];
        slave.get(&spec.outputs, outputs)?;
        lane.write(cells.outputs.start, outputs);
        lane.set(cells.last_call, t);
        Ok(())
    }

    fn slave(&self) -> MutexGuard<'_, Option<Slave>> {
        self.slave.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, spec: &FmuSpec) -> Option<String> {
        Some(format!("the FMU of `{}` {}", spec.name, self.slave().as_ref()?.warning()?))
    }

    pub fn save(&self) -> Result<Vec<u8>> {
        self.slave().as_mut().expect(IS_STARTED).save()
    }

    pub fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.slave().as_mut().expect(IS_STARTED).restore(bytes)
    }
}

const IS_STARTED: &str = "every block has run at tick 0";
