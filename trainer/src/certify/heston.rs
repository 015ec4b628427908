//! A Heston surface against the Fourier integral or the grid.

use anyhow::Result;
use bsnn::family::heston::HestonBox;
use bsnn::option::Vanilla;
use bsnn::{Exercise, Model};

use super::surface::{Priced, Pricers, measures};
use super::{Audit, Effort, Figures, run};
use crate::families::Judge;
use crate::report;

/// One solve on the grid gives an American at this many spots.
const SPOTS: usize = 20;

/// For surfaces under Heston.
pub(crate) const JUDGE: Judge = Judge {
    measures,
    certify: |model, _, seed| run(model, seed, &HestonAudit::new(model)),
    figures: |model, _| report::surface::heston(&HestonAudit::new(model)),
};

/// A Heston surface as served, beside its reference.
pub struct HestonAudit {
    /// The box.
    pub domain: HestonBox,
    /// The network and the solvers.
    pub pricers: Pricers,
}

impl HestonAudit {
    /// For a surface under Heston.
    pub fn new(model: &Model) -> Self {
        Self { domain: *model.problem().domain(), pricers: Pricers::new(model) }
    }

    /// The option at a point of the unit cube.
    pub fn option_at(&self, point: [f64; 10]) -> Priced {
        let option = self.domain.option_at(point);
        Priced {
            terms: Vanilla {
                vol: (option.total_variance() / option.terms.expiry).sqrt(),
                ..option.terms
            },
            heston: Some(option.parameters()),
            own: None,
        }
    }
}

impl Audit<10> for HestonAudit {
    fn effort(&self) -> Effort {
        match self.pricers.exercise {
            Exercise::European => {
                Effort { draws: 40_000, climbs: 8, climb_steps: 200, emphasis: 1, paths: None }
            }
            Exercise::American => {
                Effort { draws: 1_200, climbs: 2, climb_steps: 30, emphasis: 6, paths: None }
            }
        }
    }

    fn reference(&self) -> &'static str {
        match self.pricers.exercise {
            Exercise::European => "Lewis's Fourier integral",
            Exercise::American => "finite differences on two grids, extrapolated",
        }
    }

    fn measure(&self, point: [f64; 10]) -> Result<Vec<Figures>> {
        let spots = if self.pricers.exercise == Exercise::American { SPOTS } else { 1 };
        let at_spot = |index: usize| {
            let mut point = point;
            // Most points go near the money, where errors are largest.
            let offset = 2.0 * (index as f64 + point[1]) / spots as f64 - 1.0;
            let near =
                (4.0 / self.domain.deviations.high.max(-self.domain.deviations.low)).min(1.0);
            point[1] = 0.5 + 0.5 * offset * (near + (1.0 - near) * offset.powi(6));
            self.option_at(point)
        };
        self.pricers.figures(&(0..spots).map(at_spot).collect::<Vec<_>>())
    }
}
