//! The `mmap` provider, checked against what the kernel reports.

#![cfg(all(feature = "std", target_os = "linux", not(miri)))]

use gc_core::host::{Mmap, Node, PageProvider, Refused};
use gc_core::{Address, Bytes, Span};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

const SIZE: Bytes = Bytes::mib(4);

fn committed(mut provider: Mmap) -> (Mmap, Span) {
    let range = provider.reserve(SIZE).unwrap();
    // SAFETY: The range is reserved and not committed.
    unsafe { provider.commit(range, Node(0)) }.unwrap();
    (provider, range)
}

fn resident(range: Span) -> Bytes {
    let page = Mmap::new().page_size();
    let mut entries = vec![0; range.size().0 / page.0 * 8];
    let offset = (range.start.0 / page.0 * 8) as u64;
    File::open("/proc/self/pagemap").unwrap().read_exact_at(&mut entries, offset).unwrap();
    page * entries.as_chunks().0.iter().filter(|&&it| u64::from_ne_bytes(it) >> 63 == 1).count()
}

#[test]
fn the_range_is_aligned_for_huge_pages() {
    let mut provider = Mmap::new();
    let size = SIZE + provider.page_size();
    let range = provider.reserve(size).unwrap();
    assert_eq!((range.start.align_down(Bytes::mib(2)), range.size()), (range.start, size));
}

#[test]
fn impossible_sizes_are_cut_down_or_refused() {
    assert!(Mmap::new().reserve(Bytes::MAX).unwrap().size() >= Bytes::mib(256));
    assert_eq!(Mmap::new().reserve(Bytes(1)), Err(Refused::NoAddresses));
}

#[test]
fn only_a_populated_provider_faults_pages_in() {
    let (_lazy, range) = committed(Mmap::new());
    assert_eq!(resident(range), Bytes::ZERO);
    let (_eager, range) = committed(Mmap::new().populated());
    assert_eq!(resident(range), SIZE);
}

#[test]
fn uncommitting_frees_those_pages_and_no_others() {
    let (mut provider, range) = committed(Mmap::new());
    let hole = Span::at(range.start + Bytes::mib(1), Bytes::kib(256));
    let read = |address: Address| {
        // SAFETY: Called only for committed pages.
        unsafe { address.pointer::<u8>().read() }
    };
    // SAFETY: The range is committed, and the hole is not used while it is not.
    unsafe {
        range.start.pointer::<u8>().write_bytes(7, SIZE.0);
        provider.uncommit(hole).unwrap();
        assert_eq!(resident(range), SIZE - hole.size());
        provider.commit(hole, Node(0)).unwrap();
    }
    assert_eq!([hole.start - Bytes(1), hole.start, hole.end].map(read), [7, 0, 7]);
}

#[test]
fn touching_an_uncommitted_page_faults() {
    const CHILD: &str = "GC_CORE_TOUCH_UNCOMMITTED";
    const SIGSEGV: i32 = 11;
    if std::env::var_os(CHILD).is_some() {
        let (mut provider, range) = committed(Mmap::new().populated());
        // SAFETY: The read is meant to end this process, which exists for nothing else.
        unsafe {
            provider.uncommit(range).unwrap();
            range.start.pointer::<u8>().read_volatile();
        }
        return;
    }
    // The shell keeps the child from leaving a core file.
    let child = Command::new("sh")
        .args(["-c", r#"ulimit -c 0; exec "$0" --exact touching_an_uncommitted_page_faults"#])
        .arg(std::env::current_exe().unwrap())
        .env(CHILD, "1")
        .output();
    assert_eq!(child.unwrap().status.signal(), Some(SIGSEGV));
}
