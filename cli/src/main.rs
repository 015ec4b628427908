//! The `bsnn` command: files in, files out.
//!
//! `table` reads and writes the files that desks really have; `commands` says what each command
//! reads from a row and asks of the engine.

mod commands;
mod table;

use std::io::ErrorKind;
use std::process::ExitCode;

/// How a run that got to its end went.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    AllGood,
    SomeFailed,
}

fn main() -> ExitCode {
    match commands::run(&commands::interface().get_matches()) {
        Ok(Outcome::AllGood) => ExitCode::SUCCESS,
        Ok(Outcome::SomeFailed) => ExitCode::from(1),
        // The reader, such as `head`, has all that it wants.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            table::tell(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
