# Usage: Rscript bench/time-interfaces.R [association] [prediction] [tables] [regression]
# Every export through every interface that it has, at two sizes and with two designs,
# on one thread and beside its peer. Nothing was tuned on these inputs. Files are timed from their
# path.
source("bench/common.R")
source("tests/testthat/helper-plink.R")
options(genokern.threads = 1, cli.progress_show_after = Inf)
set.seed(3)
for (part in c("sources", "association", "prediction", "regression", "tables")) {
  source(file.path("bench", "interfaces", paste0(part, ".R")))
}

real <- as.matrix(read_genotypes(data_file("kg_chr20_EUR503_3Mb.bed")))
common <- utils::tail(which(abs(colMeans(real) - 1) < 0.9), 2000)
stacked <- function(...) do.call(rbind, lapply(...))

study_tables <- function(covariates) {
  studies <- lapply(c(250, 2500), prediction_study, covariates, real[, common])
  list(Prediction = stacked(studies, time_prediction),
       `Fits without genotypes` = stacked(studies, time_fits))
}
at_two_sizes <- function(time, ...) stacked(c(500, 5000), time, ...)
parts <- list(
  association = function(covariates) {
    list(Association = at_two_sizes(time_association, covariates, real[, 10001:20000]))
  },
  prediction = study_tables,
  tables = function(covariates) {
    list(Tables = at_two_sizes(time_tables, covariates, real[, 10001:20000]))
  },
  regression = function(covariates) {
    list(`Other regressions` = at_two_sizes(time_regression, covariates))
  }
)
chosen <- commandArgs(TRUE)
for (part in parts[if (length(chosen) > 0) chosen else TRUE]) {
  for (covariates in c(3, 50)) {
    tables <- part(covariates)
    Map(report, sprintf("%s, with %d covariates, ms", names(tables), covariates), tables, 2)
  }
}
