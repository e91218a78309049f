//! The weighted IBS similarity between samples, as an operator.

use crate::geno::block::Weighted;
use crate::linalg::lanes::Value;
use crate::linalg::vectorised;

/// `S_ij = 1 - Σ w |g_i - g_j|` with `w = ω / 2Σω`, and so a unit diagonal.
///
/// Since `|a - b| = a + b - 2 min(a, b)`, `S = 2C + u1' + 1u'`, where `u = ½ - Σ w g` and
/// `C = Σ w min(g_i, g_j)` is sparse in the minor alleles.
pub struct Similarity<'a> {
    pub set: &'a Weighted<'a>,
    /// `1 / Σω`
    pub unit: f64,
    /// `u`
    margin: Vec<f64>,
}

impl<'a> Similarity<'a> {
    pub fn new(set: &'a Weighted<'a>) -> Self {
        let unit = set.total_omega().recip();
        let mut margin = set.combine(|_, column| column.omega * unit / -2.0);
        margin.iter_mut().for_each(|margin| *margin += 0.5);
        Self { set, unit, margin }
    }

    /// The row sums of `S` less its diagonal.
    pub fn degrees(&self) -> Vec<f64> {
        self.row_sums().into_iter().map(|sum| sum - 1.0).collect()
    }

    /// `S 1`
    fn row_sums(&self) -> Vec<f64> {
        let (n, total) = (self.margin.len() as f64, self.margin.iter().sum::<f64>());
        let mut sums: Vec<f64> = self.margin.iter().map(|margin| margin * n + total).collect();
        self.set.add_minimum_row_sums(self.unit, &mut sums);
        sums
    }

    /// `S` doubly centred, and its diagonal.
    pub fn centred(mut self) -> (Self, Vec<f64>) {
        let (n, mut diagonal) = (self.margin.len() as f64, self.row_sums());
        let mean = diagonal.iter().sum::<f64>() / (n * n);
        for (margin, sum) in self.margin.iter_mut().zip(&mut diagonal) {
            let offset = *sum / n - mean / 2.0;
            *margin -= offset;
            *sum = (1.0 - 2.0 * offset).max(0.0);
        }
        (self, diagonal)
    }

    /// `out = S x`.
    pub fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        vectorised(
            #[inline(always)]
            || {
                let (mut total, mut along) = (V::default(), V::default());
                for (&x, &margin) in x.iter().zip(&self.margin) {
                    total += x;
                    along += x * margin;
                }
                for (out, &margin) in out.iter_mut().zip(&self.margin) {
                    *out = total * margin + along;
                }
            },
        );
        self.set.add_minimum_kernel(self.unit, x, out);
    }

    /// Two samples have no similarity only if they are opposite homozygotes throughout, so
    /// the graph falls apart only if there are just two such patterns.
    pub fn is_disconnected(&self) -> bool {
        let weighted: Vec<_> =
            self.set.columns.iter().filter(|column| column.omega > 0.0).take(3).collect();
        let homozygous =
            weighted.iter().all(|column| self.set.runs(column).all(|run| run.0 == 2.0));
        let carriers: usize = weighted.iter().map(|column| self.set.carriers(column).len()).sum();
        let complementary =
            || carriers == self.margin.len() && self.margin.iter().all(|&margin| margin < 0.5);
        homozygous && (weighted.len() == 1 || (weighted.len() == 2 && complementary()))
    }
}
