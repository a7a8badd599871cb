//! The workspace's automation.

mod sample;

fn main() -> anyhow::Result<()> {
    sample::cut(None, "crates/gradkiln/sample".as_ref())
}
