//! `evenstep new`: the example models, built into the program.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use evenstep::internal::printable;
use evenstep_gallery::EXAMPLES;

use crate::arguments::SuggestedWords;
use crate::failure::Failure;
use crate::terminal::{eprint_line, print};

#[derive(Args)]
pub struct NewOptions {
    /// An example's name (default: spring); or a name ending in .toml, to write the spring there
    #[arg(value_parser = SuggestedWords(names().collect()), hide_possible_values = true)]
    example: Option<String>,
    /// Where to write it, or `-` for standard output [default: EXAMPLE.toml]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List the examples
    #[arg(long, conflicts_with_all = ["example", "output"])]
    list: bool,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    EXAMPLES.iter().map(|&(name, _)| name)
}

pub fn new(options: &NewOptions) -> Result<(), Failure> {
    if options.list {
        let describe =
            |text: &'static str| text.lines().next().unwrap_or("").trim_start_matches("# ");
        let lines = EXAMPLES.iter().map(|(name, text)| format!("{name:20}{}\n", describe(text)));
        return print(&lines.collect::<String>());
    }
    let word = options.example.as_deref().unwrap_or(EXAMPLES[0].0);
    let is_path = word.ends_with(".toml");
    let name = Path::new(word).file_stem().filter(|_| is_path).unwrap_or(word.as_ref());
    let example =
        EXAMPLES.iter().find(|&&(example, _)| example == name).or(is_path.then_some(&EXAMPLES[0]));
    let Some(&(name, text)) = example else {
        let all = names().collect::<Vec<_>>().join(", ");
        let help = format!("the examples are {all}; to name the file, end it with .toml");
        return Err(Failure::input(
            &format!("there is no example `{}`", word.escape_debug()),
            &help,
        ));
    };
    let default = PathBuf::from(if is_path { word.to_owned() } else { format!("{name}.toml") });
    let path = options.output.as_ref().unwrap_or(&default);
    if path == Path::new("-") {
        return print(text);
    }
    let shown = printable(&path.display().to_string());
    let mut file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Failure::input(&format!("{shown} already exists"), "choose another name with -o")
        }
        _ => Failure::write(&shown, &error),
    })?;
    file.write_all(text.as_bytes()).map_err(|error| {
        let _ = fs::remove_file(path);
        Failure::write(&shown, &error)
    })?;
    let quote = if shown.contains(' ') { "\"" } else { "" };
    eprint_line(&format!("wrote {shown}; run it with `evenstep run {quote}{shown}{quote}`"));
    Ok(())
}
