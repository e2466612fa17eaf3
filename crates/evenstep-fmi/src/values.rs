//! Reads and sets an instance's variables as doubles, whatever their own types.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;

use evenstep_diagnostics::{Error, ErrorKind, Result};

use crate::description::{Kind, Variable, Version};
use crate::library::{Handle, Status, c_text};
use crate::slave::Slave;

/// Each takes the variables' references and their count, and then the values. FMI 3 counts those too.
type Access2 = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void) -> Status;
type Access3 = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void, usize) -> Status;

/// Some variables, whose numbers follow each other in one list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    variables: Vec<Selected>,
}

#[derive(Clone, Debug, PartialEq)]
struct Selected {
    name: String,
    reference: u32,
    kind: Kind,
    /// Where its numbers are in the list.
    places: Range<usize>,
}

impl Selection {
    /// The variable must hold numbers.
    pub fn add(&mut self, variable: &Variable) {
        let first = self.size();
        self.variables.push(Selected {
            name: variable.name.clone(),
            reference: variable.reference,
            kind: variable.kind,
            places: first..first + variable.size(),
        });
    }

    /// How many numbers they have in all.
    pub fn size(&self) -> usize {
        self.variables.last().map_or(0, |last| last.places.end)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Get,
    Set,
}

#[derive(Clone, Copy)]
enum Access {
    Two(Access2),
    Three(Access3),
}

struct Known {
    direction: Direction,
    kind: Kind,
    access: Access,
}

/// The functions that have been looked up so far, and room for one variable in its own type.
#[derive(Default)]
pub struct Accessors {
    known: Vec<Known>,
    /// A word is as large and as aligned as any of those types.
    words: Vec<u64>,
}

/// A type of the library's, for which every pattern of bits is a value.
trait Number: Copy {
    fn to_double(self) -> f64;
    /// `None` if this type cannot hold it.
    fn of_double(value: f64) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty: $is_whole:literal),*) => {$(
        impl Number for $type {
            fn to_double(self) -> f64 {
                self as f64
            }

            fn of_double(value: f64) -> Option<$type> {
                Some(value as $type).filter(|own| !$is_whole || own.to_double() == value)
            }
        }
    )*};
}
numbers!(f32: false, f64: false, i8: true, u8: true, i16: true, u16: true, i32: true, u32: true, i64: true, u64: true, usize: true);

/// Calls a method of a slave with the type that holds a kind of variable.
macro_rules! with_type {
    ($slave:ident.$method:ident($variable:ident, $values:expr)) => {
        match ($variable.kind, $slave.fmu.description.version) {
            (Kind::Float32, _) => $slave.$method::<f32>($variable, $values),
            (Kind::Float64, _) => $slave.$method::<f64>($variable, $values),
            (Kind::Int8, _) => $slave.$method::<i8>($variable, $values),
            (Kind::UInt8, _) | (Kind::Boolean, Version::Three) => {
                $slave.$method::<u8>($variable, $values)
            }
            (Kind::Int16, _) => $slave.$method::<i16>($variable, $values),
            (Kind::UInt16, _) => $slave.$method::<u16>($variable, $values),
            (Kind::Int32, _) | (Kind::Boolean, Version::Two) => {
                $slave.$method::<c_int>($variable, $values)
            }
            (Kind::UInt32, _) => $slave.$method::<u32>($variable, $values),
            (Kind::Int64, _) => $slave.$method::<i64>($variable, $values),
            (Kind::UInt64, _) => $slave.$method::<u64>($variable, $values),
            (Kind::String | Kind::Binary | Kind::Clock, _) => {
                unreachable!("a selection has only numbers")
            }
        }
    };
}

fn function_name(direction: Direction, kind: Kind, version: Version) -> String {
    let verb = if direction == Direction::Get { "Get" } else { "Set" };
    match (version, kind) {
        (Version::Two, Kind::Float64) => format!("{verb}Real"),
        (Version::Two, Kind::Int32) => format!("{verb}Integer"),
        _ => format!("{verb}{kind:?}"),
    }
}

/// Any number but 0 is true.
fn truth_if_boolean(kind: Kind, value: f64) -> f64 {
    if kind == Kind::Boolean { f64::from(value != 0.0) } else { value }
}

impl Slave {
    pub fn get(&mut self, selection: &Selection, values: &mut [f64]) -> Result<()> {
        for variable in &selection.variables {
            with_type!(self.get_as(variable, &mut values[variable.places.clone()]))?;
        }
        Ok(())
    }

    /// A NaN is an error once it has started. Until then it stands for a value that is not known yet, and
    /// leaves its variable as it is.
    pub fn set(&mut self, selection: &Selection, values: &[f64]) -> Result<()> {
        for variable in &selection.variables {
            let values = &values[variable.places.clone()];
            if !values.iter().any(|value| value.is_nan()) {
                with_type!(self.set_as(variable, values))?;
            } else if self.has_started() {
                let message = format!("the FMU's input `{}` is NaN", variable.name);
                return Err(Error::new(ErrorKind::FmuFailed, message, "check its expression"));
            }
        }
        Ok(())
    }

    pub(crate) fn set_text(&mut self, reference: u32, text: &str) -> Result<()> {
        let text = c_text(text);
        self.room(1)[0] = text.as_ptr().expose_provenance();
        self.access(Direction::Set, Kind::String, reference, 1)
    }

    fn get_as<T: Number>(&mut self, variable: &Selected, values: &mut [f64]) -> Result<()> {
        self.room::<T>(values.len());
        self.access(Direction::Get, variable.kind, variable.reference, values.len())?;
        let own = self.room::<T>(values.len());
        for (value, own) in values.iter_mut().zip(own) {
            *value = truth_if_boolean(variable.kind, own.to_double());
        }
        Ok(())
    }

    fn set_as<T: Number>(&mut self, variable: &Selected, values: &[f64]) -> Result<()> {
        for (own, &value) in self.room::<T>(values.len()).iter_mut().zip(values) {
            *own = T::of_double(truth_if_boolean(variable.kind, value)).ok_or_else(|| {
                let Selected { name, kind, .. } = variable;
                let message = format!("the FMU's `{name}` is an {kind:?}, and cannot be {value:?}");
                Error::new(ErrorKind::FmuFailed, message, "give it a whole number, as `round` does")
            })?;
        }
        self.access(Direction::Set, variable.kind, variable.reference, values.len())
    }

    /// The start of the accessors' words, as so many values of a number or an address.
    fn room<T: Number>(&mut self, count: usize) -> &mut [T] {
        let words = &mut self.accessors.words;
        words.resize(words.len().max(count), 0);
        // SAFETY: no `Number` is larger or more aligned than a word, and any bits are one.
        unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), count) }
    }

    /// Moves one variable's `count` values to or from that room.
    fn access(
        &mut self,
        direction: Direction,
        kind: Kind,
        reference: u32,
        count: usize,
    ) -> Result<()> {
        self.refuse_if_failed()?;
        let version = self.fmu.description.version;
        let known = self
            .accessors
            .known
            .iter()
            .find(|known| (known.direction, known.kind) == (direction, kind));
        let access = match known {
            Some(known) => known.access,
            None => {
                let name = function_name(direction, kind, version);
                // SAFETY: these are the standard's types, and the slave keeps the library loaded.
                let access = unsafe {
                    match version {
                        Version::Two => Access::Two(self.library().function(&name)?),
                        Version::Three => Access::Three(self.library().function(&name)?),
                    }
                };
                self.accessors.known.push(Known { direction, kind, access });
                access
            }
        };
        let values = self.room::<u64>(count.max(1)).as_mut_ptr().cast();
        // SAFETY: the handle is this library's, and there is a word for each value.
        let status = unsafe {
            match access {
                Access::Two(access) => access(self.handle, &raw const reference, 1, values),
                Access::Three(access) => {
                    access(self.handle, &raw const reference, 1, values, count)
                }
            }
        };
        match status {
            0 => Ok(()),
            _ => self.check(&function_name(direction, kind, version), status),
        }
    }
}
