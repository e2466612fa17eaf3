//! Finds where values jump, so that a step can be cut there.
//!
//! A comparison, `sign`, `floor` or `mod` is smooth between its jumps. Its *branch* is a number that
//! says which smooth piece it is on: the comparison's truth, say, or the quotient of `mod`. A jump
//! lies between two moments if some branch differs between them.
//!
//! A jump is *timed* if it reads the time and no state that moves, as in a step input or PWM. Its
//! moment, a *breakpoint*, can then be found before the step is taken.

use std::f64::consts::FRAC_1_PI;

use evenstep_core::internal::Function;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binary, Gradient, Graph, Node, Op, Symbol, Unary, reads};

/// Formulas that stay on one branch of each timed jump, through all the stages of a step.
pub struct Smoothed {
    pub roots: Vec<Node>,
    /// The branches of those jumps, as functions of the time.
    pub branches: Vec<Node>,
}

impl Graph {
    /// The branches of the jumps in the two sides of a comparison. Across one of those, it could
    /// change and change back unseen.
    pub fn branches_in_comparison(&mut self, comparison: Node) -> Vec<Node> {
        let mut sides: Vec<Node> = self.op(comparison).arguments().collect();
        sides.retain(|&side| !self.is_fixed(side));
        // A comparison of `floor(x)` with a number changes only as one of `x` would.
        while let [side] = &mut sides[..]
            && let Some(inner) = self.monotonic_argument(*side)
        {
            *side = inner;
        }
        self.jumps_under(&sides).into_iter().map(|jump| self.branch(jump)).collect()
    }

    /// The branches of the jumps in an expression, and more that change where their arguments turn back.
    pub fn branches_and_turns(&mut self, expression: Node) -> Vec<Node> {
        let jumps = self.jumps_under(&[expression]);
        let mut branches = Vec::from_iter(jumps.iter().map(|&jump| self.branch(jump)));
        branches.extend(self.slope_signs(&jumps, reads::STATE | reads::TIME, |_| true));
        branches
    }

    fn jumps_under(&mut self, roots: &[Node]) -> Vec<Node> {
        let mut jumps = self.reachable(roots, reads::STATE | reads::TIME);
        self.spend(jumps.len());
        jumps.retain(|&node| self.is_jump(node));
        jumps
    }

    /// The one argument that varies, if the node only rises or only falls with it.
    fn monotonic_argument(&self, node: Node) -> Option<Node> {
        use Binary::{Add, Div, Mul, Sub};
        match self.op(node) {
            Op::Unary(Unary::Neg | Unary::Floor | Unary::Sign, a) => Some(a),
            Op::Binary(Add | Sub | Mul | Div, a, b) if self.is_fixed(b) => Some(a),
            Op::Binary(Add | Sub | Mul, a, b) if self.is_fixed(a) => Some(b),
            _ => None,
        }
    }

    /// Makes each timed jump under `roots` read [`Symbol::InnerTime`]. `moves` says whether a state
    /// changes within a step.
    ///
    /// A method evaluates the rates at the very ends of a step, and some even beyond them. It keeps
    /// its order only if all those evaluations see one smooth function.
    pub fn smooth(&mut self, roots: &[Node], moves: impl Fn(usize) -> bool) -> Smoothed {
        let jumps = self.timed_jumps(roots, moves);
        if jumps.is_empty() {
            return Smoothed { roots: roots.to_vec(), branches: Vec::new() };
        }
        let own: Vec<Node> = jumps.iter().map(|&jump| self.branch(jump)).collect();
        if self.exhausted() {
            return Smoothed { roots: roots.to_vec(), branches: own };
        }
        let order = self.reachable(&[roots, &own].concat(), reads::TIME);
        let time = self.symbol(Symbol::Time);
        let inner_time = self.symbol(Symbol::InnerTime);
        let inner = self.at_time(&order, inner_time);

        // Past its own piece a formula may have no value, as `if(t > 1, sqrt(t - 1), 0)` has none
        // before 1. So a function with a limited domain reads the inner time there.
        let mut is_inside = self.number(1.0);
        for &branch in &own {
            let is_same = self.binary(Binary::Identical, branch, inner[&branch]);
            is_inside = self.mul(is_inside, is_same);
        }
        let safe_time = self.add_node(Op::If(is_inside, time, inner_time));
        let safe = self.at_time(&order, safe_time);

        // Rebuild all that reads the time, from the bottom up.
        let branch_of: FxHashMap<Node, Node> = jumps.iter().copied().zip(own.clone()).collect();
        let mut smooth: FxHashMap<Node, Node> = FxHashMap::default();
        for &node in &order {
            let new = |old: Node| smooth.get(&old).copied().unwrap_or(old);
            let rebuilt = match (branch_of.get(&node), self.op(node)) {
                (Some(quotient), Op::Binary(Binary::Elementary(Function::Mod), a, b)) => {
                    let whole = self.mul(new(b), inner[quotient]);
                    self.binary(Binary::Sub, new(a), whole)
                }
                (Some(_), _) => inner[&node],
                // The comparisons may now read the inner time, and so differ from a search at the time itself.
                (None, Op::Interval(_, _, found)) => new(found),
                (None, op) if has_limited_domain(op) => safe[&node],
                (None, op) => self.add_node(op.with_arguments(new)),
            };
            smooth.insert(node, rebuilt);
        }

        let mut branches = [own, self.turning_branches(&jumps)].concat();
        branches.sort_unstable();
        branches.dedup();
        let roots = roots.iter().map(|root| smooth.get(root).copied().unwrap_or(*root)).collect();
        Smoothed { roots, branches }
    }

    pub fn timed_jumps(&self, roots: &[Node], moves: impl Fn(usize) -> bool) -> Vec<Node> {
        let mut jumps = self.reachable(roots, reads::TIME);
        jumps.retain(|&node| self.is_jump(node));
        let below = self.reachable(&jumps, reads::STATE);
        let mut moving = FxHashSet::default();
        for node in below {
            let op = self.op(node);
            if matches!(op, Op::Symbol(Symbol::State(state)) if moves(state as usize))
                || op.arguments().any(|argument| moving.contains(&argument))
            {
                moving.insert(node);
            }
        }
        jumps.retain(|jump| !moving.contains(jump));
        jumps
    }

    pub fn is_jump(&self, node: Node) -> bool {
        use Binary::{Elementary, Less, LessOrEqual};
        matches!(
            self.op(node),
            Op::Unary(Unary::Sign | Unary::Floor, _)
                | Op::Binary(Less | LessOrEqual | Elementary(Function::Mod), ..)
        )
    }

    fn branch(&mut self, jump: Node) -> Node {
        let Op::Binary(Binary::Elementary(Function::Mod), a, b) = self.op(jump) else {
            return jump;
        };
        // `floor(a/b)` could change an ulp away from where the exact remainder jumps.
        let whole = self.binary(Binary::Sub, a, jump);
        let quotient = self.div(whole, b);
        let half = self.number(0.5);
        let raised = self.binary(Binary::Add, quotient, half);
        self.unary(Unary::Floor, raised)
    }

    /// Branches that change wherever the argument of one of these `jumps` turns back. Between them
    /// it only rises or only falls, so it cannot jump and return unseen. They show every turn of a sinusoid or
    /// a kink, and one other turn in a step. Two other turns in one step can hide a jump.
    fn turning_branches(&mut self, jumps: &[Node]) -> Vec<Node> {
        let mut branches = Vec::new();

        // The crests of sinusoids, and the kinks.
        for node in self.reachable(jumps, reads::TIME) {
            match self.op(node) {
                Op::Unary(
                    kind @ (Unary::Sin | Unary::Cos | Unary::Elementary(Function::Tan)),
                    a,
                ) => {
                    let per_pi = self.number(FRAC_1_PI);
                    let half_turns = self.mul(per_pi, a);
                    let shift = self.number(if kind == Unary::Cos { 0.0 } else { 0.5 });
                    let shifted = self.binary(Binary::Add, half_turns, shift);
                    branches.push(self.unary(Unary::Floor, shifted));
                }
                Op::Unary(Unary::Abs, a) => branches.push(self.unary(Unary::Sign, a)),
                Op::Binary(Binary::Min | Binary::Max, a, b) => {
                    branches.push(self.binary(Binary::Less, a, b))
                }
                _ => {}
            }
        }

        branches.extend(self.slope_signs(jumps, reads::TIME, |symbol| symbol == Symbol::Time));
        branches
    }

    /// The signs of the slopes of the `jumps`' arguments, by each variable. Those read one of `kinds`.
    fn slope_signs(
        &mut self,
        jumps: &[Node],
        kinds: u8,
        is_variable: impl Fn(Symbol) -> bool,
    ) -> Vec<Node> {
        let argument = |&jump: &Node| match self.op(jump) {
            Op::Binary(Binary::Elementary(_), a, b) => self.div(a, b),
            Op::Binary(_, a, b) => self.binary(Binary::Sub, a, b),
            op => op.arguments().next().unwrap_or(jump),
        };
        let arguments: Vec<Node> = jumps.iter().map(argument).collect();
        let is_variable = |_, op: Op| op.as_symbol().is_some_and(&is_variable);
        let gradients = self.gradients(&arguments, kinds, is_variable);
        let mut slopes = Vec::from_iter(gradients.into_iter().flat_map(Gradient::into_values));
        slopes.retain(|&slope| self.reads(slope, kinds));
        slopes.into_iter().map(|slope| self.unary(Unary::Sign, slope)).collect()
    }

    /// Copies of the nodes in `order`, which all read the time, with `time` in its place.
    fn at_time(&mut self, order: &[Node], time: Node) -> FxHashMap<Node, Node> {
        let mut copies: FxHashMap<Node, Node> = FxHashMap::default();
        for &node in order {
            let copy = match self.op(node) {
                Op::Symbol(Symbol::Time) => time,
                op => self.add_node(op.with_arguments(|old| *copies.get(&old).unwrap_or(&old))),
            };
            copies.insert(node, copy);
        }
        copies
    }
}

fn has_limited_domain(op: Op) -> bool {
    use Function::{Acos, Asin, Log10, Pow};
    use Unary::{Elementary, HalfPower, Log, Sqrt};
    matches!(
        op,
        Op::Unary(Sqrt | HalfPower(_) | Log | Elementary(Asin | Acos | Log10), _)
            | Op::Binary(Binary::Elementary(Pow), ..)
    )
}
