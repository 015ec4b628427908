//! A position's value and Greeks in money, and its profit when the market moves.

use super::later::Later;
use bsnn_core::{Error, Input, Output, ensure, in_default_float_mode};

use super::Engine;
use super::query::{Contract, Exercise, Market};

/// The most scenarios in a grid.
pub const MAX_SCENARIOS: usize = 10_000;
const A_DAY: f64 = 1.0 / 365.0;

/// A holding of options. With [`Contract::SHARE`] it is one of shares, or of futures if the market's is a future.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    /// What is held.
    pub contract: Contract,
    /// Its market.
    pub market: Market<'a>,
    /// How many shares it is on: contracts × multiplier, negative if short.
    pub quantity: f64,
}

/// A grid of moves in the market: each time ahead, with each move of the vol, with each move of the spot.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scenarios<'a> {
    /// Shares of the spot: −0.1 is a fall of 10%.
    pub spot_moves: &'a [f64],
    /// Added to each option's vol, but not to below zero: 0.05 is five points.
    pub vol_moves: &'a [f64],
    /// Years from now.
    pub times: &'a [f64],
}

impl Scenarios<'_> {
    /// What [`Scenarios::count`] requires, in words.
    pub const LIMITS: &'static str = "a ladder has at most 10000 scenarios, with no fall of the spot beyond 100% and no time in the past";

    /// How many there are, if they are within the limits.
    pub fn count(&self) -> Result<usize, Error> {
        let lists = [
            (self.spot_moves, -1.0..=100.0),
            (self.vol_moves, -10.0..=10.0),
            (self.times, 0.0..=100.0),
        ];
        let count = lists.iter().fold(1usize, |count, (list, _)| count.saturating_mul(list.len()));
        let is_possible =
            lists.iter().all(|(list, limits)| list.iter().all(|value| limits.contains(value)));
        ensure(is_possible && count <= MAX_SCENARIOS, Error::InvalidArgument).map(|()| count)
    }
}

/// What is likely to happen to a position within a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Nothing.
    Hold,
    /// It is long, and best exercised.
    Exercise,
    /// It is short, and its holder does best to exercise.
    Assigned,
}

impl Action {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        ["hold", "exercise", "assigned"][self as usize]
    }
}

/// A position's risk, in a desk's units.
#[derive(Clone, Debug, PartialEq)]
pub struct PositionRisk {
    /// In the order of [`PositionRisk::FIGURES`]. All add over the positions of one underlying.
    pub figures: [f64; 8],
    /// Whether it is exercised tonight or expires in the money within a day.
    pub action: Action,
    /// What its holder loses by not exercising then.
    pub at_stake: f64,
    /// Its profit in each scenario, with the spot's move changing fastest and the time slowest.
    pub profits: Vec<f64>,
}

impl PositionRisk {
    /// The value; delta in shares and in money; the change in that money for a move of 1%; vega for a vol
    /// point; theta for a calendar day; and the rhos for a percentage point.
    pub const FIGURES: [&str; 8] =
        ["value", "delta", "cash_delta", "cash_gamma", "vega", "theta", "rho", "dividend_rho"];
}

impl Engine {
    /// A position's risk under Black-Scholes, with its profit in each scenario by full repricing.
    ///
    /// A dividend that is paid on the way to a scenario comes off its spot, and goes to the shares' holder.
    /// An American call is first exercised for it, if that is better. Nothing is financed.
    pub fn risk(
        &self,
        position: &Position<'_>,
        scenarios: &Scenarios<'_>,
    ) -> Result<PositionRisk, Error> {
        in_default_float_mode(|| {
            let Position { contract, market, quantity: shares } = *position;
            let mut profits = Vec::with_capacity(scenarios.count()?);
            Input::Quantity.check(shares)?;
            ensure(market.is_black_scholes(), Error::NeedsVol)?;
            let (greeks, spot) = (self.greeks(&contract, &market)?.greeks, market.spot);
            let is_linear = contract == Contract::SHARE;
            let figures = [
                if is_linear && market.future { 0.0 } else { greeks.price },
                greeks.delta,
                greeks.delta * spot,
                greeks.gamma * spot * spot / 100.0,
                greeks.vega / 100.0,
                greeks.theta * A_DAY,
                greeks.rho / 100.0,
                greeks.dividend_rho / 100.0,
            ];
            let spots: Vec<_> =
                scenarios.spot_moves.iter().map(|share| spot * (1.0 + share)).collect();
            for &time in scenarios.times {
                let later = Later::new(&contract, &market, time);
                for &vol_move in scenarios.vol_moves {
                    let prices = match is_linear {
                        true => spots.clone(),
                        false => self.prices_later(&later, &spots, vol_move)?,
                    };
                    // Where nothing has moved, a ladder's own small error would show as a profit.
                    let is_today = |moved: f64| time == 0.0 && vol_move == 0.0 && moved == spot;
                    let profit = |(price, &moved): (f64, &f64)| {
                        if is_today(moved) { 0.0 } else { (price - greeks.price) * shares }
                    };
                    profits.extend(prices.into_iter().zip(&spots).map(profit));
                }
            }
            let at_stake = if is_linear {
                0.0
            } else {
                self.cost_of_waiting(&contract, &market)? * shares.abs()
            };
            let action = match at_stake > 0.0 {
                true if shares > 0.0 => Action::Exercise,
                true => Action::Assigned,
                false => Action::Hold,
            };
            let figures = if is_linear {
                std::array::from_fn(|k| if k < 3 { figures[k] } else { 0.0 })
            } else {
                figures
            };
            let figures = figures.map(|figure| figure * shares);
            ensure(figures.iter().chain(&profits).all(|value| value.is_finite()), Error::Overflow)?;
            Ok(PositionRisk { figures, action, at_stake, profits })
        })
    }

    /// What the holder of one option loses by not exercising within a day, or zero.
    fn cost_of_waiting(&self, contract: &Contract, market: &Market<'_>) -> Result<f64, Error> {
        let payoff = contract.payoff(market.spot);
        if payoff == 0.0 || contract.expiry < A_DAY * (1.0 - 1e-9) {
            return Ok(payoff);
        } else if contract.exercise == Exercise::European {
            return Ok(0.0);
        }
        Ok(self.evaluate(contract, market, &[Output::WaitingCost])?.values[Output::WaitingCost]
            .max(0.0))
    }

    /// An option's price some time on, for each spot before any dividends on the way.
    fn prices_later(
        &self,
        later: &Later<'_>,
        spots: &[f64],
        vol_move: f64,
    ) -> Result<Vec<f64>, Error> {
        let (contract, market) = later.option();
        let market = Market { vol: (market.vol + vol_move).max(0.0), ..market };
        let after: Vec<_> = spots.iter().map(|&spot| later.ex_dividend(spot)).collect();
        let price = |(held, &spot): (Result<super::Evaluation, Error>, &f64)| {
            let early =
                if contract.exercise == Exercise::American { contract.payoff(spot) } else { 0.0 };
            Ok(held?.values[Output::Price].max(early))
        };
        self.ladder(&contract, &market, &after, &[Output::Price])
            .into_iter()
            .zip(spots)
            .map(price)
            .collect()
    }
}
