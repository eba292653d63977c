"""The command line. A verb is a module with a docstring, `define(flags)` and `run(flags)`.

A verb checks its flags and files first, and only then imports what needs TensorFlow. To add one,
follow corpus.py, which is the shortest, and name it in VERBS.
"""

import importlib
import os
import sys
import textwrap
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import Flags, keep_repeats
from seq2seq_online.config.validation import check_names
from seq2seq_online.errors import ConfigError, Error
from seq2seq_online.version import __version__

VERBS = (
    "demo",
    "corpus",
    "train",
    "evaluate",
    "export",
    "translate",
    "score",
    "rescore",
    "simulate",
    "sweep",
    "analyze",
    "learn",
    "terms",
    "history",
    "undo",
    "erase",
    "publish",
    "carry",
    "serve",
)
_HELP = {"-h", "--help", "--helpshort", "--helpfull"}


def main() -> NoReturn:
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Error, OSError) as error:
        print("seq2seq-online:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except MemoryError:
        print("seq2seq-online: out of memory. Split the input, or free some.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _dispatch(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] in _HELP | {"help"}:
        print("usage: seq2seq-online VERB [--help] [--flag=value ...]\n")
        for name in VERBS:
            print(f"  {name:10} {str(_verb(name).__doc__).splitlines()[0]}")
        return
    if arguments[0] == "--version":
        print(__version__)
        return
    name, *rest = arguments
    check_names([name], VERBS, "verb")
    verb, flags = _verb(name), Flags()
    verb.define(flags)
    if _HELP.intersection(rest):
        print(f"usage: seq2seq-online {name} [--flag=value ...]\n\n{str(verb.__doc__).strip()}\n")
        print(*(_described(flags[each]) for each in flags), sep="\n")
        return
    cure = f"See `seq2seq-online {name} --help`."
    for each in flags:
        keep_repeats(flags[each])
    try:
        _, *stray = flags([name, *rest])
    except absl_flags.Error as error:
        raise ConfigError(f"{str(error).rstrip('.')}. {cure}") from error
    except UnicodeDecodeError as error:
        raise ConfigError("The --flagfile is not UTF-8. Save it as UTF-8.") from error
    if stray:
        raise ConfigError(f"{stray[0]} belongs to no flag. {cure}")
    verb.run(flags)


def _described(flag: absl_flags.Flag) -> str:
    text = f"--{flag.name}: {' '.join(flag.help.split())}"
    text += f" (default: {flag.default})" if flag.default else ""
    return textwrap.fill(
        text, 80, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False
    )


def _verb(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")
