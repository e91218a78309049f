# Usage: Rscript bench/time-association.R
# Scans from the files to the table, beside the SKAT package on matrices already in memory.
source("bench/common.R")
source("tests/testthat/helper-reference-association.R")
formula <- y ~ age + sex + education

scan_files <- function(name, tests, threads = 1, ...) {
  withr::local_options(genokern.threads = threads)
  null <- null_fit(formula, read_phenotypes(workload(name, ".pheno")))
  scan_sets(read_genotypes(workload(name, ".bed")), read_sets(workload(name, ".SetID")), null,
            tests, ...)
}

# Milliseconds a set, for each of the SKAT package's methods.
peer_times <- function(matrices, pheno) {
  null <- SKAT::SKAT_Null_Model(y ~ age + sex + education, pheno, out_type = "C")
  time <- function(method) {
    run <- function(g) suppressWarnings(SKAT::SKAT(g, null, method = method))
    run(matrices[[1]])
    1000 * system.time(lapply(matrices, run))[["elapsed"]] / length(matrices)
  }
  c(skat = time("davies"), burden = time("Burden"), skato = time("SKATO"))
}

time_workload <- function(name, sets, width, sampled) {
  geno <- read_genotypes(workload(name, ".bed"))
  pheno <- read_phenotypes(workload(name, ".pheno"))
  chosen <- round(seq(1, sets, length.out = sampled))
  matrices <- lapply(chosen, function(set) geno[, (set - 1) * width + seq_len(width)])
  peer <- in_peer_r(peer_times, matrices, pheno)
  peer[c("car", "omnibus", "ggrf")] <- c(peer["skat"], NA, NA)
  if (name == "study") {
    null <- ref_null(pheno$y, model.matrix(formula, pheno))
    dense <- function(g) ref_ggrf(ref_clean(g), null)
    peer["ggrf"] <- 100 * seconds(lapply(matrices[1:10], dense), times = 1)
  }
  tests <- c("car", "skat", "burden", "skato", "omnibus", "ggrf")
  ours <- function(test, threads) {
    1000 * seconds(scan_files(name, test, threads), times = 5) / sets
  }
  one <- vapply(tests, ours, 0, threads = 1)
  two <- vapply(tests, ours, 0, threads = 2)
  report(name, data.frame(Test = tests, ms = one, Peer.ms = peer[tests], Ratio = peer[tests] / one,
                          Two.threads = one / two))
}

time_workload("study", sets = 1000, width = 400, sampled = 50)
time_workload("cohort", sets = 100, width = 200, sampled = 6)
