"""Every public data set and tree, with no option beyond its files."""

from tests.support import DATA, HALLMARK, inputs, kp_tracer

_BCELL = (
    DATA / "bcell" / f"Clonotype_1261.{end}"
    for end in ("readcounts.tsv", "igphyml_raw.nwk", "ighg1_vs_igha1.regime.csv")
)
_TREES, _FORMATS = DATA / "trees", DATA / "formats"

RUNS = {
    "3726_NT_T1": (kp_tracer("3726_NT_T1"), 753),
    "3513_NT_T4": (kp_tracer("3513_NT_T4"), 604),
    "bcell": ([*inputs(*_BCELL, HALLMARK), "--gene-names", DATA / "bcell" / "gene_annotation.tsv"], 84),
    "paul15": (["-e", DATA / "paul15" / "counts.tsv.gz", "-m", DATA / "paul15" / "metadata.tsv"], 2660),
    "embryo": (["-t", _TREES / "embryo_tree.newick", "-m", _TREES / "embryo_metadata.tsv"], 1756),
    "startle": (["-t", _TREES / "startle_random_resolve.nwk"], 1460),
    "lintimat": (["-t", _TREES / "tree_LinTIMaT_ZF1_F3.newick"], 751),
    "cassiopeia": (["-t", _TREES / "tree_cassiopeia_ZF1_F3.processed.newick"], 750),
    "celegans": (["-t", _TREES / "celegans_1.nwk"], 668),
    "tenx_v1_folder": (["-e", _FORMATS / "tenx_v1" / "filtered_gene_bc_matrices"], 12),
    "tenx_v1_h5": (["-e", _FORMATS / "tenx_v1" / "filtered_gene_bc_matrices_h5.h5"], 12),
    "tenx_genomes": (["-e", _FORMATS / "tenx_v1" / "multiple_genomes.h5", "--genome", "hg19_chr21"], 12),
    "tenx_v3_folder": (["-e", _FORMATS / "tenx_v3" / "filtered_feature_bc_matrix"], 1107),
    "tenx_v3_h5": (["-e", _FORMATS / "tenx_v3" / "filtered_feature_bc_matrix.h5"], 1107),
    "pbmc68k": (["-e", _FORMATS / "pbmc68k_reduced_v0.5.0.h5ad", "-s", HALLMARK], 700),
    "tdata": (["-e", _FORMATS / "tdata.h5ad", "--tree-name", "1"], 36),
    "h5td": (["-e", _FORMATS / "3513_NT_T4.h5td", "-s", HALLMARK], 604),
}
