//! `Live`: a run against the wall clock, and its replay.
//!
//! One thread steps the model (`stepping`). It never locks or allocates, so all else reaches it
//! through bounded queues (`queue`) and atomics (`status`).
//!
//! - Samples come in from a `feeder`, from `udp`, from `ros` or from the `viewer`. `intake` decides which of
//!   them a tick takes.
//! - Each row, sample and change of a parameter is an `event`. `outlets` hands these to the `log`,
//!   the sender, the viewer, and a `shadow` simulation that writes the output files.
//! - A `player` takes a second simulation through the same events. The shadow and `replay` both use
//!   it.
//!
//! This module is the builder. `launch` starts the threads, and `running` is the handle that the
//! user keeps.

mod address;
mod datagram;
mod event;
mod feeder;
mod intake;
mod launch;
mod log;
mod losses;
mod notes;
mod outlets;
mod parameter_changes;
mod player;
mod ports;
mod queue;
mod replay;
#[cfg(feature = "ros")]
mod ros;
mod running;
mod shadow;
mod status;
mod stepping;
#[cfg(test)]
mod tests;
mod threads;
mod udp;
mod viewer;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use datagram::apply_datagram;
use evenstep_diagnostics::Result;
use evenstep_realtime::internal::Tuning;
pub use feeder::Feeder;
use ports::Ports;
use queue::QueueReader;
pub use replay::{LoggedRows, Replay};
pub use running::LiveRun;
use shadow::ShadowOutputs;
use status::SharedStatus;
pub use viewer::Viewer;

use crate::check;
use crate::model::Model;
use crate::settings::Settings;
use crate::simulation::Simulation;

type RowCallback = Box<dyn FnMut(LiveRow) + Send>;

/// How a run joins ROS 2.
#[cfg_attr(not(feature = "ros"), allow(dead_code))]
struct RosOptions {
    network: Option<String>,
    wait: Duration,
}

impl Default for RosOptions {
    fn default() -> RosOptions {
        RosOptions { network: None, wait: Duration::from_secs(3) }
    }
}

/// One tick's signals, for [`Live::on_row`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LiveRow<'a> {
    /// The tick.
    pub tick: u64,
    /// Its time.
    pub time: f64,
    /// The recorded signals, in order.
    pub signals: &'a [f64],
}

/// Runs a model against the wall clock, on a thread of its own. Wall time decides when a tick runs
/// and which tick takes a sample in, and never what a tick computes.
///
/// ```
/// # use evenstep::{Live, Model, Settings};
/// let model = Model::parse(r#"
///     run = { dt = "1 ms", steps = 20 }
///     inputs.u = {}
///     system.equations = "x' = u"
/// "#)?;
/// let mut live = Live::new(&model, &Settings::new())?;
/// live.feeder().send(Some("10 ms".parse()?), &[("u", 100.0)])?;
/// let summary = live.start()?.finish()?;
/// assert!((summary.values[0].1 - 1.0).abs() < 1e-12);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `start`"]
pub struct Live {
    simulation: Simulation,
    shared: Arc<SharedStatus>,
    ports: Ports,
    /// The queue of each feeder.
    rings: Vec<QueueReader>,
    catch_up: Duration,
    spins: bool,
    is_endless: bool,
    tuning: Tuning,
    is_strict: bool,
    is_lockstep: bool,
    reply_timeout: Duration,
    listen: Option<String>,
    send: Option<String>,
    ros: Option<RosOptions>,
    view: Option<String>,
    viewer: Option<Arc<Viewer>>,
    log: Option<PathBuf>,
    outputs: ShadowOutputs,
    on_row: Option<RowCallback>,
}

impl Live {
    /// It steps on one thread, unless the settings say otherwise. With no duration, it runs until it
    /// is stopped.
    pub fn new(model: &Model, settings: &Settings) -> Result<Live> {
        let settings = Settings {
            threads: settings.threads.or(Some(1)),
            holds_logs: true,
            ..settings.clone()
        };
        let model = &model.sized_for(&settings)?;
        let mut simulation = model.start(&settings)?;
        simulation.notes.extend(check::warning(&simulation));
        let shared = SharedStatus::default();
        shared.set_speed(1.0);
        Ok(Live {
            is_endless: simulation.steps.is_none(),
            simulation,
            shared: Arc::new(shared),
            ports: Ports::of(model),
            rings: Vec::new(),
            catch_up: Duration::from_millis(100),
            spins: true,
            tuning: Tuning::default(),
            is_strict: false,
            is_lockstep: false,
            reply_timeout: Duration::MAX,
            listen: None,
            send: None,
            ros: None,
            view: None,
            viewer: None,
            log: None,
            outputs: ShadowOutputs::default(),
            on_row: None,
        })
    }

    /// The model time in each second: by default 1. At infinity there are no deadlines.
    pub fn speed(self, speed: f64) -> Self {
        self.shared.set_speed(speed);
        self
    }

    /// The most lateness that is made up by hurrying, by default 0.1 s. Any more is dropped.
    pub fn catch_up(mut self, most: Duration) -> Self {
        self.catch_up = most;
        self
    }

    /// Only sleeps before a tick. That spares the processor, and makes ticks later.
    pub fn never_spin(mut self) -> Self {
        self.spins = false;
        self
    }

    /// Goes on past the model's duration, until it is stopped.
    pub fn forever(mut self) -> Self {
        self.is_endless = true;
        self
    }

    /// Starts paused at tick 0.
    pub fn paused(self) -> Self {
        self.shared.is_paused.set(true);
        self
    }

    /// Asks for `SCHED_FIFO` at this priority, from 1 to 99.
    pub fn priority(mut self, priority: u8) -> Self {
        self.tuning.priority = Some(priority);
        self
    }

    /// Asks to step on this processor. Worker threads get one each, starting with this one.
    pub fn cpu(mut self, cpu: usize) -> Self {
        self.tuning.cpu = Some(cpu);
        self
    }

    /// Asks that the process's memory never be paged out.
    pub fn lock_memory(mut self) -> Self {
        self.tuning.locks_memory = true;
        self
    }

    /// Fails to start if the system refuses any of those. Otherwise a refusal is a note.
    pub fn strict(mut self) -> Self {
        self.is_strict = true;
        self
    }

    /// Takes samples from UDP datagrams. An address is `host:port`, or a port on loopback.
    pub fn listen(mut self, address: &str) -> Self {
        self.listen = Some(address.to_owned());
        self
    }

    /// Sends the recorded signals as a UDP datagram at each tick; or each `every`th, where the model
    /// or the settings give that.
    pub fn send(mut self, address: &str) -> Self {
        self.send = Some(address.to_owned());
        self
    }

    /// After each datagram that it sends, waits for one in reply, which acts at that very tick.
    pub fn lockstep(mut self) -> Self {
        self.is_lockstep = true;
        self
    }

    /// In lockstep, fails if a reply takes longer than this. By default it waits for ever.
    pub fn reply_timeout(mut self, most: Duration) -> Self {
        self.reply_timeout = most;
        self
    }

    /// Joins ROS 2, in the domain that `ROS_DOMAIN_ID` names. Inputs with a `topic` subscribe, and `/clock`
    /// and the `[publish]` tables are published. It needs the Cargo feature `ros`.
    ///
    /// ROS 2 listens on every network of the machine. So if there is any but the loopback, the start is
    /// refused until [`ros_network`](Self::ros_network) accepts that.
    pub fn ros(mut self) -> Self {
        self.ros.get_or_insert_default();
        self
    }

    /// Joins ROS 2, and announces the run on `localhost`, on `all` networks, or on the interface with
    /// this name or address.
    pub fn ros_network(mut self, name: &str) -> Self {
        self.ros.get_or_insert_default().network = Some(name.to_owned());
        self
    }

    /// Joins ROS 2, and waits at most so long at tick 0 for a peer on each topic. By default it is 3 s.
    pub fn ros_wait(mut self, most: Duration) -> Self {
        self.ros.get_or_insert_default().wait = most;
        self
    }

    /// Serves a page that shows the run and can change it. Port 0 is any that is free. The page
    /// needs the token in [`LiveRun::url`] or [`LiveRun::watch_url`].
    pub fn view(mut self, address: &str) -> Self {
        self.view = Some(address.to_owned());
        self
    }

    /// Shows the run in a viewer that may outlive it.
    #[doc(hidden)]
    pub fn show_in(mut self, viewer: &Arc<Viewer>) -> Self {
        self.viewer = Some(Arc::clone(viewer));
        self
    }

    /// Writes an MCAP file, which is all that a [`Replay`] needs. An earlier file of that name is
    /// moved aside, from `a.mcap` to `a.1.mcap` or the next free number, and [`LiveRun::notes`] says
    /// so. The start is refused if another run is writing that file.
    pub fn log(mut self, path: impl Into<PathBuf>) -> Self {
        self.log = Some(path.into());
        self
    }

    /// As [`Run::write_file`](crate::Run::write_file). A second simulation follows the run to write it.
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.outputs.files.push(path.into());
        self
    }

    /// Writes the rows as CSV, from that second simulation. The run stops if their reader does.
    pub fn write_csv(mut self, stream: impl Write + Send + 'static) -> Self {
        self.outputs.streams.push(Box::new(stream));
        self
    }

    /// Calls `callback`, on another thread, with each row that [`send`](Self::send) would send.
    pub fn on_row(mut self, callback: impl FnMut(LiveRow) + Send + 'static) -> Self {
        self.on_row = Some(Box::new(callback));
        self
    }

    /// A way for one more thread to feed the inputs that have no file.
    pub fn feeder(&mut self) -> Feeder {
        let (feeder, ring) = Feeder::new(&self.ports, &self.shared);
        self.rings.push(ring);
        feeder
    }
}
