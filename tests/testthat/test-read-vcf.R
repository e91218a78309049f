awkward_calls <- function() {
  text_file(name = "calls.vcf", vcf_lines(samples = letters[1:5], c(
    "1 10 phased G A GT 0|0 0|1 1|0 1|1 0/1",
    "1 20 gaps G A GT ./. ./1 0/. . 1/1",
    "X 30 haploid G A GT 0 1 0/1 . 1",
    "1 40 two;ids G A,T GT:DP 0/1:3 1/2:. 2/2 0/0:300 2:9",
    "1 50 . G <DEL>,* GT 0/1 2/2 0/0 1/1 1|2",
    "1 60 none G . GT 0/0 0/0 ./. 0 0/0"
  )))
}

awkward_counts <- function() {
  counts <- cbind(c(0, 1, 1, 2, 1), c(NA, NA, NA, NA, 2), c(0, 2, 1, NA, 2), c(1, 1, 0, 0, 0),
                  c(0, 1, 2, 0, 2), c(1, 0, 0, 2, 1), c(0, 2, 0, 0, 1), c(0, 0, NA, 0, 0))
  dimnames(counts) <- list(letters[1:5], c("phased", "gaps", "haploid", "two;ids", "two;ids",
                                           "1:50:G:<DEL>", "1:50:G:*", "none"))
  counts
}

awkward_dosages <- function() {
  text_file(name = "calls.vcf", vcf_lines(samples = letters[1:3], dosages = TRUE, c(
    "1 10 plain G A GT:DS 0/0:0.125 0/1:1 1/1:2.001",
    "1 20 absent G A GT:DS 0/1 1/1:. ./.:.",
    "X 30 haploid G A GT:DS 1:0.75 0:0 0/1:0.75",
    "1 40 two G A,T DS 0.5,1.25 2,0 1e-1,0",
    "1 50 calls G A GT 0/0 0/1 1/1"
  )))
}

test_that("phased, half-missing, haploid, multi-allelic and symbolic calls are counted", {
  geno <- read_genotypes(awkward_calls())
  expect_equal(as.matrix(geno), awkward_counts())
  expect_identical(variant_table(geno)$allele1[4:8], c("A", "T", "<DEL>", "*", "."))
  for (type in c("b", "u")) {
    binary <- read_genotypes(bcf_file(awkward_calls(), type))
    expect_identical(as.matrix(binary), as.matrix(geno))
    expect_identical(variant_table(binary), variant_table(geno))
  }
})

test_that("dosages are read, with the hard call where there is none", {
  expected <- cbind(c(0.125, 1, 2), c(1, 2, NA), c(1.5, 0, 0.75), c(0.5, 2, 0.1), c(1.25, 0, 0),
                    0:2)
  expect_message(geno <- read_genotypes(awkward_dosages()), "dosages", class = "genokern_message")
  expect_equal(unname(as.matrix(geno)), expected, tolerance = 1e-7)
  expect_cause(read_genotypes(awkward_dosages(), field = "GT"), "file", "line 13", "no GT")
  expect_cause(read_genotypes(awkward_calls(), field = "DS"), "file", "no record has a DS")
  expect_identical(as.matrix(read_genotypes(bcf_file(awkward_dosages()), "DS")), as.matrix(geno))
})

test_that("dosages match bcftools", {
  set.seed(1)
  cells <- matrix(sprintf("0/1:%d:%s", rpois(2000, 99),
                          round(runif(2000, 0, 2), sample(0:7, 2000, TRUE))), 50)
  records <- paste(1, 1:40, ". G A GT:DP:DS", apply(cells, 2, paste, collapse = " "))
  vcf <- text_file(vcf_lines(records, paste0("s", 1:50), dosages = TRUE), "calls.vcf")
  expected <- matrix(as.double(bcftools("query", "-f", "[%DS\\n]", vcf)), 50)
  # bcftools prints six digits.
  for (path in c(vcf, bcf_file(vcf))) {
    expect_lt(max(abs(as.matrix(read_genotypes(path, "DS")) - expected)), 6e-6)
  }
  expect_true(all(as.matrix(read_genotypes(vcf, "GT")) == 1))
})

test_that("compression, line ends and threads change nothing", {
  set.seed(2)
  for (n in c(1, 2, 3, 4, 5, 400)) {
    counts <- random_calls(n, max(n, 10) * 2)
    lines <- vcf_of(counts)
    plain <- text_file(lines, "calls.vcf")
    paths <- c(plain, text_file(lines, "CALLS.VCF.GZ"), bgzip_file(file_bytes(plain), block = 5e4),
               text_file(c(paste0("\ufeff", lines[1]), "", lines[-1], ""), "calls.vcf", "\r\n"))
    for (path in paths) {
      for (threads in 1:2) {
        expect_identical(as.matrix(read_genotypes(path, threads = threads)), counts)
      }
    }
  }
})

test_that("a BCF holds the calls of its VCF", {
  set.seed(3)
  for (n in 4:7) {
    counts <- random_calls(n)
    expect_identical(as.matrix(read_genotypes(bcf_file(text_file(vcf_of(counts))))), counts)
  }
})

test_that("a VCF is read once, however often its calls are used", {
  scratch <- dirname(new_path("x"))
  geno <- read_genotypes(awkward_calls(), scratch = scratch)
  copy <- list.files(scratch, full.names = TRUE)
  Sys.setFileTime(copy, "2001-01-01")
  expect_equal(geno[, 3], awkward_counts()[, 3, drop = FALSE])
  expect_identical(format(file.mtime(list.files(scratch, full.names = TRUE)), "%Y"), "2001")
})

test_that("bad records are refused with their line and cause", {
  refuses <- function(record, ...) {
    path <- text_file(vcf_lines(c("1 1 . G A GT 0/0 0/0", record), c("a", "b"), TRUE), "bad.vcf")
    expect_cause(read_genotypes(path, scratch = dirname(path)), "file", "bad.vcf", "line 11", ...)
    expect_identical(list.files(dirname(path)), "bad.vcf")
  }
  refuses("1 2 . G A GT 0/0", "10 of the header's 11")
  refuses("1 2 . G A GT 0/0 0/0 0/0", "12 of the header's 11")
  refuses("1 2 . G A GT 0/0 0/2", "sample 'b'", "ALT does not list")
  refuses("1 2 . G A GT 0/0/1 0/0", "more than two alleles")
  refuses("1 2 . G A GT 0/x 0/0", "not a genotype")
  refuses("1 x . G A GT 0/0 0/0", "position")
  refuses("1 2 . G A DS 1 2.5", "outside 0 to 2")
  refuses("1 2 . G A GT:DS 1:2 0:0", "haploid")
  refuses("1 2 . G A,T DS 1 1,0", "each ALT")
  expect_cause(read_genotypes(text_file(vcf_lines("1 1 . G A GT 0 0", c("a", "a")))), "samples",
               "duplicated")
  expect_cause(read_genotypes(text_file(vcf_lines("1 1 . G A", NULL))), "file", "no samples")
})

test_that("the bed and VCF copies of the real data hold the same calls", {
  for (stem in c("kg_chr20_EUR503_3Mb", "kg_chr7_CFTR")) {
    bed <- read_genotypes(real_data(paste0(stem, ".bed")))
    vcf <- read_genotypes(real_data(paste0(stem, ".vcf.gz")))
    expect_identical(variant_table(vcf)[2:5], variant_table(bed)[2:5])
    expect_identical(rownames(vcf), rownames(bed))
    expect_true(identical(c(as.matrix(vcf)), c(as.matrix(bed))))
  }
})

# Records with their FILTER and INFO, and a header that declares every field.
full_vcf <- function(records, meta = NULL) {
  fields <- sprintf("##FORMAT=<ID=%s,Number=.,Type=Float,Description=\"\">", c("HDS", "GP"))
  lines <- vcf_lines(NULL, c("a", "b", "c"), dosages = TRUE)[1:9]
  text_file(c(lines[1:8], fields, "##FILTER=<ID=low,Description=\"\">", meta,
              "##INFO=<ID=R2,Number=1,Type=Float,Description=\"\">", lines[9],
              gsub(" ", "\t", records)), "calls.vcf")
}

test_that("HDS and GP give dosages, and what says nothing falls back on the call", {
  vcf <- full_vcf(c("1 1 a G A . . . GT:HDS 0|1:0.25,0.5 0|0:. 1:0.75",
                    "1 2 b G A . . . GP 0.25,0.5,0.25 0,0.5,0.5 0.75,0.25",
                    "1 3 c G A . . . GT:GP 0/1:40,0,60 1/1:0,0,0 0/0:0.5,0.5,0",
                    "1 4 d G A,T . . . GP 0,0.5,0,0,0,0.5 0,0,0,0,1,0 1,0,0,0,0,0",
                    "1 5 e G A,T . . . GT:DS 1/2:0.9 0/1:0.5,0.25 0/0:0",
                    "X 6 f G A . . . GT:DS .:0.75 ./.:0.75 1:1",
                    "1 7 g G A . . . GT:DS .:0.75 ./.:0.75 1:1",
                    "1 8 h G A . . . DP 1 2 3"))
  expected <- cbind(c(0.75, 0, 1.5), c(1, 1.5, 0.5), c(1, 2, 0.5), c(0.5, 1, 0), c(1, 1, 0),
                    c(1, 0.5, 0), c(1, 0.25, 0), c(1.5, 0.75, 2), c(0.75, 0.75, 2), NA)
  for (path in c(vcf, bcf_file(vcf))) {
    expect_equal(unname(as.matrix(quietly(read_genotypes(path)))), expected)
  }
})

test_that("records that fail FILTER are left out and counted, and quality can be filtered on", {
  vcf <- full_vcf(paste(1, 1:4, letters[1:4], "G A .", c(".", "low", "PASS", "PASS"),
                        c(".", "R2=0.9", "AF=0.1;R2=0.3", "R2=0.8"), "GT 0/0 0/1 1/1"))
  for (path in c(vcf, bcf_file(vcf), plink2("--vcf", vcf, "--make-pgen"))) {
    expect_message(geno <- read_genotypes(path, "GT"), "Left out 1 variant")
    expect_identical(variant_table(geno)[c("id", "filter", "quality")],
                     data.frame(id = c("a", "c", "d"), filter = c(NA, "PASS", "PASS"),
                                quality = c(NA, 0.3, 0.8)))
    expect_identical(colnames(quietly(filter_genotypes(geno, min_quality = 0.5))), c("a", "d"))
    expect_identical(ncol(read_genotypes(path, "GT", keep_failed = TRUE)), 4L)
  }
})

test_that("split alleles are found by their trimmed names too", {
  geno <- read_genotypes(full_vcf("1 10 . CAT C,CT,GAT,CAG . . . GT 1/2 0/3 4/4"), "GT")
  names <- c("1:10:CAT:C", "1:10:CA:C", "1:10:C:G", "1:12:T:G", "chr1:10:CAT:CAG")
  expect_identical(match_variants(names, geno), c(1:4, 4L))
})

test_that("ranges of another build are refused, unless the user says otherwise", {
  geno <- read_genotypes(full_vcf("1 5 a G A . . . GT 0/0 0/1 1/1", "##reference=hg38.fa"), "GT")
  genes <- text_file("1 1 9 gene", "glist-hg19")
  expect_cause(set_columns(read_sets(genes)[1], geno), "sets", "GRCh38 and GRCh37")
  for (build in list("GRCh38", NA)) {
    expect_identical(set_columns(read_sets(genes, build = build), geno), list(gene = 1L))
  }
})
