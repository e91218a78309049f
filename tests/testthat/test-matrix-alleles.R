cohort <- kernel_cohort(n = 160, seed = 5)
rownames(cohort$g) <- cohort$data$IID <- paste0("traced", 1:160)
new <- cohort$data[101:160, ]

# The new people, in a file that counts the other allele at every other variant.
swapped_file <- function(env = parent.frame()) {
  swap <- seq_len(25) %% 2 == 0
  g <- cohort$g[101:160, ]
  g[, swap] <- 2L - g[, swap]
  first <- ifelse(swap, "G", "A")
  counts_as_bed(g, first, chartr("AG", "GA", first), envir = env) # nolint: object_usage_linter.
}

test_that("a fit that knows its alleles needs those of a matrix", {
  training <- counts_as_bed(cohort$g[1:100, ])
  swapped <- swapped_file()
  fit <- quietly(knn_fit(y ~ age, cohort$data, training))
  expected <- predict(fit, new, swapped)
  slice <- as.matrix(swapped)
  expect_named(attributes(slice), c("dim", "dimnames"))
  expect_cause(predict(fit, new, slice), "variants", "does not say which alleles")
  for (g in list(slice, slice[60:1, 25:1], Matrix::Matrix(slice, sparse = TRUE))) {
    expect_equal(predict(fit, new, g, alleles = variant_table(swapped)), expected, tolerance = 1e-6)
  }
  expect_equal(predict(fit, new, cohort$g, check_alleles = FALSE), expected, tolerance = 1e-6)
  expect_cause(predict(fit, new, slice, alleles = "A"), "argument", "each column")
  expect_equal(genetic_kernel(slice, "grm", reference = training, alleles = variant_table(swapped)),
               genetic_kernel(swapped, "grm", reference = training))
})

test_that("a matrix is refused where its frequencies leave no doubt", {
  withr::local_seed(1)
  draw <- function(p) matrix(rbinom(200 * length(p), 2, rep(p, each = 200)), 200)
  p <- seq(0.03, 0.5, length.out = 200)
  people <- data.frame(y = rnorm(200))
  training <- draw(p)
  fit <- knn_fit(y ~ 1, people, training, degree = 1)
  few_swapped <- draw(replace(p, 1:4, 1 - p[1:4]))
  expect_error(predict(fit, people, few_swapped), "4 of", class = "genokern_error_variants")
  expect_error(genetic_kernel(few_swapped, reference = training), class = "genokern_error_variants")
  expect_length(predict(fit, people, few_swapped, check_alleles = FALSE), 200)
  drifted <- function(fst) draw(rbeta(200, p * (1 / fst - 1), (1 - p) * (1 / fst - 1)))
  expect_no_condition(predict(fit, people, drifted(0.15)))
  expect_warning(predict(fit, people, draw(replace(runif(200), 1:40, 0))), "other allele")
})
