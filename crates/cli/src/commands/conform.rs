#[derive(clap::Args)]
pub struct Conform {}

impl Conform {
    pub fn run(self, _before: crate::settings::Flags) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("there is nothing to check")
    }
}
