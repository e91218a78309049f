# Usage: Rscript bench/scale-prediction.R [SAMPLES [THREADS]]
# knn_fit() past the dense limit: 50,000 samples by 4,000 variants within a budget of 4 GB, then a
# tenth as many new people. Peak memory is read from Linux's /proc.
source("bench/common.R")
given <- as.integer(commandArgs(TRUE))
n <- if (length(given) > 0) given[1] else 50000L
threads <- if (length(given) > 1) given[2] else 1L
options(genokern.threads = threads, genokern.memory = min(4e9, 16 * n^2))

set.seed(1)
genotypes <- simulate_genotypes(n + n %/% 10, 4000, min_maf = 0.01, chromosomes = 8,
                                file = tempfile(fileext = ".bed"))
people <- simulate_phenotype(genotypes, heritability = 0.3)
people$y <- people$y + simulate_phenotype(genotypes, heritability = 0.3, link = "square")$genetic
people$age <- rnorm(nrow(people), 73, 7)
people$sex <- rbinom(nrow(people), 1, 0.5)
new <- people[-seq_len(n), ]

fitting <- seconds(fit <- knn_fit(y ~ age + sex, people[seq_len(n), ], genotypes, degree = 2),
                   times = 1)
predicting <- seconds(predicted <- predict(fit, new, genotypes), times = 1)
# One pass at five times the speed at which plink2 takes 12.4 s for 5,000 by 50,000.
pass <- 12.4 / 5 * (n / 5000)^2 * 4000 / 50000
report(sprintf("Degree 2 on %d samples by 4,000 variants, %d thread(s)", n, threads), data.frame(
  Route = glance(fit)$route, `Fit (s)` = fitting, `Predict (s)` = predicting,
  `Kernel passes` = (fitting + predicting) / pass, `Peak (GB)` = peak_gb(),
  `Held-out correlation` = cor(predicted, new$y), check.names = FALSE
))

options(genokern.memory = NULL)
genotypes <- read_genotypes(workload("predict.bed"))
people <- read_phenotypes(workload("predict.pheno"))
by_route <- function(...) {
  suppressMessages(knn_fit(y ~ age + sex + education, people, genotypes, prior = "normal",
                           control = list(...)))
}
dense <- by_route(route = "dense")
iterative <- by_route(route = "iterative", components = tidy(dense)$estimate)
difference <- max(abs(predict(iterative, people, genotypes) - predict(dense, people, genotypes)))
report("The two routes on `predict`, with the same components",
       data.frame(`Largest difference in predictions` = difference, check.names = FALSE),
       digits = 2)
