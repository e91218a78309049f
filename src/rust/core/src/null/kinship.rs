//! The share `h` of a trait's variance in `(1 - h) I + h K`, family by family.

use faer::{Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::whitener::Families;
use crate::Result;
use crate::linalg::thin::add_cross_products;
use crate::linalg::tiled::{Part, add_product, mirror};
use crate::linalg::{Eigen, cholesky, dot, eigen};
use crate::runtime::{Monitor, memory};
use crate::varcomp::profile::best_log_ratio;

/// `h / (1 - h)` at h = 0.99. Identical twins would make the covariance singular at 1.
const LARGEST_RATIO: f64 = 99.0;
/// The square matrices that a family needs at once: its kinship, its eigenvectors with the
/// solver's space, and two blocks for each of a trait and its square.
const SQUARES_HELD: f64 = 7.0;

/// Relationships on the scale of one for oneself and a half for siblings.
/// Each pair comes once, and so does a person with themselves where that is not one.
pub struct Kinship<'a> {
    pub first: Vec<u32>,
    pub second: Vec<u32>,
    pub values: &'a [f64],
}

/// The members of each family that the pairs join.
fn connected(first: &[u32], second: &[u32], n: usize) -> Vec<Vec<u32>> {
    fn root(parents: &mut [u32], mut at: u32) -> u32 {
        while parents[at as usize] != at {
            parents[at as usize] = parents[parents[at as usize] as usize];
            at = parents[at as usize];
        }
        at
    }
    let mut parents: Vec<u32> = (0..n as u32).collect();
    for (&a, &b) in first.iter().zip(second) {
        let (a, b) = (root(&mut parents, a), root(&mut parents, b));
        parents[a.max(b) as usize] = a.min(b);
    }
    let mut named = vec![false; n];
    first.iter().chain(second).for_each(|&row| named[row as usize] = true);
    let mut members: Vec<_> = (0..n as u32)
        .filter(|&row| named[row as usize])
        .map(|row| (root(&mut parents, row), row))
        .collect();
    members.sort_unstable();
    members
        .chunk_by(|a, b| a.0 == b.0)
        .map(|family| family.iter().map(|member| member.1).collect())
        .collect()
}

/// For each sample, the first member of its family.
pub fn family_labels(first: &[u32], second: &[u32], n: usize) -> Vec<u32> {
    let mut labels: Vec<u32> = (0..n as u32).collect();
    for members in connected(first, second, n) {
        members.iter().for_each(|&member| labels[member as usize] = members[0]);
    }
    labels
}

impl Kinship<'_> {
    /// The lower triangle of each family's block.
    fn blocks(&self, members: &[Vec<u32>], n: usize) -> Result<Vec<Mat<f64>>> {
        let zeros = members.iter().map(|rows| memory::zeros(rows.len(), rows.len()));
        let (mut blocks, mut places) = (zeros.collect::<Result<Vec<_>>>()?, vec![(0, 0); n]);
        for (family, rows) in members.iter().enumerate() {
            blocks[family].diagonal_mut().fill(1.0);
            rows.iter().enumerate().for_each(|(at, &row)| places[row as usize] = (family, at));
        }
        for ((&a, &b), &value) in self.first.iter().zip(&self.second).zip(self.values) {
            let ((family, i), (_, j)) = (places[a as usize], places[b as usize]);
            blocks[family][(i.max(j), i.min(j))] = value;
        }
        Ok(blocks)
    }
}

/// Each family's members and eigenvectors. Negative eigenvalues, which thresholding a
/// kinship leaves, count as zero.
#[derive(Default)]
pub struct Spectra(Vec<(Vec<u32>, Eigen)>);

impl Spectra {
    /// With a `deviation`, relatives covary in proportion to their variances, as under a
    /// generalised mixed model, while each person's own variance stays what the law says.
    pub fn new(
        kinship: &Kinship,
        n: usize,
        deviation: &[f64],
        budget: f64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let members = connected(&kinship.first, &kinship.second, n);
        let entries: f64 = members.iter().map(|rows| (rows.len() as f64).powi(2)).sum();
        let largest = members.iter().map(Vec::len).max().unwrap_or(0);
        let job = format!("A kinship that joins {largest} samples in one family");
        memory::check(
            8.0 * SQUARES_HELD * entries,
            budget,
            &job,
            "Set its small entries to zero.",
        )?;
        let typical = deviation.iter().map(|d| d * d).sum::<f64>() / n as f64;
        let blocks = kinship.blocks(&members, n)?;
        let decompose = |(rows, mut block): (Vec<u32>, Mat<f64>)| {
            monitor.check()?;
            for j in (0..rows.len()).take_while(|_| !deviation.is_empty()) {
                let own = deviation[rows[j] as usize] / typical;
                (j..rows.len()).for_each(|i| block[(i, j)] *= own * deviation[rows[i] as usize]);
                block[(j, j)] = 1.0;
            }
            let mut parts = eigen(block.as_ref(), Par::Seq)?;
            parts.values.iter_mut().for_each(|value| *value = value.max(0.0));
            Ok((rows, parts))
        };
        members.into_par_iter().zip(blocks).map(decompose).collect::<Result<_>>().map(Self)
    }

    /// `h` by REML. The total variance is one if it is `known`.
    pub fn share(&self, x: &Mat<f64>, y: &[f64], known: bool, monitor: &Monitor) -> Result<f64> {
        if self.0.is_empty() {
            return Ok(0.0);
        }
        let (n, p) = x.shape();
        let data = Mat::from_fn(n, p + 1, |i, j| if j < p { x[(i, j)] } else { y[i] });
        let data = data.as_ref();
        let values: Vec<f64> =
            self.0.iter().flat_map(|(_, parts)| &parts.values).copied().collect();
        let rotated = self.rotate(data, values.len())?;
        let mut everyone = Mat::zeros(p + 1, p + 1);
        add_cross_products(&mut everyone, data);
        let mut unrelated = Mat::zeros(p + 1, p + 1);
        add_cross_products(&mut unrelated, rotated.as_ref());
        unrelated = everyone - unrelated;
        let deviance = |log_ratio: f64| {
            let share = 1.0 / (1.0 + (-log_ratio).exp());
            let variances: Vec<f64> =
                values.iter().map(|value| 1.0 - share + share * value).collect();
            let scales: Vec<f64> = variances.iter().map(|v| v.sqrt().recip()).collect();
            let (mut cross, scaled) =
                (unrelated.clone(), faer::ColRef::from_slice(&scales).as_diagonal() * &rotated);
            add_cross_products(&mut cross, scaled.as_ref());
            if cholesky::factorise(cross.as_mut(), monitor) != Ok(true) {
                return f64::MAX;
            }
            let squares = cross[(p, p)].powi(2);
            let misfit = if known { squares } else { (n - p) as f64 * squares.ln() };
            misfit
                + variances.iter().map(|v| v.ln()).sum::<f64>()
                + cholesky::log_determinant(cross.get(..p, ..p))
        };
        let best = best_log_ratio(deviance, LARGEST_RATIO.ln());
        monitor.check()?;
        Ok(best.map_or(0.0, |log_ratio| 1.0 / (1.0 + (-log_ratio).exp())))
    }

    /// `Σ K_ij e_i e_j / e'e` over pairs of relatives.
    pub fn resemblance(&self, e: &[f64]) -> f64 {
        let of_family = |(rows, parts): &(Vec<u32>, Eigen)| {
            let on_axis = |k: usize| {
                let terms = rows
                    .iter()
                    .zip(parts.vectors.col_as_slice(k))
                    .map(|(&row, v)| e[row as usize] * v);
                parts.values[k]
                    * (terms.clone().sum::<f64>().powi(2)
                        - terms.map(|term| term * term).sum::<f64>())
            };
            (0..rows.len()).map(on_axis).sum::<f64>()
        };
        self.0.iter().map(of_family).sum::<f64>() / dot(e, e)
    }

    /// The families' rows of `data`, on their eigenvectors.
    fn rotate(&self, data: MatRef<'_, f64>, count: usize) -> Result<Mat<f64>> {
        let (mut rotated, mut start) = (memory::zeros(count, data.ncols())?, 0);
        for (rows, parts) in &self.0 {
            let own = Mat::from_fn(rows.len(), data.ncols(), |i, j| data[(rows[i] as usize, j)]);
            rotated.subrows_mut(start, rows.len()).copy_from(parts.vectors.transpose() * own);
            start += rows.len();
        }
        Ok(rotated)
    }

    pub fn families(
        &self,
        share: f64,
        deviation: &[f64],
        monitor: &Monitor,
    ) -> Result<Families<'static>> {
        let mut families = Families::default();
        for (rows, parts) in self.0.iter().filter(|_| share > 0.0) {
            let variance = |k: usize| 1.0 - share + share * parts.values[k];
            let own = |i: usize| deviation.get(rows[i] as usize).map_or(1.0, |&d| d);
            let factor =
                |entry: &dyn Fn(usize, usize) -> f64| Mat::from_fn(rows.len(), rows.len(), entry);
            let quarters: Vec<f64> = (0..rows.len()).map(|k| variance(k).powf(-0.25)).collect();
            let root = factor(&|i, k| parts.vectors[(i, k)] * quarters[k]);
            append_square(families.roots.to_mut(), root, monitor)?;
            let precision = factor(&|i, k| own(i) * parts.vectors[(i, k)] * quarters[k].powi(2));
            append_square(families.precisions.to_mut(), precision, monitor)?;
            families.rows.extend(rows);
            families.sizes.push(rows.len());
        }
        Ok(families)
    }
}

/// Appends the entries of `F F'`.
fn append_square(entries: &mut Vec<f64>, factor: Mat<f64>, monitor: &Monitor) -> Result<()> {
    let (start, size) = (entries.len(), factor.nrows());
    entries.resize(start + size * size, 0.0);
    let mut out = MatMut::from_column_major_slice_mut(&mut entries[start..], size, size);
    add_product(out.as_mut(), Part::Lower, 1.0, (factor.as_ref(), factor.transpose()), monitor)?;
    mirror(out, monitor)
}
