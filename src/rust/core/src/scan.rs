//! Set tests across a genome.
