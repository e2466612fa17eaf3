//! Vectors of eight doubles, whatever the processor's own width.
//!
//! Every operation is exactly rounded and every sum across lanes has one order, so each
//! instruction set gives the bits that [`Portable`] defines.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[macro_use]
mod halves;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod precision;
mod root;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::{Add, Div, Mul, Sub};

use evenstep_tape::Backend;
pub use portable::Portable;
pub use precision::{Precision, Singles};
pub use root::{BATCH, InverseSqrt};

pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];
/// Each lane's own number.
pub const LANE_NUMBERS: Lanes = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// Subtracting half a double's bits from this gives its inverse square root to 3.5%
/// (Robertson, *A Brief History of InvSqrt*, 2012).
const ROOT_SEED: u64 = 0x5fe6_eb50_c7b5_37a9;

/// Three coordinates and one more value.
pub type Point = [f64; 4];
/// Points of four doubles, which any `u16` indexes with no check of bounds.
pub type PointTable = [f64; (1 << 16) + 4];

/// An instruction set, working on all eight lanes or on a part of them. Having one is proof that
/// the processor has the instructions.
pub trait Simd: Copy + Send + Sync {
    type Raw: Copy;

    fn read(self, lanes: &Lanes) -> Self::Raw;
    fn write(self, a: Self::Raw, lanes: &mut Lanes);
    fn repeat(self, value: f64) -> Self::Raw;
    fn add(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn sub(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn mul(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn div(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn sqrt(self, a: Self::Raw) -> Self::Raw;
    /// `a` where it is less than `b`, else `b`.
    fn min(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    /// `a` where it is greater than `b`, else `b`.
    fn max(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    /// c + a·b, rounded once.
    fn mul_add(self, a: Self::Raw, b: Self::Raw, c: Self::Raw) -> Self::Raw;
    /// c − a·b, rounded once.
    fn mul_sub(self, a: Self::Raw, b: Self::Raw, c: Self::Raw) -> Self::Raw;
    /// `c` where `a` is less than `b`, else 0.
    fn where_less(self, a: Self::Raw, b: Self::Raw, c: Self::Raw) -> Self::Raw;
    /// `c` where `a` is less than `b`, else `d`.
    fn choose_less(self, a: Self::Raw, b: Self::Raw, c: Self::Raw, d: Self::Raw) -> Self::Raw;

    /// A first guess at the inverse square root, from [`ROOT_SEED`].
    fn root_seed(self, a: Self::Raw) -> Self::Raw;
    /// The four components of the points that start at `offsets`.
    fn points(self, table: &PointTable, offsets: &[u16; LANES]) -> [Self::Raw; 4];

    #[inline(always)]
    fn splat(self, value: f64) -> Vector<Self> {
        Vector(self, self.repeat(value))
    }

    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Vector<Self> {
        Vector(self, self.read(lanes))
    }

    /// The eight values from `first` on.
    #[inline(always)]
    fn load_at(self, values: &[f64], first: usize) -> Vector<Self> {
        self.load(&values[first..first + LANES].as_chunks().0[0])
    }

    #[inline(always)]
    fn splat3(self, [x, y, z]: [f64; 3]) -> Triple<Self> {
        Triple([self.splat(x), self.splat(y), self.splat(z)])
    }

    #[inline(always)]
    fn load3(self, [x, y, z]: &[Lanes; 3]) -> Triple<Self> {
        Triple([self.load(x), self.load(y), self.load(z)])
    }

    #[inline(always)]
    fn load3_at(self, [x, y, z]: &[&[f64]; 3], first: usize) -> Triple<Self> {
        Triple([self.load_at(x, first), self.load_at(y, first), self.load_at(z, first)])
    }

    /// The points that start at `offsets` in the table: their coordinates, and their fourth values.
    #[inline(always)]
    fn gather(self, table: &PointTable, offsets: &[u16; LANES]) -> (Triple<Self>, Vector<Self>) {
        let [x, y, z, w] = self.points(table, offsets);
        (Triple([Vector(self, x), Vector(self, y), Vector(self, z)]), Vector(self, w))
    }
}

/// An instruction set that works on all eight lanes.
pub trait Whole: Simd {
    type Part: Simd;
    type Native: pulp::Simd;

    /// The same instructions, for [`Singles`].
    fn native(self) -> Self::Native;
    /// The four components of eight points.
    fn to_lanes(self, points: [Point; LANES]) -> [Self::Raw; 4];
    fn to_points(self, components: [Self::Raw; 4]) -> [Point; LANES];
    /// a + scale·b, rounded twice.
    fn point_sum(self, a: Point, scale: f64, b: Point) -> Point;

    /// The lanes in one or two parts. A loop with many live values runs once
    /// for each part, or it would not fit the registers.
    fn parts(self) -> impl Iterator<Item = Self::Part>;
    /// A bit for each lane in which `a` is less than `b`.
    fn less(self, a: Self::Raw, b: Self::Raw) -> u8;

    #[inline(always)]
    fn transpose(self, points: [Point; LANES]) -> (Triple<Self>, Vector<Self>) {
        let [x, y, z, w] = self.to_lanes(points);
        (Triple([Vector(self, x), Vector(self, y), Vector(self, z)]), Vector(self, w))
    }

    /// Asks for a value that will soon be read to be brought into the cache.
    #[inline(always)]
    fn prefetch<T>(self, _: &T) {}

    /// The parts that hold the first `count` lanes.
    #[inline(always)]
    fn parts_of(self, count: usize) -> impl Iterator<Item = Self::Part> {
        self.parts().take(count.div_ceil(LANES / self.parts().count()))
    }
}

/// The instruction set that a back end uses.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Isa {
    /// The widest that the back end allows and the processor has.
    pub fn of(backend: Backend) -> Isa {
        #[cfg(target_arch = "x86_64")]
        match (backend, pulp::x86::V3::try_new(), pulp::x86::V4::try_new()) {
            (Backend::Avx512, _, Some(simd)) => return Isa::Avx512(simd),
            (Backend::Avx512 | Backend::Avx2, Some(simd), _) => return Isa::Avx2(simd),
            _ => {}
        }
        #[cfg(target_arch = "aarch64")]
        if let (Backend::Neon, Some(simd)) = (backend, pulp::aarch64::Neon::try_new()) {
            return Isa::Neon(simd);
        }
        let _ = backend;
        Isa::Portable
    }
}

/// Evaluates `work` with `simd` bound to the instruction set, and that set enabled. Only code
/// inlined into `work` is compiled for it, so kernels are `#[inline(always)]` and avoid closures.
macro_rules! with_simd {
    ($isa:expr, $simd:ident => $work:expr) => {{
        use $crate::simd::{Isa, Portable, once};
        match $isa {
            Isa::Portable => {
                let $simd = Portable;
                $work
            }
            #[cfg(target_arch = "aarch64")]
            Isa::Neon($simd) => $simd.vectorize(once(
                #[inline(always)]
                || $work,
            )),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2($simd) => $simd.vectorize(once(
                #[inline(always)]
                || $work,
            )),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512($simd) => $simd.vectorize(once(
                #[inline(always)]
                || $work,
            )),
        }
    }};
}
pub(crate) use with_simd;

/// Makes a closure `FnOnce` alone. Any other is called through a shim that is not inlined, which
/// leaves every instruction in it a function call.
#[inline(always)]
pub fn once<T, F: FnOnce() -> T>(work: F) -> F {
    work
}

/// Eight doubles, with the instruction set that works on them.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(S, S::Raw);

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd> $name for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Vector(self.0, self.0.$method(self.1, other.1))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Whole> Vector<S> {
    #[inline(always)]
    pub fn lanes(self) -> Lanes {
        let mut lanes = [0.0; LANES];
        self.store(&mut lanes);
        lanes
    }

    /// The sum of the lanes, in the same order on every instruction set.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.lanes();
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    /// A bit for each lane that is less than `other`.
    #[inline(always)]
    pub fn less(self, other: Self) -> u8 {
        self.0.less(self.1, other.1)
    }
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn store(self, lanes: &mut Lanes) {
        self.0.write(self.1, lanes);
    }

    /// To the eight values from `first` on.
    #[inline(always)]
    pub fn store_at(self, values: &mut [f64], first: usize) {
        self.store(&mut values[first..first + LANES].as_chunks_mut().0[0]);
    }

    /// The lesser; `other` where either is NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Vector(self.0, self.0.min(self.1, other.1))
    }

    /// The greater; `other` where either is NaN.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Vector(self.0, self.0.max(self.1, other.1))
    }

    /// `self + a·b`, rounded once.
    #[inline(always)]
    pub fn plus(self, a: Self, b: Self) -> Self {
        Vector(self.0, self.0.mul_add(a.1, b.1, self.1))
    }

    /// `self − a·b`, rounded once.
    #[inline(always)]
    pub fn minus(self, a: Self, b: Self) -> Self {
        Vector(self.0, self.0.mul_sub(a.1, b.1, self.1))
    }

    /// `self` where `a < b`, else 0.
    #[inline(always)]
    pub fn where_less(self, a: Self, b: Self) -> Self {
        Vector(self.0, self.0.where_less(a.1, b.1, self.1))
    }

    /// `a` where `self < limit`, else `b`.
    #[inline(always)]
    pub fn choose_less(self, limit: Self, a: Self, b: Self) -> Self {
        Vector(self.0, self.0.choose_less(self.1, limit.1, a.1, b.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Vector(self.0, self.0.sqrt(self.1))
    }
}

/// Eight vectors of space.
#[derive(Clone, Copy)]
pub struct Triple<S: Simd>(pub [Vector<S>; 3]);

impl<S: Simd> Sub for Triple<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, Triple(b): Self) -> Self {
        let a = self.0;
        Triple([a[0] - b[0], a[1] - b[1], a[2] - b[2]])
    }
}

impl<S: Whole> Triple<S> {
    /// Their fourth values are zero.
    #[inline(always)]
    pub fn points(self) -> [Point; LANES] {
        let [Vector(simd, x), y, z] = self.0;
        simd.to_points([x, y.1, z.1, simd.repeat(0.0)])
    }
}

impl<S: Simd> Triple<S> {
    #[inline(always)]
    pub fn store(self, [x, y, z]: &mut [Lanes; 3]) {
        self.0[0].store(x);
        self.0[1].store(y);
        self.0[2].store(z);
    }

    #[inline(always)]
    pub fn dot(self, Triple(b): Self) -> Vector<S> {
        let a = self.0;
        (a[0] * b[0]).plus(a[1], b[1]).plus(a[2], b[2])
    }

    #[inline(always)]
    pub fn cross(self, Triple(b): Self) -> Self {
        let a = self.0;
        Triple([
            (a[1] * b[2]).minus(a[2], b[1]),
            (a[2] * b[0]).minus(a[0], b[2]),
            (a[0] * b[1]).minus(a[1], b[0]),
        ])
    }

    #[inline(always)]
    pub fn times(self, scale: Vector<S>) -> Self {
        let a = self.0;
        Triple([a[0] * scale, a[1] * scale, a[2] * scale])
    }

    /// The squared length, plus `floor`.
    #[inline(always)]
    pub fn length_squared_plus(self, floor: Vector<S>) -> Vector<S> {
        let a = self.0;
        floor.plus(a[0], a[0]).plus(a[1], a[1]).plus(a[2], a[2])
    }

    /// `self + scale·b`.
    #[inline(always)]
    pub fn plus(self, scale: Vector<S>, Triple(b): Self) -> Self {
        let a = self.0;
        Triple([a[0].plus(scale, b[0]), a[1].plus(scale, b[1]), a[2].plus(scale, b[2])])
    }
}

#[cfg(test)]
mod tests;
