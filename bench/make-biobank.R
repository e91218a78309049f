# Usage: Rscript bench/make-biobank.R OUT_DIR [SEED] [WORKLOAD ...]
# Whole-genome cohorts with relatives and five ancestries, made of real 1000 Genomes haplotypes.
# Each workload is OUT_DIR/NAME.{bed,bim,fam}, with
#   .pheno    covariates and traits; the genes affect none of the traits
#   .kin0     the true pairs of relatives, in KING's layout; the fam file names none
#   .common   the IDs of the common variants that lie between the genes
#   .setlist, .anno, .masks   the genes, in regenie's layout
source("tests/testthat/helper-plink.R")
args <- commandArgs(trailingOnly = TRUE)
out <- args[1]
seed <- if (length(args) > 1) as.integer(args[2]) else 1L

# `related` is the share of people in a family; half of those are sibling pairs, half families of
# four.
workloads <- list(
  families = list(n = 2400, related = 0.8, genes = 500),
  biobank = list(n = 50000, related = 0.3, genes = 100)
)
if (length(args) > 2) workloads <- workloads[args[-(1:2)]]
loci <- 1000
gene_width <- 200
locus_width <- 20

real <- unname(read_bed(file.path(Sys.getenv("GENOKERN_DATA"), "kg_chr7_CFTR")))
panel <- read.delim(file.path(Sys.getenv("GENOKERN_DATA"), "kg_samples.tsv"))
common <- which(abs(colMeans(real) / 2 - 0.5) < 0.45)
dir.create(out, showWarnings = FALSE, recursive = TRUE)
write_table <- function(x, path, ...) write.table(x, path, quote = FALSE, row.names = FALSE, ...)

for (name in names(workloads)) {
  set.seed(seed)
  w <- workloads[[name]]
  stem <- file.path(out, name)
  first <- (real == 2) + (real == 1) * rbinom(length(real), 1, 0.5)
  haplotypes <- rbind(first, real - first)
  storage.mode(haplotypes) <- "integer"

  # Everyone comes from a couple's four haplotypes; in families of four, two people are the couple.
  sizes <- rep(c(2, 4, 1), w$n * c(w$related / 4, w$related / 8, 1 - w$related) + 1e-6)
  family <- rep(seq_along(sizes), sizes)
  role <- ifelse(sizes[family] == 4 & sequence(sizes) <= 2, sequence(sizes), 0)
  shuffled <- sample(w$n)
  family <- family[shuffled]
  role <- role[shuffled]
  ancestry <- sample(c("EUR", "AFR", "SAS", "EAS", "AMR"), length(sizes), TRUE, c(14, 2, 2, 1, 1))
  pools <- split(seq_len(nrow(haplotypes)), rep(panel$ancestry, 2))
  draw <- function(columns) {
    founders <- matrix(0L, length(sizes), 4)
    for (a in names(pools)) {
      founders[ancestry == a, ] <- sample(pools[[a]], 4 * sum(ancestry == a), TRUE)
    }
    one <- ifelse(role == 0, sample(1:2, w$n, TRUE), 2 * role - 1)
    other <- ifelse(role == 0, sample(3:4, w$n, TRUE), 2 * role)
    part <- haplotypes[, columns]
    part[founders[cbind(family, one)], ] + part[founders[cbind(family, other)], ]
  }

  is_gene <- seq_len(loci + w$genes) %in% round(seq(2, loci + w$genes, length.out = w$genes))
  samples <- sprintf("s%d", seq_len(w$n))
  genetic <- matrix(0, w$n, 2)
  write_bed(stem, samples, length(is_gene), function(b) {
    if (is_gene[b]) return(draw(sample(ncol(real) - gene_width, 1) + seq_len(gene_width)))
    counts <- draw(sort(sample(common, locus_width)))
    effects <- cbind(rnorm(2), rnorm(2) * rbinom(2, 1, 0.02) + rnorm(2, sd = 0.1))
    genetic <<- genetic + counts[, 1:2] %*% effects
    counts
  })
  widths <- ifelse(is_gene, gene_width, locus_width)
  block <- rep(seq_along(widths), widths)
  chr <- ceiling(22 * seq_along(widths) / length(widths))
  bim <- data.frame(chr = chr[block], id = paste0("v", seq_along(block)), cm = 0,
                    pos = as.integer(sequence(tabulate(chr))[block] * 2e6 +
                                       sequence(widths) * ifelse(is_gene[block], 50, 2e4)),
                    a1 = "A", a2 = "G")
  write_table(bim, paste0(stem, ".bim"), col.names = FALSE, sep = "\t")
  writeLines(bim$id[!is_gene[block]], paste0(stem, ".common"))

  genes <- bim[is_gene[block], ]
  genes$gene <- paste0("gene", cumsum(is_gene)[block][is_gene[block]])
  genes$label <- sample(c("lof", "missense", "synonymous"), nrow(genes), TRUE, c(1, 6, 3))
  write_table(genes[c("id", "gene", "label")], paste0(stem, ".anno"), col.names = FALSE)
  writeLines(vapply(split(genes, factor(genes$gene, unique(genes$gene))), function(g) {
    paste(g$gene[1], g$chr[1], g$pos[1], paste(g$id, collapse = ","))
  }, ""), paste0(stem, ".setlist"))
  writeLines(c("M1 lof", "M2 lof,missense", "M3 lof,missense,synonymous"), paste0(stem, ".masks"))

  members <- split(seq_len(w$n), family)[sizes > 1]
  pairs <- do.call(rbind, lapply(members, function(people) t(combn(people, 2))))
  pairs <- pairs[role[pairs[, 1]] == 0 | role[pairs[, 2]] == 0, ]
  write_table(data.frame(FID1 = samples[pairs[, 1]], ID1 = samples[pairs[, 1]],
                         FID2 = samples[pairs[, 2]],
                         ID2 = samples[pairs[, 2]], Kinship = 0.25), paste0(stem, ".kin0"),
              sep = "\t")

  pheno <- data.frame(FID = samples, IID = samples, age = round(rnorm(w$n, 60, 8), 1),
                      sex = rbinom(w$n, 1, 0.5), site = paste0("site", sample(10, w$n, TRUE)))
  pcs <- cbind(model.matrix(~ancestry)[family, -1], matrix(0, w$n, 6)) +
    rnorm(10 * w$n, sd = rep(c(0.01, 0.1), c(4, 6) * w$n))
  pheno[paste0("PC", 1:10)] <- as.data.frame(round(pcs, 5))
  genetic <- scale(qr.resid(qr(cbind(1, pcs)), genetic))
  liability <- function(k) {
    0.02 * (pheno$age - 60) + 0.3 * pheno$sex + 0.3 * pcs[, 1] +
      sqrt(0.5) * (genetic[, k] + rnorm(w$n))
  }
  pheno$y <- round(liability(1), 5)
  pheno$y_sparse <- round(liability(2), 5)
  latent <- liability(1)
  pheno$case <- as.integer(latent > quantile(latent, 0.95))
  pheno$score <- c(0, 0.5, 1, 2)[findInterval(latent, quantile(latent, c(0.7, 0.88, 0.97))) + 1]
  write_table(pheno, paste0(stem, ".pheno"))
}
