library(genokern)

geno <- read_genotypes(genokern_example("example.bed"))
pheno <- read_phenotypes(genokern_example("example.pheno"))
sets <- read_sets(genokern_example("example.genes"))

null <- null_fit(y ~ age + sex, data = pheno)
result <- scan_sets(geno, sets, null, tests = c("car", "skat", "omnibus"))
writeLines("1000 Genomes genotypes, with a simulated trait:\n")
print(summary(result, top = 3)$top, digits = 3, row.names = FALSE)
