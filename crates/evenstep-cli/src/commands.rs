//! The list of commands. Each has a module of its own, with its flags.

use clap::{Parser, Subcommand};

use crate::check::CheckOptions;
use crate::compare::CompareOptions;
use crate::export::ExportOptions;
use crate::fit::FitOptions;
use crate::gallery::NewOptions;
use crate::inspect::InspectOptions;
use crate::linearise::LineariseOptions;
use crate::live::LiveOptions;
use crate::replay::ReplayOptions;
use crate::run::RunOptions;
use crate::sweep::SweepOptions;
use crate::test::TestOptions;
use crate::trim::TrimOptions;

/// A fixed-time-step simulator: equations and particles at compiled speed, with the same bits on every run.
#[derive(Parser)]
#[command(
    name = "evenstep",
    version,
    after_help = "To begin: evenstep new && evenstep run spring.toml"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate a model as fast as possible
    Run(Box<RunOptions>),
    /// Say whether a model's step can be trusted, and which step can
    Check(Box<CheckOptions>),
    /// Put methods and steps side by side, to one end time
    Compare(Box<CompareOptions>),
    /// Run a model for many sets of parameters: a grid, a table, or random draws
    Sweep(Box<SweepOptions>),
    /// Find a steady state, and the parameters or inputs that hold it
    Trim(Box<TrimOptions>),
    /// Give a model's matrices and poles about one point, or a loop's margins
    #[command(alias = "linearize")]
    Linearise(Box<LineariseOptions>),
    /// Find the parameters that fit a log, or that minimise any other metric
    Fit(Box<FitOptions>),
    /// Write a model as C that needs no library, or as an FMU, with the same bits
    Export(Box<ExportOptions>),
    /// Judge a model's requirements in each of its scenarios, allowing for the step's error
    Test(Box<TestOptions>),
    /// Run a model against the wall clock: watch it, talk to it, and log it
    Live(Box<LiveOptions>),
    /// Repeat a logged live run, bit for bit
    Replay(Box<ReplayOptions>),
    /// Show how a data file is read, and the table that names it in a model
    Inspect(Box<InspectOptions>),
    /// List the integration methods
    Methods {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Write a starter model from the gallery
    New(NewOptions),
    /// Print the JSON Schema of model files, for your editor
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}
