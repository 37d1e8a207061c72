//! The pages of `evaluate` and `hmm`.

use std::path::Path;

use maud::html;

use super::page::{Page, figure, table, wide_figure};
use super::plot::{Axis, Cell, Chart};
use crate::models::hmm::Analysis;
use crate::models::{Evaluation, Group};

/// More points than this would not show in a curve.
const CURVE_POINTS: usize = 400;

fn simulated_notice(simulated: Option<bool>) -> maud::Markup {
    html! { @if simulated == Some(true) { p.warning { "The sound and the wind were simulated." } } }
}

fn share_axis(label: &str) -> Axis {
    Axis::new(label).range(0.0, 1.0)
}

/// The headings over a [`comparison_row`].
pub const COMPARED: [&str; 7] = ["Model", "AUC", "MCC", "Accuracy", "Precision", "Recall", "False alarms"];

/// One detector's line in the table of several.
pub fn comparison_row(scores: &Evaluation) -> Vec<String> {
    let shares = [scores.mcc, scores.accuracy, scores.precision, scores.recall, scores.false_alarms];
    let numbers = [scores.auc].into_iter().chain(shares.map(Some));
    [scores.model.clone()]
        .into_iter()
        .chain(numbers.map(|own| own.map_or("-".to_owned(), |own| format!("{own:.3}"))))
        .collect()
}

/// The warnings of all detectors, each with its detector's name if there are several.
pub fn warnings(all: &[Evaluation]) -> Vec<String> {
    let named = |scores: &Evaluation, warning: &String| match all.len() {
        1 => warning.clone(),
        _ => format!("{}: {warning}", scores.model),
    };
    all.iter().flat_map(|scores| scores.warnings.iter().map(move |warning| named(scores, warning))).collect()
}

/// Pages get shared, so they name a model's folders only where two could not otherwise be told apart.
fn without_folders(all: &[Evaluation]) -> Vec<Evaluation> {
    let file = |scores: &Evaluation| {
        Path::new(&scores.model).file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    let short = |scores: &Evaluation| match all.iter().filter(|other| file(other) == file(scores)).count() {
        1 => Evaluation { model: file(scores), ..scores.clone() },
        _ => scores.clone(),
    };
    all.iter().map(short).collect()
}

fn preamble(all: &[Evaluation]) -> maud::Markup {
    let first = &all[0];
    html! {
        (simulated_notice(first.simulated))
        @for warning in warnings(all) { p.warning { (warning) } }
        p { (first.frames) @if first.balanced { " balanced" } " frames of " (first.split) ", called windy from a probability of " (first.threshold) "." }
    }
}

/// The scores of two or more detectors on the same frames, in one table and one plot.
pub fn comparison(all: &[Evaluation]) -> String {
    let all = without_folders(all);
    let add = |chart: Chart, scores: &Evaluation| {
        chart
            .line(&scores.model, curve_points(scores))
            .points(&scores.model, [(scores.recall, scores.precision)])
    };
    let chart = all.iter().fold(curve_frame(&all[0]).height(380), add);
    Page::new("evaluate", "Detectors compared").render(html! {
        (preamble(&all))
        (table(&COMPARED, all.iter().map(comparison_row)))
        (wide_figure("Precision and recall", "Over all thresholds. The markers are at the table's threshold.", &chart))
    })
}

/// One detector's scores, with the precision-recall curve.
pub fn evaluation(scores: &Evaluation) -> String {
    let all = without_folders(std::slice::from_ref(scores));
    let [calm, windy] = scores.confusion.0;
    let rows = [("calm", calm), ("windy", windy)]
        .map(|(name, [no, yes])| vec![name.to_owned(), no.to_string(), yes.to_string()]);
    Page::new("evaluate", &format!("Scores of {}", all[0].model)).render(html! {
        (preamble(&all))
        dl.totals {
            @for (name, score) in [("Accuracy", scores.accuracy), ("Precision", scores.precision), ("Recall", scores.recall)] {
                div { dt { (name) } dd { (format!("{score:.3}")) } }
            }
        }
        (table(&["Label", "Detected calm", "Detected windy"], rows))
        div.figures {
            (figure(
                "Precision and recall",
                &format!("Over all thresholds; the average precision is {:.3}.", scores.average_precision),
                &curve(scores),
            ))
            (figure("Accuracy by wind speed", "", &accuracies("Wind speed (m/s)", &scores.by_wind_speed)))
            @if !scores.by_snr.is_empty() { (figure("Accuracy by ratio", "", &accuracies("Clean sound over wind (dB)", &scores.by_snr))) }
            (figure("Accuracy by microphone", "", &accuracies("Microphone", &scores.by_mic)))
        }
    })
}

fn curve_frame(scores: &Evaluation) -> Chart {
    let chance = scores.confusion.windy_share();
    Chart::new(share_axis("Recall"), share_axis("Precision"))
        .guide("guessing", [(0.0, chance), (1.0, chance)])
}

fn curve_points(scores: &Evaluation) -> impl Iterator<Item = (f64, f64)> {
    let points = scores.curve.chunks(scores.curve.len() / CURVE_POINTS + 1).filter_map(<[_]>::last);
    scores.curve.first().into_iter().chain(points).map(|point| (point.recall, point.precision))
}

fn curve(scores: &Evaluation) -> Chart {
    let chart = curve_frame(scores)
        .line("detector", curve_points(scores))
        .points(&format!("threshold {}", scores.threshold), [(scores.recall, scores.precision)]);
    match scores.for_wanted_recall {
        Some(point) => {
            chart.points(&format!("threshold {}", point.threshold), [(point.recall, point.precision)])
        }
        None => chart,
    }
}

fn accuracies(label: &str, groups: &[Group]) -> Chart {
    Chart::new(Axis::categories(label, groups.iter().map(|group| group.name.clone())), share_axis("Accuracy"))
        .bars("", bars(groups.iter().map(|group| group.accuracy)))
}

fn bars(heights: impl Iterator<Item = f64>) -> impl Iterator<Item = (f64, f64, f64)> {
    heights.enumerate().map(|(place, height)| (place as f64 - 0.4, place as f64 + 0.4, height))
}

/// The states, the transition matrix and an example of decoding.
pub fn hidden_markov_model(analysis: &Analysis) -> String {
    let (chain, count) = (&analysis.chain, analysis.states.len());
    let states = |label: &str| Axis::categories(label, (0..count).map(|state| analysis.state_name(state)));
    let cell = |from: usize, to: usize| {
        let value = if analysis.state_frames[from] > 0 { chain.transitions[from][to] } else { f64::NAN };
        let edges = |state: usize| (state as f64 - 0.5, state as f64 + 0.5);
        Cell {
            x: edges(to),
            y: edges(from),
            value,
            text: if value.is_nan() { String::new() } else { format!("{value:.2}") },
        }
    };
    let cells =
        (0..count).flat_map(|from| (0..count).map(move |to| (from, to))).map(|(from, to)| cell(from, to));
    let height = 150 + 24 * count as u32;
    let matrix = Chart::new(states("To"), states("From").reversed())
        .heat(share_axis("Probability"), cells)
        .height(height);
    let priors = Chart::new(states("Windy microphones"), "Share of frames")
        .bars("", bars(chain.priors.iter().copied()));

    let excerpt = &analysis.excerpt;
    let step = excerpt.place.span_s.length().0 / excerpt.states.len() as f64;
    let path = |which: usize| {
        let corners = excerpt
            .states
            .iter()
            .enumerate()
            .flat_map(|(frame, states)| [frame, frame + 1].map(|at| (at, states[which])));
        let line = corners
            .map(|(frame, state)| (excerpt.place.span_s.start.0 + frame as f64 * step, f64::from(state)));
        Chart::new("Time (s)", states("Windy microphones")).line("", line).height(height - 60)
    };
    let emissions = (0..count).filter(|&state| analysis.state_frames[state] > 0).map(|state| {
        let levels = chain.means[state].iter().zip(&chain.variances[state]);
        let levels = levels.map(|(mean, variance)| format!("{mean:.1} ± {:.1}", variance.sqrt()));
        [analysis.state_name(state), analysis.state_frames[state].to_string()]
            .into_iter()
            .chain(levels)
            .collect()
    });
    let mics: Vec<String> = analysis.mics.iter().map(|mic| format!("N_tot of {mic} (dB)")).collect();
    let headings: Vec<&str> =
        ["Windy microphones", "Frames"].into_iter().chain(mics.iter().map(String::as_str)).collect();
    Page::new("hmm", "How wind moves between microphones").render(html! {
        (simulated_notice(analysis.simulated))
        p {
            "Fitted to " (analysis.duration_s) " of frames"
            @if let Some(steady) = &analysis.steady { " of steady direction in " (steady.session) }
            ". Viterbi finds the labelled state in " (format!("{:.1} %", 100.0 * analysis.viterbi_accuracy)) " of them."
        }
        p { "Selected by " code { (analysis.selection) } "." }
        (table(&headings, emissions))
        (wide_figure("States", "", &priors))
        (wide_figure("Transitions", "From one frame to the next. A state that never occurred has a blank row.", &matrix))
        (wide_figure("States by the labels", &format!("The liveliest stretch, in {}.", excerpt.place.session), &path(0)))
        (wide_figure("States by Viterbi", "The same stretch, decoded from N_tot.", &path(1)))
    })
}
