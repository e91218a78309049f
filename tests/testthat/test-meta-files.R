test_that("a file has the documented frames, no sample IDs, and the same bytes on any threads", {
  s <- meta_studies()[[1]]
  path <- saved(s, threads = 1)
  frames <- score_frames(path)
  expect_equal(names(frames), c("C", rep(c("H", "S"), 3), "E"))
  rebuilt <- write_score_frames(Map(score_frame, names(frames), frames)[1:7], new_path("b"))
  expect_identical(file_bytes(rebuilt), file_bytes(path))
  expect_identical(file_bytes(saved(s, threads = 2)), file_bytes(path))
  expect_length(grepRaw("c1s", file_bytes(path), fixed = TRUE), 0)
  expect_equal(list.files(dirname(path)), "cohort.scores")
})

test_that("a file of format 1 is still read", {
  s <- meta_studies()[[3]]
  result <- meta_sets(test_path("fixtures", "format-1.scores"), c("skat", "burden"))
  expect_ratio(result$P.value, unlist(lapply(thirds(), ref_meta, studies = list(s))), 1e-4)
})

test_that("names stay text", {
  s <- meta_studies()[[1]]
  sets <- stats::setNames(thirds(), c("007", "{g\u00e8ne} %s", "TRUE"))
  expect_identical(meta_sets(saved(s, sets))$SetID, names(sets))
})

test_that("pooling saves the rarest variants as one sum, or not at all", {
  s <- study(300, maf = c(0.2, 0.1, rep(0.003, 8), 0.2))
  s$g[, 3:10] <- outer(1:300, c(1, 1, 2:7), "==")
  sets <- list(A = paste0("v", 1:9), B = c("v10", "v11"))
  path <- saved(s, sets, pool_below = 3, robust = FALSE)
  for (id in paste0("v", 3:10)) {
    expect_length(grepRaw(c(as.raw(nchar(id)), charToRaw(id)), file_bytes(path), fixed = TRUE), 0)
  }
  g <- cbind(s$g[, 1:2], rowSums(s$g[, 3:9]))
  null <- oracle_null(s, robust = FALSE)
  expected <- c(ref_skat(g, null, "uniform")[[2]], ref_skat(s$g[, 11, drop = FALSE], null)[[2]])
  result <- meta_sets(path, "skat", "uniform")
  expect_ratio(result$P.value, expected, 1e-4)
  expect_equal(result$MAC, c(sum(g), sum(s$g[, 11])))

  alone <- meta_sets(saved(s, list(A = "v3"), pool_below = 3), c("skat", "car"))
  expect_equal(alone$Status, rep("no variants", 2))
})

test_that("a failed save leaves the old file, and no draft", {
  s <- meta_studies()[[1]]
  path <- saved(s)
  before <- file_bytes(path)
  s$g[1, 24] <- 5L
  expect_cause(save_scores(s$g, thirds(), study_null(s), path), "genotypes")
  expect_identical(file_bytes(path), before)
  expect_equal(list.files(dirname(path)), "cohort.scores")
})

test_that("what cannot be saved is refused", {
  s <- meta_studies()[[1]]
  null <- study_null(s)
  expect_cause(save_scores(s$g, thirds(), null, file.path(tempfile(), "a")), "file", "folder")
  expect_cause(save_scores(s$g, thirds(), list(null, null), tempfile()), "argument", "2 traits")
  expect_cause(save_scores(unname(s$g), whole(s$g), null, tempfile()), "genotypes", "column names")
  expect_cause(saved(s, car = list(cut = 1)), "argument", "car")
  expect_cause(saved(s, pool_below = -1), "argument", "pool_below")
})

test_that("a gene that is too large keeps its row", {
  s <- study(60, maf = rep(0.3, 4200))
  result <- meta_sets(saved(s, list(A = 1:4200, B = 1:5), s$g, car = FALSE), "skat")
  expect_equal(result$Status, c("too large for the memory budget", "ok"))
})

test_that("cohorts that do not belong together get an error that names the file", {
  studies <- meta_studies(m = 60)
  geno <- read_genotypes(plink_files(studies[[1]]$g), build = "GRCh38")
  first <- saved(studies[[1]], thirds(60), geno)
  beside <- function(s, ..., control = list()) {
    other <- new_path("other.scores")
    file.copy(saved(s, thirds(60), ...), other)
    meta_sets(c(first, other), control = control)
  }
  again <- studies[[1]]
  again$g <- again$g[300:1, ]
  expect_cause(beside(again, robust = FALSE), "cohorts", "other.scores", "same cohort")
  s <- studies[[2]]
  expect_cause(beside(as_cases(s, 0.3)), "cohorts", "other.scores", "case-control")
  expect_cause(beside(s, read_genotypes(plink_files(s$g), build = "GRCh37")), "cohorts",
               "other.scores", "GRCh37")
  expect_cause(beside(s, read_genotypes(plink_files(s$g, pos = 5000L + 1:60))), "cohorts",
               "other.scores", "different builds")
  s$data$y <- s$data$y * 2.54
  expect_cause(beside(s), "cohorts", "other.scores", "same units")
  expect_equal(beside(s, control = list(max_scale_ratio = Inf))$Status, rep("ok", 3))
})

test_that("a file that is cut or changed anywhere gets an error that names it", {
  bytes <- file_bytes(saved(meta_studies(m = 6)[[1]], thirds(6)))
  path <- new_path("bad.scores")
  read <- function(bytes) {
    writeBin(bytes, path)
    meta_sets(path, "burden", threads = 1)
  }
  for (at in c(1:22, seq(23, length(bytes), 37), length(bytes) - 0:17)) {
    expect_cause(read(replace(bytes, at, xor(bytes[at], as.raw(0x90)))), "file", "bad.scores")
    expect_cause(read(bytes[seq_len(at - 1)]), "file", "bad.scores")
  }
  expect_cause(read(c(bytes, bytes)), "file", "bad.scores")
  expect_cause(read(replace(bytes, 9, as.raw(2))), "file", "newer genokern")
})

test_that("nonsense under a sound checksum gives a table or a file error", {
  frames <- score_frames(saved(as_cases(meta_studies(m = 6)[[1]], 0.1), list(A = 1:6)))[1:3]
  withr::local_seed(1)
  path <- new_path("bad.scores")
  outcomes <- vapply(1:150, function(i) {
    k <- sample(3, 1, prob = c(1, 1, 6))
    frames[[k]][sample(length(frames[[k]]), 1)] <- as.raw(sample(0:255, 1))
    write_score_frames(Map(score_frame, names(frames), frames), path)
    class(tryCatch(meta_sets(path, meta_tests, threads = 1), condition = identity))[1]
  }, "")
  expect_setequal(outcomes, c("genokern_scan", "genokern_error_file"))
})
