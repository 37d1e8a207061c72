//! Things that people count from 1.

macro_rules! counted_from_one {
    ($(#[$doc:meta])* $name:ident, $plural:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "u16")]
        pub struct $name(u16);

        impl $name {
            /// The one at `index` of a list, counted from 0.
            pub fn from_index(index: usize) -> Self {
                Self(u16::try_from(index + 1).unwrap_or(u16::MAX))
            }

            /// Its place in a list, counted from 0.
            pub fn index(self) -> usize {
                usize::from(self.0) - 1
            }

            /// Its number, counted from 1.
            pub fn number(self) -> u16 {
                self.0
            }
        }

        impl TryFrom<u16> for $name {
            type Error = &'static str;
            fn try_from(number: u16) -> Result<Self, Self::Error> {
                (number > 0).then_some(Self(number)).ok_or(concat!($plural, " are counted from 1"))
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::try_from(text.trim().parse::<u16>().unwrap_or(0))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

counted_from_one!(
    /// An input of a sound card, or a channel of a file.
    Channel,
    "channels"
);
counted_from_one!(
    /// A microphone of one prototype.
    Mic,
    "microphones"
);

impl Mic {
    /// The one that it is compared with on a prototype of so many `mics`: that of its number, or else the first.
    pub fn twin_among(self, mics: usize) -> Self {
        if self.index() < mics { self } else { Self(1) }
    }

    /// What messages call it. Its alarms and faults are found by this name too.
    pub fn name_on(self, prototype: &str) -> String {
        format!("{prototype} mic {self}")
    }
}
