//! The sensor block, which samples signals and adds noise, bias, quantisation, delay and dropouts.
//!
//! A *sample* takes one cell that says whether it was kept (1) or dropped (0), and then one for
//! each signal. It is taken at the block's rate, passes through a delay line if there is one, and
//! is then delivered to the outputs. A dropped sample leaves the outputs as they were.

use std::ops::Range;

use evenstep_core::Time;
use evenstep_core::internal::{Call, Comparison, Real};
use evenstep_diagnostics::Result;
use evenstep_equations::{Externals, ParameterScope, SignalExpression};
use evenstep_runtime::filter::Tap;
use evenstep_runtime::timeline::tick_from;
use evenstep_runtime::{Cadence, DelaySpec};
use evenstep_tape::Wire;
use xxhash_rust::xxh3::xxh3_64;

use super::{BlockKind, ScheduledBlock};
use crate::diagram::keys::{KeyReader, constant, constants, per_signal, read_by, shape_of_value};
use crate::diagram::plan::{
    FINITE, NOT_NEGATIVE, Phase, Planner, Requirement, Stage, StageBuilder,
};
use crate::diagram::time_key::TimeKey;
use crate::file::Cursor;
use crate::file::diagram::SensorTable;
use crate::file::format::{Listed, Scalar};
use crate::file::several::Several;
use crate::parameters::is_seed;
use crate::settings::Rounding;

/// The most numbers in a delay line, for all runs together: a gigabyte.
const MAX_DELAYED_NUMBERS: u64 = 1 << 27;

#[derive(Debug)]
pub struct Sensor {
    channels: Vec<Channel>,
    delay: Option<TimeKey>,
    dropout: Option<SignalExpression>,
    seed: Option<SignalExpression>,
}

/// One measured signal, with its errors.
#[derive(Debug)]
struct Channel {
    signal: SignalExpression,
    noise: Option<SignalExpression>,
    bias: Option<SignalExpression>,
    resolution: Option<SignalExpression>,
    default: Option<SignalExpression>,
}

/// What a sensor measures: one expression, or several with their names.
pub fn measured(table: &SensorTable) -> Vec<(Option<&str>, Scalar)> {
    match &table.signal {
        Several::One(value) => vec![(None, value.clone())],
        Several::List(items) => vec![(None, Listed::of_items(items.iter().cloned()).0)],
        Several::Named(named) => {
            named.entries.iter().map(|(name, value)| (Some(name.as_str()), value.clone())).collect()
        }
    }
}

/// The names of a sensor's signals, without the sensor's own name before them.
pub fn parts(
    at: &Cursor,
    table: &SensorTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Vec<String> {
    let names = |(name, value): (Option<&str>, Scalar)| {
        shape_of_value(&value, parameters, signals).element_names(name.unwrap_or(at.name()))
    };
    measured(table).into_iter().flat_map(names).collect()
}

impl Sensor {
    pub fn read(at: &Cursor, table: &SensorTable, reader: &KeyReader) -> Result<Sensor> {
        let mut signals = Vec::new();
        for (name, value) in measured(table) {
            let at = name.iter().fold(at.key("signal"), |at, name| at.key(name));
            signals.extend(reader.array(&at, &value)?.elements);
        }
        let parts = parts(at, table, reader.parameters, reader);
        let expressions = |key: &str, value| {
            per_signal(&at.key(key), value, &parts, |at, value| reader.array(at, value))
                .map(Vec::into_iter)
        };
        let mut defaults =
            per_signal(&at.key("default"), table.default.as_ref(), &parts, |at, value| {
                constants(at, value, reader.parameters)
            })?
            .into_iter();
        let mut noises = expressions("noise", table.noise.as_ref())?;
        let mut biases = expressions("bias", table.bias.as_ref())?;
        let mut resolutions = expressions("resolution", table.resolution.as_ref())?;
        let channel = |signal| Channel {
            signal,
            noise: noises.next().flatten(),
            bias: biases.next().flatten(),
            resolution: resolutions.next().flatten(),
            default: defaults.next().flatten(),
        };
        Ok(Sensor {
            channels: signals.into_iter().map(channel).collect(),
            delay: TimeKey::read(at, "delay", &table.delay, reader.parameters)?,
            dropout: reader.optional(at, "dropout", &table.dropout)?,
            seed: table
                .seed
                .as_ref()
                .map(|seed| constant(&at.key("seed"), seed, reader.parameters))
                .transpose()?,
        })
    }

    fn check(&self, at: &Cursor, planner: &Planner) -> Result<()> {
        for Channel { noise, bias, resolution, default, .. } in &self.channels {
            planner.require(&at.key("noise"), noise, NOT_NEGATIVE)?;
            planner.require(&at.key("bias"), bias, FINITE)?;
            planner.require(&at.key("resolution"), resolution, NOT_NEGATIVE)?;
            planner.require(&at.key("default"), default, FINITE)?;
        }
        planner.require(
            &at.key("dropout"),
            &self.dropout,
            Requirement {
                holds: &|p| (0.0..=1.0).contains(&p),
                in_words: "a probability, from 0 to 1",
            },
        )?;
        planner.require(
            &at.key("seed"),
            &self.seed,
            Requirement { holds: &is_seed, in_words: "a whole number from 0 to 1e15" },
        )
    }

    /// Records the taking of one sample into the cells `sample`. The cell `count` numbers the
    /// samples. Each stream of random numbers is keyed by a name, so that no other change to the
    /// model changes it.
    fn sample(
        &self,
        builder: &mut StageBuilder,
        owner: &str,
        names: &[String],
        count: usize,
        sample: Range<usize>,
        rounding: Rounding,
    ) {
        let number = builder.cells[count];
        let zero = builder.number(0.0);
        let one = builder.number(1.0);
        let seed = self.seed.as_ref().map_or(zero, |seed| builder.value(seed));
        let draw = |kind: Call, stream: &str| kind.draw(seed, xxh3_64(stream.as_bytes()), number);
        let is_lost = self.dropout.as_ref().map(|dropout| {
            draw(Call::Uniform, &format!("{owner} dropout")).less(builder.value(dropout))
        });
        let values = self.channels.iter().zip(names).map(|(channel, name)| {
            let mut error = channel.bias.as_ref().map(|bias| builder.value(bias));
            if let Some(noise) = &channel.noise {
                let noise = builder.value(noise) * draw(Call::Normal, name);
                error = Some(error.map_or(noise, |bias| bias + noise));
            }
            let value = error
                .into_iter()
                .fold(builder.value(&channel.signal), |signal, error| signal + error);
            channel
                .resolution
                .as_ref()
                .map_or(value, |resolution| quantise(value, builder.value(resolution), rounding))
        });
        let written: Vec<Wire> = [is_lost.map_or(one, |is_lost| is_lost.select(zero, one))]
            .into_iter()
            .chain(values)
            .collect();
        builder.cells[sample].copy_from_slice(&written);
        builder.cells[count] = number + one;
    }

    /// Records a sample as `trim` and `linearise` take it: never lost, and with no noise or rounding.
    fn ideal_sample(&self, builder: &mut StageBuilder, sample: Range<usize>) {
        for (cell, channel) in sample.skip(1).zip(&self.channels) {
            let signal = builder.value(&channel.signal);
            builder.cells[cell] =
                channel.bias.iter().fold(signal, |sum, bias| sum + builder.value(bias));
        }
    }

    /// Outputs with no default start from the first sample, whether or not that arrives.
    fn initialise_outputs(
        &self,
        builder: &mut StageBuilder,
        count: usize,
        sample: usize,
        outputs: usize,
    ) {
        if builder.is_differentiated() {
            return;
        }
        let is_first = builder.cells[count].compare(Comparison::Equal, builder.number(1.0));
        for (index, _) in
            self.channels.iter().enumerate().filter(|(_, channel)| channel.default.is_none())
        {
            builder.cells[outputs + index] =
                is_first.select(builder.cells[sample + 1 + index], builder.cells[outputs + index]);
        }
    }
}

/// Rounds to the nearest multiple of `resolution`. A resolution of 0 leaves the value as it is.
fn quantise<R: Real>(value: R, resolution: R, rounding: Rounding) -> R {
    let multiples = value / resolution;
    let multiples = match rounding {
        Rounding::AsWritten => multiples,
        Rounding::Off => return value,
        Rounding::Shifted(part) => {
            multiples + value.constant(part) * (multiples.abs() + value.constant(1.0))
        }
    };
    let nearest = (multiples + value.constant(0.5)).floor() * resolution;
    resolution.compare(Comparison::Equal, value.constant(0.0)).select(value, nearest)
}

/// Copies the sample whose first cell is `sample` to the outputs, unless it was dropped.
fn deliver(builder: &mut StageBuilder, sample: usize, outputs: Range<usize>) {
    let kept =
        if builder.is_differentiated() { builder.number(1.0) } else { builder.cells[sample] };
    let is_kept = builder.number(0.0).less(kept);
    for (output, value) in outputs.zip(sample + 1..) {
        builder.cells[output] = is_kept.select(builder.cells[value], builder.cells[output]);
    }
}

impl BlockKind for Sensor {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        self.check(&block.at, planner)?;

        // Start the outputs at their defaults.
        let defaults = block
            .cells
            .clone()
            .zip(&self.channels)
            .filter_map(|(cell, channel)| Some((cell, channel.default.as_ref()?)));
        defaults.for_each(|(cell, default)| planner.start_at(cell, default));

        // Lay out the taking of a sample.
        let expressions =
            self.channels.iter().flat_map(|Channel { signal, noise, bias, resolution, .. }| {
                [noise, bias, resolution].into_iter().flatten().chain([signal])
            });
        let taking = block.stage(read_by(expressions.chain(&self.dropout)));
        let count = planner.memory(1).start;
        let sample = planner.scratch(1 + self.channels.len());
        let owner = block.at.name().to_owned();
        let names = block.names;
        let outputs = block.cells.clone();
        let taken = sample.start;
        let rounding =
            planner.settings.probe.as_ref().map_or(Rounding::AsWritten, |probe| probe.rounding);
        let take = move |builder: &mut StageBuilder| match builder.is_differentiated() {
            true => self.ideal_sample(builder, sample.clone()),
            false => self.sample(builder, &owner, names, count, sample.clone(), rounding),
        };

        // Round the delay up to whole ticks.
        let delay = self
            .delay
            .as_ref()
            .map_or(Ok(Time::ZERO), |delay| delay.not_negative(&block.at, planner.runs))?;
        let delay = tick_from(planner.timeline()?.length(delay))
            .next_multiple_of(planner.settings.refinement());
        let cadence = Cadence { phase: delay % block.cadence.period, ..block.cadence };
        let mut tap = Tap { cadence, delay, arrived: taken, outputs: outputs.clone() };
        if delay == 0 {
            // With no delay, one stage takes the sample and delivers it.
            planner.stages.push(taking.recorded(move |builder| {
                take(builder);
                if self.dropout.is_some() {
                    self.initialise_outputs(builder, count, taken, outputs.start);
                }
                deliver(builder, taken, outputs.clone());
            }));
        } else {
            // The outputs wait for nothing in this tick, so the delay can close a loop.
            let sample_name = format!("{} before its delay", block.at.name());
            planner
                .stages
                .push(Stage { gives: vec![sample_name.clone()], ..taking }.recorded(take));
            let first = outputs.start;
            planner.stages.push(
                Stage { optional_needs: vec![sample_name.clone()], ..block.stage(Vec::new()) }
                    .recorded(move |builder| {
                        if builder.is_granted(&sample_name) {
                            self.initialise_outputs(builder, count, taken, first);
                        }
                    }),
            );

            // Lay out the delay line, and deliver what comes out of it at the start of a tick.
            let arriving = planner.scratch(1 + self.channels.len());
            let line =
                DelaySpec { period: block.cadence.period, delay, taken, arrived: arriving.clone() };
            if line.length().saturating_mul((arriving.len() * planner.runs.len()) as u64)
                > MAX_DELAYED_NUMBERS
            {
                let message =
                    format!("this delay holds {} samples, which is too many", line.length());
                return Err(block
                    .at
                    .key("delay")
                    .error(message, "shorten it, or lower the sensor's rate"));
            }
            planner.delays.push(line);
            tap.arrived = arriving.start;
            planner.stages.push(
                Stage::new(&block.at, Phase::First, cadence)
                    .recorded(move |builder| deliver(builder, arriving.start, outputs.clone())),
            );
        }

        // Tell the filters where and when the samples arrive.
        planner.taps.insert(block.at.name().to_owned(), tap);
        Ok(())
    }
}
