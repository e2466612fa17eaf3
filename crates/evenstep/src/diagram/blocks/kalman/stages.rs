//! Lays out a Kalman filter for a run.
//!
//! A filter has three kinds of stage. *Collect* queues a sensor's sample when it arrives. *Update*
//! runs at the block's rate: it predicts, fuses the queued samples, and writes the outputs. *Latch*
//! runs at the end of that tick, and stores the signals that the filter's equations read until the
//! next update.

use std::ops::Range;

use evenstep_core::Time;
use evenstep_diagnostics::Result;
use evenstep_runtime::filter::{
    FilterCells, FilterEquations, FilterSettings, MeasurementEquations, Source,
};
use evenstep_runtime::timeline::{TICK, stamp_of};
use evenstep_runtime::{Stateful, Task};

use super::measurement::Measurement;
use super::{Kalman, UsedSource};
use crate::diagram::blocks::{BlockKind, ScheduledBlock};
use crate::diagram::plan::{
    FilterStart, NOT_NEGATIVE, POSITIVE, Phase, PlannedFilter, Planner, Stage, StageBuilder,
};
use crate::settings::Path;

/// How many seconds late a sample may be, unless `history` says.
const DEFAULT_HISTORY: i128 = 5;

/// Puts the signals with these names in these cells.
fn gather(names: Vec<String>, cells: Range<usize>) -> impl Fn(&mut StageBuilder) {
    move |builder| {
        cells
            .clone()
            .zip(&names)
            .for_each(|(cell, name)| builder.cells[cell] = builder.signal(name))
    }
}

impl Kalman {
    fn check(&self, block: &ScheduledBlock, planner: &Planner) -> Result<()> {
        for (key, expressions) in
            [("initial_deviation", &self.initial_deviation), ("process_noise", &self.process_noise)]
        {
            planner.require(&block.at.key(key), expressions.iter().flatten(), NOT_NEGATIVE)?;
        }
        for measurement in &self.measurements {
            let at = block.at.key("measurements").item(measurement.entry);
            planner.require(&at.key("noise"), [&measurement.noise], POSITIVE)?;
            planner.require(&at.key("gate"), &measurement.gate, POSITIVE)?;
        }
        Ok(())
    }

    /// The outside signals that the filter reads when it runs, sorted: in initial values, and in
    /// measurements apart from their own samples.
    fn seen(&self) -> Vec<String> {
        let mut seen: Vec<String> =
            self.system.read_at_start().into_iter().map(|input| input.name).collect();
        for measurement in &self.measurements {
            let sample = &self.sources[measurement.source].signals;
            seen.extend(
                measurement.values.signals().iter().filter(|name| !sample.contains(name)).cloned(),
            );
        }
        seen.sort();
        seen.dedup();
        seen
    }

    fn equations<'a>(&'a self, seen: &'a [String]) -> FilterEquations<'a> {
        let of_measurement = |measurement: &'a Measurement| MeasurementEquations {
            source: measurement.source,
            sample: &self.sources[measurement.source].signals,
            values: &measurement.values,
            is_angle: measurement.is_angle,
        };
        FilterEquations {
            system: &self.system,
            rates: &self.rates,
            shown: &self.shown,
            seen,
            initial_deviation: &self.initial_deviation,
            process_noise: &self.process_noise,
            measurements: self.measurements.iter().map(of_measurement).collect(),
        }
    }

    /// Gives each run the keys that follow from its parameters.
    fn add_settings(
        &self,
        block: &ScheduledBlock,
        sources: &[Source],
        planner: &mut Planner,
    ) -> Result<()> {
        let timeline = planner.timeline()?;
        for (member, parameters) in planner.members.iter_mut().zip(planner.runs) {
            let lateness = sources.iter().map(|source| match source {
                Source::Input { number, .. } => member.inputs[*number].max_lateness(),
                Source::Sensor(tap) => stamp_of(tap.delay),
            });
            let history = match &self.history {
                Some(history) => history.not_negative(&block.at, &[parameters])?,
                None => Time::from_fraction(DEFAULT_HISTORY, 1)?,
            };
            let gate = |measurement: &Measurement| {
                measurement
                    .gate
                    .as_ref()
                    .and_then(|gate| gate.fixed(parameters))
                    .unwrap_or(f64::INFINITY)
            };
            member.filters.push(FilterSettings {
                timeline,
                period: block.cadence.period,
                // Waiting for the next tick does not make a sample late.
                max_sample_age: timeline.length(history) + TICK - 1,
                max_lateness: lateness.max().unwrap_or(0),
                gates: self.measurements.iter().map(gate).collect(),
                first_estimate: None,
            });
        }
        Ok(())
    }
}

impl BlockKind for Kalman {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        self.check(block, planner)?;

        // Allocate cells for the signals that the filter reads, and find its sources.
        let filter = planner.filters.len();
        let seen = self.seen();
        let driving = self.rates.signals().to_vec();
        let cells = FilterCells {
            outputs: block.cells.clone(),
            seen: planner.scratch(seen.len()),
            driving: planner.scratch(driving.len()),
        };
        let source_of = |source: &UsedSource| match source.input {
            Some(number) => Source::Input { number, signals: source.signals.len() },
            None => Source::Sensor(planner.taps[&source.name].clone()),
        };
        let sources: Vec<Source> = self.sources.iter().map(source_of).collect();

        // It queues each sensor's sample as that arrives, and fuses them all when it is called.
        let mut update = block
            .stage(seen.clone())
            .with_task(Task::FilterUpdate(filter))
            .recorded(gather(seen.clone(), cells.seen.clone()));
        for (source, used) in self.sources.iter().enumerate() {
            let Source::Sensor(tap) = &sources[source] else { continue };
            let name = format!("{}.measurements of {}", block.at.name(), used.name);
            let collect = Stage {
                needs: used.signals.clone(),
                gives: vec![name.clone()],
                ..Stage::new(&block.at, Phase::InOrder, tap.cadence)
            };
            planner.stages.push(collect.with_task(Task::FilterCollect { filter, source }));
            update.needs.push(name);
        }
        planner.stages.push(update);

        // The rates read their signals after every block has run, and hold them until the next
        // call, as the plant does. So a controller can both read the estimate and drive it.
        let latch =
            Stage { needs: driving.clone(), ..Stage::new(&block.at, Phase::Last, block.cadence) };
        planner.stages.push(
            latch
                .with_task(Task::FilterLatch(filter))
                .recorded(gather(driving, cells.driving.clone())),
        );

        // Record the filter's own arithmetic, and give each run its settings.
        self.add_settings(block, &sources, planner)?;
        let cell_of =
            |name: &String| seen.binary_search(name).ok().map(|place| cells.seen.start + place);
        let input_cells = self.system.inputs().iter().map(|input| cell_of(&input.name)).collect();
        planner.filter_starts.push(FilterStart {
            at: block.at.key("equations"),
            system: &self.system,
            input_cells,
        });
        planner.planned_filters.push(PlannedFilter {
            name: block.at.name().to_owned(),
            states: self.system.layout().states,
            outputs: block.cells.clone(),
            sources: sources.clone(),
            recording: Box::new(|builder, estimate| self.formulas(builder, estimate)),
        });
        // C has no loops for a filter's algebra, so an export needs its tapes.
        let may_record =
            planner.settings.path != Path::Scalar || planner.settings.exported.is_some();
        planner.filters.push(self.equations(&seen).lower(
            block.at.name(),
            cells,
            sources,
            planner.slots,
            may_record,
        ));
        planner.save_order.push(Stateful::Filter(filter));

        // If the filter runs at every tick, all outputs but the innovations follow a continuous
        // value.
        if block.cadence.period == 1 {
            planner
                .estimates
                .push(block.cells.start..block.cells.end - 2 * self.measurements.len());
        }
        Ok(())
    }
}
