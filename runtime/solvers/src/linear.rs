//! Small dense linear systems.

/// Solves `matrix × x = right` by Gaussian elimination with partial pivoting. A singular matrix
/// gives values that are not finite.
#[inline(always)]
pub fn solve<const N: usize>(mut matrix: [[f64; N]; N], mut right: [f64; N]) -> [f64; N] {
    for column in 0..N {
        let mut pivot = column;
        for row in column + 1..N {
            if matrix[row][column].abs() > matrix[pivot][column].abs() {
                pivot = row;
            }
        }
        matrix.swap(column, pivot);
        right.swap(column, pivot);
        let (top, inverse) = (matrix[column], 1.0 / matrix[column][column]);
        for row in column + 1..N {
            let factor = matrix[row][column] * inverse;
            for k in 0..N {
                matrix[row][k] -= factor * top[k];
            }
            right[row] -= factor * right[column];
        }
    }
    for row in (0..N).rev() {
        for k in row + 1..N {
            right[row] -= matrix[row][k] * right[k];
        }
        right[row] /= matrix[row][row];
    }
    right
}
