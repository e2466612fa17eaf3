//! The flags of `evenstep live`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use evenstep::{Live, Time};

use crate::arguments::Overrides;

#[derive(Args)]
pub struct LiveOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    pub(super) model: PathBuf,
    /// The model time in each second, or `max` to go as fast as possible
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = speed, allow_negative_numbers = true)]
    pub(super) speed: f64,
    /// Go on past the model's duration, until Ctrl-C
    #[arg(long, conflicts_with_all = ["duration", "steps"])]
    forever: bool,
    /// Serve a page with plots, particles and sliders; --view=PORT or --view=HOST:PORT says where
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    pub(super) view: Option<String>,
    /// Start paused, until the page resumes the run
    #[arg(long, requires = "view")]
    pub(super) paused: bool,
    /// Start when the page opens, and keep it up after the run, until Ctrl-C [default: if typed at a terminal]
    #[arg(long, requires = "view", conflicts_with = "lockstep", overrides_with = "no_stay")]
    pub(super) stay: bool,
    /// Start at once, and exit when the run ends
    #[arg(long)]
    pub(super) no_stay: bool,
    /// Take inputs from JSON datagrams, at HOST:PORT or at a port on loopback
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Send the recorded signals there as JSON datagrams, at each tick or each --every
    #[arg(long, value_name = "ADDR")]
    send: Option<String>,
    /// Wait for a reply to each datagram, so that a test repeats exactly
    #[arg(long, requires_all = ["listen", "send"])]
    pub(super) lockstep: bool,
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
    pub(super) log: Option<PathBuf>,
    /// Write what `run` would: rows, a report or a plot; may repeat
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Vec<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    real_time: RealTimeOptions,
    #[command(flatten)]
    pub(super) overrides: Overrides,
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
    /// Gives `live` the flags that stay the same when the run is restarted.
    pub(super) fn applied(&self, mut live: Live) -> Live {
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
