# Usage: Rscript bench/published-association.R [SHARE OF THE REPLICATES]
# The simulations behind Tables 2.1 to 2.3 and Figures 2.3 to 2.7 of Shen (2019).
source("bench/common.R")
share <- as.double(c(commandArgs(TRUE), 1)[1])
options(genokern.threads = 1)
set.seed(1)

n <- 500
regions <- lapply(c(chr7 = "kg_chr7_CFTR.bed", chr20 = "kg_chr20_EUR503_3Mb.bed"), function(name) {
  genotypes <- read_genotypes(data_file(name))
  list(counts = unname(as.matrix(genotypes)), pos = genotypes$variants$pos)
})

# The variants of a random 30 kb that vary among n random people.
draw_segment <- function(region) {
  start <- runif(1, min(region$pos), max(region$pos) - 30000)
  inside <- which(region$pos >= start & region$pos < start + 30000)
  g <- region$counts[sample(nrow(region$counts), n), inside, drop = FALSE]
  g <- g[, colMeans(g) > 0 & colMeans(g) < 2, drop = FALSE]
  if (ncol(g) >= 50) g else draw_segment(region)
}

# The published traits multiply each effect by the weight itself, not by its root.
omega <- list(
  uniform = function(maf) rep(1, length(maf)),
  beta = function(maf) dbeta(maf, 1, 25)^2,
  wss = function(maf) 1 / (maf * (1 - maf)),
  log = function(maf) -log10(maf)
)
on_rare <- function(weights) weights %in% c("beta", "wss")

tests <- list(
  GGRF = function(g, null, weights) ggrf_test(g, null$published, weights = weights),
  SKAT = function(g, null, weights) skat_test(g, null$published, weights = weights),
  CAR = function(g, null, weights) car_test(g, null$published, weights = weights),
  `CAR sup` = function(g, null, weights) {
    car_test(g, null$published, weights = weights, gamma = "sup")
  },
  `CAR, robust` = function(g, null, weights) car_test(g, null$robust, weights = weights)
)
three <- c("GGRF", "SKAT", "CAR")

# P-values by test and replicate. `trait(g)` draws a data frame with the column y.
p_values <- function(replicates, trait, weights, chosen, region = "chr7") {
  replicate(ceiling(replicates * share), {
    g <- draw_segment(regions[[region]])
    data <- trait(g)
    null <- list(published = null_fit(y ~ 1, data, robust = FALSE),
                 robust = if ("CAR, robust" %in% chosen) null_fit(y ~ 1, data))
    vapply(tests[chosen], function(test) test(g, null, weights)$P.value, 0)
  })
}
power <- function(...) rowMeans(p_values(...) <= 0.05)

# One row for each row of `cases`, whose columns are the arguments of `figures`.
tabulate_cases <- function(cases, figures) {
  cbind(cases, do.call(rbind, do.call(Map, c(list(figures), cases))))
}
crossed <- function(...) rev(expand.grid(rev(list(...)), stringsAsFactors = FALSE))
title <- function(text, replicates) paste0(text, ": ", ceiling(replicates * share), " replicates")

individual <- function(weights, sd, causal = function(g) ncol(g) / 2) {
  function(g) {
    simulate_phenotype(g, effects = "individual", weights = omega[[weights]], effect_sd = sd,
                       causal = sample(ncol(g), max(1, round(causal(g)))))
  }
}

size <- function(weights) {
  p <- p_values(600, function(g) data.frame(y = rnorm(n)), weights, names(tests))
  setNames(sprintf("%.3f, %.3f", rowMeans(p <= 0.05), rowMeans(p <= 0.01)), rownames(p))
}
report(title("Table 2.1, size at 0.05 and 0.01 (published: 0.036-0.057, 0.004-0.015)", 600),
       tabulate_cases(crossed(weights = names(omega)), size))

groups <- rep(1:8, c(200, 100, 50, 25, 40, 35, 45, 5))
subgroup_tables <- list(
  "2.2" = list(sd = c(0.01, 0.05, 0.2, 0.1, 0.3, 0.01, 0.05, 0.2), published = rbind(
    uniform = c(0.298, 0.328, 0.378), beta = c(0.180, 0.454, 0.817),
    wss = c(0.189, 0.805, 0.952), log = c(0.148, 0.210, 0.445)
  )),
  "2.3" = list(sd = c(0.01, 0.01, 0.02, 0.5, 0.03, 0.05, 0.01, 0.5), published = rbind(
    uniform = c(0.201, 0.217, 0.382), beta = c(0.149, 0.374, 0.672),
    wss = c(0.154, 0.618, 0.769), log = c(0.115, 0.149, 0.428)
  ))
)
subgroup_trait <- function(setting, weights) {
  function(g) {
    simulate_phenotype(g, effects = "subgroup", groups = groups, weights = omega[[weights]],
                       effect_sd = setting$sd / if (on_rare(weights)) 100 else 1,
                       causal = sample(ncol(g), ncol(g) / 2))
  }
}
subgroups <- function(table, weights) {
  setting <- subgroup_tables[[table]]
  trait <- subgroup_trait(setting, weights)
  ours <- vapply(names(regions), function(region) {
    power(200, trait, weights, c(three, "CAR, robust"), region)
  }, numeric(4))
  shown <- function(x) paste(sprintf("%.2f", x), collapse = " / ")
  c(Published = shown(setting$published[weights, ]), apply(ours[three, ], 2, shown),
    `CAR, robust` = shown(ours["CAR, robust", ]))
}
report(title("Tables 2.2 and 2.3, power of GGRF / SKAT / CAR; robust CAR on chr7 / chr20", 200),
       tabulate_cases(crossed(table = names(subgroup_tables), weights = names(omega)), subgroups))

# The trait comes from another segment in other people, so every rejection is false.
unrelated_gene <- function(weights) {
  trait <- subgroup_trait(subgroup_tables[["2.3"]], weights)
  p <- p_values(2000, function(g) trait(draw_segment(regions$chr7)), weights,
                c("CAR", "CAR, robust"))
  setNames(sprintf("%.3f, %.4f", rowMeans(p <= 0.05), rowMeans(p <= 0.001)), rownames(p))
}
report(title("Table 2.3's traits against unrelated genes, size at 0.05 and 0.001", 2000),
       tabulate_cases(crossed(weights = "wss"), unrelated_gene))

with_sd <- function(cases, weights, rare, common) {
  cases$sd <- ifelse(on_rare(weights), rare[cases$sd], common[cases$sd])
  cases
}

cases <- crossed(weights = names(omega), sd = 1:3)
report(title("Figure 2.3, power (published: CAR leads, and CAR sup is alike)", 100),
       tabulate_cases(with_sd(cases, cases$weights, c(5e-4, 1e-3, 2e-3), c(0.05, 0.1, 0.5)),
                      function(weights, sd) {
                        power(100, individual(weights, sd), weights, names(tests))
                      }))

cases <- crossed(weights = names(omega), sd = 1, causal = c(0.01, 0.1, 0.3, 0.5))
report(title("Figures 2.4 and 2.5, power (published: CAR leads, more so with more causes)", 100),
       tabulate_cases(with_sd(cases, cases$weights, 0.002, 0.2), function(weights, sd, causal) {
         power(100, individual(weights, sd, function(g) causal * ncol(g)), weights, three)
       }))

cases <- crossed(truth = names(omega), sd = 1, used = names(omega))
report(title("Figures 2.6 and 2.7, power (published: CAR leads under any weights)", 100),
       tabulate_cases(with_sd(cases, cases$truth, 0.003, 0.3), function(truth, sd, used) {
         power(100, individual(truth, sd, function(g) 50), used, three)
       }))
