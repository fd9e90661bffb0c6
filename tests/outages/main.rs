//! A simulator of outages, and the floors that the defaults must reach in it.
#![allow(dead_code)]

mod contenders;
mod dependency;
mod play;
mod troubles;
mod weather;

#[test]
fn explore() {
    let number = |name, default: f64| std::env::var(name).map_or(default, |v| v.parse().unwrap());
    let only = std::env::var("ONLY").unwrap_or_default();
    for trouble in
        troubles::COMMON.into_iter().chain(troubles::AWKWARD).filter(|t| t.name.contains(&only))
    {
        print!("{:<28}", trouble.name);
        for (t, l, seed) in [
            (1.0, 1.0, 1),
            (1.0, 1.0, 2),
            (1.0, 1.0, 3),
            (1.0, 1.0, 4),
            (1.0, 1.0, 5),
            (0.333, 1.0, 1),
            (3.0, 1.0, 1),
            (1.0, 0.333, 1),
            (1.0, 3.0, 1),
        ] {
            let _ = number("X", 0.0);
            let s = contenders::BREAKER.play(trouble.scaled(t, l), seed);
            let n = if matches!(trouble.kind, weather::Kind::Overload | weather::Kind::Awkward) {
                format!("/{:.0}", contenders::NOTHING.play(trouble.scaled(t, l), seed).served)
            } else {
                String::new()
            };
            print!(
                " {:<12}",
                format!(
                    "{:.1}{n}{}",
                    s.served,
                    s.wasted.map_or(String::new(), |w| format!("({w:.1})"))
                )
            );
        }
        println!();
    }
}
