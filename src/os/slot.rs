//! One pointer for each thread, as cheap to read as a library that may be `dlopen`ed can have it.

pub use imp::{get, set};

/// Rust's own thread-locals call `__tls_get_addr` here. A TLS descriptor costs less, and unlike
/// the initial-exec model it can't make a late `dlopen` fail.
#[cfg(target_arch = "x86_64")]
mod imp {
    unsafe extern "C" {
        safe fn scopestats_shim_slot_address() -> *mut *mut ();
    }

    #[inline(always)]
    pub fn get() -> *mut () {
        let pointer;
        // SAFETY: this is the ABI's descriptor sequence, for a variable that shim.c defines. The
        // resolver keeps all general registers but rax; before glibc 2.40 it may lose vector ones.
        unsafe {
            std::arch::asm!(
                "leaq scopestats_shim_slot@TLSDESC(%rip), %rax",
                "call *scopestats_shim_slot@TLSCALL(%rax)",
                "movq %fs:(%rax), %rax",
                out("rax") pointer,
                out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
                out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
                out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
                options(att_syntax),
            );
        }
        pointer
    }

    pub fn set(pointer: *mut ()) {
        // SAFETY: the address is this thread's own variable.
        unsafe { scopestats_shim_slot_address().write(pointer) };
    }
}

/// On aarch64 descriptors are the default.
#[cfg(not(target_arch = "x86_64"))]
mod imp {
    use std::cell::Cell;

    thread_local!(static SLOT: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) });

    #[inline(always)]
    pub fn get() -> *mut () {
        SLOT.get()
    }

    pub fn set(pointer: *mut ()) {
        SLOT.set(pointer);
    }
}
