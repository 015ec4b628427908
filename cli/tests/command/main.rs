//! The `bsnn` command, run as a user runs it.

mod books;
mod commands;
mod curves;
mod desk;
mod limits;
mod nothing_ignored;
mod own;
mod real_files;
mod times;

use std::io::Write;
use std::process::{Command, Stdio};

/// What a run printed, and how it ended.
#[derive(Debug)]
struct Run {
    code: i32,
    output: String,
    errors: String,
}

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bsnn"));
    command.args(arguments.split(' ')).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs `bsnn` from the repository's root.
fn bsnn(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    run(&mut command(arguments), input)
}

fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut child = command.spawn().unwrap();
    let (mut pipe, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    // A run that refuses its input stops reading it.
    std::thread::spawn(move || pipe.write_all(&input));
    let ended = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run {
        code: ended.status.code().unwrap(),
        output: text(&ended.stdout),
        errors: text(&ended.stderr),
    }
}

impl Run {
    fn column(&self, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_reader(self.output.as_bytes());
        let place = reader
            .headers()
            .unwrap()
            .iter()
            .position(|header| header == name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"));
        reader.records().map(|record| record.unwrap()[place].to_owned()).collect()
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name)
            .iter()
            .map(|cell| cell.parse().unwrap_or_else(|_| panic!("{name} is {cell:?} in {self:?}")))
            .collect()
    }

    /// Checks that the run stopped before writing anything, with each of these in its message.
    #[track_caller]
    fn assert_stopped(&self, words: &[&str]) {
        assert!(
            self.code == 2
                && self.output.is_empty()
                && words.iter().all(|word| self.errors.contains(word)),
            "wanted {words:?} in {self:?}"
        );
    }
}
