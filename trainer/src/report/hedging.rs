//! The plots of a hedging policy, for one contract.

use anyhow::Result;
use bsnn::Hedger;
use bsnn::backtest::Strategy;
use bsnn::family::hedging::{Exposure, Risk};

use super::Figure;
use crate::certify::hedging::HedgingAudit;
use crate::random::Purpose;
use bsnn_report::plot::{self, Axes, Curve, spaced};

const PATHS: usize = 20_000;

pub fn figures(audit: &HedgingAudit) -> Result<Vec<Figure>> {
    let domain = &audit.domain;
    let exposure = audit.contract.unwrap_or_else(|| Exposure {
        sign: 1.0,
        ..domain.exposure_at([1.0, 0.0, 0.5, 0.3, 0.6, 0.0, 0.2, 0.7, 0.5])
    });
    let hedger = Hedger::from_exposure(exposure, domain);
    let trials = audit.trials(&exposure, PATHS, Purpose::Report)?;

    let (mut profits, mut risks) = (Vec::new(), Vec::new());
    for (colour, (strategy, trial)) in Strategy::ALL.into_iter().zip(&trials).enumerate() {
        // Unhedged profits are so spread out that they would flatten the rest.
        if strategy != Strategy::NoHedge {
            profits.push(plot::density(
                strategy.name(),
                colour,
                trial.outcomes.iter().map(|outcome| outcome.profit).collect(),
            ));
        }
        let (risk, above) = (
            trial.assessment.risk(),
            trial.assessment.above(&trials[Strategy::Learned as usize].assessment),
        );
        let margin = if strategy == Strategy::Learned {
            String::new()
        } else {
            format!(" ({:+.4} ± {:.4} on the learned policy's)", above.value, above.error)
        };
        risks.push(format!("{} {:.4}{margin}", strategy.name(), risk.value));
    }
    let Hedger { quantity, option_type, strike, expiry, cost, rebalance, .. } = hedger;
    let measure = match domain.risk {
        Risk::Entropic => "Entropic risk".into(),
        Risk::MeanVariance => "Mean-variance risk".into(),
        Risk::ExpectedShortfall { level } => format!("Expected shortfall at {level}"),
    };
    let caption = format!(
        "{PATHS} fresh paths for {quantity} × {option_type:?} at strike {strike}, {expiry:.3} years, cost {cost:.4}, trades every {rebalance:.4} years. {measure}: {}.",
        risks.join("; "),
    );
    let mut figures = vec![Figure::new(
        "Profit",
        caption,
        plot::lines(Axes("profit at expiry", "density"), &profits)?,
    )];

    for expiry in [expiry, (0.25 * expiry).max(rebalance.min(expiry)), rebalance.min(expiry)] {
        let reach = 3.5 * domain.deviation(domain.scaled(&exposure).variance, expiry);
        let states: Vec<_> = spaced(-reach, reach, 120)
            .into_iter()
            .map(|x| Hedger { spot: strike * x.exp(), expiry, ..hedger })
            .collect();
        let mut curves = Vec::new();
        for strategy in [Strategy::Delta, Strategy::WhalleyWilmott, Strategy::Learned] {
            let bands = strategy.bands(&audit.engine, &states)?;
            let edge = |label, edge: fn(&bsnn::Band) -> f64| {
                Curve::line(
                    label,
                    strategy as usize,
                    states
                        .iter()
                        .zip(&bands)
                        .map(|(state, band)| (state.spot, edge(band)))
                        .collect(),
                )
            };
            curves.extend([edge(strategy.name(), |band| band.lower), edge("", |band| band.upper)]);
        }
        figures.push(Figure::new(
            "The band around delta",
            format!("With {expiry:.4} years left."),
            plot::lines(Axes("spot", "shares"), &curves)?,
        ));
    }
    Ok(figures)
}
