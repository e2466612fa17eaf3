//! One step of a method, of any length, as a loop in Rust that calls a kernel for the rates.

use evenstep_core::Method;
use evenstep_core::internal::{
    self, Explicit, Fma, Hermite, Implicit, Interpolation, Layout, Linearisation, NoConvergence,
    Span, TakenStep, vectorised_with_fma,
};
use evenstep_equations::{InputSignals, MethodError};
use evenstep_tape::{Backend, Function};

use super::breakpoints::{Breakpoints, Interior};
use super::event_rows::EventRows;
use super::factors::Factors;
use super::flow::{Firing, Flow, Holds};
use super::spec::ScalarRoutines;
use super::trail::Piece;
use crate::failure::Halt;

/// So many states and their rates fit the first-level cache.
const PIECE: usize = 512;

#[derive(Debug)]
enum Loop {
    Explicit(Explicit<f64>),
    Implicit(Box<Implicit>),
}

/// It serves one subsystem in every run.
#[derive(Debug)]
pub struct Integrator {
    method: Loop,
    rates: Rates,
    /// Where the rates have timed jumps.
    breakpoints: Option<Breakpoints>,
    refinement: u64,
    /// Into how many more parts the present piece is to be divided, or 0.
    parts_left: u64,
    interpolation: Interpolation,
    /// Fitted to the piece that a metric is following.
    cubic: Hermite<f64>,
    /// The state before a step, where some of it is held.
    old_state: Vec<f64>,
}

#[derive(Debug)]
struct Rates {
    function: Function,
    /// By run.
    factors: Vec<Factors>,
    /// A state and then the inputs. Empty where there are no inputs.
    arguments: Vec<f64>,
    /// For an implicit method: the function's results, and the row of each entry of the Jacobian.
    linearisation: Vec<f64>,
    rows: Vec<usize>,
    holds: Holds,
    evaluations: u64,
}

/// What an integrator needs to know of all the runs.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub method: Method,
    pub backend: Backend,
    /// How many signals the plant is given.
    pub inputs: usize,
    pub slots: &'a [Vec<f64>],
    /// As in [`Options`](crate::Options).
    pub refinement: u64,
}

impl Integrator {
    pub fn new(
        routines: &ScalarRoutines,
        layout: Layout,
        setup: Setup,
    ) -> Result<Integrator, MethodError> {
        let method = match &routines.jacobian {
            None => {
                Loop::Explicit(Explicit::new(setup.method, layout, 0.0).expect("it needs no solve"))
            }
            Some(jacobian) => {
                let implicit = Implicit::new(
                    setup.method,
                    layout,
                    jacobian.pattern.clone(),
                    jacobian.divisors,
                );
                Loop::Implicit(Box::new(implicit.or(Err(MethodError::TooLargeForNewton))?))
            }
        };
        let mut of_factors = Function::new(&routines.factors, Backend::Portable, setup.slots);
        let factors_of = |run| {
            let mut by_state = vec![0.0; layout.states];
            of_factors.call(run, &[], &mut by_state);
            Factors::new(by_state)
        };
        let factors = (0..setup.slots.len()).map(factors_of).collect();
        let pattern = routines.jacobian.iter().flat_map(|jacobian| &jacobian.pattern);
        let rates = Rates {
            function: Function::new(&routines.rates, setup.backend, setup.slots),
            factors,
            arguments: vec![0.0; if setup.inputs > 0 { layout.states + setup.inputs } else { 0 }],
            linearisation: vec![
                0.0;
                routines.jacobian.as_ref().map_or(0, |_| routines.rates.results())
            ],
            rows: pattern.map(|&(row, _)| row).collect(),
            holds: Holds::new(layout.states),
            evaluations: 0,
        };
        let breakpoints = routines.branches.as_ref().map(|branches| {
            Breakpoints::new(branches, layout.states + setup.inputs, setup.backend, setup.slots)
        });
        Ok(Integrator {
            method,
            rates,
            breakpoints,
            refinement: setup.refinement,
            parts_left: 0,
            interpolation: Interpolation::of(setup.method),
            cubic: Hermite::new(layout, 0.0),
            old_state: vec![0.0; layout.states],
        })
    }

    /// To be called unless the next step goes on from the last, in the same run and with the same inputs.
    pub fn forget_forces(&mut self) {
        if let Loop::Explicit(explicit) = &mut self.method {
            explicit.forget_forces();
        }
    }

    pub fn evaluations(&self) -> u64 {
        self.rates.evaluations
    }

    /// Comes before the pieces of each step.
    pub fn begin_step(&mut self) {
        self.breakpoints.iter_mut().for_each(Breakpoints::begin_step);
        self.parts_left = 0;
    }

    /// The part of `span` before the first timed jump in the rates.
    pub fn smooth_piece(
        &mut self,
        run: usize,
        input_signals: &InputSignals,
        state: &[f64],
        span: Span<f64>,
    ) -> Result<Span<f64>, Halt> {
        let Some(breakpoints) = &mut self.breakpoints else { return Ok(span) };
        let piece = breakpoints.first_piece(run, state, input_signals, span)?;
        if self.parts_left == 0 && breakpoints.has_cut_step() {
            self.parts_left = self.refinement;
        }
        if piece.follows_jump {
            self.forget_forces();
        }

        // Where jumps come faster than steps, a shorter step would have the same pieces. So they are divided too.
        let parts = self.parts_left;
        self.parts_left = parts.saturating_sub(1);
        let part = piece.span.up_to(1.0 / parts.max(1) as f64);
        Ok(if parts > 1 && part.end > part.start { part } else { piece.span })
    }

    /// Steps over a smooth piece. If it fails, the state is as it was.
    pub fn step(
        &mut self,
        run: usize,
        input_signals: &InputSignals,
        state: &mut [f64],
        span: Span<f64>,
    ) -> Result<(), NoConvergence> {
        let has_holds = !self.rates.holds.is_empty();
        if has_holds {
            self.old_state.copy_from_slice(state);
        }
        vectorised_with_fma(
            #[inline(always)]
            |fma| {
                let system = &mut OneRun {
                    rates: &mut self.rates,
                    run,
                    input_signals,
                    interior: Interior::of(span),
                    fma,
                };
                match &mut self.method {
                    Loop::Explicit(method) => {
                        method.step(system, state, span);
                        Ok(())
                    }
                    Loop::Implicit(method) => method.step(system, state, span),
                }
            },
        )?;
        // Pivoting can leave rounding in a state whose rate is zero.
        if has_holds {
            let held = (0..state.len()).filter(|&place| self.rates.holds.contains(place));
            held.for_each(|place| state[place] = self.old_state[place]);
        }
        Ok(())
    }
}

/// The states inside a piece of a step that has been taken.
impl Integrator {
    /// Comes before [`Integrator::interpolate`] in each piece.
    pub fn enter_piece(&mut self, run: usize, input_signals: &InputSignals, piece: &Piece) {
        self.rates.holds.set(piece.is_held);
        if self.interpolation == Interpolation::Hermite {
            let interior = Interior::of(piece.step.span);
            let system = &mut OneRun {
                rates: &mut self.rates,
                run,
                input_signals,
                interior,
                fma: Fma::detect(),
            };
            self.cubic.fit(system, &piece.step);
        }
    }

    pub fn interpolate(
        &mut self,
        run: usize,
        input_signals: &InputSignals,
        step: &TakenStep<f64>,
        fraction: f64,
        state: &mut [f64],
    ) {
        match self.interpolation {
            Interpolation::Chord => step.chord(fraction, state),
            Interpolation::Hermite => {
                let interior = Interior::of(step.span);
                let system = &OneRun {
                    rates: &mut self.rates,
                    run,
                    input_signals,
                    interior,
                    fma: Fma::detect(),
                };
                self.cubic.at(system, step, fraction, state);
            }
            Interpolation::ShorterStep => {
                state.copy_from_slice(step.start);
                self.forget_forces();
                // A metric must not fail a run that would go on without it.
                if self.step(run, input_signals, state, step.span.up_to(fraction)).is_err() {
                    step.chord(fraction, state);
                }
                self.forget_forces();
            }
        }
    }

    pub fn is_held(&self) -> &[bool] {
        self.rates.holds.by_place()
    }
}

/// One run of the subsystem, as its events see it.
pub struct EquationFlow<'a> {
    pub integrator: &'a mut Integrator,
    pub run: usize,
    pub input_signals: &'a InputSignals,
    pub event_rows: Option<&'a mut EventRows>,
}

impl Flow for EquationFlow<'_> {
    fn smooth_piece(&mut self, state: &[f64], span: Span<f64>) -> Result<Span<f64>, Halt> {
        self.integrator.smooth_piece(self.run, self.input_signals, state, span)
    }

    fn step(&mut self, state: &mut [f64], span: Span<f64>) -> Result<(), NoConvergence> {
        self.integrator.forget_forces();
        self.integrator.step(self.run, self.input_signals, state, span)
    }

    fn read_inputs(&mut self, _: &[f64], t: f64, inputs: &mut [f64]) {
        self.input_signals.read(t, inputs);
    }

    fn holds(&mut self) -> &mut Holds {
        &mut self.integrator.rates.holds
    }

    fn add_row(&mut self, firing: Firing) {
        if let Some(rows) = &mut self.event_rows {
            rows.add_partial(firing);
        }
    }
}

/// The subsystem as the core's stepping loops see it.
struct OneRun<'a> {
    rates: &'a mut Rates,
    run: usize,
    input_signals: &'a InputSignals,
    interior: Interior<f64>,
    fma: Fma,
}

/// The `state`, and after it any inputs at time `t`, for which `room` is used.
#[inline(always)]
fn with_inputs<'a>(
    state: &'a [f64],
    input_signals: &InputSignals,
    t: f64,
    room: &'a mut [f64],
) -> &'a [f64] {
    if room.is_empty() {
        return state;
    }
    let (own, inputs) = room.split_at_mut(state.len());
    own.copy_from_slice(state);
    input_signals.read(t, inputs);
    room
}

impl internal::Scaled<f64> for OneRun<'_> {
    #[inline(always)]
    fn fma(&self) -> Fma {
        self.fma
    }

    #[inline(always)]
    fn add_scaled(&self, first: usize, values: &mut [f64], h: f64, rates: &[f64]) {
        let Rates { factors, holds, .. } = &*self.rates;
        let factors = &factors[self.run];
        if holds.is_empty() {
            return factors.add_scaled(first, values, h, rates, self.fma);
        }
        for (place, (value, &rate)) in (first..).zip(values.iter_mut().zip(rates)) {
            if !holds.contains(place) {
                *value = self.fma.mul_add(h * factors.of(place), rate, *value);
            }
        }
    }

    /// A piece at a time, so that each velocity is still in the cache when it moves its position.
    #[inline(always)]
    fn kick_and_drift(
        &self,
        positions: usize,
        state: &mut [f64],
        [kick, drift]: [f64; 2],
        forces: &[f64],
    ) {
        let (coordinates, others) = state.split_at_mut(positions);
        for (number, (others, forces)) in
            others.chunks_mut(PIECE).zip(forces.chunks(PIECE)).enumerate()
        {
            let first = number * PIECE;
            self.add_scaled(positions + first, others, kick, forces);
            if first < positions {
                self.add_scaled(
                    first,
                    &mut coordinates[first..positions.min(first + PIECE)],
                    drift,
                    others,
                );
            }
        }
    }
}

impl internal::System<f64> for OneRun<'_> {
    #[inline(always)]
    fn forces(&mut self, state: &[f64], t: f64, forces: &mut [f64]) {
        self.rates.evaluations += 1;
        let Rates { function, arguments, .. } = self.rates;
        function.set(self.run, 0, &[t, self.interior.nearest(t)]);
        function.call(self.run, with_inputs(state, self.input_signals, t, arguments), forces);
    }
}

impl internal::Differentiable for OneRun<'_> {
    fn linearise(&mut self, state: &[f64], t: f64, into: &mut Linearisation) {
        self.rates.evaluations += 1;
        let Rates { function, arguments, linearisation, rows, holds, .. } = self.rates;
        function.set(self.run, 0, &[t, self.interior.nearest(t)]);
        function.call(
            self.run,
            with_inputs(state, self.input_signals, t, arguments),
            linearisation,
        );
        into.copy_from(linearisation);
        if !holds.is_empty() {
            let rates = into.rates.iter_mut().enumerate();
            let entries = rows.iter().copied().zip(&mut into.jacobian);
            rates
                .chain(entries)
                .filter(|&(place, _)| holds.contains(place))
                .for_each(|(_, value)| *value = 0.0);
        }
    }
}
