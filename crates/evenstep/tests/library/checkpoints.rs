//! Resuming equals never stopping.

use std::fs;
use std::ops::ControlFlow;

use evenstep::{ErrorKind, Method, Model, Run, Settings};

use crate::{after, backends, model, model_text, settings, time};

const FORCED: &str = "x'' = -k*sin(x) + cos(t)\nx(0) = 1\nenergy = x'^2/2 - k*cos(x)";

#[test]
fn every_method_resumes_bit_for_bit_on_any_back_end() {
    for equations in [FORCED, "x'' = -k*x - x'^3 + z\nz' = sin(t) - z"] {
        let model = model("k = 0.1", equations);
        for settings in crate::methods().into_iter().map(|method| settings(method, "1/60")) {
            if model.start(&settings).is_err() {
                continue;
            }
            let saved = after(&model, &settings, 90).checkpoint();
            let whole = after(&model, &settings, 200);
            for backend in backends() {
                // Stepped first, so that stale forces or times would show.
                let mut resumed = after(&model, &settings.clone().backend(backend), 7);
                resumed.restore(&saved).unwrap();
                resumed.step(110).unwrap();
                assert_eq!((resumed.hash(), resumed.time()), (whole.hash(), whole.time()));
            }
        }
    }
}

#[test]
fn any_damage_is_refused_and_changes_nothing() {
    let mut simulation = after(&model("k = 1", FORCED), &settings(Method::Verlet, "0.1"), 5);
    let saved = simulation.checkpoint();
    let hash = simulation.hash();
    for index in 0..saved.len() {
        let mut flipped = saved.clone();
        flipped[index] ^= 1 << (index % 8);
        for damaged in [&flipped[..], &saved[..index]] {
            assert!(simulation.restore(damaged).unwrap_err().message().contains("damaged"));
        }
    }
    assert_eq!(simulation.hash(), hash);
}

#[test]
fn a_later_format_is_told_apart_from_damage() {
    let mut simulation = model("k = 1", FORCED).start(&settings(Method::Verlet, "0.1")).unwrap();
    // The container's version follows the magic line; the first section's follows its name.
    for version_at in [20, 40] {
        let mut saved = simulation.checkpoint();
        saved[version_at] = 2;
        saved.truncate(saved.len() - 8);
        saved.extend(xxhash_rust::xxh3::xxh3_64(&saved).to_le_bytes());
        let error = simulation.restore(&saved).unwrap_err();
        assert!(error.message().contains("version 2") && error.help().contains("newer"), "{error}");
    }
}

#[test]
fn only_the_same_run_resumes() {
    let original = model("k = 1", FORCED);
    let base = settings(Method::Verlet, "0.1");
    let saved = after(&original, &base, 5).checkpoint();
    let restore =
        |model: &Model, settings: Settings| model.start(&settings).unwrap().restore(&saved);
    let later = Model::parse(&format!("run.start = 1\n{}", model_text("k = 1", FORCED))).unwrap();
    for (outcome, words) in [
        (
            restore(&model("k = 1", &FORCED.replace("cos(t)", "cos(2*t)")), base.clone()),
            "another model",
        ),
        (restore(&original, base.clone().set("k", 1f64.next_up())), "k = 1.0,"),
        (restore(&original, base.clone().dt(time("0.05"))), "dt = 0.1,"),
        (restore(&original, base.clone().method(Method::Rk4)), "method = verlet"),
        (restore(&later, base.clone()), "start = 0"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::BadInput && error.message().contains(words), "{error}");
    }
    let tidied = format!("# A pendulum\n\n{}", FORCED.replace("-k*", "−k × "));
    restore(&model("k = 1.0", &tidied), base).unwrap();
}

#[test]
fn files_that_are_continued_equal_those_of_an_unbroken_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let model = model("k = 1", FORCED);
    for every in [1, 7] {
        let run = |name: &str, steps| {
            let simulation =
                model.start(&settings(Method::Verlet, "0.01").steps(steps).every(every));
            let run = Run::new(simulation.unwrap()).unwrap().checkpoint(path("saved"));
            run.write_file(path(&format!("{name}.csv"))).write_file(path(&format!("{name}.json")))
        };
        let whole = run("whole", 20_000).finish().unwrap();
        run("parts", 90).finish().unwrap();
        let stopping = run("parts", 20_000)
            .resume(path("saved"))
            .unwrap()
            .on_progress(|_| ControlFlow::Break(()));
        assert!(stopping.finish().unwrap().interrupted);
        let parts = run("parts", 20_000).resume(path("saved")).unwrap().finish().unwrap();
        assert_eq!(
            (parts.hash, parts.energy, parts.interrupted),
            (whole.hash, whole.energy, false)
        );
        for format in ["csv", "json"] {
            let [whole, parts] =
                ["whole", "parts"].map(|name| fs::read(path(&format!("{name}.{format}"))).unwrap());
            assert!(whole == parts, "{format}, every {every}");
        }
    }
}

#[test]
fn a_stop_between_rows_does_not_mind_a_definition_that_is_nan_there() {
    let model = model("", "x' = 1\ny = if(mod(t, 1e7) == 0, 1, 0/0)");
    let saved = tempfile::NamedTempFile::new().unwrap();
    let settings = settings(Method::Euler, "1").steps(20_000_000).every(10_000_000);
    let run = || Run::new(model.start(&settings).unwrap()).unwrap().checkpoint(saved.path());
    assert!(run().on_progress(|_| ControlFlow::Break(())).finish().unwrap().interrupted);
    assert_eq!(run().resume(saved.path()).unwrap().finish().unwrap().values[0].1, 2e7);
}
