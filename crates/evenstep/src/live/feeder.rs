//! `Feeder`: the end of a queue through which another thread sends samples to the stepping thread.

use std::sync::Arc;

use evenstep_core::Time;
use evenstep_diagnostics::Result;

use super::event::{Event, EventKind, Sample};
use super::losses::Loss;
use super::ports::Ports;
use super::queue::{QueueReader, QueueWriter, queue};
use super::status::SharedStatus;
use crate::simulation::check_finite;

const CAPACITY: usize = 1024;

/// Feeds a live run's inputs from another thread. It never locks, waits or allocates.
#[derive(Debug)]
pub struct Feeder {
    writer: QueueWriter,
    shared: Arc<SharedStatus>,
    pub(super) ports: Ports,
    /// The sample being put together.
    pub(super) values: Vec<f64>,
}

impl Feeder {
    pub(super) fn new(ports: &Ports, shared: &Arc<SharedStatus>) -> (Feeder, QueueReader) {
        let (writer, reader) = queue(CAPACITY, ports.names.len());
        let values = vec![f64::NAN; ports.names.len()];
        (Feeder { writer, shared: Arc::clone(shared), ports: ports.clone(), values }, reader)
    }

    /// Sends one sample of some signals of inputs that have no file. With no `stamp`, it is stamped
    /// with the tick that takes it in.
    ///
    /// Says whether there was room for it. One for which there was not is counted in the summary.
    pub fn send(&mut self, stamp: Option<Time>, values: &[(&str, f64)]) -> Result<bool> {
        self.values.fill(f64::NAN);
        for &(name, value) in values {
            check_finite(name, value)?;
            self.values[self.ports.find(name)?] = value;
        }
        Ok(self.push(stamp))
    }

    /// Sends the sample in `values`, and returns whether there was room.
    pub(super) fn push(&mut self, stamp: Option<Time>) -> bool {
        let event =
            Event { tick: 0, kind: EventKind::Sample(Sample { stamp, is_immediate: false }) };
        let fits = self.writer.push(event, &self.values);
        if !fits {
            self.shared.lose(Loss::Flood);
        }
        if let Some(waiter) = self.shared.waiter.get() {
            waiter.unpark();
        }
        fits
    }
}
