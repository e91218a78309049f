example_files <- function() {
  list(geno = read_genotypes(genokern_example("example.bed")),
       pheno = read_phenotypes(genokern_example("example.pheno")),
       sets = read_sets(genokern_example("example.genes")))
}

test_that("the example's planted regions are found", {
  example <- example_files()
  result <- scan_sets(example$geno, example$sets, null_fit(y ~ age + sex, example$pheno),
                      tests = c("car", "skat"))
  best <- result[order(result$P.value), ]
  best <- best[!duplicated(best$Test), ]
  expect_identical(best$SetID[order(best$Test)], c("region07", "region21"))
  expect_true(all(best$P.value < 0.05 / length(example$sets)))
})

test_that("a VCF, split files and a filtered handle scan like the matrix", {
  set.seed(1)
  counts <- random_calls(61, 12)
  pheno <- data.frame(IID = rownames(counts), y = rnorm(61))
  sets <- list(a = paste0("v", c(9, 2, 3)), b = paste0("v", 4:8), gone = "x")
  p_values <- function(geno) {
    quietly(scan_sets(geno, sets, y ~ 1, data = pheno, tests = c("car", "skat")))$P.value
  }
  vcf <- read_genotypes(text_file(vcf_of(counts), "calls.vcf.gz"))
  split <- read_genotypes(c(plink_files(counts[, 1:5]), plink_files(counts[61:1, 6:12], chr = 2)))
  expected <- p_values(counts)
  expect_identical(is.na(expected), rep(c(FALSE, TRUE), c(4, 2)))
  expect_equal(p_values(vcf), expected)
  expect_equal(p_values(split), expected)
  expect_equal(p_values(filter_genotypes(split, samples = 50:3, variants = 9:2)),
               p_values(counts[3:50, ]))
  expect_equal(genetic_kernel(split)[, ], genetic_kernel(counts)[, ])
})

test_that("dosages scan like their matrix", {
  set.seed(2)
  dosages <- matrix(sample(0:16, 200, TRUE, 17:1) / 8, 40, dimnames = list(paste0("s", 1:40), 1:5))
  records <- paste(1, 1:5, 1:5, "G A DS", apply(dosages, 2, paste, collapse = " "))
  geno <- read_genotypes(text_file(vcf_lines(records, rownames(dosages))), field = "DS")
  null <- null_fit(y ~ 1, data.frame(IID = rownames(dosages), y = rnorm(40)))
  expect_equal(car_test(geno, null)$P.value, car_test(dosages, null)$P.value)
})

test_that("variants listed out of order keep their own weights", {
  set.seed(3)
  example <- example_files()
  null <- null_fit(y ~ age + sex, example$pheno)
  ids <- colnames(example$geno)[1:30]
  weights <- sample(30)
  expected <- skat_test(example$geno[, 1:30], null, weights = weights)$P.value
  order <- sample(30)
  saige <- text_file(c(paste(c("A var", ids[order]), collapse = " "),
                       paste(c("A weight", weights[order]), collapse = " ")))
  expect_equal(scan_sets(example$geno, read_sets(saige), null, "skat")$P.value, expected)
  from_file <- read_weights(text_file(paste(ids, weights)[order]))
  expect_equal(scan_sets(example$geno, list(A = rev(ids)), null, "skat", from_file)$P.value,
               expected)
})

test_that("a -9 in the data of a fit is an error", {
  pheno <- example_files()$pheno
  pheno$age[5] <- -9
  expect_cause(null_fit(y ~ age, pheno), "data", "`age` is -9")
})

test_that("the bed and VCF copies of the real data give the same scan and kernel", {
  set.seed(4)
  genes <- read_sets(real_data("glist-hg19"))
  for (stem in c("kg_chr20_EUR503_3Mb", "kg_chr7_CFTR")) {
    bed <- read_genotypes(real_data(paste0(stem, ".bed")))
    vcf <- read_genotypes(real_data(paste0(stem, ".vcf.gz")))
    null <- null_fit(y ~ 1, data.frame(IID = rownames(bed), y = rnorm(nrow(bed))))
    result <- scan_sets(bed, genes, null)
    expect_gt(sum(!is.na(result$P.value)), 10)
    expect_identical(scan_sets(vcf, genes, null), result)
    expect_true(identical(c(genetic_kernel(vcf)), c(genetic_kernel(bed))))
  }
})
