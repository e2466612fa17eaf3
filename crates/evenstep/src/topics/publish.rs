//! `[publish]`: the messages that a live run sends to ROS 2.
//!
//! Their numbers are formulas of a row, as a picture's are, so they change no bit of the run.
#![cfg_attr(not(feature = "ros"), allow(dead_code))]

use evenstep_core::Time;
use evenstep_diagnostics::Result;
use evenstep_equations::SignalExpression;
use evenstep_ros::message::{Content, Encoder, FieldPath};

use super::{CLOCK, absolute_topic, link_type};
use crate::diagram::{KeyReader, TimeKey, read_period};
use crate::file::Cursor;
use crate::file::format::Scalar;
use crate::file::publish::{FieldValue, PublishTable};
use crate::file::several::Named;
use crate::pictures::read_formulas;

#[derive(Debug, Default)]
pub struct Publications {
    pub all: Vec<Publication>,
    /// Of all their fields. Each encoder knows the places of its own.
    pub formulas: Vec<SignalExpression>,
}

#[derive(Debug)]
pub struct Publication {
    pub topic: String,
    pub encoder: Encoder,
    /// The size of each message.
    pub bytes: usize,
    /// The name of its table.
    key: String,
    period: Option<TimeKey>,
}

impl Publications {
    pub fn read(
        at: &Cursor,
        tables: &Named<PublishTable>,
        reader: &KeyReader,
    ) -> Result<Publications> {
        let mut publications = Publications::default();
        for (key, table) in &tables.entries {
            let at = at.key(key);
            let topic = absolute_topic(&at, key)?;
            if topic == CLOCK || publications.all.iter().any(|other| other.topic == topic) {
                return Err(
                    at.error(format!("`{topic}` is published already"), "choose another name")
                );
            }
            let encoder = Encoder::new(&link_type(&at, &table.message_type, &table.definitions)?);
            let mut fields = FieldSetter { encoder, formulas: &mut publications.formulas, reader };
            for (name, value) in &table.fields {
                fields.set(&at.key("fields").key(name), name, value)?;
            }
            let encoder = fields.encoder;
            let trial = encoder
                .encode(0, &vec![0.0; publications.formulas.len()])
                .map_err(|error| at.place(error))?;
            let period = read_period(&at, [&table.rate, &table.period], reader.parameters)?;
            publications.all.push(Publication {
                topic,
                encoder,
                bytes: trial.len(),
                key: key.clone(),
                period,
            });
        }
        Ok(publications)
    }

    /// The signals that the formulas read, perhaps several times each.
    pub fn signal_names(&self) -> impl Iterator<Item = &str> {
        self.formulas.iter().flat_map(SignalExpression::inputs).map(|input| input.name.as_str())
    }
}

impl Publication {
    /// The ticks between its messages, if it says.
    pub fn period(&self, root: &Cursor, parameters: &[f64], dt: Time) -> Result<Option<u64>> {
        let Some(key) = &self.period else { return Ok(None) };
        let at = root.key("publish").key(&self.key);
        let period = key.positive(&at, &[parameters])?;
        match period.in_steps_of(dt) {
            Ok((ticks, true)) => Ok(Some(ticks)),
            _ => Err(at.key(key.key()).error(
                format!("this topic's period of {period} is not a whole number of steps of {dt}"),
                "change its rate, or the step",
            )),
        }
    }
}

struct FieldSetter<'a> {
    encoder: Encoder,
    formulas: &'a mut Vec<SignalExpression>,
    reader: &'a KeyReader<'a>,
}

impl FieldSetter<'_> {
    /// `name` is the field's whole path.
    fn set(&mut self, at: &Cursor, name: &str, value: &FieldValue) -> Result<()> {
        let scalar = match value {
            FieldValue::Fields(parts) => {
                return parts.iter().try_for_each(|(part, it)| {
                    self.set(&at.key(part), &format!("{name}.{part}"), it)
                });
            }
            FieldValue::Elements(elements) => {
                let mut elements = elements.iter().enumerate();
                return elements.try_for_each(|(index, it)| {
                    self.set(&at.item(index), &format!("{name}[{index}]"), it)
                });
            }
            FieldValue::Truth(truth) => Scalar::Number(f64::from(*truth)),
            FieldValue::Number(number) => Scalar::Number(*number),
            FieldValue::Text(text) => Scalar::Text(text.clone()),
        };
        let message = self.encoder.message_type();
        let path = message.find(name).map_err(|error| at.place(error))?;
        if path.is_keyed() {
            return Err(at.error(
                "a published element has an index, and is not picked by a name",
                "write a list, or `[0]`",
            ));
        }
        if let (Content::Text, Scalar::Text(text)) = (path.content, &scalar) {
            self.encoder.set_text(&path, text);
            return Ok(());
        }

        // A vector fills an array from its start.
        let formulas = read_formulas(at, &scalar, self.reader)?;
        let names = match (path.content, formulas.shape.is_number()) {
            (Content::Array(_), false) => {
                (0..formulas.elements.len()).map(|index| format!("{name}[{index}]")).collect()
            }
            (_, true) => vec![name.to_owned()],
            (_, false) => {
                return Err(at.error(
                    format!("this is {}, and `{name}` is one value", formulas.shape),
                    "give one element",
                ));
            }
        };
        let paths: Result<Vec<FieldPath>> =
            names.iter().map(|name| message.find_number(name)).collect();
        for (path, formula) in paths.map_err(|error| at.place(error))?.iter().zip(formulas.elements)
        {
            self.encoder.set_number(path, self.formulas.len());
            self.formulas.push(formula);
        }
        Ok(())
    }
}
