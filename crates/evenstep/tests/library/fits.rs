//! Fits, against NIST's certified values and against logs whose truth is known.

use std::fmt::Write;
use std::ops::ControlFlow;

use evenstep::{Fit, FitVerdict, Fitted, Model, Settings};
use evenstep_core::internal::Random;
use tempfile::TempDir;

use crate::{
    after, assert_all_near, assert_near, assert_refused, backends, model_text, time, with_files,
};

fn log_of(rows: impl IntoIterator<Item = [f64; 2]>) -> String {
    rows.into_iter().fold("t,y\n".to_owned(), |mut text, [t, y]| {
        writeln!(text, "{t},{y}").unwrap();
        text
    })
}

/// Its state `y` is fitted to a log.
fn fitting(run: &str, parameters: &str, equations: &str, log: &str) -> (Model, TempDir) {
    let text = format!(
        "run = {{ {run} }}\ninputs.log.file = 'log.csv'\nmetrics.error = {{ rms = 'y - log', at = 'log' }}\n{}",
        model_text(parameters, equations)
    );
    let (model, folder) = with_files(&text, &[("log.csv", log)]);
    (model.unwrap(), folder)
}

fn fit(model: &Model, free: &[&str]) -> Fitted {
    model.fit(free, "error", &Settings::new()).unwrap()
}

/// `certified` has each parameter's two starting values, its value and its standard deviation.
fn assert_certified(
    run: &str,
    equations: &str,
    rows: &[[f64; 2]],
    certified: &[[f64; 4]],
    squares: f64,
) {
    let names = &["b1", "b2", "b3"][..certified.len()];
    for start in 0..2 {
        let parameters: String = names
            .iter()
            .zip(certified)
            .map(|(name, it)| format!("{name} = {}\n", it[start]))
            .collect();
        let (model, _folder) = fitting(run, &parameters, equations, &log_of(rows.iter().copied()));
        let fitted = fit(&model, names);
        assert_eq!(fitted.verdict, FitVerdict::Fitted, "{fitted}");
        assert_near(fitted.metric * fitted.metric * rows.len() as f64 / squares, 1.0, 1e-8);
        for (found, [_, _, value, deviation]) in fitted.parameters.iter().zip(certified) {
            assert_near(found.value / value, 1.0, 1e-7);
            assert_near(found.deviation.unwrap() / deviation, 1.0, 1e-6);
        }
    }
}

/// The figures are those of NIST's Statistical Reference Datasets for nonlinear regression: Misra1a (Misra,
/// 1978), BoxBOD (Box, Hunter and Hunter, 1978) and Rat42 (Ratkowsky, 1983).
#[test]
fn three_of_nists_problems_have_their_certified_values_and_deviations() {
    let pressures = [
        77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1, 689.1,
        760.0,
    ];
    let volumes = [
        10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.40, 75.47,
        81.78,
    ];
    let rows = |times: &[f64], values: &[f64]| {
        Vec::from_iter(times.iter().zip(values).map(|(&t, &y)| [t, y]))
    };
    assert_certified(
        "dt = 0.1, duration = 760",
        "y' = b2*(b1 - y)",
        &rows(&pressures, &volumes),
        &[
            [500.0, 250.0, 2.3894212918e2, 2.7070075241],
            [1e-4, 5e-4, 5.5015643181e-4, 7.2668688436e-6],
        ],
        1.2455138894e-1,
    );
    assert_certified(
        "dt = 0.01, duration = 10",
        "y' = b2*(b1 - y)",
        &rows(&[1.0, 2.0, 3.0, 5.0, 7.0, 10.0], &[109.0, 149.0, 149.0, 191.0, 213.0, 224.0]),
        &[
            [1.0, 100.0, 2.1380940889e2, 1.2354515176e1],
            [1.0, 0.75, 5.4723748542e-1, 1.0455993237e-1],
        ],
        1.1680088766e3,
    );
    assert_certified(
        "dt = 0.1, duration = 79",
        "y' = b3*y*(1 - y/b1)\ny(0) = b1/(1 + exp(b2))",
        &rows(
            &[9.0, 14.0, 21.0, 28.0, 42.0, 57.0, 63.0, 70.0, 79.0],
            &[8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08],
        ),
        &[
            [100.0, 75.0, 7.2462237576e1, 1.7340283401],
            [1.0, 2.5, 2.6180768402, 8.8295217536e-2],
            [0.1, 0.07, 6.7359200066e-2, 3.4465663377e-3],
        ],
        8.0565229338,
    );
}

/// The step response of 2/(3·s + 1), at 400 stamps, with noise in which each value keeps a part of the last.
fn lag_log(seed: u64, deviation: f64, memory: f64) -> String {
    let mut random = Random::new(seed, 0, 0);
    let mut noise = random.normal();
    log_of((1..=400).map(|row| {
        noise = memory * noise + (1.0 - memory * memory).sqrt() * random.normal();
        let t = f64::from(row) / 20.0;
        [t, 2.0 * (1.0 - libm::exp(-t / 3.0)) + deviation * noise]
    }))
}

fn lag(parameters: &str, equations: &str) -> (Model, TempDir) {
    fitting("dt = 0.05, duration = 20", parameters, equations, &lag_log(0, 0.01, 0.0))
}

#[test]
fn the_intervals_cover_the_truth_as_often_as_they_claim() {
    for memory in [0.0, 0.9] {
        let mut covered = [[0.0; 2]; 2];
        for seed in 0..200 {
            let log = lag_log(seed, 0.05, memory);
            let (model, _folder) =
                fitting("dt = 0.05, duration = 20", "K = 1\ntau = 1", "tau*y' = K - y", &log);
            for (place, (found, truth)) in
                fit(&model, &["K", "tau"]).parameters.iter().zip([2.0, 3.0]).enumerate()
            {
                for (kind, deviation) in
                    [found.deviation, found.deviation_correlated].iter().enumerate()
                {
                    covered[kind][place] +=
                        f64::from((found.value - truth).abs() < 1.96 * deviation.unwrap()) / 200.0;
                }
            }
        }
        // The share of 200 draws has a standard deviation of 0.015.
        assert_all_near(&covered[1], &[0.95; 2], 0.04);
        match memory {
            0.0 => assert_all_near(&covered[0], &[0.95; 2], 0.04),
            _ => assert!(covered[0].iter().all(|&share| share < 0.5)),
        }
    }
}

#[test]
fn an_initial_value_and_a_delay_are_found_with_the_same_bits_on_any_back_end() {
    let truth =
        |t: f64| 0.5 * libm::exp(-t / 3.0) + 2.0 * (1.0 - libm::exp(-(t - 2.73).max(0.0) / 3.0));
    let log = log_of((0..200).map(|row| f64::from(row) / 10.0).map(|t| [t, truth(t)]));
    let equations = "tau*y' = K*delay(if(t > 1, 1, 0), lag) - y\ny(0) = y0";
    let (model, _folder) =
        fitting("dt = 0.05, duration = 20", "K = 1\ntau = 1\nlag = 0.5\ny0 = 0", equations, &log);
    let on = |backend| {
        model.fit(&["K", "tau", "lag", "y0"], "error", &Settings::new().backend(backend)).unwrap()
    };
    let all = Vec::from_iter(backends().map(on));
    assert_eq!(all[0].verdict, FitVerdict::Fitted, "{}", all[0]);
    assert_all_near(
        &Vec::from_iter(all[0].parameters.iter().map(|it| it.value)),
        &[2.0, 3.0, 1.73, 0.5],
        1e-7,
    );
    assert!(all.iter().all(|fitted| fitted.to_json() == all[0].to_json()));
    assert_eq!(after(&model, &all[0].settings(), 400).metrics(), [all[0].metric]);
}

#[test]
fn scenarios_are_fitted_together_and_the_fitted_model_keeps_its_comments_and_its_files() {
    let text = "run = { dt = 0.05, duration = 20 }\nsystem.equations = \"tau*y' = K*u - y\\ny(0) = y0\"\n\
        metrics.error = { rms = 'y - log', at = 'log' }\n\
        [inputs.log]\nfile = 'a.csv' # the first test\n\
        [parameters]\nK = 1 # kelvin a watt\ntau = { value = 1, above = 0 }\nu = 1\ny0 = 0\nwarm = 1\n\
        [scenarios.a]\n[scenarios.b]\ninputs.log.file = 'b.csv'\nparameters = { u = 0, y0 = 'warm' }\n";
    let cooling =
        log_of((0..50).map(|row| f64::from(row) / 4.0).map(|t| [t, 5.0 * libm::exp(-t / 3.0)]));
    let (model, folder) =
        with_files(text, &[("a.csv", &lag_log(0, 0.0, 0.0)), ("b.csv", &cooling)]);
    let model = model.unwrap();
    std::fs::create_dir(folder.path().join("out")).unwrap();
    let path = folder.path().join("out/fitted.toml");
    let all = Fit::new(&model, &Settings::new()).free("K").free("tau").free("warm");
    let fitted = all.write_file(&path).finish().unwrap();
    assert_eq!((fitted.verdict, fitted.samples), (FitVerdict::Fitted, Some(450)));
    assert_all_near(
        &Vec::from_iter(fitted.parameters.iter().map(|it| it.value)),
        &[2.0, 3.0, 5.0],
        1e-7,
    );

    let written = std::fs::read_to_string(&path).unwrap();
    assert!(
        ["# kelvin a watt", "# the first test", "above = 0"]
            .iter()
            .all(|kept| written.contains(kept))
    );
    let again = Model::load(&path).unwrap().scenario("b").unwrap();
    assert!(after(&again, &Settings::new(), 400).metrics()[0] < 1e-8);
    assert_refused(model.fit(&["y0"], "error", &Settings::new()), "differs between the scenarios");
}

#[test]
fn a_fit_that_cannot_be_trusted_says_why() {
    let (model, _folder) = lag("a = 1\nb = 1\ntau = 1\nspare = 3", "tau*y' = a*b - y + 0*spare");
    let said = |fitted: Fitted, verdict, words: &str| {
        assert!(fitted.verdict == verdict && fitted.to_string().contains(words), "{fitted}");
        fitted
    };
    let product =
        said(fit(&model, &["a", "b", "tau"]), FitVerdict::Indistinct, "`a` and `b` apart");
    assert_eq!(
        Vec::from_iter(product.parameters.iter().map(|it| it.deviation.is_some())),
        [false, false, true]
    );
    said(fit(&model, &["a", "tau", "spare"]), FitVerdict::NoEffect, "does not depend on `spare`");
    let bounded =
        Fit::new(&model, &Settings::new()).free("a").free_within("tau", 0.5, 2.0).finish().unwrap();
    assert!(!said(bounded, FitVerdict::OnBound, "`tau` = 2").converged);
    let coarse = Settings::new().method(evenstep::Method::Euler).dt(time("0.5"));
    let biased = said(
        model.fit(&["a", "tau"], "error", &coarse).unwrap(),
        FitVerdict::Biased,
        "`tau` by about",
    );
    let bias = biased.get("tau").unwrap() - 3.0;
    assert_near(biased.parameters[1].step_bias.unwrap(), bias, 0.2 * bias);

    let mut calls = 0;
    let stop = |_| {
        calls += 1;
        if calls > 25 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let stopped = Fit::new(&model, &Settings::new())
        .free("a")
        .free("tau")
        .on_progress(stop)
        .finish()
        .unwrap();
    assert!(
        said(stopped, FitVerdict::Interrupted, "so far").metric
            < after(&model, &Settings::new(), 400).metrics()[0]
    );

    let (model, _folder) = lag("k = 1\nsteps = 1.25", "y' = k*y^2 + floor(steps)");
    assert_refused(model.fit(&["k"], "error", &Settings::new()), "at the first guess");
    assert_refused(model.fit(&["y(0)"], "error", &Settings::new()), "write `y(0) = y0`");
    said(
        model.fit(&["steps"], "error", &Settings::new().set("k", -1.0)).unwrap(),
        FitVerdict::NotConverged,
        "no slope",
    );
}

#[test]
fn equal_guesses_part_and_further_starts_escape_a_false_minimum() {
    let truth = |t: f64| 1.0 - (4.0 * libm::exp(-t / 4.0) - libm::exp(-t)) / 3.0;
    let log = log_of((0..100).map(|row| f64::from(row) / 5.0).map(|t| [t, truth(t)]));
    let (model, _folder) =
        fitting("dt = 0.05, duration = 20", "a = 2\nb = 2", "a*b*y'' + (a + b)*y' + y = 1", &log);
    let fitted = fit(&model, &["a", "b"]);
    assert_near((fitted.get("a").unwrap() - fitted.get("b").unwrap()).abs(), 3.0, 1e-5);

    let log = log_of((0..100).map(|row| f64::from(row) / 20.0).map(|t| [t, libm::cos(7.0 * t)]));
    let (model, _folder) = fitting(
        "dt = 0.005, duration = 5, method = 'rk4'",
        "w = 2",
        "y'' = -w^2*y\ny(0) = 1",
        &log,
    );
    let from = |starts| {
        Fit::new(&model, &Settings::new())
            .free_within("w", 1.0, 10.0)
            .starts(starts)
            .finish()
            .unwrap()
    };
    assert!(from(1).metric > 0.5);
    assert_near(from(30).get("w").unwrap(), 7.0, 1e-6);
}

#[test]
fn tuning_finds_the_gains_of_lqr_past_trials_that_diverge() {
    // For x″ = u and the cost x² + u², Riccati's equation gives u = −x − √2·x′, at a cost of √2.
    let text = r#"
        run = { dt = 0.02, duration = 30 }
        parameters.K = [0.05, 9]
        system.equations = "x'' = u\nu = -dot(K, [x, x'])\nx(0) = 1"
        metrics.cost = { integral = "x^2 + u^2" }
        metrics.settled = { settling_time = "x", within = 0.05 }
    "#;
    let model = Model::parse(text).unwrap();
    let tuned = model.fit(&["K"], "cost", &Settings::new()).unwrap();
    assert_eq!(tuned.verdict, FitVerdict::Fitted, "{tuned}");
    let root = 2.0_f64.sqrt();
    assert_all_near(
        &[tuned.parameters[0].value, tuned.parameters[1].value, tuned.metric],
        &[1.0, root, root],
        1e-4,
    );

    // The first guess never settles. At 1 rad/s, the quickest to settle has an overshoot that just fits the band.
    let settings = Settings::new().set("K[0]", 1.0).set("K[1]", 0.15);
    let quickest = model.fit(&["K[1]"], "settled", &settings).unwrap();
    let damping = libm::sin(libm::atan(-libm::log(0.05) / std::f64::consts::PI));
    assert_near(quickest.parameters[0].value, 2.0 * damping, 1e-4);
    let bounded = Fit::new(&model, &Settings::new())
        .metric("cost")
        .free("K[0]")
        .free_within("K[1]", 2.0, 20.0);
    assert_eq!(bounded.finish().unwrap().verdict, FitVerdict::OnBound);
}

#[test]
fn tuning_says_when_only_a_product_matters() {
    let text = r#"
        run = { dt = 0.05, duration = 15 }
        parameters = { a = 0.5, b = 1 }
        system.equations = "x' = u\nu = -a*b*x\nx(0) = 1"
        metrics.cost = { integral = "x^2 + u^2" }
    "#;
    let tuned = Model::parse(text).unwrap().fit(&["a", "b"], "cost", &Settings::new()).unwrap();
    assert_eq!(tuned.verdict, FitVerdict::Indistinct, "{tuned}");
    assert_near(tuned.get("a").unwrap() * tuned.get("b").unwrap(), 1.0, 1e-3);
}
