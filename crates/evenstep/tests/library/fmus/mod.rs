//! FMUs as blocks: our own, which must give their model's bits, and `tank.c`, which stands for another tool's.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::process::Command;

use evenstep::internal::inspect;
use evenstep::{Check, ErrorKind, Export, Model, Run, Settings, Sweep, Trim, Values};
use tempfile::{TempDir, tempdir};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{after, assert_all_near, assert_refused, assert_same_bits};

/// By value reference: the name, the types in FMI 2 and 3, and further attributes.
const VARIABLES: [(&str, [&str; 2], &str); 11] = [
    (
        "tank.level",
        ["Real", "Float64"],
        "causality='output' initial='exact' description='h\u{f6}he'",
    ),
    ("inflow", ["Real", "Float32"], "causality='input'"),
    ("gain", ["Real", "Float64"], "causality='parameter'"),
    ("limit", ["Real", "Float64"], "causality='parameter'"),
    ("valves", ["Integer", "Int16"], "causality='parameter'"),
    ("open", ["Boolean", "Boolean"], "causality='input'"),
    ("is full", ["Boolean", "Boolean"], "causality='output'"),
    ("steps[1]", ["Enumeration", "UInt64"], "causality='output'"),
    ("label", ["String", "String"], "causality='parameter'"),
    ("der(level)", ["Real", "Float64"], "causality='output'"),
    ("number", ["Real", "Float64"], "causality='local'"),
];

struct Tank {
    folder: TempDir,
    version: usize,
    library: Vec<u8>,
}

impl Tank {
    fn new(version: usize) -> Tank {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("tank.c"), include_str!("tank.c")).unwrap();
        let marker = format!("-DMARKER={:?}", folder.path().join("marker"));
        let flags = [
            "-std=gnu99",
            "-shared",
            "-fPIC",
            &marker,
            &format!("-DVERSION={version}"),
            "tank.c",
            "-o",
            "tank.so",
        ];
        assert!(
            Command::new("cc").args(flags).current_dir(folder.path()).status().unwrap().success()
        );
        let library = fs::read(folder.path().join("tank.so")).unwrap();
        let tank = Tank { folder, version, library };
        tank.pack("", &[]);
        tank
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// In Latin-1, as older tools write it.
    fn description(&self, abilities: &str) -> Vec<u8> {
        let variable = |(reference, (name, types, more)): (usize, &(&str, [&str; 2], &str))| {
            let common = format!("name='{name}' valueReference='{reference}' {more}");
            match (self.version, types[self.version - 2]) {
                (2, kind) => format!("<ScalarVariable {common}><{kind}/></ScalarVariable>"),
                (_, "Float32") => format!("<Float32 {common}><Dimension start='2'/></Float32>"),
                (_, kind) => format!("<{kind} {common}/>"),
            }
        };
        let text = format!(
            "<?xml version='1.0' encoding='ISO-8859-1'?>\n\
             <fmiModelDescription fmiVersion='{}.0.1' guid='{{token}}' instantiationToken='{{token}}'>\
             <CoSimulation modelIdentifier='tank' {abilities}/><ModelVariables>{}</ModelVariables></fmiModelDescription>",
            self.version,
            String::from_iter(VARIABLES.iter().enumerate().map(variable)),
        );
        text.chars().map(|letter| letter as u8).collect()
    }

    fn pack(&self, abilities: &str, more: &[(&str, &[u8])]) {
        let library =
            ["binaries/linux64/tank.so", "binaries\\x86_64-linux\\tank.so"][self.version - 2];
        let files = [
            ("modelDescription.xml", &self.description(abilities)[..]),
            (library, &self.library),
            ("resources/number", b"42"),
        ];
        self.pack_only(&[&files, more].concat());
    }

    fn pack_only(&self, files: &[(&str, &[u8])]) {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in files {
            archive.start_file(name, SimpleFileOptions::default()).unwrap();
            archive.write_all(bytes).unwrap();
        }
        fs::write(self.path("tank.fmu"), archive.finish().unwrap().into_inner()).unwrap();
    }

    /// The inflow is the same in both versions, though FMI 3's has two parts.
    fn model(&self, keys: &str) -> evenstep::Result<Model> {
        let inflow = ["'u'", "['u/4', '3*u/4']"][self.version - 2];
        let text = format!(
            "run = {{ dt = 0.125, duration = 2 }}\nparameters.k = 1\ninputs.u.default = 1\n\
             [blocks.a]\nkind = 'fmu'\nfile = 'tank.fmu'\nperiod = 0.25\ninputs.inflow = {inflow}\n{keys}"
        );
        fs::write(self.path("model.toml"), text).unwrap();
        Model::load(self.path("model.toml"))
    }

    fn start(&self, keys: &str) -> evenstep::Result<evenstep::Simulation> {
        self.model(keys)?.start(&Settings::new())
    }

    fn has_run(&self) -> bool {
        self.path("marker").exists()
    }
}

#[test]
fn every_type_of_variable_is_set_and_read() {
    for tank in [2, 3].map(Tank::new) {
        let keys =
            "inputs.open = 't < 1'\nparameters = { gain = '2*k', valves = 3 }\nstrings.label = ''";
        let model = tank.model(keys).unwrap();
        assert_eq!(
            model.signals(),
            ["u", "a.tank.level", "a.is_full", "a.steps[1]", "a.der_level"]
        );
        let described = inspect(&tank.path("tank.fmu"), &[]).unwrap();
        assert!(
            described.contains("h\u{f6}he") && described.contains("read as tank.der_level"),
            "{described}"
        );
        assert!(!tank.has_run());
        let run = model.run(&Settings::new().every(2)).unwrap();
        assert_eq!(
            run.signal("a.tank.level").unwrap(),
            [0.0, 1.5, 3.0, 4.5, 6.0, 6.0, 6.0, 6.0, 6.0]
        );
        assert_eq!(run.signal("a.is_full").unwrap()[..3], [0.0, 1.0, 1.0]);
        assert_eq!(run.signal("a.steps[1]").unwrap()[8], 8.0);

        // An output that follows an input at once shows that at the next call, unless the block says otherwise.
        assert_eq!(run.signal("a.der_level").unwrap()[..6], [6.0, 6.0, 6.0, 6.0, 6.0, 0.0]);
        let direct = tank.model(&format!("{keys}\nfeedthrough = true")).unwrap();
        assert_eq!(
            direct.run(&Settings::new().every(2)).unwrap().signal("a.der_level").unwrap()[3..5],
            [6.0, 0.0]
        );

        let chosen = tank
            .start("outputs = { n = 'number', h = 'tank.level' }\nstrings.label = 'k*2'")
            .unwrap();
        assert_eq!(chosen.values(), [1.0, 42.0, 3.0]);
        assert_eq!(
            tank.start("parameters.'tank.level' = 5").unwrap().get("a.tank.level").unwrap(),
            5.0
        );
    }
}

#[test]
fn an_fmu_closes_a_loop_and_each_member_has_its_own() {
    let tank = Tank::new(2);
    let text = "run = { dt = 0.25, steps = 8 }\nparameters.k = 2\nsystem.equations = 'u = 1 - a.tank.level'\n\
                blocks.a = { kind = 'fmu', file = 'tank.fmu', inputs.inflow = 'u', parameters.gain = 'k' }";
    fs::write(tank.path("loop.toml"), text).unwrap();
    let model = Model::load(tank.path("loop.toml")).unwrap();
    // Each step leaves 1 - k/4 of the error.
    let table = Sweep::new(&model, &Settings::new())
        .vary("k", "1,2,3".parse::<Values>().unwrap())
        .collect()
        .unwrap();
    assert_all_near(
        table.column("u").unwrap(),
        &[6561.0 / 65536.0, 1.0 / 256.0, 1.0 / 65536.0],
        1e-15,
    );
    assert_same_bits(&model, &Settings::new(), 8, "k", 2.0);
    let notes = Check::new(&model, &Settings::new()).finish().unwrap().notes;
    assert!(notes.iter().any(|note| note.contains("the FMU of `a` was not refined")), "{notes:?}");
    assert_refused(model.export(tank.path("m.c"), &Settings::new()), "the block `a` is an FMU");

    fs::write(tank.path("loop.toml"), text.replace("kind", "feedthrough = true, kind")).unwrap();
    assert_refused(
        Model::load(tank.path("loop.toml")).unwrap().start(&Settings::new()),
        "a loop with no state",
    );
}

#[test]
fn its_errors_and_warnings_come_with_its_own_words() {
    for tank in [2, 3].map(Tank::new) {
        let mut simulation = tank.start("parameters.limit = 0.6").unwrap();
        let error = simulation.step(16).unwrap_err();
        assert_eq!((error.kind(), error.tick()), (ErrorKind::FmuFailed, Some(6)));
        assert!(
            error.to_string().contains("the block `a`: at t = 0.75")
                && error.help().contains("the tank burst at 0.8 m"),
            "{error}"
        );
        assert!(simulation.step(1).is_err());
        let dry =
            after(&tank.model("parameters.gain = -2").unwrap(), &Settings::new(), 4).warnings();
        assert_eq!(
            dry,
            ["the FMU of `a` gave 2 warnings, of which the first is: the tank is dry at -0.5 m"]
        );

        // One member's failure leaves the others alone.
        let model = tank.model("parameters.limit = 'k'").unwrap();
        let table = Sweep::new(&model, &Settings::new())
            .vary("k", "1,3".parse::<Values>().unwrap())
            .collect()
            .unwrap();
        assert_eq!(table.is_ok(), [false, true]);

        assert_refused(tank.model("parameters.gian = 1"), "did you mean `gain`");
        assert_refused(tank.model("inputs.gain = 1"), "`gain` is no numeric input");
        assert_refused(tank.model("parameters.gain = [1, 2]"), "but the FMU's `gain` is a number");
        assert_refused(tank.model("outputs.x = 'label'"), "is no numeric variable");
        assert_refused(tank.start("parameters.valves = 1.5"), "cannot be 1.5");
    }
}

#[test]
fn what_it_cannot_do_is_said() {
    let tank = Tank::new(2);
    let mut simulation = tank.start("parameters.gain = 'k'").unwrap();
    assert_refused(simulation.try_checkpoint(), "rules out checkpoints");
    assert_refused(simulation.set_parameter("k", 2.0), "a parameter of an FMU");
    assert_refused(
        Run::new(simulation)
            .unwrap()
            .checkpoint(tank.path("c"))
            .write_file(tank.path("r.csv"))
            .finish(),
        "rules out checkpoints",
    );
    assert!(!tank.path("r.csv").exists());

    // A NaN is no value to hold.
    let mut model = fs::read_to_string(tank.path("model.toml")).unwrap();
    model = model.replace("inflow = 'u'", "inflow = 'sqrt(1 - t)'");
    fs::write(tank.path("model.toml"), model).unwrap();
    let model = Model::load(tank.path("model.toml")).unwrap();
    let mut csv = Vec::new();
    let run = Run::new(model.start(&Settings::new()).unwrap()).unwrap().write_csv(&mut csv);
    assert_refused(run.finish(), "`inflow` is NaN");
    // It is latched at 1.25, and given at 1.5. That tick has no row.
    assert!(String::from_utf8(csv).unwrap().lines().last().unwrap().starts_with("1.375,"));
    assert_refused(
        model.trimmed(&Trim::new()).and_then(|it| it.start(&Settings::new())),
        "cannot see into",
    );

    // A parameter that it does not read can change, and it goes on from where it was.
    let mut simulation = after(&tank.model("").unwrap(), &Settings::new(), 4);
    simulation.set_parameter("k", 2.0).unwrap();
    simulation.step(4).unwrap();
    assert_eq!(simulation.get("a.tank.level").unwrap(), 1.0);

    tank.pack("canBeInstantiatedOnlyOncePerProcess='true'", &[]);
    let model = tank
        .model("parameters.gain = 'k'\n[system]\nequations = \"x' = a.tank.level - x\"")
        .unwrap();
    model.run(&Settings::new()).unwrap();
    assert_refused(Check::new(&model, &Settings::new()).finish(), "only one instance at a time");
    let sweep =
        Sweep::new(&model, &Settings::new().threads(2)).vary("k", "1,2".parse::<Values>().unwrap());
    assert_eq!(sweep.collect().unwrap().column("a.tank.level").unwrap(), [2.0, 4.0]);
}

#[test]
fn a_bad_archive_is_refused_and_runs_nothing() {
    let tank = Tank::new(3);
    let description = tank.description("");
    let whole = fs::read(tank.path("tank.fmu")).unwrap();
    fs::write(tank.path("tank.fmu"), &whole[..whole.len() / 2]).unwrap();
    assert_refused(tank.model(""), "no FMU, or is damaged");
    tank.pack_only(&[("modelDescription.xml", &description[..description.len() - 30])]);
    assert_refused(tank.model(""), "modelDescription.xml is damaged");
    tank.pack_only(&[("modelDescription.xml", b"<fmiModelDescription fmiVersion='1.0'/>")]);
    assert_refused(tank.model(""), "export it as FMI 2 or 3");
    tank.pack_only(&[(
        "modelDescription.xml",
        b"<fmiModelDescription fmiVersion='2.0'><ModelExchange/></fmiModelDescription>",
    )]);
    assert_refused(tank.model(""), "export it for co-simulation");
    tank.pack_only(&[
        ("modelDescription.xml", &description),
        ("binaries/x86_64-windows/tank.dll", b"MZ"),
    ]);
    assert_refused(
        tank.start(""),
        "binaries for x86_64-windows, and this machine needs x86_64-linux",
    );
    tank.pack_only(&[
        ("modelDescription.xml", &description),
        ("binaries/x86_64-linux/tank.so", b"MZ"),
    ]);
    assert_refused(tank.start(""), "cannot load the FMU's library");
    let outside = tank.path("outside");
    for name in [format!("resources/../../..{}", outside.display()), outside.display().to_string()]
    {
        tank.pack("", &[(&name, b"")]);
        assert_refused(tank.start(""), "would land outside it");
    }
    assert!(!outside.exists() && !tank.has_run());
}

#[cfg(feature = "live")]
#[test]
fn a_log_runs_its_fmu_only_when_that_is_allowed() {
    let tank = Tank::new(3);
    let log = tank.path("a.mcap");
    let live = crate::live::unpaced(&tank.model("").unwrap(), &Settings::new());
    let summary = live.log(&log).start().unwrap().finish().unwrap();
    fs::remove_file(tank.path("marker")).unwrap();
    fs::remove_file(tank.path("tank.fmu")).unwrap();
    assert_refused(evenstep::Replay::open(&log, &Settings::new()), "--run-fmus");
    assert!(!tank.has_run());
    let replay = evenstep::Replay::open(&log, &Settings::new().run_logged_fmus()).unwrap();
    assert_eq!(replay.finish().unwrap().hash, summary.hash);
}

#[test]
fn our_own_plant_and_controller_give_the_whole_models_bits_and_resume() {
    let run = "run = { dt = 0.01, steps = 300 }";
    let plant = "parameters.k = 4\nsystem.equations = \"x'' = -k*x + u + noise()\\nx(0) = 1\\nwhen x < 0: x' = -0.8*x'\"";
    let control = "blocks.u = { kind = 'pid', period = 0.02, setpoint = 0.1, measurement = 'x', kp = 2, ki = 1 }";
    let whole = Model::parse(&format!("{run}\n{plant}\n{control}")).unwrap();
    let expected = whole.run(&Settings::new().set("k", 9.0)).unwrap();
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let open_loop = Model::parse(&format!("{run}\n{plant}\ninputs.u = {{}}")).unwrap();
    Export::new(&open_loop, &Settings::new()).fmi(2).write(path("plant.fmu")).unwrap();
    Export::new(&whole, &Settings::new()).block("u").write(path("control.fmu")).unwrap();
    let blocks = "blocks.p = { kind = 'fmu', file = 'plant.fmu', parameters.k = 9, inputs.u = 'c.u' }\n\
                  blocks.c = { kind = 'fmu', file = 'control.fmu', period = 0.02, feedthrough = true, inputs.x = 'p.x' }";
    fs::write(path("both.toml"), format!("{run}\n{blocks}")).unwrap();
    let both = Model::load(path("both.toml")).unwrap();
    let found = both.run(&Settings::new()).unwrap();
    for (own, imported) in [("x", "p.x"), ("x'", "p.x_dot"), ("u", "c.u")] {
        assert_eq!(found.signal(imported).unwrap(), expected.signal(own).unwrap());
    }

    let saved = after(&both, &Settings::new(), 101).checkpoint();
    let mut resumed = both.start(&Settings::new()).unwrap();
    resumed.restore(&saved).unwrap();
    resumed.step(199).unwrap();
    assert_eq!(resumed.hash(), found.summary().hash);
    Export::new(&open_loop, &Settings::new()).write(path("plant.fmu")).unwrap();
    assert_refused(
        Model::load(path("both.toml")).unwrap().start(&Settings::new()).unwrap().restore(&saved),
        "another model",
    );
}
