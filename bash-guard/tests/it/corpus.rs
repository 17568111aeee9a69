//! Commands whose effects `tests/corpus/oracle.py` measured. `--nocapture` shows each file's score.

use std::collections::BTreeMap;
use std::fs;

use bash_guard::{Access, Verdict};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    command: String,
    expect: String,
    access: Option<String>,
    /// The analyzer is known to get it wrong. The test fails once it no longer does.
    #[serde(default)]
    missed: bool,
}

#[test]
fn every_command_gets_its_label() {
    let (mut total, mut wrong) = (0, Vec::new());
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus")).unwrap();
    for path in files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|e| e == "jsonl"))
    {
        let mut scores = BTreeMap::<String, (usize, usize)>::new();
        for line in fs::read_to_string(&path).unwrap().lines() {
            let case: Case = serde_json::from_str(line).unwrap();
            let report = crate::analyze(&case.command);
            let verdict = match case.expect.as_str() {
                "touch" => report.verdict == Verdict::Touch,
                "sweep" => report.verdict == Verdict::Sweep,
                "clear" => report.verdict <= Verdict::Unknown,
                _ => continue,
            };
            let mut checks = vec![(case.expect, verdict)];
            if case.access.as_deref() == Some("write") && verdict {
                let mut flagged = report.findings.iter().filter(|finding| finding.prefix.is_some());
                checks
                    .push(("write".into(), flagged.any(|finding| finding.access != Access::Read)));
            }
            for (label, right) in checks {
                wrong.extend(
                    (right == case.missed)
                        .then(|| format!("{label}, got {:?}: {:?}", report.verdict, case.command)),
                );
                let score = scores.entry(label).or_default();
                *score = (score.0 + usize::from(right), score.1 + 1);
            }
            total += 1;
        }
        println!("{}: {scores:?}", path.file_name().unwrap().display());
    }
    assert!(total > 400, "the corpus is missing");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
