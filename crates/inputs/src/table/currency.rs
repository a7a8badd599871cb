//! The names of currencies before or after an amount.

use std::sync::LazyLock;

use foldhash::HashMap;

/// The spellings of each currency. A code that is also a word or a product, as `ALL` is, is absent.
const CURRENCIES: [&[&str]; 38] = [
    &["$", "USD", "US$"],
    &["€", "EUR"],
    &["£", "GBP"],
    &["¥", "JPY", "円"],
    &["CNY", "RMB", "CN¥", "元"],
    &["₹", "INR", "Rs", "Rs."],
    &["R$", "BRL"],
    &["CHF", "Fr."],
    &["CAD", "C$", "CA$"],
    &["AUD", "A$", "AU$"],
    &["NZD", "NZ$"],
    &["HKD", "HK$"],
    &["SGD", "S$"],
    &["MXN", "MX$"],
    &["TWD", "NT$"],
    &["₩", "KRW", "원"],
    &["₽", "RUB"],
    &["₺", "TL"],
    &["₪", "ILS"],
    &["₫", "VND"],
    &["฿", "THB"],
    &["₱"],
    &["₦", "NGN"],
    &["₴", "UAH"],
    &["zł", "PLN"],
    &["Kč", "CZK"],
    &["HUF"],
    &["kr", "kr."],
    &["SEK"],
    &["NOK"],
    &["DKK"],
    &["ZAR"],
    &["AED"],
    &["SAR"],
    &["IDR", "Rp"],
    &["MYR"],
    &["ARS"],
    &["CLP"],
];

static USUAL_NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    CURRENCIES.iter().flat_map(|names| names.iter().map(|&name| (name, names[0]))).collect()
});

/// An amount without the currency at its start or end, and that currency's usual name.
pub(super) fn split_currency(text: &str) -> (&str, Option<&'static str>) {
    let start = text.find(|c: char| c.is_ascii_digit() || "+-( ".contains(c)).unwrap_or(0);
    let end = text.trim_end_matches(|c: char| !c.is_ascii_digit() && c != ')').len();
    // The point of `$.50` belongs to the amount, and that of `Rs.50` does not.
    let before_mark = text[..start].trim_end_matches(['.', ',']).len();
    let splits = [
        (&text[..start], &text[start..]),
        (&text[..before_mark], &text[before_mark..]),
        (text[end..].trim_start(), &text[..end]),
    ];
    for (name, amount) in splits.into_iter().filter(|(name, _)| !name.is_empty()) {
        if let Some(&usual) = USUAL_NAMES.get(name) {
            return (amount.trim_matches(' '), Some(usual));
        }
    }
    (text, None)
}
