"""Makes formulas whose parts are of the kinds that their functions expect, and scopes for them."""

import datetime
import random
import re
from typing import Any

KINDS = ["meal", "travel", "hotel", "Gift card"]
RATES: list[list[str | float]] = [[0, "meal", 0.8], [50, "travel", 1], [200.5, "hotel", 0.75], [1000, "other", 0.125]]

# In each form, a word in braces stands for a part of that kind. Some functions are marked as a workbook marks them.
LEAVES = {
    "n": ["amount", "rate", "count_", "debt", "{decimal}", "{decimal}", "{small}", "{small}%", "Rates!$C$3"],
    "t": ["kind", "name", '"meal"', '"Hotel"', '"a b  c "', '"é-1"', '""'],
    "b": ["receipt", "TRUE", "FALSE"],
    "d": ["paid_on", "filed_on", "DATE(2031,{small},{small})", "DATE(2032,2,29)", "DATE(2030,{signed},31)"],
}
FORMS = {
    "n": """
        {n}+{n} | {n}-{n} | {n}*{n} | {n}/{n} | ({n}+{n})*{n} | {n}-({n}-{n}) | -{n} | ({n})^{power} | -{small}^2 | ({n})% | {n}*({b})
        ROUND({n},{places}) | ROUNDUP({n},{places}) | ROUNDDOWN({n},{places}) | TRUNC({n},{places}) | INT({n}) | ABS({n}) | SIGN({n})
        MROUND(ABS({n}),{step}) | CEILING({n},{step}) | FLOOR({n},{step}) | _xlfn.CEILING.MATH({n},{step},{bit}) | _xlfn.FLOOR.MATH({n})
        _xlfn.FLOOR.MATH({n},{step},{bit}) | MOD({n},{step}) | MOD({signed},-{step}) | QUOTIENT({n},{step}) | POWER({n},2) | SQRT({n})
        LN({n}) | LOG10({n}) | EXP(rate) | PMT(rate/12,{small}*12,amount) | PMT(rate,{small},amount,debt,1) | ABS({n})^0.5
        MIN({n},{n}) | MAX({n},{n},{list}) | SUM({list},{n}) | AVERAGE({list}) | MEDIAN({list},{n}) | PRODUCT({n},{n}) | MIN({list})
        LARGE({list},{small}) | SMALL({list},{small}) | COUNT({list}) | COUNTA(lines.kind) | ROWS({list}) | SUM(Rates!A:C)
        SUMPRODUCT(lines.price,lines.units) | SUMPRODUCT((lines.kind={t})*lines.price) | SUMPRODUCT(--(lines.price>{n}),lines.units)
        COUNTIF({list},{order}) | COUNTIF(lines.kind,{pattern}) | _xlfn.MAXIFS({list},lines.kind,{pattern}) | SUMIF({list},{order})
        SUMIF(lines.kind,{pattern},{list}) | SUMIFS({list},lines.kind,{pattern},lines.units,{order}) | AVERAGEIF({list},{order})
        COUNTIFS(lines.kind,{pattern},{list},{order}) | _xlfn.MINIFS({list},lines.units,{order}) | AVERAGEIFS({list},lines.kind,{pattern})
        IF({b},{n},{n}) | _xlfn.IFS({b},{n},{b},{n}) | _xlfn.SWITCH(kind,"meal",{n},"hotel",{n},{n}) | CHOOSE(count_,{n},{n},{n})
        IFERROR({n}/count_,{n}) | _xlfn.IFNA(VLOOKUP({t},Rates!$B$1:$C$4,2,FALSE),{n}) | VLOOKUP({n},Rates!$A$1:$C$4,3) | LEN({t})
        MATCH({n},Rates!$A$1:$A$4) | MATCH({t},lines.kind,0) | INDEX({list},{small}) | INDEX(Rates!$A$1:$C$4,count_+1,3)
        LOOKUP({n},{{0,10,100}},{{1,2.5,4}}) | HLOOKUP({n},{{0,10,100;1,2.5,4}},2) | MATCH({n},{{100,10,0}},-1) | VALUE("{decimal}")
        FIND("a",{t}) | SEARCH("E?",{t}) | SEARCH("l",{t},2) | YEAR({d}) | MONTH({d}) | DAY({d}) | WEEKDAY({d}) | WEEKDAY({d},{week})
        _xlfn.ISOWEEKNUM({d}) | _xlfn.DAYS({d},{d}) | (({d})-({d})) | DATEDIF({d},{d},{unit}) | NETWORKDAYS({d},{d})
        NETWORKDAYS({d},{d},lines.bought_on) | HOUR({d}+rate) | MINUTE(TIME({small},{small}*7,0))
        SECOND(TIME(1,2,{small})) | WEEKNUM({d},21) | YEARFRAC({d},{d}) | YEARFRAC({d},{d},count_) | YEARFRAC(EOMONTH({d},0),EOMONTH({d},0))
    """,
    "t": """
        {t}&{t} | {t}&{small} | {t}&ROUND({n},2) | CONCATENATE({t},"/",{t}) | _xlfn.CONCAT(lines.kind,{t}) | UPPER({t}) | LOWER({t})
        _xlfn.TEXTJOIN(", ",TRUE,{t},lines.kind) | PROPER({t}) | TRIM({t}) | LEFT({t}) | LEFT({t},{small}) | RIGHT({t},{small})
        MID({t},{small},{small}) | SUBSTITUTE({t},"a",{t}) | SUBSTITUTE({t},"e","E",{power}) | REPLACE({t},{small},2,{t}) | REPT({t},count_)
        TEXT({n},{digits}) | TEXT({d},{calendar}) | FIXED({n},{places}) | IF({b},{t},{t}) | INDEX(lines.kind,{small})
        VLOOKUP({n},Rates!$A$1:$C$4,2,TRUE) | INDEX(Rates!$B$1:$B$4,MATCH({n},Rates!$A$1:$A$4,1))
    """,
    "b": """
        ({n}{sign}{n}) | ({d}{sign}{d}) | ({t}={t}) | ({t}<>{t}) | AND({b},{b}) | OR({b},{b},{b}) | NOT({b}) | _xlfn.XOR({b},{b})
        EXACT({t},{t}) | ISNUMBER(SEARCH("a",{t})) | ISTEXT({t}) | ISERROR({n}) | ISEVEN({n}) | ISODD(count_) | ISBLANK(amount)
        ISNA(MATCH(kind,lines.kind,0))
    """,
    "d": """
        ({d}+{small}) | ({d}-count_) | EDATE({d},{signed}) | EOMONTH({d},{signed}) | WORKDAY({d},{signed}) | MAX({d},{d})
        WORKDAY({d},{signed}*3,lines.bought_on) | MIN(lines.bought_on) | DATE(YEAR({d}),MONTH({d})+{signed},1) | IF({b},{d},{d})
    """,
}
CHOICES = {
    "list": ["lines.price", "lines.units"],
    "order": ['">2"', '"<=3"', '"<>1"', "2", '">"&count_', '">="&ROUND(amount/10,1)'],
    "pattern": ['"meal"', '"<>meal"', '"*e*"', '"?otel"', '"HOTEL"', "kind"],
    "sign": ["<", "<=", "=", "<>", ">", ">="],
    "places": ["-1", "0", "1", "2", "2", "3"],
    "step": ["0.05", "0.25", "1", "5", "7", "100"],
    "power": ["1", "2", "3"],
    "bit": ["0", "1"],
    "week": ["1", "2", "3", "12", "16"],
    "unit": ['"Y"', '"M"', '"D"', '"YM"'],
    "digits": ['"0"', '"0.00"', '"#,##0.00"', '"0.0%"', '"00000"', '"$#,##0"', '"0.0#"'],
    "calendar": ['"yyyy-mm-dd"', '"d mmm yyyy"', '"dddd"', '"dd.mm.yy"', '"mmmm d, yyyy"'],
}


def sample_scope(chance: random.Random) -> dict[str, Any]:
    def day() -> str:
        return str(datetime.date(2030, 6, 1) + datetime.timedelta(chance.randrange(900)))

    def line() -> dict[str, Any]:
        price = chance.randrange(1, 30_000) / 100
        return {"price": price, "units": chance.randint(1, 5), "kind": chance.choice(KINDS), "bought_on": day()}

    return {
        "amount": chance.randrange(1, 300_000) / 100,
        "rate": chance.randrange(1, 200) / 1000,
        "count_": chance.randint(0, 4),
        "debt": -chance.randrange(1, 9_000) / 10,
        "kind": chance.choice(KINDS),
        "name": chance.choice(["Zoë o'Neil", "ACME  ltd.", "van der Berg"]),
        "receipt": chance.random() < 0.5,
        "paid_on": day(),
        "filed_on": day(),
        "lines": [line() for _ in range(chance.randint(2, 9))],
    }


class Grammar:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance

    def any(self) -> str:
        return self.part(self.chance.choice("nnnnnttbd"), self.chance.randint(1, 3))

    def part(self, kind: str, depth: int) -> str:
        chance = self.chance
        if kind in CHOICES:
            return chance.choice(CHOICES[kind])
        if kind not in FORMS:
            numbers = {
                "small": chance.randint(1, 9),
                "signed": chance.randint(-14, 14),
                "decimal": chance.randrange(50_000) / 100,
            }
            return str(numbers[kind])
        forms = [form.strip() for form in re.split(r" \| |\n", FORMS[kind].strip())]
        form = chance.choice(forms if depth > 0 else LEAVES[kind])
        filled = re.sub(r"\{([a-z]+)\}", lambda found: self.part(found[1], chance.randint(0, max(depth - 1, 0))), form)
        return filled.replace("{{", "{").replace("}}", "}")
