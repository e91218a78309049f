//! Neural-network sieve regression.
