//! The cleaned genotypes of one set.
