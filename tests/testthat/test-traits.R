rare <- study(600, maf = rep(c(0.002, 0.005), 15))
staged <- function(s, cuts = c(0.7, 0.88, 0.97)) {
  transform(s$data, y = findInterval(s$data$y, quantile(s$data$y, cuts)) + 1)
}
trait_p <- function(formula, data, tests = all_tests, g = rare$g) {
  quietly(scan_sets(g, whole(g), formula, tests, data = data))$P.value
}

test_that("the burden and CAR of a tied trait match the dense latent model", {
  for (kind in c("burden", "individual")) {
    for (size in c(0, 0.3, 0.8)) {
      data <- staged(with_effects(rare, kind, size))
      null <- ref_latent_null(data$y, cbind(1, scale(data$age), scale(data$sex)))
      dense <- c(ref_latent_burden(ref_clean(rare$g), null),
                 ref_latent_car(ref_clean(rare$g), null))
      expect_ratio(trait_p(y ~ age + sex, data, c("burden", "car")), dense, 0.1)
    }
  }
})

test_that("no kind of trait depends on the samples' names or order", {
  data <- staged(with_effects(rare, "burden", 0.4))
  data$zeros <- (data$y > 1) * data$age
  data$time <- survival::Surv(round(data$age), data$y > 1)
  withr::local_seed(1)
  shuffled <- sample(600)
  renamed <- transform(data, IID = paste0("other", shuffled))
  g <- `rownames<-`(rare$g, renamed$IID)[shuffled, ]
  for (formula in c(y ~ sex, zeros ~ sex, time ~ sex)) {
    expect_equal(trait_p(formula, renamed[sample(600), ], g = g), trait_p(formula, data),
                 tolerance = 1e-6)
  }
  expect_equal(trait_p(ordered(y) ~ sex, data), trait_p(exp(y) ~ sex, data))
})

test_that("SKAT of a tied trait matches a permutation test", {
  data <- staged(with_effects(rare, "shared", 0.25), c(0.85, 0.95))
  null <- null_fit(y ~ 1, data)
  g <- ref_clean(rare$g)
  z <- g * rep(sqrt(ref_omega(g, "beta")), each = 600)
  carriers <- rowSums(g) > 0
  e <- residuals(null)
  draws <- withr::with_seed(1, replicate(1e5, sample(e, sum(carriers))))
  exact <- mean(colSums(crossprod(z[carriers, ], draws)^2) >= sum(crossprod(z, e)^2))
  expect_lt(exact, 0.01)
  expect_lt(abs(log(skat_test(rare$g, null)$P.value / exact)), log(1.6))
})

test_that("a time to event gives Cox's slopes and score test", {
  s <- with_effects(study(800, maf = c(0.2, 0.3)), "burden", 0.15, "uniform")
  data <- transform(s$data, time = pmin(exp(-y), 0.05), event = exp(-y) < 0.05,
                    count = rowSums(s$g))
  null <- null_fit(survival::Surv(time, event) ~ age + sex, data)
  cox <- survival::coxph(survival::Surv(time, event) ~ age + sex, data, ties = "breslow")
  expect_equal(coef(null), coef(cox), tolerance = 1e-5)
  with_count <- coef(summary(update(cox, . ~ . + count)))["count", ]
  found <- burden_test(s$g, null, "uniform")
  expect_ratio(c(found$Effect, found$SE, qnorm(found$P.value / 2, lower.tail = FALSE)),
               with_count[c("coef", "se(coef)", "z")], 0.15)
})

test_that("an offset is taken on each model's own scale", {
  data <- transform(rare$data, ill = y > 2.5, shift = age / 20)
  expect_equal(trait_p(y ~ sex + offset(shift), data), trait_p(I(y - shift) ~ sex, data))
  null <- quietly(null_fit(ill ~ sex + offset(shift), data))
  expect_equal(residuals(null),
               residuals(glm(ill ~ sex + offset(shift), binomial, data), "response"),
               ignore_attr = TRUE, tolerance = 1e-6)
  cox <- survival::Surv(exp(-y), ill) ~ sex + offset(shift)
  expect_equal(coef(null_fit(cox, data)), coef(survival::coxph(cox, data)), tolerance = 1e-5)
  stages <- function(formula) coef(null_fit(formula, staged(list(data = data), 1:2 / 3)))
  expect_equal(stages(ordered(y) ~ sex + offset(sex)) + 1, stages(ordered(y) ~ sex),
               tolerance = 1e-3)
})

test_that("rounding keeps the normal model, and many ties take the latent one", {
  model <- function(y) glance(null_fit(y ~ 1, data.frame(y)))$model
  expect_identical(model(round(rare$data$y, 1)), "quantitative")
  expect_identical(model(round(rare$data$y)), "tied")
  expect_s3_class(ggplot2::ggplot_build(plot(null_fit(y ~ age, staged(rare)))), "ggplot_built")
})

test_that("0, 1 and 2 are refused with the cures, which work", {
  data <- transform(rare$data, y = rep(0:2, 200))
  expect_cause(null_fit(y ~ 1, data), "data", "PLINK", "ordered", "NA")
  expect_cause(null_fit(cbind(age, y) ~ 1, data), "data", "PLINK")
  expect_cause(knn_fit(y ~ 1, data, rare$g), "data", "PLINK")
  expect_cause(sieve_fit(y ~ age, data), "data", "PLINK")
  expect_identical(glance(null_fit(ordered(y) ~ 1, data))$model, "ordered")
  expect_identical(glance(null_fit(I(y) ~ 1, data))$model, "tied")
})

test_that("control labels mark the controls, and the table records the case", {
  for (labels in list(c("AD", "CN"), c("asthma", "Control"), c("Healthy", "ill"),
                      c("no", "maybe"))) {
    found <- quietly(burden_test(rare$g, y ~ 1, data = transform(rare$data, y = labels)))
    expect_true(found$Case %in% c("AD", "asthma", "ill", "maybe"))
    expect_true(found$Robust)
  }
})

test_that("too few cases are refused, and many covariates keep the size", {
  expect_cause(null_fit(I(seq_along(y) <= 4) ~ 1, rare$data), "data", "too few cases")
  s <- study(500, maf = rep(c(0.004, 0.02), 500))
  withr::local_seed(1)
  p <- replicate(20, {
    data <- data.frame(IID = s$data$IID, y = sample(500) <= 50,
                       site = factor(sample(40, 500, TRUE)))
    data$pc <- matrix(rnorm(500 * 20), 500)
    quietly(scan_sets(s$g, split(1:1000, rep(1:50, 20)), y ~ site + pc, "skat",
                      data = data))$P.value
  })
  expect_lt(mean(p < 0.05), 0.05 + 2 * sqrt(0.05 / length(p)))
})
