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
