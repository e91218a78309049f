# Sixty founders, twenty children, and four variants on each of these chromosomes.
sexed_bed <- function(chromosomes = c("1", "X", "XY", "Y", "MT"), seed = 1) {
  withr::local_seed(seed)
  chr <- rep(chromosomes, each = 4)
  male <- seq_len(80) %% 2 == 1
  counts <- vapply(seq_along(chr), function(j) {
    haploid <- j > 12 | j %in% 5:8 & male
    calls <- ifelse(haploid, 2L * rbinom(80, 1, 0.2), rbinom(80, 2, 0.4))
    calls[c(j, 2 * j + 1)] <- c(NA, 1L)
    replace(calls, j %in% 13:16 & !male & seq_len(80) > 2, NA)
  }, integer(80))
  dimnames(counts) <- list(paste0("s", 1:80), paste0("v", seq_along(chr)))
  bed <- plink_files(counts, chr)
  writeLines(paste("F", rownames(counts), rep(c("0 0", "s1 s2"), c(60, 20)), 2 - male, -9),
             sub("bed$", "fam", bed))
  bed
}

test_that("quality figures are plink2's on X, Y, MT and a pedigree", {
  for (chromosomes in list(c("1", "X", "XY", "Y", "MT"), c(1, 23, 25, 24, 26))) {
    bed <- sexed_bed(chromosomes)
    stem <- plink2("--bfile", sub(".bed$", "", bed), "--freq", "--missing", "--hardy")
    theirs <- function(ending) read.delim(paste0(stem, ending))
    geno <- read_genotypes(bed)
    ours <- variant_quality(geno)
    expect_near(ours$maf, pmin(theirs(".afreq")$ALT_FREQS, 1 - theirs(".afreq")$ALT_FREQS), 1e-6)
    expect_near(ours$call_rate, 1 - theirs(".vmiss")$F_MISS, 1e-6)
    tested <- rbind(theirs(".hardy")[c("ID", "P")], theirs(".hardy.x")[c("ID", "P")])
    expect_ratio(ours$hwe_p[match(tested$ID, ours$id)], tested$P, 1e-5)
    expect_identical(sum(is.na(ours$hwe_p)), 8L)
    kept <- quietly(filter_genotypes(geno, min_sample_call_rate = 0.94))
    expect_identical(rownames(kept), with(theirs(".smiss"), IID[F_MISS <= 0.06]))
  }
})

test_that("a scan counts one allele in men, and no woman as missing on Y", {
  geno <- read_genotypes(sexed_bed())
  data <- data.frame(IID = rownames(geno), y = sin(1:80), male = 1:80 %% 2)
  found <- set_variants(geno, list(a = c(5, 13)), y ~ male, data = data)
  x <- geno[, 5, drop = TRUE]
  y <- geno[data$male == 1, 13, drop = TRUE]
  copies <- (2 - data$male)[!is.na(x)]
  expect_identical(found$Status, c("used", "used"))
  expect_equal(found$MAC, c(sum(na.omit(x) * copies / 2), sum(y, na.rm = TRUE) / 2))
  expect_equal(found$MAF, found$MAC / c(sum(copies), sum(!is.na(y))))
})

test_that("sexes come from the ploidy of VCF and BGEN calls", {
  bed <- sexed_bed()
  counts <- read_genotypes(bed)[, 5:8]
  male <- seq_len(80) %% 2 == 1
  counts[male, ][counts[male, ] %in% 1] <- NA
  clean <- plink_files(counts, "X")
  file.copy(sub("bed$", "fam", bed), sub("bed$", "fam", clean), overwrite = TRUE)
  export <- function(...) plink2("--bfile", sub(".bed$", "", clean), "--export", ...)
  bgen <- export("bgen-1.2", "ref-first")
  unlink(paste0(bgen, ".sample"))
  expected <- colSums(counts * (2 - male),
                      na.rm = TRUE) / colSums((!is.na(counts)) * 2 * (2 - male))
  for (path in c(paste0(export("vcf"), ".vcf"), bgen)) {
    expect_equal(variant_quality(read_genotypes(path))$maf, unname(expected))
  }
})

test_that("a known build makes the pseudo-autosomal regions diploid", {
  geno <- read_genotypes(sexed_bed(), build = "GRCh38")
  founders <- geno[1:60, 5]
  expect_equal(variant_quality(geno)$maf[5], mean(founders, na.rm = TRUE) / 2)
})

test_that("kernels use the autosomes, and another species' numbers are all autosomes", {
  geno <- read_genotypes(sexed_bed())
  expect_equal(genetic_kernel(geno, "grm"), genetic_kernel(geno[, c(1:4, 9:12)], "grm"))
  sheep <- study(100, maf = rep(0.3, 26))$g
  geno <- read_genotypes(plink_files(sheep, 1:26, 1L))
  expect_equal(genetic_kernel(geno, "grm"), genetic_kernel(sheep, "grm"))
  expect_identical(lengths(set_columns(window_sets(geno), geno), FALSE), rep(1L, 26))
  expect_false(anyNA(variant_quality(filter_genotypes(geno, variants = 23))$hwe_p))
})

test_that("equilibrium can go by group, or by the controls alone", {
  set.seed(1)
  group <- rep(c("a", "b"), each = 300)
  counts <- matrix(rbinom(1200, 2, c(a = 0.1, b = 0.9)[group]), 600, dimnames = list(1:600, 1:2))
  within <- function(rows) variant_quality(counts[rows, ])$hwe_p
  expect_lt(max(within(TRUE)), 1e-20)
  named <- rev(setNames(group, 1:600))
  expect_equal(variant_quality(counts, hwe_groups = named)$hwe_p,
               pmin(within(1:300), within(301:600)))
  expect_equal(variant_quality(counts, hwe_groups = group == "b")$hwe_p, within(301:600))
  kept <- quietly(filter_genotypes(counts, min_hwe_p = 1e-6, samples = 101:500, hwe_groups = group))
  expect_identical(kept, counts[101:500, ])
})

test_that("inbred lines coded 0 and 1 are refused where frequencies matter", {
  lines <- 1 * (study(100, maf = rep(0.8, 9))$g > 0)
  expect_cause(variant_quality(lines), "genotypes", "multiply the matrix by 2")
  expect_cause(skat_test(lines, study_null(study(100))), "genotypes", "inbred")
})

test_that("chromosomes and sexes that were saved as floats keep their meaning", {
  bed <- sexed_bed(c(1, 23, 25, 24, 26))
  expected <- variant_quality(read_genotypes(bed))[c("maf", "call_rate", "hwe_p")]
  for (file in list(c("bim", 1), c("fam", 5))) {
    path <- sub("bed$", file[1], bed)
    table <- read.table(path)
    table[[as.integer(file[2])]] <- sprintf("%.1f", table[[as.integer(file[2])]])
    write.table(table, path, quote = FALSE, row.names = FALSE, col.names = FALSE)
  }
  expect_equal(variant_quality(read_genotypes(bed))[names(expected)], expected)
})
