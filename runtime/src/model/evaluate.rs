//! A model as the function of raw inputs that its file describes.

use super::Model;
use crate::family::Problem;
use crate::family::allocation::Investor;
use crate::family::american::American;
use crate::family::european::European;
use crate::family::hedging::Exposure;
use crate::family::heston_american::HestonAmerican;
use crate::family::heston_european::HestonEuropean;
use crate::family::surface::{GreeksOf, Surface};
use crate::number::{HestonOption, Instructions, Vanilla};

impl Model {
    /// What the file's graph computes for one row of its inputs, but from the serving kernel: the
    /// graph's outputs in order, or NaN outside the box.
    ///
    /// # Panics
    /// If `inputs` is not as long as the graph's list of inputs.
    pub fn evaluate(&self, instructions: Instructions, inputs: &[f64]) -> Vec<f64> {
        let kernel = self.kernel(instructions);
        let (input_names, output_names) = self.problem().signature();
        assert_eq!(inputs.len(), input_names.len(), "the inputs are {input_names:?}");
        let (short, long) = (
            &std::array::from_fn(|i| inputs[i % inputs.len()]),
            &std::array::from_fn(|i| inputs[i % inputs.len()]),
        );
        let (option, heston) = (Vanilla::from_array(*short), HestonOption::from_array(*long));
        let priced = |covered: bool, greeks: &dyn Fn() -> [f64; 7]| {
            (covered && option.sign.abs() == 1.0).then(|| greeks()[..2].to_vec())
        };
        let outputs = match self.problem() {
            Problem::European(domain) => priced(European::covers(domain, &option), &|| {
                kernel.one(&GreeksOf(European), short)
            }),
            Problem::American(domain) => priced(American::covers(domain, &option), &|| {
                kernel.one(&GreeksOf(American), short)
            }),
            Problem::HestonEuropean(domain) => {
                priced(domain.contains(&heston), &|| kernel.one(&GreeksOf(HestonEuropean), long))
            }
            Problem::HestonAmerican(domain) => {
                priced(domain.contains(&heston), &|| kernel.one(&GreeksOf(HestonAmerican), long))
            }
            Problem::Hedging(domain) => domain
                .admit(&Exposure::from_array(*long))
                .ok()
                .map(|()| kernel.one(domain, long).to_vec()),
            Problem::Allocation(policy) => {
                let investor = Investor::from_inputs(inputs);
                policy
                    .admit(&investor)
                    .ok()
                    .map(|()| kernel.one(policy, &investor.to_array()).to_vec())
            }
        };
        outputs.unwrap_or_else(|| vec![f64::NAN; output_names.len()])
    }
}
