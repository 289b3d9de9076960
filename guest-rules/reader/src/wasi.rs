//! Stand-ins for the WASI imports that libraries call as they start. `finish-engine` makes every other one a trap.

const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;

/// Only hash tables ask, and fuel bounds what their collisions can cost.
#[unsafe(no_mangle)]
unsafe extern "C" fn wasi_random_get(buffer: *mut u8, length: usize) -> i32 {
    // SAFETY: WASI's caller lends `length` writable bytes.
    unsafe { buffer.write_bytes(1, length) };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn wasi_environ_sizes_get(count: &mut usize, bytes: &mut usize) -> i32 {
    *count = 0;
    *bytes = 0;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn wasi_fd_prestat_get(_descriptor: u32, _status: *mut u8) -> i32 {
    BAD_DESCRIPTOR
}
