//! The nodes and difference operators of a grid in the spot and a factor.

use bsnn_core::number::Arithmetic;

/// Weights on the node before, the node itself and the node after.
pub type Stencil = [f64; 3];

/// One direction's nodes.
#[derive(Clone)]
pub struct Axis {
    pub nodes: Vec<f64>,
    /// The first derivative: central inside, and zero at the ends.
    pub slope: Vec<Stencil>,
    /// The second derivative, likewise.
    bend: Vec<Stencil>,
}

impl Axis {
    pub fn new(nodes: Vec<f64>) -> Self {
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
pub struct Spacing {
    pub crowding: f64,
    /// That point, the width of its crowd, and its share of nodes against the first's.
    pub focus: Option<(f64, f64, f64)>,
}

impl Spacing {
    /// Nodes are even in this.
    pub fn place(self, x: f64) -> f64 {
        let second = self.focus.map_or(0.0, |(at, width, pull)| {
            pull * (((x - at) / width).asinh() + (at / width).asinh())
        });
        (x / self.crowding).asinh() + second
    }

    /// Zero and `count` more nodes, each found from the last by Newton's method.
    pub fn nodes(self, step: f64, count: usize) -> impl Iterator<Item = f64> {
        let density = move |x: f64| {
            x.hypot(self.crowding).recip()
                + self.focus.map_or(0.0, |(at, width, pull)| pull / (x - at).hypot(width))
        };
        (0..=count).scan(0.0, move |x, index| {
            (0..6).for_each(|_| *x += (step * index as f64 - self.place(*x)) / density(*x));
            Some(*x)
        })
    }

    /// Nodes from about `-below` to `above`, with one at zero, in `across` × `cells` cells. Doubling `cells` keeps
    /// every node.
    pub fn around_zero(
        self,
        [below, above]: [f64; 2],
        across: f64,
        cells: usize,
    ) -> impl Iterator<Item = f64> {
        let (below, above) = (-self.place(-below), self.place(above));
        let lower_cells = (across * below / (below + above)).round().clamp(1.0, across - 1.0);
        let step = (below / lower_cells).max(above / (across - lower_cells)) / cells as f64;
        let lower: Vec<_> = self.nodes(-step, lower_cells as usize * cells).collect();
        lower
            .into_iter()
            .skip(1)
            .rev()
            .chain(self.nodes(step, (across - lower_cells) as usize * cells))
    }
}

/// Where a solve puts its nodes. Its spots are those at expiry, and drift with the forward before it:
/// where the variance collapses nothing smooths the payoff's kink, and it must stay on its node.
pub struct Grid {
    pub spots: Axis,
    pub factors: Axis,
}
