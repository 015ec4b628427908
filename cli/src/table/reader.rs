//! Turns a file into rows: finds its header and separator, and skips empty rows.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::columns::{Column, simplified};
use super::shape::Shape;

/// The longest row: room for a thousand dividends written at full precision.
pub const MAX_ROW_BYTES: usize = 64 << 10;
const MAX_COLUMNS: usize = 2_000;
/// The header must be among this many first rows.
const TITLE_ROWS: usize = 50;
const SEPARATORS: [u8; 4] = *b",;\t|";

const STRAY_QUOTE: &str =
    "a quotation mark opens a cell that runs on over the next rows: close it, or remove it";

/// One row of the file.
#[derive(Default)]
pub struct Record {
    pub line: u64,
    /// Its place among the rows, of which a line of a wide chain gives two.
    pub index: usize,
    pub fields: ByteRecord,
    /// For a row of a wide chain whose line had the wrong number of cells: that number, and the header's.
    pub misfit: Option<[usize; 2]>,
    /// The place of its underlying among the markets, once that has been looked up.
    pub market: OnceLock<Option<usize>>,
}

/// Ends every line with LF, so that line numbers are right, and stops a row that never ends.
struct Lines {
    inner: Box<dyn Read + Send>,
    after_return: bool,
    /// Bytes passed on since the last row was completed.
    pending: usize,
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending > 4 * MAX_ROW_BYTES {
            return Err(io::Error::other(too_long()));
        }
        let count = self.inner.read(buffer)?;
        self.pending += count;
        if !self.after_return && !buffer[..count].contains(&b'\r') {
            return Ok(count);
        }
        let mut kept = 0;
        for index in 0..count {
            let byte = buffer[index];
            buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.after_return && byte == b'\n'));
            self.after_return = byte == b'\r';
        }
        if kept == 0 && count > 0 { self.read(buffer) } else { Ok(kept) }
    }
}

fn too_long() -> String {
    format!("a row is longer than {} kB (is a quote left open?)", MAX_ROW_BYTES >> 10)
}

pub struct Reader {
    csv: csv::Reader<Lines>,
    /// The rows above the header.
    pub titles: Vec<ByteRecord>,
    /// The header of the rows that it gives, and the width of the file's own.
    pub header: ByteRecord,
    width: usize,
    shape: Shape,
    given: usize,
    pub separator: u8,
    /// Bytes read, drawn on a terminal.
    pub progress: ProgressBar,
}

fn csv_reader<R: Read>(separator: u8, source: R) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(MAX_ROW_BYTES)
        .from_reader(source)
}

impl Reader {
    /// Opens a file, or standard input for `-`. Its header is the early row with most of these names.
    pub fn open(path: &Path, names: &[&str], columns: &[Column]) -> Result<Self> {
        let (source, progress): (Box<dyn Read + Send>, _) = if path == "-" {
            (
                Box::new(io::stdin()),
                ProgressBar::new_spinner()
                    .with_style(ProgressStyle::with_template("{spinner} {bytes} read")?),
            )
        } else {
            let file =
                File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            let bar = ProgressBar::new(file.metadata()?.len())
                .with_style(ProgressStyle::with_template("{wide_bar} {percent}% {eta} left")?);
            (Box::new(file), bar)
        };
        // Shown once the notes on the first rows have been told.
        progress.set_draw_target(ProgressDrawTarget::hidden());
        let mut text = DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .utf8_passthru(true)
            .build(progress.wrap_read(source));
        let mut start = Vec::new();
        text.by_ref()
            .take(2 * MAX_ROW_BYTES as u64)
            .read_to_end(&mut start)
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!start.trim_ascii().is_empty(), "{} is empty", path.display());
        let (separator, titles) = find_header(&start, names, columns)?;

        let inner = Box::new(Cursor::new(start).chain(text).chain(&b"\n"[..]));
        let mut csv = csv_reader(separator, Lines { inner, after_return: false, pending: 0 });
        let mut titles = csv.byte_records().take(titles + 1).collect::<Result<Vec<_>, _>>()?;
        let mut header = titles.pop().unwrap_or_default();
        ensure!(
            !swallows_a_row(&header, separator, 2),
            "line {}: {STRAY_QUOTE}",
            header.position().map_or(1, csv::Position::line)
        );
        // Spreadsheets pad a sheet with empty columns.
        header.truncate(used_fields(&header));
        ensure!(header.len() <= MAX_COLUMNS, "the header has more than {MAX_COLUMNS} columns");
        Ok(Self {
            csv,
            titles,
            width: header.len(),
            header,
            shape: Shape::default(),
            given: 0,
            separator,
            progress,
        })
    }

    /// Gives later rows a new shape, and also the first ones, which have been read.
    pub fn reshape(&mut self, shape: Shape, header: ByteRecord, first: &mut Vec<Record>) {
        (self.shape, self.header, self.given) = (shape, header, 0);
        self.finish(first);
    }

    fn finish(&mut self, records: &mut Vec<Record>) {
        self.shape.apply(records);
        for record in records {
            (record.index, record.market, self.given) =
                (self.given, OnceLock::new(), self.given + 1);
        }
    }

    /// Refills `records` with up to `most` rows, or fewer if they are large. Empty means the end. After an
    /// error it has the rows that came before.
    pub fn fill(&mut self, records: &mut Vec<Record>, most: usize) -> Result<()> {
        records.retain(|record| footprint(&record.fields) <= 2048);
        let mut count = 0;
        let result = self.read_into(records, most, &mut count);
        records.truncate(count);
        self.finish(records);
        result
    }

    fn read_into(
        &mut self,
        records: &mut Vec<Record>,
        most: usize,
        count: &mut usize,
    ) -> Result<()> {
        let mut bytes = 0;
        while *count < most && bytes < 4 << 20 {
            if *count == records.len() {
                records.push(Record::default());
            }
            let (record, from) = (&mut records[*count], self.csv.position().line());
            if !self
                .csv
                .read_byte_record(&mut record.fields)
                .with_context(|| format!("line {from}"))?
            {
                break;
            }
            self.csv.get_mut().pending = 0;
            ensure!(
                record.fields.as_slice().len() + record.fields.len() <= MAX_ROW_BYTES,
                "line {from}: {}",
                too_long()
            );
            let next = self.csv.position().line();
            let inner_breaks = if next - from > 1 || self.csv.is_done() {
                record.fields.as_slice().iter().filter(|&&byte| byte == b'\n').count()
            } else {
                0
            };
            record.line = next.saturating_sub(1 + inner_breaks as u64).max(from);
            ensure!(
                inner_breaks == 0
                    || record.fields.len() >= self.width
                        && !swallows_a_row(&record.fields, self.separator, self.width),
                "line {}: {STRAY_QUOTE}",
                record.line
            );
            if used_fields(&record.fields) > 0 {
                (*count, bytes) = (*count + 1, bytes + footprint(&record.fields));
            }
        }
        Ok(())
    }
}

/// Whether a quoted cell runs over the end of a line and holds about a row's separators. A note of several
/// lines does not, but what lies between a stray quotation mark and the next one, or the end, does.
fn swallows_a_row(fields: &ByteRecord, separator: u8, width: usize) -> bool {
    let separators = |cell: &[u8]| cell.iter().filter(|&&byte| byte == separator).count();
    // The last cell may be left off, if it is an empty list.
    let most = if width == 1 { 0 } else { width.saturating_sub(2).max(1) };
    fields.iter().any(|cell| cell.contains(&b'\n') && separators(cell) >= most)
}

fn footprint(fields: &ByteRecord) -> usize {
    fields.as_slice().len() + size_of::<usize>() * fields.len()
}

/// How many fields there are up to the last that is not blank.
pub fn used_fields(fields: &ByteRecord) -> usize {
    (0..fields.len())
        .rev()
        .find(|&index| !fields[index].trim_ascii().is_empty())
        .map_or(0, |index| index + 1)
}

/// The separator, and how many rows come before the header.
fn find_header(start: &[u8], names: &[&str], columns: &[Column]) -> Result<(u8, usize)> {
    let wanted: Vec<_> = names.iter().map(|name| simplified(name.as_bytes())).collect();
    let is_alias = |name: &str| {
        columns
            .iter()
            .any(|column| column.aliases.contains(&name) || column.last_resorts.contains(&name))
    };
    let score =
        |name: &String| if wanted.contains(name) { 3 } else { 2 * usize::from(is_alias(name)) };
    let mut best = (0, b',', 0);
    for separator in SEPARATORS {
        for (row, record) in csv_reader(separator, start)
            .byte_records()
            .take(TITLE_ROWS)
            .map_while(Result::ok)
            .enumerate()
        {
            let found = record.iter().take(MAX_COLUMNS).map(|cell| score(&simplified(cell))).sum();
            if found > best.0 {
                best = (found, separator, row);
            }
        }
    }
    match best {
        (0, ..) if start.starts_with(b"PK\x03\x04") => {
            bail!("this is a workbook or a zip file: save the sheet as CSV")
        }
        (0, ..) => bail!(
            "no header in the first {TITLE_ROWS} rows names any of the columns {}, separated by commas, semicolons or tabs",
            names.join(", ")
        ),
        (_, separator, row) => Ok((separator, row)),
    }
}
