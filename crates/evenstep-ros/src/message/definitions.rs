//! Gathers definitions from a bag, from `.msg` files and from those built in, and links them by name.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use evenstep_data::DataFile;
use evenstep_diagnostics::{Error, Result, nearest};

use super::types::{Element, Field, Length, MessageType};
use super::{idl, msg};

/// Types are linked, decoded and dropped by recursion. Real ones are under ten deep.
const MAX_DEPTH: usize = 64;

static BUILT_IN: LazyLock<Definitions> = LazyLock::new(|| {
    let mut definitions = Definitions::default();
    definitions.add_bundle("", include_str!("built_in.msg")).expect("the tests read it");
    definitions
});

/// A field as its definition has it.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub name: String,
    pub element: DeclaredElement,
    pub length: Length,
    pub defaults: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum DeclaredElement {
    Plain(Element),
    /// Another type, by its full name.
    Named(String),
}

/// A user's `.msg` file.
#[derive(Clone, Debug)]
pub struct MsgFile {
    package: Option<String>,
    name: String,
    file: DataFile,
}

impl MsgFile {
    /// Its package is known if the `path` ends in `package/msg/Name.msg`.
    pub fn new(path: &Path, file: DataFile) -> MsgFile {
        let text = |part: &std::ffi::OsStr| part.to_string_lossy().into_owned();
        let folder = path.parent().filter(|folder| folder.ends_with("msg"));
        let package = folder.and_then(Path::parent).and_then(Path::file_name).map(text);
        MsgFile { package, name: path.file_stem().map(text).unwrap_or_default(), file }
    }

    fn read(&self, package: &str) -> Result<Vec<Declared>> {
        msg::parse(package, &self.file.text()?).map_err(|error| error.within(&self.file.name()))
    }
}

/// `geometry_msgs/Point` as `geometry_msgs/msg/Point`.
pub fn full_name(name: &str) -> String {
    match name.split_once('/') {
        Some((package, own)) if !own.contains('/') => format!("{package}/msg/{own}"),
        _ => name.to_owned(),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Definitions {
    /// By full name. These come before the files.
    declared: HashMap<String, Vec<Declared>>,
    files: Vec<MsgFile>,
}

impl Definitions {
    pub fn with_files(self, files: &[MsgFile]) -> Definitions {
        Definitions { files: files.to_vec(), ..self }
    }

    pub(crate) fn add(&mut self, name: &str, fields: Vec<Declared>) {
        self.declared.insert(name.to_owned(), fields);
    }

    /// Adds a type as a bag stores it: its own text, and then that of each type that it uses, under a line
    /// of `=` and a heading of `MSG: name` or `IDL: name`.
    pub fn add_bundle(&mut self, name: &str, text: &str) -> Result<()> {
        let lines = Vec::from_iter(text.lines());
        for mut section in lines.split(|line| line.starts_with("===")) {
            let heading = section.first().and_then(|line| line.split_once(':'));
            let (language, name) = match heading {
                Some((language @ ("MSG" | "IDL"), own)) => {
                    section = &section[1..];
                    (language, full_name(own.trim()))
                }
                _ => ("MSG", full_name(name)),
            };
            let within = |error: Error| error.within(&format!("the definition of {name}"));
            let text = section.join("\n");
            if language == "IDL" {
                self.declared.extend(idl::parse(&text).map_err(within)?);
            } else {
                self.add(&name, msg::parse(package_of(&name), &text).map_err(within)?);
            }
        }
        Ok(())
    }

    /// The type of that name, with all that it uses.
    pub fn link(&self, name: &str) -> Result<Arc<MessageType>> {
        Ok(self.link_within(&full_name(name), 0, &mut HashMap::new())?.message)
    }

    fn link_within(
        &self,
        name: &str,
        above: usize,
        linked: &mut HashMap<String, Linked>,
    ) -> Result<Linked> {
        let known = linked.get(name).cloned();
        if above + known.as_ref().map_or(1, |known| known.depth) > MAX_DEPTH {
            let message =
                format!("the type {name} holds itself, or is nested over {MAX_DEPTH} deep");
            return Err(Error::input(message, "check its definition"));
        }
        if let Some(known) = known {
            return Ok(known);
        }
        let mut fields = Vec::new();
        let mut depth = 1;
        for Declared { name, element, length, defaults } in self.find(name)? {
            let element = match element {
                DeclaredElement::Plain(plain) => plain,
                DeclaredElement::Named(other) => {
                    let inner = self.link_within(&other, above + 1, linked)?;
                    depth = depth.max(inner.depth + 1);
                    Element::Message(inner.message)
                }
            };
            fields.push(Field { name, element, length, defaults });
        }
        let message = MessageType::new(name, fields);
        linked.insert(name.to_owned(), Linked { message: Arc::clone(&message), depth });
        Ok(Linked { message, depth })
    }

    /// A file whose package is not known comes last, so that a user's own `Pose` hides no other.
    fn find(&self, name: &str) -> Result<Vec<Declared>> {
        let package = package_of(name);
        let own_name = name.rsplit('/').next().unwrap_or_default();
        let mut namesakes = self.files.iter().filter(|file| file.name == own_name);
        let in_package = namesakes.clone().find(|file| file.package.as_deref() == Some(package));
        let found = (self.declared.get(name).cloned().map(Ok))
            .or_else(|| in_package.map(|file| file.read(package)))
            .or_else(|| BUILT_IN.declared.get(name).cloned().map(Ok))
            .or_else(|| {
                namesakes.find(|file| file.package.is_none()).map(|file| file.read(package))
            });
        found.unwrap_or_else(|| {
            let mut built_in = Vec::from_iter(BUILT_IN.declared.keys().map(String::as_str));
            built_in.sort_unstable();
            let remedy =
                format!(r#"name its file, as in definitions = ["{package}/msg/{own_name}.msg"]"#);
            let help = match nearest(name, built_in) {
                // The names of messages start with a capital.
                _ if own_name.starts_with(char::is_lowercase) && name.contains('/') => {
                    format!("if `{own_name}` is meant for a number, write one such as float64, float32, int32 or uint8")
                }
                Some(near) => format!("did you mean {near}? If not, {remedy}"),
                None => remedy,
            };
            Err(Error::input(format!("there is no definition of the type {name}"), help))
        })
    }
}

#[derive(Clone)]
struct Linked {
    message: Arc<MessageType>,
    /// 1 if it holds no other message.
    depth: usize,
}

fn package_of(name: &str) -> &str {
    name.split('/').next().unwrap_or_default()
}
