# A user's kernel as a double matrix. `name` is how messages call it.
as_kernel <- function(x, name, square = TRUE, call = caller_env()) {
  if (inherits(x, "Matrix")) {
    check_memory(8 * prod(dim(x)), "A dense copy of this kernel", "Use fewer samples.", call)
    x <- as.matrix(x)
  }
  if (!is.matrix(x) || !is.numeric(x) || length(x) == 0) {
    abort("kernel", "The kernel {.val {name}} must be a numeric matrix.", call)
  }
  if (square) check_square(x, name, call)
  if (square && has_header_only(x)) rownames(x) <- colnames(x)
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}

# A kernel read from a table has its IDs in the header alone; with no header, R numbers the columns.
has_header_only <- function(x) {
  numbered <- function(prefix) identical(colnames(x), paste0(prefix, seq_len(ncol(x))))
  is.null(rownames(x)) && !is.null(colnames(x)) && !numbered("V") && !numbered("X")
}

check_square <- function(x, name, call) {
  if (nrow(x) != ncol(x)) {
    abort("kernel", "The kernel {.val {name}} must be square, not {nrow(x)} by {ncol(x)}.", call)
  }
  if (!identical(rownames(x), colnames(x)) && setequal(rownames(x), colnames(x))) {
    abort("kernel", c("The kernel {.val {name}} has its rows and columns in different orders.",
                      i = "Reorder it with {.code kernel[, rownames(kernel)]}."), call)
  }
}

is_kernel <- function(x) is.matrix(x) || inherits(x, "Matrix")

is_ready <- function(inputs) vapply(inputs, function(input) !is.null(input$matrix), TRUE)

is_given_kernel <- function(inputs) vapply(inputs, function(input) length(input$matrix) > 0, TRUE)

# What match_samples() takes.
kernel_target <- function(kernel) list(samples = rownames(kernel), n_samples = nrow(kernel))

kernel_faults <- list(
  incomplete = c("has missing or infinite values", "Leave out the samples that have them."),
  asymmetric = c("is not symmetric", "Give its rows and columns the same samples in the same order,
                 and fill both triangles."),
  indefinite = c("is indefinite: it has a clearly negative eigenvalue", "A kernel measures
                 similarity, not distance. Rebuild it with `genetic_kernel()`, or set its negative
                 eigenvalues to zero.")
)

check_kernels <- function(inputs, threads, call = caller_env()) {
  for (name in names(inputs)[is_given_kernel(inputs)]) {
    arguments <- c(inputs[[name]], threads = threads)
    fault <- kernel_faults[[run_job(.Call(wrap__kernel_fault, arguments), "Checking", call)]]
    if (!is.null(fault)) {
      abort("kernel", c("The kernel {.val {name}} {fault[1]}.", i = fault[2]), call)
    }
  }
}

# For each ready input of a fit, the matrix that relates new samples to the training samples, with
# the `columns` of the latter. By default it is the fitted kernel, if that names its samples.
cross_kernels <- function(inputs, kernels, call = caller_env()) {
  if (length(inputs) == 0) return(list())
  if (is_kernel(kernels)) kernels <- list(kernels)
  if (length(kernels) == length(inputs) && is.null(names(kernels))) names(kernels) <- names(inputs)
  if (!is.null(kernels) && !(is.list(kernels) && all(rlang::names2(kernels) %in% names(inputs)))) {
    abort("argument", "{.arg kernels} must be a list of the fit's ready kernels:
                       {.val {names(inputs)}}.", call)
  }
  lapply(rlang::set_names(names(inputs)), function(name) {
    cross_kernel(inputs[[name]], kernels[[name]], name, call)
  })
}

cross_kernel <- function(input, given, name, call) {
  ids <- rownames(input$matrix)[input$rows]
  if (is.null(given) && !is.null(ids)) return(list(matrix = input$matrix, columns = input$rows))
  if (!is.null(given)) given <- as_kernel(given, name, square = FALSE, call)
  columns <- if (!is.null(ids) && !is.null(colnames(given))) {
    match(ids, colnames(given))
  } else if (identical(ncol(given), nrow(input$matrix))) {
    input$rows
  }
  if (is.null(columns) || anyNA(columns)) {
    abort("kernel", c(
      "{.arg kernels} needs {.val {name}} between the new samples (rows) and all the training
       samples (columns).",
      i = "{.code genetic_kernel(new, reference = training)} makes such a matrix."
    ), call)
  }
  list(matrix = given, columns = columns)
}
