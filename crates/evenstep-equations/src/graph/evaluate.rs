//! What each node means, in primitive operations. Doubles give its value; wires give its circuit.
//!
//! This is where the graph ends and arithmetic begins. It is written once over `Real`, so a formula
//! has the same bits whether it is evaluated directly or compiled.

use evenstep_core::internal::{Call, Comparison, INTEGER_OFFSET, Random, Real};

use super::{Binary, Graph, Handle, Node, Op, Symbol, Unary, reads};

/// Some nodes, with all that they need in an order of evaluation.
#[derive(Clone, Debug)]
pub struct Plan {
    roots: Vec<Node>,
    pub(crate) order: Vec<Node>,
}

impl Plan {
    pub fn roots(&self) -> &[Node] {
        &self.roots
    }

    pub fn size(&self) -> usize {
        self.order.len()
    }
}

/// What a node computes from its operands, once it has absorbed any product or comparison under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Copy,
    Unary(Unary),
    Binary(Binary),
    /// ±a·b ± c, rounded once.
    MulAdd {
        negates_product: bool,
        negates_addend: bool,
    },
    /// With a number that is added to the index.
    Load(Handle, u32),
    Interval(Handle),
    /// `if(a, b, c)`.
    If,
    /// `if(a < b, c, d)`.
    IfLess,
}

/// An operation on up to four operands, of any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Computation<T> {
    pub operation: Operation,
    /// Those that it does not take repeat the first.
    operands: [T; 4],
    count: u8,
}

impl<T: Copy> Computation<T> {
    #[inline]
    fn new<const N: usize>(operation: Operation, given: [T; N]) -> Computation<T> {
        let operands = std::array::from_fn(|place| given[if place < N { place } else { 0 }]);
        Computation { operation, operands, count: N as u8 }
    }

    pub fn operands(&self) -> &[T] {
        &self.operands[..self.count.into()]
    }

    /// The same operation, on what `new` gives for each operand in turn.
    #[inline]
    pub fn map<U: Copy>(&self, mut new: impl FnMut(T) -> U) -> Computation<U> {
        let mut operands = [new(self.operands[0]); 4];
        for (operand, &old) in operands.iter_mut().zip(self.operands()).skip(1) {
            *operand = new(old);
        }
        Computation { operation: self.operation, operands, count: self.count }
    }
}

/// x·y, or its negative.
struct Product {
    x: Node,
    y: Node,
    negated: bool,
}

impl Graph {
    pub fn plan(&self, roots: Vec<Node>) -> Plan {
        Plan { order: self.reachable(&roots, reads::ANYTHING), roots }
    }

    /// The values of a plan's roots. `any` is any value of the right kind.
    pub fn evaluate<R: Real>(&self, plan: &Plan, any: R, symbol: impl Fn(Symbol) -> R) -> Vec<R> {
        self.evaluate_in(&mut Vec::new(), plan, any, symbol)
    }

    /// Likewise, in a scratch that has room for the value of every node up to the plan's last.
    pub fn evaluate_in<R: Real>(
        &self,
        values: &mut Vec<R>,
        plan: &Plan,
        any: R,
        symbol: impl Fn(Symbol) -> R,
    ) -> Vec<R> {
        let nodes = plan.order.last().map_or(0, |last| last.index() + 1);
        values.resize(nodes.max(values.len()), any);
        for &node in &plan.order {
            values[node.index()] = match self.value(node) {
                Some(number) => any.constant(number),
                None => {
                    let op = self.op(node);
                    let value = |node: Node| values[node.index()];
                    self.differentiated(op, any, value)
                        .unwrap_or_else(|| self.apply(op, any, value, &symbol))
                }
            };
        }
        plan.roots.iter().map(|root| values[root.index()]).collect()
    }

    /// The value of one operation, given those of its arguments and of the symbols.
    pub(crate) fn apply<R: Real>(
        &self,
        op: Op,
        any: R,
        value: impl Fn(Node) -> R,
        symbol: impl Fn(Symbol) -> R,
    ) -> R {
        match op {
            Op::Number(bits) => any.constant(f64::from_bits(bits)),
            Op::Symbol(name) => symbol(name),
            Op::List(..) => any,
            Op::Root(system, unknown, list) => {
                let arguments = self.items(list).map(value).collect();
                self.systems[&system].solve(any, arguments)[usize::from(unknown)]
            }
            _ => self.compute(self.computation(op).expect("the others have one").map(value)),
        }
    }

    /// `None` for a leaf, and for the parts of a `solve`.
    #[inline]
    pub fn computation(&self, op: Op) -> Option<Computation<Node>> {
        Some(match op {
            Op::Number(_) | Op::Symbol(_) | Op::List(..) | Op::Root(..) => return None,
            Op::Named(_, inner) => Computation::new(Operation::Copy, [inner]),
            Op::Unary(kind, a) => Computation::new(Operation::Unary(kind), [a]),
            Op::Binary(kind @ (Binary::Add | Binary::Sub), a, b) => {
                // The rule for fusing reads only the node and its arguments, so it gives the same
                // bits wherever the node is used. A sum of two products is not fused, so that
                // equal products cancel exactly: sqrt(a*a - b*b) is 0 at a = b, never NaN.
                let subtracts = kind == Binary::Sub;
                let fused = |negates_product, negates_addend, operands| {
                    Computation::new(
                        Operation::MulAdd { negates_product, negates_addend },
                        operands,
                    )
                };
                match (self.product(a), self.product(b)) {
                    (Some(Product { x, y, negated }), None) if !self.is_fixed(a) => {
                        fused(negated, subtracts, [x, y, b])
                    }
                    (None, Some(Product { x, y, negated })) if !self.is_fixed(b) => {
                        fused(negated != subtracts, false, [x, y, a])
                    }
                    _ => Computation::new(Operation::Binary(kind), [a, b]),
                }
            }
            Op::Binary(kind, a, b) => Computation::new(Operation::Binary(kind), [a, b]),
            Op::Load(column, index) => {
                let (base, offset) = self.without_offset(index).unwrap_or((index, 0));
                Computation::new(Operation::Load(column, offset), [base])
            }
            Op::Interval(edges, x, found) => {
                Computation::new(Operation::Interval(edges), [x, found])
            }
            Op::If(condition, a, b) => match self.op(condition) {
                Op::Binary(Binary::Less, x, y) => Computation::new(Operation::IfLess, [x, y, a, b]),
                _ => Computation::new(Operation::If, [condition, a, b]),
            },
        })
    }

    #[inline]
    pub fn compute<R: Real>(&self, computation: Computation<R>) -> R {
        let [a, b, c, d] = computation.operands;
        match computation.operation {
            Operation::Copy => a,
            Operation::Unary(kind) => unary(kind, a),
            Operation::Binary(kind) => binary(kind, a, b),
            Operation::MulAdd { negates_product, negates_addend } => {
                let signed = |x: R, is_negated| if is_negated { -x } else { x };
                signed(a, negates_product).mul_add(b, signed(c, negates_addend))
            }
            Operation::Load(column, offset) => {
                unless_nan(a, a, a.load_from(self.column(column), offset))
            }
            Operation::Interval(edges) => a.interval_among(self.column(edges), b),
            Operation::If => unless_nan(a, a, is_zero(a).select(c, b)),
            Operation::IfLess => unless_nan(a, b, a.less(b).select(c, d)),
        }
    }

    /// An index as a node plus a number, if it has that form. Neighbouring entries then share that node.
    fn without_offset(&self, index: Node) -> Option<(Node, u32)> {
        let Op::Binary(Binary::Add, a, b) = self.op(index) else { return None };
        let as_offset =
            |node| self.value(node).filter(|&number| number >= 0.0).map(|number| number as u32);
        as_offset(b).map(|offset| (a, offset)).or_else(|| Some((b, as_offset(a)?)))
    }

    /// The node as ±x·y, if it has that form.
    fn product(&self, node: Node) -> Option<Product> {
        let (op, negated) = match self.op(node) {
            Op::Unary(Unary::Neg, inner) => (self.op(inner), true),
            op => (op, false),
        };
        if let Op::Binary(Binary::Mul, x, y) = op { Some(Product { x, y, negated }) } else { None }
    }
}

/// A set mask is itself a NaN, so or-ing it in makes the result one.
fn unless_nan<R: Real>(a: R, b: R, result: R) -> R {
    result.bit_or(a.compare(Comparison::Unordered, b))
}

fn is_zero<R: Real>(x: R) -> R {
    x.compare(Comparison::Equal, x.constant(0.0))
}

fn unary<R: Real>(kind: Unary, x: R) -> R {
    let zero = x.constant(0.0);
    let one = x.constant(1.0);
    match kind {
        Unary::Neg => -x,
        Unary::Not => unless_nan(x, x, is_zero(x).bit_and(one)),
        Unary::Abs => x.abs(),
        Unary::Sign => unless_nan(x, x, zero.less(x).bit_and(one) - x.less(zero).bit_and(one)),
        Unary::Floor => x.floor(),
        Unary::Steady => x.predicted(),
        Unary::Sqrt => x.sqrt(),
        Unary::HalfPower(halves) => {
            let whole = (0..halves.unsigned_abs() / 2).map(|_| x).reduce(|product, x| product * x);
            let power = whole.map_or(x.sqrt(), |whole| whole * x.sqrt());
            if halves < 0 { one / power } else { power }
        }
        Unary::Sin => Call::Sin.of(x, x),
        Unary::Cos => Call::Cos.of(x, x),
        Unary::Exp => Call::Exp.of(x, x),
        Unary::Log => Call::Log.of(x, x),
        Unary::Elementary(function) => Call::Elementary(function).of(x, x),
    }
}

fn binary<R: Real>(kind: Binary, a: R, b: R) -> R {
    let zero = a.constant(0.0);
    let one = a.constant(1.0);
    let truth = |comparison| unless_nan(a, b, a.compare(comparison, b).bit_and(one));
    match kind {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Min => unless_nan(a, b, b.less(a).select(b, a)),
        Binary::Max => unless_nan(a, b, a.less(b).select(b, a)),
        Binary::Less => truth(Comparison::Less),
        Binary::LessOrEqual => truth(Comparison::LessOrEqual),
        Binary::Equal => truth(Comparison::Equal),
        Binary::Identical => {
            let is_nan = |x: R| x.compare(Comparison::Unordered, x);
            a.equal(b).bit_or(is_nan(a).bit_and(is_nan(b))).bit_and(one)
        }
        Binary::And => unless_nan(a, b, is_zero(a).bit_or(is_zero(b)).select(zero, one)),
        Binary::Or => unless_nan(a, b, is_zero(a).bit_and(is_zero(b)).select(zero, one)),
        Binary::Draw(stream) => Call::Normal.draw(a, stream.into(), b),
        Binary::Reseed => {
            (Random::counted(a, u64::MAX, b).uniform() * a.constant(INTEGER_OFFSET)).floor()
        }
        Binary::Elementary(function) => Call::Elementary(function).of(a, b),
    }
}
