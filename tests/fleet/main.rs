//! Fleets on a real server, in real time. `.ci/checks/fleet.sh` runs these on Redis and on Valkey.
//!
//! Each test starts its own server on loopback: the program that `FLEET_SERVER` names, or `redis-server`.

mod access;
mod corrupt;
mod differences;
mod failovers;
mod format;
mod losses;
mod outages;
mod page;
mod rates;
mod support;
