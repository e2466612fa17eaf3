//! Takes samples from the feeders' queues into the simulation, on the stepping thread. It bounds
//! the work of one tick, and drops samples that cannot be held.

use evenstep_core::Time;
use evenstep_diagnostics::Result;

use super::event::{EventKind, Sample};
use super::losses::Loss;
use super::outlets::Outlets;
use super::ports::Ports;
use super::queue::QueueReader;
use super::status::SharedStatus;
use crate::simulation::Simulation;
use evenstep_runtime::ROOM;

/// A tick takes one sample from a queue for each so many nanoseconds of its period, within the next
/// two bounds. So a flood costs a tick only a small part of its time.
const NANOS_PER_SAMPLE: f64 = 2e4;
const MIN_PER_TICK: usize = 16;
const MAX_PER_TICK: usize = 1024;
/// A sample is dropped if its stamp is further ahead than both this and `HORIZON_STEPS`.
const HORIZON_SECONDS: f64 = 3600.0;
const HORIZON_STEPS: f64 = 1e4;
/// If a stamp is this many steps ahead, and the run ends before its time, the user is told.
const FAR_AHEAD: f64 = 100.0;

#[derive(Debug)]
pub struct Intake {
    ports: Ports,
    rings: Vec<QueueReader>,
    /// In lockstep, the queue of the controller's replies, for which ticks wait.
    replies: Option<QueueReader>,
    /// Once a reply has had a stamp, a datagram with none is taken for a sensor's.
    has_stamped_replies: bool,
    max_per_tick: usize,
    values: Vec<f64>,
}

impl Intake {
    pub fn new(
        ports: &Ports,
        rings: Vec<QueueReader>,
        replies: Option<QueueReader>,
        period: Option<f64>,
    ) -> Intake {
        let max_per_tick = period.map_or(usize::MAX, |period| (period / NANOS_PER_SAMPLE) as usize);
        Intake {
            values: Vec::with_capacity(ports.names.len()),
            ports: ports.clone(),
            rings,
            replies,
            has_stamped_replies: false,
            max_per_tick: max_per_tick.clamp(MIN_PER_TICK, MAX_PER_TICK),
        }
    }

    pub fn is_lockstep(&self) -> bool {
        self.replies.is_some()
    }

    /// Gives the simulation the samples that have come. They arrive with the next tick.
    pub fn take(
        &mut self,
        simulation: &mut Simulation,
        outlets: &mut Outlets,
        shared: &SharedStatus,
    ) -> Result<()> {
        for ring in 0..self.rings.len() {
            for _ in 0..self.max_per_tick {
                let Some(sample) = next_sample(&mut self.rings[ring], &mut self.values) else {
                    break;
                };
                self.admit(sample, simulation, outlets, shared)?;
            }
        }
        Ok(())
    }

    /// In lockstep, looks for the reply to this tick's row, which acts at once. Returns whether it
    /// has come.
    pub fn take_reply(
        &mut self,
        simulation: &mut Simulation,
        outlets: &mut Outlets,
        shared: &SharedStatus,
    ) -> Result<bool> {
        for _ in 0..self.max_per_tick {
            let reply = self.replies.as_mut().and_then(|ring| next_sample(ring, &mut self.values));
            let Some(Sample { mut stamp, .. }) = reply else { break };

            // Find how many steps ahead it is stamped. A stamp on another clock tells nothing.
            let is_on_model_clock = self.ports.is_on_model_clock(&self.values);
            let ahead =
                |stamp: Time| (stamp.to_f64() - simulation.time()) / simulation.dt().to_f64();
            let ahead = stamp.filter(|_| is_on_model_clock).map(ahead);
            self.has_stamped_replies |= ahead.is_some();
            shared.has_bare_replies.set(!self.has_stamped_replies);
            match ahead {
                None if self.has_stamped_replies => {
                    self.admit(Sample { stamp, is_immediate: false }, simulation, outlets, shared)?;
                    continue;
                }
                Some(..-0.5) => {
                    shared.lose(Loss::StaleReply);
                    continue;
                }
                // It is stamped with this tick, however the controller rounded the time.
                Some(..0.5) => stamp = None,
                _ => {}
            }
            self.admit(Sample { stamp, is_immediate: true }, simulation, outlets, shared)?;
            return Ok(true);
        }
        Ok(false)
    }

    /// Logs and applies the sample in `values`, unless it must be dropped.
    fn admit(
        &self,
        sample: Sample,
        simulation: &mut Simulation,
        outlets: &mut Outlets,
        shared: &SharedStatus,
    ) -> Result<()> {
        if self.ports.addressed(&self.values).next().is_none() {
            return Ok(());
        }
        if let Some(loss) = self.reason_to_drop(sample, simulation) {
            shared.lose(loss);
            return Ok(());
        }
        let is_on_model_clock = self.ports.is_on_model_clock(&self.values);
        let stamp = sample.stamp.filter(|_| is_on_model_clock).map_or(0.0, Time::to_f64);
        if stamp > simulation.time() + FAR_AHEAD * simulation.dt().to_f64() {
            // Positive numbers sort as their bits do.
            shared.awaited_stamp.set(shared.awaited_stamp.get().max(stamp.max(0.0).to_bits()));
        }
        outlets.record(simulation.tick(), EventKind::Sample(sample), &self.values, shared);
        self.ports.apply(simulation, sample, &self.values)
    }

    /// Why a sample cannot be held, if it cannot. Samples for the future get only half of an
    /// input's room, so that they cannot shut out the present.
    fn reason_to_drop(&self, sample: Sample, simulation: &Simulation) -> Option<Loss> {
        let dt = simulation.dt().to_f64();
        self.ports.addressed(&self.values).find_map(|(input, _)| {
            let stamp = sample.stamp.filter(|_| !input.is_corrected);
            let ahead = stamp.map_or(0.0, |stamp| stamp.to_f64() - simulation.time());
            let room = if ahead > dt { ROOM / 2 } else { ROOM };
            match ahead > HORIZON_SECONDS.max(HORIZON_STEPS * dt) {
                true => Some(Loss::TooEarly),
                false => (simulation.instance.waiting(input.number) >= room).then_some(Loss::Flood),
            }
        })
    }
}

fn next_sample(ring: &mut QueueReader, values: &mut Vec<f64>) -> Option<Sample> {
    loop {
        match ring.poll(values)?.kind {
            EventKind::Sample(sample) => return Some(sample),
            // The feeder has counted it.
            EventKind::Gap(_) => {}
            _ => return None,
        }
    }
}
