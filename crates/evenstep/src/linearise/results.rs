//! What `linearise` hands to its user, and its form as JSON.

use serde_json::json;

use super::lifting::Lifted;
use super::margins::{Loop, Margins};
use super::ports::Ports;
use super::state_space::StateSpace;
use crate::linear_algebra::{Complex, Matrix};

/// A linear model: x′ = A·x + B·u and y = C·x + D·u, in the departures from one point. If it has a `dt`,
/// the first gives the next sample's x. It displays as a summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linearisation {
    /// The plant's states, and then those of delays and blocks.
    pub states: Vec<String>,
    /// With an element for each of a vector's.
    pub inputs: Vec<String>,
    /// Likewise.
    pub outputs: Vec<String>,
    /// By rows.
    pub a: Vec<Vec<f64>>,
    /// By rows.
    pub b: Vec<Vec<f64>>,
    /// By rows.
    pub c: Vec<Vec<f64>>,
    /// By rows.
    pub d: Vec<Vec<f64>>,
    /// The eigenvalues of A, the least stable first, each as its real and its imaginary part.
    pub poles: Vec<[f64; 2]>,
    /// The period that the rates of its blocks share, if any sampled block remains.
    pub dt: Option<f64>,
    /// The time of the point.
    pub time: f64,
    /// A state that is changing at the point, if that is no steady state.
    pub unsteady_state: Option<String>,
    /// Those of a loop that was broken.
    pub margins: Option<Margins>,
    /// What the user should be told, such as that a delay was approximated.
    pub notes: Vec<String>,
    pub(super) title: String,
    pub(super) system: StateSpace,
    pub(super) broken_loop: Option<Loop>,
}

impl Linearisation {
    pub(super) fn new(title: String, time: f64, lifted: &Lifted, ports: &Ports) -> Linearisation {
        let system = &lifted.system;
        let mut inputs = ports.input_names.clone();
        let mut outputs = ports.output_names.clone();
        if ports.is_open {
            if system.d.rows > 1 {
                inputs =
                    (0..system.d.rows).map(|sample| format!("{}({sample})", inputs[0])).collect();
            }
            outputs = inputs.iter().map(|name| format!("-{name}")).collect();
        }
        // Adding 0 takes the sign off a negative zero.
        let rows = |matrix: &Matrix| {
            Matrix::zeros(matrix.rows, matrix.columns).plus(1.0, matrix).to_rows()
        };
        Linearisation {
            states: lifted.states.clone(),
            inputs,
            outputs,
            a: rows(&system.a),
            b: rows(&system.b),
            c: rows(&system.c),
            d: rows(&system.d),
            poles: system.poles().iter().map(|pole| [pole.re + 0.0, pole.im + 0.0]).collect(),
            dt: system.period,
            time,
            unsteady_state: None,
            margins: None,
            notes: Vec::new(),
            title,
            system: system.clone(),
            broken_loop: None,
        }
    }

    /// By output and then by input, the real and the imaginary part of the gain at a frequency in radians a
    /// second. A broken loop has just one, even if it has several rates.
    pub fn frequency_response(&self, frequency: f64) -> Vec<Vec<[f64; 2]>> {
        let parts = |gain: Complex| [gain.re, gain.im];
        if let Some(broken) = &self.broken_loop {
            return vec![vec![parts(broken.gain_at(frequency))]];
        }
        let by_input =
            Vec::from_iter((0..self.inputs.len()).map(|it| self.system.respond_to(it, frequency)));
        let of_output = |output: usize| by_input.iter().map(|gains| parts(gains[output])).collect();
        (0..self.outputs.len()).map(of_output).collect()
    }

    /// One JSON object.
    pub fn to_json(&self) -> String {
        let mut object = json!({
            "states": self.states,
            "inputs": self.inputs,
            "outputs": self.outputs,
            "A": self.a,
            "B": self.b,
            "C": self.c,
            "D": self.d,
            "poles": self.poles,
            "dt": self.dt,
            "time": self.time,
            "steady": self.unsteady_state.is_none(),
        });
        if let Some(margins) = &self.margins {
            object["margins"] = json!({
                "stable": margins.stable,
                "gain": margins.gain,
                "phase_degrees": margins.phase_degrees,
                "crossover": margins.crossover,
                "delay": margins.delay,
                "closed_loop_poles": margins.closed_loop_poles,
            });
        }
        object.to_string()
    }
}
