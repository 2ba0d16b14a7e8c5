"""For how long what is inherited lasts."""
