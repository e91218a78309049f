# The default sieve fit against nnet with three starts, and its growth with the sample size.
# Needs nnet. Memory is read from /proc, so is reported only on Linux.
source("bench/common.R")
source("tests/testthat/helper-reference-sieve.R")
options(genokern.threads = 1)
set.seed(1)

several_inputs <- function(n, inputs) {
  x <- matrix(runif(n * inputs, -2, 2), n)
  data.frame(x, y = sieve_truth$tri(x[, 1]) + x[, 1] * x[, inputs] / 2 + rnorm(n, sd = 0.7))
}

# Both depend on their random starts, so each is timed over several samples.
against_nnet <- function(label, samples) {
  units <- sieve_fit(y ~ ., samples[[1]])$settings$units
  three_starts <- function(data) {
    x <- as.matrix(data[names(data) != "y"])
    for (start in 1:3) {
      nnet::nnet(x, data$y, size = units, linout = TRUE, maxit = 1000, trace = FALSE)
    }
  }
  ours <- seconds(lapply(samples, sieve_fit, formula = y ~ .)) / length(samples)
  theirs <- seconds(lapply(samples, three_starts), times = 1) / length(samples)
  data.frame(Function = label, Units = units, `genokern (ms)` = 1000 * ours,
             `nnet (ms)` = 1000 * theirs, Ratio = theirs / ours, check.names = FALSE)
}

samples <- c(
  lapply(sieve_truth, function(truth) {
    replicate(10, sieve_sample(truth, 2000)[c("x", "y")], simplify = FALSE)
  }),
  lapply(c(`2 inputs` = 2, `5 inputs` = 5, `10 inputs` = 10), function(inputs) {
    replicate(4, several_inputs(2000, inputs), simplify = FALSE)
  })
)
report("The whole default fit, n = 2,000, one thread",
       do.call(rbind, Map(against_nnet, names(samples), samples)))

# The rise in peak resident memory during one fit, in a fresh process.
peak_megabytes <- function(data) {
  if (!file.exists("/proc/self/status")) return(NA_real_)
  callr::r(function(data) {
    peak <- function() {
      as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
    }
    genokern::sieve_fit(y ~ x, data[1:100, ], threads = 1)
    before <- peak()
    genokern::sieve_fit(y ~ x, data, units = 6, threads = 1)
    (peak() - before) / 1024
  }, list(data))
}

growth <- function(n) {
  data <- sieve_sample(sieve_truth$tri, n)
  one <- seconds(withr::with_seed(1, sieve_fit(y ~ x, data, units = 6)))
  two <- seconds(withr::with_seed(1, sieve_fit(y ~ x, data, units = 6, threads = 2)))
  data.frame(n = as.integer(n), Seconds = one, `Microseconds a row` = 1e6 * one / n,
             `Two-thread speed-up` = one / two, `Added memory (MB)` = peak_megabytes(data),
             check.names = FALSE)
}
report("Six units", do.call(rbind, lapply(c(1e4, 1e5, 1e6), growth)))

test_time <- function(n, inputs) {
  fit <- sieve_fit(y ~ ., several_inputs(n, inputs))
  data.frame(n = as.integer(n), Inputs = inputs, Seconds = seconds(sieve_test(fit, "X1")))
}
report("The test of one input, one thread",
       do.call(rbind, Map(test_time, c(500, 5000, 50000, 500), c(2, 2, 2, 10))))
