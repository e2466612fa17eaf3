//! The signals that stop a command.
//!
//! The first Ctrl-C asks the work to stop cleanly, with its files whole. A later one ends the
//! program at once.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

/// A second signal ends the program only if it comes this long after the first.
const GRACE: Duration = Duration::from_millis(500);

/// Returns the number of the signal that has asked for a stop, which is 0 until one does.
pub fn watch() -> Arc<AtomicUsize> {
    let signal = Arc::<AtomicUsize>::default();
    let is_overdue = Arc::<AtomicBool>::default();
    system::handle(&signal, &is_overdue);
    // A run stuck on a pipe or in one long step ends at a second signal. That must come a while
    // after the first, because `timeout` sends two at once.
    let asked = Arc::clone(&signal);
    let _ = thread::Builder::new().spawn(move || {
        while asked.load(Ordering::Relaxed) == 0 {
            thread::sleep(GRACE / 4);
        }
        thread::sleep(GRACE);
        is_overdue.store(true, Ordering::SeqCst);
    });
    signal
}
