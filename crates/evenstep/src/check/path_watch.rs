//! Follows every tick of a fine run of equations, for what comparing runs cannot show: impulses that
//! its evaluations missed, events that it stepped over, grazes of thresholds, and sliding modes.

use evenstep_core::internal::{QuadratureNode, extremes};
use evenstep_equations::{
    DelayNames, Graze, Grazes, Interval, Miss, MissKind, Parabola, Passage, RateBounds, StepPath,
    Survey, Target, sliding_survey,
};
use evenstep_runtime::metrics::Kind;
use evenstep_tape::Buffer;

use super::extent::Extent;
use super::metric_misses::{MetricMisses, Pulse};
use super::stability::JacobianEntry;
use super::study::Study;
use crate::diagram::Metric;
use crate::file::Cursor;
use crate::simulation::Simulation;

/// How many rows of one block are kept before the next, and how far apart the columns are. A block has
/// at most 512 rows.
const OVERLAP: usize = 3;
const STRIDE: usize = 544;
/// The part of the tolerance that may go unnoticed in each state.
pub const UNNOTICED: f64 = 0.01;
/// A motion that stays this many steps at a jump is sliding along it. One that crosses stays for about six.
const SLIDING_STEPS: usize = 12;
/// Metrics are bounded until the search has done one part in so many of the work that it may.
const METRICS_SHARE: u64 = 8;
/// The most impulses that are kept. A run that misses more is given up on.
const MAX_KICKS: usize = 200_000;

/// An impulse that the step from `tick` missed, in the state at `place`.
#[derive(Clone, Copy, Debug)]
pub struct Kick {
    pub tick: u64,
    pub place: usize,
    pub impulse: f64,
    /// For how long it acted.
    pub duration: f64,
}

#[derive(Default)]
pub struct PathFindings {
    pub kicks: Vec<Kick>,
    /// The first unseen change of an event's condition, or the first excursion.
    pub missed_pulse: Option<Pulse>,
    /// By metric.
    pub metrics: Vec<MetricMisses>,
    /// The time at which bounding the rates became too much work.
    pub gave_up_at: Option<f64>,
    pub sliding_from: Option<f64>,
    pub grazes: Vec<Graze>,
    /// In nodes of the graph that were bounded.
    pub work: u64,
}

pub struct PathWatch {
    /// `None` if only grazes are looked for, or no rate can hide anything.
    rates: Option<RateWatch>,
    grazes: Grazes,
    /// The states, the inputs and the time, each `STRIDE` apart.
    columns: Buffer,
    /// By row, whether an event fired in the step to it.
    is_broken: Vec<bool>,
    /// By delay, the columns of the least and the greatest value that it may give.
    delay_limits: Vec<[usize; 2]>,
    findings: PathFindings,
}

struct RateWatch {
    bounds: RateBounds,
    rule: Vec<QuadratureNode>,
    sliding: Option<Survey>,
    /// By row, whether the motion is sliding there; and for how many rows up to the last it has been near a jump.
    is_sliding: Vec<bool>,
    rows_near_jump: usize,
    /// By target, whether it has a jump that the motion could slide along.
    can_slide: Vec<bool>,
    /// By place, whether an event can make that state jump or kink.
    is_reset: Vec<bool>,
    jacobian: Vec<JacobianEntry>,
    tolerance: f64,
    duration: f64,
    steps: f64,
    most_work: u64,
    /// By target.
    allowed: Vec<f64>,
    /// By metric, the least size against which a miss is weighed.
    least_sizes: Vec<f64>,
}

/// A block of rows, while it is searched.
struct Block<'a> {
    columns: &'a [f64],
    is_broken: &'a [bool],
    /// That of its first row.
    first_tick: u64,
    dt: f64,
}

impl Block<'_> {
    fn column(&self, column: usize) -> &[f64] {
        &self.columns[column * STRIDE..][..self.is_broken.len()]
    }

    fn count(&self) -> usize {
        self.columns.len() / STRIDE
    }

    fn time(&self, row: usize) -> f64 {
        self.column(self.count() - 1)[row]
    }
}

impl PathWatch {
    /// Looks only for grazes.
    pub fn of_grazes(study: &Study, run: &Simulation) -> PathWatch {
        PathWatch {
            rates: None,
            grazes: Grazes::new(study.model.contents.system(), run.slots(), STRIDE, run.backend()),
            columns: Buffer::zeros((study.columns.time + 1) * STRIDE),
            is_broken: Vec::new(),
            delay_limits: delay_limits(study),
            findings: PathFindings::default(),
        }
    }

    pub fn new(study: &Study, run: &Simulation, most_work: u64) -> PathWatch {
        let contents = &study.model.contents;
        let system = contents.system();
        let is_held = |input: usize| {
            !contents
                .find_held(&system.inputs()[input].name)
                .is_some_and(|held| contents.diagram.is_linear(held))
        };
        let metrics = &contents.diagram.metrics;
        let followed = metrics.iter().enumerate().filter(|(_, metric)| metric.follows(system));
        let followed: Vec<_> = followed.map(|(number, metric)| (number, &metric.value)).collect();
        let bounds = RateBounds::of_system(system, run.slots(), is_held, true, &followed);
        let root = Cursor::new(&contents.source);
        let misses = metrics.iter().map(|metric| {
            let window = metric.window(&root, std::slice::from_ref(&study.parameters));
            let window = window.unwrap_or_default();
            let from = window.from.unwrap_or(f64::MIN).max(contents.start.to_f64());
            let band = metric.within.fixed(&study.parameters).unwrap_or(f64::INFINITY);
            MetricMisses::new(from, window.to.unwrap_or(f64::INFINITY), band)
        });
        let findings = PathFindings { metrics: misses.collect(), ..PathFindings::default() };
        let dt = run.dt().to_f64();
        let rates = (!bounds.targets().is_empty()).then(|| RateWatch {
            can_slide: bounds.has_uncut_jumps(),
            bounds,
            rule: run.method().quadrature(),
            sliding: sliding_survey(system, run.slots(), dt, STRIDE, run.backend()),
            is_sliding: Vec::new(),
            rows_near_jump: 0,
            is_reset: system.reset_by_events(),
            jacobian: study.initial_jacobian.clone(),
            tolerance: study.tolerance,
            duration: study.duration.to_f64(),
            steps: study.duration.to_f64() / dt,
            most_work,
            allowed: Vec::new(),
            least_sizes: metrics.iter().map(|metric| least_size(metric, study)).collect(),
        });
        PathWatch { rates, findings, ..PathWatch::of_grazes(study, run) }
    }

    /// Takes in the run's `count` new rows, which end at its tick. `extents` are its states' so far.
    pub fn scan(&mut self, run: &mut Simulation, count: usize, extents: &[Extent]) {
        if count == 0 || (self.rates.is_none() && self.grazes.is_empty()) {
            return;
        }

        // Put the new rows after the last few of the old.
        let old = self.is_broken.len();
        let kept = old.min(OVERLAP);
        let rows = kept + count;
        let first_tick = run.tick() + 1 - rows as u64;
        for (column, values) in self.columns.chunks_mut(STRIDE).zip(run.rows(count).signals()) {
            column.copy_within(old - kept..old, 0);
            column[kept..rows].copy_from_slice(values);
        }
        // A row has the cubics of a step's first substep only. Carried through the whole step, they
        // would show kinks that the run never met, so the delayed values are held instead.
        for &[least, greatest] in self.delay_limits.iter().filter(|_| run.instance.has_substeps()) {
            self.columns.copy_within(least * STRIDE..least * STRIDE + rows, greatest * STRIDE);
        }
        let times = self.columns.len() - STRIDE;
        run.clock().fill(first_tick, &mut self.columns[times..][..rows]);
        self.is_broken.drain(..old - kept);
        self.is_broken.resize(rows, false);
        for &tick in run.instance.fired().iter().rev().take_while(|&&tick| tick >= first_tick) {
            if let Some(flag) = self.is_broken.get_mut((tick - first_tick) as usize) {
                *flag = true;
            }
        }

        // Search them.
        self.grazes.scan(run.model.contents.system(), &self.columns, STRIDE, &self.is_broken);
        let block = Block {
            columns: &self.columns,
            is_broken: &self.is_broken,
            first_tick,
            dt: run.dt().to_f64(),
        };
        if let Some(rates) =
            self.rates.as_mut().filter(|_| kept > 0 && self.findings.gave_up_at.is_none())
        {
            rates.find_sliding(&block, kept, &mut self.findings);
            rates.allow_for(extents, &Vec::from_iter(run.instance.metric_magnitudes(0)));
            rates.search(&block, kept - 1, rows - 1, &mut self.findings);
        }
    }

    pub fn finish(self) -> PathFindings {
        let work = self.rates.map_or(0, |rates| rates.bounds.work);
        // A motion that slides along a jump turns beside it all the time, and is weighed as such.
        let mut grazes = self.grazes.closest();
        grazes.retain(|graze| graze.jumps.is_none() || self.findings.sliding_from.is_none());
        PathFindings { grazes, work, ..self.findings }
    }
}

fn delay_limits(study: &Study) -> Vec<[usize; 2]> {
    let column = |name: String| study.columns.names.iter().position(|known| *known == name);
    let limits = |delay| {
        let [least, greatest] = DelayNames(delay).limits();
        Some([column(least)?, column(greatest)?])
    };
    (0..study.model.contents.diagram.delays.len()).filter_map(limits).collect()
}

/// A metric that has been 0 so far allows no miss at all, so no bound could clear it, and the search
/// would give it up. In a test, its limit says what size matters.
fn least_size(metric: &Metric, study: &Study) -> f64 {
    let limits = metric.limits(&study.parameters);
    let sizes = limits.above.into_iter().chain(limits.below).map(f64::abs);
    match (study.is_for_test, metric.kind) {
        (false, _) => 0.0,
        (true, Kind::SettlingTime) => metric.within.fixed(&study.parameters).unwrap_or(0.0),
        (true, Kind::Integral) => sizes.reduce(f64::min).unwrap_or(0.0) / study.duration.to_f64(),
        (true, _) => sizes.reduce(f64::min).unwrap_or(0.0),
    }
}

impl RateWatch {
    /// The rows from `first` on are new.
    fn find_sliding(&mut self, block: &Block, first: usize, findings: &mut PathFindings) {
        let rows = block.is_broken.len();
        self.is_sliding.clear();
        self.is_sliding.resize(rows, false);
        let Some(survey) = &mut self.sliding else { return };
        for (row, &near) in survey.evaluate(block.columns, rows).iter().enumerate().skip(first) {
            self.rows_near_jump = if near > 0.0 { self.rows_near_jump + 1 } else { 0 };
            if self.rows_near_jump >= SLIDING_STEPS {
                let since = row.saturating_sub(SLIDING_STEPS);
                self.is_sliding[since..=row].fill(true);
                findings.sliding_from.get_or_insert(block.time(since));
            }
        }
    }

    /// Works out how much of each rate could not matter, even if it lasted the whole run.
    fn allow_for(&mut self, extents: &[Extent], metric_magnitudes: &[f64]) {
        let own: Vec<f64> = extents
            .iter()
            .map(|extent| UNNOTICED * self.tolerance * extent.scale() / self.duration)
            .collect();
        // An error in a state also moves those whose rates read it, as a velocity moves its position.
        let mut allowed = own.clone();
        for &JacobianEntry { row, column, value } in
            self.jacobian.iter().filter(|entry| entry.row != entry.column)
        {
            let through = own[row] / (value.abs() * self.duration);
            allowed[column] = allowed[column].min(through.max(1e-3 * own[column]));
        }
        let of_target = |target: &Target| match *target {
            Target::Rate(place) => allowed[place],
            Target::Metric(number) => {
                UNNOTICED * self.tolerance * metric_magnitudes[number].max(self.least_sizes[number])
            }
            _ => 0.0,
        };
        self.allowed = self.bounds.targets().iter().map(of_target).collect();
    }

    fn drop_metrics(&mut self) {
        let targets = self.allowed.iter_mut().zip(self.bounds.targets());
        let of_metrics = targets.filter(|(_, target)| matches!(target, Target::Metric(_)));
        of_metrics.for_each(|(allowed, _)| *allowed = f64::INFINITY);
    }

    /// Bisects the steps between two rows, until the bounds clear each part or it is one step.
    fn search(&mut self, block: &Block, first: usize, last: usize, findings: &mut PathFindings) {
        if findings.gave_up_at.is_some() {
            return;
        }
        // A metric of rounding or of the error itself, such as a drift of energy, can never be cleared.
        if self.bounds.work > self.most_work / METRICS_SHARE {
            self.drop_metrics();
        }
        // In a sliding mode every step misplaces a jump, and those errors cancel.
        let mut allowed = self.allowed.clone();
        if !self.is_sliding[first + 1..=last].contains(&false) {
            let sliding =
                allowed.iter_mut().zip(&self.can_slide).filter(|(_, can_slide)| **can_slide);
            sliding.for_each(|(allowed, _)| *allowed = f64::INFINITY);
        }
        let mut passages = vec![Passage::default(); block.count()];
        let mut changes = Vec::with_capacity(last - first + 2);
        for &column in self.bounds.columns() {
            // The changes on either side show how far the path can bend within these steps.
            let values = block.column(column);
            let around = &values[first.saturating_sub(1)..values.len().min(last + 2)];
            changes.clear();
            changes.extend(around[1..].iter().zip(around).map(|(new, old)| new - old));
            let [range, change] = [&values[first..=last], &changes].map(|values| {
                let found = extremes(values);
                Interval::between(found.least, found.greatest)
            });
            passages[column] = Passage { range, change };
        }
        if self.bounds.is_clear(&passages, &allowed, self.steps) {
            return;
        }
        if last == first + 1 {
            return self.measure(block, first, &allowed, findings);
        }
        let middle = first.midpoint(last);
        self.search(block, first, middle, findings);
        self.search(block, middle, last, findings);
    }

    /// Finds what the step from `row` missed.
    fn measure(&mut self, block: &Block, row: usize, allowed: &[f64], findings: &mut PathFindings) {
        let is_broken = block.is_broken[row + 1];
        let path = |column: usize| match self.is_reset.get(column) {
            // Where an event has made it jump, its path is not known.
            Some(true) if is_broken => {
                Parabola { start: block.column(column)[row], ..Parabola::default() }
            }
            _ if column + 1 == block.count() => {
                Parabola { start: block.time(row), change: block.dt, bend: 0.0 }
            }
            _ => parabola(block.column(column), row),
        };
        let columns: Vec<Parabola> = (0..block.count()).map(path).collect();
        let mut targets = self.bounds.targets().iter().zip(allowed);
        let has_metrics = targets
            .any(|(target, allowed)| matches!(target, Target::Metric(_)) && allowed.is_finite());
        let step = StepPath {
            columns: &columns,
            rule: &self.rule,
            allowed,
            steps: self.steps,
            most_work: if has_metrics { self.most_work / METRICS_SHARE } else { self.most_work },
        };
        let misses = self.bounds.misses(&step);
        if misses.is_none() && has_metrics {
            return self.search(block, row, row + 1, findings);
        }
        let Some(misses) = misses.filter(|_| findings.kicks.len() < MAX_KICKS) else {
            findings.gave_up_at = Some(block.time(row));
            return;
        };
        for Miss { target, kind, size, duration } in misses {
            let pulse = Pulse { time: block.time(row), duration: duration * block.dt };
            let impulse = size * block.dt;
            match (target, kind) {
                (Target::Rate(place), MissKind::Impulse) => {
                    let tick = block.first_tick + row as u64;
                    findings.kicks.push(Kick { tick, place, impulse, duration: pulse.duration });
                }
                _ if is_broken => {}
                (Target::Metric(number), MissKind::OfMetric(range)) => {
                    findings.metrics[number].add(pulse, impulse, range)
                }
                _ => _ = findings.missed_pulse.get_or_insert(pulse),
            }
        }
    }
}

/// A column through the step from `row`. Of the bends on either side it takes the lesser, since a kink
/// may lie in one.
fn parabola(values: &[f64], row: usize) -> Parabola {
    let second_difference =
        |row: usize| Some(values.get(row + 1)? - 2.0 * values[row] + values[row.checked_sub(1)?]);
    let bend = match [second_difference(row), second_difference(row + 1)] {
        [Some(a), Some(b)] if a * b <= 0.0 => 0.0,
        [Some(a), Some(b)] => a.abs().min(b.abs()).copysign(a),
        [a, b] => a.or(b).unwrap_or(0.0),
    };
    Parabola { start: values[row], change: values[row + 1] - values[row], bend }
}
