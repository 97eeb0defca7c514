//! A library that the soak test preloads, to move the clock and fill the disk of running processes without being root.
//!
//! `REMEM_FAULTS` names a folder. A link `clock` there leads to the seconds to add, and a file `full` fills the disk.
#![cfg(target_os = "linux")]

use std::{ffi::c_void, fs, mem::MaybeUninit, path::PathBuf};

use libc::{c_int, clockid_t, off64_t, syscall, timespec, timeval};

fn control(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("REMEM_FAULTS").unwrap_or_default()).join(name)
}

fn clock_error() -> i64 {
    fs::read_link(control("clock")).ok().and_then(|seconds| seconds.to_str()?.parse().ok()).unwrap_or(0)
}

/// As on a real disk, bytes that a file has already can still be overwritten.
fn has_no_room(file: c_int, end: off64_t) -> bool {
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: zeroes are a valid `stat`, which stays as it is if the call fails.
    let status = unsafe {
        libc::fstat(file, status.as_mut_ptr());
        status.assume_init()
    };
    let is_refused = status.st_mode & libc::S_IFMT == libc::S_IFREG && end > status.st_size && control("full").exists();
    if is_refused {
        // SAFETY: it points to this thread's errno.
        unsafe { *libc::__errno_location() = libc::ENOSPC };
    }
    is_refused
}

// SAFETY, for all four: callers keep to the contract of the C function that each replaces.

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: &mut timespec) -> c_int {
    let outcome = unsafe { syscall(libc::SYS_clock_gettime, clock, &raw mut *time) };
    time.tv_sec += if clock == libc::CLOCK_REALTIME { clock_error() } else { 0 };
    outcome as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(time: &mut timeval, zone: *mut c_void) -> c_int {
    let outcome = unsafe { syscall(libc::SYS_gettimeofday, &raw mut *time, zone) };
    time.tv_sec += clock_error();
    outcome as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(file: c_int, bytes: *const c_void, length: usize) -> isize {
    if has_no_room(file, off64_t::MAX) { -1 } else { unsafe { syscall(libc::SYS_write, file, bytes, length) as isize } }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(file: c_int, bytes: *const c_void, length: usize, at: off64_t) -> isize {
    match has_no_room(file, at + length as off64_t) {
        true => -1,
        false => unsafe { syscall(libc::SYS_pwrite64, file, bytes, length, at) as isize },
    }
}
