//! The weight of the fluid's mirror image in a wall's tangent plane.
//!
//! A fixed weight for the wall would not do, since the images are compressed along the wall as the fluid is. Without
//! that, the first layer would lack a fifth of its buoyancy.
//!
//! Two particles r apart, with gaps a and b to the plane, are each √(r² + 4ab) from the other's image.

use super::material::{Kernel, Material};
use super::wall_profile::smooth_step;
use crate::obstacle::Probe;
use crate::vector::Vec3;

/// A neighbour's image fades out over this last gap to the plane, in spacings. Beside a curved or a thin wall, it may
/// be behind the plane.
const FADING_GAP: f64 = 0.2;

/// One neighbour's image.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub id: usize,
    /// Of its weight, as the neighbour moves.
    pub gradient: Vec3,
}

/// The weight of all images that one particle feels in one wall, its own too, and its derivatives with the
/// neighbours' separations held.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mirror {
    pub weight: f64,
    pub by_gap: f64,
    pub by_normal: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub id: usize,
    /// From the particle to it.
    pub separation: Vec3,
}

impl Mirror {
    /// Sums over the neighbours in their order, and adds those that count to `images`.
    #[inline(always)]
    pub fn measure(
        material: &Material,
        plane: Probe,
        neighbours: &[Neighbour],
        images: &mut Vec<Image>,
    ) -> Mirror {
        let reach = material.reach;
        let fading = FADING_GAP * material.spacing;
        let gap = plane.distance.max(0.0);
        let gap_moves = if plane.distance > 0.0 { 1.0 } else { 0.0 };
        // The kernel's derivative by the square of the distance.
        let slope = |kernel: Kernel| -10.0 * kernel.closeness_cubed / (reach * reach);
        let own = Kernel::at(2.0 * gap / reach);
        let mut mirror =
            Mirror { weight: own.weight, by_gap: 8.0 * gap * slope(own), by_normal: Vec3::ZERO };
        for &Neighbour { id, separation } in neighbours {
            let other_gap = plane.distance + plane.normal.dot(separation);
            let square = separation.dot(separation) + 4.0 * gap * other_gap;
            if other_gap <= 0.0 || square >= reach * reach {
                continue;
            }
            let kernel = Kernel::at(square.sqrt() / reach);
            // Few images fade, and divisions take most of this loop's time.
            let mut strength = 1.0;
            let mut by_fading = 0.0;
            if other_gap < fading {
                let part = other_gap / fading;
                strength = smooth_step(part);
                by_fading = 6.0 * part * (1.0 - part) * kernel.weight / fading;
            }
            let by_square = strength * slope(kernel);
            let by_other_gap = 4.0 * gap * by_square + by_fading;
            mirror.weight += strength * kernel.weight;
            mirror.by_gap += 4.0 * other_gap * by_square * gap_moves + by_other_gap;
            mirror.by_normal += separation * by_other_gap;
            images.push(Image {
                id,
                gradient: separation * (2.0 * by_square) + plane.normal * by_other_gap,
            });
        }
        mirror
    }
}
