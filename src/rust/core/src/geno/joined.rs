//! Several sources of the same samples side by side, or a choice of their variants.

use super::{Calls, Reader, Source};
use crate::Result;

pub struct Joined<'a> {
    parts: Vec<Box<dyn Source + 'a>>,
    /// The variants in each part and those before it.
    ends: Vec<usize>,
    columns: Option<Vec<u32>>,
}

impl<'a> Joined<'a> {
    /// `columns` count through all the parts, of which there must be at least one.
    pub fn new(parts: Vec<Box<dyn Source + 'a>>, columns: Option<Vec<u32>>) -> Self {
        let ends = parts.iter().scan(0, |total, part| {
            *total += part.n_variants();
            Some(*total)
        });
        Self { ends: ends.collect(), parts, columns }
    }
}

impl Source for Joined<'_> {
    fn n_samples(&self) -> usize {
        self.parts[0].n_samples()
    }

    fn n_variants(&self) -> usize {
        self.columns.as_ref().map_or(self.ends[self.ends.len() - 1], Vec::len)
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(JoinedReader { joined: self, part: 0, reader: self.parts[0].reader() })
    }
}

/// Holds one part open at a time, since there may be more files than a process may open.
struct JoinedReader<'a> {
    joined: &'a Joined<'a>,
    part: usize,
    reader: Box<dyn Reader + 'a>,
}

impl Reader for JoinedReader<'_> {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>> {
        let Joined { parts, ends, columns } = self.joined;
        let column = columns.as_ref().map_or(variant, |columns| columns[variant] as usize);
        let part = ends.partition_point(|&end| end <= column);
        if part != self.part {
            (self.part, self.reader) = (part, parts[part].reader());
        }
        self.reader.read(column - (ends[part] - parts[part].n_variants()))
    }
}
