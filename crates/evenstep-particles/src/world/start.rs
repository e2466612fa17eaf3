//! Builds a [`World`] at tick 0 from a scene, checking each part on the way.

use std::sync::{Mutex, OnceLock};

use evenstep_core::internal::{Clock, Explicit, Layout};
use evenstep_core::{Method, Time};
use evenstep_equations::{Coupled, InputSignals, System};
use evenstep_tape::{Backend, Buffer};

use super::attachments::Attachments;
use super::driving::Forecast;
use super::dynamics::{Constants, Dynamics, WantedTotals};
use super::rotation::Rotation;
use super::stepping::Engine;
use super::wisdom_holman::{CentralBody, WisdomHolman};
use super::work::{FieldSource, FieldSources};
use super::{Backup, World, massless};
use crate::constraints::{ConstraintSpec, Constraints};
use crate::dependence::{self, Dependence};
use crate::drivers::{Drivers, Names};
use crate::error::{Error, Part, Result};
use crate::forces::{Setup, overlap_notes, point};
use crate::obstacle::Obstacles;
use crate::roster::{GroupIds, Members};
use crate::scene::{Scene, Spinners};
use crate::shape::Shape;
use crate::signal::{Readable, Signal};
use crate::vector::Vec3;
use crate::workers::{Workers, lock};

impl World {
    pub(crate) fn new(scene: Scene, method: Method, dt: Time) -> Result<World> {
        let clock = Clock::new(scene.start, dt)
            .map_err(|error| Error::new("this is not a usable step", error.to_string()))?;
        let roster = scene.roster()?;
        let space = scene.space()?;
        let (names, parameters) = scene.parameters()?;
        let mut notes = scene.notes(&space);
        notes.extend(overlap_notes(&scene.forces, &roster));

        // Parse the equations, and look up the signals that they read.
        let in_equations = |error: Error| error.part(Part::Equations);
        let parse = |text| System::parse(text, &names, &Readable(&roster.outside));
        let system = scene.equations.as_deref().map(parse).transpose();
        let system = system.map_err(|problem| in_equations(problem.into()))?;
        if let Some(system) =
            system.as_ref().filter(|system| system.has_events() && !scene.has_event_search)
        {
            let help =
                "load it as a model, with `evenstep::Model`, which runs `when` beside particles";
            let error = Error::new("a scene by itself does not look for events", help);
            return Err(in_equations(error.within(&system.event_span(0))));
        }
        let find = |input: &evenstep_equations::Input| {
            Signal::find(&input.name, &roster, None).map_err(|error| error.within(&input.span))
        };
        let inputs = system
            .iter()
            .flat_map(System::inputs)
            .map(find)
            .collect::<Result<Vec<_>>>()
            .map_err(in_equations)?;

        // Place the groups' particles in the state.
        let shape =
            Shape::new(roster.count(), system.as_ref().map(System::layout), scene.may_spin());
        let given_inertias: Vec<_> = scene.groups.iter().map(|group| group.inertia).collect();
        let mut state = Buffer::zeros(shape.states());
        let mut masses = vec![1.0; shape.padded];
        let mut pinned = Vec::new();
        let mut meshes = Vec::new();
        let mut radii = Vec::new();
        for (index, (group, GroupIds { ids, .. })) in
            scene.groups.into_iter().zip(&roster.groups).enumerate()
        {
            let placed = group.place(index, ids.start, space.dimensions, &names, &parameters);
            let placed = placed.map_err(|error| error.part(Part::Group(index)))?;
            for ((id, position), velocity) in
                ids.clone().zip(&placed.positions).zip(&placed.velocities)
            {
                for (coordinate, &value) in position.iter().chain(velocity).enumerate() {
                    state[shape.start_of(coordinate) + id] = value;
                }
            }
            for (axis, spins) in shape.spins_mut(&mut state).into_iter().flatten().enumerate() {
                spins[ids.clone()]
                    .iter_mut()
                    .zip(&placed.spins)
                    .for_each(|(own, spin)| *own = spin[axis]);
            }
            masses[ids.clone()].copy_from_slice(&placed.masses);
            if placed.pins_nothing {
                notes.push(format!(
                    "the condition for pins is true of none of the particles {} to {}",
                    ids.start,
                    ids.end - 1
                ));
            }
            pinned.extend(placed.pinned);
            radii.extend(placed.radii);
            meshes.push(placed.mesh);
        }

        let workers =
            Workers::new(scene.backend.unwrap_or_else(Backend::best), scene.threads, shape.count);

        // Put the obstacles where they start. The particles' signals and the equations' are not yet known.
        let mut obstacles = Obstacles::new(&scene.obstacles, space)?;
        let readable = Names {
            roster: &roster,
            system: system.as_ref(),
            parameter_names: &names,
            parameters: &parameters,
            dimensions: space.dimensions,
        };
        let position = |id| Vec3(point(&shape.axes(&state), id));
        let mut drivers =
            Drivers::new(&scene.obstacles, &obstacles.sweeps, &scene.pins, position, &readable)?;
        let provisional =
            |signal: Signal| signal.outside().map_or(0.0, |outside| scene.outside[outside].1);
        let placed = drivers.place(clock.time_at(0), provisional);
        if drivers.signals().next().is_none() {
            placed?;
        }
        obstacles.sweeps.copy_from_slice(&drivers.sweeps);
        pinned.extend(scene.pins.iter().flat_map(|pins| &pins.ids));

        // Build the forces, and then the constraints, which need the welds that the springs find.
        let mut setup = Setup {
            obstacles: &obstacles,
            radii: &radii,
            is_bound: vec![false; shape.count],
            roster: &roster,
            space,
            positions: shape.axes(&state),
            masses: &masses,
            meshes: &meshes,
            parameter_names: &names,
            parameters: &parameters,
            system: system.as_ref(),
            workers: &workers,
            dt: clock.span(0).dt,
            welds: Vec::new(),
            // A Runge-Kutta method has no kicks.
            rotations: method.needs_positions().then(Vec::new),
            notes: Vec::new(),
        };
        let fields: Vec<_> = scene.forces.iter().map(|force| force.as_field().cloned()).collect();
        let built = scene.forces.into_iter().enumerate().map(|(index, force)| {
            force.build(&mut setup).map_err(|error| error.part(Part::Force(index)))
        });
        let (mut forces, mut members): (Vec<_>, Vec<_>) = built.collect::<Result<_>>()?;
        let attachments = Attachments::new(pinned, &setup.welds);
        drivers.carry_welded(&setup.welds);
        let spinners = |is_bound| Spinners {
            roster: &roster,
            given: &given_inertias,
            radii: &radii,
            is_bound,
            pinned: attachments.pinned(),
            dimensions: space.dimensions,
        };
        let mut is_bound = std::mem::take(&mut setup.is_bound);
        // Bad ends are refused with their rods.
        let rod_ends = scene.rods.iter().flat_map(|rods| rods.pairs(&setup)).flatten().flatten();
        rod_ends.for_each(|id| is_bound[id as usize] = true);
        let has_spin = |id| shape.spins(&state).is_some_and(|spins| point(&spins, id) != [0.0; 3]);
        let inertias = spinners(&is_bound).inertias(has_spin)?;
        let spec = ConstraintSpec {
            contacts: scene.contacts.as_ref(),
            rods: &scene.rods,
            inertias: &inertias,
            pinned: attachments.pinned(),
        };
        massless::check_constraints(&spec, &setup)?;
        let constraints = Constraints::new(spec, &mut setup, method)?.map(Box::new);
        if let Some(elastic) =
            constraints.as_ref().and_then(|constraints| constraints.elastic_energy())
        {
            forces.push(elastic);
            members.push(Members(Vec::new()));
        }
        let rotation = Rotation::new(setup.rotations.unwrap_or_default(), &shape);
        notes.extend(setup.notes.into_iter().chain(weld_note(&setup.welds)));

        // Make the initial state obey the pins and welds.
        attachments.apply(&masses, &mut shape.axes_mut(&mut state[shape.positions()..]));
        for spins in shape.spins_mut(&mut state).into_iter().flatten() {
            attachments.pinned().iter().for_each(|&id| spins[id] = 0.0);
        }

        // Choose the method's loop, by what the forces depend on.
        let dependencies: Vec<_> = forces.iter().map(|force| force.dependencies()).collect();
        let Dependence { read, why_not_separable } =
            dependence::check(&dependencies, system.as_ref(), &inputs)?;
        let layout = Layout {
            states: shape.states(),
            positions: shape.positions(),
            separable: why_not_separable.is_none(),
        };
        let explicit_method = explicit_method(method, layout, why_not_separable)
            .map_err(|error| error.part(Part::Method))?;

        // Assemble the world. The equations start last, since they may read its energy.
        let wanted = WantedTotals::by(&read);
        let mut driving: Vec<usize> = read.iter().filter_map(Signal::outside).collect();
        for signal in drivers.signals() {
            driving.extend(dependence::outside_sources(
                signal,
                &dependencies,
                system.as_ref(),
                &inputs,
            ));
        }
        let reads_work = inputs.contains(&Signal::Work) || read.contains(&Signal::Work);
        let fields = fields.into_iter().zip(&members).filter_map(|(field, members)| {
            Some(FieldSource { field: field?, members: members.clone() })
        });
        let field_sources = FieldSources {
            fields: fields.collect(),
            parameter_names: names,
            parameters: parameters.clone(),
        };
        let mut world = World {
            constants: Constants {
                shape,
                space,
                roster,
                moments: if shape.spins(&state).is_some() {
                    moments(&inertias, &masses, &radii)
                } else {
                    Vec::new()
                },
                masses,
                attachments,
                removed_freedoms: 0,
                free_particles: OnceLock::new(),
                system,
                slots: Vec::new(),
                inputs,
                wanted,
                workers,
                dependencies,
                input_signals: InputSignals::held(
                    scene.outside.iter().map(|signal| signal.1).collect(),
                ),
                driving,
            },
            clock,
            tick: 0,
            visited_time: None,
            backup: Backup::new(state.len()),
            state,
            engine: Mutex::new(Engine {
                method: explicit_method,
                dynamics: Dynamics::new(forces, rotation),
                potential: None,
                constraints,
                wisdom_holman: None,
            }),
            drivers,
            has_locked_spins: false,
            forecast: Forecast::default(),
            first_kick_fraction: if matches!(
                method,
                Method::SymplecticEuler | Method::SymplecticEulerImplicit
            ) {
                1.0
            } else {
                0.5
            },
            field_sources,
            counts_work: false,
            notes,
        };
        world.check_measurable_inputs()?;
        if reads_work {
            world.count_work()?;
        }
        world.obey_constraints()?;
        world.start_equations(&parameters).map_err(in_equations)?;
        if world.drivers.signals().any(|signal| matches!(signal, Signal::Equations(_))) {
            world.obey_constraints()?;
        }
        if let Some(constraints) = &mut lock(&world.engine).constraints {
            constraints.check_start(&shape, &world.state)?;
        }
        world.check_initial_forces(&members)?;
        if method.needs_orbits() {
            let engine = &mut *lock(&world.engine);
            let central = CentralBody::find(&world.constants, engine);
            let central = central.map_err(|error| error.part(Part::Method))?;
            let method = WisdomHolman::new(&central, &world.constants, &world.state);
            engine.wisdom_holman = Some(Box::new(method));
        }
        Ok(world)
    }

    /// Makes the initial state obey the pins that move, and the rods.
    fn obey_constraints(&mut self) -> Result<()> {
        self.place_driven()?;
        if let Some(constraints) = &mut lock(&self.engine).constraints {
            self.notes.extend(constraints.fit_to_rods(&self.constants.shape, &mut self.state)?);
            self.constants.removed_freedoms = constraints.removed_freedoms();
            self.constants.free_particles = OnceLock::new();
        }
        self.invalidate_caches();
        self.check_measurable_inputs()
    }

    /// Gives the equations their initial values. These may read the potential energy, and a field's
    /// potential may read the equations, so the result is checked for a circular definition.
    fn start_equations(&mut self, parameters: &[f64]) -> Result<()> {
        let potential = |world: &World| {
            lock(&world.engine).potential(&world.constants, &world.state, world.time())
        };
        if !WantedTotals::by(&self.constants.inputs).potential {
            return self.start_equations_from(parameters, 0.0);
        }
        let mut found = potential(self);
        if found.is_nan() {
            // The potential reads equations that have not started. Start them from a guess, which
            // matters only if the definition is circular.
            self.start_equations_from(parameters, 1.0)
                .or_else(|_| self.start_equations_from(parameters, -1e300))?;
            found = potential(self);
        }
        self.start_equations_from(parameters, found)?;
        if found.is_finite() && potential(self) != found {
            let message = "circular definition: an initial value reads the potential energy, which \
                           reads that state";
            return Err(Error::new(message, "give that value in numbers and parameters"));
        }
        Ok(())
    }

    /// Starts the equations, taking the potential energy to be `potential`.
    fn start_equations_from(&mut self, parameters: &[f64], potential: f64) -> Result<()> {
        let constants = &self.constants;
        let Some(system) = &constants.system else { return Ok(()) };
        let wanted = WantedTotals::by(&constants.inputs);
        let mut totals = lock(&self.engine).dynamics.totals(constants, &self.state, wanted);
        totals.potential = potential;
        let inputs: Vec<f64> = constants
            .inputs
            .iter()
            .map(|&input| constants.read(input, &self.state, self.time(), &totals, None))
            .collect();
        let start = system.start(parameters, &inputs, self.time())?;
        for (place, &value) in start.state().iter().enumerate() {
            self.state[constants.shape.index_of(place)] = value;
        }
        lock(&self.engine).dynamics.equations =
            Some(Coupled::new(system, &start, constants.workers.backend));
        self.constants.slots = start.slots().to_vec();
        self.invalidate_caches();
        Ok(())
    }
}

/// As [`Constants::moments`], from inertias that are multiples of m·r².
fn moments(inertias: &[f64], masses: &[f64], radii: &[f64]) -> Vec<f64> {
    if inertias.iter().all(|inertia| inertia.is_infinite()) {
        return Vec::new();
    }
    let moment = |((&inertia, mass), radius): ((&f64, &f64), &f64)| {
        if inertia.is_finite() { inertia * mass * radius * radius } else { 0.0 }
    };
    inertias.iter().zip(masses).zip(radii).map(moment).collect()
}

fn weld_note(welds: &[[u32; 2]]) -> Option<String> {
    let [a, b] = welds.first()?;
    Some(match welds.len() {
        1 => format!(
            "the coincident particles {a} and {b} are joined by an edge, so they move as one"
        ),
        count => format!(
            "{count} edges join coincident particles, such as {a} and {b}; each such pair moves as \
             one"
        ),
    })
}

/// The stepping loop of `method`, or the reason why it cannot step these particles.
fn explicit_method(
    method: Method,
    layout: Layout,
    why_not_separable: Option<String>,
) -> Result<Explicit<f64>> {
    let reason = why_not_separable.unwrap_or_default();
    if !layout.separable && !method.accepts_velocity_dependence() {
        let message = format!("{method} would lose its order here, because {reason}");
        return Err(Error::new(message, "use verlet (order 2) or rk4 (order 4)"));
    }
    Explicit::new(method, layout, 0.0).ok_or_else(|| {
        let since =
            if method.needs_positions() { format!(", since {reason}") } else { String::new() };
        let message = format!(
            "{method} is implicit, and would have to solve for all the particles at once in every \
             step{since}"
        );
        let higher = if layout.separable { "blanes-moan4" } else { "rk4" };
        Error::new(message, format!("use an explicit method: symplectic-euler, verlet or {higher}"))
    })
}
