//! A whole book along a path. Money is discounted to its start.

use bsnn_core::{Cause, Error, Output, ensure, in_default_float_mode};
use bsnn_solvers::Curve;

use super::{Outcome, Strategy, Trade, dates};
use crate::engine::later::Later;
use crate::engine::{Band, Book, BookBand, Contract, Engine, Exercise, Leg, Market};

/// Times closer than this, in years, are one.
const INSTANT: f64 = 1e-9;

/// One date of a book's path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tick {
    /// Years since the path began.
    pub time: f64,
    /// The price of the underlying.
    pub spot: f64,
    /// Whether the hedge may be traded. Legs settle on any date.
    pub may_trade: bool,
}

/// What a strategy did on one date of a book's path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BookTrade {
    /// The date's place in the path.
    pub date: usize,
    /// The strategy.
    pub strategy: Strategy,
    /// Its band and its trade.
    pub trade: Trade,
    /// Its profit so far, with the legs at their model values.
    pub profit: f64,
    /// Whether the book had left the policy's box. Whalley and Wilmott's band then stands in for it.
    pub is_outside_box: bool,
}

impl Book<'_> {
    fn later(&self, time: f64) -> Later<'_> {
        Later::new(
            &Contract { expiry: self.life().max(time), ..Contract::SHARE },
            &Market { vol: 0.0, ..self.market },
            time,
        )
    }
}

/// A path to the book's last expiry, at this vol, on which a hedge holds no view. Besides the dates of trades it has
/// each expiry, and the moments around each ex-date.
pub fn simulate_book(
    book: &Book<'_>,
    vol: f64,
    normal: &mut impl FnMut() -> f64,
) -> Result<Vec<Tick>, Error> {
    let (life, Market { spot, dividends, proportional_dividends, .. }) = (book.life(), book.market);
    let ex_dates = dividends
        .iter()
        .map(|paid| paid.time)
        .chain(proportional_dividends.iter().map(|paid| paid.time));
    let events = ex_dates
        .flat_map(|time| [time - 100.0 * INSTANT, time])
        .chain(book.legs.iter().map(|leg| leg.contract.expiry));
    let trades = dates(life, book.trading.rebalance);
    ensure(!trades.is_empty() && life > 0.0, Error::InvalidPath)?;
    let tick = |may_trade| move |time| Tick { time, spot, may_trade };
    let mut path: Vec<_> = trades.into_iter().map(tick(true)).collect();
    path.extend(events.filter(|time| (INSTANT..=life).contains(time)).map(tick(false)));
    path.sort_by(|a, b| a.time.total_cmp(&b.time));
    path.dedup_by(|later, earlier| {
        let is_same = later.time - earlier.time < INSTANT;
        if is_same {
            (earlier.time, earlier.may_trade) = (later.time, earlier.may_trade | later.may_trade);
        }
        is_same
    });
    let variance = book.variance(vol);
    for date in 1..path.len() {
        let (Tick { time, spot, .. }, next) = (path[date - 1], path[date].time);
        let forward =
            Market { spot, ..book.later(time).option().1 }.forward(next - time + 0.1 * INSTANT)?;
        let step = (variance(next) - variance(time)).max(0.0);
        path[date].spot =
            (forward * (step.sqrt() * normal() - 0.5 * step).exp()).max(1e-9 * book.market.spot);
    }
    Ok(path)
}

/// How each of [`Strategy::ALL`] does on a path that runs from the book's start to its last expiry. The path
/// takes the place of the market's spot. A leg is delivered on the first date from its expiry on, or an American
/// when that is best for its holder. It ends with the last leg, and nothing is paid to unwind. `record` gets each trade.
pub fn replay_book(
    engine: &Engine,
    book: &Book<'_>,
    path: &[Tick],
    mut record: impl FnMut(BookTrade),
) -> Result<[Outcome; 4], Error> {
    let is_sound =
        path.is_sorted_by(|a, b| a.time < b.time) && path.iter().all(|tick| tick.spot > 0.0);
    ensure(is_sound && path.len() >= 2 && path[0].time == 0.0, Error::InvalidPath)?;
    ensure(path[path.len() - 1].time >= book.life() - INSTANT, Error::InvalidPath)?;
    let delta_hedge = |book: &Book<'_>| {
        in_default_float_mode(|| engine.delta_hedge(book)).map(|(hedged, _)| hedged)
    };
    let first =
        delta_hedge(&Book { market: Market { spot: path[0].spot, ..book.market }, ..*book })?;
    let discount = |time: f64| {
        (-(book.market.rate + Curve::of_rates(book.market.rate_curve).mean(time)) * time).exp()
    };
    // The book's own shares, which are not delivered into the hedge, and its options.
    let (shares, mut open): (Vec<Leg>, Vec<Leg>) =
        book.legs.iter().partition(|leg| leg.contract == Contract::SHARE);
    let held: f64 = shares.iter().map(|leg| leg.quantity).sum();
    let (mut outcomes, mut positions) = ([Outcome::default(); 4], [book.trading.position; 4]);
    // What the legs have paid, less their first value.
    let mut settled = held * path[0].spot - first.value;
    for (date, &Tick { time, spot, may_trade }) in path.iter().enumerate() {
        let (later, worth) = (book.later(time), discount(time));
        let (market, next) = (Market { spot, ..later.option().1 }, path.get(date + 1));
        let wait = next.map_or(0.0, |next| next.time - time + 0.1 * INSTANT);
        let (mut legs, mut kept) = (shares.clone(), Vec::new());
        for leg in open {
            let now = aged(&leg, time, [&book.market, &market])?;
            let gain = leg.contract.payoff(spot);
            if now.contract.expiry > INSTANT
                && !(gain > 0.0 && is_exercised(engine, &now, &market, wait)?)
            {
                kept.push(leg);
                legs.push(now);
            } else if gain > 0.0 {
                settled += worth * leg.quantity * gain;
                positions.iter_mut().for_each(|position| {
                    *position += leg.quantity * leg.contract.option_type.sign()
                });
            }
        }
        open = kept;
        let Some(next) = next.filter(|_| !open.is_empty()) else { break };
        if may_trade {
            let now = Book { legs: &legs, market, ..*book };
            let (hedged, is_outside_box) = match engine.hedge_book(&now) {
                Err(error) if error.cause() == Cause::OutsideBox => (delta_hedge(&now)?, true),
                hedged => (hedged?, false),
            };
            for (strategy, (position, outcome)) in
                Strategy::ALL.into_iter().zip(positions.iter_mut().zip(&mut outcomes))
            {
                let rule = if is_outside_box && strategy == Strategy::Learned {
                    Strategy::WhalleyWilmott
                } else {
                    strategy
                };
                let [lower, upper] = rule.edges(book, &hedged, spot);
                let target = position.clamp(lower, upper);
                let (shares, cost) = (
                    target - *position,
                    book.trading.cost_at(spot) * spot * (target - *position).abs(),
                );
                (*position, outcome.turnover, outcome.costs) =
                    (target, outcome.turnover + shares.abs(), outcome.costs + worth * cost);
                let profit =
                    outcome.profit - outcome.costs + settled + worth * (hedged.value - held * spot);
                record(BookTrade {
                    date,
                    strategy,
                    trade: Trade { band: Band { lower, upper, target }, shares, cost },
                    profit,
                    is_outside_box,
                });
            }
        }
        // Against the forward, a share's gain has its dividends and its financing in it.
        let gain = discount(next.time) * (next.spot - market.forward(wait)?);
        outcomes
            .iter_mut()
            .zip(positions)
            .for_each(|(outcome, position)| outcome.profit += (position + held) * gain);
    }
    Ok(outcomes
        .map(|outcome| Outcome { profit: outcome.profit - outcome.costs + settled, ..outcome }))
}

/// A leg some time on, with its vol rolled along the curve of the first market to that of the second.
fn aged(leg: &Leg, time: f64, [before, after]: [&Market<'_>; 2]) -> Result<Leg, Error> {
    let expiry = (leg.contract.expiry - time).max(0.0);
    let roll = match before.vol_curve.is_empty() || expiry == 0.0 {
        true => 1.0,
        false => after.vol_from_curve(expiry)? / before.vol_from_curve(leg.contract.expiry)?,
    };
    Ok(Leg { contract: Contract { expiry, ..leg.contract }, vol: leg.vol * roll, ..*leg })
}

/// Whether a leg in the money is best exercised now, when the next chance is `wait` years away.
fn is_exercised(engine: &Engine, leg: &Leg, market: &Market<'_>, wait: f64) -> Result<bool, Error> {
    if leg.contract.exercise == Exercise::European {
        return Ok(false);
    }
    let (market, contract) = (Market { vol: leg.vol, ..*market }, &leg.contract);
    let times = market
        .dividends
        .iter()
        .map(|paid| paid.time)
        .chain(market.proportional_dividends.iter().map(|paid| paid.time));
    if { times }.any(|time| time > 0.0 && time <= wait) {
        return Ok(engine.evaluate(contract, &market, &[Output::WaitingCost])?.values
            [Output::WaitingCost]
            > 0.0);
    }
    Ok(engine.price(contract, &market)? <= contract.payoff(market.spot))
}

impl Strategy {
    /// Its band for a book at a spot, given the policy's.
    pub fn edges(self, book: &Book<'_>, hedged: &BookBand, spot: f64) -> [f64; 2] {
        let half_width = match self {
            Self::Learned => return [hedged.band.lower, hedged.band.upper],
            Self::NoHedge => f64::INFINITY,
            Self::Delta => 0.0,
            Self::WhalleyWilmott => {
                (1.5 * book.trading.cost_at(spot) * spot * hedged.gamma * hedged.gamma
                    / book.trading.risk_aversion)
                    .cbrt()
            }
        };
        [hedged.delta_hedge - half_width, hedged.delta_hedge + half_width]
    }
}
