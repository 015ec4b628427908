//! A model that a user writes down: dF/F = vol·dW for the forward, and d(factor) = drift·dt + noise·dZ.
//!
//! The runtime knows its equations and its box. The formula around its network is the trainer's, and comes in
//! the file's graph.

mod expression;
#[cfg(feature = "files")]
mod grammar;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use bsnn_core::number::Real;
use bsnn_core::option::{Greeks, MAX_PARAMETERS, NAME_SIZE, Vanilla};
use bsnn_core::{Input, Task};
use expression::Expression;
pub use expression::{MAX_LENGTH, MAX_NESTING};
use serde::{Deserialize, Serialize};

use super::surface::PRICES;
use super::{Descriptor, Facts, Family, Formulas, Range, Role, is_call_or_put, names};
use crate::fused::{Kernel, Rows};
use crate::graph::{Expr, Recorded};

pub(super) static FAMILY: Descriptor<Written> = Descriptor {
    facts: Facts { revision: 1, role: Role::Dynamics, shape: (0, 1), builds_on: None },
    with_box: |written| match cfg!(feature = "files") {
        true => DynamicsBox::new(written).map(|domain| Arc::new(domain) as _),
        false => Err("this build of bsnn reads no expressions".into()),
    },
};

/// How many of a file's inputs come before the parameters.
pub const TERMS: usize = 6;
const INPUTS: [Input; TERMS] = {
    use Input::*;
    [Type, Spot, Strike, Expiry, Rate, DividendYield]
};
/// Names that mean something else in an expression, in a file's graph or in every table.
const TAKEN: &str = "sqrt exp log type exercise spot strike rate dividend_yield future dividends \
    proportional_dividends rate_curve yield_curve vol_curve price delta as_of underlying quantity model";

/// A box as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Written {
    name: String,
    dynamics: Texts,
    #[serde(flatten)]
    ranges: BTreeMap<String, Range>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Texts {
    vol: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    factor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drift: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    noise: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlation: Option<String>,
}

/// A model's equations. Its parameters are in the order of their names, and the factor is one of them.
#[derive(Clone, Debug)]
pub struct Dynamics {
    /// The vol, then the factor's drift, noise and correlation.
    terms: [Expression; 4],
    factor: Option<usize>,
}

impl Dynamics {
    /// The names of the terms, in the order of [`Dynamics::terms`].
    pub const TERMS: [&str; 4] = ["vol", "drift", "noise", "correlation"];

    /// The factor's place among the parameters.
    pub fn factor(&self) -> Option<usize> {
        self.factor
    }

    /// The forward's vol.
    pub fn vol<T: Real>(&self, forward: T, parameters: &[T]) -> T {
        self.terms[0].value(forward, parameters)
    }

    /// The vol, and the factor's drift, noise and correlation with the forward.
    pub fn terms<T: Real>(&self, forward: T, parameters: &[T]) -> [T; 4] {
        self.terms.each_ref().map(|term| term.value(forward, parameters))
    }

    /// For each term, whether it names the forward.
    pub fn name_the_forward(&self) -> [bool; 4] {
        self.terms.each_ref().map(|term| term.has(&Expression::Forward))
    }
}

/// A model's equations, and the options that its network covers.
#[derive(Clone, Debug)]
pub struct DynamicsBox {
    /// What queries call it.
    pub name: String,
    /// The equations.
    pub dynamics: Dynamics,
    /// The parameters' names, in the order of the alphabet.
    pub names: Vec<String>,
    /// Their ranges.
    pub parameters: Vec<Range>,
    /// The forward, if the box limits it.
    pub forward: Option<Range>,
    /// Years to expiry.
    pub expiry: Range,
    /// ln(forward/strike) over today's vol × √expiry.
    pub deviations: Range,
    written: Written,
}

fn is_name(name: &str) -> bool {
    (1..NAME_SIZE).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl DynamicsBox {
    fn new(written: Written) -> Result<Self, String> {
        let Written { name, dynamics: texts, mut ranges } = written.clone();
        let spelling = format!("a letter and then up to {} letters, digits or _", NAME_SIZE - 2);
        if !is_name(&name.replace('-', "_")) || Family::named(&name).is_some() {
            return Err(format!(
                "name = {name:?} must be {spelling}, and not the name of a family"
            ));
        }
        let mut take = |key: &str, limits: Range| {
            ranges.remove(key).map(|range| range.check(key, limits).map(|()| range)).transpose()
        };
        let forward = take("forward", Range::new(1e-9, 1e9))?;
        let expiry = take("expiry", Range::new(1e-4, 30.0))?.ok_or("box.expiry is missing")?;
        let deviations =
            take("deviations", Range::new(-10.0, 10.0))?.ok_or("box.deviations is missing")?;
        if ranges.len() > MAX_PARAMETERS {
            return Err(format!(
                "the box has {} parameters; the limit is {MAX_PARAMETERS}",
                ranges.len()
            ));
        }
        for (key, range) in &ranges {
            range.check(key, Range::new(-1e9, 1e9))?;
            let is_it = |other: &&str| other.eq_ignore_ascii_case(key);
            let others = ranges.keys().map(String::as_str).filter(|other| other != key);
            if !is_name(key) {
                return Err(format!("box.{key}: a parameter's name must be {spelling}"));
            } else if let Some(other) =
                TAKEN.split(' ').chain(["forward", "expiry"]).chain(others).find(is_it)
            {
                return Err(format!(
                    "box.{key}: {other} means something else, so give the parameter another name"
                ));
            }
        }
        let (names, parameters): (Vec<_>, Vec<_>) = ranges.into_iter().unzip();
        let dynamics = texts.parsed(&names)?;
        let is_used =
            |place| dynamics.terms.iter().any(|term| term.has(&Expression::Parameter(place)));
        if let Some(unused) = (0..names.len()).find(|place| !is_used(*place)) {
            return Err(format!("box.{} is a parameter that no expression names", names[unused]));
        } else if forward.is_none() && dynamics.name_the_forward().contains(&true) {
            return Err("box.forward is needed, since an expression names the forward".into());
        }
        Ok(Self { name, dynamics, names, parameters, forward, expiry, deviations, written })
    }

    /// Each key of the config's equations, with its text.
    pub fn equations(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Texts { vol, factor, drift, noise, correlation } = &self.written.dynamics;
        let others =
            [("factor", factor), ("drift", drift), ("noise", noise), ("correlation", correlation)];
        [("vol", &**vol)]
            .into_iter()
            .chain(others.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?))))
    }

    /// Whether a file's inputs are inside.
    pub fn contains<T: Real>(&self, inputs: &[T]) -> T::Mask {
        let (option, parameters) = (terms_of(inputs), &inputs[TERMS..]);
        let (forward, growth) = (option.forward(), Range::new(-20.0, 20.0));
        let deviation = self.dynamics.vol(forward, parameters) * option.expiry.sqrt();
        let terms = is_call_or_put(option.sign)
            & self.forward.map_or(PRICES, Range::forgiving).contains(forward)
            & self.expiry.contains(option.expiry)
            & self.deviations.forgiving().contains((forward / option.strike).ln() / deviation)
            // Within this, discounting cannot overflow a second derivative.
            & growth.contains(option.rate * option.expiry)
            & growth.contains(option.dividend_yield * option.expiry);
        self.parameters
            .iter()
            .zip(parameters)
            .fold(terms, |all, (range, x)| all & range.contains(*x))
    }
}

/// The option in a file's inputs. Its vol is zero.
pub fn terms_of<T: Real>(inputs: &[T]) -> Vanilla<T> {
    Vanilla::from_array(std::array::from_fn(|k| {
        if k < TERMS { inputs[k] } else { inputs[0].constant(0.0) }
    }))
}

impl Texts {
    fn parsed(&self, names: &[String]) -> Result<Dynamics, String> {
        let Self { vol, factor, drift, noise, correlation } = self;
        let read = |key: &str, text: Option<&String>| match (text, factor) {
            (Some(_), None) if key != "vol" => {
                Err(format!("dynamics.{key} needs a dynamics.factor"))
            }
            (Some(text), _) => {
                Expression::parse(text, names).map_err(|why| format!("dynamics.{key}: {why}"))
            }
            (None, Some(_)) => Err(format!("dynamics.{key} is needed, since there is a factor")),
            (None, None) => Ok(Expression::Number(0.0)),
        };
        let terms = [
            read("vol", Some(vol))?,
            read("drift", drift.as_ref())?,
            read("noise", noise.as_ref())?,
            read("correlation", correlation.as_ref())?,
        ];
        let place = |factor: &String| match names.iter().position(|name| name == factor) {
            Some(place) if terms[0].has(&Expression::Parameter(place)) => Ok(place),
            Some(_) => Err(format!("dynamics.vol must name the factor, {factor}")),
            None => Err(format!("dynamics.factor = {factor:?} must have a range in the box")),
        };
        Ok(Dynamics { factor: factor.as_ref().map(place).transpose()?, terms })
    }
}

impl Formulas for DynamicsBox {
    fn any_domain(&self) -> &dyn Any {
        self
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.written)
    }

    fn signature(&self) -> (Vec<&str>, &'static [&'static str]) {
        let inputs = names(&INPUTS).into_iter().chain(self.names.iter().map(String::as_str));
        (inputs.collect(), &Greeks::NAMES[..2])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        let (sign, distance) =
            (if share() < 0.5 { -1.0 } else { 1.0 }, self.deviations.at(share()));
        let (expiry, forward) = (
            self.expiry.root_at(share()),
            self.forward.unwrap_or(Range::new(1.0, 1.0)).at(share()),
        );
        let [rate, dividend_yield] = [(); 2].map(|()| Range::new(-0.02, 0.1).at(share()));
        let parameters: Vec<_> = self.parameters.iter().map(|range| range.at(share())).collect();
        let deviation = self.dynamics.vol(forward, &parameters) * expiry.sqrt();
        let (spot, strike) = (
            forward * ((dividend_yield - rate) * expiry).exp(),
            forward * (-distance * deviation).exp(),
        );
        [&[sign, spot, strike, expiry, rate, dividend_yield], &parameters[..]].concat()
    }

    fn record<'t>(&self, _: &[Expr<'t>], _: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        unreachable!("only the trainer has this family's formula")
    }

    fn run(&self, _: &Kernel<'_>, _: Task, _: Rows<'_>) {
        unreachable!("this family is run from its graph")
    }
}
