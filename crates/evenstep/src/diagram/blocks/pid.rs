//! The PID block.
//!
//! The control law is that of `evenstep-control`, recorded on a tape, so a block has the same bits
//! as that crate's `Pid`. This module reads the keys, any of which may be an expression of signals.

use evenstep_control::internal::{self, Derivative, Limits, Memory, Scheme, Signals};
use evenstep_core::internal::Real;
use evenstep_diagnostics::Result;
use evenstep_equations::{Array, Externals, ParameterScope, Shape, SignalExpression};
use evenstep_tape::Wire;

use super::{BlockKind, ScheduledBlock};
use crate::diagram::keys::{KeyReader, constants, read_by, shape_of_value, shapes_differ};
use crate::diagram::plan::{FINITE, NOT_NEGATIVE, Planner, Requirement, Saturation, StageBuilder};
use crate::file::Cursor;
use crate::file::diagram::{AntiWindupName, PidTable};
use crate::file::format::Listed;

/// One controller for each element.
#[derive(Debug)]
pub struct Pids(Vec<Pid>);

#[derive(Debug)]
struct Pid {
    setpoint: Option<SignalExpression>,
    measurement: SignalExpression,
    /// The gains, in the order of [`GAINS`].
    gains: [Option<SignalExpression>; 3],
    filter: Option<SignalExpression>,
    limits: Option<[SignalExpression; 2]>,
    anti_windup: AntiWindupName,
    tracking_time: Option<SignalExpression>,
    weights: Option<[SignalExpression; 2]>,
    feed_forward: Option<SignalExpression>,
    manual: Option<SignalExpression>,
    manual_output: Option<SignalExpression>,
    initial_output: Option<SignalExpression>,
    is_angle: bool,
}

const GAINS: [&str; 3] = ["kp", "ki", "kd"];

/// The shape of a block's output, which is that of any of its keys that is not a number.
pub fn shape(table: &PidTable, parameters: &ParameterScope, signals: &dyn Externals) -> Shape {
    let PidTable {
        setpoint, kp, ki, kd, feed_forward, manual, manual_output, initial_output, ..
    } = table;
    let singles = [setpoint, kp, ki, kd, feed_forward, manual, manual_output, initial_output];
    let pairs = [&table.limits, &table.setpoint_weights].into_iter().flatten().flatten();
    let values = [&table.measurement].into_iter().chain(singles.into_iter().flatten()).chain(pairs);
    let mut shapes = values.map(|value| shape_of_value(&value.0, parameters, signals));
    shapes.find(|shape| !shape.is_number()).unwrap_or_default()
}

impl Pids {
    pub fn read(at: &Cursor, table: &PidTable, reader: &KeyReader) -> Result<Pids> {
        // Refuse a key that has no effect without another.
        let anti_windup = table.anti_windup.unwrap_or(AntiWindupName::Limited);
        for (key, is_given, needed, is_there) in [
            ("anti_windup", table.anti_windup.is_some(), "`limits`", table.limits.is_some()),
            (
                "tracking_time",
                table.tracking_time.is_some(),
                r#"anti_windup = "back-calculation""#,
                anti_windup == AntiWindupName::BackCalculation,
            ),
            (
                "manual_output",
                table.manual_output.is_some(),
                "a `manual` condition",
                table.manual.is_some(),
            ),
        ] {
            if is_given && !is_there {
                return Err(at.key(key).error(
                    format!("`{key}` has no effect without {needed}"),
                    "add that, or remove this",
                ));
            }
        }

        // Parse the expressions, each of which has the block's shape or is a number.
        let shape = shape(table, reader.parameters, reader);
        let fitted =
            |at: &Cursor, array: Array<SignalExpression>| match shape.broadcast(&array.shape) {
                Some(_) => Ok(array),
                None => Err(shapes_differ(at, &array.shape, "the block", &shape)),
            };
        let array = |at: &Cursor, value: &Listed| fitted(at, reader.array(at, &value.0)?);
        let optional = |key: &str, value: &Option<Listed>| {
            value.as_ref().map(|value| array(&at.key(key), value)).transpose()
        };
        let pair = |key: &str, values: &Option<Vec<Listed>>, example: &str| match values.as_deref()
        {
            None => Ok(None),
            Some([a, b]) => {
                Ok(Some([array(&at.key(key).item(0), a)?, array(&at.key(key).item(1), b)?]))
            }
            Some(_) => Err(at
                .key(key)
                .error(format!("`{key}` takes two values"), format!("write them like {example}"))),
        };
        let setpoint = optional("setpoint", &table.setpoint)?;
        let measurement = array(&at.key("measurement"), &table.measurement)?;
        let gains =
            [optional("kp", &table.kp)?, optional("ki", &table.ki)?, optional("kd", &table.kd)?];
        let filter = reader.duration(at, "derivative_filter", &table.derivative_filter)?;
        let limits = pair("limits", &table.limits, "[-12, 12], or [0, inf]")?;
        let tracking_time = reader.duration(at, "tracking_time", &table.tracking_time)?;
        let weights = pair(
            "setpoint_weights",
            &table.setpoint_weights,
            "[0.5, 0]: the proportional term's and the derivative's",
        )?;
        let feed_forward = optional("feed_forward", &table.feed_forward)?;
        let manual = optional("manual", &table.manual)?;
        let manual_output = optional("manual_output", &table.manual_output)?;
        let at_initial = at.key("initial_output");
        let initial_output = (table.initial_output.as_ref())
            .map(|value| fitted(&at_initial, constants(&at_initial, &value.0, reader.parameters)?))
            .transpose()?;

        let controller = |element: usize| {
            let own = |array: &Array<SignalExpression>| array.at(element).clone();
            Pid {
                setpoint: setpoint.as_ref().map(own),
                measurement: own(&measurement),
                gains: gains.each_ref().map(|gain| gain.as_ref().map(own)),
                filter: filter.clone(),
                limits: limits.as_ref().map(|pair| pair.each_ref().map(own)),
                anti_windup,
                tracking_time: tracking_time.clone(),
                weights: weights.as_ref().map(|pair| pair.each_ref().map(own)),
                feed_forward: feed_forward.as_ref().map(own),
                manual: manual.as_ref().map(own),
                manual_output: manual_output.as_ref().map(own),
                initial_output: initial_output.as_ref().map(own),
                is_angle: table.angle,
            }
        };
        Ok(Pids((0..shape.size()).map(controller).collect()))
    }
}

impl Pid {
    /// Checks the keys whose values follow from the parameters.
    fn check(&self, block: &ScheduledBlock, planner: &Planner) -> Result<()> {
        let at = &block.at;
        GAINS
            .iter()
            .zip(&self.gains)
            .try_for_each(|(key, gain)| planner.require(&at.key(key), gain, FINITE))?;
        planner.require(&at.key("setpoint_weights"), self.weights.iter().flatten(), FINITE)?;
        planner.require(&at.key("initial_output"), &self.initial_output, FINITE)?;
        if let Some([proportional, derivative]) = self.weights.as_ref().filter(|_| self.is_angle) {
            let at = at.key("setpoint_weights");
            let in_words = "[1, 0] or [1, 1], since a part of an angle depends on where it wraps";
            planner.require(
                &at,
                [proportional],
                Requirement { holds: &|weight| weight == 1.0, in_words },
            )?;
            let is_whole = |weight| weight == 0.0 || weight == 1.0;
            planner.require(&at, [derivative], Requirement { holds: &is_whole, in_words })?;
        }
        planner.require(&at.key("derivative_filter"), &self.filter, NOT_NEGATIVE)?;

        // Back-calculation takes `period / tracking_time` of the excess over the limits off the
        // integral at each call. A ratio over 1 overshoots, and one of 2 or more diverges.
        let is_long = |time| time >= block.period;
        planner.require(
            &at.key("tracking_time"),
            &self.tracking_time,
            Requirement { holds: &is_long, in_words: "at least the block's period" },
        )?;
        for (parameters, limits) in
            planner.runs.iter().flat_map(|run| Some(run).zip(self.limits.as_ref()))
        {
            if let [Some(low), Some(high)] = limits.each_ref().map(|limit| limit.fixed(parameters))
                && low.partial_cmp(&high).is_none_or(|order| order.is_gt())
            {
                return Err(at.key("limits").error(
                    format!("the limits are {low:?} and {high:?}"),
                    "give the least output, and then the greatest; for vectors, all the least first",
                ));
            }
        }
        Ok(())
    }

    /// The law with its gains and limits as wires, at the builder's present values.
    fn control_law<'c>(
        &self,
        builder: &StageBuilder<'_, 'c>,
        period: Wire<'c>,
    ) -> internal::ControlLaw<Wire<'c>> {
        let value = |expression: &Option<SignalExpression>| {
            expression.as_ref().map(|expression| builder.value(expression))
        };
        let both = |expressions: &Option<[SignalExpression; 2]>| {
            expressions.as_ref().map(|expressions| {
                expressions.each_ref().map(|expression| builder.value(expression))
            })
        };
        let [kp, ki, kd] = self.gains.each_ref().map(value);
        let kp = kp.unwrap_or(period.constant(0.0));
        let scheme = match self.anti_windup {
            AntiWindupName::Limited => Scheme::Limited,
            AntiWindupName::Clamping => Scheme::Clamping,
            AntiWindupName::BackCalculation => {
                Scheme::BackCalculation(value(&self.tracking_time).unwrap_or_else(|| {
                    let integral_time = ki.map_or(period, |ki| kp / ki);
                    period.less(integral_time).select(integral_time, period)
                }))
            }
        };
        // A search for a steady state could not find its way out of saturation, so it checks the limits afterwards.
        let limits = both(&self.limits).filter(|_| !builder.is_differentiated());
        internal::ControlLaw {
            kp,
            ki,
            derivative: kd.map(|gain| Derivative { gain, filter: value(&self.filter) }),
            period,
            weights: both(&self.weights),
            limits: limits.map(|[low, high]| Limits { low, high, scheme }),
            is_angle: self.is_angle,
        }
    }
}

impl BlockKind for Pids {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        for (element, pid) in self.0.iter().enumerate() {
            let cell = block.cells.start + element;
            let names = &block.names[element..=element];
            pid.plan(&ScheduledBlock { names, cells: cell..cell + 1, ..block.clone() }, planner)?;
        }
        Ok(())
    }
}

impl Pid {
    fn plan<'m>(&'m self, block: &ScheduledBlock<'m>, planner: &mut Planner<'m>) -> Result<()> {
        self.check(block, planner)?;

        // The block waits for every signal that any of its keys reads.
        let singles = [
            &self.setpoint,
            &self.filter,
            &self.tracking_time,
            &self.feed_forward,
            &self.manual,
            &self.manual_output,
        ];
        let expressions = singles
            .into_iter()
            .chain(&self.gains)
            .flatten()
            .chain([&self.limits, &self.weights].into_iter().flatten().flatten());

        // Record one call: load the memory from its cells, update it, and store it again.
        let names = Memory::<f64>::NAMES.map(|part| format!("{}.{part}", block.names[0]));
        let memory_cells = planner.named_memory(names.into());
        for (member, parameters) in planner.members.iter_mut().zip(planner.runs) {
            let first = self.initial_output.as_ref().and_then(|output| output.fixed(parameters));
            let memory =
                first.into_iter().flat_map(|output| Memory::resuming_at(output).to_array());
            member.first_cells.extend(memory_cells.clone().zip(memory));
        }
        let output = block.cells.start;
        planner
            .saturations
            .extend(self.limits.as_ref().map(|limits| Saturation { cell: output, limits }));
        let period = block.period;
        let stage =
            block.stage(read_by(expressions.chain([&self.measurement]))).recorded(move |builder| {
                let value = |expression: &Option<SignalExpression>| {
                    expression.as_ref().map(|expression| builder.value(expression))
                };
                // An initial output is a return from a manual mode that is never entered again.
                let never = self.initial_output.as_ref().map(|_| builder.number(0.0));
                let signals = Signals {
                    setpoint: value(&self.setpoint).unwrap_or(builder.number(0.0)),
                    measurement: builder.value(&self.measurement),
                    feed_forward: value(&self.feed_forward),
                    manual: value(&self.manual).or(never).map(|manual| {
                        [manual, value(&self.manual_output).unwrap_or(builder.cells[output])]
                    }),
                };
                let mut memory = Memory::from_array(std::array::from_fn(|index| {
                    builder.cells[memory_cells.start + index]
                }));
                builder.cells[output] =
                    self.control_law(builder, builder.number(period)).update(&mut memory, signals);
                builder.cells[memory_cells.clone()].copy_from_slice(&memory.to_array());
            });
        planner.stages.push(stage);
        Ok(())
    }
}
