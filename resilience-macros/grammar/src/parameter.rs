/// One argument that an attribute takes.
#[derive(Debug)]
pub struct Parameter {
    /// As written in the attribute.
    pub name: &'static str,
    /// What the macros do with it.
    pub role: Role,
    /// What its value looks like.
    pub shape: Shape,
    /// A value to show in messages.
    pub example: &'static str,
    /// Resilience4j's names for it.
    pub resilience4j: &'static [&'static str],
}

/// What an argument means to the macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "most are named after their argument")]
pub enum Role {
    /// A setting that is only passed on to the instance.
    Setting,
    /// The same, but it has no default.
    RequiredSetting,
    /// A setting that gives the required one a default.
    Waiver,
    /// The same, which only a stream has.
    StreamLimit,
    Name,
    Crate,
    Key,
    Cost,
    Settle,
    Priority,
    Fair,
    Critical,
    Idempotent,
    Blocking,
    Stream,
    Rules,
    Ignore,
    FailIf,
    When,
    RetryAfter,
    Function,
    Value,
    Error,
    OnlyUnavailable,
    Stale,
    Capacity,
    Skip,
    Scope,
    Over,
    Target,
    Spread,
}

/// What an argument's value looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A value that declares the instance, or one of these words in quotes.
    Setting(Unit, &'static [Word]),
    /// A setting that is on where it is written. It has no value, except in a settings file.
    Switch,
    /// A string, or a constant that is one.
    Name,
    /// No value.
    Flag,
    /// No value, or `false`.
    Choice,
    /// Any expression.
    Expr,
    /// A path or a closure.
    Callable,
    /// A path.
    Path,
    /// `skip(a, b)`
    List,
}

/// A word that can stand for a setting's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// `"auto"`
    Auto,
    /// `"off"`
    Off,
}

impl Word {
    /// As it is written between the quotes.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Off => "off",
        }
    }
}

/// What a setting measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Unit {
    Percent,
    Count,
    Factor,
    Duration,
    CountOrDuration,
}

impl Parameter {
    /// Whether the policy's required setting can be left out where this one is written.
    pub fn waives_required(&self) -> bool {
        matches!(self.role, Role::Waiver | Role::StreamLimit)
    }

    /// Whether a settings file can hold it too. The others exist only in code.
    pub fn is_setting(&self) -> bool {
        matches!(self.shape, Shape::Setting(..) | Shape::Switch)
    }

    /// How it is written, such as `max = 40`.
    pub fn usage(&self) -> String {
        let Self { name, example, .. } = self;
        match self.shape {
            Shape::Flag | Shape::Switch | Shape::Choice => (*name).to_owned(),
            Shape::List => format!("{name}({example})"),
            _ => format!("{name} = {example}"),
        }
    }
}
