//! Graph algorithms for sorting equations: strongly connected components, topological order and
//! bipartite matching.
//!
//! They order definitions, parameters and the stages of a tick, and match each differential
//! equation with its unknown. A graph is a list of edges for each node. Nothing here recurses, so
//! no model is too deep for the stack.

use std::collections::BinaryHeap;

const UNSEEN: usize = usize::MAX;

/// The `roots` and all that they lead to, in rising order, in a graph whose edges all lead to lower
/// numbers. The search does not enter a node unless it `is_wanted`.
pub(crate) fn reached_from<E: Iterator<Item = u32>>(
    mut roots: Vec<u32>,
    is_wanted: impl Fn(u32) -> bool,
    edges: impl Fn(u32) -> E,
) -> Vec<u32> {
    /// Looking at so many marks costs about as much as one node in a heap.
    const MARKS_PER_NODE: usize = 64;
    roots.retain(|&root| is_wanted(root));
    let mut found = Vec::new();

    // Take the highest node that waits, for as long as few nodes are involved.
    let mut pending = BinaryHeap::from(roots);
    while let Some(&node) = pending.peek()
        && (pending.len() + found.len()) * MARKS_PER_NODE < node as usize
    {
        pending.pop();
        if found.last() != Some(&node) {
            found.push(node);
            // For so few nodes, `extend` is slower.
            edges(node).filter(|&next| is_wanted(next)).for_each(|next| pending.push(next));
        }
    }

    // Then mark them, and go through all that are left.
    let mut is_reached = vec![false; pending.peek().map_or(0, |&highest| highest as usize + 1)];
    pending.into_iter().for_each(|node| is_reached[node as usize] = true);
    for node in (0..is_reached.len() as u32).rev() {
        if is_reached[node as usize] && found.last() != Some(&node) && is_wanted(node) {
            found.push(node);
            edges(node).for_each(|next| is_reached[next as usize] = true);
        }
    }
    found.reverse();
    found
}

/// A node on the path of a depth-first search.
struct Visit {
    node: usize,
    /// Where it stands among the nodes whose component is not yet known.
    place: usize,
    next_edge: usize,
}

/// The strongly connected components, each after all that it has edges to (Tarjan's algorithm).
pub fn components(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    const FINISHED: usize = usize::MAX - 1;
    // The lowest place on `open` that each node is known to reach.
    let mut lowest = vec![UNSEEN; edges.len()];
    let mut open = Vec::new();
    let mut path = Vec::new();
    let mut found = Vec::new();
    for root in 0..edges.len() {
        let mut entering = (lowest[root] == UNSEEN).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                lowest[node] = open.len();
                path.push(Visit { node, place: open.len(), next_edge: 0 });
                open.push(node);
            }
            let Some(Visit { node, place, next_edge }) = path.last_mut() else { break };
            match edges[*node].get(*next_edge) {
                Some(&target) if lowest[target] == UNSEEN => entering = Some(target),
                Some(&target) => {
                    lowest[*node] = lowest[*node].min(lowest[target]);
                    *next_edge += 1;
                }
                None => {
                    if lowest[*node] == *place {
                        let mut component = open.split_off(*place);
                        component.iter().for_each(|&member| lowest[member] = FINISHED);
                        component.sort_unstable();
                        found.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    found
}

/// Every item after those that it needs; or a cycle, with its first item repeated at the end.
pub fn dependency_order(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let components = components(needs);
    let Some(cyclic) = components.iter().find(|c| c.len() > 1 || needs[c[0]].contains(&c[0]))
    else {
        return Ok(components.into_iter().flatten().collect());
    };

    // Follow edges inside that component until a node repeats, which closes a cycle.
    let mut visited_at = vec![UNSEEN; needs.len()];
    let mut walk = Vec::new();
    let mut item = cyclic[0];
    while visited_at[item] == UNSEEN {
        visited_at[item] = walk.len();
        walk.push(item);
        let inside = needs[item].iter().find(|next| cyclic.binary_search(next).is_ok());
        item = inside.copied().unwrap_or(item);
    }
    walk.push(item);
    Err(walk.split_off(visited_at[item]))
}

/// The first equation that gets no unknown, and one that it competes with.
#[derive(Debug, PartialEq)]
pub(crate) struct Unmatched {
    pub extra: usize,
    pub rival: usize,
}

/// Gives each equation an unknown of its own, by augmenting paths, preferring earlier candidates.
/// Returns each unknown's equation.
/// `is_exhausted` is told of the work done, and ends the search as if it had failed.
pub(crate) fn assign(
    candidates: &[Vec<usize>],
    unknowns: usize,
    mut is_exhausted: impl FnMut(usize) -> bool,
) -> Result<Vec<Option<usize>>, Unmatched> {
    let mut owners: Vec<Option<usize>> = vec![None; unknowns];
    let mut searched_for = vec![UNSEEN; unknowns];
    for equation in 0..candidates.len() {
        // Each entry is an equation, and the unknown that it would give up.
        let mut path = vec![(equation, UNSEEN)];
        let mut free = loop {
            let Some(&(current, _)) =
                path.last().filter(|last| !is_exhausted(candidates[last.0].len()))
            else {
                let rival = candidates[equation].first().and_then(|&unknown| owners[unknown]);
                return Err(Unmatched { extra: equation, rival: rival.unwrap_or(equation) });
            };
            let mut options = candidates[current].iter().copied();
            if let Some(free) = options.clone().find(|&unknown| owners[unknown].is_none()) {
                break free;
            }
            match options.find(|&unknown| searched_for[unknown] != equation) {
                Some(unknown) => {
                    searched_for[unknown] = equation;
                    path.extend(owners[unknown].map(|owner| (owner, unknown)));
                }
                None => drop(path.pop()),
            }
        };
        for (moved, given_up) in path.into_iter().rev() {
            owners[free] = Some(moved);
            free = given_up;
        }
    }
    Ok(owners)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_come_after_what_they_need() {
        let edges = [vec![1], vec![2, 3], vec![0], vec![4], vec![3], vec![0]];
        assert_eq!(components(&edges), [vec![3, 4], vec![0, 1, 2], vec![5]]);
        assert_eq!(dependency_order(&edges), Err(vec![3, 4, 3]));
        assert_eq!(dependency_order(&[vec![2], vec![], vec![1]]), Ok(vec![1, 2, 0]));
    }

    #[test]
    fn a_search_finds_the_same_nodes_in_a_heap_as_by_marks() {
        // Each number leads to its half and its third. Few roots keep the search in the heap.
        let edges = |node: u32| [node / 2, node / 3].into_iter().filter(move |&next| next < node);
        for roots in [vec![100_000], vec![7, 7, 50_001], (90_000..95_000).collect()] {
            let mut expected = std::collections::BTreeSet::new();
            let mut pending = roots.clone();
            while let Some(node) = pending.pop() {
                if node != 12 && expected.insert(node) {
                    pending.extend(edges(node));
                }
            }
            assert_eq!(reached_from(roots, |node| node != 12, edges), Vec::from_iter(expected));
        }
    }

    #[test]
    fn an_equation_gives_way_to_one_with_no_other_choice() {
        let owners = assign(&[vec![0, 1], vec![1, 2], vec![0]], 3, |_| false);
        assert_eq!(owners, Ok(vec![Some(2), Some(0), Some(1)]));
        assert_eq!(
            assign(&[vec![0], vec![1], vec![0]], 2, |_| false),
            Err(Unmatched { extra: 2, rival: 0 })
        );
    }
}
