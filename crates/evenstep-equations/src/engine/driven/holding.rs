//! The steps between events: of any length, and with some states held.

use evenstep_core::internal::{self, Linearisation, Span, vectorised};

use super::{Driven, Loop, Rates, Stalled};

/// The rates while resting events hold the states at some places.
struct Holding<'a>(&'a mut Rates, &'a [usize]);

impl internal::Scaled<f64> for Holding<'_> {
    #[inline(always)]
    fn add_scaled(&self, first: usize, values: &mut [f64], h: f64, rates: &[f64]) {
        let factors = &self.0.factors[self.0.run][first..];
        for (index, (value, rate)) in values.iter_mut().zip(rates).enumerate() {
            if !self.1.contains(&(first + index)) {
                *value = (h * factors[index]).mul_add(*rate, *value);
            }
        }
    }
}

impl internal::System<f64> for Holding<'_> {
    #[inline(always)]
    fn forces(&mut self, state: &[f64], t: f64, forces: &mut [f64]) {
        self.0.forces(state, t, forces);
    }
}

impl internal::Differentiable for Holding<'_> {
    fn linearise(&mut self, state: &[f64], t: f64, into: &mut Linearisation) {
        self.0.linearise(state, t, into);
        self.1.iter().for_each(|&place| into.rates[place] = 0.0);
        let entries = into.jacobian.iter_mut().zip(&self.0.rows);
        entries.filter(|entry| self.1.contains(entry.1)).for_each(|entry| *entry.0 = 0.0);
    }
}

impl Driven {
    pub fn inputs_at(&self, run: usize, t: f64, inputs: &mut [f64]) {
        let drive = &self.rates.drives[run];
        inputs.iter_mut().enumerate().for_each(|(input, value)| *value = drive.at(input, t));
    }

    /// Takes one step of any length from any state, in which the places in `held` do not change.
    pub fn step_holding(
        &mut self,
        run: usize,
        state: &mut [f64],
        span: Span<f64>,
        held: &[usize],
    ) -> Result<(), Stalled> {
        self.rates.run = run;
        self.forget_forces();
        let (rates, old) = (&mut Holding(&mut self.rates, held), &mut self.states[run]);
        held.iter().for_each(|&place| old[place] = state[place]);
        vectorised(
            #[inline(always)]
            || match &mut self.method {
                Loop::Explicit(method) => {
                    method.step(rates, state, span);
                    Ok(())
                }
                Loop::Implicit(method) => method.step(rates, state, span),
            },
        )?;
        // Pivoting can leave rounding in a state whose rate is zero.
        held.iter().for_each(|&place| state[place] = old[place]);
        Ok(())
    }
}
