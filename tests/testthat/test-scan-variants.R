s <- with_effects(study(300, maf = c(0.3, 0.1, 0.02, 0.7, 0.2, 0)), "shared", 0.3, "uniform")
geno <- read_genotypes(plink_files(s$g, chr = c(1, 1, 2, 2, 1, 1)))

test_that("single variants are lm()'s, for the minor allele", {
  found <- scan_variants(geno, study_null(s, FALSE))
  expect_named(found[1:11], c("ID", "Chr", "Pos", "Allele", "Other", "Frequency", "MAC", "N",
                              "Effect", "SE", "P.value"))
  expect_identical(found$Allele[1:4], c("A", "A", "A", "G"))
  expect_identical(found$Status[5:6], c("ok", "no variation"))
  slope <- function(g) coef(summary(lm(y ~ g + age + sex, s$data)))["g", -3]
  expect_ratio(t(found[1:5, c("Effect", "SE", "P.value")]), apply(ref_clean(s$g), 2, slope), 1e-8)
  expect_identical(scan_variants(s$g, study_null(s, FALSE), threads = 1)$P.value, found$P.value)
})

test_that("several traits and kinds of null equal a scan of each", {
  s$data$gappy <- replace(s$data$y, 1:30, NA)
  nulls <- quietly(list(ill = null_fit(I(y > 3) ~ age, s$data), gappy = null_fit(gappy ~ 1, s$data),
                        y = study_null(s)))
  found <- quietly(scan_variants(geno, nulls))
  for (name in names(nulls)) {
    expect_equal(found[found$Trait == name, ], quietly(scan_variants(geno, nulls[name])),
                 ignore_attr = TRUE)
  }
  logistic <- coef(summary(glm(y > 3 ~ s$g[, 1] + age, binomial, s$data)))[2, 1:2]
  expect_ratio(unlist(found[1, c("Effect", "SE")]), logistic, 0.1)
  expect_identical(summary(found)$tests$Tested, rep(5L, 3))
  expect_identical(nrow(ggplot2::layer_data(plot(found, "manhattan"), 2)), 15L)
})

test_that("explain_set() gives each variant's carriers, and the set's p-value without it", {
  null <- quietly(null_fit(I(y > 3) ~ age, s$data))
  hit <- explain_set(geno, colnames(s$g), null)
  expect_equal(hit$result$P.value, omnibus_test(s$g, null)$P.value)
  without <- vapply(1:5, function(k) omnibus_test(s$g[, -k], null)$P.value, 0)
  expect_equal(hit$variants$P.Without, c(without, NA))
  carries <- ref_clean(s$g) > 0
  expect_equal(hit$variants$Case.Carriers[1:5], colSums(carries[s$data$y > 3, ]),
               ignore_attr = TRUE)
  expect_identical(hit$carriers$IID[hit$carriers$ID == "v4"], names(which(carries[, 4])))
  burden <- burden_test(s$g, null)
  expect_equal(log(hit$effect$Odds.High), burden$Effect + 1.959964 * burden$SE, tolerance = 1e-6)
  expect_output(print(hit), "Odds ratio of one allele")
  expect_identical(nrow(ggplot2::layer_data(plot(hit), 3)), 5L)
  expect_identical(explain_set(s$g, 1, study_null(s))$variants$P.Without, NA_real_)
  expect_cause(explain_set(geno, list(a = 1, b = 2), null), "sets", "one set")
})

test_that("hundreds of common variants with gaps, which are summed by tables, are lm()'s", {
  many <- study(4133, maf = rep(c(0.3, 0.7, 0.15, 0.01), 80))
  g <- with_gaps(many$g, 0.02)
  residuals <- qr.resid(qr(cbind(1, many$data$age, many$data$sex)),
                        cbind(many$data$y, ref_clean(g)))
  found <- scan_variants(g, study_null(many, FALSE))
  expect_ratio(found$Effect, colSums(residuals[, 1] * residuals[, -1]) / colSums(residuals[, -1]^2),
               1e-8)
})
