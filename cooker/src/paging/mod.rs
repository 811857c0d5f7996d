//! Keeps a cook within a memory budget, by putting its bulk in temporary files.
//!
//! While a [`Pager`] lives, the [`PagingAllocator`] maps a file for each large array, and packs what
//! is allocated under [`paged`] into others. A thread hands their pages back to the system whenever
//! the process nears its budget, and they are read again when they are next touched. So every
//! importer and every stage works on any size, and none can give other bytes for it. In return a
//! stage must pass through its arrays mostly in order.

#[cfg(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64"))]
#[path = "mapped.rs"]
mod backing;
#[cfg(not(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64")))]
#[path = "absent.rs"]
mod backing;
mod pace;
mod pager;

pub(crate) use pace::{Leaps, keep_pace, page_in, sampled};
pub(crate) use pager::{Pager, PagingError, stays_resident};

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The least size that goes to a file, which none reaches while no [`Pager`] lives.
static LARGE_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

thread_local! {
    /// Whether this thread's small allocations go to files too.
    static PAGES_ALL: Cell<bool> = const { Cell::new(false) };
}

/// The system's allocator, until an asset does not fit the memory that a build is allowed.
///
/// [`batch::build`](crate::batch::build) then has it keep large arrays in temporary files. Without
/// it, or on a system other than 64-bit Linux or macOS, such an asset is refused.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: vgeo_cook::PagingAllocator = vgeo_cook::PagingAllocator;
/// # fn main() {}
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PagingAllocator;

#[inline]
fn is_on() -> bool {
    LARGE_BYTES.load(Relaxed) != usize::MAX
}

#[inline]
fn goes_to_a_file(bytes: usize) -> bool {
    is_on() && (bytes >= LARGE_BYTES.load(Relaxed) || PAGES_ALL.get())
}

fn with_pages_all<T>(pages_all: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            PAGES_ALL.set(self.0);
        }
    }
    let _restore = Restore(PAGES_ALL.replace(pages_all));
    work()
}

/// Makes small things that last, and whose number grows with the asset.
///
/// Their room is reused only once all beside them have gone too. So `make` should free little, and
/// must not wait for rayon, which would run other work meanwhile.
pub(crate) fn paged<T>(make: impl FnOnce() -> T) -> T {
    with_pages_all(true, make)
}

/// The same for something that has been made already.
pub(crate) fn page_out<T: Clone>(value: T) -> T {
    if is_on() { paged(|| value.clone()) } else { value }
}

/// Where a cook's other temporary files go. The system's own folder is often in memory.
pub(crate) fn scratch_folder() -> std::path::PathBuf {
    backing::folder().unwrap_or_else(std::env::temp_dir)
}

#[allow(unsafe_code)]
// SAFETY: a block comes from `backing` or from the system, each of which keeps the contract, and
// `backing::holds` tells by its address which must take it back.
unsafe impl GlobalAlloc for PagingAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's layout is passed on.
        from_a_file(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above. A file's bytes are zero, and none is handed out twice.
        from_a_file(layout).unwrap_or_else(|| unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller has done with the block, which goes back to where it came from.
        unsafe {
            match backing::holds(block) {
                true => with_pages_all(false, || backing::free(block)),
                false => System.dealloc(block, layout),
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the new size, and both blocks have the bytes
        // that are copied.
        unsafe {
            if !backing::holds(block) && !goes_to_a_file(bytes) {
                return System.realloc(block, layout, bytes);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, bytes.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[inline]
fn from_a_file(layout: Layout) -> Option<*mut u8> {
    // What the files' own bookkeeping allocates is small, and must come from the system.
    goes_to_a_file(layout.size()).then(|| with_pages_all(false, || backing::allocate(layout)))?
}
