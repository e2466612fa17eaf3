//! Chooses the run that a comparison takes for the truth, where `[exact]` does not give that.

use evenstep_core::{Method, Time};
use evenstep_diagnostics::{ErrorKind, Result, rounded};

use super::super::accuracy::stable_refinement;
use super::super::case::{Case, REFINEMENTS};
use super::super::estimate::{Estimates, SATURATED};
use super::super::pass::Pass;
use super::super::reason::InconclusiveReason;
use super::super::study::Study;
use super::super::words;

/// A reference with a smaller error is refined no further.
const ENOUGH: f64 = 1e-11;
/// The factor by which each attempt is finer than the one before.
const REFINEMENT_GROWTH: u64 = 4;

pub struct Reference {
    pub method: Method,
    /// The longest step that it may take.
    pub dt: f64,
    /// Its own estimated error.
    pub error: f64,
    /// Why that estimate may be wrong.
    reason: Option<InconclusiveReason>,
    /// A signal whose `[exact]` it does not agree with.
    mismatch: Option<String>,
}

/// A reference, with what is needed to refine it further.
struct Candidate {
    reference: Reference,
    case: Case,
    /// The first refinement of the pass that measured it.
    first: u64,
}

impl Reference {
    /// Chooses a method and refines it, given the longest and the shortest step of the entries. It
    /// also leaves the study knowing the modes along the run.
    pub fn choose(study: &mut Study, coarsest: Time, finest: Time) -> Result<Reference> {
        let mut best: Option<Candidate> = None;
        let mut methods = vec![Method::BlanesMoan6, Method::Rk4, Method::Radau3];
        methods.extend(Some(study.case.method).filter(|own| !methods.contains(own)));

        // Try methods from the highest order down, until one is accurate.
        for method in methods {
            let case = study.case_of(method, coarsest)?;
            let first = Some(stable_refinement(study, &case))
                .filter(|&first| study.affords(Pass::cost(study, &case, first)))
                .unwrap_or(1);
            match Reference::measure(study, &case, first) {
                Err(error)
                    if error.kind() == ErrorKind::BadInput
                        && (best.is_some() || method != study.case.method) => {}
                // A later method has a lower order or costs more, so it must be far better to win.
                found => {
                    let found = found?;
                    best = best
                        .filter(|best| best.reference.error.min(SATURATED) <= 100.0 * found.error)
                        .or(Some(Candidate { reference: found, case, first }));
                }
            }
            if best.as_ref().is_some_and(|best| best.reference.error < 1e-4) {
                break;
            }
        }

        // Refine until it is good enough; or is finer than every entry, and out of budget.
        let Candidate { mut reference, case, mut first } =
            best.expect("the model's own method fits it");
        loop {
            first *= REFINEMENT_GROWTH;
            let is_fine = reference.dt * REFINEMENTS[2] as f64 <= finest.to_f64();
            let is_good = reference.error < ENOUGH && reference.reason.is_none();
            if is_good
                || first > 1 << 40
                || (is_fine && !study.affords(Pass::cost(study, &case, first)))
            {
                return Ok(reference);
            }
            let finer = Reference::measure(study, &case, first)?;
            // Refining no longer helps: rounding or chaos dominates, or the model itself fails.
            if is_fine
                && finer.reason.is_none()
                && finer.error >= 0.7 * reference.error
                && (finer.error < 1e-6 || first > 64)
            {
                return Ok(finer);
            }
            reference = finer;
        }
    }

    fn measure(study: &mut Study, case: &Case, first: u64) -> Result<Reference> {
        let pass = Pass::take(study, case, first, true)?;
        let Estimates { finest_error, unresolved, mismatch, .. } =
            Estimates::new(study, case, &pass);
        let dt = case.dt.to_f64() / pass.reference_refinement() as f64;
        let reason = unresolved.into_iter().next().map(|unresolved| unresolved.reason);
        Ok(Reference {
            method: case.method,
            dt,
            error: finest_error,
            reason,
            mismatch: mismatch.map(|mismatch| mismatch.signal),
        })
    }

    /// How many of its steps make one of `dt`.
    pub fn refinement(&self, dt: Time) -> u64 {
        (dt.to_f64() / self.dt * (1.0 - 1e-9)).ceil().max(1.0) as u64
    }

    /// A sentence on what the errors are measured against. `is_needed` says that `[exact]` does not
    /// give every state.
    pub fn describe(&self, has_exact: bool, is_needed: bool) -> String {
        let run = format!("{} at a step of at most {}", self.method, rounded(self.dt, 2));
        let quality = match (&self.reason, self.error) {
            (Some(reason), _) => format!("which may be wrong, because {}", words::reason(reason)),
            (_, f64::INFINITY) => "which fails".to_owned(),
            (_, SATURATED..) => "which does not settle as it is refined; `evenstep check` says \
                                 whether the motion is chaotic"
                .to_owned(),
            (_, error) => format!("whose own is about {}", rounded(error.max(f64::EPSILON), 1)),
        };
        let against = match (has_exact, is_needed) {
            (_, false) => "[exact]".to_owned(),
            (true, true) => format!("[exact], and else {run}, {quality}"),
            (false, true) => format!("{run}, {quality}"),
        };
        let mismatch = self.mismatch.as_ref().map(|name| {
            format!(
                " Fine runs do not converge to `{name}` under [exact]; check that solution, and \
                 the parameters in it."
            )
        });
        format!(
            "The error is the largest of any state, as a part of its span, against {against}.{}",
            mismatch.unwrap_or_default()
        )
    }
}
