use extendr_api::prelude::*;
use genokern_core::runtime::memory;

#[extendr]
fn memory_limit() -> f64 {
    memory::limit().map_or(f64::NAN, |bytes| bytes as f64)
}

extendr_module! {
    mod knn;
    fn memory_limit;
}
