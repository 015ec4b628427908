//! The backtest of a book, on simulated paths or rolled through a history of prices.

use std::ffi::OsString;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bsnn::backtest::{self, Assessment, BookTrade, Estimate, Strategy, Tick};
use bsnn::family::hedging::Risk;
use bsnn::{Book, Contract, Engine, Family, Leg, Market, Trading};
use clap::parser::ValueSource;
use clap::{ArgMatches, FromArgMatches};
use rayon::prelude::*;

use super::history::{self, History};
use super::{FEWEST_PATHS, Flags, report, shocks, summary, trades};
use crate::Outcome;
use crate::commands::books::{self, Held};
use crate::commands::{SideFile, engine, hedge_book, prices_by_vol};
use crate::table::{self, Sheet, Table, stop_at, tell};

/// The flags that mean for the book's file what they would in `hedge-book`.
const PASSED_ON: &str = "spot vol rate cost cost_per_share risk_aversion would_pay to_shed rebalance position book_market \
    as_of close day_count date_order decimal_mark percent decimal days years";
/// These do too, unless there is a file of prices.
const FOR_HEADERS: [&str; 2] = ["column", "ignore"];
const FIGURES: [&str; 7] =
    ["profit", "deviation", "risk", "costs", "turnover", "risk_above_learned", "utility"];

/// The book as it is put on once, and the path that follows.
pub(super) struct Run {
    pub name: String,
    legs: Vec<Leg>,
    trading: Trading,
    pub path: Vec<Tick>,
    /// Each date as it was written, if the path is real.
    dates: Vec<String>,
}

pub(super) struct Backtest {
    engine: Engine,
    held: Held,
    /// Empty if the paths are simulated.
    real: Vec<Run>,
    pub count: usize,
    /// Whether the runs follow each other in time.
    pub is_rolled: bool,
    seed: u64,
}

pub(super) fn run(matches: &ArgMatches, flags: &Flags) -> Result<Outcome> {
    let engine = engine(matches, |family| family == Family::BookHedging || prices_by_vol(family))?;
    let [trades, page] = ["trades", "report"].map(|flag| SideFile::named(matches, flag));
    let (trades, page) = (trades?, page?);
    let histories = if matches.contains_id("file") {
        history::read(matches, false, None, None)?
    } else {
        Vec::new()
    };
    let held = read_book(matches, flags, histories.first())
        .with_context(|| format!("--book {}", flags.book.clone().unwrap_or_default().display()))?;
    let first = engine
        .hedge_book(&held.book())
        .map_err(|error| anyhow!(books::refusal(&engine, error).why))?;
    ensure!(held.book().life() > 0.0, "the book has no option left to hedge");
    let mut real = Vec::new();
    for history in &histories {
        real.extend(runs(&held.book(), first.path_vol, history, flags)?);
    }
    let count = if real.is_empty() { flags.paths.unwrap_or(2_000) as usize } else { real.len() };
    let backtest = Backtest {
        engine,
        held,
        real,
        count,
        is_rolled: flags.roll && histories.len() == 1,
        seed: flags.seed,
    };

    let outside = AtomicUsize::new(0);
    let note = |_: &Run, trade: BookTrade| {
        if trade.is_outside_box && trade.strategy == Strategy::Learned {
            outside.fetch_add(1, Ordering::Relaxed);
        }
    };
    let outcomes: Vec<_> = (0..count)
        .into_par_iter()
        .map(|index| backtest.replay(index, note))
        .collect::<Result<_>>()?;
    if let dates @ 1.. = outside.into_inner() {
        tell(format_args!(
            "note: on {dates} dates the book was outside the policy's box, and Whalley and Wilmott's band stood in"
        ));
    }
    let figures = figures(backtest.held.trading.risk_aversion, &outcomes);
    if let Some(file) = &trades {
        trades::write(file, &["profit"], count, |index, record| {
            let add = |run: &Run, BookTrade { date, strategy, trade, profit, .. }| {
                let (day, Tick { time, spot, .. }) =
                    (run.dates.get(date).map_or("", |day| day), run.path[date]);
                record.add(&run.name, strategy, (day, time, spot), trade, &[profit]);
            };
            backtest.replay(index, add).map(drop)
        })?;
    }
    if let Some(file) = page {
        file.write(
            report::page(
                &backtest,
                summary(Sheet::Table(Vec::new()), FIGURES, count, &figures),
                &outcomes,
            )?
            .as_bytes(),
        )?;
    }
    std::io::stdout()
        .write_all(&summary(Sheet::for_output(), FIGURES, count, &figures).finish())?;
    Ok(Outcome::AllGood)
}

/// Reads it as `hedge-book` would. A history gives the spot and the time between trades if nothing else does.
fn read_book(matches: &ArgMatches, flags: &Flags, history: Option<&History>) -> Result<Held> {
    let mut words: Vec<OsString> = vec!["hedge-book".into()];
    for id in PASSED_ON.split(' ').chain(FOR_HEADERS.into_iter().filter(|_| history.is_none())) {
        let is_typed = matches.value_source(id) == Some(ValueSource::CommandLine);
        for value in matches.get_raw(id).into_iter().flatten().filter(|_| is_typed) {
            let mut word =
                OsString::from(format!("--{}=", id.trim_start_matches("book_").replace('_', "-")));
            word.push(value);
            words.push(word);
        }
    }
    words.extend(["--".into(), flags.book.clone().unwrap_or_default().into()]);
    let own = hedge_book::command().try_get_matches_from(words)?;
    let mut reading = table::Flags::from_arg_matches(&own)?;
    if let Some(History { observations, first_day, .. }) = history {
        reading.defaults = vec![
            ("spot", observations[0].spot.to_string()),
            ("rebalance", history::spacing(observations).to_string()),
        ];
        // From a day with no price, the book starts with the next.
        reading.as_of = reading.as_of.map(|typed| first_day.map_or(typed, |day| day.to_string()));
    }
    let mut table = Table::open_with(&own, reading, &books::columns())?;
    let mut books = books::read(&mut table)?;
    let mut layout = table.finish();
    layout.clock_flag = layout.clock_flag.filter(|_| history.is_none());
    if books.iter().all(|(_, book)| book.is_ok()) {
        layout.check_flags_used()?;
    }
    match books.pop() {
        Some((_, book)) if books.is_empty() => book.map_err(|(line, fault)| stop_at(line, &fault)),
        last => bail!(
            "it has {} books, and a backtest takes one",
            books.len() + usize::from(last.is_some())
        ),
    }
}

/// The book from the start of a history, and if it is rolled, again from each date on which it ends.
fn runs(book: &Book<'_>, vol: f64, history: &History, flags: &Flags) -> Result<Vec<Run>> {
    let (dates, life, mut runs) = (&history.observations, book.life(), Vec::new());
    let Market { dividends, proportional_dividends, .. } = book.market;
    ensure!(
        !flags.roll || dividends.len() + proportional_dividends.len() == 0,
        "a book that is rolled cannot have dated dividends: give a dividend_yield"
    );
    let (mut start, end) = (flags.trailing_vol.unwrap_or(0) as usize, dates[dates.len() - 1].time);
    let stride = history::stride(dates, book.trading.rebalance);
    while start + 1 < dates.len() && dates[start].time + life <= end + history::LONG_WEEKEND {
        let first = dates[start];
        // An option that would expire on a day with no price does so on the last day before.
        let place = |expiry: f64| {
            (dates.partition_point(|date| date.time - first.time <= expiry + 1e-6) - 1)
                .max(start + 1)
        };
        let scale = if flags.roll { first.spot / book.market.spot } else { 1.0 };
        let level = flags.trailing_vol.map_or(1.0, |count| {
            let earlier = &dates[start - count as usize..=start];
            let squares: f64 =
                earlier.array_windows().map(|[a, b]| (b.spot / a.spot).ln().powi(2)).sum();
            (squares / (first.time - earlier[0].time)).sqrt() / vol
        });
        let leg = |&Leg { contract, vol, quantity }: &Leg| {
            let expiry = if contract.expiry > 0.0 {
                dates[place(contract.expiry)].time - first.time
            } else {
                0.0
            };
            Leg {
                contract: Contract { strike: contract.strike * scale, expiry, ..contract },
                vol: vol * level,
                quantity: quantity / scale,
            }
        };
        let last = place(life);
        let tick = |(step, date): (usize, &backtest::Observation)| Tick {
            time: date.time - first.time,
            spot: date.spot,
            may_trade: step % stride == 0,
        };
        runs.push(Run {
            name: [&*history.name, &history.dates[start]].join(" ").trim().to_owned(),
            legs: book.legs.iter().map(leg).collect(),
            trading: Trading {
                position: book.trading.position / scale,
                path_vol: book.trading.path_vol * level,
                rebalance: stride as f64 * history::spacing(dates),
                ..book.trading
            },
            path: dates[start..=last].iter().enumerate().map(tick).collect(),
            dates: history.dates[start..=last].to_vec(),
        });
        start = if flags.roll { last } else { dates.len() };
    }
    ensure!(
        !runs.is_empty(),
        "the prices cover {end:.4} years, too few for a book that lasts {life:.4}"
    );
    Ok(runs)
}

/// Each of [`FIGURES`] for each strategy.
fn figures(aversion: f64, outcomes: &[[backtest::Outcome; 4]]) -> [[Option<Estimate>; 7]; 4] {
    let of = |strategy: Strategy| outcomes.iter().map(move |outcomes| outcomes[strategy as usize]);
    let assess = |strategy| {
        Assessment::new(
            Risk::Entropic,
            aversion,
            &of(strategy).map(|outcome| -outcome.profit).collect::<Vec<_>>(),
        )
    };
    let (learned, many) = (assess(Strategy::Learned), outcomes.len() >= FEWEST_PATHS);
    Strategy::ALL.map(|strategy| {
        let mean =
            |figure: &dyn Fn(backtest::Outcome) -> f64| Estimate::mean(of(strategy).map(figure));
        let (profit, assessment) = (mean(&|outcome| outcome.profit), assess(strategy));
        let variance = mean(&|outcome| (outcome.profit - profit.value).powi(2));
        let deviation = Estimate {
            value: variance.value.sqrt(),
            error: 0.5 * variance.error / variance.value.sqrt().max(f64::MIN_POSITIVE),
        };
        let utility = mean(&|outcome| -(-aversion * outcome.profit).exp_m1() / aversion);
        let [costs, turnover] = [mean(&|outcome| outcome.costs), mean(&|outcome| outcome.turnover)];
        [
            Some(profit),
            many.then_some(deviation),
            many.then(|| assessment.risk()),
            Some(costs),
            Some(turnover),
            many.then(|| assessment.above(&learned)),
            Some(utility).filter(|utility| {
                (utility.value + if many { utility.error } else { 0.0 }).is_finite()
            }),
        ]
    })
}

impl Backtest {
    /// Passes `record` each trade of one run, with the run.
    pub fn replay(
        &self,
        index: usize,
        mut record: impl FnMut(&Run, BookTrade),
    ) -> Result<[backtest::Outcome; 4]> {
        let (book, simulated) = (self.held.book(), std::cell::OnceCell::new());
        let run = match self.real.get(index) {
            Some(run) => run,
            None => {
                let path = backtest::simulate_book(
                    &book,
                    self.engine.hedge_book(&book)?.path_vol,
                    &mut shocks(self.seed, index),
                )?;
                simulated.get_or_init(|| Run {
                    name: (index + 1).to_string(),
                    legs: book.legs.to_vec(),
                    trading: book.trading,
                    path,
                    dates: Vec::new(),
                })
            }
        };
        backtest::replay_book(
            &self.engine,
            &Book { legs: &run.legs, trading: run.trading, ..book },
            &run.path,
            |trade| record(run, trade),
        )
        .map_err(|error| anyhow!(books::refusal(&self.engine, error).why))
        .with_context(|| format!("on path {:?}", run.name))
    }
}
