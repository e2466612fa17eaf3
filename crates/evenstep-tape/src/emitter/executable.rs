//! Runs emitted code, and holds the two functions that the code calls.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use evenstep_core::internal::{Real, SlowPath};

use super::Code;
use super::pages::CodePages;
use super::registers::LOOPS_VECTOR;
use crate::backend::Backend;
use crate::buffer::Buffer;
use crate::kernel::{Lanes, Memory, Shape};
use crate::loops::Loops;
use crate::tape::Tape;

/// Gives an item the calling convention of emitted code. On x86-64 that is System V's, on Windows too.
macro_rules! in_emitted_convention {
    ([$($before:tt)*] $($after:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        $($before)* extern "sysv64" $($after)*
        #[cfg(not(target_arch = "x86_64"))]
        $($before)* extern "C" $($after)*
    };
}

in_emitted_convention! {
    [type Entry = unsafe] fn(*mut f64, *const f64, *mut f64, usize, *mut f64, *const f64);
}

#[cfg(target_arch = "x86_64")]
fn has_instructions(backend: Backend) -> bool {
    let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    let avx512 = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
    match backend {
        Backend::Portable | Backend::Neon => false,
        Backend::Avx2 => avx2,
        Backend::Avx512 => avx2 && avx512,
    }
}

/// Every AArch64 processor has NEON. `pages` flushes the instruction cache on Unix alone.
#[cfg(not(target_arch = "x86_64"))]
fn has_instructions(backend: Backend) -> bool {
    backend == Backend::Neon && cfg!(all(target_arch = "aarch64", target_endian = "little", unix))
}

pub fn can_run(backend: Backend) -> bool {
    static PERMITTED: OnceLock<bool> = OnceLock::new();
    has_instructions(backend) && *PERMITTED.get_or_init(|| CodePages::new(&[0; 4]).is_some())
}

#[derive(Debug)]
pub struct Executable {
    pages: CodePages,
    constants: Buffer,
    scratch: Buffer,
    shape: Shape,
    /// The kernels of its loops, and the place in scratch at which the code looks for their address.
    loops: Option<(Box<Loops>, usize)>,
}

impl Executable {
    pub fn new(tape: &Tape, lanes: Lanes, stride: usize, backend: Backend) -> Option<Executable> {
        let code = can_run(backend).then(|| super::emit(tape, lanes, stride, backend))??;
        Executable::of(&code, backend)
    }

    /// `code` is for this back end, which can run.
    pub(super) fn of(code: &Code, backend: Backend) -> Option<Executable> {
        assert!(code.shape.extent.outputs == 0 || code.shape.lanes.runs().is_none());
        let lanes = code.vector.lanes();
        let loops = || Box::new(Loops::new(&code.loops, lanes, backend));
        Some(Executable {
            loops: (!code.loops.is_empty()).then(|| (loops(), LOOPS_VECTOR * lanes)),
            pages: CodePages::new(&code.bytes)?,
            constants: Buffer::from(&code.constants[..]),
            scratch: Buffer::zeros(code.scratch),
            shape: code.shape,
        })
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    #[inline]
    pub fn run(&mut self, memory: Memory, passes: usize) {
        if passes == 0 {
            return;
        }
        let Shape { extent, width, stride, .. } = self.shape;
        let rows = passes.saturating_mul(self.shape.rows_per_pass());
        let holds = |length: usize, columns: usize| {
            columns == 0 || length >= rows.saturating_add((columns - 1) * stride)
        };
        assert!(memory.cells.len() >= extent.cells * width);
        assert!(holds(memory.inputs.len(), extent.inputs));
        assert!(holds(memory.outputs.len(), extent.outputs));
        if let Some((loops, place)) = &mut self.loops {
            let address = std::ptr::from_mut::<Loops>(loops).expose_provenance();
            self.scratch[*place] = f64::from_bits(address as u64);
        }
        // SAFETY: the pages hold a whole function with this signature, made of instructions that
        // `can_run` found on this processor. It makes `passes` passes, at least one, and touches
        // only the cells and columns within `extent`, which the assertions show the slices hold,
        // and its own scratch and constants, which were allocated to the sizes that it asked for.
        // It masks each index into a table to that table's padded length, or finds it by bisection.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.pages.start());
            entry(
                memory.cells.as_mut_ptr(),
                memory.inputs.as_ptr(),
                memory.outputs.as_mut_ptr(),
                passes,
                self.scratch.as_mut_ptr(),
                self.constants.as_ptr(),
            );
        }
    }
}

in_emitted_convention! {
    [
        /// Runs one of a kernel's loops on its cells in `scratch`.
        ///
        /// # Safety
        /// `scratch` is that of an [`Executable`] with loops, whose `run` is waiting for this call, and
        /// whose vectors have so many `lanes`.
        pub unsafe
    ]
    fn run_loop(call: u32, scratch: *mut f64, lanes: usize) {
        let place = LOOPS_VECTOR * lanes;
        // SAFETY: `run` has just written the address of its `Loops` at this place, and does not touch
        // them until the code returns. The scratch was sized to hold their cells after that vector.
        let (loops, cells) = unsafe {
            let address = scratch.add(place).read().to_bits() as usize;
            let loops = &mut *std::ptr::with_exposed_provenance_mut::<Loops>(address);
            let length = loops.cell_count() * lanes;
            (loops, std::slice::from_raw_parts_mut(scratch.add(place + lanes), length))
        };
        loops.run(call, cells);
    }
}

in_emitted_convention! {
    [
        /// Replaces the first of three vectors by what `routine` makes of it and of the second, in the
        /// lanes where the third is set.
        ///
        /// # Safety
        /// `vectors` points at `3 * lanes` doubles that nothing else is using.
        pub unsafe
    ]
    fn call_masked_lanes(routine: SlowPath, vectors: *mut f64, lanes: usize) {
        // SAFETY: emitted code passes its scratch, which begins with three vectors, and waits.
        let values = unsafe { std::slice::from_raw_parts_mut(vectors, 3 * lanes) };
        for lane in 0..lanes {
            values[lane] =
                values[2 * lanes + lane].call_where(routine, values[lanes + lane], values[lane]);
        }
    }
}
