//! Tables that are not plain text. Workbooks, and Parquet from other programs, are tested in
//! Python.

use std::io::Write;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::logs::everything;
use super::{assert_refused, read};
use crate::{DataFile, LogFile, Sheet, read_edges, read_members, read_particles};

fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(contents).unwrap();
    encoder.finish().unwrap()
}

fn in_memory(name: &str, bytes: &[u8]) -> DataFile {
    DataFile::in_memory(name.into(), Some(Arc::from(bytes)))
}

#[test]
fn any_text_may_be_packed() {
    for (name, text) in [
        ("p.csv.gz", "x;y\n1,5;2\n"),
        ("p.XYZ.GZ", "1\n\nH 1.5 2 0\n"),
        ("p.obj.gz", "v 1.5 2 0\n"),
    ] {
        assert_eq!(read(name, gzip(text.as_bytes()), None).unwrap().positions, [[1.5, 2.0, 0.0]]);
    }
    let appended = [gzip(b"i,j\n0,1\n"), gzip(b"1,2\n")].concat();
    assert_eq!(read_edges(&in_memory("e.csv.gz", &appended)).unwrap().ends, [[0, 1], [1, 2]]);
}

/// The ways in which Windows and its programs save a text.
fn as_people_save(text: &str) -> [Vec<u8>; 6] {
    let with_returns = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{with_returns}");
    [
        with_returns.clone().into(),
        text.replace('\n', "\r").into(),
        with_returns.chars().map(|character| u8::try_from(character).unwrap()).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip(marked.as_bytes()),
        marked.into(),
    ]
}

#[test]
fn every_text_format_reads_the_same_however_it_was_saved() {
    let particles = |name: &str, bytes: &[u8]| {
        let data = read_particles(&in_memory(name, bytes), None).unwrap();
        format!("{:?}", (data.positions, data.faces, data.notes))
    };
    let edges = |name: &str, bytes: &[u8]| {
        format!("{:?}", read_edges(&in_memory(name, bytes)).unwrap().rests)
    };
    let log = |name: &str, bytes: &[u8]| {
        let file = LogFile::open(in_memory(name, bytes), &[]).unwrap();
        let log = file.scan(everything(&file)).unwrap();
        format!("{:?}", (log.hash, log.notes))
    };
    for (name, text, read) in [
        ("a.csv", "# At 20 °C\nx (µm),y (µm)\n1.5,2\n", particles as fn(&str, &[u8]) -> String),
        ("a.xyz", "1\nat 20 °C\nAr 1.5 2 0\n", particles),
        ("a.obj", "# Café\nv 0 0 0\nv 1.5 0 0\nv 0 1 0\nf 1 2 3\n", particles),
        ("a.csv", "i,j,rest (µm)\n0,1,1.5\n", edges),
        ("a.csv", "Time (ms);T (°C)\n0;20,5\n10;21\n", log),
        ("a.json", "{\"columns\": [\"t\", \"T (°C)\"],\n\"rows\": [[0, 20.5]]}\n", log),
    ] {
        for saved in as_people_save(text) {
            assert_eq!(read(name, &saved), read(name, text.as_bytes()), "{text}");
        }
    }
}

#[cfg(feature = "parquet")]
#[test]
fn memory_does_not_grow_with_a_parquet_log() {
    use crate::log::Limits;
    use crate::write::{Layout, TableWriter};
    use crate::{LogCursor, Order};

    let [short, long] = [200_000, 600_000].map(|rows| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.parquet");
        let layout = Layout { names: vec!["t".into(), "v".into()], ..Layout::default() };
        let mut writer = TableWriter::to_file(&path, &layout).unwrap();
        (0..rows).for_each(|row| writer.write("", &[f64::from(row), 0.5]).unwrap());
        writer.finish().unwrap();
        let limits = Limits { chunk_bytes: 1 << 17, row_bytes: 0 };
        let read = || {
            let file = LogFile::with_limits(DataFile::on_disk(&path), &[], limits).unwrap();
            let log = Arc::new(file.scan(everything(&file)).unwrap());
            let mut cursor = LogCursor::new(&log, Order::Stamp).unwrap();
            (0..rows).for_each(|_| cursor.advance().unwrap());
            assert_eq!(cursor.position(), rows as u64);
        };
        allocation_counter::measure(read).bytes_max
    });
    assert!(long < short + short / 10, "{short} and {long} bytes");
}

#[test]
fn a_damaged_gzip_file_is_refused() {
    let packed = gzip(format!("x,y\n{}", "1,2\n".repeat(50)).as_bytes());
    for length in 2..packed.len() {
        assert_refused(read("p.csv.gz", &packed[..length], None), "cannot be read as gzip");
    }
}

#[test]
fn a_gzip_file_that_unpacks_to_too_much_is_refused_early() {
    // 4 GiB in all.
    let bomb = [gzip(b"x,y\n"), gzip("1,2\n".repeat(1 << 18).as_bytes()).repeat(4096)].concat();
    let file = in_memory("p.csv.gz", &bomb);
    let allocated = allocation_counter::measure(|| {
        assert_refused(read_particles(&file, None), "250 times its size")
    });
    assert!(allocated.bytes_max < 100 << 20, "{}", allocated.bytes_max);
}

#[test]
fn our_json_is_a_table() {
    let json = br#"{"format":1,"columns":["m","k"],"rows":[[1.234,2],[1e-7,0.30000000000000004]]}"#;
    let parameters = ["k", "m"].map(String::from);
    let columns = read_members(&in_memory("t.json", json), &parameters, &[]).unwrap().parameters;
    assert_eq!(columns, [("m".into(), vec![1.234, 1e-7]), ("k".into(), vec![2.0, 0.1 + 0.2])]);
    assert_refused(read("p.json", r#"[{"x":1}]"#, None), "not a table in Evenstep's JSON");
    assert_refused(read("p.json", r#"{"columns":["x"],"rows":[[null],["#, None), "line 1");
    assert_refused(
        read("p.json", r#"{"format":9,"columns":["x"],"rows":[[1]]}"#, None),
        "format 9",
    );
}

#[test]
fn other_formats_are_named_with_the_way_to_read_them() {
    for (name, start, words) in [
        ("a.npy", &b"\x93NUMPY\x01\0"[..], "numpy.load(\"a.npy\")"),
        ("a.mat", b"MATLAB 5.0 MAT-file", "scipy.io.loadmat(\"a.mat\")"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "h5py.File(\"a.mat\")"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx"),
        ("a.xlsx", b"PK\x03\x04\x14\0", "cannot be read as an Excel workbook"),
    ] {
        assert_refused(LogFile::open(in_memory(name, start), &[]), words);
    }
    let mut text = in_memory("a.csv", b"t,v\n0,1\n");
    text.sheet = Some(Sheet::Number(2));
    assert_refused(LogFile::open(text, &[]), "is not a workbook");
}
