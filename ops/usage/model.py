"""Arguments for `hiro model`."""

from ops.cli import Commands


def declare(commands: Commands) -> None:
    model = commands.group("model", "Choose the model, or see how it is.")
    use = model.add("use", "model.use", "Check a model, save the setting, and apply it.")
    use.add_argument("url", metavar="URL", help="a server's URL, ending in /v1; or `embedded`")
    use.add_argument("name", metavar="NAME", nargs="?", help="the server's model, or a GGUF file")
    model.add("status", "model.status", "Say which model is in use, and how it is.")
    model.add("prepare", "model.prepare", "Download and load the models that run on this machine.")
