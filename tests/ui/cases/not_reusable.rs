use resilience_core::{Unavailable, fallback, retry};

struct Upload;

#[retry]
async fn retried(_upload: Upload) -> Result<u32, Unavailable> { // mistake
    Ok(1)
}

#[fallback(fn = spare)]
async fn with_fallback(_upload: Upload) -> Result<u32, Unavailable> { // mistake
    Ok(1)
}

fn spare(_: Upload) -> u32 {
    1
}

#[retry]
async fn optional_borrow(_log: Option<&mut String>) -> Result<u32, Unavailable> { // mistake
    Ok(1)
}

impl Upload {
    #[retry]
    async fn lends(&mut self) -> Result<&str, Unavailable> { // mistake
        Ok("")
    }
}

impl Upload {
    #[retry(when = |_| self.is_small())] // mistake
    async fn rule_uses_self(&mut self) -> Result<u32, Unavailable> {
        Ok(1)
    }
}

impl Upload {
    #[fallback(fn = Self::spare, error = |unavailable| self.reword(unavailable))] // mistake
    async fn error_uses_self(self) -> Result<u32, Unavailable> {
        Ok(1)
    }
}

fn main() {}
