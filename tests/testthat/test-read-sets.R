# Variant j is at position 10 j.
twelve_variants <- function(..., ids = paste0("v", 1:12), duplicates = "error") {
  counts <- matrix(0L, 4, 12, dimnames = list(1:4, ids))
  read_genotypes(plink_files(counts, ...), duplicates = duplicates)
}

sets_from <- function(lines, name = "sets.txt", ...) read_sets(text_file(lines, name), ...)

test_that("each format of ranges has its own coordinates", {
  geno <- twelve_variants()
  in_each_format <- function(start, end) {
    feature <- "chr1\tsource\texon\t%d\t%d\t.\t-\t.\tgene_id \"E1\"; gene_name \"G\";"
    list(
      sets_from(paste(1, start, end, "G")),
      sets_from(c("Gene,Chr,Start,End", paste("G", 1, start, end, sep = ","))),
      sets_from(c("chrom chromStart chromEnd name", paste(1, start - 1, end, "G"))),
      sets_from(paste("chr1", start - 1, end, "G", sep = "\t"), "genes.BED"),
      sets_from(c("track name=genes", paste("chr1", start - 1, end, "G"))),
      sets_from(paste("chr1", start - 1, end, "G", 0, "+", sep = "\t")),
      sets_from(paste("G NM_1 chr1 +", start - 1, end, "25 26 1 25, 26,"), "refFlat.txt.gz"),
      sets_from(c("#!genome-build test", sprintf(feature, c(start, end - 1), c(start + 1, end))))
    )
  }
  for (sets in in_each_format(20, 50)) expect_identical(set_columns(sets, geno), list(G = 2:5))
  for (sets in in_each_format(21, 49)) expect_identical(set_columns(sets, geno), list(G = 3:4))
  expect_identical(set_columns(sets_from("1 21 49 G", flank = 11), geno), list(G = 1:6))
  expect_identical(names(sets_from("1 9 20", "x.bed")), "1:10-20")
})

test_that("a repeated name is merged where it overlaps, and kept apart where it does not", {
  sets <- sets_from(c("1 30 50 A", "1 10 20 B", "chr1 10 30 A", "1 90 99 B", "2 10 20 B"))
  expect_identical(set_columns(sets, twelve_variants()),
                   list(A = 1:5, `B@1:10-20` = 1:2, `B@1:90-99` = 9L, `B@2:10-20` = integer()))
})

test_that("chr7 is 7, and X is 23 unless the species has both", {
  geno <- twelve_variants(chr = rep(c("7", "23", "chrMT"), each = 4))
  sets <- sets_from(c("chr7 1 999 A", "chrX 1 999 B", "26 1 999 C"))
  expect_identical(set_columns(sets, geno), list(A = 1:4, B = 5:8, C = 9:12))
  expect_identical(set_columns(list(A = c("chrX:50:G:A", "CHR7_10_G_A")), geno),
                   list(A = c(5L, 1L)))
  cattle <- twelve_variants(chr = rep(c("23", "X"), each = 6))
  expect_identical(set_columns(sets_from("X 1 999 B"), cattle), list(B = 7:12))
})

test_that("ranges and windows agree with a direct search of unsorted variants", {
  set.seed(1)
  chr <- sample(1:2, 12, TRUE)
  pos <- sample(100, 12, TRUE)
  geno <- twelve_variants(chr = chr, pos = pos)
  for (step in c(1, 7, 20)) {
    windows <- window_sets(geno, width = 20, step = step)
    all <- expand.grid(start = seq(1, 100, step), chr = unique(chr))
    expected <- Map(function(k, start) which(chr == k & pos >= start & pos < start + 20), all$chr,
                    all$start)
    names(expected) <- sprintf("%d:%d-%d", all$chr, all$start, all$start + 19)
    expect_identical(lapply(set_columns(windows, geno), sort), expected[lengths(expected) > 0])
  }
  expect_cause(set_columns(windows, as.matrix(geno)), "sets", "no positions")
  expect_cause(set_columns(sets_from("5 1 9 G"), geno), "sets", "5:1-9", "v1", "genome build")
})

test_that("a SetID file reads the same however it was saved", {
  expected <- list(A = c("v3", "v1"), B = "v2")
  lines <- c("A v3", "B v2", "A v1")
  saved <- list(lines, c("\ufeffA v3\r", "\r", "B\tv2\r", " A  v1 \r"), c("SetID SNP", lines),
                gsub(" ", ",", lines), paste0(gsub(" ", ";", lines), ";"),
                gsub("(\\w+)", "\"\\1\"", lines), c("# comment", lines),
                c("SNP Gene", "v3 A", "v2 B", "v1 A"))
  for (text in saved) expect_identical(as.list(sets_from(text)), expected)
  sets <- sets_from(lines, "SETS.SETID.GZ")
  expect_identical(as.list(sets[2:1]), expected[2:1])
  expect_identical(sets[["B"]], "v2")
  expect_identical(as.data.frame(sets),
                   data.frame(name = c("A", "A", "B"), id = c("v3", "v1", "v2")))
  expect_output(print(sets), "Sets: 2")
})

test_that("absent members are counted, and a set with none keeps its row", {
  geno <- twelve_variants()
  found <- resolve_sets(list(A = c("v2", "x", "v2", "x", "v1"), B = c("x", "y"), C = NULL), geno)
  expect_identical(found, list(name = c("A", "B", "C"), size = c(2L, 0L, 0L), columns = 2:1,
                               weights = NULL, absent = c(1L, 2L, 0L),
                               absent_ids = c("x", "x", "y")))
  expect_cause(resolve_sets(list(A = "rs1"), geno), "sets", "rs1", "v1")
  expect_identical(match_variants(c("v3", "x", "v3"), geno), c(3L, NA, 3L))
})

test_that("lists of sets are checked", {
  geno <- twelve_variants()
  expect_identical(set_columns(list(A = c(3, 1, 3), B = 3), geno), list(A = c(3L, 1L), B = 3L))
  for (bad in list(13, 0, 1.5, NA_real_)) {
    expect_cause(set_columns(list(A = 1, B = bad), geno), "sets", "B")
  }
  expect_cause(set_columns(list(1, 2), geno), "sets", "named list")
  expect_cause(set_columns(list(A = 1, A = 2), geno), "sets", "two sets")
  expect_cause(set_columns(list(A = 1, B = "v1"), geno), "sets", "all variant IDs")
  expect_cause(set_columns(list(A = "v1"), matrix(0, 2, 2)), "sets", "no column names")
})

test_that("an ID that occurs twice is never resolved silently", {
  ids <- c("twin", "twin", "a;b", "b", paste0("v", 5:12))
  geno <- twelve_variants(ids = ids)
  for (id in c("twin", "b")) {
    expect_cause(set_columns(list(A = id), geno), "genotypes", id, "duplicated")
  }
  expect_cause(geno[, "twin"], "genotypes", "twin")
  expect_cause(set_columns(list(A = "twin"), as.matrix(geno)), "genotypes", "twin")
  expect_identical(set_columns(list(A = c("1:20:G:A", "a")), geno), list(A = 2:3))
  sets <- list(A = c("twin", "v5"))
  expect_identical(set_columns(sets, twelve_variants(ids = ids, duplicates = "all"))$A,
                   c(1L, 2L, 5L))
  expect_identical(resolve_sets(sets, twelve_variants(ids = ids, duplicates = "none"))$absent_ids,
                   "twin")
})

test_that("a SNP's alleles may be swapped, but an insertion is not a deletion", {
  geno <- twelve_variants(alleles = c("A\tG", "C\tCT", "C\tCT"),
                          ids = c("a", "b", "1:30:C:CT", 4:12))
  names <- c("1:10:A:G", "1:10_G/A", "1:10:G:T", "1:20:CT:C", "1:20:C:CT", "chr1:30:C:CT",
             "1:30:CT:C")
  expect_identical(match_variants(names, geno), c(1L, 1L, NA, 2L, NA, 3L, NA))
})

test_that("SAIGE's variants keep their own weights, and masks choose among them", {
  lines <- c("A var v9 gone v2 v5", "A anno lof lof other lof", "A weight 0.9 7 0.2 0.5",
             "B var v1", "B anno other", "B weight 0.1")
  found <- resolve_sets(sets_from(lines), twelve_variants())
  expect_identical(found$weights, found$columns / 10)
  masked <- sets_from(lines, masks = list(lof = "lof"))
  found <- resolve_sets(masked[2:1], twelve_variants())
  expect_identical(found[1:4], list(name = c("B.lof", "A.lof"), size = c(0L, 2L),
                                    columns = c(9L, 5L), weights = c(0.9, 0.5)))
  expect_cause(sets_from(lines, masks = list(m = c("lof", "LoF"))), "argument", "'LoF'")
  expect_cause(sets_from(c(lines[1], "A weight 1 2 3 4 5")), "file", "line 2", "5 values")
  expect_cause(sets_from(lines[-6]), "file", "'B' has no weight")
  expect_cause(set_columns(sets_from(c("A var v1 v1", "A weight 1 2")), twelve_variants()),
               "argument", "different weights")
})

test_that("regenie's masks take the annotations of their own set", {
  lines <- c("A 1 10 v1,v2,v3", "B 1 20 v2,v4")
  annotations <- text_file(c("v1 A lof", "v2 A missense", "v2 B lof"))
  masks <- text_file(c("M1 lof", "M2 lof,missense,NULL"))
  expect_identical(as.list(sets_from(lines)), list(A = c("v1", "v2", "v3"), B = c("v2", "v4")))
  expect_identical(as.list(sets_from(lines, annotations = annotations, masks = masks)),
                   list(A.M1 = "v1", A.M2 = c("v1", "v2", "v3"), B.M1 = "v2", B.M2 = c("v2", "v4")))
  expect_cause(sets_from(lines, annotations = annotations, masks = list(M = "splice")), "argument",
               "'splice'")
  expect_cause(sets_from(lines, masks = masks), "argument", "no annotations")
})

test_that("weight files give a named vector", {
  expect_identical(read_weights(text_file(c("SNP weight", "b 2", "a 0.5", "b 2"))),
                   c(b = 2, a = 0.5))
  expect_cause(read_weights(text_file(c("a 1", "a 2"))), "file", "line 2", "second weight")
  expect_cause(read_weights(text_file(c("a 1", "b -1"))), "file", "line 2", "'-1'")
})

test_that("bad set files are refused with their line", {
  expect_cause(sets_from(c("A v1", "A")), "file", "sets.txt", "line 2")
  expect_cause(sets_from(c("1 1 2 A", "1 9 5 B")), "file", "line 2", "impossible")
  expect_cause(sets_from(c("1 1 2 A", "1 1.17E+08 1.18E+08 B")), "file", "line 2", "1.17E+08")
  expect_cause(sets_from("1 NA 200 A"), "file", "line 1")
  expect_cause(sets_from("a b c"), "file", "line 1", "no format")
  expect_cause(sets_from(""), "file", "empty")
  expect_cause(read_sets(genokern_example("example.bed")), "file", "binary")
  expect_cause(sets_from("A v1", flank = 5), "argument", "flank")
})

test_that("the examples of SKAT, regenie, SAIGE, UCSC and PLINK are read", {
  example <- function(name) real_data("set_formats", name)
  geno <- read_genotypes(example("SKAT_Example1.bed"))
  listed <- read.table(example("SKAT_Example1.SetID"))
  expect_identical(set_columns(read_sets(example("SKAT_Example1.SetID")), geno),
                   split(match(listed$V2, colnames(geno)), listed$V1))
  expect_setequal(names(read_weights(example("SKAT_Example1_Weight.txt"))), colnames(geno))
  covariates <- read_phenotypes(example("SKAT_Example1.Cov"))
  expect_length(match_samples(data_samples(covariates), geno)$data_rows, nrow(geno))

  regenie <- function(masks) {
    read_sets(example("regenie_example_3chr.setlist"), masks = masks,
              annotations = example("regenie_example_3chr.annotations"))
  }
  expect_cause(regenie(example("regenie_example_3chr.masks")), "argument", "unknown1")
  expect_named(regenie(list(M1 = "pLof")), c("SET1.M1", "SET2.M1", "SET4.M1"))
  saige <- as.data.frame(read_sets(example("SAIGE_group_new_chrposa1a2_withWeights.txt")))
  expect_identical(saige$weight[1:2], c(7.8, 3.9))

  cftr <- function(path) as.data.frame(read_sets(path)["CFTR"])
  expect_identical(cftr(example("refFlat_hg19_excerpt.txt"))$start,
                   cftr(real_data("glist-hg19"))$start + 1L)
})

test_that("a file parsed in pieces keeps its sets whole and its line numbers", {
  ids <- sprintf("variant%d", 1:60000)
  lines <- paste(rep(c("a", "b", "a"), each = 20000), ids)
  sets <- read_sets(text_file(lines, "long.SetID"))
  expect_identical(as.list(sets), list(a = ids[-(20001:40000)], b = ids[20001:40000]))
  lines[c(45000, 59000)] <- "a b c"
  for (eol in c("\n", "\r\n", "\r")) {
    expect_error(read_sets(text_file(lines, "long.SetID", eol)), "line 45000")
  }
})

test_that("sets of one kind can be joined", {
  sets <- read_sets(text_file(c("a v1", "a v2", "b v3", "c v4"), "few.SetID"))
  expect_identical(as.list(c(sets[3], sets[1:2])), as.list(sets)[c(3, 1, 2)])
  expect_identical(lengths(sets), c(a = 2L, b = 1L, c = 1L))
  ranges <- read_sets(genokern_example("example.genes"))
  expect_identical(c(ranges[1:5], ranges[-(1:5)]), ranges)
  expect_error(c(sets, ranges), "one kind", class = "genokern_error_sets")
})
