//! Each sample's calls at some markers, as bits.

use rayon::prelude::*;

use crate::Result;
use crate::kernel::{Planes, View};
use crate::linalg::tiled::pieces;
use crate::runtime::{Monitor, memory};

/// Markers transposed at a time.
const CHUNK: usize = 512;

pub struct Samples {
    pub n_markers: usize,
    pub n_words: usize,
    /// For each sample, the words that mark homozygotes and then those of the signs, as in
    /// [`Planes`]. Places past the last marker are missing.
    bits: Vec<u64>,
}

impl Samples {
    /// The samples of one view after another's. Their dosages must be rounded.
    pub fn read(views: &[View], monitor: &Monitor) -> Result<Self> {
        let n_markers = views[0].n_variants();
        let n_words = n_markers.div_ceil(64).max(1);
        let mut bits =
            memory::filled(2 * n_words * views.iter().map(View::n_samples).sum::<usize>(), 0)?;
        let mut rest = &mut bits[..];
        for view in views {
            let own = rest
                .split_off_mut(..2 * n_words * view.n_samples())
                .expect("there is room for all");
            for chunk in pieces(0..n_markers, CHUNK) {
                let planes =
                    Planes::read(view, chunk.clone(), monitor)?.expect("dosages are rounded");
                own.par_chunks_mut(2 * n_words).enumerate().for_each(|(sample, own)| {
                    for (from, to) in (chunk.start / 64..chunk.end.div_ceil(64)).enumerate() {
                        let word = planes.word(from, sample..sample + 1);
                        let past = u64::MAX.unbounded_shl((n_markers - 64 * to) as u32);
                        (own[to], own[n_words + to]) = (word.homozygous[0], word.sign[0] | past);
                    }
                });
            }
        }
        Ok(Self { n_markers, n_words, bits })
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
