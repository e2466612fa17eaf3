//! The flags and counters that the threads of a live run share. The stepping thread touches only
//! the atomics, so it never waits for a lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::Thread;

use evenstep_core::internal::Clock;
use evenstep_diagnostics::{Error, printable};
use evenstep_realtime::internal::Histogram;
use serde::Serialize;

use super::losses::Loss;
use crate::run::{Quantiles, Timing};

#[derive(Debug, Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: bool) {
        self.0.store(value, Relaxed);
    }
}

#[derive(Debug, Default)]
pub struct Count(AtomicU64);

impl Count {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Returns the count before the addition.
    pub fn add(&self, count: u64) -> u64 {
        self.0.fetch_add(count, Relaxed)
    }
}

#[derive(Debug, Default)]
pub struct SharedStatus {
    pub is_stopping: Flag,
    pub is_paused: Flag,
    /// While paused, the run still goes on to this tick. That is how single steps are taken.
    pub step_until_tick: Count,
    /// Whether a tick in lockstep is waiting for its reply.
    pub is_waiting: Flag,
    /// Whether replies come with no stamp, so that a repeated reply cannot be told from a new one.
    pub has_bare_replies: Flag,
    /// Whether the run stopped because no reply came in time.
    pub is_unanswered: Flag,
    /// The latest stamp that lay far in the future when it came, as the bits of a double; or 0.
    pub awaited_stamp: Count,
    /// Whether tick 0 must still wait for the other ends of ROS 2's topics.
    pub awaits_peers: Flag,
    pub has_ended: Flag,
    /// Why it ended, if it failed.
    pub failure: Mutex<Option<Explanation>>,
    /// The model time in each second, as the bits of a double.
    speed: Count,
    pub tick: Count,
    /// Each tick's start less its deadline, in nanoseconds.
    pub lateness: Histogram,
    /// Each tick's work, in nanoseconds.
    pub cost: Histogram,
    /// The wall time that was given up, in nanoseconds.
    pub dropped: Count,
    pub overruns: Count,
    /// In lockstep, the stepping thread, which a reply wakes.
    pub waiter: OnceLock<Thread>,
    losses: [Count; Loss::ALL.len()],
    notes: Mutex<Vec<String>>,
}

/// An error, as the page shows it.
#[derive(Debug, Serialize)]
pub struct Explanation {
    error: String,
    help: String,
}

/// Locks a mutex, even if a thread panicked while it held it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SharedStatus {
    /// Counts a loss, and returns whether it is the first of its kind.
    pub fn lose(&self, loss: Loss) -> bool {
        self.lose_many(loss, 1)
    }

    pub fn lose_many(&self, loss: Loss, count: u64) -> bool {
        self.losses[loss as usize].add(count) == 0
    }

    pub fn losses(&self) -> impl Iterator<Item = (Loss, u64)> {
        Loss::ALL.into_iter().zip(self.losses.iter().map(Count::get))
    }

    pub fn speed(&self) -> f64 {
        f64::from_bits(self.speed.get())
    }

    pub fn set_speed(&self, speed: f64) {
        self.speed.set(speed.to_bits());
    }

    /// It locks and allocates, so the stepping thread may call it only after its last step.
    pub fn fail(&self, error: &Error) {
        let explanation =
            Explanation { error: error.message().to_owned(), help: error.help().to_owned() };
        *locked(&self.failure) = Some(explanation);
    }

    pub fn allow_step(&self) {
        self.is_paused.set(true);
        self.step_until_tick.set(self.step_until_tick.get().max(self.tick.get()) + 1);
    }

    /// Adds a note for the user. It locks and allocates, so the stepping thread must not call it.
    pub fn note(&self, note: &str) {
        locked(&self.notes).push(printable(note));
    }

    pub fn notes(&self) -> Vec<String> {
        locked(&self.notes).clone()
    }

    pub fn timing(&self, clock: &Clock) -> Timing {
        let tick = self.tick.get();
        Timing {
            tick,
            time: clock.time_at(tick),
            lateness_us: Quantiles::of(&self.lateness),
            step_us: Quantiles::of(&self.cost),
            overruns: self.overruns.get(),
            dropped_seconds: self.dropped.get() as f64 / 1e9,
            lost: self.losses().map(|(loss, count)| (loss.key(), count)).collect(),
        }
    }
}
