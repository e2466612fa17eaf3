//! The models in this folder, for `evenstep new`.
//!
//! This crate serves the `evenstep` command, and may change in any release.

macro_rules! examples {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!($name, ".toml")))),*]
    };
}

/// Each model's name and text. Its first line is a comment that describes it.
pub const EXAMPLES: &[(&str, &str)] = examples![
    "spring",
    "fall",
    "bouncing-ball",
    "kepler",
    "double-pendulum",
    "henon-heiles",
    "lorenz",
    "rlc",
    "kinetics",
    "fpu",
    "heat",
    "car",
    "buck",
    "solar-system",
    "outer-solar-system",
    "figure-eight",
    "cluster",
    "melt",
    "dam-break",
    "floating-ball",
    "cloth",
    "flag",
    "cradle",
    "gas",
    "pile",
    "chain",
    "drape",
    "billiards",
    "drum",
    "hourglass",
    "motor",
    "servo",
    "arm",
    "cart-pole",
    "cart-pole-plant",
    "drone",
    "quadrotor",
    "crane"
];
