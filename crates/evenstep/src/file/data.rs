//! The keys that stand beside any `file`, and say how to read it.
//!
//! Inputs, particles and springs all name data files in the same way. [`FileKeys`] turns those keys
//! into a file that `evenstep-data` can open.

use std::path::Path;

use evenstep_data::{DataFile, Encoding, Sheet};
use evenstep_diagnostics::Result;

use super::Cursor;
use super::diagram::InputTable;
use super::values::{Scalar, first_given};

/// The values of `file`, `encoding` and `sheet` in one table of a model.
pub struct FileKeys<'a> {
    pub file: Option<&'a Path>,
    pub encoding: Option<&'a str>,
    pub sheet: Option<&'a Scalar>,
}

impl<'a> FileKeys<'a> {
    pub fn of_input(table: &'a InputTable) -> FileKeys<'a> {
        FileKeys {
            file: table.file.as_deref(),
            encoding: table.encoding.as_deref(),
            sheet: table.sheet.as_ref(),
        }
    }

    /// The file that the table at `at` names, if any.
    pub fn find(&self, at: &Cursor) -> Result<Option<DataFile>> {
        let Some(name) = self.file else {
            let given = [("encoding", self.encoding.is_some()), ("sheet", self.sheet.is_some())];
            return match first_given(&given) {
                Some(key) => Err(at.key(key).error(
                    format!("`{key}` says how to read a `file`, and there is none here"),
                    "name one, or remove this",
                )),
                None => Ok(None),
            };
        };
        let mut file = at.source.beside(name);
        if let Some(label) = self.encoding {
            file.encoding =
                Encoding::for_label(label).map_err(|error| at.key("encoding").place(error))?;
        }
        file.sheet = self.sheet.map(|sheet| worksheet(&at.key("sheet"), sheet)).transpose()?;
        Ok(Some(file))
    }
}

fn worksheet(at: &Cursor, value: &Scalar) -> Result<Sheet> {
    match *value {
        Scalar::Text(ref name) => Ok(Sheet::Name(name.clone())),
        Scalar::Number(number) if number >= 1.0 && number.fract() == 0.0 => {
            Ok(Sheet::Number(number as usize))
        }
        Scalar::Number(number) => Err(at.error(
            format!("there is no sheet {number}"),
            "give a sheet's name, or its number counted from 1",
        )),
    }
}
