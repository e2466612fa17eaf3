//! A model's parameters: their formulas, their bounds, and the values that settings give in their
//! place.
//!
//! A formula may read other parameters, so they are evaluated in dependency order. Past `declared`,
//! each element of a vector or a matrix is a parameter of its own, such as `J[0,1]`.

mod bounds;
mod declared;
mod written;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bounds::{Bound, Relation};
use declared::{Declared, Written};
use evenstep_core::internal::Real;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{
    Array, Formula, ParameterScope, dependency_order, describe_cycle, fingerprint, standard_name,
};
use toml::Spanned;
pub use written::whole_name;
use xxhash_rust::xxh3::xxh3_128;

use crate::file::Source;
use crate::file::format::{Parameter, Scalar};

/// Seeds are exact as doubles, with room to spare for the generator.
const MAX_SEED: f64 = 1e15;

/// Whether a number can seed `noise()` or a sensor.
pub fn is_seed(number: f64) -> bool {
    (0.0..=MAX_SEED).contains(&number) && number.fract() == 0.0
}

#[derive(Clone, Debug)]
enum Amount {
    Number(f64),
    /// The fingerprint is that of the formula's text.
    Formula {
        formula: Arc<Formula>,
        fingerprint: Arc<str>,
    },
}

impl Amount {
    /// One for each element of a declared parameter.
    fn of_elements(
        source: &Source,
        declared: &Declared,
        names: &ParameterScope,
    ) -> Result<Array<Amount>> {
        let text = match &declared.written {
            Written::Numbers(Array { shape, elements }) => {
                let elements = elements.iter().copied().map(Amount::Number).collect();
                return Ok(Array { shape: shape.clone(), elements });
            }
            Written::Text(text) => text,
        };
        let Array { shape, elements } = Formula::parse_array(text, names)
            .map_err(|problem| declared.problem(source, problem))?;
        if elements.iter().flat_map(Formula::needs).any(|&need| need >= names.all().len()) {
            let message = format!("the parameter `{}` cannot read `dt`", declared.name);
            return Err(Error::input(message, "use `dt` in the equations themselves"));
        }
        // Each element's definition repeats this, so that of an array is kept short.
        let words: Arc<str> = match shape.is_number() {
            true => fingerprint(text).into(),
            false => format!("{:032x}", xxh3_128(fingerprint(text).as_bytes())).into(),
        };
        let amount = |formula: Formula| match shape.is_number() || !formula.needs().is_empty() {
            true => Amount::Formula { formula: Arc::new(formula), fingerprint: Arc::clone(&words) },
            false => Amount::Number(formula.evaluate(&[])),
        };
        Ok(Array { elements: elements.into_iter().map(amount).collect(), shape: shape.clone() })
    }
}

/// An amount, and where the file gives it. One from the settings has no place.
#[derive(Clone, Debug)]
struct Value {
    amount: Amount,
    span: Option<Range<usize>>,
}

impl Value {
    fn read(
        source: &Source,
        names: &ParameterScope,
        scalar: &Scalar,
        span: Range<usize>,
    ) -> Result<Value> {
        let amount = match scalar {
            Scalar::Number(number) => Amount::Number(*number),
            Scalar::Text(text) => {
                let formula =
                    Formula::parse(text, names).map_err(|p| source.problem_in(&span, p))?;
                Amount::Formula {
                    formula: Arc::new(formula),
                    fingerprint: fingerprint(text).into(),
                }
            }
        };
        Ok(Value { amount, span: Some(span) })
    }

    fn evaluate(&self, parameters: &[f64]) -> f64 {
        match &self.amount {
            Amount::Number(number) => *number,
            Amount::Formula { formula, .. } => formula.evaluate(parameters),
        }
    }

    fn error(&self, source: &Source, message: String, help: impl Into<String>) -> Error {
        match &self.span {
            Some(span) => source.error(span.clone(), message, help),
            None => Error::input(message, help),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Parameters {
    pub names: ParameterScope,
    values: Vec<Value>,
    bounds: Vec<Bound>,
    /// Each parameter after those that its formula reads.
    order: Vec<usize>,
    /// The names as they are declared, with an array's once.
    declared: Vec<String>,
    /// That of `noise()`, if the model gives one.
    seed: Option<Value>,
    /// What the user should be told of the files that were read.
    pub notes: Vec<String>,
}

impl Parameters {
    /// `names` has the model's tables. The `replacements` are taken into account for sizes and shapes.
    pub fn read(
        source: &Source,
        table: &BTreeMap<Spanned<String>, Spanned<Parameter>>,
        mut names: ParameterScope,
        replacements: &[(String, Scalar)],
    ) -> Result<Parameters> {
        // Number the elements.
        let mut notes = Vec::new();
        let all = declared::read(source, table, replacements, &mut notes)?;
        for (declared, value) in
            all.iter().zip(declared::evaluate(source, &all, &names, replacements)?)
        {
            names.declare(declared.name, &value);
        }

        // Read each parameter's value and its bounds, which hold for each of its elements.
        let mut values = Vec::new();
        let mut bounds = Vec::new();
        for (declared, entry) in all.iter().zip(table.values()) {
            let first = values.len();
            let amounts = Amount::of_elements(source, declared, &names)?.elements;
            values.extend(
                amounts.into_iter().map(|amount| Value { amount, span: declared.span.clone() }),
            );
            let Parameter::Bounded(bounded) = entry.get_ref() else { continue };
            for (limit, relation) in [
                (&bounded.above, Relation::Above),
                (&bounded.below, Relation::Below),
                (&bounded.min, Relation::AtLeast),
                (&bounded.max, Relation::AtMost),
            ] {
                let Some(limit) = limit else { continue };
                let limit = Value::read(source, &names, limit.get_ref(), limit.span())?;
                let bound = |parameter| Bound { parameter, relation, limit: limit.clone() };
                bounds.extend((first..values.len()).map(bound));
            }
        }
        let declared = all.iter().map(|declared| declared.name.to_owned()).collect();
        Parameters { names, values, bounds, order: Vec::new(), declared, seed: None, notes }
            .ordered(source)
    }

    /// Reads the `seed` under `[run]`, and lets later expressions read the step and `noise()`.
    pub fn open_to_run(&mut self, source: &Source, seed: Option<&Spanned<Scalar>>) -> Result<()> {
        let read =
            |seed: &Spanned<Scalar>| Value::read(source, &self.names, seed.get_ref(), seed.span());
        self.seed = seed.map(read).transpose()?;
        self.names.add_step();
        Ok(())
    }

    /// The seed as it is written, if the model gives one.
    pub fn seed_definition(&self) -> Option<String> {
        self.seed.as_ref().map(|seed| match &seed.amount {
            Amount::Number(number) => format!("{number:?}"),
            Amount::Formula { fingerprint, .. } => fingerprint.to_string(),
        })
    }

    /// The parameters that no expression has read.
    pub fn unread(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(String::as_str).filter(|name| !self.names.is_read(name))
    }

    /// The numbers of those whose values follow from no other.
    pub fn independent(&self) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(|&index| match &self.values[index].amount {
            Amount::Number(_) => true,
            Amount::Formula { formula, .. } => formula.needs().is_empty(),
        })
    }

    /// Whether these replacements may change a range, an index or a shape, and so the equations.
    pub fn is_resized_by(&self, source: &Source, replacements: &[(String, Scalar)]) -> bool {
        // With no size and no array, only a list can change a shape.
        let sizing = self.names.sizing();
        let is_list = |(_, value): &(String, Scalar)| matches!(value, Scalar::Text(text) if text.contains('['));
        let is_rigid =
            sizing.is_empty() && !self.names.has_arrays() && !replacements.iter().any(is_list);
        if replacements.is_empty() || is_rigid {
            return false;
        }
        // A value of another shape is refused here, and is accepted when the model is read again. Any
        // other fault is reported there.
        let values = self.with(source, replacements).and_then(|replaced| replaced.evaluate(source));
        !values.is_ok_and(|values| {
            sizing.iter().all(|&size| values[size] == self.names.values()[size])
        })
    }

    /// Refuses to vary these parameters within one batch, sweep or run if a range or an index reads one.
    pub fn check_can_vary(&self, varied: &[usize]) -> Result<()> {
        let sizing = self.names.sizing();
        let sets_size = |&&parameter: &&usize| {
            let follows = self.following(&[parameter]);
            sizing.iter().any(|&size| follows[size])
        };
        match varied.iter().filter(|_| !sizing.is_empty()).find(sets_size) {
            Some(&parameter) => Err(Error::input(
                format!(
                    "`{}` sets a range or an index, and so which equations there are",
                    self.names.all()[parameter]
                ),
                "start a run or a sweep of its own for each value",
            )),
            None => Ok(()),
        }
    }

    /// Sorts the parameters by their dependencies, and refuses a circle.
    fn ordered(mut self, source: &Source) -> Result<Parameters> {
        let needs = self.values.iter().map(|value| match &value.amount {
            Amount::Number(_) => Vec::new(),
            Amount::Formula { formula, .. } => formula.needs().to_vec(),
        });
        self.order = dependency_order(&needs.collect::<Vec<_>>()).map_err(|cycle| {
            let names = describe_cycle(&cycle, |index| &self.names.all()[index]);
            let message = format!("circular definition: {names}");
            self.values[cycle[0]].error(source, message, "give one of them a number")
        })?;
        Ok(self)
    }

    /// The number of a parameter that is a number, or of an element.
    pub fn find(&self, name: &str) -> Result<usize> {
        let known = self.names.all().iter().map(String::as_str);
        self.names.find(&standard_name(name)).ok_or_else(|| match self.names.shape(name) {
            Some(shape) => {
                let first = &shape.element_names(name)[0];
                Error::input(
                    format!("`{name}` is {shape}"),
                    format!("name one element, such as `{first}`"),
                )
            }
            None => Error::unknown("parameter", name, known),
        })
    }

    /// These parameters, with some replaced by values of the same shape. Those computed from them follow.
    pub fn with(&self, source: &Source, replacements: &[(String, Scalar)]) -> Result<Parameters> {
        let mut parameters = self.clone();
        for (name, replacement) in replacements {
            let shape = self.names.shape(name).unwrap_or_default();
            let first = self.find(&shape.element_names(name)[0])?;
            let declared = Declared { name, written: replacement.into(), span: None };
            let amounts = Amount::of_elements(source, &declared, &self.names)?;
            // A single row or column serves as a vector, since design tools give gains in that form.
            let is_line = shape.rank() == 1
                && amounts.shape.size() == shape.size()
                && amounts.shape.rank() == 2
                && amounts.shape.lengths().contains(&1);
            if amounts.shape != shape && !is_line {
                let message = format!("`{name}` is {shape}, and cannot become {}", amounts.shape);
                return Err(Error::input(message, "give it a value of its own shape"));
            }
            for (value, amount) in parameters.values[first..].iter_mut().zip(amounts.elements) {
                *value = Value { amount, span: None };
            }
        }
        parameters.ordered(source)
    }

    /// Each parameter's number or formula as text, in a form that ignores spacing.
    pub fn definitions(&self) -> Vec<String> {
        let definition = |(name, value): (&String, &Value)| match &value.amount {
            Amount::Number(number) => format!("{name} = {number:?}"),
            Amount::Formula { fingerprint, .. } => format!("{name} = {fingerprint}"),
        };
        self.names.all().iter().zip(&self.values).map(definition).collect()
    }

    /// For each parameter, whether it is one of `roots` or is computed from one.
    pub fn following(&self, roots: &[usize]) -> Vec<bool> {
        let mut follows = vec![false; self.values.len()];
        for &index in &self.order {
            let reads_follower = match &self.values[index].amount {
                Amount::Formula { formula, .. } => {
                    formula.needs().iter().any(|&need| follows[need])
                }
                Amount::Number(_) => false,
            };
            follows[index] = roots.contains(&index) || reads_follower;
        }
        follows
    }

    /// Computes again each of the `values` that follows from the `roots`, which keep theirs.
    pub fn update_followers<R: Real>(&self, roots: &[usize], values: &mut [R]) {
        let follows = self.following(roots);
        for &index in self.order.iter().filter(|&index| follows[*index] && !roots.contains(index)) {
            if let Amount::Formula { formula, .. } = &self.values[index].amount {
                values[index] = formula.value(values[index], values);
            }
        }
    }

    /// The numbers of the elements of the parameter, or of the one element, that has this name.
    pub fn find_all(&self, name: &str) -> Result<Vec<usize>> {
        let shape = self.names.shape(name).unwrap_or_default();
        shape.element_names(name).iter().map(|element| self.find(element)).collect()
    }

    /// Whether `evaluate` could fail even if every given number is finite.
    pub fn can_be_refused(&self) -> bool {
        let is_formula = |value: &Value| matches!(value.amount, Amount::Formula { .. });
        !self.bounds.is_empty()
            || self.seed.iter().any(is_formula)
            || self.values.iter().any(is_formula)
    }

    pub fn set(&mut self, index: usize, number: f64) {
        self.values[index] = Value { amount: Amount::Number(number), span: None };
    }

    /// What the expressions of a run read: every parameter's value, and then the step, the seed, and the
    /// time for which noise is held.
    pub fn of_run(&self, source: &Source, dt: f64) -> Result<Vec<f64>> {
        let mut numbers = self.evaluate(source)?;
        let seed = self.seed.as_ref().map_or(0.0, |seed| seed.evaluate(&numbers));
        if let Some(written) = &self.seed
            && !is_seed(seed)
        {
            let help = "give a whole number from 0 to 1e15";
            return Err(written.error(source, format!("the seed is {seed:?}"), help));
        }
        numbers.extend([dt, seed, dt]);
        Ok(numbers)
    }

    /// Every parameter's value. It fails unless all are finite and within their bounds.
    pub fn evaluate(&self, source: &Source) -> Result<Vec<f64>> {
        let names = self.names.all();
        let mut numbers = vec![0.0; self.values.len()];
        for &index in &self.order {
            numbers[index] = self.values[index].evaluate(&numbers);
            if !numbers[index].is_finite() {
                let message = format!("the parameter `{}` is {}", names[index], numbers[index]);
                return Err(self.values[index].error(source, message, "give it a finite value"));
            }
        }

        // A bound may read any parameter, so the bounds are checked last.
        self.check_bounds(source, &numbers)?;
        Ok(numbers)
    }
}
