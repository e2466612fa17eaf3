//! Stepping a closure.

use evenstep_core::maths::cos;
use evenstep_core::{Method, StepError, Stepper, Time};

fn stepper(method: Method, steps_per_unit: i128) -> Stepper {
    Stepper::new(method, Time::from_fraction(1, steps_per_unit).unwrap(), 1).unwrap()
}

fn assert_order(method: Method, error: impl Fn(i128) -> f64) {
    let coarse = match method.order() {
        1 => 400,
        2 | 3 => 50,
        4 => 8,
        6 => 4,
        _ => 2,
    };
    let order = libm::log2(error(coarse) / error(2 * coarse));
    assert!((order - f64::from(method.order())).abs() < 0.2, "{method}: {order}");
}

#[test]
fn every_method_keeps_its_order_under_a_force_that_depends_on_time() {
    for &method in Method::ALL.iter().filter(|method| !method.needs_orbits()) {
        // x'' = −x + 3·cos 2t from rest has the solution cos t − cos 2t.
        assert_order(method, |rate| {
            let mut stepper = stepper(method, rate);
            let mut x = [0.0];
            let mut v = [0.0];
            let mut worst: f64 = 0.0;
            for _ in 0..10 * rate {
                let force = |x: &[f64], t, a: &mut [f64]| a[0] = 3.0 * cos(2.0 * t) - x[0];
                stepper.step_separable(&mut x, &mut v, force).unwrap();
                let t = stepper.time();
                worst = worst.max((x[0] - cos(t) + cos(2.0 * t)).abs());
            }
            worst
        });
    }
}

#[test]
fn a_damped_spring_keeps_the_order_or_is_refused() {
    let damped = |x: &[f64], v: &[f64], _, a: &mut [f64]| a[0] = -x[0] - 0.2 * v[0];
    for &method in Method::ALL.iter().filter(|method| !method.needs_orbits()) {
        if !method.accepts_velocity_dependence() {
            let refusal = stepper(method, 1).step(&mut [1.0], &mut [0.0], damped);
            assert_eq!(refusal, Err(StepError::VelocityDependence(method)));
            continue;
        }
        assert_order(method, |rate| {
            let mut stepper = stepper(method, rate);
            let mut x = [1.0];
            let mut v = [0.0];
            (0..10 * rate).for_each(|_| stepper.step(&mut x, &mut v, damped).unwrap());
            let frequency = 0.99_f64.sqrt();
            let (sine, cosine) = libm::sincos(10.0 * frequency);
            let decay = libm::exp(-1.0);
            let position = decay * (cosine + 0.1 * sine / frequency);
            libm::hypot(x[0] - position, v[0] + decay * sine / frequency)
        });
    }
}

#[test]
fn a_failed_step_changes_nothing() {
    let mut x = [1.0];
    let mut v = [1.0];
    let mut explicit = stepper(Method::Rk4, 1);
    assert_eq!(
        explicit.step(&mut x, &mut v, |_, _, _, a| a[0] = f64::NAN),
        Err(StepError::NotFinite)
    );
    assert_eq!(explicit.step(&mut x, &mut [], |_, _, _, _| ()), Err(StepError::WrongLength));
    // v = 1 + v² has no real root.
    let rootless =
        stepper(Method::BackwardEuler, 1).step(&mut x, &mut v, |_, v, _, a| a[0] = v[0] * v[0]);
    assert_eq!(rootless, Err(StepError::NoConvergence));
    assert_eq!((x, v, explicit.tick()), ([1.0], [1.0], 0));
}

#[test]
fn the_closure_may_change_between_steps() {
    let mut stepper = stepper(Method::Verlet, 1);
    let mut x = [0.0];
    let mut v = [0.0];
    for thrust in [2.0, -2.0] {
        stepper.step_separable(&mut x, &mut v, |_, _, a| a[0] = thrust).unwrap();
    }
    assert_eq!((x, v), ([2.0], [0.0]));
}

#[test]
fn a_stepper_goes_on_from_a_saved_tick() {
    let forced = |x: &[f64], _: &[f64], t: f64, a: &mut [f64]| a[0] = t - x[0];
    let mut first = stepper(Method::Rk4, 10);
    let mut second = stepper(Method::Rk4, 10);
    let mut x = [1.0];
    let mut v = [0.0];
    (0..7).for_each(|_| first.step(&mut x, &mut v, forced).unwrap());
    let mut saved_x = x;
    let mut saved_v = v;
    second.set_tick(first.tick());
    first.step(&mut x, &mut v, forced).unwrap();
    second.step(&mut saved_x, &mut saved_v, forced).unwrap();
    assert_eq!((saved_x, saved_v, second.time()), (x, v, 0.8));
}
