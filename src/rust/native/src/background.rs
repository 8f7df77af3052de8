//! Making machine code on another thread, while the caller gets on with its work.

use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use diagnostic::{Error, Result};

use crate::module::optimise;
use crate::optimiser::parallel::Sites;
use crate::threads::{Host, lock, spawn};
use crate::{Code, FunctionId, Module, backend};

/// Machine code that is being made. It may be dropped at any time.
pub struct Compilation {
    outcome: Receiver<(Result<Code>, Duration)>,
    sites: Sites,
}

/// The thread of the latest compilation. Each waits for the one before, so they take one core.
static LATEST: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);

impl Module {
    /// As [`Module::compile_for`]. The host hears only from the calling thread.
    pub fn compile_in_background(
        mut self,
        entry: FunctionId,
        host: Option<Arc<dyn Host>>,
    ) -> Compilation {
        let sites = self.prepare(&[entry], host);
        let (sender, outcome) = channel();
        let compile = Arc::new(move || {
            let start = Instant::now();
            let code = backend::compile(&self, &[entry], optimise);
            _ = sender.send((code, start.elapsed()));
        });
        finish_before_forks();
        let (mut latest, there) = (lock(&LATEST), compile.clone());
        let earlier = latest.take();
        *latest = spawn(move || {
            earlier.map(JoinHandle::join);
            there();
        })
        .inspect_err(|_| compile())
        .ok();
        Compilation { outcome, sites }
    }
}

impl Compilation {
    /// The code and the time that it took, once it is ready.
    pub fn poll(&mut self) -> Option<(Result<Code>, Duration)> {
        let (mut code, taken) = match self.outcome.try_recv() {
            Ok(outcome) => outcome,
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => (
                Err(Error::internal("rbc has a bug here; please report it")),
                Duration::ZERO,
            ),
        };
        if let Ok(code) = &mut code {
            code.sites = std::mem::take(&mut self.sites);
        }
        Some((code, taken))
    }
}

/// A child of `fork()` has no such thread, and would wait for its code and its locks for ever.
fn finish_before_forks() {
    #[cfg(unix)]
    {
        extern "C" fn finish() {
            lock(&LATEST).take().map(JoinHandle::join);
        }
        static REGISTRATION: std::sync::Once = std::sync::Once::new();
        // SAFETY: The handler may run on any thread, and the C library drops it if ours is unloaded.
        REGISTRATION.call_once(|| _ = unsafe { libc::pthread_atfork(Some(finish), None, None) });
    }
}
