//! Rig profiles.
