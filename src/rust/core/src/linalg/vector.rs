//! Loops over slices, in the widest vector instructions that the processor has.

/// Compiles `work` for each instruction set and picks one at run time. What it calls
/// must be `#[inline(always)]` to benefit, and so must the closure.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// The inner product, summed in an order that does not depend on the slices' alignment.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    const LANES: usize = 16;
    assert_eq!(a.len(), b.len());
    let ((a_body, a_tail), (b_body, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let body: f64 = vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (a, b) in a_body.iter().zip(b_body) {
                for lane in 0..LANES {
                    sums[lane] += a[lane] * b[lane];
                }
            }
            sums.iter().sum()
        },
    );
    body + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f64>()
}

/// `y += scale * x`.
pub fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    assert_eq!(x.len(), y.len());
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y += scale * x),
    );
}
