# Runs a scan. Sets that need the same nulls are a stratum: those with one `condition` and, where
# the GRM or a polygenic score leaves the tested chromosome out, on one chromosome. A stratum's
# genes are run at once, or in chunks for a checkpoint or for the workers of a future::plan().

# The binding's rows for all sets: by set, then cut-off, weighting, trait and test.
run_scan <- function(scan, store, threads, call) {
  workers <- if (isTRUE(scan$here)) 0 else plan_workers()
  n_sets <- length(scan$sets$name)
  left <- setdiff(seq_len(n_sets), unlist(lapply(store$parts, `[[`, "sets")))
  if (length(left) < n_sets) {
    inform("The checkpoint holds {n_sets - length(left)} of the {n_sets} set{?s}.")
  }
  strata <- split_into_strata(scan, left)
  at_once <- is.null(store) && workers == 0
  bar <- if (!at_once || length(strata) > 1) progress_bar("Testing sets")
  keep <- function(part, i) {
    if (!is.null(store)) save_part(store, without_refusals(part, scan), call)
    if (!is.null(bar)) show_progress(bar, inc = length(part$sets), total = length(left))
    part
  }
  run_stratum <- function(sets) {
    groups <- stratum_nulls(scan, sets[1], unique(scan$paired[sets]),
                            resolve_threads(threads, call), call)
    if (at_once) {
      return(list(keep(run_chunk(scan_chunk(sets, scan, groups), resolve_threads(threads, call),
                                 call))))
    }
    genes <- match(scan$gene[sets], scan$gene[sets])
    chunks <- unname(split(sets, (genes - 1) %/% chunk_size(n_sets, workers, !is.null(store))))
    plan_lapply(chunks, run_chunk, threads = threads, done = keep,
                prepare = function(sets) for_worker(scan_chunk(sets, scan, groups)))
  }
  join_parts(c(store$parts, unlist(lapply(strata, run_stratum), FALSE)), rows_per_set(scan))
}

# What `run(chunk, arguments)` gives for each member of each set, joined in the members' order.
# A chunk has at most twice the largest set's members, which bounds what Rust holds.
by_member <- function(scan, threads, label, call, run) {
  size <- scan$members$size
  bar <- progress_bar(label)
  run_stratum <- function(sets) {
    groups <- stratum_nulls(scan, sets[1], NULL, threads, call)
    lapply(unname(split(sets, cumsum(as.double(size[sets])) %/% max_set_size)), function(sets) {
      chunk <- scan_chunk(sets, scan, groups)
      on.exit(show_progress(bar, inc = sum(size[sets]), total = max(sum(size), 1)))
      run(chunk, binding_arguments(chunk, threads, call))
    })
  }
  strata <- split_into_strata(scan, seq_along(size))
  found <- do.call(Map, c(list(c), unlist(lapply(strata, run_stratum), FALSE)))
  sets <- unlist(strata)
  if (!is.unsorted(sets)) return(found)
  lapply(found, `[`, order(rep(sets, size[sets] * length(scan$nulls))))
}

# Looks for relatives once, for all traits and workers. A checkpoint keeps the answer.
with_relatives <- function(scan, store, threads, call) {
  if (!is.null(scan$grms)) return(scan)
  rows <- rows_to_search(scan$nulls, scan$groups)
  found <- store$relatives
  if (is.null(found) && length(rows) > 0) {
    found <- search_relatives(scan$genotypes, rows, resolve_threads(threads, call), call)
    if (!is.null(store) && found$source != "not checked") save_relatives(store, found, call)
  }
  scan$groups <- with_kinships(scan$groups, scan$nulls, scan$genotypes, found)
  c(scan, grms = new.env(parent = emptyenv()))
}

leaves_chromosome_out <- function(scan) {
  has_polygenic(scan$nulls) ||
    any(vapply(scan$groups, function(group) !is.null(group$kinship$markers), TRUE))
}

split_into_strata <- function(scan, sets) {
  key <- scan$condition$of_set[sets]
  if (leaves_chromosome_out(scan)) key <- paste(key, scan$sets$gene_chr[sets])
  unname(split(sets, match(key, key)))
}

# The aligned groups of nulls for the stratum of one `set`; only some `traits`, unless NULL.
stratum_nulls <- function(scan, set, traits, threads, call) {
  columns <- scan$condition$columns[[scan$condition$of_set[set]]]
  align <- function(group) {
    members <- if (is.null(traits)) group$members else intersect(group$members, traits)
    if (length(members) == 0) return(NULL)
    group$kinship <- kinship_beside(group$kinship, scan$sets$gene_chr[set], scan$grms, threads,
                                    call)
    counts <- conditioning_counts(scan$genotypes, group$rows, columns, call)
    first <- scan$nulls[[members[1]]]
    score <- polygenic_beside(first$polygenic, first$rows[group$at], scan$sets$gene_chr[set],
                              scan$genotypes$human)
    align_group(scan$nulls[members], group, cbind(counts, score), call)
  }
  rlang::local_options(genokern.threads = threads)
  Filter(length, lapply(scan$groups, align))
}

# With a checkpoint, the chunks that are running at any time hold a twentieth of the sets.
chunk_size <- function(n_sets, workers, checkpointed) {
  min(max(n_sets %/% (min(max(workers, 1), 100) * if (checkpointed) 20 else 4), 1), 2000)
}

# All that the binding needs to test some sets, with the `traits` in the order of the table.
scan_chunk <- function(sets, scan, groups) {
  members <- scan$members
  if (length(sets) < length(members$size)) {
    at <- sequence(members$size[sets], cumsum(members$size)[sets] - members$size[sets] + 1L)
    members <- c(lapply(members[names(members) != "size"], take_rows, at),
                 list(size = members$size[sets]))
  }
  members$gene_size <- rle(scan$gene[sets])$lengths
  traits <- names(scan$nulls)[scan$paired[sets] %||% TRUE]
  if (!is.null(scan$paired)) {
    groups <- Filter(length, lapply(groups, function(nulls) nulls[names(nulls) %in% traits]))
  }
  nulls <- binding_cohorts(groups, if (any(members$regions > 0)) scan$genotypes$sexes)
  at <- match(traits, nulls$traits)
  if (!is.null(scan$paired)) members$paired <- at[cumsum(members$gene_size)]
  sizes <- lapply(nulls$cohorts, function(cohort) {
    rep(length(cohort$rows), sum(vapply(cohort$models, function(model) length(model$traits), 0L)))
  })
  list(sets = sets, genotypes = scan$genotypes, members = members, cohorts = nulls$cohorts,
       settings = scan$settings, trait_order = at, sizes = unlist(sizes)[at])
}

# The chunk with no more of the genotypes than a worker needs to read it.
for_worker <- function(chunk) {
  columns <- sort(unique(chunk$members$columns))
  chunk$members$columns <- match(chunk$members$columns, columns)
  chunk$genotypes <- genotypes_for_worker(chunk$genotypes, columns)
  chunk
}

binding_arguments <- function(chunk, threads, call) {
  c(chunk[c("members", "cohorts", "settings")],
    list(genotypes = genotype_source(chunk$genotypes, call), threads = threads,
         max_bytes = thread_bytes(threads, call)))
}

# The most that one gene may take.
thread_bytes <- function(threads, call) min(memory_budget(call) / (2 * threads), 2^53)

# The chunk's `sets`, and the rows `found` for them.
run_chunk <- function(chunk, threads, call = NULL) {
  found <- run_job(.Call(wrap__scan_sets, binding_arguments(chunk, threads, call)), "Testing sets",
                   call)
  found <- c(found$tallies, found$results)
  count <- length(found$ln_p)
  paired <- !is.null(chunk$members$paired)
  n_tests <- length(chunk$settings$tests)
  if (!paired && is.unsorted(chunk$trait_order)) {
    rows <- array(seq_len(count), c(n_tests, length(chunk$trait_order),
                                    count / n_tests / length(chunk$trait_order)))
    found <- lapply(found, `[`, as.vector(rows[, chunk$trait_order, ]))
  }
  found$n <- rep_len(rep(chunk$sizes, each = if (paired) count / length(chunk$sets) else n_tests),
                     count)
  list(sets = chunk$sets, found = found)
}

rows_of_sets <- function(places, each) rep((places - 1) * each, each = each) + seq_len(each)

# A gene that memory refused may fit the next time, so a checkpoint does not keep it.
without_refusals <- function(part, scan) {
  each <- rows_per_set(scan)
  refused <- rep(part$sets, each = each)[part$found$status == "too large for the memory budget"]
  kept <- which(!scan$gene[part$sets] %in% scan$gene[refused])
  list(sets = part$sets[kept], found = lapply(part$found, `[`, rows_of_sets(kept, each)))
}

join_parts <- function(parts, each) {
  if (length(parts) == 1) return(parts[[1]]$found)
  sets <- unlist(lapply(parts, `[[`, "sets"))
  # Two runs at once may both have saved a set.
  rows <- rows_of_sets(match(seq_len(max(sets)), sets), each)
  lapply(do.call(Map, c(list(c), lapply(parts, `[[`, "found"))), `[`, rows)
}
