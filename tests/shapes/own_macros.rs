//! `"{self}"` in a macro that the attributes do not know may be a format string, or plain text.

use std::sync::Arc;

use resilience_core::{fallback, retry, testing::isolate};

use crate::{Error, Result, assert_send};

macro_rules! describe {
    ($($format:tt)+) => { format!($($format)+) };
}

macro_rules! text {
    ($text:literal) => {
        $text
    };
}

#[derive(Clone, Debug)]
struct Tries(u32);

impl Tries {
    #[retry]
    async fn borrowed(&mut self, step: u32, unit: &str, seen: &mut Vec<u32>) -> Result<String> {
        self.0 += step;
        seen.push(self.0);
        tokio::task::yield_now().await;
        if self.0 < 2 {
            Err(Error::Down)
        } else {
            Ok(describe!("{self:?} {unit}") + text!(" {self}"))
        }
    }

    #[retry]
    async fn owned(mut self, runs: &mut u32) -> Result<String> {
        self.0 += 1;
        *runs += 1;
        if *runs < 3 { Err(Error::Down) } else { Ok(describe!("{self:?}")) }
    }

    #[retry]
    #[fallback(fn = Self::shared_instead)]
    async fn shared(self: Arc<Self>, seen: &mut String) -> Result<String> {
        *seen += &describe!("{self:?}");
        Err(Error::Down)
    }

    fn shared_instead(self: Arc<Self>) -> String {
        self.0.to_string()
    }

    #[fallback(fn = Self::borrowed_instead)]
    async fn with_function(&mut self) -> Result<String> {
        self.0 = describe!("{self:?}").len().try_into().unwrap();
        Err(Error::Down)
    }

    fn borrowed_instead(&mut self) -> String {
        self.0 += 1;
        self.0.to_string()
    }

    #[fallback(value = describe!("{self:?}"))]
    async fn with_value(&mut self) -> Result<String> {
        self.0 += 1;
        Err(Error::Down)
    }

    #[fallback(value = describe!("{self:?}"))]
    async fn owned_with_value(self) -> Result<String> {
        Err(Error::Down)
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_leaves_it_as_written() {
    let _isolation = isolate();
    let (mut seen, mut tries) = (Vec::new(), Tries(0));
    let described = assert_send(tries.borrowed(1, "tries", &mut seen)).await;
    assert_eq!((described.unwrap().as_str(), seen), ("Tries(2) tries {self}", vec![1, 2]));
    assert_eq!(assert_send(Tries(0).owned(&mut 0)).await.unwrap(), "Tries(1)");

    let mut seen = String::new();
    assert_eq!(Arc::new(Tries(7)).shared(&mut seen).await.unwrap(), "7");
    assert_eq!(seen, "Tries(7)".repeat(3));
}

#[tokio::test(start_paused = true)]
async fn so_does_a_fallback_that_uses_self() {
    let _isolation = isolate();
    assert_eq!(Tries(0).with_function().await.unwrap(), "9");
    assert_eq!(Tries(0).with_value().await.unwrap(), "Tries(1)");
    assert_eq!(Tries(3).owned_with_value().await.unwrap(), "Tries(3)");
}
