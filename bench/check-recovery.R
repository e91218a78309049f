# Usage: Rscript bench/check-recovery.R [SMALL_DISK] [SLURM_TEMPLATE]
# Stops scans in every way that we can, and checks that a rerun gives the identical table and
# leaves finished chunks alone; then times Ctrl-C in every kind of long job.
# SMALL_DISK is an empty folder on a file system of about 40 kB.
source("bench/common.R")
arguments <- commandArgs(trailingOnly = TRUE)

scan <- function(stem, folder = NULL, workers = 0, tests = "skato", count = 400) {
  library(genokern)
  if (workers > 0) future::plan(future::multisession, workers = workers)
  null <- null_fit(y ~ age + sex, read_phenotypes(paste0(stem, ".pheno")))
  geno <- read_genotypes(paste0(stem, ".bed"))
  scan_sets(geno, window_sets(geno, 400)[seq_len(count)], null, tests, checkpoint = folder)
}
stem <- workload("study")
expected <- scan(stem)
chunks <- function(folder) list.files(folder, "^chunk", full.names = TRUE)

resume <- function(fault, folder) {
  before <- file.mtime(files <- chunks(folder))
  result <- suppressMessages(scan(stem, folder))
  data.frame(Fault = fault, Chunks.kept = length(files), Identical = identical(result, expected),
             Repeated = sum(file.mtime(files) != before))
}

interfere <- function(fault, harm, workers = 0) {
  folder <- tempfile()
  job <- callr::r_bg(scan, list(stem, folder, workers))
  wanted <- sample(12, 1)
  while (job$is_alive() && length(chunks(folder)) < wanted) Sys.sleep(0.001)
  Sys.sleep(runif(1, 0, 0.02))
  harm(job)
  job$wait(60000)
  stopifnot(!job$is_alive())
  job$kill_tree()
  resume(fault, folder)
}

lose_worker <- function(job) {
  processes <- ps::ps_find_tree(job$.__enclos_env__$private$tree_id)
  is_worker <- vapply(processes, function(p) any(grepl("workRSOCK", ps::ps_cmdline(p))), TRUE)
  ps::ps_kill(processes[is_worker][[1]])
}

fill_disk <- function(small) {
  failure <- tryCatch(scan(stem, small), genokern_error_checkpoint = identity)
  stopifnot(inherits(failure, "error"))
  roomy <- tempfile()
  dir.create(roomy)
  file.copy(list.files(small, full.names = TRUE), roomy)
  resume("full disk", roomy)
}

# The longest wait for R's handler, over Ctrl-C at three moments. `prepare` gives the long job.
interrupt <- function(label, prepare, ...) {
  job <- callr::r_bg(function(prepare, ...) {
    library(genokern)
    run <- prepare(...)
    once <- function(i) {
      tryCatch({
        cat("started\n")
        repeat suppressMessages(run())
      }, interrupt = function(i) as.double(Sys.time()))
    }
    vapply(1:3, once, 0)
  }, list(prepare, ...), stderr = NULL)
  send <- function(delay) {
    while (job$is_alive() && length(job$read_output_lines()) == 0) job$poll_io(1000)
    Sys.sleep(delay * runif(1, 0.7, 1.3))
    on.exit(job$interrupt())
    as.double(Sys.time())
  }
  sent <- vapply(c(0.5, 1.5, 4), send, 0)
  job$wait()
  data.frame(Job = label, Seconds = max(job$get_result() - sent))
}

interrupt_each <- function(prepare, ...) {
  do.call(rbind, lapply(c(...), function(job) interrupt(job, prepare, job)))
}

long_scan <- function(stem, tests, columns) {
  geno <- read_genotypes(paste0(stem, ".bed"))
  null <- null_fit(y ~ age, read_phenotypes(paste0(stem, ".pheno")))
  sets <- stats::setNames(rep(list(seq_len(columns)), 4e6 / columns), seq_len(4e6 / columns))
  function() scan_sets(geno, sets, null, tests)
}

interrupt_scan <- function(name, tests, columns) {
  interrupt(paste(tests, "on", name, "by", columns), long_scan, workload(name), tests, columns)
}

long_prediction <- function(job) {
  g <- simulate_genotypes(7000, 4000, min_maf = 0.01)
  data <- simulate_phenotype(g)
  fit <- function(...) knn_fit(y ~ 1, data, g, ...)
  if (job %in% c("knn_test", "cross_validate", "predict")) fitted <- fit()
  switch(job,
    genetic_kernel = function() genetic_kernel(g, "grm"),
    reml = fit, minque = function() fit(method = "minque"),
    iterative = function() fit(control = list(route = "iterative")),
    predict = function() predict(fitted, data, g, se.fit = TRUE),
    knn_test = function() knn_test(fitted), cross_validate = function() cross_validate(fitted)
  )
}

long_regression <- function(job) {
  x <- matrix(runif(4e6), ncol = 10)
  data <- data.frame(x, y = sin(6 * x[, 1]) + rnorm(nrow(x)))
  if (job == "sieve_test") fitted <- sieve_fit(y ~ X1 + X2, data)
  switch(job,
    sieve_fit = function() sieve_fit(y ~ ., data), sieve_test = function() sieve_test(fitted, "X1"),
    varcomp_lrt_draws = function() varcomp_lrt_draws(matrix(1, 500), matrix(x[1:1e5], 500), 1e7)
  )
}

set.seed(1)
report("Recovery", rbind(
  do.call(rbind, lapply(1:6, function(i) interfere("kill -9", function(job) job$kill()))),
  interfere("lost worker", lose_worker, workers = 2),
  if (length(arguments) > 0) fill_disk(arguments[1])
))
report("From Ctrl-C to R's handler", rbind(
  interrupt_scan("cohort", "car", 200), interrupt_scan("cohort", "ggrf", 1000),
  interrupt_scan("cohort", "skat", 4000), interrupt_scan("cohort", "skato", 20000),
  interrupt_scan("study", "skat", 20000),
  interrupt_each(long_prediction, "genetic_kernel", "reml", "minque", "iterative", "predict",
                 "knn_test", "cross_validate"),
  interrupt_each(long_regression, "sieve_fit", "sieve_test", "varcomp_lrt_draws")
))
if (length(arguments) > 1) {
  future::plan(future.batchtools::batchtools_slurm, template = arguments[2], workers = 2)
  report("Slurm", data.frame(Identical = identical(scan(stem), expected)))
}
