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

test_that("matrices taken from handles keep their alleles, and stay plain", {
  training <- counts_as_bed(cohort$g[1:100, ])
  swapped <- swapped_file()
  fit <- quietly(knn_fit(y ~ age, cohort$data, training))
  expected <- predict(fit, new, swapped)
  slice <- as.matrix(swapped)
  expect_named(attributes(slice), c("dim", "dimnames"))
  recounted <- slice
  recounted[, 1:7] <- 2L - recounted[, 1:7]
  for (one in list(fit, quietly(knn_fit(y ~ age, cohort$data, training[, ][100:1, ])))) {
    for (g in list(swapped, slice, slice[60:1, 25:1], recounted,
                   Matrix::Matrix(slice, sparse = TRUE),
                   cbind(swapped[, 11:25], swapped[, 1:10]))) {
      expect_equal(predict(one, new, g), expected, tolerance = 1e-6)
    }
    expect_equal(predict(one, new[3, ], swapped[3, ]), expected[3], tolerance = 1e-6)
  }
  expect_equal(genetic_kernel(slice, "grm", reference = training[, ]),
               genetic_kernel(swapped, "grm", reference = training))
})

test_that("other calls under a handle's names do not take its alleles", {
  fit <- quietly(knn_fit(y ~ age, cohort$data, counts_as_bed(cohort$g[1:100, ])))
  others <- `rownames<-`(cohort$g[1:60, ], new$IID)
  expected <- predict(fit, new, others)
  slice <- local(as.matrix(swapped_file()))
  kept <- swapped_file()
  expect_identical(kept[, ], slice)
  expect_identical(predict(fit, new, others), expected)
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
