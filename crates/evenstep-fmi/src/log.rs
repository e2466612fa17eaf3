//! The messages that an instance sends, from any of its threads.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::library::{Status, WARNING};

/// How many of the latest an error shows.
const KEPT_LINES: usize = 8;

pub type Receiver = unsafe extern "C" fn(*mut c_void, Status, *const c_char, *const c_char);
pub type Formatter =
    unsafe extern "C" fn(*mut c_void, *const c_char, Status, *const c_char, *const c_char, ...);

unsafe extern "C" {
    /// In `logger.c`. It formats a message of FMI 2, and hands that to the log's receiver.
    pub fn evenstep_fmi2_logger(
        log: *mut c_void,
        instance: *const c_char,
        status: Status,
        category: *const c_char,
        format: *const c_char,
        ...
    );
}

#[repr(C)]
pub struct Log {
    /// `logger.c` reads it, so it must come first.
    pub receiver: Receiver,
    messages: Mutex<Messages>,
}

#[derive(Default)]
pub struct Messages {
    pub latest: VecDeque<String>,
    pub first_warning: Option<String>,
    pub warnings: usize,
}

impl Log {
    pub fn new() -> Log {
        Log { receiver: receive, messages: Mutex::default() }
    }

    pub fn messages(&self) -> MutexGuard<'_, Messages> {
        self.messages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// # Safety
/// `log` must be null or point to a live [`Log`], and `message` must be null or a C string.
unsafe extern "C" fn receive(
    log: *mut c_void,
    status: Status,
    _category: *const c_char,
    message: *const c_char,
) {
    // SAFETY: the instance was given the address of a log that outlives it.
    let Some(log) = (unsafe { log.cast::<Log>().as_ref() }).filter(|_| !message.is_null()) else {
        return;
    };
    // SAFETY: the standard says that it is a C string.
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().trim().to_owned();
    let mut messages = log.messages();
    if status >= WARNING {
        messages.warnings += 1;
        messages.first_warning.get_or_insert_with(|| text.clone());
    }
    if messages.latest.len() == KEPT_LINES {
        messages.latest.pop_front();
    }
    messages.latest.push_back(text);
}
