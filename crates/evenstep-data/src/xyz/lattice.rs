//! The periodic box of an extended XYZ frame, from its keys `Lattice` and `pbc`.

use evenstep_diagnostics::{Error, Result};

use super::keys::items;
use crate::number::{self, Bound};
use crate::text::quote;

/// A cell that was computed from angles has rounding errors where its zeros should be.
const MAX_SKEW: f64 = 1e-10;

pub fn periodic_axes(pbc: &str) -> Result<[bool; 3]> {
    let flag = |item: &str| match item.to_lowercase().as_str() {
        "t" | "true" | "1" => Some(true),
        "f" | "false" | "0" => Some(false),
        _ => None,
    };
    match items(pbc).map(flag).collect::<Option<Vec<bool>>>().as_deref() {
        Some(&[all]) => Ok([all; 3]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err(Error::input(
            format!("`pbc` is {}", quote(pbc)),
            "write T or F for each axis, as in pbc=\"T T F\"",
        )),
    }
}

/// The sides of the box, which are infinite along open axes; `None` if all are open.
pub fn periodic_box(lattice: &str, axes: [bool; 3]) -> Result<Option<[f64; 3]>> {
    if !axes.contains(&true) {
        return Ok(None);
    }
    let example = "a box is written Lattice=\"10 0 0 0 10 0 0 0 10\"";
    let numbers = items(lattice).map(|item| number::read(item, Bound::Any));
    let numbers =
        numbers.collect::<Result<Vec<f64>>>().map_err(|error| error.within("`Lattice`"))?;
    let vectors = match numbers.as_chunks() {
        (&[[x, y, z]], []) => [[x, 0.0, 0.0], [0.0, y, 0.0], [0.0, 0.0, z]],
        (&[a, b, c], []) => [a, b, c],
        _ => return Err(Error::input("`Lattice` does not have nine numbers", example)),
    };
    let mut sides = [f64::INFINITY; 3];
    for axis in (0..3).filter(|&axis| axes[axis]) {
        let vector = vectors[axis].map(f64::abs);
        let name = ["x", "y", "z"][axis];
        if (0..3).any(|other| other != axis && vector[other] > MAX_SKEW * vector[axis]) {
            let message = format!("`Lattice` is skewed: vector {} is not along {name}", axis + 1);
            let help = "only a rectangular box can be periodic; build an orthorhombic supercell, \
                        or set `periodic = false` under [space]";
            return Err(Error::input(message, help));
        }
        if vector[axis] == 0.0 {
            let help = format!("{example}; `pbc` can leave an axis open");
            return Err(Error::input(format!("`Lattice` has no length along {name}"), help));
        }
        sides[axis] = vector[axis];
    }
    Ok(Some(sides))
}
