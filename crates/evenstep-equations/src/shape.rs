//! The shapes of vectors and matrices, and the names of their elements.
//!
//! Past `flatten` there are only numbers. An array lives on in their names: `w[0]`, `x[3]'` and
//! `A[1,2]`. [`Arrays`] finds the arrays again in a list of such names.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

/// The values that one index of an array takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub first: i64,
    pub length: usize,
}

impl Axis {
    pub(crate) fn from_zero(length: usize) -> Axis {
        Axis { first: 0, length }
    }

    pub fn indices(self) -> RangeInclusive<i64> {
        self.first..=self.first + self.length as i64 - 1
    }

    /// The shortest axis that has these indices and one more.
    fn including(self, index: i64) -> Axis {
        let first = self.first.min(index);
        let last = index.max(*self.indices().end());
        Axis { first, length: (last - first + 1) as usize }
    }
}

/// The axes of an array, whose last index changes fastest. A number has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub axes: Vec<Axis>,
}

impl Shape {
    pub const NUMBER: Shape = Shape { axes: Vec::new() };

    /// With each index counted from 0.
    pub fn of_lengths(lengths: &[usize]) -> Shape {
        Shape { axes: lengths.iter().copied().map(Axis::from_zero).collect() }
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    pub fn is_number(&self) -> bool {
        self.axes.is_empty()
    }

    pub fn lengths(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    /// How many elements it has.
    pub fn size(&self) -> usize {
        self.axes.iter().fold(1, |size, axis| size.saturating_mul(axis.length))
    }

    /// The shape of an operation on each element of two arrays, if they fit. A number fits anything.
    /// Elements are paired by their order, and the result keeps any indices that do not start at 0.
    pub fn broadcast(&self, other: &Shape) -> Option<Shape> {
        if self.is_number() || other.is_number() {
            return Some(if self.is_number() { other } else { self }.clone());
        }
        let pairs = self.axes.iter().zip(&other.axes);
        let axes = pairs.map(|(&own, &other)| if own.first == 0 { other } else { own }).collect();
        (self.lengths() == other.lengths()).then_some(Shape { axes })
    }

    /// The shape of what is left once the first `count` indices are given.
    pub(crate) fn after(&self, count: usize) -> Shape {
        Shape { axes: self.axes.get(count..).unwrap_or_default().to_vec() }
    }

    /// An array of this shape, each of whose elements has the shape `inner`.
    pub(crate) fn then(&self, inner: &Shape) -> Shape {
        Shape { axes: [&self.axes[..], &inner.axes].concat() }
    }

    /// Grows to hold the element with these indices.
    pub(crate) fn include(&mut self, indices: &[i64]) {
        for (place, &index) in indices.iter().enumerate() {
            match self.axes.get_mut(place) {
                Some(axis) => *axis = axis.including(index),
                None => self.axes.push(Axis { first: index, length: 1 }),
            }
        }
    }

    /// The indices of the element at this place in the order.
    pub(crate) fn indices_of(&self, mut element: usize) -> Vec<i64> {
        let mut indices = vec![0; self.rank()];
        for (index, axis) in indices.iter_mut().zip(&self.axes).rev() {
            *index = axis.first + (element % axis.length) as i64;
            element /= axis.length;
        }
        indices
    }

    /// The names of the elements of an array called `name`. That of a number is just `name`.
    pub fn element_names(&self, name: &str) -> Vec<String> {
        let element_name = |element| {
            let mut text = name.to_owned();
            write_indices(&mut text, &self.indices_of(element));
            text
        };
        (0..self.size()).map(element_name).collect()
    }

    /// `x[1] to x[10]`, for a message.
    pub(crate) fn describe_elements(&self, name: &str) -> String {
        let [mut first, mut last] = [name.to_owned(), name.to_owned()];
        write_indices(&mut first, &self.indices_of(0));
        write_indices(&mut last, &self.indices_of(self.size().saturating_sub(1)));
        format!("`{first}` to `{last}`")
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lengths: Vec<String> = self.lengths().iter().map(ToString::to_string).collect();
        match self.rank() {
            0 => write!(f, "a number"),
            1 => write!(f, "a vector of {}", lengths[0]),
            2 => write!(f, "a {} matrix", lengths.join(" × ")),
            _ => write!(f, "a {} array", lengths.join(" × ")),
        }
    }
}

/// Appends `[1,2]`, or nothing if there are no indices.
pub(crate) fn write_indices(text: &mut String, indices: &[i64]) {
    for (place, index) in indices.iter().enumerate() {
        write!(text, "{}{index}", if place == 0 { '[' } else { ',' }).expect("a string can grow");
    }
    if !indices.is_empty() {
        text.push(']');
    }
}

/// Values in a shape.
#[derive(Clone, Debug)]
pub struct Array<T> {
    pub shape: Shape,
    pub elements: Vec<T>,
}

impl<T> Array<T> {
    pub fn number(value: T) -> Array<T> {
        Array { shape: Shape::NUMBER, elements: vec![value] }
    }

    pub fn vector(elements: Vec<T>) -> Array<T> {
        Array { shape: Shape::of_lengths(&[elements.len()]), elements }
    }

    /// The element at a place in the order. A number stands for every element.
    pub fn at(&self, place: usize) -> &T {
        &self.elements[if self.shape.is_number() { 0 } else { place }]
    }
}

/// The name of an element, taken apart: `nav.w[0].deviation` is `nav.w`, 0 and `.deviation`.
pub struct ElementName<'a> {
    pub before: &'a str,
    pub indices: Vec<i64>,
    pub after: &'a str,
}

impl<'a> ElementName<'a> {
    pub fn parse(name: &'a str) -> Option<ElementName<'a>> {
        let (before, rest) = name.split_once('[')?;
        let (indices, after) = rest.split_once(']')?;
        let indices = indices.split(',').map(|index| index.parse().ok()).collect::<Option<_>>()?;
        Some(ElementName { before, indices, after })
    }

    /// The name of the whole array, such as `nav.w.deviation`.
    pub fn array(&self) -> String {
        [self.before, self.after].concat()
    }
}

/// An array of signals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedArray {
    pub shape: Shape,
    /// Where in the array's name an element has its indices.
    pub indices_at: usize,
}

/// Arrays of signals, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arrays {
    by_name: FxHashMap<String, NamedArray>,
}

impl Arrays {
    /// The arrays that have elements among these names.
    pub fn of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Arrays {
        let mut arrays = Arrays::default();
        for name in names {
            let Some(element) = ElementName::parse(name.as_ref()) else { continue };
            let empty = NamedArray { shape: Shape::NUMBER, indices_at: element.before.len() };
            arrays.by_name.entry(element.array()).or_insert(empty).shape.include(&element.indices);
        }
        arrays
    }

    /// Adds an array whose elements' names end with their indices. A number is left out.
    pub fn insert(&mut self, name: String, shape: Shape) {
        if !shape.is_number() {
            let indices_at = name.len();
            self.by_name.insert(name, NamedArray { shape, indices_at });
        }
    }

    pub fn find(&self, name: &str) -> Option<&NamedArray> {
        self.by_name.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }
}

/// A signal's name as a user may type it, such as `u[1][2]′`, in its standard form `u[1,2]'`.
pub fn standard_name(name: &str) -> String {
    let name = name.replace(['′', '’'], "'");
    if name.contains('[') { name.replace("][", ",").replace(", ", ",") } else { name }
}

/// The places among `names` of the signal called `name`, or of the elements of that array in the
/// order of their indices.
pub fn find_elements(names: &[impl AsRef<str>], name: &str) -> Vec<usize> {
    let mut found = Vec::new();
    for (place, known) in names.iter().map(AsRef::as_ref).enumerate() {
        if known == name {
            return vec![place];
        }
        let element = ElementName::parse(known).filter(|element| element.array() == name);
        found.extend(element.map(|element| (element.indices, place)));
    }
    found.sort_unstable();
    found.into_iter().map(|(_, place)| place).collect()
}
