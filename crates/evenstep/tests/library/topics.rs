//! Topics as inputs, and the keys of live ones. `.ci/through_rosbags.py` tests bags against their usual writer.

use std::fs;

use evenstep::{Model, Settings};
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, with_files};

/// A record of a PX4 log.
fn record(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u16).to_le_bytes()[..], &[kind], &body].concat()
}

/// Sample n is taken at 100 + n/10 s, and published 30 ms later. Instance 1 has the id 7, and values of 10 n.
fn sample(id: u16, number: u64) -> Vec<u8> {
    let taken = 100_000_000 + 100_000 * number;
    let value = number as f32 * if id == 7 { 10.0 } else { 1.0 };
    let axes = [[1, 0xff], [number as u8, 0xff]].concat();
    record(
        b'D',
        &[
            &id.to_le_bytes(),
            &(taken + 30_000).to_le_bytes(),
            &taken.to_le_bytes(),
            &axes,
            &value.to_le_bytes(),
            &f32::NAN.to_le_bytes(),
        ],
    )
}

fn px4_log(samples: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let start = [
        b"ULog\x01\x12\x35\x01\0\0\0\0\0\0\0\0".to_vec(),
        record(b'F', &[b"gyro:uint64_t timestamp;uint64_t timestamp_sample;axis[2] axes;float x;float unused;uint8_t[4] _padding0;"]),
        record(b'F', &[b"axis:int8_t clips;uint8_t[1] _padding0;"]),
        record(b'A', &[&[0, 3, 0], b"gyro"]),
        record(b'A', &[&[1, 7, 0], b"gyro"]),
    ];
    start.into_iter().chain(samples).flatten().collect()
}

fn flight(bytes: &[u8], keys: &str) -> (evenstep::Result<Model>, TempDir) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("a.ulg"), bytes).unwrap();
    let text = format!(
        "run = {{ dt = 0.1, steps = 4, origin = 100 }}\n[inputs.g]\nfile = 'a.ulg'\n{keys}"
    );
    fs::write(folder.path().join("m.toml"), text).unwrap();
    (Model::load(folder.path().join("m.toml")), folder)
}

fn values(bytes: &[u8], keys: &str) -> Vec<f64> {
    let (model, _folder) = flight(bytes, keys);
    model.unwrap().run(&Settings::new()).unwrap().signal("g").unwrap().to_vec()
}

fn two_gyros() -> Vec<u8> {
    px4_log((0..5).flat_map(|number| [sample(3, number), sample(7, number)]))
}

#[test]
fn a_px4_topic_has_its_instances_its_two_clocks_and_its_nested_types() {
    let log = two_gyros();
    assert_eq!(values(&log, "column = 'x'"), [0.0, 0.0, 1.0, 2.0, 3.0]);
    let sampled = "topic = 'gyro'\ntime = 'timestamp_sample'";
    assert_eq!(
        values(&log, &format!("{sampled}\ninstance = 1\ncolumn = 'x'")),
        [0.0, 10.0, 20.0, 30.0, 40.0]
    );
    assert_eq!(
        values(&log, &format!("{sampled}\ncolumn = 'axes[1].clips'\narrival = 'log_time'")),
        [0.0, 0.0, 1.0, 2.0, 3.0]
    );
    assert_eq!(
        values(&log, &format!("{sampled}\ncolumn = 'x'\nkeep = 'x != 2 and row < 4'")),
        [0.0, 1.0, 1.0, 3.0, 3.0]
    );
    assert_eq!(flight(&log, "").0.unwrap().signals(), ["g.axes_0_clips", "g.axes_1_clips", "g.x"]);
}

#[test]
fn a_px4_log_is_read_up_to_a_cut_and_past_a_garbled_stretch() {
    let marker = record(b'S', &[b"\x2f\x73\x13\x20\x25\x0c\xbb\x12"]);
    let garbled =
        px4_log([sample(3, 0), sample(3, 1), vec![9; 40], marker, sample(3, 4)].into_iter());
    let whole = px4_log((0..4).map(|number| sample(3, number)));
    let keys = "column = 'x'\ntime = 'timestamp_sample'";
    for (log, expected, note) in [
        (&whole[..whole.len() - 5], [0.0, 1.0, 2.0, 2.0, 2.0], "was cut short"),
        (&garbled, [0.0, 1.0, 1.0, 1.0, 4.0], "is garbled in 1 place"),
    ] {
        assert_eq!(values(log, keys), expected);
        let (model, _folder) = flight(log, keys);
        assert!(model.unwrap().start(&Settings::new()).unwrap().notes().concat().contains(note));
    }
}

#[test]
fn a_wrong_key_of_a_logged_topic_is_named() {
    for (keys, expected) in [
        ("topic = 'gyros'", "did you mean `gyro`?"),
        ("instance = 2", "are numbered 0 and 1"),
        ("column = 'unused'", "a finite `unused`"),
        ("column = 2", "have names, and no numbers"),
        ("sheet = 1", "`sheet` is for a table"),
        ("type = 'std_msgs/Float64'", "has the type gyro"),
        ("time_unit = 'days'\ntime = 'timestamp'", "thousands of years"),
        ("time_unit = 'mm:ss'\ntime = 'timestamp'", "a message's time is a number"),
        ("keep = 'x < 0'", "`keep` rejects every message"),
    ] {
        assert_refused(flight(&two_gyros(), keys).0, expected);
    }
    assert_refused(flight(b"t,x\n0,1\n", "topic = 'gyro'").0, "is for a ROS 2 bag or a PX4 log");
}

#[test]
#[cfg(feature = "live")]
fn our_own_log_is_an_input_with_the_bits_of_its_rows() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.mcap");
    let text = "run = { dt = '1/60', start = 3, steps = 200 }\nsystem.equations = \"v = [x, 2*x]\\nx'' = -x\\nx(0) = 1\"";
    let model = Model::parse(text).unwrap();
    let live = evenstep::Live::new(&model, &Settings::new()).unwrap().speed(f64::INFINITY);
    live.log(&path).start().unwrap().finish().unwrap();
    let input =
        format!("[inputs.log]\nfile = {path:?}\ncolumns = {{ speed = \"x'\", twice = 'v[1]' }}");
    let again = crate::run(&format!("run = {{ dt = '1/60', start = 3, steps = 200 }}\n{input}"));
    let first = crate::run(text);
    assert_eq!(again.signal("log.speed").unwrap(), first.signal("x'").unwrap());
    assert_eq!(again.signal("log.twice").unwrap(), first.signal("v[1]").unwrap());
}

#[test]
fn live_topics_are_checked_with_the_model_and_change_no_bit() {
    let plant = "run = { dt = 0.01, steps = 5 }\nsystem.equations = \"x' = 1 - x\"\n";
    let read = |keys: &str| {
        with_files(&format!("{plant}{keys}"), &[("Wheel.msg", "float32[2] speeds\nstring name")]).0
    };
    let wheel = "type = 'robot/Wheel'\ndefinitions = ['Wheel.msg']";
    let publishing =
        read(&format!("[publish.a]\n{wheel}\nfields = {{ speeds = '[x, 2*x]', name = 'left' }}"))
            .unwrap();
    let hash = |model: Model| crate::after(&model, &Settings::new(), 5).hash();
    assert_eq!(hash(publishing), hash(read("").unwrap()));
    assert_eq!(
        read(&format!("[inputs.w]\ntopic = 'a'\n{wheel}")).unwrap().signals(),
        ["x", "w.speeds_0", "w.speeds_1"]
    );

    let vector = read(&format!("[inputs.w]\ntopic = 'a'\n{wheel}\ncolumn = 'speeds'")).unwrap();
    assert_eq!(vector.signals(), ["x", "w[0]", "w[1]"]);

    for (keys, expected) in [
        ("[inputs.u]\ntopic = '/a'", "needs its type"),
        ("[inputs.u]\ntype = 'std_msgs/Float64'", "`type` needs a topic"),
        ("[inputs.u]\ntopic = '/a b'\ntype = 'std_msgs/Float64'", "cannot be called"),
        (
            "[inputs.u]\ntopic = '/a'\ntype = 'robot/Wheel'",
            "no definition of the type robot/msg/Wheel",
        ),
        ("[inputs.u]\ntopic = '/a'\ntype = 'std_msgs/String'\ncolumn = 'data'", "is text"),
        ("[publish.clock]\ntype = 'std_msgs/Float64'", "published already"),
        ("[publish.a]\ntype = 'std_msgs/Float64'\nfields.date = 'x'", "did you mean `data`?"),
        ("[publish.a]\ntype = 'std_msgs/Float64'\nfields.data = 'y'", "`y`"),
        ("[publish.a]\ntype = 'std_msgs/Float64'\nrate = 10", "a rate needs its unit"),
        (&format!("[publish.a]\n{wheel}\nfields.speeds = [1, 2, 3]"), "no element 2"),
    ] {
        assert_refused(read(keys), expected);
    }
}
