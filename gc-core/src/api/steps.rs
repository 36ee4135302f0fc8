//! Long computations, over as many scopes as they take.

use super::{Full, Mutator, Tx};
use crate::collector::{Collector, OutOfMemory};
use crate::host::Platform;
use core::mem;
use core::ops::ControlFlow;

impl<C: Collector, P: Platform> Mutator<C, P> {
    /// Calls `step` until it breaks: the main loop of an interpreter, or of any long job.
    ///
    /// Many steps share a scope, which ends when the heap [asks](crate::View::should_yield), so
    /// only roots carry objects from one step to the next. If room runs out, the heap collects and
    /// **only that step** runs again. So a step allocates first, and then stores through
    /// [`repeatable`](Tx::repeatable) and has its other effects.
    ///
    /// ```
    /// # use gc_core::{Bytes, Heap, host::Mmap};
    /// # use core::ops::ControlFlow::{Break, Continue};
    /// let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(4))?.mutator()?;
    /// let total = mutator.run(|tx| tx.root(tx.alloc(0u64)?))?;
    /// let mut left = 1_000_000;
    /// // This allocates four times the heap, which no single scope could.
    /// let sum = mutator.run_steps(|tx| {
    ///     let sum = tx.alloc(*total.get(tx) + left)?;
    ///     total.set(tx.repeatable(), sum);
    ///     left -= 1;
    ///     Ok(if left == 0 { Break(*sum) } else { Continue(()) })
    /// })?;
    /// assert_eq!(sum, 500_000_500_000);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn run_steps<R>(
        &mut self,
        mut step: impl for<'gc> FnMut(&'gc Tx<'gc, C>) -> Result<ControlFlow<R>, Full<'gc>>,
    ) -> Result<R, OutOfMemory> {
        loop {
            let mut tried = false;
            let flow = self.retry(|tx| {
                // A retry keeps other mutators from allocating, so it makes only the one step.
                let is_retry = mem::replace(&mut tried, true);
                let mut advanced = false;
                loop {
                    match step(tx) {
                        Ok(ControlFlow::Continue(())) if !is_retry && !tx.should_yield() => {
                            advanced = true;
                        }
                        Ok(flow) => return Some(flow),
                        // Only a step that fails with a scope to itself can be out of memory.
                        Err(_) => return advanced.then_some(ControlFlow::Continue(())),
                    }
                }
            })?;
            if let ControlFlow::Break(result) = flow {
                return Ok(result);
            }
        }
    }
}
