from decimal import Decimal

import pytest
from pointsman import Rule, RuleError

RULE = "globalThis.calls = (globalThis.calls ?? 0) + 1; if (input.n == 7) throw Error('seven'); `${input.n * calls}`"


def test_each_scope_gets_its_own_tags_or_its_own_error_in_order():
    scopes = [{"n": n} for n in range(3000)]
    scopes[9] = {"n": {1, 2}}
    results = Rule.from_source(RULE).tags_batch(iter(scopes))
    failures = {n: (own.kind, own.message) for n, own in enumerate(results) if isinstance(own, RuleError)}
    assert failures == {
        7: ("exception", "Error: seven"),
        9: ("input", "the scope is not JSON at `$.n`: it has the type `set`"),
    }
    assert [own for own in results if isinstance(own, list)] == [[str(n)] for n in range(3000) if n not in failures]


def test_data_options_and_logs_hold_for_each_scope():
    lines = []
    rule = Rule.from_source("console.log(input); while (!input); [input + data, Date.now()]", on_log=lines.append)
    first, spun, last = rule.value_batch([1, 0, b"2"], 10, now="1970-01-01T00:00:01Z", limits={"fuel": 500_000})
    assert (first, spun.kind, spun.logs, last) == ([11, 1000], "fuel", ["0"], [12, 1000])
    assert lines == ["1", "0", "2"]
    exact = Decimal("0.10000000000000000001")
    assert Rule.from_source("tags := input.n", "rego").value_batch([{"n": exact}, {}]) == [exact, None]


@pytest.mark.parametrize("scopes", [{"n": 1}, '[{"n": 1}]', b"[1]"])
def test_what_is_no_list_of_scopes_is_refused(scopes):
    with pytest.raises(RuleError, match="must be a list"):
        Rule.from_source(RULE).tags_batch(scopes)
