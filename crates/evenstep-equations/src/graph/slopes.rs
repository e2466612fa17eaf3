//! Gives a recording that is made for its derivatives the slopes that it cannot find by itself.
//!
//! Elementary functions work on the bits of their arguments, and `solve` iterates. Their slopes come
//! from the rules of `calculus`, applied to a small graph of that one operation.

use evenstep_core::internal::{Function, Real, Slope};

use super::{Binary, Graph, Node, Op, Symbol, Unary, reads};

impl Graph {
    /// The value of such an operation, with its slopes. `None` for any other, and if no argument is
    /// differentiated.
    #[inline]
    pub(super) fn differentiated<R: Real>(
        &self,
        op: Op,
        any: R,
        value: impl Fn(Node) -> R,
    ) -> Option<R> {
        use Unary::{Cos, Elementary, Exp, HalfPower, Log, Sin};
        let nodes: Vec<Node> = match op {
            Op::Unary(Sin | Cos | Exp | Log | HalfPower(_) | Elementary(_), _)
            | Op::Binary(Binary::Elementary(_) | Binary::Draw(_), ..)
                if op.arguments().any(|node| value(node).is_differentiated()) =>
            {
                op.arguments().collect()
            }
            Op::Root(_, _, list)
                if self.items(list).any(|node| value(node).is_differentiated()) =>
            {
                self.items(list).collect()
            }
            _ => return None,
        };
        let arguments: Vec<R> = nodes.into_iter().map(value).collect();
        Some(match (op, &arguments[..]) {
            // Noise has its mean.
            (Op::Binary(Binary::Draw(_), ..), _) => any.constant(0.0),
            // In this form its jumps can be seen.
            (Op::Binary(Binary::Elementary(Function::Mod), ..), &[a, b]) => a - b * (a / b).floor(),
            _ => self.with_own_slopes(op, &arguments),
        })
    }

    fn with_own_slopes<R: Real>(&self, op: Op, arguments: &[R]) -> R {
        // Write the operation over a symbol for each argument, and differentiate that.
        let mut graph = Graph::default();
        let symbols: Vec<Node> =
            (0..arguments.len() as u32).map(|place| graph.symbol(Symbol::State(place))).collect();
        let own = match op {
            Op::Unary(kind, _) => Op::Unary(kind, symbols[0]),
            Op::Binary(kind, ..) => Op::Binary(kind, symbols[0], symbols[1]),
            _ => {
                let end = graph.number(0.0);
                let prepend = |rest, &item| graph.add_node(Op::List(item, rest));
                let list = symbols.iter().rfold(end, prepend);
                op.with_arguments(|_| list)
            }
        };
        let root = graph.copy_from(self, own);
        let place_of = |symbol| match symbol {
            Symbol::State(place) => place as usize,
            _ => unreachable!("it has no other symbols"),
        };
        let is_variable = |_, op| match op {
            Op::Symbol(symbol) => arguments[place_of(symbol)].is_differentiated(),
            _ => false,
        };
        let gradient = graph.gradients(&[root], reads::STATE, is_variable).remove(0);

        // Evaluate both on copies of the arguments that count as constants.
        let constants: Vec<R> = arguments.iter().map(|wire| wire.with_slopes(&[])).collect();
        let plan = graph.plan([root].into_iter().chain(gradient.values().copied()).collect());
        let values = graph.evaluate(&plan, constants[0], |symbol| constants[place_of(symbol)]);
        // The symbols were the graph's first nodes.
        let slope =
            |(by, &derivative): (&Node, &R)| Slope { by: arguments[by.index()], derivative };
        values[0].with_slopes(&Vec::from_iter(gradient.keys().zip(&values[1..]).map(slope)))
    }
}
