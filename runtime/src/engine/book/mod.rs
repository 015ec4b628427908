//! One no-trade band for a whole book.

mod summary;

use bsnn_core::{Error, Input, Task, ensure, in_default_float_mode};
use bsnn_kernel::family::Family;
use bsnn_kernel::family::book_hedging::BookBox;
use bsnn_solvers::Curve;
use smallvec::{SmallVec, smallvec};
pub use summary::{Motion, summarise};

use super::Engine;
use super::answer::{GREEKS, Method};
use super::gate::Route;
use super::hedge::Band;
use super::query::{Checked, Contract, Market, Query};
use super::queue::one;

/// The most legs in a book.
pub const MAX_LEGS: usize = 100_000;
/// A book of up to this many legs allocates nothing.
const FEW: usize = 32;
/// A period with less variance than this, such as a weekend on a vol curve, is taken to have this much.
const LEAST_PERIOD: f64 = 1e-14;

/// A position in an option, or with [`Contract::SHARE`] in shares that are not part of the hedge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leg {
    /// The option. It settles by delivery.
    pub contract: Contract,
    /// Its own implied vol.
    pub vol: f64,
    /// How many are held, each on one share; negative if short.
    pub quantity: f64,
}

/// How a book is hedged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trading {
    /// The cost of a trade, as a share of its value: 0.001 is 10 bp.
    pub cost: f64,
    /// The cost of trading one share, in money, on top of that.
    pub cost_per_share: f64,
    /// The hedger's absolute risk aversion, for the whole book, per unit of today's money. One who would pay
    /// P to shed a risk of standard deviation D has 2P/D².
    pub risk_aversion: f64,
    /// Years between chances to trade.
    pub rebalance: f64,
    /// The vol at which the underlying moves, or zero for the legs' mean, weighted by the size of their vegas.
    pub path_vol: f64,
    /// Shares held now as the hedge.
    pub position: f64,
}

/// Options on one underlying, and how they are hedged.
#[derive(Clone, Copy, Debug)]
pub struct Book<'a> {
    /// Up to [`MAX_LEGS`].
    pub legs: &'a [Leg],
    /// The market. Its vol is not read, and it may not have Heston's parameters or others.
    pub market: Market<'a>,
    /// The costs, and the hedger.
    pub trading: Trading,
}

/// A book's band, and what it is built around.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BookBand {
    /// The band, in shares.
    pub band: Band,
    /// The shares that would leave the book with no delta.
    pub delta_hedge: f64,
    /// The book's gamma.
    pub gamma: f64,
    /// The legs' value.
    pub value: f64,
    /// The path's vol, as given or as found.
    pub path_vol: f64,
    /// `Exact` if no option is left, and otherwise `Network`.
    pub method: Method,
}

/// The risk aversion of one who would pay this much money to shed a risk with this standard deviation.
pub fn risk_aversion(would_pay: f64, to_shed: f64) -> Result<f64, Error> {
    let aversion = 2.0 * would_pay / (to_shed * to_shed);
    ensure(to_shed > 0.0, Error::InvalidRiskAversion)
        .and(Input::RiskAversion.check(aversion))
        .map(|()| aversion)
}

impl Book<'_> {
    /// Years to the last expiry.
    pub fn life(&self) -> f64 {
        self.legs.iter().fold(0.0, |last, leg| leg.contract.expiry.max(last))
    }

    /// The variance until each time of a path with this vol over the book's life. A vol curve says how it is spread.
    pub(crate) fn variance(&self, vol: f64) -> impl Fn(f64) -> f64 {
        let curve =
            (!self.market.vol_curve.is_empty()).then(|| Curve::of_vols(self.market.vol_curve));
        let level = vol * vol / curve.map_or(1.0, |curve| curve.mean(self.life()));
        move |time| level * time * curve.map_or(1.0, |curve| curve.mean(time))
    }
}

impl Trading {
    fn check(&self) -> Result<(), Error> {
        Input::Cost.check(self.cost)?;
        Input::CostPerShare.check(self.cost_per_share)?;
        Input::RiskAversion.check(self.risk_aversion)?;
        Input::Rebalance.check(self.rebalance)?;
        Input::PathVol.check(self.path_vol)?;
        Input::Position.check(self.position)
    }

    /// Both costs, as a share of the value traded.
    pub fn cost_at(&self, spot: f64) -> f64 {
        self.cost + if self.cost_per_share > 0.0 { self.cost_per_share / spot } else { 0.0 }
    }
}

impl Engine {
    /// The band of positions inside which not to trade. With no option left, risk never ends, and the band is
    /// the delta hedge itself. A policy has no fallback: outside its box the error names the input.
    pub fn hedge_book(&self, book: &Book<'_>) -> Result<BookBand, Error> {
        in_default_float_mode(|| {
            let model = self.model(Family::BookHedging).ok_or(Error::NoModel)?;
            let (mut hedged, gammas) = self.delta_hedge(book)?;
            let (Book { legs, market, trading }, path_vol) = (book, hedged.path_vol);
            let last = book.life();
            if last == 0.0 {
                return Ok(hedged);
            }
            let variance = book.variance(path_vol);
            let period = variance(trading.rebalance.min(last)).max(LEAST_PERIOD);
            let unit = trading.risk_aversion * market.spot.max(1e-100);
            let carry = match Query::of_checked(&Contract::SHARE, market).route() {
                Route::Flat(flat) => Some(flat.option.rate - flat.option.dividend_yield),
                _ => None,
            };
            let motion = |(leg, gamma): (&Leg, &f64)| {
                let expiry = leg.contract.expiry;
                let own = leg.vol * leg.vol * expiry;
                let d1 = match *gamma == 0.0 {
                    true => 0.0,
                    false => (log_moneyness(&leg.contract, market, carry) + 0.5 * own) / own.sqrt(),
                };
                Motion::new(
                    -leg.quantity * gamma * market.spot * unit,
                    d1,
                    own,
                    variance(expiry),
                    period,
                )
            };
            let mut motions = SmallVec::<[_; FEW]>::with_capacity(legs.len());
            motions.extend(legs.iter().zip(&gammas).map(motion));
            let summary = summarise(&motions, trading.cost_at(market.spot), period);
            model.problem().domain::<BookBox>().admit(&summary)?;
            let offsets: [f64; 2] = one(&summary.to_array(), |rows| {
                model.evaluator().run(self.instructions, Task::Value, rows)
            });
            let [lower, upper] = offsets.map(|offset| hedged.delta_hedge + offset / unit);
            ensure(lower.is_finite() && upper.is_finite(), Error::Overflow)?;
            hedged.band = Band { lower, upper, target: trading.position.clamp(lower, upper) };
            Ok(BookBand { method: Method::Network, ..hedged })
        })
    }

    /// The book with a band of no width, and each leg's gamma. The float mode must be the default one.
    pub(crate) fn delta_hedge(
        &self,
        book: &Book<'_>,
    ) -> Result<(BookBand, SmallVec<[f64; FEW]>), Error> {
        let Book { legs, market, trading } = *book;
        ensure(legs.len() <= MAX_LEGS, Error::TooManyLegs)?;
        ensure(market.is_black_scholes(), Error::NeedsVol)?;
        trading.check().and(Input::Spot.check(market.spot))?;
        let mut checked = Checked::default();
        let query = |leg: &Leg| {
            let row = Input::Quantity
                .check(leg.quantity)
                .map(|()| (leg.contract, Market { vol: leg.vol, ..market }));
            Query::of_row(row, &mut checked)
        };
        // Summed afterwards, in the legs' order, so that the bits do not depend on how they were batched.
        let mut quotes: SmallVec<[_; FEW]> = smallvec![Err(Error::Internal); legs.len()];
        self.answer_each(GREEKS, &mut legs.iter().map(query), &mut |place, answer| {
            quotes[place] =
                answer.map(|([price, delta, gamma, vega, ..], _)| [price, delta, gamma, vega]);
        });
        let ([mut value, mut delta, mut gamma, mut vols, mut weights], mut gammas) =
            ([0.0; 5], SmallVec::with_capacity(legs.len()));
        for (leg, quote) in legs.iter().zip(quotes) {
            let [price, slope, bend, vega] = quote?;
            (value, delta, gamma) = (
                value + leg.quantity * price,
                delta + leg.quantity * slope,
                gamma + leg.quantity * bend,
            );
            // Far from every strike no leg has a vega, and all count alike.
            let weight =
                if leg.contract.expiry > 0.0 { (leg.quantity * vega).abs() + 1e-200 } else { 0.0 };
            (vols, weights) = (vols + weight * leg.vol, weights + weight);
            gammas.push(bend);
        }
        ensure((value + delta + gamma + vols).is_finite(), Error::Overflow)?;
        let (hedge, found) = (0.0 - delta, if weights > 0.0 { vols / weights } else { 0.0 });
        let hedged = BookBand {
            band: Band { lower: hedge, upper: hedge, target: hedge },
            delta_hedge: hedge,
            gamma,
            value,
            path_vol: if trading.path_vol > 0.0 { trading.path_vol } else { found },
            method: Method::Exact,
        };
        Ok((hedged, gammas))
    }
}

/// ln(forward/strike) of a checked option, given the rate at which the forward grows if the market is flat.
#[inline(always)]
fn log_moneyness(contract: &Contract, market: &Market<'_>, carry: Option<f64>) -> f64 {
    let Some(carry) = carry else {
        let forward = Query::of_checked(contract, market).route().as_claim(|claim| claim.forward());
        return (forward.max(1e-3 * market.spot) / contract.strike).ln();
    };
    (market.spot / contract.strike).ln() + carry * contract.expiry
}
