//! One row of a table.

use std::fmt::Display;
use std::ops::{Index, Range, RangeInclusive};
use std::path::Path;

use super::quoted;
use crate::{Error, Result};

/// Its fields have neither their quotes nor blanks around them.
#[derive(Clone)]
pub struct Record<'a> {
    pub(super) path: &'a Path,
    pub line: usize,
    pub(super) text: String,
    pub(super) fields: Vec<Range<usize>>,
    /// Whether it starts with `#`.
    pub marked: bool,
}

impl Index<usize> for Record<'_> {
    type Output = str;

    /// Empty past the last field.
    #[inline]
    fn index(&self, at: usize) -> &str {
        self.fields.get(at).map_or("", |field| &self.text[field.clone()])
    }
}

impl Record<'_> {
    pub(super) fn trim(&mut self) {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'"';
        for field in &mut self.fields {
            let whole = &self.text[field.clone()];
            if whole.bytes().next().is_some_and(|first| {
                !is_plain(first) || !is_plain(whole.as_bytes()[whole.len() - 1])
            }) {
                // The parser takes a quote after a blank for an ordinary character.
                let trimmed = whole.trim();
                let inner = trimmed.strip_prefix('"').and_then(|inner| inner.strip_suffix('"'));
                let kept = inner.filter(|_| !whole.starts_with('"')).unwrap_or(trimmed);
                let start = field.start + (kept.as_ptr().addr() - whole.as_ptr().addr());
                *field = start..start + kept.len();
            }
        }
    }

    pub fn count(&self) -> usize {
        self.fields.len()
    }

    /// The number of fields, without empty ones at the end.
    pub fn width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|at| &self[at])
    }

    /// For a message.
    pub fn shown(&self) -> String {
        quoted(self.iter().take(80).collect::<Vec<_>>().join(" "))
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(self.path, format!("line {} {problem}", self.line))
    }

    /// As PLINK reads a line: no field is empty, and spaces separate fields too if there would
    /// otherwise be fewer than `least`.
    pub fn loosen(&mut self, least: usize) {
        if self.fields.iter().any(Range::is_empty) {
            self.fields.retain(|field| !field.is_empty());
        }
        if self.fields.len() < least {
            let start = |word: &str| word.as_ptr().addr() - self.text.as_ptr().addr();
            let words = self
                .fields
                .iter()
                .flat_map(|field| self.text[field.clone()].split_ascii_whitespace());
            self.fields = words.map(|word| start(word)..start(word) + word.len()).collect();
        }
    }

    /// Loosens a line that must have `count` fields.
    pub fn expect(&mut self, count: RangeInclusive<usize>, layout: &str) -> Result<()> {
        self.loosen(*count.start());
        if count.contains(&self.count()) { Ok(()) } else { Err(self.misfit(layout)) }
    }

    pub fn misfit(&self, layout: &str) -> Error {
        let plural = if self.width() == 1 { "" } else { "s" };
        self.error(format!("has {} field{plural}, but {layout}: {}.", self.width(), self.shown()))
    }

    pub fn position(&self, at: usize) -> Result<i32> {
        whole_number(&self[at]).ok_or_else(|| {
            let field = quoted(&self[at]);
            self.error(format!("has {field} for a position, not a whole number below 2^31."))
        })
    }
}

/// Also takes `1e+05`, which R writes, but not the rounded `1.17E+08` of spreadsheets.
#[inline]
pub fn whole_number(field: &str) -> Option<i32> {
    field.parse().ok().or_else(|| {
        let value: f64 = field.parse().ok()?;
        let exact = field.contains("e+") || field.ends_with(".0");
        (exact && f64::from(value as i32) == value).then_some(value as i32)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounded_positions_are_refused() {
        assert_eq!(whole_number("1e+05"), Some(100_000));
        for field in ["1.17E+08", "1.000", "1.5", "3e+10", "NaN", ""] {
            assert_eq!(whole_number(field), None);
        }
    }
}
