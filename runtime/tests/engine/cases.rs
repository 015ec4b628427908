//! Options for tests to draw, and shorthand for pricing them.

use std::sync::LazyLock;

use bsnn::{
    Contract, Dividend, Engine, Exercise, Greeks, Heston, Market, OptionType, Point, Quote,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub static ENGINE: LazyLock<Engine> = LazyLock::new(Engine::new);

/// The same cases on every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub option_type: OptionType,
    pub exercise: Exercise,
    pub spot: f64,
    pub strike: f64,
    pub expiry: f64,
    pub rate: f64,
    pub dividend_yield: f64,
    pub vol: f64,
    pub heston: Option<Heston>,
    pub dividends: Vec<Dividend>,
    pub future: bool,
    pub proportional_dividends: Vec<Point>,
    pub rate_curve: Vec<Point>,
    pub yield_curve: Vec<Point>,
    pub vol_curve: Vec<Point>,
}

impl Case {
    /// An American with spot, strike, expiry, rate, yield and vol in that order.
    pub fn american(
        option_type: OptionType,
        [spot, strike, expiry, rate, dividend_yield, vol]: [f64; 6],
    ) -> Self {
        Self {
            option_type,
            exercise: Exercise::American,
            spot,
            strike,
            expiry,
            rate,
            dividend_yield,
            vol,
            heston: None,
            dividends: Vec::new(),
            future: false,
            proportional_dividends: Vec::new(),
            rate_curve: Vec::new(),
            yield_curve: Vec::new(),
            vol_curve: Vec::new(),
        }
    }

    pub fn european(&self) -> Self {
        Self { exercise: Exercise::European, ..self.clone() }
    }

    pub fn paying(self, dividends: &[(f64, f64)]) -> Self {
        Self {
            dividends: dividends.iter().map(|&(time, amount)| Dividend { time, amount }).collect(),
            ..self
        }
    }

    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// The same option when some years have passed, and every forward rate, yield and variance has stayed.
    pub fn later(&self, years: f64) -> Self {
        let mut case = self.with(|case| case.expiry -= years);
        case.dividends.iter_mut().for_each(|dividend| dividend.time -= years);
        case.proportional_dividends.iter_mut().for_each(|dividend| dividend.time -= years);
        for (curve, squared) in [
            (&mut case.rate_curve, false),
            (&mut case.yield_curve, false),
            (&mut case.vol_curve, true),
        ] {
            let used = curve.first().map_or(
                0.0,
                |first| if !squared { first.value } else { first.value * first.value } * years,
            );
            for point in curve {
                let total = if !squared { point.value } else { point.value * point.value }
                    * point.time
                    - used;
                point.time -= years;
                point.value =
                    if !squared { total / point.time } else { (total / point.time).sqrt() };
            }
        }
        if !self.vol_curve.is_empty() {
            let [before, after] =
                [self, &case].map(|case| case.row().1.vol_from_curve(case.expiry).unwrap());
            case.vol *= after / before;
        }
        case
    }

    pub fn row(&self) -> (Contract, Market<'_>) {
        let Self { option_type, exercise, spot, strike, expiry, rate, dividend_yield, vol, .. } =
            *self;
        (
            Contract { option_type, exercise, strike, expiry },
            Market {
                spot,
                rate,
                dividend_yield,
                vol,
                heston: self.heston.as_ref(),
                parameters: None,
                dividends: &self.dividends,
                future: self.future,
                proportional_dividends: &self.proportional_dividends,
                rate_curve: &self.rate_curve,
                yield_curve: &self.yield_curve,
                vol_curve: &self.vol_curve,
            },
        )
    }

    pub fn quote(&self, engine: &Engine) -> Result<Quote, bsnn::Error> {
        let (contract, market) = self.row();
        engine.greeks(&contract, &market)
    }

    pub fn greeks(&self) -> Greeks {
        self.quote(&ENGINE).unwrap_or_else(|error| panic!("{error} for {self:?}")).greeks
    }

    pub fn price(&self) -> f64 {
        let (contract, market) = self.row();
        ENGINE.price(&contract, &market).unwrap_or_else(|error| panic!("{error} for {self:?}"))
    }

    pub fn size(&self) -> f64 {
        self.spot.max(self.strike)
    }

    pub fn payoff(&self) -> f64 {
        (self.option_type.sign() * (self.spot - self.strike)).max(0.0)
    }

    /// The spot or the strike, grown at a negative rate.
    pub fn ceiling(&self) -> f64 {
        let (received, rate) = if self.option_type == OptionType::Call {
            (self.spot, self.dividend_yield)
        } else {
            (self.strike, self.rate)
        };
        received * (-rate * self.expiry).exp().max(1.0)
    }
}

pub fn log_uniform(low: f64, high: f64) -> impl Strategy<Value = f64> + Clone {
    (low.ln()..high.ln()).prop_map(f64::exp)
}

pub fn option_type() -> impl Strategy<Value = OptionType> {
    prop_oneof![Just(OptionType::Call), Just(OptionType::Put)]
}

fn americans(
    expiry: impl Strategy<Value = f64>,
    vol: impl Strategy<Value = f64>,
    rates: std::ops::Range<f64>,
) -> impl Strategy<Value = Case> {
    let rate = || prop_oneof![1 => Just(0.0), 5 => rates.clone()];
    (option_type(), -3.0..3.0f64, expiry, rate(), rate(), vol).prop_map(
        |(option_type, moneyness, expiry, rate, dividend_yield, vol)| {
            Case::american(
                option_type,
                [
                    100.0 * (moneyness * (vol * expiry.sqrt()).min(1.5)).exp(),
                    100.0,
                    expiry,
                    rate,
                    dividend_yield,
                    vol,
                ],
            )
        },
    )
}

/// An American inside the shipped model's box.
pub fn in_box() -> impl Strategy<Value = Case> {
    americans(
        (0.011..5f64.sqrt()).prop_map(|root| root * root),
        log_uniform(0.05, 1.5),
        -0.02..0.12,
    )
}

/// An American inside the box or well outside it.
pub fn anywhere() -> impl Strategy<Value = Case> {
    prop_oneof![3 => in_box(), 1 => americans(log_uniform(1e-6, 30.0), log_uniform(0.003, 3.0), -0.06..0.4)]
}

/// An American with up to five cash dividends.
pub fn with_dividends() -> impl Strategy<Value = Case> {
    (in_box(), prop::collection::vec((0.0..1.0f64, log_uniform(0.001, 0.3)), 1..=5)).prop_map(
        |(case, shares)| {
            let dividends: Vec<_> =
                shares.iter().map(|(when, size)| (when * case.expiry, size * case.spot)).collect();
            case.paying(&dividends)
        },
    )
}

/// An American inside the boxes of both Heston models.
pub fn in_heston_box() -> impl Strategy<Value = Case> {
    let parameters = [0.01..0.49f64, 0.2..5.0, 0.01..0.36, 0.1..1.0, -0.95..0.3];
    (option_type(), -3.0..3.0f64, 0.02..3.0f64, [0.0..0.1f64, 0.0..0.1], parameters)
        .prop_map(|(option_type, moneyness, expiry, [rate, dividend_yield], parameters)| {
            let spot =
                100.0 * (moneyness * (parameters[0].min(parameters[2]) * expiry).sqrt()).exp();
            Case {
                heston: Some(Heston::from_array(parameters)),
                ..Case::american(option_type, [spot, 100.0, expiry, rate, dividend_yield, 0.0])
            }
        })
        .prop_filter("too wild", |case| {
            let (contract, market) = case.row();
            ENGINE.with_solver_use(bsnn::SolverUse::Never).price(&contract, &market).is_ok()
        })
}

pub fn points(pairs: &[(f64, f64)]) -> Vec<Point> {
    pairs.iter().map(|&(time, value)| Point { time, value }).collect()
}

/// An American on a single stock: quarterly dividends in cash or in proportion, curves, earnings days, and
/// now and then a high borrow cost.
pub fn listed() -> impl Strategy<Value = Case> {
    let terms = (option_type(), -2.5..2.5f64, 0.1..1.58f64, log_uniform(0.1, 1.0));
    let carry = (0.0..0.07f64, -0.02..0.02f64, prop_oneof![6 => 0.0..0.004f64, 1 => 0.02..0.5f64]);
    let events = (0.003..0.25f64, log_uniform(0.001, 0.02), 0..5, 0.003..0.25f64, 0.0..0.1f64);
    (terms, carry, events).prop_map(
        |(
            (option_type, moneyness, root, vol),
            (rate, slope, borrow),
            (first, size, kind, earnings, jump),
        )| {
            let mut case = Case::american(
                option_type,
                [
                    100.0,
                    100.0 * (moneyness * (vol * root).min(0.7)).exp(),
                    root * root,
                    0.0,
                    0.0,
                    vol,
                ],
            );
            let quarters =
                |first: f64| (0..11).map(move |quarter| first + 0.25 * f64::from(quarter));
            match kind {
                0 => {}
                1 => {
                    case.proportional_dividends =
                        quarters(first).map(|time| Point { time, value: size }).collect()
                }
                _ => {
                    case.dividends = quarters(first)
                        .map(|time| Dividend { time, amount: 100.0 * size })
                        .collect()
                }
            }
            case.rate_curve = [0.08, 0.25, 0.5, 1.0, 2.0, 3.0f64]
                .map(|time| Point { time, value: rate + slope * (1.0 - (-time).exp()) })
                .to_vec();
            case.yield_curve = points(&[(0.1, borrow), (1.0, 0.6 * borrow)]);
            for (past, day) in quarters(earnings).enumerate() {
                for (time, jumps) in [(day, past), (day + 1.0 / 365.0, past + 1)] {
                    case.vol_curve
                        .push(Point { time, value: (1.0 + jump * jumps as f64 / time).sqrt() });
                }
            }
            case
        },
    )
}
