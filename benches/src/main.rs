//! Measures one part of the benchmark, and prints each figure as a line of JSON for `report.py`.
//! Every timed answer is checked. `benches/run` starts it, with the server in `VFS_TEST_POSTGRES`.

mod client;
mod delay;
mod footprint;
mod growth;
mod guard;
mod measure;
mod operator;
mod store;
mod tools;
mod workload;
mod workspace;
mod world;

use anyhow::{Result, bail};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match std::env::args().nth(1).unwrap_or_default().as_str() {
        "store" => store::run().await,
        "workspace" => workspace::run().await,
        "guard" => guard::run().await,
        "tools" => tools::run().await,
        "operator" => operator::run().await,
        "growth" => growth::run().await,
        "footprint" => footprint::run().await,
        "delay" => delay::run().await,
        other => bail!("there is no part {other:?}; see benches/run --help"),
    }
}
