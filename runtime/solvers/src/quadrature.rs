//! Gauss-Legendre quadrature.

use std::f64::consts::PI;
use std::sync::LazyLock;

/// The eight-point rule, which fills a vector.
pub static RULE: LazyLock<([f64; 8], [f64; 8])> = LazyLock::new(|| {
    let rule = gauss_legendre(8);
    (std::array::from_fn(|i| rule[i].0), std::array::from_fn(|i| rule[i].1))
});

/// A stretch of an integral: a label for the caller's own use, and its two ends.
pub type Panel<L> = (L, f64, f64);

/// Halves panels until none `is_rough`, given its halves' integrals and its own, or until there are
/// `most`. Returns the final panels with their integrals.
pub fn refine<L: Copy, V: Copy>(
    panels: Vec<Panel<L>>,
    most: usize,
    over: impl Fn(Panel<L>) -> V,
    is_rough: impl Fn(&[V; 2], &V) -> bool,
) -> Vec<(Panel<L>, V)> {
    let mut pending: Vec<_> = panels.into_iter().map(|panel| (panel, over(panel))).collect();
    let mut done = Vec::with_capacity(4 * pending.len());
    while let Some(((label, from, to), whole)) = pending.pop() {
        let halves = [(label, from, 0.5 * (from + to)), (label, 0.5 * (from + to), to)]
            .map(|half| (half, over(half)));
        if done.len() + pending.len() < most && is_rough(&halves.map(|(_, part)| part), &whole) {
            &mut pending
        } else {
            &mut done
        }
        .extend(halves);
    }
    done
}

/// The nodes and weights of a rule on [0, 1].
#[inline(never)]
pub fn gauss_legendre(points: usize) -> Vec<(f64, f64)> {
    let order = points as f64;
    let (mut nodes, mut weights) = (vec![0.0; points], vec![0.0; points]);
    for i in 0..points {
        let mut x = (PI * (i as f64 + 0.75) / (order + 0.5)).cos();
        // Newton's method doubles the digits of a start that has two.
        for _ in 0..6 {
            let (mut value, mut previous) = (1.0, 0.0);
            for k in 0..points {
                let k = k as f64;
                (value, previous) =
                    (((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0), value);
            }
            let slope = order * (x * value - previous) / (x * x - 1.0);
            x -= value / slope;
            weights[i] = 1.0 / ((1.0 - x * x) * slope * slope);
        }
        nodes[i] = 0.5 * (1.0 - x);
    }
    nodes.into_iter().zip(weights).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn eight_points_integrate_degree_fifteen() {
        let (nodes, weights) = *super::RULE;
        let integral: f64 = nodes.iter().zip(weights).map(|(x, weight)| weight * x.powi(15)).sum();
        assert!((integral - 1.0 / 16.0).abs() < 1e-15);
    }
}
