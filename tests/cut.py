"""Reports that did not fit, and what is in their files, read without the product's own reader."""

import base64
import json
import re
import shutil
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pytest

from tests.support import Output, succeed


def blobs_of(file):
    """Of a page or a side file, unpacked."""
    pattern = r'class="blob">([^<]*)<' if file.suffix == ".html" else r'[\[,]"([^"]*)"'
    return [zlib.decompress(base64.b64decode(text)) for text in re.findall(pattern, file.read_text())]


@dataclass
class Cut:
    page: Path
    whole: Output

    @classmethod
    def of(cls, whole, page, *options, less=0.2):
        """So many megabytes smaller, with several side files of genes."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("phylovision_cli.report.payload._VALUES_IN_A_FILE", 20_000)
            succeed("render", whole.folder, "-o", page, "--max-size", whole.page.stat().st_size / 1e6 - less, *options)
        return cls(page, whole)

    @property
    def side(self):
        return self.page.with_name(f"{self.page.stem}_more")

    @property
    def genes(self):
        return self.whole.results.expression.genes

    @cached_property
    def logs(self):
        return pd.DataFrame(self.whole.results.expression.logs().toarray(), columns=self.genes)

    @cached_property
    def side_packs(self):
        index = json.loads(blobs_of(self.page)[-1])["side"]["index"]
        return json.loads(blobs_of(self.side / index)[0])

    @cached_property
    def genes_beside(self):
        """Those seen in most cells first."""
        places = [place for pack in self.side_packs if pack["family"] == "gene" for place in pack["members"]]
        return list((self.logs.iloc[:, places] > 0).sum().sort_values(ascending=False, kind="stable").index)

    @property
    def genes_in_page(self):
        return list(self.genes.difference(self.genes_beside))

    def file_of(self, gene):
        place = self.genes.get_loc(gene)
        return next(pack["file"] for pack in self.side_packs if pack["family"] == "gene" and place in pack["members"])

    def copied_to(self, folder, name="r.html"):
        shutil.copytree(self.side, folder / self.side.name)
        return Path(shutil.copy(self.page, folder / name))
