//! A sweep's figure as a picture.

use super::contours::Contours;
use super::figure::{Figure, MetricChart};
use super::heatmap::{MetricHeatmap, Stretch};
use crate::picture::palette::{BACKGROUND, BLUE, ORANGE, TEXT, ramp};
use crate::picture::{
    Align, Area, Canvas, Font, Heading, LINE, Legend, Paragraph, Pen, PlotArea, Position, Swatch,
};

const CHARTS_WIDTH: f32 = 1200.0;
const SURFACE_WIDTH: f32 = 860.0;
const MARGIN: f32 = 24.0;
/// The room below a plot.
const FOOT: f32 = 48.0;
const CHART_HEIGHT: f32 = 240.0;
const SURFACE_HEIGHT: f32 = 540.0;
const DISTRIBUTION_WIDTH: f32 = 330.0;
/// The room between a heatmap and its distribution.
const BETWEEN: f32 = 64.0;
const FIGURES: Font = Font::new(Font::LABEL.size, TEXT);

const MEDIAN: Pen = Pen::solid(ORANGE, 2.0);
/// The bounds of the inner and the outer band. A fill would falsify the shades under it.
const BAND_PENS: [Pen; 2] = [Pen::solid(ORANGE, 1.0), Pen::dashed(ORANGE, 1.0)];

pub fn draw(figure: &Figure) -> Canvas {
    let width = (figure.surface.as_ref()).map_or(CHARTS_WIDTH, |_| SURFACE_WIDTH);
    let room = width - 2.0 * MARGIN;
    let mut head = vec![Paragraph::new(&figure.title, Font::TITLE, room)];
    head.extend((figure.notes.iter()).map(|note| Paragraph::new(note, Font::LABEL, room)));

    let margins = (figure.charts.iter()).map(|it| PlotArea::margin(&it.heatmap.y));
    let left = MARGIN + margins.fold(0.0, f32::max);
    let row = |chart| ChartRow::new(figure, chart, left);
    let rows: Vec<_> = figure.charts.iter().map(row).collect();
    let surface = figure.surface.as_ref().map(Surface::new);
    let heights = (head.iter().map(Paragraph::height))
        .chain(rows.iter().map(ChartRow::height))
        .chain(surface.iter().map(Surface::height));
    let mut canvas = Canvas::new(width, MARGIN + heights.sum::<f32>());

    let mut top = MARGIN - LINE / 2.0;
    for paragraph in &head {
        top = paragraph.draw(&mut canvas, [MARGIN, top], Align::Left);
    }
    for row in &rows {
        row.draw(&mut canvas, top);
        top += row.height();
    }
    if let Some(surface) = &surface {
        surface.draw(&mut canvas, top);
    }
    canvas
}

/// A heatmap, and its distribution beside it.
struct ChartRow<'a> {
    figure: &'a Figure,
    chart: &'a MetricChart,
    /// The sides of the two plots, and their headings.
    plots: [([f32; 2], Heading); 2],
    /// The distribution's.
    figures: Paragraph,
}

impl<'a> ChartRow<'a> {
    fn new(figure: &'a Figure, chart: &'a MetricChart, left: f32) -> Self {
        let mut median = Legend::default();
        median.add(Swatch::Line(MEDIAN), "median");
        let mut legend = median.clone();
        for ((name, _), pen) in chart.heatmap.bands.into_iter().zip(BAND_PENS) {
            legend.add(Swatch::Line(pen), name);
        }
        legend.add(Swatch::Ramp, chart.heatmap.key);
        let plot = |[left, right]: [f32; 2], title, legend| {
            ([left, right], Heading::new(title, &[legend], right - left))
        };
        let (right, distribution) = (CHARTS_WIDTH - MARGIN, &chart.distribution);
        let middle = right - DISTRIBUTION_WIDTH;
        let named = figure.figure_names.iter().zip(&distribution.binned.figures);
        // A figure stays on one line with its name.
        let figures = named.map(|(name, it)| format!("{name}: {it}").replace(' ', "\u{a0}"));
        let figures = figures.collect::<Vec<_>>().join("   ");
        Self {
            figure,
            chart,
            plots: [
                plot([left, middle - BETWEEN], &chart.name, &legend),
                plot([middle, right], &distribution.title, &median),
            ],
            figures: Paragraph::new(&figures, FIGURES, DISTRIBUTION_WIDTH),
        }
    }

    fn head(&self) -> f32 {
        self.plots[0].1.height().max(self.plots[1].1.height())
    }

    fn height(&self) -> f32 {
        self.head() + CHART_HEIGHT + FOOT + self.figures.height()
    }

    fn draw(&self, canvas: &mut Canvas, top: f32) {
        let top = top + self.head();
        let [heatmap, bars] = self.plots.each_ref().map(|([left, right], heading)| {
            let area = Area::new([*left, top], [*right, top + CHART_HEIGHT]);
            heading.draw(canvas, area);
            area
        });
        draw_heatmap(canvas, heatmap, &self.chart.heatmap);
        draw_distribution(canvas, bars, self.figure, self.chart);
        let at = [
            bars.left.midpoint(bars.right),
            bars.bottom + FOOT - LINE / 2.0,
        ];
        self.figures.draw(canvas, at, Align::Centre);
    }
}

fn placed(plot: &PlotArea, points: &[[f64; 2]]) -> Vec<Position> {
    points.iter().map(|&[x, y]| plot.at(x, y)).collect()
}

fn curve(
    plot: &PlotArea,
    heatmap: &MetricHeatmap,
    over: &Stretch,
    quantile: usize,
) -> Vec<Position> {
    let frames = &heatmap.frames[over.frames.clone()];
    let places = [(over.from, &frames[0])]
        .into_iter()
        .chain(frames.iter().map(|it| (it.at, it)))
        .chain([(over.to, &frames[frames.len() - 1])]);
    (places.map(|(x, frame)| plot.at(x, frame.binned.quantiles[quantile]))).collect()
}

fn draw_heatmap(canvas: &mut Canvas, area: Area, heatmap: &MetricHeatmap) {
    let (x, y) = (&heatmap.x, &heatmap.y);
    let plot = PlotArea { area, x, y };
    plot.grid(canvas);
    for column in &heatmap.columns {
        for (row, shade) in (column.first_row..).zip(&column.shades) {
            if let &Some(shade) = shade {
                let corner = plot.at(column.from, row as f64);
                let cell = Area::new(corner, plot.at(column.to, row as f64 + 1.0));
                canvas.fill(cell, ramp(f64::from(shade) / 100.0));
            }
        }
    }
    for stretch in &heatmap.stretches {
        let curves: [_; 5] = std::array::from_fn(|it| curve(&plot, heatmap, stretch, it));
        for ((_, [low, high]), pen) in heatmap.bands.into_iter().zip(BAND_PENS) {
            for curve in [&curves[low], &curves[high]] {
                canvas.line(curve, Pen::solid(BACKGROUND.faded(0.55), 2.5));
                canvas.line(curve, pen);
            }
        }
        canvas.line(&curves[2], Pen::solid(BACKGROUND.faded(0.8), 3.5));
        canvas.line(&curves[2], MEDIAN);
    }
    plot.frame(canvas);
    plot.label_x(canvas, heatmap.x_title);
}

fn draw_distribution(canvas: &mut Canvas, area: Area, figure: &Figure, chart: &MetricChart) {
    let binned = &chart.distribution.binned;
    let (x, y) = (
        &chart.distribution.x,
        &figure.percent_axes[binned.percent_axis],
    );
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
    plot.label_x(canvas, &binned.size);
}

/// Filled contours, with the names of their axes.
struct Surface<'a> {
    contours: &'a Contours,
    heading: Heading,
    names: [Paragraph; 2],
    left: f32,
}

impl<'a> Surface<'a> {
    fn new(contours: &'a Contours) -> Self {
        let names = [&contours.x, &contours.y];
        let names = names.map(|it| Paragraph::new(&it.name, Font::LABEL, SURFACE_HEIGHT));
        let left = MARGIN + names[1].height() + PlotArea::margin(&contours.y.axis);
        Self {
            contours,
            heading: Heading::new(&contours.title, &[], SURFACE_WIDTH - MARGIN - left),
            names,
            left,
        }
    }

    fn height(&self) -> f32 {
        self.heading.height() + SURFACE_HEIGHT + FOOT - LINE + self.names[0].height()
    }

    fn draw(&self, canvas: &mut Canvas, top: f32) {
        let top = top + self.heading.height();
        let area = Area::new(
            [self.left, top],
            [SURFACE_WIDTH - MARGIN, top + SURFACE_HEIGHT],
        );
        self.heading.draw(canvas, area);
        let area = draw_contours(canvas, area, self.contours);
        let below = [area.left.midpoint(area.right), area.bottom + FOOT / 2.0];
        self.names[0].draw(canvas, below, Align::Centre);
        self.names[1].draw_upright(canvas, [MARGIN - 4.0, area.top.midpoint(area.bottom)]);
    }
}

/// Returns the part of `area` that the key leaves to the plot.
fn draw_contours(canvas: &mut Canvas, mut area: Area, contours: &Contours) -> Area {
    let (x, y) = (&contours.x.axis, &contours.y.axis);
    let key = PlotArea {
        area: Area::new([area.right - 16.0, area.top], [area.right, area.bottom]),
        x,
        y: &contours.key,
    };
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
    plot.label_x(canvas, "");
    area
}
