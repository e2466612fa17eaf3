//! The ways to run a tape.

use std::fmt;

/// What executes a model's arithmetic. Every back end gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// An interpreter, which runs anywhere.
    Portable,
    /// Machine code for AArch64 processors, on Linux and macOS.
    Neon,
    /// Machine code for x86-64 processors with AVX2 and FMA.
    Avx2,
    /// Machine code for x86-64 processors with AVX-512 F and DQ.
    Avx512,
}

impl Backend {
    /// Every back end, whether or not this machine has it.
    pub const ALL: &'static [Backend] =
        &[Backend::Portable, Backend::Neon, Backend::Avx2, Backend::Avx512];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Portable => "portable",
            Backend::Neon => "neon",
            Backend::Avx2 => "avx2",
            Backend::Avx512 => "avx512",
        }
    }

    /// Whether this processor has the instructions, and this system lets a program write code.
    pub fn is_available(self) -> bool {
        self == Backend::Portable || crate::emitter::can_run(self)
    }

    /// The fastest that is available.
    pub fn best() -> Backend {
        let available = Backend::ALL.iter().copied().rfind(|backend| backend.is_available());
        available.unwrap_or(Backend::Portable)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
