//! The comparisons in events' conditions, and how the equations move the state relative to them.

use crate::graph::{Binary, Graph, Node, Op, Plan, Symbol, Unary, reads};

/// How states change between events.
pub struct Motion<'a> {
    /// By state, for those that have an equation.
    pub rates: &'a [Node],
    pub places: &'a [usize],
}

/// One way in which a value changes with time: through the state at a place, or directly.
type Contribution = (Option<usize>, Node);

impl Motion<'_> {
    /// The terms of each root's derivative by time. Inputs count as constant.
    fn contributions(&self, graph: &mut Graph, roots: &[Node]) -> Vec<Vec<Contribution>> {
        let gradients = graph.gradients(roots, reads::STATE | reads::TIME, |_, op| match op {
            Op::Symbol(Symbol::State(state)) => (state as usize) < self.rates.len(),
            _ => op == Op::Symbol(Symbol::Time),
        });
        let mut term = |(variable, slope)| match graph.op(variable) {
            Op::Symbol(Symbol::State(state)) => {
                (Some(self.places[state as usize]), graph.mul(slope, self.rates[state as usize]))
            }
            _ => (None, slope),
        };
        gradients
            .into_iter()
            .map(|gradient| gradient.into_iter().map(&mut term).collect())
            .collect()
    }
}

fn total(graph: &mut Graph, terms: impl IntoIterator<Item = Node>) -> Node {
    let sum = terms.into_iter().fold(None, |sum, term| graph.sum(sum, Some(term)));
    sum.unwrap_or_else(|| graph.number(0.0))
}

/// A comparison holds where its *gap*, the lesser side minus the greater, is negative.
#[derive(Clone, Debug)]
pub struct Boundaries {
    /// For each: whether it holds, its gap, and the gap's derivative by time.
    pub readings: Plan,
    /// For each that an event can rest on: the gap's second derivative, a bound on the gap's
    /// rounding, and the sum of the sizes of the first derivative's terms.
    pub contacts: Plan,
    /// For each, the places of the states that move its gap.
    pub reads: Vec<Vec<usize>>,
    slope_terms: Vec<Vec<Node>>,
}

impl Boundaries {
    pub fn new(graph: &mut Graph, comparisons: &[Node], motion: &Motion) -> Boundaries {
        let gap = |&comparison: &Node| match graph.op(comparison) {
            Op::Binary(_, a, b) => graph.binary(Binary::Sub, a, b),
            _ => comparison,
        };
        let gaps: Vec<Node> = comparisons.iter().map(gap).collect();
        let (mut roots, mut reads, mut slope_terms) = (Vec::new(), Vec::new(), Vec::new());
        for (index, parts) in motion.contributions(graph, &gaps).into_iter().enumerate() {
            let terms: Vec<Node> = parts.iter().map(|part| part.1).collect();
            roots.extend([comparisons[index], gaps[index], total(graph, terms.clone())]);
            reads.push(parts.iter().filter_map(|part| part.0).collect());
            slope_terms.push(terms);
        }
        let (readings, contacts) = (graph.plan(roots), graph.plan(Vec::new()));
        Boundaries { readings, contacts, reads, slope_terms }
    }

    pub fn count(&self) -> usize {
        self.reads.len()
    }

    /// Whether a gap changes smoothly between events.
    pub fn moves(&self, boundary: usize) -> bool {
        !self.slope_terms[boundary].is_empty()
    }

    pub fn plan_contacts<'a>(
        &mut self,
        graph: &mut Graph,
        motion: &Motion,
        barriers: impl Iterator<Item = &'a usize>,
    ) {
        let barriers: Vec<usize> = barriers.copied().collect();
        let [gaps, slopes] = [1, 2].map(|part| -> Vec<Node> {
            barriers.iter().map(|barrier| self.readings.roots()[3 * barrier + part]).collect()
        });
        let bends = motion.contributions(graph, &slopes);
        let roundings = graph.rounding_bounds(&gaps, reads::STATE | reads::TIME);
        let mut roots: Vec<Node> = (0..3 * self.count()).map(|_| graph.number(0.0)).collect();
        for ((barrier, bend), rounding) in barriers.into_iter().zip(bends).zip(roundings) {
            let sizes = self.slope_terms[barrier].iter().map(|&term| graph.unary(Unary::Abs, term));
            let sizes: Vec<Node> = sizes.collect();
            let bend = total(graph, bend.into_iter().map(|part| part.1));
            roots[3 * barrier..][..3].copy_from_slice(&[bend, rounding, total(graph, sizes)]);
        }
        self.contacts = graph.plan(roots);
    }
}
