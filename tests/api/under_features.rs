//! The paths that a feature adds. A module is also on under each feature that implies its own.

#[cfg(feature = "admin")]
mod admin {
    use std::future::Ready;

    use resilience_core::admin::{Admin, InvalidToken};

    methods!(Admin: new, token(_, String), shutdown_on(_, Ready<()>));
    variants!(InvalidToken: Blank, NotPrintableAscii);
    const _: fn(Admin) = |admin| _ = admin.router::<()>();
}

#[cfg(feature = "chaos")]
mod chaos {
    use resilience_core::{
        CircuitBreaker, CircuitBreakerStats, Drill, DrillError, EventKind, UnavailableKind,
    };

    methods!(CircuitBreaker: start_drill, stop_drill);
    fields!(CircuitBreakerStats: drill, drill_left, drilled);
    methods!(Drill: fail, delay, lasting, by(_, String), because(_, String), percent, wait,
        duration, who, why, stopped_by);
    variants!(DrillError: Percent, Duration, Wait);
    variants!(EventKind: DrillStarted, DrillEnded);
    variants!(UnavailableKind: Drill);
}

#[cfg(feature = "config")]
mod config {
    use resilience_core::{Config, ConfigError, ConfigWatcher, Registry};

    methods!(Config: from_toml, load(String), with_env, allow_unknown_names);
    methods!(ConfigError: messages);
    methods!(ConfigWatcher: stop);
    methods!(Registry: configure, watch(_, String));
}

#[cfg(any(feature = "fleet", feature = "fleet-tls"))]
mod fleet {
    use resilience_core::{Fleet, FleetError, FleetStatus, Membership, Registry, Replica};

    methods!(Fleet: new, replicas, replica_name(_, String));
    fields!(FleetStatus: name, server, replica, is_connected, replicas, silent, problem);
    methods!(Membership: status, replicas, hold, reset, leave);
    methods!(Registry: join, fleet);
    fields!(Replica: name, is_self, is_silent, breakers, probing);
}

#[cfg(feature = "opentelemetry")]
mod opentelemetry {
    use resilience_core::telemetry::register_instruments;
}

#[cfg(any(feature = "prometheus", feature = "admin"))]
mod prometheus {
    use resilience_core::telemetry::PrometheusCollector;

    methods!(PrometheusCollector: new);
}

#[cfg(feature = "sqlx")]
mod sqlx {
    use resilience_core::sql::{Rules, unavailable};
}

#[cfg(feature = "tonic")]
mod tonic {
    use resilience_core::grpc::{Rules, ServerRules, is_callers_fault, is_callers_fault_on_server};
}

#[cfg(any(feature = "http", feature = "axum", feature = "reqwest", feature = "tonic"))]
mod http {
    use resilience_core::http::{
        AnyError, Response, Rules, ServerRules, StatusError, error_for_status, is_callers_fault,
        is_failure, requested_delay, retry_after, retry_after_error,
    };

    methods!(StatusError: status, retry_after);

    fn _traits<R: Response, E: AnyError<Via>, Via>() {
        let _ = (R::status, R::headers, E::as_error);
    }
}

#[cfg(feature = "tower")]
mod tower {
    use resilience_core::Unavailable;
    use resilience_core::tower::{
        AllRules, BorrowedKey, Boxed, ErrorRules, LayerBuilder, LayerError, RefuseWith,
        ResilienceLayer, Resilient, ResponseFuture, Unset,
    };

    use crate::Outcome;

    methods!(ResilienceLayer: builder);
    methods!(LayerBuilder: circuit_breaker(_, String), rate_limit(_, String), bulkhead(_, String),
        timeout(_, String), ignore(_, fn(&()) -> bool), fail_if(_, fn(&()) -> bool),
        key(_, fn(&()) -> u32), key_str(_, fn(&()) -> &str), backpressure, build,
        refuse_with(_, fn(Unavailable) -> Outcome), priority(_, fn(&()) -> resilience_core::Priority),
        fair(_, fn(&()) -> u32), fair_str(_, fn(&()) -> &str));
    const _: fn(LayerBuilder) = |layer| _ = layer.rules::<(), ()>(()).error_rules::<(), ()>(());

    #[cfg(any(feature = "http", feature = "axum", feature = "reqwest", feature = "tonic"))]
    mod http {
        use resilience_core::tower::{LayerBuilder, ResponseBody, Streamed};

        methods!(LayerBuilder: stream);
    }

    #[cfg(feature = "axum")]
    mod axum {
        use resilience_core::tower::{Axum, LayerBuilder};

        methods!(LayerBuilder: for_axum);
    }

    #[cfg(feature = "tonic")]
    mod tonic {
        use resilience_core::tower::{LayerBuilder, TonicClient, TonicServer};

        methods!(LayerBuilder: for_tonic_client, for_tonic_server);
    }
}
