//! No message shows a password.

use crate::support::*;

#[track_caller]
fn assert_keeps_the_secret(world: &World, arguments: &str) {
    let output = feed(&mut world.command(arguments), read("/memories/a.md").to_string().as_bytes());
    let said = text(&output.stdout) + &text(&output.stderr);
    assert!(!said.is_empty() && !said.contains("hunter2"), "vfs {arguments}: {said}");
}

/// Each URL names a socket in an empty folder, however it is read.
fn urls(world: &World) -> [String; 6] {
    let host = format!("host={}", world.arg("no-server"));
    [
        format!("postgres://owner:hunter2@localhost/app?{host}"),
        format!("postgres://owner@localhost/app?{host}&password=hunter2"),
        format!("postgres://owner@localhost/app?{host}&pasword=hunter2"),
        format!("postgres://owner:a/hunter2@localhost/app?{host}"),
        format!("postgres://owner:hunter2@localhost:port/app?{host}"),
        format!("postgress://owner:hunter2@localhost/app?{host}"),
    ]
}

#[test]
fn not_from_the_environment() {
    let mut world = World::sqlite();
    world.set("VFS_LOG", "trace");
    for url in urls(&world) {
        world.set("VFS_STORE", url);
        for arguments in
            ["", "--help", "ls --help", "ls /skills", "doctor", "migrate", "call", "nonsense"]
        {
            assert_keeps_the_secret(&world, arguments);
        }
    }
}

#[test]
fn not_from_the_wrong_place_on_the_command_line() {
    let world = World::sqlite();
    let [url, ..] = urls(&world);
    for arguments in [
        "URL ls",
        "--stor URL ls",
        "--stor=URL ls",
        "migrate URL",
        "ls URL",
        "import URL /skills",
        "--config=URL ls",
        "--store=URL ls /skills",
        "--config URL ls",
        "--workspace URL call",
    ] {
        assert_keeps_the_secret(&world, &arguments.replace("URL", &url));
    }
}

#[test]
fn not_from_a_mistake_in_the_configuration() {
    let world = World::bare();
    let [url, ..] = urls(&world);
    for toml in [
        "store = URL",
        "store = 'URL",
        "stor = 'URL'",
        "sandbox = 'URL'",
        "store = ['URL']",
        "'URL' = 1",
        "store = 'URL'\nstore = 'URL'",
    ] {
        world.configure(&toml.replace("URL", &url));
        assert_keeps_the_secret(&world, "doctor");
    }
}
