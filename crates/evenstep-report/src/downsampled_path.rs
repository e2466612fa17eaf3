//! A curve in a plane, such as a phase portrait, in bounded memory.
//!
//! Keeping each Nth point of many orbits would draw chords across them. So points go only where
//! the curve is straight; and if that leaves too many, whole stretches go, and leave gaps.

use super::simplifier::{GAP, PolylineSimplifier};

/// About how many stretches fit in `max_points`.
const STRETCHES: usize = 48;
const MIN_STRETCH_POINTS: usize = 4;

/// Consecutive vertices. Each stretch begins where the one numbered before it ends.
#[derive(Clone, Debug, Default)]
struct Stretch {
    number: u64,
    points: Vec<[f64; 2]>,
}

/// The furthest that the curve has reached in one direction, and the number of the stretch that
/// did.
#[derive(Clone, Copy, Debug)]
struct Extreme {
    reach: f64,
    stretch: u64,
}

/// Keeps stretches spread over the curve, with the first, the last and those that reach furthest.
#[derive(Clone, Debug)]
pub struct DownsampledPath {
    max_points: usize,
    /// Every point, until there are too many. From then on it is `None`, and points go through the
    /// simplifier.
    whole: Option<Vec<[f64; 2]>>,
    simplifier: PolylineSimplifier,
    /// The full stretches that are kept, in order.
    closed: Vec<Stretch>,
    /// The stretch that is being filled.
    open: Stretch,
    /// One stretch in so many is kept.
    stride: u64,
    /// For x, y, −x and −y.
    extremes: [Extreme; 4],
}

impl DownsampledPath {
    /// Room for the stretches that always stay, and as many again.
    const MIN_POINTS: usize = 16 * (MIN_STRETCH_POINTS + 1);

    pub fn new(max_points: usize) -> DownsampledPath {
        DownsampledPath {
            max_points: max_points.max(DownsampledPath::MIN_POINTS),
            whole: Some(Vec::new()),
            simplifier: PolylineSimplifier::default(),
            closed: Vec::new(),
            open: Stretch::default(),
            stride: 1,
            extremes: [Extreme { reach: f64::NEG_INFINITY, stretch: 0 }; 4],
        }
    }

    pub fn extend(&mut self, xs: &[f64], ys: &[f64]) {
        let mut points = xs.iter().zip(ys).map(|(&x, &y)| [x, y]).peekable();
        if let Some(whole) = &mut self.whole {
            whole.extend(points.by_ref().take(self.max_points - whole.len()));
            if points.peek().is_none() {
                return;
            }
            let whole = self.whole.take().unwrap_or_default();
            for &point in whole.iter() {
                self.simplifier.widen_to(point);
            }
            for point in whole {
                self.add(point);
            }
        }
        for point in points {
            self.add(point);
        }
    }

    pub fn points(&self) -> Vec<[f64; 2]> {
        if let Some(whole) = &self.whole {
            return whole.clone();
        }
        let mut points = Vec::new();
        let mut next = 0;
        for Stretch { number, points: stretch } in self.closed.iter().chain([&self.open]) {
            match *number == next {
                true => drop(points.pop()),
                false => points.push(GAP),
            }
            points.extend(stretch);
            next = number + 1;
        }
        // The last point is not yet known to be a corner.
        points.extend(self.simplifier.previous);
        points
    }

    /// Whether stretches are left out.
    pub fn has_gaps(&self) -> bool {
        self.stride > 1
    }

    #[inline]
    fn add(&mut self, point: [f64; 2]) {
        if let Some(vertex) = self.simplifier.vertex_before(point) {
            self.keep(vertex);
        }
    }

    /// Adds a vertex to the open stretch.
    fn keep(&mut self, point @ [x, y]: [f64; 2]) {
        for (extreme, reach) in self.extremes.iter_mut().zip([x, y, -x, -y]) {
            if reach > extreme.reach {
                *extreme = Extreme { reach, stretch: self.open.number };
            }
        }
        self.open.points.push(point);
        let length = (self.max_points / STRETCHES).max(MIN_STRETCH_POINTS);
        if self.open.points.len() < length {
            return;
        }

        // Close the stretch, and drop others until all fit.
        let latest = self.open.number;
        self.closed.push(std::mem::replace(
            &mut self.open,
            Stretch { number: latest + 1, points: vec![point] },
        ));
        loop {
            self.closed.retain(|&Stretch { number, .. }| {
                number.is_multiple_of(self.stride)
                    || number == latest
                    || self.extremes.iter().any(|extreme| extreme.stretch == number)
            });
            if (self.closed.len() + 1) * (length + 1) <= self.max_points {
                return;
            }
            self.stride *= 2;
        }
    }
}
