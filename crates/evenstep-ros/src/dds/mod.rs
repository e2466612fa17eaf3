//! Live ROS 2 topics, through RustDDS.
//!
//! ROS 2's topic `/a` of the type `p/msg/T` is DDS's topic `rt/a` of the type `p::msg::dds_::T_`. Messages
//! pass through here as bytes, since their types are known only when the program runs.
//!
//! A reliable writer serves both reliable and best-effort readers, and a best-effort reader takes from both
//! kinds of writer. So those are ours, and any peer matches.

mod network;
mod unchanged;

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

use evenstep_diagnostics::{Error, Result, printable};
use rustdds::no_key::{DataWriter, SimpleDataReader};
use rustdds::policy::{History, Reliability, ResourceLimits};
use rustdds::{
    DomainParticipant, DomainParticipantBuilder, Duration, GUID, QosPolicies, QosPolicyBuilder,
    TopicKind,
};

pub use network::{Network, domain_from_environment};
use unchanged::Unchanged;

/// How many messages of a topic wait for our thread, if that is late.
const DEPTH: i32 = 256;
/// A writer keeps each message until every reliable reader has acknowledged it, and refuses new ones when they
/// fill this. That must outlast the lease of a reader that was killed, which is 10 or 20 s.
const UNACKNOWLEDGED_BYTES: usize = 64 << 20;
/// Roughly what RustDDS adds to each.
const OVERHEAD_BYTES: usize = 256;

fn failed(error: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot join ROS 2: {error}"), "check that the network is up").of_system()
}

fn dds_topic(topic: &str) -> String {
    format!("rt{topic}")
}

fn dds_type(type_name: &str) -> String {
    let (package, name) = type_name.rsplit_once('/').unwrap_or_default();
    format!("{}::dds_::{name}_", package.replace('/', "::"))
}

fn ros_type(type_name: &str) -> String {
    printable(type_name.replace("::dds_::", "/").replace("::", "/").trim_end_matches('_'))
}

/// Another program's end of a topic.
#[derive(Clone, Debug)]
pub struct Peer {
    pub topic: String,
    pub type_name: String,
    pub publishes: bool,
}

#[derive(Clone)]
pub struct Participant(DomainParticipant);

impl Participant {
    pub fn join(domain: u16, network: Network) -> Result<Participant> {
        let builder = DomainParticipantBuilder::new(domain);
        let builder = match network {
            Network::All => builder,
            Network::Interface(address) => builder.with_only_networks([address]),
        };
        builder.build().map(Participant).map_err(failed)
    }

    fn topic(
        &self,
        name: &str,
        type_name: &str,
        reliability: Reliability,
    ) -> Result<(rustdds::Topic, QosPolicies)> {
        let policies = QosPolicyBuilder::new()
            .reliability(reliability)
            .history(History::KeepLast { depth: DEPTH })
            .build();
        let topic =
            self.0.create_topic(dds_topic(name), dds_type(type_name), &policies, TopicKind::NoKey);
        Ok((topic.map_err(failed)?, policies))
    }

    /// The `topic` starts with a slash, and each of its messages has so many `bytes`.
    pub fn publish(&self, topic: &str, type_name: &str, bytes: usize) -> Result<Publisher> {
        let reliable = Reliability::Reliable { max_blocking_time: Duration::ZERO };
        let (topic, policies) = self.topic(topic, type_name, reliable)?;
        let max_samples = (UNACKNOWLEDGED_BYTES / (bytes + OVERHEAD_BYTES)) as i32;
        let limits =
            ResourceLimits { max_samples, max_instances: 1, max_samples_per_instance: max_samples };
        let policies = policies.modify_by(&QosPolicyBuilder::new().resource_limits(limits).build());
        let publisher = self.0.create_publisher(&policies).map_err(failed)?;
        publisher.create_datawriter_no_key(&topic, Some(policies)).map(Publisher).map_err(failed)
    }

    pub fn subscribe(&self, topic: &str, type_name: &str) -> Result<Subscription> {
        let (topic, policies) = self.topic(topic, type_name, Reliability::BestEffort)?;
        let subscriber = self.0.create_subscriber(&policies).map_err(failed)?;
        Ok(Subscription {
            reader: subscriber
                .create_simple_datareader_no_key(&topic, Some(policies))
                .map_err(failed)?,
            participant: self.0.clone(),
            type_name: dds_type(type_name),
            writers: HashMap::new(),
        })
    }

    /// Those that have been discovered so far.
    pub fn peers(&self) -> Vec<Peer> {
        let peer = |topic: &str, type_name: &str, publishes| {
            Some(Peer {
                topic: topic.strip_prefix("rt")?.to_owned(),
                type_name: ros_type(type_name),
                publishes,
            })
        };
        let writers = self.0.discovered_writers().into_iter().map(|it| it.publication_topic_data);
        let readers = self.0.discovered_readers().into_iter().map(|it| it.subscription_topic_data);
        let writers = writers.filter_map(|it| peer(&it.topic_name, &it.type_name, true));
        writers
            .chain(readers.filter_map(|it| peer(it.topic_name(), it.type_name(), false)))
            .collect()
    }
}

pub struct Publisher(DataWriter<Vec<u8>, Unchanged>);

impl Publisher {
    /// Sends little-endian CDR with no header. Says whether there was room, and never waits.
    pub fn send(&self, bytes: Vec<u8>) -> bool {
        self.0.write(bytes, None).is_ok()
    }
}

pub struct Subscription {
    reader: SimpleDataReader<Vec<u8>, Unchanged>,
    participant: DomainParticipant,
    /// As DDS spells it.
    type_name: String,
    writers: HashMap<GUID, Writer>,
}

struct Writer {
    /// RustDDS matches by the topic's name alone. It is `None` until discovery has the answer.
    has_our_type: Option<bool>,
    last_number: i64,
}

pub struct Received {
    /// With its header. `None` if its publisher has another type, or does not use plain CDR.
    pub bytes: Option<Vec<u8>>,
    /// How many of that publisher's messages were lost before it.
    pub missed: u64,
}

impl Subscription {
    /// Unparks the calling thread when the next message comes.
    pub fn wake_this_thread(&self) {
        self.reader.set_waker(Some(Waker::from(Arc::new(Unparker(thread::current())))));
    }

    /// The next message, if one has come.
    pub fn take(&mut self) -> Option<Received> {
        self.reader.drain_read_notifications();
        let Ok(change) = self.reader.try_take_one_with(Unchanged).transpose()? else {
            return Some(Received { bytes: None, missed: 0 });
        };
        let number = i64::from(change.sequence_number);
        let writer = self
            .writers
            .entry(change.writer_guid)
            .or_insert(Writer { has_our_type: None, last_number: number });
        writer.has_our_type = writer.has_our_type.or_else(|| {
            let mut known = self.participant.discovered_writers().into_iter();
            let own = known.find(|it| it.writer_proxy.remote_writer_guid == change.writer_guid)?;
            Some(own.publication_topic_data.type_name == self.type_name)
        });
        let missed = u64::try_from(number.saturating_sub(writer.last_number) - 1).unwrap_or(0);
        writer.last_number = writer.last_number.max(number);
        Some(Received {
            bytes: (writer.has_our_type == Some(true)).then_some(change.sample),
            missed,
        })
    }
}

struct Unparker(Thread);

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
