//! Totals of position Greeks. Money adds over a whole book, but shares only within one underlying.

use std::collections::BTreeMap;

use super::tell;
use super::writer::Value;

/// With no column of names, totals are told for up to this many spots.
const MOST_SPOTS: usize = 20;
/// The totals that are in money.
const MONEY: [&str; 7] = ["value", "vega", "theta", "rho", "dividend_rho", "volga", "by_dividends"];

/// What tells one underlying from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Named(String),
    /// The bits of its spot, for want of a name.
    Spot(u64),
}

/// For each underlying, the sum of each result.
#[derive(Default)]
pub struct Totals {
    whole: Vec<f64>,
    groups: BTreeMap<Group, Vec<f64>>,
    spots: usize,
}

fn add_to(sums: &mut Vec<f64>, values: impl ExactSizeIterator<Item = f64>) {
    sums.resize(values.len().max(sums.len()), 0.0);
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

impl Totals {
    /// Adds a good row. A result that it lacks leaves that total unknown.
    pub fn add(&mut self, group: Group, values: &[Value<'_>]) {
        let numbers = values
            .iter()
            .map(|value| if let Value::Number(number) = value { *number } else { f64::NAN });
        add_to(&mut self.whole, numbers.clone());
        self.add_group(group, numbers);
    }

    pub fn merge(&mut self, other: Self) {
        add_to(&mut self.whole, other.whole.into_iter());
        other.groups.into_iter().for_each(|(group, sums)| self.add_group(group, sums.into_iter()));
    }

    fn add_group(&mut self, group: Group, values: impl ExactSizeIterator<Item = f64>) {
        let is_new_spot = matches!(group, Group::Spot(_)) && !self.groups.contains_key(&group);
        self.spots += usize::from(is_new_spot);
        if !is_new_spot || self.spots <= MOST_SPOTS + 1 {
            add_to(self.groups.entry(group).or_default(), values);
        }
    }

    /// Tells the totals of the results whose names begin with `position_`.
    pub fn tell(&self, outputs: &[String], some_failed: bool) {
        let tell_some = |sums: &[f64], whose: &str, keep: &dyn Fn(&str) -> bool| {
            for (name, total) in outputs.iter().zip(sums).filter(|(name, total)| {
                name.strip_prefix("position_").is_some_and(keep) && !total.is_nan()
            }) {
                tell(format_args!(
                    "total {name}{whose}{}: {total}",
                    if some_failed { " of the good rows" } else { "" }
                ));
            }
        };
        tell_some(&self.whole, "", &|name| self.groups.len() == 1 || MONEY.contains(&name));
        for (group, sums) in self.groups.iter().filter(|_| self.groups.len() > 1) {
            match group {
                Group::Named(name) => tell_some(
                    sums,
                    &format!(" for {}", name.replace(char::is_control, " ")),
                    &|_| true,
                ),
                Group::Spot(_) if self.spots > MOST_SPOTS => {}
                Group::Spot(bits) => {
                    tell_some(sums, &format!(" at spot {}", f64::from_bits(*bits)), &|name| {
                        !MONEY.contains(&name)
                    })
                }
            }
        }
        if self.spots > 1 {
            tell(format_args!(
                "shares of different underlyings do not add up: to total them by name, give a column underlying or --column underlying=HEADER"
            ));
        }
    }
}
