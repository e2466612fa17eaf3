//! What runs a sweep's chunks: a pool of threads here, or through the same trait one of Python's
//! executors.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use evenstep_diagnostics::{Error, Result};

use super::part::Part;
use super::task::{Chunk, Task};

/// How long `oldest` waits, which sets how often progress is reported.
const WAIT: Duration = Duration::from_millis(20);
/// The stack of a program's main thread. Workers compile models, and need as much.
const STACK_BYTES: usize = 8 << 20;

/// Takes chunks, and gives back their parts in the same order.
pub trait Executor {
    /// How many members a chunk should have, when there are `members` to run and `lanes` of them
    /// step together.
    fn chunk_size(&self, members: u64, lanes: usize) -> usize;
    /// The most chunks that may have been submitted, and not given back.
    fn window(&self) -> usize;
    /// Starts a chunk. `varied` names the parameters in its rows.
    fn submit(&mut self, varied: &[String], chunk: Chunk) -> Result<()>;
    /// The part of the oldest chunk, or `None` if that is not ready after a brief wait.
    fn oldest(&mut self) -> Result<Option<Part>>;

    /// How many steps all members have taken, if it knows.
    fn steps_taken(&self) -> u64 {
        0
    }
}

struct Job {
    chunk: Chunk,
    reply: Sender<Result<Part>>,
}

#[derive(Default)]
struct Shared {
    steps: AtomicU64,
    is_stopped: AtomicBool,
}

pub struct ThreadPool {
    jobs: Option<Sender<Job>>,
    replies: VecDeque<Receiver<Result<Part>>>,
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

impl ThreadPool {
    /// Starts `count` workers, or as many as the system allows.
    pub fn new(task: &Arc<Task>, count: usize) -> Result<ThreadPool> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        let shared = Arc::<Shared>::default();
        let spawn = |index| {
            let task = Arc::clone(task);
            let queue = Arc::clone(&queue);
            let shared = Arc::clone(&shared);
            let builder = thread::Builder::new().name(format!("evenstep-sweep-{index}"));
            builder.stack_size(STACK_BYTES).spawn(move || work(&task, &queue, &shared)).ok()
        };
        let workers: Vec<_> = (0..count).map_while(spawn).collect();
        if workers.is_empty() {
            return Err(Error::input("cannot start a thread", "raise the limit on processes"));
        }
        Ok(ThreadPool { jobs: Some(jobs), replies: VecDeque::new(), shared, workers })
    }
}

fn work(task: &Task, queue: &Mutex<Receiver<Job>>, shared: &Shared) {
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    while let Some(Job { chunk, reply }) = next().filter(|_| !shared.is_stopped.load(Relaxed)) {
        let mut on_steps = |steps| {
            shared.steps.fetch_add(steps, Relaxed);
            !shared.is_stopped.load(Relaxed)
        };
        // After an interruption, nobody is waiting for the reply.
        let _ = reply.send(task.run(&chunk, &mut on_steps));
    }
}

impl Executor for ThreadPool {
    fn chunk_size(&self, members: u64, lanes: usize) -> usize {
        lanes.min((members as usize).div_ceil(self.workers.len()))
    }

    fn window(&self) -> usize {
        8 * self.workers.len()
    }

    fn submit(&mut self, _: &[String], chunk: Chunk) -> Result<()> {
        let (reply, replied) = mpsc::channel();
        self.replies.push_back(replied);
        // If no worker is left, `oldest` finds the reply's channel closed.
        let _ = self.jobs.as_ref().map(|jobs| jobs.send(Job { chunk, reply }));
        Ok(())
    }

    fn oldest(&mut self) -> Result<Option<Part>> {
        match self.replies.front().map(|replied| replied.recv_timeout(WAIT)) {
            Some(Ok(part)) => {
                self.replies.pop_front();
                part.map(Some)
            }
            Some(Err(RecvTimeoutError::Disconnected)) => panic!("a thread of the sweep panicked"),
            None | Some(Err(RecvTimeoutError::Timeout)) => Ok(None),
        }
    }

    fn steps_taken(&self) -> u64 {
        self.shared.steps.load(Relaxed)
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Relaxed);
        self.jobs = None;
        for worker in self.workers.drain(..) {
            drop(worker.join());
        }
    }
}
