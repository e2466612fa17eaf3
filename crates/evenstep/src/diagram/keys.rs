//! Reads the values of the keys of inputs, blocks and metrics.
//!
//! Most keys are expressions, which may read parameters and signals. [`KeyReader`] knows every
//! signal's name, and parses those. [`constant`] parses one that may read only parameters, and
//! [`per_signal`] spreads a key's values over the signals of its owner.

use std::collections::HashSet;

use evenstep_core::Time;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{
    Array, Arrays, ElementName, Externals, Leaf, NO_EXTERNALS, NamedArray, ParameterScope, Problem,
    Shape, SignalExpression, System, WithNoise, check_signal_name, find_elements, shape_of,
    standard_name,
};

use crate::file::Cursor;
use crate::file::format::Scalar;
use crate::file::several::Several;
use crate::scene::{is_of_one_particle, is_on_request};

/// The signals of the plant: the equations or particles that the diagram measures and controls.
#[derive(Clone, Copy)]
pub struct PlantSignals<'a> {
    pub names: &'a [String],
    /// The plant's equations, whose signals are the first of `names`.
    pub system: &'a System,
    pub has_particles: bool,
}

/// Parses expressions that may read any signal of the model.
pub struct KeyReader<'a> {
    pub parameters: &'a ParameterScope,
    pub held: &'a [String],
    plant: &'a PlantSignals<'a>,
    all: HashSet<&'a str>,
    arrays: Arrays,
}

impl Externals for KeyReader<'_> {
    fn contains(&self, name: &str) -> bool {
        let is_of_particles =
            || is_of_one_particle(name) || (is_on_request(name) && !self.parameters.contains(name));
        self.all.contains(name) || (self.plant.has_particles && is_of_particles())
    }

    fn known(&self) -> Vec<String> {
        [self.plant.names, self.held].concat()
    }

    fn array(&self, name: &str) -> Option<NamedArray> {
        self.arrays.find(name).cloned()
    }
}

impl<'a> KeyReader<'a> {
    pub fn new(
        parameters: &'a ParameterScope,
        plant: &'a PlantSignals,
        held: &'a [String],
    ) -> KeyReader<'a> {
        KeyReader {
            parameters,
            held,
            plant,
            all: plant.names.iter().chain(held).map(String::as_str).collect(),
            arrays: Arrays::of(plant.names.iter().chain(held)),
        }
    }

    /// An expression of parameters and signals.
    pub fn expression(&self, at: &Cursor, value: &Scalar) -> Result<SignalExpression> {
        self.checked(at, read_expression(at, value, self.parameters, self)?)
    }

    /// Likewise, of any shape.
    pub fn array(&self, at: &Cursor, value: &Scalar) -> Result<Array<SignalExpression>> {
        let Array { shape, elements } = read_array(at, value, self.parameters, self)?;
        let elements = elements.into_iter().map(|element| self.checked(at, element));
        Ok(Array { shape, elements: elements.collect::<Result<_>>()? })
    }

    /// The expression of a key that `table` may lack.
    pub fn optional(
        &self,
        table: &Cursor,
        key: &str,
        value: &Option<Scalar>,
    ) -> Result<Option<SignalExpression>> {
        value.as_ref().map(|value| self.expression(&table.key(key), value)).transpose()
    }

    /// As [`KeyReader::optional`], but the value may also be a time with its unit, such as "10 ms".
    pub fn duration(
        &self,
        table: &Cursor,
        key: &str,
        value: &Option<Scalar>,
    ) -> Result<Option<SignalExpression>> {
        if let Some(Scalar::Text(text)) = value
            && let Ok(time) = text.parse::<Time>()
        {
            return Ok(Some(SignalExpression::number(time.to_f64())));
        }
        self.optional(table, key, value)
    }

    /// Refuses `diff` of a definition of the plant. The expression sees that only as a name, so the
    /// derivative would miss what it depends on.
    pub fn checked(&self, at: &Cursor, expression: SignalExpression) -> Result<SignalExpression> {
        let definitions = &self.plant.system.signals()[self.plant.system.layout().states..];
        match expression.differentiated().iter().find(|input| definitions.contains(&input.name)) {
            Some(input) => Err(at.problem(Problem {
                span: input.span.clone(),
                message: match evenstep_equations::DelayNames::is_moved(&input.name) {
                    true => "`diff` cannot see into a `delay`".to_owned(),
                    false => format!("`diff` cannot see into `{}` from here", input.name),
                },
                help: "define the derivative under [system], and read that".to_owned(),
                earlier: None,
            })),
            None => Ok(expression),
        }
    }
}

/// Parses a number or an expression, which may read the parameters and the `externals`.
pub fn read_expression(
    at: &Cursor,
    value: &Scalar,
    parameters: &ParameterScope,
    externals: &dyn Externals,
) -> Result<SignalExpression> {
    match value {
        Scalar::Number(number) => Ok(SignalExpression::number(*number)),
        Scalar::Text(text) => SignalExpression::parse(
            text,
            parameters,
            &WithNoise { signals: externals, place: &at.path() },
        )
        .map_err(|problem| at.problem(problem)),
    }
}

/// Likewise, of any shape.
pub fn read_array(
    at: &Cursor,
    value: &Scalar,
    parameters: &ParameterScope,
    externals: &dyn Externals,
) -> Result<Array<SignalExpression>> {
    match value {
        Scalar::Number(number) => Ok(Array::number(SignalExpression::number(*number))),
        Scalar::Text(text) => SignalExpression::parse_array(
            text,
            parameters,
            &WithNoise { signals: externals, place: &at.path() },
        )
        .map_err(|problem| at.problem(problem)),
    }
}

/// The shape of a value, as far as the `signals` settle it. Faults are left for when it is read.
pub fn shape_of_value(
    value: &Scalar,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Shape {
    match value {
        Scalar::Number(_) => Shape::NUMBER,
        Scalar::Text(text) => shape_of(text, parameters, signals),
    }
}

/// The error for two keys of a block whose shapes differ.
pub fn shapes_differ(at: &Cursor, found: &Shape, other: &str, expected: &Shape) -> Error {
    let message = format!("`{}` is {found}, but {other} is {expected}", at.name());
    at.error(message, "give both one shape, or give one number for all the elements")
}

/// An expression of parameters alone.
pub fn constant(
    at: &Cursor,
    value: &Scalar,
    parameters: &ParameterScope,
) -> Result<SignalExpression> {
    let Array { shape, mut elements } = constants(at, value, parameters)?;
    if !shape.is_number() {
        return Err(at.error(format!("`{}` is {shape}", at.name()), "give it one number"));
    }
    Ok(elements.remove(0))
}

/// Likewise, of any shape.
pub fn constants(
    at: &Cursor,
    value: &Scalar,
    parameters: &ParameterScope,
) -> Result<Array<SignalExpression>> {
    let remedy = "use numbers and parameters only";
    let array = match value {
        Scalar::Number(number) => Array::number(SignalExpression::number(*number)),
        Scalar::Text(text) => SignalExpression::parse_array(text, parameters, NO_EXTERNALS)
            .map_err(|problem| {
                at.problem(Problem {
                    help: problem.help.replace("use a parameter or a signal of the model", remedy),
                    ..problem
                })
            })?,
    };
    if array.elements.iter().any(|element| element.leaves(0..1).contains(&Leaf::Time)) {
        return Err(at.error(format!("`{}` cannot change with time", at.name()), remedy));
    }
    Ok(array)
}

/// What a key gives for each of `parts`: one value for all, a list of all, or a table of some. In a
/// list or a table, one entry may stand for all the elements of a vector.
pub fn per_signal<T: Clone>(
    at: &Cursor,
    value: Option<&Several>,
    parts: &[impl AsRef<str>],
    read: impl Fn(&Cursor, &Scalar) -> Result<Array<T>>,
) -> Result<Vec<Option<T>>> {
    let names = || parts.iter().map(AsRef::as_ref);
    let miscounted = |at: &Cursor, count: usize, places: &[usize]| {
        let listed: Vec<&str> = places.iter().map(|&place| parts[place].as_ref()).collect();
        let message = format!("`{}` has {count} values for {} signals", at.name(), places.len());
        at.error(message, format!("give one for all, or one for each of {}", listed.join(", ")))
    };
    let mut all: Vec<Option<T>> = vec![None; parts.len()];
    let mut spread = |at: &Cursor, value: &Scalar, places: &[usize]| {
        let values = read(at, value)?;
        if !values.shape.is_number() && values.elements.len() != places.len() {
            return Err(miscounted(at, values.elements.len(), places));
        }
        places
            .iter()
            .enumerate()
            .for_each(|(element, &place)| all[place] = Some(values.at(element).clone()));
        Ok(())
    };
    let every: Vec<usize> = (0..parts.len()).collect();
    match value {
        None => {}
        Some(Several::One(value)) => spread(at, value, &every)?,
        Some(Several::List(values)) => {
            let array_of =
                |&place: &usize| ElementName::parse(parts[place].as_ref()).map(|name| name.array());
            let is_whole = values.len() != parts.len();
            let groups: Vec<&[usize]> = every
                .chunk_by(|a, b| is_whole && array_of(a).is_some() && array_of(a) == array_of(b))
                .collect();
            if values.len() != groups.len() {
                return Err(miscounted(at, values.len(), &every));
            }
            for (index, (value, places)) in values.iter().zip(groups).enumerate() {
                spread(&at.item(index), value, places)?;
            }
        }
        Some(Several::Named(given)) => {
            for (name, value) in &given.entries {
                let places = find_elements(parts, &standard_name(name));
                if places.is_empty() {
                    return Err(at.key(name).place(Error::unknown("name", name, names())));
                }
                spread(&at.key(name), value, &places)?;
            }
        }
    }
    Ok(all)
}

/// The full names, `owner.part`, of the signals of the input or block at `owner`. With `has_own`, a
/// part that has the name of its owner is called by that name alone.
pub fn signals_of(
    owner: &Cursor,
    at: &Cursor,
    parts: &[impl AsRef<str>],
    has_own: bool,
) -> Result<Vec<String>> {
    let source = owner.source;
    let owner = owner.name();
    let mut seen = HashSet::new();
    if parts.is_empty() {
        return Err(at.error(format!("`{owner}` has no signals"), "name one or more"));
    }
    let signal = |part: &str| {
        let part = source.local_name(part);
        check_signal_name(part)
            .map_err(|help| at.error(format!("a signal cannot be called `{part}`"), help))?;
        match seen.insert(part.to_owned()) {
            true => Ok(match part.strip_prefix(source.local_name(owner)).filter(|_| has_own) {
                Some(indices) if indices.is_empty() || indices.starts_with('[') => {
                    format!("{owner}{indices}")
                }
                _ => format!("{owner}.{part}"),
            }),
            false => Err(at.error(format!("`{part}` is listed twice"), "rename or remove one")),
        }
    };
    parts.iter().map(AsRef::as_ref).map(signal).collect()
}

/// The names of the signals that some expressions read.
pub fn read_by<'a>(expressions: impl IntoIterator<Item = &'a SignalExpression>) -> Vec<String> {
    expressions
        .into_iter()
        .flat_map(SignalExpression::inputs)
        .map(|input| input.name.clone())
        .collect()
}
