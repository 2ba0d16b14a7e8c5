"""A pasted gene list is read as it was meant, or refused in words."""

import numpy as np

SYMBOLS = ["A1", "B2", "C3", "NKX2-1", "l(2)gl", "mt:CoI", "two words", "Dl", "dl", "neg"]
ENTREZ = ["1", "2", "7031", "7033"]
READ = """(async () => {
  const [{ Genes }, { readGeneList }] = await Promise.all([import("pv/core/genes.js"), import("pv/core/gene_list.js")]);
  const genes = new Genes({ namesOf: () => arg.names, manifest: {}, cells: [""] });
  genes.countIfHeld = async () => 1;
  return Promise.all(arg.texts.map((text) => readGeneList(text, genes).catch((error) => error.message)));
})()"""

OPPOSED = [
    "A1\t+\r\nB2\t-\r\n",
    "a1,up\nb2,DOWN",
    "A1;plus\nB2;minus",
    "A1 1 B2 −1",
    "A1, B2, -1",
    "A1,+;B2,-",
    "+A1 -B2",
    "A1+ B2–",
    "A1: 1\nB2:-1",
    "A1=1, B2 = -1",
    "A1 (up)\nB2(down)",
    '{"A1": 1, "B2": -1.0}',
    "1. A1\n2. B2 -1",
    "A1 B2,-1 a1 B2,-1",
    "Upregulated: A1 Downregulated: B2",
    "Down-regulated genes\nB2\n\nUP-REGULATED GENES\nA1",
    "Induced: A1 1; Repressed: B2 -1",
    '{"up": ["A1"], "down": ["B2"]}',
    'up <- c("A1")\ndown <- c("B2")',
    'weights<-c("A1"=1,"B2"=-1)',
]
READABLE = {
    **{text: {"A1": 1, "B2": -1} for text in OPPOSED},
    **{
        text: {"A1": 0.5, "B2": -1.5}
        for text in ("A1;0,5\nB2;-1,5", "A1\t0,5\r\nB2\t-1,5\r\n", 'A1,"0,5"\nB2,"-1,5"', "A1 5e-1 B2 -1.5")
    },
    **{
        text: {"A1": 1, "B2": 1}
        for text in ("1. A1 2. B2", "1) A1, 2) B2", "• A1\n• B2", "['A1', 'B2']", "A1 2310009E13 B2", "A1 7031 B2")
    },
    **{
        text: {"A1": 1, "B2": 1}
        for text in ('c("A1", "B2")', "c(A1,B2)", "genes=set(['A1','B2'])", '[1] "A1"\n[2] "B2"', "Genes: A1 B2")
    },
    "nkx2.1,l(2)gl,-1,mt:CoI,two words": {"NKX2-1": 1, "l(2)gl": -1, "mt:CoI": 1, "two words": 1},
    "neg\nA1": {"neg": 1, "A1": 1},
}
REFUSED = {
    "A1,1\nB2\na1,-1": "A1 is listed twice, with the weights 1 and -1",
    "A1,0,5": "could both be weights",
    "A1\t2.5\t0.001": "could both be weights",
    "1\tA1\n2\tB2": "has no gene before it",
    "- A1\n- B2": "has no gene before it",
    "A1\nDOWN\nB2": "Line 2 cannot be read",
    "A1 - B2 - C3": "only stand between genes",
    "A1 2. B2 3. C3": "only stand between genes",
    "A1 B2 down: C3": "only stand between genes",
    "A1\thigh\nB2\tlow": "“high” is neither a gene nor a weight",
    "A1\t1\nB2\tNA": "“NA” is neither a gene nor a weight",
    "Resistant: A1 Sensitive: B2": "“Sensitive” begins another group",
    "Up in control: A1 C3\nUp in treated: B2 C3": "cannot be read",
    "Epithelial\nA1\nMesenchymal\nB2": "“Mesenchymal” begins another group",
    "Upregulated\tDownregulated\nA1\tB2": "“Upregulated” has no genes after it",
    "Not upregulated: A1 B2": "other words may change the meaning",
    "Upregulated in KO\nA1\nUpregulated in WT\nB2": "other words may change the meaning",
    "Downregulated: A1 2": "has the opposite sign",
    "A1 neg": "could be a gene or a weight",
}


def read(reader, names, texts):
    return dict(zip(texts, reader.js(READ, {"names": names, "texts": list(texts)}), strict=True))


def weights(result):
    return result if isinstance(result, str) else {one["gene"]: one["weight"] for one in result["scored"]}


def test_lists_as_people_write_them_are_read_or_refused(reader):
    assert {text: weights(result) for text, result in read(reader, SYMBOLS, READABLE).items()} == READABLE
    for text, result in read(reader, SYMBOLS, REFUSED).items():
        assert isinstance(result, str) and REFUSED[text] in result, text

    [result] = read(reader, SYMBOLS, ["A1,0 DL dl Z9"]).values()
    assert {cause: names for cause, names in result["unscored"].items() if names} == {
        "weightless": ["A1"],
        "ambiguous": ["DL"],
        "unknown": ["Z9"],
    }

    plain, signed, unsure = read(reader, ENTREZ, ["7033, 7031,1 99", "7033\t+2\n1\t-0,5", "7033\t2\n1\t2"]).values()
    assert weights(plain) == {"7033": 1, "7031": 1, "1": 1} and plain["unscored"]["unknown"] == ["99"]
    assert weights(signed) == {"7033": 2, "1": -0.5} and "could be a gene or a weight" in unsure


def test_the_form_shows_every_weight_and_every_name_that_it_did_not_use(reader, example):
    genes, absent = list(example.table("genes")["gene"][:6]), [f"absent{number}" for number in range(9)]
    form = reader.card("Score your own gene list")
    reader.tab("Genes")
    form.get_by_label("Gene list", exact=True).fill(f"{' '.join(absent + genes[:4])}\n{genes[4]}\t-\n{genes[5]};0,5")
    reader.press("Score")
    assert form.get_by_role("status").locator("p").all_inner_texts() == [
        "Scored on 6 genes.",
        f"Not in this data set: {', '.join(absent)}.",
        f"Weight −1: {genes[4]}.",
        f"Weight +0.5: {genes[5]}.",
        f"Weight +1: {', '.join(genes[:4])}.",
    ]
    expression, signs = example.results.expression, np.array([1, 1, 1, 1, -1, 0.5])
    logged = expression.logs()[:, expression.genes.get_indexer(genes)].toarray()
    standardised = (logged - expression.cell_mean[:, None]) / expression.cell_sd[:, None]
    np.testing.assert_allclose(reader.values(), standardised @ signs / 5.5, atol=1e-5)

    form.get_by_label("Gene list", exact=True).fill(f"{' '.join(genes)} {genes[0]},-1")
    reader.press("Score")
    assert form.get_by_role("status").inner_text().startswith(f"Not scored. {genes[0]} is listed twice")
    assert reader.js("state.lists.length") == 1
