//! What a node can be: a number, a symbol, or an operation on other nodes.

use evenstep_core::internal::Function;

use super::Node;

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
pub struct Handle(pub(super) usize);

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
    pub fn as_symbol(self) -> Option<Symbol> {
        if let Op::Symbol(symbol) = self { Some(symbol) } else { None }
    }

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
