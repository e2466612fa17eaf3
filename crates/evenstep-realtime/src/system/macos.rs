//! The clock and the scheduler of macOS, which pins no thread to a processor.
#![allow(unsafe_code)]

use std::io;
use std::mem::zeroed;

use mach2::mach_time::{mach_absolute_time, mach_timebase_info, mach_wait_until};

pub use super::portable::{affinity, lock, memory_map, pin, unlock};
use crate::pacer::WallClock;

/// The kernel's own clock, which takes an absolute time to sleep until. One of its ticks is
/// `numer / denom` nanoseconds.
#[derive(Debug)]
pub struct Monotonic(mach_timebase_info);

impl Default for Monotonic {
    fn default() -> Monotonic {
        let mut tick = mach_timebase_info { numer: 1, denom: 1 };
        // SAFETY: it only writes the live struct.
        unsafe { mach_timebase_info(&mut tick) };
        Monotonic(tick)
    }
}

fn scaled(value: u64, times: u32, over: u32) -> u64 {
    (u128::from(value) * u128::from(times) / u128::from(over)) as u64
}

impl WallClock for Monotonic {
    fn now(&mut self) -> u64 {
        // SAFETY: the call takes no arguments, and cannot fail.
        scaled(unsafe { mach_absolute_time() }, self.0.numer, self.0.denom)
    }

    fn sleep_until(&mut self, time: u64) {
        // SAFETY: the call takes one integer, and touches no memory.
        unsafe { mach_wait_until(scaled(time, self.0.denom, self.0.numer)) };
    }
}

/// These calls return their error, and do not set `errno`.
fn outcome(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status)) }
}

/// The kernel puts wake-ups off to save power, and least for this class of thread.
pub fn drop_timer_slack() -> io::Result<()> {
    let class = libc::qos_class_t::QOS_CLASS_USER_INTERACTIVE;
    // SAFETY: the call takes two integers, and touches no memory.
    outcome(unsafe { libc::pthread_set_qos_class_self_np(class, 0) })
}

/// A thread, by its handle.
#[derive(Clone, Copy, Debug)]
pub struct SystemThread(libc::pthread_t);

impl SystemThread {
    /// The calling thread.
    pub fn current() -> SystemThread {
        // SAFETY: the call takes no arguments, and cannot fail.
        SystemThread(unsafe { libc::pthread_self() })
    }
}

/// An ordinary thread is already near the top of this system's range, so every priority gets the top.
pub fn set_fifo_priority(thread: SystemThread, _priority: u8) -> io::Result<()> {
    // SAFETY: the parameters are only integers, of which zeros are valid, and the last call only
    // reads them. macOS looks the handle up among its threads, and refuses one that has ended.
    outcome(unsafe {
        let mut parameters: libc::sched_param = zeroed();
        parameters.sched_priority = libc::sched_get_priority_max(libc::SCHED_FIFO);
        libc::pthread_setschedparam(thread.0, libc::SCHED_FIFO, &parameters)
    })
}
