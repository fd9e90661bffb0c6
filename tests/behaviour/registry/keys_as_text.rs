//! Tuples and long keys, which are told apart by their text.

use std::collections::BTreeSet;

use resilience_core::{Key, bulkhead, rate_limit};

use crate::support::*;

fn text(key: impl Key) -> String {
    key.with_text(str::to_owned)
}

#[tokio::test(start_paused = true)]
async fn each_tuple_has_its_own_state() {
    #[rate_limit(rate = 1, key = (tenant, model))]
    #[bulkhead(max = 1, fair = (tenant, (model, 0)))]
    async fn call(tenant: String, model: u8) -> Result {
        drop(tenant);
        answer(OK).await
    }
    let _test = Test::begin();
    for (tenant, model, is_first) in
        [("a", 1, true), ("a", 2, true), ("b", 1, true), ("a", 1, false)]
    {
        assert_eq!(call(tenant.into(), model).await.is_ok(), is_first);
    }
}

#[tokio::test(start_paused = true)]
async fn keys_of_any_length_that_differ_only_at_their_end_have_their_own_states() {
    #[rate_limit(rate = 1, key = key)]
    async fn call(key: &str) -> Result {
        answer(OK).await
    }
    let _test = Test::begin();
    for is_first in [true, false] {
        for (length, end) in (0..300).flat_map(|length| [(length, 'b'), (length, '\0')]) {
            let key = format!("{}{end}", "a".repeat(length));
            assert_eq!(call(&key).await.is_ok(), is_first, "{key:?}");
        }
    }
}

#[test]
fn distinct_tuples_have_distinct_texts_of_bounded_length() {
    assert_eq!(text(("acme", 7)), "acme,7");
    let long = "é".repeat(150);
    let parts = [
        "",
        ",",
        "\\",
        "\\,",
        ",\\",
        "a",
        "a,",
        ",a",
        &long,
        &format!("a{long}"),
        &format!("{long},"),
    ];
    let mut texts = Vec::new();
    for a in parts {
        for b in parts {
            texts.push(text((a, b)));
            for c in parts {
                texts.push(text((a, b, c)));
            }
        }
    }
    assert!(texts.iter().all(|text| text.len() <= 256));
    assert_eq!(texts.iter().collect::<BTreeSet<_>>().len(), texts.len());
    assert_ne!(text((("a", "b"), "c")), text(("a", ("b", "c"))));
    assert_eq!(text((&long, &long)), text((long.clone(), long)));
}
