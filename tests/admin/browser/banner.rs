//! The banner and the header, which speak for the whole service.

use resilience_core::{Config, registry, testing};

use super::driver::at_both_sizes;
use crate::support::{Ask, Server, breaker, configure, pass, trip};

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_banner_names_a_mistake_that_is_saved_in_the_settings_file_until_it_is_mended() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let file = tempfile::NamedTempFile::new().unwrap();
        let save =
            |more| std::fs::write(&file, format!("bulkhead.unsized.max = 1\n{more}")).unwrap();
        let until_refused_is = async |is_refused| {
            while registry().snapshot().config_error.is_some() != is_refused {
                pass(1).await;
            }
        };
        save("");
        let _watcher = registry().watch(file.path()).await.unwrap();
        browser.visit(&server).await;
        browser.see("#verdict h2", "All is well").await;

        save("circuit_breaker.quote.failure_rat = 30");
        until_refused_is(true).await;
        browser.see("#verdict h2", "Settings refused").await;
        browser.see("#verdict pre", "failure_rat").await;
        assert_eq!(browser.text("#state").await, "▲Settings refused");

        save("");
        until_refused_is(false).await;
        browser.see("#verdict h2", "All is well").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_name_that_the_program_does_not_have_yet_is_listed_until_it_exists() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let file = "bulkhead.unsized.max = 1\ncircuit_breaker.warehouse.probes = 2";
        registry().configure(Config::from_toml(file).unwrap().allow_unknown_names()).unwrap();
        browser.visit(&server).await;
        browser.see("#verdict h2", "1 unknown name in the settings").await;
        browser.see("#verdict pre", "warehouse").await;
        let status = server.get("/status").ok().await;
        assert!(status["unknown_names"][0].as_str().unwrap().contains("warehouse"));
        assert_eq!(status["status"], "ok");

        breaker("warehouse");
        browser.see("#verdict h2", "All is well").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_banner_tells_of_an_open_breaker_and_of_a_disabled_one_together() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        trip(&breaker("payment"));
        breaker("mail").disable();
        browser.visit(&server).await;
        assert_eq!(browser.text("#verdict h2").await, "1 breaker open: payment");
        assert_eq!(browser.text("#verdict li").await, "■1 breaker not protecting: mail");
        assert_eq!(browser.text("#state").await, "✕1 breaker open · 1 breaker not protecting");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_declaration_error_leads_the_banner_until_it_is_mended() {
    at_both_sizes(async |browser| {
        let _unconfigured = testing::isolate();
        let server = Server::start().await;
        browser.visit(&server).await;
        browser.see("#verdict.failing h2", "1 declaration error").await;
        browser.see("#verdict pre", "nothing supplies `max`").await;

        configure("").unwrap();
        browser.see("#verdict h2", "All is well").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_state_stays_in_sight_when_the_page_is_scrolled() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        (0..30).for_each(|number| drop(breaker(&format!("api-{number}"))));
        trip(&breaker("payment"));
        browser.visit(&server).await;
        browser.eval("scrollTo(0, 1000)").await;
        let on_top =
            "((box) => document.elementFromPoint(box.x + 30, box.y + box.height / 2).textContent)
    ($('#state').getBoundingClientRect())";
        assert_eq!(browser.eval("$('#verdict').getBoundingClientRect().bottom < 0").await, true);
        assert_eq!(browser.eval(on_top).await, "✕1 breaker open");
    })
    .await;
}
