//! The weighted IBS similarity between samples, as an operator.

use crate::geno::block::Block;
use crate::linalg::lanes::Value;
use crate::linalg::vectorised;

/// `S_ij = 1 - Σ w |g_i - g_j|` with `w = ω / 2Σω`, and so a unit diagonal.
///
/// Since `|a - b| = a + b - 2 min(a, b)`, `S = 11' - a1' - 1a' + 2C`, where `a = Σ w g` and
/// `C = Σ w min(g_i, g_j)` is sparse in the minor alleles.
pub struct Similarity<'a> {
    pub block: &'a Block,
    /// `1 / Σω`
    pub unit: f64,
    /// `a`
    pub load: Vec<f64>,
    /// `S 1`
    pub row_sums: Vec<f64>,
}

impl<'a> Similarity<'a> {
    pub fn new(block: &'a Block) -> Self {
        let (n, unit) = (block.n_samples, block.total_omega().recip());
        let load = block.combine(|_, column| column.omega * unit / 2.0);
        let mut similarity = Self { block, unit, load, row_sums: Vec::new() };
        let mut row_sums = vec![0.0; n];
        similarity.apply(&vec![1.0; n], &mut row_sums);
        similarity.row_sums = row_sums;
        similarity
    }

    /// `out = S x`.
    pub fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        vectorised(
            #[inline(always)]
            || {
                let (mut total, mut loaded) = (V::default(), V::default());
                for (&x, &load) in x.iter().zip(&self.load) {
                    total += x;
                    loaded += x * load;
                }
                for (out, &load) in out.iter_mut().zip(&self.load) {
                    *out = total * (1.0 - load) - loaded;
                }
            },
        );
        self.block.add_minimum_kernel(self.unit, x, out);
    }

    /// Two samples have no similarity only if they are opposite homozygotes throughout, so
    /// the graph falls apart only if there are just two such patterns.
    pub fn is_disconnected(&self) -> bool {
        let weighted: Vec<_> =
            self.block.columns.iter().filter(|column| column.omega > 0.0).take(3).collect();
        let homozygous =
            weighted.iter().all(|column| self.block.runs(column).all(|run| run.0 == 2.0));
        let carriers: usize = weighted.iter().map(|column| self.block.carriers(column).len()).sum();
        let complementary =
            || carriers == self.load.len() && self.load.iter().all(|&load| load > 0.0);
        homozygous && (weighted.len() == 1 || (weighted.len() == 2 && complementary()))
    }
}
