//! Each system's clock, scheduler and locked memory. What one does not offer comes from `portable`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
// A system that has its own version of an item leaves that one unused.
#[cfg(not(target_os = "linux"))]
#[allow(dead_code)]
mod portable;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
pub use portable::*;
#[cfg(windows)]
pub use windows::*;
