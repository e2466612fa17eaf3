//! Broken loops, against theory and against a sine that is injected into the simulation itself.

use std::f64::consts::TAU;

use evenstep::{Linearisation, Linearise, Model, Settings};
use evenstep_core::internal::Random;
use num_complex::Complex;

use crate::{assert_all_near, assert_near, assert_refused, model_text};

/// The steps in a second, and in the window over which a sine is measured. Every rate fits that.
const RATE: u64 = 500;
const WINDOW: u64 = 1200;

fn opened(model: &Model, signal: &str) -> evenstep::Result<Linearisation> {
    Linearise::new(model, &Settings::new()).open(signal).finish()
}

fn continuous(equations: &str) -> Model {
    Model::parse(&format!("run.dt = 0.01\n{}", model_text("k = 1", equations))).unwrap()
}

#[test]
fn continuous_loops_have_their_textbook_margins() {
    // 2/(s + 1)³ is −1/4 at √3, and has a gain of 1 where (1 + ω²)³ = 4.
    let margins =
        opened(&continuous("x''' + 3*x'' + 3*x' + x = u\nu = -2*x"), "u").unwrap().margins.unwrap();
    let crossover = (libm::cbrt(4.0) - 1.0).sqrt();
    let phase = TAU / 2.0 - 3.0 * libm::atan(crossover);
    assert_eq!(margins.gain.unwrap()[0], None);
    let found = [margins.gain.unwrap()[1], margins.crossover, margins.phase_degrees, margins.delay];
    assert_all_near(
        &found.map(Option::unwrap),
        &[4.0, crossover, phase.to_degrees(), phase / crossover],
        1e-12,
    );

    // An unstable plant needs a least gain, and a dead time sets a greatest: π/2 for an integrator.
    let gain = |equations| opened(&continuous(equations), "u").unwrap().margins.unwrap().gain;
    assert_eq!(gain("x' = x + u\nu = -4*x"), Some([Some(0.25), None]));
    assert_near(gain("x' = delay(u, 1)\nu = -x").unwrap()[1].unwrap(), TAU / 4.0, 1e-11);
    assert_eq!(gain("x'' = u\nu = -x - x'"), Some([None, None]));
    assert_eq!(gain("x'' = u\nu = -x"), None);
    assert_eq!(gain("x' = x + u\nu = -x/2"), None);

    assert_refused(opened(&continuous("x' = u - x\nu = sin(t)"), "u"), "no feedback loop");
    assert_refused(opened(&continuous("x' = k - x"), "k"), "not computed by the model");
}

#[test]
fn a_narrow_resonance_is_not_stepped_over() {
    // Its peak of 5 at 40 rad/s is a ten-thousandth of that wide.
    let model = continuous("a' = u - a\nb'' = 1600*(a - b) - 0.004*b'\nu = -0.02*b");
    let linear = opened(&model, "u").unwrap();
    assert!(!linear.margins.as_ref().unwrap().stable);
    assert_near(linear.margins.unwrap().crossover.unwrap(), 40.0, 0.02);
}

/// A loop whose controller's output `c` is scaled by `gain`, and has a sine added, to make `u`. Returns
/// that, and the steps between two values of `u`.
fn random_loop(random: &mut Random) -> (String, u64) {
    let mut pick =
        |choices: &[&'static str]| choices[(random.uniform() * choices.len() as f64) as usize];
    let own = pick(&["2", "6", "10"]);
    let drive = pick(&["u", "u", "delay(u, 0.0137)", "delay(u, 0.04)"]);
    let measured = pick(&["x", "x + 0.01*u_late", "delay(x, 0.0213)"]);
    let sensing = pick(&["2", "4", "10", "20"]);
    let latency = pick(&["0", "0.004", "0.03", "0.05"]);
    let outer = pick(&["4", "10", "20"]);
    let filtering = pick(&["2", "6", "10"]);
    let kalman = r#"kind = "kalman"
        equations = "p'' = u - 5*p' - 9*p + push\npush' = -push\nseen = 2*p"
        process_noise = { "p'" = 3, push = 2 }
        measurements = [
            { source = "y", predicted = "p + 0.01*speed", noise = 0.02 },
            { source = "speed", predicted = "p'", noise = 0.3 },
        ]"#;
    let (estimator, estimate) = match pick(&["kalman", "kalman", "linear", "equations"]) {
        "kalman" => (kalman, "f.seen/2 + 0.1*f.y.innovation"),
        "linear" => {
            ("kind = 'linear'\ninput = 'y'\ntransfer = '(s^2 + 5*s + 900)/(s^2 + 50*s + 900)'", "f")
        }
        _ => ("kind = 'equations'\nequations = 'f = 0.6*previous(f) + 0.2*(y + previous(y))'", "f"),
    };
    let text = format!(
        r#"
        run = {{ dt = "{RATE} Hz", duration = 100 }}
        parameters = {{ gain = 1, amplitude = 0, frequency = 1 }}
        system.equations = "x'' = {drive} - 6*x' - 8*x\nu_late = delay(u, 0.006)"
        blocks.y = {{ kind = "sensor", signal = "{measured}", period = "{sensing}/{RATE}", delay = {latency} }}
        blocks.speed = {{ kind = "sensor", signal = "x'", period = "6/{RATE}" }}
        blocks.goal = {{ kind = "pid", measurement = "{estimate}", kp = 3, ki = 8, period = "{outer}/{RATE}" }}
        blocks.c = {{ kind = "pid", setpoint = "goal", measurement = "speed", kp = 4, kd = 0.01, derivative_filter = 0.02, period = "{own}/{RATE}" }}
        blocks.u = {{ kind = "equations", equations = "u = gain*c + amplitude*sin(frequency*t)", period = "{own}/{RATE}" }}
        [blocks.f]
        period = "{filtering}/{RATE}"
        {estimator}
        "#
    );
    (text, own.parse().unwrap())
}

/// The loop's gain, from what a sine of so many cycles in the window makes of `u` once the start has died away.
fn measured_gain(model: &Model, period: u64, cycles: u64) -> (f64, Complex<f64>) {
    let frequency = TAU * (cycles * RATE) as f64 / WINDOW as f64;
    let mut run =
        model.start(&Settings::new().set("amplitude", 1.0).set("frequency", frequency)).unwrap();
    run.step(12 * WINDOW).unwrap();
    let mut sensitivity = Complex::new(0.0, 0.0);
    for _ in 0..WINDOW / period {
        let phase = frequency * run.time();
        sensitivity += Complex::new(libm::sin(phase), libm::cos(phase)) * run.get("u").unwrap();
        run.step(period).unwrap();
    }
    (frequency, (WINDOW / period) as f64 / 2.0 / sensitivity - 1.0)
}

fn spectral_radius(model: &Model, gain: f64) -> f64 {
    let [re, im] = model.linearise(&[], &[], &Settings::new().set("gain", gain)).unwrap().poles[0];
    libm::hypot(re, im)
}

#[test]
fn random_loops_with_delays_filters_and_several_rates_agree_with_an_injected_sine() {
    let mut random = Random::new(20, 1, 0);
    for _ in 0..24 {
        let (text, period) = random_loop(&mut random);
        let model = Model::parse(&text).unwrap();
        let linear = opened(&model, "u").unwrap();
        for cycles in [1, 7, 23] {
            let (frequency, measured) = measured_gain(&model, period, cycles);
            let [re, im] = linear.frequency_response(frequency)[0][0];
            let error = (Complex::new(re, im) - measured).norm_sqr().sqrt();
            assert!(error < 1e-8, "off by {error:e} at {frequency} rad/s in {text}");
        }
        let greatest = linear.margins.unwrap().gain.unwrap()[1].unwrap();
        assert_near(spectral_radius(&model, greatest), 1.0, 1e-9);
        assert!(spectral_radius(&model, 0.99 * greatest) < 1.0);
    }
}

#[test]
fn a_block_that_is_broken_still_remembers_its_own_output() {
    // A sum of −x/4 against a plant that passes u on after one sample: L = 1/(4·(z − 1)).
    let text = r#"
        run.dt = 1
        blocks.u = { kind = "equations", equations = "u = previous(u) - x/4" }
        blocks.x = { kind = "sensor", signal = "u", delay = 1 }
    "#;
    for signal in ["u", "x"] {
        let margins = opened(&Model::parse(text).unwrap(), signal).unwrap().margins.unwrap();
        assert_near(margins.gain.unwrap()[1].unwrap(), 8.0, 1e-12);
    }
}

#[test]
fn a_slow_pole_is_told_from_a_double_integrator_at_any_rate() {
    let sampled = |equations: &str, law: &str, rate: f64| {
        let block = format!("[blocks.u]\nkind = 'equations'\nequations = \"u = {law}\"");
        let text = format!("run.dt = '{rate} Hz'\n{}\n{block}", model_text("", equations));
        opened(&Model::parse(&text).unwrap(), "u").unwrap()
    };
    for rate in [10.0, 1e3, 1e5] {
        // By Routh's test, these three lags are stable up to a gain of 43.4.
        let lags = "3000*x' = w - x\n600*w' = v - w\n100*v' = u - v";
        assert!(!sampled(lags, "-60*x", rate).margins.unwrap().stable);
        let greatest = sampled(lags, "-20*x", rate).margins.unwrap().gain.unwrap()[1];
        assert_near(greatest.unwrap(), 43.4 / 20.0, 0.01);

        // Two masses on a spring drift together, whatever acts between them.
        let masses = "a'' = b - a + u\n3*b'' = a - b - u";
        let drifting = sampled(masses, "b' - a'", rate);
        assert!(drifting.margins.unwrap().stable && drifting.notes[0].contains("drifts"));
    }
    let stiff = continuous("u = -0.0005*y\nx' = 0.001*x + u\ny' = 1e8*(x - y)");
    assert!(!opened(&stiff, "u").unwrap().margins.unwrap().stable);
}

#[test]
fn a_resonance_past_the_reach_of_an_approximated_delay_limits_the_gain() {
    let with_gain = |gain| {
        opened(&continuous(&format!("u = -y\ny'' = -10000*y - 2*y' + {gain}*delay(u, 1)")), "u")
    };
    // The gain at the resonance is 100/(2·100).
    assert_near(with_gain(100).unwrap().margins.unwrap().gain.unwrap()[1].unwrap(), 2.0, 0.01);
    assert_refused(with_gain(500), "approximated only up to 10");
}
