//! Errors that name the place and the remedy.
//!
//! Every crate that reads the user's input returns this one [`Error`]. It starts as a message and a
//! remedy, and callers add context, a tick or an excerpt of the file as it passes up. Its text is
//! cleaned on the way in, so it is always safe to print.

use std::fmt;
use std::ops::Range;

use evenstep_core::TimeError;

use crate::excerpt::Excerpt;
use crate::printable;

/// A result whose error is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A model, setting, method, path or checkpoint was refused.
    BadInput,
    /// The run reached an infinity or a NaN.
    NotFinite,
    /// An implicit method found no solution for a step, or the events in a step did not end.
    NoConvergence,
    /// Output or a checkpoint could not be written.
    WriteFailed,
    /// Whatever was reading the output stopped.
    OutputClosed,
    /// A callback stopped a check, a comparison, or a sweep before its start.
    Interrupted,
    /// A replay differs from its log, or the log lacks a part of its run.
    NotReproduced,
    /// A controller in lockstep did not reply in time.
    NoReply,
    /// An FMU that runs as a block reported an error.
    FmuFailed,
}

/// A failure. It displays as the message, the line of the model that it concerns, and the remedy.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: String,
    excerpt: Option<Excerpt>,
    tick: Option<u64>,
    is_of_system: bool,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>, help: impl Into<String>) -> Error {
        let message = printable(&message.into());
        let help = printable(&help.into());
        Error(Box::new(Details {
            kind,
            message,
            help,
            excerpt: None,
            tick: None,
            is_of_system: false,
        }))
    }

    #[doc(hidden)]
    pub fn of_kind(mut self, kind: ErrorKind) -> Error {
        self.0.kind = kind;
        self
    }

    #[doc(hidden)]
    pub fn input(message: impl Into<String>, help: impl Into<String>) -> Error {
        Error::new(ErrorKind::BadInput, message, help)
    }

    #[doc(hidden)]
    pub fn endless() -> Error {
        let help = "give a duration or a number of steps, under [run] or as a setting";
        Error::input("the run has no end", help)
    }

    #[doc(hidden)]
    pub fn interrupted() -> Error {
        Error::new(ErrorKind::Interrupted, "interrupted", "let it run to its end")
    }

    /// `what` is the kind of thing that `name` should have been, such as "parameter".
    #[doc(hidden)]
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        const MAX_LISTED: usize = 16;
        let known: Vec<&str> = known.into_iter().collect();
        let help = match crate::nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => format!("there are no {what}s here"),
            None if known.len() > MAX_LISTED => {
                format!("the {what}s are {}, …", known[..MAX_LISTED].join(", "))
            }
            None => format!("the {what}s are {}", known.join(", ")),
        };
        Error::input(format!("unknown {what} `{name}`"), help)
    }

    /// Marks an error that comes from a file or the operating system, and so might not happen
    /// again.
    #[doc(hidden)]
    pub fn of_system(mut self) -> Error {
        self.0.is_of_system = true;
        self
    }

    #[doc(hidden)]
    pub fn is_of_system(&self) -> bool {
        self.0.is_of_system
    }

    #[doc(hidden)]
    pub fn at_tick(mut self, tick: u64) -> Error {
        self.0.tick = Some(tick);
        self
    }

    #[doc(hidden)]
    pub fn with_help(mut self, help: &str) -> Error {
        self.0.help = printable(help);
        self
    }

    /// Adds lines of code to the remedy, for the user to copy.
    #[doc(hidden)]
    pub fn with_code(mut self, code: &str) -> Error {
        for line in code.lines() {
            self.0.help += "\n";
            self.0.help += &printable(line);
        }
        self
    }

    /// Says what the message is about.
    #[doc(hidden)]
    pub fn within(mut self, context: &str) -> Error {
        self.0.message = format!("{}: {}", printable(context), self.0.message);
        self
    }

    /// Adds another signal that is not finite, which is likely the cause.
    #[doc(hidden)]
    pub fn after(mut self, signal: &str, value: f64) -> Error {
        self.0.message = format!("{}, and `{signal}` is {value}", self.0.message);
        self
    }

    /// Points at `span`, in bytes, of the text of `file`.
    #[doc(hidden)]
    pub fn at(mut self, file: &str, text: &str, span: Range<usize>) -> Error {
        self.0.excerpt = Some(Excerpt::new(file, text, span));
        self
    }

    /// Without the line of the model that it concerns.
    #[doc(hidden)]
    pub fn without_excerpt(mut self) -> Error {
        self.0.excerpt = None;
        self
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> &str {
        &self.0.help
    }

    /// The line and the column in the model file, each counted from 1, the column in characters.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.0.excerpt.as_ref().map(|excerpt| (excerpt.line, excerpt.column))
    }

    /// The first tick that a failed run could not compute.
    pub fn tick(&self) -> Option<u64> {
        self.0.tick
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if let Some(excerpt) = &self.0.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        write!(f, "\nhelp: {}", self.0.help)
    }
}

/// As `Display`, because that is what `main` and `unwrap` should show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<TimeError> for Error {
    fn from(error: TimeError) -> Error {
        let message = match error {
            TimeError::TooManySteps => "the run is too long",
            _ => "this is not a usable time",
        };
        Error::input(message, error.to_string())
    }
}
