//! Fitting null models.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::kinship::{Kinship, Spectra};
use super::latent::{self, Link};
use super::law::Outcomes;
use super::newton::standardised;
use super::normal::{self, Ranks, residual};
use super::survival;
use super::whitener::Whitener;
use crate::Result;
use crate::linalg::dot;
use crate::runtime::Monitor;

pub enum Response<'a> {
    /// Any number of traits, which are taken as normal or made so.
    Quantitative(Vec<&'a [f64]>),
    Levels(&'a [f64], Link),
    Survival {
        times: &'a [f64],
        events: &'a [f64],
    },
}

pub struct Data<'a> {
    pub response: Response<'a>,
    /// Of full column rank, with the intercept first.
    pub x: MatRef<'a, f64>,
    /// On the scale of the link; empty if there is none.
    pub offset: &'a [f64],
    pub kinship: Option<Kinship<'a>>,
    pub robust: bool,
    /// The bytes that the families may take.
    pub budget: f64,
}

/// Traits that share a whitener, and so a basis.
pub struct Fit {
    pub basis: Mat<f64>,
    pub whitener: Whitener<'static>,
    /// The share of the variance that goes with the kinship.
    pub share: f64,
    /// `Σ K_ij e_i e_j / e'e` over pairs of relatives: what whitening leaves of their likeness,
    /// as when they share a home too.
    pub resemblance: f64,
    /// For each trait. A quantitative trait's have the size of its plain residuals.
    pub residuals: Vec<Vec<f64>>,
    pub law: Option<Outcomes>,
    /// With a law, the same for the squared residuals.
    pub squares: Option<Box<Fit>>,
    /// With a law, each covariate's slope on the scale of the link, and its standard error.
    pub slopes: Vec<[f64; 2]>,
}

pub fn fit(data: &Data, monitor: &Monitor) -> Result<Vec<Fit>> {
    let (x, deviations) = match &data.response {
        Response::Quantitative(traits) => return quantitative(traits, data, monitor),
        _ => standardised(data.x),
    };
    let design = (x.as_ref(), data.offset);
    let (mut outcomes, estimate, first_slope) = match data.response {
        Response::Survival { times, events } => {
            survival::fit((times, events), design, data.robust, monitor)
                .map(|fit| (fit.0, fit.1, 0))?
        }
        Response::Levels(y, link) => latent::fit((y, link), design, data.robust, monitor)?,
        Response::Quantitative(_) => unreachable!("it has returned"),
    };
    let slope = |(j, unit): (usize, &f64)| {
        [estimate.parameters[j] / unit, estimate.covariance[(j, j)].sqrt() / unit]
    };
    let deviation = outcomes.standardise();
    let spectra = data.spectra(&deviation, monitor)?;
    let mut squares = outcomes.squared(&deviation);
    let squares = with_law(squares.standardise(), squares, data.x, &spectra, monitor)?;
    let fit = with_law(deviation, outcomes, data.x, &spectra, monitor)?;
    let slopes = (first_slope..).zip(&deviations).map(slope).collect();
    Ok(vec![Fit { squares: Some(Box::new(squares)), slopes, ..fit }])
}

impl Data<'_> {
    fn spectra(&self, deviation: &[f64], monitor: &Monitor) -> Result<Spectra> {
        let of = |kinship| Spectra::new(kinship, self.x.nrows(), deviation, self.budget, monitor);
        self.kinship.as_ref().map_or(Ok(Spectra::default()), of)
    }
}

fn with_law(
    deviation: Vec<f64>,
    outcomes: Outcomes,
    x: MatRef<'_, f64>,
    spectra: &Spectra,
    monitor: &Monitor,
) -> Result<Fit> {
    let basis = orthonormal(Mat::from_fn(x.nrows(), x.ncols(), |i, j| deviation[i] * x[(i, j)]));
    let fit = whitened(outcomes.residuals(), &basis, deviation, spectra, monitor)?;
    Ok(Fit { law: Some(outcomes), ..fit })
}

/// The residuals of `y` once relatives are decorrelated. `y` and `basis` are already divided by
/// any `deviation`, in which case the variance is known.
fn whitened(
    mut y: Vec<f64>,
    basis: &Mat<f64>,
    deviation: Vec<f64>,
    spectra: &Spectra,
    monitor: &Monitor,
) -> Result<Fit> {
    let share = spectra.share(basis, &y, !deviation.is_empty(), monitor)?;
    let families = spectra.families(share, &deviation, monitor)?;
    let (whitener, mut basis) = (Whitener::new(deviation.into(), families, y.len()), basis.clone());
    if whitener.has_families() {
        (0..basis.ncols()).for_each(|j| whitener.decorrelate(basis.col_as_slice_mut(j)));
        basis = orthonormal(basis);
        whitener.decorrelate(&mut y);
    }
    let residuals = vec![residual(&basis, y)];
    let resemblance = spectra.resemblance(&residuals[0]);
    Ok(Fit {
        basis,
        whitener,
        share,
        resemblance,
        residuals,
        law: None,
        squares: None,
        slopes: Vec::new(),
    })
}

fn quantitative(traits: &[&[f64]], data: &Data, monitor: &Monitor) -> Result<Vec<Fit>> {
    let (covariates, spectra) = (orthonormal(data.x.to_owned()), data.spectra(&[], monitor)?);
    let ranks = data.robust.then(|| Ranks::new(&covariates));
    let start = |y: &[f64]| {
        ranks.as_ref().map_or_else(|| normal::centred(y), |ranks| ranks.normal_scores(y, 0.0))
    };
    let finish = |y: &[f64], mut z: Vec<f64>, basis: &Mat<f64>| {
        let squares = normal::checked_squares(y, &covariates)?;
        if let Some(ranks) = &ranks {
            z = ranks.robust_residuals(z, [&covariates, basis], monitor)?;
        }
        let scale = Some((squares / dot(&z, &z)).sqrt()).filter(|scale| scale.is_finite());
        let scale = scale.ok_or_else(normal::explained)?;
        monitor.advance(1).map(|()| z.iter().map(|z| z * scale).collect())
    };
    monitor.plan(traits.len());
    if data.kinship.is_some() {
        let own_fit = |y: &&[f64]| {
            let mut fit = whitened(start(y), &covariates, Vec::new(), &spectra, monitor)?;
            fit.residuals = vec![finish(y, fit.residuals.remove(0), &fit.basis)?];
            Ok(Fit { resemblance: spectra.resemblance(&fit.residuals[0]), ..fit })
        };
        return traits.par_iter().map(own_fit).collect();
    }
    let of_trait = |y: &&[f64]| finish(y, residual(&covariates, start(y)), &covariates);
    let residuals = traits.par_iter().map(of_trait).collect::<Result<_>>()?;
    let (whitener, slopes) = Default::default();
    Ok(vec![Fit {
        basis: covariates,
        whitener,
        share: 0.0,
        resemblance: 0.0,
        residuals,
        law: None,
        squares: None,
        slopes,
    }])
}

/// With the signs that Gram-Schmidt would give, which do not depend on the rows' order.
fn orthonormal(x: Mat<f64>) -> Mat<f64> {
    let qr = x.qr();
    let mut basis = qr.compute_thin_Q();
    for j in (0..basis.ncols()).filter(|&j| qr.thin_R()[(j, j)] < 0.0) {
        basis.col_as_slice_mut(j).iter_mut().for_each(|x| *x = -*x);
    }
    basis
}
