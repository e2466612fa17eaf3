//! Reads `modelDescription.xml`. Many FMUs that run well break the standard's schema, so it checks
//! only what it uses.

use std::collections::HashMap;
use std::io::BufRead;

use evenstep_diagnostics::{Error, Result};
use quick_xml::encoding::DecodingReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// The most numbers in one variable.
const MAX_ELEMENTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    Two,
    #[default]
    Three,
}

#[derive(Debug, Default)]
pub struct Description {
    pub version: Version,
    pub model_name: String,
    pub tool: String,
    /// The library refuses an instance that does not give it this text.
    pub(crate) token: String,
    pub co_simulation: Option<CoSimulation>,
    pub variables: Vec<Variable>,
    pub(crate) log_categories: Vec<String>,
}

#[derive(Debug)]
pub struct CoSimulation {
    /// The name of its library.
    pub identifier: String,
    /// Whether it can give its state as bytes, and take that back.
    pub(crate) can_save: bool,
    /// Whether its steps may differ in length, if only by rounding.
    pub(crate) takes_any_step: bool,
    pub allows_one_instance: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Causality {
    Parameter,
    Input,
    Output,
    Other,
}

/// A variable's type. An enumeration counts as the integer that stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float32,
    Float64,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Boolean,
    String,
    Binary,
    Clock,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// The number by which the library knows it.
    pub reference: u32,
    pub kind: Kind,
    pub causality: Causality,
    /// Whether it can be given a value before the start, as parameters and most states can.
    pub takes_start_value: bool,
    /// The length of each axis. A single number has none.
    pub lengths: Vec<usize>,
    /// These three are as they are written, or empty.
    pub start: String,
    pub unit: String,
    pub remark: String,
}

impl Version {
    pub fn number(self) -> u8 {
        match self {
            Version::Two => 2,
            Version::Three => 3,
        }
    }
}

impl Kind {
    fn of_element(name: &str, version: Version) -> Option<Kind> {
        Some(match name {
            "Float32" => Kind::Float32,
            "Float64" | "Real" => Kind::Float64,
            "Int8" => Kind::Int8,
            "UInt8" => Kind::UInt8,
            "Int16" => Kind::Int16,
            "UInt16" => Kind::UInt16,
            "Int32" | "Integer" => Kind::Int32,
            "UInt32" => Kind::UInt32,
            "Enumeration" if version == Version::Two => Kind::Int32,
            "Int64" | "Enumeration" => Kind::Int64,
            "UInt64" => Kind::UInt64,
            "Boolean" => Kind::Boolean,
            "String" => Kind::String,
            "Binary" => Kind::Binary,
            "Clock" => Kind::Clock,
            _ => return None,
        })
    }

    pub fn is_number(self) -> bool {
        !matches!(self, Kind::String | Kind::Binary | Kind::Clock)
    }
}

impl Variable {
    /// How many numbers it holds.
    pub fn size(&self) -> usize {
        self.lengths.iter().fold(1, |size, &length| length.saturating_mul(size))
    }
}

fn damaged(what: impl std::fmt::Display) -> Error {
    Error::input(format!("its modelDescription.xml is damaged: {what}"), "export the FMU again")
}

/// An element's attributes.
struct Attributes(HashMap<String, String>);

impl Attributes {
    fn of(element: &BytesStart) -> Result<Attributes> {
        let mut all = HashMap::new();
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(damaged)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(damaged)?;
            all.insert(attribute.key.0.to_owned(), value.into_owned());
        }
        Ok(Attributes(all))
    }

    fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    /// FMI 2 spells some of these `FMUstate`, and FMI 3 `FMUState`.
    fn is_true(&self, key: &str) -> bool {
        let mut named = self.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key));
        named.any(|(_, value)| ["true", "1"].contains(&value.trim()))
    }

    fn whole<T: std::str::FromStr>(&self, key: &str) -> Result<T> {
        let text = self.text(key);
        text.trim().parse().map_err(|_| damaged(format!("`{text}` is no {key}")))
    }
}

/// An axis whose length is the start value of another variable.
struct LinkedAxis {
    variable: usize,
    axis: usize,
    reference: u32,
}

#[derive(Default)]
struct Parser {
    description: Description,
    has_root: bool,
    linked_axes: Vec<LinkedAxis>,
}

impl Description {
    pub(crate) fn read(xml: impl BufRead) -> Result<Description> {
        let mut reader = Reader::from_reader(DecodingReader::new(xml));
        let mut parser = Parser::default();
        let mut buffer = Vec::new();
        let mut depth = 0;
        let mut is_in_variables = false;
        loop {
            buffer.clear();
            let event = reader.read_event_into(&mut buffer).map_err(damaged)?;
            match &event {
                Event::Decl(declaration) => declaration
                    .encoder()
                    .into_iter()
                    .for_each(|it| reader.get_mut().set_encoding(it)),
                Event::Start(element) | Event::Empty(element) => {
                    let name = element.name().0;
                    if depth <= 1 {
                        is_in_variables = name == "ModelVariables";
                        parser.read_heading(name, &Attributes::of(element)?)?;
                    } else if is_in_variables && depth == 2 {
                        parser.read_variable(name, &Attributes::of(element)?)?;
                    } else if is_in_variables && depth == 3 {
                        parser.read_detail(name, &Attributes::of(element)?)?;
                    } else if name == "Category" {
                        let category = Attributes::of(element)?.text("name").to_owned();
                        parser.description.log_categories.push(category);
                    }
                    depth += usize::from(matches!(event, Event::Start(_)));
                }
                Event::End(_) => depth -= 1,
                Event::Eof if depth > 0 || !parser.has_root => {
                    return Err(damaged("it is cut short"));
                }
                Event::Eof => return parser.finish(),
                _ => {}
            }
        }
    }
}

impl Parser {
    fn read_heading(&mut self, element: &str, attributes: &Attributes) -> Result<()> {
        let description = &mut self.description;
        match element {
            "fmiModelDescription" => {
                let version = attributes.text("fmiVersion").trim();
                description.version = match version.split('.').next() {
                    Some("2") => Version::Two,
                    Some("3") => Version::Three,
                    _ => {
                        let message = format!("it is of FMI version `{version}`");
                        return Err(Error::input(message, "export it as FMI 2 or 3"));
                    }
                };
                let token = match description.version {
                    Version::Two => "guid",
                    Version::Three => "instantiationToken",
                };
                description.token = attributes.text(token).to_owned();
                description.model_name = attributes.text("modelName").to_owned();
                description.tool = attributes.text("generationTool").to_owned();
                self.has_root = true;
            }
            "CoSimulation" => {
                description.co_simulation = Some(CoSimulation {
                    identifier: attributes.text("modelIdentifier").to_owned(),
                    can_save: attributes.is_true("canGetAndSetFMUState")
                        && attributes.is_true("canSerializeFMUState"),
                    takes_any_step: attributes.is_true("canHandleVariableCommunicationStepSize"),
                    allows_one_instance: attributes.is_true("canBeInstantiatedOnlyOncePerProcess"),
                })
            }
            _ => {}
        }
        Ok(())
    }

    /// In FMI 2 the type and the start value follow, in an element of their own.
    fn read_variable(&mut self, element: &str, attributes: &Attributes) -> Result<()> {
        let causality = match attributes.text("causality") {
            "parameter" => Causality::Parameter,
            "input" => Causality::Input,
            "output" => Causality::Output,
            _ => Causality::Other,
        };
        let is_fixed_by_author = attributes.text("variability") == "constant"
            || attributes.text("causality") == "structuralParameter";
        let is_given = causality == Causality::Parameter
            || ["exact", "approx"].contains(&attributes.text("initial"));
        let version = self.description.version;
        self.description.variables.push(Variable {
            name: attributes.text("name").to_owned(),
            reference: attributes.whole("valueReference")?,
            kind: Kind::of_element(element, version).unwrap_or(Kind::Binary),
            causality,
            takes_start_value: is_given && !is_fixed_by_author && causality != Causality::Input,
            lengths: Vec::new(),
            start: attributes.text("start").to_owned(),
            unit: attributes.text("unit").to_owned(),
            remark: attributes.text("description").to_owned(),
        });
        Ok(())
    }

    /// Reads an element inside the last variable.
    fn read_detail(&mut self, element: &str, attributes: &Attributes) -> Result<()> {
        let Description { variables, version, .. } = &mut self.description;
        let place = variables.len() - 1;
        let variable = &mut variables[place];
        if let Some(kind) = Kind::of_element(element, *version) {
            variable.kind = kind;
            variable.start = attributes.text("start").to_owned();
            variable.unit = attributes.text("unit").to_owned();
        } else if *version == Version::Two {
            // It has no arrays, and its functions move one value whatever else the description says.
        } else if element == "Start" {
            variable.start = attributes.text("value").to_owned();
        } else if element == "Dimension" && attributes.text("start").is_empty() {
            let reference = attributes.whole("valueReference")?;
            let axis = variable.lengths.len();
            self.linked_axes.push(LinkedAxis { variable: place, axis, reference });
            variable.lengths.push(0);
        } else if element == "Dimension" {
            variable.lengths.push(attributes.whole("start")?);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Description> {
        let variables = &mut self.description.variables;
        let lengths =
            variables.iter().filter_map(|it| Some((it.reference, it.start.parse().ok()?)));
        let lengths: HashMap<u32, usize> = lengths.collect();
        for LinkedAxis { variable, axis, reference } in self.linked_axes {
            let variable = &mut variables[variable];
            let missing = || damaged(format!("nothing gives the length of `{}`", variable.name));
            variable.lengths[axis] = *lengths.get(&reference).ok_or_else(missing)?;
        }
        match variables.iter().find(|variable| variable.size() > MAX_ELEMENTS) {
            Some(variable) => Err(Error::input(
                format!("its variable `{}` has over {MAX_ELEMENTS} elements", variable.name),
                "export it with a smaller one",
            )),
            None => Ok(self.description),
        }
    }
}
