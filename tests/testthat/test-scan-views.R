s <- with_effects(study(400, 30), "shared", 0.4)
null <- study_null(s)
halves <- list(a = 1:15, b = 16:30)
maf <- colMeans(s$g) / 2

masked_sets <- function(extra = "") {
  ids <- colnames(s$g)
  gene <- rep(c("a", "b"), each = 15)
  read_sets(text_file(paste(c("a", "b"), 1, 1, tapply(ids, gene, paste, collapse = ","))),
            annotations = text_file(paste(ids, gene, c("lof", "missense", "silent"), extra)),
            masks = list(M1 = "lof", M2 = c("lof", "missense")))
}

test_that("masks, cut-offs and weights equal a test of each by hand", {
  weights <- cbind(1:30, 30:1)
  found <- scan_sets(s$g, masked_sets(paste(weights[, 1], weights[, 2])), null,
                     c("omnibus", "skato"), max_maf = c(0.05, 0.5))
  expect_identical(nrow(found), 32L)
  for (row in split(found, seq_len(32))) {
    kept <- 1:30 %in% halves[[row$Gene]] & 0:29 %% 3 < match(row$Mask, c("M1", "M2"))
    kept <- which(kept & maf <= row$Max.MAF)
    own <- weights[kept, match(row$Weights, c("weight1", "weight2"))]
    alone <- scan_sets(s$g[, kept, drop = FALSE], list(x = seq_along(kept)), null, row$Test, own)
    expect_equal(row$P.value, alone$P.value, tolerance = 1e-6)
  }
  table <- data.frame(id = rev(colnames(s$g)), up = 30:1, down = 1:30)
  expect_equal(scan_sets(s$g, masked_sets(), null, weights = table, max_maf = c(0.05, 0.5))$P.value,
               found$P.value[found$Test == "omnibus"])
})

test_that("combine_sets() gives a gene one p-value, which summaries and plots use", {
  found <- scan_sets(s$g, masked_sets(), null, max_maf = c(1e-4, 0.05, 0.5))
  genes <- combine_sets(found)
  expect_identical(genes$SetID, c("a", "b"))
  expect_identical(genes$N.Combined, c(4L, 4L))
  by_hand <- tapply(found$P.value, found$Gene, function(p) gene_p(na.omit(p)))
  expect_equal(genes$P.value, by_hand, ignore_attr = TRUE)
  expect_equal(combine_sets(genes)$P.value, genes$P.value)
  expect_equal(summary(found)$top$P.Bonferroni, pmin(1, 2 * sort(genes$P.value)))
  expect_identical(nrow(ggplot2::layer_data(plot(found), 3)), 2L)
  expect_identical(combine_sets(found[found$Max.MAF == 1e-4, ])$P.value, c(NA_real_, NA_real_))
  expect_cause(combine_sets(s$data), "argument", "scan_sets")
})

test_that("ACAT-V combines single variants with one burden of the rarest", {
  g <- ref_clean(s$g)
  pooled <- colSums(g) <= 10
  p <- c(apply(g[, !pooled], 2, function(x) burden_test(cbind(x), null)$P.value),
         burden_test(g[, pooled], null)$P.value)
  expect_ratio(scan_sets(g, whole(g), null, "acatv")$P.value, cauchy_p(p, 1), 1e-6)
})

test_that("a matrix of traits equals a null of each, and holds its design once", {
  s$data$many <- withr::with_seed(1, matrix(rnorm(400 * 70), 400))
  s$data$many[1:9, 2] <- NA
  s$data$many[, 3] <- s$data$many[, 3] > 0
  nulls <- quietly(null_fit(many ~ age + sex, s$data))
  found <- quietly(scan_sets(s$g[400:1, ], halves, nulls))
  for (k in c(1:3, 70)) {
    alone <- quietly(scan_sets(s$g, halves, many[, k] ~ age + sex, data = s$data))
    expect_equal(found$P.value[found$Trait == names(nulls)[k]], alone$P.value, tolerance = 1e-6)
  }
  expect_lt(length(serialize(nulls, NULL)), 25 * length(serialize(null, NULL)))
  expect_named(null_fit(cbind(y, age) ~ sex, s$data), c("y", "age"))
})

test_that("paired traits meet their own sets, as one family, each with its own condition", {
  data <- transform(s$data, b = y, a = rev(y))
  lead <- names(which.max(maf))
  found <- scan_sets(s$g, halves, cbind(b, a) ~ age, data = data, paired = TRUE,
                     condition = list(b = lead))
  expect_identical(found$Trait, c("a", "b"))
  expect_equal(found$P.value, c(scan_sets(s$g, halves[1], a ~ age, data = data)$P.value,
                                scan_sets(s$g, halves[2], b ~ age, data = data,
                                          condition = lead)$P.value))
  expect_identical(summary(found)$tests$Tested, 2L)
  expect_cause(scan_sets(s$g, halves, null, paired = TRUE), "sets", "no trait of the same name")
})

test_that("people with no call at a conditioning variant are left out", {
  lead <- which.max(maf)
  g <- replace(s$g, cbind(1:40, lead), NA)
  expect_message(found <- skat_test(g, null, condition = lead), "Left out 40")
  expect_equal(found$P.value, quietly(skat_test(g[-(1:40), ], null, condition = lead))$P.value)
})

test_that("a variant badly called in the cases or the controls alone is dropped", {
  data <- transform(s$data, y = seq_along(y) <= 40)
  g <- s$g[, order(-maf)[1:3]]
  g[1:6, 1] <- g[41:94, 2] <- g[41:46, 3] <- NA
  expect_identical(quietly(set_variants(g, whole(g), y ~ 1, data = data))$Status,
                   c(paste("too many missing calls in", c("cases", "controls")), "used"))
})

test_that("the effect is one allele's under any weights, and a set needs one allele", {
  g <- s$g[, which.max(maf), drop = FALSE]
  effect <- function(weights) unlist(burden_test(g, null, weights)[c("Effect", "SE", "P.value")])
  for (weights in list("beta", "wss", 1e-90)) expect_equal(effect(weights), effect("uniform"))
  g[] <- c(0.9, rep(0, 399))
  expect_identical(burden_test(g, null)$Status, "less than one minor allele")
})

test_that("each row says how its tail was found", {
  expect_identical(unique(scan_sets(s$g, halves, null, all_tests)$Method), "exact")
  found <- quietly(scan_sets(s$g, halves, I(y > 3) ~ 1, all_tests[-5], data = s$data))
  expect_identical(unique(found$Method), "saddlepoint")
})

test_that("SKAT-O holds with more variants than samples", {
  for (seed in 1:10) {
    wide <- study(60, 400, seed)
    expect_identical(skato_test(wide$g, study_null(wide))$Status, "ok")
  }
})

test_that("windows count the variants that have no place", {
  geno <- read_genotypes(plink_files(s$g, chr = rep(0:1, c(3, 27))))
  expect_message(window_sets(geno), "3 variants have no chromosome")
})

test_that("pooled covariates leave CAR as accurate as the dense formula", {
  s <- with_effects(study(1000, 40), "individual", 0.3)
  s$data$pc <- withr::with_seed(1, cbind(s$g[, 1:3] + rnorm(3000), matrix(rnorm(12000), 1000)))
  for (weights in c("beta", "uniform")) {
    dense <- ref_car(ref_clean(s$g), ref_null(s$data$y, cbind(1, s$data$pc)), weights)
    expect_ratio(car_test(s$g, y ~ pc, weights, data = s$data)$P.value, dense, 5e-4)
  }
})
