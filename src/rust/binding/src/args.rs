//! Typed, read-only access to a routine's named arguments.

use std::ops::Range;

use extendr_api::SEXP;
use extendr_api::prelude::*;
use faer::MatRef;
use genokern_core::{Error, Kind, Result};

#[expect(improper_ctypes, reason = "SEXP is an opaque pointer")]
unsafe extern "C" {
    // Unlike extendr's accessors, these never copy a vector that R shares.
    fn REAL_RO(x: SEXP) -> *const f64;
    fn INTEGER_RO(x: SEXP) -> *const i32;
    fn RAW_RO(x: SEXP) -> *const u8;
}

/// The slices are `'static` so that a job's thread can hold them. They are valid while R
/// keeps the list: for the call, or until the job that owns the list has been joined.
#[derive(Clone)]
pub struct Args(pub List);

impl Args {
    /// `None` if the argument is absent or NULL.
    pub fn optional(&self, name: &str) -> Option<Robj> {
        let (_, value) = self.0.iter().find(|(key, _)| *key == name)?;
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

    fn typed<T>(&self, name: &str, convert: impl FnOnce(Robj) -> Option<T>) -> Result<T> {
        self.optional(name).and_then(convert).ok_or_else(|| {
            Error::new(
                Kind::Internal,
                format!("Argument '{name}' is missing or of the wrong type."),
            )
        })
    }

    pub fn list(&self, name: &str) -> Result<Args> {
        self.typed(name, |value| value.as_list().map(Args))
    }

    /// A list of lists.
    pub fn lists(&self, name: &str) -> Result<Vec<Args>> {
        self.typed(name, |value| {
            value.as_list()?.values().map(|item| item.as_list().map(Args)).collect()
        })
    }

    pub fn doubles(&self, name: &str) -> Result<&'static [f64]> {
        self.typed(name, |value| borrow(&value, Rtype::Doubles, REAL_RO))
    }

    pub fn integers(&self, name: &str) -> Result<&'static [i32]> {
        self.typed(name, |value| borrow(&value, Rtype::Integers, INTEGER_RO))
    }

    pub fn bytes(&self, name: &str) -> Result<&'static [u8]> {
        self.typed(name, |value| borrow(&value, Rtype::Raw, RAW_RO))
    }

    /// R's positions, from 1, as offsets below `len`.
    pub fn offsets(&self, name: &str, len: usize) -> Result<Vec<u32>> {
        let offset = |&at: &i32| (1..=len).contains(&(at as usize)).then(|| at as u32 - 1);
        self.typed(name, |value| {
            borrow(&value, Rtype::Integers, INTEGER_RO)?.iter().map(offset).collect()
        })
    }

    /// Consecutive ranges with these lengths.
    pub fn ranges(&self, name: &str) -> Result<Vec<Range<usize>>> {
        let next =
            |end: &mut usize, &len: &i32| Some(std::mem::replace(end, *end + len as usize)..*end);
        Ok(self.integers(name)?.iter().scan(0, next).collect())
    }

    pub fn matrix(&self, name: &str) -> Result<MatRef<'static, f64>> {
        self.typed(name, |value| as_matrix(&value))
    }

    /// A list of matrices.
    pub fn matrices(&self, name: &str) -> Result<Vec<MatRef<'static, f64>>> {
        self.typed(name, |value| value.as_list()?.values().map(|item| as_matrix(&item)).collect())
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
}

fn borrow<T>(
    value: &Robj,
    wanted: Rtype,
    data: unsafe extern "C" fn(SEXP) -> *const T,
) -> Option<&'static [T]> {
    (value.rtype() == wanted).then(|| match value.len() {
        0 => &[][..],
        // SAFETY: the type was checked, and the list keeps the vector alive (see `Args`).
        len => unsafe { std::slice::from_raw_parts(data(value.get()), len) },
    })
}

fn as_matrix(value: &Robj) -> Option<MatRef<'static, f64>> {
    let values = borrow(value, Rtype::Doubles, REAL_RO)?;
    value.is_matrix().then(|| MatRef::from_column_major_slice(values, value.nrows(), value.ncols()))
}
