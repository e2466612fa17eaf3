//! An instance's whole state, as the bytes that its FMU makes of it.
//!
//! Each `unsafe` block here calls the FMU through the type that the standard gives the function, with a
//! handle and a state that the same library made and has not freed.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;

use evenstep_diagnostics::{Error, Result};

use crate::archive::Fmu;
use crate::description::Version;
use crate::library::{Handle, Status};
use crate::slave::Slave;

/// A copy of the state, in the FMU's own memory.
type State = *mut c_void;
type GetOrFree = unsafe extern "C" fn(Handle, *mut State) -> Status;
type Set = unsafe extern "C" fn(Handle, State) -> Status;
type Measure = unsafe extern "C" fn(Handle, State, *mut usize) -> Status;
type Serialise = unsafe extern "C" fn(Handle, State, *mut u8, usize) -> Status;
type Deserialise = unsafe extern "C" fn(Handle, *const u8, usize, *mut State) -> Status;

/// The two versions spell these differently.
struct Names {
    get: &'static str,
    set: &'static str,
    free: &'static str,
    measure: &'static str,
    serialise: &'static str,
    deserialise: &'static str,
}

impl Fmu {
    pub fn require_saving(&self) -> Result<()> {
        match self.co_simulation()?.can_save {
            true => Ok(()),
            false => Err(Error::input(
                "the FMU cannot save its state, which rules out checkpoints",
                "run without one, or export it again with its state serialisable",
            )),
        }
    }

    fn state_functions(&self) -> Result<Names> {
        self.require_saving()?;
        Ok(match self.description.version {
            Version::Two => Names {
                get: "GetFMUstate",
                set: "SetFMUstate",
                free: "FreeFMUstate",
                measure: "SerializedFMUstateSize",
                serialise: "SerializeFMUstate",
                deserialise: "DeSerializeFMUstate",
            },
            Version::Three => Names {
                get: "GetFMUState",
                set: "SetFMUState",
                free: "FreeFMUState",
                measure: "SerializedFMUStateSize",
                serialise: "SerializeFMUState",
                deserialise: "DeserializeFMUState",
            },
        })
    }
}

impl Slave {
    pub fn save(&mut self) -> Result<Vec<u8>> {
        self.refuse_if_failed()?;
        let names = self.fmu.state_functions()?;
        let mut state = null_mut();
        let mut size = 0;
        // SAFETY: see the module's comment. The bytes have the size that the FMU asks for.
        unsafe {
            let get = self.library().function::<GetOrFree>(names.get)?;
            let measure = self.library().function::<Measure>(names.measure)?;
            let serialise = self.library().function::<Serialise>(names.serialise)?;
            let free = self.library().function::<GetOrFree>(names.free)?;
            self.check(names.get, get(self.handle, &raw mut state))?;
            self.check(names.measure, measure(self.handle, state, &raw mut size))?;
            let mut bytes = vec![0; size];
            self.check(names.serialise, serialise(self.handle, state, bytes.as_mut_ptr(), size))?;
            self.check(names.free, free(self.handle, &raw mut state))?;
            Ok(bytes)
        }
    }

    /// The bytes must be from [`Slave::save`], for the same FMU.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.refuse_if_failed()?;
        let names = self.fmu.state_functions()?;
        let mut state = null_mut();
        // SAFETY: see the module's comment. The bytes are given with their own length.
        unsafe {
            let deserialise = self.library().function::<Deserialise>(names.deserialise)?;
            let set = self.library().function::<Set>(names.set)?;
            let free = self.library().function::<GetOrFree>(names.free)?;
            let status = deserialise(self.handle, bytes.as_ptr(), bytes.len(), &raw mut state);
            self.check(names.deserialise, status)?;
            self.check(names.set, set(self.handle, state))?;
            self.check(names.free, free(self.handle, &raw mut state))
        }
    }
}
