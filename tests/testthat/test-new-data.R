cohort <- kernel_cohort(n = 150)
people <- transform(cohort$data, site = rep(c("a", "b", "c"), 50))
old <- people[1:100, ]
training <- cohort$g[1:100, ]
new <- people[101:150, ]

test_that("summaries in a formula keep their training values", {
  for (term in c("I(age - mean(age))", "I((age - mean(age)) / sd(age))", "scale(age)",
                 "I(2 * scale(age))", "poly(age - median(age), 1)", "I(age / max(age))")) {
    fit <- knn_fit(reformulate(term, "y"), old, training, degree = 1)
    expected <- predict(knn_fit(y ~ age, old, training, degree = 1), new, cohort$g)
    expect_equal(predict(fit, new, cohort$g), expected, tolerance = 1e-6)
    expect_equal(predict(fit, new[7, ], cohort$g), expected[7], tolerance = 1e-6)
  }
})

test_that("terms that stand alone match lm() on fixed numbers", {
  breaks <- quantile(old$age, 1:2 / 3)
  ours <- y ~ cut(age, c(0, quantile(age, 1:2 / 3), 200)) + relevel(factor(site), "b") +
    splines::ns(age, 3) + sapply(age, function(age) max(age, 70))
  theirs <- y ~ cut(age, c(0, breaks, 200)) + site + splines::ns(age, 3) + pmax(age, 70)
  expect_equal(unname(predict(null_fit(ours, old), new[1:6, ])),
               unname(predict(lm(theirs, old), new[1:6, ])))
})

test_that("a term that depends on the other rows is fitted, but not predicted from", {
  for (term in c("rank(age)", "ave(age, site)", "cut(age, 3, labels = FALSE)",
                 "as.numeric(factor(site))", "(function(x) x - mean(x))(age)")) {
    fit <- knn_fit(reformulate(term, "y"), old, training, degree = 1)
    expect_length(predict(fit), 100)
    expect_error(predict(fit, new[1, ], cohort$g), substr(term, 1, 9), fixed = TRUE,
                 class = "genokern_error_data")
  }
})

test_that("a fit saved without fixed summaries is judged on the new rows", {
  saved <- function(formula) {
    fit <- knn_fit(formula, old, training, degree = 1)
    fit$design$terms <- delete.response(terms(model.frame(formula, old)))
    fit
  }
  expect_error(predict(saved(y ~ I(age - mean(age))), new[1, ], cohort$g), "mean(age)",
               fixed = TRUE, class = "genokern_error_data")
  formula <- y ~ poly(age, 2) + log(age) + factor(site)
  expect_identical(predict(saved(formula), new[1, ], cohort$g),
                   predict(knn_fit(formula, old, training, degree = 1), new[1, ], cohort$g))
})
