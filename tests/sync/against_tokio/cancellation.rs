use super::*;

macro_rules! trace {
    ($token:ty, $program:expr) => {{
        let mut tokens = vec![<$token>::new()];
        let (mut waiters, mut guards, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for &(operation, pick) in $program {
            let token = one(&mut tokens, pick).map_or_else(<$token>::new, |token| token.clone());
            match operation {
                0..11 => tokens.push(token.child_token()),
                11 => tokens.push(token),
                12..18 => drop_one(&mut tokens, pick),
                18..21 => waiters.push(spawn(token.cancelled_owned())),
                21..26 => _ = poll_one!(waiters, pick),
                26 => drop_one(&mut waiters, pick),
                27 => guards.push(token.drop_guard()),
                28 => drop_one(&mut guards, pick),
                29 => tokens.extend(guards.pop().map(|guard| guard.disarm())),
                _ => token.cancel(),
            }
            let cancelled = Vec::from_iter(tokens.iter().map(<$token>::is_cancelled));
            trace.push((cancelled, woken(&waiters)));
        }
        trace
    }};
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn token_trees_agree(program in programs()) {
        let ours = trace!(twoply::sync::CancellationToken, &program);
        prop_assert_eq!(ours, trace!(tokio_util::sync::CancellationToken, &program));
    }
}
