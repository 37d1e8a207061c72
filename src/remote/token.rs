//! The secret in a trip's link. It lives only in memory.

use std::fmt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use subtle::ConstantTimeEq;

pub(super) struct Token(String);

impl Token {
    /// 128 bits from a cryptographic generator that the system seeds.
    pub fn draw() -> Self {
        Self(BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 16]>()))
    }

    /// Whether a request's path begins with it. The time taken does not tell how near a guess was.
    pub fn opens(&self, path: &str) -> bool {
        let first = path.strip_prefix('/').and_then(|rest| rest.split('/').next());
        first.is_some_and(|first| first.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_token_as_the_first_part_of_the_path_opens() {
        let (token, other) = (Token::draw(), Token::draw());
        assert!(token.opens(&format!("/{token}/state")) && token.opens(&format!("/{token}")));
        let near = [
            format!("/{token}x/"),
            format!("/{}/", &token.0[..21]),
            format!("/x/{token}/"),
            format!("/{other}/"),
        ];
        assert!(!near.iter().map(String::as_str).chain(["", "/", "//"]).any(|path| token.opens(path)));
    }
}
