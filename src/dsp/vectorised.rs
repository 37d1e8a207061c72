//! Compiling a loop for the processor's widest vectors, chosen at run time.

/// Runs `work` with the best instructions that this processor has. Only code that is inlined gains
/// them, so mark `work` and all that it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    // Handed straight to `dispatch`, a closure is called through a shim that is not inlined.
    pulp::Arch::new().dispatch(work)
}
