//! Wisdom and Holman's method, against Kepler's laws and against a method that knows nothing of orbits.

use std::f64::consts::TAU;

use evenstep_particles::{Backend, Field, Gravity, Group, Method, Scene, World};

use crate::{assert_near, distance, drawn, length, points, start};

const METHOD: Method = Method::WisdomHolman;

/// A star of mass 1, last in the group, and planets on tilted orbits in no order.
fn system(seed: u64, planets: usize, planet_mass: f64) -> Group {
    let draws = drawn(seed, planets, |random| [0; 4].map(|_| random.uniform()));
    let mut positions = Vec::new();
    let mut velocities = Vec::new();
    let mut masses = Vec::new();
    for (index, [phase, speed, tilt, mass]) in draws.into_iter().enumerate() {
        let radius = libm::pow(1.7, (7 * index % planets) as f64);
        let (sine, cosine) = libm::sincos(TAU * phase);
        let speed = (0.95 + 0.1 * speed) / radius.sqrt();
        positions.push([radius * cosine, radius * sine, 0.0]);
        velocities.push([-speed * sine, speed * cosine, 0.1 * tilt * speed]);
        // Every fourth is a test particle.
        masses.push(if index % 4 == 3 { 0.0 } else { planet_mass * (0.5 + mass) });
    }
    positions.push([0.0; 3]);
    velocities.push([0.0; 3]);
    masses.push(1.0);
    Group::new(positions).velocities(velocities).masses(masses)
}

fn under_gravity(group: Group) -> Scene {
    Scene::new().group(group).force(Gravity::new(1.0))
}

/// At the time 16.
fn ended(scene: Scene, method: Method, steps: u64) -> World {
    let mut world = start(scene, method, &format!("16/{steps}"));
    world.step(steps).unwrap();
    world
}

/// As a part of the distance from the origin, where that is over 1.
fn largest_gap(a: &World, b: &World) -> f64 {
    let pairs = points(a.positions()).into_iter().zip(points(b.positions()));
    pairs.map(|(a, b)| distance(a, b) / length(b).max(1.0)).fold(0.0, f64::max)
}

/// A planet of mass 1 at the distance 1 from a star of mass 3, with this speed across that line.
fn pair(speed: f64) -> Scene {
    let bodies = Group::new([[0.0; 3], [1.0, 0.0, 0.0]]).masses([3.0, 1.0]);
    under_gravity(bodies.velocities([[0.0; 3], [0.0, speed, 0.0]]))
}

fn separation(world: &World) -> [f64; 3] {
    world.positions().map(|axis| axis[1] - axis[0])
}

#[test]
fn two_bodies_return_after_whole_periods_however_long_the_step() {
    for eccentricity in [0.0, 0.5, 0.99] {
        // They start at their closest, and μ = 4.
        let axis: f64 = 1.0 / (1.0 - eccentricity);
        let period = TAU * (axis * axis * axis / 4.0).sqrt();
        for steps in [1, 3, 50] {
            let dt = format!("{:e}", 5.0 * period / steps as f64);
            let mut world = start(pair(2.0 * (1.0 + eccentricity).sqrt()), METHOD, &dt);
            world.step(steps).unwrap();
            // Rounding the energy shifts the period, by more as the orbit is more loosely bound.
            let miss = distance(separation(&world), [1.0, 0.0, 0.0]);
            assert!(miss < 1e-12 * axis * period, "e = {eccentricity}, {steps} steps: {miss}");
        }
    }
}

#[test]
fn a_flyby_follows_its_hyperbola() {
    // With e = 3 and a = −1/2, the hyperbolic anomaly H is reached at (e·sinh H − H)·√(−a³/μ).
    let anomaly = 5.0;
    let time = (3.0 * libm::sinh(anomaly) - anomaly) * (0.125_f64 / 4.0).sqrt();
    let mut world = start(pair(4.0), METHOD, &format!("{time:e}"));
    world.step(1).unwrap();
    let expected = [0.5 * (3.0 - libm::cosh(anomaly)), 2.0_f64.sqrt() * libm::sinh(anomaly), 0.0];
    assert_near(distance(separation(&world), expected), 0.0, 1e-9);
}

#[test]
fn random_systems_agree_with_a_cartesian_method() {
    for (seed, planets) in [(1, 2), (2, 8), (3, 9), (4, 30)] {
        let free = system(seed, planets, 1e-4);
        let scenes = [
            under_gravity(free.clone()),
            under_gravity(free.clone().pin([planets])),
            under_gravity(free.clone().drift([3.0, 0.0, 1.0])),
            under_gravity(free).force(Field::potential("1e-4*mass*cos(t)*sin(x)")),
        ];
        for scene in scenes {
            let truth = ended(scene.clone(), Method::BlanesCasas8, 160);
            let gap = largest_gap(&ended(scene, METHOD, 64), &truth);
            assert!(gap < 1e-8, "{planets} planets: {gap}");
        }
    }
}

/// Without the corrector, or with a wrong coefficient, the order would be 2.
#[test]
fn the_corrector_gives_order_four() {
    let scene = under_gravity(system(5, 3, 1e-2));
    let truth = ended(scene.clone(), Method::BlanesCasas8, 400);
    let [coarse, fine] =
        [96, 192].map(|steps| largest_gap(&ended(scene.clone(), METHOD, steps), &truth));
    assert_near(libm::log2(coarse / fine), 4.0, 0.2);
}

#[test]
fn reversing_the_velocities_retraces_the_path() {
    let mut world = start(under_gravity(system(6, 4, 1e-2)), METHOD, "0.5");
    let first = points(world.positions());
    world.step(40).unwrap();
    for (id, velocity) in points(world.velocities()).into_iter().enumerate() {
        world.set_velocity(id, velocity.map(|component| -component)).unwrap();
    }
    world.step(40).unwrap();
    for (first, last) in first.into_iter().zip(points(world.positions())) {
        assert_near(distance(first, last), 0.0, 1e-11);
    }
}

#[test]
fn the_work_of_a_field_is_the_change_in_energy() {
    let pushed =
        under_gravity(system(7, 3, 1e-3)).force(Field::acceleration(&["-1e-3*y", "1e-3*x", "0"]));
    let mut world = start(pushed, METHOD, "0.1");
    world.count_work().unwrap();
    let before = world.get("energy").unwrap();
    world.step(100).unwrap();
    let gain = world.get("energy").unwrap() - before;
    assert_near(world.get("work").unwrap() / gain, 1.0, 1e-7);
}

#[test]
fn the_bits_are_the_same_on_any_back_end_and_however_the_run_is_cut() {
    let scene = under_gravity(system(8, 11, 1e-3));
    let expected = Vec::from_iter(ended(scene.clone(), METHOD, 20).state());
    for &backend in Backend::ALL.iter().filter(|backend| backend.is_available()) {
        let mut world = start(scene.clone().backend(backend), METHOD, "16/20");
        for tick in 1..=20 {
            world.step(1).unwrap();
            world.get("energy").unwrap();
            if tick % 3 == 0 {
                let state = Vec::from_iter(world.state());
                world.set_state(tick, state.into_iter());
            }
        }
        assert_eq!(Vec::from_iter(world.state()), expected, "{backend}");
    }
}

#[test]
fn a_scene_that_is_not_of_free_orbits_is_refused_with_the_reason() {
    let bodies = system(9, 3, 1e-3);
    for (scene, reason) in [
        (Scene::new().group(bodies.clone()), "no gravity"),
        (under_gravity(bodies.clone().pin([0])), "not the heaviest"),
        (under_gravity(bodies.clone()).equations("q'' = -q"), "equations beside"),
        (under_gravity(bodies).force(Field::acceleration(&["-vx", "0", "0"])), "lose its order"),
    ] {
        let said = scene.start(METHOD, "1".parse().unwrap()).unwrap_err().to_string();
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn a_step_of_a_million_orbits_fails_and_leaves_the_state() {
    let mut world = start(pair(2.0), METHOD, "3e6");
    assert!(world.step(1).unwrap_err().to_string().contains("could not be followed"));
    assert_eq!((world.tick(), separation(&world)), (0, [1.0, 0.0, 0.0]));
}
