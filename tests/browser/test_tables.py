"""Tables, details and Find lead somewhere, and say how much they show."""

import json
from urllib.parse import quote

import numpy as np
import pytest

from tests.browser.drawn import Svg, link
from tests.browser.reader import PHONE, clade_near, program_name


def in_sight(reader, card):
    """The first cells of the rows that can be seen whole."""
    script = """(table) => {
      const [top, bottom] = [table.firstChild.getBoundingClientRect().bottom, table.getBoundingClientRect().bottom];
      const isSeen = (box) => box.top >= top - 1 && box.bottom <= bottom + 1;
      return [...table.querySelectorAll(".body .row")].filter((row) => isSeen(row.getBoundingClientRect()))
        .map((row) => row.firstChild.textContent);
    }"""
    reader.settle()
    return reader.card(card).get_by_role("grid").evaluate(script)


def open_detail(reader):
    return reader.card("Details").get_by_role("tab", selected=True).inner_text()


def find(reader, text):
    reader.press("Tree options")
    reader.page.get_by_label("Cells to find").fill(text)
    reader.page.keyboard.press("Enter")
    said = reader.page.locator(".finder").get_by_role("status").inner_text()
    reader.page.keyboard.press("Escape")
    reader.settle()
    return said


def test_a_link_scrolls_to_its_row_and_a_filter_starts_from_the_top(open_page, example):
    genes = example.table("genes")["gene"]
    reader = open_page(example.page, "#view=" + quote(json.dumps({"panel": "genes", "colour": f"gene:{genes[400]}"})))
    assert genes[400] in in_sight(reader, "Genes")
    reader.page.get_by_label("Filter genes").fill("sim0")
    assert in_sight(reader, "Genes")[0] == genes[genes.str.startswith("SIM0")].iloc[0]
    n_genes, n_matching = len(example.results.expression.genes), example.results.expression.genes.str.contains("SIM0")
    assert f"{n_matching.sum():,} of {n_genes:,} rows" in reader.card("Genes").inner_text()


def test_lineage_says_what_it_leaves_out_and_its_long_tables_have_filters(open_page, cp007):
    reader = open_page(cp007.page)
    reader.tab("Lineage")
    reader.press("Coupling")
    reader.choose("Of the states of", "sampleID")
    reader.card("Closest relatives first").get_by_role("searchbox").fill("m1")
    kin = cp007.table("coupling").query("variable == 'sampleID' and first < second")
    kin = kin[(kin["first"] == "M1") | (kin["second"] == "M1")].sort_values("z")
    assert [row[:2] for row in reader.rows("Closest relatives first")] == kin[["first", "second"]].to_numpy().tolist()
    reader.press("Expansions")
    shown, every = len(reader.csv("Candidate expansions")), len(cp007.table("expansions"))
    assert shown < every and f"leading {shown} of {every} clades" in reader.card("Candidate expansions").inner_text()

    genes = cp007.table("fitness_correlations").query("kind == 'gene'")["name"]
    reader.detail("Goes with branching")
    assert "leading" not in reader.card("Details").inner_text()
    reader.choose("What to list", "genes")
    assert f"leading {len(reader.csv('Details'))} of {len(genes):,} genes" in reader.card("Details").inner_text()
    gene = genes.iloc[200]
    reader.card("Details").get_by_role("searchbox").fill(gene)
    assert gene in in_sight(reader, "Details")


def test_details_leave_a_cells_record_when_the_reader_moves_on(reader, example):
    cells = example.table("cells")
    reader.tab("Signatures")
    reader.detail("Depth")
    for move_on in (lambda: reader.press("Clear"), lambda: reader.pick("Signatures", "PLANTED_LIVER")):
        find(reader, cells["cell"][7])
        assert dict(reader.rows("Details"))["tissue"] == cells["tissue"][7]
        move_on()
        assert open_detail(reader) == "Depth"
    reader.detail("Selection")
    reader.page.get_by_label("Filter the selection").fill("invasiveness")
    reader.pick("Details", "invasiveness")
    assert open_detail(reader) == "Selection"
    reader.pick("Signatures", "PLANTED_LIVER")
    genes = example.table("signature_genes").query("signature == 'PLANTED_LIVER'")["gene"]
    assert reader.rows("Details")[0][0] == genes.iloc[0]


def test_find_reads_a_list_as_it_reads_one_name_and_brings_it_into_view(reader, example):
    tree = example.results.tree
    names, cells = np.array(tree.leaf_names), clade_near(tree, 12)[1][[0, 3, -1]]
    first, second, third = names[cells]
    said = find(reader, f"['{first.upper()}', '{second[2:]}']\n{third}\tnobody")
    assert said == f"Found 3 cells. Found as part of a name: {second[2:]}. Not found: nobody."
    assert list(reader.selected()) == list(cells)
    drawn = reader.export("Tree", "SVG").read_text()
    assert all(f">{name}</text>" in drawn for name in (first, second, third))

    find(reader, f"{names[0]} {names[-1]}")
    box, points = reader.page.locator(".tree").bounding_box(), reader.node_points(tree.leaves[[0, -1]])
    assert ((box["y"] < points[:, 1]) & (points[:, 1] < box["y"] + box["height"])).all()


def test_on_a_phone_a_finger_scrolls_a_table_picks_a_row_and_comes_back_to_it(open_page, example):
    genes, reader = list(example.table("genes")["gene"]), open_page(example.page, size=PHONE, touch=True)
    reader.tab("Genes")
    grid = reader.card("Genes").get_by_role("grid")
    box = grid.bounding_box()
    reader.swipe(grid, [(box["x"] + 40, box["y"] + box["height"] * share) for share in (0.9, 0.7, 0.5, 0.3)])
    gene = in_sight(reader, "Genes")[0]
    row = reader.card("Genes").locator(".body .row", has_text=gene)
    assert genes.index(gene) > 0 and row.bounding_box()["height"] >= 36 and reader.misfits() == []
    row.tap()
    expression = example.results.expression
    np.testing.assert_allclose(reader.values(), expression.logs()[:, [expression.genes.get_loc(gene)]].toarray()[:, 0])
    reader.page.go_back()
    row.wait_for()
    assert in_sight(reader, "Genes")[0] == gene


def test_scrolling_keeps_the_rows_that_stay_in_sight_and_adds_the_others_in_order(reader, example):
    reader.tab("Genes")
    genes, grid = list(example.table("genes")["gene"]), reader.card("Genes").get_by_role("grid")
    row = grid.locator(".body .row").nth(5).element_handle()
    for n_rows in (4, 1):
        grid.evaluate("(grid, top) => grid.scrollTo(0, top)", n_rows * row.bounding_box()["height"])
        seen = in_sight(reader, "Genes")
        assert seen == genes[n_rows:][: len(seen)] and len(seen) > 5 and row.evaluate("(row) => row.isConnected")


def test_find_takes_only_the_cells_from_a_pasted_table(reader, example):
    names = example.results.tree.leaf_names
    cells = [3, 70, 321]
    for text in (
        "cell\n{}\n{}\n{}",
        "1 {}\n2 {}\n499 {}",
        '"","cell","l"\n"1","{}",0\n"2","{}",12\n"3","{}",e',
        "{}, {}, {}, l-0",
    ):
        said = find(reader, text.format(*(names[cell] for cell in cells)))
        assert list(reader.selected()) == cells and said.startswith("Found 3 cells."), text
    assert "Not used, since in a list a part of a name is not enough: l-0." in said
    find(reader, '"-01",')
    assert list(reader.selected()) == [cell for cell, name in enumerate(names) if "-01" in name] != []


def test_the_file_of_routes_says_that_its_counts_are_of_both_directions(reader, example):
    reader.tab("Lineage")
    counts = example.table("transitions").query("variable == 'tissue'").set_index(["from", "to"])["count"]
    routes = reader.csv("Routes")
    assert not {"from", "to", "count"} & set(routes)
    for _, (one, other, both) in routes[["between", "and", "count_both_ways"]].iterrows():
        assert both == pytest.approx(counts[one, other] + counts[other, one], rel=1e-5)
    one_way = reader.csv("Transitions, inferred by parsimony").set_index(["from", "to"])["count"]
    assert one_way.to_dict() == pytest.approx(counts.to_dict(), rel=1e-5)


def test_a_dot_of_coinheritance_is_only_on_a_colour_of_the_sign_that_was_tested(open_page, cp007):
    pairs = cp007.table("phylogenetic_correlation").query("fdr < 0.05")
    agrees = pairs["correlation"] * pairs["r_kin"] > 0
    reader = open_page(cp007.page, link(panel="lineage", lineage="coinheritance"))
    svg = Svg(reader.export("Co-inheritance", "SVG").read_text())
    assert [sum(text.endswith(mark) for text in svg.texts) for mark in "•×"] == [agrees.sum(), (~agrees).sum()]
    assert not agrees.all() and "×: the opposite sign" in svg.words


def follow_link(reader, **view):
    """Click a link to a view, as the report's own links are written."""
    script = """(view) => document.body.appendChild(Object.assign(document.createElement("a"), {id: "link"}))
      .setAttribute("data-view", view)"""
    reader.page.evaluate(script, json.dumps(view))
    reader.page.locator("#link").last.dispatch_event("click")
    reader.settle()


def test_five_tabs_hold_the_panels_and_a_link_clears_the_filter_and_scrolls_to_its_row(open_page, example):
    reader, gene = open_page(example.page, size=PHONE), example.table("genes")["gene"][400]
    assert reader.page.locator("#tabs button").all_inner_texts()[-5:] == [
        "Genes",
        "Lineage",
        "Cells",
        "Compare",
        "Methods",
    ]
    reader.tab("Genes")
    assert reader.page.locator("#sections button:visible").all_inner_texts() == ["Programs", "Pathways", "Genes"]
    for _ in range(2):  # the second time, the row is already the current one
        reader.page.get_by_label("Filter genes").fill("nonesuch")
        reader.tab("Metadata")
        follow_link(reader, panel="genes", colour=f"gene:{gene}")
        assert gene in in_sight(reader, "Genes") and reader.page.get_by_label("Filter genes").input_value() == ""

    route = {"panel": "lineage", "lineage": "transitions", "lineageVariable": "state_cluster"}
    follow_link(reader, **route, colour="column:state_cluster")
    assert reader.card("Diagram of routes").is_visible()
    first, second = reader.csv("Routes")[["between", "and"]].astype(str).iloc[-1]
    follow_link(reader, **route, row={"from": first, "to": second})
    assert reader.page.locator(".row.linked > div").all_inner_texts()[:2] == [first, second]
    assert reader.page.locator(".row.linked").bounding_box()["y"] < PHONE[1]


def test_a_table_shows_names_for_people_and_its_file_has_the_plain_ones_and_its_filter(reader, example):
    card, name = "Computed in this run", program_name(example, 2)
    reader.tab("Modules")
    heritability = next(row[1] for row in reader.rows("Modules") if row[0] == name)
    reader.tab("Metadata")
    whole = reader.csv(card)
    for text in (name.lower(), "module_2"):
        reader.card(card).get_by_role("searchbox").fill(text)
        assert [row[:2] for row in reader.rows(card)] == [[name, heritability]]
    assert "%" in heritability and "filtered" not in whole
    assert reader.csv(card)[["variable", "filtered"]].to_numpy().tolist() == [
        ["module_2", f"1 of {len(whole)} rows match “module_2”"]
    ]
