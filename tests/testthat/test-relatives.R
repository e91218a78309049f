s <- sibships(maf = rep(c(0.2, 0.35, 0.5), 1200))
genome <- as_genome(s$g)
genes <- list(a = 1:10, b = 1001:1010)
pair_keys <- function(pairs) sort(paste(pairs$ID1, pairs$ID2))

test_that("find_relatives() is KING's estimator, and finds just the true pairs", {
  g <- s$g
  g["s200", ] <- g["s199", ]
  g[seq(1, length(g), 53)] <- NA
  found <- find_relatives(as_genome(g))
  expect_identical(pair_keys(found), sort(c(pair_keys(sibling_pairs(s)), "s199 s200")))
  expect_identical(found$Degree[found$ID1 == "s199"], 0L)
  king <- function(a, b) {
    both <- g[c(a, b), !is.na(g[a, ] + g[b, ])]
    0.5 - sum(diff(both)^2) / (4 * min(rowSums(both == 1)))
  }
  expect_near(found$Kinship, unlist(Map(king, found$ID1, found$ID2)), 0.002)
  expect_identical(find_relatives(as_genome(2L - g), threads = 1), found)
})

test_that("many strangers on few markers are neither listed nor taken for one family", {
  g <- withr::with_seed(1, matrix(rbinom(9000 * 300, 2, 0.4), 9000))
  g <- g[, rep(1:300, each = 5)]
  dimnames(g) <- list(paste0("s", 1:9000), paste0("v", 1:1500))
  g[2, ] <- g[1, ]
  genome <- as_genome(g)
  found <- find_relatives(genome)
  expect_true("s1 s2" %in% pair_keys(found))
  expect_lt(nrow(found), 90)
  data <- data.frame(IID = rownames(g), y = sin(1:9000))
  expect_identical(quietly(scan_sets(genome, genes, y ~ 1, data = data))$Relatives, rep("found", 2))
})

test_that("a closed population that is too large for a GRM is refused", {
  g <- withr::with_seed(1, {
    founders <- matrix(rbinom(24 * 600, 1, 0.5), 24)
    founders[sample(24, 8100, TRUE), ] + founders[sample(24, 8100, TRUE), ]
  })
  dimnames(g) <- list(paste0("s", 1:8100), paste0("v", 1:600))
  data <- data.frame(IID = rownames(g), y = sin(1:8100))
  expect_cause(null_fit(y ~ 1, data, kinship = as_genome(g)), "memory", "all related")
})

test_that("genetic_pcs() of a few samples are those of prcomp()", {
  g <- s$g[161:200, ]
  g <- withr::with_seed(1, replace(g, row(g) <= 20 & col(g) <= 900, rbinom(18000, 2, 0.6)))
  expected <- prcomp(g)$x[, 1]
  expect_gt(abs(cor(genetic_pcs(g, 2)$PC1, expected)), 0.99)
})

test_that("genetic_pcs() follows ancestry and not a large family", {
  family <- sibships(c(25, rep(1, 175)), rep(0.3, 2000))$g
  withr::local_seed(1)
  drifted <- pmin(pmax(rnorm(2000, 0.3, 0.08), 0.01), 0.99)
  family[121:200, ] <- rbinom(80 * 2000, 2, rep(drifted, each = 80))
  pcs <- genetic_pcs(family, 3)
  expect_named(pcs, c("IID", "PC1", "PC2", "PC3"))
  expect_gt(abs(cor(pcs$PC1, 1:200 > 120)), 0.95)
  family_stands_out <- function(pc) abs(mean(pc[1:25])) > max(abs(pc[-(1:25)]))
  expect_false(any(vapply(pcs[-1], family_stands_out, TRUE)))
  expect_true(any(apply(prcomp(family)$x[, 1:3], 2, family_stands_out)))
  expect_equal(genetic_pcs(family, 3, threads = 1), pcs)
  expect_cause(genetic_pcs(family[1:3, ]), "genotypes", "cannot give")
})

test_that("a scan finds relatives by itself, once, and a checkpoint keeps them", {
  nulls <- list(null_fit(y ~ age, s$data), null_fit(age ~ 1, s$data, robust = FALSE))
  folder <- withr::local_tempdir()
  notes <- capture_messages(found <- scan_sets(genome, genes, nulls, checkpoint = folder))
  expect_match(notes, "Found 180 pairs of relatives")
  expect_length(notes, 1)
  expect_identical(unique(found$Relatives), "found")
  for (kinship in list(find_relatives(genome), genome)) {
    given <- quietly(scan_sets(s$g, genes, null_fit(y ~ age, s$data, kinship = kinship)))
    expect_equal(found$P.value[found$Trait == "y"], given$P.value, tolerance = 1e-6)
  }
  unlink(list.files(folder, "chunk", full.names = TRUE))
  expect_silent(again <- scan_sets(genome, genes, nulls, checkpoint = folder))
  expect_identical(again, found)
  expect_silent(scan_sets(genome, genes, null_fit(y ~ age, s$data, kinship = FALSE)))
})

test_that("one region is not searched, and the summary says so", {
  region <- read_genotypes(plink_files(s$g))
  expect_silent(found <- scan_sets(region, genes, y ~ age, data = s$data))
  expect_output(print(summary(found)), "Relatedness was not checked")
  expect_cause(find_relatives(region), "genotypes", "too little of the genome")
  expect_cause(null_fit(y ~ age, s$data, kinship = region), "genotypes", "too little")
})

test_that("a fam file's pedigree is used where the genotypes cannot tell", {
  bed <- plink_files(s$g[, 1:10])
  writeLines(paste(s$family, s$data$IID, paste0("f", s$family), paste0("m", s$family), 0, -9),
             sub("bed$", "fam", bed))
  expect_message(found <- skat_test(read_genotypes(bed), y ~ age, data = s$data), "pedigree")
  given <- skat_test(s$g[, 1:10], null_fit(y ~ age, s$data, kinship = s$kinship))
  expect_equal(found$P.value, given$P.value, tolerance = 1e-6)
})

test_that("where everyone is related, the GRM leaves the tested chromosome out", {
  s <- sibships(c(70, 60), rep(0.4, 3000))
  genome <- as_genome(s$g)
  sets <- list(first = 1:10, last = 2991:3000)
  expect_message(found <- scan_sets(genome, sets, y ~ age, "skat", data = s$data), "all related")
  dense <- function(set, others) {
    grm <- genetic_kernel(s$g[, others], "grm")
    skat_test(s$g[, set], null_fit(y ~ age, s$data, kinship = grm))$P.value
  }
  expect_ratio(found$P.value, c(dense(1:10, -(1:150)), dense(2991:3000, 1:2850)), 0.01)
})

test_that("a real region yields no false relatives", {
  geno <- read_genotypes(real_data("kg_chr7_CFTR.bed"))
  data <- data.frame(IID = rownames(geno), y = seq_len(nrow(geno)))
  expect_identical(scan_sets(geno, list(a = 1:9), y ~ 1, data = data)$Relatives, "not checked")
})
