"""The maps on which the report draws the cells, and the clusters of like states."""

from phylovision_cli.model.declarations import CellValues, Embedding

UMAP = Embedding("UMAP", "X_umap")
TSNE = Embedding("t-SNE", "X_tsne")
FIRST_COMPONENTS = Embedding("PCA", "X_pca_2d")
FIRST_OF_GIVEN_LATENT = Embedding("Latent", "X_latent_2d")
STATE_CLUSTER = CellValues("state_cluster", made_from="latent")
