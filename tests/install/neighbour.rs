//! Another Rust static library, which allocates, and whose panics unwind.

#[unsafe(no_mangle)]
pub extern "C" fn neighbour_catches_a_panic() -> bool {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(vec![1, 2, 3]))).is_err()
}
