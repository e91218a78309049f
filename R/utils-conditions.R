# `message` is a cli template: users' text goes in through `{}`, never by pasting.
abort <- function(cause, message, call = caller_env(), envir = parent.frame()) {
  class <- c(paste0("genokern_error_", cause), "genokern_error")
  cli::cli_abort(message, class = class, call = call, .envir = envir)
}

inform <- function(message, envir = parent.frame()) {
  cli::cli_inform(message, class = "genokern_message", .envir = envir)
}

# For notes beside quick work, which would take less time than cli's markup.
inform_plainly <- function(text) {
  note <- simpleMessage(paste0(text, "\n"))
  class(note) <- c("genokern_message", class(note))
  message(note)
}
