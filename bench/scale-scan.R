# Usage: Rscript bench/scale-scan.R
# Scans at biobank and ADNI size, each in its own process. Needs 5 GB in the temporary folder.
source("bench/common.R")
folder <- tempfile()
dir.create(folder)

# A workload with its samples, or its variants, repeated. Gives the stem of the files.
repeated <- function(name, samples = 1, variants = 1) {
  stem <- file.path(folder, name)
  size <- dim(read_genotypes(workload(name, ".bed")))
  input <- file(workload(name, ".bed"), "rb")
  output <- file(paste0(stem, ".bed"), "wb")
  writeBin(readBin(input, "raw", 3), output)
  while (length(bytes <- readBin(input, "raw", 1000 * size[1] / 4)) > 0) {
    bytes <- as.vector(matrix(bytes, size[1] / 4)[rep(seq_len(size[1] / 4), samples), ])
    for (copy in seq_len(variants)) writeBin(bytes, output)
  }
  close(input)
  close(output)
  write <- function(extension, ...) {
    data.table::fwrite(data.frame(...), paste0(stem, extension), sep = "\t",
                       col.names = extension == ".pheno")
  }
  ids <- seq_len(size[1] * samples)
  positions <- seq_len(size[2] * variants)
  write(".bim", 1L, positions, 0L, positions, "A", "G")
  write(".fam", ids, ids, 0L, 0L, 0L, -9L)
  write(".pheno", IID = ids, age = rnorm(ids), sex = rbinom(ids, 1, 0.5), education = rnorm(ids),
        y = rnorm(ids), y2 = rnorm(ids), y3 = rlnorm(ids), y4 = rnorm(ids))
  stem
}

# The mapped bed file is left out of the memory by sampling what is anonymous. The time a set is
# the median of further scans, so that at every size the file is in the system's cache.
measure <- function(label, stem, width, tests, traits = "y", columns = NULL, threads = 2,
                    repeats = 5) {
  job <- callr::r_bg(function(stem, width, tests, traits, columns, threads, repeats) {
    library(genokern)
    options(genokern.threads = threads)
    start <- proc.time()[["elapsed"]]
    geno <- read_genotypes(paste0(stem, ".bed"))
    pheno <- read_phenotypes(paste0(stem, ".pheno"))
    covariates <- c("age", "sex", "education")
    nulls <- lapply(traits, function(y) null_fit(reformulate(covariates, y), pheno))
    sets <- if (is.null(columns)) window_sets(geno, width) else list(all = seq_len(columns))
    result <- scan_sets(geno, sets, nulls, tests)
    whole <- proc.time()[["elapsed"]] - start
    again <- function(i) system.time(scan_sets(geno, sets, nulls, tests))[["elapsed"]]
    data.frame(Samples = nrow(geno), Sets = length(sets), Tested = mean(result$Status == "ok"),
               Seconds = whole,
               ms.per.set = 1000 * median(vapply(seq_len(repeats), again, 0)) / length(sets))
  }, list(stem, width, tests, traits, columns, threads, repeats))
  peak <- 0
  while (job$is_alive()) {
    status <- suppressWarnings(try(readLines(sprintf("/proc/%d/status", job$get_pid())), TRUE))
    peak <- max(peak, as.double(gsub("\\D", "", grep("^RssAnon", status, value = TRUE))))
    Sys.sleep(0.02)
  }
  data.frame(Job = label, Threads = threads, job$get_result(), GB = peak / 1e6)
}

set.seed(1)
biobank <- repeated("cohort", samples = 10)
adni <- repeated("study", variants = 21)
system2("sync")
report("Scans at scale", rbind(
  measure("CAR", workload("cohort"), 200, "car", threads = 1),
  measure("CAR", workload("cohort"), 200, "car"),
  measure("CAR and SKAT", workload("cohort"), 200, c("car", "skat"), threads = 1),
  measure("CAR and SKAT", biobank, 200, c("car", "skat"), threads = 1),
  measure("CAR and SKAT", workload("cohort"), 200, c("car", "skat")),
  measure("CAR and SKAT", biobank, 200, c("car", "skat")),
  measure("Both, 20,000 variants", workload("study"), NA, c("car", "skat"), columns = 20000,
          repeats = 0),
  measure("Both, 20,000 variants", workload("cohort"), NA, c("car", "skat"), columns = 20000,
          repeats = 0),
  measure("Omnibus, four traits", adni, 400, "omnibus", c("y", "y2", "y3", "y4"), repeats = 0)
))
unlink(folder, recursive = TRUE)
