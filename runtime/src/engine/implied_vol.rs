//! Implied vol: the inverse of whichever function prices the query.

use bsnn_core::option::Vanilla;
use bsnn_core::{Error, Input, Range, ensure, in_default_float_mode};
use bsnn_kernel::family::surface::SurfaceBox;
use bsnn_solvers::{self as solvers, Claim, MAX_LATTICE_DEVIATION};
use implied_vol::{DefaultSpecialFn, ImpliedBlackVolatility};

use super::Engine;
use super::answer::PRICE;
use super::gate::{Flat, Formula};
use super::pricing::collected;
use super::query::{Checked, Contract, Market, Query, Row};
use super::vol_search::{Search, Step};

const MAX_VOL: f64 = Input::Vol.limits().high;

/// Searches that a batch advances together, so that their prices fill the kernel's blocks.
const GROUP: usize = 64;

/// As shares of max(spot, strike), how near a limit a price may be and still be told from it: by a
/// closed form, and by a method whose rounding is that of an f32 network.
const EXACT_RESOLUTION: f64 = 4.0 * f64::EPSILON;
const NUMERICAL_RESOLUTION: f64 = 1e-10;

enum Start {
    Found(f64),
    Search(Search),
}

impl Engine {
    /// The Black-Scholes vol at which [`Engine::price`] gives `price`. The market's own vol and Heston
    /// parameters are not used.
    #[inline]
    pub fn implied_vol(
        &self,
        contract: &Contract,
        market: &Market<'_>,
        price: f64,
    ) -> Result<f64, Error> {
        in_default_float_mode(|| {
            self.invert(without_vol(Ok((*contract, *market)), &mut Checked::default())?, price)
        })
    }

    /// The implied vol of each option at its price, with the same bits as alone.
    pub fn implied_vol_batch(
        &self,
        quotes: &[(Contract, Market<'_>, f64)],
    ) -> Vec<Result<f64, Error>> {
        let rows = quotes.iter().map(|&(contract, market, price)| (Ok((contract, market)), price));
        collected(quotes.len(), |vols| self.implied_vol_each(rows, |row, vol| vols[row] = vol))
    }

    /// [`Engine::implied_vol_batch`] in the manner of [`Engine::price_each`].
    pub fn implied_vol_each<'a>(
        &self,
        mut rows: impl Iterator<Item = (Row<'a>, f64)>,
        mut emit: impl FnMut(usize, Result<f64, Error>),
    ) {
        in_default_float_mode(|| match rows.size_hint() {
            // A lone row should not pay for setting up a group.
            (_, Some(1)) => rows.for_each(|(row, price)| {
                emit(
                    0,
                    without_vol(row, &mut Checked::default())
                        .and_then(|query| self.invert(query, price)),
                )
            }),
            _ => self.invert_each(&mut rows, &mut emit),
        });
    }

    /// The vols of each row's bid, middle and ask, for about the time of two lone ones: where a price takes a
    /// solver, the sides start from what the middle's search has seen. They agree with lone calls to the search's
    /// tolerance. A price may be NaN, for none.
    pub fn implied_spread_each<'a>(
        &self,
        rows: impl Iterator<Item = Result<(Contract, Market<'a>, [f64; 3]), Error>>,
        mut emit: impl FnMut(usize, [Result<f64, Error>; 3]),
    ) {
        in_default_float_mode(|| {
            let (mut by_formula, mut checked) = (Vec::new(), Checked::default());
            for (index, row) in rows.enumerate() {
                match row.and_then(|(contract, market, prices)| {
                    Ok((without_vol(Ok((contract, market)), &mut checked)?, prices))
                }) {
                    Ok((query, prices))
                        if query
                            .route()
                            .as_claim(|claim| query.route().flat().folded(claim))
                            .is_none() =>
                    {
                        let mut seen = Vec::new();
                        let [middle, bid, ask] =
                            [1, 0, 2].map(|side| self.invert_after(query, prices[side], &mut seen));
                        emit(index, [bid, middle, ask]);
                    }
                    Ok(_) => by_formula.extend(row.map(|row| (index, row))),
                    Err(error) => emit(index, [Err(error); 3]),
                }
            }
            let mut vols = vec![[Err(Error::InvalidPrice); 3]; by_formula.len()];
            for side in
                (0..3).filter(|&side| by_formula.iter().any(|(_, row)| !row.2[side].is_nan()))
            {
                let mut quotes = by_formula
                    .iter()
                    .map(|&(_, (contract, market, prices))| (Ok((contract, market)), prices[side]));
                self.invert_each(&mut quotes, &mut |row, vol| vols[row][side] = vol);
            }
            by_formula.iter().zip(vols).for_each(|((index, _), vols)| emit(*index, vols));
        });
    }

    /// A search that knows the vols and prices that are `seen`, and adds its own trials.
    fn invert_after(
        &self,
        query: Query<'_>,
        price: f64,
        seen: &mut Vec<(f64, f64)>,
    ) -> Result<f64, Error> {
        let mut search = match self.start(&query, price)? {
            Start::Found(vol) => return Ok(vol),
            Start::Search(search) => search,
        };
        let mut step = search.recall(seen);
        loop {
            if let Step::Done(result) = step {
                return result;
            }
            let ([price], _) = self.answer(PRICE, &query.at_vol(search.trial()))?;
            seen.push((search.trial(), price));
            step = search.observe(price);
        }
    }

    fn invert(&self, query: Query<'_>, price: f64) -> Result<f64, Error> {
        let mut search = match self.start(&query, price)? {
            Start::Found(vol) => return Ok(vol),
            Start::Search(search) => search,
        };
        loop {
            let ([price], _) = self.answer(PRICE, &query.at_vol(search.trial()))?;
            if let Step::Done(result) = search.observe(price) {
                return result;
            }
        }
    }

    fn invert_each<'a>(
        &self,
        rows: &mut dyn Iterator<Item = (Row<'a>, f64)>,
        emit: &mut dyn FnMut(usize, Result<f64, Error>),
    ) {
        let (mut rows, mut checked) = (rows.enumerate().fuse(), Checked::default());
        let mut open: [Option<(usize, Query<'a>, Search)>; GROUP] = [const { None }; GROUP];
        loop {
            for slot in &mut open {
                while slot.is_none()
                    && let Some((row, (query, price))) = rows.next()
                {
                    match without_vol(query, &mut checked)
                        .and_then(|query| Ok((query, self.start(&query, price)?)))
                    {
                        Ok((query, Start::Search(search))) => *slot = Some((row, query, search)),
                        Ok((_, Start::Found(vol))) => emit(row, Ok(vol)),
                        Err(error) => emit(row, Err(error)),
                    }
                }
            }
            if open.iter().all(Option::is_none) {
                return;
            }
            let mut prices = [Err(Error::Internal); GROUP];
            let trials =
                open.iter().flatten().map(|(_, query, search)| Ok(query.at_vol(search.trial())));
            self.answer_each(PRICE, &mut { trials }, &mut |place, answer| {
                prices[place] = answer.map(|([price], _)| price)
            });
            for (slot, price) in open.iter_mut().filter(|slot| slot.is_some()).zip(prices) {
                if let Some((row, _, search)) = slot
                    && let Step::Done(result) = price
                        .map_or_else(|error| Step::Done(Err(error)), |price| search.observe(price))
                {
                    emit(*row, result);
                    *slot = None;
                }
            }
        }
    }

    /// Refuses a price that no single vol gives, and otherwise answers or sets up the search.
    fn start(&self, query: &Query<'_>, price: f64) -> Result<Start, Error> {
        ensure(price.is_finite(), Error::InvalidPrice)?;
        let route = query.route();
        route.as_claim(|claim| self.start_claim(query, claim, route.flat().folded(claim), price))
    }

    #[inline(always)]
    fn start_claim(
        &self,
        query: &Query<'_>,
        claim: &Claim<'_>,
        flat: Option<Flat<'_>>,
        price: f64,
    ) -> Result<Start, Error> {
        let (option, formula) = (&claim.option, flat.map(|flat| self.formula(&flat)));
        let exact = formula == Some(Formula::BLACK);
        let network = formula
            .and_then(|formula| self.surface(formula))
            .map(|model| model.problem().domain::<SurfaceBox>().vol);

        let (certain, ceiling) = (solvers::certain_price(claim, 0.0), claim.ceiling());
        let ceiling = if option.expiry > 0.0 && option.spot > 0.0 { ceiling } else { certain };
        let resolution = option.spot.max(option.strike)
            * if exact { EXACT_RESOLUTION } else { NUMERICAL_RESOLUTION };
        // Out of the money, nothing cancels, and the tiniest price still has all its digits.
        let floor_resolution = if certain > 0.0 { resolution } else { 0.0 };
        let paid = if flat.is_some() { 0.0 } else { claim.cash_paid() };
        let needs_lattice =
            flat.is_none_or(|flat| flat.may_exercise_early() && option.as_put().rate < 0.0);
        let highest = if needs_lattice {
            MAX_VOL.min(0.999 * MAX_LATTICE_DEVIATION / option.expiry.sqrt())
        } else {
            MAX_VOL
        };
        // A put on a share that its dividends may bankrupt first gets cheaper as vol rises.
        let may_dip =
            option.sign < 0.0 && paid * (paid + option.strike) > 0.05 * option.spot * option.spot;
        if may_dip && price < certain - floor_resolution && option.spot > 0.0 {
            return self.start_in_dip(query, price, highest);
        }
        ensure(price >= certain - floor_resolution, Error::PriceTooLow)?;
        ensure(price <= ceiling + resolution, Error::PriceTooHigh)?;
        ensure(
            price > certain + floor_resolution && price < ceiling - EXACT_RESOLUTION * ceiling,
            Error::VolUndetermined,
        )?;

        // The European with the same forward: exact if there is nothing more to the option, else a guess.
        let european = flat.map_or_else(
            || {
                let kept: f64 = claim.ex_dates.iter().map(|date| date.kept).product();
                Vanilla { spot: (option.spot - paid) * kept, ..*option }
            },
            |flat| flat.option,
        );
        let guess = black_vol(&european, price);
        if let Some(vol) = guess.filter(|_| exact) {
            return ensure(vol <= MAX_VOL, Error::PriceTooHigh).map(|()| Start::Found(vol));
        }
        let vol = guess.unwrap_or(1.0).min(highest);
        let vega = solvers::european(&Vanilla { vol, ..european }).vega;
        Ok(Start::Search(Search::new(
            price,
            certain,
            (vol, vega),
            highest,
            network.unwrap_or(Range::new(0.0, highest)),
        )))
    }

    /// Looks, by golden sections in the vol's logarithm, for a vol that gives less than a price which is under
    /// the one at zero vol. Above it the price rises to its ceiling, and so through a root.
    #[cold]
    fn start_in_dip(&self, query: &Query<'_>, price: f64, highest: f64) -> Result<Start, Error> {
        const GOLDEN: f64 = 0.618;
        let unit = query.contract.expiry.sqrt().recip().min(highest / 8.0);
        let at = |log: f64| {
            self.answer(PRICE, &query.at_vol(unit * log.exp())).map(|([price], _)| (log, price))
        };
        let (mut low, mut high) = (-5.0, 2.0);
        let mut best = at(low + GOLDEN * (high - low))?;
        for _ in 0..20 {
            if best.1 < price {
                let vol = unit * best.0.exp();
                return Ok(Start::Search(Search::above(vol, price, best.1, highest)));
            }
            let other = at(low + high - best.0)?;
            let (left, right) = if other.0 < best.0 { (other, best) } else { (best, other) };
            // At low vols the price is level, and the dip is further on.
            if left.1 < right.1 - NUMERICAL_RESOLUTION * price {
                (high, best) = (right.0, left)
            } else {
                (low, best) = (left.0, right)
            }
        }
        Err(Error::PriceTooLow)
    }
}

#[inline]
fn without_vol<'a>(row: Row<'a>, checked: &mut Checked<'a>) -> Result<Query<'a>, Error> {
    Query::of_row(row.map(|(contract, market)| (contract, market.without_model())), checked)
}

/// The inverse of Black's formula, by Jäckel's "Let's Be Rational" (2015).
fn black_vol(option: &Vanilla<f64>, price: f64) -> Option<f64> {
    // Present values in place of forward ones scale the price and leave the vol as it is.
    let problem = ImpliedBlackVolatility::builder()
        .forward(option.spot * (-option.dividend_yield * option.expiry).exp())
        .strike(option.strike * (-option.rate * option.expiry).exp())
        .expiry(option.expiry)
        .is_call(option.sign > 0.0)
        .option_price(price);
    problem.build()?.calculate::<DefaultSpecialFn>().filter(|vol| *vol > 0.0 && vol.is_finite())
}
