//! Running commands.

use std::time::Duration;

use futures_util::future::select;

use super::Probe;
use crate::sandbox::JobState::{Exited, Running, Stopped, TimedOut};
use crate::sandbox::SandboxError::{NotDirectory, NotFound};
use crate::sandbox::{Command, JobId};

/// Starts descendants that leave the shell's family and session. All hold the pipe `held` open.
const FAMILY: &str = "mkfifo held; exec 9<>held
    sleep 600 &
    (sleep 600 &)
    (trap '' HUP INT TERM; sleep 600) &
    if command -v setsid >/dev/null; then (setsid env -i sleep 600 &); fi
    echo go; : >started";

/// Ends when no process holds that pipe.
const AWAIT_FAMILY: &str = "exec 8<>held 7<held 8>&-; cat <&7";

fn await_file(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.05; done")
}

/// The streams are interleaved in order or kept apart, and a signal gives 128 plus its number.
pub async fn a_command_reports_its_output_and_code(probe: &Probe) {
    let text = "echo one; echo two >&2; printf 'th\\0ree'; exit 7";
    let together = probe.run(probe.command(text)).await;
    assert_eq!((together.state, &*Probe::output(&together)), (Exited(7), "one\ntwo\nth\0ree"));
    assert_eq!((together.stdout.skipped, together.stdout.saved_at), (0, None));

    let instance = probe.instance();
    let apart = probe.run(Command { separate_stderr: true, ..probe.command(text) }).await;
    assert_eq!(Probe::output(&apart), "one\nth\0ree");
    assert_eq!([apart.stderr.head, apart.stderr.tail].concat(), b"two\n");

    for (text, code) in
        [("kill -9 $$", 137), ("kill $$", 143), ("exit 255", 255), ("if then", 2), ("", 0)]
    {
        assert_eq!(probe.run(probe.command(text)).await.state, Exited(code), "{text}");
    }
    assert!(instance.is_some() && instance == probe.instance());
    assert_eq!(probe.sh("echo \"$HOME\"").await, format!("{}\n", probe.home()));
}

/// If the directory is gone, nothing runs.
pub async fn a_command_starts_in_its_directory_and_reports_its_last(probe: &Probe) {
    probe.put("it's here/sub/f", "", None).await.unwrap();
    let inside = |path, text| Command { directory: probe.path(path), ..probe.command(text) };
    let report = probe.run(inside("it's here", "ls; cd sub; exit 3")).await;
    assert_eq!(Probe::output(&report), "sub\n");
    assert_eq!(report.directory, Some(probe.path("it's here/sub")));

    let text = format!(": >'{}'", probe.path("ran"));
    let refused = probe.spawn(inside("gone", &text), Probe::PATIENCE).await;
    assert_eq!(refused, Err(NotDirectory(probe.path("gone"))));
    assert_eq!(probe.get("ran").await, Err(NotFound));
}

/// A command that reads does not wait, and does not eat its own text.
pub async fn input_is_empty(probe: &Probe) {
    assert_eq!(probe.sh("wc -l\ncat\necho after").await, "0\nafter\n");
}

/// That is more than a command line holds.
pub async fn a_command_may_be_a_megabyte_long(probe: &Probe) {
    let lines = "it's a \"line\" $x \\\n".repeat(55_000);
    probe.sh(&format!("cat >f <<'END'\n{lines}END")).await;
    assert!(probe.get("f").await.unwrap() == lines);
}

/// Other commands start afresh.
pub async fn variables_are_kept_only_by_name(probe: &Probe) {
    let [one, other] = [(); 2].map(|()| Some(probe.command("").job));
    let with =
        |name: &Option<JobId>, text| Command { variables: name.clone(), ..probe.command(text) };
    probe.run(with(&one, "export KEPT='a b'")).await;
    probe.run(with(&None, "export KEPT=lost")).await;
    for (name, output) in [(one, "[a b]\n"), (other, "[]\n"), (None, "[]\n")] {
        assert_eq!(Probe::output(&probe.run(with(&name, "echo \"[$KEPT]\"")).await), output);
    }
}

/// Both ends and the exit code are kept, and the file tools can read the rest.
pub async fn a_flood_is_cut_and_saved(probe: &Probe) {
    let all: String = (1..=200_000).map(|n| format!("{n}\n")).collect();
    let command = Command { output_limit: 1000, ..probe.command("seq 1 200000; exit 3") };
    let report = probe.run(command).await;
    assert_eq!(report.state, Exited(3));
    assert_eq!(report.stdout.head, all[..500]);
    assert_eq!(report.stdout.tail, all[all.len() - 500..]);
    assert_eq!(report.stdout.skipped, all.len() as u64 - 1000);
    assert!(probe.get(report.stdout.saved_at.unwrap().as_str()).await.unwrap() == all);
}

/// The call does not wait for them, and they can still print.
pub async fn background_processes_outlive_the_call(probe: &Probe) {
    let late = format!("({}; seq 1 50000 && : >printed) & echo up", await_file("go"));
    assert_eq!(probe.sh(&late).await, "up\n");
    probe.put("go", "", None).await.unwrap();
    probe.await_file("printed").await;
}

/// What was printed before is kept.
pub async fn a_time_out_ends_every_descendant(probe: &Probe) {
    // A busy machine may need longer to start them all.
    for seconds in [1, 4, 16, 64] {
        let command = probe.command(&format!("rm -f held; {FAMILY}; sleep 600 | cat"));
        let report = probe.run(Command { timeout: Duration::from_secs(seconds), ..command }).await;
        assert_eq!(report.state, TimedOut);
        if probe.get("started").await.is_ok() {
            assert!(Probe::output(&report).starts_with("go\n"));
            probe.sh(AWAIT_FAMILY).await;
            return;
        }
    }
    panic!("the command never got going");
}

/// The sandbox keeps the time.
pub async fn a_time_out_needs_nobody_to_wait(probe: &Probe) {
    probe.sh("mkfifo held").await;
    let command = probe.command("exec 9<>held; : >started; sleep 600");
    let job = probe.start(Command { timeout: Duration::from_secs(2), ..command }).await;
    probe.sh(&format!("for _ in 1 2 3; do [ -e started ] || sleep 1; done; {AWAIT_FAMILY}")).await;
    assert_eq!(probe.collect(&job, 0, Probe::PATIENCE).await.unwrap().state, TimedOut);
}

/// Its descendants end with it, and its neighbour runs on.
pub async fn stopping_ends_one_command_only(probe: &Probe) {
    let neighbour = probe.start(probe.command(&await_file("go"))).await;
    let job = probe.start(probe.command(&format!("{FAMILY}; sleep 600"))).await;
    probe.await_file("started").await;
    probe.stop(&job).await.unwrap();
    assert_eq!(probe.collect(&job, 0, Probe::PATIENCE).await.unwrap().state, Stopped);
    probe.sh(&format!("{AWAIT_FAMILY}; : >go")).await;
    assert_eq!(probe.collect(&neighbour, 0, Probe::PATIENCE).await.unwrap().state, Exited(0));
}

/// Also what finished commands left behind. The workspace stays.
pub async fn closing_ends_everything(probe: &Probe) {
    probe.sh(FAMILY).await;
    probe.close().await.unwrap();
    probe.sh(&format!("[ -e started ] && {AWAIT_FAMILY}")).await;
}

/// While the command runs, and after.
pub async fn output_is_collected_from_an_offset(probe: &Probe) {
    let command = probe.command(&format!("echo one; {}; echo two; exit 4", await_file("go")));
    let job = command.job.clone();
    assert_eq!(probe.collect(&job, 0, Duration::ZERO).await, Err(NotFound));
    assert_eq!(probe.spawn(command, Duration::ZERO).await.unwrap().state, Running);
    Probe::until("the first line comes", || async {
        let report = probe.collect(&job, 0, Duration::ZERO).await.unwrap();
        assert_eq!(report.state, Running);
        Probe::output(&report) == "one\n"
    })
    .await;
    probe.put("go", "", None).await.unwrap();
    for (from, output) in [(4, "two\n"), (0, "one\ntwo\n"), (8, ""), (99, "")] {
        let report = probe.collect(&job, from, Probe::PATIENCE).await.unwrap();
        assert_eq!((report.state, &*Probe::output(&report)), (Exited(4), output));
    }
}

/// Its result can be collected later.
pub async fn a_command_outlives_its_future(probe: &Probe) {
    let command = probe.command(&format!(": >started; {}; echo done", await_file("go")));
    let job = command.job.clone();
    drop(
        select(probe.spawn(command, Probe::PATIENCE), Box::pin(probe.await_file("started"))).await,
    );
    probe.put("go", "", None).await.unwrap();
    let report = probe.collect(&job, 0, Probe::PATIENCE).await.unwrap();
    assert_eq!((report.state, &*Probe::output(&report)), (Exited(0), "done\n"));
}
