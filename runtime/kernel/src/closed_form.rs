//! Black's formula on lanes.

use bsnn_core::number::{Instructions, Real};
use bsnn_core::option::{Black, Vanilla};
use bsnn_core::{Range, Task};

use crate::family::surface::PRICES;
use crate::family::{Differentiable, Formula, only_where};
use crate::fused::{Kernel, Rows};

const VARIANCES: Range = Range::new(1e-100, 1e100);

/// Prices Europeans as a surface does. The price is NaN at sizes that need more care than lanes give.
#[inline(never)]
pub fn closed_form(instructions: Instructions, task: Task, rows: Rows<'_>) {
    let kernel = Kernel { instructions, layers: &[], frozen: &[] };
    match task {
        Task::Value => kernel.run::<7, 1>(&ClosedForm, rows),
        Task::Greeks => kernel.run::<7, 7>(&ClosedForm, rows),
        _ => unreachable!("the engine asks the solvers for these"),
    }
}

struct ClosedForm;

impl<const O: usize> Formula<7, O> for ClosedForm {
    #[inline(always)]
    fn evaluate<T: Real>(&self, inputs: [T; 7], _: &impl Differentiable<T>) -> [T; O] {
        let option = Vanilla::from_array(inputs);
        let plain = PRICES.contains(option.spot)
            & PRICES.contains(option.strike)
            & VARIANCES.contains(option.vol * option.vol * option.expiry);
        let black = Black::new(&option);
        let mut outputs = [black.price(); O];
        if O > 1 {
            outputs.copy_from_slice(&black.greeks().to_array());
        }
        only_where(plain, outputs)
    }
}
