//! Hands the store tools their authority.

pub fn register(
    _registry: &mut paddock_engine::Registry,
    _files: &std::sync::Arc<paddock_tools::read::Files>,
    _configuration: &crate::settings::Configuration,
) -> anyhow::Result<()> {
    Ok(())
}
