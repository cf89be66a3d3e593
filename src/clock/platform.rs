//! Tuning for Linux, and what stands in for it elsewhere.
//!
//! It calls `libc`, which the locks need anyway. A safe wrapper for these two calls would add a fifth
//! to the time that it takes to build the executors.
#![cfg_attr(target_os = "linux", expect(unsafe_code))]

/// The monotonic clock, counted from a fixed time in the past.
///
/// This is the clock that `Instant` reads, without the cost of subtracting two of those.
#[cfg(target_os = "linux")]
#[inline]
pub(super) fn monotonic_nanos() -> u64 {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is valid for the call's one write, and all zeros is a `timespec` too.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(not(target_os = "linux"))]
#[inline]
pub(super) fn monotonic_nanos() -> u64 {
    use std::{sync::LazyLock, time::Instant};
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64
}

/// Asks the kernel to wake the calling thread on time. By default Linux may add 50 µs to a timed
/// wait, in order to group wake-ups. A sandbox may refuse, which costs only precision.
pub(crate) fn tighten_timer_slack() {
    #[cfg(target_os = "linux")]
    {
        let (nanos, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
        // SAFETY: this option takes a number, and touches no memory of the process.
        unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, nanos, unused, unused, unused) };
    }
}
