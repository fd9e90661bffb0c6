//! Trouble on purpose.

use resilience_core::{Drill, UnavailableKind};

use super::driver::{OPENED, at_both_sizes};
use crate::support::{Server, TOKEN, breaker, pass};

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_drill_is_started_and_ended_with_the_token_and_stays_in_sight_meanwhile() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.visit(&server).await;
        browser.open_first_row().await;
        browser.choose("start").await;
        browser.enter_token(TOKEN).await;
        browser.see("#confirm-title", "Start a drill: db").await;
        browser.eval("$('[name=percent]').value = '100%'").await;
        browser.type_in("[name=reason]", "game day").await;
        browser.confirm().await;

        let alarm = "DRILL on db: 100% of calls fail on purpose, for another 1m.";
        browser.see("#alarms", alarm).await;
        assert_eq!(db.try_acquire().unwrap_err().kind(), UnavailableKind::Drill);
        browser.see(&format!("{OPENED} .alarm"), alarm).await;
        browser.see(OPENED, "The drill is run by an operator: “game day”").await;
        browser.see("#changes", "Drill began: 100% of calls fail on purpose, for 1m").await;
        assert!(browser.eval("document.title").await.as_str().unwrap().contains("1 drill running"));
        browser.eval("scrollTo(0, 1000)").await;
        assert_eq!(
            browser.eval("scrollY > 0 && $('#alarms').getBoundingClientRect().top > 0").await,
            true
        );
        browser.assert_tidy().await;

        browser.choose("stop").await;
        browser.confirm().await;
        browser.see("#changes", "Drill ended").await;
        assert_eq!(browser.eval("$$('.alarm').length").await, 0);
        assert!(db.snapshot().drill.is_none());
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn drills_from_code_show_to_every_reader_until_they_end_by_themselves() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        for number in 0..5 {
            breaker(&format!("api-{number}")).start_drill(Drill::fail(10)).unwrap();
        }
        browser.visit(&server).await;
        browser.see("#verdict h2", "5 drills running: api-0").await;
        browser
            .see(
                "#alarms",
                "DRILL on api-2: 10% of calls fail on purpose, for another 5m.And 2 more.",
            )
            .await;

        pass(300).await;
        browser.see("#verdict h2", "All is well").await;
        assert_eq!(browser.text("#alarms").await, "");
    })
    .await;
}
