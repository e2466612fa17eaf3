//! What every expression of a model can name: its parameters, functions and tables.
//!
//! A parameter's value does not shape the equations, unless a range or an index reads it. The scope
//! notes those *sizing* parameters as text is flattened, so that the caller can read the model
//! again when one of them changes.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::delay::DelayNames;
use crate::graph::Symbol;
use crate::lookup::LookupTable;
use crate::problem::Result;
use crate::shape::{Array, Arrays, Shape};
use crate::syntax::{Primed, check_signal_name, parse_functions};

/// What `dt` is called once it is flattened, so that it differs from any name of the user's.
pub(crate) const STEP: &str = "the step";
/// The seed of `noise()`, likewise.
pub(crate) const SEED: &str = "the seed";
/// How long a draw of `noise()` is held, likewise. It is the step, or in a block that block's period.
pub(crate) const HOLD: &str = "the hold";
/// The outside signal that counts the ticks, from which `noise()` draws.
pub const NOISE_SAMPLE: &str = "noise().sample";

/// Whether a signal only serves `noise()` or `delay`, and is of no use to a user.
pub fn is_internal(signal: &str) -> bool {
    signal == NOISE_SAMPLE || DelayNames::includes(signal) || DelayNames::is_moved(signal)
}

/// A name without the longest of the `prefixes` that it has.
pub fn without_prefix<'n, 'p>(name: &'n str, prefixes: impl Iterator<Item = &'p str>) -> &'n str {
    let shortened = prefixes.filter_map(|prefix| name.strip_prefix(prefix));
    shortened.min_by_key(|local| local.len()).unwrap_or(name)
}

#[derive(Clone, Debug, Default)]
pub struct ParameterScope {
    /// An array has a name for each element.
    names: Vec<String>,
    numbers: FxHashMap<String, usize>,
    arrays: Arrays,
    /// For ranges and indices.
    values: Vec<f64>,
    /// By name, the statement that defines each function of `[system]`.
    functions: FxHashMap<String, String>,
    tables: FxHashMap<String, Arc<LookupTable>>,
    /// What goes before the names of each of the model's parts, such as `front.`.
    prefixes: Vec<String>,
    /// Whether the step, the seed and the hold follow the parameters' values.
    has_step: bool,
    /// The names that some text has read. Clones share this and the next.
    read: Arc<Mutex<BTreeSet<String>>>,
    sizing: Arc<Mutex<BTreeSet<usize>>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ParameterScope {
    /// Of parameters that are numbers.
    pub fn new(parameters: impl IntoIterator<Item = (String, f64)>) -> ParameterScope {
        let mut scope = ParameterScope::default();
        parameters
            .into_iter()
            .for_each(|(name, value)| scope.declare(&name, &Array::number(value)));
        scope
    }

    /// Adds a parameter. Its elements get the next numbers.
    pub fn declare(&mut self, name: &str, value: &Array<f64>) {
        for element in value.shape.element_names(name) {
            self.numbers.insert(element.clone(), self.names.len());
            self.names.push(element);
        }
        self.values.extend(&value.elements);
        self.arrays.insert(name.to_owned(), value.shape.clone());
    }

    pub fn set_value(&mut self, element: usize, value: f64) {
        self.values[element] = value;
    }

    /// A copy that keeps its own notes of what is read.
    pub fn without_usage(&self) -> ParameterScope {
        ParameterScope { read: Arc::default(), sizing: Arc::default(), ..self.clone() }
    }

    pub(crate) fn has_array(&self, name: &str) -> bool {
        self.arrays.find(name).is_some()
    }

    pub fn has_arrays(&self) -> bool {
        !self.arrays.is_empty()
    }

    /// Lets equations define names that start with the prefix of a part.
    pub fn add_part(&mut self, prefix: &str) {
        self.prefixes.push(prefix.to_owned());
    }

    /// A name as the part that has it writes it.
    pub fn local_name<'n>(&self, name: &'n str) -> &'n str {
        without_prefix(name, self.prefixes.iter().map(String::as_str))
    }

    /// Says why equations could not define a signal called `name`.
    pub(crate) fn check_signal_name(&self, name: &str) -> std::result::Result<(), String> {
        check_signal_name(self.local_name(name))
    }

    pub fn add_table(&mut self, name: &str, table: LookupTable) {
        self.tables.insert(name.to_owned(), Arc::new(table));
    }

    /// Lets every expression call the functions that these equations define.
    pub fn add_functions(&mut self, equations: &str) -> Result<()> {
        for function in parse_functions(equations)? {
            self.functions.insert(function.name.to_owned(), equations[function.span].to_owned());
        }
        Ok(())
    }

    /// Lets expressions read `dt` and `noise()`. A run must then give the step, the seed and the hold, after the
    /// values of the parameters.
    pub fn add_step(&mut self) {
        self.has_step = true;
    }

    /// For text that is read anew at the start of each run, with that run's values.
    pub fn with_values(&self, values: &[f64]) -> ParameterScope {
        ParameterScope { values: values.to_vec(), sizing: Arc::default(), ..self.clone() }
    }

    /// With the same numbers, but `hidden` can no longer be found.
    pub(crate) fn without(&self, hidden: &FxHashSet<&str>) -> ParameterScope {
        let mut scope = self.clone();
        scope.numbers.retain(|name, _| !hidden.contains(name.as_str()));
        scope
    }

    /// The names of the parameters' elements.
    pub fn all(&self) -> &[String] {
        &self.names
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// How many values a run supplies: those of the parameters, and any step, seed and hold.
    pub(crate) fn value_count(&self) -> usize {
        self.names.len() + 3 * usize::from(self.has_step)
    }

    /// The place among those values of the time for which `noise()` is held.
    pub fn hold_place(&self) -> usize {
        self.names.len() + 2
    }

    /// The number of a parameter that is a number, or of an element.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    /// The shape of a parameter.
    pub fn shape(&self, name: &str) -> Option<Shape> {
        let of_array = self.arrays.find(name).map(|array| array.shape.clone());
        of_array.or_else(|| self.find(name).map(|_| Shape::NUMBER))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.shape(name).is_some()
    }

    /// Whether some text has read this parameter.
    pub fn is_read(&self, name: &str) -> bool {
        lock(&self.read).contains(name)
    }

    /// The elements that ranges and indices have read.
    pub fn sizing(&self) -> Vec<usize> {
        lock(&self.sizing).iter().copied().collect()
    }

    pub(crate) fn note_read(&self, name: &str) {
        lock(&self.read).insert(name.to_owned());
    }

    pub(crate) fn note_sizing(&self, parameter: usize) {
        lock(&self.sizing).insert(parameter);
    }

    pub(crate) fn has_step(&self) -> bool {
        self.has_step
    }

    pub(crate) fn function(&self, name: &str) -> Option<&str> {
        self.functions.get(name).map(String::as_str)
    }

    pub(crate) fn table(&self, name: &str) -> Option<&Arc<LookupTable>> {
        self.tables.get(name)
    }

    /// The names of its functions and tables.
    pub(crate) fn callables(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().chain(self.tables.keys()).map(String::as_str)
    }

    pub(crate) fn symbol_of(&self, name: Primed) -> Option<Symbol> {
        let of_run = [STEP, SEED, HOLD].iter().position(|&known| known == name.name);
        let of_run = of_run.map(|place| self.names.len() + place);
        let index = self.find(name.name).or(of_run).filter(|_| name.primes == 0)?;
        Some(Symbol::Parameter(index as u32))
    }
}
