//! Columns of strings, to and from R, and the lines of text files.

use std::ffi::{c_char, c_int};
use std::path::Path;

use extendr_api::SEXP;
use extendr_api::prelude::*;
use genokern_core::text::{Column, Packed, Strings, Text};
use genokern_core::{Error, Kind, Result};

use crate::args::Args;
use crate::job;
use crate::reply::reply;

const CE_UTF8: c_int = 1;

#[allow(improper_ctypes, reason = "SEXP is only ever a pointer to us")]
unsafe extern "C" {
    fn STRING_PTR_RO(x: SEXP) -> *const SEXP;
    fn R_CHAR(x: SEXP) -> *const c_char;
    fn LENGTH(x: SEXP) -> c_int;
    fn Rf_mkCharLenCE(text: *const c_char, len: c_int, encoding: c_int) -> SEXP;
    fn SET_STRING_ELT(x: SEXP, at: isize, value: SEXP);
}

/// A character vector, read in place. It lives as long as the slices of `Args` do.
struct Characters(&'static [SEXP]);

// SAFETY: R's strings never change or move, and reading them touches no state of R's.
unsafe impl Send for Characters {}
// SAFETY: as above.
unsafe impl Sync for Characters {}

impl Column for Characters {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn get(&self, at: usize) -> &[u8] {
        // SAFETY: each element is a string of `LENGTH` bytes, which the vector keeps alive.
        unsafe {
            std::slice::from_raw_parts(R_CHAR(self.0[at]).cast(), LENGTH(self.0[at]) as usize)
        }
    }
}

pub type Shared = Box<dyn Column + Send>;

/// The argument `name`: a character vector in UTF-8, or what `packed()` made.
pub fn column(args: &Args, name: &str) -> Result<Shared> {
    match args.optional(name).filter(Robj::is_string) {
        Some(value) if value.is_empty() => Ok(Box::new(Characters(&[]))),
        Some(value) => {
            // SAFETY: it is a character vector, and the list of arguments keeps it alive.
            let all =
                unsafe { std::slice::from_raw_parts(STRING_PTR_RO(value.get()), value.len()) };
            Ok(Box::new(Characters(all)))
        }
        None => {
            let parts = args.list(name)?;
            Ok(Box::new(Packed { text: parts.bytes("text")?, ends: parts.integers("ends")? }))
        }
    }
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
        let strings = column(args, "strings")?;
        let at = args.offsets("at", strings.count())?;
        let chosen = Strings::select(&*strings, at.iter().map(|&at| at as usize))?;
        Ok(if args.flag("pack")? { packed(&chosen).into() } else { characters(&chosen) })
    })
}

/// The lines of a file that are not empty, and their numbers.
#[extendr]
fn text_lines(args: List) -> Robj {
    reply(args, |args| {
        let (path, encoding) = (args.text("path")?, args.text("encoding")?);
        let work = move |monitor: &_| {
            let text = Text::read_as(Path::new(&path), &encoding, monitor)?;
            let (mut lines, mut numbers) = (Strings::default(), Vec::new());
            for line in text.lines() {
                let too_long = |_| Error::new(Kind::File, format!("'{path}' exceeds 2 GB."));
                lines.push(line.text).map_err(too_long)?;
                numbers.push(line.number as i32);
            }
            Ok((lines, numbers))
        };
        job::spawn(args, work, |(lines, numbers)| {
            list!(text = characters(&lines), number = numbers)
        })
    })
}

extendr_module! {
    mod text;
    fn strings_at;
    fn text_lines;
}
