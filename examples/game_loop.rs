//! Scripted behaviour in a loop that belongs to a game: each character is a straight-line script,
//! and one `tick` a frame moves them all.
//!
//! ```text
//! $ cargo run --example game_loop
//! frame  1 |G       *    T| The guard is on patrol.
//! frame  2 | G      *   T |
//! frame  3 |  G     *   T |
//! frame  4 |   G    *  T  |
//! frame  5 |    G   *  T  |
//! frame  6 |   G    * T   |
//! frame  7 |  G     * T   |
//! frame  8 | G      *T    |
//! frame  9 |G       *T    |
//! frame 10 | G      T     |
//! frame 11 |  G     T     | The thief takes the gem. The guard gives chase.
//! frame 12 |    G    T    |
//! frame 13 |      G  T    |
//! frame 14 |        G T   |
//! frame 15 |          G   | Caught!
//! frame 16 |          G   | The thief drops the gem.
//! ```

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use twoply::{Awaitable, Executor};

const FRAME_TIME: Duration = Duration::from_millis(16);
const CORRIDOR: usize = 14;
const GEM: usize = 8;

#[derive(Default)]
struct World {
    guard: Cell<usize>,
    thief: Cell<usize>,
    gem_is_taken: Cell<bool>,
    speech: RefCell<Vec<&'static str>>,
    frame: twoply::sync::Notify,
}

impl World {
    async fn next_frame(&self) {
        self.frame.notified().await;
    }

    fn say(&self, line: &'static str) {
        self.speech.borrow_mut().push(line);
    }

    fn draw(&self, frame: u32) {
        let mut cells = [' '; CORRIDOR];
        if !self.gem_is_taken.get() {
            cells[GEM] = '*';
        }
        cells[self.thief.get()] = 'T';
        cells[self.guard.get()] = 'G';
        let (cells, speech) = (String::from_iter(cells), self.speech.take().join(" "));
        println!(
            "{}",
            format!("frame {frame:>2} |{cells}| {speech}").trim_end()
        );
    }
}

fn step_towards(position: &Cell<usize>, goal: usize) {
    let here = position.get();
    position.set(here + usize::from(here < goal) - usize::from(here > goal));
}

// The thief is a fiber: its helpers are plain functions, which wait at any depth.

fn sneak_to(world: &World, goal: usize) {
    while world.thief.get() != goal {
        world.next_frame().wait();
        step_towards(&world.thief, goal);
        world.next_frame().wait();
    }
}

fn thief(world: &World) {
    /// Speaks however the script ends, even if it is cut off in mid-step.
    struct Loot<'a>(&'a World);
    impl Drop for Loot<'_> {
        fn drop(&mut self) {
            self.0.say("The thief drops the gem.");
        }
    }

    sneak_to(world, GEM);
    world.gem_is_taken.set(true);
    let _loot = Loot(world);
    world.say("The thief takes the gem.");
    sneak_to(world, CORRIDOR - 1);
}

// The guard is an `async` task. Both kinds share one executor.

async fn guard(world: Rc<World>, thief: twoply::task::JoinHandle<()>) {
    world.say("The guard is on patrol.");
    for post in [4, 0].into_iter().cycle() {
        while world.guard.get() != post && !world.gem_is_taken.get() {
            world.next_frame().await;
            step_towards(&world.guard, post);
        }
        if world.gem_is_taken.get() {
            break;
        }
    }
    world.say("The guard gives chase.");
    while world.guard.get() < world.thief.get() {
        world.next_frame().await;
        step_towards(&world.guard, CORRIDOR - 1);
        step_towards(&world.guard, world.thief.get());
    }
    world.say("Caught!");
    thief.abort();
}

/// Plays the scene.
pub fn main() {
    let (executor, world) = (Executor::new(), Rc::new(World::default()));
    world.thief.set(CORRIDOR - 1);
    let stage = world.clone();
    let thief = executor.spawn_fiber(move || thief(&stage));
    executor.spawn(guard(world.clone(), thief));

    let started = Instant::now();
    for frame in 1.. {
        // A tick never blocks, so the game keeps its own pace.
        world.frame.notify_waiters();
        executor.tick();
        world.draw(frame);
        if executor.stats().live_tasks == 0 {
            break;
        }
        std::thread::sleep((FRAME_TIME * frame).saturating_sub(started.elapsed()));
    }
}
