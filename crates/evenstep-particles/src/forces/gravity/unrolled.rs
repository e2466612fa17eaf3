//! The steps of two to eight bodies that feel nothing but each other. They have the bits of the
//! general loop, whose bookkeeping would cost as much as the forces.
//! The state stays in registers.

use evenstep_core::internal::all_finite;

use super::pair_lanes::PairLanes;
use super::{FewBodies, GravityLaw};
use crate::simd::{Isa, LANES, Lanes, Whole, with_simd};

/// Some steps of a splitting method, whose kicks and drifts alternate and are fractions of `dt`.
pub struct Splitting {
    pub kicks: &'static [f64],
    pub drifts: &'static [f64],
    pub dt: f64,
    pub steps: u64,
}

impl FewBodies {
    /// Takes the steps, and returns true; or returns false and changes nothing, if there are too
    /// many bodies or the result is not finite. The general loop then finds the tick at fault.
    pub fn fly(self, isa: Isa, masses: &[f64], state: &mut [f64], splitting: &Splitting) -> bool {
        let ([x, y, z, vx, vy, vz], Some(masses)) = (state.as_chunks_mut().0, masses.first_chunk())
        else {
            return false;
        };
        let mut moved = [[*x, *y, *z], [*vx, *vy, *vz]];
        let step = match self.count {
            2 => step::<2>,
            3 => step::<3>,
            4 => step::<4>,
            5 => step::<5>,
            6 => step::<6>,
            7 => step::<7>,
            8 => step::<8>,
            _ => return false,
        };
        step(isa, self.law, masses, &mut moved, splitting);
        let is_finite = all_finite(moved.as_flattened().as_flattened());
        if is_finite {
            [[*x, *y, *z], [*vx, *vy, *vz]] = moved;
        }
        is_finite
    }
}

fn step<const COUNT: usize>(
    isa: Isa,
    law: GravityLaw,
    masses: &Lanes,
    state: &mut [[Lanes; 3]; 2],
    splitting: &Splitting,
) {
    with_simd!(isa, simd => step_with::<_, COUNT>(simd, law, masses, state, splitting));
}

#[inline(always)]
fn step_with<S: Whole, const COUNT: usize>(
    simd: S,
    law: GravityLaw,
    masses: &Lanes,
    [positions, velocities]: &mut [[Lanes; 3]; 2],
    splitting: &Splitting,
) {
    let mut x = simd.load3(positions);
    let mut v = simd.load3(velocities);
    let mut a = simd.splat3([0.0; 3]);
    let mut forces_are_current = false;
    for _ in 0..splitting.steps {
        for (index, &kick) in splitting.kicks.iter().enumerate() {
            if kick != 0.0 {
                if !forces_are_current {
                    let mut axes = [[0.0; LANES]; 3];
                    x.store(&mut axes);
                    let axes = [&axes[0][..], &axes[1], &axes[2]];
                    let pairs = PairLanes::<COUNT>::new(simd, law, axes, masses);
                    a = pairs.added::<S, 0>(simd, x, simd.splat3([0.0; 3]));
                    forces_are_current = true;
                }
                v = v.plus(simd.splat(splitting.dt * kick), a);
            }
            if let Some(drift) = splitting.drifts.get(index) {
                x = x.plus(simd.splat(splitting.dt * drift), v);
                forces_are_current = false;
            }
        }
    }
    x.store(positions);
    v.store(velocities);
}
