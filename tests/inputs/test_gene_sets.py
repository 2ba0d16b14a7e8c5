import pandas as pd
import pytest

from phylovision_cli.inputs.formats.gmt import read_modules
from phylovision_cli.model.messages import UserError

FIRST, SECOND = ([f"GENE{gene}" for gene in range(start, start + 6)] for start in (10, 20))


def line(name, genes, description="na"):
    return "\t".join([name, *([description] if description is not None else []), *genes]) + "\n"


def read_sets(small, *contents):
    dataset, notes = small.read(signatures=tuple(small.write(f"{n}.gmt", text) for n, text in enumerate(contents)))
    sets, genes = dataset.signatures, dataset.expression.genes
    rows = (dict(zip(genes, row, strict=True)) for row in sets.weights.toarray())
    return {name: {g: w for g, w in row.items() if w} for name, row in zip(sets.names, rows, strict=True)}, notes


FORMS = {
    "clean": line("A", FIRST) + line("B", SECOND),
    "untidy": "\ufeff\r\n" + line("B", [*SECOND, "", ""]).replace("\n", "\r\n\r\n") + line("A", FIRST + FIRST[:1])[:-1],
    "blank descriptions": line("A", FIRST, "") + line("B", SECOND, ""),
    "no descriptions": line("A", FIRST, None) + line("B", SECOND, None),
    "mouse": line("A", [gene.capitalize() for gene in FIRST]) + line("B", [*SECOND, "ABSENT"]),
    "saved as CSV": (line("A", FIRST) + line("B", SECOND)).replace("\t", ","),
    "open quotes": line("A", FIRST, '"5 prime') + line("B", SECOND, '"3 prime'),
    "a line break": line("A", FIRST, '"two\nlines"') + line("B", SECOND),
    "UTF-16": (line("A", FIRST, "été") + line("B", SECOND)).encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_gmt_as_people_save_it(small, form):
    assert read_sets(small, FORMS[form])[0] == {"A": dict.fromkeys(FIRST, 1), "B": dict.fromkeys(SECOND, 1)}


def test_sets_in_columns_are_read_from_gmx_and_refused_elsewhere(small):
    columns = {"A": ["na", *FIRST, "GENE40"], "B": ["na", *SECOND, ""], "C": ["na", *FIRST, ""]}
    text = pd.DataFrame(columns).to_csv(sep="\t", index=False)
    sets = small.read(signatures=(small.write("s.gmx", text),))[0].signatures
    assert list(sets.names) == ["A", "B", "C"] and list(sets.weights.sum(axis=1)) == [7, 6, 6]
    with pytest.raises(UserError, match="a set in each column"):
        read_sets(small, text)
    assert list(read_sets(small, line("GENE2", FIRST) + line("GENE3", SECOND))[0]) == ["GENE2", "GENE3"]


@pytest.mark.parametrize("columns", [["module", "Gene name"], ["gene", "cluster", "kME"], ["kME", "Module", "symbol"]])
def test_tables_of_modules(small, columns):
    values = {"m": [1.0] * 6 + [2.0] * 6, "c": [1] * 6 + [2] * 6, "g": FIRST + SECOND, "s": FIRST + SECOND, "k": 0.5}
    table = pd.DataFrame({name: values[name[0].lower()] for name in columns})
    found = read_modules(small.write("modules.csv", table.to_csv(index=False)))
    assert {one.name: list(one.weights) for one in found} == {"1": FIRST, "2": SECOND}


def test_weights_and_spellings(small):
    sets, notes = read_sets(small, line("A", ["MT.ND4,-0.5", '"X7SK,2"', "gene10,1e-1", "GENE11", "GENE12,3", "NONE"]))
    assert sets == {"A": {"MT-ND4": -0.5, "7SK": 2, "GENE10": 0.1, "GENE11": 1, "GENE12": 3}}
    assert "5 of 6 genes found, 3 of them by ignoring case or punctuation" in notes


def test_an_exact_name_wins_over_case(small):
    small.table(small.counts.rename(index={"GENE30": "Gene10"}), "clean.tsv")
    assert "Gene10" in read_sets(small, line("A", ["Gene10", *FIRST[1:]]))[0]["A"]


@pytest.mark.parametrize(("up", "down"), [("UP", "DN"), ("up", "Down"), ("plus", "MINUS")])
def test_halves_in_separate_files_make_a_signed_set(small, up, down):
    sets, _ = read_sets(small, line(f"X_{up}", FIRST), line(f"X_{down}", SECOND))
    assert sets["X"] == dict.fromkeys(FIRST, 1) | dict.fromkeys(SECOND, -1)
    assert sets[f"X_{down}"] == dict.fromkeys(SECOND, 1)


def test_namesakes_are_told_apart_whatever_their_order(small):
    lines = [line("A", FIRST), line("A", SECOND), line("tiny", FIRST[:4])]
    (sets, notes), (reversed_sets, _) = (read_sets(small, "".join(order)) for order in (lines, lines[::-1]))
    assert sets == reversed_sets and list(sets) == ["A", "A_2"]
    assert "renamed because the name was used twice: 'A_2'" in notes and "under 5 expressed genes: 'tiny'" in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (line("A", FIRST) + line("B", ["GENE1,high"]), "1.gmt, line 2, set 'B': 'GENE1,high'"),
        (line("A", ["ENSG1", "ENSG2"]), "1.gmt: no set has 5 genes .*'ENSG1'.*the matrix has 'GENE"),
        ("just words\n", "no gene sets"),
    ],
)
def test_refusals(small, content, message):
    with pytest.raises(UserError, match=message):
        read_sets(small, FORMS["clean"], content)


ORDERS = {
    "description first": lambda name, genes: ["na", name, *genes],
    "address first": lambda name, genes: [f"https://example.org/{name}", name, *genes],
    "source first": lambda name, genes: ["curated", name, *genes],
    "reversed": lambda name, genes: [*genes, "na", name],
    "name last": lambda name, genes: [*genes, name],
    "shuffled": lambda name, genes: [genes[0], "na", *genes[1:3], name, *genes[3:]],
    "row numbers": lambda name, genes: [str("ABC".index(name)), name, "na", *genes],
}


@pytest.mark.parametrize("order", ORDERS)
def test_a_file_with_its_names_in_another_column_is_refused(small, order):
    sets = {"A": FIRST, "B": [*SECOND, "GENE40"], "C": [f"GENE{gene}" for gene in range(30, 39)]}
    with pytest.raises(UserError, match="the sets' names seem to be 'A', 'B', 'C'"):
        read_sets(small, "".join("\t".join(ORDERS[order](name, genes)) + "\n" for name, genes in sets.items()))


@pytest.mark.parametrize("names", [["GENE2"], ["GENE2", "GENE3", "GENE4"], ["1", "2", "3"]])
@pytest.mark.parametrize("description", ["about {}", None])
def test_sets_may_be_numbered_or_named_after_genes(small, names, description):
    lines = [
        line(name, [*FIRST[:place], f"ABSENT{place}", *FIRST[place:]], description and description.format(name))
        for place, name in enumerate(names, start=2)
    ]
    assert read_sets(small, "".join(lines))[0] == {name: dict.fromkeys(FIRST, 1) for name in names}


def test_a_regulon_without_a_description_may_end_in_a_gene_that_is_absent(small):
    assert read_sets(small, line("GENE2", [*FIRST, "ABSENT"], None))[0] == {"GENE2": dict.fromkeys(FIRST, 1)}
