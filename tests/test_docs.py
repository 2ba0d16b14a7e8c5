"""The docs' commands run, and their options, tables and links exist."""

import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from phylovision_cli.cli.commands import phylovision
from phylovision_cli.model.messages import UserError
from phylovision_cli.report.drawing import launch_chromium
from tests.support import EXAMPLE_DATA, ROOT, Output, prefer_headless_shell, succeed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), EXAMPLE_DATA / "README.md"]


def code_blocks(page, *languages):
    blocks = re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)
    return [(language, code) for language, code in blocks if language in languages]


def commands_in(code):
    lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words[:1] == ["phylovision"]]


@pytest.fixture
def chromium(monkeypatch):
    prefer_headless_shell(monkeypatch)
    try:
        with ThreadPoolExecutor(1) as thread:  # the browser tests may have Playwright running in this one
            thread.submit(start_chromium).result()
    except UserError as error:
        pytest.skip(str(error))


def start_chromium():
    with sync_playwright() as playwright:
        launch_chromium(playwright).close()


def flags_of(command):
    return {flag for option in command.params for flag in (*option.opts, *option.secondary_opts) if flag[0] == "-"}


@pytest.mark.usefixtures("chromium")
def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("example_data").symlink_to(EXAMPLE_DATA)
    for language, code in code_blocks(ROOT / "docs" / "tutorial.md", "sh", "python"):
        if language == "python":
            exec(code, {})
        for arguments in commands_in(code) if language == "sh" else []:
            succeed(*arguments)
    modules = [Output(None, Path(f"tutorial/{name}_data")).table("modules") for name in ("tumor", "within_tissue")]
    assert [len(table) for table in modules] == [4, 3] and set(modules[0].query("confounded")["rival"]) == {
        "tissue",
        "invasiveness",
    }
    assert Path("tutorial/to_send.html").exists() and Path("tutorial/reports/site/index.html").exists()

    figures, members = Path("tutorial/figures"), Output(None, Path("tutorial/tumor_data"))
    enriched = members.table("enrichment").query("module == 1").nlargest(1, "ratio")["signature"].item()
    cells = members.table("cells")
    r = f"{cells['module_3'].corr(cells['invasiveness']):.2f}".replace("-", "−")
    programs = members.table("module_genes").groupby("module")["gene"].agg(lambda genes: "/".join(genes[:2]))
    for name, millimetres, words in [
        ("3a", 89, ["Pair score", programs[4]]),
        ("3b", 89, ["invasiveness", f"Pearson r = {r}"]),
        ("3c_embedding", 183, [programs[1], programs[2], programs[3], "UMAP 1"]),
        ("3c_tree", 89, [f"1. {programs[1]}", f"3. {programs[3]}"]),
        ("3c_enrichment", 89, [enriched, "observed / expected"]),
        ("states", 183, ["progenitor", "log_density", "branch_fate A", "branch_fate B"]),
        ("lineages", 183, ["pseudotime on branch_fate A", "pseudotime on branch_fate B", "progenitor"]),
    ]:
        (sheet,) = PdfReader(figures / f"{name}.pdf").pages
        assert sheet.mediabox.width * 25.4 / 72 == pytest.approx(millimetres, abs=0.001) and not sheet.images
        text = "".join(sheet.extract_text().split())
        assert [word for word in words if word.replace(" ", "") not in text] == [], name
    genes = members.table("change_genes").query("group == 'all'")["gene"].head(4)
    assert all(f">{gene}</text>" in (figures / "trends.svg").read_text() for gene in genes)
    with Image.open(figures / "genes.png") as image:
        assert image.width == round(183 / 25.4 * 600) and image.info["dpi"][0] == pytest.approx(600, abs=0.1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_and_links_exist(page):
    for _, code in code_blocks(page, "sh", "bash"):
        for name, *arguments in commands_in(code):
            assert {word for word in arguments if word[0] == "-"} <= flags_of(phylovision.commands[name])
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_option_and_every_output_is_documented(example):
    documented = set(re.findall(r"`(--?[a-z-]+)", (ROOT / "docs" / "options.md").read_text()))
    assert documented == {flag for command in phylovision.commands.values() for flag in flags_of(command)}
    outputs = (ROOT / "docs" / "outputs.md").read_text()
    assert [file.name for file in example.folder.iterdir() if f"`{file.name}`" not in outputs] == []


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    Path("example_data").symlink_to(EXAMPLE_DATA)
    script = "\n".join(code for _, code in code_blocks(ROOT / "docs" / "python.md", "python"))
    script += "import matplotlib.pyplot as plt; print('figures:', len(plt.get_fignums()))"
    # In a process of its own, since scanpy changes the settings of other libraries.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "follow the tree" in done.stdout and "figures: 2" in done.stdout
    assert all(Path(name).exists() for name in ("tumor.html", "tumor_data/cells.tsv", "tumor.h5td"))
