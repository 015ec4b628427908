//! Finds a command's columns in a file.

use anyhow::{Result, bail, ensure};
use csv::ByteRecord;

use super::columns::{Column, Source, missing, other_remedy, simplified};
use super::options::Options;

/// Matches a command's columns with a file's headers and the command line.
pub fn locate(columns: &[Column], header: &ByteRecord, options: &Options) -> Result<Vec<Source>> {
    let headers: Vec<String> = header.iter().map(simplified).collect();
    let mut sources = Vec::new();
    for column in columns {
        let wanted = options.header_of(column);
        let mut places =
            (0..headers.len()).filter(|&place| headers[place] == simplified(wanted.as_bytes()));
        // A header that --column gave to another of our names is no longer this column's.
        let field =
            places.next().filter(|_| wanted != column.name || !options.renames_from(column.name));
        ensure!(
            field.is_none() || places.next().is_none(),
            "the header has two columns named {wanted}"
        );
        ensure!(
            field.is_some() || wanted == column.name,
            "--column {}={wanted}: the file has no column {wanted}",
            column.name
        );
        sources.push(Source { column: *column, field, filler: options.filler(column) });
    }

    let unread: Vec<_> = (0..headers.len())
        .filter(|&place| sources.iter().all(|source| source.field != Some(place)))
        .collect();
    for Source { column, .. } in
        sources.iter().filter(|source| source.field.is_none() && source.filler.is_none())
    {
        let name = column.name;
        if let Some(&place) = unread.iter().find(|&&place| column.resembles(&headers[place])) {
            let theirs = String::from_utf8_lossy(&header[place]);
            bail!(
                "the file has no column {name}, but has {theirs:?}: read that with --column {name}={theirs:?}{}",
                other_remedy(column)
            );
        }
        ensure!(column.optional.is_some(), "{}", missing(column));
    }
    Ok(sources)
}
