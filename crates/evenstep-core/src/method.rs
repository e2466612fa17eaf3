//! The list of methods, and what each one promises.
//!
//! The coefficients are in `stepping/tables.rs`, and the loops that apply them in `stepping`.

use std::fmt;

use crate::stepping::tables::{self, Scheme};

/// A fixed-step integration method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Explicit Euler.
    Euler,
    /// Velocity first, from the force at the old state; then position.
    SymplecticEuler,
    /// Position first; then velocity, from the force at the new position.
    SymplecticEulerPositionFirst,
    /// As [`Method::SymplecticEuler`], with the force taken at the new velocity and time.
    SymplecticEulerImplicit,
    /// Kick, drift, kick.
    Verlet,
    /// Drift, kick, drift.
    Leapfrog,
    /// Yoshida's triple jump.
    Yoshida4,
    /// Blanes and Moan's Nyström method of 6 stages.
    BlanesMoan4,
    /// Blanes and Moan's Nyström method of 11 stages.
    BlanesMoan6,
    /// Kahan and Li's composition of 17 stages.
    KahanLi8,
    /// Blanes, Casas and Escorihuela-Tomàs's Nyström method of 19 stages.
    BlanesCasas8,
    /// Kepler orbits about the heaviest particle, with Laskar and Robutel's kicks and corrector.
    WisdomHolman,
    /// Classical Runge-Kutta.
    Rk4,
    /// Dormand and Prince's Runge-Kutta method of 6 stages.
    Rk5,
    /// Their method of 12 stages.
    Rk8,
    /// The implicit midpoint rule.
    ImplicitMidpoint,
    /// Two-stage Gauss-Legendre.
    Gauss4,
    /// Implicit Euler.
    BackwardEuler,
    /// Two-stage Radau IIA.
    Radau3,
    /// Three-stage Radau IIA.
    Radau5,
}

/// One evaluation of the rates in a step, as a node of a quadrature rule on the interval from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct QuadratureNode {
    pub at: f64,
    pub weight: f64,
}

struct Entry {
    name: &'static str,
    order: u32,
    scheme: Scheme,
    description: &'static str,
}

impl Method {
    /// Every method, from the simplest.
    pub const ALL: &'static [Method] = &[
        Self::Euler,
        Self::SymplecticEuler,
        Self::SymplecticEulerPositionFirst,
        Self::SymplecticEulerImplicit,
        Self::Verlet,
        Self::Leapfrog,
        Self::Yoshida4,
        Self::BlanesMoan4,
        Self::BlanesMoan6,
        Self::KahanLi8,
        Self::BlanesCasas8,
        Self::WisdomHolman,
        Self::Rk4,
        Self::Rk5,
        Self::Rk8,
        Self::ImplicitMidpoint,
        Self::Gauss4,
        Self::BackwardEuler,
        Self::Radau3,
        Self::Radau5,
    ];

    #[rustfmt::skip]
    fn entry(self) -> Entry {
        let (name, order, scheme, description) = match self {
            Self::Euler => ("euler", 1, tables::EULER, "Explicit Euler"),
            Self::SymplecticEuler => ("symplectic-euler", 1, tables::KICK_DRIFT, "Velocity first, then position"),
            Self::SymplecticEulerPositionFirst => ("symplectic-euler-position-first", 1, tables::DRIFT_KICK, "Position first, then velocity"),
            Self::SymplecticEulerImplicit => ("symplectic-euler-implicit", 1, Scheme::ImplicitKick, "Force at the new velocity, for strong damping"),
            Self::Verlet => ("verlet", 2, tables::VERLET, "Kick, drift, kick"),
            Self::Leapfrog => ("leapfrog", 2, tables::LEAPFROG, "Drift, kick, drift"),
            Self::Yoshida4 => ("yoshida4", 4, tables::YOSHIDA_4, "Splitting of 3 stages"),
            Self::BlanesMoan4 => ("blanes-moan4", 4, tables::BLANES_MOAN_4, "Nyström splitting of 6 stages"),
            Self::BlanesMoan6 => ("blanes-moan6", 6, tables::BLANES_MOAN_6, "Nyström splitting of 11 stages"),
            Self::KahanLi8 => ("kahan-li8", 8, tables::KAHAN_LI_8, "Splitting of 17 stages"),
            Self::BlanesCasas8 => ("blanes-casas8", 8, tables::BLANES_CASAS_8, "Nyström splitting of 19 stages"),
            Self::WisdomHolman => ("wisdom-holman", 4, Scheme::Splitting(tables::WISDOM_HOLMAN), "For particles that orbit a heavy one"),
            Self::Rk4 => ("rk4", 4, tables::RK4, "Classical Runge-Kutta"),
            Self::Rk5 => ("rk5", 5, tables::RK5, "Runge-Kutta of 6 stages"),
            Self::Rk8 => ("rk8", 8, tables::RK8, "Runge-Kutta of 12 stages"),
            Self::ImplicitMidpoint => ("implicit-midpoint", 2, Scheme::Implicit(&tables::MIDPOINT), "Implicit, for any Hamiltonian"),
            Self::Gauss4 => ("gauss4", 4, Scheme::Implicit(&tables::GAUSS_4), "Implicit, for any Hamiltonian"),
            Self::BackwardEuler => ("backward-euler", 1, Scheme::Implicit(&tables::BACKWARD_EULER), "Implicit and L-stable, for stiff models"),
            Self::Radau3 => ("radau3", 3, Scheme::Implicit(&tables::RADAU_3), "Implicit and L-stable, for stiff models"),
            Self::Radau5 => ("radau5", 5, Scheme::Implicit(&tables::RADAU_5), "Implicit and L-stable, for stiff models"),
        };
        Entry { name, order, scheme, description }
    }

    /// The method that a model file calls `name`.
    pub fn from_name(name: &str) -> Option<Method> {
        Self::ALL.iter().copied().find(|method| method.name() == name)
    }

    /// Its name in model files and on the command line.
    pub fn name(self) -> &'static str {
        self.entry().name
    }

    /// Halving the step divides the error by two to this power.
    pub fn order(self) -> u32 {
        self.entry().order
    }

    /// What it is, in a few words.
    pub fn description(self) -> &'static str {
        self.entry().description
    }

    /// Whether it preserves phase-space area on a conservative system.
    pub fn is_symplectic(self) -> bool {
        let damps = matches!(self, Self::BackwardEuler | Self::Radau3 | Self::Radau5);
        !damps && !matches!(self.scheme(), Scheme::Explicit(_))
    }

    /// Whether reversing the velocities retraces the path of a conservative system.
    pub fn is_reversible(self) -> bool {
        self.is_symplectic() && self.order() > 1
    }

    /// Whether it keeps its order when forces depend on velocities or on first-order states.
    pub fn accepts_velocity_dependence(self) -> bool {
        !matches!(self.scheme(), Scheme::Splitting(_)) || self.order() == 1 || self == Self::Verlet
    }

    /// Whether it applies only to systems that have a position and its velocity.
    pub fn needs_positions(self) -> bool {
        matches!(self.scheme(), Scheme::Splitting(_) | Scheme::ImplicitKick)
    }

    /// Whether it applies only to particles under gravity.
    pub fn needs_orbits(self) -> bool {
        self == Self::WisdomHolman
    }

    /// What it conserves in place of an energy E, to a higher order in `dt`, and exactly under
    /// linear forces: E plus these multiples of AE, AAE, BBE and BBAAE, where A and B are the rates
    /// of change in a drift and in a kick. The first three follow from the Baker-Campbell-Hausdorff
    /// formula.
    #[doc(hidden)]
    pub fn modified_energy(self, dt: f64) -> Option<[f64; 4]> {
        let square = dt * dt;
        match self {
            Self::SymplecticEuler | Self::SymplecticEulerImplicit => {
                Some([-0.5 * dt, 0.0, 0.0, 0.0])
            }
            Self::SymplecticEulerPositionFirst => Some([0.5 * dt, 0.0, 0.0, 0.0]),
            Self::Verlet => Some([0.0, square / 12.0, -square / 24.0, -square * square / 96.0]),
            Self::Leapfrog => Some([0.0, -square / 24.0, square / 12.0, 0.0]),
            _ => None,
        }
    }

    /// How many stages it solves for. An explicit method has none.
    #[doc(hidden)]
    pub fn implicit_stages(self) -> usize {
        match self.scheme() {
            Scheme::Implicit(table) => table.nodes.len(),
            Scheme::ImplicitKick => 1,
            Scheme::Splitting(_) | Scheme::Explicit(_) => 0,
        }
    }

    /// The rule by which it integrates a force that depends on time alone.
    #[doc(hidden)]
    pub fn quadrature(self) -> Vec<QuadratureNode> {
        let rule = |nodes: &[f64], weight: &dyn Fn(usize) -> f64| {
            nodes
                .iter()
                .enumerate()
                .map(|(stage, &at)| QuadratureNode { at, weight: weight(stage) })
                .collect()
        };
        match self.scheme() {
            Scheme::Splitting(table) => {
                let nodes: Vec<f64> =
                    (0..table.kicks.len()).map(|kick| table.drifts[..kick].iter().sum()).collect();
                rule(&nodes, &|kick| table.kicks[kick])
            }
            Scheme::Explicit(table) => {
                rule(table.nodes, &|stage| table.weights[stage] / table.divisor)
            }
            Scheme::Implicit(table) => rule(table.nodes, &|stage| match table.increments {
                Some(increments) => increments
                    .iter()
                    .zip(table.matrix)
                    .map(|(of_row, row)| of_row * row[stage])
                    .sum(),
                None => table.matrix[table.nodes.len() - 1][stage],
            }),
            Scheme::ImplicitKick => rule(&[1.0], &|_| 1.0),
        }
    }

    #[doc(hidden)]
    pub fn scheme(self) -> Scheme {
        self.entry().scheme
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
