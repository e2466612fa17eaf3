//! Expressions as a graph in which equal subexpressions are one node.
//!
//! Flattened terms become nodes here (`build`), and all symbolic work is done on them:
//! derivatives (`calculus`), jumps (`jumps`), linear systems (`linear`), the terms of sums
//! (`terms`), nonlinear equations (`implicit`) and pair potentials (`radial`). `evaluate` then computes the nodes, or records them for
//! a tape, and `rolling` turns those that repeat into loops.
//!
//! A node comes after its arguments, so sorting nodes puts them in an order of evaluation. No
//! rewrite here changes a value, and none can hide a NaN: `0*x` stays as it is.

mod build;
mod calculus;
mod evaluate;
mod implicit;
mod jumps;
mod linear;
mod radial;
mod rolling;
mod slopes;
mod terms;

use std::sync::Arc;

use evenstep_core::internal::Function;
use implicit::ImplicitSystem;
use rustc_hash::FxHashMap;

use crate::locality::LocalMap;
use crate::ordering::reached_from;

pub use build::{Builder, Names, PrimedExpression};
pub use calculus::Gradient;
pub use evaluate::Plan;
pub use implicit::{MAX_SOLVE_PASSES, MAX_UNKNOWNS, SOLVE_ROUNDING};
pub use jumps::Smoothed;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Parameter(u32),
    Time,
    /// The time, kept just inside the step that is being taken. Timed jumps read it.
    InnerTime,
    /// Where this event rests, as [`rest_code`](crate::rest_code) gives it, or 0 if it does not.
    Rest(u32),
    State(u32),
    /// The value of a state at tick 0.
    Initial(u32),
    /// The highest derivative of a variable, or an unknown of `solve`, until the equations are solved.
    Highest(u32),
    /// A derivative of an expression that reads those, until it can be worked out.
    Deferred(u32),
    /// A signal that something else computes, such as a particle's coordinate.
    Input(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    Sign,
    Floor,
    /// A whole number that seldom changes, such as that of a table's interval.
    Steady,
    Sqrt,
    /// To the power of an odd number of halves. As `x*sqrt(x)`, its slope at 0 would be NaN.
    HalfPower(i8),
    Sin,
    Cos,
    Exp,
    Log,
    Elementary(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
    /// As `Equal`, but it is never NaN, and NaN is identical to NaN. The language has no word for it.
    Identical,
    And,
    Or,
    /// A standard normal number of this stream, from a seed and the number of a sample.
    Draw(u32),
    /// A seed of its own for the second argument, such as a particle's id, from the first.
    Reseed,
    Elementary(Function),
}

/// Names a table's column or an implicit system that a graph holds. It is the address of that
/// shared value, so it means the same in every graph, and has no part in any result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a double.
    Number(u64),
    Symbol(Symbol),
    /// A definition that `diff` takes as its variable, kept apart from equal subexpressions.
    Named(u32, Node),
    Unary(Unary, Node),
    Binary(Binary, Node, Node),
    If(Node, Node, Node),
    /// The entry of a column that has this number.
    Load(Handle, Node),
    /// The second node, which is the number of the first's interval among the edges in a column.
    Interval(Handle, Node, Node),
    /// A node and the rest of a list, which ends with a number. It has no value of its own.
    List(Node, Node),
    /// One unknown of an implicit system, given the list of that system's arguments.
    Root(Handle, u16, Node),
}

impl Op {
    pub fn arguments(self) -> impl Iterator<Item = Node> {
        let (nodes, count) = match self {
            Op::Number(_) | Op::Symbol(_) => ([Node(0); 3], 0),
            Op::Named(_, a) | Op::Unary(_, a) | Op::Load(_, a) | Op::Root(_, _, a) => ([a; 3], 1),
            Op::Binary(_, a, b) | Op::Interval(_, a, b) | Op::List(a, b) => ([a, b, b], 2),
            Op::If(a, b, c) => ([a, b, c], 3),
        };
        nodes.into_iter().take(count)
    }

    /// The same operation, on what `new` gives for each argument.
    pub fn with_arguments(self, new: impl Fn(Node) -> Node) -> Op {
        match self {
            Op::Number(_) | Op::Symbol(_) => self,
            Op::Named(index, a) => Op::Named(index, new(a)),
            Op::Unary(kind, a) => Op::Unary(kind, new(a)),
            Op::Binary(kind, a, b) => Op::Binary(kind, new(a), new(b)),
            Op::If(condition, a, b) => Op::If(new(condition), new(a), new(b)),
            Op::Load(column, a) => Op::Load(column, new(a)),
            Op::Interval(edges, a, b) => Op::Interval(edges, new(a), new(b)),
            Op::List(a, b) => Op::List(new(a), new(b)),
            Op::Root(system, unknown, a) => Op::Root(system, unknown, new(a)),
        }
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

/// An entry on the stack of a depth-first search.
struct Visit {
    node: Node,
    /// Whether its arguments have been visited.
    leaving: bool,
}

impl Visit {
    fn entering(node: Node) -> Visit {
        Visit { node, leaving: false }
    }
}

impl Graph {
    pub fn op(&self, node: Node) -> Op {
        self.entries[node.0 as usize].op
    }

    pub fn reads(&self, node: Node, kinds: u8) -> bool {
        self.entries[node.0 as usize].reads & kinds != 0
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
        self.entries[node.0 as usize].can_overflow
    }

    pub fn reads_root(&self, node: Node) -> bool {
        self.entries[node.0 as usize].reads_root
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
        let inherited = op.arguments().map(|argument| self.entries[argument.0 as usize].reads);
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
        let symbol =
            |node| if let Op::Symbol(symbol) = self.op(node) { Some(symbol) } else { None };
        nodes.into_iter().filter_map(symbol).collect()
    }

    /// Copies what is under `root` in another graph, with `leaf` in place of each symbol.
    pub fn import(
        &mut self,
        other: &Graph,
        root: Node,
        mut leaf: impl FnMut(&mut Graph, Symbol) -> Node,
    ) -> Node {
        let mut copies: FxHashMap<Node, Node> = FxHashMap::default();
        for node in other.reachable(&[root], reads::ANYTHING) {
            let copy = match other.op(node) {
                Op::Symbol(symbol) => leaf(self, symbol),
                Op::Named(_, inner) => copies[&inner],
                op => self.copy_from(other, op.with_arguments(|argument| copies[&argument])),
            };
            copies.insert(node, copy);
        }
        copies[&root]
    }

    /// Adds an operation on this graph's nodes, with any column or system that `other` holds for it.
    fn copy_from(&mut self, other: &Graph, op: Op) -> Node {
        match op {
            Op::Load(column, _) | Op::Interval(column, ..) => _ = self.hold(other.column(column)),
            Op::Root(system, ..) => {
                drop(self.systems.insert(system, other.systems[&system].clone()))
            }
            _ => {}
        }
        self.add_node(op)
    }

    /// Replaces symbols under `roots`, and in their replacements too, and drops `Named` marks.
    /// Fails with a symbol whose replacement needs that symbol.
    pub fn substitute(
        &mut self,
        roots: &[Node],
        replacement: impl Fn(Symbol) -> Option<Node>,
    ) -> Result<Vec<Node>, Symbol> {
        self.replace(roots, |op| match op {
            Op::Symbol(symbol) => replacement(symbol),
            Op::Named(_, inner) => Some(inner),
            _ => None,
        })
    }

    /// Likewise, for any node to which `alias_of` gives a replacement.
    pub fn replace(
        &mut self,
        roots: &[Node],
        alias_of: impl Fn(Op) -> Option<Node>,
    ) -> Result<Vec<Node>, Symbol> {
        let mut results: Vec<Option<Node>> = vec![None; self.entries.len()];
        let mut entered = vec![false; self.entries.len()];
        // A depth-first search, which rebuilds each node as it leaves it.
        let mut pending: Vec<Visit> = roots.iter().rev().copied().map(Visit::entering).collect();
        while let Some(Visit { node, leaving }) = pending.pop() {
            let index = node.0 as usize;
            let op = self.op(node);
            let alias = alias_of(op);
            let new = |old: Node| results[old.0 as usize].unwrap_or(old);
            if leaving {
                results[index] = Some(match (alias, op) {
                    (Some(alias), _) => new(alias),
                    _ if op.arguments().all(|argument| new(argument) == argument) => node,
                    _ => self.add_node(op.with_arguments(new)),
                });
            } else if !entered[index] {
                entered[index] = true;
                pending.push(Visit { node, leaving: true });
                pending.extend(op.arguments().chain(alias).map(Visit::entering));
            } else if results[index].is_none() {
                // Only a replacement can lead back, so the open path ends in the cycle's symbol.
                let open = pending.iter().rev().filter(|visit| visit.leaving);
                if let Some(Op::Symbol(symbol)) =
                    open.map(|visit| self.op(visit.node)).find(|op| matches!(op, Op::Symbol(_)))
                {
                    return Err(symbol);
                }
            }
        }
        Ok(roots.iter().map(|&root| results[root.0 as usize].unwrap_or(root)).collect())
    }
}
