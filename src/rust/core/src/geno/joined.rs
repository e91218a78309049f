//! Several sources of the same samples side by side, or a choice of their variants.

use super::{Calls, Source};

pub struct Joined {
    parts: Vec<Box<dyn Source>>,
    /// The variants in each part and those before it.
    ends: Vec<usize>,
    columns: Option<Vec<u32>>,
}

impl Joined {
    /// `columns` count through all the parts, of which there must be at least one.
    pub fn new(parts: Vec<Box<dyn Source>>, columns: Option<Vec<u32>>) -> Self {
        let ends = parts.iter().scan(0, |total, part| {
            *total += part.n_variants();
            Some(*total)
        });
        Self { ends: ends.collect(), parts, columns }
    }
}

impl Source for Joined {
    fn n_samples(&self) -> usize {
        self.parts[0].n_samples()
    }

    fn n_variants(&self) -> usize {
        self.columns.as_ref().map_or(self.ends[self.ends.len() - 1], Vec::len)
    }

    fn calls(&self, variant: usize) -> Calls<'_> {
        let column = self.columns.as_ref().map_or(variant, |columns| columns[variant] as usize);
        let part = self.ends.partition_point(|&end| end <= column);
        self.parts[part].calls(column - if part == 0 { 0 } else { self.ends[part - 1] })
    }
}
