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

test_that("a seed gives the genotypes that it gave in 0.2.0", {
  expected <- c(2, 1, 0, 2, 2, NA, 1, 2, 1, 0, 0, 1, 1, 2, NA, 1, 2, 1, 1, NA, 1, 1, 1, 2, 1,
                0, NA, 1, 1, 2, 1, 0, 0, NA, 1, 2)
  expect_equal(c(withr::with_seed(7, simulate_genotypes(6, 6, 0.3, 2, 0.1, segment = 1000))),
               expected)
})

test_that("children inherit from the parents in the fam file, and nobody else changes", {
  stem <- file.path(withr::local_tempdir(), "families")
  simulate <- function(...) withr::with_seed(4, simulate_genotypes(12, 2000, 0.2, 22, ...))
  simulate(families = 2, children = c(3, 1), file = paste0(stem, ".bed"))
  g <- read_bed(stem)
  fam <- read.table(paste0(stem, ".fam"), col.names = c("FID", "IID", "pa", "ma", "sex", "y"))
  expect_identical(fam$FID, paste0("s", c(1, 1, 1, 1, 1, 6, 6, 6, 9:12)))
  expect_identical(fam$sex, c(1L, 2L, 0L, 0L, 0L, 1L, 2L, rep(0L, 5)))
  child <- fam$pa != "0"
  expect_identical(which(child), c(3L, 4L, 5L, 8L))
  parents <- function(rule) rule(g[fam$pa[child], ]) + rule(g[fam$ma[child], ])
  expect_true(all(g[child, ] >= parents(function(x) x == 2)))
  expect_true(all(g[child, ] <= parents(function(x) x > 0)))
  expect_identical(g[!child, ], simulate()[!child, ])
})

test_that("crossovers follow Haldane's map, and chromosomes assort freely", {
  set.seed(5)
  g <- simulate_genotypes(30000, 4, chromosomes = 2, haplotypes = rbind(c(0, 0), c(1, 1)),
                          positions = c(1, 2e7), segment = Inf, families = 10000, children = 1)
  fathers <- seq(1, 30000, 3)
  # What each child has beyond its parents' mean comes from meiosis alone.
  linkage <- cor(g[fathers + 2, ] - (g[fathers, ] + g[fathers + 1, ]) / 2)
  expect_equal(linkage[1, 2], exp(-2 * 0.2), tolerance = 0.03)
  expect_lt(abs(linkage[2, 3]), 0.03)
})

test_that("ancestries drift apart by `fst`", {
  set.seed(6)
  panel <- matrix(rbinom(400 * 2000, 1, 0.5), 400)
  ancestry <- rep(c("a", "b"), 1000)
  g <- simulate_genotypes(2000, 2000, haplotypes = panel, positions = 1:2000, segment = 1,
                          ancestry = ancestry, fst = 0.1)
  gaps <- diff(rowsum(g, ancestry) / 2000)
  expect_equal(mean(gaps^2) / 2 / 0.25 / 0.1, 1, tolerance = 0.1)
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
  refused("12 people", 10, 5, families = 3)
  refused("one for each", 50, 5, families = 3, children = 1:2)
  refused("each of the 5", 5, 5, ancestry = 1:2)
  refused("Positions", 5, 50, haplotypes = diag(2), positions = c(1, 1e9))
})
