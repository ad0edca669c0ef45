//! A sweep's figure as a picture.

use super::contours::Contours;
use super::figure::{Figure, MetricChart};
use super::heatmap::{Distribution, MetricHeatmap};
use crate::picture::palette::{BACKGROUND, BLUE, ORANGE, ramp};
use crate::picture::{Align, Area, Canvas, Font, Pen, PlotArea, Position, Swatch};

const CHARTS_WIDTH: f32 = 1200.0;
const SURFACE_WIDTH: f32 = 860.0;
const MARGIN: f32 = 24.0;
const LINE: f32 = 17.0;
/// The room above a plot, and below it.
const HEAD: f32 = 34.0;
const FOOT: f32 = 48.0;
const CHART_HEIGHT: f32 = 240.0;
const SURFACE_HEIGHT: f32 = 540.0;
const DISTRIBUTION_WIDTH: f32 = 330.0;

const MEDIAN: Pen = Pen::solid(ORANGE, 2.0);
/// The bounds of the inner and the outer band. A fill would falsify the shades under it.
const BAND_PENS: [Pen; 2] = [Pen::solid(ORANGE, 1.0), Pen::dashed(ORANGE, 1.0)];

pub fn draw(figure: &Figure) -> Canvas {
    let top = MARGIN + 20.0 + LINE * figure.notes.len() as f32;
    let (width, plots, height) = match figure.surface {
        Some(_) => (SURFACE_WIDTH, 1, SURFACE_HEIGHT),
        None => (CHARTS_WIDTH, figure.charts.len(), CHART_HEIGHT),
    };
    let pitch = HEAD + height + FOOT;
    let mut canvas = Canvas::new(width, top + plots as f32 * pitch + 8.0);
    let mut line = |text: &str, y: f32, font: Font| {
        let text = font.fit(text, width - 2.0 * MARGIN);
        canvas.text(&text, [MARGIN, y], Align::Left, font);
    };
    line(&figure.title, MARGIN + 4.0, Font::TITLE);
    for (index, note) in figure.notes.iter().enumerate() {
        line(note, MARGIN + 27.0 + LINE * index as f32, Font::LABEL);
    }

    let row = |index: usize| {
        let top = top + index as f32 * pitch + HEAD;
        Area::new([MARGIN, top], [width - MARGIN, top + height])
    };
    let margins = figure
        .charts
        .iter()
        .map(|it| PlotArea::margin(&it.heatmap.y));
    let margin = margins.fold(0.0, f32::max);
    for (index, chart) in figure.charts.iter().enumerate() {
        let mut area = row(index);
        area.left += margin;
        draw_chart(&mut canvas, area, chart);
    }
    if let Some(contours) = &figure.surface {
        draw_surface(&mut canvas, row(0), contours);
    }
    canvas
}

fn draw_chart(canvas: &mut Canvas, area: Area, chart: &MetricChart) {
    let left = area.right - DISTRIBUTION_WIDTH;
    let right = left - 64.0;
    draw_heatmap(canvas, Area { right, ..area }, &chart.name, &chart.heatmap);
    draw_distribution(canvas, Area { left, ..area }, &chart.distribution);
}

fn placed(plot: &PlotArea, points: &[[f64; 2]]) -> Vec<Position> {
    points.iter().map(|&[x, y]| plot.at(x, y)).collect()
}

fn draw_heatmap(canvas: &mut Canvas, area: Area, name: &str, heatmap: &MetricHeatmap) {
    let (x, y) = (&heatmap.x, &heatmap.y);
    let plot = PlotArea { area, x, y };
    plot.grid(canvas);
    for column in &heatmap.columns {
        let cells = column.binned.bins.iter().zip(&column.shades);
        for (row, (&bin, &shade)) in (column.binned.first_row..).zip(cells) {
            if bin > 0 {
                let corner = plot.at(column.from, row as f64);
                let cell = Area::new(corner, plot.at(column.to, row as f64 + 1.0));
                canvas.fill(cell, ramp(f64::from(shade) / 100.0));
            }
        }
    }
    let bands = || heatmap.bands.into_iter().zip(BAND_PENS);
    for curves in &heatmap.curves {
        let curves = curves.each_ref().map(|curve| placed(&plot, curve));
        for ((_, [low, high]), pen) in bands() {
            for curve in [&curves[low], &curves[high]] {
                canvas.line(curve, Pen::solid(BACKGROUND.faded(0.55), 2.5));
                canvas.line(curve, pen);
            }
        }
        canvas.line(&curves[2], Pen::solid(BACKGROUND.faded(0.8), 3.5));
        canvas.line(&curves[2], MEDIAN);
    }
    plot.frame(canvas);
    plot.label_x(canvas, &heatmap.x_title);
    let mut legend = vec![(Swatch::Line(MEDIAN), "median")];
    legend.extend(bands().map(|((name, _), pen)| (Swatch::Line(pen), name)));
    legend.push((Swatch::Ramp, heatmap.key));
    plot.heading(canvas, name, &legend);
}

fn draw_distribution(canvas: &mut Canvas, area: Area, distribution: &Distribution) {
    let binned = &distribution.binned;
    let (x, y) = (&distribution.x, &binned.percent_axis);
    let plot = PlotArea { area, x, y };
    plot.grid(canvas);
    for (row, &bin) in binned.bins.iter().enumerate().filter(|(_, bin)| **bin > 0) {
        let percent = 100.0 * bin as f64 / binned.count as f64;
        let corner = plot.at(row as f64 + 0.08, 0.0);
        let mut bar = Area::new(corner, plot.at(row as f64 + 0.92, percent));
        // One sample in a million still shows above the frame.
        bar.top = bar.top.min(bar.bottom - 1.0);
        canvas.fill(bar, BLUE);
    }
    canvas.line(
        &[y.from, y.to].map(|y| plot.at(binned.quantiles[2], y)),
        MEDIAN,
    );
    plot.frame(canvas);
    plot.label_x(canvas, &binned.caption);
    let legend = [(Swatch::Line(MEDIAN), "median")];
    plot.heading(canvas, &distribution.title, &legend);
}

fn draw_surface(canvas: &mut Canvas, mut area: Area, contours: &Contours) {
    let (x, y) = (&contours.x.axis, &contours.y.axis);
    let middle = area.top.midpoint(area.bottom);
    let name = Font::LABEL.fit(&contours.y.name, area.height());
    canvas.upright_text(&name, [area.left + 4.0, middle], Font::LABEL);
    let key = PlotArea {
        area: Area::new([area.right - 16.0, area.top], [area.right, area.bottom]),
        x,
        y: &contours.key,
    };
    area.left += 20.0 + PlotArea::margin(y);
    area.right = key.area.left - PlotArea::margin(key.y) - 24.0;
    let plot = PlotArea { area, x, y };
    for band in &contours.bands {
        let polygons: Vec<_> = band.polygons.iter().map(|it| placed(&plot, it)).collect();
        canvas.polygons(&polygons, ramp(band.shade));
        let sample = Area::new(key.at(x.from, band.from), key.at(x.to, band.to));
        canvas.fill(sample, ramp(band.shade));
    }
    for edge in contours.bands.iter().flat_map(|band| &band.edges) {
        canvas.line(&placed(&plot, edge), Pen::solid(BACKGROUND, 0.75));
    }
    key.frame(canvas);
    plot.frame(canvas);
    plot.label_x(canvas, &contours.x.name);
    plot.heading(canvas, &contours.title, &[] as &[(_, &str)]);
}
