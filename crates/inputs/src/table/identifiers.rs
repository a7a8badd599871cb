//! Telling identifiers, which a model could only memorise, from categories and free text.

use foldhash::HashSet;

use super::cells::{Table, default_name};
use super::column_names::ends_in_word;
use super::scan::Dictionary;
use super::spelling::{is_missing, name_key};
use super::tokens::word_count;
use super::vocabulary::are_mostly_distinct;

/// Whole numbers under these names are labels, and never a quantity.
const CODE_WORDS: [&str; 20] = [
    "id",
    "uuid",
    "guid",
    "key",
    "code",
    "zip",
    "zipcode",
    "postcode",
    "postalcode",
    "pincode",
    "plz",
    "fips",
    "sku",
    "userid",
    "itemid",
    "movieid",
    "productid",
    "customerid",
    "storeid",
    "shopid",
];

/// These name an identifier if it hardly repeats, and otherwise a position, as `week_no` does.
const SERIAL_WORDS: [&str; 3] = ["no", "nr", "number"];

/// What tools call a table's index, without letter case and underscores.
const INDEX_NAMES: [&str; 9] =
    ["index", "idx", "level0", "indexlevel0", "row", "rownum", "rownames", "#", "...1"];

/// With no more values than this, a network learns as well from the number as from a category.
const FEW_CODES: usize = 4;

pub(super) enum NumberRole {
    Quantity,
    Code,
    Identifier,
}

/// Distinct values alone do not tell, as prices and populations are distinct too.
pub(super) fn number_role(table: &Table, column: usize, values: &[f64]) -> NumberRole {
    if values.len() < 2 || values.iter().any(|value| value.fract() != 0.0) {
        return NumberRole::Quantity;
    }
    let name = &table.names()[column];
    let (key, is_unnamed) = (name_key(name), *name == default_name(column));
    // pandas writes its index first and with no name, and reads that as `Unnamed: 0`.
    if (is_unnamed && column == 0) || key.starts_with("unnamed:0") || counts_rows(table, column) {
        return NumberRole::Identifier;
    }
    let is_index = is_unnamed || key.starts_with("unnamed:") || INDEX_NAMES.contains(&&*key);
    let is_code = ends_in_word(name, &CODE_WORDS);
    if !is_index && !is_code && !ends_in_word(name, &SERIAL_WORDS) {
        return NumberRole::Quantity;
    }
    let distinct = values.iter().map(|value| value.to_bits()).collect::<HashSet<_>>().len();
    // An index starts again where tables were joined. So does `store_id` each day, but often.
    let rises = values.array_windows().filter(|[before, after]| after > before).count();
    let restarts = distinct > 31 && rises * 10 > values.len() * 9;
    let may_restart = is_index || !is_code || (key == "id" && distinct * 4 > values.len());
    if distinct * 10 > values.len() * 9 || (restarts && may_restart) {
        NumberRole::Identifier
    } else if is_code && distinct > FEW_CODES {
        NumberRole::Code
    } else {
        NumberRole::Quantity
    }
}

fn counts_rows(table: &Table, column: usize) -> bool {
    let counts_from = |first: u32| {
        table.cells(column).zip(first..).all(|(cell, n)| cell.parse() == Ok(f64::from(n)))
    };
    // In a short table it may be chance, and beside the target alone it is the `x` of a curve.
    table.rows() >= 10 && table.names().len() > 2 && (counts_from(0) || counts_from(1))
}

pub(super) enum TextRole {
    Category,
    /// Some values repeat, but most rows have their own.
    SparseCategory,
    FreeText,
    Identifier,
}

pub(super) fn text_role(dictionary: &Dictionary) -> TextRole {
    let values = || dictionary.cells.iter().filter(|cell| !is_missing(cell.text));
    let (distinct, present) = (values().count(), values().map(|cell| cell.count).sum::<usize>());
    let repeated = present - values().filter(|cell| cell.count == 1).count();
    let sample = values().step_by(distinct / 1000 + 1);
    let words = Vec::from_iter(sample.map(|cell| word_count(cell.text)));
    // Sentences stay text in a table that has each of them several times.
    let are_sentences = distinct > 1000 && words.iter().sum::<usize>() >= 8 * words.len();
    if are_sentences {
        TextRole::FreeText
    } else if repeated * 2 > present || !are_mostly_distinct(distinct, present) {
        TextRole::Category
    } else if words.iter().filter(|&&count| count > 1).count() * 3 >= words.len() {
        TextRole::FreeText
    } else if distinct * 10 > present * 9 {
        TextRole::Identifier
    } else {
        TextRole::SparseCategory
    }
}
