//! Sharing the thread: the budget that makes a task yield when all that it awaits is ready.

use std::future::poll_fn;

use crate::rt::task::poll_budget;

/// Spends one operation of the task's budget, and yields only if there was none left.
///
/// Call it in a long loop that awaits nothing else, where [`yield_now`](super::yield_now) would yield
/// every time. Under another executor it never yields. Cancelling it has no effect.
///
/// ```
/// twoply::block_on(async {
///     let other = twoply::spawn(async {});
///     while !other.is_finished() {
///         twoply::task::consume_budget().await;
///     }
/// });
/// ```
pub async fn consume_budget() {
    poll_fn(|cx| poll_budget(cx)).await;
}
