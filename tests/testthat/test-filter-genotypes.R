# The exact test from its definition.
hwe_by_enumeration <- function(x) {
  x <- x[!is.na(x)]
  copies <- sum(x)
  hets <- seq(copies %% 2, min(copies, 2 * length(x) - copies), 2)
  log_p <- hets * log(2) - lfactorial(hets) - lfactorial((copies - hets) / 2) -
    lfactorial(length(x) - (copies + hets) / 2)
  p <- exp(log_p - max(log_p))
  sum(p[log_p <= log_p[hets == sum(x == 1)] + 1e-8]) / sum(p)
}

uneven_calls <- function(n = 301, m = 60) {
  column <- function(j) sample(c(0:2, NA), n, TRUE, runif(4)^c(1, 2, 3, 6) * c(1, 1, 1, 0.5))
  counts <- vapply(seq_len(m), column, integer(n))
  dimnames(counts) <- list(paste0("s", seq_len(n)), paste0("v", seq_len(m)))
  counts
}

test_that("call rates, frequencies and exact tests match their definitions", {
  set.seed(1)
  counts <- cbind(uneven_calls(), same = 0L, hets = 1L)
  quality <- variant_quality(read_genotypes(plink_files(counts)))
  frequency <- unname(colMeans(counts, na.rm = TRUE)) / 2
  expect_equal(quality$call_rate, unname(colMeans(!is.na(counts))))
  expect_equal(quality$maf, pmin(frequency, 1 - frequency))
  expect_lt(max(abs(quality$hwe_p / apply(counts, 2, hwe_by_enumeration) - 1)), 1e-9)
  expect_identical(variant_quality(counts, threads = 2), quality)
  expect_identical(variant_quality(abs(counts - 0.05))$hwe_p, quality$hwe_p)
  expect_identical(variant_quality(matrix(rep(c(0, 2), 5000)))$hwe_p, 0)
})

test_that("a filtered handle is the filtered matrix", {
  set.seed(2)
  counts <- uneven_calls()
  counts[1:5, 1:30] <- NA
  kept <- counts[rowMeans(!is.na(counts)) >= 0.8, ]
  frequency <- colMeans(kept, na.rm = TRUE) / 2
  kept <- kept[, colMeans(!is.na(kept)) >= 0.9 & pmin(frequency, 1 - frequency) >= 0.1 &
                 apply(kept, 2, hwe_by_enumeration) >= 1e-6]
  filtered <- function(x) filter_genotypes(x, 0.9, 0.1, 1e-6, 0.8)
  bed <- read_genotypes(c(plink_files(counts[, 1:9]), plink_files(counts[, -(1:9)])))
  for (x in list(counts, bed, read_genotypes(text_file(vcf_of(counts), "calls.vcf")))) {
    expect_identical(as.matrix(quietly(filtered(x))), kept)
  }
  expect_message(filter_genotypes(bed, min_maf = 0.1), "Kept \\d+ of 60 variants.*for MAF")
  twice <- filter_genotypes(quietly(filtered(bed)), samples = rownames(kept)[9:7], variants = -1)
  expect_identical(as.matrix(twice), kept[9:7, -1])
  expect_cause(filter_genotypes(bed, variants = FALSE), "genotypes", "No variant")
})

test_that("haploid calls do not fail the test of equilibrium", {
  counts <- matrix(c(0L, 2L), 100, 2, dimnames = list(1:100, c("autosome", "x")))
  geno <- read_genotypes(plink_files(counts, chr = c(1, 23)))
  expect_identical(colnames(quietly(filter_genotypes(geno, min_hwe_p = 1e-6))), "x")
})
