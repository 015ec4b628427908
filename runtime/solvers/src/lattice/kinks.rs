//! Kinks between nodes.
//!
//! Today's price is a sum of the nodes' values against a smooth density. Such a sum is as good as the
//! integral, except at a kink, where Euler and Maclaurin's formula gives what it lacks. That is added to
//! the four nearest nodes.

/// The cubic through values at −1, 0, 1 and 2, as its coefficients.
fn cubic([a, b, c, d]: [f64; 4]) -> [f64; 4] {
    [
        b,
        c - a * (1.0 / 3.0) - b * 0.5 - d * (1.0 / 6.0),
        0.5 * (a + c) - b,
        (d - a) * (1.0 / 6.0) + 0.5 * (b - c),
    ]
}

/// Its value and three derivatives at `x`.
fn derivatives([c0, c1, c2, c3]: [f64; 4], x: f64) -> [f64; 4] {
    [
        c0 + x * (c1 + x * (c2 + x * c3)),
        c1 + x * (2.0 * c2 + 3.0 * x * c3),
        2.0 * c2 + 6.0 * x * c3,
        6.0 * c3,
    ]
}

/// Makes up for a kink at a share `x` of the way from `node` to the next, where the first three
/// derivatives per cell jump by these amounts.
pub fn correct(values: &mut [f64], node: usize, x: f64, [p1, p2, p3]: [f64; 3]) {
    // Bernoulli's polynomials at the distance to the next node.
    let spread = x * (1.0 - x);
    let (b2, b3, b4) = (1.0 / 6.0 - spread, spread * (x - 0.5), spread * spread - 1.0 / 30.0);
    // What multiplies the density and its first two derivatives at the kink.
    let terms = [
        b2 * p1 * 0.5 + b3 * p2 * (1.0 / 6.0) + b4 * p3 * (1.0 / 24.0),
        b3 * p1 * (1.0 / 3.0) + b4 * p2 * 0.125,
        b4 * p1 * 0.125,
    ];
    for k in 0..4 {
        let share = derivatives(cubic(std::array::from_fn(|j| f64::from(j == k))), x);
        values[node + k - 1] += terms[0] * share[0] + terms[1] * share[1] + terms[2] * share[2];
    }
}

/// The same for the kink that exercise leaves after `node`, given holding less exercising at the four
/// nodes around it.
pub fn correct_crossing(values: &mut [f64], node: usize, margins: [f64; 4]) {
    let (margin, mut x) = (cubic(margins), margins[1] / (margins[1] - margins[2]));
    let [miss, slope, ..] = derivatives(margin, x);
    if miss.abs() < 0.5 * slope.abs() {
        x = (x - miss / slope).clamp(0.0, 1.0);
    }
    let [_, jumps @ ..] = derivatives(margin, x);
    correct(values, node, x, jumps.map(|jump| jump * (margins[2] - margins[1]).signum()));
}
