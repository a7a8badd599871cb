//! The pages, read back from their HTML.

use std::collections::BTreeMap;

use gradkiln_report::{
    Baseline, Importance, Line, Mistake, Residual, RunPage, Scores, Setting, StudyPage, TrialRow,
};

type Counts = BTreeMap<(usize, usize), u64>;

const BLUE: &str = "#2F7DD6";
const ORANGE: &str = "#E8711A";
const MARKUP: &str = "<xx a=\"'&";

fn line(step: u64, metric: &str, value: f64) -> Line {
    let values = ["train", "val", "grad"].map(|group| (format!("{group}/{metric}"), value));
    Line { is_epoch: step.is_multiple_of(100), epoch: 1, step, lr: value, values: values.into() }
}

fn run(lines: Vec<Line>, scores: Option<Scores>) -> RunPage {
    RunPage { lines, scores: Vec::from_iter(scores), ..RunPage::default() }
}

fn classifier(classes: Vec<String>, counts: Counts, mistakes: Vec<Mistake>) -> RunPage {
    run(
        vec![],
        Some(Scores::Classes { split: "test".into(), target: None, classes, counts, mistakes }),
    )
}

fn study(outcomes: &[(&str, f64)]) -> StudyPage {
    let trials = (0..).zip(outcomes).map(|(number, &(state, value))| {
        let settings = [("lr".into(), Setting::Number { value, is_log: true })].into();
        TrialRow {
            further: Vec::new(),
            number,
            state: state.into(),
            value: Some(value),
            settings,
            curve: vec![(1, value)],
        }
    });
    StudyPage { watched: "val/loss".into(), trials: trials.collect(), ..StudyPage::default() }
}

/// The text of each table row, with its cells set apart by spaces.
fn rows(page: &str) -> Vec<String> {
    let text = |row: &str| {
        let pieces = row.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
        Vec::from_iter(pieces.filter(|piece| !piece.is_empty())).join(" ")
    };
    page.split("<tr>").skip(1).filter_map(|row| Some(text(row.split_once("</tr>")?.0))).collect()
}

/// The points, in pixels, of each line of this color in the page's first chart.
fn polylines(page: &str, color: &str) -> Vec<Vec<(i32, i32)>> {
    let chart = page.split("</svg>").next().unwrap();
    let tags = chart.lines().filter(|tag| tag.starts_with("<polyline") && tag.contains(color));
    let points = |tag: &str| {
        let list = tag.split_once("points=\"").unwrap().1.split_once('"').unwrap().0;
        let pairs = list.split_whitespace().map(|point| point.split_once(',').unwrap());
        pairs.map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap())).collect()
    };
    tags.map(points).collect()
}

/// The text of each section's heading.
fn headings(page: &str) -> Vec<String> {
    let all = page.split("<h2>").skip(1).map(|rest| rest.split_once("</h2>").unwrap().0);
    all.map(|heading| heading.replace("<bdi>", "").replace("</bdi>", "")).collect()
}

fn ranked(increases: &[f64]) -> String {
    let importances = increases
        .iter()
        .enumerate()
        .map(|(index, &loss_increase)| Importance { column: format!("c{index}"), loss_increase });
    RunPage { importances: importances.collect(), ..RunPage::default() }.html()
}

/// The name, the width and the value of each bar.
fn bars(page: &str) -> Vec<[&str; 3]> {
    let between = |bar, start, end| str::split_once(bar, start)?.1.split(end).next();
    let bars = page.split("<bdi>").filter_map(|bar| {
        Some([bar.split_once('<')?.0, between(bar, "\"width:", '"')?, between(bar, "<span>", '<')?])
    });
    bars.collect()
}

fn cells(count: usize) -> Vec<(String, String)> {
    (0..count).map(|index| (format!("c{index}"), format!("v{index}"))).collect()
}

fn assert_stays_text(page: &str) {
    assert!(page.contains("&lt;xx a=&quot;"));
    for raw in ["<xx", "xx a=\"", "'&<"] {
        assert!(!page.contains(raw), "{raw} is not escaped");
    }
}

#[test]
fn text_on_a_run_page_stays_text() {
    for text in [MARKUP.to_owned(), MARKUP.repeat(40)] {
        let text = || text.clone();
        let cells = || vec![(text(), text()); 20];
        let classes = |classes, picture| Scores::Classes {
            split: text(),
            target: Some(text()),
            classes: vec![text(); classes],
            counts: [((0, 1), 1)].into(),
            mistakes: vec![Mistake {
                name: text(),
                picture,
                truth: 0,
                predicted: 1,
                confidence: 1.0,
                cells: cells(),
            }],
        };
        let worst = vec![Residual { name: text(), truth: 1.0, predicted: 2.0, cells: cells() }];
        let values =
            Scores::Values { split: text(), target: text(), pairs: vec![[1.0, 2.0]], worst };
        for scores in [classes(2, Some(vec![0])), classes(50, None), values] {
            let page = RunPage {
                pictures: vec![(text(), Vec::new())],
                title: text(),
                facts: vec![(text(), text())],
                metrics: [(text(), 1.0)].into(),
                lines: vec![line(1, &text(), 1.0)],
                scores: vec![scores],
                baselines: vec![Baseline {
                    metric: text(),
                    model: 1.0,
                    trivial: 2.0,
                    rule: text(),
                }],
                importances: vec![Importance { column: text(), loss_increase: 1.0 }],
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
fn scores_of_each_class_match_arithmetic() {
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
    let mut counts: Counts = (0..30_000).map(|class| ((class, class), 1)).collect();
    counts.extend([((7, 8), 1), ((29_999, 5), 3)]);
    let page = classifier(classes, counts, vec![]).html();
    assert_eq!(rows(&page)[1..3], ["c29999 c5 3 75.0%", "c7 c8 1 50.0%"]);
    assert!(page.contains("lowest F1, of 30,000") && page.len() < 50_000);
}

#[test]
fn pictures_are_embedded_with_their_type() {
    let mistake = |bytes: &[u8]| {
        let picture = Some(bytes.to_vec());
        Mistake {
            name: "x".into(),
            picture,
            truth: 0,
            predicted: 9,
            confidence: 0.5,
            cells: vec![],
        }
    };
    let mistakes = vec![mistake(b"\x89PNG"), mistake(b"\xff\xd8\xff")];
    let page = classifier(vec![], BTreeMap::new(), mistakes).html();
    assert!(page.contains("\"data:image/png;base64,iVBORw==\""));
    assert!(page.contains("\"data:image/jpeg;base64,/9j/\""));
}

#[test]
fn a_baseline_stands_beside_the_model() {
    let rule = "always the mean".into();
    let baselines = vec![Baseline { metric: "rmse".into(), model: 0.51234, trivial: 2.0, rule }];
    let page = RunPage { baselines, ..RunPage::default() }.html();
    assert_eq!(rows(&page)[1..], ["rmse always the mean 2 0.5123"]);
}

#[test]
fn importances_are_sorted_and_scaled_to_the_largest() {
    let page = ranked(&[0.1, f64::NAN, -0.2, 0.4, 0.0]);
    let expected = [
        ["c3", "100.0%", "0.4"],
        ["c0", "25.0%", "0.1"],
        ["c4", "0.0%", "0"],
        ["c2", "50.0%", "-0.2"],
        ["c1", "0.0%", "NaN"],
    ];
    assert_eq!(bars(&page), expected);
    assert_eq!(page.matches("class=\"negative\"").count(), 1);
    assert!(!page.contains("not shown"));

    assert_eq!(bars(&ranked(&[0.0])), [["c0", "0.0%", "0"]]);
    let page = ranked(&[2.0, f64::INFINITY]);
    assert_eq!(bars(&page), [["c1", "100.0%", "∞"], ["c0", "100.0%", "2"]]);
}

#[test]
fn only_the_thirty_largest_importances_are_shown() {
    let page = ranked(&Vec::from_iter((0..42).map(f64::from)));
    let bars = bars(&page);
    assert_eq!((bars.len(), bars[0][0], bars[29][0]), (30, "c41", "c12"));
    assert!(page.contains("Columns not shown: 12."));
}

#[test]
fn each_target_has_its_own_sections_with_the_cells_of_its_worst_rows() {
    let (name, picture) = ("row 7".to_owned(), None);
    let mistake =
        Mistake { name, picture, truth: 0, predicted: 1, confidence: 0.9, cells: cells(2) };
    let classes = |target: Option<&str>| Scores::Classes {
        split: "val".into(),
        target: target.map(Into::into),
        classes: vec!["no".into(), "yes".into()],
        counts: BTreeMap::new(),
        mistakes: vec![mistake.clone()],
    };
    let worst = vec![
        Residual { name: "row 9".into(), truth: 10.0, predicted: 2.5, cells: cells(1) },
        Residual { name: "row 3".into(), truth: 1.0, predicted: 3.0, cells: vec![] },
    ];
    let values = Scores::Values {
        split: "val".into(),
        target: "price".into(),
        pairs: vec![[1.0, 3.0]],
        worst,
    };
    let scores = vec![classes(Some("sold")), values, classes(None)];
    let page = RunPage { scores, ..RunPage::default() }.html();

    let expected = [
        "Training",
        "Predictions for sold on the val split",
        "Worst mistakes for sold",
        "Predictions for price on the val split",
        "Worst rows for price",
        "Predictions on the val split",
        "Worst mistakes",
    ];
    assert_eq!(headings(&page), expected);
    let rows = rows(&page);
    assert_eq!(rows[1], "row 7 c0   v0 c1   v1 no yes 90.0%");
    assert_eq!(rows[3..5], ["row 9 c0   v0 10 2.5 -7.5", "row 3 1 3 2"]);
}

#[test]
fn the_cells_of_a_wide_row_are_folded_and_limited() {
    let worst =
        vec![Residual { name: "row".into(), truth: 0.0, predicted: 1.0, cells: cells(5_000) }];
    let scores = Scores::Values { split: "val".into(), target: "y".into(), pairs: vec![], worst };
    let page = run(vec![], Some(scores)).html();
    let (open, folded) = page.split_once("<details>").unwrap();
    assert!(open.contains(">v11<") && folded.contains(">v12<") && folded.contains(">v99<"));
    assert!(folded.contains("4,988 more") && folded.contains("Columns not shown: 4,900."));
    assert!(!page.contains(">v100<"));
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
                worst: vec![],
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
fn a_long_line_is_downsampled_but_keeps_its_ends_and_spikes() {
    let height = |step| if step == 54_321 { 9.0 } else { (step % 7) as f64 };
    let lines = (0..100_000).map(|step| line(step, "loss", height(step)));
    let page = run(lines.collect(), None).html();
    let val = &polylines(&page, ORANGE)[0];
    assert!(val.len() < 1_000 && val.is_sorted_by_key(|point| point.0));

    // The line of whole epochs starts at step 0 too, and ends before the last step.
    let (left, right, epochs) = (val[0].0, val[val.len() - 1].0, &polylines(&page, BLUE)[1]);
    assert!(left == epochs[0].0 && right >= epochs[epochs.len() - 1].0);
    let spike = val.iter().min_by_key(|point| point.1).unwrap();
    assert!((f64::from(spike.0 - left) / f64::from(right - left) - 0.543).abs() < 0.003);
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
    let order = |page: &str| String::from_iter(rows(page)[1..].iter().map(|row| &row[..1]));
    // The corners of "best so far" as (trial, value), given the last one's value.
    let corners = |page: &str, last_value: i32| {
        let line = polylines(page, ORANGE).remove(0);
        let (first, last) = (line[0], line[line.len() - 1]);
        let scale = |at: i32, from: i32, to: i32, span: i32| {
            (f64::from((at - from) * span) / f64::from(to - from)).round() as i32
        };
        let corner = |&(x, y): &(i32, i32)| {
            (scale(x, first.0, last.0, 4), 2 + scale(y, first.1, last.1, last_value - 2))
        };
        assert_eq!(last.1 < first.1, last_value > 2, "pixels count downwards");
        Vec::from_iter(line.iter().map(corner))
    };
    assert_eq!(order(&page.html()), "20413");
    assert_eq!(corners(&page.html(), 1), [(0, 2), (2, 2), (2, 1), (4, 1)]);
    page.maximize = true;
    assert_eq!(order(&page.html()), "40213");
    assert_eq!(corners(&page.html(), 3)[..3], [(0, 2), (4, 2), (4, 3)]);
}

#[test]
fn numbers_and_names_are_short() {
    for (value, shown) in [
        (0.99512, "0.9951"),
        (0.1 + 0.2, "0.3"),
        (123_456.7, "123457"),
        (-3.0e-7, "-3e-7"),
        (f64::NEG_INFINITY, "-∞"),
        (f64::NAN, "NaN"),
    ] {
        let page = RunPage { metrics: [("m".into(), value)].into(), ..RunPage::default() };
        assert!(page.html().contains(&format!("<dd>{shown}</dd>")), "{shown}");
    }

    let classes = vec!["α".repeat(50) + &"ω".repeat(50), "b".into(), "c".into()];
    let counts = [((0, 0), 999), ((0, 1), 1_000), ((0, 2), 1_234_567)].into();
    let expected = format!("{}…{} 999 1,000 1,234,567", "α".repeat(40), "ω".repeat(39));
    assert_eq!(rows(&classifier(classes, counts, vec![]).html())[0], expected);
}
