# The set tests and quality control, for bench/time-interfaces.R.

# Milliseconds a set. The IBS kernel is too slow in the larger sample.
skat_package <- function(sets, data, clock, all = TRUE) {
  run <- function(formula, type, method, kernel = "linear.weighted", test = SKAT::SKAT) {
    null <- SKAT::SKAT_Null_Model(formula, data, out_type = type, Adjustment = FALSE)
    once <- function(g) suppressWarnings(test(g, null, kernel = kernel, method = method))
    clock(function() lapply(sets, once)) / length(sets)
  }
  trait <- noise ~ x
  binary <- if (all) run(ill ~ x, "D", "SKAT", test = SKAT::SKATBinary_Robust)
  c(skat = run(trait, "C", "davies"), burden = run(trait, "C", "Burden"),
    skato = run(trait, "C", "SKATO"),
    `skat, case-control` = binary,
    `skat, ibs` = if (all && nrow(data) < 1000) run(trait, "C", "davies", "IBS.weighted"))
}

# CAR has no packaged peer, and is set beside SKAT.
peer_per_set <- function(matrices, data, all = TRUE) {
  peer <- in_peer_r(skat_package, matrices, data, milliseconds, all)
  c(peer, car = peer[["skat"]])
}

set_tests <- list(car = car_test, skat = skat_test, burden = burden_test, skato = skato_test,
                  ggrf = ggrf_test, omnibus = omnibus_test)

time_association <- function(n, covariates, real) {
  g <- draw_genotypes(n, real)
  data <- phenotypes(g, covariates)
  null <- null_fit(noise ~ x, data, kinship = FALSE)
  sets <- split(1:10000, rep(1:50, each = 200))
  scan <- function(test, model = null, ...) function(g) scan_sets(g, sets, model, test, ...)
  scans <- lapply(stats::setNames(nm = names(set_tests)), scan)
  variations <- list(
    `car, sup` = scan("car", gamma = "sup"), `skat, ibs` = scan("skat", kernel = "ibs"),
    `skat, case-control` = scan("skat", suppressMessages(null_fit(ill ~ x, data, kinship = FALSE)))
  )
  sampled <- function(g) lapply(sets[seq(1, 50, 10)], function(set) g[, set])
  peer <- 50 * peer_per_set(sampled(g), data)
  sources <- interfaces(g)
  dosages <- abs(g - round(rexp(length(g), 100), 3))
  matrices <- lapply(sets, function(set) g[, set])
  rbind(
    time_through(n, sources, labelled(c(scans, variations), "scan, %s"),
                 labelled(peer, "scan, %s")),
    time_through(n, list(Matrix = function() dosages), labelled(scans[-5], "dosages, %s"),
                 labelled(50 * peer_per_set(sampled(dosages), data, FALSE), "dosages, %s")),
    time_through(n, list(Matrix = function() matrices),
                 list(`car_test loop` = function(matrices) lapply(matrices, car_test, null)),
                 c(`car_test loop` = peer[["skat"]])),
    time_one_set(n, matrices[[25]], data, null),
    time_follow_up(n, sources, sets, null),
    time_quality(n, sources, sets, null)
  )
}

time_one_set <- function(n, g, data, null) {
  analyses <- lapply(set_tests, function(test) function(g) test(g, null))
  time_through(n, interfaces(g), labelled(analyses, "%s_test"),
               labelled(peer_per_set(list(g), data, FALSE), "%s_test"))
}

time_follow_up <- function(n, sources, sets, null) {
  analyses <- list(
    scan_variants = function(g) scan_variants(g, null),
    `scan, three cut-offs, combine_sets` = function(g) {
      combine_sets(scan_sets(g, sets, null, max_maf = c(0.01, 0.05, 0.5)))
    },
    explain_set = function(g) explain_set(g, sets[[25]][1:50], null),
    save_scores = function(g) save_scores(g, sets, null, tempfile())
  )
  time_through(n, sources, analyses, numeric())
}

time_quality <- function(n, sources, sets, null) {
  analyses <- list(
    variant_quality = variant_quality,
    filter_genotypes = function(g) filter_genotypes(g, 0.9, 0.01, 1e-6),
    set_variants = function(g) set_variants(g, sets, null),
    find_relatives = find_relatives
  )
  plink <- function(...) plink_milliseconds("plink2", sources, ...)
  time_through(n, sources, analyses, c(
    variant_quality = plink("--freq --missing variant-only --hardy"),
    filter_genotypes = plink("--geno 0.1 --maf 0.01 --hwe 1e-6 --write-snplist"),
    find_relatives = plink("--maf 0.05 --make-king-table --king-table-filter 0.0884")
  ))
}
