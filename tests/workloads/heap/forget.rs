// Leaks one vector through Rust's default allocator.
#[inline(never)]
fn forget_vector() {
    let bytes: Vec<u8> = Vec::with_capacity(5_000_000);
    println!("{:p}", bytes.as_ptr());
    std::mem::forget(bytes);
}

fn main() {
    forget_vector();
}
