fixture <- function(name) readRDS(test_path("fixtures", paste0(name, ".rds")))
write_files <- function(files, folder) {
  for (name in names(files)) writeBin(files[[name]], file.path(folder, name))
}

test_that("nulls of format 1 are refitted from their data", {
  saved <- fixture("null-format-1")
  found <- scan_sets(saved$genotypes, saved$sets, saved$nulls, c("skat", "burden"))
  unchanged <- found$Trait %in% c("y", "published")
  expect_ratio(found$P.value[unchanged], saved$table$P.value[unchanged], 1e-6)
  expect_equal(residuals(saved$nulls$ill), saved$nulls$ill$y - saved$nulls$ill$fit$risks,
               ignore_attr = TRUE, tolerance = 1e-6)
  refitted <- null_fit(stats::as.formula(saved$nulls$score$formula), saved$data)
  expect_equal(residuals(saved$nulls$score), residuals(refitted))
  for (null in saved$nulls) {
    expect_output(print(null), "150 samples")
    expect_length(predict(null), 150)
  }
})

test_that("a checkpoint of format 1 is run again, and its chunks are kept aside", {
  saved <- fixture("null-format-1")
  checkpoint <- fixture("checkpoint-format-1")
  folder <- withr::local_tempdir()
  write_files(checkpoint$files, folder)
  scan <- function(sets) {
    scan_sets(saved$genotypes, sets, saved$nulls$y, c("car", "skat"), checkpoint = folder)
  }
  expect_cause(scan(saved$sets[1:2]), "checkpoint", "other sets")
  expect_message(found <- scan(saved$sets), "another version of the methods")
  expect_ratio(found$P.value, checkpoint$table$P.value, 1e-3)
  expect_length(list.files(list.files(folder, "^outdated", full.names = TRUE)), 3)
})

test_that("handles with no format open, and those of a later one are refused", {
  saved <- fixture("handle-format-0")
  withr::local_dir(withr::local_tempdir())
  write_files(saved$files, ".")
  Sys.setFileTime(names(saved$files), as.POSIXct("2020-01-01", "UTC"))
  for (name in names(saved$handles)) {
    handle <- saved$handles[[name]]
    expect_identical(as.matrix(handle), saved$calls[[name]])
    expect_identical(variant_table(handle)$id, colnames(saved$calls[[name]]))
    expect_equal(variant_quality(handle)$call_rate, colMeans(!is.na(handle[, ])),
                 ignore_attr = TRUE)
  }
  handle$format <- 99L
  expect_cause(as.matrix(handle), "version", "newer")
})
