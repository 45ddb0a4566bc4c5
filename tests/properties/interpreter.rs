//! Runs a program. Only `Body::run_async` and `Body::run_on_fiber` differ between the backends.

use std::panic::resume_unwind;
use std::rc::Rc;
use std::time::Duration;

use futures::future::{Either, LocalBoxFuture, join, select};
use futures::stream::{self, LocalBoxStream};
use futures::{FutureExt, StreamExt};
use twoply::sync::OwnedSemaphorePermit;
use twoply::task::{self, JoinHandle};
use twoply::time::{self, sleep, timeout};
use twoply::{Awaitable, stackful, stackless};

use crate::program::{Op, Program, Wait, never_waits};
use crate::world::{Backends, Record, Recorder, Value, World};

/// Runs `program` on a virtual clock. Tasks that are stuck at the end are cancelled by shutdown.
pub fn run(program: &Program, backends: Backends) -> Record {
    time::pause();
    let recorder = Recorder::new();
    let world = Rc::new(World::new(recorder.clone(), backends));
    twoply::block_on(async {
        Body::new(&world, program).into_future().await;
        sleep(Duration::from_secs(3600)).await;
        recorder.log(0, "shutdown");
    });
    drop(world);
    time::resume();

    // Shutdown promises no order among the tasks that it cancels.
    let mut record = recorder.finish();
    let shutdown = record.trace.iter().position(|e| e.what == "shutdown");
    record.trace[shutdown.unwrap() + 1..].sort_by_key(|event| event.who);
    record
}

/// A program with its variables.
struct Body {
    world: Rc<World>,
    program: Program,
    /// Names the body, and shows when it is dropped, even if it never started.
    name: Value,
    values: Vec<Value>,
    children: Vec<JoinHandle<Value>>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Body {
    fn new(world: &Rc<World>, program: &Program) -> Self {
        Self {
            world: world.clone(),
            program: program.clone(),
            name: world.recorder.value(),
            values: Vec::new(),
            children: Vec::new(),
            permit: None,
        }
    }

    async fn run_async(mut self, mut yielder: Option<stackless::Yielder<Value>>) -> Value {
        self.log("started");
        for op in &*self.program.clone() {
            match (op, &mut yielder) {
                (Op::Wait(wait), _) => self.wait_for(wait).await,
                (Op::Emit, Some(y)) => {
                    y.emit(self.value()).await;
                    self.log("emitted");
                }
                (Op::Consume { body, limit }, _) => {
                    let mut items = self.child(body).into_stream().take(*limit);
                    while let Some(item) = items.next().await {
                        self.keep(item, "took");
                    }
                }
                _ => self.perform(op),
            }
        }
        self.log("ended");
        self.value()
    }

    fn run_on_fiber(mut self, mut yielder: Option<stackful::Yielder<Value>>) -> Value {
        self.log("started");
        for op in &*self.program.clone() {
            match (op, &mut yielder) {
                (Op::Wait(wait), _) => self.wait_for(wait).wait(),
                (Op::Emit, Some(y)) => {
                    y.emit(self.value());
                    self.log("emitted");
                }
                (Op::Consume { body, limit }, _) => {
                    for item in self.child(body).into_waiting_iterator().take(*limit) {
                        self.keep(item, "took");
                    }
                }
                _ => self.perform(op),
            }
        }
        self.log("ended");
        self.value()
    }

    fn into_future(self) -> LocalBoxFuture<'static, Value> {
        if self.world.choose_stackful() {
            stackful::awaitable(|| self.run_on_fiber(None)).boxed_local()
        } else {
            self.run_async(None).boxed_local()
        }
    }

    fn into_stream(self) -> LocalBoxStream<'static, Value> {
        if self.world.choose_stackful() {
            return stackful::stream(|y| drop(self.run_on_fiber(Some(y)))).boxed_local();
        }
        let plain = never_waits(&self.program);
        let body = async |y| drop(self.run_async(Some(y)).await);
        if plain {
            stream::iter(stackless::generator(body)).boxed_local()
        } else {
            stackless::stream(body).boxed_local()
        }
    }

    /// On a fiber a stackful generator serves as a stream, since its waits pass through it.
    fn into_waiting_iterator(self) -> Box<dyn Iterator<Item = Value>> {
        if self.world.choose_stackful() {
            Box::new(stackful::generator(|y| drop(self.run_on_fiber(Some(y)))))
        } else {
            let mut items = self.into_stream();
            Box::new(std::iter::from_fn(move || items.next().wait()))
        }
    }

    fn into_task(self) -> JoinHandle<Value> {
        if self.world.choose_stackful() {
            twoply::spawn_fiber(|| self.run_on_fiber(None))
        } else {
            twoply::spawn(self.run_async(None))
        }
    }

    fn perform(&mut self, op: &Op) {
        match op {
            Op::Hold | Op::Emit => self.values.push(self.value()),
            Op::Release => drop((self.values.pop(), self.permit.take())),
            // Unlike `panic!`, this prints nothing.
            Op::Panic => resume_unwind(Box::new(())),
            Op::Spawn(body) => self.adopt(self.child(body).into_task()),
            Op::SpawnEager(body) => self.adopt(task::spawn_eager(self.child(body).into_future())),
            Op::Abort(index) => {
                let task = self.world.tasks.borrow().get(*index).cloned();
                task.inspect(|task| task.abort());
            }
            Op::Detach => drop(self.children.pop()),
            Op::Consume { .. } | Op::Wait(_) => unreachable!("each backend does these its own way"),
        }
    }

    async fn wait_for(&mut self, wait: &Wait) {
        let world = self.world.clone();
        let start = |body| self.child(body).into_future();
        match wait {
            Wait::Yield => {
                task::yield_now().await;
                self.log("yielded");
            }
            Wait::Sleep(millis) => {
                sleep(Duration::from_millis(*millis)).await;
                self.log("slept");
            }
            Wait::Send(channel) => {
                assert!(world.channels[*channel].0.send(self.value()).await.is_ok());
                self.log("sent");
            }
            Wait::Receive(channel) => {
                let value = world.channels[*channel].1.lock().await.recv().await;
                self.keep(value.unwrap(), "received");
            }
            Wait::Lock => {
                self.permit = None;
                self.permit = world.lock.clone().acquire_owned().await.ok();
                self.log("locked");
            }
            Wait::Join => {
                let Some(child) = self.children.pop() else {
                    return;
                };
                match child.await {
                    Ok(value) => self.keep(value, "joined"),
                    Err(error) if error.is_cancelled() => self.log("aborted"),
                    Err(_) => self.log("panicked"),
                }
            }
            Wait::Timeout(millis, body) => {
                match timeout(Duration::from_millis(*millis), start(body)).await {
                    Ok(value) => self.keep(value, "in time"),
                    Err(_) => self.log("timed out"),
                }
            }
            Wait::Race(left, right) => match select(start(left), start(right)).await {
                Either::Left((value, _)) => self.keep(value, "left won"),
                Either::Right((value, _)) => self.keep(value, "right won"),
            },
            Wait::Both(left, right) => {
                let (value, _) = join(start(left), start(right)).await;
                self.keep(value, "both");
            }
        }
    }

    fn child(&self, program: &Program) -> Self {
        Self::new(&self.world, program)
    }

    fn adopt(&mut self, task: JoinHandle<Value>) {
        self.world.tasks.borrow_mut().push(task.abort_handle());
        self.children.push(task);
    }

    fn value(&self) -> Value {
        self.world.recorder.value()
    }

    fn keep(&mut self, value: Value, how: &'static str) {
        self.log(how);
        self.values.push(value);
    }

    fn log(&self, what: &'static str) {
        self.world.recorder.log(self.name.number, what);
    }
}
