cohort <- kernel_cohort(n = 150)
train <- 1:110
fit_on <- function(genotypes = cohort$g, ..., data = cohort$data[train, ]) {
  quietly(knn_fit(y ~ age, data, genotypes, ...)) # nolint: object_usage_linter.
}

test_that("terms and predictions match the reference for every kind of input", {
  g <- cohort$g
  product <- ref_kernel_product(g)
  cases <- list(
    list("product", 3, list(product)),
    list(c("covariance", "ibs"), 2, list(ref_kernel_covariance(g), ref_kernel_ibs(g))),
    list(list(a = 1:5, b = c("v6", "v9")), 2,
         lapply(list(g[, 1:5], g[, c(6, 9)]), ref_kernel_product)),
    list(list(kernel_input("gaussian", bandwidth = 2), ready = product), 1,
         list(ref_kernel_gaussian(g, 2, train), product))
  )
  for (case in cases) {
    for (basis in c("centred", "published")) {
      terms <- if (basis == "centred") {
        ref_default_basis(case[[3]], case[[2]], train)
      } else {
        ref_expand_basis(case[[3]], case[[2]])
      }
      fit <- fit_on(input = case[[1]], degree = case[[2]], basis = basis, method = "minque")
      expected <- ref_minque_literal(ref_subset_basis(terms, train), cohort$y[train],
                                     cohort$x[train, ])
      expect_equal(fit$theta, unname(expected$theta), tolerance = 1e-8)
      expect_near(predict(fit, cohort$data[-train, ], g),
                  ref_held_out(terms, fit$theta, train, cohort), 1e-8)
    }
  }
  expect_identical(tidy(fit_on(input = list(a = 1:5, b = 6:9)))$term,
                   c("a", "b", "a^2", "a:b", "b^2", "residual"))
})

test_that("standard errors of predictions follow the mixed-model formula", {
  fit <- fit_on()
  basis <- ref_default_basis(list(ref_kernel_product(cohort$g)), 2, train)
  g <- ref_weighted_sum(basis, fit$theta[1:2])
  x <- cohort$x
  # Kriging: the error variance of the best linear unbiased predictor.
  system <- rbind(cbind(g[train, train] + fit$theta[3] * diag(110), x[train, ]),
                  cbind(t(x[train, ]), 0, 0))
  right <- rbind(g[train, -train], t(x[-train, ]))
  expected <- sqrt(diag(g)[-train] - colSums(right * solve(system, right)))
  expect_near(predict(fit, cohort$data[-train, ], cohort$g, se.fit = TRUE)$se.fit, expected, 1e-9)
  ready <- fit_on(NULL, input = genetic_kernel(cohort$g))
  expect_near(predict(ready, cohort$data[-train, ], se.fit = TRUE)$se.fit, expected, 1e-7)
  expect_near(predict(fit), fitted(fit), 1e-10)
})

test_that("ready kernels predict from a block between new and training samples", {
  fit <- fit_on(NULL, input = genetic_kernel(cohort$g[train, ], "grm"))
  block <- genetic_kernel(cohort$g[-train, ], "grm", reference = cohort$g[train, ])
  new <- cohort$data[-train, ]
  expect_near(predict(fit, new, kernels = block[40:1, 110:1]),
              predict(fit_on(input = "grm"), new, cohort$g), 1e-7)
  expect_error(predict(fit, new, kernels = block[, -1]), class = "genokern_error_kernel")
  expect_error(predict(fit, new, kernels = block, se.fit = TRUE), class = "genokern_error_kernel")
  expect_error(predict(fit, new, kernels = replace(block, 1, NA)), class = "genokern_error_kernel")
})

test_that("a prediction depends on neither company, row order, variant order nor allele order", {
  g <- with_gaps(cohort$g)
  first <- rep(c("A", "C", "A", "AT", "G"), 5)
  second <- rep(c("T", "G", "G", "A", "C"), 5)
  input <- list("covariance", "grm", kernel_input("ibs", coding = "dominant", weights = "wss"))
  fit <- fit_on(counts_as_bed(g[train, ], first, second), input = input, method = "vls")
  new <- cohort$data[-train, ]
  expected <- predict(fit, new, counts_as_bed(g, first, second))

  swap <- seq_len(25) %% 2 == 0
  g[, swap] <- 2L - g[, swap]
  other <- counts_as_bed(g[150:1, 25:1], rev(ifelse(swap, second, first)),
                         tolower(rev(ifelse(swap, first, second))), 25:1)
  expect_near(predict(fit, new, other), expected, 1e-12)
  expect_near(predict(fit, new[40:1, ], other), rev(expected), 1e-12)
  expect_near(predict(fit, new[7, ], other), expected[7], 1e-12)
  withr::local_options(genokern.memory = 1000)
  expect_near(predict(fit, new, other), expected, 1e-12)
})

test_that("variants that share an ID, lack one, or list one allele are matched by letter", {
  g <- cohort$g
  colnames(g)[1:4] <- c("multi", "multi", ".", ".")
  first <- c("A", "C", rep("A", 23))
  second <- replace(rep("G", 25), 8, "A")
  fit <- fit_on(counts_as_bed(g, first, second))
  person <- g[111, , drop = FALSE]
  person[, 5:7] <- c(0L, 2L, 0L)
  expected <- predict(fit, cohort$data[111, ], counts_as_bed(person, first, second))
  first[5:7] <- c("0", "A", "G")
  second[5:7] <- c("G", "A", "G")
  person[, 5:7] <- c(0L, 0L, 2L)
  alone <- counts_as_bed(person[, 25:1, drop = FALSE], rev(first), rev(second), 25:1)
  expect_near(expect_silent(predict(fit, cohort$data[111, ], alone)), expected, 1e-12)

  colnames(g)[1:4] <- c("twin", "twin", "v3", "v4")
  pos <- c(1, 1, 3:25)
  expect_message(fit <- knn_fit(y ~ age, cohort$data, counts_as_bed(g, pos = pos)), "2 variants")
  reversed <- counts_as_bed(g[, 25:1], pos = rev(pos))
  expect_near(predict(fit, cohort$data, reversed), fitted(fit), 1e-10)
})

test_that("what cannot be matched is counted, and too much of it is refused", {
  fit <- fit_on(counts_as_bed(cohort$g))
  new <- cohort$data[-train, ]
  fewer <- counts_as_bed(cohort$g[, -(1:2)], c("C", rep("A", 22)), c("T", rep("G", 22)))
  expect_message(predicted <- predict(fit, new, fewer), "22 of 25.*2 absent, 1 with other")
  from_matrix <- function(g, ...) predict(fit, new, g, alleles = rep("A", ncol(g)), ...)
  expect_near(predicted, from_matrix(replace(cohort$g, 1:450, NA)), 1e-12)
  expect_cause(from_matrix(cohort$g[, 1:10]), "variants", "too few")
  expect_cause(from_matrix(`colnames<-`(cohort$g[, -1], NULL)), "variants", "without IDs")
  expect_length(quietly(from_matrix(cohort$g[, 1:10], min_matched = 0.3)), 40)
  expect_cause(predict(fit_on(), new, 2L - cohort$g), "variants", "other allele")

  new$age[2] <- NA
  expect_message(predicted <- from_matrix(cohort$g[-150, ]), "2 of 40")
  expect_identical(which(is.na(predicted)), c(s112 = 2L, s150 = 40L))
  expect_error(predict(fit, new), class = "genokern_error_argument")
  expect_error(predict(fit, new_data = new), class = "genokern_error_argument")
})

test_that("a saved fit predicts in a new session, without its files", {
  skip_if_not_installed("callr")
  fit <- local(fit_on(counts_as_bed(cohort$g[train, ])))
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  there <- callr::r(function(path, ...) {
    loadNamespace("genokern")
    predict(readRDS(path), ...)
  }, list(path, cohort$data, cohort$g, check_alleles = FALSE))
  expect_identical(there, predict(fit, cohort$data, cohort$g, check_alleles = FALSE))
})

test_that("fits of every earlier format open, and those of a later one are refused", {
  for (path in list.files(test_path("fixtures"), "^knn-format", full.names = TRUE)) {
    saved <- readRDS(path)
    expect_equal(predict(saved$fit, saved$newdata, saved$genotypes, se.fit = TRUE,
                         check_alleles = FALSE), saved$predicted, ignore_attr = "names")
    expect_equal(quietly(cross_validate(saved$fit, "loo"))$mse, saved$mse, tolerance = 1e-5)
    expect_output(print(saved$fit), "network")
  }
  expect_identical(saved$fit$format, fit_on()$format)
  saved$fit$format <- saved$fit$format + 1L
  expect_error(predict(saved$fit), class = "genokern_error_version")
})

test_that("the iterative route agrees with the dense one, whatever the threads", {
  case <- kernel_cohort(n = 700, m = 40)
  fit_by <- function(...) {
    set.seed(1)
    knn_fit(y ~ age, case$data[1:660, ], with_gaps(case$g), input = list("grm", 1:5),
            batch_size = 165, ...)
  }
  withr::local_preserve_seed()
  dense <- quietly(fit_by())
  predicted <- predict(dense, case$data[661:700, ], case$g, se.fit = TRUE)
  withr::local_options(genokern.memory = 4e6)
  expect_message(expect_message(fit <- fit_by(threads = 2), "iterative route"), "Using")
  expect_equal(tidy(fit), tidy(dense), tolerance = 1e-7)
  expect_equal(predict(fit, case$data[661:700, ], case$g, se.fit = TRUE), predicted,
               tolerance = 1e-7)
  expect_identical(quietly(fit_by(threads = 1)), fit)
  expect_error(knn_test(fit), class = "genokern_error_memory")
})

test_that("the memory budget chooses the route and its batches, or refuses", {
  case <- kernel_cohort(n = 900)
  withr::local_options(genokern.memory = 5e6)
  expect_message(fit <- knn_fit(y ~ age, case$data, case$g), "budget is 5 MB")
  expect_identical(glance(fit)$route, "iterative")
  expect_identical(glance(fit)$batches, 4L)
  expect_lt(cross_validate(fit, 2)$mse[3], 0.5 * var(case$y))
  expect_error(cross_validate(fit, "loo"), class = "genokern_error_memory")
  expect_error(fit_on(case$g, data = case$data, control = list(route = "dense")),
               class = "genokern_error_memory")
  options(genokern.memory = 1e5)
  expect_error(knn_fit(y ~ age, case$data, case$g), class = "genokern_error_memory")
  options(genokern.memory = "lots")
  expect_error(knn_fit(y ~ age, case$data, case$g), class = "genokern_error_argument")
})

test_that("batches and folds give the same results on future workers", {
  skip_if_not_installed("future")
  run <- function(route) {
    withr::local_seed(1)
    fit <- fit_on(batch_size = 40, epochs = 2, control = list(route = route))
    list(tidy(fit), cross_validate(fit, 3))
  }
  expected <- lapply(c("dense", "iterative"), run)
  plan <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(plan))
  expect_equal(lapply(c("dense", "iterative"), run), expected, tolerance = 1e-10)
})

test_that("models without covariates or IDs, and with sets as inputs, fit", {
  g <- unname(cohort$g)
  fit <- knn_fit(y ~ 1, cohort$data["y"], g)
  expect_near(predict(fit, genotypes = g[1:3, ]), fitted(fit)[1:3], 1e-10)
  expect_length(coef(quietly(knn_fit(y ~ 0, cohort$data["y"], g))), 0)
  geno <- counts_as_bed(cohort$g)
  expect_equal(fit_on(geno, input = window_sets(geno, 13), degree = 1)$theta,
               fit_on(input = list(1:13, 14:25), degree = 1)$theta)
  expect_error(fit_on(input = as.list(1:20)), "limit", class = "genokern_error_argument")
  expect_error(fit_on(input = "prodct"), class = "genokern_error_argument")
  expect_error(fit_on(genetic_kernel(cohort$g, "ibs")), class = "genokern_error_genotypes")
  expect_message(knn_fit(y ~ 1, cohort$data, cohort$g, input = list(c("v1", "v2", "v0"))), "v0")
  expect_error(fit_on(0 * cohort$g), class = "genokern_error_kernel")
})

test_that("fits print, summarise and plot", {
  fit <- fit_on()
  expect_output(print(fit), "degree 2 for y\n110 samples, 25 variants, REML")
  expect_output(print(summary(fit)), "Fixed effects")
  expect_equal(unlist(glance(fit)[c("heritability", "nonlinear", "other")], use.names = FALSE),
               c(fit$theta[1:2] / sum(fit$theta), 0))
  expect_equal(glance(fit)$heritability.error, tidy(fit)$share.error[1])
  expect_equal(ggplot2::layer_data(plot(fit))$x, tidy(fit)$share)
  expect_identical(nobs(fit), 110L)
  expect_true(all(tidy(fit, conf.int = TRUE)$conf.low >= 0))
})

test_that("predictions take covariates from newdata alone", {
  cohort <- kernel_cohort()
  data <- transform(cohort$data, site = c("a", "b"))
  withr::defer(rm("age", "breaks", envir = globalenv()))
  list2env(list(age = data$age, breaks = c(0, 70, 200)), globalenv())
  fit_of <- function(formula) knn_fit(stats::as.formula(formula, globalenv()), data, cohort$g)
  fit <- fit_of("y ~ age + site")
  for (rows in list(120:1, 1:3)) {
    expect_error(predict(fit, data[rows, c("IID", "site")], cohort$g), "`age` must be",
                 class = "genokern_error_data")
  }
  binned <- fit_of("y ~ cut(age, breaks)")
  expect_equal(predict(binned, data[1:5, ], cohort$g), fitted(binned)[1:5])
  for (blank in list(transform(data[1, ], age = NA), transform(data[1, ], site = NA))) {
    expect_message(predicted <- predict(fit, blank, cohort$g), "missing covariate")
    expect_identical(predicted, c(s1 = NA_real_))
  }
})

test_that("a formula that takes the IDs out predicts for new people", {
  cohort <- kernel_cohort()
  predicted <- function(formula) {
    fit <- knn_fit(formula, cohort$data[1:100, ], cohort$g[1:100, ])
    predict(fit, cohort$data[101:120, ], cohort$g)
  }
  expect_equal(predicted(y ~ . - IID), predicted(y ~ age))
})

test_that("one person's reversed matrix is noticed", {
  cohort <- kernel_cohort()
  g <- withr::with_seed(1, matrix(rbinom(120 * 60, 2, 0.1), 120, dimnames = list(cohort$data$IID)))
  fit <- knn_fit(y ~ 1, cohort$data, g)
  expect_error(predict(fit, cohort$data[1, ], 2 - g), "other allele",
               class = "genokern_error_variants")
  expect_no_warning(for (i in 1:20) predict(fit, cohort$data[i, ], g))
})

test_that("cases score high, whatever the order of the labels", {
  cohort <- kernel_cohort()
  data <- transform(cohort$data, ill = y > median(y))
  data$status <- ifelse(data$ill, "case", "control")
  scores <- function(formula) fitted(suppressMessages(knn_fit(formula, data, cohort$g)))
  expect_equal(scores(status ~ age), scores(ill ~ age))
  expect_equal(scores(factor(status) ~ age), scores(ill ~ age))
})
