//! The signals of Linux and macOS.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use signal_hook::{consts, flag};

/// Each signal is stored in `signal`, or ends the program if a stop `is_overdue`.
pub fn handle(signal: &Arc<AtomicUsize>, is_overdue: &Arc<AtomicBool>) {
    // Where a handler cannot be set, that signal keeps its usual effect.
    for number in [consts::SIGINT, consts::SIGTERM].into_iter().chain(hang_up()) {
        let _ = flag::register_conditional_shutdown(number, 128 + number, Arc::clone(is_overdue));
        let _ = flag::register_usize(number, Arc::clone(signal), number as usize);
    }
    // Handled, a file-size limit makes a write fail as a full disk does, and kills nothing.
    let _ = flag::register(consts::SIGXFSZ, Arc::<AtomicBool>::default());
}

/// SIGHUP, the signal of a closed terminal, unless `nohup` has set it to be ignored.
#[allow(unsafe_code)]
fn hang_up() -> Option<i32> {
    // SAFETY: zeros are a valid `sigaction`. With no new action, the call only writes the present one there.
    let present = unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(consts::SIGHUP, std::ptr::null(), &mut present);
        present
    };
    (present.sa_sigaction != libc::SIG_IGN).then_some(consts::SIGHUP)
}
