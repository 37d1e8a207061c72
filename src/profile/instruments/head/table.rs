//! Reads `[head]`, whose keys depend on its `driver`. Serde's own tagged enums would lose the line
//! of a mistyped key and the name of a key with a wrong value.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::de::{self, DeserializeOwned, Error as _, Visitor};
use serde::{Deserialize, Deserializer};
use toml::de::Error;

use super::{CommandKeys, FlairKeys, Head, HeadDriver, Mount, OutlineKeys, RotctldKeys};

const DRIVER: &str = "driver";
const DRIVERS: &[&str] = &["rotctld", "flair", "outline-et", "command", "manual", "simulated"];

static KNOWN_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let of_drivers = [
        keys_of::<RotctldKeys>(),
        keys_of::<FlairKeys>(),
        keys_of::<OutlineKeys>(),
        keys_of::<CommandKeys>(),
    ];
    let mut keys = [&[DRIVER], keys_of::<Mount>(), &of_drivers.concat()].concat();
    keys.sort_unstable();
    keys.dedup();
    keys
});

pub(super) type HeadTable = BTreeMap<Key, toml::Value>;

/// A key that some driver has.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(&'static str);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let typed = String::deserialize(deserializer)?;
        let known = KNOWN_KEYS.iter().find(|key| **key == typed);
        known.map(|key| Self(key)).ok_or_else(|| D::Error::unknown_field(&typed, &KNOWN_KEYS))
    }
}

impl TryFrom<HeadTable> for Head {
    type Error = Error;

    fn try_from(table: HeadTable) -> Result<Self, Error> {
        let (mount, mut own): (toml::Table, toml::Table) = (table.into_iter())
            .map(|(key, value)| (key.0.to_owned(), value))
            .partition(|(key, _)| keys_of::<Mount>().contains(&key.as_str()));
        let name: String = own.remove(DRIVER).ok_or_else(|| Error::missing_field(DRIVER))?.try_into()?;
        let driver = match name.as_str() {
            "rotctld" => own.try_into().map(HeadDriver::Rotctld),
            "flair" => own.try_into().map(HeadDriver::Flair),
            "outline-et" => own.try_into().map(HeadDriver::OutlineEt),
            "command" => own.try_into().map(HeadDriver::Command),
            "manual" => own.try_into().map(HeadDriver::Manual),
            "simulated" => own.try_into().map(HeadDriver::Simulated),
            _ => return Err(Error::unknown_variant(&name, DRIVERS)),
        };
        let driver = driver.map_err(|error| Error::custom(format!("for driver {name:?}: {error}")))?;
        Ok(Self { driver, mount: mount.try_into()? })
    }
}

/// The names of a struct's fields, which it tells any deserializer.
fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(Self::Error::custom("there is no value"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut keys: &[&str] = &[];
    T::deserialize(Listener(&mut keys)).ok();
    keys
}
