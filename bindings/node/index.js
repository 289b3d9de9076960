const { author } = require("./lib/author.js");
const { RuleError } = require("./lib/errors.js");
const { Flow } = require("./lib/flow.js");
const { Rule } = require("./lib/rule.js");
const { Reply } = require("./lib/services.js");

module.exports = { Flow, Reply, Rule, RuleError, author };
