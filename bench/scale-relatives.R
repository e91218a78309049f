# Usage: Rscript bench/scale-relatives.R [SAMPLES]
# The search for relatives, the null and a scan, on a simulated cohort with a family of four for
# every 20 people. It has 8,800 common variants on 22 chromosomes, and 100 sets of 20 are tested.
source("bench/common.R")
n <- as.integer(c(commandArgs(TRUE), 500000)[1])
set.seed(1)
path <- tempfile(fileext = ".bed")
invisible(simulate_genotypes(n, 8800, min_maf = 0.2, chromosomes = 22, families = n / 20,
                             segment = 2000, file = path))
report(paste(n, "samples, on two threads"), callr::r(function(path, peak_gb) {
  library(genokern)
  time <- function(code) system.time(code)[["elapsed"]]
  geno <- read_genotypes(path)
  data <- data.frame(IID = rownames(geno), y = rnorm(nrow(geno)))
  data$x <- matrix(rnorm(20 * nrow(geno)), ncol = 20)
  data.frame(Search = time(pairs <- find_relatives(geno)), Pairs = nrow(pairs),
             Null = time(null <- null_fit(y ~ x, data, kinship = pairs)),
             Scan = time(scan_sets(geno, split(1:2000, rep(1:100, each = 20)), null)),
             GB = peak_gb())
}, list(path, peak_gb)))
unlink(Sys.glob(sub("bed$", "*", path)))
