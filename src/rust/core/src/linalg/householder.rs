//! Householder reflections.

use super::dot;

/// Turns `x` into the `v` for which `I - v v'` maps it onto the first axis, and returns the
/// coordinate there. A vector already on that axis gives zero, which reflects nothing.
pub fn reflector(x: &mut [f64]) -> f64 {
    let (head, tail) = (x[0], dot(&x[1..], &x[1..]));
    // Repeated reflection of a low-rank matrix leaves entries whose squares underflow.
    if tail < 1e-280 {
        x.fill(0.0);
        return head;
    }
    let norm = (head * head + tail).sqrt().copysign(head);
    x[0] += norm;
    let scale = (norm * x[0]).sqrt().recip();
    x.iter_mut().for_each(|x| *x *= scale);
    -norm
}

/// Reflects `x` onto the first axis, and writes the [`reflector`] that does so to `v`.
pub fn clear(x: &mut [f64], v: &mut [f64]) {
    v.copy_from_slice(x);
    x.fill(0.0);
    x[0] = reflector(v);
}
