"""Serve the post-editing page, and ModernMT's, Apertium's and OPUS-CAT's APIs for CAT tools."""

import base64
import ipaddress
import os
import re
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.errors import ConfigError
from seq2seq_online.files import expand_home
from seq2seq_online.formats.languages import describe
from seq2seq_online.formats.units import Languages
from seq2seq_online.runtime.state.folder import check_not_in_use, stored_journal
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.incoming.access import Secrets, can_tell_accounts, is_loopback
from seq2seq_online.startup import start_tensorflow

_KEY, _SECRET = "SEQ2SEQ_API_KEY", "SEQ2SEQ_WEBHOOK_SECRET"
_OPEN_FILES = 10_240  # a loaded memory has a few and a waiting call one, so 1,024 would run out


def define(flags: Flags) -> None:
    flags.add_models()
    flags.add_path("state_dir", "where the edits, memories and documents are kept", required=True)
    flags.add_text("host", "where to listen; any but loopback needs an API key", "127.0.0.1")
    flags.add_int("port", 8045, "0 takes a free one", least=0, most=65535)
    flags.add_int("max_memories", 128, "the most memories that stay loaded besides the default one")
    ram = "past this much RAM, idle memories are unloaded; else two thirds of the machine's"
    absl_flags.DEFINE_float("max_ram_gb", None, ram, lower_bound=0.1, flag_values=flags)
    key = f"holds the API key, which lets other accounts and machines in; else ${_KEY}"
    flags.add_path("api_key_file", key)
    flags.add_path("webhook_secret_file", f"holds the secret of Weblate's webhook; else ${_SECRET}")
    keyless = (
        "an address or network, such as 192.168.1.0/24, from which ANYONE may read and teach "
        "memories without a key, through OPUS-CAT's routes; for Trados and memoQ"
    )
    flags.add_texts("unsafe_keyless_from", keyless)
    watch = "learns what is confirmed in the project files in FOLDER; FOLDER=N teaches memory N"
    flags.add_texts("watch", watch)
    serving = "HOST:PORT of TensorFlow Serving's gRPC; --model is then the folder that it watches"
    flags.add_text("serving", serving)
    flags.add_text("serving_model", "the model's name in Serving; else that of the --model folder")


def run(flags: Flags) -> None:
    secrets = _secrets(flags)
    folders = [_watched(each, flags.state_dir) for each in flags.watch]
    check_not_in_use(flags.state_dir.absolute())  # before the slow imports
    (_, model), *others = models_by_pair(flags).items()
    if others and flags.serving:
        raise ConfigError("--serving takes one --model. Run a server for each language pair.")
    with needing_server_extra("serve"):
        from seq2seq_online.server.app import bind, http_server, url_of
        from seq2seq_online.server.services import open_services
        from seq2seq_online.server.watching.folders import watching

    def load(model: Path, state_dir: Path) -> Translator:
        translator = Translator.load(model, state_dir)  # which picks each memory's version
        translator.warm_up()
        return translator

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    with bind(flags.host, flags.port) as bound:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that all below is closed
        print(f"Loading {', '.join(map(str, flags.model))}", file=sys.stderr)
        start_tensorflow(own_process=True, for_clients=True)
        first, ram = partial(load, model), flags.max_ram_gb and flags.max_ram_gb * 1e9
        loads = {languages: partial(load, path) for languages, path in others}
        with (
            _connect(flags, model) if flags.serving else first(flags.state_dir) as default,
            open_services(
                default,
                None if flags.serving else first,
                flags.state_dir,
                secrets,
                flags.max_memories,
                ram,
                loads,
            ) as services,
            watching(services, folders),
        ):
            services.glossaries.warm_up()
            server = http_server(services)
            bound.listen()
            print(f"Open {url_of(bound)}/ to post-edit. Ctrl+C stops the server.", flush=True)
            server.run([bound])


def models_by_pair(flags: Flags) -> dict[Languages, Path]:
    """The first is for the pair that the state folder began with, in whatever order they come."""
    models: dict[Languages, Path] = {}
    for path in flags.model:
        languages = Export.find(path).languages
        if models.setdefault(languages, path) != path:
            raise ConfigError(
                f"--model: {models[languages]} and {path} are both {describe(languages)}. "
                "Give one model for each language pair."
            )
    with stored_journal(flags.state_dir) as journal:
        first = journal.languages if journal else None
    if first and first not in models:
        raise ConfigError(
            f"{flags.state_dir} began with {describe(first)}, so it always needs that pair's "
            "model. Add it with --model, or give another --state_dir."
        )
    return dict(sorted(models.items(), key=lambda each: each[0] != first))


@contextmanager
def needing_server_extra(verb: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"{verb} needs {error.name}. In the project's folder, run: pip install '.[server]'"
        ) from error


def _connect(flags: Flags, model: Path) -> Translator:
    name = flags.serving_model or Export.find(model).folder.absolute().parent.name
    return Translator.connect(flags.serving, name, flags.state_dir, export_dir=model)


def _watched(given: str, state_dir: Path) -> tuple[Path, int]:
    found = re.fullmatch(r"(.+)=([0-9]+)", given)
    name, memory = (found[1], int(found[2])) if found else (given, 1)
    folder = expand_home(name).resolve()
    if not (name and folder.is_dir()):
        raise ConfigError(f"--watch={given}: no such folder. Give FOLDER, or FOLDER=MEMORY_ID.")
    if state_dir.resolve().is_relative_to(folder):
        raise ConfigError(
            f"--state_dir is inside --watch={given}, where nothing may be written. Move it out."
        )
    return folder, memory


def _secrets(flags: Flags) -> Secrets:
    key, secret = _read(flags.api_key_file, _KEY), _read(flags.webhook_secret_file, _SECRET)
    if not key and not is_loopback(flags.host):
        raise ConfigError(
            f"--host={flags.host} lets other machines in, so it needs an API key. "
            f"Set {_KEY}, or give --api_key_file."
        )
    if not key and not can_tell_accounts():
        raise ConfigError(
            "This system does not say which account a caller has, so the server needs an API key. "
            f"Set {_KEY}, or give --api_key_file."
        )
    try:
        decoded = base64.b64decode(secret.removeprefix("whsec_"), validate=True) if secret else None
    except ValueError:
        decoded = b""
    if decoded == b"":
        raise ConfigError("The webhook's secret is not base64. Make one: openssl rand -base64 32")
    try:
        networks = [ipaddress.ip_network(each, strict=False) for each in flags.unsafe_keyless_from]
    except ValueError as error:
        raise ConfigError(f"--unsafe_keyless_from: {error}. Give one as 192.168.1.0/24.") from None
    return Secrets(key, decoded, networks)


def _read(file: Path | None, variable: str) -> str | None:
    """Never from a flag, which other users of the machine can see."""
    text = file.read_text("utf-8-sig", "replace") if file else os.environ.get(variable) or None
    if text is not None and not re.fullmatch(r"\s*[!-~]+\s*", text):
        raise ConfigError(f"{file or variable} must hold one word of printable ASCII.")
    return text and text.strip()
