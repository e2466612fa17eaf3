//! The C types of the functions that make, start, step and free an instance, as the standard gives
//! them. A number in a name is the version of FMI.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null;

use crate::library::{Handle, Status};
use crate::log::{Formatter, Log, Receiver, evenstep_fmi2_logger};

type Text = *const c_char;
pub type Plain = unsafe extern "C" fn(Handle) -> Status;
pub type Free = unsafe extern "C" fn(Handle);
pub type Instantiate2 =
    unsafe extern "C" fn(Text, c_int, Text, Text, *const Callbacks, c_int, c_int) -> Handle;
pub type Instantiate3 = unsafe extern "C" fn(
    Text,
    Text,
    Text,
    bool,
    bool,
    bool,
    bool,
    *const u32,
    usize,
    *mut c_void,
    Receiver,
    *const c_void,
) -> Handle;
/// It takes a tolerance, the start and the end. Each but the start follows a flag that says whether it is given.
pub type SetUp<Flag> = unsafe extern "C" fn(Handle, Flag, f64, f64, Flag, f64) -> Status;
pub type Step2 = unsafe extern "C" fn(Handle, f64, f64, c_int) -> Status;
pub type Step3 =
    unsafe extern "C" fn(Handle, f64, f64, bool, *mut u8, *mut u8, *mut u8, *mut f64) -> Status;

pub type SetLogging3 = unsafe extern "C" fn(Handle, bool, usize, *const *const c_char) -> Status;

/// FMI 2's number for the interface.
pub const CO_SIMULATION: c_int = 1;

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

/// What FMI 2 gives an instance. That may keep its address.
#[repr(C)]
pub struct Callbacks {
    logger: Formatter,
    allocate: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    on_step_finished: *const c_void,
    pub log: *mut c_void,
}

impl Callbacks {
    /// The `log` must outlive any instance that is given these.
    pub fn new(log: *const Log) -> Callbacks {
        Callbacks {
            logger: evenstep_fmi2_logger,
            allocate: calloc,
            free,
            on_step_finished: null(),
            log: log.cast_mut().cast(),
        }
    }
}
