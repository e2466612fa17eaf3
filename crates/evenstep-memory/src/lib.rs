//! Whether a large allocation fits in memory, found before it is made.
//!
//! Linux grants far more than it has, and kills the program when the pages are filled. So this asks
//! what the machine has available, and what is left under each cgroup that holds the process, which
//! is how Slurm, systemd and containers set their limits. Swap does not count.
//!
//! This crate serves the `evenstep` crates, and may change in any release.
#![warn(missing_docs)]

mod cgroup;
mod kernel_file;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};

/// Less than this is granted without a look, which would take about as long as filling it.
const SMALL: u64 = 4 << 20;

/// Why an allocation does not fit. As text, it is a clause for an error's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// The machine has too little memory available.
    Machine {
        /// The most bytes that would fit.
        usable: u64,
    },
    /// A cgroup's limit leaves too little.
    Cgroup {
        /// The most bytes that would fit.
        usable: u64,
        /// The group's folder.
        folder: PathBuf,
    },
    /// The allocator refuses, as it does under `ulimit -v`.
    Refused,
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Shortage::Machine { usable } => {
                write!(f, "this machine has {:.2} GB to spare", *usable as f64 / 1e9)
            }
            Shortage::Cgroup { usable, folder } => write!(
                f,
                "the memory limit of this job, service or container leaves {:.2} GB to spare \
                 (see {})",
                *usable as f64 / 1e9,
                folder.display()
            ),
            Shortage::Refused => f.write_str("the system refuses that much"),
        }
    }
}

/// Says whether so many more bytes can be allocated and filled.
///
/// Memory that is reserved but not yet filled counts as free, so ask once for the whole of a result.
pub fn check(bytes: u64) -> Result<(), Shortage> {
    if bytes < SMALL {
        return Ok(());
    }
    check_limits(Path::new("/"), bytes)?;
    #[cfg(not(target_os = "linux"))]
    check_machine(bytes)?;
    check_address_space(bytes)
}

/// macOS and Windows would swap for a long time before they refused.
#[cfg(not(target_os = "linux"))]
fn check_machine(bytes: u64) -> Result<(), Shortage> {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    // On macOS, `available_memory` also counts the pages that other programs are using.
    let usable = usable_part(system.total_memory().saturating_sub(system.used_memory()));
    let is_short = sysinfo::IS_SUPPORTED_SYSTEM && usable < bytes;
    if is_short { Err(Shortage::Machine { usable }) } else { Ok(()) }
}

/// `root` holds `proc` and `sys`. A system without them sets no limit here.
fn check_limits(root: &Path, bytes: u64) -> Result<(), Shortage> {
    let meminfo = kernel_file::read(&root.join("proc/meminfo"));
    let machine = kernel_file::field(&meminfo, "MemAvailable:")
        .map(|kibibytes| usable_part(kibibytes.saturating_mul(1024)));
    let tightest_group = cgroup::groups_of_process(root)
        .into_iter()
        .filter_map(|group| Some((usable_part(group.available()?), group.folder)))
        .min();
    match (tightest_group, machine) {
        (Some((usable, folder)), _) if usable < bytes.min(machine.unwrap_or(u64::MAX)) => {
            Err(Shortage::Cgroup { usable, folder })
        }
        (_, Some(usable)) if usable < bytes => Err(Shortage::Machine { usable }),
        _ => Ok(()),
    }
}

/// A tenth is left for the rest of the program, and because what is available is an estimate.
fn usable_part(available: u64) -> u64 {
    available - available / 10
}

/// Reserves the bytes without filling them, and frees them again.
fn check_address_space(bytes: u64) -> Result<(), Shortage> {
    let bytes = usize::try_from(bytes).map_err(|_| Shortage::Refused)?;
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes).map_err(|_| Shortage::Refused)?;
    // The optimiser may otherwise drop an allocation that is never used, and assume that it worked.
    std::hint::black_box(trial);
    Ok(())
}
