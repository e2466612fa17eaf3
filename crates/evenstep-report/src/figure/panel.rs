//! Draws one chart of the figure: its axes, series and marks.

use super::area::Area;
use super::heat::{self, BAR_ROOM};
use super::markup::{escaped, fitted_text, point, raised, text_at, width_of};
use super::pen::Pen;
use super::scale::Scale;
use super::ticks::{Label, Ticks};
use crate::series::drawable;
use crate::{Chart, Pin, Series};

/// The most points in a panel, shared among its series.
const POINTS: usize = 16_000;
/// The least and the most that one series gets. The most lets a dense signal draw as a solid band.
const POINTS_OF_ONE: [usize; 2] = [1200, 6000];
/// How many times its own size a line may go beyond the panel. Viewers misdraw huge coordinates.
const OVERSHOOT: f64 = 50.0;
const MAX_Y_TICKS: usize = 8;

pub struct Panel<'a> {
    pub chart: &'a Chart,
    /// Its place in the figure, which names its clip path.
    number: usize,
    x: Scale,
    y: Scale,
}

impl<'a> Panel<'a> {
    /// A panel for each chart. The charts over time share one range of time.
    pub fn all(charts: &[&'a Chart]) -> Vec<Panel<'a>> {
        let panel = |(number, &chart): (usize, &&'a Chart)| {
            let x = match chart.is_over_time {
                true => {
                    let alike = charts.iter().filter(|other| other.is_over_time);
                    let times = alike.flat_map(|other| values(other, 0));
                    Scale::fitted(&chart.x, times.filter(|&t| chart.x.can_show(t)), 0.0)
                }
                false => Scale::fitted(&chart.x, values(chart, 0), 0.05),
            };
            Panel { chart, number, x, y: Scale::fitted(&chart.y, values(chart, 1), 0.06) }
        };
        charts.iter().enumerate().map(panel).collect()
    }

    pub fn shares_time_with(&self, next: &Panel) -> bool {
        let axis = |panel: &Panel| (panel.x.low, panel.x.high, panel.x.is_log);
        self.chart.is_over_time && next.chart.is_over_time && axis(self) == axis(next)
    }

    /// The width that its y axis's labels need, whatever the panel's height.
    pub fn margin(&self) -> f64 {
        let ticks = (5..=MAX_Y_TICKS).flat_map(|count| Ticks::along(self.y, count).labelled);
        let widths =
            ticks.map(|(_, Label { text, exponent })| width_of(&text) + 0.8 * width_of(&exponent));
        (widths.fold(0.0, f64::max) + 34.0).round()
    }

    pub fn is_named_by_axis(&self) -> bool {
        matches!(&self.chart.series[..], [only] if only.name == self.chart.y.label)
    }

    pub fn has_title(&self) -> bool {
        !self.chart.title.is_empty() && !self.chart.title.eq_ignore_ascii_case(&self.chart.y.label)
    }

    /// The panel as SVG. `labels_x` is false if the panel below labels their shared axis.
    pub fn draw(&self, area: Area, labels_x: bool, pen: impl Fn(&Series) -> Pen) -> String {
        let area =
            Area { width: area.width - self.chart.map.as_ref().map_or(0.0, |_| BAR_ROOM), ..area };
        let Area { left, top, width, height, .. } = area;
        let number = self.number;
        let frame = format!(r#"x="{left}" y="{top}" width="{width}" height="{height}""#);
        let mut markup = self.axes(area, labels_x);
        markup.extend(self.chart.map.as_ref().map(|map| heat::draw(map, area, [self.x, self.y])));
        if self.has_title() {
            markup +=
                &fitted_text([left, top - 7.0], r#"font-weight="bold""#, &self.chart.title, width);
        }
        markup += &format!(
            "<clipPath id=\"panel{number}\"><rect {frame}/></clipPath>\n<g \
             clip-path=\"url(#panel{number})\">\n"
        );
        for series in &self.chart.series {
            markup += &pen(series).draw(&self.runs(area, series));
        }
        markup += "</g>\n";
        markup += &self.marks(area);
        markup += &self.pins(area);
        markup + &format!("<rect {frame} fill=\"none\" stroke=\"#333\" stroke-width=\"0.8\"/>\n")
    }

    fn axes(&self, area: Area, labels_x: bool) -> String {
        let across = Ticks::along(self.x, (area.width / 62.0).max(4.0) as usize);
        let up = Ticks::along(self.y, ((area.height / 26.0) as usize).min(MAX_Y_TICKS));
        let left = area.left;
        let bottom = area.top + area.height;
        let x_of = |value: f64| left + self.x.part(value) * area.width;
        let y_of = |value: f64| bottom - self.y.part(value) * area.height;

        // The grid, the notches and their labels.
        let mut grid = String::new();
        let mut notches = String::new();
        let mut texts = String::new();
        for (value, label) in &across.labelled {
            let x = x_of(*value);
            grid += &format!("M{}v-{}", point([x, bottom]), area.height);
            notches += &format!("M{}v4", point([x, bottom]));
            if labels_x {
                texts += &text_at([x, bottom + 17.0], r#"text-anchor="middle""#, &raised(label));
            }
        }
        for (value, label) in &up.labelled {
            let y = y_of(*value);
            grid += &format!("M{}h{}", point([left, y]), area.width);
            notches += &format!("M{}h-4", point([left, y]));
            texts += &text_at([left - 7.0, y + 4.0], r#"text-anchor="end""#, &raised(label));
        }
        notches.extend(across.minor.iter().map(|&at| format!("M{}v2", point([x_of(at), bottom]))));
        notches.extend(up.minor.iter().map(|&at| format!("M{}h-2", point([left, y_of(at)]))));

        // The axes' names.
        if labels_x {
            let name = self.chart.x.label.clone() + &across.offset;
            let place = [left + area.width / 2.0, bottom + 35.0];
            texts += &fitted_text(place, r#"text-anchor="middle""#, &name, area.width);
        }
        let place = [-(area.top + area.height / 2.0), left - area.margin + 15.0];
        let name = self.chart.y.label.clone() + &up.offset;
        texts += &fitted_text(
            place,
            r#"text-anchor="middle" transform="rotate(-90)""#,
            &name,
            area.height + 10.0,
        );
        format!(
            "<path stroke=\"#e6e6e6\" stroke-width=\"0.6\" d=\"{grid}\"/>\n<path stroke=\"#333\" \
             stroke-width=\"0.8\" d=\"{notches}\"/>\n{texts}"
        )
    }

    fn marks(&self, Area { left, top, width, height, .. }: Area) -> String {
        let mut markup = String::new();
        for mark in self.chart.shown_marks() {
            let part = if mark.is_vertical { self.x } else { self.y }.part(mark.at);
            let x = left + part * width;
            let y = top + (1.0 - part) * height;
            let (line, place, turn) = match mark.is_vertical {
                _ if !(0.0..=1.0).contains(&part) => continue,
                true => {
                    let side = if x - left < 16.0 { 12.0 } else { -4.0 };
                    let line = format!("M{}v{height}", point([x, top]));
                    (line, [5.0 - top - height, x + side], r#"transform="rotate(-90)""#)
                }
                false => {
                    let side = if y - top < 16.0 { 12.0 } else { -4.0 };
                    (format!("M{}h{width}", point([left, y])), [left + 5.0, y + side], "")
                }
            };
            markup += &format!("<path stroke=\"#555\" stroke-width=\"0.8\" d=\"{line}\"/>\n");
            markup += &legible_text(place, turn, &mark.label);
        }
        markup
    }

    fn pins(&self, Area { left, top, width, height, .. }: Area) -> String {
        let mut markup = String::new();
        for Pin { label, at } in self.chart.shown_pins() {
            let across = self.x.part(at[0]);
            let up = self.y.part(at[1]);
            let x = left + across * width;
            let y = top + (1.0 - up) * height;
            if (0.0..=1.0).contains(&across) && (0.0..=1.0).contains(&up) {
                for (colour, line) in [("#fff", 4.0), ("#111", 1.5)] {
                    let paint = format!(r#"fill="none" stroke="{colour}" stroke-width="{line}""#);
                    markup += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"5\" {paint}/>\n");
                }
                let side = if across > 0.8 { -9.0 - width_of(label) } else { 9.0 };
                markup +=
                    &legible_text([x + side, y + if up > 0.9 { 14.0 } else { -4.0 }], "", label);
            }
        }
        markup
    }

    /// A series' unbroken runs, as places in the figure.
    fn runs(&self, area: Area, series: &Series) -> Vec<Vec<[f64; 2]>> {
        let most = (POINTS / self.chart.series.len()).clamp(POINTS_OF_ONE[0], POINTS_OF_ONE[1]);
        let mut parts = drawable(self.chart, series, most);
        for part in &mut parts {
            *part = [self.x.part(part[0]), self.y.part(part[1])];
        }
        let place = |parts: &[f64; 2]| {
            let [x, y] = parts.map(|part| part.clamp(-OVERSHOOT, OVERSHOOT));
            [area.left + x * area.width, area.top + (1.0 - y) * area.height]
        };
        // Two points beyond the same edge of the panel have nothing to draw between them.
        let is_drawn = |a: &[f64; 2], b: &[f64; 2]| {
            (0..2).all(|axis| a[axis].max(b[axis]) >= 0.0 && a[axis].min(b[axis]) <= 1.0)
        };
        let is_inside = |part: &[f64; 2]| part.iter().all(|part| (-0.01..=1.01).contains(part));
        let runs = parts.split(|part| part[0].is_nan()).flat_map(|run| run.chunk_by(is_drawn));
        let shown = runs.filter(|run| run.len() > 1 || run.iter().all(is_inside));
        shown.map(|run| run.iter().map(place).collect()).collect()
    }
}

/// Text over a white copy of itself, which keeps it legible across lines and colours.
fn legible_text(place: [f64; 2], attributes: &str, text: &str) -> String {
    let paints = [r##"fill="#fff" stroke="#fff" stroke-width="3""##, r##"fill="#444""##];
    let copy =
        |paint| text_at(place, &format!(r#"font-size="11" {paint} {attributes}"#), &escaped(text));
    paints.map(copy).concat()
}

/// What a chart must show along x (0) or y (1).
fn values(chart: &Chart, axis: usize) -> impl Iterator<Item = f64> {
    let points = chart.series.iter().flat_map(|series| &series.points);
    let shown = points.filter(|[x, y]| chart.x.can_show(*x) && chart.y.can_show(*y));
    let marks = chart.shown_marks().filter(move |mark| mark.is_vertical == (axis == 0));
    shown.map(move |point| point[axis]).chain(marks.map(|mark| mark.at))
}
