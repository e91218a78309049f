//! Simulated genotypes.

use std::path::Path;

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::runtime::Monitor;
use genokern_core::simulate::{MISSING, Mosaic};

use crate::args::{Args, require};
use crate::job::{start, task};

/// Gives the allele counts column by column, or none if they go to the bed file `path`.
#[extendr]
fn simulate_mosaic(args: List) -> Robj {
    start(args, |args| {
        let (panel, n_haplotypes) = (args.bytes("panel")?, args.count("n_haplotypes")?);
        let variants = args.offsets("variants", panel.len() / n_haplotypes)?;
        let (switches, n_samples) = (args.doubles("switches")?, args.count("n_samples")?);
        let (missing_rate, seed) = (args.number("missing_rate")?, args.count("seed")? as u64);
        let (morgans, fst) = (args.doubles("morgans")?, args.number("fst")?);
        let trios = args.offsets("trios", n_samples)?;
        let ancestries = args.offsets("ancestries", 1 << 24)?;
        require(switches.len() == variants.len() && morgans.len() == variants.len())?;
        let path = args.maybe("path", Args::text)?;
        let work = move |monitor: &Monitor| -> Result<Vec<u8>> {
            let (variants, trios, ancestries) = (&variants, trios.as_chunks().0, &ancestries);
            let mosaic = Mosaic {
                panel,
                n_haplotypes,
                variants,
                switches,
                morgans,
                n_samples,
                trios,
                ancestries,
                fst,
                missing_rate,
                seed,
            };
            match path {
                Some(path) => mosaic.write_bed(Path::new(&path), monitor).map(|()| Vec::new()),
                None => mosaic.counts(monitor),
            }
        };
        task(work, |counts| {
            let call = |&count: &u8| {
                if count == MISSING { Rint::na() } else { Rint::from(i32::from(count)) }
            };
            Integers::from_values(counts.iter().map(call))
        })
    })
}

extendr_module! {
    mod simulate;
    fn simulate_mosaic;
}
