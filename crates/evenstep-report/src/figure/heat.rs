//! A heat map's cells, and the bar that explains its colours.

use super::area::Area;
use super::markup::{point, raised, tenths, text_at};
use super::scale::Scale;
use super::ticks::Ticks;
use crate::HeatMap;
use crate::heat::{LEVELS, colour_of};

/// What the bar and its labels take from the panel's width.
pub const BAR_ROOM: f64 = 48.0;
const BAR_WIDTH: f64 = 10.0;

pub fn draw(map: &HeatMap, area: Area, [x, y]: [Scale; 2]) -> String {
    let shown = map.values.iter().copied().filter(|&value| map.colour.can_show(value));
    let scale = Scale::fitted(&map.colour, shown, 0.0);
    let bottom = area.top + area.height;
    let xs: Vec<f64> = map.edges[0].iter().map(|&at| area.left + x.part(at) * area.width).collect();
    let ys: Vec<f64> = map.edges[1].iter().map(|&at| bottom - y.part(at) * area.height).collect();

    // One path for each colour, which holds all the cells of that colour.
    let mut paths = vec![String::new(); LEVELS];
    for (row, ys) in map.values.chunks(xs.len() - 1).zip(ys.windows(2)) {
        for (&value, xs) in row.iter().zip(xs.windows(2)).filter(|(value, _)| !value.is_nan()) {
            let level = (scale.part(value) * LEVELS as f64) as usize;
            paths[level.min(LEVELS - 1)] += &rectangle([xs[0], ys[0]], [xs[1], ys[1]]);
        }
    }

    // Each path also gets its band of the colour bar.
    let left = area.left + area.width + 8.0;
    let up = |part: f64| bottom - part * area.height;
    let mut markup = "<g shape-rendering=\"crispEdges\">\n".to_owned();
    for (level, cells) in paths.iter().enumerate() {
        let [low, high] = [level, level + 1].map(|edge| up(edge as f64 / LEVELS as f64));
        let band = rectangle([left, low], [left + BAR_WIDTH, high]);
        markup += &format!("<path fill=\"{}\" d=\"{band}{cells}\"/>\n", colour_of(level));
    }
    markup += "</g>\n";
    let cross = |&cell: &usize| {
        let column = cell % (xs.len() - 1);
        let row = cell / (xs.len() - 1);
        let corner = |right: usize, up: usize| point([xs[column + right], ys[row + up]]);
        format!("M{} {}M{} {}", corner(0, 0), corner(1, 1), corner(0, 1), corner(1, 0))
    };
    if !map.crossed.is_empty() {
        let crosses = String::from_iter(map.crossed.iter().map(cross));
        markup += &format!("<path stroke=\"#b0261c\" stroke-width=\"0.5\" d=\"{crosses}\"/>\n");
    }

    // The bar's labels.
    let ticks = Ticks::along(scale, 6);
    for (value, label) in &ticks.labelled {
        markup +=
            &text_at([left + BAR_WIDTH + 4.0, up(scale.part(*value)) + 4.0], "", &raised(label));
    }
    markup + &text_at([left, bottom + 17.0], r#"font-size="9""#, &ticks.offset)
}

fn rectangle(from: [f64; 2], to: [f64; 2]) -> String {
    format!("M{}H{}V{}H{}z", point(from), tenths(to[0]), tenths(to[1]), tenths(from[0]))
}
