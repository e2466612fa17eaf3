//! Evaluates the numbers in a scene's tables.
//!
//! Any of them may be an expression of the parameters, so they are evaluated anew for each run.

use evenstep_diagnostics::Result;
use evenstep_equations::{Formula, ParameterScope};

use crate::file::Cursor;
use crate::file::format::Scalar;

pub struct ScalarEvaluator<'a> {
    pub names: &'a ParameterScope,
    pub parameters: &'a [f64],
}

impl ScalarEvaluator<'_> {
    pub fn number(&self, at: &Cursor, value: &Scalar) -> Result<f64> {
        match value {
            Scalar::Number(number) => Ok(*number),
            Scalar::Text(text) => match Formula::parse(text, self.names) {
                Ok(formula) => Ok(formula.evaluate(self.parameters)),
                Err(problem) => Err(at.problem(problem)),
            },
        }
    }

    /// The value of a key that `table` may lack.
    pub fn optional(
        &self,
        table: &Cursor,
        key: &'static str,
        value: &Option<Scalar>,
    ) -> Result<Option<f64>> {
        value.as_ref().map(|value| self.number(&table.key(key), value)).transpose()
    }

    pub fn count(&self, at: &Cursor, value: &Scalar) -> Result<usize> {
        match self.number(at, value)? {
            count if count >= 0.0 && count.fract() == 0.0 => Ok(count as usize),
            other => Err(at.error(
                format!("`{}` cannot be {other:?}", at.name()),
                "write a whole number that is not negative",
            )),
        }
    }

    pub fn counts(&self, at: &Cursor, values: &[Scalar]) -> Result<Vec<usize>> {
        values.iter().enumerate().map(|(index, value)| self.count(&at.item(index), value)).collect()
    }

    /// A number for each axis. In two dimensions the third may be left out, and is then `third`.
    pub fn vector(
        &self,
        at: &Cursor,
        values: &[Scalar],
        dimensions: usize,
        third: f64,
    ) -> Result<[f64; 3]> {
        if !(dimensions.clamp(2, 3)..=3).contains(&values.len()) {
            let message = format!(
                "`{}` has {} numbers, and space has {dimensions} dimensions",
                at.name(),
                values.len()
            );
            return Err(at.error(
                message,
                "give one for each axis; `dimensions = 2` under [space] makes a plane",
            ));
        }
        let mut vector = [third; 3];
        for (axis, value) in values.iter().enumerate() {
            vector[axis] = self.number(&at.item(axis), value)?;
        }
        Ok(vector)
    }
}

/// Names or expressions, in the form that the builders of a scene take.
pub fn as_strs(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
