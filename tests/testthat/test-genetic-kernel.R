types <- c("product", "grm", "ibs", "covariance", "polynomial", "gaussian")

test_that("every kernel matches its formula on calls, gaps and dosages, from every source", {
  g <- kernel_cohort(n = 147, m = 203)$g
  gaps <- with_gaps(g, 0.1)
  dosages <- with_gaps(abs(g - withr::with_seed(1, runif(length(g), 0, 0.3))))
  cases <- list(list(g, g), list(gaps, gaps), list(dosages, dosages),
                list(counts_as_bed(gaps), gaps), list(replace(gaps, is.na(gaps), 9), gaps))
  for (type in types) {
    for (case in cases) {
      kernel <- genetic_kernel(case[[1]], type)
      expect_near(kernel, ref_kernel(mean_imputed(case[[2]]), type), 1e-11)
      expect_identical(kernel, t(kernel))
    }
  }
  expect_identical(dimnames(kernel), list(rownames(g), rownames(g)))
  skip_if_not_installed("Matrix")
  expect_identical(genetic_kernel(Matrix::Matrix(g, sparse = TRUE)), genetic_kernel(g))
})

test_that("kernels hold across chunks of variants, tiles of samples and threads", {
  for (g in list(with_gaps(kernel_cohort(n = 41, m = 8300)$g), kernel_cohort(n = 2100, m = 9)$g)) {
    for (type in c("product", "grm", "ibs", "gaussian")) {
      kernel <- genetic_kernel(g, type, threads = 2)
      expect_near(kernel, ref_kernel(mean_imputed(g), type), 1e-11)
      expect_true(identical(kernel, genetic_kernel(g, type, threads = 1)))
    }
  }
})

test_that("a kernel between two sets takes its constants from the reference", {
  g <- with_gaps(kernel_cohort(n = 90, m = 70)$g) + 0
  train <- 1:60
  for (dosage in c(FALSE, TRUE)) {
    if (dosage) g[61, 1] <- 0.5
    filled <- mean_imputed(g, colMeans(g[train, ], na.rm = TRUE))
    for (type in types) {
      expect_near(genetic_kernel(g[-train, 70:1], type, reference = g[train, ]),
                  ref_kernel(filled, type, train)[-train, train], 1e-11)
    }
  }
})

test_that("codings, weights and groups of variants apply", {
  g <- with_gaps(kernel_cohort(n = 50, m = 70)$g)
  expect_near(genetic_kernel(g, coding = "dominant"),
              ref_kernel_product(mean_imputed(g > 0)), 1e-12)
  expect_near(genetic_kernel(g * 0.9, "ibs", coding = "recessive"),
              ref_kernel_ibs(mean_imputed(pmax(g * 0.9 - 1, 0))), 1e-12)
  expect_equal(genetic_kernel(g, variants = c("v9", "v2")), genetic_kernel(g[, c(9, 2)]))
  weighted_ibs <- function(g, w) {
    1 - as.matrix(dist(sweep(mean_imputed(g), 2, w, "*"), "manhattan")) / (2 * sum(w))
  }
  w <- stats::setNames(seq(0, 3, length.out = 70), colnames(g))
  expect_near(genetic_kernel(g, "ibs", weights = rev(w)), weighted_ibs(g, w), 1e-12)
  expect_near(genetic_kernel(g * 0.9, "ibs", weights = w), weighted_ibs(g * 0.9, w), 1e-12)
  p <- colMeans(g, na.rm = TRUE) / 2
  expect_near(genetic_kernel(g, "ibs", weights = "wss"), weighted_ibs(g, 1 / (p * (1 - p))), 1e-12)
  beta <- dbeta(pmin(p, 1 - p), 1, 25)^2
  expect_near(genetic_kernel(g, "ibs", weights = "beta"), weighted_ibs(g, beta), 1e-12)
  expect_near(genetic_kernel(g, "gaussian", bandwidth = 3), ref_kernel_gaussian(mean_imputed(g), 3),
              1e-12)
  expect_equal(genetic_kernel(cbind(g, NA)), genetic_kernel(g))
})

test_that("grm matches plink2, whose files read back", {
  skip_if(!nzchar(Sys.which("plink2")))
  g <- with_gaps(kernel_cohort(n = 70, m = 300)$g, 0.02)
  g[, 5] <- 0L
  geno <- counts_as_bed(g)
  out <- withr::local_tempfile()
  stem <- sub(".bed$", "", geno$source$files[[1]]$paths[1])
  system2("plink2", c("--bfile", stem, "--make-grm-bin meanimpute --out", out), stdout = FALSE)
  expect_near(genetic_kernel(geno, "grm"), read_grm(out), 1e-6)
  expect_identical(rownames(read_grm(out)), rownames(g))
})

test_that("GRM files hold the lower triangle row by row, and are never replaced unasked", {
  kernel <- genetic_kernel(kernel_cohort(n = 9)$g, "grm")
  prefix <- file.path(withr::local_tempdir(), "a %s {b}")
  paths <- write_grm(kernel, prefix, n_variants = 25)
  rows <- unlist(lapply(1:9, function(i) kernel[i, 1:i]))
  expect_near(readBin(paths[1], "double", 100, size = 4), rows, 1e-6)
  expect_equal(readBin(paths[3], "double", 100, size = 4), rep(25, 45))
  expect_equal(read_grm(paths[1]), kernel, tolerance = 1e-6)
  expect_error(write_grm(kernel, prefix), class = "genokern_error_file")
  expect_error(write_grm(kernel, file.path(prefix, "none")), class = "genokern_error_file")
  expect_error(write_grm(unname(kernel), prefix), class = "genokern_error_samples")
  expect_error(write_grm(replace(kernel, 2, 5), prefix), class = "genokern_error_kernel")
  writeBin(raw(8), paths[1])
  expect_error(read_grm(prefix), "truncated", class = "genokern_error_file")
})

test_that("bad kernel requests are refused", {
  g <- kernel_cohort(n = 20)$g
  expect_error(genetic_kernel(g, "linear"), class = "genokern_error_argument")
  expect_error(genetic_kernel(g, weights = 1:3), class = "genokern_error_argument")
  expect_error(genetic_kernel(g[, 0]), class = "genokern_error_genotypes")
  expect_error(genetic_kernel(g * NA), class = "genokern_error_genotypes")
  expect_error(genetic_kernel(matrix(0L, 2e6, 1)), class = "genokern_error_memory")
})
