# Usage: Rscript bench/make-workloads.R OUT_DIR [SEED] [WORKLOAD ...]
# Benchmark inputs resampled from real 1000 Genomes data, so allele frequencies and LD are
# realistic. Each workload is OUT_DIR/NAME.{bed,bim,fam,pheno}; scans also get NAME.SetID.
source("tests/testthat/helper-plink.R")
args <- commandArgs(trailingOnly = TRUE)
out <- args[1]
seed <- if (length(args) > 1) as.integer(args[2]) else 1L

workloads <- list(
  study = list(n = 808, blocks = 1000, width = 400, scan = TRUE),
  cohort = list(n = 50000, blocks = 100, width = 200, scan = TRUE),
  kernel = list(n = 5000, blocks = 100, width = 500, scan = FALSE),
  predict = list(n = 2500, blocks = 8, width = 500, scan = FALSE)
)
if (length(args) > 2) workloads <- workloads[args[-(1:2)]]

real <- read_bed(file.path(Sys.getenv("GENOKERN_DATA"), "kg_chr7_CFTR"))
common <- which(abs(colMeans(real) / 2 - 0.5) < 0.49)
dir.create(out, showWarnings = FALSE, recursive = TRUE)

for (name in names(workloads)) {
  set.seed(seed)
  w <- workloads[[name]]
  stem <- file.path(out, name)
  samples <- sprintf("s%d", seq_len(w$n))
  pool <- if (w$scan) seq_len(ncol(real)) else common
  signal <- numeric(w$n)
  write_bed(stem, samples, w$blocks, function(b) {
    columns <- pool[sample(length(pool) - w$width, 1) + seq_len(w$width)]
    counts <- real[, columns][sample(nrow(real), w$n, replace = w$n > nrow(real)), ]
    if (!w$scan) {
      z <- scale(counts[, sample(w$width, 10)])
      signal <<- signal + drop(z %*% rnorm(10)) + 2 * z[, 1] * z[, 2]
    }
    counts
  })
  pheno <- data.frame(FID = samples, IID = samples, age = round(rnorm(w$n, 73, 7), 1),
                      sex = rbinom(w$n, 1, 0.5), education = rpois(w$n, 16))
  pheno$y <- -0.03 * pheno$age + 0.3 * pheno$sex + rnorm(w$n) +
    if (w$scan) 0 else signal / sd(signal)
  write.table(pheno, paste0(stem, ".pheno"), quote = FALSE, row.names = FALSE)
  if (w$scan) {
    variant <- seq_len(w$blocks * w$width)
    writeLines(sprintf("set%d v%d", (variant - 1L) %/% w$width + 1L, variant),
               paste0(stem, ".SetID"))
  }
}
