//! `run:` steps in GitHub workflows and composite actions.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use saphyr::{LoadableYamlNode, MarkedYaml as Yaml, SafelyIndex};

use super::{Source, expression, runs_shell, scalar};

pub(super) fn is_workflow_path(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with(".github/workflows"))
        || path.file_stem().is_some_and(|stem| stem == "action")
}

/// `None` for YAML that has neither jobs nor an action's `runs`.
pub(super) fn sources(file: &str) -> Result<Option<Vec<Source>>> {
    let documents = Yaml::load_from_str(file).map_err(|error| {
        let (line, column) = (error.marker().line(), error.marker().col() + 1);
        anyhow!("line {line}, column {column}: not valid YAML: {}", error.info())
    })?;
    let file = File::new(file);
    let mut found = None;
    for workflow in &documents {
        let jobs = entries(workflow.get("jobs")).map(|(_, job)| job);
        for job in jobs.chain(workflow.get("runs")) {
            let steps = job.get("steps").and_then(|steps| steps.data.as_sequence());
            let sources = steps.into_iter().flatten();
            let sources = sources.filter_map(|step| file.script(&Step { workflow, job, step }));
            found.get_or_insert_with(Vec::new).extend(sources);
        }
    }
    Ok(found)
}

fn entries<'a>(mapping: Option<&'a Yaml>) -> impl Iterator<Item = (&'a Yaml<'a>, &'a Yaml<'a>)> {
    mapping.and_then(|node| node.data.as_mapping()).into_iter().flatten()
}

/// A step, and what it inherits settings from.
struct Step<'a> {
    workflow: &'a Yaml<'a>,
    job: &'a Yaml<'a>,
    step: &'a Yaml<'a>,
}

impl<'a> Step<'a> {
    fn setting(&self, name: &str) -> Option<&'a Yaml<'a>> {
        let default = |scope: &'a Yaml| scope.get("defaults")?.get("run")?.get(name);
        self.step.get(name).or_else(|| default(self.job)).or_else(|| default(self.workflow))
    }

    /// Where an expression decides, the step may run in bash, and is checked.
    fn may_run_in_bash(&self) -> bool {
        match self.setting("shell").and_then(|shell| shell.data.as_str()) {
            Some(shell) => shell.contains(expression::OPEN) || runs_shell(shell),
            None => !self.runs_on_windows(),
        }
    }

    fn runs_on_windows(&self) -> bool {
        let Some(runner) = self.job.get("runs-on") else { return false };
        let labels = runner.get("labels").unwrap_or(runner);
        let labels = labels.data.as_sequence().map_or(std::slice::from_ref(labels), Vec::as_slice);
        let mut names = labels.iter().filter_map(|label| label.data.as_str());
        names.any(|name| name.to_lowercase().starts_with("windows"))
    }

    fn variables(&self) -> BTreeMap<&'a str, &'a Yaml<'a>> {
        let scopes = [self.workflow, self.job, self.step];
        let all = scopes.into_iter().flat_map(|scope| entries(scope.get("env")));
        all.filter_map(|(name, value)| Some((name.data.as_str()?, value))).collect()
    }
}

struct File<'a> {
    text: &'a str,
    /// The parser counts characters: this gives the byte at which each starts.
    offsets: Vec<usize>,
}

impl<'a> File<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offsets: text.char_indices().map(|(offset, _)| offset).collect() }
    }

    fn range(&self, node: &Yaml) -> Range<usize> {
        let byte = |index: usize| self.offsets.get(index).copied().unwrap_or(self.text.len());
        byte(node.span.start.index())..byte(node.span.end.index())
    }

    fn value(&self, node: &Yaml) -> Option<Source> {
        Some(scalar::locate(self.text, self.range(node), node.data.as_str()?))
    }

    /// The step's script, after commands that set its variables and its folder.
    fn script(&self, step: &Step) -> Option<Source> {
        let is_run = |(key, _): &(&Yaml, &Yaml)| key.data.as_str() == Some("run");
        let (key, run) = entries(Some(step.step)).find(is_run)?;
        let body = self.value(run).filter(|_| step.may_run_in_bash())?;

        let mut script = Source::default();
        for (name, value) in step.variables() {
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if is_name && body.text().contains(name) {
                self.prepend(&mut script, &format!("export {name}="), value, "\n");
            }
        }
        if let Some(folder) = step.setting("working-directory") {
            self.prepend(&mut script, "cd -- ", folder, " || exit\n");
        }
        expression::append_script(&mut script, &body);
        script.comments = self.comments(key, &body);
        Some(script)
    }

    /// Adds a command made of `node`'s value, on which its findings are then reported.
    fn prepend(&self, script: &mut Source, before: &str, node: &Yaml, after: &str) {
        let Some(value) = self.value(node) else { return };
        let command = format!("{before}{}{after}", expression::quote(value.text()));
        script.substitute(&command, value.in_file(&(0..value.text().trim_end().len())));
    }

    /// The YAML comments on the lines above `run:`, on its line, and after its value.
    fn comments(&self, key: &Yaml, body: &Source) -> Vec<String> {
        let value = body.in_file(&(0..body.text().trim_end().len()));
        let (key_range, column) = (self.range(key), key.span.start.col());
        let line_start = self.text[..key_range.start].rfind('\n').map_or(0, |at| at + 1);
        // A line that is indented further may be the end of another value.
        let is_comment = |line: &&str| {
            line.trim_start().starts_with('#') && line.len() - line.trim_start().len() <= column
        };
        let above = self.text[..line_start].lines().rev().take_while(is_comment);
        let before_value = self.text.get(key_range.end..value.start).unwrap_or_default().lines();
        let after_value = self.text[value.end..].lines().take(1);
        let beside = before_value.chain(after_value).filter_map(|rest| {
            let rest =
                rest.trim_start_matches(|c: char| ":|>+-\"' \t".contains(c) || c.is_ascii_digit());
            rest.starts_with('#').then_some(rest)
        });
        above.chain(beside).map(str::to_owned).collect()
    }
}
