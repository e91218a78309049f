//! Little-endian numbers and bits of a binary record, which may be cut short.

/// A fault in a record, worded to follow "record 7".
pub type Parsed<T> = Result<T, String>;

pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| "is truncated or corrupt.".into())
    }

    /// An unsigned number of up to eight bytes.
    #[inline]
    pub fn number(&mut self, width: usize) -> Parsed<usize> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// `count` numbers of `width` bits, which end at a whole byte.
    pub fn bits(&mut self, count: usize, width: usize) -> Parsed<Bits<'a>> {
        Ok(Bits { bytes: self.take(count.saturating_mul(width).div_ceil(8))?, width })
    }
}

/// Packed numbers of up to 32 bits, lowest bits first.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    width: usize,
}

impl Bits<'_> {
    #[inline]
    pub fn get(self, at: usize) -> usize {
        let (byte, shift) = (at * self.width / 8, at * self.width % 8);
        let word = match self.bytes[byte..].first_chunk() {
            Some(&eight) => u64::from_le_bytes(eight),
            None => {
                self.bytes[byte..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
            }
        };
        (word >> shift & ((1 << self.width) - 1)) as usize
    }
}

pub fn as_text(bytes: &[u8]) -> Parsed<&str> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| "is not UTF-8 text. The file is corrupt, or is of another format.".into())
}
