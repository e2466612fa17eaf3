//! The definition of each vector operation, for any processor.
//!
//! The arithmetic here is not inlined. It serves only processors with neither AVX2 nor NEON, and a
//! copy of it in every kernel would take longer to compile than the vector code does.

use evenstep_core::internal::vectorised_with_fma;

use super::{LANES, Lanes, Point, PointTable, ROOT_SEED, Simd, Whole};

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Portable {
    /// A fused multiply-add in each lane, in single precision.
    #[inline(never)]
    pub fn add_products(sums: &mut [f32; LANES], a: &[f32; LANES], b: &[f32; LANES]) {
        vectorised_with_fma(
            #[inline(always)]
            |fma| {
                for lane in 0..LANES {
                    sums[lane] = fma.mul_add_f32(a[lane], b[lane], sums[lane]);
                }
            },
        );
    }
}

macro_rules! each_lane {
    ($($name:ident($first:ident $(, $other:ident)*) = $value:expr;)*) => {$(
        #[inline(never)]
        fn $name(self, $first: Lanes $(, $other: Lanes)*) -> Lanes {
            let mut result = $first;
            for lane in 0..LANES {
                let $first = $first[lane];
                $(let $other = $other[lane];)*
                result[lane] = $value;
            }
            result
        }
    )*};
}

impl Simd for Portable {
    type Raw = Lanes;

    each_lane! {
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        div(a, b) = a / b;
        sqrt(a) = a.sqrt();
        min(a, b) = if a < b { a } else { b };
        max(a, b) = if a > b { a } else { b };
        where_less(a, b, c) = if a < b { c } else { 0.0 };
        choose_less(a, b, c, d) = if a < b { c } else { d };
        root_seed(a) = f64::from_bits(ROOT_SEED.wrapping_sub(a.to_bits() >> 1));
    }

    #[inline(never)]
    fn mul_add(self, a: Lanes, b: Lanes, mut c: Lanes) -> Lanes {
        vectorised_with_fma(
            #[inline(always)]
            |fma| {
                for lane in 0..LANES {
                    c[lane] = fma.mul_add(a[lane], b[lane], c[lane]);
                }
                c
            },
        )
    }

    #[inline(always)]
    fn mul_sub(self, mut a: Lanes, b: Lanes, c: Lanes) -> Lanes {
        for value in &mut a {
            *value = -*value;
        }
        self.mul_add(a, b, c)
    }

    #[inline(always)]
    fn read(self, lanes: &Lanes) -> Lanes {
        *lanes
    }

    #[inline(always)]
    fn write(self, a: Lanes, lanes: &mut Lanes) {
        *lanes = a;
    }

    #[inline(always)]
    fn repeat(self, value: f64) -> Lanes {
        [value; LANES]
    }

    #[inline(always)]
    fn points(self, table: &PointTable, offsets: &[u16; LANES]) -> [Lanes; 4] {
        let mut components = [[0.0; LANES]; 4];
        for (index, component) in components.iter_mut().enumerate() {
            for (value, &offset) in component.iter_mut().zip(offsets) {
                *value = table[usize::from(offset) + index];
            }
        }
        components
    }
}

impl Whole for Portable {
    type Part = Portable;
    type Native = pulp::Scalar256b;

    #[inline(always)]
    fn native(self) -> pulp::Scalar256b {
        pulp::Scalar256b
    }

    #[inline(always)]
    fn to_lanes(self, points: [Point; LANES]) -> [Lanes; 4] {
        transposed(points)
    }

    #[inline(always)]
    fn to_points(self, components: [Lanes; 4]) -> [Point; LANES] {
        transposed(components)
    }

    #[inline(always)]
    fn point_sum(self, a: Point, scale: f64, b: Point) -> Point {
        std::array::from_fn(|index| a[index] + scale * b[index])
    }

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = Portable> {
        std::iter::once(self)
    }

    #[inline(always)]
    fn less(self, a: Lanes, b: Lanes) -> u8 {
        (0..LANES).fold(0, |bits, lane| bits | u8::from(a[lane] < b[lane]) << lane)
    }
}

#[inline(always)]
fn transposed<const M: usize, const N: usize>(rows: [[f64; N]; M]) -> [[f64; M]; N] {
    std::array::from_fn(|column| rows.map(|row| row[column]))
}
