//! The nodes and difference operators of the Heston equation, in the spot S and the variance v.

use bsnn_core::number::Arithmetic;
use bsnn_core::option::{HestonOption, Vanilla};

/// Weights on the node before, the node itself and the node after.
pub type Stencil = [f64; 3];

/// One direction's nodes.
pub struct Axis {
    pub nodes: Vec<f64>,
    /// The first derivative: central inside, and zero at the ends.
    pub slope: Vec<Stencil>,
    /// The second derivative, likewise.
    bend: Vec<Stencil>,
}

impl Axis {
    fn new(nodes: Vec<f64>) -> Self {
        let (mut slope, mut bend) = (vec![[0.0; 3]; nodes.len()], vec![[0.0; 3]; nodes.len()]);
        for (i, around) in nodes.windows(3).enumerate() {
            let (below, above) = (around[1] - around[0], around[2] - around[1]);
            slope[i + 1] = [
                -above / (below * (below + above)),
                (above - below) / (below * above),
                below / (above * (below + above)),
            ];
            bend[i + 1] = [
                2.0 / (below * (below + above)),
                -2.0 / (below * above),
                2.0 / (above * (below + above)),
            ];
        }
        Self { nodes, slope, bend }
    }

    /// The first of the `N` nodes around `x`, and their weights in the polynomial through them at `x`.
    pub fn weights<T: Arithmetic, const N: usize>(&self, x: T, position: f64) -> (usize, [T; N]) {
        let first = self
            .nodes
            .partition_point(|&node| node < position)
            .clamp(N / 2, self.nodes.len() - N / 2)
            - N / 2;
        let around = &self.nodes[first..first + N];
        let weight = |k: usize| {
            (0..N).filter(|&l| l != k).fold(x.constant(1.0), |weight, l| {
                weight * (x - around[l]) * (around[k] - around[l]).recip()
            })
        };
        (first, std::array::from_fn(weight))
    }

    /// diffusion·∂² + drift·∂ − decay at a node. At the ends the value is taken to be linear.
    pub fn operator(&self, node: usize, diffusion: f64, drift: f64, decay: f64) -> Stencil {
        let last = self.nodes.len() - 1;
        let slope = match node {
            0 => [0.0, -1.0, 1.0].map(|weight| weight / (self.nodes[1] - self.nodes[0])),
            _ if node == last => {
                [-1.0, 1.0, 0.0].map(|weight| weight / (self.nodes[last] - self.nodes[last - 1]))
            }
            _ => self.slope[node],
        };
        std::array::from_fn(|k| {
            diffusion * self.bend[node][k] + drift * slope[k] - if k == 1 { decay } else { 0.0 }
        })
    }
}

/// Nodes that crowd within `crowding` of zero, and perhaps around a second point too.
#[derive(Clone, Copy)]
struct Spacing {
    crowding: f64,
    /// That point, the width of its crowd, and its share of nodes against the first's.
    focus: Option<(f64, f64, f64)>,
}

impl Spacing {
    /// Nodes are even in this.
    fn place(self, x: f64) -> f64 {
        let second = self.focus.map_or(0.0, |(at, width, pull)| {
            pull * (((x - at) / width).asinh() + (at / width).asinh())
        });
        (x / self.crowding).asinh() + second
    }

    /// Zero and `count` more nodes, each found from the last by Newton's method.
    fn nodes(self, step: f64, count: usize) -> impl Iterator<Item = f64> {
        let density = move |x: f64| {
            x.hypot(self.crowding).recip()
                + self.focus.map_or(0.0, |(at, width, pull)| pull / (x - at).hypot(width))
        };
        (0..=count).scan(0.0, move |x, index| {
            (0..6).for_each(|_| *x += (step * index as f64 - self.place(*x)) / density(*x));
            Some(*x)
        })
    }
}

/// Where a solve puts its nodes. Its spots are those at expiry, and drift with the forward before it:
/// where the variance collapses nothing smooths the payoff's kink, and it must stay on its node.
pub struct Grid {
    pub spots: Axis,
    pub variances: Axis,
}

impl Grid {
    /// A grid for forwards from `low` to `high`, with `cells` × 20 by `cells` × 6 cells. Doubling `cells`
    /// halves each cell and keeps every node, as extrapolation needs. More nodes crowd around a `focus`: a
    /// forward next to which an exercise boundary may lie.
    pub fn new(
        option: &HestonOption<f64>,
        (low, high): (f64, f64),
        focus: Option<f64>,
        cells: usize,
    ) -> Self {
        let Vanilla { strike, expiry, rate, dividend_yield, .. } = option.terms;
        let (deviation, lasting) = (option.total_variance().sqrt(), option.persistence() * expiry);
        // Vol of vol gives the spot exponential tails on top of its Gaussian ones.
        let reach = (4.5 * deviation
            + 2.5 * option.vol_of_vol * lasting
            + (rate - dividend_yield).abs() * expiry)
            .min(15.0);
        // Nodes crowd around the strike, which is one of them, unless it is too far away to matter.
        let centre = strike.clamp(low * (-reach).exp(), high * reach.exp());
        // Where the variance mostly collapses, the spot's density has a spike there.
        let crowding = 0.4 * deviation.min(1.0)
            / (1.0 + 0.3 * option.vol_of_vol * lasting / deviation)
            + 0.15 * (high / centre).ln().abs().min((low / centre).ln().abs());
        let focused = |at: f64, width: f64, pull: f64| focus.map(|_| (at, width, pull));
        let spacing = Spacing {
            crowding,
            focus: focused((focus.unwrap_or(centre) / centre).ln(), 0.1 * deviation.min(1.0), 0.8),
        };
        let [across, up] = if focus.is_some() { [30.0, 7.75] } else { [20.0, 6.0] };
        let [below, above] =
            [(centre / low).ln(), (high / centre).ln()].map(|gap| gap.max(0.0) + reach);
        let (below, above) = (-spacing.place(-below), spacing.place(above));
        let lower_cells = (across * below / (below + above)).round().clamp(1.0, across - 1.0);
        let step = (below / lower_cells).max(above / (across - lower_cells)) / cells as f64;
        let lower: Vec<_> = spacing.nodes(-step, lower_cells as usize * cells).collect();
        let logs = lower
            .into_iter()
            .skip(1)
            .rev()
            .chain(spacing.nodes(step, (across - lower_cells) as usize * cells));
        let spots = logs.map(|x| centre * x.clamp(-600.0, 600.0).exp());

        // √v moves like a Brownian motion with vol ξ/2. The grid covers today's variance and the long-run
        // one with four such deviations to spare, however far apart the two are.
        let usual = deviation / expiry.sqrt();
        let highest = 1.1 * option.variance.max(option.long_variance).sqrt()
            + 2.0 * option.vol_of_vol * lasting.sqrt();
        let spacing =
            Spacing { crowding: usual, focus: focused(option.variance.sqrt(), 0.1 * usual, 0.2) };
        let count = (up * cells as f64) as usize;
        let variances =
            spacing.nodes(spacing.place(highest) / count as f64, count).map(|root| root * root);
        Self { spots: Axis::new(spots.collect()), variances: Axis::new(variances.collect()) }
    }
}
