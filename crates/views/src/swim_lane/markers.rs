//! The upright lines that mark triggers, and the ends of a ramp or a benchmark.

use super::time_axis::TimeAxis;
use crate::picture::palette::{PURPLE, TEXT};
use crate::picture::{Area, Canvas, Legend, Pen, Swatch};
use crate::timeline::Marker;
use scopestats_model::units::{counted, duration};

const PENS: [Pen; 2] = [Pen::dashed(PURPLE, 1.25), Pen::dashed(TEXT, 1.25)];

/// Those that have the first one's name share a pen, and all others share the other.
fn by_pen(markers: &[Marker]) -> impl Iterator<Item = (Pen, Vec<&Marker>)> {
    let (alike, others) = markers.iter().partition(|it| it.name == markers[0].name);
    PENS.into_iter().zip([alike, others])
}

pub fn explain(markers: &[Marker], legend: &mut Legend) {
    for (pen, own) in by_pen(markers) {
        let count = own.len() as u64;
        let text = match own[..] {
            [] => continue,
            [only] => format!("{} at {}", only.name, duration(only.time)),
            [first, ..] if own.iter().all(|it| it.name == first.name) => {
                format!("{}, {}", first.name, counted(count, "time"))
            }
            _ => counted(count, "other trigger"),
        };
        legend.add(Swatch::Line(pen), text);
    }
}

pub fn draw(markers: &[Marker], canvas: &mut Canvas, area: Area, scale: &TimeAxis) {
    for (pen, own) in by_pen(markers) {
        for x in own.iter().map(|it| scale.x(area, it.time)) {
            canvas.line(&[[x, area.top], [x, area.bottom]], pen);
        }
    }
}
