//! A file that a command writes beside its standard output.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, value_parser};

/// The arguments that name files to read.
const INPUTS: [&str; 5] = ["file", "book", "market", "chain", "model"];

pub struct SideFile(pub PathBuf);

impl SideFile {
    pub fn flag(name: &'static str, help: &'static str) -> Arg {
        Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf)).help(help)
    }

    pub fn report_flag() -> Arg {
        Self::flag("report", "Also draw the results in one self-contained HTML page")
    }

    /// The file that a flag names. It must not be one of the run's inputs.
    pub fn named(matches: &ArgMatches, flag: &str) -> Result<Option<Self>> {
        let Some(path) = matches.get_one::<PathBuf>(flag) else { return Ok(None) };
        let mut inputs =
            INPUTS.iter().filter_map(|name| matches.try_get_many::<PathBuf>(name).ok()?).flatten();
        let is_input = path.canonicalize().is_ok_and(|path| {
            inputs.any(|input| input.canonicalize().is_ok_and(|input| input == path))
        });
        ensure!(!is_input, "--{flag} would overwrite {}, which this run reads", path.display());
        let folder = path.parent().filter(|folder| !folder.is_empty());
        ensure!(
            folder.is_none_or(|folder| folder.is_dir()),
            "--{flag}: the folder of {} does not exist",
            path.display()
        );
        Ok(Some(Self(path.clone())))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        std::fs::write(&self.0, bytes).with_context(|| format!("cannot write {}", self.0.display()))
    }
}
