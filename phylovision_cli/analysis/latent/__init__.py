"""Expression space: principal components, embeddings and state clusters."""
