# Some samples and variants of a source, as the bindings read them.

# Variants of a source, each counted as `offset + slope * count`. NA is a variant that it lacks.
variant_picks <- function(variants, offsets = 0, slopes = 1) {
  m <- length(variants)
  list(variants = as.integer(variants), offsets = rep_len(offsets, m), slopes = rep_len(slopes, m))
}

# What the binding's `Selection` takes.
genotype_view <- function(source, rows, picks, coding = "additive") {
  c(picks, list(source = source, rows = as.integer(rows), coding = coding))
}
