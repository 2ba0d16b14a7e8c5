"""The tree marks each change of copy number, and the card, the marks and the table all lead to its cells."""

from tests import changed_clone


def test_the_card_the_table_and_the_marks_select_the_cells_of_a_change(open_page, runs):
    tumour = changed_clone.tumour(runs)
    changes, tree = tumour.table("copy_number", "name"), tumour.results.tree
    reader = open_page(tumour.page, explore=False)

    def selects(name):
        first, n_cells = tree.first_leaf[changes["node"][name]], changes["n_cells"][name]
        return list(reader.selected()) == list(range(first, first + n_cells))

    reader.page.locator("#card-genetic .actions a").click()
    reader.settle()
    assert selects("1q gain") and "copy number lower" in reader.card("Tree").inner_text()
    reader.findings()
    reader.page.locator("#card-inherited .actions a").click()
    assert reader.js("state.selection") is None
    reader.findings()
    reader.page.locator("#card-genetic .actions a").click()
    reader.settle()
    reader.pick("Copy-number changes", "chr3 loss")
    assert selects("chr3 loss")
    (mark,) = reader.node_points([changes["node"]["1q gain"]])
    assert "1q gain" in reader.tooltip(mark)[-1]
    reader.click(mark)
    assert selects("1q gain")
