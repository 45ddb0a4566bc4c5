//! An interpreter in C, and the safe ways to use one from fibers.

use std::rc::Rc;

use twoply::stackful::NoSuspend;
use twoply::task::stats;
use twoply::{block_on, spawn_fiber, sync::Mutex};

use crate::recipes::{lua::interpreter, shared_lua::evaluate};
use crate::trial::{Outcome, trial, until};

#[test]
fn mlua_works_with_a_recipe() {
    trial(|gate| {
        let (lua, own) = (interpreter()?, gate.clone());
        let pass = lua.create_function(move |_, ()| own.pass().map_err(mlua::Error::external))?;
        // `gsub` puts more C frames between the script and the wait.
        let script = "local pass, text = ...
            return (text:gsub('%d+', function(n) pass() return n end, 40))";
        let text: String = lua.load(script).call((pass, gate.text()))?;
        assert_eq!(text, gate.text());
        Ok(())
    });
}

#[test]
fn a_script_that_catches_every_error_is_still_cancelled() {
    block_on(async {
        let script = "while true do pcall(sleep, 1000) end";
        let fiber = spawn_fiber(move || interpreter()?.load(script).exec());
        until(|| stats().stacks_in_use == 1).await;
        fiber.abort();
        assert!(fiber.await.unwrap_err().is_cancelled());
        assert_eq!((stats().stacks_in_use, stats().fibers_leaked), (0, 0));
    });
}

#[test]
fn fibers_share_an_interpreter_behind_a_lock() -> Outcome {
    let shared = Rc::new(Mutex::new(interpreter()?));
    block_on(async {
        let start = |name: &str, pause: u32| {
            let script = format!(
                "log = (log or '') .. '<{name}' sleep({pause}) log = log .. '>' return log"
            );
            let shared = Rc::clone(&shared);
            spawn_fiber(move || evaluate(&shared, &script))
        };
        let [stuck, slow, quick] = [start("a", u32::MAX), start("b", 5), start("c", 1)];
        until(|| stats().stacks_in_use == 3).await;
        stuck.abort();
        assert_eq!([slow.await??, quick.await??], ["<a<b>", "<a<b><c>"]);
        Ok(())
    })
}

#[test]
fn a_guard_refuses_a_wait_inside_a_shared_interpreter() -> Outcome {
    let shared = interpreter()?;
    block_on(async {
        let lua = shared.clone();
        let fiber = spawn_fiber(move || {
            let _guard = NoSuspend::new();
            lua.load("sleep(60000)").exec()
        });
        let error = fiber.await.unwrap_err().to_string();
        assert!(error.contains("NoSuspend"), "{error}");
    });
    assert_eq!(shared.load("1 + 1").eval::<u32>()?, 2);
    Ok(())
}
