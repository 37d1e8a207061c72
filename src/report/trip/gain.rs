//! Whether the trips of a campaign were recorded at one gain, as pooling their levels assumes.

use super::Trip;
use crate::dsp::median;
use crate::profile::Role;
use crate::units::Decibels;

/// Setting the rig up anew moves the bursts by less than this.
const CLEAR_CHANGE: Decibels = Decibels(3.0);

/// A warning that names the two trips that differ most.
pub(super) fn caution(trips: &[Trip]) -> Option<String> {
    compare(
        trips.iter().filter_map(|trip| Some((trip.verdict.session.as_str(), loop_gain_db(trip)?))).collect(),
    )
}

/// From the level at which the bursts were played to that at which the exposed prototype heard them.
fn loop_gain_db(Trip { timeline, .. }: &Trip) -> Option<f64> {
    let profile = &timeline.session.profile;
    let exposed = timeline.aligned.as_ref()?.alignment.prototypes.get(&profile.first(Role::Exposed)?.name)?;
    let heard = median(exposed.mics.iter().filter_map(|mic| Some(mic.burst_level_dbfs?.0)))?;
    Some(heard - profile.playback.as_ref()?.level_dbfs.0)
}

fn compare(mut gains_db: Vec<(&str, f64)>) -> Option<String> {
    gains_db.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (&(weakest, low), &(strongest, high)) = gains_db.first().zip(gains_db.last())?;
    (high - low >= CLEAR_CHANGE.0).then(|| {
        format!(
            "The bursts came in {:.0} dB stronger on trip {strongest} than on trip {weakest}. Unless only the \
             speaker's volume changed, the pooled wind noise mixes different gains; report the trips of each \
             gain by themselves.",
            high - low
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_change_of_gain_is_pointed_out() {
        assert_eq!(compare(vec![("a", -18.0), ("b", -19.5)]), None);
        let caution = compare(vec![("a", -18.0), ("b", -24.0), ("c", -19.0)]).unwrap();
        assert!(caution.contains("6 dB stronger on trip a than on trip b"), "{caution}");
    }
}
