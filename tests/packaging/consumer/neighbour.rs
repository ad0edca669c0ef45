//! Another Rust static library, which uses its own allocator, threads and unwinding.

#[unsafe(no_mangle)]
pub extern "C" fn neighbour() -> i32 {
    let thread = std::thread::spawn(|| std::panic::resume_unwind(Box::new(7)));
    *thread.join().unwrap_err().downcast().unwrap()
}
