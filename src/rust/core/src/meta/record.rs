//! What one cohort saves of one gene, and its bytes.

use super::codec::{Decoder, Encoder, valid};
use crate::assoc::summed::{Cumulants, Model, STEPS, Sums};
use crate::assoc::{EXACT_LIMIT, TestResult};
use crate::geno::bytes::Parsed;
use crate::null::Residual;
use crate::quadform::{Method, Tail};
use crate::runtime::memory;

const METHODS: [Method; 3] = [Method::Exact, Method::Saddlepoint, Method::Extrapolated];

pub struct Record<'a> {
    pub samples: usize,
    /// `None` if the gene was too large.
    pub sums: Option<Sums>,
    pub variants: Vec<Variant<'a>>,
    pub sets: Vec<SavedSet>,
}

#[derive(Clone, Copy, Default)]
pub struct Variant<'a> {
    pub id: &'a [u8],
    pub chr: &'a [u8],
    /// Zero if it is not known.
    pub pos: i32,
    pub alleles: [&'a [u8]; 2],
    /// Copies of the first allele, among all that were `called`.
    pub count: f64,
    pub called: f64,
    /// Its column of the sums; none if it does not vary, or was badly called.
    pub column: Option<usize>,
    /// Whether that is the second allele's.
    pub flipped: bool,
}

pub struct SavedSet {
    /// Places among the variants.
    pub members: Vec<usize>,
    pub carriers: u32,
    /// CAR's result at each cut-off that has one.
    pub car: Vec<(f64, TestResult)>,
}

impl<'a> Record<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.whole(self.samples);
        out.list(self.sums.as_slice(), write_sums);
        out.list(&self.variants, write_variant);
        out.list(&self.sets, write_set);
        out.0
    }

    /// Sums that would take more than `max_bytes` are passed over.
    pub fn decode(bytes: &'a [u8], max_bytes: usize) -> Parsed<Self> {
        let from = &mut Decoder::new(bytes);
        let samples = from.whole()?;
        let (columns, sums) = match from.below(2)? {
            0 => (0, None),
            _ => read_sums(from, max_bytes)?,
        };
        let variants = from.list(|from| read_variant(from, columns))?;
        let sets = from.list(|from| read_set(from, variants.len()))?;
        valid(from.left() == 0).map(|()| Self { samples, sums, variants, sets })
    }
}

impl Variant<'_> {
    pub fn minor_count(&self) -> f64 {
        if self.flipped { self.called - self.count } else { self.count }
    }
}

fn write_sums(out: &mut Encoder, sums: &Sums) {
    let Model { case_control, skewed, events, residual } = sums.model;
    out.whole(sums.scores.len());
    out.flags([case_control, skewed, residual.is_some(), !sums.cumulants.is_empty()]);
    out.reals(&[events]);
    out.reals(&sums.scores);
    let variances = sums.variances();
    out.reals(&variances);
    if let Some(Residual { squares, df }) = residual {
        out.reals(&[squares, df]);
        out.reals(&sums.raw_scores);
    }
    for own in &sums.cumulants {
        out.reals(&[own.third, own.fourth, own.people, own.shortfall]);
    }
    let deviations: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
    for (l, deviation) in deviations.iter().enumerate() {
        for (covariance, other) in
            sums.covariance.col_as_slice(l).iter().zip(&deviations).skip(l + 1)
        {
            // The NaN of a column with no variance becomes zero.
            let steps = (covariance / (deviation * other)).clamp(-1.0, 1.0) * STEPS;
            out.signed((steps + 0.5_f64.copysign(steps)) as i32);
        }
    }
}

fn read_sums(from: &mut Decoder, max_bytes: usize) -> Parsed<(usize, Option<Sums>)> {
    let count = from.below(EXACT_LIMIT + 1)?;
    let [case_control, skewed, has_units, has_cumulants] = from.flags()?;
    let pairs = count * count.saturating_sub(1) / 2;
    // Tails and effects each need one or the other.
    valid(pairs <= from.left() && (count == 0 || has_cumulants || has_units && !skewed))?;
    let (events, scores) = (from.not_negative()?, from.several(count, Decoder::real)?);
    let variances = from.several(count, Decoder::not_negative)?;
    let residual = has_units.then(|| read_residual(from)).transpose()?;
    let raw_scores = from.several(if has_units { count } else { 0 }, Decoder::real)?;
    let cumulants = from.several(if has_cumulants { count } else { 0 }, read_cumulants)?;
    let room = (8 * count * count <= max_bytes).then(|| memory::zeros(count, count).ok());
    let Some(mut covariance) = room.flatten() else {
        return (0..pairs).try_for_each(|_| from.signed().map(drop)).map(|()| (count, None));
    };
    let deviations: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
    for (l, deviation) in deviations.iter().enumerate() {
        let (column, step) = (covariance.col_as_slice_mut(l), deviation / STEPS);
        column[l] = variances[l];
        for (covariance, other) in column.iter_mut().zip(&deviations).skip(l + 1) {
            *covariance = f64::from(from.signed()?).clamp(-STEPS, STEPS) * step * other;
        }
    }
    let model = Model { case_control, skewed, events, residual };
    let mut sums = Sums { scores, covariance, raw_scores, cumulants, model };
    sums.mirror();
    Ok((count, Some(sums)))
}

fn read_residual(from: &mut Decoder) -> Parsed<Residual> {
    let (squares, df) = (from.real()?, from.real()?);
    valid(squares > 0.0 && df >= 1.0).map(|()| Residual { squares, df })
}

fn read_cumulants(from: &mut Decoder) -> Parsed<Cumulants> {
    let (third, fourth) = (from.real()?, from.real()?);
    Ok(Cumulants { third, fourth, people: from.real()?, shortfall: from.real()? })
}

fn write_variant(out: &mut Encoder, variant: &Variant) {
    [variant.id, variant.chr].iter().chain(&variant.alleles).for_each(|text| out.text(text));
    out.signed(variant.pos);
    out.reals(&[variant.count, variant.called]);
    out.whole(variant.column.map_or(0, |column| column + 1));
    out.flags([variant.flipped]);
}

fn read_variant<'a>(from: &mut Decoder<'a>, columns: usize) -> Parsed<Variant<'a>> {
    let (id, chr, alleles) = (from.text()?, from.text()?, [from.text()?, from.text()?]);
    let (pos, count, called) = (from.signed()?, from.not_negative()?, from.not_negative()?);
    let (column, [flipped]) = (from.below(columns + 1)?.checked_sub(1), from.flags()?);
    Ok(Variant { id, chr, pos, alleles, count, called, column, flipped })
}

fn write_set(out: &mut Encoder, set: &SavedSet) {
    out.list(&set.members, |out, &member| out.whole(member));
    out.whole(set.carriers as usize);
    out.list(&set.car, |out, (max_maf, result)| {
        let TestResult { statistic, tail, gamma, information, .. } = *result;
        out.reals(&[*max_maf, tail.ln_p, tail.error, statistic, gamma, information]);
        out.whole(tail.method as usize);
    });
}

fn read_set(from: &mut Decoder, variants: usize) -> Parsed<SavedSet> {
    let (members, carriers) =
        (from.list(|from| from.below(variants))?, from.below(1 << 31)? as u32);
    let car = from.list(|from| {
        let (max_maf, ln_p, error) = (from.real()?, from.any_real()?, from.any_real()?);
        let (statistic, gamma, information) = (from.real()?, from.real()?, from.not_negative()?);
        let tail = Tail { ln_p, error, method: METHODS[from.below(METHODS.len())?] };
        let result = TestResult { gamma, information, ..TestResult::new(statistic, tail) };
        valid(ln_p <= 0.0).map(|()| (max_maf, result))
    })?;
    Ok(SavedSet { members, carriers, car })
}
