//! Spares large allocations their page faults. With half a million samples, the system's
//! allocator hands a set's vectors back to the kernel, and the next set pays for them again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::ops::RangeInclusive;

const HUGE_PAGE: usize = 2 << 20;
/// The system's allocator reuses smaller blocks by itself, and larger ones are not worth holding.
const REUSED_SIZES: RangeInclusive<usize> = (1 << 20)..=(8 << 20);
const MOST_SPARES: usize = 16;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Blocks that a thread has freed, oldest first. They go back to the system when it ends.
struct Spares([Option<(*mut u8, Layout)>; MOST_SPARES]);

thread_local! {
    static SPARES: RefCell<Spares> = const { RefCell::new(Spares([None; MOST_SPARES])) };
}

impl Spares {
    /// Only a job's threads keep spares, because R's thread never ends.
    fn with<T>(layout: Layout, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if !REUSED_SIZES.contains(&layout.size()) || !genokern_core::runtime::is_worker() {
            return None;
        }
        SPARES.try_with(|spares| work(&mut spares.borrow_mut())).ok().flatten()
    }

    fn take(&mut self, layout: Layout) -> Option<*mut u8> {
        let at = self.0.iter().rposition(|spare| spare.is_some_and(|spare| spare.1 == layout))?;
        self.0[..=at].rotate_right(1);
        self.0[0].take().map(|spare| spare.0)
    }

    fn keep(&mut self, start: *mut u8, layout: Layout) {
        release(self.0[0].replace((start, layout)));
        self.0.rotate_left(1);
    }
}

impl Drop for Spares {
    fn drop(&mut self) {
        self.0.into_iter().for_each(release);
    }
}

fn release(spare: Option<(*mut u8, Layout)>) {
    if let Some((start, layout)) = spare {
        // SAFETY: a spare came from the system's allocator with this layout, and has no owner.
        unsafe { System.dealloc(start, layout) };
    }
}

/// Asks for huge pages under every page that an allocation touches, so that neighbours join up
/// and can share the one between them.
pub fn advise(start: *mut u8, size: usize) -> *mut u8 {
    if !start.is_null() && size >= HUGE_PAGE {
        // SAFETY: sysconf has no preconditions.
        let before = start.addr() % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // SAFETY: those pages are mapped, and the advice changes no contents.
        unsafe {
            libc::madvise(start.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE)
        };
    }
    start
}

// SAFETY: every block comes from the system's allocator, and is reused only with its own layout.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        let fresh = || advise(unsafe { System.alloc(layout) }, layout.size());
        Spares::with(layout, |spares| spares.take(layout)).unwrap_or_else(fresh)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(spare) = Spares::with(layout, |spares| spares.take(layout)) else {
            // SAFETY: the caller upholds the same contract.
            return advise(unsafe { System.alloc_zeroed(layout) }, layout.size());
        };
        // SAFETY: the spare has this size.
        unsafe { spare.write_bytes(0, layout.size()) };
        spare
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        advise(unsafe { System.realloc(start, layout, size) }, size)
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        let kept = Spares::with(layout, |spares| {
            spares.keep(start, layout);
            Some(())
        });
        release(kept.is_none().then_some((start, layout)));
    }
}
