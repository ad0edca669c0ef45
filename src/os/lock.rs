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
            if libc::pthread_mutex_trylock(self.mutex.get()) != 0 {
                self.value.get().write(fresh());
            }
            libc::pthread_mutex_unlock(self.mutex.get());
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
