//! Running library calls on a thread pool, while the calling thread releases the GIL and polls for Ctrl-C.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use ruleout::search::Budget;
use ruleout::{Error, ErrorKind, Message, OptionSyntax, Result};

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long interrupted work is given to close its files, before the caller stops waiting.
const INTERRUPT_GRACE_PERIOD: Duration = Duration::from_millis(300);
/// The stack size of the command's main thread.
const STACK_BYTES: usize = 8 << 20;

enum Request {
    Call(Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>),
    Done,
}

/// The Python thread that waits for a piece of work.
pub struct Caller {
    requests: Sender<Request>,
    /// Is interrupted by Ctrl-C.
    pub budget: Budget,
}

impl Caller {
    /// Runs Python code on the caller's thread. If that raises, so does the whole call.
    pub fn call<T: Send + 'static>(
        &self,
        code: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, replies) = channel();
        let call = move |py: Python<'_>| code(py).map(|value| drop(reply.send(value)));
        self.requests.send(Request::Call(Box::new(call))).ok();
        replies.recv().map_err(|_| Error::input("the calling Python thread stopped waiting"))
    }

    /// Issues a Python warning for each message.
    pub fn warn(&self, warnings: &[impl Clone + Into<Message>]) -> Result<()> {
        warnings.iter().cloned().try_for_each(|warning| {
            let warning = warning.into().render(OptionSyntax::Python);
            self.call(|py| py.import("ruleout._warnings")?.call_method1("warn", (warning,)).map(drop))
        })
    }
}

/// Each Python thread has its own, so that a short call never queues behind a long one.
struct Pool {
    threads: ManuallyDrop<ThreadPool>,
    thread_count: usize,
    process: u32,
}

thread_local!(static IDLE_POOL: Cell<Option<Pool>> = const { Cell::new(None) });

impl Pool {
    fn take(thread_count: usize) -> PyResult<Self> {
        let process = std::process::id();
        if let Some(pool) =
            IDLE_POOL.take().filter(|pool| pool.process == process && pool.thread_count == thread_count)
        {
            return Ok(pool);
        }
        let threads = ThreadPoolBuilder::new().num_threads(thread_count).stack_size(STACK_BYTES).build();
        let threads =
            threads.map_err(|cause| PyRuntimeError::new_err(format!("cannot start threads: {cause}")))?;
        Ok(Self { threads: ManuallyDrop::new(threads), thread_count, process })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // After a fork the threads are gone, and may have left their locks held.
        if self.process == std::process::id() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.threads) }
        }
    }
}

/// Runs `work` on a pool of `threads` threads; 0 means one for each core.
pub fn run_on_worker<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Caller) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let pool = Pool::take(threads)?;
    let interrupt = Arc::new(AtomicBool::new(false));
    let ((requests, mut receiver), (finish, outcome)) = (channel(), channel());
    let caller = Caller { requests, budget: Budget::default().with_interrupt(interrupt.clone()) };
    pool.threads.spawn(move || {
        finish.send(catch_unwind(AssertUnwindSafe(|| work(&caller)))).ok();
        caller.requests.send(Request::Done).ok();
    });
    if let Err(python_error) = process_requests(py, &mut receiver) {
        interrupt.store(true, Relaxed);
        drop(receiver);
        py.detach(move || drop(outcome.recv_timeout(INTERRUPT_GRACE_PERIOD)));
        return Err(python_error);
    }
    IDLE_POOL.set(Some(pool));
    let outcome = outcome.recv().expect("the outcome is sent before the last message");
    outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|error| to_python_exception(&error))
}

fn process_requests(py: Python<'_>, receiver: &mut Receiver<Request>) -> PyResult<()> {
    loop {
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_POLL_INTERVAL)) {
            Ok(Request::Done) => return Ok(()),
            Ok(Request::Call(code)) => code(py)?,
            Err(_) => py.check_signals()?,
        }
    }
}

/// The Python exception for `error`, with options spelt as keywords.
pub fn to_python_exception(error: &Error) -> PyErr {
    let text = error.render(OptionSyntax::Python);
    match error.kind() {
        ErrorKind::Io(kind) => std::io::Error::new(kind, text).into(),
        _ => PyValueError::new_err(text),
    }
}
