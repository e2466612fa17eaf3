//! However a run is computed, it has the same bits.

use evenstep::{Backend, Method, Model, Settings};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{after, backends, model, settings};

/// Between them: terms of time alone, of time and a parameter, slow sines, calls and coupling.
const SYSTEMS: &[&str] = &[
    "k*x'' = -sin(x) + cos(2*t/3) + exp(-t)*sin(k*t)\ny'' = -y^3 + x\nx(0) = k\nenergy = x*t",
    "x'' = -k*x - 0.1*abs(x')*x' + sin(1e10*t)/100\nz' = tanh(x) - z\nx(0) = 1\nenergy = z^2",
    "2*x'' + cos(y)*y'' = -k*x\ncos(y)*x'' + k*y'' = -log(1 + y^2)\nx(0) = 1\nenergy = x''",
    "q' = p/k\np' = -q - if(q > 0, q^1.5, 0) + cos(1e9*(1 + k) + q)/100\nq(0) = 1\nenergy = q - q(0)",
];

fn case() -> impl Strategy<Value = (Model, Settings)> {
    let choices =
        (select(SYSTEMS), select(crate::methods()), select(backends().collect::<Vec<_>>()));
    let built = choices.prop_map(|(system, method, backend)| {
        (model("k = 1.5", system), settings(method, "1/60").backend(backend))
    });
    built.prop_filter("the method refuses", |(model, settings)| model.start(settings).is_ok())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        cases: 200,
        ..Default::default()
    })]

    #[test]
    fn lanes_equal_separate_runs(
        (model, settings) in case(),
        values in prop_oneof![Just(8usize), 1usize..70].prop_flat_map(|n| prop::collection::vec(1.0..3.0, n)),
    ) {
        let mut batch = model.start_batch(&settings, &[("k", &values)]).unwrap();
        batch.step(30).unwrap();
        batch.step(70).unwrap();
        for ((&k, hash), energy) in
            values.iter().zip(batch.hashes()).zip(batch.get("energy").unwrap())
        {
            let alone = after(&model, &settings.clone().set("k", k), 100);
            prop_assert_eq!((alone.hash(), alone.get("energy").unwrap()), (hash, energy));
        }
    }

    #[test]
    fn many_ticks_at_once_equal_single_ticks_on_the_interpreter(
        (model, settings) in case(),
        steps in 1u64..1200,
    ) {
        let mut single = model.start(&settings.clone().backend(Backend::Portable)).unwrap();
        (0..steps).for_each(|_| single.step(1).unwrap());
        prop_assert_eq!(after(&model, &settings, steps).hash(), single.hash());
    }

    #[test]
    fn sparse_rows_are_among_the_dense_ones(
        (model, settings) in case(),
        steps in 0u64..1200,
        every in 2usize..700,
    ) {
        let settings = settings.steps(steps);
        let dense = model.run(&settings).unwrap();
        let sparse = model.run(&settings.clone().every(every as u64)).unwrap();
        prop_assert_eq!(&dense.summary().hash, &after(&model, &settings, steps).hash());
        prop_assert_eq!(&dense.summary().hash, &sparse.summary().hash);
        for name in ["t", &model.signals()[0], "energy"] {
            let all = dense.signal(name).unwrap().iter().enumerate();
            let kept: Vec<u64> = all
                .filter(|(n, _)| n % every == 0 || *n as u64 == steps)
                .map(|(_, v)| v.to_bits())
                .collect();
            prop_assert_eq!(
                sparse.signal(name).unwrap().iter().map(|v| v.to_bits()).collect::<Vec<_>>(),
                kept
            );
        }
    }
}

/// Idle states make a model too large to compile whole, and cannot change the others.
#[test]
fn a_large_model_steps_as_a_small_one_does() {
    let idle: String = (0..2500).map(|i| format!("\nidle{i}'' = 0")).collect();
    for system in SYSTEMS {
        let small = model("k = 1.5", system);
        let large = model("k = 1.5", &format!("{system}{idle}"));
        for method in
            crate::methods().into_iter().filter(|m| m.needs_positions() || *m == Method::Rk4)
        {
            let settings = settings(method, "1/60");
            if method != Method::SymplecticEulerImplicit && small.start(&settings).is_ok() {
                let [small, large] =
                    [&small, &large].map(|model| after(model, &settings, 20).values());
                let bits = |values: &[f64]| [0, 1].map(|index| values[index].to_bits());
                assert_eq!(bits(&small), bits(&large), "{method}");
            }
        }
    }
}

#[test]
fn a_member_that_fails_disturbs_no_other() {
    let model = model("k = 0\nstart = \"2*k\"", "y' = y^2\ny(0) = start");
    for method in [Method::Rk4, Method::BackwardEuler] {
        let settings = settings(method, "0.1");
        let mut batch = model.start_batch(&settings, &[("k", &[-1.0, 1.0, -2.0])]).unwrap();
        batch.step(100).unwrap();
        assert!(!batch.get("y").unwrap()[1].is_finite());
        assert_eq!(batch.hashes()[2], after(&model, &settings.set("k", -2.0), 100).hash());
    }
}
