//! Eight lanes as four NEON registers.

use std::arch::aarch64::{float64x2_t, uint64x2_t};

use pulp::aarch64::Neon;
use pulp::cast;

use super::{LANES, Lanes, Point, PointTable, ROOT_SEED, Simd, Whole};

/// The first four lanes, or the last four. Their two registers leave room for 16 live values, as AVX2 has.
#[derive(Clone, Copy)]
pub struct Half {
    set: Neon,
    is_high: bool,
}

impl Half {
    #[inline(always)]
    fn both(set: Neon) -> [Half; 2] {
        [Half { set, is_high: false }, Half { set, is_high: true }]
    }
}

/// Defines operations on a half by what they do to each of its registers.
macro_rules! each_register {
    ($neon:ident: $($name:ident($($argument:ident),*) = $value:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Raw),*) -> Self::Raw {
            let $neon = self.set.neon;
            [
                { $(let $argument = $argument[0];)* $value },
                { $(let $argument = $argument[1];)* $value },
            ]
        }
    )*};
}

/// Of a 4 × 4 matrix.
#[inline(always)]
fn transposed(Neon { neon }: Neon, [a, b, c, d]: [[float64x2_t; 2]; 4]) -> [[float64x2_t; 2]; 4] {
    [
        [neon.vzip1q_f64(a[0], b[0]), neon.vzip1q_f64(c[0], d[0])],
        [neon.vzip2q_f64(a[0], b[0]), neon.vzip2q_f64(c[0], d[0])],
        [neon.vzip1q_f64(a[1], b[1]), neon.vzip1q_f64(c[1], d[1])],
        [neon.vzip2q_f64(a[1], b[1]), neon.vzip2q_f64(c[1], d[1])],
    ]
}

#[inline(always)]
fn point_at(table: &PointTable, offset: u16) -> [float64x2_t; 2] {
    cast(table[usize::from(offset)..][..4].as_chunks::<4>().0[0])
}

impl Simd for Half {
    type Raw = [float64x2_t; 2];

    // `fmin` and `fmax` have other rules for NaNs and zeros, so `min` and `max` compare and select.
    each_register! { neon:
        add(a, b) = neon.vaddq_f64(a, b);
        sub(a, b) = neon.vsubq_f64(a, b);
        mul(a, b) = neon.vmulq_f64(a, b);
        div(a, b) = neon.vdivq_f64(a, b);
        sqrt(a) = neon.vsqrtq_f64(a);
        min(a, b) = neon.vbslq_f64(neon.vcltq_f64(a, b), a, b);
        max(a, b) = neon.vbslq_f64(neon.vcltq_f64(b, a), a, b);
        mul_add(a, b, c) = neon.vfmaq_f64(c, a, b);
        mul_sub(a, b, c) = neon.vfmsq_f64(c, a, b);
        where_less(a, b, c) = cast(neon.vandq_u64(neon.vcltq_f64(a, b), cast(c)));
        choose_less(a, b, c, d) = neon.vbslq_f64(neon.vcltq_f64(a, b), c, d);
        root_seed(a) = cast(neon.vsubq_u64(cast([ROOT_SEED; 2]), neon.vshrq_n_u64::<1>(cast(a))));
    }

    #[inline(always)]
    fn read(self, lanes: &Lanes) -> Self::Raw {
        cast(lanes.as_chunks::<4>().0[usize::from(self.is_high)])
    }

    #[inline(always)]
    fn write(self, a: Self::Raw, lanes: &mut Lanes) {
        lanes.as_chunks_mut::<4>().0[usize::from(self.is_high)] = cast(a);
    }

    #[inline(always)]
    fn repeat(self, value: f64) -> Self::Raw {
        [self.set.neon.vdupq_n_f64(value); 2]
    }

    #[inline(always)]
    fn points(self, table: &PointTable, offsets: &[u16; LANES]) -> [Self::Raw; 4] {
        let [a, b, c, d] = offsets.as_chunks::<4>().0[usize::from(self.is_high)];
        let points =
            [point_at(table, a), point_at(table, b), point_at(table, c), point_at(table, d)];
        transposed(self.set, points)
    }
}

impl Simd for Neon {
    type Raw = [[float64x2_t; 2]; 2];

    by_halves!();
}

impl Whole for Neon {
    type Part = Half;
    type Native = Neon;

    points_by_halves!();

    #[inline(always)]
    fn less(self, a: Self::Raw, b: Self::Raw) -> u8 {
        let [a, b]: [[float64x2_t; 4]; 2] = [cast(a), cast(b)];
        let neon = self.neon;
        let mut bits: uint64x2_t = cast([0u64; 2]);
        for pair in 0..4 {
            let own_bits = cast([1u64 << (2 * pair), 2 << (2 * pair)]);
            bits = neon.vorrq_u64(bits, neon.vandq_u64(neon.vcltq_f64(a[pair], b[pair]), own_bits));
        }
        neon.vaddvq_u64(bits) as u8
    }
}
