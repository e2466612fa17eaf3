//! Rigid rods, by RATTLE (Andersen, 1983).
//!
//! Let J be the Jacobian of the rods' lengths, whose row for a rod holds its direction at one end
//! and the opposite at the other, and let M be the masses. Impulses λ along the rods change the
//! velocities by M⁻¹·Jᵀ·λ, and so the rates at which the rods stretch by J·M⁻¹·Jᵀ·λ.
//!
//! A step solves with that matrix twice. Impulses along the rods as they are at its start bring
//! them to their lengths at its end. Others, along the rods at the end, stop them stretching. The
//! matrix is sparse and is factorised directly, so a long chain or a heavy load needs no more
//! iterations than a single rod.

use evenstep_core::internal::cuthill_mckee;

use super::super::bodies::{Bodies, Movable};
use super::skyline::Skyline;
use super::{Family, RIGID_TOLERANCE, Rod};
use crate::error::{Error, Part, Result};
use crate::vector::Vec3;

/// The most multiplications in factoring the matrix, and the most pairs of rods that share a
/// particle.
const MAX_WORK: f64 = 2e9;
const MAX_COUPLINGS: usize = 20_000_000;
/// The rounds in which the particles must reach their first places.
const FITTING_ROUNDS: usize = 200;

#[derive(Debug)]
pub struct RigidRods {
    /// In the order of the matrix.
    pub(super) rods: Vec<Rod>,
    couplings: Vec<Coupling>,
    /// J·M⁻¹·Jᵀ, or its factors.
    matrix: Skyline,
    /// By rod, as it stood when the matrix was made.
    spans: Vec<Vec3>,
    directions: Vec<Vec3>,
    /// By rod: the wanted change in its rate of stretch, until a solve replaces that by its
    /// impulse.
    impulses: Vec<f64>,
    /// By rod, the rounding of its ends' positions.
    roundings: Vec<f64>,
    /// The time over which velocities must mend the lengths.
    h: f64,
    iterations: usize,
    tolerance: f64,
}

/// What one shared particle adds to the matrix entry of two rods, before their directions count.
#[derive(Clone, Copy, Debug)]
struct Coupling {
    row: usize,
    /// No greater than the row.
    column: usize,
    /// The particle's inverse mass, negated if it is the first end of just one of the rods.
    weight: f64,
}

/// One end of one rod.
struct RodEnd {
    particle: u32,
    rod: usize,
    /// 1 for the first end, and −1 for the second.
    sign: f64,
}

/// How far the rods would be from their lengths at the end of the step.
#[derive(Clone, Copy)]
struct LengthErrors {
    /// The largest error, relative to its rod's length.
    largest: f64,
    worst_rod: usize,
    /// Whether every rod is within the tolerance, or within the rounding of its ends.
    converged: bool,
}

impl RigidRods {
    pub(super) fn new(
        Family { rods, iterations, tolerance }: Family,
        bodies: &Bodies,
    ) -> Result<RigidRods> {
        let too_many = || {
            Error::new(
                "these rods are too many and too closely knit to be rigid",
                "add `compliance = 0`, which makes them nearly so",
            )
            .part(Part::Rods(rods[0].owner))
        };

        // Couple the rods that share a particle which can move.
        let mut ends = Vec::new();
        for (rod, &Rod { ends: [first, second], .. }) in rods.iter().enumerate() {
            ends.push(RodEnd { particle: first, rod, sign: 1.0 });
            ends.push(RodEnd { particle: second, rod, sign: -1.0 });
        }
        ends.sort_by_key(|end| end.particle);
        let mut couplings = Vec::new();
        for shared in ends.chunk_by(|a, b| a.particle == b.particle) {
            let inverse_mass = bodies.inverse_masses[shared[0].particle as usize];
            for (index, a) in shared.iter().enumerate().filter(|_| inverse_mass > 0.0) {
                couplings.extend(shared[..=index].iter().map(|b| Coupling {
                    row: a.rod,
                    column: b.rod,
                    weight: a.sign * b.sign * inverse_mass,
                }));
                if couplings.len() > MAX_COUPLINGS {
                    return Err(too_many());
                }
            }
        }

        // Reorder the rods to bring the entries near the diagonal.
        let places = cuthill_mckee(
            rods.len(),
            couplings.iter().map(|coupling| (coupling.row, coupling.column)),
        );
        let mut first_columns: Vec<usize> = (0..rods.len()).collect();
        let mut ordered = rods.clone();
        rods.iter().zip(&places).for_each(|(&rod, &place)| ordered[place] = rod);
        for Coupling { row, column, .. } in &mut couplings {
            let reordered = [places[*row], places[*column]];
            *row = reordered[0].max(reordered[1]);
            *column = reordered[0].min(reordered[1]);
            first_columns[*row] = first_columns[*row].min(*column);
        }

        // Factorising a row of width w takes about w²/2 multiplications.
        let widths = first_columns.iter().enumerate().map(|(row, first)| (row - first) as f64);
        if widths.map(|width| 0.5 * width * width).sum::<f64>() > MAX_WORK {
            return Err(too_many());
        }
        Ok(RigidRods {
            couplings,
            matrix: Skyline::new(&first_columns),
            spans: vec![Vec3([f64::NAN; 3]); rods.len()],
            directions: vec![Vec3::ZERO; rods.len()],
            impulses: vec![0.0; rods.len()],
            roundings: vec![0.0; rods.len()],
            h: bodies.h,
            rods: ordered,
            iterations,
            tolerance,
        })
    }

    /// How many of the rods are not implied by the others, as they last stood.
    pub fn independent_count(&self) -> usize {
        self.matrix.rank()
    }

    /// Moves the particles as little as gives every rod its length. Returns a note, if they had to move.
    pub fn fit_positions(&mut self, bodies: &mut Bodies) -> Result<Option<String>> {
        let mut shifts = bodies.new_motions().velocities;
        let mut first = None;
        for _ in 0..FITTING_ROUNDS {
            shifts.iter_mut().for_each(|shift| shift.value = Vec3::ZERO);
            self.factorise(bodies);
            let errors = self.length_errors(&shifts, RIGID_TOLERANCE);
            let LengthErrors { largest, worst_rod, .. } = *first.get_or_insert(errors);
            if errors.converged {
                let rod = self.rods[worst_rod].describe(bodies);
                let note = format!(
                    "the particles were moved to fit the rods; {rod} was off by {largest:.1e} of its length"
                );
                return Ok((largest > 1e-9).then_some(note));
            }
            self.apply_impulses(&mut shifts);
            bodies.move_straight(&shifts);
        }
        let worst = self.length_errors(&shifts, RIGID_TOLERANCE).worst_rod;
        let worst = self.rods[worst];
        let message = format!(
            "rods contradict each other, or their pins: {} cannot have the length {:?}",
            worst.describe(bodies),
            worst.length
        );
        Err(Error::new(message, "check the lengths, and start the particles near where they fit")
            .part(Part::Rods(worst.owner)))
    }

    /// Builds and factorises the constraint matrix J·M⁻¹·Jᵀ at the current positions.
    pub fn factorise(&mut self, bodies: &Bodies) {
        self.h = bodies.h;
        let mut has_changed = false;
        for (index, rod) in self.rods.iter().enumerate() {
            let span = rod.span(bodies);
            has_changed |= span.0.map(f64::to_bits) != self.spans[index].0.map(f64::to_bits);
            self.spans[index] = span;
            self.directions[index] = span.direction();
            self.roundings[index] =
                4.0 * f64::EPSILON * (bodies.positions[rod.ends[0] as usize].length() + rod.length);
        }
        if !has_changed {
            return;
        }
        self.matrix.clear();
        for &Coupling { row, column, weight } in &self.couplings {
            self.matrix.add(
                row,
                column,
                weight * self.directions[row].dot(self.directions[column]),
            );
        }
        self.matrix.factor();
    }

    /// RATTLE's first solve: adds the impulses that give the rods their lengths at the end of the
    /// step. It is Newton's method with the matrix held fixed.
    pub fn solve_positions(&mut self, bodies: &Bodies, velocities: &mut [Movable]) -> Result<()> {
        let mut measured = self.length_errors(velocities, self.tolerance);
        for _ in 0..self.iterations {
            self.apply_impulses(velocities);
            measured = self.length_errors(velocities, self.tolerance);
            if measured.converged {
                return Ok(());
            }
        }
        let error = measured.largest;
        let rod = self.rods[measured.worst_rod].describe(bodies);
        let message = format!(
            "the rods did not converge in {} iterations: {rod} is off by {error:.1e} of its length",
            self.iterations
        );
        let help = "use a smaller step, or more `iterations`; rods that are taut or flat need \
                    `compliance = 0`, which is stable at any step; and pins must not pull further apart than the rods reach";
        Err(Error::new(message, help).unsolved())
    }

    /// One iteration of that, to take turns with contacts.
    pub fn correct_once(&mut self, velocities: &mut [Movable]) {
        self.length_errors(velocities, self.tolerance);
        self.apply_impulses(velocities);
    }

    /// Adds the impulses that mend the present lengths to first order. Unlike RATTLE's, they always exist.
    pub fn correct_linearly(&mut self, velocities: &mut [Movable]) {
        for (index, rod) in self.rods.iter().enumerate() {
            let excess = self.spans[index].length() - rod.length;
            self.impulses[index] =
                -excess / self.h - relative_velocity(rod, velocities).dot(self.directions[index]);
        }
        self.apply_impulses(velocities);
    }

    /// Whether the rods have their lengths where the particles are. It factorises there.
    pub fn holds_at(&mut self, bodies: &Bodies) -> bool {
        self.factorise(bodies);
        let mut rods = self.rods.iter().zip(&self.spans).zip(&self.roundings);
        rods.all(|((rod, span), rounding)| {
            (span.length() - rod.length).abs() <= self.tolerance * rod.length + 2.0 * rounding
        })
    }

    /// The largest error in a length, as a part of it, where it last factorised.
    pub fn residual(&self) -> f64 {
        let errors = self
            .rods
            .iter()
            .zip(&self.spans)
            .map(|(rod, span)| (span.length() / rod.length - 1.0).abs());
        errors.fold(0.0, f64::max)
    }

    /// The residual from which the user is told. Contacts take turns with the rods, and leave a little.
    pub fn noted_residual(&self) -> f64 {
        self.tolerance.max(1e-4)
    }

    /// RATTLE's second solve: adds to the velocities v the impulses λ that stop the rods stretching,
    /// from J·M⁻¹·Jᵀ·λ = −J·v.
    pub fn solve_velocities(&mut self, velocities: &mut [Movable]) {
        for (index, rod) in self.rods.iter().enumerate() {
            self.impulses[index] = -relative_velocity(rod, velocities).dot(self.directions[index]);
        }
        self.apply_impulses(velocities);
    }

    /// Measures the lengths that the velocities would give at the end of the step. It leaves in
    /// `impulses` the change of rate, −excess/h, that would correct each rod.
    fn length_errors(&mut self, velocities: &[Movable], tolerance: f64) -> LengthErrors {
        let mut errors = LengthErrors { largest: 0.0, worst_rod: 0, converged: true };
        for (index, rod) in self.rods.iter().enumerate() {
            let excess = (self.spans[index] + relative_velocity(rod, velocities) * self.h).length()
                - rod.length;
            errors.converged &= excess.abs() <= tolerance * rod.length + self.roundings[index];
            if excess.abs() > errors.largest * rod.length || excess.is_nan() {
                errors.largest = excess.abs() / rod.length;
                errors.worst_rod = index;
            }
            self.impulses[index] = -excess / self.h;
        }
        errors
    }

    /// Solves for the impulses that make the changes of rate in `impulses`, and adds them to the velocities.
    fn apply_impulses(&mut self, velocities: &mut [Movable]) {
        self.matrix.solve(&mut self.impulses);
        for ((rod, &direction), &impulse) in
            self.rods.iter().zip(&self.directions).zip(&self.impulses)
        {
            velocities[rod.ends[0] as usize].push(direction * impulse);
            velocities[rod.ends[1] as usize].push(direction * -impulse);
        }
    }
}

/// The velocity of a rod's first end, as its second sees it.
fn relative_velocity(rod: &Rod, velocities: &[Movable]) -> Vec3 {
    velocities[rod.ends[0] as usize].value - velocities[rod.ends[1] as usize].value
}
