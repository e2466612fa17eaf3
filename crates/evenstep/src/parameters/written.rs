//! Writes the values of parameters as a model file gives them.

use evenstep_equations::ElementName;

use super::Parameters;

/// That of the vector or matrix, for an element.
pub fn whole_name(name: &str) -> String {
    ElementName::parse(name).map_or_else(|| name.to_owned(), |element| element.array())
}

impl Parameters {
    /// The parameter with this whole name, as a number or as lists. `values` are those of all.
    pub fn written(&self, name: &str, values: &[f64]) -> Option<String> {
        let first = self.names.all().iter().position(|element| whole_name(element) == name)?;
        Some(nested(&values[first..], &self.names.shape(name).unwrap_or_default().lengths()))
    }
}

/// The first of the `values`, as a number or as lists with these `lengths`.
fn nested(values: &[f64], lengths: &[usize]) -> String {
    let Some((&length, inner)) = lengths.split_first() else {
        return format!("{:?}", values[0]).trim_end_matches(".0").to_owned();
    };
    let items = values.chunks(inner.iter().product()).take(length).map(|item| nested(item, inner));
    format!("[{}]", Vec::from_iter(items).join(", "))
}
