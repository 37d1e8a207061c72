//! What the user says of a wind table that does not say it itself.

use std::str::FromStr;

use super::{Unit, Zone};

/// Each overrides what the table states.
#[derive(Clone, Debug, Default)]
pub struct WindOptions {
    pub columns: Vec<ColumnChoice>,
    /// Of its speeds.
    pub unit: Option<Unit>,
    /// Of those stamps that name none.
    pub zone: Option<Zone>,
    /// In a log of several sensors' messages.
    pub sensor: Option<String>,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Since the recording began.
    Seconds,
    /// The time of day, with or without the date.
    Time,
    Date,
    Speed,
    Direction,
    /// The wind's component towards the east.
    U,
    /// Towards the north.
    V,
    Head,
    /// Of a step, whose start has the role of `Seconds`.
    End,
}

impl Role {
    pub const CHOOSABLE: [Self; 8] =
        [Self::Seconds, Self::Time, Self::Date, Self::Speed, Self::Direction, Self::U, Self::V, Self::Head];
    pub const COUNT: usize = Self::CHOOSABLE.len() + 1;

    pub fn name(self) -> &'static str {
        ["seconds", "time", "date", "speed", "direction", "u", "v", "head", "end"][self as usize]
    }
}

/// `ROLE=COLUMN`, where a column is known by its name, a part of that, or its number from 1.
#[derive(Clone, Debug)]
pub struct ColumnChoice {
    pub(super) role: Role,
    pub(super) column: String,
}

impl FromStr for ColumnChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let choice = text.split_once('=').and_then(|(role, column)| {
            let role =
                Role::CHOOSABLE.into_iter().find(|own| own.name().eq_ignore_ascii_case(role.trim()))?;
            Some(Self { role, column: column.trim().to_owned() }).filter(|choice| !choice.column.is_empty())
        });
        choice.ok_or_else(|| {
            let roles = Role::CHOOSABLE.map(Role::name).join(", ");
            format!("give a role and a column, such as speed=WS_ms_Avg; the roles are {roles}")
        })
    }
}
