//! Spends its time in two functions, 3 to 1.

#[inline(never)]
fn spin(rounds: u64) -> u64 {
    // SAFETY: it reads a local variable.
    (0..rounds).fold(1u64, |x, i| {
        x.wrapping_mul(6364136223846793005) ^ unsafe { std::ptr::read_volatile(&i) }
    })
}

#[inline(never)]
fn most() -> u64 {
    spin(3_000_000) + 1
}

#[inline(never)]
fn rest() -> u64 {
    spin(1_000_000) + 2
}

fn main() {
    println!("{}", (0..120).fold(0, |all, _| all ^ most() ^ rest()));
}
