//! The events of a Windows console, under the numbers of the like signals on Unix.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

const HANG_UP: usize = 1;
const INTERRUPT: usize = 2;

struct Listener {
    signal: Arc<AtomicUsize>,
    is_overdue: Arc<AtomicBool>,
}

static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());

/// Each event is stored in `signal`, or ends the program if a stop `is_overdue`.
pub fn handle(signal: &Arc<AtomicUsize>, is_overdue: &Arc<AtomicBool>) {
    static REGISTERED: Once = Once::new();
    let listener = Listener { signal: Arc::clone(signal), is_overdue: Arc::clone(is_overdue) };
    LISTENERS.lock().unwrap_or_else(PoisonError::into_inner).push(listener);
    // SAFETY: the handler lives as long as the program, and may run on any thread.
    REGISTERED.call_once(|| _ = unsafe { SetConsoleCtrlHandler(Some(on_event), 1) });
}

/// Windows calls this on a thread of its own. Returning 0 leaves the event its usual effect.
extern "system" fn on_event(event: u32) -> BOOL {
    let is_key = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    for listener in LISTENERS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        if listener.is_overdue.load(Ordering::SeqCst) {
            return 0;
        }
        listener.signal.store(if is_key { INTERRUPT } else { HANG_UP }, Ordering::SeqCst);
    }
    if is_key {
        return 1;
    }
    // When its console closes, a program is ended as soon as this returns, or after five seconds.
    loop {
        std::thread::park();
    }
}
