//! The keys of `[inputs]`, `[blocks]` and `[metrics]`. The comments become the JSON Schema.
//!
//! These types hold the values as they are written. The `diagram` module checks them, and parses
//! their expressions.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use evenstep_diagnostics::Result;
use evenstep_fmi::Fmu;
use schemars::JsonSchema;
use serde::Deserialize;

use super::several::{Named, Several};
use super::values::{Listed, Scalar, first_given};

/// Signals from a log; or with no `file`, signals that a program sets between steps.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct InputTable {
    /// A table of samples, a ROS 2 bag or a PX4 log, relative to the model.
    pub file: Option<PathBuf>,
    /// The topic to read in a bag or a PX4 log. With no `file`, a topic that `live --ros` subscribes to.
    pub topic: Option<String>,
    /// Which of a PX4 topic's instances. Default 0.
    pub instance: Option<u8>,
    /// The type of a live topic, such as "sensor_msgs/msg/Imu".
    #[serde(rename = "type")]
    pub message_type: Option<String>,
    /// The .msg files, or folders of them, for a type that is neither in the bag nor built in.
    #[serde(default)]
    pub definitions: Vec<PathBuf>,
    /// The file's encoding, such as "windows-1252" or "gbk". Default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// Of a workbook, the worksheet's name or its number from 1. Default the first.
    pub sheet: Option<Scalar>,
    /// The column of stamps, by name or by number from 1; or a list of the date's and the time's.
    /// Default the first, unless another is plainly the time. Of a topic, a field or "log_time"; default its header's stamp.
    pub time: Option<Several>,
    /// s, ms, us, ns, min, h, days, a multiple such as "10 ms", hh:mm or mm:ss. Default the header's unit,
    /// else seconds.
    pub time_unit: Option<String>,
    /// How to read a date such as 03/04/2025, where the file does not settle it.
    pub date_order: Option<DateOrderName>,
    /// The one column to read, as the input's own signal.
    pub column: Option<Scalar>,
    /// Several columns, each a signal `input.name`: a table of names and columns, or a list of names.
    pub columns: Option<Several>,
    /// Default hold.
    #[serde(default)]
    pub interpolation: Interpolation,
    /// With linear interpolation, the signal is that of this long ago.
    pub lag: Option<Scalar>,
    /// The signals that are angles, which interpolation turns the shorter way. Default those that a
    /// name or a unit shows to be angles, and that wrap in the file.
    pub angles: Option<Vec<String>>,
    /// Default the header's unit, else radians.
    pub angle_unit: Option<AngleUnit>,
    /// How long after its stamp a sample arrives.
    pub delay: Option<Scalar>,
    /// The column of the times at which samples arrive, written as `time` is. Of a topic, usually "log_time".
    pub arrival: Option<Several>,
    /// Default the header's unit, else that of the stamps.
    pub arrival_unit: Option<String>,
    /// A condition on `row`, from 0, and on the row's columns. Other rows are ignored.
    pub keep: Option<String>,
    /// The value before the first sample, or a table of one for each signal. Default that sample's.
    pub default: Option<Several>,
    /// How long a signal may go without a sample, before it takes its `safe` value.
    pub timeout: Option<Scalar>,
    /// That value, or a table of one for each signal. Default `default`.
    pub safe: Option<Several>,
}

impl InputTable {
    /// The first of its keys that only a topic has.
    pub fn key_of_topics(&self) -> Option<&'static str> {
        let keys = [
            ("topic", self.topic.is_some()),
            ("instance", self.instance.is_some()),
            ("type", self.message_type.is_some()),
            ("definitions", !self.definitions.is_empty()),
        ];
        first_given(&keys)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrderName {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Interpolation {
    #[default]
    Hold,
    Linear,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum AngleUnit {
    Rad,
    Deg,
}

/// A block, which runs at its own rate and holds its outputs in between.
// The reader moves `kind` outside, as for a force.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(tag = "kind")]
pub enum BlockTable {
    Pid(Box<PidTable>),
    Sensor(Box<SensorTable>),
    Equations(Box<EquationsTable>),
    Linear(Box<LinearTable>),
    Kalman(Box<KalmanTable>),
    Pll(Box<PllTable>),
    Fmu(Box<FmuTable>),
    Custom(Box<CustomTable>),
}

macro_rules! block_tables {
    ($($(#[$about:meta])* $kind:ident($name:ident) { $($keys:tt)* })*) => {
        $(
            $(#[$about])*
            #[derive(Debug, Deserialize, JsonSchema)]
            #[serde(deny_unknown_fields)]
            #[schemars(inline)]
            pub struct $name {
                /// How often it runs, such as "100 Hz". Default every tick.
                pub rate: Option<Scalar>,
                /// The time between its calls, in place of `rate`.
                pub period: Option<Scalar>,
                $($keys)*
            }
        )*

        impl BlockTable {
            pub fn rate_and_period(&self) -> [&Option<Scalar>; 2] {
                match self {
                    $(BlockTable::$kind(table) => [&table.rate, &table.period]),*
                }
            }
        }
    };
}

block_tables! {
    /// A PID controller. Each value may be an expression of parameters and signals. With vectors, it
    /// is one controller for each element.
    Pid(PidTable) {
        /// Default 0.
        pub setpoint: Option<Listed>,
        /// What is to follow the setpoint.
        pub measurement: Listed,
        /// The proportional gain. Default 0.
        pub kp: Option<Listed>,
        /// The integral gain. Default 0.
        pub ki: Option<Listed>,
        /// The derivative gain. Default 0.
        pub kd: Option<Listed>,
        /// The time constant of the derivative's filter. Default none.
        pub derivative_filter: Option<Scalar>,
        /// The least and the greatest output. Either may be infinite.
        pub limits: Option<Vec<Listed>>,
        /// What keeps the integral from growing at a limit. Default limited.
        pub anti_windup: Option<AntiWindupName>,
        /// The time constant of back-calculation. Default kp/ki, and at least the period.
        pub tracking_time: Option<Scalar>,
        /// How much of the setpoint the proportional and the derivative terms see. Default [1, 0].
        pub setpoint_weights: Option<Vec<Listed>>,
        /// A term that is added before the limits.
        pub feed_forward: Option<Listed>,
        /// While this condition holds, the output is `manual_output`.
        pub manual: Option<Listed>,
        /// Default the last output.
        pub manual_output: Option<Listed>,
        /// The output at the first call. The integral starts at whatever gives that.
        pub initial_output: Option<Listed>,
        /// Whether the measurement is an angle in radians, whose error goes the short way round.
        #[serde(default)]
        pub angle: bool,
    }

    /// A sensor. Where it has several signals, each of its values may be a table of one for each.
    Sensor(SensorTable) {
        /// What it measures: an expression, a vector, or a table of named ones.
        pub signal: Several,
        /// The standard deviation of its noise.
        pub noise: Option<Several>,
        /// What it adds to every sample.
        pub bias: Option<Several>,
        /// Samples are rounded to multiples of this.
        pub resolution: Option<Several>,
        /// How long after it is taken a sample arrives.
        pub delay: Option<Scalar>,
        /// The probability that a sample is lost.
        pub dropout: Option<Scalar>,
        /// Of its noise and dropouts. Default 0.
        pub seed: Option<Scalar>,
        /// The output until a sample arrives. Default the first sample's value.
        pub default: Option<Several>,
    }

    /// A discrete law of your own.
    Equations(EquationsTable) {
        /// Definitions, which are its outputs. They can read `previous(z)` and `period`.
        pub equations: String,
    }

    /// A transfer function or a state-space model. With no rate or period it is continuous.
    Linear(LinearTable) {
        /// An expression, or a vector.
        pub input: Listed,
        /// A ratio of polynomials in `s`, or with a rate in `z`.
        pub transfer: Option<String>,
        /// In place of that, the matrices of x' = A x + B u and y = C x + D u.
        #[serde(rename = "A")]
        pub a: Option<Listed>,
        #[serde(rename = "B")]
        pub b: Option<Listed>,
        #[serde(rename = "C")]
        pub c: Option<Listed>,
        /// Default 0.
        #[serde(rename = "D")]
        pub d: Option<Listed>,
        /// How a continuous model is sampled. Default tustin.
        pub discretise: Option<DiscretiseName>,
    }

    /// An extended Kalman filter.
    Kalman(KalmanTable) {
        /// Differential equations of its states, with their initial values.
        pub equations: String,
        /// The standard deviation of each state at the start. Default 0.
        pub initial_deviation: Option<Several>,
        /// Each state's variance grows by this squared, per unit of time. Default 0.
        pub process_noise: Option<Several>,
        /// How late a sample may be. Default 5.
        pub history: Option<Scalar>,
        /// What it fuses.
        #[serde(default)]
        pub measurements: Vec<MeasurementTable>,
    }

    /// Tracks the clock that stamps an input's samples, from the times at which they arrive.
    Pll(PllTable) {
        /// An input that has an `arrival` column, or no file.
        pub source: String,
        /// The time over which a sample's weight fades by a factor of e. Default 60.
        pub memory: Option<Scalar>,
        /// Whether the input's stamps are replaced by their times on the model's clock.
        #[serde(default)]
        pub correct: bool,
    }

    /// Another tool's co-simulation FMU. It is native code, which runs with the model.
    Fmu(FmuTable) {
        /// The FMU, relative to the model.
        pub file: PathBuf,
        /// Values for its parameters and its initial states, by their names there.
        #[serde(default)]
        pub parameters: Named<FmuValue>,
        /// Likewise, for those that are text.
        #[serde(default)]
        pub strings: Named<String>,
        /// An expression for each of its inputs. Any other keeps its start value.
        #[serde(default)]
        pub inputs: Named<FmuValue>,
        /// Names for signals, each with the variable that gives it. Default all of its outputs.
        pub outputs: Option<Named<String>>,
        /// Whether its outputs answer its inputs in the same tick. Default at its next call.
        #[serde(default)]
        pub feedthrough: bool,
        /// The file, once it has been read.
        #[serde(skip)]
        pub opened: OnceLock<Result<OpenedFmu>>,
    }

    /// A block that a Rust program supplies.
    Custom(CustomTable) {
        /// The expressions that it is given.
        #[serde(default)]
        pub inputs: Vec<Scalar>,
        /// The names of its outputs. Default one, which is the block's own signal.
        pub outputs: Option<Vec<String>>,
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number, true, false, an expression or a list")]
pub enum FmuValue {
    Truth(bool),
    Value(Listed),
}

#[derive(Clone, Debug)]
pub struct OpenedFmu {
    pub fmu: Arc<Fmu>,
    /// Of all its bytes.
    pub hash: u128,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum AntiWindupName {
    Limited,
    Clamping,
    BackCalculation,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum DiscretiseName {
    Tustin,
    Zoh,
}

/// A number or a vector from each sample of a source.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MeasurementTable {
    /// An input or a sensor. In this table's expressions, its signals are the sample being fused.
    pub source: String,
    /// What the sample says. Default the source's own signal.
    pub measured: Option<Listed>,
    /// What it should say, from the filter's states.
    pub predicted: Listed,
    /// The standard deviation of what is measured.
    pub noise: Listed,
    /// Whether it is an angle in radians, whose residual is wrapped.
    #[serde(default)]
    pub angle: bool,
    /// A sample is left out if its residual is over so many of the residual's standard deviations.
    pub gate: Option<Scalar>,
    /// Of its innovation's signals. Default `predicted` if that is one name, else the source.
    pub name: Option<String>,
}

/// One number a run. It has one of `max`, `min`, `mean`, `rms`, `integral` and `settling_time`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { max = "abs(x)" }"#)]
pub struct MetricTable {
    /// The greatest value of this expression.
    pub max: Option<Scalar>,
    /// Its least value.
    pub min: Option<Scalar>,
    /// The mean of its values.
    pub mean: Option<Scalar>,
    /// The root of the mean of their squares.
    pub rms: Option<Scalar>,
    /// Its integral over time, by the trapezoidal rule.
    pub integral: Option<Scalar>,
    /// The time from which its magnitude stays `within` a bound.
    pub settling_time: Option<Scalar>,
    /// That bound. Default 0.02.
    pub within: Option<Scalar>,
    /// An input at whose stamps it is evaluated. Default every tick.
    pub at: Option<String>,
    /// The time before which nothing counts.
    pub from: Option<Scalar>,
    /// The time after which nothing counts.
    pub to: Option<Scalar>,
    /// A requirement: the metric must be less than this.
    pub below: Option<Scalar>,
    /// A requirement: the metric must be greater than this.
    pub above: Option<Scalar>,
}

#[derive(Debug, Default)]
pub struct DiagramTables {
    pub inputs: Named<InputTable>,
    pub blocks: Named<BlockTable>,
    pub metrics: Named<MetricTable>,
}
