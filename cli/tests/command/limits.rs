//! Input past a stated limit is refused without the memory that it asks for.

use std::process::{Command, Stdio};

use bsnn::model::{MAX_FILE_BYTES, seal};
use bsnn::{Family, Model};

use crate::real_files::HEADER;
use crate::{Run, run};

/// In kilobytes.
const MEMORY_CAP: usize = 64 << 10;

/// Runs a shell line in which `bsnn` has little memory.
fn capped(line: &str, input: impl AsRef<[u8]>) -> Run {
    let mut shell = Command::new("sh");
    shell
        .arg("-c")
        .arg(format!("bsnn() {{ (ulimit -d {MEMORY_CAP}; exec \"$0\" \"$@\"); }}; {line}"));
    // Each thread's stack counts against the cap.
    shell.arg(env!("CARGO_BIN_EXE_bsnn")).env("RAYON_NUM_THREADS", "2");
    run(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), input)
}

/// A protocol buffer's field that holds bytes or a message.
fn field(number: u8, body: &[u8]) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], body.len());
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    [&bytes, &[length as u8][..], body].concat()
}

/// A shipped model with more fields appended, under a checksum that is right again.
fn extended(fields: &[u8]) -> Vec<u8> {
    let file = Model::shipped_file(Family::LogUtility);
    seal([&file[..file.len() - seal(Vec::new()).len()], fields].concat())
}

#[test]
fn a_model_without_end() {
    capped("bsnn inspect /dev/zero", "").assert_stopped(&["larger than"]);
}

/// An empty message is two bytes in the file, and hundreds once decoded.
#[test]
fn a_graph_with_too_many_parts() {
    let many = |number| field(number, &[]).repeat(MAX_FILE_BYTES / 2 - 20_000);
    let graph = |body: &[u8]| field(7, body);
    let (nodes, constants, attributes) = (many(1), many(5), field(1, &many(5)));
    for fields in [graph(&nodes), graph(&constants), graph(&attributes), many(14)] {
        capped("bsnn inspect /dev/stdin", extended(&fields)).assert_stopped(&["60000 parts"]);
    }
    capped("bsnn inspect /dev/stdin", extended(&graph(&nodes[..20_000])))
        .assert_stopped(&["10000 nodes"]);
    assert_eq!(capped("bsnn inspect /dev/stdin", extended(&[])).code, 0);
}

#[test]
fn a_row_without_end() {
    for start in ["put,", "put,\""] {
        capped("cat - /dev/zero | bsnn price -", format!("{HEADER}{start}"))
            .assert_stopped(&["line 2", "longer than 64 kB"]);
    }
}

#[test]
fn too_many_dividends() {
    for (count, rows) in [(1_001, 1), (7_000, 300)] {
        let row = format!("put,american,100,100,1,0.05,0,0.2,{}\n", "0.5:0.01 ".repeat(count));
        let run = capped("bsnn price -", format!("{HEADER}{}", row.repeat(rows)));
        assert!(run.code == 1 && run.errors.contains("at most 1000"), "{}", run.errors);
    }
}

#[test]
fn a_ladder_or_a_list_of_spots_past_its_limit() {
    let book = include_str!("../../../examples/books.csv");
    capped("bsnn risk - --spot-moves 0:1%:10000 --vol-moves 0:1%:10000", book)
        .assert_stopped(&["10000 scenarios"]);
    capped(&format!("bsnn hedge-book - --spots {}1", "1,".repeat(10_000)), book)
        .assert_stopped(&["at most 10000"]);
}
