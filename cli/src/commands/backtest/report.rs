//! The page of a book's backtest.

use anyhow::Result;
use bsnn::backtest::{BookTrade, Outcome, Strategy};
use bsnn_report::plot::{self, Axes, Curve};
use bsnn_report::{Figure, Page};

use super::book::Backtest;
use crate::table::Sheet;

const HEDGES: [Strategy; 3] = [Strategy::Learned, Strategy::WhalleyWilmott, Strategy::Delta];

pub(super) fn page(
    backtest: &Backtest,
    summary: Sheet,
    outcomes: &[[Outcome; 4]],
) -> Result<String> {
    let mut page = Page::new("Backtest of a book");
    page.paragraph("Each figure is for one life of the book, in money at its start. Risk is the sure loss that is as bad, to this hedger, as the profit or loss of the strategy: lower is better.");
    if let Sheet::Table(rows) = summary {
        // A column for each strategy fits a page better.
        page.table(
            (0..rows[0].len())
                .map(|figure| rows.iter().map(|row| row[figure].replace('_', " ")).collect()),
        );
    }
    let overview = |strategies: &[Strategy], title: &str| {
        let profits = |strategy: Strategy| {
            outcomes.iter().map(move |outcomes| outcomes[strategy as usize].profit)
        };
        let curve = |(colour, &strategy): (usize, &Strategy)| match backtest.is_rolled {
            true => {
                let totals = profits(strategy).scan(0.0, |total, profit| {
                    *total += profit;
                    Some(*total)
                });
                Curve::line(strategy.name(), colour, (1..).map(f64::from).zip(totals).collect())
            }
            false => plot::density(strategy.name(), colour, profits(strategy).collect()),
        };
        let (axes, caption) = match backtest.is_rolled {
            true => (
                Axes("times the book was put on", "profit so far"),
                "The running profit, after costs.",
            ),
            false => (Axes("profit", "density"), "The profit after costs, over all paths."),
        };
        Ok::<_, anyhow::Error>(Figure::new(
            title,
            caption,
            plot::lines(axes, &strategies.iter().enumerate().map(curve).collect::<Vec<_>>())?,
        ))
    };
    if backtest.count >= if backtest.is_rolled { 2 } else { 50 } {
        page.heading("All paths").figures([
            overview(&HEDGES, "The hedges")?,
            overview(&[Strategy::Learned, Strategy::NoHedge], "Against no hedge")?,
        ]);
    }
    let learned = |index: &usize| outcomes[*index][Strategy::Learned as usize].profit;
    let worst = (0..backtest.count).min_by(|a, b| learned(a).total_cmp(&learned(b))).unwrap_or(0);
    for (index, title) in [(0, "The first path"), (worst, "The policy's worst path")]
        .into_iter()
        .take(if worst == 0 { 1 } else { 2 })
    {
        let (mut trades, mut name) = (Vec::new(), String::new());
        backtest.replay(index, |run, trade| {
            name.clone_from(&run.name);
            trades.push((run.path[trade.date], trade));
        })?;
        let series = |strategy, value: &dyn Fn(&BookTrade) -> f64| {
            let own = trades.iter().filter(|(_, trade)| trade.strategy == strategy);
            own.map(|(tick, trade)| (365.0 * tick.time, value(trade)))
                .filter(|(_, value)| !value.is_nan())
                .collect::<Vec<_>>()
        };
        let band = [
            Curve::line(
                "the policy's band",
                0,
                series(Strategy::Learned, &|date| date.trade.band.lower),
            ),
            Curve::line("", 0, series(Strategy::Learned, &|date| date.trade.band.upper)),
            Curve::line("delta hedge", 2, series(Strategy::Delta, &|date| date.trade.band.target)),
            Curve::line(
                "shares held",
                1,
                series(Strategy::Learned, &|date| date.trade.band.target),
            ),
            Curve::circles(
                1,
                series(Strategy::Learned, &|date| {
                    if date.trade.shares == 0.0 { f64::NAN } else { date.trade.band.target }
                }),
            ),
        ];
        let profit = |(colour, strategy): (usize, Strategy)| {
            Curve::line(strategy.name(), colour, series(strategy, &|date| date.profit))
        };
        let profits: Vec<_> =
            HEDGES.into_iter().chain([Strategy::NoHedge]).enumerate().map(profit).collect();
        let spots = [Curve::line(
            "",
            0,
            trades.iter().map(|(tick, _)| (365.0 * tick.time, tick.spot)).collect(),
        )];
        page.heading(&format!("{title}: {name}")).figures([
            Figure::new(
                "The band and the trades",
                "A circle is a trade.",
                plot::lines(Axes("days", "shares"), &band)?,
            ),
            Figure::new(
                "The running profit",
                "With the legs at their model values.",
                plot::lines(Axes("days", "profit"), &profits)?,
            ),
            Figure::new(
                "The underlying",
                "On each date of trading.",
                plot::lines(Axes("days", "spot"), &spots)?,
            ),
        ]);
    }
    Ok(page.finish())
}
