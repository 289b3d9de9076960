use serde_json::{Map, Value, json};

/// What a service answers.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Reply {
    command: Map<String, Value>,
    output: Option<Value>,
}

impl Reply {
    fn command(command: Value) -> Self {
        Self { command: command.as_object().cloned().unwrap_or_default(), output: None }
    }

    /// Writes nothing, and names no tags.
    pub fn empty() -> Self {
        Self::command(Value::Null)
    }

    /// An output, and no tags.
    pub fn value(output: Value) -> Self {
        Self::empty().with(output)
    }

    /// Takes the edges with these tags.
    pub fn route<T: Into<String>>(tags: impl IntoIterator<Item = T>) -> Self {
        Self::command(
            json!({"_cmd": "next_tags", "_next_filter": tags.into_iter().map(Into::into).collect::<Vec<String>>()}),
        )
    }

    /// Takes no edge, which parks the branch.
    pub fn stop() -> Self {
        Self::command(json!({"_cmd": "stop"}))
    }

    /// Fails the node, and is written to the context.
    pub fn error(message: impl std::fmt::Display) -> Self {
        Self::command(json!({"error": message.to_string()}))
    }

    /// Adds an output. Beside a route or a stop, one that is no object goes into the member `value`.
    /// Its own `_cmd` and `_next_filter` are dropped, so that echoed data cannot choose the route.
    pub fn with(self, output: Value) -> Self {
        Self { output: Some(output).filter(|_| !self.command.contains_key("error")), ..self }
    }

    /// The reply as it goes on the wire.
    pub fn into_text(self) -> String {
        let mut members = match self.output {
            Some(Value::Object(members)) => members,
            Some(other) if self.command.is_empty() => return other.to_string(),
            Some(other) => Map::from_iter([("value".to_owned(), other)]),
            None if self.command.is_empty() => return String::new(),
            None => Map::new(),
        };
        members.retain(|name, _| name != "_cmd" && name != "_next_filter");
        members.extend(self.command);
        Value::from(members).to_string()
    }
}
