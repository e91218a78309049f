# Files other than genotypes, and what is done with a scan's table, for bench/time-interfaces.R.

time_tables <- function(n, covariates, real) {
  g <- draw_genotypes(n, real)
  data <- phenotypes(g, covariates)
  geno <- interfaces(g)$bed()
  sets <- window_sets(geno, 2e6)
  written <- function(table, ...) {
    data.table::fwrite(table, path <- tempfile(), sep = "\t", ...)
    path
  }
  pheno <- written(cbind(data[names(data) != "x"], data$x))
  genes <- paste0("g", seq_len(ncol(g)) %/% 20)
  members <- written(data.frame(genes, colnames(g)), col.names = FALSE)
  weights <- written(data.frame(variant = colnames(g), weight = runif(ncol(g))))
  kernel <- genetic_kernel(geno, "grm")
  grm <- write_grm(kernel, tempfile())[1]
  scores <- vapply(split(data, seq_len(n) %% 2), function(half) {
    null <- null_fit(noise ~ x, half, kinship = FALSE)
    suppressMessages(save_scores(geno, sets, null, tempfile()))
  }, "")
  found <- scan_variants(geno, null_fit(noise ~ x, data, kinship = FALSE))
  drawn <- function(plot) withr::with_pdf(NULL, print(plot))
  by_fread <- function(path) milliseconds(function() data.table::fread(path, nThread = 1))
  time_plain(n, list(
    read_phenotypes = function() read_phenotypes(pheno), read_sets = function() read_sets(members),
    read_weights = function() read_weights(weights), read_grm = function() read_grm(grm),
    write_grm = function() write_grm(kernel, tempfile()),
    variant_table = function() variant_table(geno), window_sets = function() window_sets(geno, 2e6),
    genokern_example = genokern_example, meta_sets = function() meta_sets(scores),
    genomic_inflation = function() genomic_inflation(found),
    plot_qq = function() drawn(plot_qq(found)),
    plot_manhattan = function() drawn(plot_manhattan(found))
  ), vapply(c(read_phenotypes = pheno, read_sets = members, read_weights = weights), by_fread, 0))
}
