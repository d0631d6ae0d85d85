//! A reason why podlint could not run, which ends in exit code 2.

use std::borrow::Cow;

use crate::source::{Span, Unreadable};
use crate::words::visible;

pub(crate) type Result<T> = std::result::Result<T, Fatal>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fatal {
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
}

impl Fatal {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: None,
            help: None,
        }
    }

    pub(crate) fn at(span: Span, message: impl Into<String>) -> Self {
        Self {
            span: Some(span),
            ..Self::new(message)
        }
    }

    /// Only a literal may span lines: in any other text, a newline may be part of a name.
    pub(crate) fn help(mut self, help: impl Into<Cow<'static, str>>) -> Self {
        let help = match help.into() {
            Cow::Borrowed(literal) => literal.to_owned(),
            Cow::Owned(composed) => visible(&composed).into_owned(),
        };
        self.help = Some(help).filter(|help| !help.is_empty());
        self
    }
}

impl From<Unreadable> for Fatal {
    fn from(unreadable: Unreadable) -> Self {
        Self::new(unreadable.to_string())
    }
}
