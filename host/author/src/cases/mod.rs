//! The cases of a rule's or a flow's test file, for someone who does not edit that as text.

mod file;
mod flows;
mod text;

use std::path::PathBuf;
use std::time::SystemTime;

use pointsman_base::{Error, json, room};
use pointsman_rules::{Call, Files, ReadOptions, Rule, parse_instant};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Draft, Operation, Workbench};
use file::TestFile;

/// List the cases of a rule's or a flow's test file, after any changes
///
/// A case that is added or accepted expects what the rule gives now. The file keeps its comments and its layout.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct EditCases {
    /// The rule's files, or a flow and those that it calls. They may be left out if there is one rule.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// How the rule is read.
    pub options: ReadOptions,
    /// A case of a rule to add. If its name is taken, a number is put after that.
    pub add: Option<ListedCase>,
    /// A case to add just as it is, such as that of a run's `drawing`. If its name is taken, a number is put after that.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub keep: Option<Map<String, Value>>,
    /// The names of the cases that are to expect what the rule gives now.
    pub accept: Vec<String>,
    /// The names of the cases to remove.
    pub remove: Vec<String>,
}

/// What one case gives its rule.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListedCase {
    /// Its name.
    pub name: String,
    /// What the rule sees as `input`, or a flow's first context.
    pub scope: Value,
    /// What the rule sees as `data`.
    pub data: Option<Value>,
    /// Where the rule's clock stands. A case that is added without it keeps the present.
    pub now: Option<String>,
    /// A flow's mocks, with those of its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub mocks: Option<Value>,
}

/// A rule's test file after some changes.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Cases {
    /// The name of the test file.
    pub file: String,
    /// That file, unless it has no cases.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub files: Files,
    /// Its cases.
    pub cases: Vec<ListedCase>,
}

/// What a case would have to expect of a rule. It keeps to tags or to a value if it has expected one of those.
fn outcome(rule: &Rule, file: &TestFile, case: &Value) -> Result<(&'static str, Value), Error> {
    let given = listed(file, case);
    let (scope, data) = (given.scope.to_string(), given.data.unwrap_or(json!({})).to_string());
    let now = given.now.as_deref().map_or_else(|| Ok(SystemTime::now()), parse_instant)?;
    let call = Call::new(&scope).data(&data).seed(case["seed"].as_u64().unwrap_or(0)).instant(now);
    let (tags, value) = (rule.tags(&call), rule.value(&call));
    room::spend(tags.fuel + value.fuel)?;
    let value = match value.outcome {
        Ok(value) => Ok(value.map(|text| json::parse::<Value>(&text)).transpose()?),
        Err(why) => Err(why),
    };
    let says_more = |tags: &[String]| {
        let bare = [json!(tags), json!({"tags": tags}), json!(tags.first())];
        value.as_ref().is_ok_and(|own| own.as_ref().is_some_and(|own| !bare.contains(own)))
    };
    Ok(match (tags.outcome, &value) {
        (Ok(tags), _) if case.get("tags").is_some() || case.get("value").is_none() && !says_more(&tags) => {
            ("tags", json!(tags))
        }
        (_, Ok(Some(value))) => ("value", value.clone()),
        (_, Ok(None)) => ("undefined", json!(true)),
        (_, Err(why)) => ("error", json!(why.kind)),
    })
}

fn listed(file: &TestFile, case: &Value) -> ListedCase {
    let inherited = |key: &str| case.get(key).or(file.document().get(key)).filter(|own| !own.is_null());
    ListedCase {
        name: case["name"].as_str().map_or_else(|| case["name"].to_string(), str::to_owned),
        scope: case.get("scope").or(case.get("context")).cloned().unwrap_or(json!({})),
        data: inherited("data").cloned(),
        now: inherited("now").and_then(Value::as_str).map(str::to_owned),
        mocks: inherited("mocks").map(|_| {
            let section = |name: &str| {
                let both = [file.document(), case].into_iter().filter_map(|own| own["mocks"][name].as_object());
                Map::from_iter(both.flatten().map(|(subject, answers)| (subject.clone(), answers.clone())))
            };
            json!({"services": section("services"), "plugins": section("plugins")})
        }),
    }
}

impl Operation for EditCases {
    const NAME: &str = "cases";
    type Output = Cases;

    fn run(&self, bench: &Workbench) -> Result<Cases, Error> {
        let paths = bench.subject_at_hand(&self.paths, &self.options)?;
        let mut file = TestFile::of(&bench.files, &paths, &self.options)?;
        let place_of = |file: &TestFile, name: &str| file.cases().iter().position(|own| listed(file, own).name == name);
        let known = |file: &TestFile, name: &String| {
            place_of(file, name).ok_or_else(|| Error::input(format!("there is no case `{}`", json::excerpt(name))))
        };
        for name in &self.remove {
            file.remove(known(&file, name)?)?;
        }
        let free_name = |file: &TestFile, name: &str| {
            let mut names = [name.to_owned()].into_iter().chain((2..).map(|count| format!("{name} ({count})")));
            names.find(|name| place_of(file, name).is_none())
        };
        if let Some(mut case) = self.keep.clone() {
            let name = free_name(&file, case.get("name").and_then(Value::as_str).unwrap_or("A case"));
            case.insert("name".to_owned(), json!(name));
            file.name_called_flows()?;
            file.add(&file::members_of(&case))?;
        }
        if Draft::is_flow(&paths[..1]) {
            if self.add.is_some() {
                return Err(Error::input("`add` is for a rule; give a flow's whole case as `keep`"));
            }
            for name in &self.accept {
                let place = known(&file, name)?;
                file.name_called_flows()?;
                file.replace(place, &flows::as_it_goes(bench, &file, place)?)?;
            }
        } else if self.add.is_some() || !self.accept.is_empty() {
            let rule = bench.sandbox.load_code(&bench.read_rule(&paths, &self.options)?)?;
            for name in &self.accept {
                let place = known(&file, name)?;
                file.expect(place, outcome(&rule, &file, &file.cases()[place])?)?;
            }
            if let Some(ListedCase { name, scope, data, now, .. }) = &self.add {
                let name = free_name(&file, name);
                let now =
                    now.clone().unwrap_or_else(|| humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
                let mut case = vec![("name", json!(name)), ("scope", scope.clone()), ("now", json!(now))];
                // The file's own `data` was not there when the case was tried.
                let data = data.clone().or(file.document().get("data").map(|_| json!({})));
                case.extend(data.map(|data| ("data", data)));
                case.push(outcome(&rule, &file, &file::as_object(&case))?);
                file.add(&case)?;
            }
        }
        let cases = file.cases().iter().map(|case| listed(&file, case)).collect();
        Ok(Cases { file: file.name(), files: file.into_files()?, cases })
    }
}
