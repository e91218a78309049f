//! Columns of strings, to and from R, and text tables.

use std::ffi::{c_char, c_int};
use std::path::Path;

use extendr_api::SEXP;
use extendr_api::prelude::*;
use genokern_core::runtime::Monitor;
use genokern_core::text::values::{self, Request, Values};
use genokern_core::text::{Column, Dialect, Packed, Strings, Table, md5};

use crate::job::{start, task};
use crate::reply::{doubles, reply};

const CE_UTF8: c_int = 1;

#[allow(improper_ctypes, reason = "SEXP is only ever a pointer to us")]
unsafe extern "C" {
    fn Rf_mkCharLenCE(text: *const c_char, len: c_int, encoding: c_int) -> SEXP;
    fn SET_STRING_ELT(x: SEXP, at: isize, value: SEXP);
}

/// Strings as plain R data, without making an R string of each.
pub fn packed(strings: &Strings) -> List {
    let Packed { text, ends } = strings.packed();
    list!(text = Raw::from_bytes(text), ends = ends)
}

/// A character vector. Chromosomes and alleles repeat, so recent strings are reused.
pub fn characters(strings: &dyn Column) -> Robj {
    let vector: Robj = extendr_api::Strings::new(strings.count()).into();
    let mut recent: [Option<(&[u8], SEXP)>; 64] = [None; 64];
    for at in 0..strings.count() {
        let text = strings.get(at);
        let slot = &mut recent[usize::from(text.last().unwrap_or(&0) % 64)];
        // SAFETY: this is R's thread; the readers let no NUL through; and each new string is
        // stored in the protected vector before R allocates again.
        unsafe {
            let string = match *slot {
                Some((known, string)) if known.iter().eq(text) => string,
                _ => Rf_mkCharLenCE(text.as_ptr().cast(), text.len() as c_int, CE_UTF8),
            };
            SET_STRING_ELT(vector.get(), at as isize, string);
            *slot = Some((text, string));
        }
    }
    vector
}

/// The packed `strings` at positions `at`, as a character vector or, if `pack`, packed again.
#[extendr]
fn strings_at(args: List) -> Robj {
    reply(args, |args| {
        let strings = args.strings("strings")?;
        let at = args.offsets("at", strings.count())?;
        let chosen = Strings::select(&*strings, at.iter().map(|&at| at as usize))?;
        Ok(if args.flag("pack")? { packed(&chosen).into() } else { characters(&chosen) })
    })
}

fn open_table<'a>(
    path: &'a str,
    encoding: &str,
    monitor: &'a Monitor,
) -> genokern_core::Result<Table<'a>> {
    Table::open(Path::new(path), Dialect { encoding, lists: false }, monitor)
}

/// The first rows of a table, and its separator.
#[extendr]
fn table_head(args: List) -> Robj {
    start(args, |args| {
        let (path, encoding) = (args.text("path")?, args.text("encoding")?);
        let work = move |monitor: &Monitor| {
            let mut table = open_table(&path, &encoding, monitor)?;
            let (head, mut cells) = (table.head(), Strings::default());
            head.iter().flat_map(|row| row.iter()).try_for_each(|cell| cells.push(cell))?;
            let rows = head.iter().map(|row| {
                [row.line, row.width(), row.iter().filter(|cell| values::is_number(cell)).count()]
            });
            Ok((cells, rows.collect::<Vec<_>>(), table.separator()))
        };
        task(work, |(cells, rows, separator)| {
            let of_rows = |at: usize| rows.iter().map(|row| row[at] as i32).collect::<Vec<_>>();
            let separator = char::from(separator).to_string();
            list!(
                cells = packed(&cells),
                lines = of_rows(0),
                widths = of_rows(1),
                numbers = of_rows(2),
                separator = separator
            )
        })
    })
}

/// The `wanted` columns from line `first` on; those that are `typed` as numbers, if they are.
#[extendr]
fn table_columns(args: List) -> Robj {
    start(args, |args| {
        let (path, encoding, missing) =
            (args.text("path")?, args.text("encoding")?, args.texts("na")?);
        let (first, width, typed) =
            (args.count("first")?, args.count("width")?, args.bytes("typed")?);
        let columns = args
            .offsets("wanted", width)?
            .into_iter()
            .zip(typed)
            .map(|(at, &typed)| (at as usize, typed != 0))
            .collect();
        let decimal_comma =
            args.maybe("dec", |args, name| args.choice(name, &[(".", false), (",", true)]))?;
        let work = move |monitor: &Monitor| {
            let mut table = open_table(&path, &encoding, monitor)?;
            table.skip_to(first);
            values::read(&mut table, &Request { width, columns, missing: &missing, decimal_comma })
        };
        task(work, |found| {
            let least = |values: &Values| match values {
                Values::Numbers { values, .. } => {
                    values.iter().copied().fold(f64::INFINITY, f64::min)
                }
                Values::Text(_) => f64::INFINITY,
            };
            list!(
                least = doubles(&found.values, least),
                columns = List::from_values(found.values.into_iter().map(column_value)),
                lines = found.lines,
                dec = if found.decimal_comma { "," } else { "." }
            )
        })
    })
}

fn column_value(values: Values) -> Robj {
    match values {
        Values::Text(cells) => characters(&cells),
        Values::Numbers { values, whole: false } => doubles(&values, |&x| x).into(),
        Values::Numbers { values, whole: true } => values
            .iter()
            .map(|&x| if x.is_nan() { i32::MIN } else { x as i32 })
            .collect::<Vec<_>>()
            .into(),
    }
}

/// That of some `bytes`, with the first few taken for zeros.
#[extendr]
fn checksum(args: List) -> Robj {
    reply(args, |args| {
        let zeros = vec![0; args.count("blanked")?];
        Ok(md5(&[&zeros, &args.bytes("bytes")?[zeros.len()..]]))
    })
}

extendr_module! {
    mod text;
    fn strings_at;
    fn table_head;
    fn table_columns;
    fn checksum;
}
