//! The columns that describe an option and its market, shared by the commands that take options.

use std::ops::Range;

use bsnn::{Contract, Dividend, Exercise, Heston, Market, OptionType};

use super::columns;
use crate::table::{Column, Fault, Kind, Row};

columns! { COLUMNS after 0;
    TYPE = Column::new("type", Kind::Word, "call or put, or C or P"),
    EXERCISE = Column::new("exercise", Kind::Word, "european or american, or E or A"),
    SPOT = Column::new("spot", Kind::Number, "The price of the underlying"),
    STRIKE = Column::new("strike", Kind::Number, "The strike"),
    EXPIRY = Column::new("expiry", Kind::Time, "Years to expiry, or with --as-of a date or time"),
    RATE = Column::new("rate", Kind::RATE, "The continuously compounded interest rate: 0.04 or 4%"),
    DIVIDEND_YIELD = Column::new("dividend_yield", Kind::RATE, "The continuously compounded yield; 0 if the column is absent")
        .flag("dividend-yield")
        .optional(&["*yield", "*yld", "*yeild", "*divrate", "*dividendrate", "dy", "divy", "q", "div", "dividend", "carry", "borrow"]),
    DIVIDENDS = Column::new("dividends", Kind::Schedule, "Cash dividends as time:amount, such as \"0.5:7 1.5:7\"; optional")
        .optional(&["div", "divs", "*cashdiv", "*discretediv", "*dividendschedule", "*dividendamount", "*divamount", "*divamt", "exdate", "*exdiv"]),
}

pub const OPTION_TYPES: [(&str, OptionType); 4] = [
    ("call", OptionType::Call),
    ("put", OptionType::Put),
    ("C", OptionType::Call),
    ("P", OptionType::Put),
];
pub const EXERCISES: [(&str, Exercise); 4] = [
    ("european", Exercise::European),
    ("american", Exercise::American),
    ("E", Exercise::European),
    ("A", Exercise::American),
];

pub const MULTIPLIER: Column =
    Column::new("multiplier", Kind::Number, "Shares to a contract; 1 if the column is absent")
        .optional(&["mult", "*multiplier", "contractsize", "lotsize", "pointvalue"]);
pub const SIDE: Column =
    Column::new("side", Kind::Word, "buy, sell, long or short, for a quantity with no sign")
        .optional(&["buysell", "longshort"]);
const SIDES: [(&str, f64); 7] = [
    ("buy", 1.0),
    ("sell", -1.0),
    ("long", 1.0),
    ("short", -1.0),
    ("B", 1.0),
    ("S", -1.0),
    ("L", 1.0),
];

/// How many shares a position is on, negative if short, given the places of its three columns.
pub fn shares(row: &Row<'_>, [quantity, multiplier, side]: [usize; 3]) -> Result<f64, Fault> {
    let mut shares = row.number(quantity)?;
    if row.layout.has(side) {
        let sign = row.word(side, &SIDES)?;
        if sign > 0.0 && shares < 0.0 {
            return Err(row.fault(side, "the quantity is negative"));
        }
        shares = shares.copysign(sign);
    }
    for (column, factor) in [(quantity, 1.0), (multiplier, row.number_or(multiplier, 1.0)?)] {
        shares *= factor;
        if !(-1e30..=1e30).contains(&shares) {
            return Err(row.fault(column, "a position must be within ±1e30 shares"));
        }
    }
    Ok(shares)
}

/// A row's option. Its dividends lie in a list that many rows share.
#[derive(Clone)]
pub struct Terms {
    contract: Contract,
    pub market: Market<'static>,
    pub heston: Option<Heston>,
    dividends: Range<usize>,
}

impl Terms {
    #[inline]
    pub fn read(row: &Row<'_>, dividends: &mut Vec<Dividend>) -> Result<Self, Fault> {
        let (option_type, exercise) =
            (row.word(TYPE, &OPTION_TYPES)?, row.word(EXERCISE, &EXERCISES)?);
        let spot = row.number(SPOT)?;
        let contract = Contract {
            option_type,
            exercise,
            strike: row.number(STRIKE)?,
            expiry: row.number(EXPIRY)?,
        };
        if contract.expiry < 0.0 && row.layout.as_of.is_some() {
            return Err(row.fault(EXPIRY, "before --as-of"));
        }
        let market = Market {
            spot,
            rate: row.number(RATE)?,
            dividend_yield: row.number_or(DIVIDEND_YIELD, 0.0)?,
            ..Market::default()
        };
        let first = dividends.len();
        row.dividends(DIVIDENDS, Some(EXPIRY), dividends)?;
        Ok(Self { contract, market, heston: None, dividends: first..dividends.len() })
    }

    #[inline]
    pub fn with<'a>(&'a self, dividends: &'a [Dividend]) -> (Contract, Market<'a>) {
        (
            self.contract,
            Market {
                heston: self.heston.as_ref(),
                dividends: &dividends[self.dividends.clone()],
                ..self.market
            },
        )
    }
}
