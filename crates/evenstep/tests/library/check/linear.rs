//! Random linear systems, whose solutions and stability limits are known from their modes.

use std::f64::consts::TAU;

use evenstep::{Check, Method, Model, Settings, Time, Verdict};
use evenstep_core::internal::Random;
use num_complex::Complex64;

const TOLERANCE: f64 = 1e-3;
const DURATION: f64 = 10.0;

/// q″ + damping·q′ + stiffness·q = force·cos(drive·t).
struct Mode {
    stiffness: f64,
    damping: f64,
    force: f64,
    start: [f64; 2],
}

/// Each position is a mix of the modes.
struct Linear {
    modes: Vec<Mode>,
    mix: Vec<Vec<f64>>,
    drive: f64,
}

fn exp(z: Complex64) -> Complex64 {
    Complex64::new(libm::cos(z.im), libm::sin(z.im)) * libm::exp(z.re)
}

impl Mode {
    fn rates(&self) -> [Complex64; 2] {
        let square = 0.25 * self.damping * self.damping - self.stiffness;
        let root =
            if square < 0.0 { Complex64::new(0.0, (-square).sqrt()) } else { square.sqrt().into() };
        [-0.5 * self.damping + root, -0.5 * self.damping - root]
    }

    fn at(&self, drive: f64, t: f64) -> [f64; 2] {
        let spin = Complex64::new(0.0, drive);
        let [a, b] = self.rates();
        let steady = self.force / (spin * spin + self.damping * spin + self.stiffness);
        let q = self.start[0] - steady.re;
        let v = self.start[1] - (steady * spin).re;
        let terms = [(steady, spin), ((v - b * q) / (a - b), a), ((v - a * q) / (b - a), b)];
        [0, 1].map(|power| {
            terms.iter().map(|(size, rate)| (size * rate.powu(power) * exp(rate * t)).re).sum()
        })
    }

    /// From each method's textbook formula.
    fn is_amplified(&self, method: Method, h: f64) -> bool {
        let k = self.stiffness * h * h;
        let c = self.damping * h;
        let by_rate = |factor: fn(Complex64) -> Complex64| {
            self.rates().iter().any(|rate| factor(rate * h).norm_sqr() > 1.0 + 1e-14)
        };
        match method {
            Method::Euler => by_rate(|z| 1.0 + z),
            Method::Rk4 => by_rate(|z| amplification(z, 4, &[])),
            Method::Rk5 => by_rate(|z| amplification(z, 5, &[1.0 / 600.0])),
            // The terms are b·Aᵏ·1, from SciPy's table.
            Method::Rk8 => by_rate(|z| {
                amplification(z, 8, &[2.6916922e-6, 2.3413451e-7, 1.4947365e-8, 3.6133246e-10])
            }),
            Method::SymplecticEuler | Method::SymplecticEulerPositionFirst => k + 2.0 * c > 4.0,
            Method::SymplecticEulerImplicit => k - 2.0 * c > 4.0,
            Method::Verlet | Method::Leapfrog => {
                let step = |x: f64, v: f64| {
                    let first = -k * x - c * v;
                    let x = x + v + first / 2.0;
                    [x, v + (first - k * x - c * (v + first)) / 2.0]
                };
                let [a, b] = step(1.0, 0.0);
                let [c, d] = step(0.0, 1.0);
                (a * d - b * c).abs() > 1.0 + 1e-12 || (a + d).abs() > 1.0 + a * d - b * c + 1e-12
            }
            // Where half the trace of each table's product of shears first passes 1.
            Method::Yoshida4 => k.sqrt() > 1.5734,
            Method::BlanesMoan4 => k.sqrt() > 3.1328,
            Method::BlanesMoan6 => k.sqrt() > TAU / 2.0,
            Method::KahanLi8 => k.sqrt() > 3.096,
            Method::BlanesCasas8 => k.sqrt() > 3.1398,
            _ => false,
        }
    }
}

impl Linear {
    /// The kinds are undamped, damped, stiff and forced.
    fn random(kind: usize, is_damped: bool, random: &mut Random) -> Linear {
        let mut between = |low: f64, high: f64| low * libm::pow(high / low, random.uniform());
        let count = between(1.0, 4.0) as usize + usize::from(kind == 2);
        let modes = (0..count).map(|index| {
            let is_stiff = kind == 2 && index == 0;
            let rate = if is_stiff { between(30.0, 300.0) } else { between(0.7, 5.0) };
            let ratio = if is_stiff { between(0.02, 5.0) } else { between(0.01, 0.9) };
            Mode {
                stiffness: rate * rate,
                damping: if is_damped && kind > 0 { 2.0 * ratio * rate } else { 0.0 },
                force: if kind == 3 { between(0.5, 5.0) } else { 0.0 },
                start: [between(0.3, 1.0), between(0.1, 1.0)]
                    .map(|size| if is_stiff { size * between(1e-6, 1e-1) } else { size }),
            }
        });
        let modes = modes.collect();
        let drive = between(0.3, 6.0);
        let mut mix: Vec<Vec<f64>> = (0..count)
            .map(|row| (0..count).map(|column| f64::from(row == column)).collect())
            .collect();
        for row in (1..count).chain(1..count) {
            let angle = TAU * random.uniform();
            let [upper, lower] = mix.get_disjoint_mut([row - 1, row]).unwrap();
            let cos = libm::cos(angle);
            let sin = libm::sin(angle);
            upper
                .iter_mut()
                .zip(lower)
                .for_each(|(a, b)| (*a, *b) = (cos * *a - sin * *b, sin * *a + cos * *b));
        }
        Linear { modes, mix, drive }
    }

    fn model(&self) -> Model {
        let mixed = |row: usize, of: &dyn Fn(usize, &Mode) -> f64| -> f64 {
            self.modes
                .iter()
                .enumerate()
                .map(|(index, mode)| self.mix[row][index] * of(index, mode))
                .sum()
        };
        let mut text = String::new();
        for row in 0..self.modes.len() {
            text += &format!(
                "x{row}'' = {:?}*cos({:?}*t)",
                mixed(row, &|_, mode| mode.force),
                self.drive
            );
            for (column, other) in self.mix.iter().enumerate() {
                text += &format!(
                    " - {:?}*x{column}",
                    mixed(row, &|index, mode| mode.stiffness * other[index])
                );
                if self.modes[0].damping > 0.0 {
                    text += &format!(
                        " - {:?}*x{column}'",
                        mixed(row, &|index, mode| mode.damping * other[index])
                    );
                }
            }
            let [x, v] = [0, 1].map(|part| mixed(row, &|_, mode| mode.start[part]));
            text += &format!("\nx{row}(0) = {x:?}\nx{row}'(0) = {v:?}\n");
        }
        Model::parse(&format!(
            "run = {{ dt = 1, duration = {DURATION} }}\nsystem.equations = \"\"\"\n{text}\"\"\""
        ))
        .unwrap()
    }

    fn states(&self, t: f64) -> Vec<f64> {
        let modes: Vec<_> = self.modes.iter().map(|mode| mode.at(self.drive, t)).collect();
        let state = |row: &Vec<f64>| {
            [0, 1].map(|part| row.iter().zip(&modes).map(|(share, mode)| share * mode[part]).sum())
        };
        self.mix.iter().flat_map(state).collect()
    }

    /// Sampled most closely at the start, where a stiff mode is.
    fn spans(&self) -> Vec<f64> {
        let all: Vec<_> = (0..=3000)
            .map(|index| self.states(DURATION * libm::pow(f64::from(index) / 3000.0, 2.0)))
            .collect();
        let span = |state: usize| {
            all.iter().map(|at| at[state]).fold(f64::MIN, f64::max)
                - all.iter().map(|at| at[state]).fold(f64::MAX, f64::min)
        };
        (0..all[0].len()).map(span).collect()
    }

    fn error(&self, model: &Model, settings: Settings, spans: &[f64]) -> f64 {
        let Ok(run) = model.run(&settings) else { return f64::INFINITY };
        let columns: Vec<_> =
            model.signals().iter().map(|name| run.signal(name).unwrap()).collect();
        let rows = run
            .times()
            .iter()
            .enumerate()
            .filter(|(row, _)| *row < 3000 || row % (1 + run.times().len() / 3000) == 0);
        let errors = rows.flat_map(|(row, &t)| {
            self.states(t)
                .into_iter()
                .zip(&columns)
                .zip(spans)
                .map(move |((truth, column), span)| (column[row] - truth).abs() / span)
        });
        errors.fold(0.0, f64::max)
    }

    fn limit(&self, method: Method) -> Option<f64> {
        let steps = (0..12_000).map(|index| 1e-8 * libm::pow(1.002, index.into()));
        let limit = steps
            .into_iter()
            .find(|&h| self.modes.iter().any(|mode| mode.is_amplified(method, h)))?;
        Some(if method == Method::Euler && self.modes[0].damping == 0.0 { 0.0 } else { limit })
    }
}

#[test]
fn verdicts_errors_limits_and_suggestions_agree_with_the_solutions() {
    let mut good = 0;
    let mut distrusted = 0;
    let mut costly = 0;
    let mut unsuggested = 0;
    let mut faults = Vec::new();
    let count: usize =
        std::env::var("EVENSTEP_SYSTEMS").map_or(240, |count| count.parse().unwrap());
    for seed in 0..count {
        let mut random = Random::new(6, 0, seed as u64);
        let method = crate::methods()[seed % crate::methods().len()];
        let system = Linear::random(
            seed % 4,
            method.accepts_velocity_dependence() && seed % 7 > 0,
            &mut random,
        );
        let model = system.model();
        let spans = system.spans();
        // From a step that is too short to one that is too long, for its order.
        let usual = 0.4 * libm::pow(TOLERANCE / 3.0, f64::from(method.order()).recip());
        let steps = (DURATION / usual * libm::pow(5.0, 2.0 * random.uniform() - 1.0)).ceil();
        let dt = Time::from_fraction(DURATION as i128, steps as i128).unwrap();
        let at = |dt: Time| Settings::new().method(method).dt(dt);
        let found = Check::new(&model, &at(dt)).budget((3e6 / steps).max(60.0)).finish().unwrap();
        let error = system.error(&model, at(dt), &spans);
        let mut require = |holds: bool, what: &str| {
            faults.extend(
                (!holds).then(|| format!("{seed}, {what}; the error is {error:e}: {found}")),
            )
        };

        require(found.verdict != Verdict::Trusted || error <= TOLERANCE, "falsely trusted");
        require(
            !(1e-11..0.1).contains(&error) || (0.5..2.0).contains(&(found.error.unwrap() / error)),
            "a wrong error",
        );
        let limit = system.limit(method);
        require(
            limit.zip(found.stable_dt).map_or(limit == found.stable_dt, |(limit, found)| {
                (found - limit).abs() <= 0.01 * limit
            }),
            &format!("not the limit {limit:?}"),
        );
        if let Some(suggested) = found.suggested_dt {
            require(
                system.error(&model, at(suggested), &spans) <= TOLERANCE,
                "a suggestion that is too long",
            );
            let longer = suggested.times(4).unwrap();
            require(
                system.error(&model, at(longer), &spans) > TOLERANCE
                    || limit.is_some_and(|limit| limit > 0.0 && longer.to_f64() > limit),
                "a suggestion that is too short",
            );
        }
        if let Some(cheapest) = found.cheapest {
            require(
                system.error(
                    &model,
                    Settings::new().method(cheapest.method).dt(cheapest.dt),
                    &spans,
                ) <= TOLERANCE,
                "a method that will not do",
            );
        }
        good += usize::from(error <= TOLERANCE);
        distrusted += usize::from(error <= TOLERANCE && found.verdict != Verdict::Trusted);
        // Beyond its 18 runs, a check may take the few milliseconds of a million steps.
        costly +=
            usize::from(found.verdict == Verdict::Trusted && (found.runs - 18.0) * steps > 1e6);
        unsuggested += usize::from(found.suggested_dt.is_none());
    }
    println!(
        "of {count}: {good} good, {distrusted} of them distrusted, {costly} costly; {unsuggested} with no suggestion"
    );
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(
        good > count / 5
            && good < 4 * count / 5
            && 20 * distrusted <= good
            && costly == 0
            && 5 * unsuggested < count
    );
}

/// The stability function of an explicit Runge-Kutta method: the series of exp(z) up to its order,
/// and then terms with these coefficients.
fn amplification(z: Complex64, order: u32, further: &[f64]) -> Complex64 {
    let series = (0..=order).map(|power| 1.0 / f64::from((1..=power).product::<u32>()));
    let coefficients = series.chain(further.iter().copied());
    coefficients.rfold(Complex64::ZERO, |sum, coefficient| sum * z + coefficient)
}
