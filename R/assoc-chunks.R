# Runs the sets that the checkpoint lacks, a chunk at a time under the user's future::plan().
run_in_chunks <- function(scan, checkpoint, threads, call) {
  if (!is.null(threads)) threads <- resolve_threads(threads, call)
  n_sets <- length(scan$sets$name)
  store <- if (!is.null(checkpoint)) open_checkpoint(checkpoint, scan, call)
  left <- setdiff(seq_len(n_sets), unlist(lapply(store$parts, `[[`, "sets")))
  if (length(left) < n_sets) {
    inform("The checkpoint holds {n_sets - length(left)} of the {n_sets} set{?s}.")
  }
  groups <- unname(split(left, (seq_along(left) - 1) %/% chunk_size(n_sets, !is.null(store))))
  bar <- progress_bar("Testing sets")
  keep <- function(found, i) {
    part <- list(sets = groups[[i]], found = found)
    if (!is.null(store)) save_part(store, part, call)
    show_progress(bar, inc = length(part$sets), total = length(left))
    part
  }
  parts <- plan_lapply(groups, run_chunk, scan_cohorts(scan$nulls), scan$settings,
                       threads = threads, prepare = function(sets) scan_chunk(scan, sets),
                       done = keep)
  join_parts(c(store$parts, parts), length(scan$nulls) * length(scan$settings$tests))
}

# With a checkpoint, the chunks that are running at any time hold a twentieth of the sets.
chunk_size <- function(n_sets, checkpointed) {
  workers <- min(max(plan_workers(), 1), 100)
  min(max(n_sets %/% (workers * if (checkpointed) 20 else 4), 1), 2000)
}

# Some sets, with no more of the genotypes than a worker needs to read them.
scan_chunk <- function(scan, sets) {
  size <- scan$members$size
  at <- sequence(size[sets], cumsum(size)[sets] - size[sets] + 1L)
  members <- lapply(scan$members[names(scan$members) != "size"], `[`, at)
  columns <- unique(members$columns)
  members$columns <- match(members$columns, columns)
  list(genotypes = genotypes_for_worker(scan$genotypes, columns),
       members = c(members, list(size = size[sets])))
}

join_parts <- function(parts, rows_per_set) {
  sets <- unlist(lapply(parts, `[[`, "sets"))
  # Two runs at once may both have saved a set.
  first <- match(seq_len(max(sets)), sets)
  rows <- rep((first - 1) * rows_per_set, each = rows_per_set) + seq_len(rows_per_set)
  found <- lapply(parts, `[[`, "found")
  lapply(do.call(Map, c(list(c), found)), `[`, rows)
}
