//! Scenes, through the crate's own interface. One test program, because each one is slow to link.

mod between;
mod contacts;
mod coupling;
mod crowds;
mod fluid_flows;
mod fluid_sums;
mod fluid_walls;
mod gradients;
mod gravity;
mod jointed;
mod magnetic;
mod meshes;
mod moving;
mod orbits;
mod pairs;
mod piles;
mod random_scenes;
mod rods;
mod same_bits;
mod spin;
mod springs;
mod stepping;
mod test_particles;
mod thermal;
mod tight_spots;
mod work;

use evenstep_core::internal::Random;
use evenstep_particles::{Group, Method, Scene, World};
use proptest::test_runner::{Config, RngSeed};

fn start(scene: Scene, method: Method, dt: &str) -> World {
    scene.start(method, dt.parse().unwrap()).unwrap()
}

fn at_rest(scene: Scene) -> World {
    start(scene, Method::Verlet, "1")
}

fn refusal(scene: Scene) -> String {
    scene.start(Method::Verlet, "1".parse().unwrap()).unwrap_err().to_string()
}

fn points(axes: [&[f64]; 3]) -> Vec<[f64; 3]> {
    (0..axes[0].len()).map(|id| axes.map(|axis| axis[id])).collect()
}

fn drawn<T>(seed: u64, count: usize, draw: impl Fn(&mut Random) -> T) -> Vec<T> {
    (0..count).map(|index| draw(&mut Random::new(seed, 0, index as u64))).collect()
}

/// Unequal masses, near the points of a grid of unit spacing.
fn shaken_grid(seed: u64, [nx, ny, nz]: [usize; 3]) -> (Vec<[f64; 3]>, Vec<f64>) {
    let count = nx * ny * nz;
    let mut positions = drawn(seed, count, |random| [0; 3].map(|_| 0.3 * random.uniform()));
    for (id, position) in positions.iter_mut().enumerate() {
        let corner = [id % nx, id / nx % ny, id / nx / ny];
        (0..3).for_each(|axis| position[axis] += corner[axis] as f64);
    }
    (positions, drawn(!seed, count, |random| 0.5 + random.uniform()))
}

fn group((positions, masses): (Vec<[f64; 3]>, Vec<f64>)) -> Group {
    Group::new(positions).masses(masses)
}

fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|x| x * x).sum::<f64>().sqrt()
}

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    length([0, 1, 2].map(|axis| a[axis] - b[axis]))
}

/// The accelerations and the energy, pair by pair. `law` gives the energy and its slope from the
/// two masses and the distance.
fn sum_over_pairs(
    world: &World,
    sides: [f64; 3],
    law: impl Fn(f64, f64, f64) -> (f64, f64),
) -> (Vec<[f64; 3]>, f64) {
    let positions = points(world.positions());
    let masses = world.masses();
    let mut accelerations = vec![[0.0; 3]; positions.len()];
    let mut total = 0.0;
    for i in 0..positions.len() {
        for j in 0..i {
            let d = [0, 1, 2].map(|axis| {
                match (positions[j][axis] - positions[i][axis], sides[axis]) {
                    (d, side) if side.is_finite() => d - side * (d / side).round(),
                    (d, _) => d,
                }
            });
            let r = length(d);
            let (energy, slope) = law(masses[i], masses[j], r);
            total += energy;
            for axis in 0..3 {
                accelerations[i][axis] += slope * d[axis] / r / masses[i];
                accelerations[j][axis] -= slope * d[axis] / r / masses[j];
            }
        }
    }
    (accelerations, total)
}

#[track_caller]
fn assert_matches(world: &World, (accelerations, energy): (Vec<[f64; 3]>, f64)) {
    for (id, (found, expected)) in
        world.acceleration_of_each().into_iter().zip(accelerations).enumerate()
    {
        assert!(
            distance(found, expected) <= 1e-10 * (1.0 + length(expected)),
            "{id}: {found:?} is not {expected:?}"
        );
    }
    assert_near(world.get("potential").unwrap(), energy, 1e-10 * (1.0 + energy.abs()));
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!(
        (value - expected).abs() <= tolerance,
        "{value} is not within {tolerance} of {expected}"
    );
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

const OPEN: [f64; 3] = [f64::INFINITY; 3];

trait ByParticle {
    fn acceleration_of_each(&self) -> Vec<[f64; 3]>;
}

impl ByParticle for World {
    fn acceleration_of_each(&self) -> Vec<[f64; 3]> {
        let [x, y, z] = self.accelerations();
        (0..self.count()).map(|id| [x[id], y[id], z[id]]).collect()
    }
}
