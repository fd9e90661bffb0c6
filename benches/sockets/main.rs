//! The simulator's promise, over real sockets, in real time and on several threads. Every trouble
//! and contender has a server of its own, and all play at once, for under two minutes.

mod callers;
mod server;
mod trouble;

use std::io;
use std::process::ExitCode;

use callers::{Request, Score, play};
use resilience_core::{bulkhead, circuit_breaker};
use trouble::{Floor, Trouble};

/// The unprotected callers of a surge hold a thousand connections each, with both ends here.
const OPEN_FILES: u64 = 8192;

/// A trouble, and its scores with nothing, the breaker, and the adaptive bulkhead too.
macro_rules! row {
    ($trouble:ident) => {
        async {
            #[circuit_breaker(name = stringify!($trouble))]
            async fn breaker(request: Request) -> io::Result<()> {
                request.send().await
            }

            #[circuit_breaker(name = concat!(stringify!($trouble), ", adaptive"))]
            #[bulkhead(name = stringify!($trouble), adaptive)]
            async fn adaptive(request: Request) -> io::Result<()> {
                request.send().await
            }

            let trouble = Trouble::$trouble;
            let scores = tokio::try_join!(
                play(trouble, Request::send),
                play(trouble, breaker),
                play(trouble, adaptive)
            )?;
            io::Result::Ok((trouble, scores))
        }
    };
}

#[tokio::main]
async fn main() -> io::Result<ExitCode> {
    if rlimit::increase_nofile_limit(OPEN_FILES)? < OPEN_FILES {
        return Err(io::Error::other(format!("needs {OPEN_FILES} open files; see `ulimit -Hn`")));
    }
    println!(
        "Percent served, of the calls that could have been. In brackets, percent sent, of the calls \
         that had no hope.\n\n\
         | Trouble | Nothing | `#[circuit_breaker]` | Floor | With `#[bulkhead(adaptive)]` | Floor |\n\
         |---|--:|--:|--:|--:|--:|"
    );
    let rows = tokio::try_join!(row!(Surge), row!(Hang), row!(Down), row!(Restart))?;

    let mut all_hold = true;
    for (trouble, (nothing, breaker, adaptive)) in <[_; 4]>::from(rows) {
        print!("| {} | {} |", trouble.name(), cell(nothing.served, nothing.wasted));
        for (score, floor) in [breaker, adaptive].iter().zip(trouble.floors(nothing.served)) {
            let holds = reaches(score, floor);
            all_hold &= holds;
            let verdict = if holds { "" } else { " **missed**" };
            let [score, floor] =
                [cell(score.served, score.wasted), cell(floor.served, floor.wasted)];
            print!(" {score} | {floor}{verdict} |");
        }
        println!();
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn reaches(score: &Score, floor: Floor) -> bool {
    score.served >= floor.served && floor.wasted.is_none_or(|most| score.wasted <= Some(most))
}

fn cell(served: f64, wasted: Option<f64>) -> String {
    match wasted {
        Some(wasted) => format!("{served:.1} ({wasted:.1})"),
        None => format!("{served:.1}"),
    }
}
