use std::collections::BTreeMap;

use super::figures::{count, number, shorten};
use super::series::{BLUE, Mark, Series};
use super::*;

const MARKUP: &str = "<xx a=\"'&";

fn line(step: u64, metric: &str, value: f64) -> Line {
    let values = ["train", "val", "grad"].map(|group| (format!("{group}/{metric}"), value));
    Line { is_epoch: step.is_multiple_of(100), epoch: 1, step, lr: value, values: values.into() }
}

fn run(lines: Vec<Line>, scores: Option<Scores>) -> RunPage {
    let (title, recipe, metrics) = ("run".into(), String::new(), BTreeMap::new());
    RunPage { title, facts: vec![], metrics, lines, scores, notes: vec![], recipe }
}

fn classifier(classes: Vec<String>, counts: classes::Counts, mistakes: Vec<Mistake>) -> RunPage {
    run(vec![], Some(Scores::Classes { split: "test".into(), classes, counts, mistakes }))
}

fn study(outcomes: &[(&str, f64)]) -> StudyPage {
    let trials = (0..).zip(outcomes).map(|(number, &(state, value))| {
        let settings = [("lr".into(), Setting::Number { value, is_log: true })].into();
        TrialRow {
            number,
            state: state.into(),
            value: Some(value),
            settings,
            curve: vec![(1, value)],
        }
    });
    StudyPage {
        title: "study".into(),
        facts: vec![],
        watched: "val/loss".into(),
        maximize: false,
        trials: trials.collect(),
        importances: vec![],
        notes: vec![],
    }
}

/// The text of each table row, with its cells set apart by spaces.
fn rows(page: &str) -> Vec<String> {
    let text = |row: &str| {
        let pieces = row.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
        Vec::from_iter(pieces.filter(|piece| !piece.is_empty())).join(" ")
    };
    page.split("<tr>").skip(1).filter_map(|row| Some(text(row.split_once("</tr>")?.0))).collect()
}

fn assert_stays_text(page: &str) {
    assert!(page.contains("&lt;xx a=&quot;"));
    for raw in ["<xx", "xx a=\"", "&quot;'"] {
        assert!(!page.contains(raw), "{raw} is not escaped");
    }
}

#[test]
fn text_on_a_run_page_stays_text() {
    for text in [MARKUP.to_owned(), MARKUP.repeat(40)] {
        let text = || text.clone();
        let classes = |classes, picture| Scores::Classes {
            split: text(),
            classes: vec![text(); classes],
            counts: [((0, 1), 1)].into(),
            mistakes: vec![Mistake {
                name: text(),
                picture,
                truth: 0,
                predicted: 1,
                confidence: 1.0,
            }],
        };
        let values = Scores::Values { split: text(), target: text(), pairs: vec![[1.0, 2.0]] };
        for scores in [classes(2, Some(vec![0])), classes(50, None), values] {
            let page = RunPage {
                title: text(),
                facts: vec![(text(), text())],
                metrics: [(text(), 1.0)].into(),
                lines: vec![line(1, &text(), 1.0)],
                scores: Some(scores),
                notes: vec![text()],
                recipe: text(),
            };
            assert_stays_text(&page.html());
        }
    }
}

#[test]
fn text_on_a_study_page_stays_text() {
    let mut page = study(&[("complete", 1.0), (MARKUP, 2.0)]);
    page.watched = MARKUP.into();
    page.importances = vec![(MARKUP.into(), 1.0)];
    page.trials[0].settings = [
        (MARKUP.into(), Setting::Choice(MARKUP.into())),
        (MARKUP.repeat(2), Setting::Number { value: 1.0, is_log: false }),
    ]
    .into();
    assert_stays_text(&page.html());
}

#[test]
fn a_page_forbids_scripts_and_requests() {
    let page = run(vec![line(1, "loss", 1.0)], None).html();
    assert!(page.contains("\"Content-Security-Policy\" content=\"default-src 'none';"));
    assert!(["<script", "<link", "href=", "url("].iter().all(|word| !page.contains(word)));
}

#[test]
fn figures_of_each_class_match_arithmetic() {
    let classes = ["cat", "dog", "eel"].map(String::from).into();
    let counts = [((0, 0), 6), ((0, 1), 2), ((1, 0), 1), ((1, 1), 3), ((2, 0), 3)].into();
    let rows = rows(&classifier(classes, counts, vec![]).html());
    assert_eq!(rows[..4], ["cat dog eel", "cat 6 2 0", "dog 1 3 0", "eel 3 0 0"]);
    // A cat is right in 6 of 10 predictions and found in 6 of 8 examples; no eel is predicted.
    let expected = ["cat 8 60.0% 75.0% 66.7%", "dog 4 60.0% 75.0% 66.7%", "eel 3 – 0.0% 0.0%"];
    assert_eq!(rows[5..], expected);
}

#[test]
fn many_classes_show_the_most_confused_pairs() {
    let classes = (0..30_000).map(|class| format!("c{class}")).collect();
    let mut counts: classes::Counts = (0..30_000).map(|class| ((class, class), 1)).collect();
    counts.extend([((7, 8), 1), ((29_999, 5), 3)]);
    let page = classifier(classes, counts, vec![]).html();
    assert_eq!(rows(&page)[1..3], ["c29999 c5 3 75.0%", "c7 c8 1 50.0%"]);
    assert!(page.contains("lowest F1, of 30,000") && page.len() < 50_000);
}

#[test]
fn pictures_are_embedded_with_their_type() {
    let mistake = |bytes: &[u8]| {
        let picture = Some(bytes.to_vec());
        Mistake { name: "x".into(), picture, truth: 0, predicted: 9, confidence: 0.5 }
    };
    let mistakes = vec![mistake(b"\x89PNG"), mistake(b"\xff\xd8\xff")];
    let page = classifier(vec![], BTreeMap::new(), mistakes).html();
    assert!(page.contains("\"data:image/png;base64,iVBORw==\""));
    assert!(page.contains("\"data:image/jpeg;base64,/9j/\""));
}

#[test]
fn empty_pages_say_so() {
    assert!(run(vec![], None).html().contains("has logged nothing"));
    assert!(study(&[]).html().contains("has no trials"));
    assert!(study(&[("pruned", 1.0)]).html().contains("No trial has completed"));
}

#[test]
fn any_two_values_can_be_plotted() {
    let finite = [0.0, 1.0, 1.0 + f64::EPSILON, -3.0, 5e-324, 1e-320, f64::MAX, f64::MIN];
    for a in finite {
        for b in finite.into_iter().chain([f64::NAN, f64::INFINITY]) {
            let scores = Scores::Values {
                split: "val".into(),
                target: "y".into(),
                pairs: vec![[a, a], [a, b]],
            };
            let run = run(vec![line(1, "loss", a), line(u64::MAX, "loss", b)], Some(scores));
            for page in [run.html(), study(&[("complete", a), ("complete", b)]).html()] {
                assert_eq!(page.matches("<svg").count(), 3, "{a} and {b}");
                assert_eq!(page.contains("Left out as NaN"), !b.is_finite(), "{a} and {b}");
            }
        }
    }
}

#[test]
fn a_long_line_is_thinned_but_keeps_its_ends_and_spikes() {
    let height = |step| if step == 54_321 { 9.0 } else { f64::from(step % 7) };
    let points = (0..100_000).map(|step| (f64::from(step), height(step)));
    let thinned = Series::new("", Mark::Line, BLUE, points).points;
    assert!(thinned.len() < 1_000 && thinned.is_sorted() && thinned.contains(&(54_321.0, 9.0)));
    assert_eq!((thinned[0].0, thinned[thinned.len() - 1].0), (0.0, 99_999.0));
}

#[test]
fn only_complete_trials_compete_for_best() {
    let mut page = study(&[
        ("complete", 2.0),
        ("pruned", 0.0),
        ("complete", 1.0),
        ("complete", f64::NAN),
        ("complete", 3.0),
    ]);
    let order = |page: &_| Vec::from_iter(trials::ranking(page).iter().map(|trial| trial.number));
    assert_eq!(order(&page), [2, 0, 4, 1, 3]);
    assert_eq!(study::best_so_far(&page), [(0.0, 2.0), (2.0, 2.0), (2.0, 1.0), (4.0, 1.0)]);
    page.maximize = true;
    assert_eq!(order(&page), [4, 0, 2, 1, 3]);
    assert_eq!(study::best_so_far(&page)[..3], [(0.0, 2.0), (4.0, 2.0), (4.0, 3.0)]);
}

#[test]
fn figures_are_short() {
    let values = [0.99512, 0.1 + 0.2, 123_456.7, -3.0e-7, f64::NEG_INFINITY, f64::NAN];
    assert_eq!(values.map(number), ["0.9951", "0.3", "123457", "-3e-7", "-∞", "NaN"]);
    assert_eq!([999, 1_000, 1_234_567].map(count), ["999", "1,000", "1,234,567"]);
    assert_eq!(shorten("αβγδεζηθ", 5), "αβ…ηθ");
}
