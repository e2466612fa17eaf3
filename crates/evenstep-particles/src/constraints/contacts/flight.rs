//! The flight through a step, from one impact to the next in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::super::bodies::{Bodies, MotionKind, Motions};
use super::super::memory::{Pair, pair_of};
use super::geometry::ROUNDING;
use super::path::{Path, Search};
use super::solver::Joints;
use super::{Collider, PIECE};
use crate::error::{Error, Result};
use crate::obstacle::Solid;
use crate::vector::Vec3;
use crate::workers::Workers;

/// The run fails when one particle has this many impacts in one step.
const MAX_IMPACTS: u32 = 10_000;
/// The part of their size by which the solver's contacts may overlap before they are stopped here.
const ALLOWED_OVERLAP: f64 = 0.25;
/// Likewise, an approach in a crowd that is left for the end of the step, where a solver is at work anyway.
pub const NEGLIGIBLE_APPROACH: f64 = 0.02;
/// Likewise, how far a particle that slides may cut into the edge of a solid.
const GRAZE: f64 = 1e-4;
/// Impacts within this part of a step are simultaneous.
const SAME_MOMENT: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct Trajectory {
    /// Its path, from this time in the step.
    path: Path,
    since: f64,
    /// No less than how far it goes from then to the end of the step.
    travel: f64,
    /// How many impacts it has had.
    pub impact_count: u32,
    /// Whether one of those was on a solid, and did not bounce.
    pub is_grounded: bool,
}

/// A predicted impact. They are ordered by time, and ties by pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Prediction {
    /// The bits of its time, which sort as the time does since it is not negative.
    time: u64,
    pair: Pair,
    /// How often each path had changed at the prediction. A later change makes it stale.
    impact_count: [u32; 2],
}

#[derive(Debug, Default)]
pub struct Flight {
    pub trajectories: Vec<Trajectory>,
    queue: BinaryHeap<Reverse<Prediction>>,
    /// What each piece of the first search found.
    predicted: Vec<Vec<Reverse<Prediction>>>,
    /// The pairs that met and did not bounce. After the flight they are in order.
    pub landed: Vec<Pair>,
}

impl Flight {
    pub fn reserve(&mut self, count: usize, pairs_each: usize) {
        self.trajectories.reserve(count);
        self.queue.reserve(pairs_each * count);
        self.landed.reserve(pairs_each * count);
        self.predicted.resize_with(count.div_ceil(PIECE), Vec::new);
        self.predicted.iter_mut().for_each(|found| found.reserve(pairs_each * count.min(PIECE)));
    }

    /// A solid makes none.
    #[inline(always)]
    pub fn impact_count(&self, pair: Pair) -> [u32; 2] {
        let impact_count = |id: u32| {
            self.trajectories.get(id as usize).map_or(0, |trajectory| trajectory.impact_count)
        };
        [impact_count(pair[0]), impact_count(pair[1])]
    }

    /// From the time `t` on.
    #[inline(always)]
    pub fn path(&self, id: usize, t: f64) -> Path {
        self.trajectories[id].path.after(t - self.trajectories[id].since)
    }

    /// Takes the next impact that is not stale, if it comes by this time.
    fn next_by(&mut self, latest: f64) -> Option<(f64, Pair)> {
        while self.queue.peek().is_some_and(|next| f64::from_bits(next.0.time) <= latest) {
            let Reverse(Prediction { time, pair, impact_count }) = self.queue.pop()?;
            if self.impact_count(pair) == impact_count {
                return Some((f64::from_bits(time), pair));
            }
        }
        None
    }
}

impl Collider {
    /// Moves the particles to the end of the step.
    pub fn fly(
        &mut self,
        workers: &Workers,
        bodies: &mut Bodies,
        motions: &mut Motions,
        joints: Joints,
    ) -> Result<()> {
        let h = bodies.h;
        self.take_off(bodies, motions)?;

        // Predict the first impact of every pair.
        let mut predicted = std::mem::take(&mut self.flight.predicted);
        predicted.resize_with(bodies.count().div_ceil(PIECE), Vec::new);
        workers.each(predicted.iter_mut().enumerate(), |(piece, predicted)| {
            self.broad_phase
                .pairs(piece)
                .for_each(|pair| predicted.extend(self.predict(bodies, pair)));
        });
        predicted.iter_mut().for_each(|predicted| self.flight.queue.extend(predicted.drain(..)));
        self.flight.predicted = predicted;

        while let Some((now, pair)) = self.flight.next_by(h) {
            self.impact.pairs.clear();
            self.impact.pairs.push(pair);
            while let Some((_, pair)) = self.flight.next_by(now + SAME_MOMENT * h) {
                self.impact.pairs.push(pair);
            }
            self.resolve_impact(workers, bodies, motions, joints, now)?;
        }

        self.flight.landed.sort_unstable();
        for (id, trajectory) in self.flight.trajectories.iter().enumerate() {
            let end = match trajectory.impact_count {
                0 => trajectory.path.position + motions.velocities[id].value * h,
                _ => self.flight.path(id, h).position,
            };
            bodies.positions[id] = self.on_its_side(bodies, id, end, h);
        }
        Ok(())
    }

    /// Starts each particle's path.
    fn take_off(&mut self, bodies: &Bodies, motions: &Motions) -> Result<()> {
        let h = bodies.h;
        self.flight.trajectories.clear();
        self.flight.landed.clear();
        self.flight.queue.clear();
        for id in 0..bodies.count() {
            let is_free = bodies.motion_kinds[id] == MotionKind::Free;
            let acceleration =
                if is_free && bodies.is_curved { bodies.accelerations[id] } else { Vec3::ZERO };
            let velocity = motions.velocities[id].value - acceleration * (0.5 * h);
            let path = Path { position: bodies.positions[id], velocity, acceleration };
            let travel = path.travel(h);
            self.flight.trajectories.push(Trajectory {
                path,
                since: 0.0,
                travel,
                impact_count: 0,
                is_grounded: false,
            });
            if travel > bodies.travels[id] {
                self.cover_path(bodies, id)?;
            }
        }
        Ok(())
    }

    fn cover_path(&mut self, bodies: &Bodies, id: usize) -> Result<()> {
        let Trajectory { path, travel, .. } = self.flight.trajectories[id];
        let ball = bodies.ball(id, path.position, travel);
        self.check_reach(bodies, id, ball)?;
        self.broad_phase.cover_one(bodies, id, ball);
        Ok(())
    }

    /// The next impact of a pair. Its time follows from their two paths alone.
    #[inline(always)]
    fn predict(&self, bodies: &Bodies, pair: Pair) -> Option<Reverse<Prediction>> {
        let flight = &self.flight;
        let first = pair[0] as usize;
        let own = &flight.trajectories[first];
        let other = flight.trajectories.get(pair[1] as usize);
        let radius = bodies.radii[first];
        let travel = own.travel
            + match other {
                Some(other) => other.travel,
                None => bodies
                    .moving_partner(pair)
                    .map_or(0.0, |sweep| sweep.travel(own.path.position, radius + own.travel)),
            };
        let impact_count = [own.impact_count, other.map_or(0, |other| other.impact_count)];
        let in_crowd = bodies.motion_kind(pair) >= MotionKind::Crowded;
        let size = bodies.size(pair);
        if in_crowd && travel < NEGLIGIBLE_APPROACH * size.min(radius) {
            return None;
        }
        let now = own.since.max(other.map_or(0.0, |other| other.since));
        let path = flight.path(first, now);
        let is_untouched = impact_count == [0; 2];

        // A solver's work is watched only in case it has failed.
        let slack = || {
            let part = match self.lasting.of(pair) {
                Some(_) if is_untouched => ALLOWED_OVERLAP,
                _ if in_crowd || (other.is_none() && own.is_grounded) => NEGLIGIBLE_APPROACH,
                _ => 0.0,
            };
            part * size + ROUNDING * (path.position.length() + radius)
        };
        let is_exempt = || {
            !pair.iter().any(|&id| bodies.is_free(id))
                || (is_untouched && bodies.is_substepped(pair))
        };
        let end = bodies.h - now;
        let time = match bodies.solid(pair[1]) {
            None => {
                let partner = flight.path(pair[1] as usize, now);
                let apart = Path {
                    position: bodies.space.between(path.position, partner.position),
                    velocity: path.velocity - partner.velocity,
                    acceleration: path.acceleration - partner.acceleration,
                };
                let touching = radius + bodies.radii[pair[1] as usize];
                let approach = apart.travel(end);
                let furthest = touching + approach;
                if apart.position.dot(apart.position) > furthest * furthest || is_exempt() {
                    return None;
                }
                let slack = slack();
                apart.reaches(touching, Search { end, slack }).filter(|_| approach > slack)
            }
            Some(solid) => {
                if bodies.obstacles.probe(solid, path.position, now).distance > radius + travel
                    || is_exempt()
                {
                    return None;
                }
                // A straight path cannot follow a hollow, and nothing can leave one, so the end of the step sees to it.
                let is_sliding = own.is_grounded || self.lasting.of(pair).is_some();
                if is_sliding && matches!(bodies.obstacles.solids()[solid], Solid::Hollow { .. }) {
                    return None;
                }
                // A ball that rolls on one solid grazes the next, where they make one floor.
                let grazing =
                    if bodies.motion_kinds[first] == MotionKind::Free { 0.0 } else { GRAZE * size };
                let is_bounded = bodies.obstacles.solids()[solid].is_bounded();
                bodies.time_of_impact(
                    first,
                    solid,
                    path,
                    now,
                    Search { end, slack: slack() + if is_bounded { grazing } else { 0.0 } },
                )
            }
        };
        time.map(|time| {
            Reverse(Prediction { time: (now + time).min(bodies.h).to_bits(), pair, impact_count })
        })
    }

    /// Sets a particle on a new path, after so many more impacts.
    pub(super) fn turn(
        &mut self,
        bodies: &Bodies,
        id: usize,
        path: Path,
        now: f64,
        impacts: u32,
    ) -> Result<()> {
        let path = Path { position: self.on_its_side(bodies, id, path.position, now), ..path };
        let trajectory = &mut self.flight.trajectories[id];
        let impact_count = trajectory.impact_count + impacts;
        if impact_count > MAX_IMPACTS {
            let message = format!(
                "{} has over {MAX_IMPACTS} impacts in one step",
                bodies.roster.describe(id)
            );
            let help = "use a smaller step; or check that it has room, and is not being crushed";
            return Err(Error::new(message, help).unsolved());
        }
        *trajectory = Trajectory {
            path,
            since: now,
            travel: path.travel(bodies.h - now),
            impact_count,
            ..*trajectory
        };
        self.cover_path(bodies, id)
    }

    /// Where a particle is at the time `now`, if its path has taken it to this `place`. The motion of a solid is followed
    /// only nearly, so a point could slip through a thin one. It is then put back on the side that it came from.
    #[inline(always)]
    fn on_its_side(&self, bodies: &Bodies, id: usize, mut place: Vec3, now: f64) -> Vec3 {
        const ROUNDS: usize = 4;
        let Trajectory { path, since, .. } = self.flight.trajectories[id];
        let partners = &self.broad_phase.lists[id];
        if partners.last().is_none_or(|&last| bodies.solid(last).is_none())
            || !bodies.obstacles.is_moving()
            || !bodies.is_free(id as u32)
        {
            return place;
        }
        let solids = || partners.iter().rev().map_while(|&partner| bodies.solid(partner));
        for round in 0..=ROUNDS {
            let crossings = solids()
                .filter_map(|solid| bodies.crossing(solid, [path.position, place], [since, now]));
            match crossings.min_by(|a, b| a.part.total_cmp(&b.part)) {
                Some(crossing) => {
                    place = if round < ROUNDS { crossing.slid } else { crossing.stayed }
                }
                None => break,
            }
        }
        place
    }

    /// Queues a particle's next impacts.
    pub(super) fn look_ahead(&mut self, bodies: &Bodies, id: u32) {
        for index in 0..self.broad_phase.lists[id as usize].len() {
            let other = self.broad_phase.lists[id as usize][index];
            let prediction = self.predict(bodies, pair_of(id, other));
            self.flight.queue.extend(prediction);
        }
    }
}
