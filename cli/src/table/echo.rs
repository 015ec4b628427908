//! The input's cells on their way back out.

use super::cells::{Layout, Row};
use super::columns::Kind;
use super::numbers::{self, DecimalMark};
use super::reader::{Record, used_fields};
use super::times::mark_of_list;

/// The input cells that cannot go out as they came in.
pub fn rewritten_cells(layout: &Layout, record: &Record) -> Vec<(usize, Vec<u8>)> {
    let mut cells = Vec::new();
    let fields = &record.fields;
    if fields.len() > layout.width && used_fields(fields) > layout.width {
        // Surplus cells join the last, so that nothing is lost and the results stay in their columns.
        cells.push((
            layout.width - 1,
            fields.iter().skip(layout.width - 1).collect::<Vec<_>>().join(&b','),
        ));
    }
    // The results have decimal points, and a file must not mix the two.
    for source in
        layout.sources.iter().filter(|source| source.column.kind != Kind::Word && !source.derived)
    {
        let (is_list, Some(field)) = (source.column.kind.is_list(), source.field) else { continue };
        if !is_list && layout.decimal_mark == Some(DecimalMark::Point) {
            continue;
        }
        let text = Row { layout, record }.cell(source);
        let has_commas = match if is_list {
            mark_of_list(text, layout.decimal_mark)
        } else {
            layout.decimal_mark
        } {
            Some(mark) => mark == DecimalMark::Comma,
            None => numbers::read(text, DecimalMark::Point).is_none(),
        };
        let separators: &[char] = if is_list { &[' ', ':', ';'] } else { &[] };
        let with_point =
            |part: &str| match numbers::read(part.trim_end_matches(separators), DecimalMark::Comma)
            {
                Some(_) => part.replace('.', "").replace(',', "."),
                None => part.to_owned(),
            };
        if has_commas && text.contains([',', '.']) {
            cells.push((
                field,
                text.split_inclusive(separators).map(with_point).collect::<String>().into_bytes(),
            ));
        }
    }
    cells
}
