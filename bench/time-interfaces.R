# Usage: Rscript bench/time-interfaces.R
# Every analysis of genotypes through every interface, at two sizes, on one thread. The data are
# the chromosome 20 region, which nothing was tuned on. Files are timed from their path.
source("bench/common.R")
source("tests/testthat/helper-plink.R")
options(genokern.threads = 1, cli.progress_show_after = Inf)
set.seed(1)
real <- as.matrix(read_genotypes(data_file("kg_chr20_EUR503_3Mb.bed")))
formula <- y ~ age + sex

# Each 100 variants come from other people, so no two samples are alike.
interfaces <- function(n, columns) {
  blocks <- split(columns, (seq_along(columns) - 1) %/% 100)
  g <- do.call(cbind, lapply(blocks, function(block) real[sample(503, n, n > 503), block]))
  dimnames(g) <- list(sprintf("s%d", seq_len(n)), sprintf("v%d", seq_along(columns)))
  stem <- tempfile()
  write_bed(stem, rownames(g), 1, function(block) g)
  system2("plink2", c("--bfile", stem, "--export vcf bgz id-paste=iid --out", stem), stdout = FALSE)
  sparse <- Matrix::Matrix(g, sparse = TRUE)
  # A fresh copy each time, or the handle would find the VCF already converted.
  fresh_vcf <- function() {
    file.copy(paste0(stem, ".vcf.gz"), path <- tempfile(fileext = ".vcf.gz"))
    read_genotypes(path)
  }
  list(matrix = function() g, sparse = function() sparse,
       bed = function() read_genotypes(paste0(stem, ".bed")), vcf = fresh_vcf)
}

phenotypes <- function(g) {
  data <- simulate_phenotype(g, heritability = 0.3)
  transform(data, age = rnorm(nrow(g)), sex = rbinom(nrow(g), 1, 0.5), noise = rnorm(nrow(g)),
            ill = as.integer(runif(nrow(g)) < 0.1))
}

time_all <- function(n, sources, analyses, peer) {
  one <- function(analysis) vapply(sources, function(open) seconds(analysis(open()), 1), 0)
  times <- t(vapply(analyses, one, numeric(4)))
  report(sprintf("Seconds, %d samples", n),
         data.frame(Analysis = names(analyses), times, peer = unname(peer[names(analyses)])), 2)
}

skat_package <- function(sets, data) {
  run <- function(formula, type, method, kernel = "linear.weighted", test = SKAT::SKAT) {
    null <- SKAT::SKAT_Null_Model(formula, data, out_type = type, Adjustment = FALSE)
    once <- function(g) suppressWarnings(test(g, null, kernel = kernel, method = method))
    once(sets[[1]])
    system.time(lapply(sets, once))[["elapsed"]] / length(sets)
  }
  trait <- noise ~ age + sex
  c(skat = run(trait, "C", "davies"), burden = run(trait, "C", "Burden"),
    skato = run(trait, "C", "SKATO"),
    `skat, case-control` = run(ill ~ age + sex, "D", "SKAT", test = SKAT::SKATBinary_Robust),
    `skat, ibs` = if (nrow(data) < 1000) run(trait, "C", "davies", "IBS.weighted") else NA)
}

association <- function(n) {
  sources <- interfaces(n, 1:10000)
  g <- sources$matrix()
  data <- phenotypes(g)
  sets <- split(1:10000, rep(1:50, each = 200))
  null <- null_fit(noise ~ age + sex, data)
  binary <- suppressMessages(null_fit(ill ~ age + sex, data))
  scan <- function(test, null, ...) function(genotypes) scan_sets(genotypes, sets, null, test, ...)
  tests <- c("car", "skat", "burden", "skato", "ggrf", "omnibus")
  analyses <- c(lapply(stats::setNames(tests, tests), scan, null),
                `car, sup` = scan("car", null, gamma = "sup"),
                `skat, ibs` = scan("skat", null, kernel = "ibs"),
                `skat, case-control` = scan("skat", binary),
                variant_quality = variant_quality)
  matrices <- lapply(sets, function(set) g[, set])
  peer <- 50 * in_peer_r(skat_package, matrices[seq(1, 50, 5)], data)
  time_all(n, sources, analyses, peer)
  loop <- seconds(lapply(matrices, car_test, null))
  report("A loop over 50 matrices", data.frame(car_test = loop, SKAT = peer[["skat"]],
                                               Ratio = peer[["skat"]] / loop))
}

other_packages <- function(g, data) {
  time <- function(code) system.time(code)[["elapsed"]]
  x <- cbind(1, data$age, data$sex)
  loadNamespace("gaston")
  RcppParallel::setThreadOptions(1)
  grm <- time(k <- gaston::GRM(gaston::as.bed.matrix(unname(g)), which.snps = rep(TRUE, ncol(g))))
  c(`genetic_kernel, grm` = grm,
    `knn_fit, degree 1` = grm + time(gaston::lmm.diago(data$y, x, eigen(k), verbose = FALSE)),
    knn_fit = grm + time(gaston::lmm.aireml(data$y, x, list(k, k^2), verbose = FALSE)))
}

prediction <- function(n) {
  sources <- interfaces(n, which(abs(colMeans(real) - 1) < 0.9)[1:2000])
  data <- phenotypes(sources$matrix())
  fit <- knn_fit(formula, data, sources$matrix())
  analyses <- list(
    `genetic_kernel, grm` = function(g) genetic_kernel(g, "grm"),
    `genetic_kernel, ibs` = function(g) genetic_kernel(g, "ibs"),
    `knn_fit, degree 1` = function(g) knn_fit(formula, data, g, degree = 1),
    knn_fit = function(g) knn_fit(formula, data, g),
    predict = function(g) predict(fit, data, g),
    simulate_phenotype = simulate_phenotype
  )
  time_all(n, sources, analyses, in_peer_r(other_packages, sources$matrix(), data))
  report("Of the fit", data.frame(cross_validate = seconds(cross_validate(fit), 1),
                                  knn_test = seconds(knn_test(fit), 1)), 2)
}

association(500)
association(5000)
prediction(250)
prediction(2500)
