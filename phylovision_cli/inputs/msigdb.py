"""Downloads MSigDB's collections of gene sets once, into the user's cache, and tells which species' to take.

Nothing else in phylovision uses the internet.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pandas as pd
from platformdirs import user_cache_path

from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.parts import Origin
from phylovision_cli.model.messages import Unavailable, UserError, counted, examples
from phylovision_cli.model.settings import Collection

RELEASE = "2024.1"
CACHE_SETTING, MIRROR_SETTING = "PHYLOVISION_CACHE", "PHYLOVISION_MSIGDB_URL"
_RELEASES = "https://data.broadinstitute.org/gsea-msigdb/msigdb/release"
_SPECIES_CODES = {"human": "Hs", "mouse": "Mm"}
_PATIENCE = 30
"""A download is given up after this many seconds of silence from the server."""
_RETRIES = 3
_BACKOFF = 1.0
"""The second retry waits for twice this many seconds, and the third for four times."""
_WITH_LOGIN = re.compile(r"(?P<scheme>(\w+://)?+)(?P<login>[^/]*|[^/:\[]*:(?!\d+/).*)@(?P<rest>.*)")
"""This splits a URL around its login, allowing for a slash in the password or an @ in the path."""
_ENSEMBL = r"\b(ENS[A-Z]*)[GT]\d{6}"
_BY_ID = {"ENS": "human", "ENSMUS": "mouse"}
_OTHER_ID = r"(FB(gn|tr)|WBGene|[NX][MR]_|AT[1-5CM]G|HGNC:|MGI:)\d"
_BY_CASE = {
    "human": (r"[A-Z]{2}[^a-z]*$", "the gene symbols are in capitals"),
    "mouse": (r"[A-Z][a-z]", "the gene symbols begin with one capital"),
}
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class _Contents:
    """Describes an MSigDB collection: its file's stem for each species, its sets' prefix, and their least number."""

    stems: dict[str, str]
    prefix: bytes
    least_sets: int


_CONTENTS = {
    Collection.HALLMARK: _Contents({"human": "h.all", "mouse": "mh.all"}, b"HALLMARK_", 50),
    Collection.REACTOME: _Contents({"human": "c2.cp.reactome", "mouse": "m2.cp.reactome"}, b"REACTOME_", 1000),
    Collection.GO_BP: _Contents({"human": "c5.go.bp", "mouse": "m5.go.bp"}, b"GOBP_", 6000),
}


def cache_folder() -> Path:
    """Return the folder that keeps downloads: that of PHYLOVISION_CACHE, or else the user's own cache."""
    return Path(os.environ.get(CACHE_SETTING) or user_cache_path("phylovision")).expanduser().absolute()


def fetch(collection: Collection, species: str, say: Callable[[str], None]) -> Path:
    """Return the path of an MSigDB collection's GMT file, downloading it first unless the cache has it.

    Raise Unavailable if the download fails, or if the file is not the whole collection.
    """
    edition = f"{RELEASE}.{_SPECIES_CODES[species]}"
    file = cache_folder() / f"{_CONTENTS[collection].stems[species]}.v{edition}.symbols.gmt"
    releases, login = _mirror()
    address = f"{releases}/{edition}/{file.name}"
    try:
        if not file.exists():
            say(f"Downloading {address} into {file.parent}, where later runs will find it.")
            _download(address, login, file, collection)
        fault = _fault(file.read_bytes(), collection)  # it may have been put there by hand
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"--signatures {collection}: {_cause(error)}. Get {address} in another way, and save it as {file}. "
            "Or give a GMT file of your own."
        ) from error
    if fault:
        raise Unavailable(f"{file}: is not MSigDB's {collection} collection, as it {fault}. Delete it, and run again.")
    return file


class _WrongReply(ValueError):
    """Reports that the server answered with something other than the whole collection."""


def _mirror() -> tuple[str, tuple[str, str] | None]:
    """Return the URL of MSigDB's releases without any login, and the login as (user, password) or None.

    The URL is that of PHYLOVISION_MSIGDB_URL, or else the Broad Institute's. No message may hold the login.
    """
    address = (os.environ.get(MIRROR_SETTING) or _RELEASES).rstrip("/")
    if not (found := _WITH_LOGIN.fullmatch(address)):
        return address, None
    user, _, password = found["login"].partition(":")
    return found["scheme"] + found["rest"], (unquote(user), unquote(password))


def _download(address: str, login: tuple[str, str] | None, file: Path, collection: Collection) -> None:
    """Download a collection to `file`, retrying a busy server, and save it only if it passes the checks."""
    import requests
    from requests.adapters import HTTPAdapter, Retry

    # A busy server is asked again, but a machine that is offline is told so at once.
    retry = Retry(
        total=_RETRIES,
        connect=0,
        read=False,
        other=0,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=_BACKOFF,
        raise_on_status=False,
        respect_retry_after_header=False,  # it may ask for hours
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as scratch, requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        with session.get(address, auth=login, timeout=_PATIENCE) as reply:
            reply.raise_for_status()
        if fault := _fault(reply.content, collection):
            raise _WrongReply(f"the server's reply {fault}")
        draft = Path(scratch, file.name)
        draft.write_bytes(reply.content)
        draft.chmod(0o644)  # a lab may share its cache
        draft.replace(file)


def _fault(content: bytes, collection: Collection) -> str | None:
    """Say why the content is not the whole of this MSigDB collection, or return None if it seems to be.

    No checksums are known. A reply shorter than its stated length never gets here, since urllib3 refuses it.
    """
    expected = _CONTENTS[collection]
    lines = [line for line in content.removeprefix(b"\xef\xbb\xbf").splitlines() if line.strip()]
    if content and not content.endswith(b"\n") and content.startswith(expected.prefix):
        return "is cut off"
    if not all(line.startswith(expected.prefix) and line.count(b"\t") > 1 for line in lines):
        return f"is not a GMT file of {expected.prefix.decode()} sets"
    if len(lines) < expected.least_sets:
        return f"has only {counted(len(lines), 'set')}"
    return None


def _cause(error: Exception) -> str:
    """Return the reason for a failed download in plain words, which never hold the mirror's password."""
    from requests import exceptions

    if isinstance(error, _WrongReply):
        return str(error)
    if isinstance(error, exceptions.HTTPError):
        return f"the server answered {error.response.status_code}"
    if isinstance(error, exceptions.ChunkedEncodingError | exceptions.ContentDecodingError):
        return "the server's reply is cut off"
    if isinstance(error, exceptions.SSLError):
        return "no secure connection to the server could be made"
    if isinstance(error, exceptions.RequestException | ValueError):
        return "the server cannot be reached"
    return f"the cache cannot be used ({getattr(error, 'strerror', None) or 'Permission denied'}; set {CACHE_SETTING})"


def species_of(features: Features, origin: Origin) -> tuple[str, str]:
    """Tell whether the genes are human or mouse, by their Ensembl IDs or the case of their symbols.

    Return the species and the evidence in words, or raise a UserError if it is unclear.
    """
    names, ids = (pd.Series(one[features.is_gene], dtype=object) for one in (features.names, features.ids))
    prefixes = (names + ";" + ids).str.extract(_ENSEMBL, expand=False).dropna()
    if len(prefixes) > len(names) / 2:
        for prefix, species in _BY_ID.items():
            if (prefixes == prefix).mean() > _NEARLY_ALL:
                return species, f"the genes have {species} Ensembl IDs"
    else:
        symbols = names[~names.str.match(f"{_ENSEMBL}|{_OTHER_ID}")]
        counts = {species: symbols.str.match(pattern).sum() for species, (pattern, _) in _BY_CASE.items()}
        for species, count in counts.items():
            if count > _NEARLY_ALL * sum(counts.values()) and count > len(names) / 3:
                return species, _BY_CASE[species][1]
    raise UserError(
        f"{origin}: its genes ({examples(names[len(names) // 2 :])}) are not clearly human or mouse, the two species "
        "for which MSigDB has gene sets. Choose with --species human or --species mouse, or give a GMT file."
    )
