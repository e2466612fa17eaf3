//! Puts a part's name before the names in its expressions, so that `w` becomes `front.w`.
//!
//! Every name that is not local to its text gets the prefix, whether or not the part defines it.
//! So a part never reads the model around it by accident. The keys that are named here follow the
//! tables of `diagram`.

use std::collections::HashSet;

use evenstep_equations::{
    PlacedName, Problem, defined_names, free_names_of_equations, free_names_of_expression,
};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Source;
use super::tree::{entries, text_of};

/// The keys of a block whose strings are no expressions.
const WORDS_OF_BLOCKS: [&str; 7] =
    ["kind", "rate", "anti_windup", "discretise", "outputs", "file", "strings"];

/// Where a prefix went into a string, so that errors can point at what the user wrote.
#[derive(Clone, Debug)]
pub struct Insertions {
    prefix: String,
    /// In the string as it was written, in order.
    places: Vec<usize>,
}

impl Insertions {
    /// Rewords a problem in the names that the part's own file has, and says which copy has it.
    pub fn reword(&self, problem: &mut Problem) {
        let quoted = format!("`{}", self.prefix);
        let part = self.prefix.trim_end_matches('.');
        problem.message =
            format!("{}, in the part `{part}`", problem.message.replace(&quoted, "`"));
        problem.help = problem.help.replace(&quoted, "`");
        if problem.message.starts_with("unknown name") {
            problem.help +=
                " (a part sees the model around it only through `parameters` and `inputs`)";
        }
    }

    /// Where a byte of the new string was. One inside a prefix is at the start of its name.
    pub fn written_offset(&self, offset: usize) -> usize {
        let mut inserted = 0;
        for &place in &self.places {
            if offset <= place + inserted + self.prefix.len() {
                return place.min(offset - inserted);
            }
            inserted += self.prefix.len();
        }
        offset - inserted
    }
}

pub struct Prefixer<'a> {
    source: &'a Source,
    prefix: &'a str,
    /// Whether the part has a `dt` of its own, which hides the step.
    has_dt: bool,
}

impl<'a> Prefixer<'a> {
    pub fn new(source: &'a Source, prefix: &'a str, model: &DeTable) -> Prefixer<'a> {
        let has_key =
            |table| model.get(table).is_some_and(|keys| keys.get_ref().get("dt").is_some());
        let equations =
            model.get("system").map_or("", |system| text_of(system.get_ref(), "equations"));
        let has_dt = ["parameters", "inputs", "blocks"].into_iter().any(has_key)
            || defined_names(equations, true).contains(&"dt");
        Prefixer { source, prefix, has_dt }
    }

    pub fn prefix_expressions(&self, model: &mut DeTable) {
        let all = &|_: &str| true;
        for (_, parameter) in entries(model.get_mut("parameters")) {
            self.value(parameter, all);
        }
        for (_, equations) in entries(model.get_mut("system")) {
            self.string(equations, free_names_of_equations, all);
        }
        for (key, value) in
            entries(model.get_mut("inputs")).flat_map(|(_, input)| entries(Some(input)))
        {
            match key {
                "lag" | "delay" | "keep" | "default" | "timeout" | "safe" => self.value(value, all),
                _ => {}
            }
        }
        for (_, block) in entries(model.get_mut("blocks")) {
            self.block(block);
        }
        for (_, metric) in entries(model.get_mut("metrics")) {
            self.value(metric, all);
        }
        for (key, given) in
            entries(model.get_mut("parts")).flat_map(|(_, part)| entries(Some(part)))
        {
            if key != "file" {
                entries(Some(given)).for_each(|(_, value)| self.value(value, all));
            }
        }
    }

    /// The names that a block's own equations define stay as they are.
    fn block(&self, block: &mut Spanned<DeValue>) {
        let is_filter = text_of(block.get_ref(), "kind") == "kalman";
        let equations = text_of(block.get_ref(), "equations").to_owned();
        let mut own: HashSet<&str> = defined_names(&equations, is_filter).into_iter().collect();
        own.extend((!is_filter).then_some("period"));
        let is_outside = &|name: &str| !own.contains(name);
        for (key, value) in entries(Some(block)) {
            match (key, value.get_mut()) {
                _ if WORDS_OF_BLOCKS.contains(&key) => {}
                ("measurements", DeValue::Array(measurements)) => {
                    for (key, value) in measurements.iter_mut().flat_map(|one| entries(Some(one))) {
                        self.value(value, &|name| {
                            key == "source" || (key != "name" && is_outside(name))
                        });
                    }
                }
                ("equations", _) => self.string(value, free_names_of_equations, is_outside),
                ("process_noise", _) => self.value(value, is_outside),
                ("transfer", _) => self.value(value, &|name| !["s", "z"].contains(&name)),
                _ => self.value(value, &|_| true),
            }
        }
    }

    /// In each expression of a value, prefixes the names that are `wanted`.
    fn value(&self, value: &mut Spanned<DeValue>, wanted: &dyn Fn(&str) -> bool) {
        match value.get_mut() {
            DeValue::Array(items) => items.iter_mut().for_each(|item| self.value(item, wanted)),
            DeValue::Table(table) => {
                let has_file = table.contains_key("file");
                for (key, entry) in entries(Some(value)) {
                    if !(has_file && ["file", "encoding", "sheet"].contains(&key)) {
                        self.value(entry, wanted);
                    }
                }
            }
            _ => self.string(value, free_names_of_expression, wanted),
        }
    }

    fn string(
        &self,
        value: &mut Spanned<DeValue>,
        find: fn(&str) -> Vec<PlacedName<'_>>,
        wanted: &dyn Fn(&str) -> bool,
    ) {
        let start = value.span().start;
        let DeValue::String(text) = value.get_mut() else { return };
        let is_step = |name: &str| name == "dt" && !self.has_dt;
        let names =
            find(text).into_iter().filter(|found| wanted(found.name) && !is_step(found.name));
        let places: Vec<usize> = names.map(|found| found.start).collect();

        let mut prefixed = String::new();
        let mut copied = 0;
        for &place in &places {
            prefixed += &text[copied..place];
            prefixed += self.prefix;
            copied = place;
        }
        *text = (prefixed + &text[copied..]).into();
        self.source.note_insertions(start, Insertions { prefix: self.prefix.to_owned(), places });
    }
}
