"""The `veilmine` command. Subcommands import what they need only when they run."""

import io
import signal
import sys

import click

from veilmine import __version__, startup
from veilmine.cli import analyst, data, experiment, hiding, members, mining, randomized
from veilmine.core.errors import VeilmineError, within_memory
from veilmine.core.log import printable

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="veilmine")
def cli() -> None:
    """Mine association rules across organisations without showing each other the data."""


for _module in (data, mining, hiding, analyst, members, randomized, experiment):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            cli.add_command(_command)


def main() -> None:
    startup.tune()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        with within_memory():
            sys.exit(cli.main(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except VeilmineError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(error.exit_status)
    except click.Abort:
        click.echo("Interrupted; nothing was written.", err=True)
        sys.exit(INTERRUPTED)
