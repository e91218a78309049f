test_that("residuals match the dense recipe, robust or not", {
  s <- study()
  s$data$y <- exp(s$data$y)
  for (robust in c(TRUE, FALSE)) {
    expect_equal(unname(residuals(study_null(s, robust))), oracle_null(s, robust)$resid,
                 tolerance = 1e-6)
  }
  expect_equal(coef(study_null(s)), coef(lm(y ~ age + sex, s$data)))
})

test_that("tied values share a residual, whatever the row order and the seed", {
  s <- study()
  for (y in list(pmax(round(s$data$y), 2), round(s$data$y, 1))) {
    s$data$y <- y
    set.seed(1)
    first <- residuals(null_fit(y ~ 1, s$data))
    set.seed(2)
    state <- .Random.seed
    expect_identical(residuals(null_fit(y ~ 1, s$data[200:1, ]))[names(first)], first)
    expect_identical(.Random.seed, state)
    expect_equal(unname(first), unname(first[match(y, y)]))
  }
})

test_that("a covariate level with one sample changes nothing for the others", {
  s <- study()
  s$data$site <- c("alone", rep(c("a", "b"), length.out = 199))
  with_it <- residuals(null_fit(y ~ age + site, s$data))
  expect_equal(with_it[[1]], 0)
  expect_equal(with_it[-1], residuals(null_fit(y ~ age + site, s$data[-1, ])), tolerance = 1e-6)
  expect_identical(car_test(s$g, y ~ age + site, data = s$data)$Status, "ok")
})

test_that("aliased covariates are dropped by name", {
  s <- study()
  s$data$months <- 12 * s$data$age
  expect_message(null <- null_fit(y ~ age + months + sex, s$data), "months")
  expect_equal(car_test(s$g, null), car_test(s$g, study_null(s)))
})

test_that("the null is refitted on the samples that have genotypes", {
  s <- study()
  s$data$y[3] <- NA
  g <- s$g[c(150:1), ]
  expect_message(result <- car_test(g, study_null(s)), "Using 149 samples")
  kept <- setdiff(150:1, 3)
  expect_equal(result, car_test(s$g[kept, ], y ~ age + sex, data = s$data[kept, ]))
})

test_that("every coding of a case-control trait gives one model, and names the case", {
  s <- study()
  ill <- s$data$y > 3
  fit <- function(y, ...) null_fit(y ~ age, data.frame(IID = s$data$IID, age = s$data$age, y), ...)
  expect_message(null <- fit(ill), "cases \\(\"TRUE\"\\)")
  model <- glm(ill ~ s$data$age, family = binomial, control = list(epsilon = 1e-12))
  expect_equal(residuals(null), residuals(model, "response"), ignore_attr = TRUE, tolerance = 1e-8)
  codings <- list(+ill, 1 + ill, factor(ill, labels = c("well", "ill")),
                  ifelse(ill, "Case", "Control"))
  for (y in codings) expect_identical(quietly(fit(y))$fit, null$fit)
  expect_identical(quietly(fit(ifelse(ill, "AD", "CN"), case = "AD"))$fit, null$fit)
})

test_that("traits that cannot be tested get an error that names the cause", {
  d <- study()$data
  expect_error(null_fit(I(0 * y) ~ age, d), "constant", class = "genokern_error_data")
  expect_error(null_fit(I(2 * age) ~ age, d), "determine the trait", class = "genokern_error_data")
  expect_error(null_fit(IID ~ age, d), "must be numeric", class = "genokern_error_data")
  expect_error(null_fit(y ~ age, d[1:4, ]), "too few", class = "genokern_error_data")
  expect_error(null_fit(y ~ 0 + age, d), "intercept", class = "genokern_error_argument")
  expect_error(quietly(null_fit(I(age > 70) ~ age, d)), "separate", class = "genokern_error_data")
  expect_error(null_fit(y ~ age, d[c(1, 1:50), ]), "duplicated", class = "genokern_error_samples")
})

test_that("a saved null works, and one from a later format is refused", {
  s <- study()
  null <- unserialize(serialize(study_null(s), NULL))
  expect_identical(car_test(s$g, null), car_test(s$g, study_null(s)))
  expect_output(print(null), "200 samples; quantitative; robust")
  expect_identical(glance(null)$df.residual, 197L)
  expect_s3_class(ggplot2::ggplot_build(plot(null)), "ggplot_built")
  null$format <- null$format + 1L
  expect_error(car_test(s$g, null), "newer", class = "genokern_error_version")
})

test_that("predictions are lm()'s, and a -9 among a few new rows is refused", {
  d <- study()$data
  null <- null_fit(y ~ age + sex, d)
  expect_equal(predict(null, d[1:3, ]), unname(predict(lm(y ~ age + sex, d), d[1:3, ])))
  expect_equal(fitted(null), unname(fitted(lm(y ~ age + sex, d))))
  expect_error(predict(null, data.frame(age = -9, sex = 1)), "-9", class = "genokern_error_data")
})

test_that("what a formula would silently misread is refused", {
  d <- study()$data
  expect_error(null_fit(y ~ age + (1 | sex), d), "random", class = "genokern_error_argument")
  expect_identical(nobs(null_fit(y ~ I(age > 70 | sex == 1), d)), 200L)
  d$big <- structure(d$age, class = "integer64")
  expect_error(null_fit(y ~ big, d), "integer64", class = "genokern_error_data")
})
