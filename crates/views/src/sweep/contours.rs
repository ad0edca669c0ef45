//! A surface as filled contours, by marching squares.

use serde::Serialize;

use crate::picture::{Axis, Quantity};
use scopestats_compute::outcome::Surface;
use scopestats_model::units::number;

const BANDS: u32 = 12;

type DataPoint = [f64; 2];

#[derive(Serialize)]
pub struct Contours {
    pub title: String,
    pub x: SurfaceAxis,
    pub y: SurfaceAxis,
    /// Spans the bands, with a tick between each two.
    pub key: Axis,
    /// From the lowest up. Each is painted over those before it.
    pub bands: Vec<ContourBand>,
    /// The means as text, by `y` and then by `x`.
    means: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub struct SurfaceAxis {
    pub name: String,
    pub axis: Axis,
    /// Where the surface was simulated.
    values: Vec<f64>,
    labels: Vec<String>,
}

/// Where the mean is at least `from`.
#[derive(Default, Serialize)]
pub struct ContourBand {
    pub from: f64,
    pub to: f64,
    /// From 0 to 1.
    pub shade: f64,
    pub polygons: Vec<Vec<DataPoint>>,
    /// The pieces of the line on which the mean is `from`.
    pub edges: Vec<[DataPoint; 2]>,
}

impl Contours {
    /// `None` if a cancel came before the four corners.
    pub fn new(surface: &Surface) -> Option<Self> {
        let (lines, means) = finest_complete_grid(&surface.means)?;
        let [x, y] = [&surface.x, &surface.y].map(|axis| {
            let values: Vec<_> = lines.iter().map(|&line| axis.values[line]).collect();
            SurfaceAxis {
                name: axis.parameter.clone(),
                axis: Axis::new(values[0], values[values.len() - 1], Quantity::Real, 8),
                labels: values.iter().copied().map(number).collect(),
                values,
            }
        });
        let all = || means.iter().flatten().copied();
        let (least, most) = (all().reduce(f64::min)?, all().reduce(f64::max)?);
        // Means come from single precision, so finer steps would draw its rounding.
        let finest = (least.abs().max(most.abs()) * 1e-6).max(1e-14);
        let step = match most - least {
            0.0 => Quantity::Real.step((most.abs() / 10.0).max(0.1)),
            span => Quantity::Real.step((span / f64::from(BANDS)).max(finest)),
        };
        let first = (least / step).floor();
        let count = ((most / step).ceil() - first).max(1.0);
        let level = |index: u32| (first + f64::from(index)) * step;
        let band = |index| {
            let mut band = ContourBand {
                from: level(index),
                to: level(index + 1),
                shade: (f64::from(index) + 0.5) / count,
                ..ContourBand::default()
            };
            let floor = if index == 0 { least } else { band.from };
            band.trace(floor, &x.values, &y.values, &means);
            band
        };
        let bands = (0..count as u32).map(band).collect();
        let texts = |row: &Vec<f64>| row.iter().copied().map(number).collect();
        Some(Self {
            title: format!("The final mean of {}", surface.metric),
            key: Axis::stepped(level(0), level(count as u32), Quantity::Real, step),
            bands,
            means: means.iter().map(texts).collect(),
            x,
            y,
        })
    }
}

/// Returns the indices of the grid lines, which are the same on both axes, and the means on them.
/// A cancelled sweep leaves only a coarser grid complete.
fn finest_complete_grid(means: &[Vec<Option<f64>>]) -> Option<(Vec<usize>, Vec<Vec<f64>>)> {
    let last = means.len() - 1;
    (0..=last.ilog2() + 1).find_map(|halvings| {
        let lines: Vec<_> = (0..last).step_by(1 << halvings).chain([last]).collect();
        let row = |&y: &usize| lines.iter().map(|&x| means[y][x]).collect();
        let grid = lines.iter().map(row).collect::<Option<_>>()?;
        Some((lines, grid))
    })
}

impl ContourBand {
    fn trace(&mut self, floor: f64, xs: &[f64], ys: &[f64], means: &[Vec<f64>]) {
        for row in 0..ys.len() - 1 {
            let mut follows_whole_cell = false;
            for column in 0..xs.len() - 1 {
                let corners = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(right, up)| {
                    let (x, y) = (column + right, row + up);
                    ([xs[x], ys[y]], means[y][x])
                });
                let is_whole = corners.iter().all(|&(_, mean)| mean >= floor);
                match self.polygons.last_mut() {
                    // One rectangle for a row of cells keeps a fine grid's page small.
                    Some(strip) if is_whole && follows_whole_cell => {
                        (strip[1], strip[2]) = (corners[1].0, corners[2].0);
                    }
                    _ => self.cut(floor, corners),
                }
                follows_whole_cell = is_whole;
            }
        }
    }

    /// Adds the part of a cell that is at `floor` or above.
    fn cut(&mut self, floor: f64, corners: [(DataPoint, f64); 4]) {
        let Some(start) = corners.iter().position(|&(_, mean)| mean >= floor) else {
            return;
        };
        let mut polygon: Vec<DataPoint> = Vec::new();
        for side in start..start + 4 {
            let ((from, before), (to, after)) = (corners[side % 4], corners[(side + 1) % 4]);
            if before >= floor {
                polygon.push(from);
            }
            if (before >= floor) != (after >= floor) {
                let share = (floor - before) / (after - before);
                let crossing = [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]));
                if after >= floor {
                    self.edges.push([polygon[polygon.len() - 1], crossing]);
                }
                polygon.push(crossing);
            }
        }
        self.polygons.push(polygon);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_band_of_a_plane_is_the_triangle_above_its_level() {
        let lines = [0.0, 1.0, 2.0, 3.0, 4.0];
        let means = lines.map(|y| lines.map(|x| x + y).to_vec());
        let mut band = ContourBand::default();
        band.trace(4.5, &lines, &lines, &means);
        let twice_area = |corners: &Vec<DataPoint>| -> f64 {
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            sides.map(|(a, b)| a[0] * b[1] - b[0] * a[1]).sum()
        };
        assert_eq!(band.polygons.iter().map(twice_area).sum::<f64>(), 3.5 * 3.5);
        assert_eq!(band.edges.len(), 7);
        assert!(band.edges.iter().flatten().all(|[x, y]| x + y == 4.5));
    }

    #[test]
    fn a_cancelled_surface_falls_back_to_a_coarser_grid() {
        let mut means = vec![vec![Some(1.0); 6]; 6];
        let lines = |means: &[_]| finest_complete_grid(means).map(|(lines, _)| lines);
        means[1][2] = None;
        assert_eq!(lines(&means), Some(vec![0, 2, 4, 5]));
        means[4][0] = None;
        assert_eq!(lines(&means), Some(vec![0, 5]));
        means[5][5] = None;
        assert_eq!(lines(&means), None);
    }
}
