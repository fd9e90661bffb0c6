//! A busy fleet with controls and a partly spent quota, to which the tests then do harm.

use std::sync::Arc;
use std::time::Instant;

use resilience_core::{Fleet, Mode, State};

use super::replica::{Replica, are_together, total};
use super::service::Outbox;
use super::{ms, until};

/// Three busy replicas. `search` is disabled; `payment` was forced open, and has been reset. Of the 100
/// letters of the day, a replica that has left has posted 90.
pub struct Scene {
    pub replicas: Vec<Replica>,
    pub outbox: Arc<Outbox>,
    began: Instant,
    newcomer: Fleet,
}

impl Scene {
    pub fn at(url: &str) -> Self {
        Self::new(|_| Fleet::new(url, "shop").unwrap(), || ())
    }

    /// `fleet` is given each replica's number. `before_reset` runs while `payment` is forced open.
    pub fn new(fleet: impl Fn(usize) -> Fleet, before_reset: impl Fn()) -> Self {
        let job = Replica::of(fleet(3), "");
        until(|| job.is_connected() && job.post(90));
        job.leave();
        let replicas: Vec<_> = (0..3).map(|number| Replica::of(fleet(number), "")).collect();
        until(|| are_together(&replicas));
        let all_are = |name, state| replicas.iter().all(|it| it.breaker(name).state() == state);
        replicas[0].hold("payment", Mode::ForcedOpen).unwrap();
        until(|| all_are("payment", State::ForcedOpen));
        before_reset();
        replicas[1].reset("payment");
        replicas[2].hold("search", Mode::Disabled).unwrap();
        until(|| all_are("payment", State::Closed) && all_are("search", State::Disabled));

        let (began, outbox) = (Instant::now(), Arc::<Outbox>::default());
        for replica in &replicas {
            replica.charge_every(ms(10));
            replica.send_sms(800, &outbox);
        }
        until(|| outbox.sent() > 1200);
        Self { replicas, outbox, began, newcomer: fleet(4) }
    }

    fn has_its_controls(replica: &Replica) -> bool {
        replica.is_closed() && replica.breaker("search").state() == State::Disabled
    }

    /// Calls go on, and the controls and the quota hold meanwhile.
    pub fn go_on(&self) {
        let counts = || (self.outbox.sent(), total(&self.replicas, |it| &it.served));
        let before = counts();
        until(|| {
            assert!(self.replicas.iter().all(Self::has_its_controls));
            assert!(!self.replicas.iter().any(|replica| replica.post(11)));
            counts().0 > before.0 + 1500 && counts().1 > before.1 + 100
        });
    }

    /// Each has its fraction of the rate, and says that it is alone.
    pub fn go_on_alone(&self) {
        until(|| !self.replicas.iter().any(Replica::is_connected));
        let since = Instant::now();
        assert!(self.replicas[0].metrics().contains("resilience_fleet_connected 0\n"));
        assert!(!self.replicas[0].hold("search", Mode::ForcedOpen).unwrap_err().is_in_doubt());
        self.go_on();
        assert!(self.outbox.most_in_a_second(since) <= 1000);
    }

    /// All is shared again, nothing is lost, and the rate was never more than doubled.
    pub fn rejoin(self) {
        until(|| self.replicas[0].list().is_ok_and(|all| all.len() == 3));
        until(|| self.replicas[0].hold("hosts", Mode::Disabled).is_ok());
        until(|| self.replicas.iter().all(|it| it.breaker("hosts").state() == State::Disabled));
        until(|| are_together(&self.replicas));
        let metrics = self.replicas[0].metrics();
        assert!(metrics.contains("resilience_fleet_connected 1\n"));
        assert!(metrics.contains("resilience_fleet_replicas 3\n"));
        self.go_on();
        let newcomer = Replica::of(self.newcomer, "");
        until(|| newcomer.is_connected() && Self::has_its_controls(&newcomer));
        assert!(!newcomer.post(11));
        until(|| newcomer.post(10));

        assert_eq!(total(&self.replicas, |it| &it.kept_out), 0);
        drop(self.replicas);
        let most = self.outbox.most_in_a_second(self.began);
        println!("at most {most} in a second");
        assert!(most <= 2000);
    }
}
