//! Locks the program's code and data in memory, so that no tick waits for a page to be read in.
//!
//! `mlockall` would be one call, but it charges all the address space to the `memlock` limit, and
//! most of that holds nothing: glibc reserves 64 MiB for each thread's heap. So this locks the
//! mappings one by one. It leaves later ones unlocked, since past the limit they would fail.

use std::io;
use std::ops::Range;

use crate::refusal::Refusal;
use crate::system;

/// Another thread may unmap some memory after it was listed, and then the list is read again.
const ATTEMPTS: usize = 3;
const MIB: usize = 1 << 20;

/// Locks all that is needed, or nothing.
pub fn lock_memory() -> Result<(), Refusal> {
    for _ in 1..ATTEMPTS {
        if attempt().is_ok() {
            return Ok(());
        }
    }
    attempt()
}

fn attempt() -> Result<(), Refusal> {
    let map = system::memory_map()
        .map_err(|error| Refusal::new("locked memory", &error, "mount /proc"))?;
    let ranges: Vec<Range<usize>> = map.lines().filter_map(needed_range).collect();
    ranges.iter().try_for_each(system::lock).map_err(|error| {
        ranges.iter().for_each(system::unlock);
        refusal(ranges.iter().map(Range::len).sum(), &error)
    })
}

/// The addresses in a line of `/proc/self/maps`, if a step could touch them.
fn needed_range(line: &str) -> Option<Range<usize>> {
    let mut fields = line.split_whitespace();
    let (start, end) = fields.next()?.split_once('-')?;
    let is_readable = fields.next()?.starts_with('r');
    // `[vdso]`, `[vvar]` and `[vsyscall]` are the kernel's, and never paged out. `[stack]` is the
    // main thread's, which does not step, and would crash if it grew past the limit while locked.
    let name = fields.nth(3).unwrap_or_default();
    if !is_readable || name.starts_with("[v") || name == "[stack]" {
        return None;
    }
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}

fn refusal(bytes: usize, error: &io::Error) -> Refusal {
    // The next run will not need exactly as much.
    let limit = (bytes + bytes / 10).next_multiple_of(MIB);
    let remedy = format!(
        "raise `memlock` to {} (KiB) in /etc/security/limits.conf, or give Docker \
         `--ulimit memlock={limit}`",
        limit / 1024
    );
    Refusal::new(&format!("locking {} MiB of memory", bytes.div_ceil(MIB)), error, &remedy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_data_are_needed_and_reserved_address_space_is_not() {
        let map = "\
            00400000-00500000 r-xp 00001000 fe:00 12     /opt/my tools/evenstep\n\
            00600000-00621000 rw-p 00000000 00:00 0      [heap]\n\
            10000000-10021000 rw-p 00000000 00:00 0 \n\
            10021000-14000000 ---p 00000000 00:00 0 \n\
            70000000-70021000 rw-p 00000000 00:00 0      [stack]\n\
            70030000-70034000 r--p 00000000 00:00 0      [vvar]\n";
        let ranges: Vec<_> = map.lines().filter_map(needed_range).collect();
        assert_eq!(ranges, [0x400000..0x500000, 0x600000..0x621000, 0x10000000..0x10021000]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_refusal_gives_a_limit_that_is_enough_in_each_tools_unit() {
        let Refusal { message, remedy } = refusal(14 * MIB, &io::ErrorKind::OutOfMemory.into());
        assert!(message.starts_with("locking 14 MiB of memory was refused"), "{message}");
        assert!(remedy.contains("to 16384 (KiB)") && remedy.contains("=16777216`"), "{remedy}");
    }
}
