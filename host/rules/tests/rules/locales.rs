//! What `Intl` lacks is refused. What it has is compared with Node by the end-to-end tests.

use pointsman_rules::{Call, ErrorKind, Source};

use crate::{js, tags};

#[test]
fn a_locale_or_an_option_that_we_lack_throws() {
    for (call, cause) in [
        ("new Date(0).toLocaleString('de-DE')", "locale `de-DE`"),
        ("new Date(0).toLocaleDateString(['fr', 'en-US'])", "locale `fr`"),
        ("new Date(0).toLocaleTimeString('en-US-u-ca-hebrew')", "locale `en-US-u-ca-hebrew`"),
        ("new Date(0).toLocaleString('en-US', {timeZone: 'Mars/Olympus'})", "`Mars/Olympus` is no IANA name"),
        ("new Date(0).toLocaleString('en-US', {timezone: 'Asia/Tokyo'})", "did you mean `timeZone`?"),
        ("new Date(0).toLocaleString('en-US', Object.create({calendar: 'hebrew'}))", "`calendar` cannot be `hebrew`"),
        ("new Date(0).toLocaleString('en-US', {numberingSystem: 'arab'})", "`numberingSystem` cannot be `arab`"),
        ("new Date(0).toLocaleString('en-US', {dayPeriod: 'long'})", "`dayPeriod` is not available"),
        ("new Date(0).toLocaleString('en-US', {timeZoneName: 'longGeneric'})", "cannot be `longGeneric`"),
        ("new Date(0).toLocaleString({timeZone: 'Asia/Tokyo'})", "locale `[object Object]`"),
        ("new Date(8e15).toLocaleString()", "a year past 9999"),
        ("new Intl.DateTimeFormat('en').format(NaN)", "Invalid time value"),
        ("(1.5).toLocaleString('de')", "locale `de`"),
        ("(1.5).toLocaleString('en', {style: 'currency', currency: 'EUR'})", "`currency` is not available"),
        ("(1.5).toLocaleString('en', {maximumSignificantDigits: 1})", "is not available"),
        ("(1n).toLocaleString('hi-IN')", "locale `hi-IN`"),
        ("[].toLocaleString('de')", "locale `de`"),
        ("new Uint8Array(1).toLocaleString('en', {notation: 'compact'})", "cannot be `compact`"),
        ("'I'.toLocaleLowerCase('tr')", "locale `tr`"),
        ("'i'.toLocaleUpperCase('tr')", "locale `tr`"),
        ("'ä'.localeCompare('z', 'sv')", "locale `sv`"),
        ("'a'.localeCompare('b', 'en', {ignorePunctuation: true})", "`ignorePunctuation` cannot be `true`"),
        ("'я'.localeCompare('b', 'en')", "the order of `я`"),
    ] {
        let error = tags(&Source::javascript(&format!("1;\n{call}")), "{}").unwrap_err();
        assert!(error.kind == ErrorKind::Exception && error.message.contains(cause), "{call}: {error}");
        assert_eq!(error.place.unwrap().line, Some(2), "{call}");
    }
}

#[test]
fn a_comparison_that_asks_for_nothing_never_throws() {
    let rule = Source::javascript("['я', 'B', '字', 'a', 'é', 'Б'].sort((a, b) => a.localeCompare(b))");
    assert_eq!(tags(&rule, "{}").unwrap(), ["a", "B", "é", "Б", "я", "字"]);
}

#[test]
fn the_zones_are_those_of_2026() {
    let rule = "new Date('2027-01-15T12:00:00Z').toLocaleTimeString('en-GB', {timeZone: 'America/Vancouver'})";
    assert_eq!(tags(&Source::javascript(rule), "{}").unwrap(), ["05:00:00"]);
}

#[test]
fn a_rule_that_uses_no_zone_pays_for_none() {
    let evaluation = js("input.total > 500").tags(&Call::new(r#"{"total": 900}"#));
    assert!(evaluation.memory <= 43 << 16 && evaluation.fuel < 15_000, "{evaluation:?}");
}
