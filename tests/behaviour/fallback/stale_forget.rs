//! The program tells a function to forget its last good values.

use std::sync::Arc;

use resilience_core::{Fallback, fallback, registry};

use crate::support::*;

#[fallback(stale = "5m", skip(reply), scope = user, ignore = Error::is_not_found)]
async fn inbox(user: &str, _page: u32, reply: Reply) -> Result {
    answer(reply).await
}

#[fallback(stale = "5m", skip(reply), scope = id, ignore = Error::is_not_found)]
async fn order(id: u64, reply: Reply) -> Result {
    answer(reply).await
}

fn fallback_of(function: &str) -> Fallback {
    registry().fallback(&format!("{}::{function}", module_path!())).unwrap()
}

async fn pages_served(reply: Reply) -> [bool; 3] {
    let page = async |user, page| inbox(user, page, reply.clone()).await.is_ok();
    [page("ann", 1).await, page("ann", 2).await, page("bob", 1).await]
}

#[tokio::test(start_paused = true)]
async fn a_scope_is_forgotten_with_all_its_values_and_can_have_new_ones() {
    let _test = Test::begin();
    pages_served(OK).await;
    fallback_of("inbox").forget("ann").unwrap();
    assert_eq!(fallback_of("inbox").snapshot().stale_entries, 1);
    assert_eq!(pages_served(DOWN).await, [false, false, true]);
    inbox("ann", 1, OK).await.unwrap();
    assert_eq!(pages_served(DOWN).await, [true, false, true]);
}

#[tokio::test(start_paused = true)]
async fn all_values_of_one_function_are_forgotten() {
    let _test = Test::begin();
    pages_served(OK).await;
    order(7, OK).await.unwrap();
    fallback_of("inbox").forget_all();
    assert_eq!((pages_served(DOWN).await, order(7, DOWN).await), ([false; 3], Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn any_kind_of_string_names_the_scope() {
    let ways: [fn(Fallback) -> _; 4] = [
        |inbox| inbox.forget(&String::from("ann")),
        |inbox| inbox.forget(&"ann"),
        |inbox| inbox.forget(&Arc::<str>::from("ann")),
        |inbox| inbox.forget(&Box::<str>::from("ann")),
    ];
    for forget in ways {
        let _test = Test::begin();
        pages_served(OK).await;
        forget(fallback_of("inbox")).unwrap();
        assert_eq!(pages_served(DOWN).await, [false, false, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tuple_names_a_scope_of_several_parts() {
    #[fallback(stale = "5m", skip(reply), scope = (tenant, id), ignore = Error::is_not_found)]
    async fn seat(tenant: &str, id: u8, reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    seat("acme", 1, OK).await.unwrap();
    seat("acme", 2, OK).await.unwrap();
    let seats = fallback_of("a_tuple_names_a_scope_of_several_parts::seat");
    seats.forget(&("acme".to_owned(), 1_u8)).unwrap();
    assert_eq!(
        (seat("acme", 1, DOWN).await, seat("acme", 2, DOWN).await),
        (Err(Error::Down), Ok(1))
    );
}

#[tokio::test(start_paused = true)]
async fn a_scope_of_the_wrong_type_is_an_error_and_still_leaves_nothing_behind() {
    let _test = Test::begin();
    order(7, OK).await.unwrap();
    let error = fallback_of("order").forget(&7).unwrap_err().to_string();
    assert_eq!(error, "the scope is a `u64`, not a `i32`, so every stale value was forgotten");
    assert_eq!(order(7, DOWN).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_call_in_flight_does_not_bring_a_forgotten_value_back() {
    let ways: [fn(Fallback); 3] = [
        |order| order.forget(&7_u64).unwrap(),
        |order| drop(order.forget("7")),
        |order| order.forget_all(),
    ];
    for (forget, is_first_call) in ways.into_iter().flat_map(|way| [(way, true), (way, false)]) {
        let _test = Test::begin();
        if !is_first_call {
            order(7, OK).await.unwrap();
        }
        let slow = start(order(7, OK.after(100))).await;
        forget(fallback_of("order"));
        assert_eq!((slow.await.unwrap(), order(7, DOWN).await), (Ok(1), Err(Error::Down)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_in_flight_for_another_scope_keeps_its_value() {
    let _test = Test::begin();
    order(7, OK).await.unwrap();
    let slow = start(order(8, OK.after(100))).await;
    fallback_of("order").forget(&7_u64).unwrap();
    assert_eq!((slow.await.unwrap(), order(8, DOWN).await), (Ok(1), Ok(1)));
}
