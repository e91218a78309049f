//! Each sample's calls at the independent markers, as bits.

use rayon::prelude::*;

use super::markers::{self, Marker};
use crate::Result;
use crate::geno::Source;
use crate::kernel::Planes;
use crate::linalg::tiled::pieces;
use crate::runtime::{Monitor, memory};

/// Markers transposed at a time.
const CHUNK: usize = 512;

pub struct Samples {
    /// Any first part of them is spread over the genome.
    pub markers: Vec<Marker>,
    pub n_words: usize,
    /// For each sample, the words that mark homozygotes and then those of the signs, as in
    /// [`Planes`]. Places past the last marker are missing.
    bits: Vec<u64>,
}

impl Samples {
    pub fn read(
        source: &dyn Source,
        rows: &[u32],
        (markers, most): (&[Marker], usize),
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut spread: Vec<(usize, Marker)> =
            markers.iter().copied().filter(|marker| marker.independent).enumerate().collect();
        spread.sort_by_key(|(at, _)| at.reverse_bits());
        let markers: Vec<Marker> =
            spread.into_iter().take(most).map(|(_, marker)| marker).collect();
        let (n_words, mut picks) = (
            markers.len().div_ceil(64).max(1),
            markers::picks(markers.iter().map(|marker| marker.variant)),
        );
        picks.resize(64 * n_words, None);
        let (view, mut bits) = (
            markers::view(source, rows.to_vec(), &picks),
            memory::filled(2 * n_words * rows.len(), 0)?,
        );
        for chunk in pieces(0..picks.len(), CHUNK) {
            let planes = Planes::read(&view, chunk.clone(), monitor)?.expect("dosages are rounded");
            bits.par_chunks_mut(2 * n_words).enumerate().for_each(|(sample, own)| {
                for (from, to) in (chunk.start / 64..chunk.end / 64).enumerate() {
                    let word = planes.word(from, sample..sample + 1);
                    (own[to], own[n_words + to]) = (word.homozygous[0], word.sign[0]);
                }
            });
        }
        Ok(Self { markers, n_words, bits })
    }

    pub fn count(&self) -> usize {
        self.bits.len() / (2 * self.n_words)
    }

    /// The homozygotes' bits, and the signs.
    #[inline(always)]
    pub fn of(&self, sample: usize) -> (&[u64], &[u64]) {
        self.bits[2 * self.n_words * sample..][..2 * self.n_words].split_at(self.n_words)
    }
}
