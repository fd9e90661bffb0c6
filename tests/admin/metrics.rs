//! The format of `/metrics` follows the scraper's `Accept`.

use resilience_core::Bulkhead;

use crate::support::*;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

#[tokio::test]
async fn a_scraper_gets_the_format_that_it_prefers() {
    let _isolation = isolate();
    let server = Server::start().await;
    let _permit = Bulkhead::builder("exports").max(3).register().unwrap().try_acquire().unwrap();
    let prometheus = "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,\
                      application/openmetrics-text;version=0.0.1;q=0.5,\
                      text/plain;version=0.0.4;q=0.3,*/*;q=0.2";
    let cases: [(&[&str], &str); 13] = [
        (&["text/plain; version=0.0.4"], TEXT),
        (&["text/plain;version=0.0.4;q=1,*/*;q=0.1"], TEXT),
        (&["Text/Plain, */*"], TEXT),
        (&["text/*"], TEXT),
        (&["application/openmetrics-text;q=0.2", "text/plain;q=0.7"], TEXT),
        (&["application/openmetrics-text;q=0, */*"], TEXT),
        (&["application/openmetrics-text;version=2.0.0, text/plain;q=0.1"], TEXT),
        (&["application/json"], TEXT),
        (&[prometheus], OPEN_METRICS),
        (&["application/openmetrics-text;version=0.0.1,text/plain;q=0.5"], OPEN_METRICS),
        (&["text/plain;q=0, */*;q=0.1"], OPEN_METRICS),
        (&["*/*"], OPEN_METRICS),
        (&["no media type"], OPEN_METRICS),
    ];
    for (lines, expected) in cases {
        let request =
            lines.iter().fold(server.get("/metrics"), |get, line| get.header("accept", *line));
        let response = request.response().await;
        assert_eq!(response.headers()["content-type"], expected, "{lines:?}");
        assert_eq!(response.headers()["vary"], "accept");
        let page = response.text().await.unwrap();
        assert!(page.contains("resilience_bulkhead_concurrent_calls{name=\"exports\"} 1\n"));
        assert_eq!(page.ends_with("# EOF\n"), expected == OPEN_METRICS, "{lines:?}");
        assert_eq!(page.contains("_total counter\n"), expected == TEXT, "{lines:?}");
    }
}
