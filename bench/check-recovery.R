# Usage: Rscript bench/check-recovery.R [SMALL_DISK] [SLURM_TEMPLATE]
# Stops scans in every way that we can, and checks that a rerun gives the identical table and
# leaves finished chunks alone. SMALL_DISK is an empty folder on a file system of about 40 kB.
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

interrupt <- function(name, tests, columns) {
  job <- callr::r_bg(function(stem, tests, columns) {
    library(genokern)
    geno <- read_genotypes(paste0(stem, ".bed"))
    null <- null_fit(y ~ age, read_phenotypes(paste0(stem, ".pheno")))
    sets <- stats::setNames(rep(list(seq_len(columns)), 4e6 / columns), seq_len(4e6 / columns))
    cat("started\n")
    tryCatch(scan_sets(geno, sets, null, tests), interrupt = function(i) Sys.time())
  }, list(workload(name), tests, columns))
  job$poll_io(60000)
  Sys.sleep(runif(1, 0.7, 2))
  sent <- Sys.time()
  job$interrupt()
  job$wait()
  data.frame(Workload = name, Test = tests, Variants = columns,
             Seconds = as.double(job$get_result()) - as.double(sent))
}

set.seed(1)
report("Recovery", rbind(
  do.call(rbind, lapply(1:6, function(i) interfere("kill -9", function(job) job$kill()))),
  interfere("lost worker", lose_worker, workers = 2),
  if (length(arguments) > 0) fill_disk(arguments[1])
))
report("From Ctrl-C to R's handler", rbind(
  interrupt("cohort", "car", 200), interrupt("cohort", "ggrf", 200),
  interrupt("cohort", "skat", 4000), interrupt("cohort", "skato", 20000),
  interrupt("study", "skat", 20000)
))
if (length(arguments) > 1) {
  future::plan(future.batchtools::batchtools_slurm, template = arguments[2], workers = 2)
  report("Slurm", data.frame(Identical = identical(scan(stem), expected)))
}
