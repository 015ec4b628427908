//! The page that draws a chain's smiles and forwards.

use anyhow::Result;
use bsnn::{Contract, Market, OptionType};
use bsnn_report::plot::{self, Axes, Curve};
use bsnn_report::{Figure, Page};

use super::chains::Forwards;
use super::contracts::EXPIRY;
use crate::table::Row;

/// The most quotes that are kept for a page, and the most plots of one kind on it.
pub const MAX_POINTS: usize = 200_000;
pub const MAX_PLOTS: usize = 100;

/// One option on its smile.
pub struct SmilePoint {
    /// The underlying and the valuation time, and the expiry as it is written.
    names: (String, String),
    contract: Contract,
    /// The vols of the bid, the quote, the ask and the model. Any may be NaN.
    vols: [f64; 4],
}

impl SmilePoint {
    /// `None` for an option in the money, whose wide market says little of its vol.
    pub fn new(row: &Row<'_>, contract: Contract, forward: f64, vols: [f64; 4]) -> Option<Self> {
        let names = || {
            (
                format!("{} {}", row.underlying(), row.time_text()).trim().to_owned(),
                row.text(EXPIRY).to_owned(),
            )
        };
        is_out_of_the_money(&contract, forward).then(|| Self { names: names(), contract, vols })
    }
}

pub fn is_out_of_the_money(contract: &Contract, forward: f64) -> bool {
    (contract.strike >= forward) == (contract.option_type == OptionType::Call)
}

/// The forward, or the spot if the market has none.
pub fn forward_of(contract: &Contract, market: &Market<'_>) -> f64 {
    market.forward(contract.expiry).unwrap_or(market.spot)
}

pub fn draw_smiles(page: &mut Page, mut points: Vec<SmilePoint>) -> Result<()> {
    let key =
        |point: &SmilePoint| (point.contract.expiry.to_bits(), point.contract.strike.to_bits());
    points.sort_by(|a, b| (&a.names.0, key(a)).cmp(&(&b.names.0, key(b))));
    let smiles: Vec<_> = points.chunk_by(|a, b| a.names == b.names).collect();
    page.heading("Smiles").paragraph("Options that are out of the money. Each bar runs from the vol of the bid to that of the ask.");
    if smiles.len() > MAX_PLOTS || points.len() >= MAX_POINTS {
        page.paragraph(&format!("The file is too large to draw whole: these are at most {MAX_PLOTS} smiles, from {MAX_POINTS} quotes."));
    }
    let figure = |smile: &&[SmilePoint]| {
        let bars = |(colour, (option_type, name)): (usize, (OptionType, &str))| {
            let own = smile.iter().filter(move |point| point.contract.option_type == option_type);
            Curve::bars(
                name,
                colour,
                own.map(|&SmilePoint { contract, vols: [bid, quote, ask, _], .. }| {
                    (contract.strike, [bid.min(quote), ask.max(quote)].map(|vol| 100.0 * vol))
                }),
            )
        };
        let mut curves: Vec<_> = [(OptionType::Put, "puts"), (OptionType::Call, "calls")]
            .into_iter()
            .enumerate()
            .map(bars)
            .collect();
        if smile.iter().any(|point| !point.vols[3].is_nan()) {
            curves.push(Curve::line(
                "fit",
                2,
                smile.iter().map(|point| (point.contract.strike, 100.0 * point.vols[3])).collect(),
            ));
        }
        let SmilePoint { names: (underlying, label), contract, .. } = &smile[0];
        let caption = format!("{:.1} days, {} quotes.", 365.0 * contract.expiry, smile.len());
        Ok(Figure::new(
            format!("{underlying} {label}").trim(),
            caption,
            plot::lines(Axes("strike", "implied vol, %"), &curves)?,
        ))
    };
    page.figures(smiles.iter().take(MAX_PLOTS).map(figure).collect::<Result<Vec<_>>>()?);
    Ok(())
}

pub fn draw_forwards(page: &mut Page, forwards: &Forwards) -> Result<()> {
    let mut figures = Vec::new();
    for expiries in forwards
        .expiries
        .chunk_by(|a, b| (&a.underlying, &a.as_of) == (&b.underlying, &b.as_of))
        .take(MAX_PLOTS / 2)
    {
        let points = |value: fn(bsnn::Forward) -> f64, shortest: f64| {
            let long_enough = expiries.iter().filter(|expiry| expiry.years >= shortest);
            long_enough
                .filter_map(|expiry| Some((expiry.years, value(expiry.forward.ok()?))))
                .collect::<Vec<_>>()
        };
        let (name, open) = (
            &expiries[0].underlying,
            expiries.iter().filter(|expiry| expiry.forward.is_err()).count(),
        );
        let prices = points(|found| found.forward, 0.0);
        figures.push(Figure::new(
            format!("Forwards {name}").trim(),
            format!("The quotes fix {} of {} expiries.", expiries.len() - open, expiries.len()),
            plot::lines(
                Axes("years", "forward"),
                &[Curve::line("", 0, prices.clone()), Curve::circles(0, prices)],
            )?,
        ));
        let month = 0.08f64.min(0.25 * expiries[expiries.len() - 1].years);
        let carry = [
            Curve::line("rate", 0, points(|found| 100.0 * found.rate, month)),
            Curve::line("yield", 1, points(|found| 100.0 * found.dividend_yield, month)),
        ];
        let caption =
            "The nearest expiries are left out: a cent in their forwards is a large yield.";
        figures.push(Figure::new(
            format!("Carry {name}").trim(),
            caption,
            plot::lines(Axes("years", "zero rate, %"), &carry)?,
        ));
    }
    page.heading("Forwards").figures(figures);
    Ok(())
}
