//! A value for each node of a grid.

use bytemuck::{Pod, Zeroable};

use super::grid::Grid;

pub const LANES: usize = 8;
/// Rows that are solved along the factor together, so that no step waits on the one before.
pub const ROWS: usize = 8;

/// A row's values, a vector at a time.
pub type Row = [[f64; LANES]];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Aligned([f64; LANES]);

/// There is a row for each spot. Rows are padded to whole vectors, and there are rows of zeros before and after, so
/// that every node has neighbours to read: the spot before the first is `usize::MAX`.
pub struct Field {
    values: Vec<Aligned>,
    /// How many a row has.
    vectors: usize,
}

impl Field {
    pub fn zeros(grid: &Grid) -> Self {
        Self::with_rows(grid, grid.spots.nodes.len() + ROWS)
    }

    pub fn with_rows(grid: &Grid, rows: usize) -> Self {
        let vectors = grid.factors.nodes.len().div_ceil(LANES);
        Self { values: vec![Aligned::zeroed(); (rows + 2) * vectors], vectors }
    }

    #[inline(always)]
    fn span(&self, spot: usize) -> std::ops::Range<usize> {
        let start = spot.wrapping_add(1) * self.vectors;
        start..start + self.vectors
    }

    #[inline(always)]
    pub fn row(&self, spot: usize) -> &Row {
        bytemuck::cast_slice(&self.values[self.span(spot)])
    }

    #[inline(always)]
    pub fn row_mut(&mut self, spot: usize) -> &mut Row {
        let span = self.span(spot);
        bytemuck::cast_slice_mut(&mut self.values[span])
    }

    /// Those of two different spots.
    #[inline(always)]
    pub fn rows_mut(&mut self, spots: [usize; 2]) -> [&mut Row; 2] {
        let spans = [self.span(spots[0]), self.span(spots[1])];
        let [first, second] = self.values.get_disjoint_mut(spans).expect("the spots differ");
        [bytemuck::cast_slice_mut(first), bytemuck::cast_slice_mut(second)]
    }

    /// For each node of a row, its neighbour at the next lower factor, and at the next higher.
    #[inline(always)]
    pub fn beside(&self, spot: usize) -> [&Row; 2] {
        let (all, start) =
            (bytemuck::cast_slice::<_, f64>(&self.values), self.span(spot).start * LANES);
        let shifted = |start: usize| &all[start..].as_chunks().0[..self.vectors];
        [shifted(start - 1), shifted(start + 1)]
    }

    /// All rows from the first spot's on, end to end.
    #[inline(always)]
    pub fn nodes_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.values[self.vectors..])
    }
}
