//! The scores, as a Markdown table.

use crate::SEED;
use crate::simulator::contenders::Contender;
use crate::simulator::ordinary::{CASES, Case};

use crate::simulator::weather::{Outcome, Trouble};

pub fn print(title: &str, troubles: &[Trouble], contenders: &[Contender]) {
    let row = |&trouble: &Trouble| {
        (trouble.name, contenders.iter().map(|it| cell(&it.play_trouble(trouble, SEED))).collect())
    };
    print_table(title, contenders, troubles.iter().map(row));
}

pub fn print_ordinary(contenders: &[Contender]) {
    let row = |case: &Case| {
        let scores = contenders.iter().map(|it| it.play_ordinary(case, 1.0, SEED));
        (case.name, scores.map(|served| (served, format!("{served:.0}"))).collect())
    };
    print_table("Ordinary traffic", contenders, CASES.iter().map(row));
}

/// A row has a score and its text for each contender.
fn print_table(
    title: &str,
    contenders: &[Contender],
    rows: impl Iterator<Item = (&'static str, Vec<(f64, String)>)>,
) {
    print_row(title, contenders.iter().map(|contender| contender.name.to_owned()));
    println!("|---|{}", "--:|".repeat(contenders.len()));

    let mut served = vec![Vec::new(); contenders.len()];
    for (name, cells) in rows {
        served.iter_mut().zip(&cells).for_each(|(column, (score, _))| column.push(*score));
        print_row(name, cells.into_iter().map(|(_, text)| text));
    }
    let summary = |label, of: fn(&[f64]) -> f64| {
        print_row(label, served.iter().map(|column| format!("**{:.1}**", of(column))));
    };
    summary("**Mean**", |column| column.iter().sum::<f64>() / column.len() as f64);
    summary("**Worst**", |column| column.iter().copied().fold(f64::INFINITY, f64::min));
}

fn cell(&Outcome { served, wasted, .. }: &Outcome) -> (f64, String) {
    match wasted {
        Some(wasted) => (served, format!("{served:.0} ({wasted:.0})")),
        None => (served, format!("{served:.0}")),
    }
}

fn print_row(label: &str, cells: impl Iterator<Item = String>) {
    println!("| {label} | {} |", cells.collect::<Vec<_>>().join(" | "));
}
