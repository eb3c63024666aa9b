"""Arguments for `hiro completion`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    completion = commands.add(
        "completion", "completion.script", "Print a shell's completions for both programs."
    )
    completion.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))
