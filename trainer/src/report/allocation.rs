//! The plots of a portfolio policy.

use anyhow::Result;
use bsnn::family::Range;
use bsnn::family::allocation::{Investor, UtilityKind};

use super::Figure;
use crate::certify::allocation::AllocationAudit;
use crate::wealth;
use bsnn_report::plot::{self, Axes, Curve, spaced};

const PATHS: usize = 20_000;
const PATHS_SHOWN: usize = 6;

pub fn figures(audit: &AllocationAudit) -> Result<Vec<Figure>> {
    let (problem, domain) = (&audit.problem, &audit.problem.domain);
    // The boldest, a middling and the most cautious investor in the box.
    let shares: &[f64] =
        if problem.utility == UtilityKind::Log { &[0.5] } else { &[0.0, 0.5, 1.0] };
    let investor_at = |share: f64| problem.investor_at([share, 0.5, 0.5, 0.5, 0.5]);
    let label = |investor: &Investor<f64>| match problem.utility {
        UtilityKind::Log => "ln x".into(),
        UtilityKind::Power => format!("exponent {:.2}", investor.parameter),
        UtilityKind::Exponential => format!("risk aversion {:.4}", investor.parameter),
    };
    let (mut utilities, mut fractions) = (Vec::new(), Vec::new());
    for (colour, investor) in shares.iter().map(|&share| investor_at(share)).enumerate() {
        let utility =
            |ratio: f64| (ratio * investor.wealth, utility(problem.utility, &investor, ratio));
        utilities.push(Curve::line(
            label(&investor),
            colour,
            spaced(0.6, 2.0, 60).into_iter().map(utility).collect(),
        ));
        let at_drifts = |count| {
            spaced(domain.drift.low, domain.drift.high, count)
                .into_iter()
                .map(|drift| Investor { drift, ..investor })
        };
        let learned = at_drifts(101)
            .map(|investor| Ok((investor.drift, audit.learned(&investor)?)))
            .collect::<Result<_>>()?;
        fractions.push(Curve::line(label(&investor), colour, learned));
        fractions.push(Curve::circles(
            colour,
            at_drifts(21).map(|investor| (investor.drift, audit.optimal(&investor))).collect(),
        ));
    }

    // A drift at which the position is clear of its bounds.
    let middle = investor_at(0.5);
    let premium =
        domain.fraction.at(0.5) * middle.scaled(problem.utility).aversion * middle.vol * middle.vol;
    let start = Investor { drift: domain.drift.clamp(middle.rate + premium), ..middle };
    let paths = wealth::simulate(audit, start, PATHS)?;
    let mut positions: Vec<_> = paths[..PATHS_SHOWN]
        .iter()
        .enumerate()
        .map(|(colour, path)| Curve::line("", colour, path.fractions.clone()))
        .collect();
    let Range { low, high } = domain.fraction;
    positions.push(Curve::circles(0, vec![(0.0, low), (0.0, high)]));
    let (mean, deviation) = wealth::mean_and_deviation(&paths);
    let histogram = plot::density("", 0, paths.iter().map(|path| path.terminal).collect());

    let market =
        format!("At vol {:.2}, rate {:.3} and {:.2} years.", start.vol, start.rate, start.horizon);
    Ok(vec![
        Figure::new(
            "Utility",
            "Shifted and scaled to 0, with the same slope, at today's wealth.",
            plot::lines(Axes("terminal wealth", "utility"), &utilities)?,
        ),
        Figure::new(
            "Fraction against drift",
            format!("Lines are the network; circles are the optimum. {market}"),
            plot::lines(Axes("drift", "fraction in the stock"), &fractions)?,
        ),
        Figure::new(
            "Position along paths",
            format!(
                "{PATHS_SHOWN} paths for {} at drift {:.3}. Circles mark the bounds.",
                label(&start),
                start.drift
            ),
            plot::lines(Axes("years", "fraction in the stock"), &positions)?,
        ),
        Figure::new(
            "Terminal wealth",
            format!(
                "{PATHS} such paths from {}: mean {mean:.2}, deviation {deviation:.2}.",
                start.wealth
            ),
            plot::lines(Axes("terminal wealth", "density"), &[histogram])?,
        ),
    ])
}

/// The utility of ending with `ratio` times today's wealth.
fn utility(kind: UtilityKind, investor: &Investor<f64>, ratio: f64) -> f64 {
    let aversion = Investor { rate: 0.0, ..*investor }.scaled(kind).aversion;
    -crate::families::disutility(kind, aversion, ratio.ln())
}
