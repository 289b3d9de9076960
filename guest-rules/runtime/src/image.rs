//! Saves and restores the instance's state. These two exports are bound by hand, because generated
//! bindings would copy the bytes, and so change the heap that they describe.

use std::cell::Cell;
use std::ptr;

use crate::heap;
use crate::single_threaded::SingleThreaded;

const WORD: usize = 4;

unsafe extern "C" {
    /// Where the statics start. Only the stack lies below, and it is empty between calls.
    static __global_base: u8;
}

fn base() -> usize {
    &raw const __global_base as usize
}

#[unsafe(export_name = "pointsman:rule/image@0.1.0#state")]
extern "C" fn state() -> *const [usize; 2] {
    static START_AND_LENGTH: SingleThreaded<Cell<[usize; 2]>> = SingleThreaded(Cell::new([0; 2]));
    START_AND_LENGTH.set([base(), heap::top() - base()]);
    START_AND_LENGTH.as_ptr()
}

/// The image is a fresh instance's first allocation, so its first part already lies where it belongs.
#[unsafe(export_name = "pointsman:rule/image@0.1.0#restore")]
unsafe extern "C" fn restore(image: *const u8, length: usize) {
    // SAFETY: the host made the image from two `state`s of this engine, so every offset is within it
    // and every change lies below it. The result is a state that an instance had between calls, and
    // no reference into the old state is live.
    unsafe {
        let word = |at: usize| ptr::read_unaligned(image.add(at).cast::<usize>());
        let end = length - WORD;
        let mut at = word(end);
        while at < end {
            let offset = word(at);
            let size = word(at + WORD);
            at += 2 * WORD;
            let from = image.add(at).cast::<u64>();
            let to = (base() + offset) as *mut u64;
            // Changes are short runs of whole words, for which a bulk copy is the slower way.
            for index in 0..size / size_of::<u64>() {
                to.add(index).write_volatile(from.add(index).read_unaligned());
            }
            at += size;
        }
    }
    heap::measure_memory(length);
}
