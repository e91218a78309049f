test_that("a handle indexes like the matrix that was written", {
  set.seed(1)
  for (n in c(1, 4, 5, 6, 7, 33)) {
    counts <- random_calls(n)
    geno <- read_genotypes(plink_files(counts))
    expect_identical(as.matrix(geno), counts)
    expect_identical(dimnames(geno), dimnames(counts))
  }
  expect_identical(geno[c(3, 1, 3), -2], counts[c(3, 1, 3), -2])
  expect_identical(geno[c("s2", "s1"), "v7"], counts[c("s2", "s1"), "v7", drop = FALSE])
  expect_identical(geno[, 1:12 > 11, drop = TRUE], counts[, 12])
  expect_identical(dim(geno[0, 0]), c(0L, 0L))
  expect_identical(variant_table(geno)[2, ],
                   data.frame(id = "v2", chr = "1", pos = 20L, allele1 = "A", allele2 = "G",
                              row.names = 2L))
  expect_output(print(geno), "33 samples by 12 variants")
  expect_cause(geno[, 13], "argument", "variant 13")
  expect_cause(geno["nobody", ], "argument", "nobody")
  expect_cause(geno[c(TRUE, FALSE), ], "argument", "33 values")
  expect_cause(geno[1], "argument", "geno[i, j]")
})

test_that("the bundled example opens, with or without its extension", {
  path <- genokern_example("example.bed")
  stem <- sub(".bed$", "", path)
  expect_identical(as.matrix(read_genotypes(path)), read_bed(stem))
  expect_identical(dim(read_genotypes(stem)), dim(read_genotypes(path)))
  expect_lt(sum(file.size(list.files(dirname(path), full.names = TRUE))), 500e3)
})

test_that("CRLF, a byte-order mark, blank lines, spaces and upper-case extensions change nothing", {
  set.seed(2)
  path <- plink_files(random_calls())
  clean <- read_genotypes(path)
  other <- new_path("CALLS.BED")
  file.copy(path, other)
  for (extension in c("bim", "fam")) {
    lines <- gsub("\t", "  ", readLines(sub("bed$", extension, path)))
    text_file(c(paste0("\ufeff", lines[1]), "", lines[-1], " "), eol = "\r\n",
              path = sub("BED$", toupper(extension), other))
  }
  expect_identical(as.matrix(read_genotypes(other)), as.matrix(clean))
  expect_identical(variant_table(read_genotypes(other)), variant_table(clean))
})

test_that("files for each chromosome join, whatever their format and order of samples", {
  set.seed(3)
  counts <- random_calls(11, 15)
  paths <- c(plink_files(counts[, 1:4]), plink_files(counts[11:1, 5:9], chr = 2),
             text_file(vcf_of(counts[sample(11), 10:15], "X"), "x.vcf"))
  geno <- read_genotypes(paths)
  expect_identical(as.matrix(geno), counts)
  expect_identical(variant_table(geno)$chr, rep(c("1", "2", "X"), 4:6))

  part <- genotypes_for_worker(geno, c(15, 2, 10))
  expect_identical(part[, ], unname(counts[, c(15, 2, 10)]), ignore_attr = "dimnames")
  expect_length(part$source$files, 2)

  expect_cause(read_genotypes(c(paths[1], plink_files(counts[-3, ]))), "samples", "s3")
  expect_cause(read_genotypes(paths[c(1, 1)]), "argument", "twice")
})

test_that("a worker gets only its columns of a matrix", {
  skip_if_not_installed("Matrix")
  counts <- matrix(c(0, 1, 2, 0, 0, 0, 1, 0, 0.5), 3)
  for (x in list(counts, Matrix::Matrix(counts, sparse = TRUE))) {
    part <- genotypes_for_worker(as_genotypes(x), 3:1)
    expect_equal(part[, ], counts[, 3:1], ignore_attr = "dimnames")
  }
})

test_that("a saved handle works in another process, and rebuilds its packed copy", {
  skip_if_not_installed("callr")
  set.seed(4)
  counts <- random_calls()
  scratch <- dirname(new_path("x"))
  geno <- read_genotypes(text_file(vcf_of(counts), "calls.vcf"), scratch = scratch)
  geno <- filter_genotypes(geno, samples = 9:2)
  unlink(scratch, recursive = TRUE)
  there <- callr::r(function(geno) {
    list(asNamespace("genokern")$genotype_fingerprint(geno), as.matrix(geno))
  }, list(geno))
  expect_identical(there, list(genotype_fingerprint(geno), counts[9:2, ]))
})

test_that("a handle notices changed files, and fingerprints follow the data", {
  set.seed(5)
  counts <- random_calls()
  path <- plink_files(counts)
  geno <- read_genotypes(path)
  prints <- vapply(list(geno, filter_genotypes(geno, samples = 1:5),
                        filter_genotypes(geno, variants = 1:5), as_genotypes(counts),
                        as_genotypes(counts[10:1, ])), genotype_fingerprint, "")
  expect_identical(genotype_fingerprint(read_genotypes(path)), prints[1])
  plink_files(2L - counts, stem = sub(".bed$", "", path))
  Sys.setFileTime(path, Sys.time() + 5)
  expect_equal(anyDuplicated(c(prints, genotype_fingerprint(read_genotypes(path)))), 0)
  expect_cause(geno[, 1], "file", "calls.bed", "has changed")
  unlink(path)
  expect_cause(geno[, 1], "file", "has gone")
})

test_that("bad PLINK files are refused with the cause", {
  set.seed(6)
  counts <- random_calls()
  path <- plink_files(counts)
  writeBin(utils::head(file_bytes(path), -1), path)
  expect_cause(read_genotypes(path), "file", "calls.bed", "truncated")
  writeBin(as.raw(c(0x6c, 0x1b, 0)), path)
  expect_cause(read_genotypes(path), "file", "sample-major")
  unlink(sub("bed$", "fam", path))
  expect_cause(read_genotypes(path), "file", "calls.fam")
  expect_cause(read_genotypes(plink_files(counts, pos = c(1, "x"))), "file", "calls.bim", "line 2")
  expect_cause(read_genotypes(plink_files(counts[c(1:9, 2), ])), "samples", "duplicated", "s2")
  expect_cause(read_genotypes("a b.PED"), "file", "plink2 --pedmap 'a b' --make-bed")
})

test_that("matrices must hold counts", {
  expect_cause(as_genotypes(data.frame(a = 1)), "genotypes", "as.matrix")
  expect_cause(variant_quality(matrix(c(0, 9, NA, 3), 2)), "genotypes", "row 2, column 2")
})

test_that("paths and IDs may hold %, braces, spaces and accents", {
  skip_if_not(l10n_info()[["UTF-8"]])
  set.seed(7)
  odd <- "100%s {x} \u00e9"
  counts <- random_calls(4, 2)
  dimnames(counts) <- list(paste0(odd, 1:4), paste0(odd, 1:2))
  path <- plink_files(counts, stem = new_path(odd))
  geno <- read_genotypes(path)
  expect_identical(as.matrix(geno), counts)
  expect_output(print(geno), paste0(odd, ".bed"), fixed = TRUE)
  sets <- read_sets(text_file(paste0(odd, "\t", odd, 2), odd))
  expect_identical(set_columns(sets, geno), rlang::set_names(list(2L), odd))
  pheno <- read_phenotypes(text_file(c("IID,y", paste0(odd, 4:1, ",1")), odd))
  expect_identical(match_samples(data_samples(pheno), geno)$data_rows, 4:1)

  expect_cause(set_columns(list(a = odd), geno), "sets", odd)
  expect_cause(read_genotypes(paste0(odd, ".vcf")), "file", odd)
  expect_cause(read_genotypes(paste0(odd, ".pgen")), "file", odd)
  expect_cause(read_weights(text_file(paste0("v\t", odd), odd)), "file", paste0(odd, "'"))
  expect_cause(read_phenotypes(text_file(c("IID,y", "a,1", paste0("b,", odd)))), "file", odd)
})
