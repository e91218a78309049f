# Usage: Rscript bench/time-interfaces.R
# Every exported analysis through every interface that it has, at two sizes and with two designs,
# on one thread and beside its peer. Nothing was tuned on these inputs. Files are timed from their
# path.
source("bench/common.R")
source("tests/testthat/helper-plink.R")
options(genokern.threads = 1, cli.progress_show_after = Inf)
set.seed(3)
for (part in c("sources", "association", "prediction", "regression")) {
  source(file.path("bench", "interfaces", paste0(part, ".R")))
}

real <- as.matrix(read_genotypes(data_file("kg_chr20_EUR503_3Mb.bed")))
common <- utils::tail(which(abs(colMeans(real) - 1) < 0.9), 2000)
stacked <- function(...) do.call(rbind, lapply(...))

for (covariates in c(3, 50)) {
  title <- function(text) sprintf("%s, with %d covariates, ms", text, covariates)
  report(title("Association"),
         stacked(c(500, 5000), time_association, covariates, real[, 10001:20000]), 2)
  studies <- lapply(c(250, 2500), prediction_study, covariates, real[, common])
  report(title("Prediction"), stacked(studies, time_prediction), 2)
  report(title("Fits without genotypes"), stacked(studies, time_fits), 2)
}
report("Other regressions, ms", stacked(c(500, 5000), time_regression), 2)
