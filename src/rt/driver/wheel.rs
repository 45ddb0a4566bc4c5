//! A hierarchical timing wheel that is exact to the nanosecond.
//!
//! A deadline is a number of ticks, read as digits in base 64. A timer sits at the level of the
//! highest digit in which it differs from `base`, in the slot that this digit names. So every
//! timer of a lower level, or of a lower slot, is due sooner, and level 0 holds equal deadlines.
//!
//! When the first slot comes due, `base` moves up to it and its timers spread over the levels
//! below. A timer moves at most once a level, and timers fire in order of deadline, then of arrival.
//!
//! Most timers are timeouts that never fire. So a new one only joins the `UNSORTED` list, and its
//! owner calls `sort` before any of those can be due.
//!
//! Slots are circular lists threaded through one vector, whose first nodes are the lists' heads.

const DIGIT_BITS: u32 = 6;
const SLOTS_PER_LEVEL: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
const UNSORTED: u32 = (LEVELS * SLOTS_PER_LEVEL) as u32;
const NO_NODE: u32 = u32::MAX;

/// How many timers `earliest` looks at before it makes do with a bound.
const SCAN_LIMIT: usize = 64;

/// An empty wheel with room for more timers than this is worth dropping.
const KEPT_NODES: usize = 1 << 16;

/// Names a timer from `insert` until `remove`, whether or not it has fired.
#[derive(Clone, Copy, Debug)]
pub(super) struct Key(u32);

struct Node<T> {
    /// In a head: the least deadline that has joined the slot since it was empty.
    deadline: u64,
    previous: u32,
    /// In a free node: the next free one.
    next: u32,
    /// Present exactly while the node is in a list.
    value: Option<T>,
}

pub(super) struct Wheel<T> {
    nodes: Vec<Node<T>>,
    free: u32,
    keys: usize,
    /// No timer is due before this, and it never passes the time given to `pop_due`.
    base: u64,
    occupied_levels: u16,
    occupied_slots: [u64; LEVELS],
}

impl<T> Node<T> {
    fn alone(index: u32) -> Self {
        Self {
            deadline: u64::MAX,
            previous: index,
            next: index,
            value: None,
        }
    }
}

impl<T> Wheel<T> {
    pub(super) fn new() -> Self {
        Self {
            nodes: (0..=UNSORTED).map(Node::alone).collect(),
            free: NO_NODE,
            keys: 0,
            base: 0,
            occupied_levels: 0,
            occupied_slots: [0; LEVELS],
        }
    }

    /// Whether no timer is left to fire.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.occupied_levels == 0 && self.is_sorted()
    }

    #[inline]
    pub(super) fn is_sorted(&self) -> bool {
        self.nodes[UNSORTED as usize].next == UNSORTED
    }

    /// Whether the wheel holds nothing but the memory of a past burst.
    pub(super) fn is_oversized(&self) -> bool {
        self.keys == 0 && self.nodes.len() > KEPT_NODES
    }

    #[inline]
    pub(super) fn insert(&mut self, value: T) -> Key {
        if self.free == NO_NODE {
            self.grow();
        }
        let index = self.free;
        let node = self.node(index);
        // A free node has no value, and saying so spares a test for one to drop.
        std::mem::forget(node.value.replace(value));
        self.free = node.next;
        self.keys += 1;
        self.append(UNSORTED, index);
        Key(index)
    }

    /// Frees `key`, and returns its value unless it has fired.
    #[inline]
    pub(super) fn remove(&mut self, Key(index): Key) -> Option<T> {
        let value = self.take(index);
        self.node(index).next = self.free;
        self.free = index;
        self.keys -= 1;
        value
    }

    /// The value of a timer that has not fired.
    #[inline]
    pub(super) fn get_mut(&mut self, Key(index): Key) -> Option<&mut T> {
        self.node(index).value.as_mut()
    }

    /// Takes a timer out as if it had fired.
    #[inline]
    pub(super) fn stop(&mut self, Key(index): Key) -> Option<T> {
        self.take(index)
    }

    /// Sets a timer again that has fired.
    #[inline]
    pub(super) fn restart(&mut self, Key(index): Key, value: T) {
        assert!(self.node(index).value.replace(value).is_none());
        self.append(UNSORTED, index);
    }

    /// Puts the new timers in their slots. The methods below see only those.
    pub(super) fn sort(&mut self, deadline_of: impl Fn(&T) -> u64) {
        self.spread(UNSORTED, |node| {
            deadline_of(node.value.as_ref().expect("it is listed"))
        });
    }

    /// Fires the first timer, if it is due at `now`.
    pub(super) fn pop_due(&mut self, now: u64) -> Option<T> {
        loop {
            let head = self.first_slot()?;
            let Node { deadline, next, .. } = *self.node(head);
            if deadline > now {
                return None;
            }
            if (head as usize) < SLOTS_PER_LEVEL {
                return self.take(next);
            }
            self.base = deadline;
            self.mark_empty(head);
            self.spread(head, |node| node.deadline);
        }
    }

    /// No timer is due before this. It is the first deadline, or that of a timer since removed.
    #[inline]
    pub(super) fn lower_bound(&self) -> Option<u64> {
        Some(self.nodes[self.first_slot()? as usize].deadline)
    }

    /// The first deadline, or `lower_bound` where finding it would take long.
    pub(super) fn earliest(&self) -> Option<u64> {
        let head = self.first_slot()?;
        let mut index = self.nodes[head as usize].next;
        let mut earliest = u64::MAX;
        for _ in 0..SCAN_LIMIT {
            let node = &self.nodes[index as usize];
            earliest = earliest.min(node.deadline);
            index = node.next;
            if index == head {
                return Some(earliest);
            }
        }
        self.lower_bound()
    }

    #[inline]
    fn node(&mut self, index: u32) -> &mut Node<T> {
        &mut self.nodes[index as usize]
    }

    #[cold]
    fn grow(&mut self) {
        let index = self.nodes.len();
        assert!(index < NO_NODE as usize, "too many timers on one thread");
        self.nodes.push(Node::alone(NO_NODE));
        self.free = index as u32;
    }

    #[inline]
    fn first_slot(&self) -> Option<u32> {
        let level = self.occupied_levels.trailing_zeros();
        let slots = self.occupied_slots.get(level as usize)?;
        Some(level << DIGIT_BITS | slots.trailing_zeros())
    }

    #[inline]
    fn take(&mut self, index: u32) -> Option<T> {
        let value = self.node(index).value.take()?;
        self.unlink(index);
        Some(value)
    }

    #[inline]
    fn link(&mut self, index: u32, deadline: u64) {
        let deadline = deadline.max(self.base);
        let level = ((deadline ^ self.base) | 1).ilog2() / DIGIT_BITS;
        let slot = (deadline >> (level * DIGIT_BITS)) as u32 % SLOTS_PER_LEVEL as u32;
        self.occupied_levels |= 1 << level;
        self.occupied_slots[level as usize] |= 1 << slot;

        let head = level << DIGIT_BITS | slot;
        let head_node = self.node(head);
        head_node.deadline = head_node.deadline.min(deadline);
        self.node(index).deadline = deadline;
        self.append(head, index);
    }

    #[inline]
    fn append(&mut self, head: u32, index: u32) {
        let last = std::mem::replace(&mut self.node(head).previous, index);
        self.node(last).next = index;
        let node = self.node(index);
        (node.previous, node.next) = (last, head);
    }

    #[inline]
    fn unlink(&mut self, index: u32) {
        let Node { previous, next, .. } = *self.node(index);
        self.node(previous).next = next;
        self.node(next).previous = previous;
        if previous == next && next != UNSORTED {
            self.mark_empty(next);
        }
    }

    #[inline]
    fn mark_empty(&mut self, head: u32) {
        self.node(head).deadline = u64::MAX;
        let level = head as usize / SLOTS_PER_LEVEL;
        self.occupied_slots[level] &= !(1 << (head as usize % SLOTS_PER_LEVEL));
        if self.occupied_slots[level] == 0 {
            self.occupied_levels &= !(1 << level);
        }
    }

    /// Empties a list into the slots where its timers now belong.
    fn spread(&mut self, head: u32, deadline_of: impl Fn(&Node<T>) -> u64) {
        let mut index = std::mem::replace(self.node(head), Node::alone(head)).next;
        while index != head {
            let node = self.node(index);
            let (deadline, next) = (deadline_of(node), node.next);
            self.link(index, deadline);
            index = next;
        }
    }
}
