//! Finds bags and `.msg` files. Each goes through the model's source, so that a live run's log holds it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evenstep_data::write::extension_of;
use evenstep_diagnostics::{Error, Result};
use evenstep_ros::log::{Format, METADATA, Part, RobotLog, files_of_bag};
use evenstep_ros::message::{Definitions, MessageType, MsgFile};

use crate::file::Cursor;

/// The bag or the PX4 log that the key at `at` names. `None` if it names another kind of file.
pub fn open_robot_log(at: &Cursor, name: &Path) -> Result<Option<Arc<RobotLog>>> {
    let source = at.source;
    let folder = name.parent().filter(|_| name.ends_with(METADATA)).unwrap_or(name);
    let part = |path: &Path| {
        Part::new(source.beside(path), |suffix| {
            let other = format!("{}{suffix}", path.file_name()?.to_str()?);
            let is_there = source.names_in(path.parent()?)?.contains(&other);
            is_there.then(|| source.beside(&path.with_file_name(other)))
        })
    };
    let open = || match source.names_in(folder) {
        Some(names) => {
            let shown = source.shown_path(folder).display().to_string();
            let files = files_of_bag(&shown, &names, |file| source.beside(&folder.join(file)))?;
            RobotLog::open(shown, files.iter().map(|file| part(&folder.join(file))).collect())
                .map(Some)
        }
        None => {
            let file = source.beside(name);
            if ["mcap", "db3", "ulg"].contains(&&*extension_of(name)) && file.open()?.1 == 0 {
                return Err(Error::input(
                    format!("{} is empty", file.name()),
                    "check that anything was recorded",
                ));
            }
            Format::of(&file).map(|_| RobotLog::open(file.name(), vec![part(name)])).transpose()
        }
    };
    Ok(open().map_err(|error| at.place(error))?.map(Arc::new))
}

/// Those that the key `definitions` of a `table` names: files, folders of them, or packages with a folder `msg`.
pub fn msg_files(table: &Cursor, names: &[PathBuf]) -> Result<Vec<MsgFile>> {
    let source = table.source;
    let mut files = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let at = table.key("definitions").item(index);
        let folders = [name.clone(), name.join("msg")];
        let listings =
            Vec::from_iter(folders.iter().filter_map(|it| Some((it, source.names_in(it)?))));
        let mut paths = Vec::from_iter(listings.is_empty().then(|| name.clone()));
        for (folder, names) in listings {
            paths.extend(names.iter().map(|name| folder.join(name)));
        }
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "msg"));
        if paths.is_empty() {
            let message =
                format!("found no .msg file at {0}, in it, or in {0}/msg", name.display());
            return Err(
                at.error(message, "name a file such as my_robot/msg/Wheel.msg, or its package; a path is relative to the model")
            );
        }
        for path in paths {
            let file = source.beside(&path);
            file.open().map_err(|error| at.place(error))?;
            files.push(MsgFile::new(&path, file));
        }
    }
    Ok(files)
}

/// The type that the key `type` of a `table` names, for a live topic.
pub fn link_type(table: &Cursor, name: &str, definitions: &[PathBuf]) -> Result<Arc<MessageType>> {
    let at = table.key("type");
    if !name.contains('/') {
        return Err(at.error(
            format!("the type `{name}` has no package"),
            r#"write it like "std_msgs/msg/Float64""#,
        ));
    }
    let known = Definitions::default().with_files(&msg_files(table, definitions)?);
    known.link(name).map_err(|error| at.place(error))
}
