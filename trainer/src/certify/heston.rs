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
/// An American's errors peak in a narrow band, so it is also measured this many deviations from its boundary.
const BESIDE_BOUNDARY: [f64; 4] = [0.015, 0.05, 0.11, 0.2];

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
        Self { domain: model.problem().domain::<HestonBox>().clone(), pricers: Pricers::new(model) }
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

    /// Options just on the held side of the network's exercise boundary, if that lies among these rising spots.
    fn beside_boundary(&self, options: &[Priced]) -> Result<Vec<Priced>> {
        let (first, terms) = (options[0], options[0].terms);
        let at = |spot: f64| Priced { terms: Vanilla { spot, ..terms }, ..first };
        let is_exercised = |spot: f64| -> Result<Option<bool>> {
            let payoff = at(spot).terms.exercise_value();
            Ok(self
                .pricers
                .learned(&at(spot))?
                .map(|greeks| payoff > 0.0 && greeks.price <= payoff))
        };
        for [low, high] in options.array_windows() {
            let mut ends = [low.terms.spot, high.terms.spot];
            let (Some(below), Some(above)) = (is_exercised(ends[0])?, is_exercised(ends[1])?)
            else {
                continue;
            };
            if below != above {
                for _ in 0..10 {
                    let middle = 0.5 * (ends[0] + ends[1]);
                    ends[usize::from(is_exercised(middle)? != Some(below))] = middle;
                }
                let away = -terms.sign * terms.deviation();
                return Ok(BESIDE_BOUNDARY.map(|by| at(ends[0] * (by * away).exp())).to_vec());
            }
        }
        Ok(Vec::new())
    }
}

impl Audit<10> for HestonAudit {
    fn effort(&self) -> Effort {
        match self.pricers.exercise {
            Exercise::European => {
                Effort { draws: 40_000, climbs: 8, climb_steps: 200, emphasis: 1, paths: None }
            }
            Exercise::American => {
                Effort { draws: 3_000, climbs: 2, climb_steps: 30, emphasis: 8, paths: None }
            }
        }
    }

    fn reference(&self) -> &'static str {
        match self.pricers.exercise {
            Exercise::European => "Lewis's Fourier integral",
            Exercise::American => "finite differences on two grids, extrapolated",
        }
    }

    fn measure(&self, mut point: [f64; 10]) -> Result<Vec<Figures>> {
        let american = self.pricers.exercise == Exercise::American;
        let spots = if american { SPOTS } else { 1 };
        // The rhos are worst where exercise earns next to nothing, so the lowest rates are drawn in their logarithm.
        for share in
            point[3..5].iter_mut().filter(|share| american && (0.01..0.05).contains(*share))
        {
            *share = 0.05 * 0.02f64.powf((0.05 - *share) / 0.04);
        }
        let at_spot = |index: usize| {
            let mut point = point;
            // Most points go near the money, where errors are largest.
            let offset = 2.0 * (index as f64 + point[1]) / spots as f64 - 1.0;
            let near =
                (4.0 / self.domain.deviations.high.max(-self.domain.deviations.low)).min(1.0);
            point[1] = 0.5 + 0.5 * offset * (near + (1.0 - near) * offset.powi(6));
            self.option_at(point)
        };
        let mut options: Vec<_> = (0..spots).map(at_spot).collect();
        if american {
            options.extend(self.beside_boundary(&options)?);
        }
        self.pricers.figures(&options)
    }
}
