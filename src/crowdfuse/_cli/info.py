"""`crowdfuse info`"""

import inspect
import platform

import click

from .._api.catalogue import METHODS, RANKERS, load
from .._api.functions import estimator, methods
from .._base.backend import backend
from .._core.engine import default_threads
from .._kinds import COLUMNS
from .._version import __version__
from .pages import Command


@click.command("info", cls=Command)
@click.argument("method", required=False)
def command(method: str | None) -> None:
    """Show the version, backend and methods, or explain a METHOD.

    The backend is the fastest that can run here, unless CROWDFUSE_BACKEND names one: avx2, cython,
    numba or numpy.
    """
    if method is not None:
        model = (
            load(RANKERS[method])() if method in RANKERS.keys() - METHODS else estimator(method, {})
        )
        defaults = " ".join(f"{name}={value}" for name, value in model.get_params().items())
        about = (inspect.getdoc(model) or "").partition("\n\nExamples:")[0]  # those are Python
        click.echo(f"{about}\n\nDefaults for --set: {defaults}")
        return
    click.echo(
        f"version: {__version__}\n"
        f"backend: {backend()}\n"
        f"threads: {default_threads()}\n"
        f"python: {platform.python_version()} on {platform.system()} {platform.machine()}"
    )
    for kind in COLUMNS:
        click.echo(f"methods for --kind {kind}: {', '.join(methods(kind))}")
    click.echo(f"methods of rank: {', '.join(RANKERS)}")
