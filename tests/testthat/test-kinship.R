s <- with_effects(sibships(), "shared", 0.3)
related_p <- function(kinship, tests = c("skat", "burden", "car"), data = s$data, ...) {
  null <- quietly(null_fit(y ~ age + sex, data, kinship = kinship, ...))
  quietly(scan_sets(s$g, whole(s$g), null, tests))$P.value
}

test_that("a given kinship matches the dense mixed model", {
  g <- ref_clean(s$g)
  for (robust in c(TRUE, FALSE)) {
    null <- ref_related_null(s$data$y, cbind(1, s$data$age, s$data$sex), s$kinship, robust)
    dense <- c(ref_related_skat(g, null), ref_related_skat(g, null, rho = 1),
               ref_related_car(g, null))
    expect_ratio(related_p(s$kinship, robust = robust), dense, 0.005)
    fit <- null_fit(y ~ age + sex, s$data, robust = robust, kinship = s$kinship)
    expect_equal(glance(fit)$kinship.share, null$h, tolerance = 1e-4)
  }
})

# bench/compare-skat.R writes the file.
test_that("the published test is SKAT's emmaX, and the share is gaston's", {
  recorded <- read.csv(test_path("fixtures", "mixed-models.csv"))
  found <- vapply(peer_sibships(), function(s) {
    null <- null_fit(y ~ age + sex, s$data, robust = FALSE, kinship = s$kinship)
    c(skat_test(s$g, null)$P.value, glance(null)$kinship.share)
  }, numeric(2))
  expect_ratio(found[1, ], recorded$P.value, 0.005)
  expect_equal(found[2, ], recorded$Share, tolerance = 1e-3)
})

test_that("every form of a kinship gives the same tests", {
  expected <- related_p(s$kinship)
  pairs <- sibling_pairs(s)
  kin0 <- text_file(c("#FID1\tID1\tFID2\tID2\tNSNP\tKINSHIP", "s1\ts1\ts200\ts200\t9\t-0.02",
                      with(pairs, paste(ID1, ID1, ID2, ID2, 9, Kinship, sep = "\t"))), "a.kin0")
  stem <- new_path("a")
  writeLines(paste(s$data$IID, s$data$IID), paste0(stem, ".grm.id"))
  at <- which(s$kinship > 0 & lower.tri(s$kinship, TRUE), arr.ind = TRUE)
  writeLines(paste(at[, 1] - 1, at[, 2] - 1, s$kinship[at]), paste0(stem, ".grm.sp"))
  writeBin(s$kinship[upper.tri(s$kinship, TRUE)], paste0(stem, ".grm.bin"), size = 4)
  strangers <- rbind(pairs, data.frame(ID1 = "s1", ID2 = "elsewhere", Kinship = 0.25))
  forms <- list(pairs, rbind(pairs, pairs[c(2, 1, 3)] |> setNames(names(pairs))), strangers, kin0,
                s$kinship / 2, s$kinship[200:1, 200:1], Matrix::Matrix(s$kinship, sparse = TRUE),
                paste0(stem, ".grm.sp"), paste0(stem, ".grm.bin"))
  for (kinship in forms) expect_equal(related_p(kinship), expected, tolerance = 1e-6)
  expect_equal(related_p(pairs, data = s$data[200:1, ]), expected, tolerance = 1e-6)
  expect_identical(related_p(pairs[0, ]), related_p(FALSE))
  expect_identical(related_p(NULL), related_p(FALSE))
})

test_that("twins and an indefinite kinship work, and a bad one names its fault", {
  twins <- replace(sibling_pairs(s), "Kinship", 0.5)
  indefinite <- twins[-1, ]
  for (kinship in list(twins, indefinite)) {
    expect_true(all(related_p(kinship, all_tests) > 0))
  }
  expect_cause(related_p(data.frame(ID1 = "a", ID2 = "b", Kinship = 0.25)), "samples", "None of")
  expect_cause(related_p(twins[1:2]), "argument", "Kinship")
  expect_cause(related_p(replace(s$kinship, 2, 0)), "kernel", "symmetric")
  expect_cause(related_p(TRUE), "argument", "kinship")
})

test_that("a kinship takes the inflation out of every kind of trait", {
  s <- sibships(rep(6, 100), rep(0.3, 1500))
  latent <- withr::with_seed(1, rnorm(100)[s$family] + rnorm(600))
  traits <- list(latent, latent > 0.5, ordered(findInterval(latent, 0:2)),
                 survival::Surv(pmin(exp(-latent), 1), latent > 0))
  for (y in traits) {
    s$data$y <- y
    lambda <- function(kinship) {
      null <- quietly(null_fit(y ~ age, s$data, kinship = kinship))
      genomic_inflation(scan_variants(s$g, null))$Lambda
    }
    expect_gt(lambda(FALSE), 1.4)
    expect_equal(lambda(s$kinship), 1, tolerance = 0.2)
  }
})
