// `input` is the node's scope, and `data` its settings. The last expression is the tag to follow.
input.total > data.limit ? "review" : "ship";
