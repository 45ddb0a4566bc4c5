//! SQLite, which calls back from C for a function of the user's and when the database is locked.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Error, ErrorCode, functions::FunctionFlags};
use send_wrapper::SendWrapper;
use twoply::task::{stats, yield_now};
use twoply::{Awaitable, block_on, spawn_fiber};

use crate::recipes::sqlite::open;
use crate::trial::{COPIES, Outcome, trial, until};

#[test]
fn rusqlite_works_with_a_recipe() {
    trial(|gate| {
        let (database, own) = (open(Path::new(":memory:"))?, SendWrapper::new(gate.clone()));
        database.create_scalar_function("slowly", 1, FunctionFlags::SQLITE_UTF8, move |call| {
            let passed = own.pass();
            passed.map_err(|error| Error::UserFunctionError(error.into()))?;
            call.get::<u32>(0)
        })?;
        let query =
            "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT 40)
            SELECT sum(slowly(n * ?)) FROM numbers";
        let sum: u32 = database.query_row(query, [gate.copy as u32], |row| row.get(0))?;
        assert_eq!(sum, 820 * gate.copy as u32);
        Ok(())
    });
}

/// Makes a table, and returns a connection that holds the lock for writing.
fn locked(path: &Path) -> Outcome<Connection> {
    let holder = open(path)?;
    holder.execute_batch("PRAGMA synchronous = OFF; CREATE TABLE rows(n); BEGIN IMMEDIATE")?;
    Ok(holder)
}

fn count(database: &Connection) -> rusqlite::Result<u32> {
    database.query_row("SELECT count(*) FROM rows", [], |row| row.get(0))
}

#[test]
fn writers_wait_in_the_busy_handler_and_can_be_cancelled_there() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("database");
    let holder = locked(&path)?;
    block_on(async {
        // The handler gives up after a time, which must not depend on the machine's load.
        twoply::time::pause();
        let start = |_| {
            let path = path.clone();
            spawn_fiber(move || {
                let database = open(&path)?;
                database.execute_batch("PRAGMA synchronous = OFF; BEGIN IMMEDIATE")?;
                database.execute("INSERT INTO rows VALUES (1)", [])?;
                yield_now().wait();
                database.execute_batch("COMMIT")
            })
        };
        let mut cancelled = Vec::from_iter((0..COPIES).map(start));
        until(|| stats().stacks_in_use == COPIES).await;
        let kept = cancelled.split_off(COPIES / 2);
        cancelled.iter().for_each(|writer| writer.abort());
        until(|| stats().stacks_in_use == kept.len()).await;

        holder.execute_batch("COMMIT")?;
        for writer in kept {
            writer.await??;
        }
        assert_eq!(count(&holder)? as usize, COPIES / 2);
        assert_eq!((stats().stacks_in_use, stats().fibers_leaked), (0, 0));
        Ok(())
    })
}

#[test]
fn without_the_handler_a_writer_stops_the_one_that_it_waits_for() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("database");
    let (holder, plain) = (locked(&path)?, Connection::open(&path)?);
    let default: u32 = plain.query_row("PRAGMA busy_timeout", [], |row| row.get(0))?;
    assert_eq!(default, 5000);
    plain.busy_timeout(Duration::from_millis(50))?;
    block_on(async {
        let writer = spawn_fiber(move || plain.execute("INSERT INTO rows VALUES (1)", []));
        let holder = spawn_fiber(move || holder.execute_batch("COMMIT"));
        let code = writer.await?.unwrap_err().sqlite_error_code();
        assert_eq!(code, Some(ErrorCode::DatabaseBusy));
        Ok(holder.await??)
    })
}
