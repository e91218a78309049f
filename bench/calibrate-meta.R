# Usage: Rscript bench/calibrate-meta.R [PHENOTYPES [TRAIT_NUMBER ...]]
# Rejections of null tests, as multiples of alpha, over three cohorts of different size and
# ancestry. Each phenotype meets 126 sets. "het" is the test of heterogeneity.
source("bench/calibration.R")
source("tests/testthat/helper-plink.R")
arguments <- commandArgs(trailingOnly = TRUE)
phenotypes <- as.integer(c(arguments, 1000)[1])
tests <- c("car", "skat", "burden", "skato", "acatv", "omnibus")
studies <- list(cohort(3000, c("EUR", "AMR")), cohort(1200, "AFR"), cohort(600, c("EAS", "SAS")))

latent <- function(d) 0.3 * d$age + 0.2 * d$sex + 0.3 * (d$ancestry %in% c("AMR", "SAS"))
traits <- list(
  "lognormal" = function(d) latent(d) + rlnorm(nrow(d)),
  "2% cases" = function(d) cut_at(latent(d) + rnorm(nrow(d)), 0.98),
  "four levels" = function(d) tied_traits[[1]](latent(d) + rnorm(nrow(d)))
)
if (length(arguments) > 1) traits <- traits[as.integer(arguments[-1])]

meta_of_nulls <- function(count, draw) {
  sets <- unlist(replicate(3, windows(200), FALSE), FALSE)
  columns <- unique(unlist(sets))
  sets <- stats::setNames(lapply(sets, match, columns), seq_along(sets))
  parts <- lapply(studies, function(study) {
    g <- as.matrix(study$g[, columns])
    stem <- tempfile()
    write_bed(stem, seq_len(nrow(g)), 1, function(b) g)
    list(geno = read_genotypes(paste0(stem, ".bed")),
         data = cbind(study$data, IID = seq_len(nrow(g))))
  })
  paths <- file.path(tempdir(), seq_along(parts))
  do.call(rbind, lapply(seq_len(count), function(i) {
    Map(function(part, path) {
      part$data$y <- draw(part$data)
      mixed <- length(unique(part$data$ancestry)) > 1
      formula <- reformulate(c("age", "sex", if (mixed) "ancestry"), "y")
      save_scores(part$geno, sets, null_fit(formula, part$data, kinship = FALSE), path)
    }, parts, paths)
    found <- as.data.frame(meta_sets(paths, tests))
    burden <- found[found$Test == "burden", ]
    rbind(found, replace(burden, c("Test", "P.value"), list("het", burden$P.Het)))
  }))
}

for (name in names(traits)) {
  report(name, sizes(name, function(count) meta_of_nulls(count, traits[[name]]), phenotypes,
                     c(0.05, 0.01, 0.001)))
}
