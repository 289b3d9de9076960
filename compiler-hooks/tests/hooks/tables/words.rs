//! A table in its owner's own words: what is plain text, what is refused, and which field a heading finds.

use serde_json::json;

use super::{load, quoted, source, value};

#[test]
fn ordinary_text_needs_no_quotes() {
    let texts = "New York|A-100|R&D|AT&T|e-book|Tier 1|ISO 9001|3M|7-Eleven|2nd floor|B2B|Q1 2030|Trinidad and Tobago|Food & Beverage|\
        Congo (DRC)|St. John's|example.com|ann@example.com|Europe/Berlin|image/png|SW1A 1AA|00-950|2030-01|1.2.3|10:30|other|none|No|Missing|iPhone 15 Pro Max|non-EU|From UK|March|\
        Not applicable|No receipt|Non-profit|Over-the-counter|Under review|In progress|From Russia|Max Müller|Total loss|C++|C#|A+|\
        Wi-Fi|X-Ray|T-Shirt|en-US|US-CA|COVID-19|#FF0000|#1|Москва|東京|10 kΩ|Oregon|Notebook|Allianz|Andorra|INV-2030-001|10.0.0.1|\
        5 stars|4x4|24h|XL|Men's|on_hold|Level 2+|Coca-Cola|Hit and run|Then and now|https://example.com/a";
    let texts = Vec::from_iter(texts.split('|'));
    let rows = texts.iter().enumerate().map(|(place, text)| format!("{},t{place},{0}\n", quoted(text)));
    let rule = load(&source(&format!("v,then tags,then same\n{}", String::from_iter(rows))).unwrap());
    for (place, text) in texts.iter().enumerate() {
        assert_eq!(
            value(&rule, &json!({"v": text}).to_string()),
            Ok(json!({"tags": [format!("t{place}")], "same": text}))
        );
    }
}

#[test]
fn a_test_that_is_not_plainly_text_is_refused_with_what_to_write() {
    for (cells, why) in [
        (
            "over 2000|Under 18|at least 5|up to €50|more than 1.5|18 or more|65 and over|from 2030-01-01|2030-01-01 or later|max. 30|between 1 and 5|ab 100|18+|100以上",
            "write it like `> 30`",
        ),
        (
            "1 - 5|10 - 5|1—5|1~5|1 bis 5|0,5 - 2,5|1,001 - 5,000|$10-$20|1-5 kg|18-25 years|2031-01-01 to 2031-03-31",
            "write it like `[1..5]`",
        ),
        ("09:00-17:00|9am to 5pm|01000-01999|A-F|A100-A199|Mon-Fri|January to March", "range of codes or times"),
        (
            "otherwise|Else|any|ALL|Others|all countries|anything else|any country|n/a|(any)|?|--|*",
            "write `-` for that",
        ),
        ("9:30|10 am|10:00 PM", "is no time like 09:30"),
        ("B and above|at least BB", "looks like a comparison"),
        ("blank|(empty)|is null", "write `missing`"),
        ("not DE|not gold|!DE|except DE|all but DE|other than US", "write it like `not(DE, AT)`"),
        ("DE or AT|gold OR silver|DE and AT|DE/AT|DE AT|DE / AT|DE、AT|one of DE", "part its values with commas"),
        ("SW*|*@example.com|SW%|A?C|10xxx|starts with SW|contains gift|/^A/", "`=LEFT(postcode, 2)`"),
        ("5 kg|30 days|19,90 zł|PLN 20|5k|5 euros|10 percent", "number"),
        ("1.000|2.500|<= 9.999|[1.000..5.000)", "decimals or thousands"),
        ("order.total|order.limit|!= order.total", "write `=order."),
        (">= 18, < 65", "a comma means `or`"),
        ("# DE, AT|#DE|// DE", "starts like a note"),
        ("\u{410}T", "two alphabets"),
    ] {
        for cell in cells.split('|') {
            let error = source(&format!("v,order.total,then tags\n{},-,t", quoted(cell))).expect_err(cell).message;
            assert!(error.starts_with("`rates.csv`, cell A2: ") && error.contains(why), "{cell}: {error}");
        }
    }
}

#[test]
fn an_output_that_looks_like_a_sum_or_an_amount_is_refused() {
    let read = |cell: &str| source(&format!("order.total,then out\n-,{}", quoted(cell)));
    for cell in "order.total * 0.1|order.total|order.total-5|net + tax|price x 2|80% of amount|MIN(a, 120)|5*2|a+b|€5/night|$5 + 2%|80%, max 120|19,90 zł|100 kr|R$ 5|5,-|$-|12 EUR|5k|5 kg|1.000".split('|') {
        assert!(read(cell).expect_err(cell).message.contains("cell B2"), "{cell}");
    }
    for cell in "3-5 days|2 days|24/7|B2B/B2C|Over 500 - ask again|Food + drink|10% of claims are audited here|Call 0800 123|Then ask again|see policy (page 2)|n/a".split('|') {
        assert_eq!(value(&load(&read(cell).unwrap()), "{}").unwrap()["out"], cell);
    }
}

#[test]
fn a_row_or_a_column_that_is_no_rule_is_refused() {
    for (text, said) in [
        (
            "v,then tags,Notes\nDE,home,agreed in March\n-,abroad,",
            "cell C1: `Notes` looks like a heading for notes; write `# Notes`",
        ),
        ("v,then tags,Origin\nDE,home,agreed in March\n-,abroad,", "cell C1: `Origin` looks like a heading for notes"),
        ("Rule,v,then tags\n1,DE,home\n2,-,abroad", "cell A1: `Rule` looks like a heading for notes"),
        ("v,then tags,,,choices\na,hit,,,hit", "cell E1: `choices` stands apart"),
        ("v,then tags\na,x\n\nw,then tags\nb,y", "cell A4: `w` starts a second set of headings"),
        ("v,then fee\na,1\nb,2\nTotal,3", "cell A4: `Total` is in a row that looks like a sum"),
        ("v,then fee\na,1\nb,2\n,3", "cell B4: `3` is in a row that looks like a sum"),
        ("v,then tags,then fee\na,x,1\nSum,,7", "looks like a sum"),
        ("weight,then fee\nkg,EUR\n< 5,1", "cell A2: `kg` is in a row that looks like units"),
        ("v,then tags\na,x\n,ask sales about these", "looks like a note"),
        ("hit all\nv,then tags\na,x", "is no hit policy"),
        ("Hit policy: collect\nv,then tags\na,x", "is no hit policy"),
        ("hti: all\nv,then tags\na,x", "is no hit policy"),
        ("hit: all,hit: first\nv,then tags\na,x", "cell B1: `hit: first` is no hit policy"),
        ("v,then tags,# why\na,x,hit: all", "cell C2: `hit: all` is no hit policy"),
        ("w,w,then tags\n0,5,x", "cell A2: `0` and B2 ask one field for two values"),
        ("w from,w to,then tags\n5,0,x", "holds nothing"),
        ("w from,w to,then tags\n0,5,x\n5,more,y", "cell B3: `more` is under a heading for one end"),
        ("v,then tags\n> 5,x\nsome 3,y", "cell A3: `some 3` looks like a comparison"),
        ("v,then tags\ngold,x\nsilver,y\ngold/silver,z", "cell A4: `gold/silver` may be meant as a list"),
        ("v,then fee\na,5\nb,max 120", "cell B3: `max 120` is no plain number"),
        ("v,then wait\na,5\nb,30 days", "cell B3: `30 days` is no plain number"),
        ("v,then until\na,47664", "may be a date that lost its format"),
        ("V,THEN FEE\na,1", "cell B1: `THEN FEE` is all in capitals"),
        ("net + tax,then tags\n1,a", "start a formula with `=`"),
    ] {
        let error = source(text).expect_err(text).message;
        assert!(error.contains(said), "{text}: {error}");
    }
    source("v,then tags,$.Notes\nDE,home,agreed in March").unwrap();
}

#[test]
fn a_tag_in_a_second_spelling_is_refused_unless_it_is_in_quotes() {
    let read = |cell: &str| source(&format!("v,then tags\na,pay\nb,{}", quoted(cell)));
    for cell in ["PAY", "Pay", "pay.", "audit, Pay", "=IF(n > 1, \"Pay\", \"audit\")"] {
        let error = read(cell).expect_err(cell).message;
        assert!(error.contains("cell B3") && error.contains("nearly the same tag as B2"), "{cell}: {error}");
    }
    for (cell, tag) in [("\"PAY\"", "PAY"), ("pay", "pay"), ("Payroll", "Payroll")] {
        assert_eq!(load(&read(cell).unwrap()).tags_for(&json!({"v": "b"}), &()).unwrap(), [tag]);
    }
}

#[test]
fn a_heading_finds_its_field_and_may_be_one_end_of_a_range() {
    let text = "Hit list\nClaim.Cost Centre,Amount from,amount to,Day to,Age <,Ship to,Has receipt?,then tags\nR&D,0,100,2030-01-31,18,DE,Yes,fits\n";
    let rule = load(&source(text).unwrap());
    let scope = json!({"claim": {"costCentre": "R&D"}, "amount": 100, "day": "2030-01-31T23:59:59Z", "AGE": 17, "ship_to": "DE", "has-receipt": true});
    for (field, other, right) in [
        ("amount", json!(0), Ok("fits")),
        ("amount", json!(100.01), Ok("default")),
        ("day", json!("2030-02-01"), Ok("default")),
        ("AGE", json!(18), Ok("default")),
        ("Age", json!(18), Ok("default")),
        ("age", json!(1), Err("several fields of the scope could be `Age`")),
        (
            "claim",
            json!({}),
            Err("cell A3: row 3 compares `Claim.Cost Centre` as text, but it is missing; check the heading in A2"),
        ),
    ] {
        let mut scope = scope.clone();
        scope[field] = other;
        match (rule.tags_for(&scope, &()), right) {
            (Ok(tags), Ok(tag)) => assert_eq!(tags, [tag], "{scope}"),
            (Err(why), Err(said)) => assert!(why.message.contains(said), "{scope}: {why}"),
            (other, _) => panic!("{scope}: {other:?}"),
        }
    }
}

#[test]
fn a_word_that_may_be_meant_for_more_than_itself_fails_where_that_matters() {
    let tags = |cells: &str, given: &str| {
        let rows = cells.split('|').map(|cell| format!("{cell},{cell}\n"));
        let tags = load(&source(&format!("v,then tags\n{}", String::from_iter(rows))).unwrap())
            .tags_for(&json!({"v": given}), &());
        tags.map_or_else(|why| why.message, |tags| tags.concat())
    };
    assert_eq!(
        [tags("meal|other", "other"), tags("other|meal", "gift"), tags("default|meal", "meal")],
        ["other", "default", "meal"]
    );
    for cells in ["meal|Other", "meal|default|taxi"] {
        assert!(tags(cells, "gift").contains("cell A3: this cell may be meant for any value"), "{cells}");
    }
    assert!(tags("February|weekends", "2030-02-02").contains("as text, but it is a date"));
}

#[test]
fn a_missing_field_belongs_to_the_cell_that_says_so() {
    let rule = load(
        &source("country,age,then tags\nnot(US),-,ship\n-,< 18,young\nMissing,missing,ask\n-,unknown,wait\n-,-,block")
            .unwrap(),
    );
    let tags = |scope| rule.tags_for(&scope, &()).map(|tags| tags.concat()).ok();
    let scopes = [
        json!({"country": "DE"}),
        json!({}),
        json!({"age": 3}),
        json!({"age": "unknown"}),
        json!({"age": "old"}),
        json!({"country": null}),
    ];
    assert_eq!(
        scopes.map(tags),
        [Some("ship"), Some("ask"), Some("young"), Some("wait"), None, None].map(|own| own.map(str::to_owned))
    );
}
