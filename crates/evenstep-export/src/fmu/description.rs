//! Prints `modelDescription.xml`, and FMI 3's `buildDescription.xml`.

use std::io;

use evenstep_diagnostics::printable;
use evenstep_fmi::Version;
use quick_xml::Writer;

use super::variables::{Interface, Role, Variable};
use super::{Outline, TOOL, wrapper};
use crate::Subject;

type Xml = Writer<Vec<u8>>;
type Attributes = Vec<(&'static str, String)>;

/// An element with all that it holds.
struct Element {
    name: &'static str,
    attributes: Attributes,
    children: Vec<Element>,
}

fn element<const N: usize>(name: &'static str, attributes: [(&'static str, &str); N]) -> Element {
    let attributes = attributes.map(|(key, value)| (key, value.to_owned())).into();
    Element { name, attributes, children: Vec::new() }
}

impl Element {
    fn with(mut self, key: &'static str, value: Option<impl ToString>) -> Element {
        self.attributes.extend(value.map(|value| (key, value.to_string())));
        self
    }

    fn holding(mut self, children: impl IntoIterator<Item = Element>) -> Element {
        self.children.extend(children);
        self
    }

    fn write(&self, xml: &mut Xml) -> io::Result<()> {
        let values =
            Vec::from_iter(self.attributes.iter().map(|(key, value)| (*key, printable(value))));
        let tag = xml
            .create_element(self.name)
            .with_attributes(values.iter().map(|(key, value)| (*key, value.as_str())));
        match self.children.is_empty() {
            true => tag.write_empty()?,
            false => tag.write_inner_content(|xml| {
                self.children.iter().try_for_each(|child| child.write(xml))
            })?,
        };
        Ok(())
    }

    fn to_document(&self) -> String {
        let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
        self.write(&mut xml).expect("memory can be written");
        let text = String::from_utf8(xml.into_inner()).expect("only text was written");
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{text}\n")
    }
}

fn number(value: f64) -> String {
    format!("{value:?}")
}

pub fn print(subject: &Subject, outline: &Outline, interface: &Interface, token: &str) -> String {
    let version = outline.version;
    let root = match version {
        Version::Two => element("fmiModelDescription", [("fmiVersion", "2.0"), ("guid", token)])
            .with("numberOfEventIndicators", Some(interface.indicators)),
        Version::Three => {
            element("fmiModelDescription", [("fmiVersion", "3.0"), ("instantiationToken", token)])
        }
    };
    let experiment =
        element("DefaultExperiment", [("startTime", &number(subject.program.clock.time_at(0)))])
            .with("stopTime", outline.end.map(number))
            .with("stepSize", Some(number(subject.step_length())));
    let categories =
        ["logStatusWarning", "logStatusError"].map(|name| element("Category", [("name", name)]));
    let variables = interface.variables.iter().enumerate();
    let variables = variables.map(|(reference, it)| variable(version, interface, reference, it));
    root.with("modelName", Some(outline.title))
        .with("description", subject.description.first())
        .with("generationTool", Some(TOOL))
        .with("variableNamingConvention", Some("flat"))
        .holding(interface.has_exchange.then(|| offer("ModelExchange", subject, version)))
        .holding([
            co_simulation(subject, version),
            element("LogCategories", []).holding(categories),
            experiment,
        ])
        .holding([element("ModelVariables", []).holding(variables), structure(version, interface)])
        .to_document()
}

/// What the two interfaces both say.
fn offer(interface: &'static str, subject: &Subject, version: Version) -> Element {
    let offer = element(interface, [("modelIdentifier", subject.stem)]);
    let able = Some("true");
    match version {
        Version::Two => {
            let file = element("File", [("name", &wrapper::file_name(subject.stem))]);
            offer
                .with("canNotUseMemoryManagementFunctions", able)
                .with("canGetAndSetFMUstate", able)
                .with("canSerializeFMUstate", able)
                .holding([element("SourceFiles", []).holding([file])])
        }
        Version::Three => offer
            .with("canGetAndSetFMUState", able)
            .with("canSerializeFMUState", able)
            .with("needsCompletedIntegratorStep", able.filter(|_| interface == "ModelExchange")),
    }
}

fn co_simulation(subject: &Subject, version: Version) -> Element {
    offer("CoSimulation", subject, version)
        .with("canHandleVariableCommunicationStepSize", Some("true"))
        .with(
            "fixedInternalStepSize",
            (version == Version::Three).then(|| number(subject.step_length())),
        )
}

fn variable(
    version: Version,
    interface: &Interface,
    reference: usize,
    variable: &Variable,
) -> Element {
    let (causality, variability) = match variable.role {
        Role::Time => ("independent", "continuous"),
        Role::Parameter(_) => ("parameter", "fixed"),
        Role::Calculated(_) => ("calculatedParameter", "fixed"),
        Role::Constant(_) => ("local", "constant"),
        Role::Input(_) => ("input", "continuous"),
        Role::Output { .. } => ("output", "continuous"),
        Role::State { .. } | Role::Derivative { .. } | Role::Indicator(_) => {
            ("local", "continuous")
        }
    };
    let remark = matches!(variable.role, Role::Constant(_))
        .then_some("Built into the code: export again to change it");
    let tag = |name| {
        element(
            name,
            [
                ("name", &variable.name),
                ("valueReference", &reference.to_string()),
                ("causality", causality),
                ("variability", variability),
            ],
        )
        .with("description", remark)
    };
    let state = if let Role::Derivative { of_variable, .. } = variable.role {
        Some(of_variable)
    } else {
        None
    };
    let start = variable.start.map(number);
    // Without this, a host may assume that no event makes a state jump.
    let is_state =
        matches!(variable.role, Role::State { .. } | Role::Output { is_state: true, .. });
    let reinit = (is_state && interface.indicators > 0).then_some("true");
    match version {
        // FMI 2 counts the variables from 1.
        Version::Two => tag("ScalarVariable").holding([element("Real", [])
            .with("start", start)
            .with("reinit", reinit)
            .with("derivative", state.map(|it| it + 1))]),
        Version::Three => {
            tag("Float64").with("start", start).with("reinit", reinit).with("derivative", state)
        }
    }
}

/// Lists the variables that the FMU computes. Each is said to depend on all that is given, unless it is a state.
fn structure(version: Version, interface: &Interface) -> Element {
    let unknowns = |name_in_3: &'static str, wanted: fn(Role) -> bool| {
        let variables = interface.variables.iter().enumerate().filter(|(_, it)| wanted(it.role));
        Vec::from_iter(variables.map(|(reference, it)| {
            let is_state =
                name_in_3 == "Output" && matches!(it.role, Role::Output { is_state: true, .. });
            let (tag, key, number) = match version {
                Version::Two => ("Unknown", "index", (reference + 1).to_string()),
                Version::Three => (name_in_3, "valueReference", reference.to_string()),
            };
            // Only model exchange shows a host the states, and so lets an output depend on its own.
            let own_state = if interface.has_exchange { number.as_str() } else { "" };
            element(tag, [(key, &number)]).with("dependencies", is_state.then_some(own_state))
        }))
    };
    let outputs = unknowns("Output", |role| matches!(role, Role::Output { .. }));
    let derivatives =
        unknowns("ContinuousStateDerivative", |role| matches!(role, Role::Derivative { .. }));
    let initial = unknowns("InitialUnknown", |role| {
        matches!(
            role,
            Role::Calculated(_)
                | Role::Output { .. }
                | Role::State { .. }
                | Role::Derivative { .. }
        )
    });
    let structure = element("ModelStructure", []);
    match version {
        Version::Two => {
            let groups =
                [("Outputs", outputs), ("Derivatives", derivatives), ("InitialUnknowns", initial)];
            let groups = groups.into_iter().filter(|(_, group)| !group.is_empty());
            structure.holding(groups.map(|(name, group)| element(name, []).holding(group)))
        }
        Version::Three => {
            let indicators = unknowns("EventIndicator", |role| matches!(role, Role::Indicator(_)));
            structure.holding([outputs, derivatives, initial, indicators].into_iter().flatten())
        }
    }
}

pub fn print_build(identifier: &str) -> String {
    let file = element("SourceFile", [("name", &wrapper::file_name(identifier))]);
    let files = element("SourceFileSet", [("language", "C99")]).holding([file]);
    let configuration =
        element("BuildConfiguration", [("modelIdentifier", identifier)]).holding([files]);
    element("fmiBuildDescription", [("fmiVersion", "3.0")]).holding([configuration]).to_document()
}
