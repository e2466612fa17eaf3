//! Eight lanes as two AVX2 registers, or one of AVX-512.

use std::arch::x86_64::{__m128d, __m256d, __m512d, _CMP_LT_OQ, _MM_HINT_T0};

use pulp::cast;
use pulp::core_arch::x86::Sse;
use pulp::x86::{V3, V4};

use super::{LANES, Lanes, Point, PointTable, ROOT_SEED, Simd, Whole};

macro_rules! intrinsics {
    ($($name:ident($($argument:ident),*) = $($path:ident).+;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Raw),*) -> Self::Raw {
            self.$($path).+($($argument),*)
        }
    )*};
}

/// The first four lanes, or the last four.
#[derive(Clone, Copy)]
pub struct Half {
    set: V3,
    is_high: bool,
}

impl Half {
    #[inline(always)]
    fn both(set: V3) -> [Half; 2] {
        [Half { set, is_high: false }, Half { set, is_high: true }]
    }

    #[inline(always)]
    fn less(self, a: __m256d, b: __m256d) -> __m256d {
        self.set.avx._mm256_cmp_pd::<_CMP_LT_OQ>(a, b)
    }

    /// Components `first` and `first + 1` of four points.
    #[inline(always)]
    fn two_of_four(self, table: &PointTable, [a, b, c, d]: [u16; 4], first: usize) -> [__m256d; 2] {
        let avx = self.set.avx;
        let even = avx._mm256_set_m128d(two(table, c, first), two(table, a, first));
        let odd = avx._mm256_set_m128d(two(table, d, first), two(table, b, first));
        [avx._mm256_unpacklo_pd(even, odd), avx._mm256_unpackhi_pd(even, odd)]
    }
}

#[inline(always)]
fn two(table: &PointTable, offset: u16, first: usize) -> __m128d {
    cast(table[usize::from(offset) + first..][..2].as_chunks::<2>().0[0])
}

/// Of a 4 × 4 matrix.
#[inline(always)]
fn transposed(V3 { avx, .. }: V3, [a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
    let first = avx._mm256_unpacklo_pd(a, b);
    let second = avx._mm256_unpackhi_pd(a, b);
    let third = avx._mm256_unpacklo_pd(c, d);
    let fourth = avx._mm256_unpackhi_pd(c, d);
    [
        avx._mm256_permute2f128_pd::<0x20>(first, third),
        avx._mm256_permute2f128_pd::<0x20>(second, fourth),
        avx._mm256_permute2f128_pd::<0x31>(first, third),
        avx._mm256_permute2f128_pd::<0x31>(second, fourth),
    ]
}

#[inline(always)]
fn prefetch<T>(sse: Sse, value: &T) {
    const CACHE_LINE: usize = 64;
    for offset in (0..size_of::<T>()).step_by(CACHE_LINE) {
        sse._mm_prefetch::<_MM_HINT_T0>(
            std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset),
        );
    }
}

impl Simd for Half {
    type Raw = __m256d;

    intrinsics! {
        add(a, b) = set.avx._mm256_add_pd;
        sub(a, b) = set.avx._mm256_sub_pd;
        mul(a, b) = set.avx._mm256_mul_pd;
        div(a, b) = set.avx._mm256_div_pd;
        sqrt(a) = set.avx._mm256_sqrt_pd;
        min(a, b) = set.avx._mm256_min_pd;
        max(a, b) = set.avx._mm256_max_pd;
        mul_add(a, b, c) = set.fma._mm256_fmadd_pd;
        mul_sub(a, b, c) = set.fma._mm256_fnmadd_pd;
    }

    #[inline(always)]
    fn read(self, lanes: &Lanes) -> __m256d {
        cast(lanes.as_chunks::<4>().0[usize::from(self.is_high)])
    }

    #[inline(always)]
    fn write(self, a: __m256d, lanes: &mut Lanes) {
        lanes.as_chunks_mut::<4>().0[usize::from(self.is_high)] = cast(a);
    }

    #[inline(always)]
    fn repeat(self, value: f64) -> __m256d {
        self.set.avx._mm256_set1_pd(value)
    }

    #[inline(always)]
    fn where_less(self, a: __m256d, b: __m256d, c: __m256d) -> __m256d {
        self.set.avx._mm256_and_pd(self.less(a, b), c)
    }

    #[inline(always)]
    fn choose_less(self, a: __m256d, b: __m256d, c: __m256d, d: __m256d) -> __m256d {
        self.set.avx._mm256_blendv_pd(d, c, self.less(a, b))
    }

    #[inline(always)]
    fn root_seed(self, a: __m256d) -> __m256d {
        let halved = self.set.avx2._mm256_srli_epi64::<1>(cast(a));
        cast(self.set.avx2._mm256_sub_epi64(cast([ROOT_SEED; 4]), halved))
    }

    /// Loads and shuffles, because the gather instructions are slower on most processors.
    #[inline(always)]
    fn points(self, table: &PointTable, offsets: &[u16; LANES]) -> [__m256d; 4] {
        let at = &offsets.as_chunks::<4>().0[usize::from(self.is_high)];
        let at = [at[0], at[1], at[2], at[3]];
        let [x, y] = self.two_of_four(table, at, 0);
        let [z, w] = self.two_of_four(table, at, 2);
        [x, y, z, w]
    }
}

impl Simd for V3 {
    type Raw = [__m256d; 2];

    by_halves!();
}

impl Whole for V3 {
    type Part = Half;
    type Native = V3;

    points_by_halves!();

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        prefetch(self.sse, value);
    }

    #[inline(always)]
    fn less(self, a: Self::Raw, b: Self::Raw) -> u8 {
        let [low, high] = Half::both(self);
        let avx = self.avx;
        (avx._mm256_movemask_pd(low.less(a[0], b[0]))
            | avx._mm256_movemask_pd(high.less(a[1], b[1])) << 4) as u8
    }
}

impl Simd for V4 {
    type Raw = __m512d;

    all_lanes!();

    intrinsics! {
        add(a, b) = avx512f._mm512_add_pd;
        sub(a, b) = avx512f._mm512_sub_pd;
        mul(a, b) = avx512f._mm512_mul_pd;
        div(a, b) = avx512f._mm512_div_pd;
        sqrt(a) = avx512f._mm512_sqrt_pd;
        min(a, b) = avx512f._mm512_min_pd;
        max(a, b) = avx512f._mm512_max_pd;
        mul_add(a, b, c) = avx512f._mm512_fmadd_pd;
        mul_sub(a, b, c) = avx512f._mm512_fnmadd_pd;
    }

    #[inline(always)]
    fn repeat(self, value: f64) -> __m512d {
        self.avx512f._mm512_set1_pd(value)
    }

    #[inline(always)]
    fn where_less(self, a: __m512d, b: __m512d, c: __m512d) -> __m512d {
        self.avx512f._mm512_maskz_mov_pd(self.less(a, b), c)
    }

    #[inline(always)]
    fn choose_less(self, a: __m512d, b: __m512d, c: __m512d, d: __m512d) -> __m512d {
        self.avx512f._mm512_mask_blend_pd(self.less(a, b), d, c)
    }

    #[inline(always)]
    fn root_seed(self, a: __m512d) -> __m512d {
        let halved = self.avx512f._mm512_srli_epi64::<1>(cast(a));
        cast(self.avx512f._mm512_sub_epi64(cast([ROOT_SEED; LANES]), halved))
    }

    #[inline(always)]
    fn points(self, table: &PointTable, offsets: &[u16; LANES]) -> [__m512d; 4] {
        let [x, y, z, w] = <V3 as Simd>::points(*self, table, offsets);
        [joined(self, x), joined(self, y), joined(self, z), joined(self, w)]
    }
}

#[inline(always)]
fn joined(V4 { avx512f, .. }: V4, [low, high]: [__m256d; 2]) -> __m512d {
    avx512f._mm512_insertf64x4::<1>(avx512f._mm512_castpd256_pd512(low), high)
}

impl Whole for V4 {
    type Part = V4;
    type Native = V4;

    #[inline(always)]
    fn native(self) -> V4 {
        self
    }

    #[inline(always)]
    fn to_lanes(self, points: [Point; LANES]) -> [__m512d; 4] {
        let [a, b, c, d, e, f, g, h] = points;
        let set = self.avx512f;
        let ac = joined(self, [cast(a), cast(c)]);
        let bd = joined(self, [cast(b), cast(d)]);
        let eg = joined(self, [cast(e), cast(g)]);
        let fh = joined(self, [cast(f), cast(h)]);
        let first = set._mm512_unpacklo_pd(ac, bd);
        let second = set._mm512_unpackhi_pd(ac, bd);
        let third = set._mm512_unpacklo_pd(eg, fh);
        let fourth = set._mm512_unpackhi_pd(eg, fh);
        [
            set._mm512_shuffle_f64x2::<0x88>(first, third),
            set._mm512_shuffle_f64x2::<0x88>(second, fourth),
            set._mm512_shuffle_f64x2::<0xdd>(first, third),
            set._mm512_shuffle_f64x2::<0xdd>(second, fourth),
        ]
    }

    #[inline(always)]
    fn to_points(self, [x, y, z, w]: [__m512d; 4]) -> [Point; LANES] {
        <V3 as Whole>::to_points(*self, [cast(x), cast(y), cast(z), cast(w)])
    }

    #[inline(always)]
    fn point_sum(self, a: Point, scale: f64, b: Point) -> Point {
        <V3 as Whole>::point_sum(*self, a, scale, b)
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        prefetch(self.sse, value);
    }

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = V4> {
        std::iter::once(self)
    }

    #[inline(always)]
    fn less(self, a: __m512d, b: __m512d) -> u8 {
        self.avx512f._mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b)
    }
}
