//! The nodes and difference operators of the Heston equation, in the spot S and the variance v.

use crate::number::{HestonOption, Vanilla};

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

/// Where a solve puts its nodes. Its spots are those at expiry, and drift with the forward before it:
/// where the variance collapses nothing smooths the payoff's kink, and it must stay on its node.
pub struct Grid {
    pub spots: Axis,
    pub variances: Axis,
}

impl Grid {
    /// A grid for forwards from `low` to `high`, with `cells` × 20 by `cells` × 6 cells. Doubling `cells`
    /// halves each cell and keeps every node, as extrapolation needs.
    pub fn new(option: &HestonOption<f64>, (low, high): (f64, f64), cells: usize) -> Self {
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
        let [below, above] = [(centre / low).ln(), (high / centre).ln()]
            .map(|gap| ((gap.max(0.0) + reach) / crowding).asinh());
        let lower_cells = (20.0 * below / (below + above)).round().clamp(1.0, 19.0);
        let step = (below / lower_cells).max(above / (20.0 - lower_cells));
        let spots = (0..=20 * cells).map(|i| {
            centre
                * (crowding * (step * (i as f64 / cells as f64 - lower_cells)).sinh())
                    .clamp(-600.0, 600.0)
                    .exp()
        });

        // √v moves like a Brownian motion with vol ξ/2. The grid covers today's variance and the long-run
        // one with four such deviations to spare, however far apart the two are.
        let usual = deviation / expiry.sqrt();
        let highest = 1.1 * option.variance.max(option.long_variance).sqrt()
            + 2.0 * option.vol_of_vol * lasting.sqrt();
        let variances = (0..=6 * cells).map(|j| {
            (usual * ((highest / usual).asinh() * j as f64 / (6 * cells) as f64).sinh()).powi(2)
        });
        Self { spots: Axis::new(spots.collect()), variances: Axis::new(variances.collect()) }
    }
}
