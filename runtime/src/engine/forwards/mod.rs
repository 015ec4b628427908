//! Each expiry's forward, from the calls and puts that share a strike.
//!
//! For Europeans a call less a put is discount × (forward − strike), a line that gives both. Americans have
//! no such parity, so theirs is the forward at which calls and puts near the money have the same vols.

mod line;

use std::collections::BTreeMap;

use bsnn_core::{Error, ensure, in_default_float_mode};
use line::{Line, Reading};

use super::Engine;
use super::pricing::collected;
use super::query::{Contract, Exercise, Market, OptionType, Query};

/// How far the quotes' own rate is expected to be from the market's. At an expiry of days they say little
/// of it, and the result then stays near the market's.
const RATE_DOUBT: f64 = 0.03;
/// A forward with a larger standard error than this share of itself is not fixed.
const LOOSEST: f64 = 0.0025;
/// As shares of the strike: how far off a price with no spread is taken to be, and the least for one with.
const WIDTHS: [f64; 2] = [5e-4, 2e-6];
/// How many strikes nearest the money give an American's forward.
const NEAR_THE_MONEY: usize = 16;
const MAX_STEPS: usize = 25;
/// The search ends after a step in the forward's logarithm of this size, which leaves about its square.
const LAST_STEP: f64 = 1e-4;

/// An option with its bid and its ask. For a lone price, give it as both.
#[derive(Clone, Copy, Debug)]
pub struct TwoSided<'a> {
    /// The option.
    pub contract: Contract,
    /// Its market, whose vol and Heston parameters are not read. A European's spot may be zero, for unknown.
    pub market: Market<'a>,
    /// The bid.
    pub bid: f64,
    /// The ask.
    pub ask: f64,
}

/// What the quotes of one expiry say of its carry.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Forward {
    /// The price agreed today for a share at expiry.
    pub forward: f64,
    /// The zero rate to expiry: the quotes' own for Europeans, and the market's for Americans.
    pub rate: f64,
    /// The zero yield or borrow cost that gives the forward, beside the market's dividends. NaN for a
    /// future or an unknown spot: use the forward as a future's price.
    pub dividend_yield: f64,
    /// What to add to the market's rate, to move it and any curve to `rate`.
    pub rate_shift: f64,
    /// The same for the yield.
    pub yield_shift: f64,
    /// The forward's standard error.
    pub forward_error: f64,
    /// The rate's, or NaN if it is the market's.
    pub rate_error: f64,
    /// How many strikes it rests on.
    pub strikes: u32,
    /// How many have bids and asks that rule it out.
    pub stale: u32,
}

impl Forward {
    /// The market that it was implied in, moved to agree with it.
    pub fn applied_to<'a>(&self, market: &Market<'a>) -> Market<'a> {
        let Market { vol, heston, parameters, rate_curve, vol_curve, .. } = *market;
        let rate = market.rate + self.rate_shift;
        if self.dividend_yield.is_nan() {
            Market {
                spot: self.forward,
                future: true,
                rate,
                vol,
                heston,
                parameters,
                rate_curve,
                vol_curve,
                ..Market::default()
            }
        } else {
            Market { rate, dividend_yield: market.dividend_yield + self.yield_shift, ..*market }
        }
    }
}

/// The call and the put of one strike: the middle of each one's market, and half its width.
#[derive(Clone, Copy)]
struct Pair {
    strike: f64,
    middles: [f64; 2],
    widths: [f64; 2],
}

impl Pair {
    fn gap(&self) -> f64 {
        self.middles[0] - self.middles[1]
    }
}

/// The strikes at which both types have a market, nearest the money first.
fn pairs(quotes: &[TwoSided<'_>]) -> Vec<Pair> {
    let mut strikes = BTreeMap::new();
    for &TwoSided { contract, bid, ask, .. } in quotes {
        if bid > 0.0
            && bid <= ask
            && ask.is_finite()
            && contract.strike > 0.0
            && contract.strike.is_finite()
        {
            let empty = Pair {
                strike: contract.strike,
                middles: [f64::NAN; 2],
                widths: [f64::INFINITY; 2],
            };
            let (pair, side) = (
                strikes.entry(contract.strike.to_bits()).or_insert(empty),
                contract.option_type as usize,
            );
            let width = (0.5 * (ask - bid)).max(contract.strike * WIDTHS[usize::from(ask > bid)]);
            if width < pair.widths[side] {
                (pair.middles[side], pair.widths[side]) = (0.5 * (bid + ask), width);
            }
        }
    }
    let mut pairs: Vec<_> = strikes.into_values().filter(|pair| pair.gap().is_finite()).collect();
    pairs.sort_by(|a, b| a.gap().abs().total_cmp(&b.gap().abs()));
    pairs
}

/// The market's mean rate and yield to expiry, and its forward.
fn carry(contract: &Contract, market: &Market<'_>) -> Result<[f64; 3], Error> {
    let route = Query::new(contract, market)?.route();
    Ok(route.as_claim(|claim| [claim.option.rate, claim.option.dividend_yield, claim.forward()]))
}

/// The market with its forward about e^`growth` times as high.
fn grown<'a>(market: &Market<'a>, expiry: f64, growth: f64) -> Market<'a> {
    match market.future {
        true => Market { spot: market.spot * growth.exp(), ..*market },
        false => Market { dividend_yield: market.dividend_yield - growth / expiry, ..*market },
    }
}

/// The market with exactly this forward. Cash dividends grow at the yield too, so it takes a few steps.
fn with_forward<'a>(
    contract: &Contract,
    mut market: Market<'a>,
    forward: f64,
) -> Result<Market<'a>, Error> {
    let miss = |market: &Market<'_>| Ok::<_, Error>((forward / carry(contract, market)?[2]).ln());
    for _ in 0..MAX_STEPS {
        let here = miss(&market)?;
        if here.abs() < 1e-13 {
            return Ok(market);
        }
        let slope = (here - miss(&grown(&market, contract.expiry, 1e-6))?) / 1e-6;
        ensure((here / slope).is_finite(), Error::ForwardUndetermined)?;
        market = grown(&market, contract.expiry, here / slope);
    }
    Err(Error::ForwardUndetermined)
}

impl Engine {
    /// The forward of one expiry. The quotes must share their expiry, exercise style and market; the first
    /// one's are read. Those with no bid or with a crossed market, and a minority of stale ones, do not count.
    pub fn implied_forward(&self, quotes: &[TwoSided<'_>]) -> Result<Forward, Error> {
        in_default_float_mode(|| {
            let (first, pairs) = (quotes.first().ok_or(Error::ForwardUndetermined)?, pairs(quotes));
            let contract = Contract { strike: 1.0, ..first.contract };
            let given = first.market.without_model();
            let ([given_rate, given_yield, _], expiry) =
                (carry(&contract, &given)?, contract.expiry);
            ensure(pairs.len() >= 2 && expiry > 0.0, Error::ForwardUndetermined)?;

            let is_european = contract.exercise == Exercise::European;
            let pairs =
                if is_european { &pairs } else { &pairs[..pairs.len().min(NEAR_THE_MONEY)] };
            let (centre, discount) = (pairs[0].strike, (-given_rate * expiry).exp());
            let reading = |pair: &Pair| Reading {
                x: centre - pair.strike,
                y: pair.gap() - discount * (centre - pair.strike),
                width: pair.widths[0] + pair.widths[1],
            };
            let freedom = if is_european { RATE_DOUBT * expiry * discount } else { 1e-12 };
            let parity = line::fit(&pairs.iter().map(reading).collect::<Vec<_>>(), freedom)
                .ok_or(Error::ForwardUndetermined)?;
            let fitted = discount + parity.slope;
            let forward = centre + parity.level / fitted;
            ensure(fitted > 0.0 && forward > 0.0, Error::ForwardUndetermined)?;

            let rate_shift = if is_european { (discount / fitted).ln() / expiry } else { 0.0 };
            let unknown_spot = is_european && given.spot == 0.0;
            let market = match unknown_spot {
                true => Market { spot: forward, future: true, ..Market::default() },
                false => with_forward(
                    &contract,
                    Market { rate: given.rate + rate_shift, ..given },
                    forward,
                )?,
            };
            let (market, line, count) = if is_european {
                (market, parity, pairs.len())
            } else {
                self.match_vols(&contract, market, pairs)?
            };
            let [_, dividend_yield, forward] = carry(&contract, &market)?;
            let forward_error = line.errors[0] * if is_european { fitted.recip() } else { forward };
            ensure(
                line.agreeing >= 2
                    && 2 * line.agreeing > count
                    && forward_error <= LOOSEST * forward,
                Error::ForwardUndetermined,
            )?;
            let dividend_yield = if market.future { f64::NAN } else { dividend_yield };
            Ok(Forward {
                forward,
                rate: given_rate + rate_shift,
                dividend_yield,
                rate_shift,
                yield_shift: dividend_yield - given_yield,
                forward_error,
                rate_error: if is_european { line.errors[1] / fitted / expiry } else { f64::NAN },
                strikes: line.used as u32,
                stale: (count - line.agreeing) as u32,
            })
        })
    }

    /// For each quote of one underlying's chain, the forward of its expiry.
    pub fn implied_forwards(
        &self,
        chain: &[Result<TwoSided<'_>, Error>],
    ) -> Vec<Result<Forward, Error>> {
        collected(chain.len(), |forwards| {
            let mut expiries = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
            for (row, quote) in chain.iter().enumerate() {
                match *quote {
                    Ok(quote @ TwoSided { contract, market, .. }) => {
                        let key = (
                            contract.expiry.to_bits(),
                            contract.exercise as u8,
                            market.spot.to_bits(),
                        );
                        let (rows, quotes) = expiries.entry(key).or_default();
                        rows.push(row);
                        quotes.push(quote);
                    }
                    Err(error) => forwards[row] = Err(error),
                }
            }
            for (rows, quotes) in expiries.into_values() {
                let forward = self.implied_forward(&quotes);
                rows.into_iter().for_each(|row| forwards[row] = forward);
            }
        })
    }

    /// Newton's method on the forward and a vol for each strike. Each strike says how far to move the
    /// forward, and the step is the level of the line through those. Also gives how many strikes had a say.
    fn match_vols<'a>(
        &self,
        contract: &Contract,
        mut market: Market<'a>,
        pairs: &[Pair],
    ) -> Result<(Market<'a>, Line, usize), Error> {
        let of = |pair: &Pair, side: usize| Contract {
            option_type: OptionType::ALL[side],
            strike: pair.strike,
            ..*contract
        };
        // To start, the vol of the cheaper of the two as a European with this forward.
        let [rate, _, forward] = carry(contract, &market)?;
        let start = |pair: &Pair| {
            let side = usize::from(pair.gap() > 0.0);
            let future = Market { spot: forward, rate, future: true, ..Market::default() };
            let european = Contract { exercise: Exercise::European, ..of(pair, side) };
            Some((*pair, self.implied_vol(&european, &future, pair.middles[side]).ok()?))
        };
        let mut strikes: Vec<_> = pairs.iter().filter_map(start).collect();
        for step in 0..MAX_STEPS {
            let (mut readings, mut slopes) = (Vec::new(), Vec::new());
            for (pair, vol) in &strikes {
                let [call, put] = [0, 1].map(|side| {
                    let greeks =
                        self.greeks(&of(pair, side), &Market { vol: *vol, ..market })?.greeks;
                    let by_growth = if market.future {
                        greeks.delta * market.spot
                    } else {
                        -greeks.dividend_rho / contract.expiry
                    };
                    Ok::<_, Error>([
                        pair.middles[side] - greeks.price,
                        greeks.vega,
                        by_growth,
                        pair.widths[side],
                    ])
                });
                let [
                    [miss, vega, growth, width],
                    [other_miss, other_vega, other_growth, other_width],
                ] = [call?, put?];
                // An option that is exercised now says nothing of the forward, and leaves this at zero.
                let leverage = other_vega * growth - vega * other_growth;
                if leverage > 0.0 {
                    let y = (other_vega * miss - vega * other_miss) / leverage;
                    readings.push(Reading {
                        x: 0.0,
                        y,
                        width: (other_vega * width + vega * other_width) / leverage,
                    });
                }
                slopes.push([miss + other_miss, vega + other_vega, growth + other_growth]);
            }
            let line = line::fit(&readings, 1.0).ok_or(Error::ForwardUndetermined)?;
            let growth = line.level.clamp(-0.1, 0.1);
            market = grown(&market, contract.expiry, growth);
            if step > 0 && growth.abs() < LAST_STEP {
                return Ok((market, line, readings.len()));
            }
            for ((_, vol), [miss, vega, by_growth]) in strikes.iter_mut().zip(slopes) {
                *vol = (*vol + (miss - by_growth * growth) / vega).max(0.5 * *vol).min(2.0 * *vol);
            }
        }
        Err(Error::ForwardUndetermined)
    }
}
