test_that("jobs too large for memory are refused before they start", {
  s <- study(2000, 5)
  s$data$many <- matrix(s$data$y, 2000, 100)
  nulls <- null_fit(many ~ 1, s$data)
  withr::local_options(genokern.memory = 2e8)
  sets <- stats::setNames(rep(list(1), 10000), 1:10000)
  expect_cause(scan_sets(s$g, sets, nulls), "memory", "table of this scan")
  expect_cause(null_fit(y ~ factor(seq_along(y) %% 1000), s$data), "data", "1000 columns")
  expect_cause(null_fit(y ~ ., s$data[1:4]), "data", "IID", "differs in every row")
})

test_that("a checkpoint does not keep a set that memory refused", {
  s <- study()
  folder <- withr::local_tempdir()
  scan <- function() quietly(scan_sets(s$g, whole(s$g), study_null(s), checkpoint = folder))$Status
  expect_identical(withr::with_options(list(genokern.memory = 100), scan()),
                   "too large for the memory budget")
  expect_identical(scan(), "ok")
})

test_that("a bed file cut or overwritten during a scan is an error", {
  s <- study(2000, 400)
  for (size in c(100, 3 + 500 * 400)) {
    bed <- plink_files(s$g)
    geno <- read_genotypes(bed)
    # Far more work than can be done before the file changes.
    endless <- stats::setNames(rep(list(1:400), 20000), 1:20000)
    writer <- callr::r_bg(function(bed, size) {
      Sys.sleep(1.5)
      writeBin(raw(size), bed)
    }, list(bed, size))
    expect_cause(scan_sets(geno, endless, study_null(s)), "file", "calls.bed", "has changed")
    writer$wait()
  }
})

test_that("the binding refuses what R should never send", {
  s <- study()
  settings <- scan_settings("skat", NULL, 0, "linear", 0.5, list(), NULL)
  genotypes <- as_genotypes(s$g)
  scan <- new_scan(genotypes, resolve_sets(whole(s$g), genotypes),
                   list(y = study_null(s)), settings, NULL, NULL, NULL)
  chunk <- scan_chunk(1, scan, stratum_nulls(with_relatives(scan, NULL, 1, NULL), 1, NULL, 1, NULL))
  expect_identical(run_chunk(chunk, 1)$found$status, "ok")
  expect_error(run_chunk(modifyList(chunk, list(settings = list(tests = "scat"))), 1), "tests",
               class = "genokern_error")
  chunk$cohorts[[1]]$models[[1]]$cases <- "mistyped"
  expect_error(run_chunk(chunk, 1), "cases", class = "genokern_error")
})

test_that("no temporary folder is needed to read a table or to scan", {
  result <- callr::r(function() {
    example <- function(name) genokern::genokern_example(paste0("example.", name))
    geno <- genokern::read_genotypes(example("bed"))
    unlink(tempdir(), recursive = TRUE)
    part <- genokern::filter_genotypes(geno, samples = 1:200)
    genokern::scan_sets(part, list(a = 1:9), y ~ 1,
                        data = genokern::read_phenotypes(example("pheno")))
  })
  expect_identical(result$Status, "ok")
})
