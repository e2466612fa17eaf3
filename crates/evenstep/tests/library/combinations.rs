//! Features combined at random give the same bits on every path, and take the path that they should.
//!
//! A tick leaves the fused kernels only for one of these reasons, which [`Features::excuses`] counts:
//! a sample of a log arrives or is scored, a filter or a custom block is due, an input turns a corner
//! inside the step, the rates jump there, or a condition of an event changes.

use std::collections::BTreeSet;

use evenstep::internal::{Path, PathCounts};
use evenstep::{Backend, Block, Method, Model, Settings, Simulation, Trajectory};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::{after, backends, with_files};

const STEPS: u64 = 600;
/// The periods of the blocks that run in Rust, in ticks of 0.01.
const FILTER_PERIOD: u64 = 20;
const CUSTOM_PERIOD: u64 = 25;
const SENSOR_PERIOD: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Events {
    None,
    Counter,
    /// Bounces that die out, a rest, and a lift-off.
    Floor,
    /// And a ball that nothing else touches.
    FloorAndBall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Controller {
    None,
    Pid,
    Equations,
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Input {
    None,
    Held,
    Linear,
    LinearLate,
}

#[derive(Clone, Copy, Debug)]
struct Features {
    method: Method,
    is_damped: bool,
    /// A square wave of time, whose jumps fall inside steps.
    has_jumps: bool,
    events: Events,
    controller: Controller,
    input: Input,
    /// The time between the log's samples, in tenths of a tick.
    spacing: u64,
    /// The sensor's, in ticks.
    delay: u64,
    has_filter: bool,
    has_metrics: bool,
    is_scored_at_stamps: bool,
}

/// The most ticks that may go through the schedule for work in Rust, and the most steps with a corner.
struct Excuses {
    busy_ticks: u64,
    corners: u64,
}

#[derive(Clone)]
struct Integrator(f64);

impl Block for Integrator {
    fn update(&mut self, _: f64, inputs: &[f64], outputs: &mut [f64]) {
        self.0 -= 0.1 * inputs[0];
        outputs[0] = self.0;
    }

    fn save(&self) -> Vec<f64> {
        vec![self.0]
    }

    fn restore(&mut self, saved: &[f64]) -> bool {
        self.0 = saved[0];
        true
    }
}

fn features() -> impl Strategy<Value = Features> {
    let plant = (
        select(crate::methods()),
        any::<[bool; 2]>(),
        select(&[Events::None, Events::Counter, Events::Floor, Events::FloorAndBall][..]),
    );
    let controller =
        select(&[Controller::None, Controller::Pid, Controller::Equations, Controller::Custom][..]);
    let input = (
        select(&[Input::None, Input::Held, Input::Linear, Input::LinearLate][..]),
        select(&[400, 373][..]),
    );
    (plant, controller, input, select(&[0, 7, 30][..]), any::<[bool; 3]>()).prop_map(
        |(
            (method, [is_damped, has_jumps], events),
            controller,
            (input, spacing),
            delay,
            [has_filter, has_metrics, at_stamps],
        )| Features {
            method,
            is_damped,
            has_jumps,
            events,
            controller,
            input,
            spacing,
            delay,
            has_filter,
            has_metrics,
            is_scored_at_stamps: at_stamps && input != Input::None,
        },
    )
}

impl Features {
    fn text(&self) -> String {
        let part = |is_used: bool, text: &'static str| if is_used { text } else { "" };
        let forces = [
            part(self.is_damped, " - 0.3*x'"),
            part(self.has_jumps, " + if(mod(t - 0.003, 2) < 0.75, 0.2, 0)"),
            part(self.controller != Controller::None, " + u"),
            part(self.input != Input::None, " + wind"),
        ];
        let events = match self.events {
            Events::None => "",
            Events::Counter => "when x < 0: n = n + 1",
            Events::Floor => "when x < 0: x' = -0.3*x', n = n + 1",
            Events::FloorAndBall => {
                "when x < 0: x' = -0.3*x', n = n + 1\nh'' = -k\nh(0) = 1\nwhen h < 0: h' = -0.9*h', m = m + 1"
            }
        };
        let controller = match self.controller {
            Controller::None => "",
            Controller::Pid => {
                "blocks.u = { kind = 'pid', period = 0.02, measurement = 'y', kp = 1, ki = 0.5, limits = [-1, 1] }"
            }
            Controller::Equations => {
                "blocks.u = { kind = 'equations', period = 0.03, equations = 'u = 0.9*previous(u) - 0.1*tanh(y + t)' }"
            }
            Controller::Custom => "blocks.u = { kind = 'custom', period = 0.25, inputs = ['y'] }",
        };
        let input = match self.input {
            Input::None => "",
            Input::Held => "inputs.wind = { file = 'log' }",
            Input::Linear => "inputs.wind = { file = 'log', interpolation = 'linear' }",
            Input::LinearLate => {
                "inputs.wind = { file = 'log', interpolation = 'linear', delay = 0.1, lag = 0.6 }"
            }
        };
        let filter = "blocks.f = { kind = 'kalman', period = 0.2, equations = \"p'' = -k*sin(p)\", initial_deviation = 1, \
            process_noise = 0.5, measurements = [{ source = 'y', predicted = 'p', noise = 0.1, gate = 2 }] }";
        [
            "run.dt = 0.01\nparameters = { k = 4, seed = 1 }",
            &format!(
                "system.equations = \"\"\"x'' = 3*sin(1.5*t) - 2 - k*atan(x){}\nx(0) = 0.5\na = x''\n\
                 {events}\"\"\"",
                forces.concat()
            ),
            &format!(
                "blocks.y = {{ kind = 'sensor', signal = 'x', period = 0.1, noise = 0.01, \
                 dropout = 0.2, seed = 'seed', delay = '{}/100' }}",
                self.delay
            ),
            controller,
            input,
            part(self.has_filter, filter),
            part(
                self.has_metrics,
                "metrics.size = { rms = 'x' }\nmetrics.peak = { max = \"x'\", from = 1 }\n\
                 metrics.calm = { settling_time = 'x', within = 0.4 }\nmetrics.push = { integral = 'a' }",
            ),
            part(self.is_scored_at_stamps, "metrics.fit = { mean = 'x - wind', at = 'wind' }"),
        ]
        .join("\n")
    }

    /// In tenths of a tick.
    fn stamps(&self) -> impl Iterator<Item = u64> + use<> {
        (0..=10 * STEPS + self.spacing).step_by(self.spacing as usize)
    }

    fn model(&self) -> (Model, TempDir) {
        let rows = self
            .stamps()
            .enumerate()
            .map(|(row, stamp)| format!("{}e-3,{}\n", stamp, (row * row % 7) as f64 / 4.0 - 0.75));
        let log: String = ["t,wind\n".to_owned()].into_iter().chain(rows).collect();
        let (model, folder) = with_files(&self.text(), &[("log", &log)]);
        (model.unwrap(), folder)
    }

    fn settings(&self) -> Settings {
        let settings = Settings::new().method(self.method).steps(STEPS);
        if self.controller == Controller::Custom {
            settings.block("u", Integrator(0.0))
        } else {
            settings
        }
    }

    fn excuses(&self) -> Excuses {
        let mut busy = BTreeSet::new();
        // A stamp needs the ticks on both sides of it, so many ticks later.
        let mut add_stamps = |later: u64| {
            busy.extend(
                self.stamps().flat_map(|stamp| [stamp / 10 + later, stamp.div_ceil(10) + later]),
            )
        };
        match self.input {
            Input::None => {}
            Input::Held | Input::Linear => add_stamps(0),
            Input::LinearLate => [10, 60].into_iter().for_each(&mut add_stamps),
        }
        if self.is_scored_at_stamps {
            add_stamps(0);
        }
        if self.has_filter {
            busy.extend((0..=STEPS).filter(|tick| {
                tick % FILTER_PERIOD == 0 || tick % SENSOR_PERIOD == self.delay % SENSOR_PERIOD
            }));
        }
        if self.controller == Controller::Custom {
            busy.extend((0..=STEPS).step_by(CUSTOM_PERIOD as usize));
        }
        let is_linear = matches!(self.input, Input::Linear | Input::LinearLate);
        Excuses {
            busy_ticks: busy.range(1..=STEPS).count() as u64,
            corners: self.stamps().filter(|stamp| is_linear && stamp % 10 != 0).count() as u64,
        }
    }

    /// Of a whole run on the fused path.
    fn assert_was_fused(&self, run: &Simulation, rows: &Trajectory) {
        let paths = run.paths();
        let excuses = self.excuses();
        assert_eq!(paths.fused_ticks + paths.unfused_ticks, STEPS);

        // A condition turns true in one step, may come near again in another, and turns false in a third.
        // The first step is scalar too, since it finds where the state stands.
        let counters = ["n", "m"].iter().filter_map(|counter| rows.signal(counter).ok());
        let firing_steps =
            counters.flat_map(|counts| counts.windows(2)).filter(|pair| pair[0] != pair[1]).count();
        let subsystems = if self.events == Events::FloorAndBall { 2 } else { 1 };
        let of_events =
            if self.events == Events::None { 0 } else { subsystems + 3 * firing_steps as u64 };
        let jumps = if self.has_jumps { 6 } else { 0 };
        let of_events = of_events + jumps;
        assert!(paths.scalar_steps <= subsystems * excuses.corners + of_events, "{paths:?}");
        // A step alone may also show that the next ones need the full kernels, which serve for 1,024 ticks.
        assert!(paths.unfused_ticks <= excuses.busy_ticks + of_events + 1, "{paths:?}");
        assert_eq!(paths.filter_passes > 0, self.has_filter);
    }
}

fn bits(values: Vec<f64>) -> Vec<u64> {
    values.into_iter().map(f64::to_bits).collect()
}

/// All that a user can read of a run, as bits.
fn outcome(run: &Simulation) -> (String, Vec<u64>, Vec<String>) {
    (
        run.hash(),
        run.values().into_iter().chain(run.metrics()).map(f64::to_bits).collect(),
        run.warnings(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_path_gives_the_same_bits(
        features in features(),
        stop in 0..STEPS,
        members in 2..20usize,
    ) {
        check_paths(features, stop, members);
    }
}

fn check_paths(features: Features, stop: u64, members: usize) {
    let (model, _folder) = features.model();
    let settings = features.settings();

    // The one pair that is refused: a force of velocity would cost these methods their order.
    if features.is_damped && !features.method.accepts_velocity_dependence() {
        return assert!(
            model.start(&settings).unwrap_err().message().contains("would lose its order")
        );
    }
    let fused = after(&model, &settings, STEPS);

    // Each path, on machine code and on the interpreter.
    for (path, backend) in [Path::Fused, Path::Unfused, Path::Scalar]
        .into_iter()
        .flat_map(|path| backends().map(move |backend| (path, backend)))
    {
        let run = after(&model, &settings.clone().path(path).backend(backend), STEPS);
        assert_eq!(outcome(&run), outcome(&fused), "{path:?} on {backend}");
        let paths = run.paths();
        match path {
            Path::Fused => assert_eq!(paths, fused.paths()),
            Path::Unfused => assert_eq!(
                paths,
                PathCounts { fused_ticks: 0, unfused_ticks: STEPS, ..fused.paths() }
            ),
            Path::Scalar => assert!(
                paths.scalar_steps >= STEPS
                    && paths
                        == PathCounts { scalar_steps: paths.scalar_steps, ..PathCounts::default() }
            ),
        }
    }

    // Its rows, which come from other kernels.
    let [rows, scalar_rows] =
        [Path::Fused, Path::Scalar].map(|path| model.run(&settings.clone().path(path)).unwrap());
    for signal in model.signals() {
        assert_eq!(rows.signal(signal).unwrap(), scalar_rows.signal(signal).unwrap(), "{signal}");
    }

    features.assert_was_fused(&fused, &rows);

    // Resumed on another path.
    let mut resumed = model.start(&settings).unwrap();
    resumed
        .restore(&after(&model, &settings.clone().path(Path::Scalar), stop).checkpoint())
        .unwrap();
    resumed.step(STEPS - stop).unwrap();
    assert_eq!(resumed.hash(), fused.hash());
    assert_eq!(bits(resumed.metrics()), bits(fused.metrics()));

    // In lanes, whose events, noise and lost samples all differ.
    let stiffnesses: Vec<f64> = (0..members).map(|member| 4.0 + member as f64 / 4.0).collect();
    let seeds: Vec<f64> = (1..=members).map(|seed| seed as f64).collect();
    let alone = |member: usize| {
        after(
            &model,
            &settings.clone().set("k", stiffnesses[member]).set("seed", seeds[member]),
            STEPS,
        )
    };
    let alone: Vec<Simulation> = (0..members).map(alone).collect();
    for backend in [Backend::Portable, Backend::best()] {
        let mut batch = model
            .start_batch(
                &settings.clone().backend(backend),
                &[("k", &stiffnesses), ("seed", &seeds)],
            )
            .unwrap();
        batch.step(stop).and_then(|()| batch.step(STEPS - stop)).unwrap();
        assert_eq!(batch.hashes(), Vec::from_iter(alone.iter().map(Simulation::hash)), "{backend}");
        assert_eq!(
            bits(batch.metrics().concat()),
            bits(alone.iter().flat_map(Simulation::metrics).collect()),
            "{backend}"
        );

        // Only the steps that leave a single run's kernel leave the lanes, and the filters share their passes.
        let total =
            |count: fn(PathCounts) -> u64| alone.iter().map(|run| count(run.paths())).sum::<u64>();
        assert_eq!(batch.paths().scalar_steps, total(|paths| paths.scalar_steps));
        assert!(batch.paths().fused_ticks > 0);
        assert!(
            !features.has_filter
                || batch.paths().filter_passes < total(|paths| paths.filter_passes)
        );
    }
}

/// A bounce is the work of its own ball, so the work grows with the balls and no faster.
#[test]
fn an_event_steps_only_the_states_that_it_touches() {
    let ball = |n: usize| {
        format!("h{n}'' = -9.81\nh{n}(0) = 1 + {n}/50\nwhen h{n} < 0: h{n}' = -0.8*h{n}'\n")
    };
    let run = |balls: &mut dyn Iterator<Item = usize>| {
        let model = crate::model("", &balls.map(ball).collect::<String>());
        after(&model, &crate::settings(Method::Verlet, "0.01"), 1000)
    };
    let together = run(&mut (0..30));
    let apart: Vec<Simulation> = (0..30).map(|n| run(&mut (n..=n))).collect();
    assert_eq!(together.values(), apart.iter().flat_map(Simulation::values).collect::<Vec<_>>());
    assert_eq!(
        together.paths().scalar_steps,
        apart.iter().map(|run| run.paths().scalar_steps).sum::<u64>()
    );
}
