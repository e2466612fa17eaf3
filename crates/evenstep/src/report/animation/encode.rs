//! Encodes an animation as the JSON that the page's scripts read. Each coordinate is quantised to
//! 16 bits within its frame's bounding box.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evenstep_diagnostics::{counted, printable};
use evenstep_particles::internal::Surface;
use serde_json::{Map, Value, json};

use super::bodies::Body;
use super::{Animation, Frame, Pose, Scenery};

/// The highest quantised coordinate. The one above it marks a particle outside the box.
const TOP_LEVEL: u16 = u16::MAX - 1;
/// The most vertices of links and faces together. With more, none is drawn.
const MAX_CORNERS: usize = 60_000;
const MAX_SURFACES: usize = 200;
const MAX_FACETS: usize = 4000;
const MAX_GROUPS: usize = 64;
/// The view leaves out what is further from the bulk than this many times the bulk's width.
const VIEW_REACH: f64 = 1.0;
/// The same for a frame's box, so that one particle that escapes does not coarsen the quantisation.
const FRAME_REACH: f64 = 20.0;
/// A scene that grows this many times wider has blown up.
const BLOWN_UP: f64 = 1e4;

/// The least and the greatest coordinate along each axis.
type Bounds = [[f64; 2]; 3];

/// The surfaces of obstacles that are drawn.
struct Surfaces {
    drawn: Vec<Value>,
    /// Whether none was left out.
    are_all: bool,
}

impl Animation {
    /// One frame alone, from [`Animation::copy_pose`].
    pub fn frame_json(time: f64, pose: Pose) -> Value {
        Frame { time, pose }.to_json()
    }

    pub fn to_json(&self) -> Value {
        let frames = self.frames.shown(self.most_frames());
        let outline = &self.scenery.outline;
        let corners = 2 * outline.links.len() + outline.faces.iter().map(Vec::len).sum::<usize>();
        let is_joined = corners <= MAX_CORNERS;
        let group = |(name, ids): &(String, std::ops::Range<usize>)| {
            json!({
                "name": printable(name),
                "end": self.ids.partition_point(|&id| id < ids.end),
            })
        };
        let change =
            |scenery: &Scenery| json!({ "time": scenery.since, "scenery": scenery.to_json() });
        let rest = json!({
            "note": self.note(frames.len(), is_joined, self.scenery.surfaces().are_all),
            "isFlat": outline.dimensions == 2,
            "upAxis": if outline.is_y_up { 1 } else { 2 },
            "bounds": view(&frames),
            "bodies": Vec::from_iter(self.bodies.iter().map(Body::to_json)),
            "groups": Vec::from_iter(outline.groups.iter().take(MAX_GROUPS).map(group)),
            "links": if is_joined { &outline.links[..] } else { &[] },
            "faces": if is_joined { &outline.faces[..] } else { &[] },
            "changes": Vec::from_iter(self.changes.iter().map(change)),
            "frames": Vec::from_iter(frames.into_iter().map(Frame::to_json)),
        });
        let parts = [self.scenery.to_json(), rest];
        Value::Object(parts.iter().filter_map(Value::as_object).flat_map(Map::clone).collect())
    }

    fn note(&self, frames: usize, is_joined: bool, has_all_surfaces: bool) -> String {
        let particles = match self.ids.len() {
            shown if shown < self.count => {
                format!("A sample of {shown} of {} particles", self.count)
            }
            _ => counted(self.count, "particle"),
        };
        let frames = self.frames.describe(frames);
        let remarks = [
            (self.scenery.radii.iter().any(|&radius| radius > 0.0), " Radii are to scale."),
            (
                self.scenery.sizes.iter().any(|size| size.is_finite()),
                " Wrapped into the periodic box.",
            ),
            (!is_joined, " There are too many edges to draw."),
            (!has_all_surfaces, " Some parts of obstacles are not drawn."),
            (
                self.frames.kept().any(|frame| frame.pose.spins.iter().any(|&spin| spin != 0.0)),
                " A mark on each shows how it turns.",
            ),
        ];
        let remarks: String =
            remarks.iter().filter_map(|&(applies, remark)| applies.then_some(remark)).collect();
        format!("{particles}, in {frames}.{remarks}")
    }
}

impl Scenery {
    pub(super) fn to_json(&self) -> Value {
        let hinges = self.outline.obstacles.iter();
        let hinges = hinges.map(|one| json!({ "centre": one.centre, "axis": one.axis }));
        json!({
            "periods": self.sizes,
            "radii": self.radii,
            "surfaces": self.surfaces().drawn,
            "hinges": Vec::from_iter(hinges),
        })
    }

    fn surfaces(&self) -> Surfaces {
        let all = self
            .outline
            .obstacles
            .iter()
            .enumerate()
            .flat_map(|(index, one)| one.surfaces.iter().map(move |surface| (index, surface)));
        let (facets, others): (Vec<_>, Vec<_>) =
            all.partition(|(_, surface)| matches!(surface, Surface::Facet { .. }));
        let sampled = facets.iter().step_by(facets.len().div_ceil(MAX_FACETS).max(1));
        let surfaces: Vec<Value> = others
            .iter()
            .take(MAX_SURFACES)
            .chain(sampled)
            .map(|&(index, one)| surface(one, index))
            .collect();
        let are_all = surfaces.len() == facets.len() + others.len();
        Surfaces { drawn: surfaces, are_all }
    }
}

/// The box that holds every frame; or if the scene blew up, the frames before that.
fn view(frames: &[&Frame]) -> Bounds {
    let width = |bounds: &Bounds| bounds.iter().map(|[low, high]| high - low).fold(0.0, f64::max);
    let mut all: Vec<Bounds> = frames.iter().map(|frame| frame.bounds(VIEW_REACH)).collect();
    let first = all.first().map_or(0.0, width);
    if first > 0.0 && all.iter().any(|bounds| width(bounds) > BLOWN_UP * first) {
        all.truncate(all.iter().take_while(|bounds| width(bounds) <= 4.0 * first).count());
    }
    let join = |a: Bounds, b: Bounds| {
        std::array::from_fn(|axis| [a[axis][0].min(b[axis][0]), a[axis][1].max(b[axis][1])])
    };
    all.into_iter().reduce(join).unwrap_or_default()
}

impl Frame {
    /// The bounding box, cut off at `reach` times the bulk's width from the bulk. The bulk is the
    /// middle 90% along each axis.
    fn bounds(&self, reach: f64) -> Bounds {
        let sorted = self.pose.axes.each_ref().map(|axis| {
            let mut sorted = axis.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            sorted
        });
        let bulk = sorted.each_ref().map(|axis| {
            let outermost = axis.len() / 20;
            [axis[outermost], axis[axis.len() - 1 - outermost]]
        });
        let width = bulk.iter().map(|[low, high]| high - low).fold(0.0, f64::max);
        let margin = if width > 0.0 { reach * width } else { f64::INFINITY };
        std::array::from_fn(|axis| {
            let sorted = &sorted[axis];
            let [low, high] = bulk[axis];
            [sorted[0].max(low - margin), sorted[sorted.len() - 1].min(high + margin)]
        })
    }

    fn to_json(&self) -> Value {
        let bounds = self.bounds(FRAME_REACH);
        let levels = self.pose.axes.iter().zip(bounds).flat_map(|(axis, [low, high])| {
            axis.iter().map(move |&at| {
                // Halves, because the range of two finite numbers can overflow.
                let part = (at / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
                match (low..=high).contains(&at) {
                    true => (part * f64::from(TOP_LEVEL)).round() as u16,
                    false => TOP_LEVEL + 1,
                }
            })
        });
        let bytes: Vec<u8> = levels.flat_map(u16::to_le_bytes).collect();
        let mut frame =
            json!({ "time": self.time, "bounds": bounds, "levels": STANDARD.encode(bytes) });
        let Pose { spins, obstacles, .. } = &self.pose;
        if obstacles.iter().any(|pose| *pose != [0.0; 4]) {
            frame["poses"] = json!(obstacles);
        }
        // A byte holds the square root, which gives slow spins more of its levels.
        let fastest = spins.iter().fold(0.0, |fastest, spin| spin.abs().max(fastest));
        if fastest > 0.0 {
            let level = |spin: &f64| {
                (127.0 * (spin.abs() / fastest).sqrt().copysign(*spin)).round() as i8 as u8
            };
            frame["spins"] = json!({ "fastest": fastest, "levels": STANDARD.encode(Vec::from_iter(spins.iter().map(level))) });
        }
        frame
    }
}

/// `obstacle` is the one that it is part of.
fn surface(surface: &Surface, obstacle: usize) -> Value {
    // A flat block is infinite along z.
    let finite = |corner: [f64; 3]| corner.map(|at| if at.is_finite() { at } else { 0.0 });
    let mut value = match *surface {
        Surface::Plane { point, normal } => {
            json!({ "kind": "plane", "point": point, "normal": normal })
        }
        Surface::Sphere { centre, radius, is_hollow } => {
            json!({ "kind": "sphere", "centre": centre, "radius": radius, "isHollow": is_hollow })
        }
        Surface::Block { low, high } => {
            json!({ "kind": "block", "low": finite(low), "high": finite(high) })
        }
        Surface::Facet { corners } => {
            json!({ "kind": "facet", "corners": corners.map(|corner| corner.map(|at| at as f32)) })
        }
    };
    value["obstacle"] = json!(obstacle);
    value
}
