//! The smiles of a user's model, and their errors.

use anyhow::Result;
use bsnn::family::dynamics::DynamicsBox;
use bsnn::option::Vanilla;
use bsnn::{Contract, Engine, Exercise, Market, OptionType};
use bsnn_report::Figure;
use bsnn_report::plot::{self, Axes, Curve, spaced};

use crate::certify::dynamics::{DIMENSIONS, DynamicsAudit};
use crate::certify::surface::scales;

pub fn figures(audit: &DynamicsAudit) -> Result<Vec<Figure>> {
    let (domain, mut figures): (&DynamicsBox, _) = (audit.problem.domain(), Vec::new());
    for share in [0.5, 0.15, 0.85] {
        let (mut smiles, mut errors, mut market) = (Vec::new(), Vec::new(), String::new());
        for (colour, life) in [0.15, 0.5, 1.0].into_iter().enumerate() {
            let (mut learned, mut solved, mut gaps, mut expiry) =
                (Vec::new(), Vec::new(), Vec::new(), 0.0);
            for side in spaced(0.0, 1.0, 37) {
                let mut point = [share; DIMENSIONS];
                // The option out of the money, whose vol is the better defined.
                let distance = domain.deviations.at(side);
                point[..4].copy_from_slice(&[f64::from(distance < 0.0), side, life, 0.5]);
                let option = audit.option_at(point)?;
                let Some(network) = audit.pricers.learned(&option)? else { continue };
                let (reference, terms) = (audit.pricers.solved(&[option])?[0].price, option.terms);
                learned.extend(implied_vol(&terms, network.price).map(|vol| (-distance, vol)));
                solved.extend(implied_vol(&terms, reference).map(|vol| (-distance, vol)));
                gaps.push((-distance, (network.price - reference) * scales(&terms)[0]));
                let values = domain.names.iter().zip(option.own.unwrap_or_default().values);
                market = values
                    .fold(format!("forward {:.4}", terms.spot), |text, (name, value)| {
                        format!("{text}, {name} {value:.4}")
                    });
                expiry = terms.expiry;
            }
            let label = format!("{expiry:.2} years");
            smiles.extend([
                Curve::line(&label, colour, learned),
                Curve::circles(colour, solved.into_iter().step_by(3).collect()),
            ]);
            errors.push(Curve::line(label, colour, gaps));
        }
        let across = "ln(strike/forward), in deviations";
        figures.extend([
            Figure::new(
                "Smiles",
                format!("At {market}. Lines are the network; circles are the reference."),
                plot::lines(Axes(across, "implied vol"), &smiles)?,
            ),
            Figure::new(
                "Errors in price",
                "The network less the reference, scaled as in the certificate.",
                plot::lines(Axes(across, "error"), &errors)?,
            ),
        ]);
    }
    Ok(figures)
}

/// `None` for a price too small to have one.
fn implied_vol(
    &Vanilla { sign, spot, strike, expiry, .. }: &Vanilla<f64>,
    price: f64,
) -> Option<f64> {
    let option_type = if sign > 0.0 { OptionType::Call } else { OptionType::Put };
    let contract = Contract { option_type, exercise: Exercise::European, strike, expiry };
    Engine::without_models()
        .implied_vol(&contract, &Market { spot, ..Market::default() }, price)
        .ok()
        .filter(|_| price > 1e-7 * spot)
}
