//! http

pub fn run(_bench: &crate::bench::Bench, _report: &mut crate::report::Report) -> anyhow::Result<()> {
    Ok(())
}
