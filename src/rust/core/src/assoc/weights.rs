//! Weights of variants, as functions of the minor allele frequency.

#[derive(Clone, Copy, Debug)]
pub enum Weights {
    Beta,
    Uniform,
    Wss,
    Log,
}

impl Weights {
    /// On SKAT's scale: its square is the variant's weight in the kernel.
    pub fn of(self, maf: f64) -> f64 {
        match self {
            Self::Beta => 25.0 * (1.0 - maf).powi(24),
            Self::Uniform => 1.0,
            Self::Wss => (maf * (1.0 - maf)).sqrt().recip(),
            Self::Log => (-maf.log10()).sqrt(),
        }
    }
}
