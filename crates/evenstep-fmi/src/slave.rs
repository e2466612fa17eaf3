//! One instance of an FMU, which the standard calls a co-simulation *slave*.
//!
//! Each `unsafe` block here calls the FMU through the type that the standard gives the function, with a
//! handle that the same library made and has not freed.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::mem;
use std::ptr::{self, null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use evenstep_diagnostics::{Error, ErrorKind, Result, counted};

use crate::archive::Fmu;
use crate::description::Version;
use crate::library::{DISCARD, FATAL, Handle, Library, Status, WARNING, c_text};
use crate::log::Log;
use crate::signatures::{
    CO_SIMULATION, Callbacks, Free, Instantiate2, Instantiate3, Plain, SetLogging3, SetUp, Step2,
    Step3,
};
use crate::values::{Accessors, Selection};

/// The standard's categories of log for what goes wrong.
const PROBLEMS: [&CStr; 4] =
    [c"logStatusWarning", c"logStatusDiscard", c"logStatusError", c"logStatusFatal"];

pub const ONE_INSTANCE: &str = "the FMU allows only one instance at a time, which rules out `check`, \
    `test`, `fit`, a change of parameter in a run, and `live -o`";

#[derive(Clone, Copy)]
enum Step {
    Two(Step2),
    Three(Step3),
}

/// What an instance is given before it starts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StartValues {
    pub selection: Selection,
    pub numbers: Vec<f64>,
    /// Each with its variable's reference.
    pub texts: Vec<(u32, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Stepping,
    /// It may only be freed.
    Failed,
}

/// What an instance is told when it is made.
#[derive(Default)]
struct Texts {
    name: CString,
    token: CString,
    resources: CString,
}

pub struct Slave {
    pub(crate) handle: Handle,
    pub(crate) accessors: Accessors,
    step: Step,
    phase: Phase,
    /// The instance may keep the addresses of these three.
    log: Arc<Log>,
    callbacks: Arc<Callbacks>,
    texts: Texts,
    library: Arc<Library>,
    /// It keeps the library's folder.
    pub(crate) fmu: Arc<Fmu>,
}

// SAFETY: the standard lets any thread call an instance, one at a time, and each call needs `&mut self`.
unsafe impl Send for Slave {}
// SAFETY: a shared reference reaches only the log, which has a lock.
unsafe impl Sync for Slave {}

impl Slave {
    /// An instance in initialisation mode at the time `start`. Set its inputs, and then [`Slave::start`] it.
    pub fn new(fmu: &Arc<Fmu>, name: &str, values: &StartValues, start: f64) -> Result<Slave> {
        let mut slave = Slave::without_instance(fmu, name)?;
        slave.instantiate()?;
        slave.ask_to_log_problems()?;
        slave.set(&values.selection, &values.numbers)?;
        values.texts.iter().try_for_each(|(reference, text)| slave.set_text(*reference, text))?;
        let library = Arc::clone(&slave.library);
        // SAFETY: see the module's comment.
        let status = unsafe {
            match library.version {
                Version::Two => {
                    let set_up = library.function::<SetUp<c_int>>("SetupExperiment")?;
                    slave.check("SetupExperiment", set_up(slave.handle, 0, 0.0, start, 0, 0.0))?;
                    library.function::<Plain>("EnterInitializationMode")?(slave.handle)
                }
                Version::Three => {
                    let enter = library.function::<SetUp<bool>>("EnterInitializationMode")?;
                    enter(slave.handle, false, 0.0, start, false, 0.0)
                }
            }
        };
        slave.check("EnterInitializationMode", status)?;
        Ok(slave)
    }

    #[expect(clippy::arc_with_non_send_sync, reason = "it is only for an address that stays")]
    fn without_instance(fmu: &Arc<Fmu>, name: &str) -> Result<Slave> {
        let library = fmu.take_library()?;
        // SAFETY: these are the standard's types, and the slave keeps the library loaded.
        let step = unsafe {
            match library.version {
                Version::Two => Step::Two(library.function("DoStep")?),
                Version::Three => Step::Three(library.function("DoStep")?),
            }
        };
        if fmu.co_simulation()?.allows_one_instance && fmu.is_in_use.swap(true, Ordering::AcqRel) {
            return Err(
                Error::input(ONE_INSTANCE, "export it again without that limit").of_system()
            );
        }
        let log = Arc::new(Log::new());
        let callbacks = Arc::new(Callbacks::new(Arc::as_ptr(&log)));
        Ok(Slave {
            handle: null_mut(),
            accessors: Accessors::default(),
            step,
            phase: Phase::Starting,
            log,
            callbacks,
            texts: Texts {
                name: c_text(name),
                token: c_text(&fmu.description.token),
                resources: library.resources(),
            },
            library,
            fmu: Arc::clone(fmu),
        })
    }

    fn instantiate(&mut self) -> Result<()> {
        let library = self.library();
        let name = self.texts.name.as_ptr();
        let token = self.texts.token.as_ptr();
        let resources = self.texts.resources.as_ptr();
        let is_visible = false;
        let logs_everything = false;
        let uses_event_mode = false;
        let may_return_early = false;
        // SAFETY: see the module's comment. All that it is given lives as long as the slave.
        self.handle = unsafe {
            match library.version {
                Version::Two => library.function::<Instantiate2>("Instantiate")?(
                    name,
                    CO_SIMULATION,
                    token,
                    resources,
                    ptr::from_ref(&*self.callbacks),
                    is_visible.into(),
                    logs_everything.into(),
                ),
                // The null pointers ask for no updates within a step.
                Version::Three => library.function::<Instantiate3>("InstantiateCoSimulation")?(
                    name,
                    token,
                    resources,
                    is_visible,
                    logs_everything,
                    uses_event_mode,
                    may_return_early,
                    null(),
                    0,
                    self.callbacks.log,
                    self.log.receiver,
                    null(),
                ),
            }
        };
        match self.handle.is_null() {
            true => Err(self.failure("the FMU refused to make an instance".to_owned())),
            false => Ok(()),
        }
    }

    /// An FMU of FMI 3 may log nothing unless it is asked. With no category named, it would log every call.
    fn ask_to_log_problems(&mut self) -> Result<()> {
        let description = &self.fmu.description;
        let is_offered = |category: &&CStr| {
            description.log_categories.iter().any(|own| own.as_bytes() == category.to_bytes())
        };
        let names = Vec::from_iter(PROBLEMS.into_iter().filter(is_offered).map(CStr::as_ptr));
        if description.version == Version::Two || names.is_empty() {
            return Ok(());
        }
        // SAFETY: see the module's comment. The list has the length that is given.
        let status = unsafe {
            let ask = self.library().function::<SetLogging3>("SetDebugLogging")?;
            ask(self.handle, true, names.len(), names.as_ptr())
        };
        self.check("SetDebugLogging", status)
    }

    /// Ends its initialisation.
    pub fn start(&mut self) -> Result<()> {
        // SAFETY: see the module's comment.
        let status =
            unsafe { self.library().function::<Plain>("ExitInitializationMode")?(self.handle) };
        self.check("ExitInitializationMode", status)?;
        self.phase = Phase::Stepping;
        Ok(())
    }

    /// Advances it between two times, with its inputs held. They are a `period` apart, but for rounding.
    pub fn step(&mut self, from: f64, to: f64, period: f64) -> Result<()> {
        self.refuse_if_failed()?;
        let length = if self.fmu.co_simulation()?.takes_any_step { to - from } else { period };
        let mut needs_event = 0;
        let mut wants_to_end = 0;
        let mut has_returned_early = 0;
        let mut reached = to;
        // SAFETY: see the module's comment. The flag warns it that an earlier state may yet be restored.
        let status = unsafe {
            match self.step {
                Step::Two(step) => step(self.handle, from, length, 0),
                Step::Three(step) => step(
                    self.handle,
                    from,
                    length,
                    false,
                    &raw mut needs_event,
                    &raw mut wants_to_end,
                    &raw mut has_returned_early,
                    &raw mut reached,
                ),
            }
        };
        self.check("DoStep", status)?;
        match wants_to_end {
            0 => Ok(()),
            _ => {
                let error = self.failure(format!("the FMU ended the run at t = {reached:?}"));
                Err(error.with_help("end the run before then"))
            }
        }
    }

    /// What it has warned of, in a few words.
    pub fn warning(&self) -> Option<String> {
        let messages = self.log.messages();
        let first = messages.first_warning.as_ref()?;
        Some(format!(
            "gave {}, of which the first is: {first}",
            counted(messages.warnings, "warning")
        ))
    }

    pub(crate) fn has_started(&self) -> bool {
        self.phase != Phase::Starting
    }

    pub(crate) fn library(&self) -> &Library {
        &self.library
    }

    pub(crate) fn refuse_if_failed(&self) -> Result<()> {
        match self.phase {
            Phase::Failed => Err(self.failure("the FMU has failed".to_owned())),
            _ if self.library.is_lost.load(Ordering::Acquire) => {
                Err(self.failure("the FMU had a fatal error in another run".to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Turns the status that a `function` returned into any error.
    pub(crate) fn check(&mut self, function: &str, status: Status) -> Result<()> {
        if (0..=WARNING).contains(&status) {
            return Ok(());
        }
        self.phase = Phase::Failed;
        self.library.is_lost.fetch_or(status == FATAL, Ordering::AcqRel);
        let what = match status {
            DISCARD => "declined",
            FATAL => "had a fatal error in",
            _ => "had an error in",
        };
        let version = self.fmu.description.version.number();
        Err(self.failure(format!("the FMU {what} fmi{version}{function}")))
    }

    /// With the FMU's latest messages.
    fn failure(&self, message: String) -> Error {
        let lines = &self.log.messages().latest;
        let help = "check its parameters and inputs, or call it more often";
        let error = Error::new(ErrorKind::FmuFailed, message, help);
        match lines.is_empty() {
            true => error,
            false => {
                let error = error.with_help(&format!("{help}. It logged:"));
                lines.iter().fold(error, |error, line| error.with_code(&format!("    {line}")))
            }
        }
    }
}

impl Drop for Slave {
    fn drop(&mut self) {
        if self.handle.is_null() {
            // There is nothing to free.
        } else if self.library.is_lost.load(Ordering::Acquire) {
            // The instance cannot be freed, and may have threads. So all that it can reach must stay.
            let reachable =
                (Arc::clone(&self.log), Arc::clone(&self.callbacks), Arc::clone(&self.library));
            mem::forget((reachable, mem::take(&mut self.texts)));
        } else {
            let library = self.library();
            // SAFETY: see the module's comment. The handle is not used again.
            unsafe {
                if self.phase == Phase::Stepping {
                    _ = library.function::<Plain>("Terminate").map(|end| end(self.handle));
                }
                _ = library.function::<Free>("FreeInstance").map(|free| free(self.handle));
            }
        }
        self.fmu.is_in_use.store(false, Ordering::Release);
    }
}
