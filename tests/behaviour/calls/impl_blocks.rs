//! Attributes on an `impl` block: which methods they reach, and as which instance.

use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, TimedOut};
use resilience_core::{bulkhead, circuit_breaker, fallback, registry, retry, timeout, unguarded};

use crate::support::*;

type Aliased = Result;

struct Client;

#[circuit_breaker(consecutive_failures = 2, ignore = Error::is_not_found)]
#[bulkhead(max = 1)]
impl Client {
    async fn connect(reply: Reply) -> Result {
        answer(reply).await
    }

    async fn read(&self, reply: Reply) -> Result {
        answer(reply).await
    }

    async fn aliased(&self, reply: Reply) -> Aliased {
        answer(reply).await
    }

    async fn is_up(&self, reply: Reply) -> bool {
        answer(reply).await.is_ok()
    }

    #[unguarded]
    async fn health(&self, reply: Reply) -> Result {
        answer(reply).await
    }

    #[fallback(value = 7)]
    #[resilience_core::unguarded]
    async fn only_its_own(&self, reply: Reply) -> Result {
        answer(reply).await
    }
}

const CLIENT: &str = concat!(module_path!(), "::Client");

#[tokio::test(start_paused = true)]
async fn all_methods_share_one_instance_that_is_named_by_the_type() {
    let _test = Test::begin();
    let running = start(Client.read(DOWN.after(10))).await;
    assert_eq!(refusal(Client.aliased(OK).await), BulkheadFull);
    running.await.unwrap().unwrap_err();
    Client.aliased(DOWN).await.unwrap_err();

    let refused = unavailable(Client.read(OK).await);
    assert_eq!((refused.kind(), refused.name()), (CircuitOpen, CLIENT));
    let functions = [format!("{CLIENT}::aliased"), format!("{CLIENT}::read")];
    assert_eq!(breaker(CLIENT).snapshot().functions, functions);
}

#[tokio::test(start_paused = true)]
async fn functions_without_self_or_a_result_and_unguarded_methods_are_left_out() {
    let _test = Test::begin();
    breaker(CLIENT).force_open();
    assert_eq!(Client::connect(OK).await, Ok(1));
    assert!(Client.is_up(OK).await);
    assert_eq!(Client.health(OK).await, Ok(1));
    assert_eq!(Client.only_its_own(OK).await, Ok(1));
    assert_eq!(Client.only_its_own(DOWN).await, Ok(7));
}

#[tokio::test(start_paused = true)]
async fn a_methods_own_attribute_replaces_the_blocks_under_any_name() {
    use resilience_core::timeout as limit;

    struct Reports;

    #[timeout("1s")]
    #[circuit_breaker(name = "impl_blocks_reports")]
    impl Reports {
        async fn quick(&self) -> Result {
            answer(HANG).await
        }

        #[limit("5s")]
        async fn renamed(&self) -> Result {
            answer(HANG).await
        }

        #[cfg_attr(test, ::resilience_core::timeout("20s"))]
        async fn by_path(&self) -> Result {
            answer(HANG).await
        }
    }

    let test = Test::begin();
    assert_eq!((refusal(Reports.quick().await), test.now()), (TimedOut, 1000));
    assert_eq!((refusal(Reports.renamed().await), test.now()), (TimedOut, 6000));
    assert_eq!((refusal(Reports.by_path().await), test.now()), (TimedOut, 26_000));
    assert_eq!(breaker("impl_blocks_reports").snapshot().failures, 3);
}

#[tokio::test(start_paused = true)]
async fn the_blocks_rules_hold_while_its_breaker_does_and_a_method_can_replace_a_part() {
    struct Shop;

    #[retry(ignore = Error::is_not_found, when = |_| false)]
    #[circuit_breaker(name = "impl_blocks_rules")]
    impl Shop {
        #[retry(idempotent)]
        async fn read(&self, reply: Reply) -> Result {
            answer(reply).await
        }

        #[fallback(value = 0, ignore = |_| false)]
        async fn strict(&self, reply: Reply) -> Result {
            answer(reply).await
        }
    }

    let test = Test::begin();
    let failures = || breaker("impl_blocks_rules").snapshot().failures;
    assert_eq!(Shop.read(NOT_FOUND).await, Err(Error::NotFound));
    assert_eq!((test.bodies(), failures()), (1, 0));
    assert_eq!(Shop.strict(NOT_FOUND).await, Ok(0));
    assert_eq!((test.bodies(), failures()), (2, 1));
    Shop.read(DOWN).await.unwrap_err();
    assert_eq!((test.bodies(), failures()), (5, 4));
}

#[tokio::test(start_paused = true)]
async fn a_block_declares_its_name_even_if_each_method_has_its_own_attribute() {
    struct Feed;

    #[bulkhead(name = "impl_blocks_feed", max = 3)]
    impl Feed {
        #[bulkhead(name = "impl_blocks_feed", stream = false)]
        async fn open(&self) -> Result {
            answer(OK).await
        }
    }

    let _test = Test::begin();
    assert_eq!(Feed.open().await, Ok(1));
    assert_eq!(pool("impl_blocks_feed").snapshot().limit, 3);
}

trait Fetch<T> {
    async fn fetch(&self) -> Result;
}

struct Generic<'a, T>(&'a T);
struct Distant;

#[bulkhead(max = 11)]
impl<T> Generic<'_, T> {
    async fn get(&self) -> Result {
        let _ = self.0;
        answer(OK).await
    }
}

#[bulkhead(max = 12)]
impl<T> Fetch<fn() -> u8> for Generic<'_, T> {
    async fn fetch(&self) -> Result {
        answer(OK).await
    }
}

mod elsewhere {
    use super::*;

    #[bulkhead(max = 13)]
    impl Distant {
        pub(super) async fn get(&self) -> Result {
            answer(OK).await
        }
    }

    #[bulkhead(max = 14)]
    impl Fetch<fn() -> u8> for Vec<Distant> {
        async fn fetch(&self) -> Result {
            answer(OK).await
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_block_is_named_by_its_type_wherever_it_stands() {
    let _test = Test::begin();
    let calls = [Generic(&0).get().await, Generic(&"").fetch().await, Distant.get().await];
    assert_eq!((calls, vec![Distant].fetch().await), ([1; 3].map(Ok), Ok(1)));

    let here = module_path!();
    let names = [
        format!("{here}::Generic"),
        format!("{here}::Generic#2"),
        format!("{here}::Distant"),
        format!("alloc::vec::Vec<{here}::Distant>"),
    ];
    assert_eq!(names.map(|name| pool(&name).snapshot().limit), [11, 12, 13, 14]);
    assert!(registry().bulkhead(&format!("{here}::Generic#3")).is_none());
}

#[test]
fn blocking_on_a_block_reaches_its_plain_methods() {
    struct Disk(u32);

    #[circuit_breaker(name = "impl_blocks_disk", blocking)]
    #[bulkhead(max = 1)]
    impl Disk {
        fn size(&self) -> u32 {
            self.0
        }

        fn read(&self) -> Result {
            Ok(self.0)
        }

        fn grow(&mut self) -> Result {
            self.0 += 1;
            self.read()
        }
    }

    let _test = Test::begin();
    assert_eq!(Disk(1).grow(), Ok(2));
    assert_eq!(breaker("impl_blocks_disk").snapshot().successes, 1);
    breaker("impl_blocks_disk").force_open();
    assert_eq!((refusal(Disk(1).read()), Disk(1).size()), (CircuitOpen, 1));
}
