//! The standard library's clock, and a refusal of each request that it cannot make.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::pacer::WallClock;

/// The monotonic clock, counted from when this was made.
#[derive(Debug)]
pub struct Monotonic(Instant);

impl Default for Monotonic {
    fn default() -> Monotonic {
        Monotonic(Instant::now())
    }
}

impl WallClock for Monotonic {
    fn now(&mut self) -> u64 {
        self.0.elapsed().as_nanos() as u64
    }

    fn sleep_until(&mut self, time: u64) {
        std::thread::sleep(Duration::from_nanos(time.saturating_sub(self.now())));
    }
}

pub fn drop_timer_slack() -> io::Result<()> {
    Ok(())
}

/// A thread. Nothing can be asked for one here, so it needs no number.
#[derive(Clone, Copy, Debug)]
pub struct SystemThread(());

impl SystemThread {
    /// The calling thread.
    pub fn current() -> SystemThread {
        SystemThread(())
    }
}

fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn affinity(_thread: super::SystemThread) -> io::Result<Vec<usize>> {
    unsupported()
}

pub fn pin(_thread: super::SystemThread, _cpu: usize) -> io::Result<()> {
    unsupported()
}

pub fn set_fifo_priority(_thread: SystemThread, _priority: u8) -> io::Result<()> {
    unsupported()
}

pub fn memory_map() -> io::Result<String> {
    unsupported()
}

pub fn lock(_addresses: &Range<usize>) -> io::Result<()> {
    unsupported()
}

pub fn unlock(_addresses: &Range<usize>) {}
