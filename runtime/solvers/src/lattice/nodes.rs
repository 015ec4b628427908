//! Values on nodes that are even in ln Z, and how they pass to finer or coarser nodes.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

/// The weights of the nodes ½, 1½ and 2½ cells to each side in the quintic's value between two nodes.
const MIDPOINT: [f64; 3] = [150.0 / 256.0, -25.0 / 256.0, 3.0 / 256.0];
/// This many cells stay past the spots at which values are wanted, since next to an exercise boundary gamma is
/// read some way off.
const MARGIN: f64 = 12.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f64; 8]);

/// Numbers that are aligned for any vector. So many `LINES` of them fit on the stack, as any listed option's do.
#[derive(Default)]
pub struct Row<const LINES: usize = 64>(SmallVec<[CacheLine; LINES]>);

impl<const LINES: usize> Row<LINES> {
    /// Makes room for at least this many.
    #[inline(always)]
    pub fn hold(&mut self, count: usize) {
        if self.0.len() * 8 < count {
            self.grow(count.div_ceil(8));
        }
    }

    #[inline(never)]
    fn grow(&mut self, lines: usize) {
        self.0.resize(lines, CacheLine::zeroed());
    }
}

impl Row {
    /// Moves the values from the nodes of `old` to those of `new`, which are twice as dense or half.
    pub fn resample(&mut self, old: &Nodes, new: &Nodes) {
        let (valid, count, finer) =
            (old.with_edges(), new.with_edges().end, new.spacing < old.spacing);
        // The old nodes under the new ones and their stencils.
        let (before, needed) = if finer {
            (new.centre / 2 + 2, count / 2 + 5)
        } else {
            (2 * new.centre + 5, 2 * count + 9)
        };
        let shift = ((new.origin - old.origin) / old.spacing).round() as isize;
        let first = old.centre as isize + shift - before as isize;
        let mut from: Row<80> = Row::default();
        from.hold(needed);
        let (from, place) = (&mut from[..needed], |node: usize| {
            (node as isize - first).clamp(0, needed as isize) as usize
        });
        let known = place(valid.start)..place(valid.end);
        from[known.clone()]
            .copy_from_slice(&self[known.start.saturating_add_signed(first)..][..known.len()]);
        // Past the old nodes, the values go on as lines in Z.
        let growth = if known.len() < needed { old.spacing.exp() } else { 1.0 };
        for node in known.end..needed {
            from[node] = from[node - 1] + (from[node - 1] - from[node - 2]) * growth;
        }
        for node in (0..known.start).rev() {
            from[node] = from[node + 1] + (from[node + 1] - from[node + 2]) / growth;
        }
        self.hold(count);
        if finer {
            for (pair, [a, b, c, d, e, f]) in
                self[..count].as_chunks_mut().0.iter_mut().zip(from.array_windows())
            {
                *pair = [*c, MIDPOINT[0] * (c + d) + MIDPOINT[1] * (b + e) + MIDPOINT[2] * (a + f)];
            }
        } else {
            // The transpose of that interpolation, which keeps the sum against any smooth density.
            for (value, from) in self[..count].iter_mut().zip(from.array_windows::<11>().step_by(2))
            {
                let around: f64 =
                    (0..3).map(|j| MIDPOINT[j] * (from[4 - 2 * j] + from[6 + 2 * j])).sum();
                *value = 0.5 * (from[5] + around);
            }
        }
    }

    /// The value at a place between nodes, and its first three derivatives per cell, from the seven nearest.
    pub fn read(&self, place: f64) -> [f64; 4] {
        let node = ((place + 0.5) as usize).clamp(3, self.len() - 4);
        let (x, value) = (place - node as f64, self[node]);
        let [[o1, e1], [o2, e2], [o3, e3]] = [1, 2, 3].map(|k| {
            let (below, above) = (self[node - k] - value, self[node + k] - value);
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

impl<const LINES: usize> Deref for Row<LINES> {
    type Target = [f64];
    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<const LINES: usize> DerefMut for Row<LINES> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Where the nodes are.
#[derive(Clone, Default)]
pub struct Nodes {
    /// The distance between them in ln Z, and its reciprocal.
    pub spacing: f64,
    pub density: f64,
    /// The node next to Z = 1, and its ln Z.
    pub centre: usize,
    pub origin: f64,
    /// The nodes that can still affect today's value. A grain more on each side keep their last values, which
    /// stay right where the value is linear in Z, since Z is a martingale.
    pub window: Range<usize>,
    /// A power of two that divides the centre and the window's ends, so that they fall between vectors.
    grain: usize,
}

impl Nodes {
    /// Nodes that reach this far below and above ln Z = 0, where values are wanted over a `span`.
    pub fn new(spacing: f64, origin: f64, grain: usize, reach: [f64; 2], span: [f64; 2]) -> Self {
        let nodes = Self { spacing, density: spacing.recip(), origin, grain, ..Self::default() };
        let [below, above] = nodes.counts(reach, span);
        Self { centre: grain + below, window: grain..grain + below + above, ..nodes }
    }

    #[inline(always)]
    fn counts(&self, reach: [f64; 2], span: [f64; 2]) -> [usize; 2] {
        [0, 1].map(|side| {
            let (cells, least) = (reach[side] * self.density, span[side] * self.density + MARGIN);
            ((if cells > least { cells } else { least } as u32 as usize + 2 + side)
                | (self.grain - 1))
                + 1
        })
    }

    /// Drops the nodes beyond a reach.
    #[inline(always)]
    pub fn trim(&mut self, reach: [f64; 2], span: [f64; 2]) {
        let [below, above] = self.counts(reach, span);
        self.window = self.window.start.max(self.centre.saturating_sub(below))
            ..self.window.end.min(self.centre + above);
    }

    #[inline(always)]
    pub fn with_edges(&self) -> Range<usize> {
        self.window.start - self.grain..self.window.end + self.grain
    }

    /// Where a value of ln Z falls among the nodes.
    pub fn place(&self, log: f64) -> f64 {
        self.centre as f64 + (log - self.origin) / self.spacing
    }

    /// The window's nodes within a reach, and a few more.
    pub fn within(&self, [below, above]: [f64; 2]) -> Range<usize> {
        ((self.place(-below) - 2.0) as usize).max(self.window.start)
            ..((self.place(above) + 4.0) as usize).min(self.window.end)
    }
}
