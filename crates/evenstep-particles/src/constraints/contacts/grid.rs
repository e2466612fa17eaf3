//! A hierarchical hashed grid, which finds the balls that are near another.
//!
//! Each level has cells twice as wide as the one before, and holds the balls that fit those. So the time
//! is linear whatever the mix of sizes and speeds.

use super::super::Bodies;
use super::broad_phase::BoundingSphere;

const NONE: u32 = u32::MAX;
const LEVELS: usize = 48;
const RESERVED_LEVELS: usize = 12;

#[derive(Debug, Default)]
struct Level {
    members: Vec<u32>,
    largest: f64,
}

/// A particle in a bucket's linked list.
#[derive(Clone, Copy, Debug)]
struct Entry {
    id: u32,
    /// The entry before it in that bucket, or [`NONE`].
    previous: u32,
}

#[derive(Debug, Default)]
pub struct Grid {
    /// By particle.
    pub balls: Vec<BoundingSphere>,
    /// The side of the finest cells.
    finest: f64,
    levels: Vec<Level>,
    /// The last entry of each bucket.
    buckets: Vec<u32>,
    entries: Vec<Entry>,
}

/// The cells of one level along one axis.
#[derive(Clone, Copy)]
struct Axis {
    cells_per_length: f64,
    /// `None` along an open axis.
    cells_per_period: Option<i64>,
}

impl Axis {
    fn new(side: f64, period: f64) -> Axis {
        let count = (period / side).floor().clamp(1.0, 1e15);
        if period > 0.0 {
            Axis { cells_per_length: count / period, cells_per_period: Some(count as i64) }
        } else {
            Axis { cells_per_length: side.recip(), cells_per_period: None }
        }
    }

    #[inline(always)]
    fn cell(self, x: f64) -> i64 {
        (x * self.cells_per_length).floor().clamp(-1e18, 1e18) as i64
    }

    #[inline(always)]
    fn wrapped(self, cell: i64) -> i64 {
        self.cells_per_period.map_or(cell, |count| cell.rem_euclid(count))
    }
}

impl Grid {
    pub fn reserve(&mut self, count: usize) {
        self.balls.reserve(count);
        self.buckets.reserve(4 * count);
        self.entries.reserve(4 * count);
        self.levels.resize_with(self.levels.len().max(RESERVED_LEVELS), Level::default);
        self.levels.iter_mut().for_each(|level| level.members.reserve(4 * count));
    }

    /// How many times a ball has been inserted since it was last rebuilt.
    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Starts anew, with the balls of the particles that are `colliders`.
    pub fn rebuild(&mut self, bodies: &Bodies, colliders: &[bool]) {
        let colliding = || (0..bodies.count()).filter(|&id| colliders[id]);
        self.finest =
            3.0 * colliding().map(|id| self.balls[id].radius).fold(f64::INFINITY, f64::min);
        for level in &mut self.levels {
            level.members.clear();
            level.largest = 0.0;
        }
        self.entries.clear();
        self.buckets.clear();
        self.buckets.resize((2 * colliding().count()).next_power_of_two(), NONE);
        colliding().for_each(|id| self.insert(bodies, id));
    }

    fn axes(&self, bodies: &Bodies, level: usize) -> [Axis; 3] {
        bodies.space.periods.map(|period| Axis::new(self.finest * (1u64 << level) as f64, period))
    }

    /// Cells that are next to each other along x have buckets that are.
    #[inline(always)]
    fn bucket(&self, level: usize, [x, y, z]: [i64; 3]) -> usize {
        let row = (y as u64 ^ (z as u64).rotate_left(28) ^ (level as u64) << 56)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            >> 32;
        row.wrapping_add(x as u64) as usize & (self.buckets.len() - 1)
    }

    pub fn insert(&mut self, bodies: &Bodies, id: usize) {
        let ball = self.balls[id];
        let finest_cells_across = (2.0 * ball.radius / self.finest).ceil() as u64;
        let level =
            finest_cells_across.clamp(1, 1 << (LEVELS - 1)).next_power_of_two().ilog2() as usize;
        self.levels.resize_with(self.levels.len().max(level + 1), Level::default);
        self.levels[level].members.push(id as u32);
        self.levels[level].largest = self.levels[level].largest.max(ball.radius);
        let axes = self.axes(bodies, level);
        let bucket = self.bucket(
            level,
            std::array::from_fn(|axis| axes[axis].wrapped(axes[axis].cell(ball.centre.0[axis]))),
        );
        let previous = std::mem::replace(&mut self.buckets[bucket], self.entries.len() as u32);
        self.entries.push(Entry { id: id as u32, previous });
    }

    /// Visits every particle whose ball meets this one, some twice, and some others.
    #[inline(always)]
    pub fn near(&self, bodies: &Bodies, ball: BoundingSphere, mut visit: impl FnMut(u32)) {
        for (level, Level { members, largest }) in
            self.levels.iter().enumerate().filter(|level| !level.1.members.is_empty())
        {
            let axes = self.axes(bodies, level);
            let reach = ball.radius + largest;
            let [xs, ys, zs] = std::array::from_fn(|axis| {
                let reach = if axis < bodies.space.dimensions { reach } else { 0.0 };
                let [low, high] =
                    [-reach, reach].map(|offset| axes[axis].cell(ball.centre.0[axis] + offset));
                low..=axes[axis].cells_per_period.map_or(high, |count| high.min(low + count - 1))
            });
            let cells: f64 = [&xs, &ys, &zs]
                .map(|range| (range.end() - range.start() + 1) as f64)
                .iter()
                .product();
            if cells > members.len() as f64 {
                members.iter().copied().for_each(&mut visit);
                continue;
            }
            for (y, z) in
                zs.flat_map(|z| ys.clone().map(move |y| (axes[1].wrapped(y), axes[2].wrapped(z))))
            {
                for x in xs.clone() {
                    let mut next = self.buckets[self.bucket(level, [axes[0].wrapped(x), y, z])];
                    while let Some(&Entry { id, previous }) = self.entries.get(next as usize) {
                        visit(id);
                        next = previous;
                    }
                }
            }
        }
    }
}
