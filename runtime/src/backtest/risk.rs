//! Risk measures on a sample of losses.

use crate::family::hedging::Risk;

/// A figure from a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// Its standard error; NaN for a sample of one.
    pub error: f64,
}

impl Estimate {
    /// The mean of a sample.
    pub fn mean(sample: impl Iterator<Item = f64> + Clone) -> Self {
        let count = sample.clone().count() as f64;
        let value = sample.clone().sum::<f64>() / count;
        let squares: f64 = sample.map(|x| (x - value) * (x - value)).sum();
        Self { value, error: (squares / (count - 1.0) / count).sqrt() }
    }
}

/// A risk measure on a sample, path by path.
pub struct Assessment {
    /// Each path's share in the risk: their mean is the risk, and their spread gives its standard
    /// error, also in a difference with another strategy on the same paths.
    pub contributions: Vec<f64>,
    /// The risk's derivative against each path's loss. They sum to 1.
    pub weights: Vec<f64>,
}

impl Assessment {
    /// Assesses losses, with `aversion` as γ. The risk of none is NaN.
    pub fn new(risk: Risk, aversion: f64, losses: &[f64]) -> Self {
        let count = losses.len() as f64;
        let each = |part: &dyn Fn(f64) -> (f64, f64)| {
            let (contributions, weights) = losses
                .iter()
                .map(|&loss| part(loss))
                .map(|(share, weight)| (share, weight / count))
                .unzip();
            Self { contributions, weights }
        };
        match risk {
            Risk::Entropic => {
                let worst = losses.iter().copied().fold(f64::MIN, f64::max);
                let risk = worst
                    + (losses.iter().map(|loss| (aversion * (loss - worst)).exp()).sum::<f64>()
                        / count)
                        .ln()
                        / aversion;
                each(&|loss| {
                    let weight = (aversion * (loss - risk)).exp();
                    (risk + (weight - 1.0) / aversion, weight)
                })
            }
            Risk::MeanVariance => {
                let mean = losses.iter().sum::<f64>() / count;
                each(&|loss| {
                    (
                        loss + 0.5 * aversion * (loss - mean) * (loss - mean),
                        1.0 + aversion * (loss - mean),
                    )
                })
            }
            Risk::ExpectedShortfall { .. } if losses.is_empty() => each(&|loss| (loss, 0.0)),
            // Rockafellar and Uryasev's (2000) form, which is exact for a sample.
            Risk::ExpectedShortfall { level } => {
                let quantile = *losses
                    .to_vec()
                    .select_nth_unstable_by(
                        ((level * count) as usize).min(losses.len() - 1),
                        f64::total_cmp,
                    )
                    .1;
                let tail = losses.iter().filter(|&&loss| loss >= quantile).count() as f64;
                each(&|loss| {
                    (
                        quantile + (loss - quantile).max(0.0) / (1.0 - level),
                        if loss >= quantile { count / tail } else { 0.0 },
                    )
                })
            }
        }
    }

    /// The risk.
    pub fn risk(&self) -> Estimate {
        Estimate::mean(self.contributions.iter().copied())
    }

    /// How much more risk this has than another strategy on the same paths.
    pub fn above(&self, other: &Self) -> Estimate {
        Estimate::mean(
            self.contributions.iter().zip(&other.contributions).map(|(own, other)| own - other),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_measure_has_its_textbook_value_and_the_weights_are_its_gradient() {
        let losses = [1.0, -2.0, 4.0, 0.0, 2.0];
        let entropic =
            (losses.iter().map(|loss: &f64| (0.5 * loss).exp()).sum::<f64>() / 5.0).ln() / 0.5;
        for (risk, expected) in [
            (Risk::Entropic, entropic),
            (Risk::MeanVariance, 1.0 + 0.25 * 4.0),
            (Risk::ExpectedShortfall { level: 0.6 }, 3.0),
        ] {
            let assessment = Assessment::new(risk, 0.5, &losses);
            assert!((assessment.risk().value - expected).abs() < 1e-12, "{risk:?}");
            let bumped = Assessment::new(risk, 0.5, &[1.0, -2.0, 4.000_001, 0.0, 2.0]);
            assert!(
                (bumped.above(&assessment).value / 1e-6 - assessment.weights[2]).abs() < 1e-5,
                "{risk:?}"
            );
        }
    }
}
