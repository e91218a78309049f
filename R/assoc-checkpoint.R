# A checkpoint is a folder of files `chunk-<first set>.rds`. Each holds its `format`, the
# `signature` of the scan, the numbers of its `sets`, and the rows `found` for them.
checkpoint_format <- 1L

# The folder, this scan's signature, and the `parts` that are finished.
open_checkpoint <- function(folder, scan, call) {
  if (!rlang::is_string(folder) || !nzchar(folder)) {
    abort("argument", "{.arg checkpoint} must be the path of a folder.", call)
  }
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(folder) || file.access(folder, 2) != 0) {
    abort("checkpoint", "Cannot write to the checkpoint folder {.path {folder}}.", call)
  }
  signature <- scan_signature(scan)
  files <- list.files(folder, "^chunk-[0-9]+\\.rds$", full.names = TRUE)
  parts <- Filter(Negate(is.null), lapply(files, read_part))
  for (part in parts) check_part(part, signature, folder, call)
  list(folder = folder, signature = signature, parts = parts)
}

# NULL for a file that a crash left unreadable: its sets are simply run again.
read_part <- function(file) {
  tryCatch(readRDS(file), error = function(e) NULL, warning = function(w) NULL)
}

check_part <- function(part, signature, folder, call) {
  advice <- c(i = "Use another folder, or delete this one to start again.")
  if (!is.list(part) || !identical(part$format, checkpoint_format)) {
    abort("checkpoint", c("{.path {folder}} holds files that this version of genokern did not
                           write.", advice), call)
  }
  other <- names(signature)[signature != part$signature[names(signature)]]
  if (length(other) > 0) {
    abort("checkpoint", c("The checkpoint {.path {folder}} is from a scan with other {other}.",
                          advice), call)
  }
}

scan_signature <- function(scan) {
  model <- function(null) {
    list(null$y, as.vector(null$x), null$genotype_rows, null$robust, null$fit$keys)
  }
  c(
    genotypes = genotype_fingerprint(scan$genotypes),
    sets = digest(list(scan$members$size, scan$members$columns)),
    "null models" = digest(unname(lapply(scan$nulls, model))),
    settings = digest(unname(c(scan$settings, scan$members[c("weights", "conditioned")])))
  )
}

# Written beside its place, read back, and only then renamed, so a file is whole or absent.
save_part <- function(store, part, call) {
  part <- c(list(format = checkpoint_format, signature = store$signature), part)
  draft <- tempfile("draft-", store$folder)
  on.exit(unlink(draft))
  saved <- tryCatch(
    {
      saveRDS(part, draft)
      identical(readRDS(draft), part) &&
        file.rename(draft, file.path(store$folder, sprintf("chunk-%d.rds", part$sets[1])))
    },
    error = function(e) FALSE,
    warning = function(w) FALSE
  )
  if (!saved) {
    abort("checkpoint", c(
      "Cannot write to the checkpoint folder {.path {store$folder}}. Is its disk full?",
      i = "What it holds is safe. Make room, and run the same call again."
    ), call)
  }
}
