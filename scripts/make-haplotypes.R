# Cuts the panel that simulate_genotypes() resamples from Debian's shapeit4-example, which holds
# phased 1000 Genomes data. Needs bcftools. Run from the repository's root.
folder <- "/usr/share/doc/shapeit4/examples/test"
region <- "20:1000000-3000000"

# Despite its name, unphased.vcf.gz keeps the project's phase for everyone but NA12878.
read_snps <- function(name) {
  format <- "%POS\\t%REF\\t%ALT\\t[%GT|]\\n"
  arguments <- c("query", "-r", region, "-s", "^NA12878", "--force-samples", "-f", shQuote(format),
                 file.path(folder, name))
  snps <- read.delim(text = system2("bcftools", arguments, stdout = TRUE), header = FALSE,
                     col.names = c("pos", "ref", "alt", "calls"),
                     colClasses = c("integer", rep("character", 3)))
  stopifnot(!grepl("[^01|]", snps$calls))
  snps
}

first <- read_snps("reference.vcf.gz")
second <- read_snps("unphased.vcf.gz")
stopifnot(identical(first[1:3], second[1:3]))
alleles <- do.call(cbind, strsplit(paste0(first$calls, second$calls), "|", fixed = TRUE)) == "1"

bases <- c("A", "C", "G", "T")
kept <- first$ref %in% bases & first$alt %in% bases & !duplicated(first$pos) &
  colSums(alleles) %in% seq_len(nrow(alleles) - 1)
# Whole bytes for each haplotype, so that xz finds the stretches that haplotypes share.
kept <- head(which(kept), sum(kept) %/% 8 * 8)

panel <- list(
  bits = packBits(t(alleles[, kept])), pos = first$pos[kept],
  allele1 = first$alt[kept], allele2 = first$ref[kept]
)
saveRDS(panel, "inst/extdata/haplotypes.rds", compress = "xz", version = 2)
