//! What each metric says, read through Prometheus.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::FutureExt;
use resilience_core::{
    Bulkhead, CircuitBreaker, Config, Priority, RateLimit, bulkhead, registry, testing,
};
use tokio::time::{advance, sleep};

use crate::exported::{page, scrape};
use crate::service::{self, AWKWARD_NAME, Reply, charge, charge_times, fetch, payment};

#[test]
fn every_instance_is_exported_before_its_first_call() {
    let _isolation = testing::isolate();
    let exported = scrape();
    for (metric, name, expected) in [
        ("circuitbreaker_calls_total", "payment", "dropped=0 failed=0 ignored=0 successful=0"),
        ("circuitbreaker_failure_rate", "payment", "-1"),
        ("keys_tracked", "hosts", "circuit_breaker=0"),
        ("bulkhead_available_concurrent_calls", "reports", "5"),
        ("ratelimiter_available_permissions", "mail", "3"),
        ("timelimiter_calls_total", "search", "failed=0 ignored=0 successful=0 timeout=0"),
        ("retry_budget_available", "stock", "100"),
        ("fallback_served_total", "telemetry::service::price", "error=0 fn=0 stale=0 value=0"),
    ] {
        assert_eq!(exported.of(metric, name), expected, "{metric}");
    }
}

#[tokio::test(start_paused = true)]
async fn exactly_one_state_gauge_reads_one() {
    let _isolation = testing::isolate();
    let assert_state = |state: &str| {
        let gauges = scrape().of("circuitbreaker_state", "payment");
        let (zeros, others): (Vec<_>, Vec<_>) =
            gauges.split(' ').partition(|gauge| gauge.ends_with("=0"));
        assert_eq!((zeros.len(), others.join(" ")), (5, format!("{state}=1")));
    };
    assert_state("closed");
    charge_times(10, Reply::Bad).await;
    assert_state("open");
    advance(Duration::from_secs(30)).await;
    assert_state("half_open");
    payment().force_open();
    assert_state("forced_open");
    payment().disable();
    assert_state("disabled");
    payment().metrics_only();
    assert_state("metrics_only");
    payment().reset();
    assert_state("closed");
}

#[tokio::test(start_paused = true)]
async fn a_breaker_counts_each_way_that_a_call_ends() {
    let _isolation = testing::isolate();
    assert!(charge(Reply::Never).now_or_never().is_none());
    charge_times(2, Reply::Declined).await;
    charge_times(3, Reply::Good).await;
    charge_times(1, Reply::Slow).await;
    charge_times(6 + 7, Reply::Bad).await;

    let exported = scrape();
    let of = |metric| exported.of(&format!("circuitbreaker_{metric}"), "payment");
    assert_eq!(of("calls_total"), "dropped=1 failed=6 ignored=2 successful=4");
    assert_eq!(of("not_permitted_calls_total"), "not_permitted=7");
    assert_eq!(of("buffered_calls"), "failed=6 successful=4");
    assert_eq!(of("failure_rate"), "60");
    assert_eq!(of("slow_call_rate"), "10");
    assert_eq!(of("slow_calls_total"), "1");
    assert_eq!(of("open_keys"), "");
}

#[tokio::test(start_paused = true)]
async fn openings_are_counted_by_their_cause() {
    let _isolation = testing::isolate();
    let openings = |name| scrape().of("circuitbreaker_openings_total", name);
    charge_times(10, Reply::Slow).await;
    for _ in 0..2 {
        advance(Duration::from_secs(30)).await;
        charge_times(1, Reply::Bad).await;
    }
    assert_eq!(openings("payment"), "errors=2 silence=0 slow_calls=1 timeouts=0");

    service::look_up_in_vain(1).await;
    service::look_up_in_vain(9).await;
    assert_eq!(
        openings("search"),
        "errors=0 silence=0 slow_calls=0 timeouts=0",
        "only a suspicion"
    );
    service::look_up_in_vain(3).await;
    assert_eq!(openings("search"), "errors=0 silence=1 slow_calls=0 timeouts=0");
}

#[tokio::test(start_paused = true)]
async fn a_ramp_shows_its_limit_while_the_state_reads_closed() {
    let _isolation = testing::isolate();
    let of = |metric| scrape().of(metric, "search");
    for (calls, reply) in [(500, Reply::Bad), (2, Reply::Good)] {
        assert_eq!(of("circuitbreaker_ramp_limit"), "0");
        advance(Duration::from_secs(1)).await;
        for _ in 0..calls {
            let _ = service::look_up(reply).await;
        }
    }
    assert_eq!(of("circuitbreaker_ramp_limit"), "6");
    assert!(of("circuitbreaker_state").contains("closed=1"));
    advance(Duration::from_secs(30)).await;
    assert_eq!(of("circuitbreaker_ramp_limit"), "0");
}

#[tokio::test(start_paused = true)]
async fn the_time_open_runs_on_through_failed_trials() {
    let _isolation = testing::isolate();
    let open_seconds =
        || ["payment", "hosts"].map(|name| scrape().of("circuitbreaker_open_seconds", name));
    advance(Duration::from_secs(100)).await;
    assert_eq!(open_seconds(), ["0", "0"]);

    for _ in 0..=20 {
        advance(Duration::from_secs(30)).await;
        charge_times(10, Reply::Bad).await;
        fetch("a.example", Reply::Bad).await.unwrap_err();
    }
    assert_eq!(open_seconds(), ["600", "600"]);

    advance(Duration::from_secs(30)).await;
    charge(Reply::Good).await.unwrap();
    fetch("a.example", Reply::Good).await.unwrap();
    assert_eq!(open_seconds(), ["0", "0"]);
}

#[tokio::test(start_paused = true)]
async fn the_time_open_of_a_key_runs_on_between_rare_calls_until_they_stop() {
    let _isolation = testing::isolate();
    let open_seconds = || scrape().of("circuitbreaker_open_seconds", "hosts");
    for minute in 0..28 {
        if minute % 2 == 0 && minute < 20 {
            fetch("a.example", Reply::Bad).await.unwrap_err();
        }
        assert_eq!(open_seconds(), (minute * 60).to_string());
        advance(Duration::from_secs(60)).await;
    }
    assert_eq!(open_seconds(), "0");
}

#[tokio::test(start_paused = true)]
async fn a_key_that_opens_once_never_reads_ten_minutes_whatever_its_cooldown() {
    for minutes in [2, 9, 60] {
        let _isolation = testing::isolate();
        let slow = CircuitBreaker::builder("slow").window(1).keyed();
        let slow = slow.cooldown(Duration::from_secs(60 * minutes)).register().unwrap();
        let open_seconds = || scrape().of("circuitbreaker_open_seconds", "slow");
        slow.for_key("once").try_acquire().unwrap().failure();
        slow.for_key("once").try_acquire().unwrap_err();
        for minute in 0..20 {
            assert_eq!(open_seconds(), if minute < 10 { minute * 60 } else { 0 }.to_string());
            advance(Duration::from_secs(60)).await;
        }
        // Calls that it still refuses are an outage.
        let is_refused = slow.for_key("once").try_acquire().is_err();
        assert_eq!((is_refused, open_seconds().as_str()), (minutes == 60, "1200"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_latency_is_absent_until_a_call_has_waited() {
    let _isolation = testing::isolate();
    let latency = || scrape().of("circuitbreaker_latency_seconds", "payment");
    charge_times(1, Reply::Good).await;
    assert_eq!(latency(), "");
    charge_times(1, Reply::Slow).await;
    assert_eq!(latency(), "50=2.097152 99=2.097152");
}

#[tokio::test(start_paused = true)]
async fn a_drill_shows_until_it_ends() {
    let _isolation = testing::isolate();
    let drill = || {
        ["circuitbreaker_drill", "circuitbreaker_drilled_calls_total"]
            .map(|metric| scrape().of(metric, "payment"))
    };
    payment().start_drill(resilience_core::Drill::fail(100)).unwrap();
    charge_times(3, Reply::Good).await;
    assert_eq!(drill(), ["100", "3"]);
    advance(Duration::from_secs(300)).await;
    assert_eq!(drill(), ["0", "3"]);
}

#[test]
fn keys_without_protection_are_counted() {
    let _isolation = testing::isolate();
    let hosts = registry().circuit_breaker("hosts").unwrap();
    hosts.for_key("a").disable();
    hosts.for_key("b").metrics_only();
    hosts.for_key("c").force_open();
    assert_eq!(scrape().of("circuitbreaker_unprotected_keys", "hosts"), "2");
}

#[tokio::test(start_paused = true)]
async fn a_full_bulkhead_and_a_spent_rate_limit_show_who_waits() {
    let _isolation = testing::isolate();
    for _ in 0..8 {
        tokio::spawn(service::report(Reply::Never));
    }
    for _ in 0..10 {
        tokio::spawn(service::mail());
    }
    sleep(Duration::from_millis(1)).await;

    let exported = scrape();
    assert_eq!(exported.of("bulkhead_available_concurrent_calls", "reports"), "0");
    assert_eq!(exported.of("bulkhead_max_allowed_concurrent_calls", "reports"), "5");
    assert_eq!(exported.of("bulkhead_limit", "reports"), "5");
    assert_eq!(exported.of("bulkhead_concurrent_calls", "reports"), "5");
    assert_eq!(exported.of("bulkhead_queue_depth", "reports"), "2");
    assert_eq!(exported.of("bulkhead_calls_total", "reports"), "admitted=5 rejected=1");
    assert_eq!(exported.of("ratelimiter_available_permissions", "mail"), "0");
    assert_eq!(exported.of("ratelimiter_waiting_threads", "mail"), "3");
    assert_eq!(exported.of("ratelimiter_calls_total", "mail"), "admitted=3 rejected=4");
}

#[test]
fn refusals_are_split_by_priority_only_where_priorities_are_used() {
    let _isolation = testing::isolate();
    let by_priority = || scrape().of("bulkhead_rejected_calls_total", "full");
    refuse(Priority::Normal);
    assert_eq!(by_priority(), "");
    refuse(Priority::Low);
    refuse(Priority::Low);
    assert_eq!(by_priority(), "high=0 low=2 normal=1");
}

/// Has the bulkhead `full` refuse one call.
fn refuse(priority: Priority) {
    let full = Bulkhead::builder("full").max(1).register().unwrap();
    let _permit = full.try_acquire().unwrap();
    full.with_priority(priority).try_acquire().unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_timeout_counts_attempts_by_how_they_end() {
    let _isolation = testing::isolate();
    for reply in [Reply::Good, Reply::Bad, Reply::Bad, Reply::Never, Reply::Never, Reply::Never] {
        let _ = service::search(reply).await;
    }
    assert_eq!(
        scrape().of("timelimiter_calls_total", "search"),
        "failed=2 ignored=0 successful=1 timeout=3"
    );
}

#[tokio::test(start_paused = true)]
async fn a_retry_shows_its_outcomes_and_an_exhausted_budget() {
    let _isolation = testing::isolate();
    for failures in [0, 1, 1, 2, 2, 2] {
        let _ = service::stock(&failures.into()).await;
    }
    assert_eq!(
        scrape().of("retry_calls_total", "stock"),
        "failed_with_retry=3 failed_without_retry=0 ignored=0 successful_with_retry=2 successful_without_retry=1"
    );
    for _ in 0..200 {
        let _ = service::stock(&2.into()).await;
    }
    let exported = scrape();
    let count = |metric| exported.of(metric, "stock").parse::<u32>().unwrap();
    let (retries, denied) = (count("retry_retries_total"), count("retry_budget_exhausted_total"));
    assert_eq!(retries + denied, 205);
    assert!((60..=70).contains(&denied), "{denied}");
    assert_eq!(count("retry_budget_available"), 0);
    let give_ups = exported.of("retry_give_ups_total", "stock");
    assert!(give_ups.starts_with(&format!("attempts={} budget={denied} ", 203 - denied)));
}

#[tokio::test(start_paused = true)]
async fn a_fallback_does_not_hide_an_outage() {
    let _isolation = testing::isolate();
    for (sku, reply) in [(1, Reply::Good), (1, Reply::Bad), (1, Reply::Bad), (2, Reply::Bad)] {
        service::price(sku, reply).await.unwrap();
    }
    service::rating().await.unwrap();
    service::refund().await.unwrap_err();

    let exported = scrape();
    let of = |metric, function| exported.of(metric, &format!("telemetry::service::{function}"));
    assert_eq!(of("fallback_calls_total", "price"), "4");
    assert_eq!(of("fallback_stale_entries", "price"), "1");
    assert_eq!(of("fallback_served_total", "price"), "error=0 fn=0 stale=2 value=1");
    assert_eq!(of("fallback_served_total", "rating"), "error=0 fn=1 stale=0 value=0");
    assert_eq!(of("fallback_served_total", "refund"), "error=1 fn=0 stale=0 value=0");
}

#[tokio::test(start_paused = true)]
async fn keys_are_summed_and_never_become_labels() {
    let _isolation = testing::isolate();
    let series_at_start = scrape().0.len();
    for host in 0..3 {
        fetch(&format!("good-{host}.example"), Reply::Good).await.unwrap();
    }
    for host in 0..57 {
        fetch(&format!("bad-{host}.example"), Reply::Bad).await.unwrap_err();
    }
    let exported = scrape();
    assert_eq!(exported.of("circuitbreaker_open_keys", "hosts"), "50");
    assert_eq!(exported.of("keys_tracked", "hosts"), "circuit_breaker=50");
    assert_eq!(exported.of("keys_evicted_total", "hosts"), "circuit_breaker=3");
    assert_eq!(exported.of("keys_overflowed_calls_total", "hosts"), "circuit_breaker=7");
    assert_eq!(exported.0.len(), series_at_start);
    assert!(!page().contains(".example"));
}

#[test]
fn only_the_first_keys_become_labels_and_they_stay_text() {
    let _isolation = testing::isolate();
    let providers = CircuitBreaker::builder("models").keyed().key_labels(1).register().unwrap();
    providers.for_key("a\"\n").try_acquire().unwrap().failure();
    providers.for_key("b").try_acquire().unwrap().success();
    let page = page();
    let series =
        r#"resilience_key_calls_total{name="models",policy="circuit_breaker",key="a\"\n","#;
    assert!(page.contains(&format!(r#"{series}kind="failed"}} 1"#)), "{page}");
    assert!(page.contains(&format!(r#"{series}kind="passed"}} 0"#)));
    assert!(!page.contains(r#"key="b""#));
}

#[test]
fn keyed_policies_of_one_name_are_told_apart() {
    let _isolation = testing::isolate();
    Bulkhead::builder("hosts").max(1).keyed().register().unwrap();
    let limit = RateLimit::builder("hosts").rate(1).keyed().register().unwrap();
    limit.for_key("a").try_acquire().unwrap();
    assert_eq!(scrape().of("keys_tracked", "hosts"), "bulkhead=0 circuit_breaker=0 rate_limit=1");
}

#[test]
fn a_name_with_quotes_a_newline_and_html_stays_text() {
    let _isolation = testing::isolate();
    assert_eq!(scrape().of("circuitbreaker_slow_calls_total", AWKWARD_NAME), "0");
    assert!(page().contains(r#"{name="a \"b\" \\n\n<script>é</script>"} 0"#));
}

#[tokio::test]
async fn errors_in_settings_and_declarations_show_while_they_stand() {
    #[bulkhead(name = "unsized")]
    async fn export() -> std::io::Result<()> {
        std::future::ready(Ok(())).await
    }

    let _isolation = testing::isolate();
    let errors = || ["config_error", "declaration_errors"].map(|metric| scrape().of(metric, ""));
    let configure = |text| registry().configure(Config::from_toml(text).unwrap());
    assert_eq!(errors(), ["0", "1"]);

    // No registry has seen this one.
    Config::from_toml("bulkhead.unsized.max =").unwrap_err();
    assert_eq!(errors(), ["0", "1"]);
    assert!(page().contains("configure() or watch()"));

    configure("bulkhead.unsised.max = 4").unwrap_err();
    assert_eq!(errors(), ["1", "1"]);

    configure("bulkhead.unsized.max = 4").unwrap();
    export().await.unwrap();
    assert_eq!(errors(), ["0", "0"]);
    assert_eq!(scrape().of("bulkhead_max_allowed_concurrent_calls", "unsized"), "4");
}

#[tokio::test(start_paused = true)]
async fn the_fleet_has_metrics_only_while_the_registry_belongs_to_one() {
    let _isolation = testing::isolate();
    let gauges = || ["fleet_connected", "fleet_replicas"].map(|metric| scrape().of(metric, ""));
    assert_eq!(gauges(), ["", ""]);
    let (fleet, _server) = service::join_in_vain().await;
    assert_eq!(gauges(), ["0", "3"]);
    fleet.leave().await;
    assert_eq!(gauges(), ["", ""]);
}

#[tokio::test(start_paused = true)]
async fn the_reference_lists_exactly_the_exported_metrics() {
    let _isolation = testing::isolate();
    let _fleet = service::join_in_vain().await;
    charge_times(1, Reply::Slow).await;
    refuse(Priority::Low);
    let labelled = RateLimit::builder("labelled").rate(1).keyed().key_labels(1).register().unwrap();
    labelled.for_key("a").try_acquire().unwrap();
    let page = page();
    let types: BTreeMap<_, _> =
        page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')).collect();
    let mut exported = BTreeMap::<_, (_, BTreeSet<_>)>::new();
    for (metric, labels) in scrape().0.into_keys() {
        let metric_type = types[metric.as_str()];
        let words = &mut exported.entry(metric).or_insert((metric_type, BTreeSet::new())).1;
        for (label, case) in labels {
            words.extend((!["name", "policy", "key"].contains(&&*label)).then_some(case));
            words.insert(label);
        }
    }

    let rows = include_str!("../../docs/metrics.md").lines();
    let documented = rows.filter(|row| row.starts_with("| `resilience_")).map(|row| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let words = cells[3].split('`').skip(1).step_by(2).map(str::to_owned).collect();
        (cells[1].trim_matches('`').to_owned(), (cells[2], words))
    });
    assert_eq!(documented.collect::<BTreeMap<_, _>>(), exported);
}

/// `.ci/checks/prometheus.sh` gives the page that this saves to `promtool`.
#[tokio::test(start_paused = true)]
async fn the_alert_rules_use_only_exported_series() {
    let _isolation = testing::isolate();
    let _fleet = service::join_in_vain().await;
    service::have_a_bad_day().await;
    if let Some(path) = std::env::var_os("SAVE_METRICS_TO") {
        std::fs::write(path, page()).unwrap();
    }

    let (exported, rules) = (scrape(), include_str!("../../monitoring/alerts.yml"));
    let selectors: Vec<_> =
        rules.match_indices("resilience_").map(|(at, _)| &rules[at..]).collect();
    assert!(!selectors.is_empty());
    for text in selectors {
        let (metric, rest) =
            text.split_at(text.find(|c: char| c != '_' && !c.is_alphanumeric()).unwrap());
        let matcher = rest.strip_prefix('{').map(|rest| rest.split_once("\"}").unwrap().0);
        let matcher = matcher.map(|matcher| matcher.split_once("=\"").unwrap());
        let is_exported = exported.0.keys().any(|(other, labels)| {
            other == metric
                && matcher
                    .is_none_or(|(label, case)| labels.get(label).is_some_and(|it| it == case))
        });
        assert!(is_exported, "{metric} {matcher:?}");
    }
}
