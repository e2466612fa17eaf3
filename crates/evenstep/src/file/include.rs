//! `include`: merges the keys of other model files into a model's own. It also loads the files
//! of `[parts]`.
//!
//! Each file is read as a data file is, so logs and pickles carry it. Its text is appended to
//! the source, and the places of its keys are shifted to match. All later stages then see one table,
//! and their errors still point into the right file.

use std::io;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use evenstep_data::{Encoding, normalise};
use evenstep_diagnostics::Result;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::overlay::lay_under;
use super::parts::{self, Part, PartTable};
use super::read::{made_plain, parse_file};
use super::scenarios;
use super::source::{MAX_BYTES, Source, check_size};

const MAX_FILES: usize = 256;

#[derive(Debug)]
pub struct Included {
    /// Relative to the model's folder.
    pub name: PathBuf,
    /// Where its text is in the source.
    pub text: Range<usize>,
    /// The part that it belongs to, unless that is the model itself.
    part: Option<usize>,
    /// Of two files with the same key, that with the lower rank wins.
    rank: usize,
}

/// Appends the text of each file that the model includes or has as a part, directly or not.
pub fn load(source: &mut Source) -> Result<()> {
    let own = source.path.as_deref().and_then(Path::file_name).map(PathBuf::from);
    let text = 0..source.text.len();
    Loader { source, open: vec![own.unwrap_or_default()], finished: 0 }.load_model(text, None)
}

struct Loader<'s> {
    source: &'s mut Source,
    /// The name of the file that is being read, last, and those of the files that led to it.
    open: Vec<PathBuf>,
    /// How many files have had all their own includes loaded.
    finished: usize,
}

impl Loader<'_> {
    /// Loads all that the model itself, or one `part`, needs. `text` is that of its own file.
    fn load_model(&mut self, text: Range<usize>, part: Option<usize>) -> Result<()> {
        self.load_includes(text, part)?;
        for (name, PartTable { file, .. }) in parts::listed(self.source, part)? {
            self.refuse_cycle(&file)?;
            let number = self.source.parts.len();
            let outer = part.map_or("", |part| &self.source.parts[part].prefix);
            let prefix = format!("{outer}{name}.");
            self.source.parts.push(Part {
                name,
                prefix,
                parent: part,
                file: self.source.included.len(),
            });
            let text = self.open(file, Some(number))?;
            self.load_model(text, Some(number))?;
            self.open.pop();
        }
        Ok(())
    }

    fn load_includes(&mut self, text: Range<usize>, part: Option<usize>) -> Result<()> {
        let folder = self.open.last().map_or(Path::new(""), |name| folder_of(name)).to_owned();
        for listed in names_in(self.source, text)? {
            let name = Spanned::new(listed.span(), folder.join(listed.get_ref()));
            self.refuse_cycle(&name)?;
            let is_loaded =
                |known: &Included| known.part == part && is_same(&known.name, name.get_ref());
            if self.source.included.iter().any(is_loaded) {
                continue;
            }
            let number = self.source.included.len();
            let text = self.open(name, part)?;
            self.load_includes(text, part)?;
            self.open.pop();

            // A file wins over all that were finished before it: its own includes, and earlier ones.
            self.finished += 1;
            self.source.included[number].rank = MAX_FILES - self.finished;
        }
        Ok(())
    }

    fn refuse_cycle(&self, name: &Spanned<PathBuf>) -> Result<()> {
        let Some(first) = self.open.iter().position(|known| is_same(known, name.get_ref())) else {
            return Ok(());
        };
        let cycle = self.open[first..].iter().chain([name.get_ref()]);
        let cycle: Vec<String> = cycle.map(|name| name.display().to_string()).collect();
        let message = format!("these files include each other: {}", cycle.join(" → "));
        Err(self.source.error(name.span(), message, "remove one"))
    }

    /// Appends a file's text to the source, and returns where it is.
    fn open(&mut self, name: Spanned<PathBuf>, part: Option<usize>) -> Result<Range<usize>> {
        let source = &mut *self.source;
        if source.included.len() == MAX_FILES {
            let message = format!("the model has more than {MAX_FILES} includes and parts");
            return Err(source.error(
                name.span(),
                message,
                "merge some; write many alike with `for`",
            ));
        }
        let contents =
            read_text(source, name.get_ref()).map_err(|error| source.place(error, name.span()))?;

        // A line feed parts the texts, so that the end of one is not the start of the next.
        source.text.push('\n');
        let text = source.text.len()..source.text.len() + contents.len();
        source.text += &contents;
        let name = name.into_inner();
        source.included.push(Included { name: name.clone(), text: text.clone(), part, rank: 0 });
        self.open.push(name);
        Ok(text)
    }
}

fn folder_of(name: &Path) -> &Path {
    name.parent().unwrap_or(Path::new(""))
}

/// Whether two names are one once `.` and `..` are taken out. The disk is not asked, since a model
/// that comes from a log has none.
fn is_same(a: &Path, b: &Path) -> bool {
    let plain = |path: &Path| {
        let mut parts = PathBuf::new();
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if parts.file_name().is_some() => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        parts
    };
    plain(a) == plain(b)
}

fn names_in(source: &Source, text: Range<usize>) -> Result<Vec<Spanned<String>>> {
    let table = parse_file(source, text)?;
    let Some(listed) = table.get_ref().get("include") else { return Ok(Vec::new()) };
    let name = |item: &Spanned<DeValue>| {
        Some(Spanned::new(item.span(), item.get_ref().as_str()?.to_owned()))
    };
    let names = listed.get_ref().as_array().and_then(|items| items.iter().map(name).collect());
    names.ok_or_else(|| {
        source.error(
            listed.span(),
            "`include` is a list of files",
            r#"write it like ["plant.toml"]"#,
        )
    })
}

fn read_text(source: &Source, name: &Path) -> Result<String> {
    let file = source.beside(name).held_within(MAX_BYTES as u64);
    let (_, size) = file.open()?;
    check_size(source.text.len().saturating_add(size as usize))?;
    let text = io::read_to_string(Encoding::default().decode(&file.bytes()?[..]));
    Ok(made_plain(normalise(text.expect("memory can be read"))))
}

/// The keys of the model itself or of one `part`, with those that only its included files have.
pub fn merged(source: &Source, part: Option<usize>) -> Result<Spanned<DeTable<'_>>> {
    let own = part.map(|part| source.parts[part].file);
    let mut table = match own {
        Some(file) => keys_of(source, &source.included[file])?,
        None => parse_file(source, 0..source.own_text().len())?,
    };
    let others = source.included.iter().enumerate().filter(|&(number, _)| Some(number) != own);
    let mut files: Vec<&Included> =
        others.map(|(_, file)| file).filter(|file| file.part == part).collect();
    files.sort_by_key(|file| file.rank);
    for file in files {
        lay_under(table.get_mut(), keys_of(source, file)?.into_inner());
    }
    if part.is_none() {
        *table.get_mut() = scenarios::applied(source, std::mem::take(table.get_mut()))?;
    }
    Ok(table)
}

/// With each path among them made relative to the model's folder.
fn keys_of<'s>(source: &'s Source, file: &Included) -> Result<Spanned<DeTable<'s>>> {
    let mut keys = parse_file(source, file.text.clone())?;
    let folder = folder_of(&file.name);
    for (_, value) in keys.get_mut().iter_mut().filter(|_| !folder.as_os_str().is_empty()) {
        move_files(value.get_mut(), folder);
    }
    Ok(keys)
}

/// Makes each `file` and each of the `definitions` in a value relative to the model's folder, from its own file's `folder`.
fn move_files(value: &mut DeValue, folder: &Path) {
    let entries: Vec<&mut Spanned<DeValue>> = match value {
        DeValue::Array(items) => items.iter_mut().collect(),
        DeValue::Table(table) => table.iter_mut().map(|(_, entry)| entry).collect(),
        _ => Vec::new(),
    };
    for entry in entries {
        let move_file = |value: &mut Spanned<DeValue>| {
            if let DeValue::String(name) = value.get_mut() {
                *name = folder.join(name.as_ref()).to_string_lossy().into_owned().into();
            }
        };
        if let DeValue::Table(table) = entry.get_mut() {
            table.get_mut("file").into_iter().for_each(move_file);
            let has_messages = table.contains_key("topic")
                || table.contains_key("type")
                || table.contains_key("file");
            if let Some(DeValue::Array(names)) =
                table.get_mut("definitions").filter(|_| has_messages).map(Spanned::get_mut)
            {
                names.iter_mut().for_each(move_file);
            }
        }
        move_files(entry.get_mut(), folder);
    }
}
