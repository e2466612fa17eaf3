//! Watches a run, tick by tick, for things that its steps may be too long to resolve: a pulse or a
//! jump in a field or an equation, particles that cross a pair force's range within a step, and close
//! encounters under gravity.

use std::collections::BTreeMap;

use evenstep_core::internal::{Extremes, QuadratureNode, extremes};
use evenstep_equations::{Interval, Parabola, Passage, RateBounds, StepPath, Target};

use super::World;
use super::encounters::Encounters;
use super::missed_impulse::MissedImpulse;
use super::periapses::Periapses;
use crate::forces::FieldBounds;
use crate::signal::{COLUMNS, ID, MASS, Signal};
use crate::workers::lock;

/// What has the rates that a watch bounds.
#[derive(Clone, Copy)]
enum Subject {
    /// A particle in a field, by its id. Its coordinates are the first columns.
    Particle(usize),
    Equations,
}

/// The bounds on one field, or on the equations, with the values that they read.
struct Watch {
    bounds: RateBounds,
    subjects: Vec<Subject>,
    /// How many columns each subject has to itself.
    own_columns: usize,
    /// The signals in the next columns. Time is the last column.
    signals: Vec<Signal>,
    /// Those signals and the time, at the last look.
    shared: Vec<f64>,
}

#[doc(hidden)]
pub struct Lookout {
    watches: Vec<Watch>,
    /// One for each gravity.
    encounters: Vec<Encounters>,
    /// Under Wisdom and Holman's method.
    periapses: Option<Periapses>,
    rule: Vec<QuadratureNode>,
    /// The shortest cutoff of any pair force.
    cutoff: Option<f64>,
    /// The state and the tick at the last look. The state is empty before the first.
    previous_state: Vec<f64>,
    previous_tick: u64,
    /// How much work each watch may do, and how many steps the run has.
    most_work: u64,
    steps: f64,
    /// A bound on the relative speed of any two particles so far, divided by the cutoff.
    pub passing_rate: f64,
    missed: BTreeMap<Target, MissedImpulse>,
    /// The time at which it ran out of work.
    pub gave_up_at: Option<f64>,
}

/// The steps of one watch since the last look.
struct Scan<'a> {
    watch: &'a mut Watch,
    world: &'a World,
    previous_state: &'a [f64],
    /// The watch's signals and the time, now.
    shared: &'a [f64],
    step: StepPath<'a>,
    /// How many steps have been taken since then.
    taken: u64,
    /// The most that any one particle has missed.
    missed: BTreeMap<Target, MissedImpulse>,
}

#[doc(hidden)]
impl Lookout {
    /// For a run of so many `steps` of a method that has this `rule`.
    pub fn new(world: &World, rule: Vec<QuadratureNode>, steps: u64, most_work: u64) -> Lookout {
        let of_gravity = Lookout::of_gravity(world, steps);
        let engine = lock(&world.engine);
        let constants = &world.constants;
        let all_hints =
            || engine.dynamics.forces.iter().map(|force| force.step_hints(world.count()));

        // Watch each field, and then the equations.
        let fields = all_hints().filter_map(|hints| hints.bounds);
        let mut watches: Vec<Watch> = fields
            .map(|FieldBounds { bounds, members, signals }| Watch {
                bounds: bounds.clone(),
                subjects: members.ids().map(Subject::Particle).collect(),
                own_columns: COLUMNS.len(),
                signals: signals.to_vec(),
                shared: Vec::new(),
            })
            .collect();
        watches.extend(constants.system.iter().map(|system| {
            let mut states: Vec<usize> = (0..system.layout().states).collect();
            states.sort_by_key(|&state| system.place(state));
            let signals =
                states.into_iter().map(Signal::Equations).chain(constants.inputs.iter().copied());
            let is_held = |input: usize| constants.inputs[input].outside().is_some();
            let bounds = RateBounds::of_system(system, &constants.slots, is_held, false, &[]);
            Watch {
                bounds,
                subjects: vec![Subject::Equations],
                own_columns: 0,
                signals: signals.collect(),
                shared: Vec::new(),
            }
        }));
        watches.retain(|watch| !watch.bounds.targets().is_empty());

        let cutoff = all_hints().filter_map(|hints| hints.cutoff).reduce(f64::min);
        Lookout { watches, rule, cutoff, most_work, ..of_gravity }
    }

    /// One that watches only for close encounters.
    pub fn of_gravity(world: &World, steps: u64) -> Lookout {
        let engine = lock(&world.engine);
        // A Kepler drift follows the pull of the central body through any passage, so that body has a
        // watch of its own.
        let central = engine.wisdom_holman.as_ref().map(|method| method.central());
        let forces = &engine.dynamics.forces;
        let encounters = forces
            .iter()
            .filter_map(|force| force.attraction())
            .filter(|attraction| !attraction.is_tree)
            .map(|attraction| Encounters::new(attraction, &world.constants.masses, central, steps));
        Lookout {
            watches: Vec::new(),
            encounters: encounters.collect(),
            periapses: central.map(|central| Periapses::new(central, forces, world)),
            rule: Vec::new(),
            cutoff: None,
            previous_state: Vec::new(),
            previous_tick: 0,
            most_work: 0,
            steps: steps as f64,
            passing_rate: 0.0,
            missed: BTreeMap::new(),
            gave_up_at: None,
        }
    }

    /// Takes in a later tick. The path since the last look is taken to be straight. `allowed` says how
    /// much of a rate may go unnoticed.
    pub fn look(&mut self, world: &World, allowed: impl Fn(Target) -> f64) {
        // No relative speed exceeds the diagonal of the velocities' bounding box.
        if let Some(cutoff) = self.cutoff {
            let spread = |axis: &[f64]| {
                let Extremes { least, greatest } = extremes(axis);
                (greatest - least) * (greatest - least)
            };
            let speed = world.velocities().into_iter().map(spread).sum::<f64>().sqrt();
            self.passing_rate = self.passing_rate.max(speed / cutoff);
        }
        self.encounters.iter_mut().for_each(|encounters| encounters.look(world));
        self.periapses.iter_mut().for_each(|periapses| periapses.look(world));
        if self.watches.is_empty() || self.gave_up_at.is_some() {
            return;
        }

        for watch in &mut self.watches {
            let mut shared = vec![world.time(); watch.signals.len() + 1];
            world.observe(&watch.signals, &mut shared[..watch.signals.len()]);
            if !self.previous_state.is_empty() {
                let allowed: Vec<f64> =
                    watch.bounds.targets().iter().map(|&target| allowed(target)).collect();
                let subjects = std::mem::take(&mut watch.subjects);
                let mut scan = Scan {
                    watch,
                    world,
                    previous_state: &self.previous_state,
                    shared: &shared,
                    step: StepPath {
                        columns: &[],
                        rule: &self.rule,
                        allowed: &allowed,
                        steps: self.steps,
                        most_work: self.most_work,
                    },
                    taken: world.tick() - self.previous_tick,
                    missed: BTreeMap::new(),
                };
                if scan.search(&subjects).is_none() {
                    self.gave_up_at = Some(world.time());
                }
                for (target, new) in scan.missed {
                    self.missed.entry(target).or_default().add(new);
                }
                watch.subjects = subjects;
            }
            watch.shared = shared;
        }
        world.state[..].clone_into(&mut self.previous_state);
        self.previous_tick = world.tick();
    }

    pub fn watches_encounters(&self) -> bool {
        !self.encounters.is_empty()
    }

    /// For each gravity, the most that any one particle has missed in close encounters.
    pub fn missed_under_gravity(&self) -> impl Iterator<Item = MissedImpulse> {
        let in_encounters = self.encounters.iter().filter_map(Encounters::most_missed);
        in_encounters.chain(self.periapses.iter().filter_map(Periapses::most_missed))
    }

    /// What the steps so far have missed, by rate.
    pub fn missed(&self) -> BTreeMap<Target, MissedImpulse> {
        let mut missed = self.missed.clone();
        for impulse in self.missed_under_gravity() {
            missed.entry(Target::Acceleration).or_default().add(impulse);
        }
        missed
    }
}

impl Scan<'_> {
    fn column_count(&self) -> usize {
        self.watch.own_columns + self.shared.len()
    }

    /// A column's values at the last look and now.
    fn ends(&self, column: usize, subject: Subject) -> [f64; 2] {
        let constants = &self.world.constants;
        match subject {
            Subject::Particle(id) if column == ID => [id as f64; 2],
            Subject::Particle(id) if column == MASS => [constants.masses[id]; 2],
            Subject::Particle(id) if column < COLUMNS.len() => {
                [self.previous_state, &self.world.state]
                    .map(|state| state[constants.shape.start_of(column) + id])
            }
            _ => [&self.watch.shared[..], self.shared]
                .map(|shared| shared[column - self.watch.own_columns]),
        }
    }

    /// Bisects the subjects until the bounds clear each group. `None` if that is too much work.
    fn search(&mut self, subjects: &[Subject]) -> Option<()> {
        let mut passages = vec![Passage::default(); self.column_count()];
        for &column in self.watch.bounds.columns() {
            let nothing = Interval::at(f64::NAN);
            let mut all = Passage { range: nothing, change: nothing };
            for &subject in subjects {
                let [old, new] = self.ends(column, subject);
                all.range = all.range.hull(Interval::between(old, new));
                all.change = all.change.hull(Interval::at((new - old) / self.taken as f64));
            }
            passages[column] = all;
        }
        if self.watch.bounds.is_clear(&passages, self.step.allowed, self.step.steps) {
            return Some(());
        }
        match *subjects {
            [] => Some(()),
            [subject] => self.measure(subject),
            _ => {
                let (first, second) = subjects.split_at(subjects.len() / 2);
                self.search(first)?;
                self.search(second)
            }
        }
    }

    /// Goes through each step of one subject.
    fn measure(&mut self, subject: Subject) -> Option<()> {
        let count = self.column_count();
        let mut own: BTreeMap<Target, MissedImpulse> = BTreeMap::new();
        for step in 0..self.taken {
            let line = |column: usize| {
                let [old, new] = self.ends(column, subject);
                let change = (new - old) / self.taken as f64;
                Parabola { start: old + step as f64 * change, change, bend: 0.0 }
            };
            let columns: Vec<Parabola> = (0..count).map(line).collect();
            let Parabola { start: time, change: dt, .. } = columns[count - 1];
            for miss in self.watch.bounds.misses(&StepPath { columns: &columns, ..self.step })? {
                let impulse = miss.size.abs() * dt;
                let missed = MissedImpulse {
                    total: impulse,
                    largest: impulse,
                    time,
                    duration: miss.duration * dt,
                };
                own.entry(miss.target).or_default().add(missed);
            }
        }
        for (target, own) in own {
            let most = self.missed.entry(target).or_default();
            *most = if own.total > most.total { own } else { *most };
        }
        Some(())
    }
}
