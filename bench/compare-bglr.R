# Held-out error and time of knn_fit() against BGLR's BayesB beside the quadratic kernel, and
# against the normal prior with no sibship term. Each trait has five folds; one thread each.
# Usage: Rscript bench/compare-bglr.R [wheat] [mice] [simulated]
source("bench/common.R")
options(genokern.threads = 1)
chosen <- commandArgs(TRUE)

bayes_b <- function(g, y, folds) {
  g <- scale(g, scale = FALSE)
  square <- tcrossprod(g)^2
  kernel <- eigen(square / mean(diag(square)), symmetric = TRUE)
  terms <- list(list(X = g, model = "BayesB"),
                list(V = kernel$vectors, d = kernel$values, model = "RKHS"))
  set.seed(1)
  predicted <- y
  time <- system.time(for (fold in unique(folds)) {
    fit <- BGLR::BGLR(replace(y, folds == fold, NA), ETA = terms, nIter = 3000, burnIn = 500,
                      verbose = FALSE, saveAt = tempfile())
    predicted[folds == fold] <- fit$yHat[folds == fold]
  })
  list(predicted = predicted, seconds = time[["user.self"]])
}

ours <- function(g, y, folds, ...) {
  data <- data.frame(IID = rownames(g), y = y)
  found <- list(predicted = y, seconds = 0, sparse = 0)
  for (fold in unique(folds)) {
    time <- system.time(fit <- suppressMessages(knn_fit(y ~ 1, data[folds != fold, ], g, ...)))
    found$seconds <- found$seconds + time[["user.self"]] + time[["sys.self"]]
    found$sparse <- found$sparse + (glance(fit)$prior == "sparse")
    found$predicted[folds == fold] <- predict(fit, data[folds == fold, ], g)
  }
  found
}

compare <- function(name, g, y) {
  g <- g[!is.na(y), ]
  y <- drop(scale(y[!is.na(y)]))
  rownames(g) <- paste0("s", seq_along(y))
  set.seed(1)
  folds <- sample(rep_len(1:5, length(y)))
  auto <- ours(g, y, folds)
  normal <- ours(g, y, folds, prior = "normal", sibship = FALSE)
  peer <- in_peer_r(bayes_b, g, y, folds)
  mse <- function(found) mean((found$predicted - y)^2)
  row <- data.frame(trait = name, `sparse folds` = auto$sparse,
                    `MSE / BGLR's` = mse(auto) / mse(peer),
                    `MSE / normal's` = mse(auto) / mse(normal),
                    `times faster than BGLR` = peer$seconds / auto$seconds,
                    `time / normal's` = auto$seconds / normal$seconds, check.names = FALSE)
  message(toString(format(row, digits = 4)))
  row
}

panels <- in_peer_r(function() {
  utils::data(list = c("mice", "wheat"), package = "BGLR", envir = environment())
  as.list(environment())
})
rows <- list()
if ("wheat" %in% chosen) {
  rows <- c(rows, lapply(1:4, function(k) {
    compare(paste("wheat", k), 2 * panels$wheat.X, panels$wheat.Y[, k])
  }))
}
if ("mice" %in% chosen) {
  rows <- c(rows, lapply(c("Biochem.ALP", "Biochem.HDL"), function(trait) {
    y <- residuals(lm(panels$mice.pheno[[trait]] ~ panels$mice.pheno$GENDER,
                      na.action = na.exclude))
    compare(paste("mice", trait), panels$mice.X, y)
  }))
}
if ("simulated" %in% chosen) {
  g <- panels$mice.X[1:1000, seq(1, ncol(panels$mice.X), 3)]
  rows <- c(rows, lapply(c(5, 50, 500, ncol(g)), function(causal) {
    set.seed(causal)
    genetic <- scale(scale(g[, sample(ncol(g), causal)]) %*% rnorm(causal))
    compare(paste(causal, "causal"), g, drop(genetic) + rnorm(nrow(g)))
  }))
}
report("knn_fit() against BGLR", do.call(rbind, rows))
