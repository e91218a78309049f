//! Null models of the set tests.
