//! Drawing from a split's wind, so that what is rare is heard too.

use super::Gust;
use crate::mix::chance::Chance;
use crate::units::{Seconds, Span};

/// A kind gets an even share of the draws once it has this part of an even share of the time.
/// A rarer one gets fewer, so that one short gust does not fill the set.
const ENOUGH_OF_EVEN: f64 = 0.2;

/// `count` of the `gusts`, shuffled: evenly over the classes, within each over the recordings, and
/// within each of those over time.
pub fn choose<'a>(mut gusts: Vec<Gust<'a>>, count: usize, length: Seconds, chance: &Chance) -> Vec<Gust<'a>> {
    gusts.sort_by_key(|(recording, stretch)| (stretch.class, *recording));
    let time = |own: &[Gust]| Span::covered(own.iter().map(|gust| gust.1.span(length))).0;
    let classes: Vec<Vec<&[Gust]>> = (gusts.chunk_by(|a, b| a.1.class == b.1.class))
        .map(|class| class.chunk_by(|a, b| a.0 == b.0).collect())
        .collect();
    let times: Vec<Vec<f64>> =
        classes.iter().map(|class| class.iter().map(|own| time(own)).collect()).collect();
    let totals: Vec<f64> = times.iter().map(|class| class.iter().sum()).collect();

    let (mut parts, mut start) = (Vec::new(), 0.0);
    for ((class, times), class_share) in classes.iter().zip(&times).zip(shares(&totals)) {
        for (own, share) in class.iter().zip(shares(times)) {
            parts.push((start, class_share * share, *own));
            start += class_share * share;
        }
    }
    let pick = |draw: f64| {
        let (start, width, own) = parts[parts.partition_point(|part| part.0 <= draw) - 1];
        own[(((draw - start) / width * own.len() as f64) as usize).min(own.len() - 1)]
    };
    chance.spread("gust", count).into_iter().map(pick).collect()
}

fn shares(times: &[f64]) -> Vec<f64> {
    let enough = ENOUGH_OF_EVEN * times.iter().sum::<f64>() / times.len() as f64;
    let total: f64 = times.iter().map(|time| time.min(enough)).sum();
    times.iter().map(|time| time.min(enough) / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mix::wind::blocks::tests::stretch;
    use crate::mix::wind::stretches::{Class, Stretch};
    use crate::profile::Seed;

    #[test]
    fn rare_strong_wind_is_drawn_as_often_as_light_but_a_single_gust_is_not() {
        let strong_draws = |ticks: u32| {
            let stretches: Vec<Stretch> =
                (0..25_000).map(|tick| stretch(tick, (tick < ticks).into())).collect();
            let gusts = stretches.iter().map(|own| (0, own)).collect();
            let chosen = choose(gusts, 100, Seconds(4.0), &Chance::new(Seed(1)));
            chosen.iter().filter(|gust| gust.1.class == Class::Speed(1)).count()
        };
        assert_eq!(strong_draws(3000), 50);
        assert!((3..=5).contains(&strong_draws(1)));
    }
}
