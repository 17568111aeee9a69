//! A running `vfs call`, and the calls to give it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

pub(crate) struct Agent {
    child: Child,
    answers: Receiver<String>,
}

impl Agent {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.stderr(Stdio::inherit()).spawn().unwrap();
        let (sender, answers) = channel();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        Self { child, answers }
    }

    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        self.child.stdin.as_ref().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn send(&mut self, call: &Value) {
        self.send_bytes(format!("{call}\n").as_bytes());
    }

    #[track_caller]
    pub(crate) fn receive(&mut self) -> Value {
        let line = self.answers.recv_timeout(Duration::from_mins(5)).expect("an answer");
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    pub(crate) fn call(&mut self, call: &Value) -> Value {
        self.send(call);
        self.receive()
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub(crate) fn ok(&mut self, call: &Value) -> String {
        self.expect(call, false)
    }

    /// The text of a call that must fail.
    #[track_caller]
    pub(crate) fn fails(&mut self, call: &Value) -> String {
        self.expect(call, true)
    }

    #[track_caller]
    fn expect(&mut self, call: &Value, is_error: bool) -> String {
        let answer = self.call(call);
        assert_eq!(answer["is_error"], is_error, "{call} gave {answer}");
        answer["content"].as_str().unwrap().to_owned()
    }

    /// The most memory that it has held, in bytes.
    pub(crate) fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
        words.nth(1).unwrap().parse::<usize>().unwrap() << 10
    }

    /// Ends it with a signal, or else by closing its input.
    pub(crate) fn end(mut self, signal: Option<Signal>) -> ExitStatus {
        let input = self.child.stdin.take();
        match signal {
            Some(signal) => kill_process(Pid::from_child(&self.child), signal).unwrap(),
            None => drop(input),
        }
        self.child.wait().unwrap()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn read(path: &str) -> Value {
    json!({"name": "Read", "input": {"file_path": path}})
}

pub(crate) fn write(path: &str, content: &str) -> Value {
    json!({"name": "Write", "input": {"file_path": path, "content": content}})
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"name": "Edit", "input": {"file_path": path, "old_string": old, "new_string": new}})
}

pub(crate) fn bash(command: &str) -> Value {
    json!({"name": "Bash", "input": {"command": command}})
}

pub(crate) fn with_id(id: &str, mut call: Value) -> Value {
    call["id"] = id.into();
    call
}
