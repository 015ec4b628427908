//! The plots of a price surface, for one put in one market of its box.

use anyhow::Result;
use bsnn::Greeks;
use bsnn::family::Range;
use bsnn::family::surface::SurfaceBox;
use bsnn::option::Vanilla;

use super::Figure;
use crate::certify::heston::HestonAudit;
use crate::certify::surface::{Priced, Pricers, scales};
use bsnn_report::plot::{self, Axes, Curve, Grid, spaced};

const SPOTS: usize = 49;
const EXPIRIES: usize = 25;
const SPOT_AND_EXPIRY: Axes<'_> = Axes("spot", "years to expiry");

/// The option, the network's answer (NaN where it has none) and the reference.
type Cell = (Vanilla<f64>, [f64; 7], [f64; 7]);

pub fn black_scholes(pricers: &Pricers, domain: &SurfaceBox) -> Result<Vec<Figure>> {
    let put = Vanilla {
        sign: -1.0,
        spot: 100.0,
        strike: 100.0,
        expiry: domain.expiry.clamp(1.0),
        rate: domain.rate.clamp(0.04),
        dividend_yield: domain.dividend_yield.clamp(0.0),
        vol: domain.vol.clamp(0.3),
    };
    figures(
        pricers,
        Priced { terms: put, heston: None, own: None },
        domain.expiry,
        format!("vol {}", put.vol),
    )
}

pub fn heston(audit: &HestonAudit) -> Result<Vec<Figure>> {
    let put = audit.option_at([0.0, 0.5, 0.5, 0.6, 0.2, 0.3, 0.3, 0.3, 0.5, 0.2]);
    figures(
        &audit.pricers,
        put,
        audit.domain.annual().map_or(Range::new(0.0, put.terms.expiry), |ranges| ranges.expiry),
        put.heston.map_or(String::new(), |heston| format!("{heston:.3?}")),
    )
}

fn figures(
    pricers: &Pricers,
    priced: Priced,
    lives: Range,
    dynamics: String,
) -> Result<Vec<Figure>> {
    let put = priced.terms;
    let reach = (2.0 * put.deviation()).min(0.9) * put.strike;
    let spots = spaced(put.strike - reach, put.strike + reach, SPOTS);
    let expiries = spaced(lives.clamp(put.expiry / EXPIRIES as f64), put.expiry, EXPIRIES);
    let row = |&expiry: &f64| {
        let options: Vec<_> = spots
            .iter()
            .map(|&spot| Priced { terms: Vanilla { spot, expiry, ..put }, ..priced })
            .collect();
        let cell = |(option, solved): (&Priced, Greeks)| {
            Ok((
                option.terms,
                pricers.learned(option)?.map_or([f64::NAN; 7], Greeks::to_array),
                solved.to_array(),
            ))
        };
        options.iter().zip(pricers.solved(&options)?).map(cell).collect::<Result<Vec<Cell>>>()
    };
    let cells = expiries.iter().map(row).collect::<Result<Vec<_>>>()?;
    let grid = |value: &dyn Fn(&Cell) -> f64| Grid {
        xs: spots.clone(),
        ys: expiries.clone(),
        values: cells.iter().map(|row| row.iter().map(value).collect()).collect(),
    };

    let market = format!(
        "All plots are of a put with strike {}, rate {:.3}, yield {:.3} and {dynamics}. Gaps are outside the box.",
        put.strike, put.rate, put.dividend_yield
    );
    let mut figures = vec![Figure::new(
        "Price over spot and years to expiry",
        market,
        plot::surface(&grid(&|cell| cell.1[0]))?,
    )];
    let mut slices = Vec::new();
    for (colour, row) in
        [0, EXPIRIES / 3, EXPIRIES - 1].map(|row| &cells[row]).into_iter().enumerate()
    {
        slices.push(Curve::line(
            format!("{:.2} years", row[0].0.expiry),
            colour,
            row.iter().map(|cell| (cell.0.spot, cell.1[0])).collect(),
        ));
        slices.push(Curve::circles(
            colour,
            row.iter().step_by(3).map(|cell| (cell.0.spot, cell.2[0])).collect(),
        ));
    }
    figures.push(Figure::new(
        "Slices",
        "Lines are the network; circles are the reference.",
        plot::lines(Axes("spot", "price"), &slices)?,
    ));
    for (greek, name) in Greeks::NAMES.into_iter().enumerate().take(5) {
        if greek > 0 {
            figures.push(Figure::new(
                format!("The network's {name}"),
                "Per unit.",
                plot::map(SPOT_AND_EXPIRY, &grid(&|cell| cell.1[greek]))?,
            ));
        }
        let error = grid(&|(option, learned, solved)| {
            (learned[greek] - solved[greek]) * scales(option)[greek]
        });
        figures.push(Figure::new(
            format!("Error in {name}"),
            "The network less the reference, scaled as in the certificate.",
            plot::map(SPOT_AND_EXPIRY, &error)?,
        ));
    }
    Ok(figures)
}
