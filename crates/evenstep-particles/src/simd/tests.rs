use evenstep_core::internal::Random;

use super::*;

#[inline(always)]
fn every_operation<S: Whole>(simd: S, table: &PointTable, offsets: &[u16; LANES]) -> Vec<u64> {
    let (Triple([a, b, c]), d) = simd.gather(table, offsets);
    let mut deferred = InverseSqrt::default();
    deferred.defer(a * a);
    let results = [
        a + b,
        a - b,
        a * c,
        a / d,
        a.min(b),
        a.max(b),
        a.plus(b, c),
        a.minus(b, c),
        a.where_less(b, c),
        a.choose_less(b, c, d),
        (a * a).sqrt(),
        InverseSqrt::of(a * a).inverse(simd),
        InverseSqrt::of(a * a).inverse_cubed(simd),
        deferred.by_division(simd).0,
        deferred.by_division(simd).1,
        simd.splat(a.sum()),
        simd.splat(a.less(b).into()),
    ];
    let bits = |value: f64| if value.is_nan() { 1 } else { value.to_bits() };
    results.into_iter().flat_map(Vector::lanes).map(bits).collect()
}

#[test]
fn every_instruction_set_gives_the_portable_bits() {
    let mut random = Random::new(1, 0, 0);
    let special = [0.0, -0.0, f64::INFINITY, f64::NAN, 5e-324, 1e200];
    let mut value =
        || special.get((20.0 * random.uniform()) as usize).copied().unwrap_or(random.normal());
    let table: Vec<f64> = (0..size_of::<PointTable>() / 8).map(|_| value()).collect();
    let table = table.first_chunk().unwrap();
    for _ in 0..2000 {
        let offsets = [0; LANES].map(|_| (65536.0 * random.uniform()) as u16);
        for &backend in Backend::ALL {
            let found =
                with_simd!(Isa::of(backend), simd => every_operation(simd, table, &offsets));
            assert_eq!(found, every_operation(Portable, table, &offsets), "{backend}");
        }
    }
}

#[test]
fn inverse_roots_are_as_good_as_a_root_and_a_division() {
    let mut random = Random::new(2, 0, 0);
    for _ in 0..20_000 {
        let x = [0; LANES].map(|_| libm::exp2(1200.0 * (random.uniform() - 0.5)));
        let root = InverseSqrt::of(Portable.load(&x));
        let roots = root.inverse(Portable).lanes();
        let cubes = root.inverse_cubed(Portable).lanes();
        for lane in 0..LANES {
            assert!((roots[lane] / libm::pow(x[lane], -0.5) - 1.0).abs() <= 2.0 * f64::EPSILON);
            assert!((cubes[lane] / libm::pow(x[lane], -1.5) - 1.0).abs() <= 3.0 * f64::EPSILON);
        }
    }
    assert!(InverseSqrt::of(Portable.splat(0.0)).inverse(Portable).sum().is_nan());
    assert_eq!(InverseSqrt::of(Portable.splat(f64::INFINITY)).inverse_cubed(Portable).sum(), 0.0);
}

#[inline(always)]
fn single_root<S: Whole>(simd: S, x: f32) -> f32 {
    let x = Singles::load(simd.native(), &[x; 16]);
    let mut root = Default::default();
    let mut lanes = [0.0; 16];
    x.estimate_root(&mut root);
    x.inverse(&root).store(&mut lanes);
    lanes[Singles::<S::Native>::LANES - 1]
}

#[test]
fn a_single_root_is_within_its_bound_and_the_same_everywhere() {
    let mut random = Random::new(3, 0, 0);
    for _ in 0..20_000 {
        let x = libm::exp2(200.0 * (random.uniform() - 0.5)) as f32;
        let root = single_root(Portable, x);
        assert!((f64::from(root) * f64::from(x).sqrt() - 1.0).abs() < 1.4e-6, "{x}");
        for &backend in Backend::ALL {
            assert_eq!(with_simd!(Isa::of(backend), simd => single_root(simd, x)), root);
        }
    }
}

#[inline(always)]
fn check_points<S: Whole>(simd: S) {
    let points: [Point; LANES] =
        std::array::from_fn(|lane| [1.0, 10.0, 100.0, 1e3].map(|x| x + lane as f64));
    let (triple, fourth) = simd.transpose(points);
    assert_eq!(triple.0[1].lanes(), points.map(|point| point[1]));
    assert_eq!(fourth.lanes(), points.map(|point| point[3]));
    assert_eq!(triple.points(), points.map(|[x, y, z, _]| [x, y, z, 0.0]));
    assert_eq!(simd.point_sum(points[1], -2.0, points[0]), [0.0, -9.0, -99.0, -999.0]);
}

#[test]
fn points_go_into_lanes_and_back() {
    Backend::ALL
        .iter()
        .for_each(|&backend| with_simd!(Isa::of(backend), simd => check_points(simd)));
}
