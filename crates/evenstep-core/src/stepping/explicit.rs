//! The splitting loop and the explicit Runge-Kutta loop.
//!
//! A splitting method alternates *kicks*, which move the velocities by the forces, and *drifts*,
//! which move the positions by the velocities. An explicit Runge-Kutta method treats all states
//! alike. Both take their coefficients from `tables`.

use super::tables::{ExplicitTable, Scheme, Splitting};
use super::{Layout, Span, System};
use crate::method::Method;
use crate::real::Real;

/// Takes steps that need no solve. Over doubles it computes them; over wires it records them.
#[derive(Clone, Debug)]
pub struct Explicit<R> {
    scheme: Scheme,
    layout: Layout,
    stage: Vec<R>,
    /// Those of each stage that is kept, one after another.
    rates: Vec<R>,
    weighted_rates: Vec<R>,
    /// `rates` holds the forces at the start of the next step.
    forces_known: bool,
}

impl<R: Real> Explicit<R> {
    /// `None` when the method needs Newton's method on this layout. `blank` fills the scratch.
    pub fn new(method: Method, layout: Layout, blank: R) -> Option<Self> {
        let scheme = method.scheme();
        match scheme {
            Scheme::Implicit(_) => return None,
            Scheme::ImplicitKick if !layout.separable => return None,
            _ => {}
        }
        let scratch = || vec![blank; layout.states];
        let stage = scratch();
        let kept = if let Scheme::Explicit(table) = scheme { table.kept_stages() } else { 1 };
        let rates = vec![blank; kept * layout.states];
        let weighted_rates = scratch();
        Some(Explicit { scheme, layout, stage, rates, weighted_rates, forces_known: false })
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// How many times a step evaluates the forces, at most.
    pub fn stages(&self) -> usize {
        match self.scheme {
            Scheme::Splitting(table) => table.kicks.iter().filter(|&&kick| kick != 0.0).count(),
            Scheme::Explicit(table) => table.nodes.len(),
            _ => 1,
        }
    }

    /// Whether a step ends by evaluating the forces with which the next one begins.
    pub fn carries_forces(&self) -> bool {
        let kicks_at_both_ends =
            |table: Splitting| table.kicks[0] * table.kicks[table.drifts.len()] != 0.0;
        self.layout.separable
            && matches!(self.scheme, Scheme::Splitting(table) if kicks_at_both_ends(table))
    }

    /// For a splitting of forces that ignore velocity, the parts of the step that each kick and
    /// each drift takes. A kick comes first.
    pub fn kicks_and_drifts(&self) -> Option<[&'static [f64]; 2]> {
        match self.scheme {
            Scheme::Splitting(table) if self.layout.separable => Some([table.kicks, table.drifts]),
            _ => None,
        }
    }

    /// The forces that the last step ended with.
    pub fn forces(&self) -> &[R] {
        &self.rates[self.layout.positions..self.layout.states]
    }

    /// Supplies the forces at the start of the next step.
    pub fn assume_forces(&mut self, forces: &[R]) {
        self.rates[self.layout.positions..self.layout.states].copy_from_slice(forces);
        self.forces_known = true;
    }

    /// Has `compute` write the forces at the start of the next step.
    pub fn prepare_forces<T>(&mut self, compute: impl FnOnce(&mut [R]) -> T) -> T {
        // An implicit kick reads the time at the end of its step.
        self.forces_known = !matches!(self.scheme, Scheme::ImplicitKick);
        compute(&mut self.rates[self.layout.positions..self.layout.states])
    }

    /// To be called when the state or the system changed between steps.
    pub fn forget_forces(&mut self) {
        self.forces_known = false;
    }

    #[inline(always)]
    pub fn step(&mut self, system: &mut impl System<R>, state: &mut [R], span: Span<R>) {
        match self.scheme {
            Scheme::Splitting(table) => self.split(table, system, state, span),
            Scheme::Explicit(table) => self.runge_kutta(table, system, state, span),
            // An implicit kick of a force that ignores velocity: only its time is new.
            Scheme::ImplicitKick | Scheme::Implicit(_) => {
                let late = Span { start: span.end, ..span };
                self.split(Splitting { kicks: &[1.0, 0.0], drifts: &[1.0] }, system, state, late);
            }
        }
    }

    #[inline(always)]
    fn split(
        &mut self,
        table: Splitting,
        system: &mut impl System<R>,
        state: &mut [R],
        span: Span<R>,
    ) {
        let Layout { positions, separable, .. } = self.layout;
        let forces = &mut self.rates[positions..];
        // Time is one more position, with a velocity of 1: it advances in the drifts.
        let mut elapsed = 0.0;
        for (index, &kick) in table.kicks.iter().enumerate() {
            let drift = table.drifts.get(index);
            if kick != 0.0 {
                let t = span.at(if drift.is_some() { elapsed } else { 1.0 });
                if !separable && index > 0 && table.kicks[0] != 0.0 {
                    // Verlet's second force needs the end velocity to within dt², or the method
                    // drops to first order. Repeating the first kick predicts it that well.
                    self.stage.copy_from_slice(state);
                    system.kick(positions, &mut self.stage, span.part(kick), forces);
                    system.forces(&self.stage, t, forces);
                } else if index > 0 || !self.forces_known {
                    system.forces(state, t, forces);
                }
            }
            match (kick != 0.0, drift) {
                (true, Some(&drift)) => system.kick_and_drift(
                    positions,
                    state,
                    [span.part(kick), span.part(drift)],
                    forces,
                ),
                (true, None) => system.kick(positions, state, span.part(kick), forces),
                (false, Some(&drift)) => system.drift(positions, state, span.part(drift)),
                (false, None) => {}
            }
            elapsed += drift.unwrap_or(&0.0);
        }
        self.forces_known = self.carries_forces();
    }

    #[inline(always)]
    fn runge_kutta(
        &mut self,
        table: ExplicitTable,
        system: &mut impl System<R>,
        state: &mut [R],
        span: Span<R>,
    ) {
        let Layout { states, positions, .. } = self.layout;
        let keeps_all = self.rates.len() > states;
        let place = |stage: usize| if keeps_all { stage * states } else { 0 };
        for (index, (&node, &weight)) in table.nodes.iter().zip(table.weights).enumerate() {
            // The newest rates come last, so that the stage waits for them in one operation only.
            self.stage.copy_from_slice(state);
            for (earlier, &entry) in table.matrix[index].iter().enumerate() {
                if entry != 0.0 {
                    let rates = &self.rates[place(earlier)..][..states];
                    system.add_scaled(0, &mut self.stage, span.part(entry), rates);
                }
            }
            let rates = &mut self.rates[place(index)..][..states];
            let (velocities, forces) = rates.split_at_mut(positions);
            velocities.copy_from_slice(&self.stage[positions..2 * positions]);
            system.forces(&self.stage, span.at(node), forces);

            // Summing the rates first rounds the state once a step, not once a stage.
            let fma = system.fma();
            for (sum, &rate) in self.weighted_rates.iter_mut().zip(&*rates) {
                *sum = match (index, weight) {
                    (0, 1.0) => rate,
                    (0, _) => rate * rate.constant(weight),
                    (_, 0.0) => *sum,
                    _ => rate.mul_add_with(rate.constant(weight), *sum, fma),
                };
            }
        }
        let h = span.dt / span.dt.constant(table.divisor);
        system.add_scaled(0, state, h, &self.weighted_rates);
    }
}
