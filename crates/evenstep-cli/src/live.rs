//! `evenstep live`.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use clap::{Args, ValueHint};
use evenstep::internal::{Viewer, rounded};
use evenstep::{Live, LiveRun, Model, Summary, Time};
use indicatif::{ProgressBar, ProgressStyle};

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::outputs::Outputs;
use crate::progress::ProgressMonitor;
use crate::summary;
use crate::terminal::{eprint_line, is_typed_at_terminal};

/// The time between looks for a signal or a new note.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How many of those pass between updates of the status line.
const POLLS_PER_STATUS: u64 = 10;

#[derive(Args)]
pub struct LiveOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// The model time in each second, or `max` to go as fast as possible
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = speed, allow_negative_numbers = true)]
    speed: f64,
    /// Go on past the model's duration, until Ctrl-C
    #[arg(long, conflicts_with_all = ["duration", "steps"])]
    forever: bool,
    /// Serve a page with plots, particles and sliders; --view=PORT or --view=HOST:PORT says where
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    view: Option<String>,
    /// Start paused, until the page resumes the run
    #[arg(long, requires = "view")]
    paused: bool,
    /// Start when the page opens, and keep it up after the run, until Ctrl-C [default: if typed at a terminal]
    #[arg(long, requires = "view", conflicts_with = "lockstep", overrides_with = "no_stay")]
    stay: bool,
    /// Start at once, and exit when the run ends
    #[arg(long)]
    no_stay: bool,
    /// Take inputs from JSON datagrams, at HOST:PORT or at a port on loopback
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Send the recorded signals there as JSON datagrams, at each tick or each --every
    #[arg(long, value_name = "ADDR")]
    send: Option<String>,
    /// Wait for a reply to each datagram, so that a test repeats exactly
    #[arg(long, requires_all = ["listen", "send"])]
    lockstep: bool,
    /// Fail if a reply takes longer than this [default: wait for ever]
    #[arg(long, value_name = "TIME", value_parser = wall_time, requires = "lockstep")]
    reply_timeout: Option<Duration>,
    /// Join ROS 2: subscribe to the inputs' topics, and publish /clock and the model's [publish] tables
    #[arg(long)]
    ros: bool,
    /// Accept that ROS 2 listens on every network, and announce the run on localhost, all, or an interface
    #[arg(long, value_name = "NETWORK", requires = "ros")]
    ros_network: Option<String>,
    /// The longest wait at the start for a peer on each topic [default: 3s]
    #[arg(long, value_name = "TIME", value_parser = wall_time, requires = "ros")]
    ros_wait: Option<Duration>,
    /// Write a log, from which `evenstep replay` repeats the run; an earlier one is moved aside
    #[arg(long, value_name = "FILE.mcap")]
    log: Option<PathBuf>,
    /// Write what `run` would: rows, a report or a plot; may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    real_time: RealTimeOptions,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Args)]
#[command(next_help_heading = "Keeping time")]
struct RealTimeOptions {
    /// Step under SCHED_FIFO at this priority, from 1 to 99; 80 is usual
    #[arg(long, value_name = "N")]
    priority: Option<u8>,
    /// Step on this processor; with --threads, on one for each thread, starting here
    #[arg(long, value_name = "N")]
    cpu: Option<usize>,
    /// Keep the program's memory from being paged out
    #[arg(long)]
    lock_memory: bool,
    /// Fail if the system refuses any of those
    #[arg(long)]
    strict: bool,
    /// Only sleep before a tick: less processor, more lateness
    #[arg(long)]
    no_spin: bool,
    /// The most lateness to make up by hurrying; more is dropped [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = wall_time, allow_hyphen_values = true)]
    catch_up: Option<Duration>,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches(['x', '×']);
    let factor = number.parse().ok().or_else(|| number.parse().ok().map(Time::to_f64));
    factor.or((text == "max").then_some(f64::INFINITY)).ok_or("write it like 0.5, 10 or max")
}

fn wall_time(text: &str) -> Result<Duration, String> {
    let time: Time = text.parse().map_err(|error| format!("{error}"))?;
    Duration::try_from_secs_f64(time.to_f64()).map_err(|_| "write it like 0 or 100ms".to_owned())
}

impl LiveOptions {
    fn applied(&self, mut live: Live) -> Live {
        let RealTimeOptions { priority, cpu, lock_memory, strict, no_spin, catch_up } =
            self.real_time;
        let switches = [
            (self.forever, Live::forever as fn(Live) -> Live),
            (self.lockstep, Live::lockstep),
            (self.ros, Live::ros),
            (lock_memory, Live::lock_memory),
            (strict, Live::strict),
            (no_spin, Live::never_spin),
        ];
        for (is_on, switch_on) in switches {
            if is_on {
                live = switch_on(live);
            }
        }
        if let Some(priority) = priority {
            live = live.priority(priority);
        }
        if let Some(cpu) = cpu {
            live = live.cpu(cpu);
        }
        if let Some(catch_up) = catch_up {
            live = live.catch_up(catch_up);
        }
        if let Some(reply_timeout) = self.reply_timeout {
            live = live.reply_timeout(reply_timeout);
        }
        if let Some(network) = self.ros_network.as_deref() {
            live = live.ros_network(network);
        }
        if let Some(most) = self.ros_wait {
            live = live.ros_wait(most);
        }
        if let Some(address) = self.listen.as_deref() {
            live = live.listen(address);
        }
        if let Some(address) = self.send.as_deref() {
            live = live.send(address);
        }
        self.log.iter().fold(live, Live::log)
    }
}

pub fn live(options: &LiveOptions) -> Result<(), Failure> {
    let began = Instant::now();
    let outputs = Outputs::split(&options.output, options.json)?;
    let model = options.overrides.model(&options.model)?;
    let mut live = Live::new(&model, &options.overrides.settings()?)?.speed(options.speed);
    if options.paused {
        live = live.paused();
    }
    if outputs.is_piped {
        live = live.write_csv(io::stdout());
    }

    // A reader of the rows, or a controller in lockstep, could not follow a restart.
    let can_restart = !outputs.is_piped && !options.lockstep;
    if options.stay && outputs.is_piped {
        let help = "write the rows to a file, which each restart writes again";
        return Err(Failure::input("--stay cannot be used with `-o -`", help));
    }
    let would_stay = options.stay || (!options.no_stay && !options.json && is_typed_at_terminal());
    let mut viewer = None;
    match &options.view {
        Some(address) if can_restart => {
            viewer = Some(Arc::new(Viewer::with_restarts(address, would_stay)?))
        }
        Some(address) => live = live.view(address),
        None => {}
    }
    let command = Command {
        options,
        outputs,
        stays: would_stay && viewer.is_some(),
        viewer,
        monitor: ProgressMonitor::new(began),
    };
    let outcome = command.run_until_done(&model, live, began);
    if let Some(flags) = command.viewer.as_ref().and_then(|viewer| viewer.tuned_flags()) {
        eprint_line(&format!("tuned values: {flags}"));
    }
    outcome
}

/// What all the runs of one command share.
struct Command<'a> {
    options: &'a LiveOptions,
    outputs: Outputs<'a>,
    /// The viewer, if its page can restart the run.
    viewer: Option<Arc<Viewer>>,
    /// Whether that page stays up after a run.
    stays: bool,
    monitor: ProgressMonitor,
}

impl Command<'_> {
    /// Runs `live`, and then again each time that the page asks. The outcome is that of the last run.
    fn run_until_done(&self, model: &Model, live: Live, began: Instant) -> Result<(), Failure> {
        let mut run = self.prepared(live).start()?;
        let setup_seconds = began.elapsed().as_secs_f64();
        self.announce(&run);
        let listening = run.listening();
        loop {
            self.follow(&run);
            let finished = run.finish();
            let goes_on = (self.stays || self.is_restarting()) && !self.monitor.is_interrupted();
            if !goes_on {
                return self.sum_up(finished, setup_seconds);
            }
            // A run that is cut short for a restart needs no summary.
            let outcome = match finished {
                Ok(_) if self.is_restarting() => Ok(()),
                finished => self.sum_up(finished, setup_seconds).map_err(Failure::told_now),
            };
            match self.next_run(model, listening)? {
                Some(next) => run = next,
                None => return outcome,
            }
        }
    }

    /// Starts a run when the page asks for one. `None` if the user ends the command instead.
    fn next_run(
        &self,
        model: &Model,
        listening: Option<SocketAddr>,
    ) -> Result<Option<LiveRun>, Failure> {
        let Some(viewer) = &self.viewer else { return Ok(None) };
        loop {
            self.wait_for_restart();
            let Some(restart) = viewer.restart().filter(|_| !self.monitor.is_interrupted()) else {
                return Ok(None);
            };
            self.keep_outputs()?;
            let started = Live::new(model, &restart.settings).and_then(|live| {
                let live = self.prepared(live.speed(restart.speed));
                // Port 0 must not become another port.
                listening
                    .iter()
                    .fold(live, |live, address| live.listen(&address.to_string()))
                    .start()
            });
            match started {
                Err(error) if self.stays => {
                    eprint_line(&format!("error: {error}"));
                    viewer.refuse_restart(&error);
                }
                started => return Ok(Some(started?)),
            }
        }
    }

    /// The rows of a live run cannot be made again, so a restart does not write over them.
    fn keep_outputs(&self) -> Result<(), Failure> {
        for path in self.outputs.files.iter().filter(|path| evenstep::internal::holds_data(path)) {
            let name = path.display().to_string();
            let moved = evenstep::internal::move_aside(path);
            let moved = moved.map_err(|error| Failure::write(&name, &error))?;
            eprint_line(&format!("note: the earlier {name} is now {}", moved.display()));
        }
        Ok(())
    }

    fn prepared(&self, live: Live) -> Live {
        let live = self.outputs.files.iter().fold(self.options.applied(live), Live::write_file);
        self.viewer.iter().fold(live, Live::show_in)
    }

    /// Says where the run can be reached.
    fn announce(&self, run: &LiveRun) {
        if let Some(address) = run.listening() {
            eprint_line(&format!("listening on {address}"));
        }
        if let Some(url) = run.url() {
            eprint_line(&format!("view at {url}"));
        }
        if let Some(url) = run.watch_url() {
            eprint_line(&format!("to share, watch only: {url}"));
        }
        if self.stays && !self.options.paused {
            eprint_line("the run starts when the page is opened");
        }
    }

    fn is_restarting(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.is_restarting())
    }

    fn wait_for_restart(&self) {
        if !self.is_restarting() {
            eprint_line("the page stays up, and can restart the run; Ctrl-C ends it");
        }
        while !self.is_restarting() && !self.monitor.is_interrupted() {
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Prints the summary of a run.
    fn sum_up(
        &self,
        finished: evenstep::Result<Summary>,
        setup_seconds: f64,
    ) -> Result<(), Failure> {
        let Command { options, outputs, .. } = self;
        let summary = match finished {
            Err(error) if outputs.is_harmless(&error) && options.log.is_none() => return Ok(()),
            outcome => outcome?,
        };
        summary::print_summary(
            &summary,
            setup_seconds,
            options.json,
            (!outputs.is_piped).then_some(""),
        )?;
        match summary.interrupted {
            true => {
                Err(self.monitor.interruption(format!("interrupted at tick {}", summary.steps)))
            }
            false => Ok(()),
        }
    }

    /// Shows the notes as they come and, on a terminal, a status line; until the run has ended.
    fn follow(&self, run: &LiveRun) {
        let style = ProgressStyle::with_template("{wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line =
            if self.outputs.is_piped { ProgressBar::hidden() } else { ProgressBar::no_length() }
                .with_style(style);
        let mut told = 0;
        for poll in 0_u64.. {
            let is_finished = run.is_finished();
            for note in run.notes().iter().skip(told) {
                line.suspend(|| eprint_line(&format!("note: {note}")));
                told += 1;
            }
            if is_finished {
                break;
            }
            if self.monitor.is_interrupted() || self.is_restarting() {
                run.stop();
            }
            if poll % POLLS_PER_STATUS == 0 && !line.is_hidden() {
                let timing = run.timing();
                line.set_message(format!(
                    "t = {}  {}",
                    rounded(timing.time, 4),
                    summary::timing_facts(&timing).join("  ")
                ));
            }
            thread::sleep(POLL_INTERVAL);
        }
        line.finish_and_clear();
    }
}
