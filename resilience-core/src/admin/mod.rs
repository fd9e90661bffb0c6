//! A live status page with controls, and the JSON behind it, as an axum [`Router`](axum::Router).
//!
//! ```no_run
//! use resilience_core::{admin::Admin, registry};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let admin = Admin::new(registry()).token(std::env::var("ADMIN_TOKEN")?)?;
//! let app: axum::Router = axum::Router::new().nest_service("/resilience", admin.router());
//! # Ok(()) }
//! ```
//!
//! Whoever reaches the router can read names, settings and counters, so serve it on a private port. The
//! manual's `docs/status-page.md` explains the page, the controls and the drills. This is the reference
//! for the routes.
//!
//! | Route | Gives |
//! |---|---|
//! | `GET /` | the page |
//! | `GET /status` | [every instance](#status), the recent changes, and the fleet if it has joined one |
//! | `GET /history?after=N` | each instance's [calls](#history) over the last 15 minutes |
//! | `GET /health` | [`ok` or `degraded`](#health), both with status 200 |
//! | `GET /metrics` | `application/openmetrics-text`, or the Prometheus text format if `Accept` prefers that or rules the first out |
//! | `GET /events` | a stream of [server-sent events](#events) |
//! | `GET /keys?policy=P&name=N` | the worst 100 `keys` of a `circuit_breaker`, `bulkhead` or `rate_limit`, and the `total`; `&contains=TEXT` searches them |
//! | `POST /control` | sets a circuit breaker by hand, and gives `name`, `from` and `to` |
//! | `POST /drill` | starts or stops a drill, and gives `name` and `drill`; needs the feature `chaos` |
//! | `GET /view`, `POST /withdraw` | the page's own, which may change in any release |
//!
//! # The token
//!
//! `/keys`, `/control` and `/drill` need `Authorization: Bearer <token>`. With it, `/status` and `/events`
//! add keys and the text of errors. `/`, `/history`, `/health` and `/metrics` ignore the header. The token
//! is compared in constant time. The page never parses a name, key or error as HTML, and its content
//! security policy allows only its own script and style, and no framing.
//!
//! Each action is logged at `WARN`. So is each 401, up to ten a minute, and the next line counts the rest
//! in `suppressed`. A line has the client's address if the server uses
//! `into_make_service_with_connect_info::<SocketAddr>()`.
//!
//! # Errors
//!
//! An error's body is `{"error": "…"}`. Any other path is left to axum or to the service's fallback.
//!
//! | Status | Cause |
//! |---|---|
//! | 400 | a bad request, such as `"reach": "fleet"` with a `key` |
//! | 401 | a missing or wrong token |
//! | 404 | an unknown name, or a service that has set no token |
//! | 405 | a wrong method |
//! | 409 | an old `version` |
//! | 413 | a body above 64 KiB |
//! | 503 | a control that the fleet cannot store; nothing was done |
//! | 504 | a control that was sent to the fleet and got no answer; it may have been applied |
//!
//! A `version` belongs to the replica that takes the request. A control that the fleet has stored since
//! makes it old too.
//!
//! # Status
//!
//! `/status` has `instances`, `recent_changes` (in the form of [events](#events)), `config_error`,
//! `declaration_errors`, the `unknown_names` in the settings, and `fleet` in a fleet. An instance has:
//!
//! | Field | Holds |
//! |---|---|
//! | `policy`, `name`, `critical`, `functions` | what it is, and the functions that use it |
//! | `stats` | the fields of its `…Stats` type, with durations in milliseconds, in fields that end in `_ms` |
//! | `own_limit` | during a slow start or below an adaptive `max`, the `calls` that may run at once and the page's `word` and `why`; else `null` |
//! | `last_minute` | `calls`, `failed`, `intervened` and `dropped`, over the last 60 to 65 s |
//! | `settings`, `sources` | the effective values, and the layer of each that is not built in |
//! | `keys` | for a keyed name, the numbers `tracked`, `evicted` and `overflowed` |
//! | `labelled_keys` | the `key` and the `stats` of each key under `key_labels` |
//!
//! `intervened` counts the calls that the policy refused, timed out, hedged, saved by a retry or a
//! failover, or answered with a fallback. `dropped` counts those that a breaker's callers gave up on.
//!
//! Some policies have more in `stats`:
//!
//! | Policy | Field | Holds |
//! |---|---|---|
//! | breaker | `cause` | as in [events](#events) |
//! | breaker | `error` | with the token, the failure that opened it |
//! | breaker | `holder` | `null`, or `type` (`control` or `setting`) and `mode`; a control adds `by`, `reason`, `left_ms` and the `outranked` mode |
//! | breaker | `drill` | with `chaos`: `null`, or `percent`, `wait_ms`, `left_ms`, `by` and `reason` |
//! | bulkhead | `rejected_by_priority` | `low`, `normal` and `high`; `null` until a call of low or high priority is refused |
//! | retry | `gave_up` | the failed calls by cause |
//!
//! `fleet` has:
//!
//! | Field | Holds |
//! |---|---|
//! | `name`, `replica` | the names of the fleet and of this replica |
//! | `is_connected`, `has_problem` | how it stands; the token adds `problem`, `warning` and `server` |
//! | `size`, `silent` | the numbers of replicas, as last known |
//! | `replicas` | each one's `name`, `is_self`, `is_silent`, its `breakers` that are not closed, and those that it is `probing`; `null` if the server cannot tell |
//! | `controls` | the reach, `fleet` or `replica`, of each breaker's control here |
//!
//! The replicas are read from the server at most once a second. A request waits half a second for them,
//! and not at all while this replica is cut off.
//!
//! # History
//!
//! `/history` has `calls`, `failed` and `intervened` as arrays, in steps of 5 s and oldest first. It leaves
//! out idle instances. One that set itself a limit in those steps also has the array `own_limit`, with 0
//! for none. Pass `last_step` as `after` to get only newer steps, and start over if `started_ms` changes.
//! The history takes about 6 kB for each instance.
//!
//! # Health
//!
//! ```json
//! {
//!   "status": "degraded",
//!   "critical": true,
//!   "circuit_breakers": [
//!     {"name": "payment", "state": "open", "critical": true, "drill": false,
//!      "reason": "12 of 20 calls failed", "failed_trial": "3 of 3 calls failed", "since_ms": 41000}
//!   ],
//!   "drills": [],
//!   "declaration_errors": 0
//! }
//! ```
//!
//! The status is `degraded` while a breaker is open, half-open or forced open, or a declaration is wrong.
//! A keyed breaker counts while any key is open, or half-open and not yet idle for ten minutes. A slow
//! start and an adaptive limit do not count.
//!
//! `reason` and `since_ms` describe the opening that began the outage. `failed_trial` describes the latest
//! round of probes that failed since, or is `null`. `drills` names every breaker on which a drill runs.
//!
//! # Events
//!
//! Messages are sent once a second. Each is a JSON object with a `type`. All but `connected` and `lagged`
//! have `time_ms`, `policy` and `name`.
//!
//! | `type` | Further fields |
//! |---|---|
//! | `connected` | none; it is the first message |
//! | `state_changed` | `from`, `to`, `reason`, `cause`, `control`, `reset`, `keyed`, and with the token `key` and `error` |
//! | `control_changed` | the same for a control or reset that leaves the `state` as it is, without `from`, `to` and `cause` |
//! | `drill_started`, `drill_ended` | the `drill` in words; an end adds `stopped` |
//! | `setting_changed` | `setting`, `from`, `to` |
//! | `refused`, `timed_out`, `retrying`, `failing_over`, `hedging`, `budget_exhausted`, `fallback_served` | the exact `count` in that second |
//! | `lagged` | `missed`: at least this many changes were lost |
//!
//! `cause` is `errors`, `timeouts`, `slow_calls` or `silence`. `control` has `mode`, `by`, `reason` and
//! `duration_ms`. `reset` and `stopped` have `by` and `reason`. Each of the four is `null` where it does
//! not apply.
//!
//! The stream has every round of probes, and calls pay nothing for it. Changes are lost only if a client
//! falls more than 200 behind, or the service restarts. A client that reconnects with `Last-Event-ID`, as
//! a browser's `EventSource` does, gets the changes that it missed, but not the counts.
//!
//! A stream ends after 20 s, unless the router was given [`Admin::shutdown_on`]. A client that stops
//! reading can hold up a graceful shutdown, as with any response, so give the shutdown a deadline.

mod access;
mod action;
mod audit;
mod auth;
mod charts;
mod control;
#[cfg(feature = "chaos")]
mod drill;
mod events;
mod health;
mod history;
mod journal;
mod json;
mod keys;
mod metrics;
mod page;
mod reach;
mod receipts;
mod refusal;
#[cfg(feature = "fleet")]
mod roster;
mod router;
mod shared;
mod status;
pub(crate) mod status_text;
mod time;
mod token;
mod tracker;
mod traffic;
mod view;

pub use router::Admin;
pub use token::InvalidToken;
