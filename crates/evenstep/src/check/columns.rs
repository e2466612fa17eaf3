//! The layout of a block of rows, which all the runs of a study share.

use std::ops::Range;

use evenstep_particles::internal::Moon;

use crate::simulation::Simulation;

/// Columns are padded to a multiple of this many rows, and as many again, as vector code needs.
const PADDING: usize = 16;

/// A block of ticks has the states, the inputs, the time, any energy, the signals of `[exact]`, the
/// definitions that `record` names, and three columns for where each moon is relative to its primary.
///
/// Equations' states are in layout order, and their inputs are those that they read. Particles have
/// their equations' states, then all positions as one wide column and all velocities as another;
/// and every held signal.
#[derive(Debug)]
pub struct Columns {
    pub names: Vec<String>,
    /// How many columns are states. They come first.
    pub states: usize,
    /// The column of the time. The inputs lie between the states and this.
    pub time: usize,
    pub energy: Option<usize>,
    /// The columns of the signals that `[exact]` gives.
    pub exact: Range<usize>,
    /// The columns in which runs are compared: the states, those definitions, and the moons.
    pub compared: Vec<usize>,
    /// For each of those, whether it can jump with no event.
    pub can_jump: Vec<bool>,
    /// The names of those definitions, of the moons' columns, and then of the metrics.
    pub outputs: Vec<String>,
    pub moons: Vec<Moon>,
    /// The number of particles, or 0.
    pub particles: usize,
    /// The most rows in a block.
    pub rows: usize,
    /// How many rows each column has room for.
    pub stride: usize,
}

impl Columns {
    pub fn new(simulation: &Simulation) -> Columns {
        let contents = &simulation.model.contents;
        let world = simulation.particles();

        // Name the states and the inputs.
        let (mut names, inputs): (Vec<String>, Vec<String>) = match world {
            Some(world) => {
                let own = world
                    .system()
                    .map_or(&[][..], |system| &system.signals()[..system.layout().states]);
                (
                    [own, &["positions".to_owned(), "velocities".to_owned()]].concat(),
                    contents.held().to_vec(),
                )
            }
            None => {
                let system = contents.system();
                let mut states: Vec<usize> = (0..system.layout().states).collect();
                states.sort_by_key(|&state| system.place(state));
                let names = states.into_iter().map(|state| system.signals()[state].clone());
                (names.collect(), system.inputs().iter().map(|input| input.name.clone()).collect())
            }
        };

        // Add the time, the energy and the signals of `[exact]`.
        let states = names.len();
        let time = names.len() + inputs.len();
        names.extend(inputs.into_iter().chain(["t".to_owned()]));
        let energy = contents.find_signal("energy").map(|_| names.len());
        names.extend(energy.map(|_| "energy".to_owned()));
        let exact = names.len()..names.len() + contents.exact.names.len();
        names.extend_from_slice(&contents.exact.names);

        // Add the outputs.
        let mut compared: Vec<usize> = (0..states).collect();
        let mut can_jump = vec![false; states];
        let mut outputs = Vec::new();
        let system = world.map_or(Some(contents.system()), |world| world.system());
        if let Some(system) = system.filter(|_| contents.names_record) {
            for name in contents.recorded_names() {
                let signal = system.signals().iter().position(|signal| *signal == name);
                if let Some(definition) = signal.filter(|&signal| signal >= system.layout().states)
                {
                    compared.push(names.len());
                    can_jump.push(system.can_jump(definition));
                    names.push(name.clone());
                    outputs.push(name);
                }
            }
        }
        let duration = simulation.steps.unwrap_or(0) as f64 * simulation.dt().to_f64();
        let moons = world.map_or(Vec::new(), |world| world.moons(duration));
        for name in moons.iter().flat_map(|moon| moon.names.clone()) {
            compared.push(names.len());
            can_jump.push(false);
            names.push(name.clone());
            outputs.push(name);
        }
        outputs.extend(contents.diagram.metric_names().map(str::to_owned));

        // Choose a block that is small enough to stay in the cache.
        let particles = world.map_or(0, |world| world.count());
        let most = evenstep_equations::Columns::ROWS;
        let rows = 4096usize
            .checked_div(particles)
            .map_or(((1 << 18) / names.len()).max(PADDING), |rows| rows.max(2))
            .min(most);
        let stride = if particles > 0 { rows } else { rows.next_multiple_of(PADDING) + PADDING };
        Columns {
            names,
            states,
            time,
            energy,
            exact,
            compared,
            can_jump,
            outputs,
            moons,
            particles,
            rows,
            stride,
        }
    }

    /// The first of the moons' columns, which are the last.
    pub fn first_of_moons(&self) -> usize {
        self.names.len() - 3 * self.moons.len()
    }

    /// How many definitions are compared.
    pub fn definitions(&self) -> usize {
        self.compared.len() - self.states - 3 * self.moons.len()
    }

    /// The two wide columns: all the particles' positions, and all their velocities. With no
    /// particles it is the empty range after the states.
    pub fn wide(&self) -> Range<usize> {
        self.states - if self.particles > 0 { 2 } else { 0 }..self.states
    }

    /// The last tick that a block can hold, if its first row is `tick`.
    pub fn block_end(&self, tick: u64) -> u64 {
        tick + self.rows as u64 - 1
    }

    /// How many numbers a column has in each row.
    pub fn width(&self, column: usize) -> usize {
        if self.wide().contains(&column) { 3 * self.particles } else { 1 }
    }

    /// Where some rows of a column lie in a block's values.
    pub fn place(&self, column: usize, rows: Range<usize>) -> Range<usize> {
        let wide = self.wide();
        let before = column
            + (column.clamp(wide.start, wide.end) - wide.start) * (self.width(wide.start) - 1);
        let at = |row: usize| before * self.stride + row * self.width(column);
        at(rows.start)..at(rows.end)
    }

    /// The state column that a signal is, or is part of.
    pub fn state_of(&self, name: &str) -> Option<usize> {
        match name.rsplit_once("].") {
            Some((_, "x" | "y" | "z")) => Some(self.wide().start),
            Some((_, "vx" | "vy" | "vz")) => Some(self.wide().start + 1),
            _ => self.names[..self.wide().start].iter().position(|state| state == name),
        }
    }
}
