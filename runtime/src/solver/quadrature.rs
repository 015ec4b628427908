//! Gauss-Legendre quadrature.

use std::f64::consts::PI;

/// The nodes and weights of the `N`-point rule on [0, 1].
pub fn gauss_legendre<const N: usize>() -> ([f64; N], [f64; N]) {
    let order = N as f64;
    let (mut nodes, mut weights) = ([0.0; N], [0.0; N]);
    for i in 0..N {
        let mut x = (PI * (i as f64 + 0.75) / (order + 0.5)).cos();
        // Newton's method doubles the digits of a start that has two.
        for _ in 0..6 {
            let (mut value, mut previous) = (1.0, 0.0);
            for k in 0..N {
                let k = k as f64;
                (value, previous) = (((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0), value);
            }
            let slope = order * (x * value - previous) / (x * x - 1.0);
            x -= value / slope;
            weights[i] = 1.0 / ((1.0 - x * x) * slope * slope);
        }
        nodes[i] = 0.5 * (1.0 - x);
    }
    (nodes, weights)
}

#[cfg(test)]
mod tests {
    #[test]
    fn eight_points_integrate_degree_fifteen() {
        let (nodes, weights) = super::gauss_legendre::<8>();
        let integral: f64 = nodes.iter().zip(weights).map(|(x, weight)| weight * x.powi(15)).sum();
        assert!((integral - 1.0 / 16.0).abs() < 1e-15);
    }
}
