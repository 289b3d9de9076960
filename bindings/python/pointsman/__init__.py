"""A rule engine whose rules nobody has to trust.

    rule = pointsman.Rule.load("gate.wasm")
    rule.tags({"total": 900}, {"limit": 500})  # ["review"]
    pointsman.Flow.load("order.flow.json").run(context)

Calls let go of the GIL. Rules and flows may be shared between threads, and used after a fork.
"""

from . import author
from ._errors import Place, RuleError
from ._flow import Flow, Run
from ._native import VERSION as __version__
from ._options import Limits
from ._rule import Evaluation, Rule
from ._services import Reply, Request

__all__ = [
    "Evaluation",
    "Flow",
    "Limits",
    "Place",
    "Reply",
    "Request",
    "Rule",
    "RuleError",
    "Run",
    "__version__",
    "author",
]
