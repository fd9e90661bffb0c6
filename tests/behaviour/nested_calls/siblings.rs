//! Under one `impl` block, each call of a method counts, and not only the outermost.

use std::cell::Cell;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use resilience_core::UnavailableKind::{CircuitOpen, RateLimited};
use resilience_core::{
    Config, State, bulkhead, circuit_breaker, rate_limit, registry, retry, timeout,
};

use crate::support::*;

#[derive(Default)]
struct Crawler {
    running: Cell<u32>,
    most_running: Cell<u32>,
}

#[rate_limit(rate = 10, wait = "1h")]
#[bulkhead(name = "crawler", max = 2)]
impl Crawler {
    async fn page(&self, reply: Reply) -> Result {
        self.running.set(self.running.get() + 1);
        self.most_running.set(self.most_running.get().max(self.running.get()));
        let result = answer(reply).await;
        self.running.set(self.running.get() - 1);
        result
    }

    async fn site(&self, replies: Vec<Reply>) -> Result<usize> {
        Ok(join_all(replies.into_iter().map(|reply| self.page(reply)))
            .await
            .iter()
            .flatten()
            .count())
    }

    async fn sites(&self, sites: usize) -> Result<usize> {
        Ok(join_all((0..sites).map(|_| self.site(vec![OK.after(10); 3])))
            .await
            .iter()
            .flatten()
            .sum())
    }

    /// While the loop's body runs, nobody polls the pages that `buffered` has started.
    async fn pages_and_links(&self, pages: u64) -> Result<u64> {
        let replies = (0..pages).map(|page| OK.after(300 + 200 * (page % 3)));
        let (mut pages, mut links) = (stream::iter(replies).map(|it| self.page(it)).buffered(8), 0);
        while let Some(page) = pages.next().await {
            page?;
            self.page(OK.after(10)).await?;
            links += 1;
        }
        Ok(links)
    }

    #[rate_limit(name = "crawler.daily", rate = 100, per = "24h")]
    async fn report(&self) -> Result {
        answer(OK).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_method_that_fans_out_keeps_to_the_rate_and_the_bulkhead() {
    let (test, crawler) = (Test::begin(), Crawler::default());
    assert_eq!(crawler.site(vec![OK.after(20); 1000]).await, Ok(1000));
    assert_eq!(crawler.most_running.get(), 2);
    assert!(test.starts().windows(11).all(|starts| starts[10] - starts[0] >= 1000));
    assert!(test.now() < 110_000, "{}", test.now());
    assert_eq!(pool("crawler").snapshot().in_flight, 0);
}

#[tokio::test(start_paused = true)]
async fn a_sibling_does_not_wait_for_those_that_its_caller_has_stopped_polling() {
    let (_test, crawler) = (Test::begin(), Crawler::default());
    let links =
        tokio::time::timeout(std::time::Duration::from_secs(60), crawler.pages_and_links(40));
    assert_eq!(links.await, Ok(Ok(40)));
    assert!(crawler.most_running.get() <= 3, "{}", crawler.most_running.get());
    assert_eq!(pool("crawler").snapshot().in_flight, 0);
}

#[tokio::test(start_paused = true)]
async fn a_sibling_waits_for_those_that_are_only_slow() {
    let (_test, crawler) = (Test::begin(), Crawler::default());
    assert_eq!(crawler.site(vec![OK.after(3_600_000); 100]).await, Ok(100));
    assert_eq!(crawler.most_running.get(), 2);
}

#[tokio::test(start_paused = true)]
async fn calls_that_wait_for_a_permit_do_not_keep_the_tokens_from_those_that_hold_one() {
    let (test, crawler) = (Test::begin(), Crawler::default());
    assert_eq!(crawler.sites(20).await, Ok(60));
    assert!(test.now() < 10_000, "{}", test.now());

    let file = Config::from_toml("bulkhead.crawler = { wait = '1m', queue = 100 }").unwrap();
    registry().configure(file).unwrap();
    let callers = join_all((0..20).map(|_| crawler.site(vec![OK.after(10); 2]))).await;
    assert_eq!((callers, crawler.most_running.get()), (vec![Ok(2); 20], 2));
    assert!(test.now() < 20_000, "{}", test.now());
}

#[tokio::test(start_paused = true)]
async fn a_stream_on_its_callers_permit_can_call_siblings() {
    struct Pages;

    #[bulkhead(max = 2)]
    impl Pages {
        async fn page(&self) -> Result {
            answer(OK.after(10)).await
        }

        #[circuit_breaker(stream)]
        async fn pages(&self) -> Result<stream::BoxStream<'static, Result>> {
            Ok(stream::iter(0..3).then(|_| Pages.page()).boxed())
        }

        async fn all(&self) -> Result<usize> {
            Ok(self.pages().await?.count().await)
        }
    }

    let _test = Test::begin();
    let both = tokio::time::timeout(ms(SECOND), join_all([Pages.all(), Pages.all()]));
    assert_eq!(both.await, Ok(vec![Ok(3); 2]));
}

#[tokio::test(start_paused = true)]
async fn a_sibling_takes_the_lent_permit_or_a_free_one_whichever_comes_first() {
    for (other_takes, second_starts) in [(100, 100), (5000, 500)] {
        let (test, crawler) = (Test::begin(), Crawler::default());
        let site = crawler.site(vec![OK.after(500), OK]);
        let both = tokio::join!(crawler.page(OK.after(other_takes)), site);
        assert_eq!((both, test.starts()), ((Ok(1), Ok(2)), vec![0, 0, second_starts]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_method_that_is_dropped_with_waiting_siblings_leaves_every_permit_free() {
    let (_test, crawler) = (Test::begin(), Crawler::default());
    give_up_after(100, async { crawler.site(vec![HANG; 5]).await.map(|_| 0) }).await;
    let pool = pool("crawler").snapshot();
    assert_eq!((pool.in_flight, pool.queued), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_methods_rate_limit_with_another_name_adds_to_the_blocks() {
    let (test, crawler) = (Test::begin(), Crawler::default());
    for _ in 0..100 {
        assert_eq!(crawler.report().await, Ok(1));
    }
    assert_eq!((test.now(), refusal(crawler.report().await)), (9000, RateLimited));
}

struct Store;

#[retry(when = |_| true)]
#[circuit_breaker(name = "store", cooldown = "1s", probes = 2)]
impl Store {
    async fn one(&self, script: &Script) -> Result {
        script.answer().await
    }

    async fn create_and_read(&self, script: &Script) -> Result {
        self.one(script).await?;
        self.one(script).await
    }

    async fn sweep(&self, script: &Script, items: usize) -> Result<usize> {
        let results = stream::iter(0..items).then(|_| self.one(script));
        Ok(results.collect::<Vec<_>>().await.iter().flatten().count())
    }

    #[timeout("1s")]
    async fn then_alone(&self, script: &Script) -> Result {
        self.one(script).await?;
        script.answer().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_over_a_sibling_that_always_fails_opens_the_breaker() {
    let test = Test::begin();
    assert_eq!(Store.sweep(&Script::of(vec![DOWN; 3000]), 1000).await, Ok(0));
    let store = breaker("store").snapshot();
    assert_eq!((store.state, store.successes, test.bodies()), (State::Open, 0, 20));
}

#[tokio::test(start_paused = true)]
async fn a_read_that_fails_once_does_not_repeat_the_write_before_it() {
    let test = Test::begin();
    assert_eq!(Store.create_and_read(&Script::of([OK, DOWN, OK])).await, Ok(1));
    assert_eq!(Store.create_and_read(&Script::of([OK, DOWN, DOWN, DOWN])).await, Err(Error::Down));
    assert_eq!(test.bodies(), 7);
}

#[tokio::test(start_paused = true)]
async fn a_method_records_its_own_failure_or_timeout_unless_a_sibling_has_recorded_one() {
    let scripts = [
        (vec![OK, OK], (1, 0)),
        (vec![OK, DOWN], (1, 1)),
        (vec![HANG], (0, 1)),
        (vec![DOWN; 3], (0, 3)),
    ];
    for (replies, expected) in scripts {
        let _test = Test::begin();
        let _ = Store.then_alone(&Script::of(replies)).await;
        let store = breaker("store").snapshot();
        assert_eq!((store.successes, store.failures), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_lends_its_slot_and_its_siblings_decide() {
    let _test = Test::begin();
    while let Ok(permit) = breaker("store").try_acquire() {
        permit.failure();
    }
    assert_eq!(refusal(Store.sweep(&Script::of([]), 0).await), CircuitOpen);
    wait(SECOND).await;
    let _other_slot = breaker("store").try_acquire().unwrap();
    assert_eq!(Store.sweep(&Script::of(vec![OK; 5]), 5).await, Ok(5));
    assert_eq!(breaker("store").state(), State::Closed);
}
