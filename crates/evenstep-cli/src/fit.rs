//! `evenstep fit`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Fit, FitVerdict};

use crate::arguments::{Freeing, Overrides, split_names};
use crate::failure::Failure;
use crate::progress::ProgressMonitor;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct FitOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// A parameter to fit, with any bounds, as in k, tau=1:500 or tau=0:; may repeat
    #[arg(long, value_name = "NAME[=LEAST:GREATEST]", required = true)]
    free: Vec<String>,
    /// What to minimise; several must each be an rms at a log's stamps [default: the only metric]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    metric: Vec<String>,
    /// Fit only these scenarios, with commas between [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "scenario")]
    scenarios: Vec<String>,
    /// Search from so many points, of which all but the first are drawn at random
    #[arg(long, value_name = "N", default_value_t = 1)]
    starts: usize,
    /// Write the fitted model (.toml), a page (.html), a figure (.svg) or the results (.json); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides<NoFreeValues>,
}

/// A fit's own `--free` takes that flag, so the free values of its trim are only in the model.
#[derive(Args)]
struct NoFreeValues {}

impl Freeing for NoFreeValues {
    fn names(&self) -> &[String] {
        &[]
    }
}

/// The two ends of `1:500`, of which either may be left out.
fn bounds(text: &str) -> Option<[f64; 2]> {
    let (least, greatest) = text.split_once(':')?;
    let end = |text: &str, open| {
        if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() }
    };
    Some([end(least, f64::NEG_INFINITY)?, end(greatest, f64::INFINITY)?])
}

pub fn fit(options: &FitOptions) -> Result<(), Failure> {
    let mut monitor = ProgressMonitor::new(Instant::now());
    let model = options.overrides.model(&options.model)?;
    let mut fit = Fit::new(&model, &options.overrides.settings()?).starts(options.starts);
    for free in split_names(&options.free) {
        let (name, range) = free.split_once('=').unwrap_or((free, ":"));
        let [least, greatest] = bounds(range).ok_or_else(|| {
            let message =
                format!("`{}` does not give two bounds", evenstep::internal::printable(free));
            Failure::input(&message, "write it like tau=1:500; a first guess is given with `--set`")
        })?;
        fit = fit.free_within(name.trim(), least, greatest);
    }
    fit = options.metric.iter().fold(fit, |fit, name| fit.metric(name));
    fit = options.scenarios.iter().fold(fit, |fit, name| fit.scenario(name));
    fit = options.output.iter().fold(fit, Fit::write_file);
    let outcome = fit.on_progress(|progress| monitor.update(progress)).finish();
    let fitted = monitor.finish(outcome)??;
    print_notes(&fitted.notes);
    print_line(&if options.json { fitted.to_json() } else { fitted.to_string() })?;
    match fitted.verdict {
        FitVerdict::Fitted => Ok(()),
        FitVerdict::Interrupted => Err(monitor.interruption(String::new())),
        _ => Err(Failure::distrust()),
    }
}
