# A checkpoint is a folder of files `chunk-<first set>.rds`. Each holds its `format`, the version
# of the `methods` that computed it, the `signature` of the scan, the numbers of its `sets`, and the
# rows `found` for them. `relatives.rds` has the same heading, and the `relatives` that were found.
checkpoint_format <- 2L
# Raise this whenever a scan's rows change, so that no table mixes two versions of a method.
methods_version <- 2L

# The folder, this scan's signature, the `parts` that are finished, and any `relatives`.
open_checkpoint <- function(folder, scan, call) {
  if (!rlang::is_string(folder) || !nzchar(folder)) {
    abort("argument", "{.arg checkpoint} must be the path of a folder.", call)
  }
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(folder) || file.access(folder, 2) != 0) {
    abort("checkpoint", "Cannot write to the checkpoint folder {.path {folder}}.", call)
  }
  signature <- scan_signature(scan)
  files <- list.files(folder, "^(chunk-[0-9]+|relatives)\\.rds$", full.names = TRUE)
  parts <- Filter(Negate(is.null), lapply(rlang::set_names(files), read_part))
  parts <- lapply(parts, current_part, folder, call)
  for (part in parts) check_signature(part, signature, folder, call)
  outdated <- vapply(parts, function(part) part$methods != methods_version, TRUE)
  if (any(outdated)) set_aside(names(parts)[outdated], folder)
  chunks <- startsWith(basename(as.character(names(parts))), "chunk")
  list(folder = folder, signature = signature, parts = unname(parts[chunks & !outdated]),
       relatives = c(parts[!chunks & !outdated], list(NULL))[[1]]$relatives)
}

# NULL for a file that a crash left unreadable: its sets are simply run again.
read_part <- function(file) {
  tryCatch(readRDS(file), error = function(e) NULL, warning = function(w) NULL)
}

checkpoint_advice <- c(i = "Use another folder, or delete this one to start again.")

# Of format 1's signature, only the genotypes and the sets can still be compared.
current_part <- function(part, folder, call) {
  if (!is.list(part) || !isTRUE(part$format %in% seq_len(checkpoint_format)) ||
        !is.character(part$signature)) {
    abort("checkpoint", c("{.path {folder}} holds files that this version of genokern did not
                           write.", checkpoint_advice), call)
  }
  if (part$format == 1) {
    part[c("methods", "signature")] <- list(1L, part$signature[c("genotypes", "sets")])
  }
  part
}

check_signature <- function(part, signature, folder, call) {
  other <- names(part$signature)[part$signature != signature[names(part$signature)]]
  if (length(other) > 0) {
    abort("checkpoint", c("The checkpoint {.path {folder}} is from a scan with other {other}.",
                          checkpoint_advice), call)
  }
}

set_aside <- function(files, folder) {
  aside <- tempfile("outdated-", folder)
  dir.create(aside)
  file.rename(files, file.path(aside, basename(files)))
  inform("{length(files)} file{?s} of the checkpoint {?is/are} from another version of the methods,
          so {?its/their} sets are run again. {?It is/They are} now in {.path {aside}}.")
}

scan_signature <- function(scan) {
  group <- function(group) {
    first <- scan$nulls[[group$members[1]]]
    trait <- function(null) digest(list(as.vector(take_rows(null$y, group$at)), null$kind))
    kinship <- first$kinship
    if (!is.null(kinship$genotypes)) kinship$genotypes <- genotype_fingerprint(kinship$genotypes)
    digest(list(group$members, group$rows, as.vector(take_rows(first$x, group$at)),
                first$offset[group$at], first$robust, kinship, first$polygenic,
                vapply(scan$nulls[group$members], trait, "", USE.NAMES = FALSE)))
  }
  c(
    genotypes = genotype_fingerprint(scan$genotypes),
    sets = digest(list(scan$members$size, scan$members$columns)),
    "null models" = digest(vapply(scan$groups, group, "")),
    settings = digest(list(unname(scan$settings), as.vector(scan$members$weights), scan$condition,
                           scan$members$regions, scan$paired, scan$gene))
  )
}

save_part <- function(store, part, call) {
  if (length(part$sets) > 0) save_whole(store, part, sprintf("chunk-%d.rds", part$sets[1]), call)
}

save_relatives <- function(store, found, call) {
  save_whole(store, list(relatives = found), "relatives.rds", call)
}

# Written beside its place, read back, and only then renamed, so a file is whole or absent.
save_whole <- function(store, part, name, call) {
  part <- c(list(format = checkpoint_format, methods = methods_version,
                 signature = store$signature), part)
  draft <- tempfile("draft-", store$folder)
  on.exit(unlink(draft))
  saved <- tryCatch(
    {
      saveRDS(part, draft)
      identical(readRDS(draft), part) && file.rename(draft, file.path(store$folder, name))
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
