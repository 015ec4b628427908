//! Portfolio allocations.

use super::Engine;
use super::batch::Queue;
use crate::error::Error;
use crate::family::Problem;
use crate::family::allocation::{self, UtilityKind};
use crate::kernel::BLOCK;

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

const UTILITIES: [UtilityKind; 3] =
    [UtilityKind::Log, UtilityKind::Power, UtilityKind::Exponential];

impl Engine {
    /// The learned allocation. A policy has no fallback: outside its box the error names the input.
    pub fn allocate(&self, investor: &Investor) -> Result<Allocation, Error> {
        self.admit(investor).map(|(policy, inputs)| self.allocate_one(policy, &inputs))
    }

    /// The allocation of each investor, with the same bits as alone.
    pub fn allocate_batch(&self, investors: &[Investor]) -> Vec<Result<Allocation, Error>> {
        let mut allocations = vec![Err(Error::Internal); investors.len()];
        self.allocate_each(investors.iter().copied().map(Ok), |row, allocation| {
            allocations[row] = allocation
        });
        allocations
    }

    /// [`Engine::allocate_batch`] in the manner of [`Engine::price_each`].
    pub fn allocate_each(
        &self,
        rows: impl Iterator<Item = Result<Investor, Error>>,
        mut emit: impl FnMut(usize, Result<Allocation, Error>),
    ) {
        let flush = |policy,
                     queue: &mut Queue<6>,
                     emit: &mut dyn FnMut(usize, Result<Allocation, Error>)| {
            queue.flush(
                |inputs| self.allocate_one(policy, inputs),
                |inputs| self.allocate_block(policy, inputs),
                |row, allocation| emit(row, Ok(allocation)),
            );
        };
        let mut queues = [Queue::EMPTY; UTILITIES.len()];
        for (row, investor) in rows.enumerate() {
            match investor.and_then(|investor| self.admit(&investor)) {
                Ok((policy, inputs)) => {
                    let queue = &mut queues[policy.utility as usize];
                    if queue.push(row, inputs) {
                        flush(policy, queue, &mut emit);
                    }
                }
                Err(error) => emit(row, Err(error)),
            }
        }
        for policy in UTILITIES.into_iter().filter_map(|utility| self.policy(utility)) {
            flush(policy, &mut queues[policy.utility as usize], &mut emit);
        }
    }

    #[inline]
    fn policy(&self, utility: UtilityKind) -> Option<&allocation::Allocation> {
        match self.model(utility.into())?.problem() {
            Problem::Allocation(policy) => Some(policy),
            _ => None,
        }
    }

    #[inline]
    fn admit(&self, investor: &Investor) -> Result<(&allocation::Allocation, [f64; 6]), Error> {
        let Investor { utility, wealth, horizon, drift, vol, rate } = *investor;
        let (kind, parameter) = match utility {
            Utility::Log => (UtilityKind::Log, 0.0),
            Utility::Power { exponent } => (UtilityKind::Power, exponent),
            Utility::Exponential { risk_aversion } => (UtilityKind::Exponential, risk_aversion),
        };
        let policy = self.policy(kind).ok_or(Error::NoModel)?;
        let numbers = allocation::Investor { parameter, wealth, horizon, drift, vol, rate };
        policy.admit(&numbers).map(|()| (policy, numbers.to_array()))
    }

    #[inline(never)]
    fn allocate_one(&self, policy: &allocation::Allocation, inputs: &[f64; 6]) -> Allocation {
        let [fraction, amount] = self.kernel(policy.utility.into()).one(policy, inputs);
        Allocation { fraction, amount }
    }

    #[inline(never)]
    fn allocate_block(
        &self,
        policy: &allocation::Allocation,
        inputs: &[[f64; BLOCK]; 6],
    ) -> [Allocation; BLOCK] {
        let [fractions, amounts] = self.kernel(policy.utility.into()).block(policy, inputs);
        std::array::from_fn(|row| Allocation { fraction: fractions[row], amount: amounts[row] })
    }
}
