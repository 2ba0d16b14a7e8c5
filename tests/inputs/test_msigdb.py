"""Collections by name, from a mirror on loopback."""

import base64
import gc
import json
import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import anndata
import numpy as np
import pandas as pd
import pytest

import phylovision as pv
from phylovision_cli.inputs import msigdb
from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.msigdb import fetch, species_of
from phylovision_cli.inputs.parts import Origin
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import Collection
from tests.cut import blobs_of
from tests.support import FAST, assert_same_tables, refusal, run, succeed

HUMAN, MOUSE = "h.all.v2024.1.Hs.symbols.gmt", "mh.all.v2024.1.Mm.symbols.gmt"
QUICK = [*FAST, "--skip", "modules"]


def gmt(prefix="HALLMARK", n_sets=50, genes=("A", "B")):
    return "".join(
        "\t".join([f"{prefix}_{number}", "about", *genes[number % 50 :: 50], "X"]) + "\n" for number in range(n_sets)
    ).encode()


class Reply(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.login = self.headers["Authorization"]
        self.send_response(503 if len(self.server.asked) <= self.server.n_busy else self.server.status)
        if self.server.states_length:
            self.send_header("Content-Length", len(self.server.content))
        self.end_headers()
        self.wfile.write(self.server.content[: self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def data(tiny):
    return anndata.read_h5ad(tiny / "expression.h5ad")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PHYLOVISION_CACHE", str(tmp_path / "private cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "private cache"


@pytest.fixture
def mirror(cache, data, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Reply) as server:
        server.asked, server.status, server.states_length, server.cut_at = [], 200, True, None
        server.n_busy = 0
        monkeypatch.setattr(msigdb, "_BACKOFF", 0)
        server.content = gmt(genes=list(data.var_names))
        monkeypatch.setenv("PHYLOVISION_MSIGDB_URL", f"http://127.0.0.1:{server.server_port}/release/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def clone(tiny):
    return ["-e", tiny / "expression.h5ad", "-t", tiny / "tree.nwk", *QUICK]


def test_a_collection_is_downloaded_once_credited_and_gives_the_tables_of_its_file(mirror, cache, clone, tmp_path):
    named = run(tmp_path / "named.html", *clone, "-s", "hallmark")
    assert f"/release/2024.1.Hs/{HUMAN} into {cache}" in named.log
    assert f"{HUMAN} is the hallmark collection for human of MSigDB 2024.1" in named.summary
    page = named.page.read_text()
    assert "Bioinformatics 27:1739" in page and "Cell Systems 1:417" in page and f"{HUMAN} (SHA-256" in page
    assert "Regents of the University of California" in page and "CC BY 4.0" in page
    stored = [page.encode(), *blobs_of(named.page), repr(named.results.record).encode()]
    assert not any(b"private cache" in part or b"127.0.0.1" in part for part in stored)

    (tmp_path / "hallmark").write_bytes(mirror.content)
    from_file = run(tmp_path / "file.html", *clone, "-s", "hallmark")
    assert_same_tables(named, from_file, tolerance=0)
    assert "MSigDB" not in from_file.page.read_text()

    # A repeat takes what the run took, though a file of that name is here now.
    assert "of MSigDB" in succeed("check", "--config", named.folder).out
    assert mirror.asked == [f"/release/2024.1.Hs/{HUMAN}"]


def test_python_and_check_choose_by_species(mirror, data, clone):
    mouse = data.copy()
    mouse.var_names = mouse.var_names.str.title()
    results = pv.run(mouse, signatures="hallmark", skip=["modules", "density"], quiet=True)
    assert any("for mouse" in note and "species= overrides" in note for note in results.notes)
    assert len(results.tables["signatures"]) == 50 and mirror.asked == [f"/release/2024.1.Mm/{MOUSE}"]
    assert MOUSE in succeed("check", *clone, "-s", "Hallmark", "--species", "mouse").out
    assert "Downloading" in succeed("check", *clone, "-s", "hallmark").err and len(mirror.asked) == 2


def test_what_needs_no_collection_asks_for_none(mirror, tiny, clone):
    assert "there is no expression" in succeed("check", "-t", tiny / "tree.nwk", "-s", "hallmark").out
    assert "Leave out --species" in succeed("check", *clone, "--species", "mouse").out
    for name in ("./hallmark", "hallmarks"):
        assert "or one of hallmark, reactome, go-bp" in refusal("check", *clone, "-s", name)
    assert mirror.asked == []


@pytest.mark.parametrize(
    ("collection", "species", "prefix", "path"),
    [
        ("reactome", "human", "REACTOME", "2024.1.Hs/c2.cp.reactome.v2024.1.Hs"),
        ("reactome", "mouse", "REACTOME", "2024.1.Mm/m2.cp.reactome.v2024.1.Mm"),
        ("go-bp", "human", "GOBP", "2024.1.Hs/c5.go.bp.v2024.1.Hs"),
        ("go-bp", "mouse", "GOBP", "2024.1.Mm/m5.go.bp.v2024.1.Mm"),
    ],
)
def test_each_collection_has_its_address(mirror, collection, species, prefix, path):
    mirror.content = gmt(prefix, 7000)
    assert fetch(Collection(collection), species, print).read_bytes() == mirror.content
    assert mirror.asked == [f"/release/{path}.symbols.gmt"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 404}, "the server answered 404"),
        ({"status": 503}, "the server answered 503"),
        ({"content": b"<html>Please log in</html>\n"}, "is not a GMT file of HALLMARK_ sets"),
        ({"content": gmt("REACTOME")}, "is not a GMT file of HALLMARK_ sets"),
        ({"content": b""}, "has only 0 sets"),
        ({"content": gmt(n_sets=51), "cut_at": len(gmt())}, "is cut off"),
        ({"states_length": False, "cut_at": -3}, "is cut off"),
        ({"states_length": False, "content": gmt(n_sets=49)}, "has only 49 sets"),
    ],
)
def test_a_bad_reply_is_not_kept(mirror, cache, clone, reply, message):
    vars(mirror).update(reply)
    assert message in refusal("run", *clone, "-s", "hallmark")
    assert not list(cache.iterdir())
    gc.collect()  # a connection that was left open warns here, and not in some later test


def test_a_busy_server_is_asked_again(mirror):
    mirror.n_busy = 2
    assert fetch(Collection.HALLMARK, "human", print).read_bytes() == mirror.content and len(mirror.asked) == 3


@pytest.mark.parametrize(
    ("typed", "password"), [("secret", "secret"), ("secret%40", "secret@"), ("secret/@#", "secret/@#")]
)
def test_a_mirrors_password_is_sent_and_never_shown(mirror, monkeypatch, typed, password):
    monkeypatch.setenv("PHYLOVISION_MSIGDB_URL", f"http://lab:{typed}@127.0.0.1:{mirror.server_port}/release")
    mirror.status, said = 401, []
    with pytest.raises(UserError, match=r"answered 401\. Get http://127\.0\.0\.1") as caught:
        fetch(Collection.HALLMARK, "human", said.append)
    assert "secret" not in "".join([*said, *traceback.format_exception(caught.value)])
    assert mirror.login == "Basic " + base64.b64encode(f"lab:{password}".encode()).decode()


def test_offline_the_error_says_what_to_put_where_and_that_works(cache, clone, data, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
    monkeypatch.setenv("PHYLOVISION_MSIGDB_URL", address)
    message = refusal("check", *clone, "-s", "hallmark")
    assert (
        f"cannot be reached. Get {address}/2024.1.Hs/{HUMAN} in another way, and save it as {cache / HUMAN}" in message
    )
    (cache / HUMAN).write_text("<html>")
    assert "Delete it" in refusal("check", *clone, "-s", "hallmark")
    (cache / HUMAN).write_bytes(gmt(genes=list(data.var_names)).replace(b"\n", b"\r\n"))
    assert "50 signatures" in succeed("check", *clone, "-s", "hallmark").out
    monkeypatch.setenv("PHYLOVISION_CACHE", str(cache / HUMAN / "inside"))
    assert "set PHYLOVISION_CACHE" in refusal("check", *clone, "-s", "hallmark")


def test_a_batch_asks_once_whether_it_fails_or_not(mirror, tiny, tmp_path):
    (tmp_path / "sheets").mkdir()
    (tmp_path / "sheets/s.tsv").write_text("sample\tsignatures\na\thallmark\nb\t\n")
    batch = ["batch", "sheets/s.tsv", "-e", tiny / "expression.h5ad", "-t", tiny / "tree.nwk", *QUICK, "-o", "out"]
    mirror.status = 404
    assert "answered 404" in refusal(*batch, "-s", "hallmark") and len(mirror.asked) == 1
    mirror.status = 200
    assert succeed(*batch, "-s", "hallmark").err.count("Downloading") == 1
    assert "2 clones up to date" in succeed(*batch, "-s", "hallmark").err and len(mirror.asked) == 2
    assert json.loads((tmp_path / "out/data/a/run.json").read_text())["inputs"][-1]["name"] == HUMAN
    assert "50 signatures" in succeed("check", "--config", "out/data/a").out


@pytest.mark.parametrize(
    ("names", "ids", "species"),
    [
        ("ACTB MT-CO1 C1orf112 HLA-A TP53", "", "human"),
        ("Actb mt-Co1 1700001C02Rik H2-K1 Trp53", "", "mouse"),
        ("ACTB SOX2 TRP53", "ENSMUSG00000029580", "mouse"),
        ("ENSG00000075624.3 ENSG00000141510 EGFP", "", "human"),
        ("Actb Sox2 Tp53", "ENSRNOG00000034254", None),
        ("actb1 sox2 tp53", "", None),
        ("ACTB SOX2 Actb Sox2", "", None),
        ("60 6657 7157", "", None),
        ("AT1G01010 AT1G01020", "", None),
    ],
)
def test_species(names, ids, species):
    names = pd.Index(names.split(), dtype=object)
    genes = np.ones(len(names), dtype=bool)
    arguments = Features(names, pd.Index([ids] * len(names), dtype=object), genes, ~genes), Origin("m", "m")
    if species:
        assert species_of(*arguments)[0] == species
    else:
        with pytest.raises(UserError, match="--species"):
            species_of(*arguments)
