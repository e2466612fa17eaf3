//! What tells one scene from another, whatever its spacing, comments and file names. Checkpoints
//! store it, so it must not change between releases.

use evenstep_data::atomic_mass;
use evenstep_equations::fingerprint;
use xxhash_rust::xxh3::Xxh3Default;

use super::SceneTables;
use crate::file::format::Scalar;
use crate::file::{Source, add_keys, add_numbers};

/// Keys whose effect is counted through the data that they give, or that do not affect the motion.
const LEFT_OUT: [&str; 5] = ["file", "table", "frame", "species", "inertia"];

impl SceneTables {
    pub fn fingerprint(&self, source: &Source) -> u128 {
        let mut hasher = Xxh3Default::new();
        add_keys(
            &mut hasher,
            source,
            &["space", "particles", "forces", "obstacles", "contacts", "rods", "pins"],
            &LEFT_OUT,
        );
        // `inertia = inf` counts as no key, so that it can resume a checkpoint of release 0.1.0, whose
        // particles have no spins.
        for (index, group) in self.groups.iter().enumerate() {
            match &group.table.inertia {
                None | Some(Scalar::Number(f64::INFINITY)) => {}
                Some(inertia) => hasher.update(
                    format!("inertia {index} {}", fingerprint(&inertia.expression())).as_bytes(),
                ),
            }
        }
        let of_groups = self.groups.iter().filter_map(|group| group.data.as_ref());
        for data in of_groups.chain(self.constraints.meshes.iter().flatten()) {
            for vectors in data.spins.iter().chain(&data.orbit_velocities) {
                add_numbers(&mut hasher, vectors.as_flattened().iter().copied());
            }
            let vectors = [Some(&data.positions), data.velocities.as_ref(), data.momenta.as_ref()];
            for vectors in vectors.iter() {
                add_numbers(
                    &mut hasher,
                    vectors.iter().flat_map(|all| all.as_flattened()).copied(),
                );
            }
            for values in [&data.masses, &data.radii].iter() {
                add_numbers(&mut hasher, values.iter().flatten().copied());
            }
            add_numbers(&mut hasher, data.periodic.into_iter().flatten());
            // With momenta alone, the elements can give the masses.
            let elements = data.momenta.as_ref().and(data.names.as_ref());
            add_numbers(
                &mut hasher,
                elements.into_iter().flatten().filter_map(|name| atomic_mass(name)),
            );
            let shapes =
                data.faces.iter().map(Vec::as_slice).chain(data.lines.iter().map(|line| &line[..]));
            for vertices in shapes {
                add_numbers(&mut hasher, vertices.iter().copied().map(f64::from));
            }
        }
        for edges in self.forces.iter().filter_map(|force| force.edges.as_ref()) {
            add_numbers(&mut hasher, edges.ends.iter().flatten().copied().map(f64::from));
            for values in [&edges.rests, &edges.stiffnesses].iter() {
                add_numbers(&mut hasher, values.iter().flatten().copied());
            }
        }
        hasher.digest128()
    }
}
