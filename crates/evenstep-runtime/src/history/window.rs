//! Fits the few cubics that the equations read to the stretch of the past that one step needs.

use std::collections::VecDeque;

use evenstep_equations::{DelaySegment, SEGMENTS_PER_STEP};

use super::Piece;
use super::cubic::Cubic;
use super::samples::SAMPLE_NODES;

/// If a window is longer than so many steps, the delay's time has jumped.
const LONGEST_WINDOW: f64 = 16.0;
/// It stands for infinity, since every held signal should be finite.
const FAR: f64 = 1e300;
const UNUSED: DelaySegment<f64> = DelaySegment { start: FAR, scale: 0.0, coefficients: [0.0; 4] };
/// A cubic that misses the signal by this part of its range does not follow it.
const POOR_FIT: f64 = 0.02;

/// The earlier times that a step reads as it begins, and as it ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub from: f64,
    pub to: f64,
}

/// What the equations are given for a step.
pub struct Fitted {
    pub segments: [DelaySegment<f64>; SEGMENTS_PER_STEP],
    /// The least and the greatest value that those may give.
    pub limits: [f64; 2],
}

impl Fitted {
    pub const UNKNOWN: Fitted = Fitted {
        segments: [DelaySegment { coefficients: [f64::NAN; 4], ..UNUSED }; SEGMENTS_PER_STEP],
        limits: [-FAR, FAR],
    };
}

/// A join at which a window is cut.
#[derive(Clone, Copy)]
struct Cut {
    time: f64,
    roughness: f64,
}

pub struct Past<'a> {
    /// There is at least one.
    pub pieces: &'a VecDeque<Piece>,
    pub dt: f64,
    /// Times this near to each other differ only by rounding, and so do values within `noise`.
    pub margin: f64,
    pub noise: f64,
}

impl Past<'_> {
    pub fn fit(&self, Window { from, to }: Window) -> Fitted {
        let Past { dt, margin, .. } = *self;
        let mut segments = [UNUSED; SEGMENTS_PER_STEP];
        if (to - from).abs() > LONGEST_WINDOW * dt {
            let early = from.min(to - dt);
            let late = from.max(to - dt);
            segments[0] = self.segment(early, early + dt);
            // A time that only rounding puts before the later stretch must still find it.
            segments[1] = self.segment(late - margin / 2.0, late + dt);
            return Fitted { segments, limits: [-FAR, FAR] };
        }

        // Take a step's length from either end, in case the delay's time jumps a little between them.
        let mut start = if to - dt < from - margin { to - dt } else { from };
        let end = to.max(from + dt);

        let [first, last] = self.pieces_between(start, end);
        if let Some(level) = self.level(first, last) {
            segments[0] = Cubic { start, end, coefficients: [level, 0.0, 0.0, 0.0] }.to_segment();
            return Fitted { segments, limits: [level; 2] };
        }

        // Cut that at its roughest joins.
        let mut cuts = [Cut { time: end, roughness: 0.0 }; SEGMENTS_PER_STEP - 1];
        for piece in self.pieces.range(first..=last).skip(1) {
            let weakest = cuts.iter_mut().min_by(|a, b| a.roughness.total_cmp(&b.roughness));
            if let Some(cut) = weakest.filter(|cut| piece.roughness > cut.roughness) {
                *cut = Cut { time: piece.cubic.start, roughness: piece.roughness };
            }
        }
        let mut ends = cuts.map(|cut| cut.time);
        ends.sort_unstable_by(f64::total_cmp);
        for (segment, own_end) in segments.iter_mut().zip(ends.into_iter().chain([end])) {
            if start < own_end {
                *segment = self.segment(start, own_end);
                start = own_end;
            }
        }
        Fitted { segments, limits: self.limits(first, last) }
    }

    /// The first and the last of the pieces that lie between two times by more than rounding.
    fn pieces_between(&self, start: f64, end: f64) -> [usize; 2] {
        // Where the delay is at its longest, as a fixed one is, they are among the oldest.
        let has_ended = |piece: &Piece| piece.cubic.end <= start + self.margin;
        let among_oldest = self.pieces.iter().take(8).position(|piece| !has_ended(piece));
        let ended = among_oldest.unwrap_or_else(|| self.pieces.partition_point(has_ended));
        let first = ended.min(self.pieces.len() - 1);
        let later = self.pieces.range(first..).skip(1);
        [first, first + later.take_while(|piece| piece.cubic.start < end - self.margin).count()]
    }

    /// Some pieces, with one more on either side.
    fn around(&self, first: usize, last: usize) -> impl Iterator<Item = &Piece> + Clone {
        self.pieces.range(first.saturating_sub(1)..self.pieces.len().min(last + 2))
    }

    /// The signal's value, if it has only one in and beside these pieces. A delayed command often does.
    fn level(&self, first: usize, last: usize) -> Option<f64> {
        let level = self.pieces[first].cubic.level()?;
        self.around(first, last).all(|piece| piece.cubic.level() == Some(level)).then_some(level)
    }

    /// One cubic for the signal between two times; or a line with its mean, if it jumps about too much for that.
    fn segment(&self, start: f64, end: f64) -> DelaySegment<f64> {
        let [first, last] = self.pieces_between(start, end);
        let cubic = Cubic::of_function(start, end, |t| {
            let piece = self.pieces.range(first..last).find(|piece| t < piece.cubic.end);
            piece.unwrap_or(&self.pieces[last]).cubic.at(t)
        });
        let pieces = self.pieces.range(first..=last);
        if pieces.clone().skip(1).all(|piece| piece.roughness == 0.0) {
            return cubic.to_segment();
        }

        // Simpson's rule is exact on each piece.
        let mut area = 0.0;
        let mut moment = 0.0;
        let mut miss: f64 = 0.0;
        let mut range = [FAR, -FAR];
        for Piece { cubic: own, .. } in pieces {
            let [early, late] = [own.start.max(start), own.end.min(end)];
            for (t, weight) in [(early, 1.0), (early.midpoint(late), 4.0), (late, 1.0)] {
                let value = own.at(t);
                let part = weight / 6.0 * (late - early) * value;
                area += part;
                moment += part * ((t - start) / (end - start) - 0.5);
                miss = miss.max((value - cubic.at(t)).abs());
                range = [range[0].min(value), range[1].max(value)];
            }
        }
        // Those of the least-squares line.
        let [mean, rise] = [area, 12.0 * moment].map(|integral| integral / (end - start));
        match miss > self.noise + POOR_FIT * (range[1] - range[0]) {
            true => Cubic::limited_line(start, end, mean, rise, range).to_segment(),
            false => cubic.to_segment(),
        }
    }

    /// A level at which the signal stays, in or beside these pieces, is a limit if all of them are on
    /// one side of it. So a saturated signal never passes its limit, even by rounding.
    fn limits(&self, first: usize, last: usize) -> [f64; 2] {
        let near = self.around(first, last);
        let values =
            near.clone().flat_map(|piece| SAMPLE_NODES.map(|node| piece.cubic.at_fraction(node)));
        let levels = near.filter_map(|piece| piece.cubic.level());
        let Some(lowest) = levels.clone().reduce(f64::min) else { return [-FAR, FAR] };
        let highest = levels.fold(lowest, f64::max);
        let is_floor = values.clone().all(|value| value >= lowest - self.noise);
        let is_ceiling = values.clone().all(|value| value <= highest + self.noise);
        [if is_floor { lowest } else { -FAR }, if is_ceiling { highest } else { FAR }]
    }
}
