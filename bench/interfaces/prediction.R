# Kernels and the models on them, for bench/time-interfaces.R.

gaston_package <- function(g, data, clock) {
  x <- cbind(1, data$x)
  RcppParallel::setThreadOptions(1)
  kernel <- function() gaston::GRM(gaston::as.bed.matrix(unname(g)), autosome.only = FALSE)
  k <- kernel()
  # gaston gives a kernel of zeros, and no error, if it has left out every variant.
  stopifnot(abs(mean(diag(k)) - 1) < 0.2)
  c(grm = clock(kernel),
    one = clock(function() gaston::lmm.diago(data$y, x, eigen(k, TRUE), verbose = FALSE)),
    two = clock(function() gaston::lmm.aireml(data$y, x, list(k, k^2), verbose = FALSE)))
}

prediction_study <- function(n, covariates, real) {
  g <- draw_genotypes(n, real)
  data <- phenotypes(g, covariates)
  list(n = n, g = g, data = data, fit = knn_fit(y ~ x, data, g),
       peer = in_peer_r(gaston_package, g, data, milliseconds))
}

time_prediction <- function(study) {
  sources <- interfaces(study$g)
  fit <- function(...) function(g) knn_fit(y ~ x, study$data, g, ...)
  analyses <- list(
    `genetic_kernel, grm` = function(g) genetic_kernel(g, "grm"),
    `genetic_kernel, ibs` = function(g) genetic_kernel(g, "ibs"),
    `knn_fit, degree 1` = fit(degree = 1), knn_fit = fit(),
    `knn_fit, minque` = fit(method = "minque"),
    `knn_fit, kernel_input` = fit(input = kernel_input("gaussian"), degree = 1),
    predict = function(g) predict(study$fit, study$data, g, check_alleles = FALSE),
    genetic_pcs = genetic_pcs,
    simulate_phenotype = simulate_phenotype
  )
  time_through(study$n, sources, analyses, c(
    `genetic_kernel, grm` = study$peer[["grm"]],
    `genetic_kernel, ibs` = plink_milliseconds("plink1.9", sources, "--distance ibs bin square"),
    `knn_fit, degree 1` = sum(study$peer[c("grm", "one")]),
    knn_fit = sum(study$peer[c("grm", "two")])
  ))
}

time_fits <- function(study) {
  k <- genetic_kernel(study$g, "grm")
  components <- function(...) function() varcomp_fit(y ~ x, study$data, list(...))
  time_plain(study$n, list(
    `varcomp_fit, one kernel` = components(a = k),
    `varcomp_fit, two kernels` = components(a = k, b = k^2),
    cross_validate = function() cross_validate(study$fit),
    marker_effects = function() marker_effects(study$fit),
    `tidy, glance` = function() list(tidy(study$fit), glance(study$fit)),
    knn_test = function() knn_test(study$fit),
    simulate_genotypes = function() simulate_genotypes(study$n, 2000)
  ), c(`varcomp_fit, one kernel` = study$peer[["one"]],
       `varcomp_fit, two kernels` = study$peer[["two"]]))
}
