read <- function(...) quietly(read_genotypes(...))
shuffled_equal <- function(geno, expected) {
  columns <- sample(ncol(expected))
  testthat::expect_identical(as.matrix(geno), expected)
  testthat::expect_identical(geno[, columns], expected[, columns])
}

test_that("pgen files hold the calls of their bed, in every mode and in any order", {
  set.seed(1)
  for (n in c(5, 256, 257, 3001)) {
    counts <- varied_calls(n)
    bed <- plink_files(counts)
    for (mode in list(NULL, "vzs", "format=2")) {
      geno <- read(paste0(plink2("--bfile", sub(".bed$", "", bed), "--make-pgen", mode), ".pgen"))
      shuffled_equal(geno, counts)
      expect_identical(variant_table(geno), variant_table(read(bed)))
    }
  }
  file.rename(bed, sub("bed$", "pgen", bed))
  expect_identical(as.matrix(read(sub(".bed$", "", bed))), counts)
})

test_that("a pgen index of several blocks is read, also from a file of its own", {
  counts <- matrix(rep_len(c(0:2, 0L, 0L, NA, 0L), 8 * 70000), 8,
                   dimnames = list(1:8, paste0("v", 1:70000)))
  pgen <- paste0(plink2("--bfile", sub(".bed$", "", plink_files(counts)), "--make-pgen"), ".pgen")
  expect_true(identical(as.matrix(read(pgen)), counts))
  bytes <- file_bytes(pgen)
  writeBin(replace(bytes, 3, as.raw(0x30)), paste0(pgen, ".pgi"))
  writeBin(replace(bytes, 3:12, as.raw(c(0x20, rep(0, 9)))), pgen)
  expect_identical(read(pgen)[, 69990:70000], counts[, 69990:70000])
})

test_that("multi-allelic records of a pgen file are those of its VCF", {
  set.seed(2)
  for (n in c(10, 900)) {
    vcf <- multiallelic_vcf(n)
    geno <- read(plink2("--vcf", vcf, "--make-pgen"))
    shuffled_equal(geno, as.matrix(read(vcf)))
    expect_identical(variant_table(geno), variant_table(read(vcf)))
  }
})

test_that("dosages of pgen and BGEN files are plink2's own", {
  set.seed(3)
  vcf <- dosage_vcf(700)
  plink2s <- function(...) {
    table <- read.delim(paste0(plink2(..., "--export", "Av"), ".traw"))
    2 - unname(t(table[-(1:6)]))
  }
  expect_own <- function(path, expected) {
    found <- unname(as.matrix(read(path)))
    expect_identical(is.na(found), is.na(expected))
    expect_lt(max(abs(found - expected), na.rm = TRUE), 6e-4)
  }
  pgen <- plink2("--vcf", vcf, "dosage=DS", "--make-pgen")
  expect_own(pgen, unname(as.matrix(read(vcf))))
  expect_identical(as.matrix(read(pgen, "GT"))[, 1], as.matrix(read(vcf, "GT"))[, 1])
  unphased <- plink2("--pfile", pgen, "--make-pgen", "erase-phase")
  modes <- list("bgen-1.1", c("bgen-1.2", "bits=8"), "bgen-1.3", c("bgen-1.2", "bits=3"),
                c("bgen-1.3", "bits=13"))
  for (stem in c(pgen, unphased)) {
    for (mode in modes) {
      bgen <- plink2("--pfile", stem, "--export", mode, "ref-first")
      expect_own(bgen, plink2s("--bgen", paste0(bgen, ".bgen"), "ref-first", "--sample",
                               paste0(bgen, ".sample")))
    }
  }
})

test_that("a scan of pgen or BGEN gives the table of its bed", {
  e <- example_scan()
  stem <- sub(".bed$", "", genokern_example("example.bed"))
  scan <- function(geno) scan_sets(geno, e$sets[1:3], y ~ age, data = e$pheno, all_tests)
  bgen <- plink2("--bfile", stem, "--export", "bgen-1.2", "bits=8")
  expect_identical(scan(read(plink2("--bfile", stem, "--make-pgen"))), scan(e$geno))
  expect_identical(scan(read(bgen)), scan(e$geno))
  file.rename(paste0(bgen, ".sample"), paste0(bgen, ".other"))
  expect_identical(rownames(read(bgen, sample = paste0(bgen, ".other"))), rownames(e$geno))
  expect_identical(scan(read(bgen))$P.value, scan(e$geno)$P.value)
})

test_that("a cut pgen or BGEN file is refused by name, and a corrupt BGEN is too", {
  set.seed(4)
  stem <- sub(".bed$", "", plink_files(varied_calls(300)))
  bgen <- paste0(plink2("--bfile", stem, "--export", "bgen-1.2"), ".bgen")
  for (path in c(bgen, paste0(plink2("--bfile", stem, "--make-pgen"), ".pgen"))) {
    whole <- file_bytes(path)
    for (size in sample(length(whole) - 1, 10)) {
      writeBin(whole[seq_len(size)], path)
      expect_cause(read(path), "file", basename(path))
    }
    writeBin(whole, path)
  }
  whole <- file_bytes(bgen)
  writeBin(replace(whole, length(whole) - 6, xor(whole[length(whole) - 6], as.raw(9))), bgen)
  expect_identical(dim(read(bgen)[, 1:35]), c(300L, 35L))
  expect_cause(as.matrix(read(bgen)), "file", "out.bgen", "record 36")
})

test_that("bim and fam files may lack a column, and negative positions are left out", {
  counts <- random_calls(7, 3)
  bed <- plink_files(counts)
  writeLines(paste(1, colnames(counts), c(1, -2, 3), "A G"), sub("bed$", "bim", bed))
  writeLines(paste(0, rownames(counts), 0, 0, "F"), sub("bed$", "fam", bed))
  expect_message(geno <- read_genotypes(bed), "1 variant that failed")
  expect_identical(as.matrix(geno), counts[, -2])
})

test_that("a fam file that lost a line is refused, even where the last sample has no minor allele",
          {
  bed <- plink_files(`dimnames<-`(diag(1L, 8, 5), list(1:8, 1:5)))
  fam <- sub("bed$", "fam", bed)
  writeLines(readLines(fam)[-2], fam)
  expect_cause(read_genotypes(bed), "file", "calls.fam", "further samples")
})
