//! Threads that wait to help another, which is compiling or running generated code.
//!
//! The usual pools do not serve. Theirs are dead after `fork()`, and a caller waits until each task
//! has been started, whereas a job here is over once its work is, whoever has turned up.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub const STACK_BYTES: usize = 8 << 20;
/// How long a thread looks out for what it waits for, before it sleeps. Waking takes about as long.
const VIGIL: Duration = Duration::from_micros(100);

type Task = &'static (dyn Fn() + Sync);

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    /// How many tasks there have been, and how many helpers are in the latest. They change only
    /// under the lock.
    tasks: AtomicU64,
    helping: AtomicUsize,
    has_task: Condvar,
    is_idle: Condvar,
}

#[derive(Default)]
struct State {
    task: Option<Task>,
    /// How many more helpers it takes.
    vacancies: usize,
    /// The thread that it helps has ended.
    is_closed: bool,
    panic: Option<Box<dyn std::any::Any + Send>>,
}

/// A pool, the process that its threads are in, and how many there are.
struct Started(Arc<Pool>, u32, usize);

thread_local! {
    static POOL: RefCell<Option<Started>> = const { RefCell::new(None) };
}

/// Runs `task` here, and on each of up to `threads - 1` other threads that is ready before that ends.
pub fn run_with_helpers(threads: usize, task: &(dyn Fn() + Sync)) {
    let pool = with_helpers(threads - 1);
    let mut state = lock(&pool.state);
    if state.task.is_some() {
        // This is inside another task, which has the helpers.
        drop(state);
        return task();
    }
    // SAFETY: It is withdrawn below, and every helper has left it before this returns.
    state.task = Some(unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Task>(task) });
    state.vacancies = threads - 1;
    pool.tasks.fetch_add(1, Ordering::Relaxed);
    drop(state);
    pool.has_task.notify_all();

    let outcome = catch_unwind(AssertUnwindSafe(task));
    lock(&pool.state).task = None;
    let mut state = pool.wait(&pool.is_idle, || pool.helping.load(Ordering::Relaxed) == 0);
    if let Some(panic) = state.panic.take().or(outcome.err()) {
        drop(state);
        resume_unwind(panic);
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn spawn(body: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::JoinHandle<()>> {
    let thread = std::thread::Builder::new().name("rbc".into());
    without_signals(|| thread.stack_size(STACK_BYTES).spawn(body))
}

fn with_helpers(wanted: usize) -> Arc<Pool> {
    POOL.with_borrow_mut(|started| {
        // A child of `fork()` has none of the threads, and their lock may be held for good.
        let process = std::process::id();
        std::mem::forget(started.take_if(|started| started.1 != process));
        let Started(pool, _, helpers) =
            started.get_or_insert_with(|| Started(Arc::default(), process, 0));
        while *helpers < wanted {
            let pool = pool.clone();
            // If a thread cannot start, the others do its share.
            if spawn(move || pool.serve()).is_err() {
                break;
            }
            *helpers += 1;
        }
        pool.clone()
    })
}

impl Drop for Started {
    fn drop(&mut self) {
        let Self(pool, process, _) = self;
        if *process == std::process::id() {
            let mut state = lock(&pool.state);
            state.is_closed = true;
            pool.tasks.fetch_add(1, Ordering::Relaxed);
            pool.has_task.notify_all();
        }
    }
}

impl Pool {
    fn serve(&self) {
        // Windows starts a thread with a shorter long double than its C code expects.
        #[cfg(all(windows, target_arch = "x86_64"))]
        // SAFETY: It only resets the x87 unit, which holds nothing yet.
        unsafe {
            std::arch::asm!("fninit")
        };
        let mut seen = 0;
        loop {
            let mut state = self.wait(&self.has_task, || {
                self.tasks.load(Ordering::Relaxed) != seen
            });
            if state.is_closed {
                return;
            }
            seen = self.tasks.load(Ordering::Relaxed);
            let Some(task) = state.task.filter(|_| state.vacancies > 0) else {
                continue;
            };
            state.vacancies -= 1;
            self.helping.fetch_add(1, Ordering::Relaxed);
            drop(state);
            let panic = catch_unwind(AssertUnwindSafe(task)).err();
            let mut state = lock(&self.state);
            state.panic = state.panic.take().or(panic);
            self.helping.fetch_sub(1, Ordering::Relaxed);
            drop(state);
            self.is_idle.notify_one();
        }
    }

    fn wait(&self, signal: &Condvar, is_ready: impl Fn() -> bool) -> MutexGuard<'_, State> {
        let start = Instant::now();
        while !is_ready() && start.elapsed() < VIGIL {
            std::hint::spin_loop();
        }
        let state = signal.wait_while(lock(&self.state), |_| !is_ready());
        state.unwrap_or_else(PoisonError::into_inner)
    }
}

/// A thread that `start` starts takes no signals, whose handlers expect the main thread.
#[cfg(unix)]
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: The sets are filled in before they are read, and the mask is put back.
    unsafe {
        let [mut all, mut usual] = std::mem::zeroed::<[libc::sigset_t; 2]>();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut usual);
        let result = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, std::ptr::null_mut());
        result
    }
}

#[cfg(not(unix))]
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    start()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_end_with_the_thread_that_they_help() {
        let use_pool = || {
            let runs = AtomicUsize::new(0);
            let count = || _ = runs.fetch_add(1, Ordering::Relaxed);
            run_with_helpers(3, &|| run_with_helpers(2, &count));
            assert!(runs.into_inner() > 0);
            Arc::downgrade(&with_helpers(0))
        };
        let pool = std::thread::spawn(use_pool).join().unwrap();
        while pool.strong_count() > 0 {
            std::thread::yield_now();
        }
    }
}
