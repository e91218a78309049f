# Usage: Rscript bench/calibrate-association.R PART [PHENOTYPES [TRAIT_NUMBER ...]]
# Rejections of null tests, as multiples of alpha, on real mixed-ancestry genotypes. Each phenotype
# meets 42 sets. The parts are listed at the end.
source("bench/calibration.R")
arguments <- commandArgs(trailingOnly = TRUE)
phenotypes <- as.integer(c(arguments[-1], 2500)[1])
chosen <- function(all) if (length(arguments) > 2) all[as.integer(arguments[-(1:2)])] else all
usual <- c("car", "skat", "burden", "skato", "omnibus")

continuous_traits <- function(d) {
  n <- nrow(d)
  mean <- 0.3 * d$age + 0.2 * d$sex
  african <- d$ancestry == "AFR"
  list(
    "normal" = function() mean + rnorm(n),
    "t, 3 df" = function() mean + rt(n, 3),
    "lognormal" = function() mean + rlnorm(n),
    "lognormal, strong age and ancestry effects" = function() exp(d$age + african + rnorm(n)),
    "25% wider in one ancestry" = function() mean + rnorm(n) * (1 + 0.25 * african)
  )
}

# `effect` is added to the latent value.
discrete_traits <- function(d) {
  african <- d$ancestry == "AFR"
  latent <- function(effect, spread = 1) {
    0.3 * d$age + 0.3 * african + effect + rnorm(nrow(d)) * spread
  }
  wider <- function(effect = 0) tied_traits[[1]](latent(effect, 1 + 0.25 * african))
  c(lapply(tied_traits, function(cut) function(effect = 0) cut(latent(effect))),
    "four levels, wider in one ancestry" = wider)
}

rejections <- function(name, study, draw, tests, alphas = c(0.05, 0.001), robust = TRUE,
                       sets = function() windows(400), formula = y ~ age + sex + ancestry, ...) {
  scan <- function(count) {
    nulls <- drawn_nulls(count, formula, study$data, draw, robust = robust)
    binary <- !is.na(glance(nulls[[1]])$cases)
    scan_sets(study$g, sets(), nulls, setdiff(tests, if (binary) "ggrf"), ...)
  }
  report(name, sizes(name, scan, phenotypes, alphas))
}

each_trait <- function(traits, tests, ...) {
  study <- cohort(808)
  draws <- chosen(traits(study$data))
  invisible(Map(rejections, names(draws), list(study), draws, MoreArgs = list(tests, ...)))
}

common_windows <- function() {
  common <- which(abs(colMeans(real) / 2 - 0.5) < 0.45)
  function() lapply(windows(30), function(set) common[set %% length(common) + 1])
}

# `pcs` are noise, and the `sites` are of equal size.
few_cases <- function(n, cases, pcs = 0, sites = 1, ...) {
  study <- cohort(n)
  d <- study$data
  odds <- exp(0.5 * d$age + 0.3 * d$sex + 0.3 * (d$ancestry == "AFR"))
  study$data <- cbind(d, site = factor(seq_len(n) %% sites), matrix(rnorm(n * pcs), n))
  name <- sprintf("%d cases in %d, %d PCs, %d sites", cases, n, pcs, sites)
  rejections(name, study, function() seq_len(n) %in% sample(n, cases, prob = odds), usual,
             c(0.05, 0.001, 1e-4), formula = y ~ ., ...)
}

combined <- function() {
  study <- cohort(808)
  scan <- function(count) {
    nulls <- drawn_nulls(count, y ~ age + sex + ancestry, study$data, function() rlnorm(808))
    genes <- windows(400)
    masks <- lapply(genes, function(set) list(set[1:3], set[c(TRUE, FALSE)], set))
    masks <- stats::setNames(unlist(masks, FALSE), seq_len(3 * length(genes)))
    found <- scan_sets(study$g, masks, nulls, max_maf = c(0.002, 0.01, 0.5))
    found$Gene <- (as.integer(found$SetID) - 1) %/% 3
    combine_sets(found)
  }
  report("combine_sets()", sizes("three masks, three cut-offs", scan, phenotypes))
}

# Three million tests need the traits to share their design.
deep <- function() {
  study <- cohort(808)
  scan <- function(count) {
    data <- study$data
    data$y <- matrix(rnorm(808 * 30 * count), 808)
    scan_sets(study$g, windows(400), null_fit(y ~ age + sex + ancestry, data))
  }
  report("Omnibus", sizes("normal", scan, phenotypes / 10, c(0.05, 0.001, 1e-4, 1e-5)))
}

# A genetic value of unit variance.
genetic_value <- function(g, kind) {
  g <- ref_clean(g)
  maf <- colMeans(g) / 2
  z <- g * rep(sqrt(ref_omega(g, "beta")), each = nrow(g))
  one <- function(eligible) g[, which.max(eligible + runif(ncol(g)))]
  groups <- c(individual = nrow(z), subgroup = 8, 1)[match(kind, c("individual", "subgroup"), 3)]
  slopes <- matrix(rnorm(groups * ncol(z)), groups)[rep_len(seq_len(groups), nrow(z)), ]
  value <- switch(kind, `one-signed` = rowSums(z * abs(slopes)), `one common` = one(maf > 0.1),
                  `one rare` = one(maf > 0.005 & maf < 0.02), rowSums(z * slopes))
  value / sd(value)
}

# Power at `alpha`, at the size of effect for which `power_of` the tests' rates is `target`.
power <- function(kind, study, draw, scan, power_of, target, alpha, final = scan) {
  once <- function(i, size, scan) {
    g <- real[study$rows, sample(24000, 1) + 1:200]
    rownames(g) <- NULL
    data <- study$data
    data$y <- draw(size * genetic_value(g, kind))
    suppressMessages(scan(g, data)) < alpha
  }
  rates <- function(size, count, scan) {
    withr::with_seed(2, rowMeans(rbind(sapply(seq_len(count), once, size, scan)), na.rm = TRUE))
  }
  shortfall <- function(size) power_of(rates(exp(size), 150, scan)) - target
  size <- exp(uniroot(shortfall, log(c(0.05, 1.5)), tol = 0.05)$root)
  data.frame(Effects = kind, Size = size,
             t(rates(size, if (identical(final, scan)) 1000 else 400, final)))
}

omnibus_power <- function(kind, study, alpha) {
  scan <- function(g, data) {
    null <- null_fit(y ~ age + sex + ancestry, data)
    found <- scan_sets(g, whole(g), null, c("car", "skat", "burden", "acatv", "omnibus"))
    c(stats::setNames(found$P.value, found$Test), uniform = skat_test(g, null, "uniform")$P.value)
  }
  power(kind, study, function(effect) 0.3 * study$data$age + effect + rnorm(808), scan,
        function(rates) max(rates[-5]), 0.7, alpha)
}

# Beside the dense latent model, at the size of effect that gives the `target` power.
tied_power <- function(trait, test, target, study) {
  ours <- function(g, data) scan_sets(g, whole(g), y ~ age + ancestry, test, data = data)$P.value
  both <- function(g, data) {
    null <- ref_latent_null(as.integer(factor(data$y)), model.matrix(~ age + ancestry, data))
    dense <- list(car = ref_latent_car, burden = ref_latent_burden)[[test]]
    c(genokern = ours(g, data), dense = dense(ref_clean(g), null))
  }
  kind <- if (test == "car") "individual" else "one-signed"
  draw <- discrete_traits(study$data)[[trait]]
  cbind(Trait = trait, Test = test, power(kind, study, draw, ours, identity, target, 0.01, both))
}

stacked <- function(title, ...) report(title, do.call(rbind, Map(...)), digits = 2)

switch(arguments[1],
  continuous = each_trait(continuous_traits, usual),
  sup = each_trait(continuous_traits, "car", gamma = "sup", sets = function() windows(100)),
  ggrf = each_trait(continuous_traits, "ggrf", sets = function() windows(100)),
  published = each_trait(continuous_traits, c("car", "skat"), robust = FALSE),
  tied = each_trait(discrete_traits, usual),
  `tied-common` = each_trait(discrete_traits, usual, sets = common_windows(), weights = "uniform"),
  `tied-ggrf` = each_trait(function(d) discrete_traits(d)[-4], "ggrf",
                           sets = function() windows(100)),
  cases = for (design in chosen(list(c(808, 80), c(5000, 50), c(808, 80, 10, 55),
                                     c(808, 80, 40, 100), c(808, 20), c(808, 5)))) {
    do.call(few_cases, as.list(design))
  },
  combined = combined(),
  deep = deep(),
  power = for (alpha in chosen(c(0.05, 0.001))) {
    kinds <- c("individual", "subgroup", "shared", "one-signed", "one common", "one rare")
    stacked(paste("Power at", alpha), omnibus_power, kinds, list(cohort(808)), alpha)
  },
  `tied-power` = stacked("Power at 0.01", tied_power,
                         rep(names(discrete_traits(people))[c(1, 6, 2)], 2),
                         rep(c("car", "burden"), each = 3), c(0.84, 0.73, 0.91, 0.7, 0.62, 0.59),
                         list(cohort(808)))
)
