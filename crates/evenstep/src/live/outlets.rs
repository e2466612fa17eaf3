//! Publishes each tick: the stepping thread's ends of the queues to the log, the shadow simulation,
//! the subscribers to rows and the viewer.

use std::thread::Thread;

use evenstep_diagnostics::Result;

use super::event::{Event, EventKind};
use super::losses::Loss;
use super::queue::{QueueWriter, offer};
use super::status::SharedStatus;
use super::viewer::ViewerFeed;
use crate::pictures::Evaluator;
use crate::simulation::{Energy, Scratch, Simulation};

/// The nanoseconds between hashes. A hash lets a replay check the state, and tells the shadow
/// simulation how far it may step.
const HASH_INTERVAL: u64 = 250_000_000;

/// A thread that takes only rows: the UDP sender, or the user's callback.
#[derive(Debug)]
pub struct RowSubscriber {
    pub writer: QueueWriter,
    /// What is counted when its queue is full.
    pub loss: Loss,
    /// Woken for each row.
    pub thread: Thread,
}

/// What the thread that publishes to ROS 2 is sent: the numbers of all the messages, whenever any is due.
#[derive(Debug)]
#[cfg_attr(not(feature = "ros"), allow(dead_code))]
pub struct TopicFeed {
    pub subscriber: RowSubscriber,
    pub formulas: Evaluator,
    /// Of its topics, in ticks.
    pub periods: Vec<u64>,
}

impl TopicFeed {
    fn is_due(&self, tick: u64) -> bool {
        self.periods.iter().any(|&period| tick.is_multiple_of(period))
    }
}

impl RowSubscriber {
    fn send(&mut self, tick: u64, row: &[f64], shared: &SharedStatus) {
        offer(Some(&mut self.writer), Event { tick, kind: EventKind::Row }, row, self.loss, shared);
        self.thread.unpark();
    }
}

#[derive(Debug)]
pub struct Outlets {
    /// The log, which gets every event.
    pub log: Option<QueueWriter>,
    /// A second simulation, which writes the outputs. It gets all but rows.
    pub shadow: Option<QueueWriter>,
    pub subscribers: Vec<RowSubscriber>,
    /// The ticks between the subscribers' rows.
    pub every: u64,
    pub topics: Option<TopicFeed>,
    pub viewer: Option<ViewerFeed>,
    pub energy: Option<Energy>,
    pub scratch: Scratch,
    /// The recorded signals at the latest tick that was observed.
    row: Vec<f64>,
    /// The wall time of the latest hash.
    hashed: u64,
}

impl Outlets {
    pub fn new(simulation: &mut Simulation) -> Outlets {
        let contents = &simulation.model.contents;
        Outlets {
            log: None,
            shadow: None,
            subscribers: Vec::new(),
            every: simulation.settings.every.or(contents.every).unwrap_or(1).max(1),
            topics: None,
            viewer: None,
            energy: None,
            row: Vec::with_capacity(contents.record.len()),
            scratch: simulation.reserve(),
            hashed: 0,
        }
    }

    /// Whether anything will read the signals of this tick.
    pub fn reads(&self, tick: u64, simulation: &Simulation) -> bool {
        tick.is_multiple_of(simulation.every)
            || self.is_subscribed(tick)
            || self.topics.as_ref().is_some_and(|topics| topics.is_due(tick))
    }

    pub fn is_subscribed(&self, tick: u64) -> bool {
        !self.subscribers.is_empty() && tick.is_multiple_of(self.every)
    }

    /// Hands on the current tick, and returns whether the subscribers got its row. A signal that is
    /// not finite is an error only at a recorded tick, as in `run`.
    pub fn publish(
        &mut self,
        simulation: &mut Simulation,
        now: u64,
        shared: &SharedStatus,
    ) -> Result<bool> {
        let tick = simulation.tick();

        // Compute the signals, if anything will read them.
        let is_recorded = tick.is_multiple_of(simulation.every);
        let is_shown = self.viewer.as_ref().is_some_and(|viewer| viewer.wants_row(tick, now));
        let is_read = self.reads(tick, simulation) || is_shown;
        let has_row = match is_read.then(|| self.observe(simulation, is_recorded, shared)) {
            Some(Err(error)) if is_recorded => return Err(error),
            observed => observed.is_some_and(|outcome| outcome.is_ok()),
        };

        // Hand them on.
        let is_subscribed = has_row && self.is_subscribed(tick);
        if is_subscribed {
            self.send_to_subscribers(tick, shared);
        }
        if let Some(topics) = self.topics.as_mut().filter(|topics| has_row && topics.is_due(tick)) {
            topics.subscriber.send(tick, topics.formulas.evaluate(&simulation.rows(1), 0), shared);
        }
        if let Some(viewer) = &mut self.viewer {
            viewer.show(simulation, has_row, now, shared);
        }

        // Now and then, hash the state.
        if now.saturating_sub(self.hashed) >= HASH_INTERVAL
            && (self.log.is_some() || self.shadow.is_some())
        {
            self.hashed = now;
            let hash = simulation.digest(&mut self.scratch);
            self.record(tick, EventKind::Hash(hash), &[], shared);
        }
        Ok(is_subscribed)
    }

    /// Publishes the last tick, even if it is off the grid of `every`. If its signals are not
    /// finite, that is an error only in a run that finished.
    pub fn publish_last(
        &mut self,
        simulation: &mut Simulation,
        is_finished: bool,
        shared: &SharedStatus,
    ) -> Result<()> {
        let tick = simulation.tick();
        let is_recorded = tick.is_multiple_of(simulation.every);
        if is_recorded && tick.is_multiple_of(self.every) {
            return Ok(());
        }
        match self.observe(simulation, !is_recorded, shared) {
            Ok(()) if !tick.is_multiple_of(self.every) => self.send_to_subscribers(tick, shared),
            Err(error) if is_finished => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// Computes the current tick's row, and logs it if it is recorded.
    fn observe(
        &mut self,
        simulation: &mut Simulation,
        is_recorded: bool,
        shared: &SharedStatus,
    ) -> Result<()> {
        let tick = simulation.tick();
        simulation.observe_tick()?;
        let rows = simulation.rows(1);
        self.row.clear();
        self.row.extend(rows.signals().map(|column| column[0]));
        if is_recorded {
            Energy::include(&mut self.energy, &rows);
            offer(
                self.log.as_mut(),
                Event { tick, kind: EventKind::Row },
                &self.row,
                Loss::Unlogged,
                shared,
            );
        }
        Ok(())
    }

    fn send_to_subscribers(&mut self, tick: u64, shared: &SharedStatus) {
        for subscriber in &mut self.subscribers {
            subscriber.send(tick, &self.row, shared);
        }
    }

    /// Sends an event other than a row to the log and the shadow simulation.
    pub fn record(&mut self, tick: u64, kind: EventKind, values: &[f64], shared: &SharedStatus) {
        offer(self.log.as_mut(), Event { tick, kind }, values, Loss::Unlogged, shared);
        offer(self.shadow.as_mut(), Event { tick, kind }, values, Loss::Unwritten, shared);
    }

    fn all_subscribers(&self) -> impl Iterator<Item = &RowSubscriber> {
        self.subscribers.iter().chain(self.topics.iter().map(|topics| &topics.subscriber))
    }

    fn writers(&self) -> impl Iterator<Item = &QueueWriter> {
        self.log
            .iter()
            .chain(&self.shadow)
            .chain(self.all_subscribers().map(|subscriber| &subscriber.writer))
    }

    /// Whether any queue is over half full. A run with no deadlines waits while one is, and so
    /// loses nothing.
    pub fn is_backed_up(&self) -> bool {
        self.writers().any(QueueWriter::is_backed_up)
    }

    pub fn end(&self, event: Event) {
        for writer in self.writers() {
            writer.end(event);
        }
        for subscriber in self.all_subscribers() {
            subscriber.thread.unpark();
        }
    }
}
