# A scan of a VCF against plink2's conversion plus a scan of the bed file, and read_phenotypes()
# against fread(). Usage: Rscript bench/time-input.R
source("bench/common.R")

scan_file <- function(path, pheno, threads) {
  geno <- read_genotypes(path, threads = threads)
  scan_sets(geno, window_sets(geno), null_fit(y ~ 1, pheno), "car", threads = threads)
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
table_file <- function(rows, columns, copies = 1) {
  path <- tempfile(fileext = ".tsv")
  values <- as.data.frame(matrix(round(rnorm(rows * (columns - 1)), 4), rows))
  for (copy in seq_len(copies)) {
    data.table::fwrite(cbind(IID = sprintf("s%d_%d", copy, seq_len(rows)), values), path,
                       sep = "\t", append = copy > 1)
  }
  path
}
reading <- function(rows, columns) {
  path <- table_file(rows, columns)
  times <- c(seconds(read_phenotypes(path), 5), seconds(data.table::fread(path, nThread = 1), 5))
  data.frame(Rows = as.integer(rows), Columns = as.integer(columns), Seconds = times[1],
             fread = times[2], Ratio = times[1] / times[2])
}
report("read_phenotypes(), on one thread", rbind(reading(300000, 15), reading(400, 10000)))

path <- table_file(5000, 1000, copies = 82)
report("Two columns of a wide file", callr::r(function(path, peak_gb) {
  time <- system.time(genokern::read_phenotypes(path, columns = c("V7", "V900")))[["elapsed"]]
  data.frame(File.GB = file.size(path) / 1e9, Seconds = time, Peak.GB = peak_gb())
}, list(path, peak_gb)))
unlink(path)
