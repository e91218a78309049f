# The bytes that one job may take. The default leaves half for R, the user's data and the system.
memory_budget <- function(call = caller_env()) {
  budget <- getOption("genokern.memory")
  if (is.null(budget)) {
    limit <- .Call(wrap__memory_limit)
    return(if (is.na(limit)) 4e9 else limit / 2)
  }
  if (!is.numeric(budget) || length(budget) != 1 || !isTRUE(budget > 0)) {
    abort("argument", "The option {.code genokern.memory} must be a positive number of bytes.",
          call)
  }
  as.double(budget)
}

# Refuses a job before it starts. `job` begins a sentence, and `advice` is one.
check_memory <- function(bytes, job, advice, call = caller_env()) {
  budget <- memory_budget(call)
  if (bytes <= budget) return(invisible())
  abort("memory", c(
    "{job} needs {format_bytes(bytes)}, but the memory budget is {format_bytes(budget)}.",
    i = "{advice}",
    i = "If there is more memory, say so with {.code options(genokern.memory = bytes)}."
  ), call)
}

format_bytes <- function(bytes) {
  power <- min(max(floor(log10(bytes) / 3), 0), 4)
  paste(signif(bytes / 1000^power, 3), c("bytes", "kB", "MB", "GB", "TB")[power + 1])
}
