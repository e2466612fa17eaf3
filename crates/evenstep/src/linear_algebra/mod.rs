//! Small dense matrices, for `check`, `trim`, `linearise` and `fit`.
//!
//! It is written here so that its bits, and so each verdict and each fitted value, are the same on
//! every processor.

mod complex;
mod eigen;
mod matrix;
mod qr;

pub use complex::{Complex, argument, modulus, on_unit_circle, solve_complex};
pub use matrix::{Matrix, dot, norm};
pub use qr::Qr;
