use rusqlite::{Connection, Result};
use std::{path::Path, time::Duration};
use twoply::{Awaitable, time::sleep};

/// A connection for one fiber. It waits about five seconds for a lock, while other tasks run.
pub fn open(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_handler(Some(|tries| {
        tries < 1000 && sleep(Duration::from_millis(5)).try_wait().is_ok()
    }))?;
    Ok(connection)
}
