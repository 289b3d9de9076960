use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use pointsman::record::Recorder;
use pointsman::{FlowFiles, Mocks, Settings, Spelling, Topic, Value, fresh_settings, parse_instant};
use serde::Deserialize;
use serde_json::Map;

use crate::options::{self, GivenLimits, PaletteOptions, SandboxOptions};
use crate::reading::take_files;
use crate::{Failure, Run};

/// A loaded flow.
pub struct Flow {
    flow: pointsman::Flow,
    limits: GivenLimits,
    spelling: Spelling,
    mocks: Mocks,
    recorder: Option<Arc<Recorder>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LoadOptions {
    flows: Vec<PathBuf>,
    /// A file's path, or what such a file holds.
    mocks: Value,
    record: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RunOptions {
    /// The topics that the application's functions answer.
    services: Vec<Topic>,
    start: Vec<String>,
    now: Option<String>,
    seed: Option<u64>,
    meta: BTreeMap<String, String>,
    #[serde(alias = "stopOnError")]
    stop_on_error: bool,
    /// The header of a parked run.
    resume: Option<Map<String, Value>>,
    /// Whether the caller wants each event.
    events: bool,
}

impl Flow {
    /// Loads a flow. `options` is a JSON object.
    pub fn load(path: &Path, options: &str, spelling: Spelling) -> Result<Self, Failure> {
        let (given, options) = SandboxOptions::take(options)?;
        let (files, options) = take_files(&options)?;
        let (compiler, options) = PaletteOptions::compiler(&options, &files, spelling)?;
        let LoadOptions { flows, mocks, record } = options::parse(&options)?;
        let sandbox = given.start(spelling)?;
        let files = FlowFiles::read_from(&files, &[vec![path.to_owned()], flows].concat(), &compiler)?;
        let flow = pointsman::Flow::from_files(files, &sandbox)?;
        let mocks = match mocks {
            Value::Null => Mocks::default(),
            Value::String(path) => Mocks::read(Path::new(&path))?,
            given => Mocks::try_from(given).map_err(|why| Failure::input(format!("in the mocks, {why}")))?,
        };
        let recorder = record.map(|path| Recorder::open(&path, &sandbox)).transpose()?.map(Arc::new);
        Ok(Self { flow, limits: given.limits, spelling, mocks, recorder })
    }

    /// Sets a run up. The context and the options are JSON.
    pub fn start(&self, context: &str, options: &str) -> Result<Run, Failure> {
        let context =
            serde_json::from_str(context).map_err(|why| Failure::input(format!("the context is not JSON: {why}")))?;
        let options: RunOptions = options::parse(options)?;
        let mut ready = self.flow.start(context, self.settings(&options)?)?;
        if let Some(recorder) = &self.recorder {
            self.flow.record(&mut ready, recorder)?;
        }
        let flow_id = ready.plan().id().to_owned();
        Ok(Run::new(ready.in_process(options.services, &self.mocks), flow_id, self.recorder.clone(), options.events))
    }

    fn settings(&self, options: &RunOptions) -> Result<Settings, Failure> {
        let mut settings = self.limits.on_runs(fresh_settings(), self.spelling);
        settings.starts.clone_from(&options.start);
        settings.meta.clone_from(&options.meta);
        settings.stop_on_error = options.stop_on_error;
        settings.seed = options.seed.unwrap_or(settings.seed);
        if let Some(now) = &options.now {
            let since_1970 = parse_instant(now)?.duration_since(SystemTime::UNIX_EPOCH).map_err(Failure::input)?;
            settings.instant = since_1970.as_nanos().try_into().map_err(Failure::input)?;
        }
        if let Some(header) = &options.resume {
            let schedule = header.get("_sched").filter(|_| !options.start.is_empty());
            let why = "`resume` takes the `header` of a parked run, and `start` names the parked node's successors";
            settings.resume = Some(schedule.ok_or_else(|| Failure::input(why))?.clone());
            settings.header.clone_from(header);
        }
        Ok(settings)
    }
}
