# Usage: Rscript bench/accuracy-association.R [CASES] [SEED]
# The largest relative error of p against the dense reference, over random designs.
source("bench/common.R")
source("tests/testthat/helper-reference-association.R")
source("tests/testthat/helper-association.R")
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
cases <- c(arguments, 600)[1]
set.seed(c(arguments[-1], 1)[1])
real <- read_genotypes(data_file("kg_chr7_CFTR.bed"))
people <- read.delim(data_file("kg_samples.tsv"))
frequency <- colMeans(as.matrix(real)) / 2
common <- which(pmin(frequency, 1 - frequency) > 0.05)

draw_genotypes <- function(n, m, kind) {
  pool <- if (kind == "common") common else seq_len(ncol(real))
  m <- min(m, length(pool) - 1)
  g <- real[sample(nrow(real), n), pool[sample(length(pool) - m, 1) + seq_len(m)]]
  if (kind == "singletons") g[] <- outer(seq_len(n), sample(n, m, replace = TRUE), "==")
  if (kind == "unlinked") g[] <- rbinom(n * m, 2, rep(runif(m, 0.05, 0.5), each = n))
  if (kind == "missing") g[runif(n * m) < 0.03] <- NA
  if (kind == "dosages") g[] <- pmin(abs(g - round(rexp(n * m, 15), 1)), 2)
  g
}

draw_case <- function(case) {
  n <- sample(c(30, 100, 300, 808, 2504), 1, prob = c(5, 8, 8, 8, 0.5))
  m <- sample(c(1, 2, 5, 30, 200, 4000), 1, prob = c(2, 2, 3, 5, 5, if (n > 808) 10 else 1))
  kind <- sample(c("real", "common", "unlinked", "singletons", "missing", "dosages"), 1)
  g <- draw_genotypes(n, m, kind)
  if (ncol(ref_clean(g)) == 0) return(draw_case(case))
  african <- people$ancestry[match(rownames(g), people$IID)] == "AFR"
  data <- data.frame(IID = rownames(g), age = rnorm(n), sex = +african, y = rnorm(n))
  weights <- sample(c("beta", "uniform", "wss", "log"), 1)
  s <- with_effects(list(g = g, data = data), sample(c("individual", "shared"), 1),
                    sample(c(0, 0.2, 0.5, 1, 3), 1), weights, seed = case)
  gamma <- sample(list("correlation", -0.9, 0.5, 0.95, 1), 1, prob = c(3, 1, 1, 1, 1))[[1]]
  list(s = s, n = n, m = m, kind = kind, weights = weights, gamma = gamma, robust = runif(1) < 0.5)
}

compare <- function(case) {
  design <- draw_case(case)
  s <- design$s
  ours <- scan_sets(s$g, whole(s$g), study_null(s, design$robust), c("car", "ggrf", "skat"),
                    design$weights, design$gamma, threads = 1)
  g <- ref_clean(s$g)
  null <- oracle_null(s, design$robust)
  gamma <- if (is.numeric(design$gamma)) design$gamma else mean(cor(g))
  attempt <- function(code) tryCatch(code, error = function(e) NA)
  dense <- c(attempt(ref_car(g, null, design$weights, gamma)),
             attempt(ref_ggrf(g, null, design$weights)),
             attempt(ref_skat(g, null, design$weights)[["P.value"]]))
  data.frame(case, design[-1], ours[c("Test", "Status", "P.value")], dense,
             error = abs(ours$P.value / dense - 1))
}

found <- do.call(rbind, lapply(seq_len(cases), compare))
print(table(found$Test, found$Status))
found <- found[!is.na(found$error) & found$dense > 1e-100, ]
found$Range <- ifelse(found$dense > 1e-15, "1 to 1e-15", "1e-15 to 1e-100")
worst <- aggregate(error ~ Range + Test, found, function(error) c(length(error), max(error)))
report("Largest relative error of p", data.frame(worst[2:1], Cases = worst$error[, 1],
                                                 Error = worst$error[, 2]), digits = 3)
worst <- lapply(split(found, found[c("Range", "Test")]), function(d) head(d[order(-d$error), ], 4))
print(do.call(rbind, worst), digits = 3, row.names = FALSE)
