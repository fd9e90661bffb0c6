//! A form under a finger and on a small screen, and the notice that follows it.

use resilience_core::{Control, Mode, State};

use super::driver::{OPENED, at_both_sizes};
use crate::support::{Server, breaker, trip};

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_second_half_of_a_double_tap_does_not_reach_the_page_behind_a_form() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.operate(&server).await;
        let count = "document.body.addEventListener('click', ({ target }) => (window.strays += !target.closest('dialog')))";
        browser.eval(count).await;
        for button in [".cancel", ".primary"] {
            browser.choose("force_open").await;
            browser.see("#confirm-dialog .primary:enabled", "").await;
            browser.eval("window.strays = 0").await;
            browser.double_click(&format!("#confirm-dialog {button}"), "!$('dialog[open]')").await;
            assert_eq!(browser.eval("window.strays").await, 0, "{button}");
        }
        assert_eq!(db.state(), State::ForcedOpen);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_long_form_keeps_its_title_and_its_buttons_in_view_on_a_low_screen() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        db.hold(Control::new(Mode::ForcedOpen).by("Bo").because("a long story ".repeat(20)));
        browser.operate(&server).await;
        browser.resize(320, 568).await;
        let is_on_top = "$$('#confirm-title, #confirm-dialog .cancel').map((part) => {
            const { x, y } = part.getBoundingClientRect();
            return part.contains(document.elementFromPoint(x + 8, y + 8));
        }).join()";
        for action in ["start", "disable"] {
            browser.choose(action).await;
            browser.see("#confirm-title", "db").await;
            assert_eq!(browser.eval(is_on_top).await, "true,true");
            browser.sign("Ana", "the last field can be reached").await;
            assert_eq!(browser.eval(is_on_top).await, "true,true");
            browser.click("#confirm-dialog .cancel").await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_notice_of_an_action_goes_by_itself() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        trip(&db);
        browser.operate(&server).await;
        browser.choose("reset").await;
        browser.confirm().await;
        browser.see("#notice", "db was set to closed").await;
        trip(&db);
        browser.see(OPENED, "✕Open").await;
        browser.wait_until("$('#notice').hidden").await;
    })
    .await;
}
