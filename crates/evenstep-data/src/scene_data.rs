//! The particles and the springs that a scene takes from a file, and the choice of their parser.

use evenstep_diagnostics::{Error, Result};

use crate::source::Source;
use crate::table::Form;
use crate::{DataFile, StatedUnits, edges, normalise, obj, particles, stl, xyz};

/// What a file says of its particles. Every number is finite, except in `periodic`.
#[derive(Debug, Default)]
pub struct ParticleData {
    /// Never empty. A missing coordinate is 0.
    pub positions: Vec<[f64; 3]>,
    /// A missing component is 0.
    pub velocities: Option<Vec<[f64; 3]>>,
    /// For a table of orbits, in place of `velocities`: those that the bodies would have about the
    /// first, if G times the two masses were 1.
    pub orbit_velocities: Option<Vec<[f64; 3]>>,
    /// Whether it is one frame of a table of several.
    pub is_frame: bool,
    /// Angular velocities. A missing component is 0.
    pub spins: Option<Vec<[f64; 3]>>,
    /// Only when the file has momenta, and neither velocities nor masses.
    pub momenta: Option<Vec<[f64; 3]>>,
    /// Positive.
    pub masses: Option<Vec<f64>>,
    /// Not negative.
    pub radii: Option<Vec<f64>>,
    /// A table's names, or an XYZ file's species.
    pub names: Option<Vec<String>>,
    /// The sides of an XYZ file's box, infinite along an open axis. `None` when all are open.
    pub periodic: Option<[f64; 3]>,
    /// Why the file's box cannot be used, which matters only if the model gives none.
    pub box_fault: Option<Error>,
    /// A note that a comment seems to give a box. It too matters only if the model gives none.
    pub box_note: Option<String>,
    /// A mesh's polygons, as indices into `positions`.
    pub faces: Vec<Vec<u32>>,
    /// A mesh's lines, as segments.
    pub lines: Vec<[u32; 2]>,
    pub units: StatedUnits,
    /// What the user should be told. Each names the file.
    pub notes: Vec<String>,
}

/// What a table says of the springs between particles.
#[derive(Debug, Default)]
pub struct EdgeData {
    /// Never empty. The two ids differ, but their range is not checked.
    pub ends: Vec<[u32; 2]>,
    /// Not negative.
    pub rests: Option<Vec<f64>>,
    /// Not negative.
    pub stiffnesses: Option<Vec<f64>>,
    /// The file's line number of each edge.
    pub rows: Vec<usize>,
    pub units: StatedUnits,
    /// What the user should be told. Each names the file.
    pub notes: Vec<String>,
}

/// Reads particles from a table, an XYZ file or an OBJ mesh, by the file's extension. `frame`
/// counts from 0, or from the end when it is negative; `None` takes the first, with a note when
/// there are more.
pub fn read_particles(file: &DataFile, frame: Option<i64>) -> Result<ParticleData> {
    let source = Source::identify(file)?;
    let name = source.name.clone();
    let text = source.load()?;
    let mut data = match parser_by_extension(file) {
        Some(parse) => parse(&name, &text, frame)?,
        None => particles::parse(&name, &text, source.form, frame)?,
    };
    data.notes.extend(source.notes);
    Ok(data)
}

/// Reads a surface from an OBJ or an STL file, by its extension.
pub fn read_mesh(file: &DataFile) -> Result<ParticleData> {
    let name = file.name();
    let data = match file.extension().as_str() {
        "obj" => read_particles(file, None)?,
        "stl" => stl::read(file)?,
        _ => {
            return Err(Error::input(format!("{name} is not a mesh"), "export it as .obj or .stl"));
        }
    };
    if data.faces.is_empty() && data.lines.is_empty() {
        return Err(Error::input(
            format!("{name} has no faces"),
            "export the surface, and not only its vertices",
        ));
    }
    Ok(data)
}

/// Whether it is read as a table, and not as an XYZ file or a mesh.
pub fn is_table(file: &DataFile) -> bool {
    parser_by_extension(file).is_none()
}

/// Takes a file's name and text, and the frame to read.
type ParticleParser = fn(&str, &str, Option<i64>) -> Result<ParticleData>;

/// The parser of a format that is not a table, if the extension names one.
fn parser_by_extension(file: &DataFile) -> Option<ParticleParser> {
    match file.extension().as_str() {
        "xyz" | "extxyz" => Some(xyz::parse),
        "obj" => Some(obj::parse),
        _ => None,
    }
}

/// A particle table typed inside the model file. `name` is what messages call it.
pub fn parse_particles(name: &str, text: &str) -> Result<ParticleData> {
    particles::parse(name, &normalise(text.to_owned()), Form::Free, None)
}

/// A table with the columns `i j`, and optionally `rest stiffness`.
pub fn read_edges(file: &DataFile) -> Result<EdgeData> {
    let source = Source::identify(file)?;
    let mut data = edges::parse(&source.name, &source.load()?, source.form)?;
    data.notes.extend(source.notes);
    Ok(data)
}

/// An edge table typed inside the model file. `name` is what messages call it.
pub fn parse_edges(name: &str, text: &str) -> Result<EdgeData> {
    edges::parse(name, &normalise(text.to_owned()), Form::Free)
}
