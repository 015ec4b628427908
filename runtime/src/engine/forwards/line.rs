//! A straight line through quotes, some of which may be stale.

/// A point is left out if it is further off than this many times the others' scatter, and also than
/// [`SURELY_FRESH`] of its own width.
const OUTLYING: f64 = 3.0;
const SURELY_FRESH: f64 = 0.5;
/// The scatter, in widths, of a value that may lie anywhere inside its width. A few points show no better one.
const EVEN_SCATTER: f64 = 0.58;
/// The least scatter that is believed.
const LEAST_SCATTER: f64 = 0.02;
/// The most points that decide where the search starts, which takes the square of their number.
const MOST_FOR_START: usize = 48;

/// A value `y` at `x`, which its bid and ask allow to be off by `width`.
#[derive(Clone, Copy)]
pub struct Reading {
    pub x: f64,
    pub y: f64,
    pub width: f64,
}

/// y = level + slope·x.
pub struct Line {
    pub level: f64,
    pub slope: f64,
    /// The standard errors of those two.
    pub errors: [f64; 2],
    /// How many readings it rests on.
    pub used: usize,
    /// How many it passes within the width of.
    pub agreeing: usize,
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    Some(0.5 * (values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]))
}

/// The line through the readings that agree, whose slope is expected to be within about `freedom` of zero.
///
/// It starts from Siegel's repeated medians, which any minority of stale readings leaves where it is, and
/// ends as least squares on the readings near that.
pub fn fit(readings: &[Reading], freedom: f64) -> Option<Line> {
    let few = || readings.iter().step_by(readings.len().div_ceil(MOST_FOR_START).max(1));
    let from =
        |a: &Reading| median(few().filter(|b| b.x != a.x).map(|b| (b.y - a.y) / (b.x - a.x)));
    let mut slope =
        median(few().filter_map(from)).unwrap_or(0.0).clamp(-10.0 * freedom, 10.0 * freedom);
    let mut level = median(readings.iter().map(|reading| reading.y - slope * reading.x))?;
    let (mut errors, mut used) = ([f64::NAN; 2], 0);
    let miss = |reading: &Reading, level: f64, slope: f64| {
        (reading.y - level - slope * reading.x).abs() / reading.width
    };
    for _ in 0..4 {
        let scatter = (1.48 * median(readings.iter().map(|reading| miss(reading, level, slope)))?)
            .max(if readings.len() < 6 { EVEN_SCATTER } else { LEAST_SCATTER });
        let limit = (OUTLYING * scatter).max(SURELY_FRESH);
        let [mut total, mut x, mut xx, mut y, mut xy] =
            [0.0, 0.0, (scatter / freedom).powi(2), 0.0, 0.0];
        used = 0;
        for reading in readings.iter().filter(|reading| miss(reading, level, slope) <= limit) {
            let weight = reading.width.powi(-2);
            (total, x, xx) =
                (total + weight, x + weight * reading.x, xx + weight * reading.x * reading.x);
            (y, xy, used) = (y + weight * reading.y, xy + weight * reading.x * reading.y, used + 1);
        }
        let spread = xx - x * x / total;
        slope = (xy - x * y / total) / spread;
        level = (y - slope * x) / total;
        errors = [total.recip() + (x / total).powi(2) / spread, spread.recip()]
            .map(|variance| scatter * variance.sqrt());
    }
    let agreeing = readings.iter().filter(|reading| miss(reading, level, slope) <= 1.0).count();
    (level.is_finite() && slope.is_finite()).then_some(Line {
        level,
        slope,
        errors,
        used,
        agreeing,
    })
}
