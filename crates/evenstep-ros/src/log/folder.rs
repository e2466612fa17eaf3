//! Finds the files of a bag's folder, such as `run_0.mcap` and `run_1.mcap`.

use std::iter;
use std::path::Path;

use evenstep_data::DataFile;
use evenstep_diagnostics::{Error, Result, printable};
use yaml_rust2::parser::{Event, Parser};

pub const METADATA: &str = "metadata.yaml";

/// The names of the bag's files, in order of time. `names` are those of all the files in the `folder`, and `file` gives one of them.
///
/// The bag's metadata lists them. A recorder that was killed has written none, and then each file counts.
pub fn files_of_bag(
    folder: &str,
    names: &[String],
    file: impl Fn(&str) -> DataFile,
) -> Result<Vec<String>> {
    let has_metadata = names.iter().any(|name| name == METADATA);
    let metadata = has_metadata.then(|| file(METADATA).text()).transpose()?;
    let mut parts = metadata.as_deref().map(listed_files).unwrap_or_default();
    if parts.is_empty() {
        let is_part = |name: &&String| {
            let unpacked = name.strip_suffix(".zstd").unwrap_or(name);
            !name.starts_with('.') && (unpacked.ends_with(".mcap") || unpacked.ends_with(".db3"))
        };
        parts.extend(names.iter().filter(is_part).cloned());
        // So `run_10` follows `run_9`.
        parts.sort_by_key(|name| (name.len(), name.clone()));
    }

    for part in &mut parts {
        if let Some(unpacked) = part.strip_suffix(".zstd") {
            if !names.iter().any(|name| name == unpacked) {
                let message = format!("{} is packed with Zstandard", file(part).name());
                return Err(Error::input(message, "unpack each file where it is, with `zstd -d`"));
            }
            *part = unpacked.to_owned();
        }
        if !names.contains(part) {
            let message = format!("{folder} lacks {}, which its {METADATA} lists", printable(part));
            return Err(Error::input(message, "copy the whole bag, or name one of its files"));
        }
    }
    parts.dedup();
    match parts.is_empty() {
        true => Err(Error::input(
            format!("{folder} is a folder, and no ROS 2 bag"),
            "give the path of a saved file",
        )),
        false => Ok(parts),
    }
}

/// Older bags put their folder's name before each. It reads events, since a whole document can be made to
/// expand without end.
fn listed_files(metadata: &str) -> Vec<String> {
    let mut parser = Parser::new_from_str(metadata);
    let events = iter::from_fn(|| {
        parser.next_token().ok().map(|(event, _)| event).filter(|it| *it != Event::StreamEnd)
    });
    let from_key = events.skip_while(
        |event| !matches!(event, Event::Scalar(key, ..) if key == "relative_file_paths"),
    );
    // The key and the start of its list come first.
    let paths = from_key
        .skip(2)
        .map_while(|event| if let Event::Scalar(path, ..) = event { Some(path) } else { None });
    paths.filter_map(|path| Some(Path::new(&path).file_name()?.to_str()?.to_owned())).collect()
}
