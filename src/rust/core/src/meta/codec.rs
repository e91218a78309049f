//! Numbers and texts as bytes. Nothing that is read can ask for more than the bytes that are left.

use crate::geno::bytes::{Bytes, Parsed, as_text};

/// No statistic is larger, and the products of a few such numbers are still finite.
const LARGEST: f64 = 1e100;

#[derive(Default)]
pub struct Encoder(pub Vec<u8>);

impl Encoder {
    /// LEB128: seven bits to a byte, lowest first, with the top bit set on all but the last.
    pub fn whole(&mut self, mut value: usize) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    /// 0, -1, 1, -2 and so on, as 0, 1, 2, 3.
    pub fn signed(&mut self, value: i32) {
        self.whole(((value << 1) ^ (value >> 31)) as u32 as usize);
    }

    pub fn reals(&mut self, values: &[f64]) {
        values.iter().for_each(|value| self.0.extend(value.to_le_bytes()));
    }

    pub fn text(&mut self, text: &[u8]) {
        self.whole(text.len());
        self.0.extend(text);
    }

    pub fn flags<const N: usize>(&mut self, flags: [bool; N]) {
        self.whole(flags.iter().rev().fold(0, |bits, &flag| bits << 1 | usize::from(flag)));
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.whole(items.len());
        items.iter().for_each(|item| write(self, item));
    }
}

pub struct Decoder<'a>(Bytes<'a>);

pub fn valid(holds: bool) -> Parsed<()> {
    holds.then_some(()).ok_or_else(|| "holds a value that is out of range.".into())
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Bytes(bytes))
    }

    pub fn left(&self) -> usize {
        self.0.0.len()
    }

    /// Most numbers have two or three bytes at random, so those are read without a branch.
    #[inline(always)]
    pub fn whole(&mut self) -> Parsed<usize> {
        let word = self.0.0.first_chunk().map_or(u32::MAX, |&four| u32::from_le_bytes(four));
        let last_bytes = !word & 0x8080_8080;
        if last_bytes == 0 {
            return self.long_whole();
        }
        self.0.0 = &self.0.0[last_bytes.trailing_zeros() as usize / 8 + 1..];
        let own = word & (last_bytes ^ (last_bytes - 1));
        Ok((0..4).map(|byte| (own >> byte) & (0x7f << (7 * byte))).sum::<u32>() as usize)
    }

    #[cold]
    fn long_whole(&mut self) -> Parsed<usize> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.0.take(1)?[0];
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        valid(false).map(|()| value)
    }

    pub fn below(&mut self, limit: usize) -> Parsed<usize> {
        self.whole().and_then(|value| valid(value < limit).map(|()| value))
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Parsed<i32> {
        self.whole().map(|value| (value >> 1) as i32 ^ -(value as i32 & 1))
    }

    /// It may be infinite or NaN.
    pub fn any_real(&mut self) -> Parsed<f64> {
        Ok(f64::from_le_bytes(self.0.take(8)?.try_into().expect("eight bytes were taken")))
    }

    pub fn real(&mut self) -> Parsed<f64> {
        self.any_real().and_then(|value| valid(value.abs() <= LARGEST).map(|()| value))
    }

    pub fn not_negative(&mut self) -> Parsed<f64> {
        self.real().and_then(|value| valid(value >= 0.0).map(|()| value))
    }

    pub fn text(&mut self) -> Parsed<&'a [u8]> {
        let length = self.whole()?;
        Ok(as_text(self.0.take(length)?)?.as_bytes())
    }

    pub fn flags<const N: usize>(&mut self) -> Parsed<[bool; N]> {
        self.below(1 << N).map(|bits| std::array::from_fn(|at| bits >> at & 1 == 1))
    }

    pub fn several<T>(
        &mut self,
        count: usize,
        mut read: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        (0..count).map(|_| read(self)).collect()
    }

    pub fn list<T>(&mut self, read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.whole().and_then(|count| self.several(count, read))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_specified_bytes() {
        let mut out = Encoder::default();
        out.whole(300);
        [-1, 1, i32::MIN].into_iter().for_each(|value| out.signed(value));
        assert_eq!(out.0, [0xac, 2, 1, 2, 0xff, 0xff, 0xff, 0xff, 0x0f]);
        let mut from = Decoder::new(&out.0);
        assert_eq!(from.whole(), Ok(300));
        assert_eq!(from.several(3, Decoder::signed), Ok(vec![-1, 1, i32::MIN]));
        assert!(Decoder::new(&[0xff; 6]).whole().is_err());
    }
}
