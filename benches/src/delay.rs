//! The tools with Postgres 2 ms away, which shows each one's round trips.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use url::Url;

use crate::client::{Client, Interface};
use crate::measure::Table;
use crate::tools::{Answers, cases, fixture};
use crate::world::{Store, World};

const TABLE: &str = "Tools on Postgres";
const COLUMN: &str = "Rust, 2 ms away";
const EACH_WAY: Duration = Duration::from_millis(1);

pub(crate) async fn run() -> Result<()> {
    let mut world = World::new(Store::Postgres).await?;
    world.fill("/memories", &fixture()).await?;
    let mut url = Url::parse(&world.url)?;
    let server = url.socket_addrs(|| None)?.pop().context("the server has no address")?;
    url.set_port(Some(proxy(server)?)).map_err(|()| anyhow!("the server has no port"))?;
    world.url = url.into();

    let mut client = Client::open(&world, Interface::Rust).await?;
    cases(TABLE, COLUMN, &mut client, "/memories", &mut Answers::new()).await?;
    let mut db = world.connect().await?;
    let round_trip = async |_| Ok(sqlx::query("SELECT 1").execute(&mut db).await?);
    Table(TABLE, Duration::from_millis(500)).time("A bare round trip", COLUMN, round_trip).await
}

/// Returns a loopback port that leads to `server`.
fn proxy(server: SocketAddr) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for client in listener.incoming() {
            let (client, server) = (client?, TcpStream::connect(server)?);
            relay(client.try_clone()?, server.try_clone()?)?;
            relay(server, client)?;
        }
        std::io::Result::Ok(())
    });
    Ok(port)
}

/// Delays each piece without holding up the next, as distance does.
fn relay(mut from: TcpStream, mut to: TcpStream) -> std::io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && sender.send((Instant::now() + EACH_WAY, buffer[..length].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        for (due, bytes) in receiver {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
