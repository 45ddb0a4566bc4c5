//! Spawning with options.

use std::panic::Location;
use std::sync::Arc;

use super::spawn::start_eagerly;
use super::{JoinHandle, NotAFuture};
use crate::rt::task::{FiberBody, boxing_if_large, with_executor};
use crate::stackful;

/// Spawns a task with a name, or a fiber task with a stack of another size.
///
/// Each `spawn` method behaves, and panics, as the function of the same name does.
///
/// ```
/// use twoply::task;
///
/// twoply::block_on(async {
///     let parser = task::Builder::new()
///         .name("parser")
///         .stack_size(8 << 20)
///         .spawn_fiber(|| task::current().name());
///     assert_eq!(parser.await.unwrap().as_deref(), Some("parser"));
/// });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<Arc<str>>,
    fiber: stackful::Builder,
}

impl Builder {
    /// No name, and the default stack.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the task, for dumps and stack overflow reports.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into().into());
        self
    }

    /// Sets a fiber task's stack size, as [`stackful::Builder::stack_size`] does.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.fiber = self.fiber.stack_size(bytes);
        self
    }

    /// Lets a fiber task read its high-water mark, as [`stackful::Builder::measure_stack`] does.
    pub fn measure_stack(mut self, measure: bool) -> Self {
        self.fiber = self.fiber.measure_stack(measure);
        self
    }

    /// See [`spawn`](super::spawn()).
    #[track_caller]
    pub fn spawn<F: Future + 'static>(self, future: F) -> JoinHandle<F::Output> {
        boxing_if_large!(future: F => super::spawn(future)).named(self.name)
    }

    /// See [`spawn_eager`](super::spawn_eager).
    #[track_caller]
    pub fn spawn_eager<F: Future + 'static>(self, future: F) -> JoinHandle<F::Output> {
        boxing_if_large!(future: F => start_eagerly(future, self.name))
    }

    /// See [`spawn_fiber`](super::spawn_fiber).
    #[track_caller]
    pub fn spawn_fiber<T: NotAFuture<ForAsyncUseSpawn> + 'static, ForAsyncUseSpawn>(
        self,
        body: impl FnOnce() -> T + 'static,
    ) -> JoinHandle<T> {
        let fiber = match &self.name {
            Some(name) => self.fiber.name(&**name),
            None => self.fiber,
        };
        let (body, site) = (FiberBody::with_builder(body, fiber), Location::caller());
        let join = with_executor("spawn_fiber", |scheduler| scheduler.spawn(body, (), site));
        JoinHandle(join).named(self.name)
    }
}
