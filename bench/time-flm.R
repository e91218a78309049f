# Times the exact null against RLRsim, and a whole test against the dense reference.
# Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE, and set OPENBLAS_NUM_THREADS=1.
source("bench/common.R")
reference <- new.env()
source("tests/testthat/helper-reference-flm.R", reference)
set.seed(1)

dti <- readRDS(data_file("dti.rds"))
data <- data.frame(dti[c("pasat", "sex")])
x <- model.matrix(~ sex, data)

compare <- function(job, peer_name, peer, ours, calls) {
  each <- function(run, calls) {
    total <- seconds(for (i in seq_len(calls)) run(), times = 5) # nolint: object_usage_linter.
    1000 * total / calls
  }
  times <- c(each(peer, 3), each(function() ours(1), calls), each(function() ours(2), calls))
  data.frame(Job = job, Peer = peer_name, `Peer, ms` = times[1], `One thread, ms` = times[2],
             Ratio = times[1] / times[2], `Two threads, ms` = times[3], check.names = FALSE)
}

time_draws <- function(name, z) {
  compare(paste("100,000 null draws, 30", name), "`RLRTSim`",
          function() RLRsim::RLRTSim(x, z, sqrt.Sigma = diag(30), nsim = 1e5),
          function(threads) varcomp_lrt_draws(x, z, 1e5, threads = threads), calls = 10)
}

time_test <- function(tract, test) {
  dense <- function() {
    reference$ref_pfr_test(data$pasat, reference$ref_flm_curves(dti[[tract]]), test, x)
  }
  compare(paste("PFR test of", test, "on", tract), "dense reference", dense,
          function(threads) flm_lrt(pasat ~ sex, data, dti[[tract]], test, threads = threads),
          calls = 50)
}

splines <- reference$ref_pfr_design(reference$ref_flm_curves(dti$cca), kb = 31)
report("Functional predictors", rbind(
  time_draws("spline columns", splines),
  time_draws("normal columns", matrix(rnorm(3000), 100)),
  time_test("cca", "inclusion"), time_test("cca", "form"),
  time_test("rcst", "inclusion"), time_test("rcst", "form")
))
