//! Checks a model file's tables, and builds a [`Model`] from them.
//!
//! The order matters, because the plant and the diagram read each other's signals. The diagram
//! first declares the names of its outputs. The plant's equations are parsed against those, and the
//! diagram's own expressions are parsed last, when every signal has a name.

use std::sync::Arc;

use evenstep_core::Time;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{MOVED_DELAYS, ParameterScope, System, is_internal};
use evenstep_particles::internal::Readable;

use super::exact::Exact;
use super::{Contents, Model, NamedMethod, PlantText, Trimming, check_every};
use crate::diagram::{DeclaredDiagram, KeyReader, PlantSignals};
use crate::file::diagram::DiagramTables;
use crate::file::format::{ModelFile, Scalar};
use crate::file::{self, Cursor, Source};
use crate::parameters::Parameters;
use crate::pictures::Pictures;
use crate::scene::{Constraints, SceneTables};
use crate::settings::{Settings, find_method};
use crate::tables::Tables;
use crate::timing::{Lengths, read_count, read_time};
use crate::topics::Publications;

impl Model {
    pub(crate) fn from_source(source: Source) -> Result<Model> {
        Model::with_sizes(source, &[])
    }

    /// The model with the keys of one of its [scenarios](Model::scenarios), in place of any other's.
    pub fn scenario(&self, name: &str) -> Result<Model> {
        let mut source = self.contents.source.duplicate();
        source.scenario = Some(name.to_owned());
        Model::from_source(source)
    }

    /// The model in each of its scenarios; or itself, if it has none or is in one already.
    pub(crate) fn variants(&self) -> Result<Vec<Model>> {
        match self.scenarios() {
            names @ [_, ..] if self.contents.source.scenario.is_none() => {
                let read = |name: &String| self.scenario(name).map_err(|it| in_scenario(it, name));
                names.iter().map(read).collect()
            }
            _ => Ok(vec![self.clone()]),
        }
    }

    /// Says which scenario an error is about, if the model is in one.
    pub(crate) fn in_own_scenario(&self, error: Error) -> Error {
        self.contents.source.scenario.iter().fold(error, |error, name| in_scenario(error, name))
    }

    /// This model; or if the settings change a range, an index or a shape, the model read again.
    pub(crate) fn sized_for(&self, settings: &Settings) -> Result<Model> {
        let Contents { source, parameters, .. } = &*self.contents;
        match parameters.is_resized_by(source, &settings.parameters) {
            true => Model::with_sizes(source.duplicate(), &settings.parameters),
            false => Ok(self.clone()),
        }
    }

    /// Ranges and indices read the parameters with these `replacements`.
    fn with_sizes(mut source: Source, replacements: &[(String, Scalar)]) -> Result<Model> {
        let ModelFile {
            run,
            parameters,
            tables,
            system,
            space,
            particles,
            forces,
            contacts,
            obstacles,
            rods,
            pins,
            inputs,
            mut blocks,
            metrics,
            exact,
            plots,
            drawing,
            publish,
            trim,
            scenarios,
            part_equations,
            ..
        } = file::read(&mut source)?;

        // Read `[run]`.
        let lengths = Lengths::read(&source, &run)?;
        let start = read_time(&source, &run.start)?.unwrap_or(Time::ZERO);
        let every = read_count(&source, &run.every)?;
        let mut method = None;
        if let Some(name) = &run.method {
            let found =
                find_method(name.get_ref()).map_err(|error| source.place(error, name.span()))?;
            method = found.map(|method| NamedMethod { method, span: name.span() });
        }

        // Read what every expression can name: the tables and the parameters.
        let root = Cursor::new(&source);
        let mut scope = ParameterScope::default();
        source.prefixes().chain([MOVED_DELAYS]).for_each(|prefix| scope.add_part(prefix));
        let tables = Tables::read(&source, &tables, &mut scope)?;
        let mut parameters = Parameters::read(&source, &parameters, scope, replacements)?;
        if !replacements.is_empty() {
            parameters.with(&source, replacements)?.evaluate(&source)?;
        }
        parameters.open_to_run(&source, run.seed.as_ref())?;
        let own = system.map(|system| system.equations);

        // Add the parts and the continuous blocks to the plant, and name the signals that the others give.
        let equations =
            PlantText::new(&source, own, part_equations, &mut blocks, &mut parameters.names)?;
        let text = equations.all();
        let mut declared = DeclaredDiagram::read(
            &source,
            DiagramTables { inputs, blocks, metrics },
            &run.origin,
            &parameters.names,
            text,
        )?;
        if let Some(text) = text {
            declared.add_delays(text, &parameters.names);
        }
        let held = declared.held();

        // Read the particles. Tables that only make sense with particles are refused without them.
        let constraints = Constraints::new(obstacles, contacts, rods, pins);
        let key_needing_particles = space
            .as_ref()
            .map(|_| "space")
            .or(forces.first().map(|_| "forces"))
            .or(constraints.first_key());
        let scene = match (particles.is_empty(), key_needing_particles) {
            (false, _) => Some(SceneTables::read(
                &source,
                space.unwrap_or_default(),
                particles,
                forces,
                constraints,
            )?),
            (true, Some(key)) => {
                return Err(root.key(key).error(
                    "the model has no particles",
                    "add a [[particles]] table, or remove this",
                ));
            }
            (true, None) if text.is_none() && declared.is_empty() => {
                return Err(source.place(file::no_equations(), 0..0));
            }
            (true, None) => None,
        };

        // Parse the equations, which may read the signals of the diagram and of the particles.
        let system = match (text, &scene) {
            (None, _) => System::empty(&parameters.names),
            (Some(text), None) => System::parse(text, &parameters.names, &held),
            (Some(text), Some(_)) => System::parse(text, &parameters.names, &Readable(held)),
        };
        let system = system.map_err(|problem| equations.error(&source, problem))?;
        if let Some((every, key)) = every.zip(run.every.as_ref()) {
            check_every(every, &system).map_err(|error| source.place(error, key.span()))?;
        }

        // Number the signals, and parse the expressions of the blocks and metrics.
        let mut signals = system.signals().to_vec();
        if let Some(scene) = &scene {
            signals.extend(scene.signals(&source, &parameters.names)?);
        }
        let plant =
            PlantSignals { names: &signals, system: &system, has_particles: scene.is_some() };
        let diagram = declared.complete(&source, &parameters.names, plant, |problem| {
            equations.error(&source, problem)
        })?;
        if scene.is_some() && !drawing.is_empty() {
            let help = "remove [[drawing]]; reports and the viewer draw the particles themselves";
            return Err(root.key("drawing").error("a model with particles has no drawing", help));
        }
        let mut pictures = Pictures::default();
        let mut publications = Publications::default();
        if !plots.is_empty() || !drawing.is_empty() || !publish.entries.is_empty() {
            let reader = KeyReader::new(&parameters.names, &plant, &diagram.held);
            pictures = Pictures::read(&root, &plots, &drawing, &reader)?;
            publications = Publications::read(&root.key("publish"), &publish, &reader)?;
        }
        let first_held = signals.len();
        signals.extend_from_slice(&diagram.held);
        let mut contents = Contents {
            signal_numbers: signals.iter().cloned().zip(0..).collect(),
            record: (0..signals.len()).filter(|&signal| !is_internal(&signals[signal])).collect(),
            names_record: run.record.is_some(),
            records_frames: run.record.is_none() && scene.is_some(),
            source,
            parameters,
            tables,
            lengths,
            start,
            every,
            equations,
            system,
            scene,
            diagram,
            exact: Exact::default(),
            pictures: Pictures::default(),
            publications: Publications::default(),
            trimming: None,
            scenarios: scenarios.entries.into_iter().map(|(name, _)| name).collect(),
            first_held,
            method,
            signals,
            shown_signals: None,
        };

        // `record` and `[exact]` name signals, so they come last.
        if let Some(names) = &run.record {
            contents.record = contents.read_record(names)?;
        }
        pictures.signals =
            contents.number_signals(pictures.signal_names().chain(publications.signal_names()));
        contents.publications = publications;
        contents.pictures = pictures;
        if contents.signals.iter().any(|name| is_internal(name)) {
            let shown = contents.signals.iter().filter(|name| !is_internal(name));
            contents.shown_signals = Some(shown.cloned().collect());
        }
        contents.exact = Exact::read(&contents, exact)?;
        contents.trimming = trim.map(|table| Trimming::read(&contents, table)).transpose()?;
        Ok(Model { contents: Arc::new(contents) })
    }
}

fn in_scenario(error: Error, name: &str) -> Error {
    error.within(&format!("in the scenario `{name}`"))
}
