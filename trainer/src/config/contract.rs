//! The `[contract]` table: a hedging policy for one position alone.

use anyhow::{Context, Result, ensure};
use bsnn::family::hedging::{Exposure, HedgingBox};
use serde::Deserialize;
use toml::{Table, Value};

/// A Heston policy's box reaches this many times the larger of today's variance and the long-run one.
const VARIANCE_REACH: f64 = 9.0;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Call,
    Put,
}

/// The columns of `bsnn hedge`.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Contract {
    #[serde(rename = "type")]
    kind: Kind,
    spot: f64,
    strike: f64,
    expiry: f64,
    vol: Option<f64>,
    variance: Option<f64>,
    #[serde(default)]
    rate: f64,
    cost: f64,
    risk_aversion: Option<f64>,
    rebalance: f64,
    quantity: f64,
    #[serde(default)]
    position: f64,
}

impl Contract {
    /// The box that this contract passes through in its life.
    pub fn domain(&self, long_variance: f64) -> Table {
        let point = |value: f64| [value, value];
        let ranges = [
            ("side", Some(point(self.quantity.signum()))),
            ("vol", self.vol.map(point)),
            (
                "variance",
                self.variance.map(|variance| [0.0, VARIANCE_REACH * variance.max(long_variance)]),
            ),
            (
                "aversion",
                self.risk_aversion
                    .map(|aversion| point(aversion * self.strike * self.quantity.abs())),
            ),
            ("cost", Some(point(self.cost))),
            ("rate", Some(point(self.rate))),
            ("rebalance", Some(point(self.rebalance))),
            ("expiry", Some([0.0, self.expiry])),
            ("trades", Some([0.0, (self.expiry / self.rebalance).max(1.0)])),
        ];
        ranges
            .into_iter()
            .filter_map(|(name, range)| Some((name.to_owned(), Value::from(range?.to_vec()))))
            .collect()
    }

    /// The contract as a policy with this box reads it.
    pub fn exposure(&self, domain: &HedgingBox) -> Result<Exposure<f64>> {
        let Self { kind, spot, strike, expiry, rate, cost, rebalance, quantity, position, .. } =
            *self;
        ensure!(spot > 0.0, "contract.spot must be positive");
        let (sign, level) = (
            if matches!(kind, Kind::Call) { 1.0 } else { -1.0 },
            self.vol.or(self.variance).unwrap_or_default(),
        );
        let exposure = Exposure {
            sign,
            spot,
            strike,
            expiry,
            level,
            rate,
            cost,
            risk_aversion: self.risk_aversion.unwrap_or_default(),
            rebalance,
            quantity,
            position,
        };
        domain.admit(&exposure).context("in [contract]")?;
        Ok(exposure)
    }
}
