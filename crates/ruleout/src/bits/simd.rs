//! Run-time selection of the SIMD instruction set.

use fearless_simd::Level;

/// Evaluates a block that is compiled once for each SIMD level, at the level of [`get_simd_level`].
///
/// Only code inlined into the block is affected, so mark its callees `#[inline(always)]` and wrap
/// whole loops. `return` and `?` leave only the block, as in a closure.
macro_rules! vectorized {
    ($body:expr) => {
        fearless_simd::dispatch!($crate::bits::get_simd_level(), _simd => $body)
    };
}
pub(crate) use vectorized;

/// The highest SIMD level of this processor. Dispatch on this and not on `Level::new()`, so that unit tests
/// can select a lower level.
#[inline(always)]
pub(crate) fn get_simd_level() -> Level {
    #[cfg(test)]
    if let Some(level) = LEVEL_OVERRIDE.get() {
        return level;
    }
    Level::new()
}

#[cfg(test)]
thread_local! {
    static LEVEL_OVERRIDE: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) };
}

/// Runs `test` once for each SIMD level that this processor supports, lowest first, in a thread pool whose
/// threads all dispatch on that level.
#[cfg(test)]
pub(crate) fn for_each_simd_level(test: impl Fn(Level) + Sync) {
    let highest = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let lower_levels = [
        highest.as_sse2().map(Level::Sse2),
        highest.as_sse4_2().map(Level::Sse4_2),
        highest.as_avx2().map(Level::Avx2),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let lower_levels = [None::<Level>];
    let mut levels = Vec::from_iter(lower_levels.into_iter().flatten().chain([highest]));
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    for level in levels {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(2);
        let pool = builder.start_handler(move |_| LEVEL_OVERRIDE.set(Some(level))).build().unwrap();
        pool.install(|| test(level));
    }
}
