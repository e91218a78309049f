//! The only code that knows R: each routine converts its arguments, calls the core, and
//! converts the result. Every routine takes one named list, and returns errors as values.

mod args;
mod assoc;
mod flm;
mod geno;
mod job;
mod kernel;
mod knn;
mod markers;
mod meta;
mod null;
mod qc;
mod relatives;
mod reply;
mod sets;
mod sieve;
mod simulate;
mod text;
mod varcomp;

use extendr_api::prelude::*;

extendr_module! {
    mod genokern;
    use assoc;
    use flm;
    use geno;
    use job;
    use kernel;
    use knn;
    use markers;
    use meta;
    use null;
    use qc;
    use relatives;
    use varcomp;
    use sets;
    use sieve;
    use text;
    use simulate;
}
