# Writes inst/extdata. Run it from the repository's root; it needs the Debian packages
# shapeit4-example, bcftools and plink2.
source("tests/testthat/helper-plink.R")
panel <- "/usr/share/doc/shapeit4/examples/test"
stem <- "inst/extdata/example"
first <- 1000001L
width <- 10000L
n_regions <- 25L

run <- function(program, ...) stopifnot(system2(program, shQuote(c(...)), stdout = FALSE) == 0)
merged <- tempfile(fileext = ".vcf")
run("bcftools", "merge", "-r", sprintf("20:%d-%d", first, first + n_regions * width - 1L),
    "-o", merged, file.path(panel, c("reference.vcf.gz", "unphased.vcf.gz")))
run("plink2", "--vcf", merged, "--double-id", "--max-alleles", "2", "--mac", "1",
    "--set-missing-var-ids", "@:#:$r:$a", "--rm-dup", "exclude-all", "--indiv-sort", "natural",
    "--threads", "1", "--make-bed", "--out", stem)
unlink(paste0(stem, ".log"))

start <- first + width * (seq_len(n_regions) - 1L)
writeLines(sprintf("20 %d %d region%02d", start, start + width - 1L, seq_len(n_regions)),
           paste0(stem, ".genes"))

counts <- read_bed(stem)
region <- findInterval(read.table(paste0(stem, ".bim"))[[4]], start)
rare_in <- function(number) counts[, region == number & colMeans(counts) / 2 < 0.02]

set.seed(10)
n <- nrow(counts)
age <- round(rnorm(n, 70, 7))
sex <- rbinom(n, 1, 0.5) + 1
# Each carrier's effect is their own in region 7, and everyone's is the same in region 21.
personal <- sqrt(rowSums(rare_in(7))) * sample(c(-1, 1), n, replace = TRUE) * runif(n, 2, 3)
shared <- 1.1 * rowSums(rare_in(21))
y <- round(-0.03 * age + 0.3 * sex + personal + shared + rnorm(n), 3)
writeLines(c("## Simulated phenotypes: they say nothing about the people with these IDs.",
             "IID\tage\tsex\ty", paste(rownames(counts), age, sex, y, sep = "\t")),
           paste0(stem, ".pheno"))
