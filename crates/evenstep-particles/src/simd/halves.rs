//! What AVX2 and NEON share: eight lanes as two halves. Each has its own `Half`, and `transposed`.

macro_rules! each_half {
    ($($name:ident($($argument:ident),*)),*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Raw),*) -> Self::Raw {
            let [low, high] = Half::both(self);
            [low.$name($($argument[0]),*), high.$name($($argument[1]),*)]
        }
    )*};
}

macro_rules! all_lanes {
    () => {
        #[inline(always)]
        fn read(self, lanes: &Lanes) -> Self::Raw {
            cast(*lanes)
        }

        #[inline(always)]
        fn write(self, a: Self::Raw, lanes: &mut Lanes) {
            *lanes = cast(a);
        }
    };
}

/// The methods of `Simd`.
macro_rules! by_halves {
    () => {
        all_lanes!();

        each_half! {
            add(a, b), sub(a, b), mul(a, b), div(a, b), sqrt(a), min(a, b), max(a, b), mul_add(a, b, c),
            mul_sub(a, b, c), where_less(a, b, c), choose_less(a, b, c, d), root_seed(a)
        }

        #[inline(always)]
        fn repeat(self, value: f64) -> Self::Raw {
            [Half::both(self)[0].repeat(value); 2]
        }

        #[inline(always)]
        fn points(self, table: &PointTable, offsets: &[u16; LANES]) -> [Self::Raw; 4] {
            let [low, high] = Half::both(self);
            let [x0, y0, z0, w0] = low.points(table, offsets);
            let [x1, y1, z1, w1] = high.points(table, offsets);
            [[x0, x1], [y0, y1], [z0, z1], [w0, w1]]
        }
    };
}

/// The methods of `Whole`, but for `less`.
macro_rules! points_by_halves {
    () => {
        #[inline(always)]
        fn native(self) -> Self {
            self
        }

        #[inline(always)]
        fn to_lanes(self, [a, b, c, d, e, f, g, h]: [Point; LANES]) -> [Self::Raw; 4] {
            let [x0, y0, z0, w0] = transposed(self, [cast(a), cast(b), cast(c), cast(d)]);
            let [x1, y1, z1, w1] = transposed(self, [cast(e), cast(f), cast(g), cast(h)]);
            [[x0, x1], [y0, y1], [z0, z1], [w0, w1]]
        }

        #[inline(always)]
        fn to_points(self, [x, y, z, w]: [Self::Raw; 4]) -> [Point; LANES] {
            let [a, b, c, d] = transposed(self, [x[0], y[0], z[0], w[0]]);
            let [e, f, g, h] = transposed(self, [x[1], y[1], z[1], w[1]]);
            [cast(a), cast(b), cast(c), cast(d), cast(e), cast(f), cast(g), cast(h)]
        }

        #[inline(always)]
        fn point_sum(self, a: Point, scale: f64, b: Point) -> Point {
            let half = Half::both(self)[0];
            cast(half.add(cast(a), half.mul(half.repeat(scale), cast(b))))
        }

        #[inline(always)]
        fn parts(self) -> impl Iterator<Item = Half> {
            (0..2).map(move |index| Half { set: self, is_high: index == 1 })
        }
    };
}
