//! Turns wgpu's panics into errors. It unwraps the results of some driver calls, such as those that
//! run out of memory while a command buffer is begun.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body`, and gives the text of its panic in place of printing it. Other panics print as ever.
/// The hook belongs to the library's own copy of the Rust runtime, so a host can't see it.
pub fn catch<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                print(panic);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_CATCHING.set(was_catching);
    outcome.map_err(|panic| {
        let text = (panic.downcast_ref::<String>().map(String::as_str))
            .or_else(|| panic.downcast_ref::<&str>().copied());
        // After the last colon, `unwrap` names the driver's error.
        let cause = text.and_then(|text| text.trim().rsplit(": ").next());
        format!("the driver failed: {}", cause.unwrap_or("no cause given"))
    })
}
