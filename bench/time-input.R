# A scan of a VCF against plink2's conversion plus a scan of the bed file, and the time that
# reading takes on the workloads. Usage: Rscript bench/time-input.R
source("bench/common.R")

scan_file <- function(path, pheno, threads) {
  geno <- read_genotypes(path, threads = threads)
  scan_sets(geno, window_sets(geno), null_fit(y ~ 1, pheno), threads = threads)
}

# plink2 cannot put multi-allelic records in a bed file, so it is spared those.
convert <- function(vcf, threads) {
  arguments <- c("--vcf", vcf, "--max-alleles", 2, "--make-bed", "--threads", threads,
                 "--out", file.path(tempdir(), "converted"))
  stopifnot(system2("plink2", shQuote(arguments), stdout = FALSE) == 0)
}

compare <- function(stem, threads) {
  bed <- data_file(paste0(stem, ".bed"))
  vcf <- data_file(paste0(stem, ".vcf.gz"))
  samples <- rownames(read_genotypes(bed))
  pheno <- data.frame(IID = samples, y = rnorm(length(samples)))
  times <- c(seconds(convert(vcf, threads), 5), seconds(scan_file(bed, pheno, threads), 5),
             seconds(scan_file(vcf, pheno, threads), 5))
  data.frame(Data = stem, Threads = threads, `plink2 (s)` = times[1], `bed scan (s)` = times[2],
             `VCF scan (s)` = times[3], Ratio = times[3] / sum(times[1:2]), check.names = FALSE)
}

set.seed(1)
cases <- expand.grid(threads = 1:2, stem = c("kg_chr20_EUR503_3Mb", "kg_chr7_CFTR"),
                     stringsAsFactors = FALSE)
report("A VCF scan over plink2's conversion plus the bed scan (target: at most 1.5)",
       do.call(rbind, Map(compare, cases$stem, cases$threads)))

options(genokern.threads = 1)
reading <- function(name) {
  data.frame(Workload = name, `Genotypes (s)` = seconds(read_genotypes(workload(name, ".bed"))),
             `Sets (s)` = seconds(read_sets(workload(name, ".SetID"))),
             `Phenotypes (s)` = seconds(read_phenotypes(workload(name, ".pheno"))),
             check.names = FALSE)
}
report("Reading the workloads, on one thread", rbind(reading("study"), reading("cohort")))
