//! Calls served over time: a strip for each contender, all on one scale.
//!
//! An image cannot know the colour of the page behind it, so it has no background, and only middle
//! tones that show on white and on black.

use svg::Document;
use svg::node::element::path::Data;
use svg::node::element::{Group, Line, Path, Rectangle, Text, Title};

use crate::SEED;
use crate::simulator::contenders::Contender;
use crate::simulator::weather::{CALM, Outcome, Trouble};

const INK: &str = "#767f8b";
const SERVED: &str = "#2f81e0";

const WIDTH: f64 = 760.0;
/// The strips lie between the contenders' names and their scores.
const LEFT: f64 = 200.0;
const RIGHT: f64 = 680.0;
const TOP: f64 = 76.0;
const STRIP: f64 = 36.0;
const GAP: f64 = 10.0;

/// The seconds of calm that are shown before the trouble.
const LEAD: f64 = 10.0;

pub fn draw(headline: &str, trouble: Trouble, contenders: &[Contender]) -> Document {
    let outcomes: Vec<_> = contenders.iter().map(|it| it.play_trouble(trouble, SEED)).collect();
    let peak =
        outcomes.iter().flat_map(|it| &it.score.served_by_second).max().copied().unwrap_or(1);
    let scale = Scale { end: trouble.lasts + CALM, peak: peak.into() };
    let bottom = TOP + contenders.len() as f64 * (STRIP + GAP) - GAP;
    let (began, ended) = (scale.x(0.0), scale.x(trouble.lasts));
    let legend = format!(
        "Simulated calls served each second, of about {} made. The scores cover 0 to {} s.",
        trouble.calm.rate, scale.end
    );

    let band = Rectangle::new()
        .set("x", began)
        .set("y", TOP - 22.0)
        .set("width", ended - began)
        .set("height", bottom - TOP + 22.0)
        .set("opacity", 0.14);
    let mut chart = Document::new()
        .set("viewBox", (0.0, 0.0, WIDTH, bottom + 26.0))
        .set("width", WIDTH)
        .set("role", "img")
        .set("font-family", "system-ui, sans-serif")
        .set("font-size", 13)
        .set("fill", INK)
        .add(Title::new(headline))
        .add(text(headline, 0.0, 16.0, "start").set("font-size", 15).set("font-weight", 600))
        .add(text(&legend, 0.0, 36.0, "start"))
        .add(band)
        .add(text("down", f64::midpoint(began, ended), TOP - 7.0, "middle"))
        .add(text("of possible", WIDTH, TOP - 7.0, "end"));
    for (index, (contender, outcome)) in contenders.iter().zip(&outcomes).enumerate() {
        let floor = TOP + STRIP + index as f64 * (STRIP + GAP);
        chart = chart.add(strip(contender.name, outcome, floor, scale));
    }
    for second in (0..=scale.end as u32).step_by(10) {
        let label = text(&format!("{second} s"), scale.x(second.into()), bottom + 18.0, "middle");
        chart = chart.add(label);
    }
    chart
}

#[derive(Clone, Copy)]
struct Scale {
    /// The last second shown, counted from the start of the trouble.
    end: f64,
    peak: f64,
}

impl Scale {
    fn x(self, second: f64) -> f64 {
        (LEFT + (RIGHT - LEFT) * (second + LEAD) / (self.end + LEAD)).round()
    }

    fn height(self, calls: u32) -> f64 {
        (STRIP * f64::from(calls) / self.peak).round()
    }
}

fn strip(name: &str, outcome: &Outcome, floor: f64, scale: Scale) -> Group {
    let mut outline = Data::new().move_to((LEFT, floor));
    for second in (CALM - LEAD) as usize..(CALM + scale.end) as usize {
        outline = outline
            .vertical_line_to(floor - scale.height(outcome.score.served_by_second[second]))
            .horizontal_line_to(scale.x(second as f64 + 1.0 - CALM));
    }
    let axis = Line::new().set("x1", LEFT).set("x2", RIGHT).set("y1", floor).set("y2", floor);
    let middle = floor - STRIP / 2.0 + 5.0;
    Group::new()
        .add(text(&name.replace('`', ""), 0.0, middle, "start"))
        .add(Path::new().set("d", outline.vertical_line_to(floor).close()).set("fill", SERVED))
        .add(axis.set("stroke", INK).set("opacity", 0.5))
        .add(text(&format!("{:.0}%", outcome.served), WIDTH, middle, "end").set("font-weight", 600))
}

fn text(words: &str, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(words).set("x", x).set("y", y).set("text-anchor", anchor)
}
