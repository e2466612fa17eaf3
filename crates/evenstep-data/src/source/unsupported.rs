//! Formats that are recognised but not read. The error for each says how to convert the file.

use evenstep_diagnostics::{Error, Result};

use crate::decoding::REMEDY;
use crate::file::DataFile;

struct Unsupported {
    signature: &'static [u8],
    what: &'static str,
    remedy: &'static str,
}

const ONLY_AN_INPUT: &str =
    "only an input reads a log of messages; run a model of it with `-o rows.csv` for a table";
const UNPACK: &str = "unpack it, or pack it with gzip";

const UNSUPPORTED: [Unsupported; 11] = [
    Unsupported {
        signature: b"\xd0\xcf\x11\xe0",
        what: "an Excel 97 workbook, or one with a password",
        remedy: "save it as .xlsx with no password, or as CSV",
    },
    Unsupported { signature: b"\x89MCAP", what: "an MCAP log", remedy: ONLY_AN_INPUT },
    Unsupported { signature: b"ULog\x01", what: "a PX4 log", remedy: ONLY_AN_INPUT },
    Unsupported {
        signature: b"SQLite format 3\0",
        what: "an SQLite database",
        remedy: ONLY_AN_INPUT,
    },
    Unsupported {
        signature: b"#ROSBAG V",
        what: "a ROS 1 bag",
        remedy: "make a ROS 2 bag of it, as `rosbags-convert` from Python's `rosbags` does",
    },
    Unsupported {
        signature: b"ARROW1\0\0",
        what: "an Arrow or Feather file",
        remedy: "save it as Parquet",
    },
    Unsupported {
        signature: b"\x89HDF\r\n",
        what: "an HDF5 file",
        remedy: "export the table as Parquet or CSV",
    },
    Unsupported { signature: b"\x28\xb5\x2f\xfd", what: "packed with Zstandard", remedy: UNPACK },
    Unsupported { signature: b"\xfd7zXZ\0", what: "packed with xz", remedy: UNPACK },
    Unsupported { signature: b"BZh91AY&SY", what: "packed with bzip2", remedy: UNPACK },
    Unsupported { signature: b"7z\xbc\xaf\x27\x1c", what: "a 7-Zip archive", remedy: UNPACK },
];

// In these, SOURCE and TARGET stand for the two paths.
const FROM_NPY: &str = r#"import numpy, pandas
table = pandas.DataFrame(numpy.load(SOURCE))  # name its columns with columns=["t", "x"]
table.to_csv(TARGET, index=False, header=isinstance(table.columns[0], str))"#;

const FROM_NPZ: &str = "import numpy, pandas
arrays = numpy.load(SOURCE)";

const FROM_MAT: &str = "import numpy, pandas, scipy.io
arrays = scipy.io.loadmat(SOURCE)";

/// Version 7.3 is HDF5, which SciPy does not read. It stores each matrix transposed.
const FROM_MAT_HDF5: &str = r##"import h5py, numpy, pandas
arrays = {name: numpy.transpose(a) for name, a in h5py.File(SOURCE).items() if name[0] != "#"}"##;

/// Makes a column of each vector in `arrays`, and of each column of a matrix.
const ARRAYS_TO_CSV: &str = r#"arrays = {name: numpy.squeeze(a) for name, a in arrays.items() if numpy.size(a) > 1}
tables = [pandas.DataFrame(a).add_prefix(name) if a.ndim > 1 else pandas.Series(a, name=name) for name, a in arrays.items()]
pandas.concat(tables, axis=1).to_csv(TARGET, index=False)"#;

/// Refuses a format that is known by its first bytes and is not read.
pub fn refuse(start: &[u8], file: &DataFile) -> Result<()> {
    let name = file.name();
    if let Some(format) = UNSUPPORTED.iter().find(|format| start.starts_with(format.signature)) {
        return Err(Error::input(format!("{name} is {}", format.what), format.remedy));
    }
    let extension = file.extension();
    // Version 4 has no signature, but starts with a small integer.
    let is_matlab = extension == "mat" && (start.starts_with(b"MATLAB ") || start.contains(&0));
    let (what, script) = if start.starts_with(b"\x93NUMPY") {
        ("a NumPy array", FROM_NPY.to_owned())
    } else if extension == "npz" && start.starts_with(b"PK") {
        ("a NumPy archive", format!("{FROM_NPZ}\n{ARRAYS_TO_CSV}"))
    } else if start.starts_with(b"MATLAB 7.3 MAT-file") {
        ("a MATLAB file", format!("{FROM_MAT_HDF5}\n{ARRAYS_TO_CSV}"))
    } else if is_matlab || start.starts_with(b"MATLAB 5.0 MAT-file") {
        ("a MATLAB file", format!("{FROM_MAT}\n{ARRAYS_TO_CSV}"))
    } else {
        return Ok(());
    };
    // A JSON string is a Python string too.
    let literal = |path: &str| serde_json::Value::from(path).to_string();
    let filled = |piece: &str| piece.replace("TARGET", &literal(&format!("{name}.csv")));
    let code = script.split("SOURCE").map(filled).collect::<Vec<_>>().join(&literal(&name));
    let help = "load it and save it as a table with these lines of Python, and name the new file:";
    Err(Error::input(format!("{name} is {what}"), help).with_code(&code))
}

/// Refuses decoded text that is clearly something else.
pub fn refuse_binary(start: &[u8], name: &str) -> Result<()> {
    // A power cut leaves a tail of NULs.
    let length = start.iter().rposition(|&byte| byte != 0).map_or(start.len(), |last| last + 1);
    let start = &start[..length];
    // Exports leave a stray NUL or escape here and there, but a tenth of random bytes are controls,
    // and decoding can triple the other bytes.
    let controls = start.iter().filter(|byte| **byte < b' ' && !byte.is_ascii_whitespace()).count();
    if controls > 2 + String::from_utf8_lossy(start).chars().count() / 20 {
        let message = format!("{name} is not text, or it has another encoding, such as UTF-16");
        return Err(Error::input(message, format!("check that this is the right file; {REMEDY}")));
    }
    Ok(())
}
