//! Who has acted on a circuit breaker by hand, and why.

/// Who did something by hand, and why, as far as that was said.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    who: Option<Box<str>>,
    why: Option<Box<str>>,
}

impl Signature {
    /// Who did it.
    pub fn who(&self) -> Option<&str> {
        self.who.as_deref()
    }

    /// Why.
    pub fn why(&self) -> Option<&str> {
        self.why.as_deref()
    }

    pub(crate) fn by(self, who: &str) -> Self {
        Self { who: one_line(who, 100), ..self }
    }

    pub(crate) fn because(self, why: &str) -> Self {
        Self { why: one_line(why, 300), ..self }
    }
}

fn one_line(text: &str, longest: usize) -> Option<Box<str>> {
    let plain = |c: char| if c.is_control() || c.is_whitespace() { ' ' } else { c };
    let line: String = text.trim().chars().take(longest).map(plain).collect();
    Some(line.trim()).filter(|line| !line.is_empty()).map(Box::from)
}
