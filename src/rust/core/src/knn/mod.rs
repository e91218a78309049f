//! The kernel neural network.
