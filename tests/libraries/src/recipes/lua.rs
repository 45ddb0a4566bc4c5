use mlua::{Error, Lua, LuaOptions, Result, StdLib};
use std::time::Duration;
use twoply::{Awaitable, time};

/// An interpreter for one fiber, whose scripts can call `sleep(milliseconds)`.
pub fn interpreter() -> Result<Lua> {
    // A script that catches every error with `pcall` must not catch the unwinding that follows.
    let options = LuaOptions::new().catch_rust_panics(false);
    let lua = Lua::new_with(StdLib::ALL_SAFE, options)?;
    let sleep = lua.create_function(|_, milliseconds| {
        let pause = time::sleep(Duration::from_millis(milliseconds));
        pause.try_wait().map_err(Error::external)
    })?;
    lua.globals().set("sleep", sleep)?;
    Ok(lua)
}
