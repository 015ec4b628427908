//! Portfolio allocations.

use bsnn_core::{Error, Task, ensure, in_default_float_mode};
use bsnn_kernel::Rows;
use bsnn_kernel::family::Family;

use super::Engine;
use super::pricing::collected;
use super::queue::{Queue, one};

/// A utility of terminal wealth x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Utility {
    /// ln x.
    Log,
    /// xᵖ/p, with relative risk aversion 1 − p. At p = 0 it stands for its limit, ln x.
    Power {
        /// p.
        exponent: f64,
    },
    /// (1 − e^−αx)/α.
    Exponential {
        /// α, per unit of money.
        risk_aversion: f64,
    },
}

impl Utility {
    /// The utility at a place among the words of [`Input::Utility`](crate::Input::Utility). The parameter
    /// that it does not have must be zero.
    pub fn from_parts(place: usize, exponent: f64, risk_aversion: f64) -> Result<Self, Error> {
        // By their bits, since a host may trap a comparison with NaN.
        let is_zero = |value: f64| value.abs().to_bits() == 0;
        let utilities = [Self::Log, Self::Power { exponent }, Self::Exponential { risk_aversion }];
        let utility = *utilities.get(place).ok_or(Error::InvalidUtility)?;
        ensure(is_zero(exponent) || matches!(utility, Self::Power { .. }), Error::UnusedExponent)?;
        ensure(
            is_zero(risk_aversion) || matches!(utility, Self::Exponential { .. }),
            Error::UnusedRiskAversion,
        )?;
        Ok(utility)
    }

    /// The family of its policies.
    #[inline]
    pub fn family(self) -> Family {
        FAMILIES[self.parts().0]
    }

    #[inline]
    fn parts(self) -> (usize, f64) {
        match self {
            Self::Log => (0, 0.0),
            Self::Power { exponent } => (1, exponent),
            Self::Exponential { risk_aversion } => (2, risk_aversion),
        }
    }
}

/// An investor who splits wealth between one lognormal stock and cash, trading freely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Investor {
    /// What the investor maximises the expectation of.
    pub utility: Utility,
    /// Wealth now.
    pub wealth: f64,
    /// Years until wealth is judged.
    pub horizon: f64,
    /// The stock's expected return, continuously compounded.
    pub drift: f64,
    /// The stock's volatility.
    pub vol: f64,
    /// The interest rate on cash.
    pub rate: f64,
}

/// What to hold in the stock now.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Allocation {
    /// The share of wealth.
    pub fraction: f64,
    /// The same in money.
    pub amount: f64,
}

const FAMILIES: [Family; 3] =
    [Family::LogUtility, Family::PowerUtility, Family::ExponentialUtility];

impl Engine {
    /// The learned allocation. A policy has no fallback: outside its box the error names the input.
    #[inline(always)]
    pub fn allocate(&self, investor: &Investor) -> Result<Allocation, Error> {
        in_default_float_mode(|| {
            let (place, inputs) = self.admit(investor)?;
            let [fraction, amount] = one(&inputs, |rows| self.run_policy(place, rows));
            Ok(Allocation { fraction, amount })
        })
    }

    /// The allocation of each investor, with the same bits as alone.
    pub fn allocate_batch(&self, investors: &[Investor]) -> Vec<Result<Allocation, Error>> {
        let rows = investors.iter().copied().map(Ok);
        collected(investors.len(), |all| {
            self.allocate_each(rows, |row, allocation| all[row] = allocation)
        })
    }

    /// [`Engine::allocate_batch`] in the manner of [`Engine::price_each`].
    pub fn allocate_each<Emit: FnMut(usize, Result<Allocation, Error>)>(
        &self,
        rows: impl Iterator<Item = Result<Investor, Error>>,
        mut emit: Emit,
    ) {
        let flush = |place, queue: &mut Queue<[f64; 6]>, emit: &mut Emit| {
            let emit = |row, _: &_, [fraction, amount]: [f64; 2]| {
                emit(row, Ok(Allocation { fraction, amount }))
            };
            queue.flush(|inputs| *inputs, |rows| self.run_policy(place, rows), emit);
        };
        in_default_float_mode(|| {
            let mut queues = FAMILIES.map(|_| Queue::new());
            for (row, investor) in rows.enumerate() {
                match investor.and_then(|investor| self.admit(&investor)) {
                    Ok((place, inputs)) if queues[place].push(row, inputs) => {
                        flush(place, &mut queues[place], &mut emit)
                    }
                    Ok(_) => {}
                    Err(error) => emit(row, Err(error)),
                }
            }
            queues.iter_mut().enumerate().for_each(|(place, queue)| flush(place, queue, &mut emit));
        });
    }

    /// The utility's place among the families, and the inputs of its policy.
    #[inline(always)]
    fn admit(&self, investor: &Investor) -> Result<(usize, [f64; 6]), Error> {
        let Investor { utility, wealth, horizon, drift, vol, rate } = *investor;
        let (place, parameter) = utility.parts();
        let inputs = [parameter, wealth, horizon, drift, vol, rate];
        self.model(FAMILIES[place])
            .ok_or(Error::NoModel)?
            .problem()
            .admit_inputs(&inputs)
            .map(|()| (place, inputs))
    }

    #[inline(always)]
    fn run_policy(&self, place: usize, rows: Rows<'_>) {
        // Log utility has no parameter.
        let first = usize::from(FAMILIES[place] == Family::LogUtility);
        let rows = match rows {
            Rows::One(inputs, outputs) => Rows::One(&inputs[first..], outputs),
            Rows::Block(inputs, outputs) => Rows::Block(&inputs[first..], outputs),
        };
        self.model(FAMILIES[place]).expect("it admitted these rows").evaluator().run(
            self.instructions,
            Task::Value,
            rows,
        );
    }
}
