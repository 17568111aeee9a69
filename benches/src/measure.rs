//! Clocks, and the figures that they give.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::json;

pub(crate) const MOST_SAMPLES: usize = 1000;
const FEWEST_SAMPLES: usize = 4;

/// A table of the report, and how long to sample each of its cells.
#[derive(Clone, Copy)]
pub(crate) struct Table(pub(crate) &'static str, pub(crate) Duration);

impl Table {
    pub(crate) fn put(self, row: &str, column: &str, value: f64, unit: &str) {
        let table = self.0;
        println!(
            "{}",
            json!({"table": table, "row": row, "column": column, "value": value, "unit": unit})
        );
    }

    /// Reports the median time of `operation(step)`.
    pub(crate) async fn time<T>(
        self,
        row: &str,
        column: &str,
        mut operation: impl AsyncFnMut(usize) -> Result<T>,
    ) -> Result<()> {
        self.compare(row, [column], async |step| Ok([timed(operation(step)).await?])).await
    }

    /// Reports the medians of times that are taken in turns, so that noise hits all alike.
    /// The first tenth of the samples, and at least one, is a warm-up.
    pub(crate) async fn compare<const N: usize>(
        self,
        row: &str,
        columns: [&str; N],
        mut sample: impl AsyncFnMut(usize) -> Result<[Duration; N]>,
    ) -> Result<()> {
        let (started, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < FEWEST_SAMPLES
            || samples.len() < MOST_SAMPLES && started.elapsed() < self.1
        {
            let times = sample(samples.len()).await;
            samples.push(times.with_context(|| format!("{row}, {columns:?}"))?);
        }
        let mut samples = samples.split_off(samples.len().div_ceil(10));
        for (index, column) in columns.into_iter().enumerate() {
            samples.sort_by_key(|times| times[index]);
            self.put_time(row, column, samples[samples.len() / 2][index]);
        }
        Ok(())
    }

    pub(crate) fn put_time(self, row: &str, column: &str, time: Duration) {
        self.put(row, column, time.as_secs_f64() * 1e6, "µs");
    }

    /// Reports the operations a second of clients that each do `steps` of them at the same time.
    pub(crate) async fn rate<C, T>(
        self,
        (row, column): (&str, &str),
        clients: &mut [C],
        steps: usize,
        operation: impl AsyncFn(&mut C, usize, usize) -> Result<T>,
    ) -> Result<()> {
        let total = clients.len() * steps;
        let work = clients.iter_mut().enumerate().map(async |(index, client)| {
            for step in 0..steps {
                operation(client, index, step).await?;
            }
            anyhow::Ok(())
        });
        let time = timed(try_join_all(work)).await.with_context(|| format!("{row}, {column}"))?;
        self.put(row, column, total as f64 / time.as_secs_f64(), "/s");
        Ok(())
    }
}

pub(crate) async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<Duration> {
    let started = Instant::now();
    let answer = work.await?;
    let time = started.elapsed();
    drop(answer);
    Ok(time)
}

/// What a program prints, given this input. It must succeed.
pub(crate) async fn output(command: &mut Command, input: &str) -> Result<String> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawned.spawn().with_context(|| format!("{:?}", command.get_program()))?;
    // A program that needs no input may have ended already.
    let _ = child.stdin.take().context("no input")?.write_all(input.as_bytes());
    let done = child.wait_with_output()?;
    ensure!(done.status.success(), "{}: {}", done.status, String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?)
}

/// Passes an answer on if it holds `part`.
pub(crate) fn holding(answer: String, part: &str) -> Result<String> {
    ensure!(answer.contains(part), "expected {part:?} in {answer:.600}");
    Ok(answer)
}

/// Passes an answer on if it names this many of the workload's files.
pub(crate) fn naming(answer: String, files: usize) -> Result<String> {
    let named = answer.lines().filter(|line| line.ends_with(".md")).count();
    ensure!(named == files, "expected {files} files, not {named}, in {answer:.600}");
    Ok(answer)
}
