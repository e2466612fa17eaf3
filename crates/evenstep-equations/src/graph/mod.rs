//! Expressions as a graph in which equal subexpressions are one node.
//!
//! | Module | Its job |
//! |---|---|
//! | `op`, this one | What a node can be, and the graph that holds each once |
//! | `build` | Makes nodes of flattened terms |
//! | `substitution` | Rebuilds expressions with some nodes replaced |
//! | `calculus`, `slopes` | Derivatives, and bounds on rounding |
//! | `jumps` | Where values jump |
//! | `linear`, `implicit` | Linear and nonlinear equations |
//! | `terms`, `radial` | The terms of sums, and the powers in pair potentials |
//! | `evaluate`, `rolling` | Computes nodes or records them for a tape, with those that repeat as loops |
//!
//! A node comes after its arguments, so sorting nodes puts them in an order of evaluation. No
//! rewrite here changes a value, and none can hide a NaN: `0*x` stays as it is.

mod build;
mod calculus;
mod evaluate;
mod implicit;
mod jumps;
mod linear;
mod op;
mod radial;
mod rolling;
mod slopes;
mod substitution;
mod terms;

use std::sync::Arc;

use evenstep_core::internal::Function;
use implicit::ImplicitSystem;
use rustc_hash::FxHashMap;

use crate::locality::LocalMap;
use crate::ordering::reached_from;

pub use build::{Builder, Names, PrimedExpression};
pub use calculus::{Gradient, JacobianEntry};
pub use evaluate::Plan;
pub use implicit::{MAX_SOLVE_PASSES, MAX_UNKNOWNS, SOLVE_ROUNDING};
pub use jumps::Smoothed;
pub use op::{Binary, Handle, Op, Symbol, Unary};
pub use rolling::Origin;
pub use terms::{ConstantPart, LinearPart};

/// Bounds the time and memory that any text can cost. Counts nodes asked for and nodes visited.
const MAX_WORK: usize = 20_000_000;
const MAX_NODES: usize = 4_000_000;
/// The most nodes in one list of readers.
const MAX_LISTED: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);

impl Node {
    /// Its place in a list by node.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kinds of symbol that a node depends on, as bits.
pub mod reads {
    /// Set on every node.
    pub const ANYTHING: u8 = 1;
    pub const TIME: u8 = 2;
    pub const STATE: u8 = 4;
    pub const HIGHEST: u8 = 8;
    pub const DEFERRED: u8 = 16;
}

#[derive(Clone, Debug)]
struct Entry {
    op: Op,
    /// Bits of [`reads`].
    reads: u8,
    /// Whether the node is made of numbers alone, and then its value.
    is_known: bool,
    value: f64,
    /// Whether it is computed from an exponential or a power that varies, and so may well be infinite.
    can_overflow: bool,
    /// Whether it is computed from the root of an implicit system.
    reads_root: bool,
    /// A list of the nodes whose latest argument is this one: its first, and the next of the list that
    /// this node is in. Node 0 has no arguments, and so ends a list.
    first_reader: Node,
    next_reader: Node,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    entries: Vec<Entry>,
    /// No node is made twice (hash consing). Most are found in the short list of their latest argument,
    /// which is still in the cache. These have the others.
    numbers: FxHashMap<u64, Node>,
    symbols: LocalMap<Symbol, Node>,
    unlisted: FxHashMap<Op, Node>,
    columns: FxHashMap<Handle, Arc<[f64]>>,
    systems: FxHashMap<Handle, Arc<ImplicitSystem>>,
    /// Spent so far, out of `MAX_WORK`.
    work: usize,
}

impl Graph {
    pub fn op(&self, node: Node) -> Op {
        self.entries[node.index()].op
    }

    pub fn reads(&self, node: Node, kinds: u8) -> bool {
        self.entries[node.index()].reads & kinds != 0
    }

    /// Whether the node keeps one value for a whole run.
    pub fn is_fixed(&self, node: Node) -> bool {
        !self.reads(node, !reads::ANYTHING)
    }

    pub fn value(&self, node: Node) -> Option<f64> {
        let entry = &self.entries[node.index()];
        entry.is_known.then_some(entry.value)
    }

    pub fn can_overflow(&self, node: Node) -> bool {
        self.entries[node.index()].can_overflow
    }

    pub fn reads_root(&self, node: Node) -> bool {
        self.entries[node.index()].reads_root
    }

    /// Once this holds, passes stop early and their results mean nothing.
    pub fn exhausted(&self) -> bool {
        self.work > MAX_WORK || self.entries.len() > MAX_NODES
    }

    pub fn spend(&mut self, work: usize) {
        self.work += work;
    }

    /// The node for `op`, after exact simplifications: −(−x) is x, and so are 1·x and x/1.
    pub fn add_node(&mut self, op: Op) -> Node {
        self.work += 1;
        if self.exhausted() {
            return Node(0);
        }
        let op = match op {
            Op::Unary(Unary::Neg, a) => match self.op(a) {
                Op::Unary(Unary::Neg, inner) => return inner,
                _ => op,
            },
            Op::Binary(Binary::Mul, a, b) if self.value(a) == Some(1.0) => return b,
            Op::Binary(Binary::Mul | Binary::Div, a, b) if self.value(b) == Some(1.0) => return a,
            Op::Binary(kind @ (Binary::Add | Binary::Mul), a, b) if b < a => Op::Binary(kind, b, a),
            _ => op,
        };
        let fresh = Node(self.entries.len() as u32);
        let node = match (op, op.arguments().max()) {
            (Op::Number(bits), _) => *self.numbers.entry(bits).or_insert(fresh),
            (Op::Symbol(symbol), _) => *self.symbols.entry(symbol).or_insert(fresh),
            (_, latest) => self.find_or_list(op, latest.unwrap_or(Node(0)), fresh),
        };
        if node == fresh {
            self.push(op);
        }
        node
    }

    /// The node of an operation with this `latest` argument; or `fresh`, which is noted as that node.
    fn find_or_list(&mut self, op: Op, latest: Node, fresh: Node) -> Node {
        let mut previous = None;
        let mut reader = self.entries[latest.index()].first_reader;
        for _ in 0..MAX_LISTED {
            if reader == Node(0) {
                match previous {
                    Some(Node(last)) => self.entries[last as usize].next_reader = fresh,
                    None => self.entries[latest.index()].first_reader = fresh,
                }
                return fresh;
            }
            if self.op(reader) == op {
                return reader;
            }
            previous = Some(reader);
            reader = self.entries[reader.index()].next_reader;
        }
        *self.unlisted.entry(op).or_insert(fresh)
    }

    /// Adds an entry, with what it depends on and, if its arguments are numbers, its value.
    fn push(&mut self, op: Op) {
        let own = match op {
            Op::Symbol(Symbol::Time | Symbol::InnerTime) => reads::TIME,
            Op::Symbol(Symbol::State(_) | Symbol::Input(_) | Symbol::Rest(_)) => reads::STATE,
            Op::Symbol(Symbol::Highest(_)) => reads::HIGHEST,
            Op::Symbol(Symbol::Deferred(_)) => reads::DEFERRED,
            _ => reads::ANYTHING,
        };
        let inherited = op.arguments().map(|argument| self.entries[argument.index()].reads);
        let reads = inherited.fold(own | reads::ANYTHING, |all, reads| all | reads);
        let known = !matches!(op, Op::Symbol(_) | Op::Named(..))
            && op.arguments().all(|argument| self.value(argument).is_some());
        let number = |argument| self.value(argument).unwrap_or(f64::NAN);
        let value = if known { self.apply(op, 0.0, number, |_| f64::NAN) } else { f64::NAN };
        let grows = matches!(
            op,
            Op::Unary(Unary::Exp | Unary::Elementary(Function::Sinh | Function::Cosh), _)
                | Op::Binary(Binary::Elementary(Function::Pow), ..)
        );
        let can_overflow = (grows && reads != reads::ANYTHING)
            || op.arguments().any(|argument| self.can_overflow(argument));
        let reads_root = matches!(op, Op::Root(..)) || op.arguments().any(|a| self.reads_root(a));
        self.entries.push(Entry {
            op,
            reads,
            is_known: known,
            value,
            can_overflow,
            reads_root,
            first_reader: Node(0),
            next_reader: Node(0),
        });
    }

    pub fn number(&mut self, value: f64) -> Node {
        self.add_node(Op::Number(value.to_bits()))
    }

    pub fn symbol(&mut self, symbol: Symbol) -> Node {
        self.add_node(Op::Symbol(symbol))
    }

    pub fn unary(&mut self, kind: Unary, a: Node) -> Node {
        self.add_node(Op::Unary(kind, a))
    }

    pub fn binary(&mut self, kind: Binary, a: Node, b: Node) -> Node {
        self.add_node(Op::Binary(kind, a, b))
    }

    pub fn mul(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Mul, a, b)
    }

    pub fn div(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Div, a, b)
    }

    /// The name of a column, which the graph holds from now on.
    pub fn hold(&mut self, column: &Arc<[f64]>) -> Handle {
        let handle = Handle(Arc::as_ptr(column).addr());
        self.columns.entry(handle).or_insert_with(|| Arc::clone(column));
        handle
    }

    pub fn column(&self, handle: Handle) -> &Arc<[f64]> {
        &self.columns[&handle]
    }

    /// Small whole and half powers, when written as numbers, become products and roots.
    pub fn power(&mut self, base: Node, exponent: Node) -> Node {
        let halves = self.value(exponent).map(|exponent| 2.0 * exponent);
        match halves.filter(|halves| halves.fract() == 0.0 && (1.0..=32.0).contains(&halves.abs()))
        {
            Some(halves) => self.power_in_halves(base, halves as i8),
            None => self.binary(Binary::Elementary(Function::Pow), base, exponent),
        }
    }

    /// `base` to the power `halves`/2, by repeated squaring.
    fn power_in_halves(&mut self, base: Node, halves: i8) -> Node {
        match halves {
            1 => self.unary(Unary::Sqrt, base),
            2 => base,
            _ if halves % 2 != 0 => self.unary(Unary::HalfPower(halves), base),
            _ if halves < 0 => {
                let one = self.number(1.0);
                let positive = self.power_in_halves(base, -halves);
                self.div(one, positive)
            }
            _ => {
                let part = halves / 4 * 2;
                let rest = self.power_in_halves(base, halves - part);
                let part = self.power_in_halves(base, part);
                self.mul(rest, part)
            }
        }
    }

    /// `a + b`, where `None` is an exact zero that needs no operation.
    pub fn sum(&mut self, a: Option<Node>, b: Option<Node>) -> Option<Node> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.binary(Binary::Add, a, b)),
            _ => a.or(b),
        }
    }

    /// `a − b`, likewise.
    pub fn difference(&mut self, a: Option<Node>, b: Option<Node>) -> Option<Node> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.binary(Binary::Sub, a, b)),
            (None, Some(b)) => Some(self.unary(Unary::Neg, b)),
            (a, None) => a,
        }
    }

    /// `if(condition, a, b)`, likewise.
    pub fn choice(&mut self, condition: Node, a: Option<Node>, b: Option<Node>) -> Option<Node> {
        a.or(b)?;
        let zero = self.number(0.0);
        Some(self.add_node(Op::If(condition, a.unwrap_or(zero), b.unwrap_or(zero))))
    }

    /// The nodes under `roots` that read one of `kinds`, in an order of evaluation.
    pub fn reachable(&self, roots: &[Node], kinds: u8) -> Vec<Node> {
        let is_wanted = |node: u32| self.reads(Node(node), kinds);
        let arguments = |node| self.op(Node(node)).arguments().map(|argument| argument.0);
        let found = reached_from(roots.iter().map(|root| root.0).collect(), is_wanted, arguments);
        found.into_iter().map(Node).collect()
    }

    /// The symbols under `roots` that are of one of `kinds`.
    pub fn symbols(&mut self, roots: &[Node], kinds: u8) -> Vec<Symbol> {
        let nodes = if self.exhausted() { Vec::new() } else { self.reachable(roots, kinds) };
        self.work += nodes.len();
        nodes.into_iter().filter_map(|node| self.op(node).as_symbol()).collect()
    }
}
