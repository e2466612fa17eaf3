//! Memory that holds machine code. No thread can both write it and run it.
#![allow(unsafe_code)]

pub use system::CodePages;

#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod system {
    use memmap2::{Mmap, MmapMut};

    #[derive(Debug)]
    pub struct CodePages(Mmap);

    impl CodePages {
        /// `None` if the system does not let this program write code.
        pub fn new(code: &[u8]) -> Option<CodePages> {
            let mut pages = MmapMut::map_anon(code.len()).ok()?;
            pages.copy_from_slice(code);
            let pages = pages.make_exec().ok()?;

            // On AArch64, the instruction cache does not see what is written as data.
            #[cfg(all(target_arch = "aarch64", unix))]
            {
                unsafe extern "C" {
                    /// In the compiler's runtime library.
                    fn __clear_cache(start: *const u8, end: *const u8);
                }
                let range = pages.as_ptr_range();
                // SAFETY: the range is mapped, and the call changes none of its bytes.
                unsafe { __clear_cache(range.start, range.end) };
            }
            Some(CodePages(pages))
        }

        pub fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }
    }
}

/// Apple's rules are in "Porting just-in-time compilers to Apple silicon". A program with the hardened
/// runtime may be killed for running pages that lack `MAP_JIT`. With that flag it is only refused the
/// pages, unless it is entitled to them, and then the interpreter serves.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use std::ffi::c_void;
    use std::ptr::{null_mut, with_exposed_provenance, with_exposed_provenance_mut};

    unsafe extern "C" {
        fn sys_icache_invalidate(start: *mut c_void, length: usize);
    }

    #[derive(Debug)]
    pub struct CodePages {
        address: usize,
        length: usize,
    }

    impl CodePages {
        /// `None` if the system does not let this program write code.
        pub fn new(code: &[u8]) -> Option<CodePages> {
            let length = code.len();
            let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
            // SAFETY: a new anonymous mapping overlaps nothing.
            let start = unsafe { libc::mmap(null_mut(), length, access, flags, -1, 0) };
            if start == libc::MAP_FAILED {
                return None;
            }
            // SAFETY: the mapping has room for the code. The switch between writing such pages and
            // running them is this thread's own, and the thread runs none before it switches back.
            unsafe {
                libc::pthread_jit_write_protect_np(0);
                start.cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), length);
                libc::pthread_jit_write_protect_np(1);
                sys_icache_invalidate(start, length);
            }
            Some(CodePages { address: start.expose_provenance(), length })
        }

        pub fn start(&self) -> *const u8 {
            with_exposed_provenance(self.address)
        }
    }

    impl Drop for CodePages {
        fn drop(&mut self) {
            // SAFETY: this is the whole mapping, and code runs only while its owner is borrowed.
            unsafe { libc::munmap(with_exposed_provenance_mut(self.address), self.length) };
        }
    }
}
