use pest::{Parser, RuleType, error::Error, iterators::Pairs};
use twoply::stackful::on_thread_stack;

pub fn parse<P: Parser<R>, R: RuleType>(rule: R, text: &str) -> Result<Pairs<'_, R>, Error<R>> {
    on_thread_stack(|| P::parse(rule, text))
}
