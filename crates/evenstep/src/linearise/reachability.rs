//! Reachability in a directed graph, by depth-first search.

/// By node, whether a path of `edges` leads to it from one of the `roots`.
pub fn reached(
    nodes: usize,
    roots: impl IntoIterator<Item = usize>,
    edges: impl IntoIterator<Item = [usize; 2]>,
) -> Vec<bool> {
    let mut successors = vec![Vec::new(); nodes];
    edges.into_iter().for_each(|[from, to]| successors[from].push(to));
    let mut is_reached = vec![false; nodes];
    let mut pending = Vec::from_iter(roots);
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(&successors[node]);
        }
    }
    is_reached
}
