//! Turns a [`Hybrid`] model into one state-space model.
//!
//! With no updates, that is its flows. Otherwise it is *lifted*: its motion is followed through the
//! period that all its rates share, with each variable as a linear combination of those at the start
//! and of the inputs. Between two updates the flows are solved exactly, so the step has no part in it.
//! The state is taken just before the updates of the period's first tick, and the outputs just after.

use std::collections::HashMap;

use evenstep_core::Time;
use evenstep_core::internal::gcd;
use evenstep_diagnostics::{Error, Result};

use super::hybrid::{Equation, Hybrid, Terms, Update, no_loop};
use super::reachability::reached;
use super::state_space::StateSpace;
use super::{MAX_STATES, refuse_size};
use crate::linear_algebra::Matrix;

/// The most ticks in the shared period, and the most updates.
const MAX_TICKS: u64 = 1 << 32;
const MAX_UPDATES: u64 = 100_000;
/// Many variables are written before they are read, and so are no states.
const MAX_VARIABLES: usize = 3 * MAX_STATES;

pub struct Lifted {
    pub system: StateSpace,
    pub states: Vec<String>,
}

/// The least common multiple of some periods, unless the fastest comes round too often in it.
pub fn common_period(periods: impl Iterator<Item = u64> + Clone) -> Result<u64> {
    let join = |all: u64, period: u64| {
        (all / gcd(all.into(), period.into()) as u64)
            .checked_mul(period)
            .filter(|&all| all <= MAX_TICKS)
    };
    let common = periods.clone().try_fold(1, join);
    common.filter(|common| common / periods.min().unwrap_or(1) <= MAX_UPDATES).ok_or_else(|| {
        Error::input(
            format!(
                "the blocks run over {MAX_UPDATES} times before their rates come round together"
            ),
            "give them rates that are small multiples of each other",
        )
    })
}

/// The part of a hybrid model that joins its inputs to its outputs, with its variables numbered anew.
struct Pruned<'a> {
    hybrid: &'a Hybrid,
    /// The old number of each: those that flow, then the others, and last the inputs.
    variables: Vec<usize>,
    flowing: usize,
    places: HashMap<usize, usize>,
    updates: Vec<&'a Update>,
}

pub fn lift(hybrid: &Hybrid, dt: Time) -> Result<Lifted> {
    let pruned = Pruned::new(hybrid);
    if pruned.variables.len() > MAX_VARIABLES {
        refuse_size(pruned.variables.len())?;
    }
    let system =
        if pruned.updates.is_empty() { pruned.continuous() } else { pruned.sampled(dt)? };

    // Drop the variables that are written before they are read.
    let count = system.a.rows;
    let is_linked = |&[from, to]: &[usize; 2]| system.a[[to, from]] != 0.0;
    let edges =
        Vec::from_iter((0..count * count).map(|at| [at / count, at % count]).filter(is_linked));
    let is_kept = |place: usize| hybrid.kept.contains(&pruned.variables[place]);
    let is_seen = |&place: &usize| {
        is_kept(place) || (0..system.c.rows).any(|row| system.c[[row, place]] != 0.0)
    };
    let matters =
        reached(count, (0..count).filter(is_seen), edges.iter().map(|&[from, to]| [to, from]));
    let states = Vec::from_iter((0..count).filter(|&place| matters[place]));
    refuse_size(states.len())?;
    let system = system.with_states(&states);
    if ![&system.a, &system.b, &system.c, &system.d].iter().all(|matrix| matrix.is_finite()) {
        let message = "the plant grows past all bounds between two samples";
        return Err(Error::input(message, "sample it faster"));
    }
    let name = |&place: &usize| hybrid.names[pruned.variables[place]].clone();
    Ok(Lifted { system, states: states.iter().map(name).collect() })
}

impl<'a> Pruned<'a> {
    fn new(hybrid: &'a Hybrid) -> Pruned<'a> {
        let (breaks, plain): (Vec<&Update>, Vec<&Update>) =
            hybrid.updates.iter().partition(|update| update.is_break);
        let breaks = || breaks.iter().flat_map(|update| &update.assignments);
        let all = hybrid.flows.iter().chain(plain.iter().flat_map(|update| &update.assignments));
        let edges = Vec::from_iter(all.flat_map(|Equation { variable, terms }| {
            terms.iter().map(|&(from, _)| [from, *variable])
        }));
        let count = hybrid.names.len();
        let starts =
            hybrid.kept.iter().chain(&hybrid.inputs).chain(breaks().map(|cut| &cut.variable));
        let is_driven = reached(count, starts.copied(), edges.iter().copied());
        let ends = hybrid
            .outputs
            .iter()
            .chain(breaks().map(|cut| &cut.terms))
            .flatten()
            .map(|term| term.0);
        let ends = ends.chain(hybrid.kept.iter().copied());
        let is_seen = reached(count, ends, edges.iter().map(|&[from, to]| [to, from]));
        let is_used = |variable: &usize| is_driven[*variable] && is_seen[*variable];

        let mut variables =
            Vec::from_iter(hybrid.flows.iter().map(|flow| flow.variable).filter(is_used));
        let flowing = variables.len();
        let is_held =
            |variable: &usize| !variables.contains(variable) && !hybrid.inputs.contains(variable);
        let held = Vec::from_iter((0..count).filter(is_used).filter(is_held));
        variables.extend(held.into_iter().chain(hybrid.inputs.iter().copied()));
        let updates = hybrid.updates.iter().filter(|update| {
            update.assignments.iter().any(|assignment| is_used(&assignment.variable))
        });
        Pruned {
            hybrid,
            places: variables.iter().copied().zip(0..).collect(),
            updates: updates.collect(),
            variables,
            flowing,
        }
    }

    /// Some terms, on the new numbers.
    fn placed(&self, terms: &Terms) -> impl Iterator<Item = (usize, f64)> {
        terms.iter().filter_map(|&(variable, coefficient)| {
            Some((*self.places.get(&variable)?, coefficient))
        })
    }

    /// With a row for each, and a column for each variable.
    fn matrix(&self, rows: &[&Terms]) -> Matrix {
        let mut matrix = Matrix::zeros(rows.len(), self.variables.len());
        for (row, terms) in rows.iter().enumerate() {
            self.placed(terms)
                .for_each(|(column, coefficient)| matrix[[row, column]] += coefficient);
        }
        matrix
    }

    fn rates(&self) -> Matrix {
        let flows =
            self.hybrid.flows.iter().filter(|flow| self.places.contains_key(&flow.variable));
        self.matrix(&Vec::from_iter(flows.map(|flow| &flow.terms)))
    }

    fn outputs(&self) -> Matrix {
        self.matrix(&Vec::from_iter(&self.hybrid.outputs))
    }

    fn continuous(&self) -> StateSpace {
        StateSpace::from_rows(&self.rates(), &self.outputs(), self.flowing, None)
    }

    fn sampled(&self, dt: Time) -> Result<StateSpace> {
        let period = common_period(self.updates.iter().map(|update| update.cadence.period))?;
        let mut moments = Vec::new();
        for &update in &self.updates {
            let ticks = (update.cadence.phase..period).step_by(update.cadence.period as usize);
            moments.extend(ticks.map(|tick| (tick as f64 + update.offset, update)));
        }
        moments.sort_by(|a, b| a.0.total_cmp(&b.0));
        let injections = moments.iter().filter(|moment| moment.1.is_break).count();
        if injections > MAX_STATES {
            let message =
                format!("this block runs over {MAX_STATES} times in the loop's shared period");
            return Err(Error::input(message, "break the loop at a slower block"));
        }

        // Each variable starts as itself. A sampled break adds an input and an output each time round.
        let count = self.variables.len();
        let mut values =
            Matrix::from_fn(count, count + injections, |row, column| f64::from(row == column));
        let mut returned = Matrix::zeros(injections, values.columns);
        let mut injected = 0;
        let mut outputs = None;
        let mut flow = Flow { rates: self.rates(), dt: dt.to_f64(), motions: HashMap::new() };
        let mut now = 0.0;
        for (moment, update) in
            moments.into_iter().map(|(at, it)| (at, Some(it))).chain([(period as f64, None)])
        {
            if moment > now {
                outputs.get_or_insert_with(|| self.outputs().times(&values));
                flow.advance(&mut values, moment - now);
                now = moment;
            }
            let Some(update) = update else { break };
            for (place, mut row) in self.assigned_rows(update, &values) {
                if update.is_break {
                    returned.row_mut(injected).copy_from_slice(&row);
                    row.fill(0.0);
                    row[count + injected] = 1.0;
                    injected += 1;
                }
                values.row_mut(place).copy_from_slice(&row);
            }
        }
        let outputs = outputs.filter(|_| injections == 0).unwrap_or(returned);
        let states = count - self.hybrid.inputs.len();
        Ok(StateSpace::from_rows(&values, &outputs, states, Some(dt.times(period)?.to_f64())))
    }

    /// The new value of each variable that an update assigns to, after its place.
    fn assigned_rows(&self, update: &Update, values: &Matrix) -> Vec<(usize, Vec<f64>)> {
        let assigned = |Equation { variable, terms }: &Equation| {
            let place = *self.places.get(variable)?;
            let mut row = Matrix::zeros(1, values.columns);
            self.placed(terms)
                .for_each(|(other, factor)| row.add_to_row(0, factor, values.row(other)));
            Some((place, row.row(0).to_vec()))
        };
        update.assignments.iter().filter_map(assigned).collect()
    }
}

/// The motion of the flowing variables, which come first, while the others are held.
struct Flow {
    rates: Matrix,
    dt: f64,
    /// By the bits of a number of steps: the flowing variables after it, from all those before.
    motions: HashMap<u64, Matrix>,
}

impl Flow {
    fn advance(&mut self, values: &mut Matrix, steps: f64) {
        let flowing = Vec::from_iter(0..self.rates.rows);
        let motion = self.motions.entry(steps.to_bits()).or_insert_with(|| {
            let held = self.rates.select(&flowing, &flowing).held_motion(steps * self.dt);
            let mut motion = held.integral.times(&self.rates);
            for &row in &flowing {
                motion.row_mut(row)[..flowing.len()].copy_from_slice(held.transition.row(row));
            }
            motion
        });
        let moved = motion.times(values);
        flowing.iter().for_each(|&row| values.row_mut(row).copy_from_slice(moved.row(row)));
    }
}

impl Lifted {
    /// Refuses what is no loop, or is broken at a continuous `signal` among sampled blocks.
    pub fn check_loop(&self, signal: &str, is_of_block: bool) -> Result<()> {
        if self.states.is_empty() && self.system.d.largest() == 0.0 {
            return Err(no_loop(signal));
        }
        if self.system.period.is_some() && !is_of_block {
            let message = format!("`{signal}` is continuous, and its loop has sampled blocks");
            return Err(Error::input(message, "break the loop at the output of one of those"));
        }
        Ok(())
    }
}
