# Smooth curves of the given rank, with white noise.
example_curves <- function(n, grid, rank = 8, noise = 0.2) {
  s <- (grid - min(grid)) / diff(range(grid))
  waves <- cos(pi * outer(seq_len(rank) - 1, s)) / seq_len(rank)
  matrix(rnorm(n * rank), n) %*% waves + rnorm(n * length(s), sd = noise)
}

# A trait that depends on the shapes of two curves, on an uneven grid.
example_study <- function(seed, n = 80, effect = 2) {
  set.seed(seed)
  grid <- 3 + 10 * seq(0, 1, length.out = 45)^2
  curve <- example_curves(n, grid)
  other <- example_curves(n, grid) + curve / 2
  gamma <- (c(diff(grid), 0) + c(0, diff(grid))) / 20 * cos(grid / 2)
  data <- data.frame(age = rnorm(n, 70, 8))
  data$y <- data$age / 20 + drop((effect * curve + 6 * other) %*% gamma) + rnorm(n)
  list(data = data, curve = curve, other = other, grid = grid, x = cbind(1, data$age))
}

four_tests <- function(...) {
  rbind(flm_lrt(..., test = "inclusion", method = "pfr"),
        flm_lrt(..., test = "form", method = "pfr"),
        flm_lrt(..., test = "inclusion", method = "fpcr"),
        flm_lrt(..., test = "form", method = "fpcr"))
}

expect_close <- function(actual, expected, within = 1e-6) {
  testthat::expect_length(actual, length(expected))
  testthat::expect_lt(max(abs(actual - expected)), within)
}
