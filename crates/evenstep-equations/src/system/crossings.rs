//! The zero crossings in events' conditions, and the derivatives of their event indicators.
//!
//! A comparison `a < b` has the indicator `a − b`, which changes sign when the comparison does. The
//! runtime finds an event as a root of the indicator. The first derivative by time shows whether
//! the indicator turned back within a step, and the second how long the next bounce will last.

use crate::graph::{Binary, Graph, Node, Op, Plan, Symbol, Unary, reads};

/// How much further than its slope suggests an indicator that can peak sharply may go in a step. A
/// slope that is only rounding, as that of a conserved energy is, still reaches nowhere.
const PEAKED_REACH: f64 = (1u64 << 32) as f64;

/// The most states that may move an indicator whose second derivative is found term by term.
const MOST_STATES_BY_TERM: usize = 32;

/// How states change between events.
pub struct Motion<'a> {
    /// By state, for those that have an equation.
    pub rates: &'a [Node],
    pub places: &'a [usize],
}

/// One term of a value's derivative by time.
struct Contribution {
    /// That of the state through which it acts, if it is of one state.
    place: Option<usize>,
    term: Node,
}

impl Motion<'_> {
    /// The terms of each root's derivative by time. Inputs count as constant.
    fn contributions(&self, graph: &mut Graph, roots: &[Node]) -> Vec<Vec<Contribution>> {
        let gradients = graph.gradients(roots, reads::STATE | reads::TIME, |_, op| match op {
            Op::Symbol(Symbol::State(state)) => (state as usize) < self.rates.len(),
            _ => op == Op::Symbol(Symbol::Time),
        });
        let mut term = |(variable, slope)| match graph.op(variable) {
            Op::Symbol(Symbol::State(state)) => Contribution {
                place: Some(self.places[state as usize]),
                term: graph.mul(slope, self.rates[state as usize]),
            },
            _ => Contribution { place: None, term: slope },
        };
        gradients
            .into_iter()
            .map(|gradient| gradient.into_iter().map(&mut term).collect())
            .collect()
    }

    /// A root's derivative by time, as one term. Its cost does not grow with the number of states.
    fn derivative(&self, graph: &mut Graph, root: Node) -> Node {
        let seed = |graph: &mut Graph, node: Node| match graph.op(node) {
            Op::Symbol(Symbol::State(state)) => Some((root, *self.rates.get(state as usize)?)),
            Op::Symbol(Symbol::Time) => Some((root, graph.number(1.0))),
            _ => None,
        };
        let gradient = graph.seeded_gradients(&[root], reads::STATE | reads::TIME, seed).remove(0);
        total(graph, gradient.into_values())
    }
}

fn total(graph: &mut Graph, terms: impl IntoIterator<Item = Node>) -> Node {
    let sum = terms.into_iter().fold(None, |sum, term| graph.sum(sum, Some(term)));
    sum.unwrap_or_else(|| graph.number(0.0))
}

/// Whether an indicator can be flat on both sides of a narrow peak, as a Gaussian or 1/r² is.
fn can_peak(graph: &mut Graph, indicator: Node) -> bool {
    let moving = graph.reachable(&[indicator], reads::STATE | reads::TIME);
    graph.spend(moving.len());
    moving.into_iter().any(|node| match graph.op(node) {
        Op::Binary(Binary::Div, _, below) => !graph.is_fixed(below),
        Op::Unary(Unary::HalfPower(halves), _) => halves < 0,
        Op::Unary(Unary::Exp | Unary::Log | Unary::Elementary(_), _) => true,
        op => matches!(op, Op::Binary(Binary::Elementary(_), ..)),
    })
}

/// Each comparison in an event's condition is a *zero crossing*. It holds where its *event
/// indicator*, the lesser side minus the greater, is negative.
#[derive(Clone, Debug)]
pub struct Crossings {
    /// For each: whether it holds, its indicator, and the indicator's derivative by time.
    pub readings: Plan,
    /// For each that moves: the indicator's second derivative, a bound on the indicator's
    /// rounding, and the sum of the sizes of the first derivative's terms.
    pub contacts: Plan,
    /// For each, the places of the states that move its indicator.
    pub reads: Vec<Vec<usize>>,
    /// For each, how far its indicator may go in a time, as a multiple of that time and its slope.
    pub reaches: Vec<f64>,
    slope_terms: Vec<Vec<Node>>,
}

impl Crossings {
    pub fn new(graph: &mut Graph, comparisons: &[Node], motion: &Motion) -> Crossings {
        let indicator = |&comparison: &Node| match graph.op(comparison) {
            Op::Binary(_, a, b) => graph.binary(Binary::Sub, a, b),
            _ => comparison,
        };
        let indicators: Vec<Node> = comparisons.iter().map(indicator).collect();
        let mut roots = Vec::new();
        let mut reads = Vec::new();
        let mut slope_terms = Vec::new();
        for (index, parts) in motion.contributions(graph, &indicators).into_iter().enumerate() {
            let terms: Vec<Node> = parts.iter().map(|part| part.term).collect();
            roots.extend([comparisons[index], indicators[index], total(graph, terms.clone())]);
            reads.push(parts.iter().filter_map(|part| part.place).collect());
            slope_terms.push(terms);
        }
        let readings = graph.plan(roots);
        let contacts = graph.plan(Vec::new());
        let reach = |&indicator: &Node| match !graph.exhausted() && can_peak(graph, indicator) {
            true => PEAKED_REACH,
            false => 2.0,
        };
        let reaches = indicators.iter().map(reach).collect();
        Crossings { readings, contacts, reads, reaches, slope_terms }
    }

    pub fn count(&self) -> usize {
        self.reads.len()
    }

    /// The node of each one's comparison.
    pub fn comparisons(&self) -> Vec<Node> {
        (0..self.count()).map(|crossing| self.comparison(crossing)).collect()
    }

    pub fn comparison(&self, crossing: usize) -> Node {
        self.readings.roots()[3 * crossing]
    }

    pub fn indicator(&self, crossing: usize) -> Node {
        self.readings.roots()[3 * crossing + 1]
    }

    /// The indicator's derivative by time.
    fn slope(&self, crossing: usize) -> Node {
        self.readings.roots()[3 * crossing + 2]
    }

    /// Whether an indicator changes smoothly between events.
    pub fn moves(&self, crossing: usize) -> bool {
        !self.slope_terms[crossing].is_empty()
    }

    /// Derives [`Crossings::contacts`].
    pub fn plan_contacts(&mut self, graph: &mut Graph, motion: &Motion) {
        let moved: Vec<usize> =
            (0..self.count()).filter(|&crossing| self.moves(crossing)).collect();
        let indicators: Vec<Node> =
            moved.iter().map(|&crossing| self.indicator(crossing)).collect();
        let slopes: Vec<Node> = moved.iter().map(|&crossing| self.slope(crossing)).collect();
        // Term by term, a slope with n terms can cost n². Those with few share their work in one pass.
        let is_wide = |index: usize| self.reads[moved[index]].len() > MOST_STATES_BY_TERM;
        let narrow: Vec<Node> =
            (0..moved.len()).filter(|&index| !is_wide(index)).map(|index| slopes[index]).collect();
        let mut of_narrow = motion.contributions(graph, &narrow).into_iter();
        let terms_of = |index: usize| match is_wide(index) {
            true => {
                vec![Contribution { place: None, term: motion.derivative(graph, slopes[index]) }]
            }
            false => of_narrow.next().expect("each has its terms"),
        };
        let curvatures: Vec<Vec<Contribution>> = (0..moved.len()).map(terms_of).collect();
        let roundings = graph.rounding_bounds(&indicators, reads::STATE | reads::TIME);
        let mut roots: Vec<Node> = (0..3 * self.count()).map(|_| graph.number(0.0)).collect();
        for ((crossing, curvature), rounding) in moved.into_iter().zip(curvatures).zip(roundings) {
            let sizes =
                self.slope_terms[crossing].iter().map(|&term| graph.unary(Unary::Abs, term));
            let sizes: Vec<Node> = sizes.collect();
            let curvature = total(graph, curvature.into_iter().map(|part| part.term));
            roots[3 * crossing..][..3].copy_from_slice(&[curvature, rounding, total(graph, sizes)]);
        }
        self.contacts = graph.plan(roots);
    }
}
