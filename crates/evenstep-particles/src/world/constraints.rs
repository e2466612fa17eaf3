//! Particles that stay put, and particles that move as one.

use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub struct Constraints {
    pinned: Vec<usize>,
    /// Each set of welded particles, but for those with a pinned member, which are all pinned.
    clusters: Vec<Vec<usize>>,
}

impl Constraints {
    pub fn new(mut pinned: Vec<usize>, welds: &[[u32; 2]]) -> Constraints {
        let mut neighbours: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (a, b) in welds.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            neighbours.entry(a as usize).or_default().push(b as usize);
        }
        pinned.sort_unstable();
        let (mut clusters, mut held) = (Vec::new(), Vec::new());
        while let Some((first, mut pending)) = neighbours.pop_first() {
            let mut cluster = vec![first];
            while let Some(id) = pending.pop() {
                if let Some(further) = neighbours.remove(&id) {
                    cluster.push(id);
                    pending.extend(further);
                }
            }
            match cluster.iter().any(|id| pinned.binary_search(id).is_ok()) {
                true => held.extend(cluster),
                false => clusters.push(cluster),
            }
        }
        pinned.extend(held);
        Constraints { pinned, clusters }
    }

    pub fn pinned(&self) -> &[usize] {
        &self.pinned
    }

    pub fn is_empty(&self) -> bool {
        self.pinned.is_empty() && self.clusters.is_empty()
    }

    /// The particle, and the free ones that are welded to it.
    pub fn moving_with<'a>(&'a self, id: &'a usize) -> &'a [usize] {
        self.clusters
            .iter()
            .find(|cluster| cluster.contains(id))
            .map_or(std::slice::from_ref(id), Vec::as_slice)
    }

    /// Brings together again what impulses have parted, in positions or in velocities.
    pub fn reweld(&self, masses: &[f64], axes: &mut [&mut [f64]; 3]) {
        for (axis, cluster) in
            (0..3).flat_map(|axis| self.clusters.iter().map(move |cluster| (axis, cluster)))
        {
            average(masses, axes[axis], cluster);
        }
    }

    /// Makes velocities or accelerations obey them. A weld keeps its total momentum.
    #[inline(always)]
    pub fn apply(&self, masses: &[f64], axes: &mut [&mut [f64]; 3]) {
        for axis in axes {
            self.pinned.iter().for_each(|&id| axis[id] = 0.0);
            self.clusters.iter().for_each(|cluster| average(masses, axis, cluster));
        }
    }
}

#[inline(always)]
fn average(masses: &[f64], values: &mut [f64], cluster: &[usize]) {
    let mass: f64 = cluster.iter().map(|&id| masses[id]).sum();
    let mean = cluster.iter().map(|&id| masses[id] * values[id]).sum::<f64>() / mass;
    cluster.iter().for_each(|&id| values[id] = mean);
}
