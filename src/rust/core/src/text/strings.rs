//! Many short strings in one buffer, because a million R strings cost more than a scan.

use crate::{Error, Kind, Result};

/// Strings that can be read by position.
pub trait Column: Sync {
    fn count(&self) -> usize;
    fn get(&self, at: usize) -> &[u8];

    /// Each string that differs from the last, and how many times it repeats.
    fn runs(&self) -> Vec<(&[u8], usize)> {
        let mut runs: Vec<(&[u8], usize)> = Vec::new();
        for string in (0..self.count()).map(|at| self.get(at)) {
            match runs.last_mut() {
                Some((last, count)) if last.iter().eq(string) => *count += 1,
                _ => runs.push((string, 1)),
            }
        }
        runs
    }
}

/// String `i` ends at `ends[i]` in `text`, where the next one starts.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    pub text: &'a [u8],
    pub ends: &'a [i32],
}

impl<'a> Packed<'a> {
    #[inline]
    fn at(self, at: usize) -> &'a [u8] {
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        &self.text[start as usize..self.ends[at] as usize]
    }
}

impl Column for Packed<'_> {
    fn count(&self) -> usize {
        self.ends.len()
    }

    fn get(&self, at: usize) -> &[u8] {
        self.at(at)
    }
}

impl Column for Vec<&[u8]> {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, at: usize) -> &[u8] {
        self[at]
    }
}

/// The owner of packed strings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strings {
    text: Vec<u8>,
    ends: Vec<i32>,
}

impl Strings {
    #[inline]
    pub fn push(&mut self, string: impl AsRef<[u8]>) -> Result<()> {
        let string = string.as_ref();
        self.reserve(string.len(), 1)?;
        self.text.extend_from_slice(string);
        self.ends.push(self.text.len() as i32);
        Ok(())
    }

    pub fn append(&mut self, other: &Strings) -> Result<()> {
        let offset = self.text.len() as i32;
        self.reserve(other.text.len(), other.count())?;
        self.text.extend_from_slice(&other.text);
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        Ok(())
    }

    #[inline]
    fn reserve(&mut self, bytes: usize, count: usize) -> Result<()> {
        i32::try_from(self.text.len() + bytes).map_err(|_| too_long())?;
        self.text.try_reserve(bytes).and(self.ends.try_reserve(count)).map_err(|_| too_long())
    }

    pub fn select(column: &dyn Column, at: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut selected = Self::default();
        at.into_iter().try_for_each(|at| selected.push(column.get(at)))?;
        Ok(selected)
    }

    pub fn packed(&self) -> Packed<'_> {
        Packed { text: &self.text, ends: &self.ends }
    }
}

impl Column for Strings {
    fn count(&self) -> usize {
        self.ends.len()
    }

    fn get(&self, at: usize) -> &[u8] {
        self.packed().at(at)
    }
}

fn too_long() -> Error {
    let message =
        "A column of text exceeds 2 GB, or the memory. Take fewer chromosomes or rows at once.";
    Error::new(Kind::Memory, message)
}
