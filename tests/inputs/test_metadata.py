import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from phylovision_cli.model.messages import UserError
from tests.support import FAST, run


def clean(small):
    columns = {
        "tissue": ["côlon", "lymph node; left", None, "foie"] * 5,
        "rate": np.arange(20) / 8,
        "n": np.arange(20) * 3,
    }
    table = pd.DataFrame(columns, index=pd.Index(small.cells, name="cell"))
    table.loc[small.cells[4], "rate"] = np.nan
    return table


def workbook(table):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        pd.DataFrame(["Read me"]).to_excel(writer, sheet_name="notes", header=False, index=False)
        table.to_excel(writer, startrow=2, startcol=1)
    return buffer.getvalue()


FORMS = {
    "m.tsv": lambda table: table.to_csv(sep="\t"),
    "pandas.csv": lambda table: table.to_csv(index_label=""),
    "r.tsv": lambda table: table.to_csv(sep="\t", index_label=False, quoting=2, na_rep="NA"),
    "german.csv": lambda table: table.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "bom.csv": lambda table: "\ufeffsep=,\n" + table.to_csv(),
    "unicode.txt": lambda table: table.to_csv(sep="\t").encode("utf-16"),
    "title.csv": lambda table: "Cells of mouse 3,,,\n,,,\n" + table.to_csv().replace("\n", "\n\n") + ",,,\n",
    "title with commas.csv": lambda table: "Table 2. Tissue, rate, size, by cell\n" + table.to_csv(),
    "grouped.csv": lambda table: ",Sample,Measured,Measured\n" + table.to_csv(index_label=""),
    "names last.csv": lambda table: table.assign(barcode=table.index).to_csv(index=False),
    "padded.csv": lambda table: table.to_csv().replace(",", " , "),
    "extra rows.csv": lambda table: pd.concat([table.rename(index="x{}".format), table[::-1], table[:1]]).to_csv(),
    "m.xlsx": workbook,
}


def read_table(small, content, name="m.csv", **sources):
    dataset, notes = small.read(metadata=(small.write(name, content),), **sources)
    return pd.DataFrame({one.name: one.values for one in dataset.variables}).set_axis(dataset.cells).loc[
        small.cells
    ], notes


@pytest.mark.parametrize("name", FORMS)
def test_tables_as_people_save_them(small, name):
    table, _ = read_table(small, FORMS[name](clean(small)), name)
    expected = clean(small).astype({"tissue": "category", "n": float}).rename_axis(None)
    pd.testing.assert_frame_equal(table, expected, check_index_type=False, check_categorical=False)


def test_merged_cells_hold_for_each_of_their_rows(small):
    table = pd.DataFrame({"tissue": ["liver"] * 8 + ["lung"] * 12, "cell": small.cells, "n": range(20)})
    table.set_index(["tissue", "cell"]).to_excel(buffer := io.BytesIO(), merge_cells=True)
    assert list(read_table(small, buffer.getvalue(), "m.xlsx")[0]["tissue"]) == list(table["tissue"])


def test_a_table_without_a_header_loses_no_row(small):
    table, notes = read_table(small, clean(small).to_csv(header=False))
    assert list(table) == ["column_2", "column_3", "column_4"] and "no header" in notes
    assert list(table["column_4"]) == list(clean(small)["n"])


@pytest.mark.parametrize("header", ["tissue\n", ",tissue\n", "My cells\ncell,tissue\n", "tissue\nstranger,a\n"])
def test_a_table_of_one_column(small, header):
    table, _ = read_table(
        small, header + "".join(f"{cell},{'ab'[place % 2]}\n" for place, cell in enumerate(small.cells))
    )
    assert table.to_dict("list") == {"tissue": ["a", "b"] * 10}


def test_a_column_may_be_named_after_one_of_its_levels(small):
    table, _ = read_table(
        small, pd.DataFrame({"doublet": ["doublet", "singlet"] * 10}, small.cells).to_csv(index_label="ID")
    )
    assert table.to_dict("list") == {"doublet": ["doublet", "singlet"] * 10}


@pytest.mark.parametrize("delimiter", ";\t")
def test_decimal_commas_in_one_column_settle_the_others(small, delimiter):
    rows = (f"{cell};0,{place}5;1.{place:03d};1,{place:03d}\n" for place, cell in enumerate(small.cells))
    table, _ = read_table(small, ("cell;rate;umis;ratio\n" + "".join(rows)).replace(";", delimiter))
    assert list(table.iloc[2]) == [0.25, 1002, 1.002]


def test_lists_are_labels_and_change_no_other_column(small):
    table = pd.DataFrame(
        {"guides": ["1,2", "3"] * 10, "ploidy": ["1.800", "4.200"] * 10, "hits": "KRAS;TP53"}, small.cells
    )
    for separator in "\t,":
        found, _ = read_table(small, table.to_csv(sep=separator))
        assert list(found.iloc[0]) == ["1,2", 1.8, "KRAS;TP53"]


def test_row_numbers_are_neither_names_nor_coordinates(small):
    cells = [str(cell) for cell in range(1, 21)]
    table = pd.DataFrame({"cell": cells[::-1], "x": np.arange(20, 0, -1) + 0.5, "y": 0.25}, index=cells)
    file, tree = small.write("m.csv", table.to_csv()), small.tree_of(cells)
    dataset, notes = small.read(expression=None, tree=tree, metadata=(file,), embedding=(str(file),))
    assert [one.name for one in dataset.variables] == ["x", "y"] and "row numbers was left out" in notes
    assert list(dataset.embeddings["m (given)"][:, 0]) == [int(cell) + 0.5 for cell in dataset.cells]
    with pytest.raises(UserError, match="several columns of numbers could name the cells"):
        small.read(expression=None, tree=tree, metadata=(small.write("m.csv", table.to_csv().replace("cell", "n")),))


def test_missing_rows_stay_missing_and_are_counted(small):
    table, notes = read_table(small, clean(small)[5:].to_csv())
    assert list(table["n"].isna()) == [True] * 5 + [False] * 15 and "has 15 of the 20 cells" in notes


@pytest.mark.parametrize(
    ("name", "values", "options", "expected", "note"),
    [
        ("age", [1, 2], {}, [1.0, 2.0], "taken as numeric"),
        ("seurat_clusters", [1, 2], {}, ["1", "2"], "taken as categories"),
        ("sampleID", ["1.0", "2.0"], {}, ["1", "2"], "taken as categories"),
        ("clone_size", [1, 2], {}, [1.0, 2.0], "taken as numeric"),
        ("age", ["01", 2], {"categorical": ("age",)}, ["01", "2"], ""),
        ("batch", [1, "n.t."], {"numeric": ("batch",)}, [1.0, np.nan], "10 values taken as missing"),
        ("alive", ["TRUE", "false"], {}, ["True", "False"], ""),
        ("site", ["liver", "Liver"], {}, ["Liver", "Liver"], "are one level: 'liver' as 'Liver'"),
        ("site", ["Lung", "lung. "], {}, ["Lung", "Lung"], "are one level"),
        ("run", ["12e4567890123", "1_000"], {}, ["12e4567890123", "1_000"], ""),
        ("allele", ["A", "a"], {}, ["A", "a"], "kept apart"),
        ("alleles", ["AaBb", "aabb"], {}, ["AaBb", "aabb"], "kept apart"),
        ("remark", ["two\nlines", "one"], {}, ["two\nlines", "one"], ""),
        ("site", ["co\u0302lon", "c\u00f4lon"], {}, ["c\u00f4lon"] * 2, ""),
        ("subclone", ["1.1", "1.10"], {}, ["1.1", "1.10"], "taken as categories"),
        ("dose", ["None", "5"], {}, [np.nan, 5.0], "10 values taken as missing ('None')"),
        ("drug", ["None", "NA"], {}, ["None", np.nan], ""),
        ("p53", ["WT", "null"], {}, ["WT", "null"], ""),
        ("p53", ["R175H", "null"], {"categorical": ("p53",)}, ["R175H", "null"], ""),
        ("drug", ["taxol", "NULL"], {}, ["taxol", np.nan], "10 values taken as missing ('NULL')"),
        (
            "file",
            ["/home/ann/a.h5", "C:\\ann\\b.h5"],
            {},
            ["/home/ann/a.h5", "C:\\ann\\b.h5"],
            "free text (it holds paths)",
        ),
        ("size", ["1,234.5", "inf"], {}, [1234.5, np.nan], "10 infinite values"),
        ("size", ["1.234,5", "−2"], {}, [1234.5, -2.0], ""),
        ("share", ["12.5%", "-"], {}, [12.5, np.nan], ""),
    ],
)
def test_kinds(small, name, values, options, expected, note):
    table, notes = read_table(small, pd.DataFrame({name: values * 10}, small.cells).to_csv(), **options)
    pd.testing.assert_series_equal(
        table[name][:2].astype(object), pd.Series(expected, pd.Index(small.cells[:2], object), object, name)
    )
    assert note in notes


def test_obs_keeps_its_categories_and_gives_way_to_a_file(small):
    obs = {"dose": pd.Categorical([1, 2] * 10), "alive": [True, False] * 10, "rate": 0.1, "n": np.arange(20) * 3}
    small.annotated(obs=obs | {"id": [f"u{cell}" for cell in range(20)]}).write_h5ad(small.folder / "e.h5ad")
    dataset, notes = small.read(
        expression=small.folder / "e.h5ad", metadata=(small.write("m.csv", clean(small).to_csv()),)
    )
    kinds = {one.name: one.kind[0] for one in dataset.variables}
    assert kinds == {"tissue": "c", "rate": "n", "n": "n", "dose": "c", "alive": "c", "rate_2": "n", "id": "t"}
    assert "'rate' is called 'rate_2'" in notes and "'id' is free text" in notes


def test_proteins_and_embeddings(small):
    table = clean(small)[["rate", "n"]]
    for proteins in (table, table.T):
        dataset, _ = small.read(proteins=(small.write("p.csv", proteins.to_csv()),))
        assert [(one.name, one.family) for one in dataset.variables] == [("rate", "protein"), ("n", "protein")]
        np.testing.assert_array_equal(dataset.variables[0].values, table["rate"][dataset.cells])
    obsm = {"spatial": table.to_numpy(), "X_scvi": np.arange(200.0).reshape(20, 10)}
    small.annotated(obsm=obsm).write_h5ad(small.folder / "e.h5ad")
    own = small.write("mine.csv", table.set_axis([0, 1], axis=1)[::-1].assign(label="a").to_csv())
    dataset, _ = small.read(expression=small.folder / "e.h5ad", embedding=(str(own),), latent="scvi")
    assert list(dataset.embeddings) == ["spatial (given)", "mine (given)"]
    for points in dataset.embeddings.values():
        np.testing.assert_array_equal(points, table.loc[dataset.cells])
    assert list(dataset.latent[:, 0]) == [10 * small.cells.index(cell) for cell in dataset.cells]
    with pytest.raises(UserError, match=f"lacks coordinates for 1 cell: '{small.cells[4]}'"):
        small.read(latent=str(own))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda table: table.rename(index=lambda cell: cell.replace("A", "N").replace("C", "N")).to_csv(),
            {},
            "no column names the cells. It has '[NGT]+-1'.*'[ACGT]",
        ),
        (lambda table: pd.concat([table, table[:1].assign(n=7)]).to_csv(), {}, "several rows that disagree"),
        (lambda table: table.assign(n="1,234").to_csv(), {}, "column 'n': '1,234' could have a decimal comma"),
        (lambda table: table.to_csv().replace("foie", "a,b", 1), {}, "line 5: 5 fields where the table has 4"),
        (lambda table: table.assign(n=["1.1", "1.10"] * 10).to_csv(), {}, "'1.1', '1.10', which differ as labels"),
        (lambda table: table.to_csv().replace("foie", '"foie', 1), {}, "line 5: a quotation mark is never closed"),
        (lambda table: table.to_csv(), {"numeric": ("tissue",)}, "holds no numbers"),
        (lambda table: table.to_csv(), {"tree_derived": ("x",)}, "no column is called 'x'. The metadata has 'tissue'"),
    ],
)
def test_refusals(small, change, options, message):
    with pytest.raises(UserError, match=message):
        read_table(small, change(clean(small)), **options)


def test_stored_categories_stay_apart(small):
    small.annotated(obs={"site": pd.Categorical(["Liver", "liver"] * 10)}).write_h5ad(small.folder / "e.h5ad")
    assert small.read(expression=small.folder / "e.h5ad")[0].variables[0].values.nunique() == 2


def edited_workbook(table, edit):
    table.to_excel(buffer := io.BytesIO())
    book = openpyxl.load_workbook(buffer)
    edit(book.active)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_hidden_columns_reach_the_report_only_when_shown(small):
    table = pd.DataFrame({"site": ["liver", "lung"] * 10, "donor": ["Ann", "Bo"] * 10, "age": range(20)}, small.cells)
    file = small.write("m.xlsx", edited_workbook(table, lambda sheet: sheet.column_dimensions.group("C", "D", 1, True)))
    arguments = ["-t", small.folder / "clean.nwk", "-m", file, *FAST]
    hidden, shown = (
        run(small.folder / "a.html", *arguments),
        run(small.folder / "b.html", *arguments, "--show", "donor"),
    )
    assert "2 hidden columns left out" in hidden.log
    for output, expected in ((hidden, {"site"}), (shown, {"site", "donor"})):
        assert set(output.table("metadata")["variable"]) & set(table) == expected
        assert ("donor" in output.page.read_text()) == ("donor" in expected)


def test_formulas_without_results_and_damaged_workbooks_are_refused(small):
    with pytest.raises(UserError, match=r"1 formula with no stored result \('D3'\)"):
        read_table(small, edited_workbook(clean(small), lambda sheet: sheet.cell(3, 4, "=C3*2")), "m.xlsx")
    with (
        zipfile.ZipFile(io.BytesIO(workbook(clean(small)))) as whole,
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as cut,
    ):
        for name in whole.namelist():
            cut.writestr(name, whole.read(name).replace(b"<fill>", b"<fill/><fill>"))
    with pytest.raises(UserError, match="cannot be read as an Excel workbook"):
        read_table(small, buffer.getvalue(), "m.xlsx")
