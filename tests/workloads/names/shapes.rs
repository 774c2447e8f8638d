// Spends its time in a function of a module.
mod geometry {
    #[inline(never)]
    pub fn sweep(sum: &mut u64) {
        for i in 0..200_000_000 {
            unsafe { std::ptr::write_volatile(sum, std::ptr::read_volatile(sum) * 31 + i) }
        }
    }
}

fn main() {
    geometry::sweep(&mut 0);
}
