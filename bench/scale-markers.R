# Usage: Rscript bench/scale-markers.R
# REML by the marker route as the samples grow, and as the variants do, on one thread. Each fit has
# its own process. Needs 6 GB of memory, and 1.3 GB in the temporary folder.
source("bench/common.R")

measure <- function(n, m) {
  path <- tempfile(fileext = ".bed")
  on.exit(unlink(Sys.glob(sub("bed$", "*", path))))
  set.seed(1)
  simulate_genotypes(n, m, min_maf = 0.05, chromosomes = 22, segment = 20000, file = path)
  found <- callr::r(function(path, peak_gb) {
    library(genokern)
    set.seed(1)
    geno <- read_genotypes(path)
    causal <- geno[, round(seq(1, ncol(geno), length.out = 200))]
    data <- data.frame(IID = rownames(geno), matrix(rnorm(10 * nrow(geno)), ncol = 10))
    data$y <- drop(scale(causal %*% rnorm(200))) + rnorm(nrow(geno))
    rm(causal)
    time <- system.time(fit <- knn_fit(y ~ . - IID, data, geno, degree = 1, sibship = FALSE,
                                       control = list(route = "markers"), threads = 1))
    data.frame(Seconds = time[["elapsed"]], GB = peak_gb(),
               Heritability = glance(fit)$heritability)
  }, list(path, peak_gb))
  cbind(Samples = as.integer(n), Variants = as.integer(m), found,
        `ns a call` = 1e9 * found$Seconds / n / m)
}

options(cli.progress_show_after = Inf)
report("The marker route", do.call(rbind, Map(measure, c(5e4, 5e5, 1e4, 1e4),
                                              c(4400, 4400, 5e4, 5e5))))
