//! The threads that receive and publish ROS 2 messages. A message takes the path of a datagram, so the
//! stepping thread never waits for one, and the log replays it.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use evenstep_core::Time;
use evenstep_core::internal::Clock;
use evenstep_data::{ATTOS, in_seconds};
use evenstep_diagnostics::{Result, listed};
use evenstep_ros::dds::{self, Network, Participant, Peer, Publisher};
use evenstep_ros::log::EARLIEST_DATE;
use evenstep_ros::message::{Column, Decoder, Definitions, Encoder, Serialisation};

use super::RosOptions;
use super::event::{Event, EventKind, Events};
use super::feeder::Feeder;
use super::losses::Loss;
use super::outlets::{RowSubscriber, TopicFeed};
use super::queue::{POLL, QueueReader, queue};
use super::status::SharedStatus;
use super::threads::ServiceThreads;
use crate::diagram::{LiveInput, Subscription};
use crate::file::Cursor;
use crate::pictures::Evaluator;
use crate::simulation::Simulation;
use crate::topics::CLOCK;

/// `/clock` goes out at least this often, in model time, and with every other message.
const CLOCK_PERIOD: f64 = 0.01;
/// Having seen a peer does not mean that it has seen us, so the start waits this much longer.
const SETTLING: Duration = Duration::from_millis(300);
/// How long the last messages are given to leave.
const LINGERING: Duration = Duration::from_millis(50);
/// With no messages, the listener wakes this often to see whether the run has ended.
const IDLE_WAKING: Duration = Duration::from_millis(50);
/// How often a running model looks for peers of the wrong type.
const PEER_CHECKS: Duration = Duration::from_millis(500);

/// Joins ROS 2, and starts both threads. Returns the stepping thread's end of the one that publishes.
/// `every` is the period of a topic that gives none, and `capacity` that of its queue.
pub fn start(
    options: &RosOptions,
    simulation: &Simulation,
    every: u64,
    capacity: usize,
    feeder: Feeder,
    services: &mut ServiceThreads,
) -> Result<TopicFeed> {
    let contents = &simulation.model.contents;
    let publications = &contents.publications;
    let root = Cursor::new(&contents.source);
    let own_periods =
        publications.all.iter().map(|it| it.period(&root, &simulation.parameters, simulation.dt()));
    let own_periods: Vec<_> = own_periods.collect::<Result<_>>()?;
    let participant = Participant::join(
        dds::domain_from_environment()?,
        Network::choose(options.network.as_deref())?,
    )?;

    if let Some(part) = contents.source.publishing_part() {
        services.shared.note(&format!(
            "the [publish] tables of the part `{part}` are not sent; put them in the model itself"
        ));
    }
    if services.shared.speed().is_infinite() {
        services.shared.note("the run does not wait for ROS 2's messages, so at this speed it outruns any controller");
    }

    let mut expected = Vec::new();
    let mut outgoing = vec![Outgoing::clock(&participant)?];
    for (publication, period) in publications.all.iter().zip(own_periods) {
        let type_name = publication.encoder.message_type().name.clone();
        let publisher = participant.publish(&publication.topic, &type_name, publication.bytes)?;
        outgoing.push(Outgoing {
            publisher,
            encoder: publication.encoder.clone(),
            period: period.unwrap_or(every),
        });
        expected.push(Peer { topic: publication.topic.clone(), type_name, publishes: false });
    }
    let mut incoming = Vec::new();
    for (input, subscription) in contents.diagram.subscriptions() {
        let first_port = feeder.ports.find(&contents.held()[input.signals.start])?;
        incoming.push(Incoming::new(&participant, &input, subscription, first_port)?);
        let type_name = subscription.message.name.clone();
        expected.push(Peer { topic: subscription.topic.clone(), type_name, publishes: true });
    }

    let clock = *simulation.clock();
    let mut periods = Vec::from_iter(outgoing[1..].iter().map(|it| it.period));
    // A step that divides the period must not lose a tick to rounding.
    periods.push(((CLOCK_PERIOD / clock.dt().to_f64() * (1.0 + 1e-9)) as u64).max(1));
    services.shared.awaits_peers.set(true);
    let start = clock.start().to_f64();
    let listener = Listener {
        participant: participant.clone(),
        incoming,
        expected,
        feeder,
        start,
        told: HashSet::new(),
    };
    let wait = options.wait;
    services.spawn("ros-listen", move |shared| {
        listener.run(wait, shared);
        Ok(())
    })?;
    let (writer, rows) = queue(capacity, publications.formulas.len());
    let thread = services.spawn("ros-publish", move |shared| {
        let outcome = publish(&outgoing, rows, &clock, shared);
        // The participant must outlive its publishers, and send what they last gave it.
        thread::sleep(LINGERING);
        drop(outgoing);
        drop(participant);
        outcome
    })?;
    Ok(TopicFeed {
        subscriber: RowSubscriber { writer, loss: Loss::Unsent, thread },
        formulas: Evaluator::new(simulation, &publications.formulas),
        periods,
    })
}

struct Outgoing {
    publisher: Publisher,
    encoder: Encoder,
    /// In ticks.
    period: u64,
}

impl Outgoing {
    fn clock(participant: &Participant) -> Result<Outgoing> {
        let message = Definitions::default().link("rosgraph_msgs/msg/Clock")?;
        let mut encoder = Encoder::new(&message);
        encoder.set_time(&message.find("clock")?, None);
        let bytes = encoder.encode(0, &[])?.len();
        Ok(Outgoing {
            publisher: participant.publish(CLOCK, &message.name, bytes)?,
            encoder,
            period: 1,
        })
    }
}

/// Sends the messages that are due at each of the `rows`, until the run ends.
fn publish(
    outgoing: &[Outgoing],
    mut rows: QueueReader,
    clock: &Clock,
    shared: &SharedStatus,
) -> Result<()> {
    let mut numbers = Vec::new();
    loop {
        let tick = match rows.next(&mut numbers)? {
            Event { tick, kind: EventKind::Row } => tick,
            Event { kind: EventKind::End(..), .. } => return Ok(()),
            _ => continue,
        };
        let stamp = (clock.time_at(tick) * 1e9).round() as i64;
        for Outgoing { publisher, encoder, .. } in
            outgoing.iter().filter(|it| tick.is_multiple_of(it.period))
        {
            if !publisher.send(encoder.encode(stamp, &numbers)?) {
                shared.lose(Loss::Unsent);
            }
        }
    }
}

struct Incoming {
    topic: String,
    subscription: dds::Subscription,
    decoder: Decoder,
    stamp: Option<Column>,
    columns: Vec<Column>,
    /// The place of its first signal in a sample.
    first_port: usize,
    /// Whether a `pll` block puts its stamps on the model's clock.
    is_corrected: bool,
    /// The latest message that came before the run started.
    early: Option<Vec<u8>>,
    has_told_of_clock: bool,
}

impl Incoming {
    fn new(
        participant: &Participant,
        input: &LiveInput,
        keys: &Subscription,
        first_port: usize,
    ) -> Result<Incoming> {
        let mut decoder = Decoder::new(&keys.message, Serialisation::Cdr);
        Ok(Incoming {
            topic: keys.topic.clone(),
            subscription: participant.subscribe(&keys.topic, &keys.message.name)?,
            stamp: keys.stamp.as_ref().map(|path| decoder.choose(path)),
            columns: keys.values.iter().map(|path| decoder.choose(path)).collect(),
            decoder,
            first_port,
            is_corrected: input.is_corrected,
            early: None,
            has_told_of_clock: false,
        })
    }

    /// Feeds a message to the run, whose tick 0 is at the time `start`.
    fn feed(&mut self, bytes: &[u8], feeder: &mut Feeder, start: f64, shared: &SharedStatus) {
        if let Err(fault) = self.decoder.decode(bytes) {
            if shared.lose(Loss::Undecoded) {
                shared.note(&format!(
                    "a message on {} {fault}; check that its publisher has the same definition",
                    self.topic
                ));
            }
            return;
        }
        feeder.values.fill(f64::NAN);
        let values = &mut feeder.values[self.first_port..][..self.columns.len()];
        values
            .iter_mut()
            .zip(&self.columns)
            .for_each(|(value, &column)| *value = self.decoder.number(column));
        if values.iter().any(|value| value.is_nan()) {
            shared.lose(Loss::Incomplete);
        }

        let mut stamp = self
            .stamp
            .and_then(|column| self.decoder.attos(column, ATTOS))
            .filter(|&stamp| stamp != 0);
        // A model may itself start at a date, so only a stamp that is years past its start is from the wall clock.
        let is_wall_time =
            |stamp: &mut i128| in_seconds(*stamp - EARLIEST_DATE) > start && !self.is_corrected;
        if stamp.take_if(is_wall_time).is_some()
            && !std::mem::replace(&mut self.has_told_of_clock, true)
        {
            shared.note(&format!(
                "the stamps on {} are dates, so its messages count from when they come; set `use_sim_time` in \
                 their node, or add a `pll` block",
                self.topic
            ));
        }
        feeder.push(stamp.and_then(|stamp| Time::from_fraction(stamp, ATTOS).ok()));
    }
}

struct Listener {
    /// These come before the participant, so that they are dropped first.
    incoming: Vec<Incoming>,
    participant: Participant,
    /// The other end of each of our topics.
    expected: Vec<Peer>,
    feeder: Feeder,
    /// The time of tick 0.
    start: f64,
    /// The notes on peers that have been given.
    told: HashSet<String>,
}

impl Listener {
    fn run(mut self, wait: Duration, shared: &SharedStatus) {
        self.wait_for_peers(wait, shared);
        for incoming in &mut self.incoming {
            if let Some(bytes) = incoming.early.take() {
                incoming.feed(&bytes, &mut self.feeder, self.start, shared);
            }
        }
        shared.awaits_peers.set(false);

        let mut checked = Instant::now();
        while !shared.has_ended.get() {
            self.receive(shared, IDLE_WAKING);
            if checked.elapsed() > PEER_CHECKS {
                self.absent_peers(shared);
                checked = Instant::now();
            }
        }
    }

    /// Discovery takes a moment, in which an unstable plant would fall over.
    fn wait_for_peers(&mut self, wait: Duration, shared: &SharedStatus) {
        let began = Instant::now();
        let mut absent = self.absent_peers(shared);
        while !absent.is_empty() && began.elapsed() < wait && !shared.has_ended.get() {
            self.receive(shared, POLL);
            absent = self.absent_peers(shared);
        }
        let settling = Instant::now();
        while settling.elapsed() < SETTLING.min(wait) && absent.len() < self.expected.len() {
            self.receive(shared, POLL);
        }
        if !absent.is_empty() && !shared.has_ended.get() {
            shared.note(&format!(
                "the run starts with {} yet; `--ros-wait` waits longer",
                listed(absent)
            ));
        }
    }

    /// Names the peers that have not been found, and tells of any that have the wrong type.
    fn absent_peers(&mut self, shared: &SharedStatus) -> Vec<String> {
        let peers = self.participant.peers();
        let mut absent = Vec::new();
        for Peer { topic, type_name, publishes } in &self.expected {
            let role = if *publishes { "publisher" } else { "subscriber" };
            let mut others =
                peers.iter().filter(|peer| peer.topic == *topic && peer.publishes == *publishes);
            for other in others.clone().filter(|peer| peer.type_name != *type_name) {
                let note = format!(
                    "a {role} of {topic} has the type {}, and the model has {type_name}; they exchange nothing until one is changed",
                    other.type_name
                );
                if self.told.insert(note.clone()) {
                    shared.note(&note);
                }
            }
            if !others.any(|peer| peer.type_name == *type_name) {
                absent.push(format!("no {role} of {topic}"));
            }
        }
        absent
    }

    /// Takes the messages that have come, and then waits at most so long for another.
    fn receive(&mut self, shared: &SharedStatus, timeout: Duration) {
        // A flood on one topic must not starve the others.
        const MOST_IN_TURN: usize = 64;
        let mut is_idle = true;
        for incoming in &mut self.incoming {
            incoming.subscription.wake_this_thread();
            for _ in 0..MOST_IN_TURN {
                let Some(received) = incoming.subscription.take() else { break };
                is_idle = false;
                shared.lose_many(Loss::Missed, received.missed);
                match received.bytes {
                    Some(bytes) if shared.awaits_peers.get() => incoming.early = Some(bytes),
                    Some(bytes) => incoming.feed(&bytes, &mut self.feeder, self.start, shared),
                    None => _ = shared.lose(Loss::Undecoded),
                }
            }
        }
        if is_idle {
            thread::park_timeout(timeout);
        }
    }
}
