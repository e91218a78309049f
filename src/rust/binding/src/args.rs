//! Typed, read-only access to a routine's named arguments. An argument of the wrong type, or an
//! unknown name for a choice, is an error even where the argument is optional.

use std::ffi::{c_char, c_int};
use std::marker::PhantomData;
use std::ops::Range;

use extendr_api::SEXP;
use extendr_api::prelude::*;
use faer::MatRef;
use genokern_core::text::{Column, Packed};
use genokern_core::{Error, Kind, Result};

#[expect(improper_ctypes, reason = "SEXP is an opaque pointer")]
unsafe extern "C" {
    // Unlike extendr's accessors, these never copy a vector that R shares.
    fn REAL_RO(x: SEXP) -> *const f64;
    fn INTEGER_RO(x: SEXP) -> *const i32;
    fn RAW_RO(x: SEXP) -> *const u8;
    fn STRING_PTR_RO(x: SEXP) -> *const SEXP;
    fn R_CHAR(x: SEXP) -> *const c_char;
    fn LENGTH(x: SEXP) -> c_int;
}

/// It cannot leave R's thread. The slices that it gives can, and last for `'r`.
pub struct Args<'r> {
    list: List,
    kept: PhantomData<&'r ()>,
}

pub type Strings<'r> = Box<dyn Column + Send + 'r>;

/// Refuses saved parts that do not belong together, before they are read out of range.
pub fn require(consistent: bool) -> Result<()> {
    let damaged = || Error::new(Kind::Argument, "The fit is damaged: its parts differ in size.");
    consistent.then_some(()).ok_or_else(damaged)
}

impl<'r> Args<'r> {
    /// # Safety
    /// The caller keeps `list` alive, and so all that it holds, for as long as `'r`.
    pub unsafe fn new(list: List) -> Self {
        Self { list, kept: PhantomData }
    }

    fn inner(value: &Robj) -> Option<Self> {
        value.as_list().map(|list| Self { list, kept: PhantomData })
    }

    /// `None` if the argument is absent or NULL.
    pub fn optional(&self, name: &str) -> Option<Robj> {
        let (_, value) = self.list.iter().find(|(key, _)| *key == name)?;
        (!value.is_null()).then_some(value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.optional(name).is_some()
    }

    /// What `read` makes of an argument that may be absent.
    pub fn maybe<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.has(name).then(|| read(self, name)).transpose()
    }

    /// The same, or else nothing: an empty slice, say.
    pub fn or_empty<T: Default>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Result<T>,
    ) -> Result<T> {
        self.maybe(name, read).map(Option::unwrap_or_default)
    }

    fn typed<T>(&self, name: &str, convert: impl FnOnce(Robj) -> Option<T>) -> Result<T> {
        self.optional(name).and_then(convert).ok_or_else(|| {
            Error::new(Kind::Internal, format!("Argument '{name}' is missing, or not of its type."))
        })
    }

    pub fn list(&self, name: &str) -> Result<Self> {
        self.typed(name, |value| Self::inner(&value))
    }

    /// What `read` makes of each of a list of lists.
    pub fn each<T>(&self, name: &str, read: impl FnMut(&Self) -> Result<T>) -> Result<Vec<T>> {
        let lists: Vec<Self> = self.typed(name, |value| {
            value.as_list()?.values().map(|item| Self::inner(&item)).collect()
        })?;
        lists.iter().map(read).collect()
    }

    pub fn doubles(&self, name: &str) -> Result<&'r [f64]> {
        self.typed(name, |value| Self::borrow(&value, Rtype::Doubles, REAL_RO))
    }

    pub fn integers(&self, name: &str) -> Result<&'r [i32]> {
        self.typed(name, |value| Self::borrow(&value, Rtype::Integers, INTEGER_RO))
    }

    pub fn bytes(&self, name: &str) -> Result<&'r [u8]> {
        self.typed(name, |value| Self::borrow(&value, Rtype::Raw, RAW_RO))
    }

    /// R's positions, from 1, as offsets below `len`.
    pub fn offsets(&self, name: &str, len: usize) -> Result<Vec<u32>> {
        let offset = |&at: &i32| (1..=len).contains(&(at as usize)).then(|| at as u32 - 1);
        self.typed(name, |value| {
            Self::borrow(&value, Rtype::Integers, INTEGER_RO)?.iter().map(offset).collect()
        })
    }

    /// Integers from 0, as their places among `all`.
    pub fn codes<T: Copy>(&self, name: &str, all: &[T]) -> Result<Vec<T>> {
        let codes = self.integers(name)?;
        self.typed(name, |_| codes.iter().map(|&code| all.get(code as usize).copied()).collect())
    }

    /// Consecutive ranges with these lengths.
    pub fn ranges(&self, name: &str) -> Result<Vec<Range<usize>>> {
        let next =
            |end: &mut usize, &len: &i32| Some(std::mem::replace(end, *end + len as usize)..*end);
        Ok(self.integers(name)?.iter().scan(0, next).collect())
    }

    /// A vector is a matrix of one column.
    pub fn matrix(&self, name: &str) -> Result<MatRef<'r, f64>> {
        self.typed(name, |value| Self::as_matrix(&value))
    }

    /// A list of matrices.
    pub fn matrices(&self, name: &str) -> Result<Vec<MatRef<'r, f64>>> {
        self.typed(name, |value| {
            value.as_list()?.values().map(|item| Self::as_matrix(&item)).collect()
        })
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.typed(name, |value| value.as_real().or(value.as_integer().map(f64::from)))
    }

    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.number(name)? as usize)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.typed(name, |value| value.as_bool())
    }

    pub fn text(&self, name: &str) -> Result<String> {
        self.typed(name, |value| value.as_str().map(String::from))
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.typed(name, |value| value.as_string_vector())
    }

    pub fn choice<T: Copy>(&self, name: &str, named: &[(&str, T)]) -> Result<T> {
        self.choices(name, named)
            .and_then(|all| self.typed(name, |_| all.first().copied().filter(|_| all.len() == 1)))
    }

    pub fn choices<T: Copy>(&self, name: &str, named: &[(&str, T)]) -> Result<Vec<T>> {
        let find = |text: &String| {
            named.iter().find(|(known, _)| known == text).map(|(_, choice)| *choice)
        };
        self.typed(name, |value| value.as_string_vector()?.iter().map(find).collect())
    }

    /// A character vector in UTF-8, or what `packed()` made. R's strings never change or move, so
    /// once their bytes are found here any thread may read them.
    pub fn strings(&self, name: &str) -> Result<Strings<'r>> {
        let Some(all) = self
            .optional(name)
            .and_then(|value| Self::borrow(&value, Rtype::Strings, STRING_PTR_RO))
        else {
            let parts = self.list(name)?;
            return Ok(Box::new(Packed {
                text: parts.bytes("text")?,
                ends: parts.integers("ends")?,
            }));
        };
        // SAFETY: each element is a string of `LENGTH` bytes, which the vector keeps alive.
        let bytes = |&one: &SEXP| unsafe {
            std::slice::from_raw_parts(R_CHAR(one).cast(), LENGTH(one) as usize)
        };
        Ok(Box::new(all.iter().map(bytes).collect::<Vec<&[u8]>>()))
    }

    fn borrow<T>(
        value: &Robj,
        wanted: Rtype,
        data: unsafe extern "C" fn(SEXP) -> *const T,
    ) -> Option<&'r [T]> {
        (value.rtype() == wanted).then(|| match value.len() {
            0 => &[][..],
            // SAFETY: the type was checked, and `value` is part of the list, which lasts for `'r`.
            len => unsafe { std::slice::from_raw_parts(data(value.get()), len) },
        })
    }

    fn as_matrix(value: &Robj) -> Option<MatRef<'r, f64>> {
        let values = Self::borrow(value, Rtype::Doubles, REAL_RO)?;
        let (rows, columns) =
            if value.is_matrix() { (value.nrows(), value.ncols()) } else { (values.len(), 1) };
        Some(MatRef::from_column_major_slice(values, rows, columns))
    }
}
