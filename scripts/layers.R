# Checks the layers in docs/architecture.md: no R file calls up, and no files call in a circle.
areas <- c("utils", "io", "geno", "simulate", "predict", "assoc", "sieve", "flm")

files <- Sys.glob("R/*.R")
code <- lapply(setNames(files, basename(files)), function(file) {
  Filter(function(x) is.call(x) && identical(x[[1]], quote(`<-`)), as.list(parse(file)))
})
defined <- lapply(code, vapply, function(assignment) as.character(assignment[[2]]), "")
home <- setNames(rep(names(code), lengths(defined)), unlist(defined))
globals <- function(assignment) codetools::findGlobals(as.function(list(assignment[[3]])))
used <- lapply(code, function(all) intersect(unlist(lapply(all, globals)), names(home)))
calls <- vapply(used, function(names) names(code) %in% home[names], logical(length(code)))
diag(calls) <- FALSE

reaches <- calls
for (step in seq_along(code)) reaches <- reaches | reaches %*% calls > 0
level <- match(sub("-.*", "", names(code)), areas)
wrong <- which(calls & (t(reaches) | outer(level, level, ">")), arr.ind = TRUE)
describe <- function(callee, caller) {
  names <- used[[caller]][home[used[[caller]]] == names(code)[callee]]
  paste(names(code)[caller], "must not use", toString(names), "of", names(code)[callee])
}
faults <- c(
  sprintf("%s is in no area", names(code)[is.na(level)]),
  sprintf("%s is defined twice", names(home)[duplicated(names(home))]),
  unlist(Map(describe, wrong[, 1], wrong[, 2]))
)
writeLines(faults)
quit(status = as.integer(length(faults) > 0))
