# Usage: Rscript bench/time-meta.R [GENES]
# The cost and size of saved scores on `biobank`; a meta-analysis of three cohorts beside MetaSKAT
# and beside a scan of everyone; and ten cohorts of GENES genes (20,000, which takes 8 GB of disk).
source("bench/common.R")
source("tests/testthat/helper-plink.R")
source("tests/testthat/helper-meta.R")
options(genokern.threads = 1, cli.progress_show_after = Inf)
n_genes <- as.integer(c(commandArgs(trailingOnly = TRUE), 20000)[1])
covariates <- c("age", "sex", paste0("PC", 1:10))
geno <- read_genotypes(workload("biobank.bed"))
sets <- read_sets(workload("biobank.setlist"))
pheno <- read_phenotypes(workload("biobank.pheno"))

saving <- function(trait, relatives) {
  kinship <- if (relatives) workload("biobank.kin0") else FALSE
  null <- null_fit(reformulate(c(covariates, "site"), trait), pheno, kinship = kinship)
  path <- tempfile()
  scan <- seconds(found <- scan_sets(geno, sets, null, "skat"))
  without <- seconds(save_scores(geno, sets, null, path, car = FALSE))
  save <- seconds(save_scores(geno, sets, null, path))
  again <- meta_sets(path, "skat")
  data.frame(Trait = trait, Relatives = relatives, "SKAT scan, s" = scan, "Saving, s" = save,
             Ratio = save / scan, "Without CAR" = without / scan,
             "Size over dense" = file.size(path) / sum(8 * found$N.Marker.Test^2),
             "Largest gap from the scan, in log10 p" = max(abs(again$Log10P - found$Log10P)),
             check.names = FALSE)
}

save_cohorts <- function(cohorts, robust = TRUE) {
  vapply(cohorts, function(data) {
    null <- null_fit(reformulate(covariates, "y"), data, robust = robust, kinship = FALSE)
    save_scores(geno, sets, null, tempfile())
  }, "")
}

# MetaSKAT's own files for the cohorts at `stems`, then its seconds and p-values from those files.
peer_meta <- function(stems, cohorts, formula) {
  files <- function(extension) paste0(stems, extension)
  suppressMessages(utils::capture.output(for (k in seq_along(stems)) {
    null <- SKAT::SKAT_Null_Model(stats::as.formula(formula), cohorts[[k]], out_type = "C")
    MetaSKAT::Generate_Meta_Files(null, files(".bed")[k], files(".bim")[k], files(".SetID")[k],
                                  files(".MSSD")[k], files(".MInfo")[k], nrow(cohorts[[k]]))
  }))
  run <- function(...) {
    time <- system.time(utils::capture.output(suppressMessages({
      opened <- MetaSKAT::Open_MSSD_File_2Read(files(".MSSD"), files(".MInfo"))
      found <- suppressWarnings(MetaSKAT::MetaSKAT_MSSD_ALL(opened, ...))
    })))
    list(seconds = time[["elapsed"]], p = stats::setNames(found$p.value, found$SetID))
  }
  list(skat = run(), burden = run(r.corr = 1), skato = run(method = "optimal"))
}

beside_peer <- function() {
  cohorts <- split(pheno[1:3000, ], rep(1:3, c(1500, 1000, 500)))
  members <- as.data.frame(sets)
  stems <- vapply(cohorts, function(data) {
    stem <- tempfile()
    write_bed(stem, data$IID, 1, function(b) as.matrix(geno[data$IID, members$id]))
    writeLines(paste0(members$name, " v", seq_along(members$id)), paste0(stem, ".SetID"))
    stem
  }, "")
  formula <- paste("y ~", paste(covariates, collapse = " + "))
  peer <- in_peer_r(peer_meta, stems, lapply(cohorts, as.data.frame), formula)
  paths <- save_cohorts(cohorts, robust = FALSE)
  everyone <- cbind(pheno[1:3000, ], cohort = rep(letters[1:3], c(1500, 1000, 500)))
  null <- null_fit(reformulate(c(covariates, "cohort"), "y"), everyone, robust = FALSE,
                   kinship = FALSE)
  do.call(rbind, lapply(names(peer), function(test) {
    time <- seconds(found <- meta_sets(paths, test))
    pooled <- scan_sets(geno, sets, null, test)
    theirs <- -log10(peer[[test]]$p[found$SetID])
    # A peer that failed on its input would be fast, and would not agree.
    stopifnot(!anyNA(theirs), cor(theirs, found$Log10P) > 0.99)
    data.frame(Test = test, "MetaSKAT, s" = peer[[test]]$seconds, "genokern, s" = time,
               Ratio = peer[[test]]$seconds / time,
               "Largest gap in log10 p" = max(abs(theirs - found$Log10P)),
               "Correlation with pooled" = cor(pooled$Log10P, found$Log10P), check.names = FALSE)
  }))
}

# Saving so many genes would take long, so the files repeat the 100 that were saved, renamed.
repeated <- function(paths, count) {
  text <- function(x) c(as.raw(nchar(x)), charToRaw(x))
  headings <- lapply(paste0("g", seq_len(count)), function(name) {
    score_frame("H", c(as.raw(7), text(name), text(name), raw(5)))
  })
  vapply(paths, function(path) {
    frames <- score_frames(path)
    scores <- lapply(frames[names(frames) == "S"], score_frame, kind = "S")
    genes <- rbind(headings, rep_len(scores, count))
    write_score_frames(c(list(score_frame("C", frames$C)), genes), tempfile())
  }, "")
}

ten_cohorts <- function(count, paths) {
  paths <- repeated(paths, count)
  on.exit(unlink(paths))
  found <- callr::r(function(paths) {
    time <- system.time(result <- genokern::meta_sets(paths, threads = 1))[["elapsed"]]
    peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
    c(sum(result$Status == "ok"), time, as.double(gsub("\\D", "", peak)) / 1000)
  }, list(paths))
  data.frame(Genes = count, Tested = as.integer(found[1]),
             "Files, GB" = sum(file.size(paths)) / 1e9, Seconds = found[2],
             "Peak MB" = found[3], check.names = FALSE)
}

suppressMessages({
  report("Saving `biobank`, one thread",
         rbind(saving("y", FALSE), saving("y", TRUE), saving("case", TRUE)))
  report("Three cohorts, 100 genes of 200 variants, one thread", beside_peer())
  paths <- save_cohorts(split(pheno, pheno$site))
  report("The omnibus of ten cohorts of 5,000, genes of 200 variants, one thread",
         do.call(rbind, lapply(n_genes %/% c(20, 1), ten_cohorts, paths)))
})
