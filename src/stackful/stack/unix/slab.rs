//! The mappings that stacks are cut from. Safety comments cite the parent module's invariants.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::rc::Rc;

use super::super::CACHE_LINE;
use super::{checkers, pages};

/// Slabs of large stacks have fewer places, to stay about this size.
const MAX_BYTES: usize = 128 << 20;
/// The least room between the top of a stack and the end of its place.
pub(super) const HEADROOM: usize = 2 * CACHE_LINE;
/// Staggering can push a fiber onto a second page, so it stops where caches no longer help.
const STAGGERED_STACKS: usize = 65_536;
const STAGGER_STEPS: usize = 31;

struct Slab {
    start: *mut u8,
    stride: usize,
    places: u32,
    /// How many stacks the thread had when this was mapped.
    others: usize,
    /// One bit for each free place.
    free: Cell<u64>,
}

/// One type serves both lists, since each kind of map adds a tenth to the time of a lean build.
type Slabs = BTreeMap<(usize, usize), Rc<Slab>>;

thread_local! {
    /// The slabs that have a free place, by stride and address. With no destructor, this still works
    /// while the thread's other thread-locals drop their stacks. It holds no memory when it is empty.
    static VACANCIES: RefCell<ManuallyDrop<Slabs>> =
        const { RefCell::new(ManuallyDrop::new(BTreeMap::new())) };
    /// Every slab, by the address of its end and then zero, until the thread ends.
    static ALL: RefCell<ManuallyDrop<Slabs>> =
        const { RefCell::new(ManuallyDrop::new(BTreeMap::new())) };
}

/// The room for one stack and its guard, while it is not free.
pub(super) struct Place {
    slab: Rc<Slab>,
    index: u32,
}

impl Place {
    /// Takes a place of `stride` bytes. A thread's slabs grow with the `others` that it holds.
    pub(super) fn take(stride: usize, others: usize) -> io::Result<Self> {
        VACANCIES.with_borrow_mut(|vacancies| {
            let vacant = vacancies.range((stride, 0)..=(stride, usize::MAX)).next();
            let slab = match vacant {
                Some((_, slab)) => slab.clone(),
                None => {
                    let places = others.min(MAX_BYTES / stride).clamp(1, u64::BITS as usize);
                    Slab::map(stride, places, others).or_else(|_| Slab::map(stride, 1, others))?
                }
            };
            let index = slab.free.get().trailing_zeros();
            slab.free.set(slab.free.get() & !(1 << index));
            list(vacancies, &slab, slab.free.get() != 0);
            Ok(Self { slab, index })
        })
    }

    pub(super) fn range(&self) -> Range<*mut u8> {
        self.slab.range(self.index..self.index + 1)
    }

    pub(super) fn top(&self) -> *mut u8 {
        self.slab.top(self.index)
    }
}

/// The top of the stack in the first place that is held and ends above `address`.
pub(super) fn top_above(address: usize) -> Option<*mut u8> {
    ALL.with_borrow(|all| {
        all.range((address.checked_add(1)?, 0)..=(usize::MAX, 0))
            .find_map(|(_, slab)| {
                let first = address.saturating_sub(slab.start.addr()) / slab.stride;
                let held = !slab.free.get() & bits(first as u32..slab.places);
                (held != 0).then(|| slab.top(held.trailing_zeros()))
            })
    })
}

/// Lets go of the list that [`top_above`] searches, which leaked stacks would otherwise keep.
pub(in super::super) fn forget_all() {
    ALL.with_borrow_mut(|all| **all = BTreeMap::new());
}

/// Frees the places, giving back their pages and page tables, and unmaps slabs that become empty.
///
/// # Safety
///
/// Nothing uses the places' memory, and they have no guards.
pub(super) unsafe fn free(mut places: Vec<Place>) {
    places.sort_unstable_by_key(|place| place.slab.start);
    for group in places.chunk_by(|a, b| Rc::ptr_eq(&a.slab, &b.slab)) {
        let slab = &group[0].slab;
        let freed = group.iter().fold(0, |all, place| all | 1 << place.index);
        slab.free.set(slab.free.get() | freed);
        let empty = slab.free.get() == bits(0..slab.places);
        // SAFETY: every place is free (2: unmapped when free).
        let unmapped = empty && unsafe { pages::unmap(slab.range(0..slab.places)) };
        VACANCIES.with_borrow_mut(|vacancies| list(vacancies, slab, !unmapped));
        if unmapped {
            ALL.with_borrow_mut(|all| all.remove(&(slab.end(), 0)));
        } else {
            // A page table spans several places, and goes only if one call covers them all.
            for run in runs(slab.free.get()).filter(|run| bits(run.clone()) & freed != 0) {
                // SAFETY: free places hold nothing (1: free or held).
                unsafe { pages::discard(slab.range(run)) };
            }
        }
    }
}

impl Slab {
    fn map(stride: usize, places: usize, others: usize) -> io::Result<Rc<Self>> {
        let slab = Rc::new(Self {
            start: pages::map(stride * places)?,
            stride,
            places: places as u32,
            others,
            free: Cell::new(bits(0..places as u32)),
        });
        checkers::excuse_from_leak_check(Rc::as_ptr(&slab).cast());
        ALL.with_borrow_mut(|all| all.insert((slab.end(), 0), slab.clone()));
        Ok(slab)
    }

    fn end(&self) -> usize {
        self.range(0..self.places).end.addr()
    }

    fn top(&self, index: u32) -> *mut u8 {
        let steps = match self.others + index as usize {
            others @ ..STAGGERED_STACKS => others % STAGGER_STEPS,
            _ => 0,
        };
        (self.range(index..index + 1).end).wrapping_sub(HEADROOM + steps * CACHE_LINE)
    }

    fn range(&self, places: Range<u32>) -> Range<*mut u8> {
        let address = |index| self.start.wrapping_add(index as usize * self.stride);
        address(places.start)..address(places.end)
    }
}

fn list(vacancies: &mut Slabs, slab: &Rc<Slab>, vacant: bool) {
    let key = (slab.stride, slab.start.addr());
    if vacant {
        vacancies.entry(key).or_insert_with(|| slab.clone());
    } else if vacancies.remove(&key).is_some() && vacancies.is_empty() {
        // An emptied map would keep its root node.
        *vacancies = BTreeMap::new();
    }
}

/// The mask of a range of bits that is not empty.
fn bits(range: Range<u32>) -> u64 {
    u64::MAX >> (u64::BITS - (range.end - range.start)) << range.start
}

/// The ranges of consecutive set bits.
fn runs(mut mask: u64) -> impl Iterator<Item = Range<u32>> {
    std::iter::from_fn(move || {
        let start = (mask != 0).then(|| mask.trailing_zeros())?;
        let run = start..start + (mask >> start).trailing_ones();
        mask &= !bits(run.clone());
        Some(run)
    })
}

#[cfg(test)]
mod tests {
    use super::runs;

    #[test]
    fn runs_cover_exactly_the_set_bits() {
        let all = |mask| runs(mask).map(|r| (r.start, r.end)).collect::<Vec<_>>();
        assert_eq!(all(0), []);
        assert_eq!(all(u64::MAX), [(0, 64)]);
        assert_eq!(all(1 << 63 | 0b11101), [(0, 1), (2, 5), (63, 64)]);
    }
}
