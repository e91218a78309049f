# Usage: Rscript bench/calibrate-relatives.R PART [PHENOTYPES [TRAIT_NUMBER ...]]
# Rejections of null tests among relatives, with no kinship given. PART is `families`, on that
# workload's 500 genes, or `closed`, on a simulated closed population.
source("bench/calibration.R")
source("tests/testthat/helper-plink.R")
source("tests/testthat/helper-reference-related.R")
arguments <- commandArgs(trailingOnly = TRUE)
phenotypes <- as.integer(c(arguments[-1], 200)[1])
tests <- c("car", "skat", "burden", "skato", "omnibus", "ggrf")

heritable <- function(causal) {
  genetic <- drop(causal %*% rnorm(ncol(causal)))
  sqrt(0.5) * (genetic / sd(genetic) + rnorm(length(genetic)))
}

families <- function() {
  geno <- read_genotypes(workload("families.bed"))
  genes <- read_sets(workload("families.setlist"))
  data <- read_phenotypes(workload("families.pheno"))
  formula <- reformulate(c("age", "sex", "site", paste0("PC", 1:10)), "y")
  causal <- geno[, readLines(workload("families.common"))[c(TRUE, rep(FALSE, 9))]]
  causal <- qr.resid(qr(model.matrix(formula, data)), causal)
  pairs <- read.delim(workload("families.kin0"))
  family <- data$IID
  for (round in 1:2) {
    for (i in seq_len(nrow(pairs))) {
      joined <- family[data$IID %in% c(pairs$ID1[i], pairs$ID2[i])]
      family[family %in% joined] <- joined[1]
    }
  }
  shared <- function(latent) latent + 0.6 * rnorm(nrow(data))[match(family, family)]
  traits <- c(list(normal = identity, lognormal = exp, "shared environment" = shared,
                   "5% cases" = function(latent) cut_at(latent, 0.95),
                   "30% cases" = function(latent) cut_at(latent, 0.7)), tied_traits)
  for (name in names(traits)[as.integer(c(arguments[-(1:2)], if (length(arguments) < 3) 1:10))]) {
    draw <- function() traits[[name]](heritable(causal) + 0.02 * (data$age - 60) + 0.3 * data$PC1)
    scan <- function(count) {
      scan_sets(geno, genes, drawn_nulls(count, formula, data, draw),
                tests[if (grepl("cases", name)) -6 else TRUE])
    }
    report(name, sizes(name, scan, phenotypes))
  }
}

# Eight founders and 20 generations, with 20 chromosomes of a Morgan and 300 variants each.
closed_population <- function(n = 2000, chromosomes = 20, each = 300) {
  m <- chromosomes * each
  haplotypes <- matrix(rbinom(16 * m, 1, rep(runif(m, 0.1, 0.5), each = 16)), 16)
  switches <- rep(c(0.5, rep(1 / each, each - 1)), chromosomes)
  for (size in c(rep(100, 19), n)) {
    parents <- sample(nrow(haplotypes) / 2)
    couples <- matrix(parents, 2)[, sample(length(parents) / 2, size, replace = TRUE)]
    haplotypes <- t(vapply(couples, function(parent) {
      haplotypes[cbind(2 * parent - cumsum(runif(m) < switches) %% 2, seq_len(m))]
    }, integer(m)))
  }
  g <- haplotypes[c(TRUE, FALSE), ] + haplotypes[c(FALSE, TRUE), ]
  stem <- tempfile()
  write_bed(stem, paste0("a", seq_len(n)), 1, function(block) g)
  chr <- rep(seq_len(chromosomes), each = each)
  writeLines(paste(chr, paste0("v", seq_len(m)), 0, 3e5L * seq_len(each), "A", "G"),
             paste0(stem, ".bim"))
  list(g = g, chr = chr, geno = read_genotypes(paste0(stem, ".bed")))
}

closed <- function() {
  animals <- closed_population()
  data <- data.frame(IID = rownames(animals$geno), sex = rbinom(2000, 1, 0.5))
  windows_on <- function(chr) {
    split(which(animals$chr %in% chr), rep(seq_len(30 * length(chr)), each = 10))
  }
  polygenic <- function(chr) heritable(animals$g[, sample(which(!animals$chr %in% chr), 500)])
  scan <- function(count) {
    chr <- sample(20, 2)
    nulls <- drawn_nulls(count, y ~ sex, data, function() polygenic(chr))
    scan_sets(animals$geno, windows_on(chr), nulls, tests, "uniform")
  }
  report("Closed population", sizes("normal", scan, phenotypes, c(0.05, 0.01)))

  varies <- animals$chr != 1 & apply(animals$g, 2, sd) > 0
  kinship <- tcrossprod(scale(animals$g[, varies])) / sum(varies)
  spectrum <- eigen(kinship, TRUE)
  sets <- stats::setNames(windows_on(1)[rep_len(1:30, phenotypes)], seq_len(phenotypes))
  sets <- Filter(function(set) ncol(ref_clean(animals$g[, set])) > 1, sets)
  data$y <- vapply(sets, function(set) {
    value <- drop(animals$g[, set] %*% rnorm(10))
    polygenic(1) + 0.09 * value / sd(value)
  }, data$sex + 0)
  ours <- scan_sets(animals$geno, sets, null_fit(y ~ sex, data), "skat", "uniform", paired = TRUE)
  dense <- vapply(names(sets), function(name) {
    null <- ref_related_null(data$y[, name], cbind(1, data$sex), kinship, FALSE, spectrum)
    ref_related_skat(ref_clean(animals$g[, sets[[name]]]), null, "uniform")
  }, 0)
  report("Power of SKAT at 0.001",
         data.frame(genokern = mean(ours$P.value < 0.001), dense = mean(dense < 0.001)))
  data$y <- polygenic(0)
  report("The default scan of 600 windows, on one thread", data.frame(Seconds = seconds(
    scan_sets(animals$geno, windows_on(1:20), y ~ sex, data = data, threads = 1), times = 1
  )))
}

switch(arguments[1], families = families(), closed = closed())
