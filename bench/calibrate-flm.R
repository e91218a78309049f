# Usage: Rscript bench/calibrate-flm.R [REPLICATES]
# The size of the four functional tests at 0.05, the coverage of the bands, and the agreement of
# simulated p-values with plain draws and with RLRsim.
source("bench/common.R")
reference <- new.env()
source("tests/testthat/helper-reference-flm.R", reference)
replicates <- as.integer(c(commandArgs(TRUE), 10000)[1])
options(genokern.threads = 1)
set.seed(1)

n <- 100
even <- seq(0, 1, length.out = 50)
uneven <- even^2

# Curves are sums of cosines, whose integrals against each other are known exactly. So the null
# holds for the true curves, whatever the quadrature makes of their noisy values on the grid.
draw_scores <- function() matrix(rnorm(n * 10), n) %*% diag(1 / 1:10)
observe <- function(scores, grid, gaps = 0) {
  values <- scores %*% cos(pi * outer(0:9, grid)) + rnorm(n * length(grid), sd = 0.2)
  replace(values, runif(length(values)) < gaps, NA)
}

rejections <- function(grid, adjusted = FALSE, gaps = 0, methods = c("pfr", "fpcr"), ...) {
  scores <- draw_scores()
  curve <- observe(scores, grid, gaps)
  data <- data.frame(age = rnorm(n))
  data$y <- data$age + rnorm(n)
  other <- NULL
  if (adjusted) {
    related <- draw_scores() + scores / 2
    data$y <- data$y + drop(related[, 1:3] %*% c(1, 1, -1.5))
    other <- observe(related, grid)
  }
  rejects <- function(formula, test, method) {
    if (!method %in% methods) return(NA)
    flm_lrt(formula, data, curve, test, method, grid, other, ...)$P.value <= 0.05
  }
  data$flat <- data$y + 2 * scores[, 1]
  c(`PFR inclusion` = rejects(y ~ age, "inclusion", "pfr"),
    `PFR form` = rejects(flat ~ age, "form", "pfr"),
    `FPCR inclusion` = rejects(y ~ age, "inclusion", "fpcr"),
    `FPCR form` = rejects(flat ~ age, "form", "fpcr"))
}

cases <- list(
  "even grid" = list(even),
  "uneven grid" = list(uneven),
  "even grid, `adjust`" = list(even, adjusted = TRUE),
  "uneven grid, `adjust`" = list(uneven, adjusted = TRUE),
  "uneven grid, 10% gaps, `smooth = TRUE`" = list(uneven, gaps = 0.1, smooth = TRUE),
  "even grid, `smooth = 0.95`" = list(even, smooth = 0.95),
  "uneven grid, `components = 0.9`" = list(uneven, methods = "fpcr",
                                           control = list(components = 0.9))
)
size <- function(case) rowMeans(replicate(replicates, do.call(rejections, case)))
report(sprintf("Size at 0.05: n = %d, 50 grid points, %d replicates", n, replicates),
       data.frame(Case = names(cases), t(sapply(cases, size)), check.names = FALSE))

coverage <- function(method) {
  scores <- draw_scores()
  data <- data.frame(y = drop(scores[, 1:3] %*% c(1, 1, -1.5)) + rnorm(n))
  truth <- 1 + 2 * cos(pi * even) - 3 * cos(2 * pi * even)
  bands <- coef(flm_fit(y ~ 1, data, observe(scores, even), method))
  mean(bands$conf.low <= truth & truth <= bands$conf.high)
}
covered <- function(method) mean(replicate(replicates / 10, coverage(method)))
report(sprintf("Coverage of 95%% bands, averaged over the grid, %d replicates", replicates / 10),
       data.frame(PFR = covered("pfr"), FPCR = covered("fpcr")))

set.seed(2)
dti <- readRDS(data_file("dti.rds"))
on_tract <- function(tract) {
  ours <- flm_lrt(pasat ~ 1, data.frame(dti["pasat"]), dti[[tract]], control = list(draws = 1e6))
  cv <- reference$ref_flm_curves(dti[[tract]])
  nsim <- 5 * replicates
  plain <- replicate(80, reference$ref_pfr_test(dti$pasat, cv, "inclusion", nsim = nsim))
  # Without the one that each p-value adds to its count.
  plain["p", ] <- (plain["p", ] * (nsim + 1) - 1) / nsim
  data.frame(Tract = tract, ours[c("Statistic", "P.value", "MC.Error")],
             `Reference statistic` = plain["stat", 1], `Reference p` = mean(plain["p", ]),
             `Its error` = sd(plain["p", ]) / sqrt(80), check.names = FALSE)
}
report("PFR inclusion on the tract profiles", do.call(rbind, lapply(c("cca", "rcst"), on_tract)), 5)

against_rlrsim <- function(effect) {
  data <- data.frame(group = factor(sample(15, n, TRUE)), age = rnorm(n))
  data$y <- effect * rnorm(15)[data$group] + rnorm(n)
  peer <- RLRsim::exactRLRT(nlme::lme(y ~ age, data, random = ~ 1 | group), nsim = 100 * replicates)
  ours <- varcomp_lrt(y ~ age, data, data$group)
  data.frame(ours[c("Statistic", "P.value", "MC.Error")], `RLRsim statistic` = peer$statistic,
             `RLRsim p` = peer$p.value, check.names = FALSE)
}
report(sprintf("Random intercepts, against %d draws of `exactRLRT`", 100 * replicates),
       do.call(rbind, lapply(c(0.3, 0.4, 0.5, 0.6, 1.5), against_rlrsim)), 5)
