test_that("simulated genotypes keep the panel's frequencies and linkage", {
  set.seed(1)
  panel <- bundled_panel()
  real <- matrix(as.integer(panel$alleles[, 1:400]), ncol = 400)
  counts <- simulate_genotypes(5000, 400)

  expect_identical(dimnames(counts), list(paste0("s", 1:5000), paste0("1:", panel$pos[1:400])))
  expect_lt(max(abs(colMeans(counts) / 2 - colMeans(real))), 0.02)
  expect_gt(mean(colMeans(counts) / 2 < 0.01), 0.4)
  common <- which(panel$maf[1:400] > 0.1)
  expect_gt(cor(c(cor(counts[, common])), c(cor(real[, common]))), 0.98)
})

test_that("linkage decays at the rate that `segment` sets, and not across copies of the panel", {
  set.seed(2)
  simulate <- function(...) {
    simulate_genotypes(20000, 4, haplotypes = rbind(c(0, 0), c(1, 1)), positions = c(1, 501), ...)
  }
  linkage <- cor(simulate(segment = 1000))
  expect_equal(linkage[1, 2], exp(-0.5), tolerance = 0.03)
  expect_equal(linkage[3, 4], exp(-0.5), tolerance = 0.03)
  expect_lt(abs(linkage[2, 3]), 0.03)
  expect_equal(cor(simulate(segment = Inf))[1, 2], 1)
  expect_lt(abs(cor(simulate(segment = Inf, chromosomes = 4))[1, 2]), 0.03)
})

test_that("any number of variants gets distinct, ordered positions", {
  counts <- simulate_genotypes(1, 20000, min_maf = 0.05, chromosomes = 3)
  place <- read.table(text = colnames(counts), sep = ":")
  expect_identical(order(place[[1]], place[[2]]), 1:20000)
  expect_identical(anyDuplicated(colnames(counts)), 0L)
  expect_identical(tabulate(place[[1]]), c(6667L, 6667L, 6666L))
  expect_identical(dim(simulate_genotypes(1, 1)), c(1L, 1L))
})

test_that("files hold the same genotypes as the matrix", {
  stem <- file.path(withr::local_tempdir(), "100% {odd} name")
  simulate <- function(...) withr::with_seed(3, simulate_genotypes(101, 300, ...))
  counts <- simulate(missing = 0.1)
  handle <- simulate(missing = 0.1, file = paste0(stem, ".bed"))

  expect_identical(read_bed(stem), counts)
  expect_identical(handle$samples, rownames(counts))
  expect_identical(paste0("1:", handle$variants$pos), colnames(counts))
  expect_equal(mean(is.na(counts)), 0.1, tolerance = 0.05)
  expect_identical(simulate()[!is.na(counts)], counts[!is.na(counts)])

  expect_error(simulate(file = paste0(stem, ".bed")), class = "genokern_error_file")
  expect_identical(read_bed(stem), counts)
  simulate(file = paste0(stem, ".bed"), overwrite = TRUE)
  expect_identical(read_bed(stem), simulate())
  expect_length(list.files(dirname(stem)), 3)
})

test_that("impossible requests are refused", {
  refused <- function(message, ...) {
    expect_error(simulate_genotypes(...), message, class = "genokern_error")
  }
  refused("whole number", 0, 10)
  refused("too many", 1e6, 1e4)
  refused("ending in", 5, 5, file = "cohort.vcf")
  refused("no folder", 5, 5, file = file.path(tempfile(), "cohort.bed"))
  refused("0 and 1", 5, 5, haplotypes = matrix(2, 2, 2), positions = 1:2)
  refused("increasing", 5, 5, haplotypes = diag(2), positions = 2:1)
  refused("min_maf", 5, 5, haplotypes = diag(3), positions = 1:3, min_maf = 0.4)
  refused("Positions", 5, 50, haplotypes = diag(2), positions = c(1, 1e9))
})
