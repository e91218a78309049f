windowed <- function() {
  e <- example_scan()
  nulls <- list(null_fit(y ~ age, e$pheno), null_fit(age ~ sex, e$pheno))
  sets <- window_sets(e$geno, width = 2000)
  function(..., geno = e$geno, null = nulls, which = sets) {
    quietly(scan_sets(geno, which, null, c("car", "skato"), ...))
  }
}

chunks <- function(folder) list.files(folder, "^chunk", full.names = TRUE)

test_that("a rerun does only what the checkpoint lacks", {
  scan <- windowed()
  folder <- withr::local_tempdir()
  expected <- scan()
  expect_identical(scan(checkpoint = folder), expected)
  files <- chunks(folder)
  sizes <- vapply(files, function(file) length(readRDS(file)$sets), 0)
  expect_lte(max(sizes), sum(sizes) / 20)

  unlink(files[2])
  writeBin(readBin(files[5], "raw", 100), files[5])
  Sys.setFileTime(files[-2], "2020-01-01")
  expect_identical(scan(checkpoint = folder, threads = 1), expected)
  expect_setequal(files[file.mtime(files) > as.POSIXct("2021-01-01")], files[c(2, 5)])
  expect_identical(scan(checkpoint = folder), expected)
})

test_that("a checkpoint from another scan is refused, and kept", {
  scan <- windowed()
  folder <- withr::local_tempdir()
  scan(checkpoint = folder)
  before <- tools::md5sum(chunks(folder))
  e <- example_scan()
  refused <- function(what, ...) {
    expect_error(scan(checkpoint = folder, ...), what, class = "genokern_error_checkpoint")
  }
  refused("settings", weights = "wss")
  refused("null models", null = null_fit(y ~ age, e$pheno, robust = FALSE))
  refused("sets", which = e$sets)
  table <- variant_table(e$geno)
  edited <- plink_files(replace(as.matrix(e$geno), 1, NA), table$chr, table$pos)
  refused("genotypes", geno = read_genotypes(edited))
  expect_identical(tools::md5sum(chunks(folder)), before)
  saveRDS(list(format = 3L), chunks(folder)[1])
  refused("version")
})

test_that("a scan killed outright resumes to the same table", {
  folder <- withr::local_tempdir()
  scan <- function(folder) {
    example <- function(name) genokern::genokern_example(paste0("example.", name))
    geno <- genokern::read_genotypes(example("bed"))
    genokern::scan_sets(geno, genokern::window_sets(geno, width = 2000), y ~ age, "ggrf",
                        data = genokern::read_phenotypes(example("pheno")), checkpoint = folder)
  }
  child <- callr::r_bg(scan, list(folder))
  while (child$is_alive() && length(chunks(folder)) < 2) Sys.sleep(0.002)
  child$kill()
  expect_message(resumed <- scan(folder), "The checkpoint holds")
  expect_identical(resumed, scan(NULL))
})

test_that("a folder that cannot be written is an error that keeps earlier work", {
  scan <- windowed()
  folder <- withr::local_tempdir()
  expected <- scan(checkpoint = folder)
  blocked <- chunks(folder)[3]
  unlink(blocked)
  dir.create(file.path(blocked, "in the way"), recursive = TRUE)
  expect_error(scan(checkpoint = folder), "Cannot write", class = "genokern_error_checkpoint")
  unlink(blocked, recursive = TRUE)
  expect_identical(scan(checkpoint = folder), expected)
})

test_that("workers of a future plan give the identical table", {
  skip_if_not_installed("future")
  scan <- windowed()
  s <- study()
  from_matrix <- function() scan_sets(s$g, list(a = 9:3, b = 1:30, c = NULL), study_null(s))
  expected <- list(scan(), from_matrix())
  previous <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(previous))
  expect_identical(list(scan(), from_matrix()), expected)
  expect_identical(scan(checkpoint = withr::local_tempdir()), expected[[1]])
  s$g[1] <- 5L
  expect_error(from_matrix(), "holds 5", class = "genokern_error_genotypes")
})

test_that("batchtools jobs give the identical table", {
  skip_on_cran()
  skip_if_not_installed("future.batchtools")
  scan <- windowed()
  expected <- scan()
  withr::local_dir(withr::local_tempdir())
  previous <- future::plan(future.batchtools::batchtools_local)
  withr::defer(future::plan(previous))
  expect_identical(scan(), expected)
})
