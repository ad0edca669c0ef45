//! Each thread's last error.
//!
//! A thread-local with a destructor would do, but glibc aborts if it has no memory to register one.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use scopestats_model::error::ErrorCode;
use scopestats_os::process::pin_library;
use scopestats_os::sanitizers::mark_written;
use scopestats_os::slot::InLibrary;
use scopestats_os::thread::ExitHook;

type Text = Cow<'static, CStr>;

thread_local!(static TEXT: ManuallyDrop<RefCell<Text>> = const {
    ManuallyDrop::new(RefCell::new(Cow::Borrowed(c"")))
});

thread_local!(static CODE: Cell<ErrorCode> = const { Cell::new(ErrorCode::None) });

pub fn code() -> ErrorCode {
    CODE.get()
}

pub fn get() -> *const c_char {
    TEXT.with(|text| text.borrow().as_ptr())
}

/// If the thread's exit can't be heard of, its last text is never freed.
pub fn set(code: ErrorCode, text: Text) {
    static AT_EXIT: OnceLock<Option<ExitHook>> = OnceLock::new();
    extern "C" fn clear(_: *mut c_void) {
        let _inside = InLibrary::enter();
        set(ErrorCode::None, c"".into());
    }
    if matches!(text, Cow::Owned(_)) {
        // Outside the cell's own lock, which a fork could catch held.
        if AT_EXIT.get().is_none() {
            pin_library();
            _ = AT_EXIT.set(ExitHook::new(clear).ok());
        }
        _ = AT_EXIT.get().copied().flatten().map(|hook| hook.arm(1));
    }
    mark_written(text.to_bytes_with_nul());
    CODE.set(code);
    TEXT.with(|last| last.replace(text));
}
