destination: site
template:
  bootstrap: 5

articles:
- title: Guides
  navbar: ~
  contents: [gene-scan, from-skat, prediction, sieve, functional]

reference:
- title: Input
  contents:
  - starts_with("read_")
  - window_sets
  - filter_genotypes
  - variant_table
  - genokern_example
- title: Set tests
  contents:
  - null_fit
  - find_relatives
  - scan_sets
  - combine_sets
  - explain_set
  - scan_variants
  - car_test
  - skat_test
  - set_variants
  - null-methods
  - scan-methods
- title: Meta-analysis
  contents:
  - save_scores
  - meta_sets
- title: Prediction
  contents:
  - matches("kernel|knn|varcomp_fit|genokern_varcomp")
  - cross_validate
  - marker_effects
- title: Sieve regression
  contents:
  - matches("sieve")
- title: Functional predictors
  contents:
  - matches("flm|varcomp_lrt")
- title: Simulation
  contents:
  - starts_with("simulate_")
