//! How a model fits the memory budget. The dense route stores its kernels. The iterative route
//! estimates variance components from batches, and rebuilds the kernel tile by tile for each step
//! of conjugate gradients. The marker route, for linear terms, needs no kernel at all.

use super::errors::EXACT_SAMPLES;
use crate::runtime::memory;
use crate::{Error, Kind, Result};

/// Smaller batches say little of the components, and larger ones cost more than they add.
const LEAST_BATCH: f64 = 200.0;
const MOST_BATCH: f64 = 2000.0;
/// Beyond this the preconditioner costs more than the passes that it saves.
const MOST_RANK: f64 = 2000.0;
/// With fewer samples the dense route takes seconds, and has no probes' noise.
const MARKERS_FROM: f64 = 5000.0;
/// Seconds on one core: for each pair of samples and variant of a dense kernel, for each cubed
/// sample of dense REML, and for each call on the marker route.
const COSTS: [f64; 3] = [2e-12, 2e-11, 2e-8];

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Dense,
    Iterative,
    Markers,
}

/// The sizes of a model, and the bytes that it may take.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub n_samples: f64,
    pub n_covariates: f64,
    pub n_terms: f64,
    pub n_linear_terms: f64,
    pub n_genetic_inputs: f64,
    pub has_ready_inputs: bool,
    pub by_reml: bool,
    pub suits_markers: bool,
    /// The variants stored, and those that the inputs copy from them.
    pub n_variants: [f64; 2],
    pub has_dosages: bool,
    /// `None` if the whole sample is fitted at once.
    pub largest_batch: Option<f64>,
    pub budget: f64,
}

impl Footprint {
    fn square(self) -> f64 {
        8.0 * self.n_samples.powi(2)
    }

    fn genotype_bytes(self) -> f64 {
        // An input holds its calls as bits, and may hold their patterns too.
        let copies = if self.has_dosages { 1.0 } else { 2.0 };
        let variants = self.n_variants[0] + copies * self.n_variants[1];
        bytes_a_call(self.has_dosages) * self.n_samples * variants
    }

    /// The part of the budget that the genotypes leave.
    fn room(self) -> f64 {
        self.budget - self.genotype_bytes()
    }

    fn estimation_bytes(self, batch: Option<f64>) -> f64 {
        let squares = if self.by_reml && batch.is_none() {
            self.n_terms + 1.0
        } else {
            2.0 * self.n_terms + 3.0
        };
        8.0 * batch.unwrap_or(self.n_samples).powi(2) * squares
    }

    pub fn dense_bytes(self) -> f64 {
        let work = self.square().max(self.estimation_bytes(self.largest_batch));
        self.genotype_bytes() + self.square() * self.n_genetic_inputs + work
    }

    fn prefers_markers(self) -> bool {
        let (n, m) = (self.n_samples, self.n_variants[1]);
        let is_faster = n >= MARKERS_FROM && COSTS[2] * m < n * (COSTS[0] * m + COSTS[1] * n);
        self.suits_markers && (is_faster || self.dense_bytes() > self.budget)
    }

    /// The route to take, or the refusal.
    pub fn route(self, wanted: Option<Route>) -> Result<Route> {
        if wanted == Some(Route::Iterative) && self.has_ready_inputs {
            let message = "The iterative route needs genotypes, not ready kernels.";
            return Err(Error::new(Kind::Argument, message));
        }
        if wanted == Some(Route::Markers) && !self.suits_markers {
            let message = "The marker route needs hard calls, whole-sample REML, the centred basis, and up to seven \
                           terms that are linear in the markers or are groups.";
            return Err(Error::new(Kind::Argument, message));
        }
        if wanted.map_or(self.prefers_markers(), |route| route == Route::Markers) {
            // The calls are held three times, beside some twenty panels of vectors and each
            // marker's linkage with its neighbours.
            let (n, m) = (self.n_samples, self.n_variants[0]);
            let bytes = 0.75 * n * m + (1300.0 + 32.0 * self.n_covariates) * (n + m) + 2000.0 * m;
            return memory::check(bytes, self.budget, "This fit", "Use fewer variants or samples.")
                .map(|()| Route::Markers);
        }
        let fits = self.has_ready_inputs || self.dense_bytes() <= self.budget;
        if wanted.map_or(fits, |route| route == Route::Dense) {
            let advice = "Set `batch_size`, use fewer samples or terms, or give `knn_fit()` \
                          genotypes and leave the route to it.";
            return memory::check(self.dense_bytes(), self.budget, "This fit", advice)
                .map(|()| Route::Dense);
        }
        let batch = self.largest_batch.unwrap_or(self.n_samples.min(LEAST_BATCH));
        // Conjugate gradients hold ten vectors for each right-hand side, in half of the room.
        let least = self
            .estimation_bytes(Some(batch))
            .max(160.0 * self.n_samples * (self.n_covariates + 1.0));
        let (job, advice) = (
            "Even without storing its kernels, this fit",
            "Use fewer variants, samples or terms, or smaller batches.",
        );
        memory::check(self.genotype_bytes() + least, self.budget, job, advice)
            .map(|()| Route::Iterative)
    }

    /// For the iterative route.
    pub fn batch_size(self) -> f64 {
        let affordable = (self.room() / self.estimation_bytes(Some(1.0))).sqrt().floor();
        self.largest_batch.unwrap_or(affordable.min(MOST_BATCH).min(self.n_samples))
    }

    /// The preconditioner's rows and its few square matrices take at most half of the room.
    pub fn rank(self) -> usize {
        MOST_RANK.min(self.n_samples / 5.0).min(self.room() / (32.0 * self.n_samples)).max(1.0)
            as usize
    }

    /// The probes that standard errors may hold at once.
    pub fn probes_at_once(self) -> usize {
        self.columns(8.0 * (self.n_terms + 1.0) + 6.0).min(EXACT_SAMPLES)
    }

    /// The new samples whose standard errors may be found at once. More than 256 gain no speed.
    pub fn errors_at_once(self) -> usize {
        self.columns(10.0).min(256)
    }

    /// How many columns fit half of the room, if each is held in so many copies.
    fn columns(self, copies: f64) -> usize {
        (self.room() / (16.0 * copies * self.n_samples)).max(1.0) as usize
    }

    /// The new samples whose genotypes take a quarter of the budget.
    pub fn predictions_at_once(self, dosages: bool) -> f64 {
        (self.budget / 4.0 / (self.n_variants[1] * bytes_a_call(dosages)).max(1.0))
            .floor()
            .max(16.0)
    }

    pub fn check_leaving_one_out(self) -> Result<()> {
        memory::check(
            self.square() + self.genotype_bytes(),
            self.budget,
            "Leaving one out",
            "Use `folds = 5`.",
        )
    }

    pub fn check_testing(self) -> Result<()> {
        let null_terms =
            if self.n_linear_terms == self.n_terms { 0.0 } else { self.n_linear_terms };
        let advice = "Test a fit of fewer samples, or compare models with `cross_validate()`.";
        memory::check(
            self.square() * (2.0 * null_terms + 5.0) + self.genotype_bytes(),
            self.budget,
            "This test",
            advice,
        )
    }
}

fn bytes_a_call(dosages: bool) -> f64 {
    if dosages { 8.0 } else { 0.25 }
}
