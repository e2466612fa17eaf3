//! The exact solution that a model may give under `[exact]`, as formulas of time.
//!
//! `check` and `compare` measure a run's error against it. A velocity that the table leaves out is
//! found by differentiating the formula of its position.

use evenstep_diagnostics::Result;
use evenstep_equations::{Columns, Expressions, Problem, Scope, Value, standard_name};
use evenstep_tape::Backend;

use super::Contents;
use crate::file::Cursor;
use crate::file::format::Scalar;
use crate::file::several::Named;
use crate::scene::is_of_one_particle;

#[derive(Debug, Default)]
pub struct Exact {
    /// The signals that it gives, and then the velocities that follow from them.
    pub names: Vec<String>,
    /// The formula of each signal that the table gives.
    texts: Vec<String>,
    /// For each derived velocity, the index in `texts` of its position's formula.
    derived: Vec<usize>,
}

impl Exact {
    pub fn read(contents: &Contents, table: Named<Scalar>) -> Result<Exact> {
        let mut exact = Exact::default();
        let root = Cursor::new(&contents.source).key("exact");
        let is_of_particle = |name: &str| contents.scene().is_some() && is_of_one_particle(name);

        // Collect the formulas, and check that each is for a signal of the model.
        for (key, value) in &table.entries {
            let name = standard_name(key);
            if !is_of_particle(&name) {
                contents.signal(&name).map_err(|error| root.key(key).place(error))?;
            }
            exact.names.push(name);
            exact.texts.push(value.expression());
        }

        // Check the formulas.
        exact
            .parse(contents)
            .map_err(|(index, problem)| root.key(&table.entries[index].0).problem(problem))?;

        // Add the velocity of each position, unless the table gives it.
        for index in 0..exact.texts.len() {
            let name = &exact.names[index];
            let velocity = match name.rsplit_once("].") {
                Some((particle, axis @ ("x" | "y" | "z"))) => Some(format!("{particle}].v{axis}")),
                _ => Some(format!("{name}'")).filter(|name| contents.find_signal(name).is_some()),
            };
            if let Some(velocity) = velocity.filter(|velocity| !exact.names.contains(velocity)) {
                exact.names.push(velocity);
                exact.derived.push(index);
            }
        }
        Ok(exact)
    }

    /// Compiles the formulas into a function of one column, the time, with a result for each of
    /// `names`. `None` if the model has no exact solution.
    pub fn compile(
        &self,
        contents: &Contents,
        parameters: &[f64],
        backend: Backend,
    ) -> Option<Columns> {
        let (mut expressions, mut values) =
            self.parse(contents).ok().filter(|_| !self.texts.is_empty())?;
        let minus_one = expressions.number(-1.0);
        // `descent` gives the negative derivative, so the factor −1 leaves the derivative by time.
        for &position in &self.derived {
            values.push(expressions.descent(values[position], 0, minus_one));
        }
        Some(Columns::new(&expressions, &values, parameters, backend))
    }

    /// Fails with the index of the formula at fault.
    fn parse<'a>(
        &'a self,
        contents: &'a Contents,
    ) -> std::result::Result<(Expressions<'a>, Vec<Value>), (usize, Problem)> {
        let scope =
            Scope { columns: &["t"], parameters: &contents.parameters.names, signals: None };
        let mut expressions = Expressions::new(scope);
        let values = self
            .texts
            .iter()
            .enumerate()
            .map(|(index, text)| expressions.parse(text).map_err(|problem| (index, problem)));
        values.collect::<std::result::Result<_, _>>().map(|values| (expressions, values))
    }
}
