//! Reads the signals of a plant of equations.
//!
//! Stepping computes only the states. The definitions are computed afterwards by an `Observer`, for
//! a block of recorded ticks at once, with one tick in each vector lane.

use std::sync::{Mutex, PoisonError};

use evenstep_core::internal::all_finite;
use evenstep_equations::{Observer, Start};
use evenstep_runtime::plant::{EventRow, PlantCopy};
use evenstep_runtime::{Failure, Instance, Observe};
use evenstep_tape::Backend;

use super::hash::canonical;
use super::rows::Rows;
use crate::model::Contents;
use crate::settings::Settings;

#[derive(Debug)]
pub struct EquationReadout {
    pub start: Start,
    /// Locked only so that reading a definition needs no `&mut`. Its first columns are the
    /// instance's first cells: the states, and the held signals.
    observer: Mutex<Observer>,
    /// By signal, its place in the observer.
    places: Vec<usize>,
    /// Where the recorded signals' columns start, and where that of `energy` does.
    starts: Vec<usize>,
    energy: Option<usize>,
    /// Likewise for the signals that pictures read.
    pictured: Vec<usize>,
    /// The signals that must be finite in a row, apart from the states.
    watched: Vec<usize>,
}

/// A watched signal that is not finite.
pub struct BadValue {
    pub row: usize,
    pub signal: usize,
    pub value: f64,
    pub cause: Option<Cause>,
}

/// A held signal that is computed before a bad value, and is not finite either.
pub struct Cause {
    pub signal: usize,
    pub value: f64,
}

impl EquationReadout {
    pub fn new(
        model: &Contents,
        settings: &Settings,
        start: Start,
        backend: Backend,
    ) -> EquationReadout {
        let system = model.system();
        let states = system.layout().states;
        let held = model.held().len();

        // Find each signal's column in the observer.
        let observer = Observer::new(system, &start, held, &model.held_read_by(system), backend);
        let place = |signal| match model.held_place(signal) {
            Some(place) => states + place,
            None if signal < states => system.place(signal),
            None => signal + held + system.memory_read(),
        };
        let places: Vec<usize> = (0..model.signal_count()).map(place).collect();

        // Choose the signals that are recorded, and those that must be finite.
        let energy = model.find_signal("energy");
        let recorded = settings.probe.as_ref().map_or(&model.record, |probe| &probe.signals);
        let mut watched: Vec<usize> = recorded.iter().copied().chain(energy).collect();
        watched.retain(|&signal| settings.probe.is_none() && signal >= states);
        // Held signals come first, as the likelier causes.
        watched.sort_unstable_by_key(|&signal| places[signal]);
        watched.dedup();
        let column = |signal: usize| observer.column_start(places[signal]);
        EquationReadout {
            start,
            starts: recorded.iter().copied().map(column).collect(),
            energy: energy.map(column),
            pictured: model.pictures.signals.iter().copied().map(column).collect(),
            watched,
            places,
            observer: Mutex::new(observer),
        }
    }

    fn observer(&mut self) -> &mut Observer {
        self.observer.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the instance's tick the first row, and reads that.
    pub fn observe_tick<T>(&self, instance: &Instance, read: impl FnOnce(&Observer) -> T) -> T {
        let mut observer = self.observer.lock().unwrap_or_else(PoisonError::into_inner);
        set_row(&mut observer, 0, instance);
        observer.observe(1);
        read(&observer)
    }

    pub fn get(&self, instance: &Instance, signal: usize) -> f64 {
        let place = self.places[signal];
        let observed = || self.observe_tick(instance, |observer| observer.signal(place)[0]);
        canonical(instance.states_and_held().get(place).copied().unwrap_or_else(observed))
    }

    pub fn values(&self, instance: &Instance) -> Vec<f64> {
        self.observe_tick(instance, |observer| {
            self.places.iter().map(|&place| canonical(observer.signal(place)[0])).collect()
        })
    }

    /// Steps toward the tick `end`, with a row at each multiple of `every`, until the block is
    /// full. Returns how many rows it has. Their times cost a division each, so they may be left
    /// out unless `with_times`.
    pub fn step_block(
        &mut self,
        instance: &mut Instance,
        every: u64,
        end: u64,
        with_times: bool,
    ) -> (usize, Result<(), Failure>) {
        let observer = self.observer();
        let tick = instance.tick();
        let mut rows = 0;
        let mut outcome = Ok(());

        // When every tick is a row, the instance writes the states into the columns as it steps.
        if every == 1 {
            let count = (end - tick).min(observer.capacity() as u64);
            outcome = instance.step(count, Observe::EachTick(observer.state_columns()));
            rows = (instance.tick() - tick).saturating_sub(instance.has_unfinished_tick().into())
                as usize;
            if with_times || observer.reads_time() {
                instance.program().clock.fill(tick + 1, &mut observer.times_mut()[..rows]);
            }
        }

        // Otherwise, step from row to row and copy each state.
        let mut next_row = (tick / every + 1).saturating_mul(every);
        while every > 1 && instance.tick() < end && rows < observer.capacity() && outcome.is_ok() {
            outcome = instance.step(next_row.min(end) - instance.tick(), Observe::Nothing);
            if instance.tick() == next_row && outcome.is_ok() {
                set_row(observer, rows, instance);
                rows += 1;
                next_row = next_row.saturating_add(every);
            }
        }

        // Compute the definitions of all the rows.
        observer.observe(rows);
        (rows, outcome)
    }

    /// The most rows in a block.
    pub fn capacity(&mut self) -> usize {
        self.observer().capacity()
    }

    /// Makes these the rows of the block.
    pub fn observe_events(&mut self, events: &[EventRow]) {
        let observer = self.observer();
        for (row, EventRow { t, plant, .. }) in events.iter().enumerate() {
            let PlantCopy::Cells(cells) = plant else { unreachable!("equations have no world") };
            observer.set_state(row, cells);
            observer.times_mut()[row] = *t;
        }
        observer.observe(events.len());
    }

    /// The earliest watched value that is not finite, in the first `rows` rows.
    pub fn first_bad_value(&mut self, model: &Contents, rows: usize) -> Option<BadValue> {
        let observer = self.observer.get_mut().unwrap_or_else(PoisonError::into_inner);
        let column = |signal: usize| &observer.signal(self.places[signal])[..rows];
        let bad = self.watched.iter().copied().filter(|&signal| !all_finite(column(signal)));
        let found = bad.filter_map(|signal| {
            Some((column(signal).iter().position(|value| !value.is_finite())?, signal))
        });
        let (row, signal) = found.min_by_key(|&(row, _)| row)?;
        let is_cause = |&other: &usize| {
            model.held_place(other).is_some()
                && !evenstep_equations::is_internal(&model.signals[other])
                && self.places[other] < self.places[signal]
                && !column(other)[row].is_finite()
        };
        let cause = (0..self.places.len())
            .find(is_cause)
            .map(|signal| Cause { signal, value: column(signal)[row] });
        Some(BadValue { row, signal, value: column(signal)[row], cause })
    }

    pub fn rows<'a>(&'a mut self, count: usize, parameters: &'a [f64]) -> Rows<'a> {
        let observer = self.observer.get_mut().unwrap_or_else(PoisonError::into_inner);
        Rows {
            times: &observer.times()[..count],
            values: observer.columns(),
            starts: &self.starts,
            energy: self.energy,
            pictured: &self.pictured,
            parameters,
            frame: None,
        }
    }
}

fn set_row(observer: &mut Observer, row: usize, instance: &Instance) {
    observer.set_state(row, instance.row());
    observer.times_mut()[row] = instance.program().clock.time_at(instance.tick());
}
