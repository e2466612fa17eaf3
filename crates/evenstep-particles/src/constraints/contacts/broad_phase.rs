//! The broad phase: what each particle may touch during a step.
//!
//! Each particle has a ball that holds it for some steps, and a list of the solids and other balls
//! that this meets. Balls are found through `grid`. What is done with a pair never depends on the
//! balls, so their age changes no bit.

use super::super::Bodies;
use super::super::memory::{Pair, pair_of};
use super::PIECE;
use super::grid::Grid;
use crate::obstacle::Sweep;
use crate::vector::Vec3;
use crate::workers::Workers;

#[derive(Clone, Copy, Debug)]
pub struct BoundingSphere {
    pub centre: Vec3,
    pub radius: f64,
}

impl BoundingSphere {
    /// With room to move on for a while, for a particle of this radius.
    fn with_margin(self, own: f64) -> BoundingSphere {
        BoundingSphere {
            radius: self.radius + 0.1 * own + (self.radius - own).min(own.max(0.5 * self.radius)),
            ..self
        }
    }

    /// The margin is for rounding.
    #[inline(always)]
    fn contains(&self, other: &BoundingSphere) -> bool {
        (other.centre - self.centre).length() + other.radius < (1.0 - 1e-6) * self.radius
    }
}

#[derive(Debug)]
pub struct BroadPhase {
    colliders: Vec<bool>,
    /// In order.
    joined: Vec<Pair>,
    grid: Grid,
    /// The motions of the obstacles for which the lists were made.
    sweeps: Vec<Sweep>,
    /// By particle, its partners in order.
    pub lists: Vec<Vec<u32>>,
}

impl BroadPhase {
    pub fn reserve(&mut self, partners: usize) {
        self.lists.iter_mut().for_each(|list| list.reserve(partners));
        self.grid.reserve(self.lists.len());
    }

    pub fn new(colliders: Vec<bool>, mut joined: Vec<Pair>, obstacles: usize) -> BroadPhase {
        joined.iter_mut().for_each(|pair| pair.sort_unstable());
        joined.sort_unstable();
        BroadPhase {
            lists: vec![Vec::new(); colliders.len()],
            colliders,
            joined,
            grid: Grid::default(),
            sweeps: Vec::with_capacity(obstacles),
        }
    }

    /// The pairs whose first particle is in a piece, in order.
    pub fn pairs(&self, piece: usize) -> impl Iterator<Item = Pair> {
        ((piece * PIECE) as u32..).zip(&self.lists[piece * PIECE..]).take(PIECE).flat_map(
            |(first, list)| {
                list.iter()
                    .filter(move |&&second| second > first)
                    .map(move |&second| [first, second])
            },
        )
    }

    pub fn collides(&self, id: usize) -> bool {
        self.colliders[id]
    }

    /// Makes the lists hold for particles that stay within what they `need`.
    pub fn cover(
        &mut self,
        workers: &Workers,
        bodies: &Bodies,
        need: impl Fn(usize) -> BoundingSphere,
    ) {
        let count = bodies.count();
        let strays = (0..count)
            .filter(|&id| self.grid.balls.get(id).is_none_or(|ball| !ball.contains(&need(id))))
            .count();
        // Each ball that is moved leaves an entry behind.
        if 4 * strays <= count && self.grid.entry_count() + strays <= 3 * count / 2 {
            (0..count).filter(|_| strays > 0).for_each(|id| self.cover_one(bodies, id, need(id)));
            return self.follow_obstacles(workers, bodies);
        }
        self.sweeps.clone_from(&bodies.obstacles.sweeps);
        let grid = &mut self.grid;
        grid.balls.clear();
        grid.balls.extend((0..count).map(|id| need(id).with_margin(bodies.radii[id])));
        grid.rebuild(bodies, &self.colliders);

        let mut lists = std::mem::take(&mut self.lists);
        workers.each(lists.chunks_mut(PIECE).enumerate(), |(piece, lists)| {
            (piece * PIECE..).zip(lists).for_each(|(id, list)| self.search(bodies, id, list));
        });
        self.lists = lists;
    }

    /// Lists the solids anew, if any obstacle is not where the lists took it to be.
    fn follow_obstacles(&mut self, workers: &Workers, bodies: &Bodies) {
        if self.sweeps == bodies.obstacles.sweeps {
            return;
        }
        self.sweeps.clone_from(&bodies.obstacles.sweeps);
        workers.each(
            self.lists.chunks_mut(PIECE).zip(self.grid.balls.chunks(PIECE)),
            |(lists, balls)| {
                for (list, &ball) in lists.iter_mut().zip(balls) {
                    list.truncate(
                        list.partition_point(|&partner| bodies.particle(partner).is_some()),
                    );
                    add_solids(bodies, ball, list);
                }
            },
        );
    }

    /// As [`BroadPhase::cover`], for one particle whose path has changed.
    #[inline]
    pub fn cover_one(&mut self, bodies: &Bodies, id: usize, need: BoundingSphere) {
        if !self.grid.balls[id].contains(&need) {
            self.reinsert(bodies, id, need);
        }
    }

    fn reinsert(&mut self, bodies: &Bodies, id: usize, need: BoundingSphere) {
        self.grid.balls[id] = need.with_margin(bodies.radii[id]);
        if self.colliders[id] {
            self.grid.insert(bodies, id);
        }
        let mut list = std::mem::take(&mut self.lists[id]);
        self.search(bodies, id, &mut list);
        for other in list.iter().filter_map(|&partner| bodies.particle(partner)) {
            if let Err(place) = self.lists[other].binary_search(&(id as u32)) {
                self.lists[other].insert(place, id as u32);
            }
        }
        self.lists[id] = list;
    }

    fn search(&self, bodies: &Bodies, id: usize, list: &mut Vec<u32>) {
        let ball = self.grid.balls[id];
        list.clear();
        if self.colliders[id] {
            self.grid.near(
                bodies,
                ball,
                #[inline(always)]
                |other| {
                    let found = self.grid.balls[other as usize];
                    let apart = bodies.space.between(ball.centre, found.centre);
                    let reach = ball.radius + found.radius;
                    if apart.dot(apart) <= reach * reach && other as usize != id {
                        list.push(other);
                    }
                },
            );
            list.sort_unstable();
            list.dedup();
            list.retain(|&other| self.joined.binary_search(&pair_of(other, id as u32)).is_err());
        }
        add_solids(bodies, ball, list);
    }
}

fn add_solids(bodies: &Bodies, ball: BoundingSphere, list: &mut Vec<u32>) {
    let first = list.len();
    bodies
        .obstacles
        .near(ball.centre, ball.radius, |solid| list.push((bodies.count() + solid) as u32));
    if list.len() > first + 1 {
        list[first..].sort_unstable();
        list.dedup();
    }
}
