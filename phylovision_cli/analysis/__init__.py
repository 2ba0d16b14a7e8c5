"""Arrays in, arrays or frames out: one method a file, in folders by family."""
