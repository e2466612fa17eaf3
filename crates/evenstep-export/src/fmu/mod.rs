//! Packs a model's C as an FMU, for co-simulation and, where the model allows, for model exchange.
//!
//! | Module | Its job |
//! |---|---|
//! | `variables` | What a host sees of the model |
//! | `description` | Those as XML |
//! | `wrapper`, with `c/` | The standard's functions around the model's C |
//! | `compile` | A shared library of that for each platform |

mod compile;
mod description;
mod variables;
mod wrapper;

use std::io::{Cursor, Write};

pub use compile::Compilers;
use evenstep_diagnostics::Result;
use evenstep_fmi::{Platform, Version};
use variables::Interface;
use xxhash_rust::xxh3::xxh3_128;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use crate::{Code, Subject};

/// The description names its tool so, by which an export knows an FMU that it may replace.
pub const TOOL: &str = concat!("Evenstep ", env!("CARGO_PKG_VERSION"));

/// What an FMU says of a model, besides what its C does.
pub struct Outline<'a> {
    pub version: Version,
    pub title: &'a str,
    /// When the model's own run ends, if it does.
    pub end: Option<f64>,
    /// By slot, for the parameters: its value, and what a host can do with it.
    pub parameters: Vec<(f64, Access)>,
    /// Whether the model is a plant with no blocks, whose inputs only hold what they are given.
    pub is_continuous: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It is one of [`Subject::parameters`].
    Given,
    /// It follows from those.
    Calculated,
    BuiltIn,
}

/// The files of an FMU, each with its name in the archive.
pub struct Package {
    version: Version,
    /// The name of its libraries.
    identifier: String,
    files: Vec<(String, Vec<u8>)>,
    pub has_model_exchange: bool,
}

impl Package {
    /// It has sources, and no binaries yet. The subject's stem must be a name in C.
    pub fn new(subject: &Subject, code: &Code, outline: &Outline) -> Package {
        let identifier = subject.stem;
        let interface = Interface::of(subject, outline);
        let without_token = description::print(subject, outline, &interface, "");
        let hash = xxh3_128([&*code.source, &code.header, &without_token].concat().as_bytes());
        let token = format!("{{{hash:032x}}}");
        let mut files = vec![
            (
                "modelDescription.xml".to_owned(),
                description::print(subject, outline, &interface, &token),
            ),
            (format!("sources/{identifier}.c"), code.source.clone()),
            (format!("sources/{identifier}.h"), code.header.clone()),
            (
                format!("sources/{}", wrapper::file_name(identifier)),
                wrapper::print(subject, outline.version, &interface, &token),
            ),
        ];
        if outline.version == Version::Three {
            files.push((
                "sources/buildDescription.xml".to_owned(),
                description::print_build(identifier),
            ));
        }
        Package {
            version: outline.version,
            identifier: identifier.to_owned(),
            files: files.into_iter().map(|(name, text)| (name, text.into_bytes())).collect(),
            has_model_exchange: interface.has_exchange,
        }
    }

    /// Says whether any of the `compilers` builds for that platform.
    pub fn add_binary(&mut self, platform: Platform, compilers: &Compilers) -> Result<bool> {
        let sources = self
            .files
            .iter()
            .filter_map(|(name, bytes)| Some((name.strip_prefix("sources/")?, &bytes[..])));
        let name = platform.library(self.version, &self.identifier);
        let job = compile::Job {
            sources: sources.collect(),
            main: wrapper::file_name(&self.identifier),
            output: name.rsplit('/').next().unwrap_or_default(),
        };
        let binary = compilers.build(&job, platform)?;
        let is_built = binary.is_some();
        self.files.extend(binary.map(|binary| (name, binary)));
        Ok(is_built)
    }

    /// They have no time or owner in them, so the same files give the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .system(System::Unix)
            .unix_permissions(0o644);
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in &self.files {
            archive.start_file(name, options).expect("the names are distinct");
            archive.write_all(bytes).expect("memory can be written");
        }
        archive.finish().expect("memory can be written").into_inner()
    }
}

/// The name in C, and of the libraries, for an FMU's file name.
pub fn identifier_of(stem: &str) -> String {
    crate::text::identifier(stem)
}
