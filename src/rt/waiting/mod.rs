//! The lists of waiters and the tree of tokens, on which `sync` builds in safe code.

pub(crate) mod event;
mod links;
pub(crate) mod tree;
pub(crate) mod unwind;
pub(crate) mod wait_list;
