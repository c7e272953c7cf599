#[derive(clap::Args)]
pub struct Token {}

impl Token {
    pub fn run(self, _before: crate::settings::Flags) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("there are no tokens")
    }
}
