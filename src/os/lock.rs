//! A process-wide lock that can be held across `fork`.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A plain pthread mutex keeps no queue of waiters in user memory, so a forked child can release
/// it although the waiters are gone. parking_lot might hand it to one of them.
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

    /// Takes back a guard that was forgotten.
    ///
    /// # Safety
    /// This thread holds the lock, and no other guard for it exists.
    pub unsafe fn resume(&'static self) -> Guard<T> {
        Guard(self, PhantomData)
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
