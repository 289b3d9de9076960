//! The allocator, for Rust and for C: a bump pointer, with a free list for each size class.
//!
//! Whatever a rule allocates lies in one run above the snapshot's heap. That keeps the pages that a
//! call dirties few, and lets a compiled rule be saved as that run and put back with one copy.

use std::alloc::{GlobalAlloc, Layout};
use std::arch::wasm32::{memory_grow, memory_size};
use std::cell::Cell;
use std::ptr;

use crate::single_threaded::SingleThreaded;

const PAGE: usize = 64 * 1024;
const GRAIN: usize = 16;
/// Up to here there is a class for each grain; above, four for each doubling.
const SMALL: usize = 512;
const LARGEST: usize = 1 << 31;
const CLASSES: usize = class_of(LARGEST).0 + 1;
/// Growing is a system call for the host, so do it in steps.
const GROWTH_PAGES: usize = 4;
/// The least room that a call starts with.
const SPARE: usize = 6 * PAGE;

struct Heap {
    top: Cell<usize>,
    /// Memory is known to reach at least this far.
    end: Cell<usize>,
    free: [Cell<usize>; CLASSES],
}

#[global_allocator]
static HEAP: SingleThreaded<Heap> =
    SingleThreaded(Heap { top: Cell::new(0), end: Cell::new(0), free: [const { Cell::new(0) }; _] });

unsafe extern "C" {
    static __heap_base: u8;
}

/// The index and block size of the class that holds `size` bytes.
const fn class_of(size: usize) -> (usize, usize) {
    if size <= SMALL {
        let grains = if size == 0 { 1 } else { size.div_ceil(GRAIN) };
        return (grains - 1, grains * GRAIN);
    }
    let doubling = (size - 1).ilog2();
    let quarter = 1 << (doubling - 2);
    let quarters = size.div_ceil(quarter);
    (SMALL / GRAIN + (doubling - SMALL.ilog2()) as usize * 4 + quarters - 5, quarters * quarter)
}

/// Asks for more than any host allows, so that the host's limit is what ends the call.
#[cold]
fn out_of_memory() -> ! {
    memory_grow::<0>(usize::MAX / PAGE - memory_size::<0>());
    std::process::abort()
}

impl Heap {
    #[inline]
    fn take(&self, size: usize) -> usize {
        if size > LARGEST {
            out_of_memory();
        }
        let (class, block_size) = class_of(size);
        let block = self.free[class].get();
        if block == 0 {
            return self.bump(block_size);
        }
        // SAFETY: `give` put the address of the next free block in this one's first word.
        self.free[class].set(unsafe { *(block as *const usize) });
        block
    }

    #[inline]
    fn bump(&self, size: usize) -> usize {
        if size > self.end.get() - self.top.get() {
            self.make_room(size);
        }
        self.top.replace(self.top.get() + size)
    }

    #[cold]
    fn make_room(&self, size: usize) {
        if self.top.get() == 0 {
            self.top.set((&raw const __heap_base as usize).next_multiple_of(GRAIN));
        }
        let Some(needed) = self.top.get().checked_add(size) else { out_of_memory() };
        let missing = needed.div_ceil(PAGE).saturating_sub(memory_size::<0>());
        // Never answer null: QuickJS would turn that into an exception that a rule can catch.
        if missing > 0 && memory_grow::<0>(missing.max(GROWTH_PAGES)) == usize::MAX {
            std::process::abort();
        }
        self.end.set(memory_size::<0>().saturating_mul(PAGE));
    }

    /// # Safety
    /// `block` came from `take(size)` and is not used again.
    #[inline]
    unsafe fn give(&self, block: usize, size: usize) {
        let (class, block_size) = class_of(size);
        if size > SMALL && block + block_size == self.top.get() {
            self.top.set(block);
        } else {
            // SAFETY: the block is ours again, aligned, and at least a grain long.
            unsafe { *(block as *mut usize) = self.free[class].replace(block) };
        }
    }

    /// # Safety
    /// `block` came from `take(size)`; only the returned block is used afterwards.
    unsafe fn resize(&self, block: usize, size: usize, new_size: usize) -> usize {
        if new_size > LARGEST {
            out_of_memory();
        }
        let held = class_of(size).1;
        let wanted = class_of(new_size).1;
        if held == wanted {
            return block;
        }
        if block + held == self.top.get() {
            self.top.set(block);
            return self.bump(wanted);
        }
        let moved = self.take(new_size);
        // SAFETY: both blocks are live, apart, and hold at least the smaller size.
        unsafe {
            ptr::copy_nonoverlapping(block as *const u8, moved as *mut u8, size.min(new_size));
            self.give(block, size);
        }
        moved
    }
}

// SAFETY: a block is handed out once until it is given back, and is aligned as its layout asks.
unsafe impl GlobalAlloc for SingleThreaded<Heap> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= GRAIN {
            return self.take(layout.size()) as *mut u8;
        }
        // Rare, so the padding is never won back; the aligned part is a whole block of its class.
        let padded = class_of(layout.size()).1 + layout.align();
        self.bump(padded).next_multiple_of(layout.align()) as *mut u8
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the trait's contract is `give`'s.
        unsafe { self.give(block as usize, layout.size()) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the trait's contract is `resize`'s, and it makes `size` valid for the alignment.
        unsafe {
            if layout.align() <= GRAIN {
                return self.resize(block as usize, layout.size(), size) as *mut u8;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
            self.dealloc(block, layout);
            moved
        }
    }
}

pub(crate) fn top() -> usize {
    HEAP.top.get()
}

/// Leaves the holes in the heap unused, so that the next allocation is at the top.
pub(crate) fn forget_free_blocks() {
    HEAP.free.iter().for_each(|list| list.set(0));
}

/// So that all of a rule's image lies in pages that the host can map over, and none in the snapshot's last.
pub(crate) fn skip_to_next_page() {
    let gap = top().next_multiple_of(PAGE) - top();
    // Zeros would be left out of the snapshot, and the host takes such a page for a written one once it is read.
    // SAFETY: `bump` has just handed out these bytes.
    unsafe { ptr::write_bytes(HEAP.bump(gap) as *mut u8, 1, gap) };
}

/// Measures the memory after a restore, as the saved instance's may have been larger than this one's. A large image has
/// used up the spare pages, and a call that must grow its memory cannot be rewound.
pub(crate) fn measure_memory(image_bytes: usize) {
    HEAP.make_room(SPARE.max(image_bytes / 2));
}

/// C frees without a size, so each of its blocks starts with one. QuickJS needs 8-byte alignment.
const HEADER: usize = 8;

fn stamp(block: usize, size: usize) -> *mut u8 {
    // SAFETY: the block is live, aligned and longer than the header.
    unsafe { *(block as *mut usize) = size };
    (block + HEADER) as *mut u8
}

/// # Safety
/// `memory` came from `stamp`.
unsafe fn unstamp(memory: *mut u8) -> (usize, usize) {
    let block = memory as usize - HEADER;
    // SAFETY: `stamp` wrote the size there.
    (block, unsafe { *(block as *const usize) })
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    let size = size.saturating_add(HEADER);
    stamp(HEAP.take(size), size)
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
    let bytes = count.saturating_mul(size);
    let size = bytes.saturating_add(HEADER);
    // Not through `malloc`: the optimiser would fold that and the fill into a call to `calloc`.
    let memory = stamp(HEAP.take(size), size);
    // SAFETY: the block holds `bytes` after its header.
    unsafe { ptr::write_bytes(memory, 0, bytes) };
    memory
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(memory: *mut u8) {
    if !memory.is_null() {
        // SAFETY: C frees only what these functions returned, once.
        unsafe {
            let (block, size) = unstamp(memory);
            HEAP.give(block, size);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        return malloc(size);
    }
    let new_size = size.saturating_add(HEADER);
    // SAFETY: C resizes only live memory that these functions returned.
    unsafe {
        let (block, size) = unstamp(memory);
        stamp(HEAP.resize(block, size, new_size), new_size)
    }
}

// wasi-libc's own names for the same, so that its allocator is never linked in beside this one.

#[unsafe(no_mangle)]
extern "C" fn __libc_malloc(size: usize) -> *mut u8 {
    malloc(size)
}

#[unsafe(no_mangle)]
extern "C" fn __libc_calloc(count: usize, size: usize) -> *mut u8 {
    calloc(count, size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __libc_free(memory: *mut u8) {
    // SAFETY: its contract is `free`'s.
    unsafe { free(memory) }
}

/// The standard library's unused default allocator refers to this.
#[unsafe(no_mangle)]
extern "C" fn posix_memalign(_: *mut *mut u8, _alignment: usize, _size: usize) -> i32 {
    std::process::abort()
}
