# Among siblings the square of a kernel is nearly the indicator of a sibship. Without a term of its
# own, what siblings share would pass for heritability and for interaction.

# Fewer pairs say nothing of a variance.
least_sibling_pairs <- 10

# What the variants in `columns` show of the samples in `rows`: the `markers` that were used, the
# close `pairs`, and a label for each sample's `sibship`. NULL if they cannot show kinship.
sample_relatives <- function(genotypes, columns, rows, threads, call) {
  markers <- if (length(columns) >= least_markers) genome_markers(genotypes, threads, call, columns)
  # More heterozygotes than chance allows means hybrids, or 0/1 codes for inbred lines.
  if (is.null(markers) || is_inbred(markers) || mean(markers$heterozygosity) > 1.15) return(NULL)
  pairs <- close_pairs(genotypes, markers, rows, threads, call)
  siblings <- lapply(pairs, `[`, are_siblings(pairs))
  list(markers = markers, pairs = pairs,
       sibship = if (length(siblings$first) >= least_sibling_pairs) {
         family_labels(siblings, length(rows))
       })
}

# Of the first degree or closer, but not parent and child, who are never opposite homozygotes.
# Siblings are at over 1% of common markers, and calling errors make about 0.1%.
are_siblings <- function(pairs) {
  pairs$kinship > 2^-1.5 | pairs$kinship > 2^-2.5 & pairs$ibs0 > 0.004
}

# The model's inputs with a term for sibships, unless one of its groups is that already.
with_sibships <- function(model, relatives, columns) {
  if (is.null(relatives$sibship)) return(model$inputs)
  markers <- match(spread_markers(relatives$markers), columns)
  input <- group_input(relatives$sibship[model$rows], markers = markers)
  groups <- lapply(model$inputs[is_group(model$inputs)], `[[`, "rows")
  if (any(vapply(groups, identical, TRUE, input$rows))) return(model$inputs)
  count <- sum(tabulate(relatives$sibship) > 1)
  inform_plainly(paste("Found", count, ngettext(count, "sibship,", "sibships,"),
                       "and added a term for what siblings share."))
  name <- utils::tail(make.unique(c(names(model$inputs), "sibship")), 1)
  c(model$inputs, stats::setNames(list(input), name))
}

# For each new sample, the sibship of its closest sibling among the training samples, or NA.
new_sibship_labels <- function(input, model, new, threads, call) {
  known <- unique(model$rows)
  sides <- list(genotype_view(model$source, known, variant_picks(input$markers), "rounded"),
                genotype_view(new$source, new$rows, lapply(new$picks, `[`, input$markers),
                              "rounded"))
  pairs <- related_pairs(sides, beyond_chance(length(input$markers), length(known)), threads, call)
  likely <- are_siblings(pairs)
  closest <- which(likely)[order(-pairs$kinship[likely])]
  sibling <- pairs$first[closest][match(seq_along(new$rows), pairs$second[closest] - length(known))]
  input$levels[input$rows[match(known[sibling], model$rows)]]
}

# In strangers with many independent variants, products of kernels cannot be told from the
# residual: the standard error of their share is about the variants' count over the samples'.
hides_interactions <- function(relatives, n) {
  !is.null(relatives) && n_independent(relatives$markers) > min(n / 20, 2500) &&
    largest_of(relatives$pairs, n) <= n / 4
}
