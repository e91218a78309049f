//! Genotype sources.

use std::path::Path;

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::geno::Source;
use genokern_core::geno::bed::Bed;
use genokern_core::geno::matrix::{Matrix, Storage};

use crate::args::Args;

/// Opens what `genotype_source()` describes.
pub fn open_source(spec: &Args) -> Result<Box<dyn Source>> {
    let (n_samples, n_variants) = (spec.count("n_samples")?, spec.count("n_variants")?);
    let storage = match spec.text("format")?.as_str() {
        "bed" => {
            return Ok(Box::new(Bed::open(Path::new(&spec.text("path")?), n_samples, n_variants)?));
        }
        "integer" => Storage::Integers(spec.integers("values")?),
        "double" => Storage::Doubles(spec.doubles("values")?),
        _ => Storage::Sparse {
            starts: spec.integers("starts")?,
            rows: spec.integers("rows")?,
            values: spec.doubles("values")?,
        },
    };
    Ok(Box::new(Matrix::new(storage, n_samples, n_variants)?))
}

extendr_module! {
    mod geno;
}
