//! The exact sum for a handful of bodies. Past ten, it takes each pair twice, straight from the state,
//! which is quicker than packing them and summing across lanes.

use super::GravityLaw;
use super::pair_lanes::PairLanes;
use crate::forces::Snapshot;
use crate::simd::{InverseSqrt, LANE_NUMBERS, LANES, Simd, Triple, Vector, Whole, with_simd};

pub const MAX_BODIES: usize = 24;

#[derive(Clone, Copy, Debug)]
pub struct FewBodies {
    pub(super) law: GravityLaw,
    pub(super) count: usize,
}

impl FewBodies {
    pub(super) fn add(self, now: &Snapshot, accelerations: &mut [&mut [f64]; 3]) -> f64 {
        let add = match self.count {
            _ if now.wants_potential => Self::add_twice::<true>,
            3 => Self::add_once::<3>,
            4 => Self::add_once::<4>,
            5 => Self::add_once::<5>,
            6 => Self::add_once::<6>,
            7 => Self::add_once::<7>,
            8 => Self::add_once::<8>,
            9 => Self::add_once::<9>,
            10 => Self::add_once::<10>,
            _ => Self::add_twice::<false>,
        };
        add(self, now, accelerations)
    }

    /// Takes each pair once, and finds no energy.
    fn add_once<const COUNT: usize>(self, now: &Snapshot, sums: &mut [&mut [f64]; 3]) -> f64 {
        with_simd!(now.workers.isa, simd => {
            let pairs = PairLanes::<COUNT>::new(simd, self.law, now.positions, now.masses);
            pairs.add_to::<_, 0>(simd, now.positions, sums);
            // The last two bodies fit in the first part of a vector.
            if let Some(part) = simd.parts().next().filter(|_| COUNT > LANES) {
                pairs.add_to::<_, LANES>(part, now.positions, sums);
            }
        });
        0.0
    }

    fn add_twice<const ENERGY: bool>(
        self,
        now: &Snapshot,
        accelerations: &mut [&mut [f64]; 3],
    ) -> f64 {
        with_simd!(now.workers.isa, simd => self.add_with::<_, ENERGY>(simd, now, accelerations))
    }

    #[inline(always)]
    fn add_with<S: Whole, const ENERGY: bool>(
        self,
        simd: S,
        now: &Snapshot,
        accelerations: &mut [&mut [f64]; 3],
    ) -> f64 {
        let FewBodies { law, count } = self;
        let [x, y, z] = now.positions;
        let mut energy = 0.0;
        let bodies = [&x[..count], &y[..count], &z[..count], &now.masses[..count]];
        for first in (0..count).step_by(LANES) {
            let mut energies = [0.0; LANES];
            for simd in simd.parts_of(count - first) {
                let targets = Targets { simd, law, first, bodies };
                let (pull, potential) = targets.sum::<ENERGY>(simd.load3_at(&now.positions, first));
                for (axis, pull) in accelerations.iter_mut().zip(pull.0) {
                    simd.load_at(axis, first)
                        .plus(simd.splat(law.constant), pull)
                        .store_at(axis, first);
                }
                (potential * simd.load_at(now.masses, first)).store(&mut energies);
            }
            if ENERGY {
                energy -= 0.5 * law.constant * simd.load(&energies).sum();
            }
        }
        energy
    }
}

struct Targets<'a, S> {
    simd: S,
    law: GravityLaw,
    /// The id in lane 0.
    first: usize,
    /// Every x, y, z and mass.
    bodies: [&'a [f64]; 4],
}

impl<S: Simd> Targets<'_, S> {
    /// The pull and the potential, which are zero in lanes with no body.
    #[inline(always)]
    fn sum<const ENERGY: bool>(&self, positions: Triple<S>) -> (Triple<S>, Vector<S>) {
        let Targets { simd, law, bodies: [x, y, z, masses], .. } = *self;
        let mut pull = simd.splat3([0.0; 3]);
        let mut potential = simd.splat(0.0);
        for next in 1..x.len() {
            let sources = Triple([self.other(x, next), self.other(y, next), self.other(z, next)]);
            let d = sources - positions;
            let mass = self.other(masses, next);
            let root = InverseSqrt::of(d.length_squared_plus(simd.splat(law.softening_squared)));
            pull = pull.plus(mass * root.inverse_cubed(simd), d);
            if ENERGY {
                potential = potential.plus(mass, root.inverse(simd));
            }
        }
        let ids = self.ids();
        let end = simd.splat(x.len() as u32 as f64);
        let [x, y, z] = pull.0;
        (
            Triple([x.where_less(ids, end), y.where_less(ids, end), z.where_less(ids, end)]),
            potential.where_less(ids, end),
        )
    }

    #[inline(always)]
    fn ids(&self) -> Vector<S> {
        self.simd.load(&LANE_NUMBERS) + self.simd.splat(self.first as u32 as f64)
    }

    /// Each lane skips its own body: it takes those before it, and then those after.
    #[inline(always)]
    fn other(&self, values: &[f64], next: usize) -> Vector<S> {
        let simd = self.simd;
        let before = values[next - 1];
        let after = values[next];
        self.ids().choose_less(
            simd.splat(next as u32 as f64),
            simd.splat(after),
            simd.splat(before),
        )
    }
}
