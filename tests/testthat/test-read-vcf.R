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
  refuses("1 2 . G A DP 1 2", "neither")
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
    expect_identical(variant_table(vcf)[-1], variant_table(bed)[-1])
    expect_identical(rownames(vcf), rownames(bed))
    expect_true(identical(c(as.matrix(vcf)), c(as.matrix(bed))))
  }
})
