//! Starts a live run: opens its sockets and files, makes its queues, and starts its threads.
//!
//! No file changes until everything else has been accepted.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use evenstep_core::internal::Clock;
use evenstep_diagnostics::{Error, Result};
use evenstep_realtime::internal::{Monotonic, Tuning};

use super::event::{Event, EventKind, Events};
use super::feeder::Feeder;
use super::intake::Intake;
use super::log::{Header, LogDestination, Names};
use super::losses::Loss;
use super::notes::with_notes;
use super::outlets::{Outlets, RowSubscriber};
use super::parameter_changes::ParameterSetter;
use super::queue::{POLL, QueueReader, queue};
use super::running::LiveRun;
use super::status::SharedStatus;
use super::stepping::{Pacing, SteppingLoop, SteppingThread, period_at};
use super::threads::{ServiceThreads, spawn};
use super::udp::{Listener, Sender};
use super::viewer::{RunLinks, ShownRun, Viewer};
use super::{Live, LiveRow};
use crate::output::{check_outputs, extension_of};
use crate::run::Run;

/// A queue holds about this many seconds of events, within the next two bounds.
const QUEUED_SECONDS: f64 = 5.0;
const MIN_QUEUED_EVENTS: usize = 1 << 13;
const MAX_QUEUED_EVENTS: usize = 1 << 17;

/// A log whose file is claimed, and is written only once the outputs have been accepted too.
struct PendingLog {
    destination: LogDestination,
    header: Header,
    names: Names,
    events: QueueReader,
}

impl PendingLog {
    fn start(
        self,
        clock: Clock,
        services: &mut ServiceThreads,
        shared: &SharedStatus,
    ) -> Result<()> {
        let mut moved = Vec::new();
        let created = self.destination.create(&self.header, self.names, &mut moved);
        let writer = created.map_err(|error| with_notes(error, &moved))?;
        for note in moved.iter() {
            shared.note(note);
        }
        services.spawn("log", move |shared| {
            writer.follow(self.events, &clock).inspect_err(|error| {
                shared.note(&format!("{}; the run goes on without its log", error.message()))
            })
        })?;
        Ok(())
    }
}

impl Live {
    /// Opens the sockets and the files, and starts stepping.
    pub fn start(mut self) -> Result<LiveRun> {
        self.check()?;
        let log_destination = self.log.as_deref().map(LogDestination::claim).transpose()?;
        let model = self.simulation.model.clone();
        let settings = self.simulation.settings.clone();
        let shared = Arc::clone(&self.shared);
        let clock = *self.simulation.clock();
        let signals = model.contents.recorded_names();
        for note in self.simulation.notes() {
            shared.note(note);
        }

        let contents = &model.contents;
        let has_topics = contents.diagram.subscriptions().next().is_some()
            || !contents.publications.all.is_empty();
        if has_topics && self.ros.is_none() {
            shared.note("the model's ROS 2 topics are not connected; add `--ros`");
        }

        // Size the queues, at two events a tick.
        let first_speed = shared.speed();
        let period = period_at(first_speed, clock.dt());
        let capacity = period.map_or(usize::MAX, |period| (QUEUED_SECONDS * 2e9 / period) as usize);
        let capacity = capacity.clamp(MIN_QUEUED_EVENTS, MAX_QUEUED_EVENTS);
        let width = self.ports.names.len().max(1);
        let last_tick = self.simulation.steps.filter(|_| !self.is_endless);

        // Make the stepping thread's ends, and bind the listener's socket.
        let (setter, parameter_changes) = ParameterSetter::new(&self.simulation);
        let setter = Arc::new(Mutex::new(setter));
        let mut outlets = Outlets::new(&mut self.simulation);
        let mut services = ServiceThreads::new(&shared);

        let listener = self.listen.as_deref().map(Listener::bind).transpose()?;
        let listening = listener.as_ref().map(|listener| listener.address);

        // Start the threads that take rows: the UDP sender and the user's callback.
        let mut follow = |loss, name, work: Box<dyn FnOnce(QueueReader) + Send>| {
            let (writer, rows) = queue(capacity, signals.len());
            let thread = services.spawn(name, move |_| {
                work(rows);
                Ok(())
            })?;
            outlets.subscribers.push(RowSubscriber { writer, loss, thread });
            Ok::<(), Error>(())
        };
        if let Some(target) = &self.send {
            let sender = Sender::new(target, listener.as_ref(), &signals)?;
            let shared = Arc::clone(&shared);
            follow(Loss::Unsent, "send", Box::new(move |rows| sender.run(rows, &clock, &shared)))?;
        }
        if let Some(mut callback) = self.on_row.take() {
            let call = move |mut rows: QueueReader| {
                let mut values = Vec::new();
                while let Ok(Event { tick, kind: kind @ (EventKind::Row | EventKind::Gap(_)) }) =
                    rows.next(&mut values)
                {
                    if let EventKind::Row = kind {
                        callback(LiveRow { tick, time: clock.time_at(tick), signals: &values });
                    }
                }
            };
            follow(Loss::Uncalled, "rows", Box::new(call))?;
        }

        // Start the listener. In lockstep, its samples are the replies.
        let mut replies = None;
        if let Some(listener) = listener {
            let (feeder, ring) = Feeder::new(&self.ports, &shared);
            services.spawn("listen", move |shared| {
                listener.run(feeder, shared);
                Ok(())
            })?;
            if self.is_lockstep { replies = Some(ring) } else { self.rings.push(ring) }
        }

        // Join ROS 2.
        #[cfg(feature = "ros")]
        if let Some(options) = self.ros.take() {
            let feeder = self.feeder();
            let every = outlets.every;
            outlets.topics = Some(super::ros::start(
                &options,
                &self.simulation,
                every,
                capacity,
                feeder,
                &mut services,
            )?);
        }

        // Start the viewer.
        let own_viewer = self.view.as_deref().map(Viewer::for_one_run).transpose()?;
        let viewer = own_viewer.map(Arc::new).or(self.viewer.take());
        let mut shown = None;
        if viewer.is_some() {
            let links = RunLinks {
                last_tick,
                queue_capacity: capacity,
                feeder: self.feeder(),
                setter: &setter,
                shared: &shared,
            };
            let (run, tap) = ShownRun::new(&mut self.simulation, links);
            shown = Some(run);
            outlets.viewer = Some(tap);
        }

        // Prepare the log and the shadow simulation. Neither touches a file yet.
        let mut log = None;
        if let Some(destination) = log_destination {
            let (writer, reader) = queue(capacity, width.max(signals.len()));
            let header = Header::of(&self.simulation, self.is_endless)?;
            let names = Names::of(&model);
            outlets.log = Some(writer);
            log = Some(PendingLog { destination, header, names, events: reader });
        }
        let mut shadow = None;
        if !self.outputs.is_empty() {
            let (writer, reader) = queue(capacity, width);
            let mut simulation = model.start(&settings)?;
            simulation.steps = last_tick;
            outlets.shadow = Some(writer);
            shadow = Some((simulation, reader));
        }

        // Start the stepping thread, which tunes itself and then waits for `go`.
        let pacing = Pacing {
            first_speed,
            catch_up: self.catch_up.as_nanos().try_into().unwrap_or(u64::MAX),
            spins: self.spins,
            reply_timeout: self.reply_timeout.as_nanos().try_into().unwrap_or(u64::MAX),
        };
        let intake = Intake::new(&self.ports, self.rings, replies, period);
        let stepping = SteppingLoop {
            simulation: self.simulation,
            last_tick,
            pacing,
            intake,
            parameter_changes,
            outlets,
            shared: Arc::clone(&shared),
            busy: 0,
        };
        let (thread, go) = spawn_tuned(stepping, self.tuning, self.is_strict, &shared)?;

        // Open the outputs, which may still be refused.
        if let Some((simulation, events)) = shadow {
            let (ready, opened) = sync_channel(1);
            services.spawn("write", move |shared| {
                self.outputs.write(simulation, events, ready, shared)
            })?;
            if opened.recv().is_err() {
                // The other threads end only once the stepping thread has dropped its queues.
                drop(go);
                drop(thread.join());
                return Err(services
                    .join_all()
                    .err()
                    .unwrap_or_else(|| Error::input("the outputs were not opened", "try again")));
            }
        }

        // All is accepted: create the log, and step.
        if let Some(log) = log {
            log.start(clock, &mut services, &shared)?;
        }
        viewer.iter().zip(shown).for_each(|(viewer, shown)| viewer.show(shown));
        let urls = viewer.as_deref().map(Viewer::urls);
        let _ = go.send(());
        Ok(LiveRun {
            thread: Some(thread),
            services,
            setter,
            clock,
            urls,
            listening,
            _viewer: viewer,
        })
    }

    /// Refuses options that cannot work, and outputs that cannot be written.
    fn check(&self) -> Result<()> {
        let speed = self.shared.speed();
        if speed.is_nan() || speed <= 0.0 {
            return Err(Error::input(
                format!("the speed is {speed}"),
                "give one above 0: at 1, model time keeps to the wall clock",
            ));
        }
        if let Some(priority) = self.tuning.priority.filter(|priority| !(1..100).contains(priority))
        {
            return Err(Error::input(
                format!("the priority is {priority}"),
                "give one from 1 to 99, such as 80",
            ));
        }
        if self.ros.is_some() && !cfg!(feature = "ros") {
            let help = "install it with `cargo install --locked --features ros --path crates/evenstep-cli`, or with \
                        `pip install .`; a Rust program needs the feature `ros`";
            return Err(Error::input("this build of Evenstep cannot join ROS 2", help));
        }
        if self.is_lockstep && (self.listen.is_none() || self.send.is_none()) {
            let help = "give an address to send to, and one to listen on";
            return Err(Error::input("lockstep needs a controller to talk to", help));
        }
        if self.listen.is_some() && self.ports.names.is_empty() && !self.is_lockstep {
            let help = "add [inputs.NAME] with no `file`; datagrams set only such signals";
            return Err(Error::input("the model has no input to listen for", help));
        }
        if let Some(path) = self
            .log
            .as_ref()
            .filter(|path| extension_of(path) != "mcap" && (path.is_file() || !path.exists()))
        {
            return Err(Error::input(
                format!("the log {} would be an MCAP file", path.display()),
                "end its name with .mcap",
            ));
        }
        Run::check_formats(&self.simulation, &self.outputs.files)?;
        check_outputs(
            &self.simulation.model,
            &Vec::from_iter(self.outputs.files.iter().chain(&self.log)),
        )
    }
}

/// Starts the stepping thread, and reports what the system refuses it. The thread then waits for a
/// message on the returned channel, and ends without a step if that is dropped.
fn spawn_tuned(
    mut stepping: SteppingLoop,
    tuning: Tuning,
    is_strict: bool,
    shared: &SharedStatus,
) -> Result<(SteppingThread, SyncSender<()>)> {
    let (report_refusals, refusals) = sync_channel(1);
    let (go, wait_for_go) = sync_channel(1);
    let is_lockstep = stepping.intake.is_lockstep();
    let thread = spawn("step", move || {
        let _ = report_refusals.send(stepping.tune(tuning));
        let outcome = wait_for_go.recv().map_or(Ok(()), |()| {
            while stepping.shared.awaits_peers.get() && !stepping.shared.is_stopping.get() {
                std::thread::sleep(POLL);
            }
            stepping.run(Monotonic::default())
        });
        if let Err(error) = &outcome {
            stepping.shared.fail(error);
        }
        stepping.shared.has_ended.set(true);
        (stepping, outcome)
    })?;
    if is_lockstep {
        let _ = shared.waiter.set(thread.thread().clone());
    }
    for refusal in refusals.recv().unwrap_or_default() {
        if is_strict {
            return Err(Error::input(refusal.message, refusal.remedy));
        }
        shared
            .note(&format!("{}; {}. The run goes on without it", refusal.message, refusal.remedy));
    }
    Ok((thread, go))
}
