//! What contacts and rods carry from one step to the next. It is part of the state.

use crate::vector::Vec3;

/// The signals that tell how well the last step was solved.
pub const REPORTS: [&str; 3] = ["rods.residual", "contacts.residual", "contacts.overlap"];
const RODS: usize = 0;
const CONTACTS: usize = 1;
const OVERLAP: usize = 2;
/// Two ids, an impulse and a torque.
pub const NUMBERS_IN_LOAD: usize = 8;
/// Version 1 of the format has no torque.
const NUMBERS_IN_VERSION_1_LOAD: usize = 5;

/// The error that rods may make in a step with no note, as a fraction of the kinetic energy.
const MAX_QUIET_ENERGY_ERROR: f64 = 0.05;

/// A particle's id, and its partner's. The partner is a later particle, or else a solid: solids are
/// numbered on from the last particle.
pub type Pair = [u32; 2];

/// Of two ids that may come in either order.
#[inline(always)]
pub fn pair_of(one: u32, other: u32) -> Pair {
    [one.min(other), one.max(other)]
}

/// The steps in which some error was over its limit.
#[derive(Clone, Copy, Debug, Default)]
struct Excesses {
    /// How many there were, as a double, since checkpoints hold only those.
    steps: f64,
    /// The largest error in any of them.
    worst: f64,
}

/// The errors in the lengths of rods that need no note.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stretches {
    pub passing: f64,
    pub lasting: f64,
}

#[derive(Debug, Default)]
pub struct Memory {
    /// The values of [`REPORTS`].
    pub reports: [f64; 3],
    /// For rods and for contacts, the steps whose solve ended over the tolerance.
    shortfalls: [Excesses; 2],
    /// The steps in which rigid rods changed the energy too much.
    energy_errors: Excesses,
    /// Whether the present step is counted among the shortfalls.
    is_counted: [bool; 2],
    /// The contacts that bore a load, in order. The next solves start from these (a warm start), which is
    /// what lets a pile come to rest.
    pub loads: Vec<(Pair, Load)>,
    /// Whether any overlaps that the scene started with have been undone.
    pub is_untangled: bool,
    /// What the step before reported as its deepest overlap.
    pub previous_overlap: f64,
}

/// What a contact gives the first of its pair. The second gets the opposite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    pub impulse: Vec3,
    /// The angular impulse of rolling friction.
    pub torque: Vec3,
}

impl Load {
    pub fn is_zero(&self) -> bool {
        self.impulse == Vec3::ZERO
    }

    pub fn times(self, factor: f64) -> Load {
        Load { impulse: self.impulse * factor, torque: self.torque * factor }
    }

    pub fn plus(self, other: Load) -> Load {
        Load { impulse: self.impulse + other.impulse, torque: self.torque + other.torque }
    }
}

impl Memory {
    pub fn begin_step(&mut self) {
        self.previous_overlap = self.reports[OVERLAP];
        self.reports = [0.0; 3];
        self.is_counted = [false; 2];
    }

    pub fn report_rods(&mut self, residual: f64, tolerance: f64) {
        self.report(RODS, residual, tolerance);
    }

    pub fn report_contacts(&mut self, residual: f64, tolerance: f64) {
        self.report(CONTACTS, residual, tolerance);
    }

    pub fn report_overlap(&mut self, overlap: f64) {
        self.reports[OVERLAP] = overlap;
    }

    pub fn report_energy(&mut self, error: f64) {
        if error > MAX_QUIET_ENERGY_ERROR {
            self.energy_errors.steps += 1.0;
            self.energy_errors.worst = self.energy_errors.worst.max(error.min(f64::MAX));
        }
    }

    fn report(&mut self, solver: usize, residual: f64, tolerance: f64) {
        // A checkpoint holds only finite numbers.
        let residual = residual.min(f64::MAX);
        self.reports[solver] = self.reports[solver].max(residual);
        if residual > tolerance {
            let Excesses { steps, worst } = &mut self.shortfalls[solver];
            *steps += f64::from(!std::mem::replace(&mut self.is_counted[solver], true));
            *worst = worst.max(residual);
        }
    }

    /// Rods go unmentioned if their worst error was under `passing`, and the last step's is under `lasting`.
    pub fn warnings(
        &self,
        Stretches { passing, lasting }: Stretches,
    ) -> impl Iterator<Item = String> + use<> {
        let mut shortfalls = self.shortfalls;
        if shortfalls[RODS].worst < passing && self.reports[RODS] <= lasting {
            shortfalls[RODS] = Excesses::default();
        }
        let solvers = [("rods", "a length"), ("contacts", "a radius")].into_iter().zip(shortfalls);
        let plural = |steps: f64| if steps == 1.0 { "" } else { "s" };
        let energy_errors = Some(self.energy_errors)
            .filter(|energy_errors| energy_errors.steps > 0.0)
            .map(|Excesses { steps, worst }| {
                let plural = plural(steps);
                let percent = 100.0 * worst;
                format!(
                    "rigid rods erred in the energy in {steps} step{plural}, by up to {percent:.0}% \
                     of the kinetic energy of what they join; their pull changed too fast for this \
                     step, as when a chain snaps taut, so use a smaller one"
                )
            });
        let unconverged = solvers.filter(|(_, shortfalls)| shortfalls.steps > 0.0);
        let unconverged = unconverged.map(move |((name, unit), Excesses { steps, worst })| {
            let plural = plural(steps);
            format!(
                "the solver of {name} did not converge in {steps} step{plural}, by up to \
                 {worst:.1e} of {unit}; more `iterations` or a smaller step would help"
            )
        });
        unconverged.chain(energy_errors)
    }

    /// Allocates only for more than it has held.
    pub fn copy_from(&mut self, other: &Memory) {
        self.reports = other.reports;
        self.shortfalls = other.shortfalls;
        self.energy_errors = other.energy_errors;
        self.loads.clone_from(&other.loads);
        self.is_untangled = other.is_untangled;
    }

    /// The memory as a list of doubles. Checkpoints depend on this order.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        let loads = self.loads.iter().flat_map(|&(pair, Load { impulse, torque })| {
            pair.map(f64::from).into_iter().chain(impulse.0).chain(torque.0)
        });
        let [rods, contacts] = self.shortfalls;
        let excesses = [rods, contacts, self.energy_errors]
            .into_iter()
            .flat_map(|excesses| [excesses.steps, excesses.worst]);
        let head = self.reports.into_iter().chain(excesses).chain([self.loads.len() as f64]);
        head.chain(loads).chain([f64::from(self.is_untangled)])
    }

    /// Reads a memory from the start of `numbers`, and returns the rest. `None` if no scene of so many
    /// particles can have written them.
    pub fn from_numbers(numbers: &[f64], particles: usize) -> Option<(Memory, &[f64])> {
        let (memory, rest) = Memory::with_loads_of(NUMBERS_IN_LOAD, numbers, particles)?;
        let (&untangled, rest) = rest.split_first()?;
        Some((Memory { is_untangled: untangled != 0.0, ..memory }, rest))
    }

    /// In version 1 a load has no torque, and what follows the loads is not needed. Its solver of contacts fell short
    /// in every falling pile, which is not worth a note.
    pub fn from_version_1(numbers: &[f64], particles: usize) -> Option<Memory> {
        let mut memory = Memory::with_loads_of(NUMBERS_IN_VERSION_1_LOAD, numbers, particles)?.0;
        memory.shortfalls[CONTACTS] = Excesses::default();
        Some(memory)
    }

    fn with_loads_of(length: usize, numbers: &[f64], particles: usize) -> Option<(Memory, &[f64])> {
        let (&[rods, contacts, overlap, a, b, c, d, energy_errors, worst, count], rest) =
            numbers.split_first_chunk()?;
        let (loads, rest) = rest.split_at_checked((count as usize).checked_mul(length)?)?;
        let load = |numbers: &[f64]| {
            let vector = |first: usize| {
                Vec3::from_fn(|axis| numbers.get(first + axis).copied().unwrap_or(0.0))
            };
            ([numbers[0] as u32, numbers[1] as u32], Load { impulse: vector(2), torque: vector(5) })
        };
        let memory = Memory {
            reports: [rods, contacts, overlap],
            shortfalls: [Excesses { steps: a, worst: b }, Excesses { steps: c, worst: d }],
            energy_errors: Excesses { steps: energy_errors, worst },
            loads: loads.chunks(length).map(load).collect(),
            ..Memory::default()
        };
        let is_sound = numbers.iter().all(|number| number.is_finite())
            && memory.loads.iter().all(|([first, _], _)| (*first as usize) < particles);
        is_sound.then_some((memory, rest))
    }
}
