"""Optional dependencies."""

from importlib.util import find_spec

from veilmine.core.errors import InputError


def require(package: str, extra: str) -> None:
    """Refuse early what needs a package that is not installed."""
    if find_spec(package) is None:
        raise InputError(f"This needs {package}. Install it with: pip install 'veilmine[{extra}]'")
