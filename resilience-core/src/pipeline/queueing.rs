//! Waiting at a gate, as a future.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Poll, Waker, ready};

use crate::bulkhead::Pool;
use crate::error::Unavailable;
use crate::rate_limit::{Limiter, Turn};
use crate::waiters::{Place, Wait};

pub(crate) fn wait_for_permit(pool: &Pool) -> impl Future<Output = Result<(), Unavailable>> {
    queue(pool, Pool::wait, Pool::leave)
}

pub(crate) fn wait_for_turn(
    limiter: &Limiter,
    turn: Turn,
) -> impl Future<Output = Result<(), Unavailable>> {
    queue(limiter, move |limiter, place, waker| limiter.wait(turn, place, waker), Limiter::leave)
}

async fn queue<G>(
    gate: &G,
    ask: impl Fn(&G, &mut Place, &Waker) -> Wait,
    leave: impl Fn(&G, &mut Place),
) -> Result<(), Unavailable> {
    struct Queued<'a, G, L: Fn(&G, &mut Place)>(&'a G, Place, L);
    impl<G, L: Fn(&G, &mut Place)> Drop for Queued<'_, G, L> {
        fn drop(&mut self) {
            self.2(self.0, &mut self.1);
        }
    }

    let mut queued = Queued(gate, Place::default(), leave);
    let mut alarm = pin!(None);
    poll_fn(|context| {
        loop {
            match ask(queued.0, &mut queued.1, context.waker()) {
                Wait::Admitted => return Poll::Ready(Ok(())),
                Wait::Refused(refusal) => return Poll::Ready(Err(refusal)),
                Wait::Until(moment) => alarm.set(Some(tokio::time::sleep_until(moment))),
            }
            ready!(alarm.as_mut().as_pin_mut().expect("it was just set").poll(context));
        }
    })
    .await
}
