major <- withr::with_seed(1, {
  g <- matrix(rbinom(500 * 600, 2, 0.3), 500,
              dimnames = list(paste0("s", 1:500), paste0("v", 1:600)))
  genetic <- drop(scale(g[, c(7, 200, 555)]) %*% rep(0.6, 3))
  list(g = g, genetic = genetic,
       data = data.frame(IID = rownames(g), age = rnorm(500), y = genetic + rnorm(500),
                         spread = drop(scale(g) %*% rnorm(600, sd = 0.04)) + rnorm(500)))
})

test_that("the sparse prior is taken for major genes alone, and predicts them better", {
  fit_by <- function(formula, ...) quietly(knn_fit(formula, major$data[1:400, ], major$g, ...))
  error <- function(fit) var(predict(fit, major$data[401:500, ], major$g) - major$genetic[401:500])
  sparse <- fit_by(y ~ age)
  expect_identical(glance(sparse)$prior, "sparse")
  expect_lt(error(sparse), error(fit_by(y ~ age, prior = "normal")) / 5)
  effects <- quietly(marker_effects(sparse))
  oracle <- lm(y ~ age + major$g[1:400, c(7, 200, 555)], major$data[1:400, ])
  expect_near(effects$Effect[c(7, 200, 555)], coef(oracle)[3:5], 0.05)
  expect_equal(predict(sparse), fitted(sparse))
  expect_equal(fit_by(y ~ age, threads = 1)$effects, sparse$effects)
  expect_identical(glance(fit_by(spread ~ age))$prior, "normal")
  expect_identical(glance(fit_by(y ~ age, basis = "published", method = "minque"))$prior, "normal")
  expect_cause(fit_by(y ~ age, input = "gaussian", prior = "sparse"), "argument", "product or GRM")
  accuracy <- cross_validate(sparse, rep(1:2, 200))
  expect_lt(accuracy$difference[3], -3 * accuracy$difference.error[3])
})

test_that("the marker route agrees with the dense one, whatever the threads", {
  g <- with_gaps(major$g, 0.02)
  fit_by <- function(route, ...) {
    quietly(knn_fit(spread ~ age, major$data[1:450, ], g, degree = 1, prior = "normal",
                    input = list(a = 1:300, b = kernel_input("grm", 301:600)),
                    control = list(route = route), ...))
  }
  dense <- fit_by("dense")
  markers <- fit_by("markers")
  expect_lt(max(abs(markers$theta - dense$theta) / tidy(dense)$std.error), 1)
  expect_ratio(tidy(markers)$std.error, tidy(dense)$std.error, 0.25)
  expect_gt(cor(predict(markers, major$data, g), predict(dense, major$data, g)), 0.999)
  expect_equal(fit_by("markers", threads = 1)$theta, markers$theta)
  expect_ratio(knn_test(markers)$Log10P, knn_test(dense)$Log10P, 1e-3)
  expect_cause(knn_fit(y ~ 1, major$data, g, degree = 2, control = list(route = "markers")),
               "argument", "marker route needs")
})

test_that("the marker route solves for linked markers that the samples far outnumber", {
  g <- withr::with_seed(3, simulate_genotypes(3000, 150, min_maf = 0.05, segment = 20000))
  g <- with_gaps(as.matrix(g), 0.01)
  centred <- scale(mean_imputed(g), scale = FALSE)
  data <- withr::with_seed(4, data.frame(IID = rownames(g), age = rnorm(3000),
                                         y = drop(centred %*% rnorm(150)) + rnorm(3000)))
  fit <- quietly(knn_fit(y ~ age, data, g, degree = 1, prior = "normal",
                         control = list(route = "markers", components = c(50, 1))))
  design <- cbind(1, data$age, centred)
  ridge <- diag(c(0, 0, rep(mean(rowSums(centred^2)) / 50, 150)))
  expected <- drop(design %*% solve(crossprod(design) + ridge, crossprod(design, data$y)))
  expect_near(fitted(fit), expected, 5e-3)
  expect_ratio(diag(vcov(fit)), diag(solve(crossprod(design) + ridge))[1:2], 0.01)
})

test_that("plink2 --score on marker_effects() gives a linear fit's predictions", {
  skip_if(!nzchar(Sys.which("plink2")))
  bed <- plink_files(with_gaps(major$g, 0.02), rep(1, 600), 1:600)
  genotypes <- read_genotypes(bed)
  path <- withr::local_tempfile()
  for (prior in c("normal", "sparse")) {
    fit <- quietly(knn_fit(y ~ 1, major$data, genotypes, degree = 1, prior = prior))
    expect_message(marker_effects(fit, path), "100%")
    system2("plink2", c("--bfile", sub(".bed$", "", bed), "--score", path,
                        "1 2 3 header cols=+scoresums --out", path), stdout = FALSE)
    scores <- read.delim(paste0(path, ".sscore"))$SCORE1_SUM
    expect_lt(sd(scores - predict(fit, major$data, genotypes)), 1e-4)
  }
})

test_that("what siblings share has its own term, which a new sibling inherits", {
  s <- sibships(rep(4, 150), rep(0.3, 3000))
  s$data$y <- withr::with_seed(1, 1.5 * rnorm(150)[s$family] + rnorm(600))
  genome <- as_genome(s$g)
  new <- seq(4, 600, 8)
  quietly(expect_message(fit <- knn_fit(y ~ 1, s$data[-new, ], genome), "150 sibships"))
  named <- quietly(knn_fit(y ~ (1 | family), cbind(s$data, family = s$family)[-new, ], genome))
  expect_identical(tidy(named)$term[3:4], c("family", "residual"))
  expect_equal(predict(fit, s$data[new, ], genome),
               predict(named, cbind(s$data, family = s$family)[new, ], genome))
  expect_lt(glance(fit)$heritability, 0.25)
  expect_gt(glance(fit)$other, 0.4)
  expect_gt(knn_test(fit)$P.value[2], 0.01)
  expect_lt(knn_test(quietly(knn_fit(y ~ 1, s$data, genome, sibship = FALSE)))$P.value[2], 1e-4)
})

test_that("a polygenic null adjusts for the other chromosomes, with each person left out", {
  genome <- as_genome(major$g)
  fit <- quietly(knn_fit(spread ~ 1, major$data, genome, degree = 1, prior = "normal"))
  null <- null_fit(spread ~ age, major$data[500:1, ], kinship = FALSE, polygenic = fit)
  g <- scale(major$g, scale = FALSE)
  g <- g * sqrt(fit$theta[1] / mean(rowSums(g^2)))
  v <- tcrossprod(g) + diag(fit$theta[2], 500)
  y <- major$data$spread - coef(fit)
  held_out <- vapply(1:30, function(i) {
    drop(g[i, -(1:30)] %*% crossprod(g[-i, -(1:30)], solve(v[-i, -i], y[-i])))
  }, 0)
  score <- rev(rowSums(null$polygenic[, -1]))
  expect_gt(cor(score[1:30], held_out), 0.98)
  by_hand <- null_fit(spread ~ age + score, cbind(major$data, score), kinship = FALSE)
  found <- scan_sets(genome, list(first = 1:10, second = 31:40), null, "skat")
  expect_equal(found$P.value[1], skat_test(major$g[, 1:10], by_hand)$P.value, tolerance = 1e-6)
  expect_equal(scan_variants(genome, null)$P.value[1:30],
               scan_variants(genome, by_hand)$P.value[1:30], tolerance = 1e-6)
  expect_cause(skat_test(major$g[, 1:10], null), "genotypes", "matrix does not name")
})

test_that("A/T variants from the other strand are refused, and a repaired MINQUE says so", {
  rare <- withr::with_seed(1, replace(major$g, TRUE, rbinom(length(major$g), 2, 0.15)))
  stranded <- function(first, second) {
    counts_as_bed(rare, rep(c("G", first), c(560, 40)), rep(c("A", second), c(560, 40)),
                  envir = parent.frame())
  }
  fit <- quietly(knn_fit(y ~ 1, major$data, stranded("A", "T"), degree = 1))
  expect_cause(predict(fit, major$data, stranded("T", "A")), "variants", "strand")
  kernel <- genetic_kernel(major$g[1:40, ], "grm")
  extreme <- data.frame(IID = rownames(kernel), y = eigen(kernel)$vectors[, 1])
  repaired <- quietly(varcomp_fit(y ~ 1, extreme, kernel, method = "minque"))
  expect_true(glance(repaired)$boundary)
  expect_output(print(repaired), "repaired")
})
