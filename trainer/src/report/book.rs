//! A book policy's figures.

use anyhow::Result;
use bsnn::backtest::Strategy;
use bsnn_report::Figure;
use bsnn_report::plot::{self, Axes, Curve, spaced};

use crate::books::{Call, PlainBook};
use crate::certify::book::BookAudit;

pub fn figures(audit: &BookAudit) -> Result<Vec<Figure>> {
    let (periods, domain) = (40, &audit.domain);
    let deviation = 0.1f64.min(domain.total_vol.high).min(domain.period_vol.high * 6.0);
    let period = deviation * deviation / periods as f64;
    let size = 0.02 * domain.risk.high / period.sqrt();
    let cost = (0.05 * size * deviation * deviation).min(domain.cost.high);
    let figure = |(name, legs): (&str, &[(f64, f64)])| {
        let call = |&(place, quantity): &(f64, f64)| Call {
            strike: (place * deviation).exp(),
            periods,
            quantity: quantity * size,
        };
        let (book, mut curves) =
            (PlainBook { calls: legs.iter().map(call).collect(), cost, period }, Vec::new());
        for (colour, strategy) in
            [Strategy::Learned, Strategy::WhalleyWilmott].into_iter().enumerate()
        {
            for edge in 0..2 {
                let point = |x: f64| {
                    Ok((
                        x,
                        audit.offsets(strategy, &book, periods / 2, (x * deviation).exp())?[edge]
                            / size,
                    ))
                };
                let points =
                    spaced(-2.5, 2.5, 101).into_iter().map(point).collect::<Result<_>>()?;
                curves.push(Curve::line(
                    if edge == 0 { strategy.name() } else { "" },
                    colour,
                    points,
                ));
            }
        }
        let plot = plot::lines(Axes("log spot, in deviations", "shares for each option"), &curves)?;
        Ok(Figure::new(
            format!("The band of {name}"),
            "Its edges less the delta hedge, halfway to expiry.",
            plot,
        ))
    };
    [
        ("a short strangle", &[(-0.7, -1.0), (0.7, -1.0)][..]),
        ("a call spread", &[(-0.4, 1.0), (0.4, -1.0)]),
    ]
    .into_iter()
    .map(figure)
    .collect()
}
