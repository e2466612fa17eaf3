//! Finds the groups of states and events that do not read each other, which become subsystems.

use rustc_hash::FxHashMap;

use super::System;
use crate::graph::{Node, Op, Symbol, reads};

/// Each subsystem has kernels of its own, so past this many, neighbours share one.
const MAX_SUBSYSTEMS: usize = 1024;

/// The states and events of one subsystem, each in the system's order.
#[derive(Clone, Default)]
pub struct Members {
    pub places: Vec<usize>,
    pub events: Vec<usize>,
}

impl Members {
    pub fn all_of(system: &System) -> Members {
        Members {
            places: (0..system.layout().states).collect(),
            events: (0..system.event_count()).collect(),
        }
    }
}

/// The connected components that have events, and then all the other states together.
pub fn independent_groups(system: &System) -> Vec<Members> {
    let states = system.layout().states;
    let events = system.events.all.len();
    if events == 0 {
        return vec![Members::all_of(system)];
    }
    let mut sets = connect(system);

    // Number the components that have events, in the order of their first events.
    let mut component_of_root = vec![None; states + events];
    let mut components = 0;
    for event in 0..events {
        component_of_root[sets.find(states + event)].get_or_insert_with(|| {
            components += 1;
            components - 1
        });
    }

    // Deal the states and events out to them.
    let with_events = components.min(MAX_SUBSYSTEMS);
    let mut group_of = |item: usize| match component_of_root[sets.find(item)] {
        Some(component) => component * with_events / components,
        None => with_events,
    };
    let mut groups = vec![Members::default(); with_events + 1];
    (0..states).for_each(|place| groups[group_of(place)].places.push(place));
    (0..events).for_each(|event| groups[group_of(states + event)].events.push(event));
    groups.pop_if(|rest| rest.places.is_empty());
    groups
}

/// Joins all that must be stepped together. The items are the places, and then the events.
fn connect(system: &System) -> DisjointSets {
    let states = system.layout().states;
    let events = &system.events;
    let mut sets = DisjointSets((0..states + events.all.len()).collect());

    // What each item's formulas are.
    let mut roots: Vec<(usize, Node)> =
        system.arrangement.varying.iter().copied().enumerate().collect();
    for (number, event) in events.all.iter().enumerate() {
        let item = states + number;
        let comparisons =
            event.crossings.iter().map(|&crossing| events.crossings.comparison(crossing));
        roots.extend(
            comparisons.chain(events.right_sides(number).iter().copied()).map(|root| (item, root)),
        );
        let holds =
            event.barriers.iter().flat_map(|barrier| [&barrier.repeating, &barrier.stopping]);
        let held = holds.flat_map(|hold| hold.held.iter().chain(&hold.coupled));
        event.targets.iter().chain(held).for_each(|&place| sets.join(item, place));
    }

    // Arguments come before the nodes that read them, so one pass finds a state under each node.
    let nodes =
        system.graph.reachable(&Vec::from_iter(roots.iter().map(|root| root.1)), reads::STATE);
    let mut place_under = FxHashMap::default();
    for node in nodes {
        let op = system.graph.op(node);
        let own = if let Op::Symbol(Symbol::State(state)) = op {
            Some(system.place(state as usize))
        } else {
            None
        };
        let below = op.arguments().filter_map(|argument| place_under.get(&argument).copied());
        let joined = own.into_iter().chain(below).reduce(|first, other| {
            sets.join(first, other);
            first
        });
        place_under.extend(joined.map(|place| (node, place)));
    }
    for (item, root) in roots {
        place_under.get(&root).into_iter().for_each(|&place| sets.join(item, place));
    }
    sets
}

/// Union-find with path halving. Each item holds its parent.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    fn join(&mut self, first: usize, second: usize) {
        let root = self.find(first);
        let other_root = self.find(second);
        self.0[other_root] = root;
    }
}
