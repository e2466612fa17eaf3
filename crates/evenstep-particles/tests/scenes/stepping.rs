//! Methods, failures and allocations.

use evenstep_particles::{
    Edge, Field, Gravity, Group, Lattice, LennardJones, Method, Scene, Springs,
};

use crate::*;

fn binary() -> Scene {
    let stars = Group::new([[0.0; 3], [1.0, 0.0, 0.2]])
        .masses([1.0, 0.5])
        .velocities([[0.0; 3], [0.1, 1.0, 0.0]]);
    Scene::new().group(stars).force(Gravity::new(1.0))
}

/// From the differences between runs to t = 2 in so many steps, and twice and four times as many.
fn observed_order(scene: &Scene, method: Method, steps: u64) -> f64 {
    let [a, b, c] = [1, 2, 4].map(|factor| {
        let mut world = start(scene.clone(), method, &format!("2/{}", steps * factor));
        world.step(steps * factor).unwrap();
        points(world.positions())[1]
    });
    libm::log2(distance(a, b) / distance(b, c))
}

#[test]
fn every_method_keeps_its_order_or_is_refused_with_a_reason() {
    let driven = binary().force(Field::acceleration(&["cos(3*t)*x", "0", "0"]));
    let damped = binary().force(Springs::new(1.0).damping(0.3).edges([Edge::new(0, 1)]));
    for (scene, is_damped) in [(binary(), false), (driven, false), (damped, true)] {
        let mut accepted = 0;
        for &method in Method::ALL.iter().filter(|method| !method.needs_orbits()) {
            match scene.clone().start(method, "0.1".parse().unwrap()) {
                Ok(_) => {
                    // These are tuned for a small leading term, so the next one adds to their order.
                    let is_tuned =
                        matches!(method, Method::Rk5 | Method::Rk8 | Method::BlanesCasas8);
                    let steps = [2000, 100, 40, 12, if is_tuned { 14 } else { 10 }];
                    let order =
                        observed_order(&scene, method, steps[(method.order() / 2) as usize]);
                    let excess = order - f64::from(method.order());
                    let most = if is_tuned { 1.0 } else { 0.2 };
                    assert!(-0.2 < excess && excess < most, "{method}: {order}");
                    accepted += 1;
                }
                Err(error) => assert!(
                    error.message().contains("is implicit")
                        || error.message().contains("the springs are damped"),
                    "{error}"
                ),
            }
        }
        assert_eq!(accepted, if is_damped { 7 } else { 14 });
    }
}

#[test]
fn a_failed_step_names_the_particle_and_leaves_the_tick_before() {
    let dust = Group::new([[0.0; 3], [1.0, 0.0, 0.0]]).name("dust");
    let scene =
        Scene::new().group(dust).force(Field::acceleration(&["0", "sqrt(70.5 - x*t)", "0"]));
    let mut failing = start(scene.clone(), Method::Verlet, "1");
    let mut sound = start(scene, Method::Verlet, "1");
    let error = failing.step(1000).unwrap_err();
    assert_eq!(error.message(), "`vy` of particle 1 (`dust[1]`) is NaN at tick 71 (t = 71.0)");
    sound.step(70).unwrap();
    assert_eq!((failing.tick(), failing.velocities()), (70, sound.velocities()));
    assert_eq!(failing.step(1).unwrap_err().tick(), Some(71));
}

#[test]
fn a_handful_of_bodies_that_collide_fail_at_that_tick() {
    let bodies = Group::new([[-5.0, 0.0, 0.0], [5.0, 0.0, 0.0]])
        .velocities([[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0]]);
    let mut world =
        start(Scene::new().group(bodies).force(Gravity::new(1e-300)), Method::Verlet, "1");
    assert_eq!(world.step(20).unwrap_err().tick(), Some(5));
    assert_eq!(world.positions()[0], [-1.0, 1.0]);
}

#[test]
fn steps_allocate_nothing_once_the_lists_have_grown() {
    let crystal = Group::lattice(Lattice::Fcc, &[6; 3], 1.0)
        .unwrap()
        .temperature(0.01, 1)
        .drift([9.0, 0.0, 0.0]);
    let sheet = Group::sheet([70; 2], [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]).unwrap();
    for scene in [
        binary(),
        Scene::new().group(crystal).force(LennardJones::new(1.0, 1.0, 2.0)),
        Scene::new().group(sheet.clone()).force(Gravity::new(1e-9).accuracy(0.03)),
        Scene::new()
            .group(sheet)
            .force(Springs::new(1.0).damping(0.1))
            .force(Field::potential("a*z"))
            .equations("a' = kinetic"),
    ] {
        let mut world = start(scene.threads(1), Method::Verlet, "0.01");
        world.step(100).unwrap();
        assert_eq!(allocation_counter::measure(|| world.step(20).unwrap()).count_total, 0);
    }
}
