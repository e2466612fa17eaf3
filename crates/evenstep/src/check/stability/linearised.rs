//! Linearises equations or particles at one moment, and names the variables that take part in each
//! mode.

use std::collections::BTreeMap;

use evenstep_core::internal::Layout;
use evenstep_equations::{Evaluator, System};
use evenstep_particles::World;
use evenstep_particles::internal::{Freedom, Tangent};

use super::reduction::{Jacobian, MAX_DENSE, Reduced, reduce};
use super::spectrum::{Precision, Spectrum};
use crate::linear_algebra::{Complex, Matrix, modulus};

const MAX_NAMES: usize = 4;

/// ∂(rate of the state `row`)/∂(state `column`), with the states in layout order.
#[derive(Clone, Copy, Debug)]
pub struct JacobianEntry {
    pub row: usize,
    pub column: usize,
    pub value: f64,
}

/// The Jacobian of equations, as a list of the entries that can be nonzero.
pub struct SparseJacobian {
    layout: Layout,
    /// By position, what its velocity is multiplied by to give its rate.
    factors: Vec<f64>,
    pub entries: Vec<JacobianEntry>,
}

impl SparseJacobian {
    /// Evaluates it at `given`: the states in layout order, and then the inputs. `read` has the
    /// number of each input that the evaluator reads.
    pub fn new(
        system: &System,
        evaluator: &mut Evaluator,
        read: &[usize],
        given: &[f64],
        t: f64,
    ) -> SparseJacobian {
        let layout = system.layout();
        for (value, input) in evaluator.signals_mut().iter_mut().zip(read) {
            *value = given[layout.states + input];
        }
        evaluator.evaluate(
            t,
            &(0..layout.states).map(|state| given[system.place(state)]).collect::<Vec<_>>(),
        );
        let entries = evaluator.jacobian().map(|(row, column, value)| JacobianEntry {
            row: system.place(row),
            column: system.place(column),
            value,
        });
        SparseJacobian::of_entries(layout, entries)
    }

    /// An entry that is not finite, such as that of a root at 0, is left out.
    pub fn of_entries(
        layout: Layout,
        entries: impl Iterator<Item = JacobianEntry>,
    ) -> SparseJacobian {
        let entries: Vec<_> = entries.filter(|entry| entry.value.is_finite()).collect();
        let mut factors = vec![0.0; layout.positions];
        for entry in entries.iter().filter(|entry| entry.row < layout.positions) {
            factors[entry.row] = entry.value;
        }
        SparseJacobian { layout, factors, entries }
    }

    /// The position that would oscillate fastest if all else were held still. In a large system, a
    /// faster decay can hide it from Arnoldi's iteration.
    fn fastest_isolated_oscillator(&self) -> Option<Reduced> {
        let positions = self.layout.positions;
        let mut own = vec![[0.0; 2]; positions];
        for &JacobianEntry { row, column, value: slope } in &self.entries {
            match row.checked_sub(positions).filter(|&position| position < positions) {
                Some(position) if column == position => {
                    own[position][0] = slope * self.factors[position]
                }
                Some(position) if column == row => own[position][1] = slope,
                _ => {}
            }
        }
        // For x″ = k·x + c·x′, the frequency squared is −k − c²/4.
        let square = |[stiffness, damping]: [f64; 2]| -stiffness - 0.25 * damping * damping;
        let position = (0..positions).max_by(|&a, &b| square(own[a]).total_cmp(&square(own[b])))?;
        Some(Reduced {
            jacobian: Matrix::square(2, |row, column| [[0.0, 1.0], own[position]][row][column]),
            layout: Layout { states: 2, positions: 1, ..self.layout },
            shape: Some((0..=position).map(|other| f64::from(other == position)).collect()),
        })
    }
}

impl Jacobian for SparseJacobian {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn factor(&self, position: usize) -> f64 {
        self.factors[position]
    }

    fn apply(&mut self, motion: &[f64], changes: &mut [f64]) {
        changes.fill(0.0);
        for &JacobianEntry { row, column, value: slope } in
            self.entries.iter().filter(|entry| entry.row >= self.layout.positions)
        {
            changes[row - self.layout.positions] += slope * motion[column];
        }
    }
}

impl Jacobian for Tangent<'_> {
    fn layout(&self) -> Layout {
        Tangent::layout(self)
    }

    fn factor(&self, position: usize) -> f64 {
        self.factors[position]
    }

    fn apply(&mut self, motion: &[f64], changes: &mut [f64]) {
        Tangent::apply(self, motion, changes);
    }
}

/// The variables or particles that take most part in a mode.
#[derive(Clone, Debug, Default)]
pub struct Participants {
    pub names: Vec<String>,
    /// The names of the ends of the spring that the mode stretches most.
    pub spring: Option<[String; 2]>,
}

/// How the participants in a subsystem's modes are found.
#[derive(Clone, Debug)]
enum Naming {
    /// The system is whole, and these name its coordinates. Participation factors choose among
    /// them.
    EachCoordinate(Vec<String>),
    /// The system is reduced to one motion, in which these take most part.
    Dominant(Vec<String>),
}

/// A small linear system that stands for the model, or for its fastest modes.
#[derive(Clone, Debug)]
pub struct Subsystem {
    pub spectrum: Spectrum,
    /// Whether it only serves to show a hidden mode, as does one position with the rest held still.
    pub sets_no_limit: bool,
    naming: Naming,
    /// The spring that the fastest bounded mode stretches most.
    spring: Option<[String; 2]>,
}

impl Subsystem {
    pub fn of_equations(system: &System, mut jacobian: SparseJacobian, dt: f64) -> Vec<Subsystem> {
        let names = names_by_place(system);
        let layout = system.layout();
        let part = |reduced: Reduced| {
            Subsystem::new(&reduced, layout, Precision::EXACT, &|place| place, &|place| {
                names[place].clone()
            })
        };
        let alone = jacobian
            .fastest_isolated_oscillator()
            .filter(|_| layout.states > MAX_DENSE)
            .and_then(part);
        let alone = alone.map(|part| Subsystem { sets_no_limit: true, ..part });
        reduce(&mut jacobian, dt).into_iter().filter_map(part).chain(alone).collect()
    }

    pub fn of_particles(world: &World, dt: f64) -> Vec<Subsystem> {
        let mut jacobian = world.tangent();
        let reduced = reduce(&mut jacobian, dt);
        let names = world.system().map(names_by_place).unwrap_or_default();
        let layout = jacobian.layout();
        let tangent = &jacobian;
        let name = |owner| match owner {
            Freedom::Particle(id) => tangent.name(id),
            Freedom::State(place) => names[place].clone(),
        };
        let part = |reduced: Reduced| {
            let mut part = Subsystem::new(
                &reduced,
                layout,
                Precision::DIFFERENCED,
                &|index| tangent.owners[index],
                &name,
            )?;
            if let Some(&mode) = part.spectrum.modes.iter().find(|mode| mode.re <= 0.0) {
                let whole = || {
                    part.spectrum.jacobian.eigenvector(mode)[layout.positions..]
                        .iter()
                        .map(|entry| entry.re)
                        .collect()
                };
                let shape = reduced.shape.unwrap_or_else(whole);
                // The product of the two fastest rates is ω², even if damping has made them real.
                let stiffness = part
                    .spectrum
                    .modes
                    .iter()
                    .filter(|other| other.re <= 0.0)
                    .take(2)
                    .map(|&mode| modulus(mode))
                    .product();
                part.spring = tangent
                    .spring_under(&shape[..layout.positions], stiffness)
                    .map(|ends| ends.map(|id| tangent.name(id)));
            }
            Some(part)
        };
        reduced.into_iter().filter_map(part).collect()
    }

    /// `owner` gives the variable or particle that a coordinate belongs to. `None` if the Jacobian
    /// is not finite.
    fn new<Owner: Ord>(
        reduced: &Reduced,
        whole: Layout,
        precision: Precision,
        owner: &dyn Fn(usize) -> Owner,
        name: &dyn Fn(Owner) -> String,
    ) -> Option<Subsystem> {
        let naming = match &reduced.shape {
            None => {
                Naming::EachCoordinate((0..whole.states).map(|index| name(owner(index))).collect())
            }
            Some(shape) => {
                let shares = (whole.positions..)
                    .zip(shape)
                    .map(|(index, value)| (owner(index), value * value));
                Naming::Dominant(largest_contributors(shares).map(name).collect())
            }
        };
        let jacobian = Some(reduced.jacobian.clone()).filter(|jacobian| jacobian.is_finite())?;
        Some(Subsystem {
            spectrum: Spectrum::new(jacobian, reduced.layout, precision),
            naming,
            spring: None,
            sets_no_limit: false,
        })
    }

    pub fn participants(&self, mode: Complex) -> Participants {
        let names = match &self.naming {
            Naming::EachCoordinate(names) => {
                largest_contributors(names.iter().zip(self.spectrum.participation(mode)))
                    .cloned()
                    .collect()
            }
            Naming::Dominant(names) => names.clone(),
        };
        Participants { names, spring: self.spring.clone() }
    }
}

/// Each state's name, in layout order. A velocity takes the name of its position.
fn names_by_place(system: &System) -> Vec<String> {
    let Layout { states, positions, .. } = system.layout();
    let mut names = vec![String::new(); states];
    for state in 0..states {
        names[system.place(state)].clone_from(&system.signals()[state]);
    }
    for position in 0..positions {
        names[positions + position] = names[position].clone();
    }
    names
}

/// The few owners with the largest sums of shares, largest first.
fn largest_contributors<Owner: Ord>(
    shares: impl Iterator<Item = (Owner, f64)>,
) -> impl Iterator<Item = Owner> {
    let mut sums: BTreeMap<Owner, f64> = BTreeMap::new();
    for (owner, share) in shares {
        *sums.entry(owner).or_default() += share;
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    // In single precision, shares that differ only by rounding are equal, and keep their order.
    sums.sort_by(|(_, a), (_, b)| (*b as f32).total_cmp(&(*a as f32)));
    let least = sums.first().map_or(0.0, |(_, largest)| 0.25 * largest);
    sums.into_iter()
        .take(MAX_NAMES)
        .take_while(move |&(_, sum)| sum >= least)
        .map(|(owner, _)| owner)
}
