//! How a body's error becomes its generator's last item, on either backend.

use crate::{Status, Step};

/// The item for a step of a body that may fail, or `None` if the body has ended well.
#[inline(always)]
pub(crate) fn item_of<Y, E>(step: Step<Y, Result<(), E>>) -> Option<Result<Y, E>> {
    match step {
        Step::Yielded(item) => Some(Ok(item)),
        Step::Complete(result) => result.err().map(Err),
    }
}

/// A generator whose body has failed gave the error as an item, so it has one step left to take.
#[derive(Default)]
pub(crate) struct Ending {
    is_owed: bool,
}

impl Ending {
    #[inline(always)]
    pub(crate) fn step<Y, E>(
        &mut self,
        resume: impl FnOnce() -> Step<Y, Result<(), E>>,
    ) -> Step<Result<Y, E>, ()> {
        if self.is_owed {
            self.is_owed = false;
            return Step::Complete(());
        }
        let item = item_of(resume());
        self.is_owed = matches!(item, Some(Err(_)));
        item.map_or(Step::Complete(()), Step::Yielded)
    }

    /// The item for the end of the body. `result` is `Ok` if it had ended before.
    #[inline]
    pub(crate) fn last_item<Y, E>(&mut self, result: Result<(), E>) -> Option<Result<Y, E>> {
        self.is_owed = result.is_err();
        result.err().map(Err)
    }

    #[inline]
    pub(crate) fn status(&self, body: Status) -> Status {
        match self.is_owed {
            true => Status::Suspended,
            false => body,
        }
    }
}
