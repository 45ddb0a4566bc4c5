//! The rounds of a copy in which Linux moves the bytes itself.
//!
//! A round never waits for a stream, and never concludes that one has ended. Whenever it can do
//! nothing, an ordinary read and write follow, and those wait, or meet the end or the error. That also
//! covers what `splice` cannot pass, such as TCP's urgent mark.

use std::io;
use std::os::fd::BorrowedFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::ends::{End, Route};
use super::transfer::{BULK, Round};
use crate::fs::{File, Job};
use crate::sys::poll::Direction;
use crate::sys::splice::{self, CONDUIT_SIZE, Conduit};

/// The most that a round sends, which bounds its time on the executor's thread.
const LARGEST_WINDOW: usize = 1 << 20;
/// The most that one trip copies between files, during which other calls on the sink wait.
const FILE_STEP: usize = 8 << 20;

enum State {
    New,
    Ready,
    /// Until an ordinary read fills its buffer. Small messages are quicker that way.
    Resting,
    /// A blocking thread brings part of the file into memory, or copies this much of it.
    Working(Job<usize>, usize),
    Off,
}

pub(super) struct Kernel {
    state: State,
    /// About how much the sink takes at once. More is loaded or spliced in vain.
    window: usize,
    has_checked_sigpipe: bool,
    survey: Option<Job<()>>,
}

impl Kernel {
    pub(super) fn new() -> Self {
        Self {
            state: State::New,
            window: LARGEST_WINDOW,
            has_checked_sigpipe: false,
            survey: None,
        }
    }

    /// Hears of an ordinary read.
    pub(super) fn note_read(&mut self, has_filled_buffer: bool) {
        self.state = match self.state {
            State::Off => return,
            _ if has_filled_buffer => State::Ready,
            _ => State::Resting,
        };
    }

    /// Leaves in `buffer` what it took from `source` and could not give to `sink`.
    pub(super) fn poll_round(
        &mut self,
        context: &mut Context<'_>,
        source: &mut dyn End,
        sink: &mut dyn End,
        buffer: &mut Vec<u8>,
    ) -> Poll<Round> {
        let limit = usize::try_from(source.limit()).unwrap_or(usize::MAX);
        if limit == 0 || matches!(self.state, State::Resting | State::Off) {
            return Poll::Ready(Round::default());
        }
        if let (State::New, Some(file)) = (&self.state, source.as_file()) {
            self.survey = self.survey.take().or_else(|| file.survey());
            if let Some(survey) = &mut self.survey {
                // If it fails, the file is read in the ordinary way.
                drop(ready!(Pin::new(survey).poll(context)));
                self.survey = None;
            }
        }
        let mut round = match (source.route(Direction::Read), sink.route(Direction::Write)) {
            (Route::Stream(source), Route::Stream(sink)) => {
                self.splice(source, sink, limit, buffer)
            }
            (Route::File(file), Route::Stream(sink)) => {
                ready!(self.send(context, file, sink, limit))
            }
            (Route::File(source), Route::File(sink)) => {
                ready!(self.copy(context, source, sink, limit))
            }
            (Route::NotYet, _) | (_, Route::NotYet) => Round::default(),
            // A file takes a copy of the bytes in any case.
            (Route::Stream(_), Route::File(_)) => self.give_up(),
        };
        if round
            .error
            .take_if(|error| splice::is_refusal(error))
            .is_some()
        {
            self.give_up();
        }
        source.note_taken(round.delivered + round.left_over);
        Poll::Ready(round)
    }

    /// Counts a step between two files as made, since it will be.
    pub(super) fn leave(&mut self, source: &mut dyn End, sink: &mut dyn End) {
        if let (Some(from), Some(to)) = (source.as_file(), sink.as_file())
            && let State::Working(job, length) = std::mem::replace(&mut self.state, State::Off)
        {
            from.skip(length);
            to.leave_copy(job, length);
            source.note_taken(length);
        }
    }

    fn give_up(&mut self) -> Round {
        self.state = State::Off;
        Round::default()
    }

    fn may_write_to_streams(&mut self) -> bool {
        std::mem::replace(&mut self.has_checked_sigpipe, true) || splice::ignores_sigpipe()
    }

    fn resize_window(&mut self, offered: usize, taken: usize) {
        let window = if taken < offered {
            taken
        } else {
            2 * self.window
        };
        self.window = window.clamp(BULK, LARGEST_WINDOW);
    }

    fn splice(
        &mut self,
        source: BorrowedFd<'_>,
        sink: BorrowedFd<'_>,
        limit: usize,
        buffer: &mut Vec<u8>,
    ) -> Round {
        if matches!(self.state, State::New) {
            return Round::default();
        }
        let Some(Ok(mut conduit)) = self.may_write_to_streams().then(Conduit::take) else {
            return self.give_up();
        };
        let most = limit.min(self.window).min(CONDUIT_SIZE);
        let delivered = conduit.fill(source, most).and_then(|taken| {
            if taken == 0 {
                return Ok(0);
            } else if taken < BULK {
                self.state = State::Resting;
            }
            (conduit.drain(sink)).inspect(|&given| self.resize_window(taken, given))
        });
        match conduit.finish(buffer) {
            Ok(left_over) => Round {
                left_over,
                ..delivered.into()
            },
            Err(error) => Err(error).into(),
        }
    }

    fn send(
        &mut self,
        context: &mut Context<'_>,
        file: &mut File,
        sink: BorrowedFd<'_>,
        limit: usize,
    ) -> Poll<Round> {
        let loaded = ready!(self.poll_work(context));
        if matches!(self.state, State::Off) || !file.may_lend_pages() {
            return Poll::Ready(self.give_up());
        }
        let is_new = matches!(self.state, State::New);
        if is_new && file.was_opened_shorter_than(BULK) {
            return Poll::Ready(Round::default());
        }
        let Some(offset) = file.settled_offset() else {
            return Poll::Ready(Round::default());
        };
        let rest = file.length_after(offset).min(limit as u64);
        let is_small = is_new && rest < BULK as u64;
        if rest == 0 || is_small || !self.may_write_to_streams() {
            return Poll::Ready(self.give_up());
        }
        let most = rest.min(loaded.unwrap_or(self.window) as u64) as usize;
        if loaded.is_none() && !file.is_cached(offset, most) {
            self.state = State::Working(file.load(offset, most), most);
            return self.send(context, file, sink, limit);
        }
        let sent = file.send(offset, sink, most).inspect(|&sent| {
            file.skip(sent);
            self.resize_window(most, sent);
            // The sink is full or the file has ended, which an ordinary round will find.
            let is_over = sent < most || sent as u64 == rest;
            self.state = if is_over {
                State::Resting
            } else {
                State::Ready
            };
        });
        Poll::Ready(sent.into())
    }

    fn copy(
        &mut self,
        context: &mut Context<'_>,
        source: &mut File,
        sink: &mut File,
        limit: usize,
    ) -> Poll<Round> {
        if !matches!(self.state, State::Working(..)) {
            let is_fit = |file: &File| file.is_plain() && !file.shares_cursor();
            if !is_fit(source) || !is_fit(sink) {
                return Poll::Ready(self.give_up());
            }
            let Some(offsets) = source.settled_offset().zip(sink.settled_offset()) else {
                return Poll::Ready(Round::default());
            };
            let most = source
                .length_after(offsets.0)
                .min(limit.min(FILE_STEP) as u64) as usize;
            if most == 0 {
                return Poll::Ready(self.give_up());
            }
            self.state = State::Working(sink.copy_from(source, offsets.into(), most), most);
        }
        let count = ready!(self.poll_work(context)).unwrap_or(0);
        source.skip(count);
        sink.skip(count);
        Poll::Ready(Ok(count).into())
    }

    /// How many bytes a blocking thread has dealt with, if one was at work and succeeded.
    fn poll_work(&mut self, context: &mut Context<'_>) -> Poll<Option<usize>> {
        let State::Working(job, asked) = &mut self.state else {
            return Poll::Ready(None);
        };
        // A file's errors last, so an ordinary call will meet and report any that is real.
        let count = ready!(Pin::new(job).poll(context)).unwrap_or(0);
        self.state = match count {
            0 => State::Off,
            _ if count < *asked => State::Resting,
            _ => State::Ready,
        };
        Poll::Ready(Some(count).filter(|&count| count != 0))
    }
}

impl From<io::Result<usize>> for Round {
    fn from(delivered: io::Result<usize>) -> Self {
        match delivered {
            Ok(delivered) => Self {
                delivered,
                ..Self::default()
            },
            Err(error) => Self {
                error: Some(error),
                ..Self::default()
            },
        }
    }
}
