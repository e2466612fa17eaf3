//! Symbolic derivatives, and bounds on rounding error, as new nodes of the graph.
//!
//! Both use forward-mode differentiation: a *tangent* is the change in a node that follows from
//! changes in its arguments. Reverse mode would multiply the derivative of a branch that is not
//! taken by 0, and that derivative may be NaN.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use evenstep_core::internal::Function;

use super::{Binary, Graph, Node, Op, Symbol, Unary, reads};
use crate::locality::LocalMap;

/// Partial derivatives by variable. One that is absent is exactly zero.
pub type Gradient = BTreeMap<Node, Node>;

/// The derivative of one formula by one state, unless that is exactly zero.
#[derive(Clone, Copy)]
pub struct JacobianEntry {
    pub row: usize,
    /// By its signal number, and not by its place in the layout.
    pub state: usize,
    pub derivative: Node,
}

/// The change in each argument of a node. `None` is exactly zero.
type Tangents = [Option<Node>; 3];

/// How many nested branches `tangent` keeps outermost.
const MAX_BRANCHES: usize = 4;

/// A quotient below this is taken to be flat. Its denominator's derivative may have overflowed.
const VANISHING: f64 = 1e-200;

/// One side of an `if`.
#[derive(Clone, Copy, PartialEq)]
struct Branch {
    condition: Node,
    is_then: bool,
}

/// A node that equals `value` on one branch, and is zero on the other.
struct Guarded {
    branch: Branch,
    value: Node,
}

impl Graph {
    /// The Jacobian of `roots` by the states, row by row.
    pub fn jacobian(&mut self, roots: &[Node]) -> Vec<JacobianEntry> {
        let is_state = |_, op| matches!(op, Op::Symbol(Symbol::State(_)));
        let gradients = self.gradients(roots, reads::STATE, is_state);
        self.jacobian_entries(gradients).collect()
    }

    /// The derivatives by states among some gradients, with a row for each gradient.
    pub fn jacobian_entries(
        &self,
        gradients: Vec<Gradient>,
    ) -> impl Iterator<Item = JacobianEntry> {
        gradients.into_iter().enumerate().flat_map(move |(row, gradient)| {
            gradient.into_iter().filter_map(move |(variable, derivative)| match self.op(variable) {
                Op::Symbol(Symbol::State(state)) => {
                    Some(JacobianEntry { row, state: state as usize, derivative })
                }
                _ => None,
            })
        })
    }

    /// The gradient of each root. Every variable reads one of `kinds`.
    pub fn gradients(
        &mut self,
        roots: &[Node],
        kinds: u8,
        is_variable: impl Fn(Node, Op) -> bool,
    ) -> Vec<Gradient> {
        self.seeded_gradients(roots, kinds, |graph, node| {
            is_variable(node, graph.op(node)).then(|| (node, graph.number(1.0)))
        })
    }

    /// Likewise, where `seed` gives the variable that a node changes with, and its derivative by that.
    pub fn seeded_gradients(
        &mut self,
        roots: &[Node],
        kinds: u8,
        seed: impl Fn(&mut Graph, Node) -> Option<(Node, Node)>,
    ) -> Vec<Gradient> {
        let order = self.reachable(roots, kinds);

        // Count the readers of each node.
        let mut readers: LocalMap<Node, usize> = LocalMap::default();
        for node in
            order.iter().flat_map(|&node| self.op(node).arguments()).chain(roots.iter().copied())
        {
            *readers.entry(node).or_default() += 1;
        }
        let mut known: LocalMap<Node, Gradient> = LocalMap::default();
        // The last reader takes a gradient over, so a sum of n terms costs n, not n².
        let mut read = |graph: &mut Graph, known: &mut LocalMap<Node, Gradient>, node: Node| {
            let left = readers.entry(node).and_modify(|count| *count -= 1).or_default();
            if *left == 0 || graph.exhausted() {
                return known.remove(&node).unwrap_or_default();
            }
            let copy = known.get(&node).cloned().unwrap_or_default();
            graph.spend(copy.len());
            copy
        };

        // Apply the chain rule at each node, after its arguments.
        for node in order {
            self.spend(1);
            if self.exhausted() {
                break;
            }
            let op = self.op(node);
            let mut gradient = match op {
                // A list leaves its items' gradients where they are, for the roots that read it.
                Op::List(..) => continue,
                Op::Root(..) => self.root_gradient(node, &known),
                _ => {
                    let mut parts: [Gradient; 3] = Default::default();
                    for (part, argument) in parts.iter_mut().zip(op.arguments()) {
                        *part = read(self, &mut known, argument);
                    }
                    self.chain(node, parts)
                }
            };
            gradient.extend(seed(self, node));
            if !gradient.is_empty() {
                known.insert(node, gradient);
            }
        }
        roots.iter().map(|&root| read(self, &mut known, root)).collect()
    }

    /// The gradient of `node`, from those of its arguments.
    fn chain(&mut self, node: Node, mut parts: [Gradient; 3]) -> Gradient {
        // Where a term passes through unchanged, only the other's variables need work.
        let passing = match self.op(node) {
            Op::Binary(Binary::Add, ..) => Some(usize::from(parts[1].len() > parts[0].len())),
            Op::Binary(Binary::Sub, ..) | Op::Named(..) => Some(0),
            _ => None,
        };
        let mut gradient =
            passing.map(|index| std::mem::take(&mut parts[index])).unwrap_or_default();
        let mut variables: Vec<Node> = parts.iter().flat_map(Gradient::keys).copied().collect();
        variables.sort_unstable();
        variables.dedup();
        self.spend(variables.len());
        for variable in variables {
            let mut tangents = parts.each_ref().map(|part| part.get(&variable).copied());
            if let Some(index) = passing {
                tangents[index] = gradient.get(&variable).copied();
            }
            gradient.extend(self.tangent(node, tangents).map(|derivative| (variable, derivative)));
        }
        gradient
    }

    /// A first-order bound on each root's rounding error, in units of the machine epsilon, when
    /// the nodes that read one of `kinds` are inexact.
    pub fn rounding_bounds(&mut self, roots: &[Node], kinds: u8) -> Vec<Node> {
        let mut bounds: LocalMap<Node, Node> = LocalMap::default();
        for node in self.reachable(roots, kinds) {
            let mut bound = Some(self.unary(Unary::Abs, node));
            for (index, argument) in self.op(node).arguments().enumerate() {
                let mut tangents = [None; 3];
                tangents[index] = bounds.get(&argument).copied();
                let passed =
                    self.tangent(node, tangents).map(|error| self.unary(Unary::Abs, error));
                bound = self.sum(bound, passed);
            }
            bounds.extend(bound.map(|bound| (node, bound)));
        }
        let mut bound =
            |&root| bounds.get(&root).copied().unwrap_or_else(|| self.unary(Unary::Abs, root));
        roots.iter().map(&mut bound).collect()
    }

    /// What `roots` divide by, where that reads one of `kinds`.
    pub fn divisors(&self, roots: &[Node], kinds: u8) -> Vec<Node> {
        let divisor = |node| match self.op(node) {
            Op::Binary(Binary::Div, _, denominator) if self.reads(denominator, kinds) => {
                Some(denominator)
            }
            _ => None,
        };
        self.reachable(roots, kinds).into_iter().filter_map(divisor).collect()
    }

    /// The change in `node` for the given changes in its arguments.
    fn tangent(&mut self, node: Node, mut tangents: Tangents) -> Option<Node> {
        // Where a branch makes every change exactly zero, so is this one, even under an infinite
        // derivative, as in sqrt(max(x, 0)). So such branches are kept outermost.
        let mut branches = Vec::new();
        while branches.len() < MAX_BRANCHES
            && let Some(branch) = self.common_branch(tangents)
        {
            tangents = tangents.map(|tangent| Some(self.guarded(tangent?)?.value));
            branches.push(branch);
        }
        let inner = self.unguarded_tangent(node, tangents);
        branches.into_iter().rev().fold(inner, |inner, branch| match branch.is_then {
            true => self.choice(branch.condition, inner, None),
            false => self.choice(branch.condition, None, inner),
        })
    }

    /// The branch off which all the tangents are zero, if there is one.
    fn common_branch(&self, tangents: Tangents) -> Option<Branch> {
        let branch_of = |tangent| self.guarded(tangent).map(|guarded| guarded.branch);
        let mut branches = tangents.into_iter().flatten().map(branch_of);
        let first = branches.next()??;
        branches.all(|other| other == Some(first)).then_some(first)
    }

    fn guarded(&self, node: Node) -> Option<Guarded> {
        let Op::If(condition, then, otherwise) = self.op(node) else { return None };
        let on = |is_then, value| Guarded { branch: Branch { condition, is_then }, value };
        if self.value(otherwise) == Some(0.0) {
            Some(on(true, then))
        } else {
            (self.value(then) == Some(0.0)).then(|| on(false, otherwise))
        }
    }

    /// The rules of differentiation.
    fn unguarded_tangent(&mut self, node: Node, [da, db, dc]: Tangents) -> Option<Node> {
        match self.op(node) {
            Op::Number(_)
            | Op::Symbol(_)
            | Op::Load(..)
            | Op::Interval(..)
            | Op::List(..)
            | Op::Root(..) => None,
            Op::Named(..) => da,
            Op::Unary(kind, a) => self.unary_tangent(kind, node, a, da?),
            Op::Binary(kind, a, b) => self.binary_tangent(kind, node, [a, b], [da, db]),
            Op::If(condition, ..) => self.choice(condition, db, dc),
        }
    }

    /// The change in y = kind(x): `dx` times a derivative, or divided by its reciprocal.
    fn unary_tangent(&mut self, kind: Unary, y: Node, x: Node, dx: Node) -> Option<Node> {
        use Function::*;
        let one = self.number(1.0);
        let (derivative, divides) = match kind {
            Unary::Not | Unary::Sign | Unary::Floor | Unary::Steady => return None,
            Unary::Neg => return self.difference(None, Some(dx)),
            Unary::Abs => (self.unary(Unary::Sign, x), false),
            Unary::Sqrt => (self.scaled(2.0, y), true),
            Unary::HalfPower(halves) => {
                let lowered = self.number(f64::from(halves) / 2.0 - 1.0);
                let power = self.power(x, lowered);
                (self.scaled(f64::from(halves) / 2.0, power), false)
            }
            Unary::Sin => (self.unary(Unary::Cos, x), false),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, x);
                (self.unary(Unary::Neg, sine), false)
            }
            Unary::Exp => (y, false),
            Unary::Log => (x, true),
            Unary::Elementary(Tan) => (self.with_square(one, Binary::Add, y), false),
            Unary::Elementary(Tanh) => (self.with_square(one, Binary::Sub, y), false),
            Unary::Elementary(Atan) => (self.with_square(one, Binary::Add, x), true),
            Unary::Elementary(function @ (Asin | Acos)) => {
                let square = self.with_square(one, Binary::Sub, x);
                let root = self.unary(Unary::Sqrt, square);
                (if function == Asin { root } else { self.unary(Unary::Neg, root) }, true)
            }
            Unary::Elementary(Sinh) => (self.unary(Unary::Elementary(Cosh), x), false),
            Unary::Elementary(Cosh) => (self.unary(Unary::Elementary(Sinh), x), false),
            Unary::Elementary(Log10) => (self.scaled(LN_10, x), true),
            Unary::Elementary(Cbrt) => {
                let square = self.mul(y, y);
                (self.scaled(3.0, square), true)
            }
            Unary::Elementary(Atan2 | Hypot | Pow | Mod) => {
                unreachable!("no expression applies {kind:?} to one argument")
            }
        };
        let is_root = matches!(kind, Unary::Sqrt | Unary::Elementary(Cbrt | Asin | Acos));
        let derivative = if is_root { self.unless_still(dx, derivative) } else { derivative };
        let change = if divides { self.div(dx, derivative) } else { self.mul(derivative, dx) };

        // Where a function has levelled off, an argument that overflows must not make 0·∞.
        match kind {
            _ if !self.can_overflow(x) => Some(change),
            Unary::Exp | Unary::Elementary(Tanh) => self.choice(derivative, Some(change), None),
            Unary::Elementary(Atan) => {
                let slope = self.div(one, derivative);
                self.choice(slope, Some(change), None)
            }
            _ => Some(change),
        }
    }

    /// `part` of a derivative, which may be 0 or infinite; or 1 where it is and the argument's change
    /// `dx` is 0. So `sqrt(x^2 + y^2)` has the slope 0 at the origin, as `abs` and `hypot` have, and
    /// not 0/0. Any other `part` is kept, or the next derivative would be wrong where `dx` is 0.
    fn unless_still(&mut self, dx: Node, part: Node) -> Node {
        if self.is_fixed(dx) {
            return part;
        }
        let one = self.number(1.0);
        // Only 0, an infinity and NaN do not give 1 when divided by themselves.
        let ratio = self.div(part, part);
        let is_regular = self.binary(Binary::Identical, ratio, one);
        let is_kept = self.binary(Binary::Or, dx, is_regular);
        self.add_node(Op::If(is_kept, part, one))
    }

    /// `change`, or 0 where a denominator `b` that can overflow has made the quotient `y` vanish, as in
    /// a saturated logistic function.
    fn unless_vanished(&mut self, y: Node, b: Node, change: Node) -> Option<Node> {
        if !self.can_overflow(b) {
            return Some(change);
        }
        let size = self.unary(Unary::Abs, y);
        // A power also vanishes with a small base, and is not flat there.
        let one = self.number(1.0);
        let large = self.unary(Unary::Abs, b);
        let at_most_one = self.binary(Binary::Min, large, one);
        let least = self.scaled(VANISHING, at_most_one);
        let has_vanished = self.binary(Binary::Less, size, least);
        self.choice(has_vanished, None, Some(change))
    }

    /// The change in y = kind(a, b).
    fn binary_tangent(
        &mut self,
        kind: Binary,
        y: Node,
        [a, b]: [Node; 2],
        [da, db]: [Option<Node>; 2],
    ) -> Option<Node> {
        da.or(db)?;
        match kind {
            Binary::Less
            | Binary::LessOrEqual
            | Binary::Equal
            | Binary::Identical
            | Binary::And
            | Binary::Or
            | Binary::Draw(_)
            | Binary::Reseed => None,
            Binary::Add => self.sum(da, db),
            Binary::Sub => self.difference(da, db),
            Binary::Mul if a == b && da == db => {
                let twice = self.scaled(2.0, a);
                da.map(|da| self.mul(twice, da))
            }
            Binary::Mul => self.combination(b, da, Binary::Add, a, db),
            Binary::Div => {
                let by_denominator = db.map(|db| self.mul(y, db));
                let by_denominator =
                    by_denominator.and_then(|change| self.unless_vanished(y, b, change));
                self.difference(da, by_denominator).map(|numerator| self.div(numerator, b))
            }
            Binary::Min | Binary::Max => {
                let (low, high) = if kind == Binary::Min { (b, a) } else { (a, b) };
                let takes_second = self.binary(Binary::Less, low, high);
                self.choice(takes_second, db, da)
            }
            Binary::Elementary(Function::Atan2) => {
                let square = self.mul(b, b);
                let denominator = self.with_square(square, Binary::Add, a);
                self.combination(b, da, Binary::Sub, a, db)
                    .map(|numerator| self.div(numerator, denominator))
            }
            Binary::Elementary(Function::Hypot) => {
                // At 0 it has no derivative, as `abs` has none, and so hypot(0, 0, z) has that of
                // z.
                let derivative = self
                    .combination(a, da, Binary::Add, b, db)
                    .map(|numerator| self.div(numerator, y));
                self.choice(y, derivative, None)
            }
            Binary::Elementary(Function::Mod) => {
                let one = self.number(1.0);
                let quotient = self.div(a, b);
                let whole = self.unary(Unary::Floor, quotient);
                self.combination(one, da, Binary::Sub, whole, db)
            }
            Binary::Elementary(Function::Pow) => {
                let one = self.number(1.0);
                let logarithm = self.unary(Unary::Log, a);
                let lowered = self.binary(Binary::Sub, b, one);
                let power = self.power(a, lowered);
                let by_base = self.mul(b, power);
                let by_exponent = self.mul(y, logarithm);
                // At a base of zero, each would be zero times infinity.
                let by_base = self.choice(b, Some(by_base), None)?;
                let by_base = da.map_or(by_base, |da| self.unless_still(da, by_base));
                let by_exponent = self.choice(y, Some(by_exponent), None)?;
                let change = self.combination(by_base, da, Binary::Add, by_exponent, db)?;
                self.unless_vanished(y, a, change)
            }
            Binary::Elementary(_) => {
                unreachable!("no expression applies {kind:?} to two arguments")
            }
        }
    }

    /// p·da ± q·db.
    fn combination(
        &mut self,
        p: Node,
        da: Option<Node>,
        kind: Binary,
        q: Node,
        db: Option<Node>,
    ) -> Option<Node> {
        let first = da.map(|da| self.mul(p, da));
        let second = db.map(|db| self.mul(q, db));
        if kind == Binary::Add { self.sum(first, second) } else { self.difference(first, second) }
    }

    fn scaled(&mut self, factor: f64, x: Node) -> Node {
        let factor = self.number(factor);
        self.mul(factor, x)
    }

    /// a ± x².
    fn with_square(&mut self, a: Node, kind: Binary, x: Node) -> Node {
        let square = self.mul(x, x);
        self.binary(kind, a, square)
    }
}
