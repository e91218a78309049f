//! Asks Linux for huge pages under large allocations. With half a million samples, a scan
//! otherwise spends much of its time in page faults.

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// The advice covers every page that the allocation touches, so that neighbours join up and
/// can share the huge page between them.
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

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        advise(unsafe { System.realloc(start, layout, size) }, size)
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(start, layout) }
    }
}
