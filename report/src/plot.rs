//! The kinds of plot that reports use, as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

const SIZE: (u32, u32) = (560, 360);
const FONT: (&str, u32) = ("sans-serif", 15);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// What the horizontal and vertical axes show.
#[derive(Clone, Copy)]
pub struct Axes<'a>(pub &'a str, pub &'a str);

/// Points to plot.
pub struct Curve {
    label: String,
    colour: RGBColor,
    points: Vec<(f64, f64)>,
    mark: Mark,
}

enum Mark {
    Line,
    Circles,
    /// Upright lines, each between two points.
    Bars,
}

impl Curve {
    /// A line. It is left out of the legend if `label` is empty.
    pub fn line(label: impl Into<String>, colour: usize, points: Vec<(f64, f64)>) -> Self {
        Self {
            label: label.into(),
            colour: COLOURS[colour % COLOURS.len()],
            points,
            mark: Mark::Line,
        }
    }

    /// Circles, for reference values.
    pub fn circles(colour: usize, points: Vec<(f64, f64)>) -> Self {
        Self { mark: Mark::Circles, ..Self::line("", colour, points) }
    }

    /// An upright bar at each place, between two values.
    pub fn bars(
        label: impl Into<String>,
        colour: usize,
        bars: impl Iterator<Item = (f64, [f64; 2])>,
    ) -> Self {
        let points = bars
            .filter(|(_, ends)| ends.iter().all(|end| end.is_finite()))
            .flat_map(|(x, ends)| ends.map(|y| (x, y)));
        Self { mark: Mark::Bars, ..Self::line(label, colour, points.collect()) }
    }
}

/// Values on a grid: `values[j][i]` stands at `xs[i]` and `ys[j]`. NaN leaves a gap.
pub struct Grid {
    /// The places across.
    pub xs: Vec<f64>,
    /// The places up.
    pub ys: Vec<f64>,
    /// A row for each place up.
    pub values: Vec<Vec<f64>>,
}

/// `count` evenly spaced values from `from` to `to`.
pub fn spaced(from: f64, to: f64, count: usize) -> Vec<f64> {
    (0..count)
        .map(|i| i as f64 / (count - 1) as f64)
        .map(|share| (from * (1.0 - share) + to * share).max(from).min(to))
        .collect()
}

/// The range of the finite values, never empty.
fn extent(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values
        .filter(|value| value.is_finite())
        .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    match (low > high, high - low <= 1e-9 * high.abs().max(1e-200)) {
        (true, _) => 0.0..1.0,
        (_, true) => low - 0.5..high + 0.5,
        _ => low..high,
    }
}

fn tick(value: &f64) -> String {
    if value.abs() < 1e-15 {
        "0".into()
    } else if (1e-3..1e7).contains(&value.abs()) {
        format!("{value:.4}").trim_end_matches('0').trim_end_matches('.').into()
    } else {
        format!("{value:.1e}")
    }
}

fn drawn(draw: impl FnOnce(&Area<'_>) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    draw(&SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())?;
    Ok(svg)
}

fn chart<'a, 'b>(
    area: &'a Area<'b>,
    axes: Axes<'_>,
    x: Range<f64>,
    y: Range<f64>,
) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin(10)
        .margin_right(18)
        .x_label_area_size(42)
        .y_label_area_size(70)
        .build_cartesian_2d(x, y)?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(axes.0)
        .y_desc(axes.1)
        .x_labels(8)
        .y_labels(8)
        .label_style(FONT)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08));
    mesh.x_label_formatter(&tick).y_label_formatter(&tick).draw()?;
    Ok(chart)
}

/// Curves on shared axes.
pub fn lines(axes: Axes<'_>, curves: &[Curve]) -> Result<String> {
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let y = extent(points().map(|point| point.1));
    let margin = 0.04 * (y.end - y.start);
    drawn(|area| {
        let mut chart = chart(
            area,
            axes,
            extent(points().map(|point| point.0)),
            y.start - margin..y.end + margin,
        )?;
        for Curve { label, colour, points, mark } in curves {
            let (style, points) = (
                colour.stroke_width(2),
                points.iter().copied().filter(|point| point.1.is_finite()),
            );
            let series = match mark {
                Mark::Line => chart.draw_series(LineSeries::new(points, style))?,
                Mark::Circles => chart.draw_series(
                    points.map(|point| Circle::new(point, 4, colour.stroke_width(1))),
                )?,
                Mark::Bars => {
                    // The dot at each end shows a bar that is thinner than a pixel.
                    chart.draw_series(
                        points.clone().map(|point| Circle::new(point, 1, colour.filled())),
                    )?;
                    let ends: Vec<_> = points.collect();
                    chart.draw_series(ends.chunks(2).map(|ends| PathElement::new(ends, style)))?
                }
            };
            if !label.is_empty() {
                series
                    .label(label)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
            }
        }
        if curves.iter().any(|curve| !curve.label.is_empty()) {
            // The legend goes above whichever end of the first curve is lower.
            let ends = curves[0].points.first().zip(curves[0].points.last());
            let corner = match ends {
                Some((first, last)) if first.1 > last.1 => SeriesLabelPosition::UpperRight,
                _ => SeriesLabelPosition::UpperLeft,
            };
            chart
                .configure_series_labels()
                .position(corner)
                .label_font(FONT)
                .background_style(WHITE.mix(0.8))
                .draw()?;
        }
        Ok(())
    })
}

/// The density of a sample, between its 0.1st and 99.9th percentiles, as a stepped curve.
pub fn density(label: impl Into<String>, colour: usize, mut sample: Vec<f64>) -> Curve {
    const BINS: usize = 60;
    sample.sort_by(f64::total_cmp);
    let tail = sample.len() / 1000;
    let range = extent(sample[tail..sample.len() - tail].iter().copied());
    let bin = |edges: &[f64]| {
        let count =
            sample.partition_point(|&x| x < edges[1]) - sample.partition_point(|&x| x < edges[0]);
        let height = count as f64 / (sample.len() as f64 * (edges[1] - edges[0]));
        [(edges[0], height), (edges[1], height)]
    };
    Curve::line(
        label,
        colour,
        spaced(range.start, range.end, BINS + 1).windows(2).flat_map(bin).collect(),
    )
}

fn shade(value: f64, range: &Range<f64>) -> ShapeStyle {
    ViridisRGB::get_color_normalized(value, range.start, range.end).filled()
}

/// A map in colour, with its scale beside it.
pub fn map(axes: Axes<'_>, grid: &Grid) -> Result<String> {
    let range = extent(grid.values.iter().flatten().copied());
    let cells = |centres: &[f64]| {
        let (all, count) = (extent(centres.iter().copied()), centres.len());
        let half = 0.5 * (all.end - all.start) / (count - 1) as f64;
        spaced(all.start - half, all.end + half, count + 1)
    };
    let (xs, ys) = (cells(&grid.xs), cells(&grid.ys));
    let svg = drawn(|area| {
        let (left, right) = area.split_horizontally(SIZE.0 - 112);
        let mut plot = chart(&left, axes, extent(xs.iter().copied()), extent(ys.iter().copied()))?;
        for (y, row) in ys.windows(2).zip(&grid.values) {
            let filled = xs.windows(2).zip(row).filter(|(_, value)| value.is_finite());
            plot.draw_series(filled.map(|(x, &value)| {
                Rectangle::new([(x[0], y[0]), (x[1], y[1])], shade(value, &range))
            }))?;
        }
        let mut scale = ChartBuilder::on(&right)
            .margin_top(10)
            .margin_bottom(52)
            .margin_right(26)
            .y_label_area_size(70)
            .build_cartesian_2d(0.0..1.0, range.clone())?;
        scale
            .configure_mesh()
            .disable_mesh()
            .y_labels(6)
            .label_style(FONT)
            .y_label_formatter(&tick)
            .draw()?;
        let levels = spaced(range.start, range.end, 50);
        scale.draw_series(levels.windows(2).map(|level| {
            Rectangle::new([(0.0, level[0]), (1.0, level[1])], shade(level[0], &range))
        }))?;
        Ok(())
    })?;
    // Smoothed edges would leave hairlines between the cells.
    Ok(svg.replacen("<svg", "<svg shape-rendering='crispEdges'", 1))
}

/// A surface in three dimensions.
pub fn surface(grid: &Grid) -> Result<String> {
    let range = extent(grid.values.iter().flatten().copied());
    drawn(|area| {
        let mut chart = ChartBuilder::on(area).margin(10).build_cartesian_3d(
            extent(grid.xs.iter().copied()),
            range.clone(),
            extent(grid.ys.iter().copied()),
        )?;
        chart.with_projection(|mut view| {
            (view.yaw, view.pitch, view.scale) = (0.6, 0.3, 0.85);
            view.into_matrix()
        });
        chart
            .configure_axes()
            .max_light_lines(0)
            .x_labels(5)
            .y_labels(5)
            .z_labels(5)
            .label_style(FONT)
            .x_formatter(&tick)
            .y_formatter(&tick)
            .z_formatter(&tick)
            .draw()?;
        for j in 1..grid.ys.len() {
            let facet = |i: usize| {
                [(i - 1, j - 1), (i, j - 1), (i, j), (i - 1, j)]
                    .map(|(i, j)| (grid.xs[i], grid.values[j][i], grid.ys[j]))
            };
            let facets = (1..grid.xs.len())
                .map(facet)
                .filter(|corners| corners.iter().all(|corner| corner.1.is_finite()));
            chart.draw_series(
                facets.map(|corners| Polygon::new(corners, shade(corners[0].1, &range))),
            )?;
        }
        Ok(())
    })
}
