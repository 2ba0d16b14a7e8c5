"""Lends open reports to one test after another, since opening a page takes longer than most tests do."""

import shutil

from tests.browser.reader import Reader

_FORGET = """{
  for (const menu of document.querySelectorAll(":popover-open")) menu.hidePopover();
  for (const box of document.querySelectorAll("textarea")) box.value = "";
  for (const toast of document.querySelectorAll(".toast")) toast.hidden = true;
  document.activeElement.blur();
  (await import("pv/ui/block.js")).shrinkCards();
  store.show({ ...(await import("pv/core/view_state.js")).defaultView(store.catalog), page: "explore" });
  store.set({ history: [], undone: [], message: null });
}"""
_LOOK = """[
  document.body.innerText,
  ...[...document.querySelectorAll(".card")].filter((card) => card.checkVisibility())
    .map((card) => card.getBoundingClientRect().toJSON()),
]"""


class SharedPages:
    """Each report is opened once, alone in a folder, and turned to Explore."""

    def __init__(self, browser, tmp_path_factory):
        self._browser, self._new_folder = browser, tmp_path_factory.mktemp
        self._open = {}

    def lend(self, file):
        """Yield a reader at the first view. Then undo the test's work, or close a page that still looks otherwise."""
        reader, first_look = self._open.pop(file, None) or self._opened(file)
        yield reader
        reader.page.mouse.move(0, 0)
        reader.js(f"(async () => {_FORGET})()")
        if reader.js(_LOOK) == first_look and not reader.problems:
            self._open[file] = reader, first_look
        else:
            reader.close()

    def close(self):
        for reader, _ in self._open.values():
            reader.close()

    def _opened(self, file):
        copy = self._new_folder("alone") / file.name
        shutil.copy(file, copy)
        reader = Reader(self._browser, copy.as_uri())
        return reader, reader.js(_LOOK)
