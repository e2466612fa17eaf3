//! Finds the files of a bag's folder, such as `run_0.mcap` and `run_1.mcap`.

use std::path::Path;

use evenstep_data::DataFile;
use evenstep_diagnostics::{Error, Result, printable};
use yaml_rust2::YamlLoader;

pub const METADATA: &str = "metadata.yaml";

/// In order of time. `names` are those of all the files in the `folder`, and `file` gives one of them.
///
/// The bag's metadata lists them. A recorder that was killed has written none, and then each file counts.
pub fn files_of_bag(
    folder: &str,
    names: &[String],
    file: impl Fn(&str) -> DataFile,
) -> Result<Vec<DataFile>> {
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
        false => Ok(parts.iter().map(|part| file(part)).collect()),
    }
}

/// Older bags put their folder's name before each.
fn listed_files(metadata: &str) -> Vec<String> {
    let documents = YamlLoader::load_from_str(metadata).unwrap_or_default();
    let lists = documents
        .iter()
        .filter_map(|it| it["rosbag2_bagfile_information"]["relative_file_paths"].as_vec());
    let names = lists.flatten().filter_map(|path| Path::new(path.as_str()?).file_name()?.to_str());
    names.map(str::to_owned).collect()
}
