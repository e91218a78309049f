//! Set-based association tests.
