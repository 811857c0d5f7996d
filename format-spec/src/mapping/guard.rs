//! Answers SIGBUS inside a map with pages of zeros, as Wayland compositors do for their clients'
//! shared memory.

use libc::{c_int, c_void, siginfo_t};
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};

/// The addresses of one map. The handler may take no lock, so entries form a list that only grows,
/// and are used again in place of being freed.
#[derive(Debug, Default)]
struct Entry {
    /// Counts up when a map takes the entry and when it leaves, so it is odd while in use.
    uses: AtomicUsize,
    start: AtomicUsize,
    length: AtomicUsize,
    faulted: AtomicBool,
    next: Option<&'static Entry>,
}

static NEWEST: AtomicPtr<Entry> = AtomicPtr::new(std::ptr::null_mut());
/// Whoever holds this may also add to the list.
static VACANT: Mutex<Vec<&'static Entry>> = Mutex::new(Vec::new());
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Watches a map until it is dropped.
#[derive(Debug)]
pub(super) struct Guard(&'static Entry);

impl Guard {
    pub fn new(map: &[u8]) -> io::Result<Self> {
        let mut vacant = VACANT.lock().unwrap_or_else(PoisonError::into_inner);
        if newest().is_none() {
            install()?;
        }
        let entry = vacant.pop().unwrap_or_else(|| {
            let entry: &Entry = Box::leak(Box::new(Entry { next: newest(), ..Entry::default() }));
            NEWEST.store(std::ptr::from_ref(entry).cast_mut(), SeqCst);
            entry
        });
        entry.start.store(map.as_ptr() as usize, SeqCst);
        entry.length.store(map.len(), SeqCst);
        entry.faulted.store(false, SeqCst);
        entry.uses.fetch_add(1, SeqCst);
        Ok(Self(entry))
    }

    pub fn has_faulted(&self) -> bool {
        // The reads of the map that came before must not move past this.
        std::sync::atomic::fence(SeqCst);
        self.0.faulted.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.uses.fetch_add(1, SeqCst);
        VACANT.lock().unwrap_or_else(PoisonError::into_inner).push(self.0);
    }
}

fn newest() -> Option<&'static Entry> {
    // SAFETY: it is null, or a leaked entry that is only ever shared.
    unsafe { NEWEST.load(SeqCst).as_ref() }
}

fn install() -> io::Result<()> {
    // SAFETY: a zeroed `sigaction` is valid, and `answer` has the signature that SA_SIGINFO asks for.
    unsafe {
        let (mut earlier, mut own): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        libc::sigaction(libc::SIGBUS, std::ptr::null(), &mut earlier);
        EARLIER_HANDLER.get_or_init(|| earlier);
        own.sa_sigaction = answer as *const () as usize;
        // A stack overflow raises SIGBUS on some systems, and leaves no stack to run on.
        own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        match libc::sigaction(libc::SIGBUS, &own, std::ptr::null_mut()) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

extern "C" fn answer(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`, which has an address for this signal.
    let address = unsafe { (*info).si_addr() } as usize;
    if !std::iter::successors(newest(), |entry| entry.next).any(|entry| entry.mend(address)) {
        pass_on(signal, info, context);
    }
}

impl Entry {
    /// Returns whether the address lies in this map, and can now be read.
    fn mend(&self, address: usize) -> bool {
        let uses = self.uses.load(SeqCst);
        let (start, length) = (self.start.load(SeqCst), self.length.load(SeqCst));
        let is_steady = uses % 2 == 1 && uses == self.uses.load(SeqCst);
        if !is_steady || address.wrapping_sub(start) >= length {
            return false;
        }
        self.faulted.store(true, SeqCst);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
        // SAFETY: this replaces exactly the map that the faulting thread is borrowing.
        let zeros = unsafe { libc::mmap(start as _, length, libc::PROT_READ, flags, -1, 0) };
        zeros != libc::MAP_FAILED
    }
}

fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    type Plain = extern "C" fn(c_int);
    type Informed = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
    let Some(earlier) = EARLIER_HANDLER.get() else { return };
    // SAFETY: the earlier handler is called as its own flags say. Without one, the earlier action
    // is put back and takes the signal as soon as this returns.
    unsafe {
        match earlier.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, earlier, std::ptr::null_mut());
                libc::raise(signal);
            }
            handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Informed>(handler)(signal, info, context);
            }
            handler => std::mem::transmute::<usize, Plain>(handler)(signal),
        }
    }
}
