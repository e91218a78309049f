//! Columns of a table as numbers, where they are.

use rayon::prelude::*;

use super::{Column, Strings, Table, quoted};
use crate::Result;

/// Whole numbers with more digits than this may not survive as doubles.
const EXACT_DIGITS: usize = 15;

pub struct Request<'a> {
    /// The fields that every row has.
    pub width: usize,
    /// Each wanted field, and whether it may be numbers.
    pub columns: Vec<(usize, bool)>,
    /// The cells that are missing, besides empty ones.
    pub missing: &'a [String],
    pub decimal_comma: Option<bool>,
}

pub enum Values {
    Text(Strings),
    /// NaN where missing.
    Numbers {
        values: Vec<f64>,
        whole: bool,
    },
}

pub struct Columns {
    pub values: Vec<Values>,
    pub lines: Vec<i32>,
    pub decimal_comma: bool,
}

/// Holds only the wanted columns. A row that starts with `#` is a comment unless it is whole.
pub fn read(table: &mut Table, request: &Request) -> Result<Columns> {
    let (mut cells, mut lines) = (vec![Strings::default(); request.columns.len()], Vec::new());
    table.for_each(|record| {
        if !(record.width()..=record.count()).contains(&request.width) {
            let layout = format!("the table has {} columns", request.width);
            let is_comment =
                record.marked && (record[0].len() == 1 || record[0][1..].starts_with(['#', ' ']));
            return if is_comment { Ok(()) } else { Err(record.misfit(&layout)) };
        }
        lines.push(record.line as i32);
        cells
            .iter_mut()
            .zip(&request.columns)
            .try_for_each(|(cells, (at, _))| cells.push(&record[*at]))
    })?;
    let typed = || {
        cells.iter().zip(&request.columns).filter(|(_, column)| column.1).map(|(cells, _)| cells)
    };
    let decimal_comma =
        request.decimal_comma.map_or_else(|| has_decimal_commas(table, typed, &lines), Ok)?;
    let convert = |(cells, &(_, typed)): (Strings, &(usize, bool))| {
        let numbers = typed.then(|| numbers(&cells, request.missing, decimal_comma)).flatten();
        numbers.unwrap_or(Values::Text(cells))
    };
    let values = cells.into_par_iter().zip(&request.columns).map(convert).collect();
    Ok(Columns { values, lines, decimal_comma })
}

/// With either decimal mark.
pub fn is_number(cell: &str) -> bool {
    [false, true].into_iter().any(|comma| number(cell.as_bytes(), comma).is_some())
}

fn number(cell: &[u8], decimal_comma: bool) -> Option<f64> {
    let plain = (!decimal_comma).then(|| fast_float2::parse(cell).ok()).flatten();
    let value = plain.or_else(|| {
        let text =
            str::from_utf8(cell).ok().filter(|text| !(decimal_comma && text.contains('.')))?;
        let text = text.replace('\u{2212}', "-");
        if decimal_comma { text.replace(',', ".") } else { text }.parse().ok()
    });
    value.filter(|value: &f64| !value.is_nan())
}

fn has_decimal_commas<'a, I: Iterator<Item = &'a Strings>>(
    table: &Table,
    columns: impl Fn() -> I,
    lines: &[i32],
) -> Result<bool> {
    let with_mark = |mark: u8| {
        let marked =
            columns().filter(move |cells| memchr::memchr(mark, cells.packed().text).is_some());
        let cells = marked.flat_map(|cells| (0..cells.count()).map(|row| (row, cells.get(row))));
        cells.filter(move |(_, cell)| cell.contains(&mark) && number(cell, mark == b',').is_some())
    };
    let Some((row, first)) = with_mark(b',').next() else { return Ok(false) };
    if with_mark(b'.').count() > with_mark(b',').count() {
        return Ok(false);
    }
    let may_be_thousands = |cell: &[u8]| match cell.strip_prefix(b"-").unwrap_or(cell) {
        [b'1'..=b'9', more @ .., b',', _, _, _] => more.len() <= 2,
        _ => false,
    };
    if table.separator() != b';' && with_mark(b',').all(|(_, cell)| may_be_thousands(cell)) {
        return Err(table.error(format!(
            "line {} has {}: a mark of decimals or thousands? Set `dec = \",\"` for decimals, or \
             save the file without marks for thousands.",
            lines[row],
            quoted(first)
        )));
    }
    Ok(true)
}

/// `None` if some cell is a word, or if the cells are IDs under another name: distinct whole
/// numbers, some of which would not survive as numbers.
fn numbers(cells: &Strings, missing: &[String], decimal_comma: bool) -> Option<Values> {
    let all = || (0..cells.count()).map(|row| cells.get(row));
    let is_missing =
        |cell: &[u8]| cell.is_empty() || missing.iter().any(|code| code.as_bytes() == cell);
    let numeric_codes = missing.iter().any(|code| number(code.as_bytes(), decimal_comma).is_some());
    let mut values = Vec::with_capacity(cells.count());
    for cell in all() {
        values.push(match number(cell, decimal_comma) {
            Some(value) if !numeric_codes || !is_missing(cell) => value,
            _ => is_missing(cell).then_some(f64::NAN)?,
        });
    }
    let is_fragile = |cell: &[u8]| matches!(cell, [b'0', _, ..]) || cell.len() > EXACT_DIGITS;
    if values.iter().all(|value| value.is_nan() || *value == value.trunc())
        && all().any(|cell| is_fragile(cell) && cell.iter().all(u8::is_ascii_digit))
    {
        let mut seen = hashbrown::HashSet::new();
        if all().all(|cell| is_missing(cell) || seen.insert(cell)) {
            return None;
        }
    }
    let whole = values
        .iter()
        .all(|&value| value.is_nan() || f64::from((value as i32).max(-i32::MAX)) == value);
    Some(Values::Numbers { values, whole })
}
