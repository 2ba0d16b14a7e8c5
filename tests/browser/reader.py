"""Drives a report as its reader would, with real mouse and keyboard events."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

INK, UNSELECTED = (0x1C, 0x25, 0x30), (0xE1, 0xE4, 0xE8)
PATIENCE = 120
PHONE, TABLET, SCALED, LAPTOP, MONITOR = SCREENS = (390, 844), (820, 1180), (1093, 500), (1366, 650), (1920, 1080)
SECTIONS = {
    "Modules": ("Genes", "Programs"),
    "Signatures": ("Genes", "Pathways"),
    "Genes": ("Genes", "Genes"),
    "Clones": ("Lineage", "Clones"),
    "Fate": ("Lineage", "Later fate"),
    "Lineage": ("Lineage", "Relatives"),
    "Metadata": ("Cells", "Metadata"),
    "States": ("Cells", "Density and pseudotime"),
    "Selections": ("Cells", "Selections"),
    "About": ("Methods", "Methods"),
}
"""Tests name a panel after its id, as links do. This gives the tab and the section that a reader presses for it."""
CARDS = {"Modules": "Programs", "Signatures": "Pathways"}
"""Tests name these cards after their tables' files. This gives the titles that a reader sees."""
_SECONDS_A_TOUCH = 0.15
"""A browser takes a finger that has not moved for this long to be at rest."""
_MISFITS = Path(__file__).with_name("misfits.js").read_text(encoding="utf-8")
CATCH_UP = """await store?.settled();
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await store?.settled();"""
"""This script waits for the views' work, then for the frame in which what they added learns its size and is drawn."""
_KEEP_MESSAGES = """{
  const usual = setTimeout;
  window.setTimeout = (action, delay, ...rest) => (delay >= 5000 ? 0 : usual(action, delay, ...rest));
}"""
"""A message leaves the page after some seconds, and a busy machine can take longer than that to read it."""


class Reader:
    """Opens a page, and goes on from a report's Findings to Explore unless `explore` is false."""

    def __init__(self, browser, url, size=(1366, 768), *, touch=False, explore=True):
        self.problems = []
        self.page = page = browser.new_page(viewport={"width": size[0], "height": size[1]}, has_touch=touch)
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        page.on("request", self._check_request)
        page.add_init_script(_KEEP_MESSAGES)
        page.goto(url)
        page.wait_for_selector("body[data-ready]")
        if explore:
            self.explore()

    def _check_request(self, request):
        if not request.is_navigation_request() and not request.url.startswith(("data:", "blob:")):
            self.problems.append(f"request for {request.url}")

    def close(self):
        self.page.close()
        assert self.problems == [], self.problems

    def js(self, expression, argument=None):
        """An expression's value once the page has caught up. It can use `store`, `state`, `tree` and `arg`."""
        return self.page.evaluate(
            f"""async (arg) => {{
              const store = window.phylovision?.store;
              {CATCH_UP}
              const [state, tree] = [store?.state, store?.catalog.tree];
              return {expression};
            }}""",
            argument,
        )

    def settle(self):
        self.js("0")

    def outlast(self, milliseconds):
        """Waits out the page's timers of this length. A longer one in the page ends after them, on any machine."""
        self.js("new Promise((resolve) => setTimeout(resolve, arg))", milliseconds + 50)

    def wheel(self, point, distance, zoom):
        """Turns the wheel, which the browser reports in its own time, and waits until the expression `zoom` changes."""
        before = self.js(zoom)
        self.page.mouse.move(*point)
        self.page.mouse.wheel(0, distance)
        deadline = time.monotonic() + PATIENCE
        while self.js(zoom) == before:
            assert time.monotonic() < deadline, "the wheel did nothing"

    def resize(self, size):
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.settle()

    def misfits(self):
        """What is clipped, overlapping or out of reach."""
        self.settle()
        return self.page.evaluate(_MISFITS)

    def bring(self, pane):
        """Shows a pane, unless it is in sight."""
        switch = self.page.get_by_label("Panes").get_by_role("button", name=pane)
        if switch.get_attribute("aria-pressed") == "false":
            switch.click()
            self.settle()

    def touch(self, *paths):
        """Move one finger along each path, all at once, and lift them after a rest.

        The events carry their own times. By the clock, a quick machine would fling a list, which would then scroll on.
        """
        session, start = self.page.context.new_cdp_session(self.page), time.time()
        for step, points in enumerate([*zip(*paths, strict=True), ()]):
            fingers = [{"x": float(x), "y": float(y), "id": finger} for finger, (x, y) in enumerate(points)]
            kind = "touchStart" if step == 0 else "touchMove" if points else "touchEnd"
            event = {"type": kind, "touchPoints": fingers, "timestamp": start + step * _SECONDS_A_TOUCH}
            session.send("Input.dispatchTouchEvent", event)
            if step:  # a wait after the first would make a long press
                self.settle()
        session.detach()

    def swipe(self, scroller, path):
        """Move a finger over an element that scrolls, and wait until the scrolling has ended."""
        listen = "(element) => [new Promise((resolve) => element.addEventListener('scrollend', () => resolve()))]"
        ended = scroller.evaluate_handle(listen)
        self.touch(path)
        self.page.wait_for_function("([ended]) => ended.then(() => true)", arg=ended)

    def card(self, label):
        return self.page.locator("section").and_(self.page.get_by_label(CARDS.get(label, label), exact=True))

    def press(self, name, card=None, role="button", **options):
        (self.card(card) if card else self.page).get_by_role(role, name=name, exact=True).click(**options)
        self.settle()

    def explore(self):
        """Go to Explore, if Findings is on show."""
        if turn_to(self.page, "Explore"):
            self.page.mouse.move(0, 0)
            self.settle()

    def findings(self):
        """Go to Findings, and return its locator."""
        turn_to(self.page, "Findings")
        self.settle()
        return self.page.locator("#findings")

    def follow(self, name, sentence="", *, tap=False):
        """Go to Findings, open every card's "In full", and press the first link of this name in such a sentence."""
        findings = self.findings()
        for details in findings.locator("details").all():
            if details.get_attribute("open") is None:
                details.locator("summary").click()
        link = findings.locator("details li", has_text=sentence).get_by_role("link", name=name, exact=True).first
        if tap:
            link.tap()
        else:
            link.click()
            self.page.mouse.move(0, 0)
        self.settle()

    def tab(self, name):
        """Open a panel, by way of its tab and its section."""
        open_panel(self.page, name)
        self.settle()

    def panels(self):
        """Open every section of every tab in turn, and yield the button that opened it."""
        for tab in self.page.locator("#tabs button").all():
            tab.click()
            self.settle()
            for section in self.page.locator("#sections button:visible").all() or [tab]:
                section.click()
                self.settle()
                yield section

    def detail(self, name):
        self.press(name, "Details", "tab")

    def choose(self, control, label):
        self.page.get_by_label(control, exact=True).locator("visible=true").first.select_option(label=label)
        self.settle()

    def type_ahead(self, text, box="Colour by…"):
        self.page.get_by_label(box, exact=True).click()
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")
        self.settle()

    def rows(self, card):
        self.settle()
        rows = self.card(card).locator(".body .row")
        return rows.evaluate_all("(rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent))")

    def pick(self, card, text):
        self.card(card).locator(".body .row", has=self.page.get_by_text(text, exact=True)).first.click(
            position={"x": 40, "y": 8}
        )
        self.settle()

    def click(self, point, key=None):
        self.drag([point], key)

    def drag(self, points, key=None):
        mouse, keyboard = self.page.mouse, self.page.keyboard
        if key:
            keyboard.down(key)
        mouse.move(*points[0])
        mouse.down()
        for point in points[1:]:
            mouse.move(*point, steps=4)
        mouse.up()
        if key:
            keyboard.up(key)
        mouse.move(0, 0)
        if len(points) > 1:
            self.outlast(100)  # Plotly reports a drag on this timer
        self.settle()

    def download(self, action):
        with self.page.expect_download() as download:
            action()
        return Path(download.value.path())

    def export(self, card, form):
        self.press("Export", card)
        return self.download(lambda: self.press(form, card))

    def csv(self, card):
        return pd.read_csv(self.export(card, "CSV"), keep_default_na=False, na_values=[""])

    def selected(self):
        return np.flatnonzero(self.js("[...(state.selection ?? [])]"))

    def values(self):
        return np.array(self.js("[...state.colouring.variable.values]"))

    def node_points(self, nodes):
        return np.array(self.js("arg.map(phylovision.nodeOnPage)", [int(node) for node in nodes]))

    def cell_points(self, plot=0):
        return np.array(self.js("store.payload.cells.map((_, cell) => phylovision.cellOnPage(cell, arg))", plot))

    def pixels(self, card, points, layer=0):
        """RGBA of a card's canvas at points of the page."""
        script = """(canvas, points) => {
          const { left, top } = canvas.getBoundingClientRect();
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const at = ([x, y]) => 4 * (Math.floor(y - top) * canvas.width + Math.floor(x - left));
          return points.map((point) => [...data.subarray(at(point), at(point) + 4)]);
        }"""
        self.settle()
        return np.array(self.card(card).locator("canvas").nth(layer).evaluate(script, np.asarray(points).tolist()))

    def rim_pixels(self, leaves, beyond):
        """On a rectangular tree: the pixel level with each leaf, `beyond` pixels from the right edge of the drawing."""
        box = self.page.locator(".tree").bounding_box()
        level = self.node_points(leaves)[:, 1]
        return self.pixels("Tree", np.column_stack([np.full(len(level), box["x"] + box["width"] - 10 - beyond), level]))

    def chart(self, card):
        """The traces that Plotly was given."""
        self.settle()
        return self.card(card).locator(".js-plotly-plot").evaluate("(plot) => JSON.parse(JSON.stringify(plot.data))")

    def chart_point(self, card, x, y):
        script = """(plot, [x, y]) => {
          const [{ xaxis, yaxis }, { left, top }] = [plot._fullLayout, plot.getBoundingClientRect()];
          return [left + xaxis._offset + xaxis.l2p(x), top + yaxis._offset + yaxis.l2p(y)];
        }"""
        self.settle()
        return self.card(card).locator(".js-plotly-plot").evaluate(script, [float(x), float(y)])

    def tooltip(self, point):
        self.page.mouse.move(*point)
        self.settle()
        return self.page.get_by_role("tooltip").inner_text().splitlines()

    def visit_everything(self):
        """Opens every panel, its first row and each of its details, and yields their names."""
        for section in self.panels():
            panel = section.inner_text()
            first_row = self.page.locator("#side .body .row:visible").first
            if first_row.count():
                first_row.click(position={"x": 40, "y": 8})
                self.settle()
            for detail in self.card("Details").get_by_role("tab").all_inner_texts():
                self.detail(detail)
                yield panel, detail
            for part in self.page.get_by_label("Lineage analysis").locator("button:visible").all_inner_texts():
                self.press(part)
                yield panel, part


def turn_to(page, name):
    """Press Findings or Explore in a page or a frame, and return whether it was there and not yet on show."""
    switch = page.locator("#pages").get_by_role("tab", name=name, exact=True, selected=False)
    if hidden := switch.count() > 0:
        switch.click()
    return hidden


def open_panel(page, name):
    """Press the tab of a panel in a page or a frame, and then its section, unless that is already open."""
    turn_to(page, "Explore")
    tab, title = SECTIONS.get(name, (name, name))
    page.locator("#tabs").get_by_role("tab", name=tab, exact=True).click()
    section = page.locator("#sections").get_by_role("tab", name=title, exact=True, selected=False)
    if section.count():
        section.click()


def program_name(output, module):
    """Return the name for people of a module, which is its two leading genes."""
    return "/".join(output.table("module_genes").query("module == @module")["gene"][:2])


def clade_near(tree, size):
    """The node whose clade has about this many cells, and those cells."""
    node = int(np.argmin(np.abs(tree.leaf_count - size)))
    return node, np.arange(tree.first_leaf[node], tree.first_leaf[node] + tree.leaf_count[node])


def left_of(points, share):
    """An outline of the leftmost points, with a slanting edge, and the points surely inside and surely outside it."""
    (left, top), (_, bottom) = points.min(axis=0) - 3, points.max(axis=0) + 3
    corner = np.quantile(points[:, 0], share)
    outline = np.round([[left, top], [corner + 40, top], [corner - 40, bottom], [left, bottom], [left, top + 6]])
    edge = outline[1, 0] + (outline[2, 0] - outline[1, 0]) * (points[:, 1] - outline[1, 1]) / (
        outline[2, 1] - outline[1, 1]
    )
    return outline.tolist(), set(np.flatnonzero(points[:, 0] < edge - 4)), set(np.flatnonzero(points[:, 0] > edge + 4))
