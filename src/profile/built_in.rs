//! The profiles of `rig-profiles/`, compiled in so that an installed program needs no files.

/// Each built-in profile's name and text.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("rooftop", include_str!("../../rig-profiles/rooftop.toml")),
    ("simulated", include_str!("../../rig-profiles/simulated.toml")),
    ("simulated-two-cards", include_str!("../../rig-profiles/simulated-two-cards.toml")),
    ("simulated-designs", include_str!("../../rig-profiles/simulated-designs.toml")),
];

/// The text of the built-in profile of that name.
pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|profile| profile.0 == name).map(|profile| profile.1)
}
