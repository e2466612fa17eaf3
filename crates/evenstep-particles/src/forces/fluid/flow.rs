//! A fluid as a term of the force. It makes two passes over the neighbour lists: the first finds
//! the densities, and the second the forces.

use super::hidden::{HiddenPairs, HiddenSums};
use super::material::Material;
use super::mirror::Neighbour;
use super::patch::{Context, Pressure, Scratch};
use super::surface::FreeSurface;
use super::walls::Walls;
use crate::forces::pairs::grid::Grid;
use crate::forces::pairs::lists::{ListBuilder, PATCH, Patch};
use crate::forces::scatter::Scatter;
use crate::forces::{Dependencies, ForceTerm, Setup, Snapshot, StepHints, point};
use crate::obstacle::{Pose, Sweep};
use crate::roster::Members;
use crate::signal::Quantity;
use crate::simd::with_simd;
use crate::vector::Vec3;

/// How far past the kernel the lists reach, as a fraction of its radius.
const SKIN: f64 = 0.15;

#[derive(Debug)]
pub struct FluidTerm {
    material: Material,
    /// With the key that sets it.
    pub(crate) step_limit: (f64, &'static str),
    surface: FreeSurface,
    pub(super) walls: Walls,
    hidden: HiddenPairs,
    /// The time at which the obstacles' sweeps start.
    sweeps_start: f64,
    grid: Grid,
    patches: Vec<Patch>,
    /// By id, where the particles were when the densities were found, and the obstacles' poses then. Verlet's
    /// second evaluation and the signals come at the same positions as the evaluation before.
    measured_at: [Vec<f64>; 3],
    measured_poses: Vec<Pose>,
    /// By id.
    wall_weights: Vec<f64>,
    hidden_sums: Vec<HiddenSums>,
    /// By slot.
    pressures: Vec<Pressure>,
    /// For each thread.
    scratch: Vec<(ListBuilder, Scratch)>,
    scatter: Scatter,
}

impl FluidTerm {
    pub(super) fn new(
        material: Material,
        walls: Walls,
        members: &Members,
        setup: &Setup,
    ) -> FluidTerm {
        let count = members.count();
        let masses = || members.ids().map(|id| setup.masses[id]);
        // A heavy particle shakes a light one faster.
        let contrast = masses().fold(0.0, f64::max) / masses().fold(f64::INFINITY, f64::min);
        let acoustic = material.acoustic_step() / contrast.sqrt();
        let viscous = material.viscous_step();
        FluidTerm {
            step_limit: if acoustic <= viscous {
                (acoustic, "sound_speed")
            } else {
                (viscous, "viscosity")
            },
            material,
            walls,
            hidden: HiddenPairs::default(),
            surface: FreeSurface::new(&material, setup.space.dimensions),
            sweeps_start: 0.0,
            grid: Grid::new(setup.space, material.reach, SKIN * material.reach, members),
            patches: vec![Default::default(); count.div_ceil(PATCH)],
            measured_at: Default::default(),
            measured_poses: Vec::new(),
            wall_weights: vec![0.0; setup.masses.len()],
            hidden_sums: vec![HiddenSums::default(); setup.masses.len()],
            pressures: vec![Pressure::default(); count],
            scratch: setup.workers.per_thread(|| (ListBuilder::default(), Scratch::new())),
            scatter: Scatter::new(count, setup.masses.len()),
        }
    }

    /// Takes the obstacles' motion through the step that starts at this time.
    pub(crate) fn follow(&mut self, sweeps: &[Sweep], start: f64) {
        self.walls.obstacles_mut().sweeps.copy_from_slice(sweeps);
        self.sweeps_start = start;
    }

    /// Brings the densities up to date.
    pub(crate) fn measure(&mut self, now: &Snapshot) {
        let is_same = |(old, new): (&Vec<f64>, &[f64])| {
            old.iter().map(|x| x.to_bits()).eq(new.iter().map(|x| x.to_bits()))
        };
        // The methods that allow obstacles evaluate the forces only at the ends of a step.
        let sweeps = &self.walls.obstacles_mut().sweeps;
        let moving = sweeps.iter().find(|sweep| sweep.is_moving && now.t > self.sweeps_start);
        let time = moving.map_or(0.0, |sweep| sweep.passage.duration);
        let poses = || {
            sweeps.iter().map(|sweep| sweep.passage.pose(if sweep.is_moving { time } else { 0.0 }))
        };
        let has_moved = !poses().eq(self.measured_poses.iter().copied());
        self.measured_poses.clear();
        self.measured_poses.extend(poses());
        self.walls.set_time(time);
        if !has_moved && self.measured_at.iter().zip(now.positions).all(is_same) {
            return;
        }
        self.measured_at.iter_mut().zip(now.positions).for_each(|(old, new)| new.clone_into(old));

        if self.grid.update(now) {
            self.list_neighbours(now);
        }
        let FluidTerm { walls, grid, patches, scatter, wall_weights, .. } = self;
        let find_neighbours = |id: usize, neighbours: &mut Vec<Neighbour>| {
            let slot = scatter.slot(id);
            let place = Vec3(grid.points[slot]);
            let space = grid.space;
            let cutoff_squared = grid.cutoff * grid.cutoff;
            patches[slot / PATCH].visit_listed(
                slot % PATCH,
                #[inline(always)]
                |other| {
                    let separation = space.between(Vec3(grid.points[other]), place);
                    if other != slot && separation.dot(separation) < cutoff_squared {
                        neighbours
                            .push(Neighbour { id: grid.entries[other].id as usize, separation });
                    }
                },
            );
        };
        walls.measure(now, find_neighbours, wall_weights);
        self.hidden.measure(
            self.walls.thin_sides(),
            &self.material,
            &self.grid.space,
            now,
            &mut self.hidden_sums,
        );

        // Sum the kernel over each particle's neighbours, and turn that into a pressure.
        let FluidTerm { material, surface, wall_weights, hidden_sums, grid, .. } = self;
        let context = Context { material, surface, wall_weights, hidden_sums, grid, now };
        now.workers.each_with(
            &mut self.scratch,
            self.patches.iter().zip(self.pressures.chunks_mut(PATCH)).enumerate(),
            |(_, scratch), (index, (patch, pressures))| {
                let slots = index * PATCH..index * PATCH + pressures.len();
                scratch.find_pressures(&context, (patch, slots), pressures);
            },
        );
    }

    fn list_neighbours(&mut self, now: &Snapshot) {
        let grid = &self.grid;
        self.scatter.set_order(grid.entries.iter().map(|entry| entry.id));
        let count = self.pressures.len();
        now.workers.each_with(
            &mut self.scratch,
            self.patches.iter_mut().enumerate(),
            |(builder, _), (index, patch)| {
                let slots = index * PATCH..count.min((index + 1) * PATCH);
                with_simd!(now.workers.isa, simd => builder.list(simd, grid, slots, patch));
            },
        );
    }

    /// As last measured, if the particle is in this fluid.
    pub(crate) fn compression(&self, id: usize) -> Option<f64> {
        self.pressures.get(self.scatter.slot(id)).map(|pressure| pressure.compression)
    }

    /// A particle that was last measured at a density which only something that crushes the fluid can cause. Its
    /// pressure is 18 times density·sound_speed².
    pub(crate) fn crushed(&self) -> Option<usize> {
        const COMPRESSION: f64 = 2.0;
        let slots = self.pressures.iter().zip(&self.grid.entries);
        slots
            .filter(|(pressure, _)| pressure.compression > COMPRESSION)
            .map(|(_, entry)| entry.id as usize)
            .min()
    }

    /// The fastest particle and its speed over that of sound, if that is over one.
    pub(crate) fn supersonic(&self, velocities: &[&[f64]; 3]) -> Option<(usize, f64)> {
        let speeds = self
            .grid
            .entries
            .iter()
            .map(|entry| entry.id as usize)
            .map(|id| (id, Vec3(point(velocities, id)).length() / self.material.sound_speed));
        speeds
            .max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)))
            .filter(|fastest| fastest.1 > 1.0)
    }

    /// As last measured.
    pub(crate) fn read(&self, quantity: Quantity, id: usize, mass: f64) -> Option<f64> {
        self.compression(id).map(|compression| match quantity {
            Quantity::Density => mass / self.material.volume * compression,
            Quantity::Pressure => self.material.pressure(mass, compression),
        })
    }
}

impl ForceTerm for FluidTerm {
    fn reserve(&mut self) {
        self.grid.reserve();
        self.patches.iter_mut().for_each(Patch::reserve);
        self.walls.reserve();
        self.hidden.reserve(self.pressures.len());
        for (builder, scratch) in &mut self.scratch {
            builder.reserve();
            scratch.reserve();
        }
    }

    fn add(&mut self, now: &Snapshot, accelerations: &mut [&mut [f64]; 3]) -> f64 {
        self.measure(now);
        let FluidTerm { material, surface, wall_weights, hidden_sums, grid, pressures, .. } = self;
        let context = Context { material, surface, wall_weights, hidden_sums, grid, now };
        now.workers.each_with(
            &mut self.scratch,
            self.patches.iter().zip(self.scatter.results.chunks_mut(PATCH)).enumerate(),
            |(_, scratch), (index, (patch, results))| {
                let slots = index * PATCH..index * PATCH + results.len();
                for (result, slot) in
                    results.iter_mut().zip(slots.clone()).filter(|_| now.wants_potential)
                {
                    result[3] =
                        context.material.energy(context.mass(slot), pressures[slot].compression);
                }
                scratch.find_forces(&context, (patch, slots), pressures, results);
            },
        );
        let of_compression = self.scatter.add(now, accelerations, f64::recip);
        let pressure = |id: usize| self.pressures[self.scatter.slot(id)];
        self.hidden.remove_forces(&self.material, &self.grid.space, now, pressure, accelerations);
        let energy_slope = |id| self.material.energy_slope(pressure(id).wall_term);
        of_compression + self.walls.add_forces(now, energy_slope, accelerations)
    }

    fn dependencies(&self) -> Dependencies {
        let is_viscous = self.material.viscosity > 0.0;
        let velocities = is_viscous.then_some("the fluid's viscosity depends on velocities");
        Dependencies { velocities, ..Dependencies::default() }
    }

    fn step_hints(&self, particles: usize) -> StepHints<'_> {
        StepHints {
            operations: 1500 * particles,
            step_limit: Some(self.step_limit),
            ..StepHints::default()
        }
    }

    fn as_fluid(&mut self) -> Option<&mut FluidTerm> {
        Some(self)
    }
}
