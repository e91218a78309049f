grouped_data <- function(n = 150) {
  withr::local_seed(1)
  data <- data.frame(x = runif(n, 1, 5), group = rep_len(c("a", "b", "c"), n))
  cbind(data, y = log(data$x) * (data$group == "b") + rnorm(n, sd = 0.1))
}

test_that("predictions keep the order of newdata, with NA for missing inputs", {
  data <- grouped_data()
  fit <- sieve_fit(y ~ poly(x, 2) + group, data)
  new <- data[c(9, 3, 4, 6), c("group", "x")]
  new$x[2] <- new$group[3] <- NA

  expect_equal(predict(fit, new), c(fitted(fit)[9], NA, NA, fitted(fit)[6]))
  expect_identical(predict(fit), fitted(fit))
  expect_identical(predict(sieve_fit(y ~ x, data), data[0, ]), numeric())
})

test_that("unseen levels, absent inputs and stray arguments are errors", {
  fit <- sieve_fit(y ~ x + group, grouped_data())
  expect_error(predict(fit, data.frame(x = 1, group = "d")), "new level",
               class = "genokern_error_data")
  expect_error(predict(fit, data.frame(x = 1)), "group", class = "genokern_error_data")
  expect_error(suppressWarnings(predict(sieve_fit(dist ~ cars$speed, cars), cars[1:3, ])),
               "must be columns", class = "genokern_error_data")
  expect_error(predict(fit, data = grouped_data()), class = "genokern_error_argument")
})

test_that("a fit saved in format 1 still works", {
  fit <- readRDS(test_path("fixtures", "sieve-format-1.rds"))
  new <- data.frame(x = c(1.5, 4), group = c("b", "c"))
  expected <- ref_network(coef(fit, scale = "data"), cbind(new$x, c(1, 0), c(0, 1)))

  expect_equal(predict(fit, new), expected)
  expect_equal(predict(fit, fit$variables), fitted(fit))
  expect_output(print(summary(fit)), "60 rows")
  expect_lt(withr::with_seed(1, sieve_test(fit, "group"))$P.value, 0.05)
  expect_s3_class(plot(fit), "ggplot")
})

test_that("a fit from a later format, or a damaged one, is refused", {
  data <- grouped_data()
  later <- damaged <- sieve_fit(y ~ x, data)
  later$format <- 99L
  damaged$network$output <- 1
  expect_error(predict(later, data), class = "genokern_error_version")
  expect_error(predict(damaged, data), "do not match", class = "genokern_error_argument")
})

test_that("a saved fit leaves behind the function that made it", {
  make <- function(ballast) {
    force(ballast)
    sieve_fit(y ~ x, grouped_data())
  }
  expect_lt(length(serialize(make(numeric(1e6)), NULL)), 5e4)
})

test_that("summaries report the fit", {
  data <- grouped_data()
  fit <- withr::with_seed(1, sieve_fit(y ~ x + group, data, hidden_bound = 9))
  expect_equal(glance(fit)$sigma, 0.1, tolerance = 0.2)
  expect_equal(glance(fit)$r.squared, 1 - var(residuals(fit)) / var(data$y))
  expect_equal(nobs(fit), 150)
  expect_equal(coef(fit)[["unit2:groupb"]], fit$network$hidden["groupb", 2])
  expect_equal(summary(fit)$bounds$bound, c(10 * 150^0.25, 9))
  expect_output(print(fit), "150 rows, 3 input columns, 6 hidden units")
})

test_that("partial effects are mean predictions with one input set", {
  data <- grouped_data()
  fit <- sieve_fit(y ~ log(x) + group, data)
  curves <- plot(fit)$data
  point <- curves[curves$input == "x", ][30, ]
  expect_equal(point$effect, mean(predict(fit, transform(data, x = point$position))))
  expect_equal(curves$effect[curves$level %in% "b"],
               mean(predict(fit, transform(data, group = "b"))))

  split <- plot(fit, by = "group")$data
  expect_equal(split$effect, predict(fit, data.frame(x = split$position, group = split$group)))
  expect_error(plot(fit, inputs = "w"), class = "genokern_error_argument")
})

test_that("the band is the delta method's, and the points are the data", {
  data <- grouped_data()
  fit <- withr::with_seed(1, sieve_fit(y ~ x + group, data))
  scaled <- function(x) scale(x, fit$network$centre[-1], fit$network$scale[-1])
  jacobian <- function(x) {
    at <- function(j, step) ref_network(coef(fit) + step * (seq_along(coef(fit)) == j), scaled(x))
    sapply(seq_along(coef(fit)), function(j) (at(j, 1e-5) - at(j, -1e-5)) / 2e-5)
  }
  hessian <- crossprod(jacobian(fit$x)) + diag(fit$decay * (seq_along(coef(fit)) > 1))
  point <- plot(fit)$data[30, ]
  slope <- colMeans(jacobian(cbind(point$position, fit$x[, -1])))
  error <- glance(fit)$sigma * sqrt(sum(slope * solve(hessian, slope)))
  expect_equal(c(point$low, point$high) - point$effect, qt(c(0.025, 0.975), 150 - fit$edf) * error,
               tolerance = 1e-5)

  points <- ggplot2::layer_data(plot(sieve_fit(dist ~ speed, cars)), 1)
  expect_equal(points[c("x", "y")], cars, ignore_attr = TRUE)
  published <- quietly(sieve_fit(y ~ x, data, "subgradient", control = list(iterations = 50)))
  expect_true(all(is.na(ggplot2::ggplot_build(plot(published))$plot$data$low)))
})

test_that("every kind of input can be drawn", {
  data <- grouped_data()
  data$g <- cbind(rs1 = rep_len(0:2, 150)[order(data$x)], rs2 = rep_len(0:1, 150))
  data$flag <- data$x > 2
  panels <- function(formula, ...) {
    nrow(ggplot2::ggplot_build(plot(sieve_fit(formula, data), ...))$layout$layout)
  }
  expect_equal(panels(y ~ x), 1)
  expect_equal(panels(y ~ group), 1)
  expect_equal(panels(y ~ x + flag - flag), 1)
  expect_equal(panels(y ~ g + flag + x, by = "x"), 3)
  expect_equal(panels(y ~ g + x, inputs = "grs2"), 1)
})

test_that("the columns of a matrix input are matched by name", {
  cohort <- kernel_cohort()
  data <- cohort$data
  data$g <- cohort$g[, 1:3]
  fit <- withr::with_seed(1, sieve_fit(y ~ g, data))
  data$g <- cohort$g[, 3:1]
  expect_equal(predict(fit, data), fitted(fit))
  data$g <- cohort$g[, 2:4]
  expect_error(predict(fit, data), "gv2", class = "genokern_error_data")
})

test_that("axes mark only whole genotypes, and no positions for a factor", {
  withr::local_seed(20)
  data <- data.frame(snp = rbinom(80, 2, 0.5), x = runif(80), f = c("a", "b"), y = rnorm(80))
  panels <- ggplot2::ggplot_build(plot(sieve_fit(y ~ snp + x + f, data)))$layout$panel_params
  breaks <- lapply(panels, function(panel) as.double(stats::na.omit(panel$x$breaks)))
  expect_equal(breaks[[1]], 0:2)
  expect_true(any(breaks[[2]] %% 1 != 0))
  expect_length(breaks[[3]], 0)
})
