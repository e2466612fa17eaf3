//! The scheduler of Windows. Its clock is the standard library's, which reads the performance counter
//! and sleeps on a high-resolution timer.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThreadId, GetProcessAffinityMask, OpenThread,
    SetThreadAffinityMask, SetThreadPriority, THREAD_PRIORITY_TIME_CRITICAL,
    THREAD_QUERY_INFORMATION, THREAD_SET_INFORMATION,
};

pub use super::portable::{Monotonic, drop_timer_slack, lock, memory_map, unlock};

/// A thread, by the number that the system knows it by.
#[derive(Clone, Copy, Debug)]
pub struct SystemThread(u32);

impl SystemThread {
    /// The calling thread.
    pub fn current() -> SystemThread {
        // SAFETY: the call takes no arguments, and cannot fail.
        SystemThread(unsafe { GetCurrentThreadId() })
    }

    fn open(self) -> io::Result<OwnedHandle> {
        // SAFETY: the call takes only integers.
        let handle =
            unsafe { OpenThread(THREAD_QUERY_INFORMATION | THREAD_SET_INFORMATION, 0, self.0) };
        outcome(!handle.is_null())?;
        // SAFETY: the handle is open, and nothing else owns it.
        Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
    }
}

fn outcome(has_succeeded: bool) -> io::Result<()> {
    if has_succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// The processors that the program may run on, among the first 64, in order.
pub fn affinity(_thread: SystemThread) -> io::Result<Vec<usize>> {
    let mut own = 0;
    let mut all = 0;
    // SAFETY: the call only writes the two live masks.
    outcome(unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut own, &mut all) } != 0)?;
    Ok((0..usize::BITS as usize).filter(|cpu| own >> cpu & 1 == 1).collect())
}

pub fn pin(thread: SystemThread, cpu: usize) -> io::Result<()> {
    if cpu >= usize::BITS as usize {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let thread = thread.open()?;
    // SAFETY: the handle is open, and the call touches no memory.
    outcome(unsafe { SetThreadAffinityMask(thread.as_raw_handle(), 1 << cpu) } != 0)
}

/// Windows has one level for such work that needs no privilege, so every priority gets it.
pub fn set_fifo_priority(thread: SystemThread, _priority: u8) -> io::Result<()> {
    let thread = thread.open()?;
    // SAFETY: the handle is open, and the call touches no memory.
    outcome(
        unsafe { SetThreadPriority(thread.as_raw_handle(), THREAD_PRIORITY_TIME_CRITICAL) } != 0,
    )
}
