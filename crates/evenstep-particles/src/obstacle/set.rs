//! All the obstacles of a world, where they are during one step.

use std::ops::Range;
use std::sync::Arc;

use super::facets::fit_to_periods;
use super::solid::{Probe, Solid};
use super::sweep::{Passage, Sweep};
use super::{Obstacle, SurfaceMaterial};
use crate::box_tree::{Bounds, BoxTree};
use crate::error::{Part, Result};
use crate::space::Space;
use crate::vector::Vec3;

/// A copy shares the shapes, so contacts and fluids each keep one.
#[derive(Clone, Debug)]
pub struct Obstacles {
    space: Space,
    shapes: Arc<Shapes>,
    /// By obstacle.
    pub sweeps: Vec<Sweep>,
}

#[derive(Debug, Default)]
struct Shapes {
    /// Solids are numbered through all the obstacles.
    solids: Vec<Solid>,
    /// By solid, its obstacle.
    owners: Vec<u32>,
    obstacles: Vec<Parts>,
}

/// What one obstacle is made of.
#[derive(Debug)]
struct Parts {
    solids: Range<u32>,
    /// Of a mesh's facets, and otherwise empty.
    tree: BoxTree,
    material: SurfaceMaterial,
}

impl Obstacles {
    /// Checks them, and leaves them at rest with no offset or turn.
    pub fn new(given: &[Obstacle], space: Space) -> Result<Obstacles> {
        let mut shapes = Shapes::default();
        let mut sweeps = Vec::new();
        for (index, obstacle) in given.iter().enumerate() {
            let located = |error: crate::Error| error.part(Part::Obstacle(index));
            let first = shapes.solids.len() as u32;
            let own =
                obstacle.solids(space.dimensions).and_then(|solids| fit_to_periods(solids, &space));
            shapes.solids.extend(own.map_err(located)?);
            shapes.owners.resize(shapes.solids.len(), index as u32);
            let solids = first..shapes.solids.len() as u32;
            let facet = |number: u32| match shapes.solids[number as usize] {
                Solid::Facet { corners, skin } => {
                    let [a, b, c] = corners.map(|corner| Bounds::around(corner, skin));
                    Some((number, a.joined(b).joined(c)))
                }
                _ => None,
            };
            let mut tree = BoxTree::default();
            tree.build(solids.clone().filter_map(facet));
            shapes.obstacles.push(Parts {
                solids,
                tree,
                material: obstacle.material.checked().map_err(located)?,
            });
            let hinge = obstacle.hinge(space.dimensions).map_err(located)?;
            sweeps.push(Sweep::new(hinge, Passage::at_rest([0.0; 4])));
        }
        Ok(Obstacles { space, shapes: Arc::new(shapes), sweeps })
    }

    pub fn is_empty(&self) -> bool {
        self.sweeps.is_empty()
    }

    pub fn is_moving(&self) -> bool {
        self.sweeps.iter().any(|sweep| sweep.is_moving)
    }

    pub fn solids(&self) -> &[Solid] {
        &self.shapes.solids
    }

    /// The obstacle that a solid is part of.
    #[inline(always)]
    pub fn owner(&self, solid: usize) -> usize {
        self.shapes.owners[solid] as usize
    }

    #[inline(always)]
    pub fn sweep(&self, solid: usize) -> &Sweep {
        &self.sweeps[self.owner(solid)]
    }

    #[inline(always)]
    pub fn material(&self, solid: usize) -> SurfaceMaterial {
        self.shapes.obstacles[self.owner(solid)].material
    }

    /// Whether any has images in a periodic box.
    pub fn repeats(&self) -> bool {
        let is_bounded =
            |parts: &Parts| self.shapes.solids[parts.solids.start as usize].is_bounded();
        self.space.is_periodic() && self.shapes.obstacles.iter().any(is_bounded)
    }

    /// The periodic images of a point that may become the nearest to a solid while it moves by `travel`,
    /// which is under half a period. The first is the nearest at the time `t`.
    #[inline(always)]
    pub fn images(
        &self,
        solid: usize,
        point: Vec3,
        travel: f64,
        t: f64,
    ) -> impl Iterator<Item = Vec3> + use<> {
        let middle = self.space.is_periodic().then(|| self.shapes.solids[solid].middle()).flatten();
        self.space.images(
            point,
            middle.map(|middle| self.sweep(solid).frame(t).world_point(middle)),
            travel,
        )
    }

    /// Of the nearest image, at the time `t` in the step.
    #[inline(always)]
    pub fn probe(&self, solid: usize, point: Vec3, t: f64) -> Probe {
        let point = if self.space.is_periodic() {
            self.images(solid, point, 0.0, t).next().unwrap_or(point)
        } else {
            point
        };
        let sweep = self.sweep(solid);
        if sweep.is_in_place {
            return self.shapes.solids[solid].probe(point);
        }
        let frame = sweep.frame(t);
        let local = self.shapes.solids[solid].probe(frame.local_point(point));
        Probe { normal: frame.world_vector(local.normal), ..local }
    }

    /// At the start of the step.
    #[inline(always)]
    fn is_within(&self, reach: f64, solid: u32, point: Vec3) -> bool {
        self.probe(solid as usize, point, 0.0).distance <= reach
    }

    /// Visits every solid that comes within `reach` of a point during the step. They come in no useful
    /// order, and in a periodic box some may come twice.
    #[inline]
    pub fn near(&self, point: Vec3, reach: f64, mut visit: impl FnMut(usize)) {
        for (parts, sweep) in self.shapes.obstacles.iter().zip(&self.sweeps) {
            let reach = reach + sweep.travel(point, reach);
            let Some(bounds) = parts.tree.bounds() else {
                // This does not share `offer`, which would then not be inlined.
                for solid in parts.solids.clone() {
                    if self.is_within(reach, solid, point) {
                        visit(solid as usize);
                    }
                }
                continue;
            };
            let mut offer = |solid: u32| {
                if self.is_within(reach, solid, point) {
                    visit(solid as usize);
                }
            };
            let frame = sweep.frame(0.0);
            for image in self.space.images(point, Some(frame.world_point(bounds.middle())), reach) {
                parts.tree.near(frame.local_point(image), reach, &mut offer);
            }
        }
    }
}
