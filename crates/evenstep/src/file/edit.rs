//! Changes some keys of a model file's text, and keeps its comments and its layout.

use std::path::Path;

use evenstep_data::absolute;
use evenstep_diagnostics::{Error, Result};
use toml_edit::visit_mut::{VisitMut, visit_table_like_kv_mut};
use toml_edit::{DocumentMut, Item, KeyMut, Table, Value};

use super::Source;

pub struct Edit<'s> {
    source: &'s Source,
    document: DocumentMut,
}

impl<'s> Edit<'s> {
    pub fn of(source: &'s Source) -> Result<Edit<'s>> {
        let document = source.own_text().parse().map_err(|error: toml_edit::TomlError| {
            Error::input(
                format!("cannot rewrite the model: {}", error.message()),
                "edit it by hand",
            )
        })?;
        Ok(Edit { source, document })
    }

    /// What the model file itself has at a path of keys.
    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The item at a path of keys, with any tables that lead to it added.
    pub fn item(&mut self, path: &[&str]) -> &mut Item {
        path.iter().fold(self.document.as_item_mut(), |item, &key| {
            if item.is_none() {
                let mut table = Table::new();
                table.set_implicit(true);
                *item = Item::Table(table);
            }
            &mut item[key]
        })
    }

    /// Gives a key a value. A comment beside the old one stays.
    pub fn set(&mut self, path: &[&str], mut value: Value) {
        let item = self.item(path);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    }

    pub fn text(&self) -> String {
        self.document.to_string()
    }

    /// The text for a file at `path`, from which the model's other files may have other names.
    pub fn text_at(mut self, path: &Path) -> String {
        let path = absolute(path);
        let mut mover = Mover { source: self.source, folder: path.parent().unwrap_or(&path) };
        if self.source.locate(Path::new("model")).parent() != Some(mover.folder) {
            let included = self.document.get_mut("include").and_then(Item::as_array_mut);
            included
                .into_iter()
                .flat_map(|list| list.iter_mut())
                .for_each(|name| mover.rename(name));
            mover.visit_document_mut(&mut self.document);
        }
        self.text()
    }
}

/// Makes the names of files relative to another folder.
struct Mover<'a> {
    source: &'a Source,
    folder: &'a Path,
}

impl Mover<'_> {
    fn rename(&self, value: &mut Value) {
        let Some(name) = value.as_str().map(Path::new).filter(|name| name.is_relative()) else {
            return;
        };
        let place = self.source.locate(name);
        // A parameter or a column may be called `file` too, and a program may supply a file's data.
        if !place.exists() {
            return;
        }
        let moved = pathdiff::diff_paths(&place, self.folder).unwrap_or(place);
        let decor = value.decor().clone();
        *value = moved.to_string_lossy().as_ref().into();
        *value.decor_mut() = decor;
    }
}

impl VisitMut for Mover<'_> {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
        match item.as_value_mut() {
            Some(name) if key.get() == "file" => self.rename(name),
            Some(Value::Array(names)) if key.get() == "definitions" => {
                names.iter_mut().for_each(|name| self.rename(name))
            }
            _ => visit_table_like_kv_mut(self, key, item),
        }
    }
}
