//! The flags that say how to read a file, shared by every command that reads one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgMatches, Args, Command};

use super::clock::DayCount;
use super::columns::{Column, Kind, simplified};
use super::dates::{DateOrder, TimeOfDay};
use super::numbers::DecimalMark;

#[derive(Args, Clone)]
#[group(skip)]
#[command(next_help_heading = "Reading the file")]
pub struct Flags {
    /// The CSV file, or - for standard input
    #[arg(help_heading = None)]
    pub file: PathBuf,
    /// Read one of our columns from a header of another name
    #[arg(long, value_name = "OURS=THEIRS")]
    column: Vec<String>,
    /// Headers to pass on without reading them
    #[arg(long, value_name = "HEADERS", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// The valuation date or time, such as 2027-01-04 or 2027-01-04T09:30, where no column as_of gives it
    #[arg(long, value_name = "DATE")]
    pub as_of: Option<String>,
    /// The time of day that a date alone stands for, such as 17:30 or 16:00-05:00 [default: 16:00]
    #[arg(long, value_name = "TIME")]
    pub close: Option<TimeOfDay>,
    /// How days become years [default: actual/365]
    #[arg(long, value_enum)]
    pub day_count: Option<DayCount>,
    /// Columns whose bare times are days
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub days: Vec<String>,
    /// Columns whose bare times are years, whatever their headers say
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub years: Vec<String>,
    /// How to read a date such as 03/04/2027
    #[arg(long, value_enum, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// How to read a number such as 1,234
    #[arg(long, value_enum, value_name = "MARK")]
    pub decimal_mark: Option<DecimalMark>,
    /// Columns whose bare numbers are percentages: 20 is 20%
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub percent: Vec<String>,
    /// Columns whose bare numbers are decimals, however large: 8 is 800%
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub decimal: Vec<String>,
    /// Values for columns that the file lacks under every name, and that nothing else gives.
    #[arg(skip)]
    pub defaults: Vec<(&'static str, String)>,
}

/// The flags, checked against a command's columns.
pub struct Options {
    pub flags: Flags,
    /// Our name, then the file's.
    renames: Vec<(&'static str, String)>,
    fillers: Vec<(&'static str, String)>,
    /// The columns that the file of markets has.
    pub joined: Vec<&'static str>,
    /// Whether the file is not the command's main one.
    pub is_second_file: bool,
}

impl Options {
    /// Adds the flags to a command, with one for each of its columns.
    pub fn attach(command: Command, columns: &[Column]) -> Command {
        let filler = |column: &Column| {
            let flag =
                Arg::new(column.name).long(column.flag()?).value_name("VALUE").help(column.help());
            Some(match column.kind {
                Kind::Flag => {
                    flag.num_args(0..=1).require_equals(true).default_missing_value("yes")
                }
                _ => flag.allow_hyphen_values(true),
            })
        };
        let about = command.get_about().cloned().unwrap_or_default();
        Flags::augment_args(command)
            .about(about)
            .next_help_heading("Columns (a flag gives the value where the file has none)")
            .args(columns.iter().filter_map(filler))
    }

    pub fn new(matches: &ArgMatches, mut flags: Flags, columns: &[Column]) -> Result<Self> {
        let known = |name: &str, flag: &str| {
            let names = || columns.iter().map(|column| column.name).collect::<Vec<_>>().join(", ");
            let column = columns
                .iter()
                .find(|column| simplified(column.name.as_bytes()) == simplified(name.as_bytes()));
            column.with_context(|| {
                format!(
                    "--{flag}: {name:?} is not one of this command's columns, which are {}",
                    names()
                )
            })
        };
        let mut renames = Vec::new();
        for pair in &flags.column {
            let Some((ours, theirs)) = pair.split_once('=') else {
                bail!("--column {pair}: write it as OURS=THEIRS, such as vol=IV")
            };
            let ours = known(ours, "column")?.name;
            ensure!(
                renames.iter().all(|(earlier, _)| *earlier != ours),
                "--column names {ours} twice"
            );
            renames.push((ours, theirs.to_owned()));
        }
        let is_share: fn(Kind) -> bool = Kind::has_shares;
        for (pair, fits, what) in [
            (
                [("percent", &mut flags.percent), ("decimal", &mut flags.decimal)],
                is_share,
                "a vol, a rate or a cost",
            ),
            ([("days", &mut flags.days), ("years", &mut flags.years)], Kind::has_times, "a time"),
        ] {
            let mut seen = Vec::new();
            for (flag, names) in pair {
                for name in names {
                    let column = known(name, flag)?;
                    ensure!(fits(column.kind), "--{flag}: {name} is not {what}");
                    if let Some((other, _)) = seen.iter().find(|seen| matches!(seen, &&(other, name) if other != flag && name == column.name)) {
                        bail!("{name} is in both --{other} and --{flag}");
                    }
                    seen.push((flag, column.name));
                    *name = column.name.to_owned();
                }
            }
        }
        let fillers = columns
            .iter()
            .filter(|column| column.flag().is_some())
            .filter_map(|column| {
                Some((column.name, matches.get_one::<String>(column.name)?.clone()))
            })
            .collect();
        Ok(Self { flags, renames, fillers, joined: Vec::new(), is_second_file: false })
    }

    /// For another file of the same run. It shares the ways of writing, but not what names or fills a column.
    pub fn for_second_file(&self, file: &Path) -> Self {
        let flags = Flags { file: file.into(), ignore: Vec::new(), ..self.flags.clone() };
        Self {
            flags,
            renames: Vec::new(),
            fillers: Vec::new(),
            joined: Vec::new(),
            is_second_file: true,
        }
    }

    /// Whether a column has values from elsewhere than the file's rows.
    pub fn gives(&self, column: &Column) -> bool {
        !column.is_read
            || self.filler(column).is_some()
            || self.joined.contains(&column.name)
            || column.name == "as_of" && self.flags.as_of.is_some()
    }

    /// Fills a column as its flag would.
    pub fn fill(&mut self, column: &'static str, value: String) {
        self.fillers.push((column, value));
    }

    /// The header under which the file has this column.
    pub fn header_of(&self, column: &Column) -> &str {
        self.renames
            .iter()
            .find(|(ours, _)| *ours == column.name)
            .map_or(column.name, |(_, theirs)| theirs)
    }

    pub fn renames_from(&self, header: &str) -> bool {
        self.renames
            .iter()
            .any(|(_, theirs)| simplified(theirs.as_bytes()) == simplified(header.as_bytes()))
    }

    /// Whether the column was declared to be in percent or not, and in days or not.
    pub fn declared(&self, column: &Column) -> [Option<bool>; 2] {
        let (Flags { percent, decimal, days, years, .. }, has) =
            (&self.flags, |names: &[String]| names.iter().any(|name| name == column.name));
        [(percent, decimal), (days, years)].map(|(yes, no)| (has(yes) || has(no)).then(|| has(yes)))
    }

    pub fn filler(&self, column: &Column) -> Option<String> {
        self.fillers.iter().find(|(name, _)| *name == column.name).map(|(_, value)| value.clone())
    }
}
