//! The table of inputs. The engine's checks, the messages, the command's columns and Python's keywords
//! all come from it.

use crate::error::{Error, ensure};
use crate::range::Range;

/// What an input is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// One of these words.
    Word(&'static [&'static str]),
    /// Yes or no.
    Flag,
    /// Money, shares or a pure number.
    Number,
    /// Years from now.
    Years,
    /// Years between two events.
    Period,
    /// A rate, a yield or a cost, as a decimal: 0.05 is 5%.
    Rate,
    /// A volatility, as a decimal.
    Vol,
    /// A list of times, each with an amount of money.
    Schedule,
    /// A list of ex-dates, each with a share of the spot.
    Shares,
    /// A list of rising times, each with a rate or a yield.
    Rates,
    /// A list of rising times, each with a volatility.
    Vols,
}

impl Unit {
    /// Whether an input is a list of pairs.
    pub const fn is_list(self) -> bool {
        matches!(self, Self::Schedule | Self::Shares | Self::Rates | Self::Vols)
    }
}

/// An input's range, the error for a value outside it, and what its message adds.
pub(crate) type Limits = (Range, Error, &'static str);

macro_rules! inputs {
    ($($input:ident $name:literal, $unit:expr, $meaning:literal $(, $low:literal ..= $high:literal else $error:ident $rider:literal)?;)*) => {
        /// Something that a query gives.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Input {
            $(#[doc = $meaning] $input,)*
        }

        impl Input {
            /// Every input.
            pub const ALL: &[Self] = &[$(Self::$input),*];

            /// Its name as a column and as a keyword.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$input => $name),* }
            }

            /// What it is measured in.
            pub const fn unit(self) -> Unit {
                use Unit::*;
                match self { $(Self::$input => $unit),* }
            }

            /// What it means, in a line.
            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$input => $meaning),* }
            }

            #[inline(always)]
            pub(crate) const fn checks(self) -> Option<Limits> {
                match self {
                    $($(Self::$input => Some((Range::new($low, $high), Error::$error, $rider)),)?)*
                    _ => None,
                }
            }
        }
    };
}

// The limits are far above real use, and under them no intermediate result overflows.
inputs! {
    Type "type", Word(&["call", "put"]), "The right to buy or to sell";
    Exercise "exercise", Word(&["european", "american"]), "When the holder may exercise";
    Strike "strike", Number, "The strike", 0.0..=1e150 else InvalidStrike "";
    Expiry "expiry", Years, "The time to expiry", 0.0..=1e6 else InvalidExpiry " years";
    Spot "spot", Number, "The price of the underlying", 0.0..=1e150 else InvalidSpot "";
    Future "future", Flag, "Whether the underlying is a future, which costs nothing to hold";
    Rate "rate", Rate, "The continuously compounded interest rate", -100.0..=100.0 else InvalidRate " with rate * expiry at least -100";
    DividendYield "dividend_yield", Rate, "The continuously compounded yield", -100.0..=100.0 else InvalidDividendYield " with dividend_yield * expiry at least -100";
    Dividends "dividends", Schedule, "Cash dividends";
    ProportionalDividends "proportional_dividends", Shares, "Dividends that are a share of the spot";
    RateCurve "rate_curve", Rates, "Zero rates, to which the rate is added";
    YieldCurve "yield_curve", Rates, "Zero yields or borrow costs, to which the yield is added";
    VolCurve "vol_curve", Vols, "Implied vols by expiry, which say how an option's variance is spread over time";
    Vol "vol", Vol, "The Black-Scholes volatility", 0.0..=1e4 else InvalidVol "";
    Variance "variance", Number, "Heston's variance now", 0.0..=100.0 else InvalidVariance "";
    MeanReversion "mean_reversion", Number, "Heston's speed of mean reversion", 0.0..=1e3 else InvalidMeanReversion "";
    LongVariance "long_variance", Number, "Heston's long-run variance", 0.0..=100.0 else InvalidLongVariance "";
    VolOfVol "vol_of_vol", Vol, "Heston's vol of vol", 0.0..=100.0 else InvalidVolOfVol "";
    Correlation "correlation", Number, "Heston's correlation", -1.0..=1.0 else InvalidCorrelation "";
    Price "price", Number, "The option's price";
    ImpliedVol "implied_vol", Vol, "The quote as a Black-Scholes vol";
    Weight "weight", Number, "How much a quote's squared error counts", 0.0..=1e100 else InvalidWeight "";
    Utility "utility", Word(&["log", "power", "exponential"]), "The utility of wealth";
    Exponent "exponent", Number, "p in x^p/p, for power utility";
    RiskAversion "risk_aversion", Number, "Absolute risk aversion, per unit of money", 1e-100..=1e100 else InvalidRiskAversion "";
    WouldPay "would_pay", Number, "In place of a risk aversion: the money that you would pay to shed a risk";
    ToShed "to_shed", Number, "The standard deviation of that risk, in money";
    Wealth "wealth", Number, "Wealth now";
    Horizon "horizon", Years, "The time until wealth is judged";
    Drift "drift", Rate, "The stock's expected return";
    Cost "cost", Rate, "The cost of a trade, as a share of its value", 0.0..=1.0 else InvalidCost "";
    CostPerShare "cost_per_share", Number, "The cost of trading one share, in money, on top of the cost", 0.0..=1e150 else InvalidCostPerShare "";
    PathVol "path_vol", Vol, "The vol at which the underlying moves", 0.0..=1e4 else InvalidPathVol "";
    Rebalance "rebalance", Period, "The time between trades", 1e-10..=100.0 else InvalidRebalance " years";
    Quantity "quantity", Number, "Options held; negative if short", -1e150..=1e150 else InvalidQuantity "";
    Position "position", Number, "Shares held now", -1e150..=1e150 else InvalidPosition "";
}

impl Input {
    /// The values that any call takes. A model's box may be narrower.
    #[inline(always)]
    pub const fn limits(self) -> Range {
        match self.checks() {
            Some((range, ..)) => range,
            None => Range::new(f64::MIN, f64::MAX),
        }
    }

    /// Refuses a value that is NaN or beyond the limits.
    #[inline(always)]
    pub fn check(self, value: f64) -> Result<(), Error> {
        let error = self.checks().map_or(Error::InvalidArgument, |(_, error, _)| error);
        ensure(self.limits().contains(value), error)
    }

    /// The place among its words of one that is written in any case, or as its initial. India's
    /// exchanges write CE and PE for a call and a put.
    pub fn word(self, text: &str) -> Option<usize> {
        let Unit::Word(words) = self.unit() else { return None };
        let text = match text.as_bytes() {
            [initial, b'E' | b'e'] if self == Self::Type => std::slice::from_ref(initial),
            text => text,
        };
        let matches = |word: &[u8]| {
            text.eq_ignore_ascii_case(if text.len() == 1 { &word[..1] } else { word })
        };
        words.iter().position(|word| matches(word.as_bytes()))
    }
}
