//! The scores, as a Markdown table.

use crate::SEED;
use crate::simulator::contenders::Contender;
use crate::simulator::play::Score;
use crate::simulator::weather::Trouble;

pub fn print(title: &str, troubles: &[Trouble], contenders: &[Contender]) {
    print_row(title, contenders.iter().map(|contender| contender.name.to_owned()));
    println!("|---|{}", "--:|".repeat(contenders.len()));

    let mut served = vec![Vec::new(); contenders.len()];
    for &trouble in troubles {
        let scores: Vec<_> = contenders.iter().map(|it| it.play(trouble, SEED)).collect();
        print_row(trouble.name, scores.iter().map(cell));
        served.iter_mut().zip(scores).for_each(|(column, score)| column.push(score.served));
    }
    let summary = |label, of: fn(&[f64]) -> f64| {
        print_row(label, served.iter().map(|column| format!("**{:.1}**", of(column))));
    };
    summary("**Mean**", |column| column.iter().sum::<f64>() / column.len() as f64);
    summary("**Worst**", |column| column.iter().copied().fold(f64::INFINITY, f64::min));
}

fn cell(Score { served, wasted, .. }: &Score) -> String {
    match wasted {
        Some(wasted) => format!("{served:.0} ({wasted:.0})"),
        None => format!("{served:.0}"),
    }
}

fn print_row(label: &str, cells: impl Iterator<Item = String>) {
    println!("| {label} | {} |", cells.collect::<Vec<_>>().join(" | "));
}
