# Usage: Rscript bench/published-prediction.R [SHARE OF THE REPLICATES]
# The simulations behind Figures 3.3 to 3.6 of Shen (2019) and the batched MINQUE report.
source("bench/common.R")
share <- as.double(c(commandArgs(TRUE), 1)[1])
options(genokern.threads = 1)
set.seed(1)

regions <- lapply(c("kg_chr7_CFTR.bed", "kg_chr20_EUR503_3Mb.bed"), function(name) {
  unname(as.matrix(read_genotypes(data_file(name))))
})
is_common <- function(g) abs(colMeans(g) / 2 - 0.5) <= 0.49
stretch <- function(g, n, width) {
  g[sample(nrow(g), n), sample(ncol(g) - width + 1, 1) + seq_len(width) - 1]
}

# Each model's mean squared error on the first half of the samples, which it is fitted to, and on
# the second half.
errors <- function(models, formula, data, g) {
  train <- seq_len(nrow(g) / 2)
  training <- list(formula, data[train, , drop = FALSE], g[train, ])
  vapply(models, function(settings) {
    fit <- suppressMessages(do.call(knn_fit, c(training, settings)))
    squares <- (data$y - suppressMessages(predict(fit, data, g)))^2
    c(inside = mean(squares[train]), held_out = mean(squares[-train]))
  }, numeric(2))
}

minque <- function(input, degree, ...) {
  list(input = input, degree = degree, method = "minque", basis = "published", ...)
}

# The first model's error, then every other's as a ratio to it in the same replicate.
compare <- function(runs, part, average) {
  rows <- lapply(runs, function(run) {
    error <- array(run[part, , ], dim(run)[-1])
    c(signif(average(error[1, ]), 3), apply(error[-1, ], 1, function(other) {
      ratios <- other / error[1, ]
      spread <- sd(replicate(200, average(sample(ratios, replace = TRUE))))
      sprintf("%.3f (%.3f)", average(ratios), spread)
    }))
  })
  table <- data.frame(names(runs), do.call(rbind, rows))
  setNames(table, c("Trait", dimnames(runs[[1]])[[2]]))
}

# Chapter 3 ---------------------------------------------------------------------------------------

width <- 500
common <- lapply(regions, function(g) g[, is_common(g)])
networks <- list(
  "1: LMM error" = list(degree = 1),
  "2: product, product" = minque("product", 1),
  "3: product, polynomial" = minque("product", 2),
  "4: polynomial, product" = minque("polynomial", 1),
  "5: polynomial, polynomial" = minque("polynomial", 2),
  "Default KNN" = list(prior = "normal", sibship = FALSE)
)
polygenic <- function(...) list(causal = seq_len(width), effect_sd = 1 / sqrt(width), ...)
traits <- list(
  "3.3 linear" = polygenic(),
  "3.3 sine" = polygenic(link = "sine"),
  "3.4 interaction" = list(effects = "interaction", causal_fraction = 10 / width, effect_sd = 1),
  "3.5 dominant" = polygenic(coding = "dominant"),
  "3.5 recessive" = polygenic(coding = "recessive"),
  "3.6 t errors" = polygenic(error = "t"),
  "3.6 chi-square errors" = polygenic(error = "chisq")
)

chapter_run <- function(replicate, trait) {
  g <- stretch(common[[1 + replicate %% 2]], 200, width)
  data <- do.call(simulate_phenotype, c(list(g), trait))
  if (!is.null(trait$effects) || !is.null(trait$coding)) return(errors(networks, y ~ 1, data, g))
  data$zeta <- rnorm(200)
  data$y <- 1 + 2 * data$zeta + data$y
  errors(networks, y ~ zeta, data, g)
}

replicates <- ceiling(300 * share)
runs <- lapply(traits, function(trait) {
  sapply(seq_len(replicates), chapter_run, trait, simplify = "array")
})
for (part in c("inside", "held_out")) {
  report(sprintf("Figures 3.3 to 3.6, %s: medians of %d replicates (standard errors)",
                 if (part == "inside") "in-sample" else "held out", replicates),
         compare(runs, part, median))
}

# The batched MINQUE report -----------------------------------------------------------------------

batched <- function(degree) {
  minque("grm", degree, batch_size = 100, epochs = 2, pool = "average")
}
estimators <- list(
  "REML error" = list(input = "grm", degree = 1),
  "Linear" = minque("grm", 1),
  "Linear, batched" = batched(1),
  "Polynomial" = minque("grm", 2),
  "Polynomial, batched" = batched(2),
  "Default KNN" = list(prior = "normal", sibship = FALSE)
)
scenarios <- list(
  "Baseline" = list(gaussian = FALSE, link = identity),
  "Gaussian kernel" = list(gaussian = TRUE, link = identity),
  "Sigmoid" = list(gaussian = FALSE, link = plogis),
  "Sine" = list(gaussian = FALSE, link = function(eta) sin(2 * pi * eta))
)

genetic_effect <- function(causal, gaussian) {
  z <- scale(causal) / sqrt(ncol(causal))
  if (!gaussian) return(drop(z %*% rnorm(ncol(z))))
  halves <- rowSums(z^2) / 2
  kernel <- exp(tcrossprod(z) - outer(halves, halves, "+"))
  drop(rnorm(nrow(z)) %*% chol(kernel + diag(1e-8, nrow(z))))
}

report_run <- function(replicate, scenario) {
  g <- stretch(regions[[1]], 2400, 4000)
  g <- g[, is_common(g)]
  genetic <- genetic_effect(g[, sample(ncol(g), ncol(g) / 10)], scenario$gaussian)
  y <- scenario$link(sqrt(runif(1, 0, 3)) * genetic + rnorm(2400, sd = sqrt(0.2)))
  squares <- (y - mean(y[1:1200]))^2
  errors(estimators, y ~ 1, data.frame(y), g) / c(mean(squares[1:1200]), mean(squares[-(1:1200)]))
}

replicates <- ceiling(10 * share)
runs <- lapply(scenarios, function(scenario) {
  sapply(seq_len(replicates), report_run, scenario, simplify = "array")
})
for (part in c("inside", "held_out")) {
  report(sprintf("The report's scenarios, %s: means of %d replicates (standard errors)",
                 if (part == "inside") "in-sample" else "held out", replicates),
         compare(runs, part, mean))
}

report("Published claims", data.frame(
  Where = c("Figures 3.3 to 3.6", "Figure 3.3", "Report, baseline", "Report, other scenarios",
            "Report, batches"),
  Claim = c("A polynomial output beats the LMM, and model 5 is best.",
            "With a product output, the network is like the LMM.",
            "REML and linear MINQUE are very close.",
            "Every MINQUE beats REML on held-out samples, and polynomial beats linear.",
            "Smaller batches give lower errors, in-sample and held out.")
))
