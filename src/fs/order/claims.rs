//! Which changes claim each key.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasherDefault, Hasher};

use super::key::Key;
use super::ledger::Ticket;

/// An empty table keeps room for this many keys.
const SPARE_ROOM: usize = 256;

/// Each list is in order. Changes are placed in order and end roughly so, which keeps the work at its ends.
#[derive(Default)]
pub(super) struct Claims(HashMap<Key, VecDeque<Ticket>, BuildHasherDefault<Sum>>);

/// A key is a kind and a hash, so it needs no more hashing.
#[derive(Default)]
struct Sum(u64);

impl Hasher for Sum {
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(bytes.iter().copied().map(u64::from).sum());
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = self.0.wrapping_add(number);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl Claims {
    pub(super) fn latest(&self, key: Key, before: Ticket) -> Option<Ticket> {
        let tickets = self.0.get(&key)?;
        Some(tickets[count_before(tickets, before).checked_sub(1)?])
    }

    pub(super) fn insert(&mut self, key: Key, ticket: Ticket) {
        let tickets = self.0.entry(key).or_default();
        tickets.insert(count_before(tickets, ticket), ticket);
    }

    /// Undoes one `insert`.
    pub(super) fn remove(&mut self, key: Key, ticket: Ticket) {
        let Entry::Occupied(mut entry) = self.0.entry(key) else {
            unreachable!("it was claimed");
        };
        let tickets = entry.get_mut();
        tickets.remove(count_before(tickets, ticket));
        if tickets.is_empty() {
            entry.remove();
        }
    }

    pub(super) fn trim(&mut self) {
        self.0.shrink_to(SPARE_ROOM);
    }
}

fn count_before(tickets: &VecDeque<Ticket>, ticket: Ticket) -> usize {
    match (tickets.front(), tickets.back()) {
        (Some(first), _) if *first >= ticket => 0,
        (_, Some(last)) if *last < ticket => tickets.len(),
        _ => tickets.partition_point(|it| *it < ticket),
    }
}
