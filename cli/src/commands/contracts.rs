//! The columns that describe an option and its market, shared by the commands that take options.

use std::ops::Range;
use std::path::PathBuf;

use bsnn::{Contract, Dividend, Exercise, Heston, Input, Market, OptionType, Parameters, Point};

use clap::{Arg, value_parser};

use super::columns;
use crate::table::{Column, Fault, Kind, Row, SYMBOL_HEADERS, Status};

columns! { COLUMNS after 0;
    TYPE = Column::of(Input::Type).aliases(&["optiontype", "opttype", "callput", "call/put", "putcall", "put/call", "cp", "c/p", "cpflag", "right", "contracttype"]),
    EXERCISE = Column::of(Input::Exercise).aliases(&["style", "exercisestyle", "exercisetype", "optionstyle"]),
    SPOT = Column::of(Input::Spot)
        .aliases(&["spotprice", "underlyingprice", "underlyinglast", "underlyingclose", "underlyingvalue", "undprice", "stockprice", "stockpriceclose"]),
    STRIKE = Column::of(Input::Strike).aliases(&["strikeprice", "strikepr", "exerciseprice"]),
    EXPIRY = Column::of(Input::Expiry)
        .aliases(&["expiration", "expirationdate", "expirydate", "expirydt", "expiredate", "expdate", "optionexpiration", "maturitydate"])
        .suspects(&["dte", "days", "*daysto"]),
    RATE = Column::of(Input::Rate).aliases(&["interestrate", "riskfreerate"]).unless(Input::RateCurve),
    DIVIDEND_YIELD = Column::of(Input::DividendYield)
        .optional()
        .suspects(&["*yield", "*yld", "*yeild", "*divrate", "*dividendrate", "dy", "divy", "q", "div", "dividend", "carry", "borrow"]),
    DIVIDENDS = Column::of(Input::Dividends)
        .optional()
        .suspects(&["div", "divs", "*cashdiv", "*discretediv", "*dividendschedule", "*dividendamount", "*divamount", "*divamt", "exdate", "*exdiv"]),
    FUTURE = Column::of(Input::Future).optional().suspects(&["isfuture", "onfuture"]),
    PROPORTIONAL_DIVIDENDS = Column::of(Input::ProportionalDividends).optional().suspects(&["*propdiv", "*proportional"]),
    RATE_CURVE = Column::of(Input::RateCurve).optional().suspects(&["curve", "zerocurve", "zerorates", "discountcurve"]),
    YIELD_CURVE = Column::of(Input::YieldCurve).optional().suspects(&["borrowcurve", "dividendcurve", "repocurve"]),
    VOL_CURVE = Column::of(Input::VolCurve).optional().suspects(&["voltermstructure", "volatilitycurve"]),
    UNDERLYING = Column::new("underlying", Kind::Word, "The name by which markets are matched and positions are totalled")
        .optional()
        .aliases(&["underlyingsymbol", "underlyingticker", "underlier", "ticker"])
        .last_resorts(SYMBOL_HEADERS),
}

/// Vendors' names for an implied vol.
pub const VOL_HEADERS: &[&str] = &["iv", "impliedvol", "impliedvolatility", "volatility"];
pub const VOL: Column = Column::of(Input::Vol).optional().aliases(VOL_HEADERS).outranked_by(&[
    "price",
    "bid",
    "vol_curve",
    "variance",
]);
pub const QUANTITY: Column = Column::of(Input::Quantity)
    .aliases(&["qty", "netqty", "netquantity", "qty(quantity)"])
    .last_resorts(&["netposition", "position", "contracts"])
    .suspects(&["*quantity", "lots"]);

/// The columns, for a command that finds the forwards. A European then needs no spot and no rate.
pub fn without_carry() -> Vec<Column> {
    let mut columns = COLUMNS.to_vec();
    [SPOT, RATE].into_iter().for_each(|place| columns[place] = columns[place].optional());
    columns
}

/// The flag `--market`.
pub fn market_flag() -> Arg {
    let help = "A CSV file with a row for each underlying, which gives its spot, rates, curves and dividends once";
    Arg::new("market")
        .long("market")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .help(help)
}

/// The columns that are lists.
pub const LISTS: [usize; 5] =
    [DIVIDENDS, PROPORTIONAL_DIVIDENDS, RATE_CURVE, YIELD_CURVE, VOL_CURVE];

/// The columns that are lists of points, and whether an option on a future has a use for each.
const POINTS: [(usize, bool); 4] =
    [(PROPORTIONAL_DIVIDENDS, false), (RATE_CURVE, true), (YIELD_CURVE, false), (VOL_CURVE, true)];

pub const MULTIPLIER: Column =
    Column::new("multiplier", Kind::Number, "Shares to a contract; 1 if absent")
        .optional()
        .aliases(&["mult", "contractmultiplier", "contractsize"])
        .suspects(&["*multiplier", "lotsize", "pointvalue"]);
pub const SIDE: Column =
    Column::new("side", Kind::Word, "buy, sell, long or short, for a quantity with no sign")
        .optional()
        .suspects(&["buysell", "longshort"]);
const SIDES: [(&str, f64); 7] = [
    ("buy", 1.0),
    ("sell", -1.0),
    ("long", 1.0),
    ("short", -1.0),
    ("B", 1.0),
    ("S", -1.0),
    ("L", 1.0),
];

/// Whether a row holds the underlying itself.
#[inline]
pub fn is_share(row: &Row<'_>) -> bool {
    Contract::names_a_share(row.text(TYPE))
}

/// How many shares a position is on, negative if short, given the places of its three columns.
pub fn shares(row: &Row<'_>, [quantity, multiplier, side]: [usize; 3]) -> Result<f64, Fault> {
    let mut shares = row.number(quantity)?;
    if row.layout.has(side) {
        let sign = row.word(side, &SIDES)?;
        if sign > 0.0 && shares < 0.0 {
            return Err(row.fault(side, Status::INVALID, "the quantity is negative"));
        }
        shares = shares.copysign(sign);
    }
    // A flag's multiplier is that of the contracts.
    let size = if is_share(row) && !row.is_written(multiplier) {
        1.0
    } else {
        row.number_or(multiplier, 1.0)?
    };
    for (column, factor) in [(quantity, 1.0), (multiplier, size)] {
        shares *= factor;
        if !(-1e30..=1e30).contains(&shares) {
            return Err(row.fault(
                column,
                Status::INVALID,
                "a position must be within ±1e30 shares",
            ));
        }
    }
    Ok(shares)
}

/// The number that is added to a curve. A market that has both has said what the whole rate is, so a row's
/// own would be counted twice.
fn added_to_curve(row: &Row<'_>, column: usize, curve: usize) -> Result<f64, Fault> {
    let spread = row.optional(column)?.unwrap_or(0.0);
    let market = row.market().filter(|market| {
        row.is_written(column) && market.is_written(curve) && !row.is_written(curve)
    });
    match market.map(|market| market.optional(column)).transpose()?.flatten() {
        Some(stated) if (stated - spread).abs() > 1e-12 => Err(row.doubt(
            column,
            format!("it would be added to the market's curve, to which the market adds {stated}: leave this column out with --ignore, or that one out of the market"),
        )),
        _ => Ok(spread),
    }
}

/// The vol in a column, or if that is empty the one on the option's curve.
#[inline]
pub fn vol(
    row: &Row<'_>,
    column: usize,
    contract: &Contract,
    market: &Market<'_>,
) -> Result<f64, Fault> {
    match row.text(column).is_empty() && !market.vol_curve.is_empty() {
        true => market.vol_from_curve(contract.expiry).map_err(|error| row.refusal(error)),
        false => row.number(column),
    }
}

/// The lists of many rows, end to end.
#[derive(Default)]
pub struct Lists {
    dividends: List<Dividend>,
    /// For each of [`POINTS`].
    points: [List<Point>; 4],
}

impl Lists {
    /// An ex-date falls at the close before it. This moves it a moment later, for a book of this life, in which a
    /// leg may expire or a hedge be traded at that close.
    pub fn put_ex_dates_after_the_close(&mut self, life: f64) {
        const MOMENT: f64 = 1e-8;
        let (cash, shares) = (&mut self.dividends, &mut self.points[0]);
        let dated = [cash.counted_for.is_some(), shares.counted_for.is_some()];
        let cash = cash.items.iter_mut().map(|paid| &mut paid.time).filter(|_| dated[0]);
        let shares = shares.items.iter_mut().map(|paid| &mut paid.time).filter(|_| dated[1]);
        cash.chain(shares)
            .filter(|time| **time > 0.0 && **time + MOMENT < life)
            .for_each(|time| *time += MOMENT);
    }
}

/// One column's lists.
struct List<T> {
    items: Vec<T>,
    /// The last cell, and where its items lie. The options of one chain repeat it.
    last: (String, Range<usize>),
    /// If it had dates, the expiry and the valuation time for which they were counted.
    counted_for: Option<(f64, String)>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { items: Vec::new(), last: Default::default(), counted_for: None }
    }
}

impl<T> List<T> {
    #[inline]
    fn read(
        &mut self,
        row: &Row<'_>,
        column: usize,
        expiry: f64,
        item: fn(f64, f64) -> T,
    ) -> Result<Range<usize>, Fault> {
        let (text, first) = (row.text(column), self.items.len());
        if text.is_empty() {
            return Ok(0..0);
        } else if text == self.last.0
            && self
                .counted_for
                .as_ref()
                .is_none_or(|(life, now)| *life == expiry && now == row.time_text())
        {
            return Ok(self.last.1.clone());
        }
        let has_dates =
            row.list(column, expiry, |time, value| self.items.push(item(time, value)))?;
        self.last = (text.to_owned(), first..self.items.len());
        self.counted_for = has_dates.then(|| (expiry, row.time_text().to_owned()));
        Ok(first..self.items.len())
    }
}

/// A row's option, whose lists lie in a [`Lists`].
#[derive(Clone)]
pub struct Terms {
    pub contract: Contract,
    pub market: Market<'static>,
    pub heston: Option<Heston>,
    /// A model of the user's own, by its place among those loaded.
    pub own: Option<Box<(usize, Parameters)>>,
    dividends: Range<usize>,
    points: [Range<usize>; 4],
}

impl Terms {
    #[inline]
    pub fn read(row: &Row<'_>, lists: &mut Lists) -> Result<Self, Fault> {
        let (option_type, exercise) =
            (row.choice(TYPE, &OptionType::ALL)?, row.choice(EXERCISE, &Exercise::ALL)?);
        // The columns are absent only where the quotes are to give the forward, as a European's can.
        let is_implied = |column| exercise == Exercise::European && !row.layout.has(column);
        let spot = if is_implied(SPOT) { 0.0 } else { row.number(SPOT)? };
        let (strike, expiry) = (row.number(STRIKE)?, row.number(EXPIRY)?);
        // A number that a curve is added to may be left out.
        let spread = |column, curve| match row.layout.has(curve) && !row.text(curve).is_empty() {
            true => added_to_curve(row, column, curve),
            false if column == RATE && !(is_implied(RATE) && is_implied(RATE_CURVE)) => {
                row.number(column)
            }
            false => row.number_or(column, 0.0),
        };
        let (rate, future) = (spread(RATE, RATE_CURVE)?, row.flag(FUTURE)?);
        // In a mixed book, the flags for yields and dividends are for the shares.
        let is_read = |column| !future || row.is_written(column);
        let dividend_yield =
            if is_read(DIVIDEND_YIELD) { spread(DIVIDEND_YIELD, YIELD_CURVE)? } else { 0.0 };
        let cash = |time, amount| Dividend { time, amount };
        let dividends = if is_read(DIVIDENDS) {
            lists.dividends.read(row, DIVIDENDS, expiry, cash)?
        } else {
            0..0
        };
        let mut points = <[Range<usize>; 4]>::default();
        for (place, (column, for_futures)) in POINTS.into_iter().enumerate() {
            if row.layout.has(column) && (for_futures || is_read(column)) {
                points[place] = lists.points[place]
                    .read(row, column, expiry, |time, value| Point { time, value })?;
            }
        }
        Ok(Self {
            points,
            contract: Contract { option_type, exercise, strike, expiry },
            market: Market { spot, rate, dividend_yield, future, ..Market::default() },
            heston: None,
            own: None,
            dividends,
        })
    }

    /// A row that holds the underlying itself.
    pub fn share(row: &Row<'_>) -> Result<Self, Fault> {
        if row.is_written(STRIKE) && row.number(STRIKE)? != 0.0 {
            return Err(row.fault(STRIKE, Status::INVALID, "a share has no strike"));
        }
        let market = Market { spot: row.number(SPOT)?, ..Market::default() };
        Ok(Self {
            contract: Contract::SHARE,
            market,
            heston: None,
            own: None,
            dividends: 0..0,
            points: Default::default(),
        })
    }

    #[inline]
    pub fn with<'a>(&'a self, lists: &'a Lists) -> (Contract, Market<'a>) {
        let [proportional_dividends, rate_curve, yield_curve, vol_curve] =
            std::array::from_fn(|place| &lists.points[place].items[self.points[place].clone()]);
        (
            self.contract,
            Market {
                heston: self.heston.as_ref(),
                parameters: self.own.as_ref().map(|own| &own.1),
                dividends: &lists.dividends.items[self.dividends.clone()],
                proportional_dividends,
                rate_curve,
                yield_curve,
                vol_curve,
                ..self.market
            },
        )
    }
}
