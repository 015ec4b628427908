//! The config of a user's own dynamics, in which all but the equations and the box may be left out.

use anyhow::{Error, Result, ensure};
use bsnn::Family;
use serde::Deserialize;
use toml::de::DeTable;
use toml::{Table, Value};

use super::{Network, Tolerance, Training, Written};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Brief {
    family: Family,
    name: Option<String>,
    seed: Option<u64>,
    dynamics: Table,
    #[serde(rename = "box")]
    domain: Table,
    network: Option<Network>,
    #[serde(default)]
    training: Effort,
    tolerance: Option<Tolerance>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Effort {
    steps: Option<usize>,
    points: Option<usize>,
}

pub(super) fn read(text: &str) -> Result<Written> {
    let Brief { family, name, seed, mut dynamics, mut domain, network, training, tolerance } =
        toml::from_str(text)?;
    for (key, range) in &domain {
        ensure!(
            !["name", "dynamics"].contains(&key.as_str()),
            "box.{key}: give the parameter another name"
        );
        ensure!(
            bsnn::Range::deserialize(range.clone()).is_ok(),
            "box.{key} must be two numbers, [low, high]"
        );
    }
    for (key, term) in dynamics.iter_mut() {
        if term.is_integer() || term.is_float() {
            *term = term.to_string().into();
        }
        ensure!(term.is_str(), "dynamics.{key} must be in quotes");
        ensure!(
            key == "factor" || bsnn::family::dynamics::Dynamics::TERMS.contains(&key.as_str()),
            "dynamics.{key} is not vol, factor, drift, noise or correlation"
        );
    }
    ensure!(dynamics.contains_key("vol"), "dynamics.vol is missing");
    // Each takes under a quarter of an hour on two cores.
    let (hidden, steps, points) = match dynamics.contains_key("factor") {
        true => (vec![28; 3], 1_200, 4_000),
        false => (vec![20; 3], 600, 2_500),
    };
    domain.extend([
        ("name".into(), Value::from(name.as_deref().unwrap_or("model"))),
        ("dynamics".into(), dynamics.into()),
    ]);
    Ok(Written {
        family,
        seed: seed.unwrap_or(1),
        domain: Some(domain),
        risk: None,
        heston: None,
        contract: None,
        network: network.unwrap_or(Network { hidden, european: None, start: None }),
        training: Training {
            steps: training.steps.unwrap_or(steps),
            points: training.points.unwrap_or(points),
            paths: None,
            learning_rate: None,
        },
        tolerance: tolerance.map_or_else(|| toml::from_str("price.max = 2e-3"), Ok)?,
    })
}

/// The error with the line of the key that it begins with, such as `dynamics.vol`, if the text has that.
pub(super) fn located(error: Error, text: &str) -> Error {
    let line = || {
        let message = error.to_string();
        let (table, rest) = message.split_once('.')?;
        let key = rest.split([' ', ':']).next()?;
        let document = DeTable::parse(text).ok()?;
        let start = document.get_ref().get(table)?.get_ref().as_table()?.get(key)?.span().start;
        Some(text[..start].matches('\n').count() + 1)
    };
    match line() {
        Some(line) => error.context(format!("line {line}")),
        None => error,
    }
}
