//! Live ROS 2 topics, through RustDDS.
//!
//! ROS 2's topic `/a` of the type `p/msg/T` is DDS's topic `rt/a` of the type `p::msg::dds_::T_`. Messages
//! pass through here as bytes, since their types are known only when the program runs.
//!
//! A reliable writer serves both reliable and best-effort readers, and a best-effort reader takes from both
//! kinds of writer. So those are ours, and any peer matches.

use std::collections::HashMap;
use std::convert::Infallible;
use std::env;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

use evenstep_diagnostics::{Error, Result, listed, printable};
use rustdds::bytes::Bytes;
use rustdds::no_key::{
    DataWriter, Decode, DeserializerAdapter, SerializerAdapter, SimpleDataReader,
};
use rustdds::policy::{History, Reliability, ResourceLimits};
use rustdds::{
    DomainParticipant, DomainParticipantBuilder, Duration, GUID, QosPolicies, QosPolicyBuilder,
    RepresentationIdentifier, TopicKind,
};

/// The highest domain whose ports fit in 16 bits.
const MAX_DOMAIN: u16 = 232;
/// How many messages of a topic wait for our thread, if that is late.
const DEPTH: i32 = 256;
/// A writer keeps each message until every reliable reader has acknowledged it, and refuses new ones when they
/// fill this. That must outlast the lease of a reader that was killed, which is 10 or 20 s.
const UNACKNOWLEDGED_BYTES: usize = 64 << 20;
/// Roughly what RustDDS adds to each.
const OVERHEAD_BYTES: usize = 256;

/// Where a participant announces itself, and looks for others.
///
/// RustDDS listens on every address of the machine whatever this says, so it cannot be held to one machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    All,
    Interface(IpAddr),
}

impl Network {
    /// `name` is `localhost`, `all`, or an interface's name or address. There need be none on a machine whose
    /// only network is its own loopback.
    pub fn choose(name: Option<&str>) -> Result<Network> {
        let mut interfaces = netdev::get_interfaces();
        interfaces.retain(|interface| !interface.ipv4.is_empty());
        interfaces.sort_by_key(|interface| interface.index);
        let names = || listed(interfaces.iter().map(|interface| printable(&interface.name)));
        let loopback = Network::Interface(Ipv4Addr::LOCALHOST.into());
        match name {
            Some("localhost") => Ok(loopback),
            Some("all") => Ok(Network::All),
            None if !interfaces.is_empty()
                && interfaces.iter().all(|interface| interface.is_loopback()) =>
            {
                Ok(loopback)
            }
            None => Err(Error::input(
                "ROS 2 listens on every network of this machine, where anyone could set the inputs and read the topics",
                "accept that with `--ros-network localhost`, which announces the run only on this machine; or give \
                 `all`, or an interface such as eth0, to announce it there",
            )),
            Some(name) => {
                let addresses = interfaces
                    .iter()
                    .flat_map(|it| it.ipv4.iter().map(|net| (&it.name, net.addr())));
                let mut found =
                    addresses.filter(|(own, address)| *own == name || address.to_string() == name);
                found.next().map(|(_, address)| Network::Interface(address.into())).ok_or_else(
                    || {
                        let help = format!(
                            "give `localhost`, `all`, or one of the interfaces: {}",
                            names()
                        );
                        Error::input(
                            format!("this machine has no network `{}`", printable(name)),
                            help,
                        )
                    },
                )
            }
        }
    }
}

/// The one that `ROS_DOMAIN_ID` names, or 0.
pub fn domain_from_environment() -> Result<u16> {
    let given = env::var_os("ROS_DOMAIN_ID").filter(|text| !text.is_empty()).unwrap_or("0".into());
    let text = given.to_string_lossy();
    text.trim().parse().ok().filter(|&domain| domain <= MAX_DOMAIN).ok_or_else(|| {
        Error::input(
            format!("ROS_DOMAIN_ID is `{}`", printable(&text)),
            format!("give it a number from 0 to {MAX_DOMAIN}"),
        )
    })
}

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

/// Tells RustDDS to leave a message's bytes as they are.
#[derive(Clone)]
struct Unchanged;

impl SerializerAdapter<Vec<u8>> for Unchanged {
    type Error = Infallible;

    fn output_encoding() -> RepresentationIdentifier {
        RepresentationIdentifier::CDR_LE
    }

    fn to_bytes(bytes: &Vec<u8>) -> std::result::Result<Bytes, Infallible> {
        Ok(Bytes::copy_from_slice(bytes))
    }
}

impl DeserializerAdapter<Vec<u8>> for Unchanged {
    type Error = Infallible;
    type Decoded = Vec<u8>;

    fn supported_encodings() -> &'static [RepresentationIdentifier] {
        &[RepresentationIdentifier::CDR_BE, RepresentationIdentifier::CDR_LE]
    }

    fn transform_decoded(bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }
}

impl Decode<'_, Vec<u8>> for Unchanged {
    type Error = Infallible;

    /// Puts the header back, as a bag has it.
    fn decode_bytes(
        self,
        body: &[u8],
        encoding: RepresentationIdentifier,
    ) -> std::result::Result<Vec<u8>, Infallible> {
        Ok([&encoding.to_bytes()[..], &[0, 0], body].concat())
    }
}
