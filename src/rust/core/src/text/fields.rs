//! Splitting a line into fields.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use super::quoted;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    /// Tabs if they alone give enough fields, so that names may hold spaces; else any blanks.
    Blanks,
    Byte(u8),
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub path: &'a Path,
    pub number: usize,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(self.path, format!("line {} {problem}", self.number))
    }

    /// Replaces `fields` with the line's, without their quotes and without empty ones at the end.
    pub fn split(&self, separator: Separator, at_least: usize, fields: &mut Vec<&'a str>) {
        if let Separator::Byte(byte) = separator {
            split_at(self.text, |b| b == byte, fields);
            fields.truncate(
                fields.iter().rposition(|field| !field.is_empty()).map_or(0, |at| at + 1),
            );
            return;
        }
        if self.text.bytes().any(|b| b == b'\t') {
            split_at(self.text, |b| b == b'\t', fields);
            fields.retain(|field| !field.is_empty());
            if fields.len() >= at_least {
                return;
            }
        }
        split_at(self.text, |b| b == b'\t' || b == b' ', fields);
        fields.retain(|field| !field.is_empty());
    }

    /// Splits a line that must have `count` fields, none of the required ones empty.
    pub fn expect(
        &self,
        separator: Separator,
        count: RangeInclusive<usize>,
        layout: &str,
        fields: &mut Vec<&'a str>,
    ) -> Result<()> {
        self.split(separator, *count.start(), fields);
        if !count.contains(&fields.len()) || fields[..*count.start()].contains(&"") {
            let found = fields.iter().filter(|field| !field.is_empty()).count();
            let plural = if found == 1 { "" } else { "s" };
            let text = quoted(self.text);
            return Err(self.error(format!("has {found} field{plural}, but {layout}: {text}.")));
        }
        Ok(())
    }

    pub fn position(&self, field: &str) -> Result<i32> {
        whole_number(field).ok_or_else(|| {
            let field = quoted(field);
            self.error(format!("has {field} for a position, not a whole number below 2^31."))
        })
    }
}

/// Also takes `1e+05`, which R writes, but not the rounded `1.17E+08` of spreadsheets.
pub fn whole_number(field: &str) -> Option<i32> {
    field.parse().ok().or_else(|| {
        let value: f64 = field.parse().ok()?;
        let exact = field.contains("e+") || field.ends_with(".0");
        (exact && f64::from(value as i32) == value).then_some(value as i32)
    })
}

#[inline(always)]
fn split_at<'a>(text: &'a str, is_separator: impl Fn(u8) -> bool, fields: &mut Vec<&'a str>) {
    let clean = |field: &'a str| {
        let field = field.trim_ascii();
        field.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(field)
    };
    fields.clear();
    let (mut start, mut in_quotes) = (0, false);
    for (at, byte) in text.bytes().enumerate() {
        in_quotes ^= byte == b'"';
        if is_separator(byte) && !in_quotes {
            fields.push(clean(&text[start..at]));
            start = at + 1;
        }
    }
    fields.push(clean(&text[start..]));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, separator: Separator, at_least: usize) -> Vec<&str> {
        let mut fields = Vec::new();
        Line { path: Path::new(""), number: 1, text }.split(separator, at_least, &mut fields);
        fields
    }

    #[test]
    fn spaces_separate_only_where_tabs_do_not_suffice() {
        assert_eq!(split("a b\tc\t", Separator::Blanks, 2), ["a b", "c"]);
        assert_eq!(split(" a b\tc", Separator::Blanks, 3), ["a", "b", "c"]);
        assert_eq!(split("\"a b\"  \"é\"", Separator::Blanks, 2), ["a b", "é"]);
        assert_eq!(split("a,,\"b,c\",,", Separator::Byte(b','), 2), ["a", "", "b,c"]);
    }

    #[test]
    fn rounded_positions_are_refused() {
        assert_eq!(whole_number("1e+05"), Some(100_000));
        for field in ["1.17E+08", "1.000", "1.5", "3e+10", "NaN", ""] {
            assert_eq!(whole_number(field), None);
        }
    }
}
