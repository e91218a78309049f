# Sibships of the given `sizes`, with unlinked variants of frequencies `maf` and a heritable trait.
sibships <- function(sizes = rep(c(4, 2, 1), c(25, 30, 40)), maf = 0.4 / (1:30), seed = 1) {
  withr::local_seed(seed)
  family <- rep(seq_along(sizes), sizes)
  n <- length(family)
  inherited <- function(frequency) {
    matrix(rbinom(2 * length(sizes), 1, frequency), ncol = 2)[cbind(family, sample(2, n, TRUE))]
  }
  g <- vapply(maf, function(frequency) inherited(frequency) + inherited(frequency), integer(n))
  data <- data.frame(IID = paste0("s", seq_len(n)), age = rnorm(n, 70, 8), sex = rbinom(n, 1, 0.5))
  data$y <- 0.03 * data$age + 0.6 * rnorm(length(sizes))[family] + rnorm(n)
  dimnames(g) <- list(data$IID, paste0("v", seq_along(maf)))
  kinship <- (outer(family, family, "==") + diag(n)) / 2
  dimnames(kinship) <- list(data$IID, data$IID)
  list(g = g, data = data, family = family, kinship = kinship)
}

sibling_pairs <- function(s) {
  at <- which(s$kinship > 0 & upper.tri(s$kinship), arr.ind = TRUE)
  data.frame(ID1 = s$data$IID[at[, 1]], ID2 = s$data$IID[at[, 2]], Kinship = 0.25)
}

# A handle on which the variants are spread over 20 chromosomes.
as_genome <- function(g) {
  chr <- sort(rep_len(1:20, ncol(g)))
  read_genotypes(plink_files(g, chr, 100000L * sequence(tabulate(chr))))
}

# Studies on which the mixed models of SKAT and gaston are recorded.
peer_sibships <- function() lapply(1:4, function(seed) sibships(seed = seed, maf = 0.4 / (1:12)))
