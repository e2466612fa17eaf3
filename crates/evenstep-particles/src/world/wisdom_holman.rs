//! The splitting of Wisdom and Holman (1991): each drift follows Kepler orbits exactly, and the kicks
//! apply only what is left of the forces.
//!
//! If that is a fraction ε of them, Laskar and Robutel's kicks leave errors of ε·dt⁸ and ε²·dt², and
//! their corrector takes the second to ε²·dt⁴. The corrector of Wisdom, Holman and Touma (1996) would
//! take fewer evaluations. But it steps coordinates that are not the bodies' own, and each recorded
//! row would cost many steps to convert. Here, the state at each tick is the real one.

use evenstep_core::Method;
use evenstep_core::internal::{Span, WISDOM_HOLMAN, WISDOM_HOLMAN_CORRECTOR};

use super::dynamics::{Constants, Dynamics};
use super::jacobi::{Hierarchy, JacobiVectors};
use super::kepler::Orbits;
use super::stepping::{Cause, Engine, NotFinite};
use crate::error::{Error, Result};
use crate::forces::point;
use crate::simd::{InverseSqrt, Whole};
use crate::vector::Vec3;

/// The body that the others orbit.
pub struct CentralBody {
    pub id: usize,
    /// By id, the sum of the constants of the gravities between it and that particle.
    constants: Vec<f64>,
}

impl CentralBody {
    /// The heaviest particle, or the reason why the method cannot step this scene.
    pub fn find(constants: &Constants, engine: &Engine) -> Result<CentralBody> {
        let Constants { shape, masses, attachments, system, .. } = constants;
        let heavier = |best: usize, id: usize| if masses[id] > masses[best] { id } else { best };
        let id = (0..shape.count).fold(0, heavier);
        let gravities = || engine.dynamics.forces.iter().filter_map(|force| force.attraction());
        let constant_with = |other: usize| {
            let joining = gravities().filter(|gravity| other != id && gravity.joins(id, other));
            joining.fold(0.0, |sum, gravity| sum + gravity.law.constant)
        };
        let constants = Vec::from_iter((0..shape.count).map(constant_with));
        let attracts = constants.iter().any(|constant| constant * masses[id] > 0.0);
        let reason = if !attracts {
            "no gravity from its heaviest particle"
        } else if system.is_some() {
            "equations beside its particles"
        } else if engine.constraints.is_some() {
            "contacts or rods"
        } else if engine.dynamics.rotation.is_some() || !engine.method.layout().separable {
            "a force that depends on velocity"
        } else if attachments.followers() > 0 {
            "particles that move as one"
        } else if attachments.pinned().iter().any(|&pinned| pinned != id) {
            "a pin on a particle that is not the heaviest"
        } else {
            return Ok(CentralBody { id, constants });
        };
        let method = Method::WisdomHolman;
        let message = format!("{method} is for free orbits, and this scene has {reason}");
        Err(Error::new(message, "use `auto`, which picks a method that suits the scene"))
    }
}

#[derive(Debug)]
pub struct WisdomHolman {
    hierarchy: Hierarchy,
    positions: JacobiVectors,
    velocities: JacobiVectors,
    /// The accelerations, less those of the Kepler orbits.
    perturbation: JacobiVectors,
    /// The time and the step for which `perturbation` is that of a step's first kick.
    prepared_for: Option<[f64; 2]>,
    /// Where the forces are evaluated, in Jacobi coordinates and as a whole state; and the result.
    probe: JacobiVectors,
    stage: Vec<f64>,
    rates: Vec<f64>,
    /// The velocities in the middle of a kick, where work is counted.
    halfway: JacobiVectors,
}

impl WisdomHolman {
    /// The bodies keep the order of their first distances. Any order is correct, but this errs least.
    pub fn new(central: &CentralBody, constants: &Constants, state: &[f64]) -> WisdomHolman {
        let Constants { shape, masses, attachments, .. } = constants;
        let position = |id| Vec3(point(&shape.axes(state), id));
        let distance = |id| (position(id) - position(central.id)).length();
        let mut outwards = Vec::from_iter((0..shape.count).filter(|&id| id != central.id));
        outwards.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        let is_pinned = !attachments.is_empty();
        let hierarchy =
            Hierarchy::new(central.id, is_pinned, &outwards, masses, &central.constants);
        WisdomHolman {
            // Spare lanes stand still, away from the centre.
            positions: hierarchy.vectors(1.0),
            velocities: hierarchy.vectors(0.0),
            perturbation: hierarchy.vectors(0.0),
            prepared_for: None,
            probe: hierarchy.vectors(1.0),
            stage: vec![0.0; shape.states()],
            rates: vec![0.0; shape.states() - shape.positions()],
            halfway: hierarchy.vectors(0.0),
            hierarchy,
        }
    }

    /// The id of the body that the others orbit.
    pub fn central(&self) -> usize {
        self.hierarchy.central
    }

    /// To be called when the state or the forces changed between steps.
    pub fn forget_forces(&mut self) {
        self.prepared_for = None;
    }

    #[inline(always)]
    pub fn step<S: Whole>(
        &mut self,
        simd: S,
        constants: &Constants,
        dynamics: &mut Dynamics,
        state: &mut [f64],
        span: Span<f64>,
    ) -> std::result::Result<(), Cause> {
        let shape = &constants.shape;
        let kicks = WISDOM_HOLMAN.kicks;
        let last = kicks.len() - 1;
        // Counting work needs the fields as the kick saw them, which reading a signal may overwrite.
        let is_prepared = self.prepared_for.take() == Some([span.start, span.dt]);
        let is_prepared = is_prepared && dynamics.work.is_none();
        // The corrector adds c·dt³·(a·∇)a at each end. The kick there takes that in, if its forces are
        // evaluated so far along a. This is exact but for terms in ε³.
        let shift = WISDOM_HOLMAN_CORRECTOR / kicks[0] * span.dt * span.dt;

        self.hierarchy.to_jacobi(shape.velocities(state), &mut self.velocities);
        let mut elapsed = 0.0;
        for (index, kick) in kicks.iter().enumerate() {
            if index > 0 {
                let drift = WISDOM_HOLMAN.drifts[index - 1];
                self.drift(simd, drift * span.dt).ok_or_else(lost_orbit)?;
                elapsed += drift;
            }

            // The last kick reads the positions as they are stored, so that it is the next step's first.
            if index == last {
                self.hierarchy.to_inertial(&self.positions, shape.axes_mut(state));
            }
            let is_at_end = index == 0 || index == last;
            if is_at_end {
                self.hierarchy.to_jacobi(shape.axes(state), &mut self.positions);
            }

            if index > 0 || !is_prepared {
                let t = if index == last { span.end } else { span.start + elapsed * span.dt };
                for shift in std::iter::once(None).chain(is_at_end.then_some(Some(shift))) {
                    self.evaluate(simd, constants, dynamics, t, shift);
                }
            }
            let h = kick * span.dt;
            if dynamics.work.is_some() {
                state[shape.work()] += h * self.power_in_kick(simd, constants, dynamics, h);
            }
            self.velocities.add(simd, h, &self.perturbation);
        }
        self.hierarchy
            .to_inertial(&self.velocities, shape.axes_mut(&mut state[shape.positions()..]));
        self.prepared_for = Some([span.end, span.dt]);
        NotFinite::first_in(state).map_or(Ok(()), |found| Err(Cause::NotFinite(found)))
    }

    #[inline(always)]
    fn drift<S: Whole>(&mut self, simd: S, h: f64) -> Option<()> {
        let WisdomHolman { hierarchy, positions, velocities, .. } = self;
        for (x, v) in positions.centre.iter_mut().zip(velocities.centre) {
            *x += h * v;
        }
        let satellites = positions.satellites.iter_mut().zip(&mut velocities.satellites);
        for ((x, v), mu) in satellites.zip(&hierarchy.mu) {
            let orbits = Orbits { x: simd.load3(x), v: simd.load3(v) };
            let moved = orbits.after(simd, simd.load(mu), h)?;
            moved.x.store(x);
            moved.v.store(v);
        }
        Some(())
    }

    /// Finds the perturbation at the positions, or where so much of the last one would move them.
    #[inline(always)]
    fn evaluate<S: Whole>(
        &mut self,
        simd: S,
        constants: &Constants,
        dynamics: &mut Dynamics,
        t: f64,
        shift: Option<f64>,
    ) {
        let WisdomHolman { hierarchy, positions, perturbation, probe, stage, rates, .. } = self;
        let at = match shift {
            Some(shift) => {
                probe.copy_from(positions);
                probe.add(simd, shift, perturbation);
                probe
            }
            None => positions,
        };
        hierarchy.to_inertial(at, constants.shape.axes_mut(stage));
        dynamics.rates(constants, stage, t, rates, false);
        hierarchy.to_jacobi(constants.shape.axes(rates), perturbation);
        let satellites = perturbation.satellites.iter_mut().zip(&at.satellites);
        for ((a, x), mu) in satellites.zip(&hierarchy.mu) {
            let x = simd.load3(x);
            let pull = simd.load(mu) * InverseSqrt::of(x.dot(x)).inverse_cubed(simd);
            simd.load3(a).plus(pull, x).store(a);
        }
    }

    /// That of the fields, at the velocities halfway through a kick of length `h`.
    #[inline(always)]
    fn power_in_kick<S: Whole>(
        &mut self,
        simd: S,
        constants: &Constants,
        dynamics: &Dynamics,
        h: f64,
    ) -> f64 {
        let halfway = &mut self.halfway;
        halfway.copy_from(&self.velocities);
        halfway.add(simd, 0.5 * h, &self.perturbation);
        let velocities = &mut self.stage[constants.shape.positions()..];
        self.hierarchy.to_inertial(halfway, constants.shape.axes_mut(velocities));
        dynamics.work.as_ref().map_or(0.0, |work| work.power(constants, velocities))
    }
}

#[cold]
fn lost_orbit() -> Cause {
    let help = "use a smaller step, and check for particles that meet";
    Cause::Unsolved(Error::new("an orbit could not be followed through the step", help))
}
