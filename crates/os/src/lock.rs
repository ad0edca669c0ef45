//! A process-wide lock that a forked child can take over.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A plain pthread mutex, which has no state outside itself for a fork to catch halfway.
pub struct ForkLock<T> {
    mutex: UnsafeCell<libc::pthread_mutex_t>,
    value: UnsafeCell<T>,
}

// SAFETY: the mutex lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for ForkLock<T> {}

impl<T> ForkLock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            mutex: UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER),
            value: UnsafeCell::new(value),
        }
    }

    pub fn lock(&'static self) -> Guard<T> {
        // SAFETY: the mutex is initialised, and a static never moves.
        unsafe { libc::pthread_mutex_lock(self.mutex.get()) };
        Guard(self, PhantomData)
    }

    /// If the lock is held, frees it and puts `fresh()` in place of the value, which is leaked.
    ///
    /// # Safety
    /// No thread of this process holds the lock, or asks for it during the call.
    pub unsafe fn replace_if_held(&'static self, fresh: impl FnOnce() -> T) {
        // SAFETY: the caller has the mutex and the value to itself.
        unsafe {
            if libc::pthread_mutex_trylock(self.mutex.get()) == 0 {
                libc::pthread_mutex_unlock(self.mutex.get());
            } else {
                // Only its owner may unlock a mutex, so this one is made anew.
                self.mutex.get().write(libc::PTHREAD_MUTEX_INITIALIZER);
                self.value.get().write(fresh());
            }
        }
    }
}

pub struct Guard<T: 'static>(&'static ForkLock<T>, PhantomData<*mut T>);

impl<T> Deref for Guard<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard holds the mutex.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the mutex, and is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {
        // SAFETY: the guard holds the mutex, and can't have left the thread that took it.
        unsafe { libc::pthread_mutex_unlock(self.0.mutex.get()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lock_that_a_vanished_thread_held_is_replaced() {
        static LOCK: ForkLock<u32> = ForkLock::new(1);
        let replace = || {
            // SAFETY: the only other thread that uses the lock has ended.
            unsafe { LOCK.replace_if_held(|| 2) };
            // SAFETY: the mutex is initialised, and nobody else reaches the value.
            unsafe {
                assert_eq!(libc::pthread_mutex_trylock(LOCK.mutex.get()), 0);
                *Guard(&LOCK, PhantomData)
            }
        };
        assert_eq!(replace(), 1);
        let vanish = || {
            // An error-checking mutex stays locked when another thread unlocks it.
            // SAFETY: nobody is using the mutex.
            unsafe { (LOCK.mutex.get()).write(libc::PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP) };
            std::mem::forget(LOCK.lock());
        };
        std::thread::spawn(vanish).join().unwrap();
        assert_eq!(replace(), 2);
    }
}
