//! The examples that a classifier got most wrong.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Mistake;
use super::classes::class_name;
use super::figures::percent;
use super::html::{escape, name, table};

pub(crate) fn html(classes: &[String], mistakes: &[Mistake]) -> String {
    if mistakes.is_empty() {
        return String::new();
    }
    if mistakes.iter().any(|mistake| mistake.picture.is_some()) {
        let tiles: String = mistakes.iter().map(|mistake| tile(classes, mistake)).collect();
        return format!("<div class=\"gallery\">\n{tiles}</div>\n");
    }
    let rows = mistakes.iter().map(|mistake| columns(classes, mistake));
    let table = table(&["example", "true", "predicted", "confidence"], 3, rows);
    format!("<div class=\"card\">{table}</div>\n")
}

fn columns(classes: &[String], mistake: &Mistake) -> [String; 4] {
    [
        name(&mistake.name),
        class_name(classes, mistake.truth),
        class_name(classes, mistake.predicted),
        percent(mistake.confidence),
    ]
}

fn tile(classes: &[String], mistake: &Mistake) -> String {
    let picture = match &mistake.picture {
        Some(bytes) => format!("<img alt=\"{}\" src=\"{}\">", escape(&mistake.name), url(bytes)),
        None => "<div class=\"blank\">no picture</div>".into(),
    };
    let [example, truth, predicted, confidence] = columns(classes, mistake);
    format!(
        "<figure class=\"card\">{picture}<figcaption><b>{truth}</b><br>\
         taken for <b class=\"wrong\">{predicted}</b><br>\
         <small>{confidence} sure<br>{example}</small></figcaption></figure>\n"
    )
}

fn url(picture: &[u8]) -> String {
    let format = if picture.starts_with(b"\x89PNG") { "png" } else { "jpeg" };
    format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(picture))
}
