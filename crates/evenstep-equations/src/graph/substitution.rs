//! Rebuilds expressions with some of their nodes replaced, within one graph or from another.

use rustc_hash::FxHashMap;

use super::{Graph, Node, Op, Symbol, reads};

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
    pub(super) fn copy_from(&mut self, other: &Graph, op: Op) -> Node {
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
            let index = node.index();
            let op = self.op(node);
            let alias = alias_of(op);
            let new = |old: Node| results[old.index()].unwrap_or(old);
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
        Ok(roots.iter().map(|&root| results[root.index()].unwrap_or(root)).collect())
    }
}
