//! Gravity among up to ten bodies, with the bits of `few`. Each pair's distance has one lane, and is
//! found once. The count is a constant, so every shuffle has a fixed pattern.

use super::GravityLaw;
use crate::simd::{InverseSqrt, LANE_NUMBERS, LANES, Lanes, Simd, Triple, Vector};

/// Writes a loop out, so that its counter is a constant.
macro_rules! unrolled {
    ($name:ident in [$($value:literal),*] $body:block) => {$({
        const $name: usize = $value;
        $body
    })*};
}

/// The bodies, with 1/r³ of each pair. The compiler keeps its copy of their positions in registers.
pub struct PairLanes<'a, const COUNT: usize> {
    law: GravityLaw,
    axes: [[f64; COUNT]; 3],
    masses: &'a [f64],
    cubes: [Lanes; 6],
}

impl<'a, const COUNT: usize> PairLanes<'a, COUNT> {
    #[inline(always)]
    pub fn new<S: Simd>(
        simd: S,
        law: GravityLaw,
        [x, y, z]: [&[f64]; 3],
        masses: &'a [f64],
    ) -> Self {
        let axes = [of_bodies(x), of_bodies(y), of_bodies(z)];
        let mut cubes = [[0.0; LANES]; 6];
        unrolled!(VECTOR in [0, 1, 2, 3, 4, 5] {
            if const { LANES * VECTOR < pair_number(0, COUNT) } {
                let [first, second] = const { ends(VECTOR, COUNT) };
                let d = shuffled3(simd, &axes, second) - shuffled3(simd, &axes, first);
                let root = InverseSqrt::of(d.length_squared_plus(simd.splat(law.softening_squared)));
                root.inverse_cubed(simd).store(&mut cubes[VECTOR]);
            }
        });
        PairLanes { law, axes, masses: &masses[..COUNT], cubes }
    }

    /// As [`PairLanes::added`], for whole axes in memory.
    #[inline(always)]
    pub fn add_to<S: Simd, const FIRST: usize>(
        &self,
        simd: S,
        positions: [&[f64]; 3],
        [x, y, z]: &mut [&mut [f64]; 3],
    ) {
        let own = simd.load3_at(&positions, FIRST);
        let Triple(sums) = self.added::<S, FIRST>(simd, own, simd.load3_at(&[x, y, z], FIRST));
        sums[0].store_at(x, FIRST);
        sums[1].store_at(y, FIRST);
        sums[2].store_at(z, FIRST);
    }

    /// Adds gravity to the accelerations of the bodies from `FIRST` on, which are at `x`.
    #[inline(always)]
    pub fn added<S: Simd, const FIRST: usize>(
        &self,
        simd: S,
        x: Triple<S>,
        accelerations: Triple<S>,
    ) -> Triple<S> {
        let mut pull = simd.splat3([0.0; 3]);
        unrolled!(NEXT in [1, 2, 3, 4, 5, 6, 7, 8, 9] {
            if const { NEXT < COUNT } {
                let [bodies, pairs] = const { partners(FIRST, NEXT, COUNT) };
                let cubes = shuffled(simd, self.cubes.as_flattened(), pairs);
                let weight = shuffled(simd, self.masses, bodies) * cubes;
                pull = pull.plus(weight, shuffled3(simd, &self.axes, bodies) - x);
            }
        });
        let bodies = simd.splat(COUNT as f64 - FIRST as f64);
        let constant = simd.splat(self.law.constant).where_less(simd.load(&LANE_NUMBERS), bodies);
        accelerations.plus(constant, pull)
    }
}

#[inline(always)]
fn of_bodies<const COUNT: usize>(values: &[f64]) -> [f64; COUNT] {
    *values.first_chunk().expect("each body has a value")
}

#[inline(always)]
fn shuffled<S: Simd>(simd: S, from: &[f64], [a, b, c, d, e, f, g, h]: [usize; LANES]) -> Vector<S> {
    simd.load(&[from[a], from[b], from[c], from[d], from[e], from[f], from[g], from[h]])
}

#[inline(always)]
fn shuffled3<S: Simd, const COUNT: usize>(
    simd: S,
    [x, y, z]: &[[f64; COUNT]; 3],
    order: [usize; LANES],
) -> Triple<S> {
    Triple([shuffled(simd, x, order), shuffled(simd, y, order), shuffled(simd, z, order)])
}

/// A pair's number. They come in the order of their higher bodies.
const fn pair_number(low: usize, high: usize) -> usize {
    high * (high - 1) / 2 + low
}

/// The two bodies in each lane of one vector of pairs. Spare lanes repeat the first pair.
const fn ends(vector: usize, count: usize) -> [[usize; LANES]; 2] {
    let mut ends = [[0; LANES], [1; LANES]];
    let mut low = 0;
    let mut high = 1;
    while high < count {
        let number = pair_number(low, high);
        if number / LANES == vector {
            ends[0][number % LANES] = low;
            ends[1][number % LANES] = high;
        }
        (low, high) = if low + 1 < high { (low + 1, high) } else { (0, high + 1) };
    }
    ends
}

/// For each body from `first` on, the `next`th of the other bodies, from 1; and the number of their pair.
const fn partners(first: usize, next: usize, count: usize) -> [[usize; LANES]; 2] {
    let mut partners = [[0; LANES]; 2];
    let mut lane = 0;
    while lane < LANES && first + lane < count && next < count {
        let own = first + lane;
        (partners[0][lane], partners[1][lane]) = if own < next {
            (next, pair_number(own, next))
        } else {
            (next - 1, pair_number(next - 1, own))
        };
        lane += 1;
    }
    partners
}
