# Usage: Rscript bench/check-failures.R
# Every test on sets of 1 to 20,000 variants of both real regions, from 30 samples up. Counts the
# rows that fail numerically, and those with no p-value for a stated reason.
source("bench/common.R")
set.seed(1)
tests <- c("car", "skat", "burden", "skato", "ggrf", "acatv", "omnibus")

sweep_region <- function(name, n) {
  geno <- read_genotypes(data_file(name))
  data <- data.frame(IID = sample(rownames(geno), min(n, nrow(geno))))
  data <- transform(data, age = rnorm(nrow(data)), y = rlnorm(nrow(data)),
                    score = rbinom(nrow(data), 4, 0.2), ill = seq_len(nrow(data)) %% 4 == 0)
  sizes <- c(rep(c(1, 2, 3, 5, 10, 30, 100, 300), 5), 1000, 3000, if (n < 1000) 20000)
  sets <- lapply(sizes, function(size) sample(ncol(geno) - size, 1) + seq_len(size))
  nulls <- lapply(c("y", "I(score)", "ill"), function(y) null_fit(reformulate("age", y), data))
  found <- suppressMessages(scan_sets(geno, stats::setNames(sets, seq_along(sets)), nulls, tests))
  data.frame(Region = name, Samples = nrow(data), Rows = nrow(found),
             Untested = sum(is.na(found$P.value)),
             Failed = sum(startsWith(found$Status, "numerical failure")))
}

cases <- expand.grid(name = c("kg_chr7_CFTR.bed", "kg_chr20_EUR503_3Mb.bed"),
                     n = c(30, 100, 500, 2504), stringsAsFactors = FALSE)[-8, ]
report("Numerical failures", do.call(rbind, Map(sweep_region, cases$name, cases$n)))
