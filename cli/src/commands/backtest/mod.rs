//! `bsnn backtest`: one option under its own policy, or a whole book.

mod book;
mod history;
mod option;
mod report;
mod trades;

use anyhow::{Result, anyhow};
use bsnn::backtest::{Estimate, Strategy};
use bsnn::{Input, OptionType};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{SideFile, file_command};
use crate::Outcome;
use crate::table::{Clock, DayCount, Sheet, Value, flag_number, in_days};

/// With fewer paths than this, a risk or a standard error would mislead, and is left empty.
const FEWEST_PATHS: usize = 10;

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// Hedge the book in this CSV file, as hedge-book reads it, in place of one option
    #[arg(long, value_name = "FILE", conflicts_with_all = ["option_type", "strike", "expiry", "variance", "quantity"])]
    book: Option<std::path::PathBuf>,
    /// Put the book on again each time it has expired, with its strikes and its size scaled to the price then
    #[arg(long, requires_all = ["book", "file"])]
    roll: bool,
    /// Scale the book's vols, each time it is put on, to the realised vol of this many earlier prices
    #[arg(long, value_name = "PRICES", requires = "roll", value_parser = clap::value_parser!(u32).range(5..))]
    trailing_vol: Option<u32>,
    /// call or put
    #[arg(long = "type", value_name = "TYPE", value_parser = option_type, required_unless_present = "book")]
    option_type: Option<OptionType>,
    /// The strike; if absent, the first spot
    #[arg(long, value_parser = flag_number)]
    strike: Option<f64>,
    /// The first spot of simulated paths
    #[arg(long, value_parser = flag_number, required_unless_present_any = ["file", "book"], conflicts_with = "file")]
    spot: Option<f64>,
    /// Years to expiry, or days as 30d; with a file, its last date if absent
    #[arg(long, required_unless_present_any = ["file", "book"])]
    expiry: Option<String>,
    /// The volatility that the strategies assume, and that simulated paths have
    #[arg(long, value_parser = flag_number)]
    vol: Option<f64>,
    /// The first variance of simulated paths, for a policy trained on Heston paths
    #[arg(long, value_parser = flag_number, conflicts_with_all = ["vol", "file"])]
    variance: Option<f64>,
    /// The continuously compounded interest rate; a book has no default
    #[arg(long, value_parser = flag_number, default_value = "0")]
    rate: f64,
    /// The cost of a trade, as a share of its value: 0.001 or 0.1%
    #[arg(long, value_parser = flag_number, required_unless_present = "book")]
    cost: Option<f64>,
    /// Your absolute risk aversion for the whole position, per unit of money
    #[arg(long, value_parser = flag_number)]
    risk_aversion: Option<f64>,
    /// For a book, in its place: the money that you would pay to shed a risk
    #[arg(long, value_parser = flag_number, requires_all = ["book", "to_shed"])]
    would_pay: Option<f64>,
    /// The standard deviation of that risk, in money
    #[arg(long, value_parser = flag_number, requires = "would_pay")]
    to_shed: Option<f64>,
    /// For a book, the cost of trading one share, in money
    #[arg(long, value_parser = flag_number, requires = "book")]
    cost_per_share: Option<f64>,
    /// Years between trades, or days as 7d; with a file, the mean time between its dates if absent
    #[arg(long, required_unless_present_any = ["file", "book"])]
    rebalance: Option<String>,
    /// Options held; negative if short
    #[arg(long, value_parser = flag_number, default_value = "-1")]
    quantity: f64,
    /// Shares held at the start
    #[arg(long, value_parser = flag_number, default_value = "0")]
    position: f64,
    /// How many paths to simulate [default: 20000, or for a book 2000]
    #[arg(long, conflicts_with = "file", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    paths: Option<u32>,
    /// Decides the simulated paths
    #[arg(long, default_value_t = 1, conflicts_with = "file")]
    seed: u64,
}

fn option_type(text: &str) -> Result<OptionType, &'static str> {
    Input::Type.word(text).map(|place| OptionType::ALL[place]).ok_or("not call or put")
}

pub fn command() -> Command {
    let about = "Compare no hedge, delta, Whalley-Wilmott and the learned policy on the same paths";
    let own = Flags::augment_args(Command::new("backtest"));
    let help = "A CSV file with the columns date and spot, and optionally path and variance; if absent, paths are simulated";
    let trades = SideFile::flag(
        "trades",
        "Write the trade-by-trade record of every strategy and path to this CSV file",
    );
    file_command(
        "backtest",
        about,
        own.get_arguments().cloned().chain([
            trades,
            SideFile::report_flag().requires("book"),
            super::contracts::market_flag().requires("book").id("book_market"),
        ]),
        history::COLUMNS,
    )
    .allow_negative_numbers(true)
    .mut_arg("file", |file| file.required(false).help(help))
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let flags = Flags::from_arg_matches(matches)?;
    if flags.book.is_some() { book::run(matches, &flags) } else { option::run(matches, &flags) }
}

/// A flag's time, which may be in days.
fn years(matches: &ArgMatches, name: &str) -> Result<Option<f64>> {
    let days_a_year =
        Clock::with(None, matches.get_one::<DayCount>("day_count").copied()).days_a_year;
    let read = |text: &String| {
        in_days(text).map_or(flag_number(text), |days| Ok(flag_number(days)? / days_a_year))
    };
    matches.get_one(name).map(read).transpose().map_err(|why| anyhow!("--{name}: {why}"))
}

/// The shocks of a simulated path. They can be drawn again, so that no path need be kept.
fn shocks(seed: u64, path: usize) -> impl FnMut() -> f64 {
    let base: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(base ^ path as u64);
    move || rng.sample(StandardNormal)
}

/// A table with a row for each strategy, and each figure beside its standard error.
fn summary<const N: usize>(
    mut sheet: Sheet,
    names: [&str; N],
    paths: usize,
    figures: &[[Option<Estimate>; N]],
) -> Sheet {
    let (names, count) =
        (names.map(|name| [name.to_owned(), format!("{name}_error")]), paths.to_string());
    sheet.push(
        ["strategy", "paths"]
            .into_iter()
            .chain(names.iter().flatten().map(String::as_str))
            .map(Value::from),
    );
    for (strategy, figures) in Strategy::ALL.into_iter().zip(figures) {
        let cells = figures.iter().flat_map(|figure| {
            [
                figure.map(|figure| figure.value),
                figure.filter(|_| paths >= FEWEST_PATHS).map(|figure| figure.error),
            ]
        });
        sheet.push(
            [strategy.name().into(), count.as_str().into()]
                .into_iter()
                .chain(cells.map(|cell| cell.map_or(Value::Empty, Value::Number))),
        );
    }
    sheet
}
