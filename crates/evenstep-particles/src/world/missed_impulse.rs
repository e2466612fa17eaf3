//! The measure of what a run has stepped over.

/// What the steps so far have missed of one rate, or of any one particle's acceleration.
#[derive(Clone, Copy, Debug, Default)]
pub struct MissedImpulse {
    /// Over all the steps.
    pub total: f64,
    /// The largest in one step.
    pub largest: f64,
    /// When that came.
    pub time: f64,
    /// For how long it acted.
    pub duration: f64,
}

impl MissedImpulse {
    pub(super) fn add(&mut self, other: MissedImpulse) {
        let total = self.total + other.total;
        *self = MissedImpulse { total, ..if other.largest > self.largest { other } else { *self } };
    }

    /// That of the particle that has missed the most, if any has.
    pub(super) fn largest_total(by_particle: &[MissedImpulse]) -> Option<MissedImpulse> {
        let missed = by_particle.iter().filter(|missed| missed.total > 0.0);
        missed.max_by(|a, b| a.total.total_cmp(&b.total)).copied()
    }
}
