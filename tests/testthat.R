library(testthat)
library(genokern)

test_check("genokern")
