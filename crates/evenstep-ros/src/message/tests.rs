use std::sync::Arc;

use evenstep_data::ATTOS;

use super::{Decoder, Definitions, Encoder, MessageType, Serialisation};

const SAMPLE: &str = "\
int8 small  # = not a constant
int32 LIMIT = 3
string name
float64[] wide
Inner[2] pair
builtin_interfaces/Duration lag
================================================================================
MSG: demo/Inner
bool flag true
uint16 count 7
";

const SAMPLE_IN_IDL: &str = r#"================================================================================
IDL: demo/msg/Sample
#include "demo/msg/Inner.idl"
module demo { module msg {
  typedef demo::msg::Inner demo__msg__Inner;
  typedef demo__msg__Inner demo__msg__Inner__2[2];
  module Sample_Constants { const string WORD = "a;\"}"; };
  @verbatim (language="comment", text="a ) bracket" "\n")
  struct Sample {
    @default (value=(1)) int8 small; // a remark
    string<10> name; /* and } another */
    sequence<double, 5> wide;
    demo__msg__Inner__2 pair;
    builtin_interfaces::msg::Duration lag;
  };
  struct Inner { boolean flag; unsigned short count; };
}; };
"#;

const FIELDS: [&str; 6] = ["small", "wide[0]", "wide[1]", "pair[1].flag", "pair[1].count", "lag"];

fn linked(text: &str) -> evenstep_diagnostics::Result<Arc<MessageType>> {
    let mut definitions = Definitions::default();
    definitions.add_bundle("demo/msg/Sample", text)?;
    definitions.link("demo/Sample")
}

/// Laid out by hand, from the rules of CDR. Each number is given from its high byte down.
fn sample_bytes(is_big_endian: bool) -> Vec<u8> {
    let gap = |count: usize| vec![0xee; count];
    let number = |bytes: &[u8]| match is_big_endian {
        true => bytes.to_vec(),
        false => bytes.iter().rev().copied().collect(),
    };
    let parts = [
        vec![0, u8::from(!is_big_endian), 0, 0],
        [vec![0xfe], gap(3)].concat(),
        [number(&[0, 0, 0, 6]), b"robot\0".to_vec(), gap(2)].concat(),
        [number(&[0, 0, 0, 1]), gap(4), number(&0.1_f64.to_be_bytes())].concat(),
        [vec![0], gap(1), number(&[0, 7]), vec![1], gap(1), number(&[1, 2])].concat(),
        [number(&(-2_i32).to_be_bytes()), number(&750_000_000_u32.to_be_bytes())].concat(),
    ];
    parts.concat()
}

fn decoded(
    message: &Arc<MessageType>,
    names: &[&str],
    bytes: &[u8],
) -> Result<String, &'static str> {
    let mut decoder = Decoder::new(message, Serialisation::Cdr);
    let columns = Vec::from_iter(
        names.iter().map(|name| decoder.choose(&message.find_number(name).unwrap())),
    );
    decoder.decode(bytes)?;
    Ok(format!("{:?}", Vec::from_iter(columns.into_iter().map(|column| decoder.number(column)))))
}

#[test]
fn both_languages_and_both_byte_orders_give_the_same_values() {
    for (text, is_big_endian) in [(SAMPLE, false), (SAMPLE, true), (SAMPLE_IN_IDL, false)] {
        let found = decoded(&linked(text).unwrap(), &FIELDS, &sample_bytes(is_big_endian));
        assert_eq!(found.unwrap(), "[-2.0, 0.1, NaN, 1.0, 258.0, -1.25]");
    }
}

#[test]
fn an_encoded_message_has_the_same_layout_and_its_defaults() {
    let message = linked(SAMPLE).unwrap();
    let mut encoder = Encoder::new(&message);
    for (place, name) in
        ["small", "wide[0]", "pair[0].flag", "pair[1].count", "lag"].iter().enumerate()
    {
        encoder.set_number(&message.find(name).unwrap(), place);
    }
    encoder.set_text(&message.find("name").unwrap(), "robot");
    let expected = sample_bytes(false)[4..]
        .iter()
        .map(|&byte| if byte == 0xee { 0 } else { byte })
        .collect::<Vec<_>>();
    assert_eq!(encoder.encode(0, &[-2.4, 0.1, 0.0, 257.6, -1.25]).unwrap(), expected);

    encoder.set_number(&message.find("wide[999999999]").unwrap(), 0);
    assert!(encoder.encode(0, &[0.0; 5]).is_err());
}

#[test]
fn every_built_in_type_links_and_reads_what_it_writes() {
    let names = include_str!("built_in.msg").lines().filter_map(|line| line.strip_prefix("MSG: "));
    assert!(names.clone().count() > 100);
    assert!(Definitions::default().link("sensor_msgs/Imu").unwrap().header_stamp().is_some());
    for name in names {
        let message = Definitions::default().link(name).unwrap();
        let bytes = [
            vec![0, 1, 0, 0],
            Encoder::new(&message).encode(1_700_000_000_000_000_001, &[]).unwrap(),
        ]
        .concat();
        let mut decoder = Decoder::new(&message, Serialisation::Cdr);
        let stamp = message.header_stamp().map(|path| decoder.choose(&path));
        decoder.decode(&bytes).unwrap();
        assert!(stamp.is_none_or(
            |it| decoder.attos(it, ATTOS) == Some(1_700_000_000_000_000_001_000_000_000)
        ));
        assert!(decoder.decode(&bytes[..bytes.len() - 1]).is_err(), "{name}");
    }
}

#[test]
fn an_element_is_picked_by_its_name_wherever_it_stands() {
    let text = "string[] name ['a, b', \"elbow\", '']\nint16[] position [1, 2, 3]\nLink[2] links\n===\nMSG: demo/Link\nint8 value 5\nstring frame map";
    let message = linked(text).unwrap();
    let mut encoder = Encoder::new(&message);
    encoder.set_text(&message.find("links[1].frame").unwrap(), "base");
    encoder.set_number(&message.find("links[1].value").unwrap(), 0);
    let bytes = [vec![0, 1, 0, 0], encoder.encode(0, &[6.0]).unwrap()].concat();
    let names = [
        "position[name=elbow]",
        "position[name = 'a, b']",
        "position[name=knee]",
        "links[frame=map].value",
        "links[frame=base].value",
        "position[2]",
    ];
    assert_eq!(decoded(&message, &names, &bytes).unwrap(), "[2.0, 1.0, NaN, 5.0, 6.0, 3.0]");
    assert!(
        message
            .find("position[value=1]")
            .unwrap_err()
            .message()
            .contains("cannot be searched by `value`")
    );
}

#[test]
fn a_length_that_lies_is_refused_with_no_allocation() {
    for text in [
        "uint64[] a\nint8 b",
        "string[] a\nint8 b",
        "std_msgs/Empty[] a\nint8 b",
        "wstring a\nint8 b",
    ] {
        let mut decoder = Decoder::new(&linked(text).unwrap(), Serialisation::Cdr);
        let bytes = [&[0, 1, 0, 0, 0xff, 0xff, 0xff, 0xff][..], &[0; 64]].concat();
        let used = allocation_counter::measure(|| assert!(decoder.decode(&bytes).is_err()));
        assert_eq!(used.count_total, 0);
    }
    let longer = [sample_bytes(false), vec![1; 8]].concat();
    assert_eq!(decoded(&linked(SAMPLE).unwrap(), &[], &longer), Err("is longer than its type"));
}

#[test]
fn what_is_wrong_with_a_name_or_a_definition_is_said() {
    let message = linked(SAMPLE).unwrap();
    let names = [
        ("pairs[1].count", "did you mean `pair[1].count`?"),
        ("pair[1].cuont", "did you mean `pair[1].count`?"),
        ("pair[2].count", "has no element 2"),
        ("pair.count", "as in `pair[0]`"),
        ("pair[0]", "its fields are `pair[0].flag` and `pair[0].count`"),
        ("name", "is text, not a number"),
        ("wide", "is an array, not a number"),
        ("LIMIT", "unknown field"),
    ];
    let definitions = [
        ("float x", "such as float64"),
        ("Other x", "no definition of the type demo/msg/Other"),
        ("std_msgs/Heder h", "did you mean std_msgs/msg/Header?"),
        ("Sample[] inner", "holds itself"),
        ("int8 a\nfloat64", "line 2 is no field"),
        ("int8[0] a", "line 1 is no field"),
    ];
    let of_names = names.map(|(name, expected)| (message.find_number(name).unwrap_err(), expected));
    let of_definitions = definitions.map(|(text, expected)| (linked(text).unwrap_err(), expected));
    for (error, expected) in of_names.into_iter().chain(of_definitions) {
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_type_that_doubles_at_each_level_is_listed_in_bounded_time() {
    let level = |at: usize| format!("===\nMSG: demo/L{at}\nL{0} a\nL{0} b\n", at + 1);
    let text =
        format!("L0 top\n{}===\nMSG: demo/L50\nint8 leaf", String::from_iter((0..50).map(level)));
    for text in [text.clone(), text.replace("leaf", "_padding0")] {
        assert_eq!(linked(&text).unwrap().list(1).len(), 10_000);
    }
}
