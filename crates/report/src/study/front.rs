//! The trade-offs between a study's objectives.

use maud::{Markup, html};

use super::{StudyPage, TrialRow};
use crate::chart::{BLUE, Chart, GREY, Mark, ORANGE, Scale, Series};
use crate::html::grid;

/// The first objective against each other one, and the table of the front.
pub(super) fn view(study: &StudyPage) -> Markup {
    if study.further.is_empty() || study.front.is_empty() {
        return html! {};
    }
    let front = Vec::from_iter(
        study.ranking().into_iter().filter(|trial| study.front.contains(&trial.number)),
    );
    let chart = |(index, name): (usize, &String)| {
        let point = |trial: &TrialRow| Some((trial.objective(index + 1)?, trial.value?));
        let series = vec![
            Series::new(
                "infeasible",
                Mark::Dots,
                GREY,
                study.trials_in("infeasible").filter_map(point),
            ),
            Series::new(
                "complete",
                Mark::Dots,
                BLUE,
                study.trials_in("complete").filter_map(point),
            ),
            Series::new(
                "on the front",
                Mark::Highlight,
                ORANGE,
                front.iter().copied().filter_map(point),
            ),
        ];
        Chart {
            title: &format!("{} against {name}", study.watched),
            x: (name, Scale::Auto),
            y: (&study.watched, Scale::Auto),
            series,
        }
        .html()
    };
    html! { (grid(study.further.iter().enumerate().map(chart))) (study.trial_table(&front)) }
}
