use mlua::{Error, Lua, Result};
use twoply::{Awaitable, sync::Mutex};

/// Runs a script once no other fiber is inside the interpreter. The result is plain data, as a
/// `Function` or a `Table` would be a way in that bypasses the lock.
pub fn evaluate(shared: &Mutex<Lua>, script: &str) -> Result<String> {
    let lua = shared.lock().try_wait().map_err(Error::external)?;
    lua.load(script).eval()
}
