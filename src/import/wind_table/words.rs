//! The words of a heading.

/// In lower case: `WindDir_D1 (°)` has `wind`, `dir`, `d`, `1` and `deg`.
pub(super) struct Words(pub Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let letters: Vec<char> = text.replace(['°', 'º', 'ø'], " deg ").chars().collect();
        let runs = letters.chunk_by(|a, b| {
            (a.is_ascii_digit() && b.is_ascii_digit())
                || (a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()))
        });
        Self(
            runs.filter(|run| run[0].is_alphanumeric())
                .map(|run| String::from_iter(run).to_lowercase())
                .collect(),
        )
    }

    /// Whether any of them is in the `list`, whose words are separated by spaces.
    pub fn any(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, list))
    }
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
