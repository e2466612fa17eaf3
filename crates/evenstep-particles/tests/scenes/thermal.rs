//! The signals `temperature` and `pressure`.

use evenstep_particles::{
    Edge, Field, Group, Lattice, LennardJones, Method, Obstacle, Pair, Scene, Springs,
};

use crate::*;

#[test]
fn the_temperature_is_that_of_the_key() {
    for (dimensions, points) in [(2, &[5, 4][..]), (3, &[5, 4, 3])] {
        let gas = Group::block(points, 1.0).unwrap().mass(3.0).temperature(1.44, 1);
        let dust = Group::new([[9.0, 0.0, 0.0]]).mass(0.0).drift([50.0, 0.0, 0.0]);
        let scene = Scene::new()
            .dimensions(dimensions)
            .group(gas.pin([0, 7]).drift([100.0, 0.0, 0.0]))
            .group(dust);
        assert_near(at_rest(scene).get("temperature").unwrap(), 1.44, 1e-12);
    }
}

#[test]
fn an_ideal_gas_obeys_its_law() {
    // The centre of mass is at rest, so n − 1 particles count.
    for (lattice, cells) in [(Lattice::Cubic, &[6; 3][..]), (Lattice::Square, &[6; 2])] {
        let gas = Group::lattice(lattice, cells, 0.5).unwrap().temperature(2.0, 1);
        let count = gas.count() as f64;
        let world = at_rest(Scene::new().dimensions(cells.len()).group(gas));
        assert_near(world.get("pressure").unwrap(), (count - 1.0) * 2.0 / (count / 0.5), 1e-13);
    }
}

#[test]
fn at_rest_the_pressure_is_minus_the_slope_of_the_energy_with_volume() {
    let forces: [fn(Scene) -> Scene; 4] = [
        |scene| scene.force(LennardJones::new(1.0, 0.9, 2.2).shifted()),
        |scene| scene.force(Pair::new("(2.2 - r)^3", 2.2)),
        |scene| scene.force_between(["A", "B"], Pair::new("(2.2 - r)^3", 2.2)),
        |scene| {
            let edges = (0..215).map(|id| Edge::new(id, id + 1).rest(0.8));
            scene.force(Springs::new(3.0).edges(edges))
        },
    ];
    for add_force in forces {
        let scaled = |scale: f64| {
            let (mut positions, _) = shaken_grid(1, [6; 3]);
            positions.iter_mut().flatten().for_each(|x| *x *= scale);
            let scene = Scene::new()
                .periodic([6.0 * scale; 3])
                .group(Group::new(&positions[..100]).name("A"))
                .group(Group::new(&positions[100..]).name("B"));
            at_rest(add_force(scene))
        };
        let [small, large] = [1.0 - 1e-7, 1.0 + 1e-7];
        let energy = |scale| scaled(scale).get("potential").unwrap();
        let volume = |scale: f64| 216.0 * scale * scale * scale;
        let slope = (energy(large) - energy(small)) / (volume(large) - volume(small));
        let world = scaled(1.0);
        assert_near(world.get("pressure").unwrap(), -slope, 1e-6 * slope.abs());
        assert_eq!(world.get("potential").unwrap(), energy(1.0));
    }
}

#[test]
fn fields_and_equations_read_them_within_a_step() {
    // A drag of T/2 makes T′ = −T², so T = 1/(1 + t). The pressure is 26·T/27.
    let gas = Group::lattice(Lattice::Cubic, &[3; 3], 1.0).unwrap().temperature(1.0, 1);
    let drag = ["-temperature*vx/2", "-temperature*vy/2", "-temperature*vz/2"];
    let scene =
        Scene::new().group(gas).force(Field::acceleration(&drag)).equations("u' = pressure");
    let mut world = start(scene, Method::Rk4, "0.01");
    world.step(100).unwrap();
    assert_near(world.get("temperature").unwrap(), 0.5, 1e-9);
    assert_near(world.get("u").unwrap(), 26.0 / 27.0 * libm::log(2.0), 1e-9);
}

#[test]
fn what_cannot_be_measured_is_refused() {
    let lone = || Scene::new().group(Group::new([[0.0; 3]]));
    let ball = Obstacle::sphere([2.0; 3], 1.0);
    for (scene, signal, words) in [
        (lone(), "temperature", "two particles"),
        (lone(), "pressure", "`periodic`"),
        (lone().periodic([9.0, 9.0, f64::INFINITY]), "pressure", "every axis"),
        (lone().periodic([9.0; 3]).obstacle(ball), "pressure", "obstacles"),
    ] {
        assert!(at_rest(scene.clone()).get(signal).unwrap_err().to_string().contains(words));
        assert!(refusal(scene.clone().equations(&format!("u' = {signal}"))).contains(words));
        assert!(refusal(scene.force(Field::acceleration(&[signal, "0", "0"]))).contains(words));
    }
}

#[test]
fn each_independent_rigid_rod_removes_a_degree_of_freedom() {
    use evenstep_particles::Rods;

    // A square with both diagonals is one rigid body in the plane. Only its spin is left, though it has six rods.
    let corners = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]];
    let spinning = Group::new(corners).velocities(corners.map(|[x, y, _]| [-y, x, 0.0]));
    let square = Scene::new().dimensions(2).group(spinning).rods(Rods::between([0, 1, 2, 3, 0]));
    let scene = square.rods(Rods::between([0, 2])).rods(Rods::between([1, 3]));
    assert_near(at_rest(scene).get("temperature").unwrap(), 4.0, 1e-12);
}
