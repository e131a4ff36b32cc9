"""The `crowdfuse` command: its subcommands, and how it ends."""

import gc
import io
import os
import signal
import sys
import warnings
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import click

from .._base.errors import Doubt, InputError
from .._base.process import keep_freed_memory, start_with_one_blas_thread
from .._base.progress import stage
from .._version import __version__
from .pages import Group, say

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@click.group(
    cls=Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="crowdfuse")
def cli() -> None:
    """Turn noisy crowd answers into labels, confidences and worker scores.

    \b
    Start with:  crowdfuse aggregate answers.csv -o labels.csv
    Then:        crowdfuse COMMAND -h, or --help for every option
    """
    if not gc.isenabled():  # the command is loaded, and its modules' objects need no collecting
        gc.freeze()
        gc.enable()


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which outlasts most jobs. Only Dask needs it."""

    def find_spec(self, name: str, *args: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _interrupt(*_: Any) -> NoReturn:
    """End as after Ctrl-C, so that drafts are removed. A second signal must not cut that short, and
    a closing terminal often sends two."""
    for number in _ENDINGS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def main() -> NoReturn:
    for number in _ENDINGS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    if not (has_cluster := any(arg.startswith("--scheduler") for arg in sys.argv)):
        sys.meta_path.insert(0, _WithoutPandas())
    gc.disable()
    start_with_one_blas_thread()
    keep_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):  # as Python itself does for standard error
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    # What was written has been flushed, or has failed and been reported.
    with suppress(OSError, AttributeError):  # the terminal may be gone
        sys.stderr.flush()
    if has_cluster and status not in (130, 141):  # its client says goodbye as Python ends
        with suppress(OSError, AttributeError):
            sys.stdout.close()
        sys.exit(status)
    os._exit(status)  # neither wait for running kernels nor free every object


def run(args: list[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        with warnings.catch_warnings(), stage("working", bool(sys.stderr and sys.stderr.isatty())):
            warned: list[str] = []  # commands find it as the context's object
            warnings.showwarning = partial(_show_warning, warned)
            return cli.main(args, "crowdfuse", standalone_mode=False, obj=warned) or 0
    except click.ClickException as error:
        error.show()
    except Doubt as doubt:
        say(f"error: {doubt.with_command(['crowdfuse', *args])}")
    except InputError as error:
        say(f"error: {error}")
    except OSError as error:  # such as printing to a full disk
        say(f"error: {error}")
    except MemoryError:
        say("error: out of memory; try fewer answers at once, or a machine with more")
    except (click.Abort, KeyboardInterrupt):
        with suppress(OSError):
            say("interrupted")
        return 130
    except SystemExit:  # how click reports that the reader of our output went away
        return 141
    return 2


def _show_warning(warned: list[str], message: Warning | str, *args: Any, **kwargs: Any) -> None:
    warned.append(str(message))
    say(f"warning: {message}")
