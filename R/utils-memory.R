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
  arguments <- list(bytes = bytes, budget = memory_budget(call), job = job, advice = advice)
  invisible(rust_value(.Call(wrap__check_memory, arguments), call))
}

# The same for what R itself holds. Less than R takes to start is never worth refusing.
check_large_memory <- function(bytes, ...) if (bytes > 1e8) check_memory(bytes, ...)
