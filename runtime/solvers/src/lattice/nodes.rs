//! Values on nodes that are even in ln Z, in whole vectors, and how they pass to finer or coarser nodes.

use std::ops::{Deref, DerefMut, Range};

use smallvec::SmallVec;

pub const LANES: usize = 8;
/// The weights of the nodes ½, 1½ and 2½ cells to each side in the quintic's value between two nodes.
const MIDPOINT: [f64; 3] = [150.0 / 256.0, -25.0 / 256.0, 3.0 / 256.0];

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Block(pub [f64; LANES]);

/// A number for each node. Any listed option's fit on the stack.
#[derive(Default)]
pub struct Row(SmallVec<[Block; 64]>);

impl Row {
    pub fn reset(&mut self, blocks: usize) {
        self.0.resize(blocks, Block::default());
    }

    #[inline(always)]
    pub fn at(&self, node: usize) -> f64 {
        self[node / LANES].0[node % LANES]
    }

    #[inline(always)]
    pub fn add(&mut self, node: usize, amount: f64) {
        self[node / LANES].0[node % LANES] += amount;
    }

    /// Moves the values from the nodes of `old` to those of `new`, which are twice as dense or half.
    pub fn resample(&mut self, old: &Nodes, new: &Nodes) {
        // The old values, with the outermost repeated as far as any stencil reaches.
        const SPARE: usize = 5 * LANES;
        let (valid, mut from) = (old.with_edges(), SmallVec::<[f64; 640]>::new());
        from.extend_from_slice(&[self[valid.start].0[0]; SPARE]);
        self[valid.clone()].iter().for_each(|block| from.extend_from_slice(&block.0));
        from.extend_from_slice(&[self[valid.end - 1].0[LANES - 1]; SPARE]);
        let shift = ((new.origin - old.origin) / old.spacing).round() as isize;
        let centre = (SPARE + (old.centre - valid.start) * LANES).saturating_add_signed(shift);
        self.reset(new.with_edges().end);
        for (index, Block(block)) in self.iter_mut().enumerate() {
            let offset = (index as isize - new.centre as isize) * LANES as isize;
            if new.spacing < old.spacing {
                let first = centre.saturating_add_signed(offset / 2 - 2).min(from.len() - 9);
                let from = &from[first..first + 9];
                for k in 0..LANES / 2 {
                    block[2 * k] = from[k + 2];
                    block[2 * k + 1] =
                        (0..3).map(|j| MIDPOINT[j] * (from[k + 2 - j] + from[k + 3 + j])).sum();
                }
            } else {
                // The transpose of that interpolation, which keeps the sum against any smooth density.
                let first = centre.saturating_add_signed(offset * 2 - 5).min(from.len() - 25);
                let from = &from[first..first + 25];
                for k in 0..LANES {
                    let around: f64 = (0..3)
                        .map(|j| MIDPOINT[j] * (from[2 * k + 4 - 2 * j] + from[2 * k + 6 + 2 * j]))
                        .sum();
                    block[k] = 0.5 * (from[2 * k + 5] + around);
                }
            }
        }
    }

    /// The value at a place between nodes, and its first three derivatives per cell, from the seven nearest.
    pub fn read(&self, place: f64) -> [f64; 4] {
        let node = ((place + 0.5) as usize).clamp(3, self.len() * LANES - 4);
        let (x, value) = (place - node as f64, self.at(node));
        let [[o1, e1], [o2, e2], [o3, e3]] = [1, 2, 3].map(|k| {
            let (below, above) = (self.at(node - k) - value, self.at(node + k) - value);
            [above - below, above + below]
        });
        let d1 = (45.0 * o1 - 9.0 * o2 + o3) * (1.0 / 60.0);
        let d2 = (270.0 * e1 - 27.0 * e2 + 2.0 * e3) * (1.0 / 180.0);
        let d3 = (8.0 * o2 - 13.0 * o1 - o3) * 0.125;
        if x == 0.0 {
            return [value, d1, d2, d3];
        }
        let terms = [
            value,
            d1,
            d2,
            d3,
            (12.0 * e2 - 39.0 * e1 - e3) / 6.0,
            0.5 * (5.0 * o1 - 4.0 * o2 + o3),
            15.0 * e1 - 6.0 * e2 + e3,
        ];
        std::array::from_fn(|order| {
            terms[order..]
                .iter()
                .enumerate()
                .rev()
                .fold(0.0, |sum, (k, term)| term + sum * x / (k + 1) as f64)
        })
    }
}

impl Deref for Row {
    type Target = [Block];
    #[inline(always)]
    fn deref(&self) -> &[Block] {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Block] {
        &mut self.0
    }
}

/// Where the nodes are.
#[derive(Clone, Default)]
pub struct Nodes {
    /// The distance between them, in ln Z.
    pub spacing: f64,
    /// The block that starts with the node next to Z = 1, and that node's ln Z.
    pub centre: usize,
    pub origin: f64,
    /// The blocks that can still affect today's value. One more on each side keeps its last values, which
    /// stay right where the value is linear in Z, since Z is a martingale.
    pub window: Range<usize>,
}

impl Nodes {
    /// Nodes that reach this far below and above ln Z = 0.
    pub fn new(spacing: f64, origin: f64, reach: [f64; 2]) -> Self {
        let [below, above] = Self::blocks(spacing, reach);
        Self { spacing, origin, centre: below + 1, window: 1..below + above + 1 }
    }

    #[inline(always)]
    fn blocks(spacing: f64, reach: [f64; 2]) -> [usize; 2] {
        let cells = spacing.recip();
        [
            (reach[0] * cells + 2.0) as usize / LANES + 1,
            (reach[1] * cells + 3.0) as usize / LANES + 1,
        ]
    }

    /// Drops the blocks beyond a reach. A dozen cells stay past the `span` in which values are wanted, since
    /// next to an exercise boundary gamma is read some way off.
    #[inline(always)]
    pub fn trim(&mut self, reach: [f64; 2], span: [f64; 2]) {
        let least = |side: usize| reach[side].max(span[side] + 12.0 * self.spacing);
        let [below, above] = Self::blocks(self.spacing, [least(0), least(1)]);
        self.window = self.window.start.max(self.centre.saturating_sub(below))
            ..self.window.end.min(self.centre + above);
    }

    #[inline(always)]
    pub fn with_edges(&self) -> Range<usize> {
        self.window.start - 1..self.window.end + 1
    }

    /// Where a value of ln Z falls among the nodes.
    pub fn place(&self, log: f64) -> f64 {
        (self.centre * LANES) as f64 + (log - self.origin) / self.spacing
    }

    /// The window's nodes within a reach, and a few more.
    pub fn within(&self, [below, above]: [f64; 2]) -> Range<usize> {
        ((self.place(-below) - 2.0) as usize).max(self.window.start * LANES)
            ..((self.place(above) + 4.0) as usize).min(self.window.end * LANES)
    }
}
