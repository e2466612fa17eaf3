//! Particles under gravity, pair potentials, springs and fields, with the same bits on any vector
//! width and any number of threads.
//!
//! ```
//! use evenstep_particles::{Gravity, Group, Method, Scene};
//!
//! let binary = Group::new([[-0.5, 0.0, 0.0], [0.5, 0.0, 0.0]])
//!     .name("stars")
//!     .mass(0.5)
//!     .velocities([[0.0, -0.5, 0.0], [0.0, 0.5, 0.0]]);
//! let scene = Scene::new().group(binary).force(Gravity::new(1.0));
//! let mut world = scene.start(Method::BlanesMoan4, "0.01".parse()?)?;
//! world.step(100)?;
//! assert!((world.get("stars[1].x")? - 0.5 * evenstep_core::maths::cos(1.0)).abs() < 1e-10);
//! assert!((world.get("energy")? + 0.125).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where things are
//!
//! A [`Scene`] only describes. Starting it checks the description and builds a [`World`], which
//! steps. To follow one step, read `world/stepping.rs`, then `world/dynamics.rs`, then any force.
//!
//! | Module | Its job |
//! |---|---|
//! | `scene`, `obstacle`, `mesh` | The description, and the placing of particles |
//! | `world` | The state, the stepping loop, and the reading of signals |
//! | `forces` | Gravity, pair potentials, fluids, springs and fields |
//! | `constraints` | Contacts and rods, which act by impulses |
//! | `drivers` | The courses of obstacles and pins that move |
//! | `shape`, `roster`, `signal` | Where each number is in the state, and what it is called |
//! | `space`, `vector`, `box_tree`, `simd`, `workers` | Geometry, vector instructions and threads |
#![warn(missing_docs)]

mod box_tree;
mod constraints;
mod dependence;
mod drivers;
mod error;
mod forces;
mod mesh;
mod obstacle;
mod roster;
mod scene;
mod shape;
mod signal;
mod simd;
mod space;
mod vector;
mod workers;
mod world;

pub use constraints::{Contacts, Rods};
pub use drivers::Pins;
pub use error::Error;
pub use evenstep_core::{Method, Time};
pub use evenstep_tape::Backend;
pub use forces::{Edge, Field, Fluid, Force, Gravity, LennardJones, Pair, Springs};
pub use obstacle::Obstacle;
pub use scene::{Group, Inertia, Lattice, Scene};
pub use world::World;

/// What the `evenstep` crate builds on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::constraints::REPORTS;
    pub use crate::error::{Fault, Part};
    pub use crate::scene::{ObstacleOutline, Outline, Surface};
    pub use crate::signal::{COLUMNS, ON_REQUEST, Readable, Signal, TOTALS};
    pub use crate::world::{Freedom, Lookout, Mark, MissedImpulse, Moon, Prospects, Tangent};
}
