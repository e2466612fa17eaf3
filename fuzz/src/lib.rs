//! What each fuzz target does with its bytes. Any error is fine; a panic, a hang or a difference is not.

mod generated;

use std::io::{Cursor, Write};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use evenstep::internal::{Bundle, Part, apply_datagram};
use evenstep::{Backend, Method, Model, Replay, Result, Settings, Sweep};
use evenstep_ros::message::{Decoder, Definitions, Encoder, Serialisation};
use xxhash_rust::xxh3::xxh3_64;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub type Target = (&'static str, fn(&[u8]));

pub const TARGETS: [Target; 11] = [
    ("model", model),
    ("equations", equations),
    ("emitter", |bytes| equations(generated::equations(bytes).as_bytes())),
    ("table", table),
    ("mesh", mesh),
    ("checkpoint", checkpoint),
    ("datagram", datagram),
    ("log", log),
    ("fmu", fmu),
    ("bag", bag),
    ("message", message),
];

const STEPS: u64 = 4;

/// It can reach no file on disk.
fn open(text: &str, name: &str, data: &[u8]) -> Result<Model> {
    let files = vec![(name.to_owned(), data.into())];
    Bundle { name: "model.toml".to_owned(), text: text.to_owned(), files, scenario: None }.open()
}

fn hash_after_steps(model: &Model, settings: Settings) -> Result<String> {
    let mut simulation = model.start(&settings.threads(1))?;
    simulation.step(STEPS)?;
    let (hash, saved) = (simulation.hash(), simulation.checkpoint());
    simulation.restore(&saved).expect("a simulation takes its own checkpoint");
    assert_eq!(simulation.hash(), hash);
    Ok(hash)
}

fn try_with(text: &str, name: &str, data: &[u8]) {
    let _ = open(text, name, data).and_then(|model| hash_after_steps(&model, Settings::new()));
}

/// A ROS 2 bag or a PX4 log, of one topic.
fn bag(bytes: &[u8]) {
    for keys in ["", "arrival = 'log_time'"] {
        try_with(
            &format!("run = {{ dt = 1, origin = 'first-sample' }}\n[inputs.a]\nfile = 'a'\n{keys}"),
            "a",
            bytes,
        );
    }
}

/// A definition, a zero, and a message. Whatever is written of that type must read back.
fn message(bytes: &[u8]) {
    let (text, data) =
        bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    let mut definitions = Definitions::default();
    let added = definitions.add_bundle("a/msg/A", &String::from_utf8_lossy(text));
    let Ok(message) = added.and_then(|()| definitions.link("a/msg/A")) else { return };
    let listed = message.list(4);
    let numbers = listed.iter().flat_map(|field| field.numbers.clone());
    let in_sequences = listed.iter().map(|field| field.to_string().replace("[]", "[1]"));
    let paths = Vec::from_iter(
        numbers.chain(in_sequences).take(64).filter_map(|name| message.find_number(&name).ok()),
    );

    let mut encoder = Encoder::new(&message);
    let mut decoder = Decoder::new(&message, Serialisation::Cdr);
    paths.iter().for_each(|path| encoder.set_number(path, 0));
    let columns = Vec::from_iter(paths.iter().map(|path| decoder.choose(path)));
    if decoder.decode(data).is_ok() {
        assert!(columns.iter().all(|&column| !decoder.number(column).is_infinite()));
    }
    if let Ok(written) = encoder.encode(0, &[1.0]) {
        decoder.decode(&[&[0, 1, 0, 0], &written[..]].concat()).expect("it reads what it writes");
        assert!(columns.iter().all(|&column| decoder.number(column) == 1.0));
    }
}

fn model(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // A generator may rightly ask for millions of particles.
    match ["lattice", "points", "plummer"].iter().any(|key| text.contains(key)) {
        true => drop(open(&text, "a.csv", b"")),
        false => try_with(&text, "a.csv", b"t,x,y\n0,1,2\n1,3,4\n"),
    }
}

/// Every back end, and a member of a batch, must agree.
fn equations(bytes: &[u8]) {
    let text = format!(
        "run.dt = 0.125\nparameters = {{ k = 4, m = 0.5 }}\nsystem.equations = '''\n{}\n'''",
        String::from_utf8_lossy(bytes).replace("'''", "''")
    );
    let Ok(model) = Model::parse(&text) else { return };
    let settings = Settings::new().method(Method::ALL[bytes.len() % Method::ALL.len()]);
    let on = |backend| hash_after_steps(&model, settings.clone().backend(backend)).ok();
    let expected = on(Backend::Portable);
    for &backend in Backend::ALL.iter().skip(1).filter(|backend| backend.is_available()) {
        assert_eq!(on(backend), expected, "{backend}:\n{text}");
    }
    if let Some(expected) = expected {
        let mut batch = model.start_batch(&settings, &[("k", &[4.0; 2])]).expect("one run started");
        batch.step(STEPS).expect("a member's failure is no error");
        assert_eq!(batch.hashes()[1], expected, "{text}");
    }
}

fn table(bytes: &[u8]) {
    for text in [
        "particles = [{ file = 'a.csv' }]\nforces = [{ kind = 'gravity' }]",
        "tables.f = { file = 'a.csv' }\nsystem.equations = 'y = f(t)'",
        "tables.f = { file = 'a.csv', argument_unit = 's' }\nsystem.equations = 'y = f(t, t)'",
        "inputs.u = { file = 'a.csv' }",
        "run.origin = 'first-sample'\ninputs.u = { file = 'a.csv', column = 2, interpolation = 'linear' }",
        "particles = [{ block = { points = [2, 2, 1], spacing = 1 } }]\n\
         forces = [{ kind = 'springs', stiffness = 1, file = 'a.csv' }]",
    ] {
        try_with(&format!("run.dt = 0.5\n{text}"), "a.csv", bytes);
    }
    static SWEPT: LazyLock<Model> = LazyLock::new(|| {
        Model::parse("run.steps = 0\nparameters = { x = 1, k = 2 }\nsystem.equations = 'y = x'")
            .unwrap()
    });
    let _ = Sweep::new(&SWEPT, &Settings::new().threads(1)).table_text(bytes).finish();
}

fn mesh(bytes: &[u8]) {
    try_with("run.dt = 0.5\nparticles = [{ file = 'a.xyz', frame = -1 }]", "a.xyz", bytes);
    let cloth = "run.dt = 0.5\nparticles = [{ file = 'a.obj' }]\n\
                 forces = [{ kind = 'springs', stiffness = 1, bending = 1 }]";
    try_with(cloth, "a.obj", bytes);
}

/// With its checksum put right, so that damage gets past that.
fn checkpoint(bytes: &[u8]) {
    static MODELS: LazyLock<[Model; 2]> = LazyLock::new(|| {
        [
            include_str!("../../fixtures/1/loop.toml"),
            include_str!("../../fixtures/1/particles.toml"),
        ]
        .map(|text| Model::parse(text).unwrap())
    });
    let _ = Part::from_bytes(bytes);
    let contents = &bytes[..bytes.len().saturating_sub(8)];
    let sealed = [contents, &xxh3_64(contents).to_le_bytes()].concat();
    let mut simulation = MODELS[usize::from(contents.windows(8).any(|name| name == b"contacts"))]
        .start(&Settings::new().backend(Backend::Portable))
        .unwrap();
    let before = simulation.hash();
    match simulation.restore(&sealed) {
        Ok(()) => {
            drop(simulation.step(STEPS).map(|()| (simulation.metrics(), simulation.warnings())))
        }
        Err(_) => assert_eq!(simulation.hash(), before, "a refused checkpoint changes nothing"),
    }
}

/// A line is a datagram.
fn datagram(bytes: &[u8]) {
    static MODEL: LazyLock<Model> =
        LazyLock::new(|| Model::parse(include_str!("../../fixtures/1/loop.toml")).unwrap());
    let mut simulation = MODEL.start(&Settings::new().backend(Backend::Portable)).unwrap();
    let _ = bytes.split(|&byte| byte == b'\n').try_for_each(|line| {
        apply_datagram(&mut simulation, line)?;
        simulation.step(STEPS)
    });
}

fn log(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let stop = |progress: evenstep::Progress| match progress.tick > 200 {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let _ = Replay::open(&file, &Settings::new().threads(1))
        .and_then(|replay| replay.on_progress(stop).finish());
}

/// As an archive, and as the description in one. The model is only read, so no code runs.
fn fmu(bytes: &[u8]) {
    let text =
        "run.dt = 1\nblocks.a = { kind = 'fmu', file = 'a', inputs.u = 't', parameters.k = 1 }";
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    archive.start_file("modelDescription.xml", stored).unwrap();
    archive.write_all(bytes).unwrap();
    for bytes in [bytes, archive.finish().unwrap().get_ref()] {
        let _ = open(text, "a", bytes);
    }
}

#[test]
fn the_seeds_and_all_inputs_that_once_failed_pass() {
    for (name, target) in TARGETS {
        let files =
            std::fs::read_dir(format!("{}/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let count = files.map(|file| target(&std::fs::read(file.unwrap().path()).unwrap())).count();
        assert!(count > 0, "{name} has no inputs");
    }
}
