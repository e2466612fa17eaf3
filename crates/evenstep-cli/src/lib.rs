//! The `evenstep` command. It reads flags, calls the library and prints the result, and computes
//! nothing itself.
//!
//! `commands` lists the commands, and each has a module of its own. They share `arguments`, `outputs`,
//! `progress`, `summary`, `terminal` and `failure`. This is a library so that the Python package
//! can offer the same command.

mod arguments;
mod check;
mod commands;
mod compare;
mod export;
mod failure;
mod fit;
mod gallery;
mod inspect;
mod linearise;
mod live;
mod methods;
mod outputs;
mod plot;
mod progress;
mod replay;
mod run;
mod signals;
mod summary;
mod sweep;
mod terminal;
mod test;
mod trim;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};

use commands::{Arguments, Command};
use terminal::{eprint_line, print};

/// Runs the command line, whose first word is the program's name, and returns its exit status.
#[doc(hidden)]
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { failure::BAD_INPUT } else { 0 };
        }
    };
    let outcome = match arguments.command {
        Command::Run(options) => run::run(&options),
        Command::Check(options) => check::check(&options),
        Command::Compare(options) => compare::compare(&options),
        Command::Sweep(options) => sweep::sweep(&options),
        Command::Export(options) => export::export(&options),
        Command::Trim(options) => trim::trim(&options),
        Command::Linearise(options) => linearise::linearise(&options),
        Command::Fit(options) => fit::fit(&options),
        Command::Test(options) => test::test(&options),
        Command::Live(options) => live::live(&options),
        Command::Replay(options) => replay::replay(&options),
        Command::Inspect(options) => inspect::inspect(&options),
        Command::Methods { json } => print(&if json { methods::json() } else { methods::table() }),
        Command::New(options) => gallery::new(&options),
        Command::Schema => print(&evenstep::Model::json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "evenstep", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    };
    let Err(failure) = outcome else { return 0 };
    if !failure.text.is_empty() {
        eprint_line(&failure.text);
    }
    failure.status
}

/// Makes the manual's Rust examples doctests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/control.md")]
#[doc = include_str!("../../../docs/live.md")]
struct Manual;
