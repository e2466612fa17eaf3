//! The kinds of block: PID, sensor, equations, linear, Kalman filter, PLL, FMU and custom.
//!
//! Each kind has a module with the same three steps. It names its outputs ([`outputs`]), checks its
//! table once for the model (`read`), and adds its cells and stages to the planner each time that a
//! run starts ([`BlockKind::plan`]). This module handles what they share: the block's period.

mod custom;
mod equations;
mod fmu;
mod kalman;
mod linear;
mod pid;
mod pll;
mod sensor;

use std::fmt::Debug;
use std::ops::Range;

use evenstep_core::Time;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{Externals, NOISE_SAMPLE, ParameterScope, Role, Shape, declared_shapes};
use evenstep_runtime::Cadence;
use evenstep_runtime::inputs::PLL_OUTPUTS;
pub use fmu::signal_part;
pub use linear::{ContinuousBlock, bracketed};

use super::inputs::CheckedInputTable;
use super::keys::{KeyReader, shape_of_value, signals_of};
use super::plan::{Phase, Planner, Stage};
use super::time_key::TimeKey;
use crate::file::Cursor;
use crate::file::diagram::{BlockTable, EquationsTable, OpenedFmu};
use crate::file::format::Scalar;
use crate::file::several::Several;

trait BlockKind: Debug + Send + Sync {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()>;
}

/// A `[blocks.NAME]` table of the model file, with its keys checked and its expressions parsed.
#[derive(Debug)]
pub struct CheckedBlockTable {
    pub name: String,
    pub period: Option<TimeKey>,
    /// Its places among the held signals.
    pub outputs: Range<usize>,
    kind: Box<dyn BlockKind>,
    pub is_sensor: bool,
    /// Whether it is a sensor with a `resolution`.
    pub rounds: bool,
    pub is_custom: bool,
    pub fmu: Option<OpenedFmu>,
}

/// A block once a run's step is known: when it is due, and where its outputs are.
#[derive(Clone)]
struct ScheduledBlock<'m> {
    at: Cursor<'m>,
    cadence: Cadence,
    period: f64,
    /// Its outputs' names, and their cells.
    names: &'m [String],
    cells: Range<usize>,
}

impl<'m> ScheduledBlock<'m> {
    /// A stage at the block's own rate, which gives its outputs once it has what it `needs`.
    fn stage(&self, needs: Vec<String>) -> Stage<'m> {
        Stage {
            gives: self.names.to_vec(),
            needs,
            period: Some(self.period),
            ..Stage::new(&self.at, Phase::InOrder, self.cadence)
        }
    }
}

/// A block whose outputs are named, but whose keys are not yet checked.
pub struct DeclaredBlock {
    pub name: String,
    pub table: BlockTable,
    /// Its places among the held signals.
    pub outputs: Range<usize>,
}

/// Something whose samples a filter can fuse.
pub struct MeasurementSource {
    name: String,
    /// Its number among the inputs, unless it is a sensor.
    input: Option<usize>,
    signals: Range<usize>,
}

/// All that a filter can take measurements from: the inputs, and then the sensors.
pub fn sources(inputs: &[CheckedInputTable], blocks: &[DeclaredBlock]) -> Vec<MeasurementSource> {
    let inputs = (0..).zip(inputs).map(|(number, input)| MeasurementSource {
        name: input.name.clone(),
        input: Some(number),
        signals: input.signals.clone(),
    });
    let sensors = blocks.iter().filter(|block| matches!(block.table, BlockTable::Sensor(_)));
    inputs
        .chain(sensors.map(|sensor| MeasurementSource {
            name: sensor.name.clone(),
            input: None,
            signals: sensor.outputs.clone(),
        }))
        .collect()
}

/// A block that counts the ticks, for `noise()` to draw from. It has no rate, so the finer runs of a
/// check keep its pace. Its one signal is [`NOISE_SAMPLE`].
pub fn noise_counter() -> (String, BlockTable) {
    let (name, part) = NOISE_SAMPLE.split_once('.').expect("it is the signal of a block");
    let equations = format!("{part} = previous({part}) + 1");
    let table = EquationsTable { rate: None, period: None, equations };
    (name.to_owned(), BlockTable::Equations(Box::new(table)))
}

/// The shapes of those of a block's signals that can be vectors, as far as the `signals` settle them.
pub fn output_shapes(
    at: &Cursor,
    table: &BlockTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Vec<(String, Shape)> {
    let name = at.name();
    let of_part = |part: &str| format!("{name}.{part}");
    match table {
        BlockTable::Pid(table) => vec![(name.to_owned(), pid::shape(table, parameters, signals))],
        BlockTable::Sensor(table) => (sensor::measured(table).into_iter())
            .map(|(part, value)| {
                (
                    part.map_or_else(|| name.to_owned(), of_part),
                    shape_of_value(&value, parameters, signals),
                )
            })
            .collect(),
        BlockTable::Equations(table) => {
            declared_shapes(&table.equations, Role::Block, parameters, signals)
                .into_iter()
                .map(|(part, shape)| {
                    (
                        if part == at.source.local_name(name) {
                            name.to_owned()
                        } else {
                            of_part(&part)
                        },
                        shape,
                    )
                })
                .collect()
        }
        BlockTable::Kalman(table) => {
            declared_shapes(&table.equations, Role::Filter, parameters, signals)
                .into_iter()
                .flat_map(|(part, shape)| {
                    [(of_part(&part) + ".deviation", shape.clone()), (of_part(&part), shape)]
                })
                .collect()
        }
        BlockTable::Linear(table) => {
            vec![(
                name.to_owned(),
                linear::shape(at, table, parameters, signals).unwrap_or_default(),
            )]
        }
        BlockTable::Fmu(table) => fmu::output_shapes(at, table),
        BlockTable::Pll(_) | BlockTable::Custom(_) => Vec::new(),
    }
}

/// The names of the signals of the block that stands `at`.
pub fn outputs(
    at: &Cursor,
    table: &BlockTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Result<Vec<String>> {
    match table {
        BlockTable::Pid(table) => {
            Ok(pid::shape(table, parameters, signals).element_names(at.name()))
        }
        BlockTable::Sensor(table) => signals_of(
            at,
            &at.key("signal"),
            &sensor::parts(at, table, parameters, signals),
            !matches!(table.signal, Several::Named(_)),
        ),
        BlockTable::Equations(table) => equations::outputs(at, table, parameters, signals),
        BlockTable::Linear(table) => {
            Ok(linear::shape(at, table, parameters, signals)?.element_names(at.name()))
        }
        BlockTable::Kalman(table) => kalman::outputs(at, table, parameters, signals),
        BlockTable::Pll(_) => Ok(PLL_OUTPUTS.map(|part| format!("{}.{part}", at.name())).to_vec()),
        BlockTable::Fmu(table) => fmu::outputs(at, table),
        BlockTable::Custom(table) => signals_of(
            at,
            &at.key("outputs"),
            table.outputs.as_deref().unwrap_or(&[at.name().to_owned()]),
            true,
        ),
    }
}

impl CheckedBlockTable {
    /// Checks a block's table. A filter or a PLL also marks the `inputs` whose samples it takes.
    pub fn read(
        at: &Cursor,
        table: &BlockTable,
        outputs: Range<usize>,
        reader: &KeyReader,
        sources: &[MeasurementSource],
        inputs: &mut [CheckedInputTable],
    ) -> Result<CheckedBlockTable> {
        let kind: Box<dyn BlockKind> = match table {
            BlockTable::Pid(table) => Box::new(pid::Pids::read(at, table, reader)?),
            BlockTable::Sensor(table) => Box::new(sensor::Sensor::read(at, table, reader)?),
            BlockTable::Equations(table) => {
                Box::new(equations::Equations::read(at, table, reader)?)
            }
            BlockTable::Kalman(table) => {
                Box::new(kalman::Kalman::read(at, table, reader, sources, inputs)?)
            }
            BlockTable::Linear(table) => Box::new(linear::Sampled::read(at, table, reader)?),
            BlockTable::Pll(table) => {
                Box::new(pll::Pll::read(at, table, reader.parameters, inputs)?)
            }
            BlockTable::Fmu(table) => Box::new(fmu::FmuBlock::read(at, table, reader)?),
            BlockTable::Custom(table) => Box::new(custom::Custom::read(at, table, reader)?),
        };
        if self::outputs(at, table, reader.parameters, reader)? != reader.held[outputs.clone()] {
            let help = "give a vector that it reads a shape of its own, such as an initial value";
            return Err(at.error("the shapes of this block's signals do not settle", help));
        }
        Ok(CheckedBlockTable {
            name: at.name().to_owned(),
            period: read_period(at, table.rate_and_period(), reader.parameters)?,
            outputs,
            kind,
            is_sensor: matches!(table, BlockTable::Sensor(_)),
            rounds: matches!(table, BlockTable::Sensor(sensor) if sensor.resolution.is_some()),
            is_custom: matches!(table, BlockTable::Custom(_)),
            fmu: match table {
                BlockTable::Fmu(table) => Some(fmu::open(at, table)?.clone()),
                _ => None,
            },
        })
    }

    /// Finds how many ticks the block's period is, and lays the block out. `periods` are those of
    /// all the blocks, from which an error suggests a step.
    pub fn plan<'m>(&'m self, periods: &[Time], planner: &mut Planner<'m>) -> Result<()> {
        let at = planner.root.key("blocks").key(&self.name);
        let dt = planner.clock.dt();
        let (period, ticks) = match &self.period {
            None => (dt.times(planner.settings.refinement())?, planner.settings.refinement()),
            Some(given) => {
                let period = given.positive(&at, planner.runs)?;
                let at = at.key(given.key());
                match period.in_steps_of(dt).map_err(|error| at.place(error.into()))? {
                    (ticks, true) => (period, ticks),
                    _ => return Err(period_mismatch(&at, period, dt, periods)),
                }
            }
        };
        let block = ScheduledBlock {
            at,
            cadence: Cadence::every(ticks),
            period: period.to_f64(),
            names: &planner.held[self.outputs.clone()],
            cells: planner.held_cells(&self.outputs),
        };
        self.kind.plan(&block, planner)
    }
}

/// A block's or a topic's period, from its `rate` or its `period` key, which are `given` in that order.
pub fn read_period(
    at: &Cursor,
    given: [&Option<Scalar>; 2],
    parameters: &ParameterScope,
) -> Result<Option<TimeKey>> {
    match given {
        [Some(_), Some(_)] => Err(at
            .key("period")
            .error(format!("`{}` has both a rate and a period", at.name()), "keep one")),
        [rate @ Some(Scalar::Text(text)), _] if text.trim().to_lowercase().ends_with("hz") => {
            TimeKey::read(at, "rate", rate, parameters)
        }
        [Some(_), _] => Err(at.key("rate").error(
            "a rate needs its unit",
            r#"write it like rate = "100 Hz"; a time or an expression goes under `period`"#,
        )),
        [None, period] => TimeKey::read(at, "period", period, parameters),
    }
}

/// The error for a period that is not a whole number of steps. It suggests a step that fits every
/// block, and that also divides `dt` unless that makes it needlessly short.
fn period_mismatch(at: &Cursor, period: Time, dt: Time, periods: &[Time]) -> Error {
    let fitting =
        periods.iter().copied().try_fold(period, Time::common_measure).and_then(|common| {
            let part = common.common_measure(dt)?;
            let longest = common.divided_by(common.in_steps_of(dt)?.0)?;
            Ok(if 4.0 * part.to_f64() >= longest.to_f64() { part } else { longest })
        });
    let help = match fitting.map(|step| (step, step.to_fraction())) {
        Ok((step, (1, rate))) => {
            format!(r#"use dt = "{rate} Hz" ({step}), which fits every block"#)
        }
        Ok((step, _)) => format!(r#"use dt = "{step}", which fits every block"#),
        Err(_) => "give the blocks rates that have a common multiple".to_owned(),
    };
    at.error(
        format!("this block's period of {period} is not a whole number of steps of {dt}"),
        help,
    )
}
