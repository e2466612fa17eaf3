//! Min-max downsampling of a signal over time, which keeps every peak in bounded memory.

/// Keeps the least and the greatest value in each span of rows, and the first and last row.
/// The spans double as the rows come. One with no finite value is a gap.
#[derive(Clone, Debug)]
pub struct DownsampledSeries {
    max_points: usize,
    rows_per_span: u64,
    rows: u64,
    spans: Vec<Span>,
    /// The first row and the last.
    ends: Option<[Sample; 2]>,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    row: u64,
    point: [f64; 2],
}

/// The least and the greatest sample in consecutive rows.
#[derive(Clone, Copy, Debug)]
struct Span {
    low: Sample,
    high: Sample,
}

impl Span {
    /// Of equal values it takes the first and the last, so that a step keeps its corner.
    fn of(first_row: u64, times: &[f64], values: &[f64]) -> Span {
        let (least, greatest) = finite_extent(values);
        let sample = |index: Option<usize>| {
            let (time, value) = index.map_or((times[0], f64::NAN), |at| (times[at], values[at]));
            Sample { row: first_row + index.unwrap_or(0) as u64, point: [time, value] }
        };
        Span {
            low: sample(values.iter().position(|&value| value == least)),
            high: sample(values.iter().rposition(|&value| value == greatest)),
        }
    }

    fn join(self, later: Span) -> Span {
        if self.low.point[1].is_nan() {
            return later;
        }
        Span {
            low: if later.low.point[1] < self.low.point[1] { later.low } else { self.low },
            high: if later.high.point[1] >= self.high.point[1] { later.high } else { self.high },
        }
    }
}

/// The least and the greatest finite value, or two NaNs if there is none.
fn finite_extent(values: &[f64]) -> (f64, f64) {
    // Every recorded value passes through here. Independent lanes let the compiler vectorise it.
    const LANES: usize = 8;
    let mut lows = [f64::INFINITY; LANES];
    let mut highs = [f64::NEG_INFINITY; LANES];
    let (chunks, rest) = values.as_chunks::<LANES>();
    for chunk in chunks {
        for (lane, &value) in chunk.iter().enumerate() {
            lows[lane] = if value < lows[lane] { value } else { lows[lane] };
            highs[lane] = if value > highs[lane] { value } else { highs[lane] };
        }
    }
    let least = lows.iter().chain(rest).copied().fold(f64::INFINITY, f64::min);
    let greatest = highs.iter().chain(rest).copied().fold(f64::NEG_INFINITY, f64::max);

    // Only a slice with an infinity, or with nothing finite, needs the slow way.
    if least.is_finite() && greatest.is_finite() {
        return (least, greatest);
    }
    let finite = values.iter().copied().filter(|value| value.is_finite());
    (finite.clone().fold(f64::NAN, f64::min), finite.fold(f64::NAN, f64::max))
}

impl DownsampledSeries {
    const MIN_POINTS: usize = 8;

    pub fn new(max_points: usize) -> DownsampledSeries {
        let max_points = max_points.max(DownsampledSeries::MIN_POINTS);
        DownsampledSeries { max_points, rows_per_span: 1, rows: 0, spans: Vec::new(), ends: None }
    }

    pub fn extend(&mut self, times: &[f64], values: &[f64]) {
        let count = times.len().min(values.len());
        let Some(last) = count.checked_sub(1) else { return };
        let sample =
            |at: usize| Sample { row: self.rows + at as u64, point: [times[at], values[at]] };
        self.ends = Some([self.ends.map_or(sample(0), |ends| ends[0]), sample(last)]);
        let mut start = 0;
        while start < count {
            while self.rows.is_multiple_of(self.rows_per_span) && self.is_full() {
                self.double_spans();
            }
            let filled = self.rows % self.rows_per_span;
            let end = start + (self.rows_per_span - filled).min((count - start) as u64) as usize;
            let span = Span::of(self.rows, &times[start..end], &values[start..end]);
            match self.spans.last_mut() {
                Some(open) if filled > 0 => *open = open.join(span),
                _ => self.spans.push(span),
            }
            self.rows += (end - start) as u64;
            start = end;
        }
    }

    pub fn points(&self) -> Vec<[f64; 2]> {
        let in_order = |&Span { low, high }: &Span| match low.row <= high.row {
            true => [low, high],
            false => [high, low],
        };
        let Some([first, last]) = self.ends else { return Vec::new() };
        let mut samples = vec![first];
        samples.extend(self.spans.iter().flat_map(in_order).chain([last]));
        samples.dedup_by_key(|sample| sample.row);
        samples.iter().map(|sample| sample.point).collect()
    }

    /// How many rows share each pair of points. It is 1 while all are kept.
    pub fn rows_per_span(&self) -> u64 {
        self.rows_per_span
    }

    fn is_full(&self) -> bool {
        match self.rows_per_span {
            1 => self.spans.len() >= self.max_points,
            // Two points for each, and the two ends.
            _ => self.spans.len() >= self.max_points / 2 - 1,
        }
    }

    /// Merges neighbouring spans, to make room.
    fn double_spans(&mut self) {
        // Spans of two rows would still keep every point.
        let factor = if self.rows_per_span == 1 { 4 } else { 2 };
        let joined = |spans: &[Span]| spans.iter().copied().reduce(Span::join);
        self.spans = self.spans.chunks(factor).filter_map(joined).collect();
        self.rows_per_span *= factor as u64;
    }
}
